//! Tests of the instruction files and skills in subfolders, as they are seen from the repository's root.

use serde_json::{Value, json};

use super::{list, project};
use crate::support::assert_has;
use crate::support::awkward::skill;
use crate::support::test_env::{TestEnv, assert_json_includes};

/// Each entry's path in the repository, and how it loads.
fn loads(entries: &Value) -> Vec<String> {
    let load = |entry: &Value| {
        let path = entry["path"].as_str().unwrap().split_once("src/app/").unwrap().1;
        format!("{path} {}", entry["load"].as_str().unwrap())
    };
    entries.as_array().unwrap().iter().map(load).collect()
}

fn lines(bytes: usize) -> String {
    "123456789\n".repeat(bytes / 10)
}

#[test]
fn codex_has_for_each_subfolder_what_the_folders_above_it_leave() {
    let env = TestEnv::new();
    env.repository("app");
    for (folder, bytes) in
        [("", 20_000), ("a/", 12_000), ("a/deep/er/", 1_000), ("b/", 12_000), ("own/", 30_000)]
    {
        env.write(format!("src/app/{folder}AGENTS.md"), lines(bytes));
    }
    env.repository("app/own");
    let listing = list(&env, "src/app", "codex");
    assert_eq!(
        loads(&listing["files"]),
        [
            "AGENTS.md always",
            "a/AGENTS.md conditional",
            "a/deep/er/AGENTS.md cut",
            "b/AGENTS.md conditional",
            "own/AGENTS.md conditional"
        ]
    );
    assert_json_includes(&listing, json!({"always": {"chars": 20_000}, "total": {"used": 20_000}}));
    let from_there = list(&env, "src/app/a/deep/er", "codex");
    assert_eq!(listing["files"][2], from_there["files"][2]);
    let ran = env.run(&["instructions", "check", "src/app", "--agent", "codex"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.out, "a/deep/er/AGENTS.md:77: warning");
}

#[test]
fn a_subfolders_skills_are_judged_and_take_no_room_in_the_listing() {
    for (agent, folder) in [("claude", ".claude"), ("codex", ".agents")] {
        let env = project("Rules.");
        env.write(format!("src/app/{folder}/skills/x/SKILL.md"), skill("x"));
        env.write(format!("src/app/pkg/{folder}/skills/x/SKILL.md"), skill("x") + &"line\n".repeat(501));
        env.write(format!("src/app/pkg/{folder}/skills/x/AGENTS.md"), "A sample.");
        let listing = list(&env, "src/app", agent);
        let skills = json!([{"load": "always"}, {"name": "x", "load": "conditional", "listed": 0}]);
        assert_json_includes(&listing, json!({"skills": skills, "warnings": [{"code": "skill_too_long"}]}));
        assert!(!listing["files"].to_string().contains("AGENTS.md"));
    }
}

#[test]
fn git_says_where_to_look_but_a_personal_file_is_found_though_ignored() {
    let env = project("Rules.");
    env.write("src/app/.gitignore", "out/\nCLAUDE.local.md\n.claude/\n");
    for path in [
        ".github/CLAUDE.md",
        "build/CLAUDE.md",
        "mine/.claude/CLAUDE.md",
        "node_modules/x/CLAUDE.md",
        "out/CLAUDE.md",
        "pkg/CLAUDE.local.md",
    ] {
        env.write(format!("src/app/{path}"), "More.");
    }
    env.commit(&env.folder("app"), "Add files");
    env.git(&env.folder("app"), &["worktree", "add", "-q", ".claude/worktrees/other"]);
    assert_eq!(
        loads(&list(&env, "src/app", "claude")["files"])[1..],
        [
            ".github/CLAUDE.md conditional",
            "build/CLAUDE.md conditional",
            "mine/.claude/CLAUDE.md conditional",
            "pkg/CLAUDE.local.md conditional"
        ]
    );
}

#[test]
fn a_long_path_on_screen_keeps_the_end_that_tells_it_apart() {
    let env = project("Rules.");
    env.write(format!("src/app/{}billing/CLAUDE.md", "packages/".repeat(12)), "More.");
    assert_has(&super::instructions(&env).text(), "/packages/billing/CLAUDE.md");
}

#[test]
fn a_search_outside_git_that_stops_early_is_a_problem() {
    let env = TestEnv::new();
    let add = |number| std::fs::create_dir_all(env.home.join(format!("plain/{number}"))).unwrap();
    (1..3_000).for_each(add);
    assert_eq!(list(&env, "plain", "claude")["problems"], json!([]));
    add(3_000);
    for agent in ["claude", "codex"] {
        assert_has(&list(&env, "plain", agent)["problems"].to_string(), "3,000 folders");
    }
}
