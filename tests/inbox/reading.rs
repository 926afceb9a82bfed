//! Tests that the user can approve a request only after all of it has been on screen.

use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::domain::inbox::answer::Answer;
use ostler::protocol::Command;
use ostler::text::markdown::lossless_blocks;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask, ask_to_run};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

fn steps(count: usize) -> String {
    (0..count).map(|line| format!("step{line}.\n")).collect()
}

fn answers(dashboard: &TestDashboard) -> Vec<&Answer> {
    let sent_commands = dashboard.sent_commands.iter();
    sent_commands
        .filter_map(|order| if let Command::Answer { answer, .. } = order { Some(answer) } else { None })
        .collect()
}

#[test]
fn blank_space_is_folded_and_marked() {
    let env = TestEnv::new();
    let script = format!("touch one{}touch two{}touch three", "\n".repeat(80), " ".repeat(4_000));
    let _asking = ask_to_run(&env, &mut env.claude("a"), &script);
    let whole = "touch one\n   <79 blank lines>\n   touch two <4,000 spaces> touch three";
    assert_has(&TestDashboard::open(&env, 80, 24).inside(), whole);
    assert_has(&env.ok(&["inbox"]), "    <79 blank lines>\n    touch two <4,000 spaces> touch three");
}

#[test]
fn the_approve_key_reads_on_until_every_line_has_been_on_screen() {
    let env = TestEnv::new();
    let (hook, _) = ask_to_run(&env, &mut env.claude("a"), &steps(90));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.text(), "y read on (78 lines unread)");
    // A jump to the end leaves the middle unread.
    let mut seen = dashboard.press("enter").text() + &dashboard.press("G").text();
    while !dashboard.text().contains("y allow") {
        seen += &dashboard.later(1).press("y").text();
        assert_eq!(answers(&dashboard), [&Answer::YES; 0]);
    }
    (0..90).for_each(|line| assert_has(&seen, &format!("step{line}.")));
    dashboard.later(1).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_key_that_bounces_or_is_held_down_approves_nothing() {
    let env = TestEnv::new();
    let (hook, _) = ask_to_run(&env, &mut env.claude("a"), &steps(17));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let start = dashboard.now();
    for repeat in 0..60 {
        dashboard.app.set_time(start + chrono::TimeDelta::milliseconds(30 * repeat));
        dashboard.buffer();
        dashboard.app.handle(Event::Key(Key::parse("y").unwrap().event()));
    }
    dashboard.settle();
    assert_eq!(answers(&dashboard), [&Answer::YES; 0]);
    dashboard.later(5).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_key_that_is_held_down_answers_one_request_and_not_the_next() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (first, call) = ask_to_run(&env, &mut session, "one");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("y");
    session.apply_hook_output(&call, &first.finish()).unwrap();
    let _second = ask_to_run(&env, &mut session, "two");
    let start = dashboard.refresh().now();
    for repeat in 0..100 {
        dashboard.app.set_time(start + chrono::TimeDelta::milliseconds(500 + 33 * repeat));
        assert_has(&dashboard.text(), "$ two");
        dashboard.app.handle(Event::Key(Key::parse("y").unwrap().event()));
    }
    dashboard.settle();
    assert_eq!(answers(&dashboard).len(), 1);
}

#[test]
fn a_blank_that_is_no_space_is_marked_in_a_command() {
    let env = TestEnv::new();
    let _asking = ask_to_run(&env, &mut env.claude("a"), "touch\u{a0}one\u{2800}");
    assert_has(&TestDashboard::open(&env, 80, 24).text(), "$ touch<U+00A0>one<U+2800>");
}

#[test]
fn the_name_of_an_argument_is_never_cut() {
    let (env, name) = (TestEnv::new(), format!("{}_then_drop_it", "a".repeat(50)));
    let _asking = ask(&env, &mut env.claude("a"), "mcp__db__run", json!({&name: "1"}));
    assert_has(&TestDashboard::open(&env, 80, 24).text(), &name);
}

#[test]
fn always_is_not_taken_while_what_it_adds_does_not_fit() {
    let (env, rule) = (TestEnv::new(), "word ".repeat(400));
    let (_, mut payload) = env.claude("a").ask("Bash", json!({"command": "make"})).unwrap();
    payload["permission_suggestions"] = json!([{"type": "addRules", "behavior": "allow", "rules": [{"toolName": "Bash", "ruleContent": rule}]}]);
    let _hook = Hook::waiting(&env, &payload);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("a enter").text(), "part of this dialog has not been on screen");
    assert_eq!(answers(&dashboard).len(), 0);
    dashboard.size = (160, 45);
    assert_eq!(answers(dashboard.press("enter")).len(), 1);
}

fn four_questions() -> Value {
    let options =
        |number| {
            json!(["a", "b", "c", "d"].map(
                |letter| json!({"label": format!("{letter}{number}"), "description": "Why.\nAnd why not."})
            ))
        };
    json!({"questions": (1..=4).map(|number| json!({"question": format!("Q{number}?"), "options": options(number)})).collect::<Vec<_>>()})
}

#[test]
fn each_digit_answers_its_own_question_and_the_answers_are_shown_before_they_go() {
    let env = TestEnv::new();
    let (hook, _) = ask(&env, &mut env.claude("a"), "AskUserQuestion", four_questions());
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let screen = dashboard.press("1 2 3 4").text();
    ["Your answers", "Q1? a1", "Q2? b2", "Q3? c3", "Q4? d4", "y send"]
        .iter()
        .for_each(|line| assert_has(&screen, line));
    dashboard.press("y");
    assert_eq!(
        hook.decision()["updatedInput"]["answers"],
        json!({"Q1?": "a1", "Q2?": "b2", "Q3?": "c3", "Q4?": "d4"})
    );
}

