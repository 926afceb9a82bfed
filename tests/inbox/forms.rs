//! Tests of the forms that MCP servers show through Claude Code.

use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, hook_output};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn calling(env: &TestEnv) -> FakeSession {
    env.ok(&["setup", "--yes"]);
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    session.call("mcp__ship__deploy", json!({})).unwrap();
    session
}

fn form(session: &FakeSession, mut fields: Value) -> Value {
    (fields["mcp_server_name"], fields["message"]) = (json!("ship"), json!("Go live?\nIt cannot be undone."));
    session.hook_payload("Elicitation", fields)
}

#[test]
fn each_form_of_one_call_takes_its_own_answer() {
    let env = TestEnv::new();
    let session = calling(&env);
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    for (command, action) in [("approve", "accept"), ("reject", "decline")] {
        let hook = Hook::waiting(&env, &form(&session, json!({})));
        assert_lacks(&dashboard.refresh().shows("It cannot be undone.").text(), "permission");
        let id = env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
        assert_has(&env.refused(&[command, &id, "-m", "Words"]), "with no message");
        env.ok(&[command, &id]);
        assert_has(&hook.finish(), &format!(r#""action":"{action}""#));
    }
}

#[test]
fn a_form_that_needs_the_agents_dialog_is_not_held_and_is_shown_whole() {
    let zone = json!({"type": "string", "title": "Zone", "enum": ["north", "south"]});
    let with_field = json!({"requested_schema": {"properties": {"zone": zone}, "required": ["zone"]}});
    let with_page = json!({"mode": "url", "url": "https://example.com/login"});
    for (fields, shown) in [
        (with_field, r#"Zone · string · required · enum: ["north","south"]"#),
        (with_page, "example.com/login"),
    ] {
        let env = TestEnv::new();
        let mut session = calling(&env);
        let mut dashboard = TestDashboard::open(&env, 100, 30);
        assert_eq!(hook_output(&env, &form(&session, fields)), Value::Null);
        session.wait_for("input needed").unwrap();
        dashboard.refresh().shows(shown);
        assert_has(&env.ok(&["inbox"]), shown);
        assert_json_includes(
            &env.json(&["inbox"])["decisions"],
            json!([{"kind": "mcp_form", "answerable": false}]),
        );

        hook_output(&env, &session.hook_payload("ElicitationResult", json!({"mcp_server_name": "ship"})));
        assert_json_includes(
            &env.json(&["inbox"])["decisions"],
            json!([{"kind": "dialog", "needs_you": true}]),
        );
    }
}
