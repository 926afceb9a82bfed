//! Tests of installing OpenCode's plugin, and of what ostler sends to it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Stdio;

use ostler::agents::opencode::fake::FakeSession;
use serde_json::{Value, json};

use super::{HOME, only_decision, running};
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv, assert_json_includes};
use crate::support::{assert_has, eventually};

const PLUGIN: &str = ".config/opencode/plugins/ostler.js";

/// Stands for the plugin in a process.
struct Plugin {
    report: PathBuf,
    listener: UnixListener,
}

impl Plugin {
    fn start(session: &FakeSession, process: &KillOnDrop) -> Self {
        let report = session.home.join(format!("ostler/{}-a.json", process.0.id()));
        std::fs::create_dir_all(report.parent().unwrap()).unwrap();
        let listener = UnixListener::bind(report.with_extension("sock")).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { report, listener }
    }

    fn report(&self, is_busy: bool, requests: Value) {
        let sessions = json!({"ses_one": {"busy": is_busy, "first": 1, "since": 2}});
        let state = json!({"listens": true, "worktree": "/", "sessions": sessions, "requests": requests});
        std::fs::write(&self.report, state.to_string()).unwrap();
    }

    /// Runs ostler, and returns the first `N` commands that it sends.
    fn commands<const N: usize>(&self, env: &TestEnv, arguments: &[&str]) -> [Value; N] {
        let _ostler = KillOnDrop(env.program(OSTLER).args(arguments).stdout(Stdio::null()).spawn().unwrap());
        std::array::from_fn(|_| {
            let (mut stream, _) = eventually("a command", || self.listener.accept());
            stream.set_nonblocking(false).unwrap();
            let line = BufReader::new(&stream).lines().next().unwrap().unwrap();
            stream.write_all(b"200\n").unwrap();
            serde_json::from_str(&line).unwrap()
        })
    }
}

#[test]
fn setup_installs_the_plugin_only_when_asked_and_says_what_it_costs() {
    let env = TestEnv::new();
    assert_has(&env.refused(&["setup", "--agent", "opencode", "--yes"]), "OpenCode is not installed");
    std::fs::create_dir_all(env.home.join(HOME)).unwrap();
    let printed = env.ok(&["setup", "--yes"]);
    assert_has(&printed, "ostler setup --agent opencode");
    assert!(!env.home.join(".config/opencode").exists() && !env.home.join(HOME).join("skills").exists());

    assert_has(&env.ok(&["setup", "--agent", "opencode", "--yes"]), "@opencode-ai/plugin");
    assert_has(&env.read(PLUGIN), "export const Ostler");
    env.ok(&["setup", "--remove", "--yes"]);
    assert!(!env.home.join(".config/opencode/plugins").exists());

    env.write(PLUGIN, "// Mine\n");
    assert_has(&env.refused(&["setup", "--agent", "opencode", "--yes"]), "ostler did not make it");
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(env.read(PLUGIN), "// Mine\n");
}

#[test]
fn a_plan_in_prose_is_approved_into_build_mode_and_a_question_is_answered_in_plan_mode() {
    let env = TestEnv::new();
    let (mut session, process) = running(&env);
    let plugin = Plugin::start(&session, &process);
    plugin.report(false, json!({}));
    session.mode = "plan";
    session.prompt("Plan the cache").unwrap();
    session.finish("Before I plan:\n1. Which store do you use?\n2. How large is it?").unwrap();
    assert_eq!(env.only()["process"].get("guessed"), None);
    let [sent] = plugin.commands(&env, &["send", "ses_one", "Redis"]);
    assert_json_includes(
        &sent,
        json!({"action": "prompt", "body": {"agent": "plan", "model": {"modelID": "large"}}}),
    );

    session.prompt("Redis").unwrap();
    session.finish("# Plan for the cache\n\n1. Add the store.\n2. Test it.").unwrap();
    let decision = only_decision(&env);
    assert_json_includes(&decision, json!({"kind": "plan", "summary": "Plan for the cache"}));
    let [sent] = plugin.commands(&env, &["approve", decision["id"].as_str().unwrap()]);
    assert_eq!(sent["body"]["agent"], "build");
    session.mode = "build";
    session.prompt(sent["body"]["parts"][0]["text"].as_str().unwrap()).unwrap();
    assert_json_includes(&env.only(), json!({"plans": [{"status": "approved"}], "permission_mode": "build"}));
}

#[test]
fn a_reason_is_never_sent_as_the_answer_that_would_approve_a_plan() {
    let env = TestEnv::new();
    let (session, process) = running(&env);
    let (plugin, file) = (Plugin::start(&session, &process), env.write("plan.md", "# Cache\n"));
    let question = format!(
        "Plan at {} is complete. Would you like to switch to the build agent and start implementing?",
        file.display()
    );
    let request = json!({"id": "que_1", "sessionID": "ses_one", "kind": "question", "questions": [{"question": question}]});
    plugin.report(true, json!({"que_1": request}));
    let decision = only_decision(&env);
    assert_json_includes(&decision, json!({"kind": "plan", "request": {"text": "# Cache\n"}}));
    let [answer, reason] =
        plugin.commands(&env, &["reject", decision["id"].as_str().unwrap(), "-m", "Change step 2"]);
    assert_eq!(answer, json!({"action": "reply", "id": "que_1", "body": {"answers": [["No"]]}}));
    assert_json_includes(&reason["body"], json!({"agent": "plan", "parts": [{"text": "Change step 2"}]}));
}
