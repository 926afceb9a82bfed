//! A fake Gemini CLI session that writes the same files as a real one, for the demo and tests.

use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::system::{clock, save};

pub struct FakeSession {
    pub transcript: PathBuf,
    /// The context in use, as the next reply will report it.
    pub tokens: u64,
    /// How far in the past the next record is dated.
    pub ago: TimeDelta,
    /// How many messages there are. Their ids are `m1`, `m2` and so on.
    pub messages: usize,
}

impl FakeSession {
    /// A session with no prompt yet. Its folder becomes the home's only known project.
    pub fn start(home: &Path, cwd: &Path, id: &str, ago: TimeDelta) -> Result<Self> {
        let (name, folder) = (name_of(cwd), cwd.to_string_lossy().into_owned());
        let project = home.join("tmp").join(&name);
        fs::create_dir_all(project.join("chats"))?;
        fs::write(project.join(".project_root"), &folder)?;
        fs::write(home.join("projects.json"), json!({"projects": {folder: name}}).to_string())?;
        let transcript = project.join(format!("chats/session-{id}.jsonl"));
        let mut session = Self { transcript, tokens: 1_000, ago, messages: 0 };
        session
            .line(json!({"sessionId": id, "projectHash": "0", "startTime": session.now(), "kind": "main"}))?;
        session.prompt("<session_context>\nThe folder\n</session_context>")?;
        Ok(session)
    }

    fn now(&self) -> Time {
        clock::now() - self.ago
    }

    pub fn line(&mut self, record: Value) -> Result<&mut Self> {
        save::append_line(&self.transcript, &record)?;
        save::append_line(&self.transcript, &json!({"$set": {"lastUpdated": self.now()}}))?;
        Ok(self)
    }

    fn message(&mut self, kind: &str, content: Value) -> Value {
        self.messages += 1;
        json!({"id": format!("m{}", self.messages), "timestamp": self.now(), "type": kind, "content": content})
    }

    pub fn add(&mut self, kind: &str, content: Value) -> Result<&mut Self> {
        let message = self.message(kind, content);
        self.line(message)
    }

    pub fn prompt(&mut self, text: &str) -> Result<&mut Self> {
        self.add("user", json!([{"text": text}]))
    }

    /// Returns the reply.
    pub fn reply(&mut self, text: &str) -> Result<Value> {
        let mut reply = self.message("gemini", json!(text));
        reply["model"] = json!("gemini-2.5-pro");
        reply["tokens"] = json!({"input": self.tokens, "cached": self.tokens / 2, "output": 5_000});
        self.line(reply.clone())?;
        Ok(reply)
    }

    /// Returns the reply, which says `text` and has the open call.
    pub fn call(&mut self, text: &str, tool: &str, arguments: Value) -> Result<Value> {
        let (mut reply, id) = (self.reply(text)?, format!("c{}", self.messages));
        reply["toolCalls"] = json!([{"id": id, "name": tool, "args": arguments, "status": "scheduled"}]);
        self.line(reply.clone())?;
        Ok(reply)
    }

    /// Ends the call of a reply that [`Self::call`] returned.
    pub fn end(&mut self, mut reply: Value, status: &str, response: Value) -> Result<&mut Self> {
        let result = json!([{"functionResponse": {"response": response}}]);
        (reply["toolCalls"][0]["status"], reply["toolCalls"][0]["result"]) = (json!(status), result.clone());
        self.line(reply)?.add("user", result)
    }
}
