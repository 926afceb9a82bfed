//! Codex as a reviewer. Its commands run in the read-only sandbox, and whatever runs outside that is turned off.

use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::launch::fresh_tokens;
use super::{Codex, PROFILE};
use crate::agents::json::Object;
use crate::agents::{Reviewer, ReviewerReply};
use crate::system::run;
use crate::system::supervisor::Supervised;

/// A rule that allows a command also takes it out of the sandbox, so the rules are ignored.
const READ_ONLY: [&str; 5] =
    ["--sandbox", "read-only", "--ignore-rules", "--ephemeral", "--skip-git-repo-check"];
const SETTINGS: [&str; 11] = [
    "approval_policy=\"never\"",
    "notify=[]",
    "web_search=\"disabled\"",
    "project_doc_max_bytes=0",
    "features.hooks=false",
    "features.apps=false",
    "features.plugins=false",
    "features.memories=false",
    "features.multi_agent=false",
    "features.browser_use=false",
    "features.computer_use=false",
];
/// Options that win over `--sandbox`, and that the user's command for Codex may include.
const BYPASSES: [&str; 4] =
    ["--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me", "--full-auto"];

impl Reviewer for Codex {
    fn read_only(&self, mut run: Supervised) -> Result<Supervised> {
        run.words.retain(|word| !BYPASSES.contains(&word.as_str()));
        let servers = mcp_servers(&run).context("cannot list Codex's MCP servers, to turn them off")?;
        let disabled = servers
            .into_iter()
            .map(|name| format!("{}={{enabled=false}}", toml::Value::from(name)))
            .join(",");
        let settings = SETTINGS.map(str::to_owned).into_iter().chain([format!("mcp_servers={{{disabled}}}")]);
        run.words.extend(PROFILE.headless.iter().chain(&READ_ONLY).map(|word| (*word).to_owned()));
        run.words.extend(settings.flat_map(|setting| ["-c".to_owned(), setting]));
        Ok(run)
    }

    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply) {
        match &*record.str("type") {
            "item.completed" if record.object("item").str("type") == "agent_message" => {
                reply.text = record.object("item").str("text").into_owned();
            }
            "turn.completed" => reply.tokens += fresh_tokens(&record.object("usage")),
            _ => {}
        }
    }
}

/// The servers of every layer of the config. Codex can turn them off only by name.
fn mcp_servers(base: &Supervised) -> Result<Vec<String>> {
    let mut command = run::command(&base.words);
    command.args(["mcp", "list", "--json", "-c", "features.plugins=false"]).current_dir(&base.folder);
    base.removed_variables.iter().for_each(|name| _ = command.env_remove(name));
    let listing = run::output(command.envs(base.variables.clone()), &[], Duration::from_secs(60))?;
    let servers = Object::list(listing.trim()).context("its list cannot be read")?;
    Ok(servers.iter().filter_map(|server| server.string("name")).collect())
}
