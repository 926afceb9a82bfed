//! Tests of `instructions check --project`.

use super::{FILE, project};
use crate::support::assert_has;
use crate::support::awkward::skill;
use crate::support::test_env::TestEnv;

const CHECK: [&str; 4] = ["instructions", "check", "--project", "src/app"];

#[test]
fn nothing_outside_the_repositorys_own_files_fails_it() {
    let rule =
        "Never push to the default branch without a review, and never skip a test to make the build pass.";
    let env = project(format!("{rule}\n\n@~/mine.md @../outside.md @private.md\n"));
    env.write(".claude/CLAUDE.md", format!("{rule}\n\n{}", "a".repeat(130_000)));
    env.write(".claude/skills/x/SKILL.md", "No frontmatter.");
    env.write(".agents/skills/x/SKILL.md", b"\xff");
    env.write(".codex/config.toml", "project_doc_max_bytes = 1");
    env.write("src/app/.gitignore", "private.md\nout/\n.claude/skills/mine/\n");
    env.write("src/app/.claude/skills/mine/SKILL.md", "No frontmatter.");
    env.write("src/app/sub/AGENTS.md", "Rules.");
    env.repository("app/other");
    for path in
        ["CLAUDE.md", "app/CLAUDE.local.md", "app/private.md", "app/out/AGENTS.md", "app/other/CLAUDE.md"]
    {
        env.write(format!("src/{path}"), "a".repeat(50_000));
    }
    assert_eq!(env.ok(&CHECK), "");
    assert_eq!(env.run(&["instructions", "check", "src/app"]).code, 1);
}

#[test]
fn every_agent_and_subfolder_is_judged_whatever_the_user_has_set() {
    let env = project("Rules.");
    env.write(".claude/settings.json", r#"{"claudeMdExcludes": ["**"]}"#);
    env.write("src/app/AGENTS.md", "a".repeat(30_000));
    env.write("src/app/a/AGENTS.md", "a".repeat(3_000));
    env.write("src/app/b/CLAUDE.md", "@gone.md");
    env.write("src/app/c/.agents/skills/x/SKILL.md", skill("x") + &"line\n".repeat(501));
    env.link("src/app/c/.claude/skills/x", "src/app/c/.agents/skills/x");
    for folder in ["d", "d/e", "d/e/f", "d/e/f/g"] {
        env.write(format!("src/app/{folder}/CLAUDE.md"), "a".repeat(35_000));
    }
    let ran = env.run(&["instructions", "check", "--project", "src/app/b", FILE]);
    let warnings = ran.out.lines().filter(|line| line.contains(": warning: "));
    let codes: Vec<&str> = warnings.map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(
        (ran.code, &*codes.join(" ")),
        (1, "[cut] [missing_import] [skill_too_long] [total_too_large]")
    );
    assert_has(&ran.out, "in d/e/f/g/, every session loads 140,006 characters");
    env.write("src/app/.codex/config.toml", "project_doc_max_bytes = 40000");
    assert!(!env.run(&CHECK).out.contains("[cut]"));
}

#[test]
fn a_folder_outside_git_is_judged_by_itself() {
    let env = TestEnv::new();
    env.write("src/CLAUDE.md", "@gone.md");
    env.write("src/app/.claude/rules/one.md", "Rules.");
    assert_eq!(env.ok(&CHECK), "");
    env.write("src/app/sub/.claude/rules/two.md", "@gone.md");
    assert_has(&env.run(&CHECK).out, "two.md:1: warning");
}
