//! Claude Code as a reviewer. It has no tool that writes or runs anything, so no permission rule matters.

use anyhow::Result;

use super::{Claude, PROFILE};
use crate::agents::json::Object;
use crate::agents::{Reviewer, ReviewerReply};
use crate::system::supervisor::Supervised;

const READ_ONLY: [&str; 9] = [
    "--tools=Read,Grep,Glob",
    "--permission-mode=dontAsk",
    // This turns off hooks, plugins, memory and instruction files, and keeps the user's way of signing in.
    "--safe-mode",
    // A project's settings can name programs to run, and a headless run does not ask whether to trust them.
    "--setting-sources",
    "user",
    "--strict-mcp-config",
    "--disallowedTools=mcp__*",
    "--disable-slash-commands",
    "--no-session-persistence",
];

impl Reviewer for Claude {
    fn read_only(&self, mut run: Supervised) -> Result<Supervised> {
        run.words.extend(PROFILE.headless.iter().chain(&READ_ONLY).map(|word| (*word).to_owned()));
        // Otherwise an `@path` in the diff would attach that file to the prompt.
        run.variables.push(("CLAUDE_CODE_DISABLE_ATTACHMENTS".to_owned(), "1".to_owned()));
        Ok(run)
    }

    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply) {
        if record.str("type") == "result" {
            reply.text = record.str("result").into_owned();
            reply.tokens = super::context::fresh_tokens(&record.object("usage"));
        }
    }
}
