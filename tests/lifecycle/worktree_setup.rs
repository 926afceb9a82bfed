//! Tests of the files that are copied into a new worktree, and of the command that runs there.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::stand_in;
use crate::support::assert_has;
use crate::support::test_env::TestEnv;

const TREE: &str = "src/app.worktrees/fix";

/// The agent notes where it was started, and then fails, so that `new` does not wait for a session.
fn with_table(table: &str) -> TestEnv {
    let env = TestEnv::new();
    env.repository("app");
    env.uninstall("tmux");
    stand_in(&env, "claude", "pwd >> ~/started; exit 1");
    env.configure(&format!("[projects.'~/src/app']\n{table}"));
    env
}

fn start(env: &TestEnv, project: &str) -> String {
    env.refused(&["new", project, "Go on.", "--worktree", "fix"])
}

#[test]
fn files_are_copied_and_the_command_runs_once_without_a_shell() {
    let env = with_table(
        "worktree_copy = ['.env', 'local/', 'deep/er/key', 'tracked', 'absent']
         worktree_setup = ['prepare', '$HOME; *']",
    );
    stand_in(&env, "prepare", r#"echo "$1 $(cat .env)" >> prepared"#);
    env.write("src/app/tracked", "committed");
    env.commit(&env.folder("app"), "Add a file");
    for path in [".env", "local/a/b", "deep/er/key", "tracked"] {
        env.write(format!("src/app/{path}"), "mine");
    }
    fs::set_permissions(env.home.join("src/app/.env"), fs::Permissions::from_mode(0o600)).unwrap();
    start(&env, "src/app");
    start(&env, "src/app");
    let read = |path: &str| env.read(format!("{TREE}/{path}"));
    assert_eq!(
        ["local/a/b", "deep/er/key", "tracked", "prepared"].map(read),
        ["mine", "mine", "committed", "$HOME; * mine\n"]
    );
    assert_eq!(env.home.join(TREE).join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(env.read("started").matches(TREE).count(), 2);

    env.repository("other");
    start(&env, "src/other");
    assert_eq!(fs::read_dir(env.home.join("src/other.worktrees/fix")).unwrap().count(), 1);
}

#[test]
fn a_changed_setup_applies_without_a_restart_and_outlasts_a_mistake() {
    let env = TestEnv::new();
    let mut config = env.config().engine;
    for table in ["worktree_setup = ['prepare']", "worktree_setup = 3"] {
        env.configure(&format!("[projects.\"~/src/app\"]\n{table}"));
        _ = config.reload_project_settings();
        assert_eq!(config.worktree_setups.len(), 1, "{table}");
    }
}

#[test]
fn a_failed_setup_starts_no_agent_keeps_the_worktree_and_is_tried_again() {
    let env = with_table("worktree_copy = ['.env']\nworktree_setup = ['prepare']");
    env.write("src/app/.env", "mine");
    assert_has(&start(&env, "src/app"), "prepare is not on the PATH");
    env.write(format!("{TREE}/.env"), "edited");
    stand_in(&env, "prepare", "echo 'No lock file' >&2; test -e ~/mended");
    let failure = start(&env, "src/app");
    assert_has(&failure, "`prepare` failed: No lock file");
    assert_has(&failure, "~/src/app.worktrees/fix is kept");
    assert!(!env.home.join("started").exists());
    env.write("mended", "");
    start(&env, "src/app");
    assert_has(&env.read("started"), TREE);
    assert_eq!(env.read(format!("{TREE}/.env")), "edited");
}

#[test]
fn nothing_is_copied_from_or_to_a_place_outside() {
    for path in ["../secret", "/etc/hosts", "~/.netrc", ".git/config", "."] {
        let env = with_table(&format!("worktree_copy = ['{path}']"));
        assert_has(&start(&env, "src/app"), "within the project");
    }
    let env = with_table("worktree_copy = ['config/key']");
    let (app, elsewhere) = (env.folder("app"), env.folder("elsewhere"));
    env.git(&app, &["switch", "-qc", "fix"]);
    env.link("src/app/config", "src/elsewhere");
    env.commit(&app, "Add a link");
    env.git(&app, &["switch", "-q", "main"]);
    env.write("src/app/config/key", "mine");
    assert_has(&start(&env, "src/app"), "cannot copy config/key");
    assert!(!elsewhere.join("key").exists());
}
