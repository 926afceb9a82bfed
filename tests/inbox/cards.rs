//! Tests of how decision cards are drawn and answered.

use ostler::demo::Demo;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{ask, ask_to_run};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, until_shown};

fn card(env: &TestEnv, tool: &str, input: serde_json::Value) -> String {
    let _asking = ask(env, &mut env.claude("a"), tool, input);
    TestDashboard::open(env, 100, 40).inside()
}

#[test]
fn a_command_is_shown_whole_with_its_folder_and_options_and_hides_nothing() {
    let input = json!({"command": "echo safe\r\x1b[2K\u{202e}\nrm -r x", "dangerouslyDisableSandbox": true});
    let screen = card(&TestEnv::new(), "Bash", input);
    for text in [
        "$ echo safe<U+000D><U+001B>[2K<U+202E>\n   rm -r x",
        "/home/src/a",
        "dangerouslyDisableSandbox  true",
    ] {
        assert_has(&screen, text);
    }
}

#[test]
fn an_edit_and_an_overwrite_are_shown_as_diffs() {
    let input = json!({"file_path": "/a.rs", "old_string": "keep\nold", "new_string": "keep\nnew", "replace_all": true});
    assert_has(
        &card(&TestEnv::new(), "Edit", input),
        "edit every match in /a.rs\n    keep\n   -old\n   +new",
    );
    let env = TestEnv::new();
    let screen =
        card(&env, "Write", json!({"file_path": env.write("b.txt", "before\n"), "content": "after\n"}));
    assert_has(&screen, "-before\n   +after");
}

#[test]
fn a_request_that_does_not_fit_or_is_not_in_view_takes_a_second_yes() {
    let env = TestEnv::new();
    let script =
        (0..15).map(|line| format!("step {line}\n")).collect::<String>() + &"x\n".repeat(3) + "the end";
    let (mut hook, _) = ask_to_run(&env, &mut env.claude("a"), &script);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("l y").text(), "[Decision]");
    assert_lacks(&dashboard.text(), "the end");
    assert_has(&dashboard.later(1).press("y").text(), "the end");
    assert_eq!(dashboard.snapshot.needing_user(), 1);
    assert!(hook.is_waiting());
    dashboard.later(1).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn when_a_card_retires_the_cursor_goes_to_its_session_and_not_to_anothers_request() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let ((hook, call), _other) =
        (ask_to_run(&env, &mut session, "one"), ask_to_run(&env, &mut env.claude("b"), "two"));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    session.result(&call, "", json!({})).and_then(|()| session.status("busy")).unwrap();
    drop(hook);
    assert_eq!(dashboard.later(5).press("y").selected(), "a");
    assert_eq!(dashboard.snapshot.needing_user(), 1);
    assert_has(&dashboard.press("tab").text(), "$ two");
}

#[test]
fn every_card_of_the_demo_can_be_answered() {
    let mut demo = Demo::create().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 160, 45);
    dashboard.refresh();
    for (keys, sequel) in [
        (". n enter", "Work in your comments"),
        ("enter y", "The reviewer found"),
        ("y", "has changed since you approved it"),
        ("y", "Locked: Decode in chunks"),
        (". g . y", "How should the pull request open?"),
        ("2", "The pull request is open."),
        (". g y", "I have your message"),
        ("g y", "Port the remaining passes"),
        ("x", "nobody needs you"),
    ] {
        dashboard.later(1).press(keys);
        until_shown(sequel, || {
            demo.listen().unwrap();
            dashboard.refresh().text()
        });
    }
    assert_eq!(dashboard.snapshot.needing_user(), 0);
}

#[test]
fn words_typed_after_the_reply_key_are_never_taken_for_keys() {
    let env = TestEnv::new();
    let (hook, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    TestDashboard::open(&env, 80, 24).press("r").type_in("why not try").press("enter");
    assert_eq!(hook.decision()["message"], "The user refused this, and said: why not try");
}
