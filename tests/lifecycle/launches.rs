//! Tests of starting and stopping sessions, and of recovering lost ones.

use rusqlite::Connection;
use serde_json::json;

use super::past;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, until};

#[test]
fn a_start_that_cannot_work_says_what_is_missing_and_makes_nothing() {
    let env = TestEnv::new();
    let repository = env.repository("app");
    let new = |more: &[&str]| env.refused(&[&["new", "src/app"], more].concat());
    assert_has(&new(&["--worktree", "a"]), "claude is not on the PATH");
    assert_has(&env.refused(&["new", "src/none"]), "there is no folder");
    env.configure("claude.command = ['cat']\ncodex.command = ['cat']");
    assert_has(&new(&["--worktree=--force"]), "is not a valid branch name");
    assert_has(&new(&["--worktree", "../up"]), "is not a valid branch name");
    env.uninstall("tmux");
    assert_has(&new(&["--agent", "codex", "--worktree", "a"]), "install tmux");
    assert!(!repository.with_extension("worktrees").exists());
}

#[test]
fn stop_asks_first_only_when_work_is_under_way() {
    let env = TestEnv::new();
    let (mut session, mut process) = (env.claude("app"), env.process());
    session.run_as(process.0.id()).unwrap();
    session.prompt("Work.").unwrap();
    assert_has(&env.refused(&["stop", "app"]), "the session is working, and was not stopped");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("X").text(), "Stop the session anyway");
    dashboard.press("esc");
    assert!(process.0.try_wait().unwrap().is_none());
    session.finish("Done.").unwrap();
    dashboard.refresh().press("X");
    until("its end", || process.0.try_wait().unwrap(), Option::is_some);
    dashboard.shows("Stopped app");
    assert_eq!(env.json(&["history"])["lost"], json!([]));
}

#[test]
fn what_a_crash_or_a_reboot_ended_is_offered_again_until_it_is_forgotten() {
    let env = TestEnv::new();
    let mut shut_down = env.claude("shut-down");
    shut_down.prompt("Work.").unwrap();
    drop(TestDashboard::open(&env, 80, 24).refresh().text());
    std::fs::remove_file(&shut_down.registry_path).unwrap();
    let lost = || env.json(&["history"])["lost"].take();
    assert_eq!(lost(), json!([]));
    let store = Connection::open(ostler::store::Folder(env.config().engine.state).database()).unwrap();
    assert_eq!(store.execute("UPDATE sightings SET boot = 'earlier'", []), Ok(1));

    past(&env, "quit", "Work.", "Done.");
    let (mut killed, process) = (env.claude("killed"), env.process());
    killed.run_as(process.0.id()).unwrap();
    killed.prompt("Work.").unwrap();
    drop(process);
    assert_eq!(lost(), json!(["killed", "shut-down"]));
    env.uninstall("tmux");
    env.configure("claude.command = ['test', '-e']");
    assert_has(&env.refused(&["resume", "--lost"]), "2 sessions could not be resumed");
    let claim = ostler::store::Folder(env.config().engine.state).try_to_claim("killed").unwrap();
    assert_has(&env.refused(&["resume", "killed"]), "is being started already");
    drop(claim);
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.refresh().press("R").text(), "Resume 2 sessions, each in its own folder");
    dashboard.press("4");
    assert_eq!(lost(), json!([]));
}
