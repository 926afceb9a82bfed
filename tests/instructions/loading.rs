//! Tests of which instruction files and skills each agent loads.

use serde_json::{Value, json};

use super::{FILE, list, project};
use crate::support::assert_has;
use crate::support::awkward::{self, FOLDER, listed_marks, listed_skills, skill};
use crate::support::test_env::{TestEnv, assert_json_includes};

fn awkward_listing(agent: &str) -> Value {
    let env = TestEnv::new();
    env.repository("app");
    awkward::write_tree(&env);
    let mut listing = list(&env, FOLDER, agent);
    listing["marks"] = json!(listed_marks(&listing).join(" "));
    listing
}

fn file<'a>(listing: &'a Value, ending: &str) -> &'a Value {
    let files = listing["files"].as_array().unwrap();
    files.iter().find(|file| file["path"].as_str().unwrap().ends_with(ending)).expect(ending)
}

#[test]
fn claude_loads_layers_in_order_each_followed_by_its_imports() {
    let listing = awkward_listing("claude");
    assert_eq!(
        listing["marks"],
        "global git bold spaced hop1 hop2 hop3 hop4 user-rule above root hidden rule local sub near all memory"
    );
    assert_has(file(&listing, "home/.claude/CLAUDE.md")["target"].as_str().unwrap(), "dotfiles/AGENTS.md");
    for (ending, wanted) in [
        ("notes/4.md", json!({"depth": 4, "scope": "user"})),
        ("some.md", json!({"load": "conditional", "reason": "when lib/** is read"})),
        ("below/CLAUDE.md", json!({"load": "conditional"})),
        ("later.md", json!({"reason": "when a file below below/ is read"})),
        ("dropped.md", json!({"load": "shadowed", "reason": "excluded by claudeMdExcludes"})),
        ("app/AGENTS.md", json!({"load": "shadowed"})),
        ("MEMORY.md", json!({"load": "cut", "scope": "memory"})),
    ] {
        assert_json_includes(file(&listing, ending), wanted);
    }
    assert_eq!(listed_skills(&listing), ["own", "shared", "ship"]);
    let shared: Vec<&Value> =
        listing["skills"].as_array().unwrap().iter().filter(|skill| skill["name"] == "shared").collect();
    assert_json_includes(
        &json!(shared),
        json!([{"scope": "user", "load": "always"}, {"scope": "project", "load": "shadowed"}]),
    );
}

#[test]
fn codex_spends_one_budget_from_the_root_down_and_spares_the_global_file() {
    let listing = awkward_listing("codex");
    assert_eq!(listing["marks"], "global agents override");
    assert_json_includes(&listing["total"], json!({"used": 39_963, "limit": 32_768, "unit": "bytes"}));
    assert_json_includes(&listing["warnings"][0], json!({"code": "cut", "line": 103}));
    assert_eq!(file(&listing, "sub/AGENTS.md")["load"], "shadowed");
    assert_eq!(listed_skills(&listing), ["colon", "nested"]);
}

#[test]
fn agents_md_loads_until_there_is_a_file_of_claudes_own() {
    let env = TestEnv::new();
    env.write("src/app/AGENTS.md", "Rules.");
    env.write("src/app/sub/AGENTS.md", "More.");
    assert_json_includes(
        &list(&env, "src/app", "claude"),
        json!({"files": [{"load": "always"}, {"load": "conditional"}], "warnings": []}),
    );
    env.write("src/app/CLAUDE.local.md", "Mine.");
    let wanted = json!({"files": [{"load": "shadowed"}, {"scope": "local"}], "warnings": [{"code": "shadowed", "hint": false}]});
    assert_json_includes(&list(&env, "src/app", "claude"), wanted);
    env.write(FILE, "@AGENTS.md");
    assert_json_includes(
        &list(&env, "src/app", "claude"),
        json!({"files": [{}, {"depth": 1, "load": "always"}, {}], "warnings": []}),
    );
}

#[test]
fn sizes_are_in_utf16_units_beside_bytes() {
    let env = project("é語😀");
    assert_json_includes(&list(&env, "src/app", "claude")["files"], json!([{"chars": 4, "bytes": 9}]));
}