#[test]
fn answers_that_were_typed_ahead_of_the_screen_do_not_go_unseen() {
    let env = TestEnv::new();
    let _asking = ask(&env, &mut env.claude("a"), "AskUserQuestion", four_questions());
    let mut dashboard = TestDashboard::open(&env, 80, 80);
    dashboard.buffer();
    "1234y".chars().for_each(|key| {
        drop(dashboard.app.handle(Event::Key(Key::parse(&key.to_string()).unwrap().event())))
    });
    dashboard.settle();
    assert_eq!(answers(&dashboard).len(), 0);
    assert_has(&dashboard.text(), "Q4? d4");
}

fn asking(env: &TestEnv, message: &str) -> TestDashboard {
    let mut session = env.claude("a");
    session.prompt("Go.").and_then(|()| session.edit("a.rs")).and_then(|()| session.finish(message)).unwrap();
    let mut config = env.config();
    config.engine.mailboxes = Some(env.folder("mail"));
    let mut dashboard = TestDashboard::unread(&config, 80, 24);
    dashboard.refresh();
    dashboard
}

#[test]
fn a_choice_in_prose_takes_digits_and_no_yes() {
    let env = TestEnv::new();
    let mut dashboard = asking(&env, "Two links are dead. Remove or archive them?");
    assert_has(&dashboard.text(), "1 Remove   2 archive them");
    assert_lacks(&dashboard.text(), "evidence");
    assert_has(&dashboard.press("y 3").text(), "[Decision]");
    assert_eq!(answers(dashboard.press("2")), [&Answer::choice("archive them")]);
    assert_has(&env.read("src/mail/a"), "archive them\\n\\n(This answers only your question");
    let listed = &env.json(&["inbox"])["decisions"][0];
    assert_eq!((&listed["form"], &listed["choices"]), (&json!("choice"), &json!(["Remove", "archive them"])));
    assert_has(&env.refused(&["approve", listed["id"].as_str().unwrap()]), "yes does not answer");
}

#[test]
fn the_approve_key_opens_the_reply_box_for_an_open_question() {
    let env = TestEnv::new();
    let mut dashboard = asking(&env, "Which colour do you want?");
    assert_has(&dashboard.press("2 y").text(), "To a · a");
    assert_eq!(answers(&dashboard).len(), 0);
}

#[test]
fn a_yes_in_prose_waits_for_the_start_of_a_long_message() {
    let env = TestEnv::new();
    let mut dashboard = asking(&env, &format!("I will drop the table.\n\n{}\nShall I go on?", steps(15)));
    assert_lacks(&dashboard.text(), "drop the table");
    assert_has(&dashboard.press("y").text(), "drop the table");
    assert_eq!(answers(&dashboard).len(), 0);
    assert_eq!(answers(dashboard.later(1).press("y")), [&Answer::YES]);
}

/// Markdown fragments. Each `@` is replaced with a unique word.
const MARKDOWN: [&str; 30] = [
    "\n",
    "\n\n",
    " ",
    "@ ",
    "# @\n",
    "- ",
    "7. @",
    "- [ ] ",
    "> ",
    "    ",
    "**@**",
    "`@`",
    "~~",
    "[@](@)",
    "[@](@ \"@\")",
    "![@](@ '@')",
    "[@][ref]",
    "\n\n[ref]: @ \"@\"\n",
    "\n[^@]: @\n",
    "<!-- @ -->",
    "<div title=\"@\">",
    "<https://@>",
    "\n```@ @\n",
    "\n```\n",
    "\n~~~ @\n",
    "\n\n| @ | @ |\n| - | - |\n",
    "| @ | @ | @ |\n",
    "|",
    "\\",
    "\n===\n",
];

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn markdown_hides_no_word(pieces in prop::collection::vec(prop::sample::select(&MARKDOWN[..]), 1..12)) {
        let pieces = pieces.concat();
        let source: String = pieces.split('@').enumerate().map(|(number, text)| if number == 0 { text.to_owned() } else { format!("w{number}w{text}") }).collect();
        let shown: String = lossless_blocks(&source).iter().map(|block| block.text()).collect();
        for number in 1..=pieces.matches('@').count() {
            prop_assert!(shown.contains(&format!("w{number}w")), "{source:?} shows as {shown:?}");
        }
    }
}

#[test]
fn a_plan_is_drawn_with_all_that_the_agent_will_read() {
    let env = TestEnv::new();
    let plan = "# Tidy\n\n1. One ~~not~~\n7. [Two](docs/a.md \"title\") ![alt](b.png)\n\n| a |\n| - |\n| 1 | surplus |\n\n```sh info\nls\n```\n\n&#x202e;\n\n[x]: first\n[x]: second\n";
    let _asking = ask(&env, &mut env.claude("a"), "ExitPlanMode", json!({"plan": plan}));
    let screen = TestDashboard::open(&env, 100, 50).text();
    for text in [
        "7. Two (docs/a.md \"title\") alt (b.png)",
        "One ~~not~~",
        "surplus",
        "sh info",
        "<U+202E>",
        "[x]: first",
        "[x]: second",
    ] {
        assert_has(&screen, text);
    }
}
