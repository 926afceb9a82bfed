//! Tests that a resumed or continued session keeps its mode, model and restrictions.

use std::process::Stdio;

use crossterm::event::{Event, KeyCode};
use ostler::agents::claude::fake::FakeSession;
use ostler::agents::flags::{Flags, Origin};
use ostler::agents::vendor;
use ostler::domain::identity::Agent;
use ostler::domain::launch::Options;
use ostler::protocol::Command;
use ostler::store::Folder;
use ostler::system::process;
use serde_json::{Value, json};

use super::upgrade::store_of_version_7;
use crate::support::dashboard::TestDashboard;
use crate::support::rng::Rng;
use crate::support::test_env::{KillOnDrop, TestEnv};
use crate::support::{assert_has, assert_lacks, until};

/// Configures flags that a restarted session must not gain, and a fake `claude` that records its arguments and fails.
fn loose_env() -> TestEnv {
    let env = TestEnv::new();
    env.uninstall("tmux");
    let recorder = env.write("bin/claude", format!("echo \"$@\" > {:?}; exit 1", env.home.join("ran")));
    env.configure(&format!(
        "claude.command = ['sh', {recorder:?}, '--dangerously-skip-permissions']\n\
         claude.flags = ['--permission-mode=auto', '--allowed-tools', 'Bash', '--model', 'haiku', '--verbose']\n\
         codex.flags = ['--yolo', '-sdanger-full-access', '--search', '-m', 'other']"
    ));
    env
}

fn started_with(env: &TestEnv, flags: &[&str]) -> (FakeSession, KillOnDrop) {
    let script = env.write("running/claude", "read line");
    let process =
        KillOnDrop(env.program("sh").arg(script).args(flags).stdin(Stdio::piped()).spawn().unwrap());
    until(
        "its arguments",
        || process::launch(process.0.id(), &[]).arguments,
        |words| words.len() > flags.len(),
    );
    let mut session = env.claude("app");
    session.run_as(process.0.id()).unwrap();
    (session, process)
}

fn stored_bytes(env: &TestEnv) -> String {
    let files = std::fs::read_dir(env.config().engine.state).unwrap();
    let bytes: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap_or_default()).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn continuing_asks_first_and_keeps_the_current_mode_and_model_with_the_flags_and_name() {
    let env = loose_env();
    let flags =
        ["--dangerously-skip-permissions", "--model=sonnet", "--disallowed-tools", "Bash", "Edit", "-w", "x"];
    let (mut session, _process) = started_with(&env, &[&flags[..], &["--", "First task"]].concat());
    session.prompt_in("default", "Work.").unwrap();
    env.write("src/app/note.md", "Next: the lexer.");
    session.shell("ostler checkpoint handoff note.md", "").unwrap();
    session.finish("Noted.").unwrap();
    let wanted =
        "--disallowedTools Bash Edit --verbose --permission-mode manual --model claude-opus-4-6 --name app";

    let mut dashboard = TestDashboard::open(&env, 140, 24);
    assert_has(&dashboard.refresh().press("F").text(), wanted);
    assert_lacks(&dashboard.press("esc").text(), "Start a fresh");
    // The dashboard's engine would launch in this process's environment, so the test only inspects the command.
    dashboard.press("F").buffer();
    dashboard.app.handle(Event::Key(KeyCode::Enter.into()));
    let inputs = dashboard.app.take_commands();
    let [Command::Launch(launch)] = &inputs[..] else { panic!("{inputs:?}") };
    assert_eq!(launch.options, Options::Exact(wanted.split(' ').map(str::to_owned).collect()));

    env.refused(&["handoff", "app", "--continue"]);
    assert_has(&env.read("ran"), &format!("--bg {wanted} -- "));
}

