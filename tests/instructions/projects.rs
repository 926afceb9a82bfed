//! Tests of the table of all projects, as a command and on the screen.

use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use ostler::store::{Folder, Store};
use serde_json::{Value, json};

use crate::support::awkward::skill;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

/// An environment in which only Claude Code is installed, and `src` is one of `roots`.
fn with_roots() -> TestEnv {
    let env = TestEnv::new();
    env.write(".claude/settings.json", "{}");
    env.configure("roots = ['~/src']");
    env
}

fn add(env: &TestEnv, name: &str, files: &[(&str, usize)]) -> PathBuf {
    let root = env.folder(name);
    env.git(&root, &["init", "-qb", "main"]);
    files.iter().for_each(|(path, size)| drop(env.write(root.join(path), "a".repeat(*size))));
    root
}

fn commit(env: &mut TestEnv, root: &Path, days_ago: i64) {
    env.set("GIT_COMMITTER_DATE", &(Utc::now() - TimeDelta::days(days_ago)).to_rfc2822());
    env.commit(root, "Change");
}

/// The entries for one agent, in the order of the list.
fn entries(env: &TestEnv, agent: &str) -> Value {
    let all = env.json(&["instructions", "projects"]);
    assert_eq!(all["problems"], json!([]));
    all["projects"].as_array().unwrap().iter().filter(|entry| entry["agent"] == agent).cloned().collect()
}

#[test]
fn projects_come_from_roots_sessions_and_history_each_once_and_worst_first() {
    let env = with_roots();
    env.write(".claude/CLAUDE.md", "g".repeat(100));
    add(&env, "small", &[("CLAUDE.md", 39_000)]);
    add(&env, "nested", &[("CLAUDE.md", 10), ("pkg/CLAUDE.md", 40_500)]);
    let skilled = add(&env, "skilled", &[]);
    env.write(skilled.join(".claude/skills/x/SKILL.md"), skill("x") + &"word ".repeat(20_000));
    let live = add(&env, "../work/live", &[("CLAUDE.md", 45_000), ("sub/x", 1)]);
    env.commit(&live, "Start");
    env.git(&live, &["worktree", "add", "-q", "../tree"]);
    for (folder, name) in [("work/live/sub", "one"), ("work/tree", "two")] {
        env.claude_in(&env.home.join(folder), name).finish("Done.").unwrap();
    }
    let past = env.write("notes/CLAUDE.md", "Notes.");
    let mut ended = env.claude_in(past.parent().unwrap(), "past");
    ended.prompt("Hello.").unwrap();
    ended.finish("Done.").unwrap();
    std::fs::remove_file(&ended.registry_path).unwrap();
    let path = |name: &str| env.home.join(name);
    assert_json_includes(
        &entries(&env, "claude"),
        json!([
            {"path": path("work/live"), "always": 45_100, "own": 45_000, "is_over": true},
            {"path": path("src/nested"), "always": 110, "is_over": true, "over": [{"used": 40_500, "limit": 40_000}]},
            {"path": path("src/skilled"), "is_over": true, "over": [{"kind": "skill", "unit": "tokens"}]},
            {"path": path("src/small"), "is_over": false},
            {"path": path("notes"), "is_over": false, "growth_30_days": null},
        ]),
    );
}

#[test]
fn growth_is_measured_from_the_commit_of_thirty_days_ago() {
    let mut env = with_roots();
    let mut project = |name: &str, history: &[(i64, usize)]| {
        let root = add(&env, name, &[]);
        for (days_ago, size) in history {
            env.write(root.join("CLAUDE.md"), "a".repeat(*size));
            commit(&mut env, &root, *days_ago);
        }
        root
    };
    let grown = project("grown", &[(90, 100), (31, 1_000), (29, 5_000)]);
    project("shrunk", &[(40, 9_000), (1, 8_000)]);
    project("young", &[(3, 7_000)]);
    let (linked, renamed) = (project("linked", &[(40, 6_000)]), project("renamed", &[(40, 5_500)]));
    env.write(grown.join("CLAUDE.md"), "a".repeat(10_300));
    [&linked, &renamed].iter().for_each(|root| env.git(root, &["mv", "CLAUDE.md", "AGENTS.md"]));
    env.link("src/linked/CLAUDE.md", "src/linked/AGENTS.md");
    env.git(
        &env.folder(""),
        &["clone", "-q", "--depth=1", &format!("file://{}", grown.display()), "shallow"],
    );
    add(&env, "untracked", &[("CLAUDE.md", 10)]);
    let growth: Vec<Value> =
        entries(&env, "claude").as_array().unwrap().iter().map(|one| one["growth_30_days"].clone()).collect();
    assert_eq!(json!(growth), json!([9_300, -1_000, 7_000, 0, 0, null, null]));
}

