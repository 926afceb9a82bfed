//! A fake OpenCode session, for the demo and tests. As in a real one, each change goes to its row and to the `event` table.

use std::cell::Cell;
use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta};
use rusqlite::{Connection, Params, params};
use serde_json::{Value, json};

use super::database::Database;
use super::log::Log;
use crate::system::{clock, save};

const SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, slug, time_created, time_updated, title);
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);
    CREATE TABLE IF NOT EXISTS event (aggregate_id, seq, type, data, PRIMARY KEY (aggregate_id, seq));
    CREATE TABLE IF NOT EXISTS event_sequence (aggregate_id PRIMARY KEY, seq);";

pub struct FakeSession {
    pub id: String,
    pub home: PathBuf,
    pub connection: Connection,
    /// The agent of the next messages, such as `build` or `plan`.
    pub mode: &'static str,
    /// How far in the past the next record is dated. No record is dated before an earlier one.
    pub ago: TimeDelta,
    cwd: PathBuf,
    reply: Value,
    last_time: Cell<i64>,
}

impl FakeSession {
    /// A session with no prompt yet. `parent` is the session of which it is a subagent.
    pub fn start(home: &Path, cwd: &Path, id: &str, parent: Option<&str>, ago: TimeDelta) -> Result<Self> {
        fs::create_dir_all(home.join("log"))?;
        let connection = Connection::open(Database::in_home(home).path()).map_err(Error::other)?;
        connection.execute_batch(SCHEMA).map_err(Error::other)?;
        let session = Self {
            id: id.to_owned(),
            home: home.to_owned(),
            connection,
            mode: "build",
            ago,
            cwd: cwd.to_owned(),
            reply: Value::Null,
            last_time: Cell::new(0),
        };
        let values = params![id, parent, cwd.to_str(), session.now()];
        session.execute("INSERT INTO session VALUES (?1, ?2, ?3, 'slug', ?4, ?4, '')", values)?;
        session.retitle("New session - 2026-01-01T00:00:00.000Z")?;
        Ok(session)
    }

    pub fn transcript(&self) -> PathBuf {
        Database::in_home(&self.home).transcript(&self.id)
    }

    /// The time in milliseconds, which is never the same twice.
    fn now(&self) -> i64 {
        self.last_time.update(|last| (clock::now() - self.ago).timestamp_millis().max(last + 1));
        self.last_time.get()
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection.execute(sql, values).map(drop).map_err(Error::other)
    }

    /// The row comes before its number is counted, so that a reader never misses it.
    pub fn event(&self, kind: &str, mut data: Value) -> Result<()> {
        data["sessionID"] = json!(self.id);
        let values = params![self.id, format!("{kind}.1"), data.to_string()];
        self.execute(
            "INSERT INTO event SELECT ?1, count(*), ?2, ?3 FROM event WHERE aggregate_id = ?1",
            values,
        )?;
        self.execute(
            "INSERT INTO event_sequence VALUES (?, 0) ON CONFLICT DO UPDATE SET seq = seq + 1",
            [&self.id],
        )
    }

    pub fn retitle(&self, title: &str) -> Result<()> {
        self.execute("UPDATE session SET title = ? WHERE id = ?", [title, &self.id])?;
        let info =
            json!({"id": self.id, "directory": self.cwd, "title": title, "time": {"updated": self.now()}});
        self.event("session.updated", json!({"info": info}))
    }

    pub fn message(&self, message: &Value) -> Result<()> {
        let (id, created) = (message["id"].as_str(), message["time"]["created"].as_i64());
        self.execute(
            "REPLACE INTO message VALUES (?, ?, ?, ?)",
            params![id, self.id, created, message.to_string()],
        )?;
        self.event("message.updated", json!({"info": message}))
    }

    fn part(&self, message: &Value, id: &str, mut part: Value) -> Result<()> {
        (part["id"], part["messageID"]) = (json!(format!("prt_{id}")), message["id"].clone());
        let values = params![part["id"].as_str(), message["id"].as_str(), part.to_string()];
        self.execute("REPLACE INTO part VALUES (?, ?, ?)", values)?;
        self.event("message.part.updated", json!({"part": part, "time": self.now()}))
    }

    fn new_message(&self, role: &str) -> Value {
        let now = self.now();
        json!({"id": format!("msg_{now}{}", self.id), "role": role, "agent": self.mode, "time": {"created": now}})
    }

    /// Returns the user's message.
    pub fn prompt(&self, text: &str) -> Result<Value> {
        let mut message = self.new_message("user");
        message["model"] = json!({"providerID": "acme", "modelID": "large"});
        self.message(&message)?;
        self.part(&message, &self.now().to_string(), json!({"type": "text", "text": text}))?;
        Ok(message)
    }

    pub fn begin_reply(&mut self) -> Result<&mut Self> {
        self.reply = self.new_message("assistant");
        (self.reply["providerID"], self.reply["modelID"]) = (json!("acme"), json!("large"));
        self.reply["path"] = json!({"cwd": self.cwd});
        self.message(&self.reply)?;
        Ok(self)
    }

    fn say(&mut self, text: &str) -> Result<&mut Self> {
        let now = self.now();
        for (text, time) in [("", json!({"start": now})), (text, json!({"start": now, "end": now}))] {
            self.part(&self.reply, &now.to_string(), json!({"type": "text", "text": text, "time": time}))?;
        }
        Ok(self)
    }

    pub fn tool(&mut self, call: &str, tool: &str, state: Value) -> Result<&mut Self> {
        self.part(&self.reply, call, json!({"type": "tool", "callID": call, "tool": tool, "state": state}))?;
        Ok(self)
    }

    /// Adds a whole request to the model, with one call that runs and completes.
    pub fn step(&mut self, tool: &str, input: Value, output: &str, metadata: Value) -> Result<&mut Self> {
        let call = format!("call_{}", self.now());
        self.begin_reply()?.tool(&call, tool, json!({"status": "pending", "input": {}}))?;
        self.tool(&call, tool, json!({"status": "running", "input": input}))?;
        let ended = json!({"status": "completed", "input": input, "output": output, "metadata": metadata});
        self.tool(&call, tool, ended)?.end_reply(json!({"finish": "tool-calls"}))
    }

    /// `fields` is an object, whose fields are added to the reply.
    pub fn end_reply(&mut self, fields: Value) -> Result<&mut Self> {
        self.reply["time"]["completed"] = self.now().into();
        for (name, value) in fields.as_object().into_iter().flatten() {
            self.reply[name] = value.clone();
        }
        self.message(&self.reply)?;
        Ok(self)
    }

    /// Ends the turn with a message, and with 35,600 tokens in the context.
    pub fn finish(&mut self, text: &str) -> Result<&mut Self> {
        let tokens = json!({"input": 20_000, "output": 500, "reasoning": 100, "cache": {"read": 10_000, "write": 5_000}});
        self.begin_reply()?.say(text)?.end_reply(json!({"finish": "stop", "tokens": tokens}))
    }

    pub fn log(&self, run: &str, message: &str) -> Result<()> {
        let at = DateTime::from_timestamp_millis(self.now()).unwrap_or_default().to_rfc3339();
        let line = format!("timestamp={at} level=INFO run={run} message={message}");
        save::append_line(Log::in_home(&self.home).path(), &line)
    }

    /// Writes the lines of a process that starts in the session's folder, and works on the session.
    pub fn log_start(&self, run: &str) -> Result<()> {
        self.log(run, &format!("\"creating instance\" directory={}", json!(self.cwd)))?;
        self.log(run, &format!("loop session.id={} step=0", self.id))
    }
}
