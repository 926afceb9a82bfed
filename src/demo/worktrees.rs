//! The demo's leftover worktrees: two that are merged and can go, and one that still has a file of its own.

use std::io::Result;

use chrono::TimeDelta;

use super::more_sessions::claude_in_worktree;
use super::projects::git;
use super::{DemoHome, write};

/// Each worktree's repository and branch, its session's title, and a file that was left in it.
const LEFTOVERS: [(&str, &str, &str, &str); 3] = [
    ("corral", "lock-format", "describe the lock format", "build/corral.js"),
    ("lori", "keepalive", "document keepalive", "measurements.txt"),
    ("msgpack", "ext-types", "list the extension types", "build/msgpack.rlib"),
];

pub fn populate(home: &DemoHome) -> Result<()> {
    for (days, (project, branch, title, left)) in (1..).zip(LEFTOVERS) {
        let (mut session, root) =
            claude_in_worktree(home, project, branch, &format!("7ee5{days:04}-demo"), title)?;
        write(&root.join(format!("docs/{branch}.md")), &format!("# {title}\n"))?;
        git(&root, &["add", "."]);
        git(&root, &["commit", "-qm", title]);
        // Only the remote's branch moves, so that the other sessions' diffs start where they did.
        git(&root, &["update-ref", "refs/remotes/origin/main", "HEAD"]);
        write(&home.project(project).join(".git/info/exclude"), "build/\n")?;
        write(&root.join(left), &"0123456789".repeat(40_000))?;
        session.ago = TimeDelta::days(days + 4);
        session.prompt(title)?;
        session.finish("The page is written and committed.")?;
        std::fs::remove_file(session.registry_path)?;
    }
    Ok(())
}
