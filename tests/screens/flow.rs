//! Tests of where the cursor goes after an answer, and of what a key says when it cannot act.

use chrono::{DateTime, FixedOffset, TimeDelta};
use crossterm::event::Event;
use ostler::config::keys::{Action, Key, KeyScope};
use ostler::domain::launch::{Launch, Options, RestartProposal, Start};
use ostler::protocol::{Command, Outcome, Update};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn key(name: &str) -> Event {
    Event::Key(Key::parse(name).unwrap().event())
}

fn answers(dashboard: &TestDashboard) -> usize {
    dashboard.sent_commands.iter().filter(|command| matches!(command, Command::Answer { .. })).count()
}

#[test]
fn ten_permissions_take_ten_keys_and_a_watch_only_request_does_not_interrupt_them() {
    let env = TestEnv::new();
    let ask = |index| ask_to_run(&env, &mut env.claude(&format!("repo{index}")), &format!("make {index}")).0;
    let mut hooks = Vec::from_iter((0..5).map(ask));
    env.claude("watched").ask("Read", serde_json::json!({"file_path": "/a"})).unwrap();
    hooks.extend((5..10).map(ask));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    for count in 1..=10 {
        assert_has(&dashboard.later(1).text(), "$ make");
        assert_eq!(answers(dashboard.press("y")), count);
    }
    hooks.into_iter().for_each(|hook| assert_eq!(hook.decision()["behavior"], "allow"));
    assert_eq!(dashboard.selected(), "watched");
}

/// Presses a key at a set time. The app's clock stands still until the dashboard settles.
fn press_at(dashboard: &mut TestDashboard, time: DateTime<FixedOffset>, name: &str) {
    dashboard.app.set_time(time);
    dashboard.buffer();
    dashboard.app.handle(key(name));
}

#[test]
fn a_key_that_bounces_or_is_held_does_not_answer_the_next_card() {
    for times in [&[0, 100][..], &[0, 660, 690, 720, 750, 780, 810, 840, 1_100]] {
        let env = TestEnv::new();
        let _hooks = ["a", "b"].map(|name| ask_to_run(&env, &mut env.claude(name), "make"));
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        let start = dashboard.now();
        times.iter().for_each(|time| press_at(&mut dashboard, start + TimeDelta::milliseconds(*time), "y"));
        dashboard.settle();
        assert_eq!((answers(&dashboard), dashboard.selected()), (1, "b"));
    }
}

#[test]
fn a_card_that_appeared_under_the_palette_or_help_takes_no_answer_at_once() {
    for cover in [":", "?"] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        let _asking = (dashboard.press(cover), ask_to_run(&env, &mut session, "make")).1;
        let now = dashboard.refresh().later(5).now();
        ["esc", "y"].into_iter().for_each(|name| press_at(&mut dashboard, now, name));
        dashboard.settle();
        assert_eq!(answers(&dashboard), 0);
        assert_eq!(answers(dashboard.later(1).press("y")), 1);
    }
}

#[test]
fn words_typed_after_the_reply_key_on_a_folded_project_answer_nothing() {
    let env = TestEnv::new();
    let (_asking, _folded) = (ask_to_run(&env, &mut env.claude("a"), "make"), env.claude("b"));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(answers(dashboard.press("G Z r").type_in("thanky")), 0);
    assert_has(&dashboard.text(), "To b · b");
}

#[test]
fn code_on_a_card_has_its_language_and_no_fence() {
    let env = TestEnv::new();
    env.claude("a").finish("```go\nfunc main() {}\n```\n\nKeep it?").unwrap();
    let screen = TestDashboard::open(&env, 80, 30).text();
    assert_has(&screen, "func main()");
    assert_lacks(&screen, "```");
}

#[test]
fn the_cursor_goes_to_a_request_that_follows_the_last_answer_but_not_to_a_later_one() {
    for (seconds, selected) in [(1, "b"), (12, "a")] {
        let env = TestEnv::new();
        let (_first, mut other) = (ask_to_run(&env, &mut env.claude("a"), "make"), env.claude("b"));
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        let _second = (dashboard.press("y").later(seconds), ask_to_run(&env, &mut other, "make")).1;
        assert_eq!(dashboard.refresh().selected(), selected);
    }
}

#[test]
fn the_cursor_follows_a_started_session_into_a_fold_unless_the_user_has_moved_on() {
    for (meanwhile, selected) in [("ctrl-l", "new"), ("j", "b")] {
        let env = TestEnv::new();
        let _sessions = ["a", "b", "new"].map(|name| env.claude(name));
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        let session = dashboard.press("G Z g").snapshot.sessions[2].key.clone();
        let (start, options) = (Start::Resume(session.id.clone()), Options::Exact(Vec::new()));
        let launch = Launch { home: session.home.clone(), folder: env.folder("new"), start, options };
        let (title, command, notes) = Default::default();
        let proposal = RestartProposal { session: session.clone(), title, command, notes, launch };
        dashboard.app.update(Update::Reply(None, Ok(Outcome::Proposed(vec![proposal]))));
        dashboard.buffer();
        dashboard.app.handle(key("enter"));
        // The launch is taken here, so that no agent is started.
        assert!(matches!(dashboard.app.take_commands()[..], [Command::Launch(_)]));
        let started = Outcome::Started { session, report: "Resumed".to_owned() };
        dashboard.press(meanwhile).app.update(Update::Reply(None, Ok(started)));
        assert_eq!(dashboard.selected(), selected);
    }
}

#[test]
fn a_card_says_what_was_already_done() {
    let env = TestEnv::new();
    let _asking = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_lacks(&dashboard.text(), "ago");
    assert_has(&dashboard.press("y").later(130).text(), "Allowed 2m ago");
}

#[test]
fn every_key_changes_the_screen_or_sends_something_or_says_why_not() {
    let (env, empty) = (TestEnv::new(), TestEnv::new());
    let ages = regex::Regex::new(r"\d+s +").unwrap();
    let _sessions = (env.claude("idle"), env.claude("other"));
    for (env, keys) in [(&empty, "ctrl-l"), (&env, "ctrl-l"), (&env, "enter"), (&env, "Z"), (&env, "u")] {
        let keymap = env.config().keymap;
        // A move past the end of the list needs no explanation, and stopping would end the test program.
        let skipped = [Action::Up, Action::First, Action::Stop, Action::MoreList, Action::MoreDetail];
        for action in
            Action::ALL.iter().filter(|one| one.screen() != KeyScope::Instructions && !skipped.contains(one))
        {
            let mut dashboard = TestDashboard::open(env, 100, 30);
            let (before, sent) = (dashboard.press(keys).inside(), dashboard.sent_commands.len());
            let request = dashboard.event(Event::Key(keymap.keys(*action).next().unwrap().event()));
            let has_changed = ages.replace_all(&dashboard.inside(), "") != ages.replace_all(&before, "");
            assert!(
                has_changed || request.is_some() || dashboard.sent_commands.len() > sent,
                "{action:?}\n{before}"
            );
        }
    }
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_has(&dashboard.press("y").text(), "This session asks nothing; r writes to it");
    assert_has(&dashboard.press("é").text(), "é does nothing here; ? lists the keys");
    assert_lacks(&dashboard.press("j").text(), "does nothing");
}
