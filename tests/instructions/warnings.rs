//! Tests of the warnings about instruction files and skills.

use serde_json::{Value, json};

use super::{FILE, list, project};
use crate::support::awkward::skill;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn warnings(env: &TestEnv) -> Value {
    list(env, "src/app", "claude")["warnings"].take()
}

#[test]
fn the_budget_counts_characters_and_check_fails_only_past_it() {
    let env = project("語".repeat(40_000));
    assert_eq!(env.ok(&["instructions", "check", "src/app"]), "");
    env.write(FILE, format!("## Small\n{}\n## Large\n{}", "a".repeat(10_581), "b".repeat(30_000)));
    let ran = env.run(&["instructions", "check", "src/app", "src/app"]);
    assert_eq!((ran.code, ran.out.lines().count()), (1, 1));
    assert_has(
        &ran.out,
        "~/src/app/CLAUDE.md: warning: 40,600 characters, 600 over the budget of 40,000; move text to a skill, starting with \"Large\"",
    );
}

#[test]
fn config_sets_the_budgets_and_the_agents_own_limit_still_holds() {
    let env = project("a".repeat(50_000));
    env.configure("[instructions]\nfile_budget = 60000\ntotal_budget = 45000");
    assert_json_includes(&warnings(&env), json!([{"code": "total_too_large"}]));
    env.write(".claude/settings.json", r#"{"model": "claude-opus-4-6"}"#);
    assert_has(&warnings(&env).to_string(), "over Claude Code's limit of 40,000");
}

#[test]
fn only_a_real_import_can_be_missing() {
    let env = project(
        "`@x.md`, user@example.com, @someone and @scope/package\n\n    @code.md\n\nSee @docs/gone.md.\n",
    );
    assert_json_includes(&warnings(&env), json!([{"code": "missing_import", "line": 5}]));
}

#[test]
fn a_passage_in_two_layers_is_found_however_it_is_wrapped() {
    let rule =
        "Never push to the default branch without a review, and never skip a test to make the build pass.";
    let env = project(format!("# App\n\n- Be brief.\n- {rule}\n"));
    env.write(".claude/CLAUDE.md", format!("Be brief.\r\n\r\n{}\r\n", rule.replace(", ", ",\r\n")));
    assert_json_includes(
        &warnings(&env),
        json!([{"code": "duplicate", "line": 4, "message": "this passage is also at ~/.claude/CLAUDE.md:3; keep one"}]),
    );
}

#[test]
fn a_faulty_skill_is_listed_and_warned_of() {
    for (text, code) in [
        (skill("x").replace("About", "Use when:"), "bad_frontmatter"),
        (skill("x").replace("About", "\"About"), "bad_frontmatter"),
        ("Only a body.".to_owned(), "missing_frontmatter"),
        (skill("x").replace("About", &"long ".repeat(210)), "description_too_long"),
        (skill("x") + &"line\n".repeat(501), "skill_too_long"),
        (skill("x") + &"word ".repeat(4_100), "skill_too_long"),
    ] {
        let env = project("Rules.");
        env.write(".claude/skills/x/SKILL.md", text);
        assert_json_includes(
            &list(&env, "src/app", "claude"),
            json!({"skills": [{"name": "x"}], "warnings": [{"code": code}]}),
        );
    }
}

#[test]
fn a_listing_is_full_by_the_models_window() {
    let env = project("Rules.");
    for name in ["a", "b", "c"] {
        env.write(
            format!(".claude/skills/{name}/SKILL.md"),
            skill(name).replace("About", &"long ".repeat(200)),
        );
    }
    assert_lacks(&warnings(&env).to_string(), "skill_listing_full");
    env.claude("app").finish("Hello.").unwrap();
    assert_json_includes(&warnings(&env), json!([{"code": "skill_listing_full"}]));
}

#[test]
fn a_hint_fails_no_check() {
    let env = project("Rules.");
    env.write("src/app/AGENTS.md", "Other rules.");
    assert_has(&env.ok(&["instructions", "check", "src/app"]), "AGENTS.md: hint: Claude Code skips it");
}

#[test]
fn an_import_that_names_a_file_and_does_not_load_it_says_what_to_write() {
    for (text, file, remedy) in [
        ("@docs/team notes/style.md", "docs/team notes/style.md", r"write @docs/team\ notes/style.md"),
        ("See @Style Guide v1.2.md, always.", "Style Guide v1.2.md", r"write @Style\ Guide\ v1.2.md"),
        ("见 @docs/a.md。然后继续", "docs/a.md", "put a space after docs/a.md"),
        ("@a.md를 보세요", "a.md", "put a space after a.md"),
        ("参照：@docs/b.md", "docs/b.md", "write @docs/b.md between spaces"),
        ("@規則.md", "規則.md", "write @./規則.md"),
    ] {
        let env = project(format!("# App\n\n{text}\n"));
        env.write(format!("src/app/{file}"), "Imported.");
        let found = warnings(&env);
        assert_json_includes(&found, json!([{"code": "missing_import", "line": 3}]));
        assert_has(found[0]["message"].as_str().unwrap(), remedy);
    }
    let env = project("Ask @ann about a.md, mail x@a.md, 见 @a.md 。 And @./規則.md or @b\\ c.md#top");
    ["a.md", "規則.md", "b c.md"]
        .iter()
        .for_each(|name| drop(env.write(format!("src/app/{name}"), "Imported.")));
    assert_eq!(warnings(&env), json!([]));
}

#[test]
fn a_repeated_key_is_named_and_only_codexs_own_keys_cost_the_skill() {
    for (key, load_in_codex) in [("license", "always"), ("description", "shadowed")] {
        let env = project("Rules.");
        let text = format!("---\nname: x\ndescription: Tidies.\nlicense: MIT\n{key}: Again\n---\nBody.\n");
        for (agent, folder, load) in [("claude", ".claude", "always"), ("codex", ".agents", load_in_codex)] {
            env.write(format!("src/app/{folder}/skills/x/SKILL.md"), &text);
            let listing = list(&env, "src/app", agent);
            let wanted =
                json!({"skills": [{"load": load}], "warnings": [{"code": "bad_frontmatter", "line": 5}]});
            assert_json_includes(&listing, wanted);
            let message = listing["warnings"][0]["message"].as_str().unwrap();
            assert_has(message, &format!("`{key}` is repeated"));
            assert_eq!(message.contains("skips"), load == "shadowed");
        }
    }
}

#[test]
fn only_a_path_that_git_shows_to_have_moved_is_warned_of() {
    let env = project(
        "Run `tools/build.sh`.\r\rSee [the guide](guide/setup.md#top) and guide/**/*.md.\n\nEdit lib/staged.rs.\n\n\
         Not `lib/deleted.rs`, `src/example.rs`, `https://x.org/tools/build.sh`, `lib/kept.rs` or `Makefile.in`.\n\n\
         `tools/build.sh` is now `ci/make.sh`.\n",
    );
    let root = env.folder("app");
    for name in [
        "tools/build.sh",
        "guide/setup.md",
        "lib/staged.rs",
        "lib/deleted.rs",
        "lib/kept.rs",
        "Makefile.in",
        "web/pages/a.js",
    ] {
        env.write(root.join(name), format!("The text of {name}.\n").repeat(5));
    }
    env.commit(&root, "Add");
    assert_eq!(warnings(&env), json!([]));
    for change in [
        "mv tools ci",
        "mv ci/build.sh ci/make.sh",
        "mv guide docs",
        "rm -q lib/deleted.rs",
        "mv Makefile.in ci",
    ] {
        env.git(&root, &change.split(' ').collect::<Vec<_>>());
        env.commit(&root, "Change");
    }
    env.write(root.join("pkg/CLAUDE.md"), "Each package has its `web/pages/`.");
    env.git(&root, &["mv", "web", "ci"]);
    env.git(&root, &["mv", "lib/staged.rs", "lib/new.rs"]);
    let moved = |line: usize, text: &str| json!({"code": "moved_path", "line": line, "message": format!("{text}; correct the path")});
    assert_json_includes(
        &warnings(&env),
        json!([
            moved(1, "tools/build.sh has moved to ci/make.sh"),
            moved(3, "guide/setup.md has moved to docs/setup.md"),
            moved(3, "guide/ has moved to docs/"),
            moved(5, "lib/staged.rs has moved to lib/new.rs"),
        ]),
    );
    assert_has(
        &env.run(&["instructions", "check", "--project", "src/app"]).out,
        "CLAUDE.md:5: warning: lib/staged.rs",
    );
}

#[test]
fn a_warning_is_selected_and_opens_the_editor_at_its_line() {
    let env = project((1..=40).map(|number| format!("@gone{number}.md\n\n")).collect::<String>());
    let mut dashboard = super::instructions(&env);
    assert_has(&dashboard.press("w j enter").text(), "saved · line 3 ");
    assert_has(&dashboard.press("esc w j enter").text(), "saved · line 5 ");
    assert_has(&dashboard.press("esc w G").text(), "@gone40.md");
    assert_has(&dashboard.click("@gone39.md").press("enter").text(), "saved · line 77 ");
}

#[test]
fn a_skill_is_shown_against_the_strictest_limit_of_any_reader() {
    let env = project("Rules.");
    env.write("src/app/.agents/skills/x/SKILL.md", skill("x") + &"word ".repeat(4_100));
    env.write(".codex/config.toml", "");
    assert_has(&super::instructions(&env).press("a G").text(), "of 500 lines");
    env.link("src/app/.claude/skills/x", "src/app/.agents/skills/x");
    let shown = super::instructions(&env).press("a G").text();
    assert_has(&shown, "of 5,000 tokens !");
    assert_has(&shown, "Claude Code reads it too");
}
