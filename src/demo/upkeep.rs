//! The demo's material for upkeep: two agents' files that differ, a repeated passage, and a skill with supporting files.

use std::io::Result;
use std::path::Path;

use super::write;

/// Another project has this section too.
pub const REPEATED: &str = "\
## Pull requests

- Keep each pull request to one change, and say in its description how you tested it.
";

const COMMANDS: &str = "# corral\n\n## Commands\n\n- `make test` runs the unit tests.\n";

const SKILL: [(&str, &str); 3] = [
    (
        "SKILL.md",
        "---\nname: lock-file\ndescription: Use when the lock file's format changes.\n---\n\n\
         Follow [the format](format.md), and then run `scripts/check.sh`.\n",
    ),
    ("format.md", "# The lock file\n\nEach dependency has a locator and a revision.\n"),
    ("scripts/check.sh", "#!/bin/sh\ncorral fetch && git diff --exit-code lock.json\n"),
];

pub fn add_to_project(root: &Path) -> Result<()> {
    write(
        &root.join("CLAUDE.md"),
        &format!("{COMMANDS}- `make lint` must pass before a commit.\n\n{REPEATED}"),
    )?;
    write(
        &root.join("AGENTS.md"),
        &format!("{COMMANDS}\n{REPEATED}\n## Style\n\n- Wrap lines at 80 columns.\n"),
    )?;
    SKILL.iter().try_for_each(|(path, text)| write(&root.join(".claude/skills/lock-file").join(path), text))
}