#[test]
fn the_table_has_the_recorded_growth_of_a_file_outside_git() {
    let env = with_roots();
    let file = env.write(".claude/CLAUDE.md", "x".repeat(4_321));
    let mut store = Store::open(&Folder(env.config().engine.state)).unwrap();
    store.note_size(&file, 1_000, "x", Utc::now() - TimeDelta::days(40)).unwrap();
    let _session = env.claude("app");
    let screen = TestDashboard::open(&env, 120, 24).press("i").shows(" global ").text();
    assert_has(screen.lines().find(|line| line.contains(" global ")).unwrap(), "+3,321");
}

#[test]
fn what_cannot_be_read_is_said_and_the_rest_is_measured() {
    let env = with_roots();
    env.write(add(&env, "app", &[]).join("CLAUDE.md"), b"caf\xe9");
    add(&env, "fine", &[("CLAUDE.md", 10)]);
    env.configure("roots = ['~/src', '~/gone']");
    let all = env.json(&["instructions", "projects"]);
    assert_eq!(all["projects"].as_array().unwrap().len(), 2);
    let wanted = json!([{"path": env.home.join("gone")}, {"path": env.home.join("src/app/CLAUDE.md")}]);
    assert_json_includes(&all["problems"], wanted);
}

#[test]
fn an_agent_is_mentioned_only_once_it_is_installed() {
    let env = with_roots();
    add(&env, "app", &[("AGENTS.md", 35_000)]);
    env.claude("app");
    let shown = || {
        let screen = TestDashboard::open(&env, 80, 24).press("i h").text();
        (screen + &env.ok(&["instructions", "projects"])).to_lowercase()
    };
    assert_lacks(&shown(), "codex");
    assert_lacks(&shown(), "cut");
    assert_json_includes(&entries(&env, "codex"), json!([{"is_over": true, "is_installed": false}]));
    env.write(".codex/config.toml", "");
    assert_has(&shown(), "32,768 cut");
    assert_has(&shown(), "agents.md is 2,232 over the 32,768 bytes that codex reads of it");
}

#[test]
fn the_table_leads_to_each_projects_files_and_follows_a_change() {
    let env = with_roots();
    env.write(".claude/CLAUDE.md", "Mine.");
    (0..40).for_each(|number| drop(add(&env, &format!("p{number:02}"), &[("CLAUDE.md", 1_000 + number)])));
    env.claude("p00");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&dashboard.press("i").text(), "p00, as Claude Code loads it");
    let global = dashboard.press("h g").text();
    assert_has(&global, "global, as Claude Code loads it");
    assert_lacks(&global, "project CLAUDE.md");
    assert_has(&dashboard.press("j").text(), "p39, as Claude Code loads it");
    assert_has(&dashboard.click("p38").text(), "p38, as Claude Code loads it");
    env.write("src/p38/CLAUDE.md", "a".repeat(41_000));
    assert_has(&dashboard.refresh().text(), "41,000 over");
    assert_has(&dashboard.press("enter e").text(), "~/src/p38/CLAUDE.md");
}

#[test]
fn a_projects_figure_counts_only_the_text_that_loads() {
    let env = with_roots();
    let text = format!("---\na: b\n---\nBe brief.\n\n<!-- {} -->\n", "old ".repeat(900));
    env.write(add(&env, "app", &[]).join("CLAUDE.md"), text);
    assert_json_includes(&entries(&env, "claude"), json!([{"always": 9, "own": 9}]));
}

#[test]
fn a_total_over_its_limit_is_said_in_words() {
    let env = super::project("a".repeat(126_470) + "\n");
    env.claude("app");
    let text = TestDashboard::open(&env, 200, 40).press("i").text();
    assert_has(&text, "126,470 characters in all, 6,470 over");
}

#[test]
fn asking_to_prune_without_a_session_says_that_none_is_live() {
    let env = with_roots();
    env.write(".claude/CLAUDE.md", "Mine.");
    assert_has(
        &TestDashboard::open(&env, 100, 30).press("i h g enter A").text(),
        "o live session can be asked",
    );
}
