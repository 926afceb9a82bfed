//! Tests of finding live sessions and their repositories.

use std::fs;

use ostler::agents::{claude, codex};
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};

#[test]
fn after_clear_the_row_follows_the_new_session_and_not_its_neighbour() {
    let env = TestEnv::new();
    let (folder, process) = (env.folder("app"), env.process());
    let (mut neighbour, mut before) = (env.claude_in(&folder, "neighbour"), env.claude_in(&folder, "before"));
    before.run_as(process.0.id()).unwrap();
    before.finish("Old.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(dashboard.click("before").selected(), "before");

    let mut after = env.claude_in(&folder, "after");
    fs::remove_file(std::mem::replace(&mut after.registry_path, before.registry_path)).unwrap();
    for key in ["pid", "procStart", "startedAt"] {
        after.registry[key] = before.registry[key].clone();
    }
    after.finish("Mine.").unwrap();
    neighbour.finish("Newer, but not yours.").unwrap();
    assert_eq!(dashboard.refresh().selected(), "after");
    assert_eq!(dashboard.app.selected().unwrap().status.activity.as_deref(), Some("Mine."));
}

#[test]
fn folders_that_share_a_project_folder_keep_their_own_names() {
    let env = TestEnv::new();
    for (index, name) in ["my_repo.v2", "日本", "中文"].into_iter().enumerate() {
        env.claude_in(&env.folder(name), &format!("s{index}")).finish(name).unwrap();
    }
    let sessions = env.snapshot().sessions;
    assert_eq!(sessions.len(), 3);
    for session in sessions {
        assert_eq!(Some(session.place.project()), session.status.activity);
    }
}

#[test]
fn homes_come_from_the_variables_and_from_config() {
    let mut env = TestEnv::new();
    let (home, folder) = (env.home.clone(), env.folder("app"));
    claude::fake::FakeSession::start(&home.join("moved"), &folder, "a", "moved").unwrap();
    claude::fake::FakeSession::start(&home.join("listed"), &folder, "b", "listed").unwrap();
    let _threads = ["codex-moved", "codex-listed"]
        .map(|at| codex::fake::FakeSession::start(&home.join(at), &folder, 1).unwrap());
    assert_json_includes(&env.json(&["sessions"]), json!({"sessions": []}));
    env.set("CLAUDE_CONFIG_DIR", home.join("moved").to_str().unwrap());
    env.set("CODEX_HOME", home.join("codex-moved").to_str().unwrap());
    env.configure("claude.homes = ['~/listed', '~/moved/']\ncodex.homes = ['~/codex-listed']");
    assert_json_includes(&env.json(&["sessions"]), json!({"sessions": [{}, {}, {}, {}]}));
}

#[test]
fn a_killed_agent_and_a_reused_pid_are_not_listed() {
    let env = TestEnv::new();
    let (mut session, process) = (env.claude("a"), env.process());
    session.run_as(process.0.id()).unwrap();
    assert_eq!(env.snapshot().sessions.len(), 1);
    drop(process);
    assert_eq!(env.snapshot().sessions, []);
    (session.registry["pid"], session.registry["procStart"]) = (json!(std::process::id()), json!("1"));
    session.status("busy").unwrap();
    drop(env.codex("unlocked"));
    assert_json_includes(&env.json(&["sessions"]), json!({"sessions": [], "problems": []}));
}

#[test]
fn a_worktree_belongs_to_its_repository() {
    let env = TestEnv::new();
    let repository = env.repository("app");
    env.git(&repository, &["worktree", "add", "-qb", "topic", "../side"]);
    env.claude_in(&env.folder("side/deep"), "a");
    assert_json_includes(&env.only(), json!({"repo": "app", "branch": "topic", "worktree": "side"}));
}

#[test]
fn a_folder_outside_git_has_no_repository() {
    let env = TestEnv::new();
    env.claude("notes");
    assert_json_includes(&env.only(), json!({"repo": null, "branch": null, "cwd": env.folder("notes")}));
}

#[test]
fn a_codex_subagent_has_no_row_of_its_own() {
    let env = TestEnv::new();
    let parent = env.codex("a");
    let meta = json!({"parent_thread_id": parent.id, "source": {"subagent": {}}});
    let _child = codex::fake::FakeSession::start_with(&env.home.join(".codex"), 2, meta).unwrap();
    assert_json_includes(&env.only(), json!({"name": "a"}));
}

#[test]
fn background_and_headless_sessions_say_so() {
    for (key, value, host) in [("kind", "bg", "background"), ("entrypoint", "sdk-cli", "headless")] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        session.registry[key] = json!(value);
        session.status("busy").unwrap();
        assert_json_includes(&env.only(), json!({"process": {"host": host}}));
    }
}

#[test]
fn a_terminal_whose_session_went_to_the_background_and_a_spare_process_have_no_row() {
    let env = TestEnv::new();
    for (name, key, value) in [
        ("parked", "parkedJobId", json!("job")),
        ("spare", "spare", json!(true)),
        ("job", "jobId", json!("job")),
    ] {
        let mut session = env.claude(name);
        session.registry[key] = value;
        session.finish("Shall I?").unwrap();
    }
    assert_json_includes(&env.only(), json!({"name": "job"}));
}

#[test]
fn a_codex_session_stays_listed_while_other_locks_come_and_go() {
    let env = TestEnv::new();
    let _session = env.codex("a");
    let lock =
        env.home.join(".codex/thread-writer-locks").read_dir().unwrap().next().unwrap().unwrap().path();
    let others: Vec<_> =
        (0..150).map(|index| std::fs::File::open(env.write(index.to_string(), "")).unwrap()).collect();
    std::thread::scope(|scope| {
        let looking = scope.spawn(|| {
            (0..2_000).all(|_| ostler::system::file_locks::held(vec![lock.clone()]).unwrap().len() == 1)
        });
        while !looking.is_finished() {
            others.iter().for_each(|file| file.lock().unwrap());
            others.iter().for_each(|file| file.unlock().unwrap());
        }
        assert!(looking.join().unwrap());
    });
}