#[test]
fn an_installed_plugins_skills_are_listed_while_it_is_enabled() {
    let env = project("Rules.");
    env.write("cache/kit/skills/lint/SKILL.md", skill("lint"));
    env.write(
        ".claude/plugins/installed_plugins.json",
        json!({"plugins": {"kit@shop": [{"installPath": env.home.join("cache/kit")}]}}).to_string(),
    );
    assert_eq!(list(&env, "src/app", "claude")["skills"], json!([]));
    env.write(".claude/settings.json", r#"{"enabledPlugins": {"kit@shop": true}}"#);
    assert_json_includes(
        &list(&env, "src/app", "claude")["skills"],
        json!([{"name": "kit:lint", "scope": "plugin"}]),
    );
}

#[test]
fn what_cannot_be_read_is_a_problem_that_names_its_cause() {
    let env = project(b"caf\xe9");
    env.link(".claude/CLAUDE.md", "gone.md");
    env.write(".claude/rules/huge.md", vec![b'a'; 8 * 1024 * 1024 + 1]);
    assert!(env.program("mkfifo").arg("src/app/CLAUDE.local.md").status().unwrap().success());
    let problems = list(&env, "src/app", "claude")["problems"].to_string();
    for cause in ["is not UTF-8", "which does not exist", "8 MB", "not a regular file"] {
        assert_has(&problems, cause);
    }
    assert_eq!(env.run(&["instructions", "check", "src/app"]).code, 1);
    assert_has(&env.refused(&["instructions", "list", "nowhere"]), "cannot look in nowhere");
}

#[test]
fn auto_memory_is_where_the_settings_say_unless_that_is_a_relative_path() {
    let env = project("Rules.");
    env.write("notes/MEMORY.md", "Noted.");
    env.write(".claude/settings.json", r#"{"autoMemoryDirectory": "~/notes"}"#);
    assert_eq!(file(&list(&env, "src/app", "claude"), "notes/MEMORY.md")["scope"], "memory");
    env.write("src/app/.claude/settings.local.json", r#"{"autoMemoryDirectory": "notes"}"#);
    assert_json_includes(&list(&env, "src/app", "claude")["files"], json!([{"scope": "project"}]));
}

#[test]
fn a_worktree_of_a_hidden_bare_repository_loads_the_files_beside_it() {
    let env = project("Rules.");
    let top = env.folder("bare");
    env.git(&top, &["clone", "-q", "--bare", "../app", ".bare"]);
    env.git(&top.join(".bare"), &["worktree", "add", "-q", "../work"]);
    env.write("src/bare/CLAUDE.md", "Shared.");
    let name = top.join(".bare").to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    env.write(format!(".claude/projects/{name}/memory/MEMORY.md"), "Noted.");
    let listing = list(&env, "src/bare/work", "claude");
    assert_json_includes(&listing["files"], json!([{"scope": "project"}, {"scope": "memory"}]));
}

#[test]
fn claude_finds_skills_above_a_plain_folder_and_in_a_worktrees_main_tree() {
    let env = project("Rules.");
    env.write("src/.claude/skills/above/SKILL.md", skill("above"));
    env.write("src/app/.claude/skills/main/SKILL.md", skill("main"));
    env.git(&env.folder("app"), &["worktree", "add", "-q", "../other"]);
    env.folder("plain");
    assert_eq!(listed_skills(&list(&env, "src/plain", "claude")), ["above"]);
    assert_eq!(listed_skills(&list(&env, "src/other", "claude")), ["main"]);
}

#[test]
fn codex_starts_at_the_nearest_folder_with_a_root_marker() {
    let env = TestEnv::new();
    env.repository("top/mid");
    for path in ["top/.hg/x", "top/AGENTS.md", "top/mid/AGENTS.md", "top/mid/low/AGENTS.md"] {
        env.write(format!("src/{path}"), "Rules.");
    }
    for (markers, files) in [(r#"[".hg"]"#, 3), (r#"[".hg", ".git"]"#, 2), ("[]", 1)] {
        env.write(".codex/config.toml", format!("project_root_markers = {markers}"));
        assert_eq!(
            list(&env, "src/top/mid/low", "codex")["files"].as_array().unwrap().len(),
            files,
            "{markers}"
        );
    }
}

#[test]
fn codex_distrusts_the_worktrees_of_an_untrusted_repository() {
    let env = project("Rules.");
    env.git(&env.folder("app"), &["worktree", "add", "-q", "../other"]);
    env.write("src/other/AGENTS.md", "Rules.");
    env.write(".codex/config.toml", format!("[projects.{:?}]\ntrust_level = 'untrusted'", env.folder("app")));
    assert_json_includes(&list(&env, "src/other", "codex")["files"], json!([{"load": "shadowed"}]));
}
