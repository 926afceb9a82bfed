//! Tests of `rename` where the agent cannot be told.

use ostler::demo::Demo;

use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

#[test]
fn ostler_keeps_a_name_until_the_agent_gets_another() {
    let env = TestEnv::new();
    let session = env.claude("app");
    assert_has(
        &env.ok(&["rename", "app", " the\nlexer\x1b[2J "]),
        "Renamed to the lexer, but only in ostler: ",
    );
    assert_eq!(env.only()["name"], "the lexer");
    env.ok(&["rename", "the lexer", "the parser"]);
    assert_eq!(env.only()["name"], "the parser");

    let mut entry: serde_json::Value = serde_json::from_str(&env.read(&session.registry_path)).unwrap();
    entry["name"] = "from its terminal".into();
    env.write(&session.registry_path, entry.to_string());
    assert_eq!(env.only()["name"], "from its terminal");
}

#[test]
fn a_bad_name_or_an_agents_request_changes_nothing() {
    let mut env = TestEnv::new();
    let _session = env.claude("app");
    assert_has(&env.refused(&["rename", "app", " \t"]), "the name is empty");
    assert_has(&env.refused(&["rename", "app", &"x".repeat(81)]), "at most 80 characters");
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["rename", "app", "mine"]), "inside an agent's session");
    assert_eq!(env.only()["name"], "app");
}

#[test]
fn the_key_renames_a_session_of_the_demo() {
    let demo = Demo::create().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 80, 24);
    dashboard.refresh().press("= ctrl-u enter").shows("the name is empty");
    dashboard.type_in("short").press("enter").shows("Renamed to short");
    assert_eq!(dashboard.selected(), "short");
}
