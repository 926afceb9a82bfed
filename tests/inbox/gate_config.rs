//! Tests of gates while the config is broken, and of how gates are reported when the hook does not run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use chrono::{TimeDelta, Utc};
use ostler::agents::claude::fake::FakeSession;
use ostler::config::Config;
use ostler::engine::oneshot;
use ostler::hook::gate_config;
use ostler::setup::doctor;
use ostler::store::Folder;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::hook_output;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks, until};

const GOOD: &str = "[projects.\"~/src/app\"]\noff_limits = [\"golden/**\"]\nrequire_review = true\n";

fn config_file(env: &TestEnv) -> PathBuf {
    env.home.join(".config/ostler/config.toml")
}

/// Writes the config with a modification time of a minute ago.
fn configure_earlier(env: &TestEnv, text: &str) {
    env.configure(text);
    let earlier = SystemTime::now() - Duration::from_secs(60);
    File::open(config_file(env)).unwrap().set_modified(earlier).unwrap();
}

fn refuses_edit(env: &TestEnv, session: &FakeSession) -> bool {
    let input = json!({"file_path": env.folder("app").join("golden/a")});
    let fields = json!({"tool_name": "Write", "tool_input": input, "tool_use_id": "call"});
    hook_output(env, &session.hook_payload("PreToolUse", fields))["permissionDecision"] == "deny"
}

#[test]
fn the_last_good_gates_hold_through_any_mistake_until_a_valid_config_drops_them() {
    let env = TestEnv::new();
    let session = env.claude("app");
    env.configure(GOOD);
    env.ok(&["setup", "--yes"]);
    let mistakes = [
        GOOD.replace("projects", "project"),
        GOOD.replace("off_limits", "off_limit"),
        GOOD.replace("~/src", "src"),
        GOOD.replace("**", "["),
        format!("theme = dark\n{GOOD}"),
        format!("theme = '''\n{GOOD}"),
        format!("{GOOD}[projects.\"~/src/b\"]\nrequire_plans = true"),
        GOOD[..30].to_owned(),
    ];
    for text in mistakes {
        configure_earlier(&env, &text);
        assert!(refuses_edit(&env, &session), "{text}");
    }
    fs::write(config_file(&env), b"\xff").unwrap();
    assert!(refuses_edit(&env, &session));
    fs::remove_file(config_file(&env)).unwrap();
    env.link(".config/ostler/config.toml", "unmounted/config.toml");
    assert!(refuses_edit(&env, &session));
    fs::remove_file(config_file(&env)).unwrap();
    for text in ["", "theme = dark"] {
        configure_earlier(&env, text);
        assert!(!refuses_edit(&env, &session), "{text}");
    }
}

#[test]
fn a_gate_holds_in_a_config_that_was_never_valid() {
    for text in
        [format!("theme = dark\n{GOOD}"), format!("{GOOD}require_plans = true"), format!("{GOOD}[keys")]
    {
        let env = TestEnv::new();
        env.configure(&text);
        assert!(refuses_edit(&env, &env.claude("app")), "{text}");
    }
}

#[test]
fn no_state_of_a_file_that_is_being_saved_drops_a_gate() {
    let env = TestEnv::new();
    let (file, state) = (config_file(&env), Folder(env.home.join("state")));
    let gates = |after: TimeDelta| {
        let changed = file.ancestors().find_map(ostler::system::files::modified).unwrap_or_else(Utc::now);
        gate_config::load(&file, &state, &env.home, changed + after).projects
    };
    env.configure(GOOD);
    let whole = gates(TimeDelta::zero()).remove(0);
    for length in 0..GOOD.len() {
        env.configure(&GOOD[..length]);
        assert!(gates(TimeDelta::zero()).iter().any(|project| project.covers(&whole)), "{}", &GOOD[..length]);
    }
    fs::remove_file(&file).unwrap();
    assert_eq!(gates(TimeDelta::zero()), [whole]);
    assert_eq!(gates(TimeDelta::seconds(2)), []);
}

#[test]
fn an_open_dashboard_follows_the_gates_and_raises_a_mistake_until_it_is_corrected() {
    let env = TestEnv::new();
    env.claude("app").prompt("Go").unwrap();
    let mut dashboard = TestDashboard::open(&env, 120, 40);
    let gates = |dashboard: &mut TestDashboard| dashboard.refresh().snapshot.sessions[0].gates.len();
    assert_eq!(gates(&mut dashboard), 0);
    env.configure(GOOD);
    assert_eq!(gates(&mut dashboard), 2);
    configure_earlier(&env, &format!("# Mine\n{}", GOOD.replace("projects", "project")));
    assert_eq!(gates(&mut dashboard), 2);
    assert_has(&dashboard.text(), "problem in config.toml:2");
    assert_has(&dashboard.snapshot.problems[0].message, "unknown field `project`");
    env.configure("theme = 'neon'");
    assert_has(&dashboard.refresh().text(), "problem in config.toml:1");
    env.configure("");
    assert_eq!(gates(dashboard.later(2)), 0);
    assert_lacks(&dashboard.text(), "problem");
}

