//! Tests of the user's rulings on what an agent disputes or asks for.

use serde_json::json;

use super::{FILE, approved, planned};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Dialog, hook_output};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn dispute(finding: &str) -> String {
    format!("ostler checkpoint dispute --finding '{finding}' --because 'It is hot.'")
}

#[test]
fn a_ruling_reaches_the_agent_and_each_later_reviewer_of_its_work() {
    let (env, mut session) = approved();
    let briefing = |session: &ostler::agents::claude::fake::FakeSession| {
        hook_output(&env, &session.hook_payload("SubagentStart", json!({}))).to_string()
    };
    let dialog = Dialog::open(&env, &mut session, &dispute("No unsafe."));
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.text(), &format!("{:<36} │ It is hot.", "No unsafe."));
    dashboard.press("a").type_in("Speed.").press("enter");
    assert_has(
        &dialog.apply_hook_output(&env, &mut session),
        "is overruled. Tell every later reviewer of this ruling.\n\nThe user added: Speed.",
    );
    let dialog = Dialog::open(&env, &mut session, &dispute("No globals."));
    TestDashboard::open(&env, 80, 24).press("n ctrl-u enter");
    assert_has(&dialog.apply_hook_output(&env, &mut session), "that finding stands");
    assert_has(
        &briefing(&session),
        "- Not a finding: No unsafe. (It is hot.) Speed.\\n- A finding, to be fixed: No globals.",
    );
    session.shell("gh pr create", "https://example.com/o/r/pull/1").unwrap();
    session.write("PLAN.md", "# Next").unwrap();
    assert_lacks(&briefing(&session), "unsafe");
    assert_json_includes(
        &env.only()["rulings"],
        json!([{"ruling": "granted", "note": "Speed."}, {"ruling": "refused"}]),
    );
}

#[test]
fn no_in_the_terminal_is_a_ruling_too() {
    let (env, mut session) = planned();
    let call = session.call("Bash", json!({"command": dispute("No unsafe.")})).unwrap();
    let block = json!({"type": "tool_result", "tool_use_id": call, "is_error": true});
    session.append(json!({"type": "user", "message": {"content": [block]}, "toolDenialKind": "user-rejected", "userFeedback": "Fix it."})).unwrap();
    assert_json_includes(&env.only()["rulings"], json!([{"ruling": "refused", "note": "Fix it."}]));
}

#[test]
fn an_answer_to_one_of_several_asks_leaves_the_others_open() {
    let (env, mut session) = planned();
    for command in [
        dispute("One."),
        "ostler checkpoint skip-review --because Two.".to_owned(),
        format!("ostler checkpoint plan ~/{FILE}"),
    ] {
        session.shell(&command, "").unwrap();
    }
    session.finish("Waiting.").unwrap();
    let first = env.snapshot().decisions[0].clone();
    session.prompt(&ostler::domain::inbox::answer::Answer::YES.settlement(&first)).unwrap();
    session.finish("Waiting.").unwrap();
    assert_json_includes(
        &env.json(&["inbox"])["decisions"],
        json!([{"kind": "skip_review"}, {"kind": "plan"}]),
    );
    session.prompt("Do as you like.").unwrap();
    assert_json_includes(
        &env.only(),
        json!({"rulings": [{"ruling": "granted"}, {"ruling": "answered"}], "plans": [{"status": "answered"}]}),
    );
}

#[test]
fn one_key_carries_a_ruling_into_the_editor_and_only_a_save_writes_it() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# Mine\n");
    let mut session = env.claude("app");
    Dialog::open(&env, &mut session, &dispute("No unsafe.")).allowed_by("user_temporary", &env, &mut session);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("P").text(), "not saved");
    dashboard.press("ctrl-s");
    assert_eq!(env.read(".claude/CLAUDE.md"), "# Mine\n\n- Not a finding: No unsafe. (It is hot.)\n");
}

#[test]
fn the_user_rules_on_the_text_that_the_shell_gave() {
    let (env, mut session) = planned();
    let printed = env.ok(&["checkpoint", "dispute", "--finding", "Two\nlines", "--because", "No."]);
    session.shell("ostler checkpoint dispute --finding \"$F\" --because No.", &printed).unwrap();
    assert_json_includes(&env.only()["rulings"], json!([{"finding": "Two\nlines"}]));
}
