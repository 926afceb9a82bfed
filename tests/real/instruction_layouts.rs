//! Tests that ostler follows the real agents through unusual settings, layouts and spellings.

use serde_json::json;

use super::instructions::{listing, sent};
use crate::support::awkward::{listed_marks, listed_skills, marks};
use crate::support::real::RealAgents;

#[test]
#[ignore = "needs the real agents"]
fn claude_code_loads_what_is_listed_in_a_bare_repository_with_a_long_path() {
    let agents = RealAgents::new(&["app"]);
    let env = &agents.env;
    let top = env.folder(&format!("{}/{}é", "l".repeat(120), "m".repeat(110)));
    env.git(&top, &["clone", "-q", "--bare", env.folder("app").to_str().unwrap(), ".bare"]);
    env.git(&top.join(".bare"), &["worktree", "add", "-q", "../work"]);
    let work = top.join("work");
    env.write(top.join("CLAUDE.md"), "MARK-beside");
    env.write(
        work.join("CLAUDE.md"),
        "MARK-own\n\n@a b.md\n\n见 @c.md。\n\n参照：@c.md\n\n@規.md\n\n@./則.md\n",
    );
    for (name, mark) in [("a b", "spaced"), ("c", "joined"), ("規", "bare"), ("則", "dotted")] {
        env.write(work.join(format!("{name}.md")), format!("MARK-{mark}"));
    }
    // The first session creates the folder of its memory.
    sent(&agents, "claude", &work, Vec::new());
    let folders = env.home.join(".claude/projects").read_dir().unwrap();
    let memory = folders.map(|folder| folder.unwrap().path().join("memory")).find(|folder| folder.is_dir());
    env.write(memory.unwrap().join("MEMORY.md"), "MARK-usual");
    env.write("notes/MEMORY.md", "MARK-chosen");
    for (settings, memory) in [(json!({}), "usual"), (json!({"autoMemoryDirectory": "~/notes"}), "chosen")] {
        env.write(work.join(".claude/settings.json"), settings.to_string());
        let listing = listing(&agents, "claude", &work);
        assert_eq!(listed_marks(&listing), ["beside", "own", "dotted", memory]);
        assert_eq!(marks(&sent(&agents, "claude", &work, Vec::new())), listed_marks(&listing));
        assert_eq!(listing["warnings"].as_array().unwrap().len(), 4);
    }
}

#[test]
#[ignore = "needs the real agents"]
fn codex_loads_what_is_listed_below_a_root_marker() {
    let agents = RealAgents::new(&["app"]);
    let env = &agents.env;
    env.write(
        ".codex/config.toml",
        format!("project_root_markers = ['.hg']\n{}", env.read(".codex/config.toml")),
    );
    env.write("src/top/.hg/requires", "");
    env.write("src/top/AGENTS.md", format!("MARK-top\n{}", "a".repeat(32_740)));
    env.write("src/top/pkg/AGENTS.md", "MARK-kept\nA line that crosses the limit.\nMARK-lost\n");
    for key in ["license", "name", "description", "metadata"] {
        let value = if key == "metadata" { "{}" } else { key };
        let others =
            [("name", key), ("description", "Tidies.")].into_iter().filter(|(other, _)| *other != key);
        let fields: String =
            others.chain([(key, value); 2]).map(|(key, value)| format!("{key}: {value}\n")).collect();
        env.write(format!("src/top/.agents/skills/{key}/SKILL.md"), format!("---\n{fields}---\nBody.\n"));
    }
    let sent = sent(&agents, "codex", &env.folder("top/pkg"), Vec::new());
    let from_root = listing(&agents, "codex", &env.folder("top"));
    assert_eq!(marks(&sent), ["top", "kept"]);
    assert_eq!(marks(&sent), listed_marks(&from_root));
    let mut skills = vec!["description", "license", "metadata", "name"];
    skills.retain(|name| sent.contains(&format!("{name}/SKILL.md")));
    assert_eq!(skills, listed_skills(&from_root));
}
