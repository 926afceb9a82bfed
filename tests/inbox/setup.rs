//! Tests of installing and removing the hook with `ostler setup`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks};

const PLUGIN: &str = ".claude/skills/ostler";

/// Lists every path in the home, with a link's target or a file's size and date.
fn tree(env: &TestEnv) -> Vec<String> {
    let listing = String::from_utf8(env.program("find").arg(".").output().unwrap().stdout).unwrap();
    let describe = |name: &str| {
        let path = env.home.join(name);
        let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
        format!(
            "{name} {:?} {:?}",
            fs::read_link(&path).ok(),
            file.map(|file| (file.len(), file.modified().ok()))
        )
    };
    let mut lines: Vec<String> = listing.lines().map(describe).collect();
    lines.sort();
    lines
}

#[test]
fn twice_is_once_and_removing_leaves_no_trace() {
    let env = TestEnv::new();
    env.write(".claude/settings.json", r#"{"model": "opus", "hooks": {"Stop": []}}"#);
    let before = tree(&env);
    assert_has(&env.ok(&["setup", "--dry-run"]), "\"PermissionRequest\"");
    assert_has(&env.refused(&["setup"]), "pass --yes");
    assert_eq!(tree(&env), before);
    env.ok(&["setup", "--yes"]);
    let installed = tree(&env);
    assert_has(&env.ok(&["setup", "--yes"]), "already");
    assert_eq!(tree(&env), installed);
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(tree(&env), before);
}

#[test]
fn it_asks_first() {
    for (answer, is_installed) in [("\n", false), ("y\n", true)] {
        let env = TestEnv::new();
        let mut pty = Pty::start(&env, &[OSTLER, "setup"]);
        assert_has(&pty.shows("Go ahead?"), "write ~/.claude/skills/ostler/hooks/hooks.json");
        pty.send(answer);
        assert_eq!((pty.exit_code() == 0, env.home.join(PLUGIN).exists()), (is_installed, is_installed));
    }
}

#[test]
fn a_link_into_dotfiles_stays_a_link_and_git_sees_nothing() {
    let env = TestEnv::new();
    let dotfiles = env.repository("dotfiles");
    fs::create_dir(dotfiles.join("skills")).unwrap();
    fs::create_dir(env.home.join(".claude")).unwrap();
    symlink(dotfiles.join("skills"), env.home.join(".claude/skills")).unwrap();
    let before = tree(&env);
    env.ok(&["setup", "--yes"]);
    assert!(dotfiles.join("skills/ostler/hooks/hooks.json").exists());
    assert_eq!(
        env.program("git").current_dir(&dotfiles).args(["status", "--porcelain"]).output().unwrap().stdout,
        b""
    );
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(tree(&env), before);
}

#[test]
fn what_is_not_ours_is_neither_overwritten_nor_removed() {
    let env = TestEnv::new();
    let theirs = env.write(format!("{PLUGIN}/hooks/hooks.json"), "mine");
    let before = tree(&env);
    assert_has(&env.refused(&["setup", "--yes"]), "ostler did not make it");
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(tree(&env), before);

    fs::remove_dir_all(env.home.join(PLUGIN)).unwrap();
    env.ok(&["setup", "--yes"]);
    let added = env.write(format!("{PLUGIN}/notes.md"), "mine");
    env.ok(&["setup", "--remove", "--yes"]);
    assert!(added.exists() && !theirs.exists());
}

#[test]
fn the_hook_names_a_copy_and_the_state_folder_by_whole_paths() {
    let mut env = TestEnv::new();
    let state = env.home.join("odd $state; dir");
    env.set("XDG_STATE_HOME", state.to_str().unwrap());
    env.ok(&["setup", "--yes"]);
    let hooks: Value =
        serde_json::from_slice(&fs::read(env.home.join(PLUGIN).join("hooks/hooks.json")).unwrap()).unwrap();
    let hook = &hooks["hooks"]["PermissionRequest"][0]["hooks"][0];
    assert_eq!(
        hook["args"],
        json!(["hook", "--state", state.join("ostler"), "--config", env.config().engine.config_file])
    );
    let copy = env.home.join(".local/share/ostler/ostler");
    assert_eq!((&hook["command"], copy.is_symlink()), (&json!(copy), false));
    assert_eq!(fs::read(copy).unwrap().len(), fs::read(OSTLER).unwrap().len());
}

#[test]
fn the_dashboard_offers_the_same_and_then_a_reload() {
    let env = TestEnv::new();
    env.claude("early");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_has(&dashboard.press("S").text(), "write ~/.claude/skills/ostler/hooks/hooks.json");
    assert!(!env.home.join(PLUGIN).exists());
    assert_has(&dashboard.press("y").refresh().text(), "early watch-only");
    assert_has(&dashboard.press("S").text(), "Send /reload-plugins to 1 session");
}

#[test]
fn doctor_names_each_broken_link_and_its_remedy() {
    let env = TestEnv::new();
    env.write(".claude/settings.json", "{}");
    let complaints = |env: &TestEnv| {
        let ran = env.run(&["doctor"]);
        assert_eq!(ran.code, i32::from(ran.out.contains("FAIL")), "{ran:?}");
        ran.out
    };
    assert_has(&complaints(&env), "Run `ostler setup`.");
    env.ok(&["setup", "--yes"]);
    assert_lacks(&complaints(&env), "FAIL");
    fs::remove_file(env.home.join(".local/share/ostler/ostler")).unwrap();
    env.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    env.configure("alerts.command = ['no-such-program']");
    for text in ["FAIL  program", "Take disableAllHooks out", "no-such-program is not a program"] {
        assert_has(&complaints(&env), text);
    }
}
