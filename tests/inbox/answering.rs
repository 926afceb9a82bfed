//! Tests that an answer reaches the right request exactly once.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask, ask_to_run};
use crate::support::test_env::{OSTLER, TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn ids(env: &TestEnv) -> Vec<String> {
    let inbox = env.json(&["inbox"]);
    inbox["decisions"].as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn of_three_requests_the_one_on_screen_is_answered() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let [mut first, second, mut third] =
        ["one", "two", "three"].map(|name| ask_to_run(&env, &mut session, name).0);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("tab").text(), "$ two");
    dashboard.press("y");
    assert_eq!(second.decision(), json!({"behavior": "allow"}));
    assert!(first.is_waiting() && third.is_waiting());
}

#[test]
fn an_answer_shows_as_sent_until_the_agent_moves_and_is_kept() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (hook, call) = ask_to_run(&env, &mut session, "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("y");
    let printed = hook.finish();
    assert_has(&dashboard.refresh().text(), "› sent");
    assert_has(&dashboard.later(1).press("y").text(), "already been answered");
    session.apply_hook_output(&call, &printed).unwrap();
    let screen = dashboard.press("esc").refresh().text();
    assert_lacks(&screen, "Needs you");
    assert_has(&screen, "✓ a: Allowed: make");
    assert_json_includes(
        &env.json(&["show", "a"])["timeline"],
        json!([{"kind": "answer", "text": "Allowed: make"}]),
    );
}

#[test]
fn an_answer_that_the_agent_never_takes_is_reported() {
    let env = TestEnv::new();
    let (hook, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    let mut dashboard = TestDashboard::open(&env, 100, 24);
    dashboard.press("y");
    hook.finish();
    assert_has(&dashboard.later(20).text(), "has not confirmed it");
    assert_eq!(dashboard.snapshot.needing_user(), 1);
}

#[test]
fn an_answer_that_the_terminal_overtook_says_so() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (_hook, call) = ask_to_run(&env, &mut session, "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("y");
    let content = json!([{"type": "tool_result", "tool_use_id": call, "is_error": true}]);
    session
        .append(json!({"type": "user", "message": {"content": content}, "toolDenialKind": "user-rejected"}))
        .unwrap();
    assert_has(&dashboard.refresh().text(), "answered in the agent's terminal first");
    assert_has(&env.ok(&["show", "a"]), "Too late");
}

#[test]
fn a_stale_card_answers_nothing() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (first, call) = ask_to_run(&env, &mut session, "make");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    session.result(&call, "", Value::Null).unwrap();
    assert_eq!(first.finish(), "");
    let (mut second, _) = ask_to_run(&env, &mut session, "make");
    assert_has(&dashboard.press("y").text(), "answered in the agent's terminal");
    assert_has(&dashboard.press("y").text(), "had just changed");
    assert!(second.is_waiting());
    dashboard.later(1).press("y");
    assert_eq!(second.decision()["behavior"], "allow");
}

#[test]
fn of_two_dashboards_and_many_commands_one_answer_wins() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let (hook, call) = ask_to_run(&env, &mut session, "make");
    let (mut one, mut other) = (TestDashboard::open(&env, 80, 24), TestDashboard::open(&env, 80, 24));
    other.press("n").type_in("No.");
    one.press("y");
    assert_has(&other.press("enter").text(), "already been answered");
    assert!(session.apply_hook_output(&call, &hook.finish()).unwrap());

    let (hook, call) = ask_to_run(&env, &mut session, "make again");
    let id = ids(&env).remove(0);
    let start = |verb| {
        env.program(OSTLER).args([verb, &*id]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let racers =
        ["approve", "reject", "approve", "reject", "approve", "reject"].map(|verb| (verb, start(verb)));
    let allowed = session.apply_hook_output(&call, &hook.finish()).unwrap();
    let winners: Vec<&str> = racers
        .into_iter()
        .filter_map(|(verb, mut child)| child.wait().unwrap().success().then_some(verb))
        .collect();
    assert_eq!(winners, [if allowed { "approve" } else { "reject" }]);
}

#[test]
fn a_hook_that_comes_before_its_record_or_its_dialog_is_paired_later() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let input = json!({"command": "make"});
    let hook = Hook::start(&env, session.payload("Bash", input.clone()).to_string().as_bytes());
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    session.ask("Bash", input).unwrap();
    dashboard.shows("y allow").later(1).press("y");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_request_whose_input_another_hook_rewrote_shows_what_will_run() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.ask("Bash", json!({"command": "make"})).unwrap();
    let _hook = Hook::waiting(&env, &session.payload("Bash", json!({"command": "nice make"})));
    assert_json_includes(
        &env.json(&["inbox"])["decisions"],
        json!([{"summary": "nice make", "answerable": true}]),
    );
}