#[test]
fn watch_raises_a_mistake_without_its_value_and_says_when_it_is_corrected() {
    let env = TestEnv::new();
    env.configure(GOOD);
    env.claude("app").finish("Ready?").unwrap();
    let mut command = env.program(OSTLER);
    let log = env.home.join("log");
    command.arg("watch").stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
    let mut watch = KillOnDrop(command.spawn().unwrap());
    let mut lines = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    assert_has(&lines.next().unwrap().unwrap(), "Ready?");
    let logs = |text: &str| until(text, || fs::read_to_string(&log).unwrap(), |log| log.contains(text));
    env.configure(&format!("{GOOD}[alerts]\ncommand = 'notify swordfish'"));
    let logged = logs("the last good gates still hold");
    assert_has(&logged, "problem: ~/.config/ostler/config.toml:5: invalid type");
    assert_lacks(&logged, "swordfish");
    env.configure(GOOD);
    logs("The config is valid again.");
}

/// Runs setup and creates a gated session whose hook has not run yet.
fn set_up() -> (TestEnv, FakeSession) {
    let mut env = TestEnv::new();
    env.configure(GOOD);
    env.ok(&["setup", "--yes"]);
    let mut session = env.claude("app");
    session.prompt("Go").unwrap();
    env.set("CLAUDE_PID", &session.registry["pid"].to_string());
    (env, session)
}

fn guard(config: &Config) -> Value {
    json!(oneshot::survey(config.engine.clone()).sessions[0].gates[0].guard)
}

#[test]
fn a_gate_is_said_to_be_refused_only_once_the_hook_has_run_in_that_process_with_that_config() {
    let (env, mut session) = set_up();
    assert_eq!(env.only()["gates"][0]["guard"], "found");
    hook_output(&env, &session.hook_payload("SessionStart", json!({"source": "startup"})));
    assert_eq!(guard(&env.config()), "refused");
    let mut other = env.config();
    other.engine.config_file = env.write("other.toml", GOOD);
    assert_eq!(guard(&other), "found");
    let resumed = env.process();
    session.run_as(resumed.0.id()).unwrap();
    session.registry["startedAt"] = json!(Utc::now().timestamp_millis());
    session.status("idle").unwrap();
    assert_eq!(guard(&env.config()), "found");
    assert_has(&env.run(&["doctor"]).out, "the hook has not run in app");
}

#[test]
fn a_setting_that_turns_the_hook_off_is_named_and_no_gate_is_said_to_be_refused() {
    let (env, session) = set_up();
    assert!(refuses_edit(&env, &session));
    let mut config = env.config();
    config.engine.system_root = env.home.join("root");
    let policy = "root/etc/claude-code";
    let (managed, drop_in) =
        (format!("{policy}/managed-settings.json"), format!("{policy}/managed-settings.d/1.json"));
    for (file, name, value) in [
        (".claude/settings.json", "enabledPlugins", json!({"ostler@skills-dir": false})),
        ("src/app/.claude/settings.json", "disableAllHooks", json!(true)),
        ("src/app/.claude/settings.local.json", "enabledPlugins", json!({"ostler@skills-dir": false})),
        (&managed, "allowManagedHooksOnly", json!(true)),
        (&managed, "strictKnownMarketplaces", json!([])),
        (&drop_in, "blockedMarketplaces", json!([{"source": "skills-dir"}])),
    ] {
        assert_eq!(guard(&config), "refused");
        let path = env.write(file, json!({name: value}).to_string());
        assert_eq!(guard(&config), "found", "{name} in {file}");
        let checks = doctor::examine(&config.engine, &oneshot::survey(config.engine.clone()));
        assert_has(&format!("{checks:?}"), &format!("~/{file}."));
        assert_has(&format!("{checks:?}"), &format!("{name} turns the hook off"));
        fs::remove_file(path).unwrap();
    }
    let plugins = |is_on: bool| json!({"enabledPlugins": {"ostler@skills-dir": is_on}});
    let hooks = |is_on: bool| json!({"disableAllHooks": !is_on});
    for (user, project, wanted) in
        [(plugins(false), plugins(true), "refused"), (hooks(false), hooks(true), "found")]
    {
        env.write(".claude/settings.json", user.to_string());
        env.write("src/app/.claude/settings.json", project.to_string());
        assert_eq!(guard(&config), wanted, "{user}");
    }
}

#[test]
fn doctor_names_a_flag_that_turns_the_hook_off() {
    let (env, mut session) = set_up();
    let agent = KillOnDrop(
        env.program("sh").args(["-c", "read line", "--bare"]).stdin(Stdio::piped()).spawn().unwrap(),
    );
    session.run_as(agent.0.id()).unwrap();
    until("the flag", || env.run(&["doctor"]).out, |out| out.contains("--bare turns the hook off in app"));
}

#[test]
fn a_plugin_of_the_first_release_is_brought_up_to_date_and_keeps_its_paths() {
    let (env, _session) = set_up();
    let file = ".claude/skills/ostler/hooks/hooks.json";
    let current = env.read(file);
    assert_has(&current, "Monitor|PowerShell|");
    let mut old: serde_json::Value =
        serde_json::from_str(&current.replace("Monitor|PowerShell|", "")).unwrap();
    old["hooks"]
        .as_object_mut()
        .unwrap()
        .retain(|event, _| event != "Stop" && !event.starts_with("Elicitation"));
    env.write(file, old.to_string());
    let copy = env.write(".local/share/ostler/ostler", "the old program");
    let other = env.write("other.toml", "");
    let _watch = KillOnDrop(env.program(OSTLER).args(["watch", "--config"]).arg(other).spawn().unwrap());
    until("the new plugin", || env.read(file), |text| *text == current);
    assert_eq!(fs::metadata(copy).unwrap().len(), fs::metadata(OSTLER).unwrap().len());
}
