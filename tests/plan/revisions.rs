//! Tests of how a revised plan shows its changes, and the comments that they answer.

use ratatui::style::Modifier;

use super::reading::comment;
use super::{PLAN, SUBMIT_PLAN, planned};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

/// Sends the plan back with `comments`, and has the agent submit `revised`.
fn revise(comments: &[(&str, &str)], revised: &str) -> (TestDashboard, Dialog, TestEnv) {
    let (env, mut session) = planned();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    let mut dashboard = TestDashboard::open(&env, 80, 40);
    dashboard.press("enter");
    comments.iter().for_each(|(on, text)| comment(&mut dashboard, on, text));
    dashboard.press("n enter");
    assert_has(&dialog.apply_hook_output(&env, &mut session), "sent the plan back");
    dashboard.later(1);
    session.write("PLAN.md", revised).unwrap();
    let dialog = Dialog::open(&env, &mut session, SUBMIT_PLAN);
    dashboard.later(1);
    (dashboard, dialog, env)
}

#[track_caller]
fn assert_next_line(screen: &str, above: &str, below: &str) {
    let next = screen.lines().skip_while(|line| !line.contains(above)).nth(1);
    assert!(next.is_some_and(|line| line.contains(below)), "{below:?} is not under {above:?} in\n{screen}");
}

#[test]
fn changes_are_counted_and_stepped_through_on_the_card_and_in_the_plan_view() {
    let revised =
        PLAN.replace("# Cache it\n\n", "").replace("hour", "fortnight") + "\n## Tests\n\nAdd some.\n";
    let (mut dashboard, _dialog, _env) = revise(&[], &revised);
    for tab in ["Decision", "Plan"] {
        assert_has(&dashboard.open_view(tab).text(), "3 changes since the version that you read");
        for (key, change) in [("]", 1), ("]", 2), ("]", 3), ("]", 1), ("[", 3), ("[", 2)] {
            assert_has(&dashboard.press(key).text(), &format!("▌Change {change} of 3"));
        }
        for (word, is_marked) in [("fortnight", true), ("hour", true), ("Expire", false)] {
            assert_eq!(dashboard.cell_at(word).modifier.contains(Modifier::UNDERLINED), is_marked, "{word}");
        }
        dashboard.press("esc");
    }
}

#[test]
fn each_comment_stands_at_its_answer_or_is_said_to_have_none() {
    let comments = [
        ("parser", "Which library?"),
        ("expire", "Longer"),
        ("steps", "Measure the hit rate"),
        ("memory", "Why"),
    ];
    let revised =
        PLAN.replace("hour.", "day.\n- [ ] Log the measured hit rate.").replace("\nMemory may grow.\n", "");
    let (mut dashboard, _dialog, _env) = revise(&comments, &revised);
    let screen = dashboard.press("enter").text();
    assert_has(&screen, "version 2");
    assert_has(&screen, "1 comment not answered");
    assert_next_line(&screen, "in front of the parser", "you said: Which library?");
    assert_next_line(&screen, "Which library?", "Not answered");
    assert_next_line(&screen, "+ • [ ] Expire entries after one day.", "you said: Longer");
    assert_next_line(&screen, "Log the measured hit rate", "you said: Measure the hit rate");
    assert_next_line(&screen, "Measure the hit rate", "~ This change may answer it");
    assert_next_line(&screen, "- Memory may grow.", "you said: Why");
    assert_lacks(&screen, "Detached");
}

#[test]
fn stepping_through_the_changes_does_not_count_as_reading_what_lies_between() {
    let middle: String = (0..60).map(|step| format!("Paragraph {step}.\n\n")).collect();
    let (mut dashboard, _dialog, _env) = revise(&[], &format!("# New title\n\n{middle}{PLAN}\nThe end.\n"));
    dashboard.press("] ] y");
    let answers = dashboard.sent_commands.iter().filter(|command| <&str>::from(*command) == "Answer");
    assert_eq!(answers.count(), 1, "only the first version has been answered");
}
