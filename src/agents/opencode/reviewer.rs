//! OpenCode as a reviewer. It runs as an agent of ostler's own, whose rules come after the user's and so override them.

use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use tempfile::TempDir;

use super::OpenCode;
use super::launch::fresh_tokens;
use crate::agents::json::Object;
use crate::agents::{HeadlessReport, Reviewer, ReviewerReply, is_plain_id};
use crate::system::supervisor::{self, Supervised};
use crate::system::temp_files;

/// The name of the agent that `SETTINGS` defines.
pub const AGENT: &str = "ostler-reviewer";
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
/// OpenCode looks for the global `AGENTS.md` in this folder instead, and still reads the user's usual settings.
const FOLDER_VARIABLE: &str = "OPENCODE_CONFIG_DIR";
const DELETE_TIMEOUT: Duration = Duration::from_secs(30);

impl Reviewer for OpenCode {
    fn read_only(&self, mut run: Supervised) -> Result<Supervised> {
        let words = ["run", "--pure", "--format=json", "--agent", AGENT, "--title=Review for ostler"];
        run.words.extend(words.map(str::to_owned));
        // OpenCode would take its folder from `PWD`.
        run.words.push(format!("--dir={}", run.folder.display()));
        run.variables.extend(SWITCHES.map(|name| (name.to_owned(), "1".to_owned())));
        run.variables.push(("OPENCODE_CONFIG_CONTENT".to_owned(), SETTINGS.to_owned()));
        // The user's own folder stays, because its settings may name the model.
        if env::var_os(FOLDER_VARIABLE).is_none_or(|own| own.is_empty()) {
            let folder = run.scratch.insert(empty_settings_folder()?).path().to_string_lossy().into_owned();
            run.variables.push((FOLDER_VARIABLE.to_owned(), folder));
        }
        Ok(run)
    }

    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply) {
        let part = record.object("part");
        match &*record.str("type") {
            "text" => reply.text = part.str("text").into_owned(),
            "step_finish" => reply.tokens += fresh_tokens(&part.object("tokens")),
            _ => {}
        }
    }

    /// OpenCode stores every session, and `opencode --continue` would open the reviewer's instead of the user's.
    fn clean_up(&self, mut run: Supervised, report: &HeadlessReport) {
        let Some(id) = report.session.as_deref().filter(|id| is_plain_id(id)) else { return };
        run.words.extend(["session", "delete", "--pure", id].map(str::to_owned));
        // A session that stays does no harm to the review.
        let _ = supervisor::capture(&run, DELETE_TIMEOUT);
    }
}

/// OpenCode downloads its package for plugins into each folder of settings, unless a lock file there names it.
fn empty_settings_folder() -> Result<TempDir> {
    let folder = temp_files::folder()?;
    fs::create_dir(folder.path().join("node_modules"))?;
    let lock = r#"{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}"#;
    fs::write(folder.path().join("package-lock.json"), lock)?;
    Ok(folder)
}
