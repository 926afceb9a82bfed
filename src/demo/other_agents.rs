//! A session of OpenCode that has finished and takes messages, and one of Gemini CLI that keeps working.

use std::io::Result;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::scripted::{ACKNOWLEDGEMENT, Scripted};
use super::sessions::minutes;
use super::tool_calls::{Edit, ToolCalls};
use super::{DemoHome, projects, replies};
use crate::agents::fake_registry::{self, Entry};
use crate::agents::{gemini, opencode};
use crate::domain::identity::Agent;
use crate::domain::session::queue::DEMO_INTERRUPT;
use crate::system::clock;

const SEARCHES: [&str; 3] = ["LLVMBuildLoad", "LLVMPointerType", "LLVMBuildGEP"];

fn entry(id: &str, cwd: PathBuf, transcript: PathBuf, window: Option<u64>) -> Entry {
    Entry { id: id.to_owned(), cwd, transcript, started: clock::now() - TimeDelta::days(1), window }
}

pub fn opencode(home: &DemoHome) -> Result<opencode::fake::FakeSession> {
    let (id, root) = ("ses_4c1d7e20demo", projects::worktree(home, "ponyc", "site-links")?);
    let mut session =
        opencode::fake::FakeSession::start(&home.home(Agent::OpenCode), &root, id, None, minutes(75))?;
    session.retitle("check the docs' links")?;
    session.prompt("Make the docs build fail on a broken link.")?;
    let todos =
        ["Turn on strict mode", "Build the docs"].map(|task| json!({"content": task, "status": "completed"}));
    session.edit_file(&root, Edit("docs/mkdocs.yml", "plugins:", "strict: true\nplugins:"))?;
    session.ago = minutes(70);
    session.command("mkdocs build", 0, "INFO - Documentation built in 1.20 seconds")?;
    session.step("todowrite", json!({"todos": todos}), "", json!({}))?;
    session.finish("The build is strict now, and no link is broken.")?;
    fake_registry::add(
        &home.mailboxes(),
        Agent::OpenCode,
        &entry(id, root, session.transcript(), Some(200_000)),
    )?;
    Ok(session)
}

impl Scripted for opencode::fake::FakeSession {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        // A turn of this session ends at once, so an interrupt has nothing to stop.
        replies::collect(mailboxes, &self.id)?.iter().filter(|text| *text != DEMO_INTERRUPT).try_for_each(
            |text| {
                self.ago = TimeDelta::zero();
                self.prompt(text)?;
                self.finish(ACKNOWLEDGEMENT).map(drop)
            },
        )
    }
}

/// Searches the project without end.
pub struct Searching {
    session: gemini::fake::FakeSession,
    /// The reply that has the running call.
    reply: Value,
}

pub fn gemini(home: &DemoHome) -> Result<Searching> {
    let (id, root) = ("9b52f0a4-demo", projects::worktree(home, "ponyc", "old-calls")?);
    let mut session = gemini::fake::FakeSession::start(&home.home(Agent::Gemini), &root, id, minutes(9))?;
    session.tokens = 168_000;
    session.prompt("Which deprecated functions of LLVM do we still call?")?;
    session.line(json!({"$set": {"summary": "find deprecated calls"}}))?.ago = TimeDelta::zero();
    let reply =
        session.call("I will search for each of them.", "grep_search", json!({"pattern": SEARCHES[0]}))?;
    fake_registry::add(&home.mailboxes(), Agent::Gemini, &entry(id, root, session.transcript.clone(), None))?;
    Ok(Searching { session, reply })
}

impl Scripted for Searching {
    /// Gemini CLI takes no messages from ostler.
    fn listen(&mut self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        self.session.end(self.reply.take(), "success", json!({"output": "Found 1 match."}))?;
        let pattern = SEARCHES[self.session.messages % SEARCHES.len()];
        self.reply = self.session.call("", "grep_search", json!({"pattern": pattern}))?;
        Ok(())
    }
}