#[test]
fn always_shows_what_it_adds_before_it_is_sent() {
    let env = TestEnv::new();
    let (_, mut payload) = env.claude("a").ask("Bash", json!({"command": "touch x"})).unwrap();
    let suggestions =
        json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}, {"type": "novel"}]);
    payload["permission_suggestions"] = suggestions.clone();
    let mut hook = Hook::waiting(&env, &payload);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(
        &dashboard.press("a").text(),
        "switch to acceptEdits mode, which allows all edits, for this session",
    );
    assert_has(&dashboard.text(), r#"{"type":"novel"}"#);
    assert!(hook.is_waiting());
    dashboard.press("esc a enter");
    assert_eq!(hook.decision(), json!({"behavior": "allow", "updatedPermissions": suggestions}));
}

#[test]
fn a_plan_waits_for_the_user_and_is_approved_with_its_input_and_a_mode() {
    let env = TestEnv::new();
    let input = json!({"plan": "# Cache", "planFilePath": env.write("plan.md", "# Cache\n")});
    let (mut hook, _) = ask(&env, &mut env.claude("a"), "ExitPlanMode", input.clone());
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.later(86_400).press("enter esc tab j k");
    assert!(hook.is_waiting());
    dashboard.press("g a 2");
    let mode = json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]);
    assert_eq!(
        hook.decision(),
        json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": mode})
    );
}

#[test]
fn a_plan_whose_file_changed_is_refused_and_shown_anew() {
    let env = TestEnv::new();
    let input = json!({"plan": "# Cache", "planFilePath": env.write("plan.md", "# Cache")});
    let (mut hook, _) = ask(&env, &mut env.claude("a"), "ExitPlanMode", input);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.text();
    env.write("plan.md", "# Drop the tables");
    let screen = dashboard.press("y").text();
    assert_has(&screen, "the plan has changed since it was shown");
    assert_has(&screen, "Drop the tables");
    assert!(hook.is_waiting());
}

#[test]
fn questions_are_answered_by_digit_and_in_the_users_own_words() {
    let env = TestEnv::new();
    let question = |text: &str, several: bool| json!({"question": text, "multiSelect": several, "options": [{"label": "A"}, {"label": "B"}, {"label": "C"}]});
    let questions = json!([question("One?", false), question("Several?", true), question("Free?", false)]);
    let (hook, _) = ask(&env, &mut env.claude("a"), "AskUserQuestion", json!({"questions": questions}));
    TestDashboard::open(&env, 160, 45).press("1 esc 2 1 2 3 2 y r").type_in("Mine").press("enter y");
    let answers = json!({"One?": "B", "Several?": "A, C", "Free?": "Mine"});
    assert_eq!(hook.decision()["updatedInput"], json!({"questions": questions, "answers": answers}));
}

#[test]
fn an_answer_of_the_wrong_shape_or_from_an_agent_is_refused() {
    let mut env = TestEnv::new();
    let (mut hook, _) = ask_to_run(&env, &mut env.claude("a"), "make");
    let id = ids(&env).remove(0);
    assert_has(&env.refused(&["answer", &id, "yes"]), "takes an approval or a rejection");
    assert_has(&env.refused(&["approve", &id, "--always"]), "offers no \"always\"");
    assert_has(&env.refused(&["approve", ""]), "empty id");
    for variable in ["CODEX_THREAD_ID", "CLAUDECODE"] {
        env.set(variable, "1");
        for words in [&["approve", &id][..], &["reject", &id], &["dismiss", &id], &["send", "a", "yes"]] {
            assert_has(&env.refused(words), &format!("{variable} is set"));
        }
    }
    assert!(hook.is_waiting());
}
