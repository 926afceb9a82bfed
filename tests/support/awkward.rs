//! A file tree with every kind of instruction layer, import and skill. `MARK-` and a name identify each file's text.

use std::path::PathBuf;

use serde_json::Value;

use super::test_env::TestEnv;

/// The folder in which the sessions start.
pub const FOLDER: &str = "src/app/sub";

pub fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n---\n\nBody of {name}.\n")
}

/// Writes the tree and returns the path of `FOLDER`. `src/app` must be a repository.
pub fn write_tree(env: &TestEnv) -> PathBuf {
    let imports = "@git.md, **@bold.md** and @two\\ words.md#part but not `@span.md`, me@mail.md or (@paren.md).\n\n\
                   ```\n@fence.md\n```\n\n<!-- @comment.md -->\n\n@~/notes/1.md\n";
    let bulk = |bytes: usize| "Some rule or other.\n".repeat(bytes / 20);
    for (path, text) in [
        ("dotfiles/AGENTS.md", format!("MARK-global\r\n\r\n{}", imports.replace('\n', "\r\n"))),
        ("dotfiles/git.md", "\u{feff}MARK-git @AGENTS.md".to_owned()),
        (".claude/git.md", "MARK-beside-the-link".to_owned()),
        ("dotfiles/two words.md", "MARK-spaced".to_owned()),
        (".claude/rules/mine.md", "MARK-user-rule".to_owned()),
        ("src/CLAUDE.md", "MARK-above".to_owned()),
        ("src/AGENTS.md", "MARK-above-agents".to_owned()),
        ("src/app/CLAUDE.md", "---\nnote: x\n---\nMARK-root".to_owned()),
        ("src/app/.claude/CLAUDE.md", "MARK-hidden".to_owned()),
        ("src/app/.claude/rules/deep/any.md", "MARK-rule".to_owned()),
        ("src/app/.claude/rules/some.md", "---\npaths:\n  - \"lib/**\"\n---\nMARK-scoped".to_owned()),
        ("src/app/.claude/rules/dropped.md", "MARK-excluded".to_owned()),
        ("src/app/CLAUDE.local.md", "MARK-local".to_owned()),
        ("src/app/AGENTS.md", format!("MARK-agents\n{}", bulk(30 * 1024))),
        ("src/app/sub/CLAUDE.md", "MARK-sub @near.md @cursor.mdc".to_owned()),
        ("src/app/sub/cursor.mdc", "MARK-cursor".to_owned()),
        ("src/app/sub/.claude/rules/all.md", "---\npaths: [\"**/**\"]\n---\nMARK-all".to_owned()),
        ("src/app/sub/.claude/rules/loud.MD", "MARK-loud".to_owned()),
        ("src/app/sub/below/.claude/rules/later.md", "MARK-later".to_owned()),
        ("src/app/sub/AGENTS.md", "MARK-overridden".to_owned()),
        ("src/app/sub/AGENTS.override.md", format!("MARK-override\n{}MARK-past-the-cut", bulk(9 * 1024))),
        ("src/app/sub/below/CLAUDE.md", "MARK-below".to_owned()),
        ("src/app/sub/.claude/settings.json", r#"{"claudeMdExcludes": ["**/dropped.md"]}"#.to_owned()),
        (".claude/skills/shared/SKILL.md", skill("shared")),
        ("src/app/.claude/skills/shared/SKILL.md", skill("shared")),
        ("src/app/.claude/skills/own/SKILL.md", skill("own")),
        ("src/app/.claude/skills/flat.md", skill("flat")),
        (
            "src/app/.claude/skills/manual/SKILL.md",
            skill("manual").replace("---\n\n", "disable-model-invocation: true\n---\n"),
        ),
        ("src/app/.claude/commands/ship.md", "Ship it.".to_owned()),
        (".agents/skills/group/nested/SKILL.md", skill("nested")),
        ("src/app/.agents/skills/colon/SKILL.md", skill("colon").replace("About", "Use when:")),
        ("src/app/.codex/skills/bare/SKILL.md", "No frontmatter.".to_owned()),
    ] {
        env.write(path, text);
    }
    for path in ["bold", "span", "mail", "paren", "fence", "comment"]
        .map(|name| format!("dotfiles/{name}"))
        .iter()
        .map(String::as_str)
        .chain(["src/app/sub/near"])
    {
        env.write(format!("{path}.md"), format!("MARK-{}", path.rsplit('/').next().unwrap()));
    }
    for hop in 1..=5 {
        env.write(
            format!("notes/{hop}.md"),
            format!("MARK-hop{hop} {}", if hop < 5 { format!("@{}.md", hop + 1) } else { String::new() }),
        );
    }
    let project =
        env.home.join("src/app").to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    env.write(
        format!(".claude/projects/{project}/memory/MEMORY.md"),
        format!("MARK-memory\n{}MARK-forgotten\n", "- note\n".repeat(199)),
    );
    env.link(".claude/CLAUDE.md", "dotfiles/AGENTS.md");
    env.link(".codex/AGENTS.md", "dotfiles/AGENTS.md");
    env.home.join(FOLDER)
}

pub fn marks(text: &str) -> Vec<String> {
    let name = |rest: &str| rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '-').collect();
    text.split("MARK-").skip(1).map(name).collect()
}

/// Returns the first mark of each file that `instructions list` says is loaded at the start.
pub fn listed_marks(listing: &Value) -> Vec<String> {
    let loads = |file: &&Value| file["load"] == "always" || file["load"] == "cut";
    let mark =
        |file: &Value| marks(&std::fs::read_to_string(file["path"].as_str().unwrap()).unwrap()).remove(0);
    listing["files"].as_array().unwrap().iter().filter(loads).map(mark).collect()
}

/// Returns the sorted names of the skills that are listed to the model, except the bundled ones.
pub fn listed_skills(listing: &Value) -> Vec<&str> {
    let is_listed = |skill: &&Value| skill["load"] == "always" && skill["scope"] != "bundled";
    let mut names: Vec<&str> = listing["skills"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_listed)
        .map(|skill| skill["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    names
}
