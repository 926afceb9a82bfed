//! OpenCode as a reviewer. It runs as an agent of ostler's own, whose rules come after the user's and so override them.

use anyhow::Result;

use super::OpenCode;
use crate::agents::json::Object;
use crate::agents::{Reviewer, ReviewerReply};
use crate::system::supervisor::Supervised;

/// The last rule that matches a call decides, so the order of the keys matters. A language server would run the
/// project's code.
const SETTINGS: &str = r#"{
  "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
  "agent": {"ostler-reviewer": {"mode": "primary", "permission": {
    "*": "deny", "glob": "allow", "grep": "allow", "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}
  }}}
}"#;
/// A project's settings can name programs to run. The others turn off other agents' instructions and skills.
const SWITCHES: [&str; 3] =
    ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS"];

impl Reviewer for OpenCode {
    fn read_only(&self, mut run: Supervised) -> Result<Supervised> {
        let words =
            ["run", "--pure", "--format=json", "--agent=ostler-reviewer", "--title=Review for ostler"];
        run.words.extend(words.map(str::to_owned));
        // OpenCode would take its folder from `PWD`.
        run.words.push(format!("--dir={}", run.folder.display()));
        run.variables.extend(SWITCHES.map(|name| (name.to_owned(), "1".to_owned())));
        run.variables.push(("OPENCODE_CONFIG_CONTENT".to_owned(), SETTINGS.to_owned()));
        Ok(run)
    }

    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply) {
        if record.str("type") == "text" {
            reply.text = record.object("part").str("text").into_owned();
        }
    }
}