#[test]
fn a_lost_session_resumes_with_the_flags_that_a_command_or_the_hook_saw() {
    for is_seen_by_hook in [false, true] {
        let env = loose_env();
        let (mut session, process) =
            started_with(&env, &["A private task", "--tools", "", "--add-dir", "/srv"]);
        session.prompt_in("acceptEdits", "Work.").unwrap();
        if is_seen_by_hook {
            let paths = ostler::hook::Paths { state: Folder(env.config().engine.state), config: None };
            let caller = Agent::Claude
                .profile()
                .hook
                .unwrap()
                .caller(&|name| (name == "CLAUDE_PID").then(|| process.0.id().to_string()));
            let payload = json!({"hook_event_name": "SessionStart", "session_id": "app", "transcript_path": session.transcript});
            ostler::hook::respond(&paths, &payload.to_string(), &caller);
        } else {
            env.ok(&["sessions"]);
        }
        drop(process);
        assert_lacks(&env.refused(&["resume", "--lost"]), "not known");
        assert_eq!(
            env.read("ran"),
            "--bg --tools  --add-dir /srv --verbose --permission-mode acceptEdits --resume app\n"
        );
        assert_lacks(&stored_bytes(&env), "A private task");
    }
}

#[test]
fn a_session_that_was_never_seen_keeps_what_its_transcript_shows_and_says_what_is_unknown() {
    let env = loose_env();
    super::past(&env, "app", "Work.", "Done.");
    assert_has(&env.refused(&["resume", "app"]), "including restrictions, are not known");
    assert_eq!(
        env.read("ran"),
        "--bg --verbose --permission-mode manual --model claude-opus-4-6 --resume app-id\n"
    );
}

#[test]
fn a_background_session_has_the_flags_of_its_job() {
    let env = loose_env();
    let (mut session, process) = started_with(&env, &["--bg-spare", "socket"]);
    (session.registry["kind"], session.registry["jobId"]) = (json!("bg"), json!("job"));
    env.write(".claude/jobs/job/state.json", json!({"respawnFlags": ["--restricted"]}).to_string());
    session.prompt("Work.").unwrap();
    env.ok(&["sessions"]);
    drop(process);
    env.refused(&["resume", "app"]);
    assert_has(&env.read("ran"), "--bg --restricted ");
}

