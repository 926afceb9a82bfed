//! The demo's instruction files: a global file and two projects that have outgrown their limits, and small ones.

use std::io::Result;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::projects::git_on_earlier_day;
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

/// The sections of the projects that have outgrown a limit, in the form of `NOTES`.
const PONYC_NOTES: [(&str, &str, usize); 3] = [
    (
        "Compiler passes",
        "A change to the PART needs `make test-core`, as later passes rely on its output.",
        17,
    ),
    ("Bootstrapping", "To rebuild the PART from nothing, run `make libs`, then `make configure build`.", 13),
    ("Platform notes", "On Windows, the PART is built with MSVC, so keep to C11.", 9),
];
const LORI_NOTES: [(&str, &str, usize); 2] = [
    ("Connection lifecycle", "The PART must stay correct when the peer closes first.", 16),
    ("Stress tests", "Run `make stress` against the PART for ten minutes before a release.", 13),
];

/// `opening` and the notes after it. Each note has `fewer` cases than it has today.
fn with_notes(opening: &str, notes: &[(&str, &str, usize)], fewer: usize) -> String {
    let mut text = opening.to_owned();
    for (heading, note, length) in notes {
        text.push_str(&format!("\n## {heading}\n\n"));
        for (index, part) in PARTS.iter().enumerate() {
            let history = (1..length + index % 5 - fewer).map(|case| format!(" Case {case}: a change to the {part} looked safe, and broke it in a way that no test caught."));
            text.push_str(&format!("- {}{}\n", note.replace("PART", part), history.collect::<String>()));
        }
    }
    text
}

/// Commits a file as it was some weeks ago, so that the table of projects has its growth to show.
fn commit_earlier(root: &Path, name: &str, text: &str) -> Result<()> {
    write(&root.join(name), text)?;
    [&["add", "."][..], &["commit", "-qm", "Add instructions"]]
        .iter()
        .for_each(|words| git_on_earlier_day(45, root, words));
    Ok(())
}

/// Writes a project's instruction files. The caller commits them with the project's other files.
pub fn add_to_project(name: &str, root: &Path) -> Result<()> {
    let grow = |file: &str, opening: &str, notes: &[_], fewer| {
        commit_earlier(root, file, &with_notes(opening, notes, fewer))?;
        write(&root.join(file), &with_notes(opening, notes, 0))
    };
    match name {
        "ponyc" => {
            write(&root.join("BUILD.md"), "# Building\n\nRun `make configure build`.\n")?;
            grow("CLAUDE.md", "# ponyc\n\nRead ./BUILD.md before you change the build.\n", &PONYC_NOTES, 3)?;
            std::fs::create_dir_all(root.join("docs"))?;
            std::fs::rename(root.join("BUILD.md"), root.join("docs/building.md"))?;
            let skill = "---\nname: bisect\ndescription: Use to find the commit that broke a build.\n---\n\nRun `git bisect run make test-core`.\n";
            write(&root.join(".claude/skills/bisect/SKILL.md"), skill)
        }
        "lori" => grow("AGENTS.md", "# lori\n\nRun `make test` before you commit.\n", &LORI_NOTES, 1),
        "msgpack" => {
            commit_earlier(
                root,
                "CLAUDE.md",
                &format!(
                    "# msgpack\n\n## Commands\n\n- `cargo test` runs everything.\n\n{}",
                    super::upkeep::REPEATED
                ),
            )?;
            let rule = "---\npaths:\n  - \"fuzz/**\"\n---\n\nKeep each crash as a regression test.\n";
            write(&root.join(".claude/rules/fuzzing.md"), rule)
        }
        "corral" => super::upkeep::add_to_project(root),
        _ => Ok(()),
    }
}

/// Writes the user's global files, which are kept in a repository of dotfiles.
pub fn populate(home: &DemoHome) -> Result<()> {
    let (dotfiles, claude) = (home.repository("../dotfiles", "main")?, home.home(Agent::Claude));
    write(
        &dotfiles.join("git.md"),
        "# Commits\n\n- One change in each, with a short subject that says what it does.\n",
    )?;
    commit_earlier(&dotfiles, "AGENTS.md", &with_notes(PRINCIPLES, &NOTES, 2))?;
    write(&dotfiles.join("AGENTS.md"), &with_notes(PRINCIPLES, &NOTES, 0))?;
    symlink(dotfiles.join("AGENTS.md"), claude.join("CLAUDE.md"))?;
    symlink(dotfiles.join("AGENTS.md"), home.home(Agent::Codex).join("AGENTS.md"))?;
    write(
        &claude.join("skills/changelog/SKILL.md"),
        "---\nname: changelog\ndescription: Use when a change is visible to users.\n---\n\nAdd one line under Unreleased.\n",
    )
}
