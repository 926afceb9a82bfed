//! Tests of the requests of MCP servers in the real Codex.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::model::{Reply, call};
use crate::support::real::RealAgents;
use crate::support::test_env::append;

/// A call that Codex asks permission for. The server then shows its arguments as a form.
fn ask(message: &str, fields: Value) -> Reply {
    let arguments = json!({"message": message, "requestedSchema": {"type": "object", "properties": fields}});
    call("exec", json!(format!("text(await tools.mcp__forms__ask({arguments}))")))
}

#[test]
#[ignore = "runs the real agents"]
fn an_mcp_request_is_shown_whole_and_answered_unless_it_has_fields() {
    let agents = RealAgents::new(&["app"]);
    let (env, model) = (&agents.env, &agents.model);
    agents.install_python();
    let script = json!(env.write("form_server.py", include_str!("../support/form_server.py")));
    let server = format!("\n[mcp_servers.forms]\ncommand = 'python3'\nargs = [{script}]\nrequired = true\n");
    append(&env.home.join(".codex/config.toml"), server);
    let zone = json!({"zone": {"type": "string", "enum": ["north", "south"]}});
    let plain = ["Go live?", "Go live?", "Wipe it?"].map(|message| ask(message, json!({})));
    agents.codex("app", &[], plain.into_iter().chain([ask("Which zone?", zone)]));

    let approval = json!({"kind": "permission", "summary": "mcp__forms__ask Go live?"});
    let first = agents.decision(approval.clone());
    assert_has(&env.ok(&["inbox"]), r#""type":"object""#);
    env.ok(&["reject", &first, "-m", "Not yet."]);
    model.receives("Not yet.");
    let second = agents.decision(approval);
    assert_has(&env.refused(&["approve", &first]), "already been answered");
    env.ok(&["approve", &second]);
    env.ok(&["approve", &agents.decision(json!({"kind": "mcp_form", "summary": "forms: Go live?"}))]);
    model.receives("The form ended with accept.");

    env.ok(&["approve", &agents.decision(json!({"summary": "mcp__forms__ask Wipe it?"})), "--always"]);
    env.ok(&["reject", &agents.decision(json!({"summary": "forms: Wipe it?"}))]);
    model.receives("The form ended with decline.");

    let form =
        agents.listed("inbox", "decisions", &json!({"summary": "forms: Which zone?", "answerable": false}));
    assert_has(&env.ok(&["inbox"]), "north");
    assert_has(&env.refused(&["approve", form["id"].as_str().unwrap()]), "the agent's own dialog");
    agents.session("app", json!({"waiting_for": "question"}));
}