#[test]
fn a_secret_is_not_stored_and_a_session_that_may_have_lost_a_restriction_asks_before_it_acts() {
    let env = loose_env();
    let settings =
        json!({"env": {"A": "hunter2"}, "permissions": {"deny": ["Read(secrets/**)"]}}).to_string();
    let (mut session, process) = started_with(&env, &["--settings", &settings]);
    session.prompt_in("auto", "Work.").unwrap();
    env.ok(&["sessions"]);
    drop(process);
    assert_has(&env.refused(&["resume", "app"]), "possibly secret: --settings");
    assert_has(&env.read("ran"), r#"{"deny":["Read(secrets/**)"]}} --verbose --permission-mode manual"#);
    assert_lacks(&stored_bytes(&env), "hunter2");
}

#[test]
fn in_any_order_of_options_no_prompt_or_secret_is_stored_and_every_restriction_is() {
    let claude: &[&[&str]] = &[
        &["--disallowedTools=KEPT"],
        &["--disallowed-tools", "Bash", "KEPT", "--verbose"],
        &["--settings", "KEPT.json"],
        &["--settings", r#"{"apiKeyHelper": "echo PRIVATE", "sandbox": {"KEPT": true}}"#],
        &["--allowedTools=Bash(mysql -pPRIVATE *)"],
        &["--allowedTools=Bash(git push *),Bash(curl -u bob:PRIVATE *) Read(KEPT)"],
        &["--disallowedTools=Bash(db --login PRIVATE),KEPT"],
        &[
            "--settings",
            r#"{"permissions": {"deny": ["Bash(A=PRIVATE b)", "Read(KEPT)"], "ask": ["Bash(echo PRIVATE)"]}}"#,
        ],
        &[
            "--settings",
            r#"{"hooks": {"Stop": [{"hooks": [{"command": "a -u b:PRIVATE"}]}, {"hooks": [{"command": "sh /KEPT"}]}]}}"#,
        ],
        &["--settings", r#"{"statusLine": {"command": "line PRIVATE"}}"#],
        &["--mcp-config", r#"{"headers": "PRIVATE"}"#, "--ide"],
        &["--append-system-prompt", "--PRIVATE"],
        &["--new-option", "PRIVATE"],
        &["--new-option=PRIVATE"],
        &["--resume"],
        &["PRIVATE task"],
    ];
    let codex: &[&[&str]] = &[
        &["-pKEPT"],
        &["--profile", "KEPT"],
        &["-c", "KEPT_token_limit=5"],
        &["-c", "model_providers.a.experimental_bearer_token=PRIVATE"],
        &["--config=mcp_servers.a.env.B=PRIVATE"],
        &["-c", "developer_instructions=PRIVATE"],
        &["-c", r#"notify=["curl", "-u", "bob:PRIVATE"]"#],
        &["-c", r#"hooks.Stop=[{hooks=[{command="mysql -pPRIVATE"}]}]"#],
        &["-c", r#"mcp_servers.a={command="db", args=["-p", "PRIVATE"]}"#],
        &["-c", r#"model_providers.a={name="My KEPT", base_url="http://127.0.0.1:80/v1"}"#],
        &["resume", "PRIVATE task"],
    ];
    for seed in 0..500 {
        let mut rng = Rng(seed);
        let (agent, parts) = *rng.pick(&[(Agent::Claude, claude), (Agent::Codex, codex)]);
        let options: Vec<&str> = (0..rng.below(6)).flat_map(|_| *rng.pick(parts)).copied().collect();
        let words: Vec<String> =
            options.iter().chain(&["--", "--tools=PRIVATE"]).map(|word| word.to_string()).collect();
        let stored = Flags::parse(agent, &words).to_stored(agent);
        assert!(!stored.contains("PRIVATE"), "seed {seed}: {stored}");
        let again = Flags::from_stored(&stored).unwrap().words().concat();
        assert_eq!(again.matches("KEPT").count(), words.concat().matches("KEPT").count(), "seed {seed}");
    }
}

#[test]
fn ordinary_rules_are_stored_as_they_are() {
    for rule in [
        "Bash(git push *)",
        "Bash(rm:*)",
        "Bash(rm -rf /*), Edit",
        "Bash(git push --force origin*)",
        "Bash(npm run test:e2e) Bash(python3 -m pytest:*)",
        "Bash(cat docs/README.md)",
        "Read(~/My Files/**)",
        "WebFetch(domain:example.com)",
        "mcp__db__query",
    ] {
        for option in ["--allowedTools", "--disallowedTools"] {
            let flags = Flags::parse(Agent::Claude, &[option.to_owned(), rule.to_owned()]);
            assert_eq!(Flags::from_stored(&flags.to_stored(Agent::Claude)), Some(flags));
        }
    }
}

#[test]
fn no_later_command_line_grants_anything_unless_it_has_every_restriction() {
    let env = TestEnv::new();
    let file = env.write("rules.json", r#"{"permissions": {"allow": ["GRANT"], "deny": ["LIMIT"]}}"#);
    let claude: &[&[&str]] = &[
        &["--agents", r#"{"LIMIT": {"tools": ["Read"]}}"#, "--agent", "LIMIT"],
        &["--new-option=LIMIT"],
        &["--disallowedTools=LIMIT"],
        &["--setting-sources=LIMIT"],
        &["--settings", r#"{"hooks": {"PreToolUse": [{"hooks": [{"command": "check -p LIMIT"}]}]}}"#],
        &["--settings", r#"{"permissions": {"allow": ["GRANT"], "deny": ["LIMIT"]}}"#],
        &["--settings", file.to_str().unwrap()],
        &["--allowedTools=GRANT"],
        &["--add-dir=GRANT"],
        &["--mcp-config=GRANT.json"],
    ];
    let codex: &[&[&str]] = &[
        &["--new-option=LIMIT"],
        &["--disable=LIMIT"],
        &["-c", "features.LIMIT=false"],
        &["-c", r#"mcp_servers.a.args=["--LIMIT"]"#],
        &["--enable=GRANT"],
        &["-c", "features.GRANT=true"],
        &["-c", "mcp_servers.b.command=GRANT"],
    ];
    env.claude("a").prompt_in("acceptEdits", "Work.").unwrap();
    let mut thread = env.codex("b");
    thread.prompt("Work.").unwrap();
    let context = json!({"sandbox_policy": {"type": "danger-full-access"}, "approval_policy": "never"});
    thread.append("turn_context", context).unwrap();
    let sessions = env.snapshot().sessions.clone();
    assert_eq!(sessions.len(), 2);
    let count = |words: &[String], marks: &[&str]| -> usize {
        let text = words.concat().replace(file.to_str().unwrap(), "GRANT LIMIT");
        marks.iter().map(|mark| text.matches(mark).count()).sum()
    };
    for seed in 0..500 {
        let mut rng = Rng(seed);
        let session = rng.pick(&sessions);
        let agent = session.key.home.agent;
        let parts = if agent == Agent::Claude { claude } else { codex };
        let words: Vec<String> = parts
            .iter()
            .filter(|_| rng.below(3) == 0)
            .flat_map(|part| *part)
            .map(|word| word.to_string())
            .collect();
        let stored = Flags::from_stored(&Flags::parse(agent, &words).to_stored(agent)).unwrap();
        let origin = Origin { session, live: None, are_flags_known: true };
        let later = vendor(agent).inherit(&origin, stored.clone());
        let (after, notes) = (later.flags.words(), later.notes.concat());
        let is_complete = count(&after, &["LIMIT"]) == count(&words, &["LIMIT"]);
        let wanted = if is_complete { count(&words, &["GRANT"]) + 1 } else { 0 };
        assert_eq!(
            count(&after, &["GRANT", "acceptEdits", "danger-full-access"]),
            wanted,
            "seed {seed}: {after:?}"
        );
        for option in stored.words().iter().filter(|word| word.starts_with("--") && !after.contains(word)) {
            assert_has(&notes, option);
        }
    }
}

#[test]
fn codex_resumes_with_the_settings_that_its_rollout_last_recorded() {
    let managed = |entries: Value| json!({"type": "managed", "network": "restricted", "file_system": {"entries": entries}});
    let special =
        |kind: &str| json!({"access": "write", "path": {"type": "special", "value": {"kind": kind}}});
    for (settings, wanted) in [
        (json!({"permission_profile": managed(json!([]))}), "--sandbox read-only --ask-for-approval never"),
        (json!({"permission_profile": {"type": "new"}}), "--sandbox read-only --ask-for-approval never"),
        (
            json!({"permission_profile": {"type": "disabled"}, "approval_policy": "untrusted"}),
            "--sandbox read-only --ask-for-approval on-request",
        ),
        (
            json!({"permission_profile": managed(json!([special("tmpdir"), special("slash_tmp")])), "runtime_workspace_roots": ["/srv"]}),
            "--sandbox workspace-write --config sandbox_workspace_write.network_access=false --add-dir /srv --ask-for-approval never",
        ),
        (
            json!({"permission_profile": managed(json!([special("tmpdir")])), "active_permission_profile": {"id": "locked"}}),
            "--config default_permissions=\"locked\" --ask-for-approval never",
        ),
    ] {
        let env = loose_env();
        env.write(".codex/config.toml", "sandbox_workspace_write.network_access = true");
        let mut session = env.codex("app");
        session.prompt("Work.").unwrap();
        session.append("turn_context", json!({"sandbox_policy": {"type": "danger-full-access"}})).unwrap();
        let mut current = json!({"model": "current", "approval_policy": "never"});
        current.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        session
            .append("event_msg", json!({"type": "thread_settings_applied", "thread_settings": current}))
            .unwrap();
        drop(session);
        until("its end", || env.snapshot().sessions.len(), |live| *live == 0);
        let model = if wanted.contains("--config") { " --model current" } else { "" };
        assert_has(&env.refused(&["resume", "app"]), &format!("Running codex {wanted}{model}\n"));
    }
}

#[test]
fn a_store_of_version_7_opens_with_all_that_it_held() {
    let env = loose_env();
    let store = store_of_version_7(&env);
    let tables = || -> Vec<String> {
        let mut query = store.prepare("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let before = tables();
    let _session = started_with(&env, &["--restricted"]);
    assert_has(&TestDashboard::open(&env, 80, 24).press("r").text(), "Half a thought");
    assert!(tables().starts_with(&before));
    let flags: String = store.query_row("SELECT flags FROM flags", [], |row| row.get(0)).unwrap();
    assert_has(&flags, "--restricted");
}
