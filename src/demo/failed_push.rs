//! The demo session whose conversation has a subagent, an edit and a push that failed.

use std::io::Result;

use serde_json::json;

use super::DemoHome;
use super::more_sessions::claude_in_worktree;
use super::sessions::minutes;
use super::tool_calls::{Edit, ToolCalls};
use crate::agents::claude::fake::FakeSession;

const AGENT: &str = "a51c07e";
const TASK: &str = "Find each caller of `download`, and say which of them handle a timeout.";
const REPORT: &str = "`download` has **two callers**:\n\n- `fetchEntry` in `src/fetch.ts`, which gives up at the first timeout\n- `warmCache` in `src/cache.ts`, which already retries";
const RETRY: Edit = Edit(
    "src/fetch.ts",
    "await download(entry.name, entry.version);",
    "await retry({ attempts: 3, on: TimeoutError }, () =>\n    download(entry.name, entry.version),\n  );",
);
const DENIED: &str = "remote: Permission to ponylang/corral.git denied to ci-bot.\nfatal: unable to access 'https://example.com/corral.git/': error 403";

pub fn start(home: &DemoHome) -> Result<FakeSession> {
    let (mut session, root) =
        claude_in_worktree(home, "corral", "retry", "6d19b2c8-demo", "retry downloads")?;
    (session.ago, session.tokens) = (minutes(23), 31_000);
    session.prompt("Downloads time out on slow links. Retry in `fetchEntry`, and push the branch.")?;
    let call =
        session.call("Agent", json!({"description": "Find the callers of download", "prompt": TASK}))?;

    let mut subagent = session
        .writing_to(session.transcript.with_extension("").join(format!("subagents/agent-{AGENT}.jsonl")));
    subagent.append(json!({"type": "user", "message": {"content": TASK}}))?;
    subagent.run("Grep", json!({"pattern": "download\\("}), "src/cache.ts:12\nsrc/fetch.ts:2")?;
    subagent.run(
        "Read",
        json!({"file_path": root.join("src/fetch.ts")}),
        "export async function fetchEntry(",
    )?;
    subagent.say(REPORT)?;
    session.result(&call, REPORT, json!({"status": "completed", "agentId": AGENT, "content": REPORT}))?;

    session.ago = minutes(21);
    session.edit_file(&root, RETRY)?;
    session.command("npx tsc --noEmit", 0, "")?;
    super::projects::git(&root, &["commit", "-qam", "Retry downloads"]);
    session.command("git commit -am 'Retry downloads'", 0, "[retry 4be17a2] Retry downloads")?;
    session.command("git push origin retry", 128, DENIED)?;
    session
        .finish("Downloads now retry three times. The push was **denied**, so the commit is only local.")?;
    Ok(session)
}
