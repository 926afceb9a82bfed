//! The demo's instruction files: a global file that is over its budget, plus an import, a skill and project files.

use std::io::Result;
use std::os::unix::fs::symlink;

use super::{DemoHome, write};
use crate::domain::identity::Agent;

const PRINCIPLES: &str = "\
# How I work

## Working style

- Plan first, have the plan reviewed, and wait for my approval.
- When you and a reviewer disagree, bring it to me.
- Say what you did not check.

Commits follow @git.md.

## Testing

- See each new test fail before you make it pass.
- Wait for a condition, never for a time.
- A test that was skipped has not passed.
";

const PARTS: [&str; 12] = [
    "parser",
    "scheduler",
    "allocator",
    "linker step",
    "socket layer",
    "type checker",
    "code generator",
    "package cache",
    "test runner",
    "formatter",
    "release script",
    "docs site",
];

/// Notes of the kind that agents add daily. `PART` is replaced with each of `PARTS`.
const NOTES: [(&str, &str, usize); 3] = [
    (
        "Debugging notes",
        "When the PART misbehaves, reproduce it with the smallest input first, and keep that input as a test.",
        15,
    ),
    (
        "Release checklist",
        "Before a release, run the PART on a clean machine, and compare its output with the last release's.",
        11,
    ),
    (
        "Performance",
        "Measure the PART in a release build, three times, before and after any change that is meant to speed it up.",
        8,
    ),
];

pub fn populate(home: &DemoHome) -> Result<()> {
    let mut text = PRINCIPLES.to_owned();
    for (heading, note, length) in NOTES {
        text.push_str(&format!("\n## {heading}\n\n"));
        for (index, part) in PARTS.iter().enumerate() {
            let history = (1..length + index % 5).map(|case| format!(" Case {case}: a change to the {part} looked safe, and broke it in a way that no test caught."));
            text.push_str(&format!("- {}{}\n", note.replace("PART", part), history.collect::<String>()));
        }
    }
    let (dotfiles, claude) = (home.repository("../dotfiles", "main")?, home.home(Agent::Claude));
    write(&dotfiles.join("AGENTS.md"), &text)?;
    write(
        &dotfiles.join("git.md"),
        "# Commits\n\n- One change in each, with a short subject that says what it does.\n",
    )?;
    symlink(dotfiles.join("AGENTS.md"), claude.join("CLAUDE.md"))?;
    symlink(dotfiles.join("AGENTS.md"), home.home(Agent::Codex).join("AGENTS.md"))?;
    write(
        &claude.join("skills/changelog/SKILL.md"),
        "---\nname: changelog\ndescription: Use when a change is visible to users.\n---\n\nAdd one line under Unreleased.\n",
    )?;
    let project = home.0.home.join("src/msgpack");
    write(&project.join("CLAUDE.md"), "# msgpack\n\n## Commands\n\n- `cargo test` runs everything.\n")?;
    write(
        &project.join(".claude/rules/fuzzing.md"),
        "---\npaths:\n  - \"fuzz/**\"\n---\n\nKeep each crash as a regression test.\n",
    )
}
