//! Writes sessions as OpenCode does: each change goes to its row, and to the `event` table.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::test_env::{TestEnv, append};

pub const HOME: &str = ".local/share/opencode";
const SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, slug, time_created, time_updated, title);
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);
    CREATE TABLE IF NOT EXISTS event (aggregate_id, seq, type, data, PRIMARY KEY (aggregate_id, seq));
    CREATE TABLE IF NOT EXISTS event_sequence (aggregate_id PRIMARY KEY, seq);";

pub struct Session {
    pub id: String,
    pub home: PathBuf,
    pub connection: Connection,
    /// The agent of the next messages, such as `build` or `plan`.
    pub mode: &'static str,
    folder: PathBuf,
    reply: Value,
    clock: Cell<i64>,
}

impl Session {
    pub fn new(env: &TestEnv, folder: &Path, id: &str, parent: Option<&str>) -> Self {
        let home = env.home.join(HOME);
        std::fs::create_dir_all(home.join("log")).unwrap();
        let connection = Connection::open(home.join("opencode.db")).unwrap();
        connection.execute_batch(SCHEMA).unwrap();
        let (id, folder) = (id.to_owned(), folder.to_owned());
        let session =
            Self { id, home, connection, mode: "build", folder, reply: Value::Null, clock: Cell::new(0) };
        let now = session.now();
        let values = params![session.id, parent, session.folder.to_str(), now];
        session
            .connection
            .execute("INSERT INTO session VALUES (?1, ?2, ?3, 'slug', ?4, ?4, '')", values)
            .unwrap();
        session.retitle("New session - 2026-01-01T00:00:00.000Z");
        session
    }

    pub fn transcript(&self) -> PathBuf {
        self.home.join("opencode.db").join(&self.id)
    }

    /// The time in milliseconds, which is never the same twice.
    fn now(&self) -> i64 {
        self.clock.update(|last| Utc::now().timestamp_millis().max(last + 1));
        self.clock.get()
    }

    pub fn event(&self, kind: &str, mut data: Value) {
        data["sessionID"] = json!(self.id);
        let next =
            "INSERT INTO event_sequence VALUES (?, 0) ON CONFLICT DO UPDATE SET seq = seq + 1 RETURNING seq";
        let seq: i64 = self.connection.query_row(next, [&self.id], |row| row.get(0)).unwrap();
        let values = params![self.id, seq, format!("{kind}.1"), data.to_string()];
        self.connection.execute("INSERT INTO event VALUES (?, ?, ?, ?)", values).unwrap();
    }

    pub fn retitle(&self, title: &str) {
        self.connection.execute("UPDATE session SET title = ? WHERE id = ?", [title, &self.id]).unwrap();
        let info =
            json!({"id": self.id, "directory": self.folder, "title": title, "time": {"updated": self.now()}});
        self.event("session.updated", json!({"info": info}));
    }

    pub fn message(&self, message: &Value) {
        let values = params![
            message["id"].as_str(),
            self.id,
            message["time"]["created"].as_i64(),
            message.to_string()
        ];
        self.connection.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", values).unwrap();
        self.event("message.updated", json!({"info": message}));
    }

    fn part(&self, message: &Value, id: &str, mut part: Value) {
        (part["id"], part["messageID"]) = (json!(format!("prt_{id}")), message["id"].clone());
        let values = params![part["id"].as_str(), message["id"].as_str(), part.to_string()];
        self.connection.execute("REPLACE INTO part VALUES (?, ?, ?)", values).unwrap();
        self.event("message.part.updated", json!({"part": part, "time": self.now()}));
    }

    fn new_message(&self, role: &str) -> Value {
        let now = self.now();
        json!({"id": format!("msg_{now}{}", self.id), "role": role, "agent": self.mode, "time": {"created": now}})
    }

    /// Returns the user's message.
    pub fn prompt(&self, text: &str) -> Value {
        let mut message = self.new_message("user");
        message["model"] = json!({"providerID": "acme", "modelID": "large"});
        self.message(&message);
        self.part(&message, &self.now().to_string(), json!({"type": "text", "text": text}));
        message
    }

    pub fn begin_reply(&mut self) -> &mut Self {
        self.reply = self.new_message("assistant");
        (self.reply["providerID"], self.reply["modelID"]) = (json!("acme"), json!("large"));
        self.reply["path"] = json!({"cwd": self.folder});
        self.message(&self.reply);
        self
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        let now = self.now();
        for (text, time) in [("", json!({"start": now})), (text, json!({"start": now, "end": now}))] {
            self.part(&self.reply, &now.to_string(), json!({"type": "text", "text": text, "time": time}));
        }
        self
    }

    pub fn tool(&mut self, call: &str, tool: &str, state: Value) -> &mut Self {
        self.part(&self.reply, call, json!({"type": "tool", "callID": call, "tool": tool, "state": state}));
        self
    }

    /// Adds a whole request to the model, with one call that runs and completes.
    pub fn step(&mut self, tool: &str, input: Value, output: &str, metadata: Value) -> &mut Self {
        let call = format!("call_{}", self.now());
        self.begin_reply().tool(&call, tool, json!({"status": "pending", "input": {}}));
        self.tool(&call, tool, json!({"status": "running", "input": input}));
        self.tool(
            &call,
            tool,
            json!({"status": "completed", "input": input, "output": output, "metadata": metadata}),
        );
        self.end_reply(json!({"finish": "tool-calls"}))
    }

    pub fn end_reply(&mut self, fields: Value) -> &mut Self {
        self.reply["time"]["completed"] = self.now().into();
        self.reply.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.message(&self.reply);
        self
    }

    pub fn finish(&mut self, text: &str) -> &mut Self {
        let tokens = json!({"input": 20_000, "output": 500, "reasoning": 100, "cache": {"read": 10_000, "write": 5_000}});
        self.begin_reply().say(text).end_reply(json!({"finish": "stop", "tokens": tokens}))
    }

    pub fn log(&self, run: &str, message: &str) {
        let at = DateTime::from_timestamp_millis(self.now()).unwrap().to_rfc3339();
        append(
            &self.home.join("log/opencode.log"),
            format!("timestamp={at} level=INFO run={run} message={message}\n"),
        );
    }

    /// Writes the lines of a process that starts in the session's folder, and works on the session.
    pub fn log_start(&self, run: &str) {
        self.log(run, &format!("\"creating instance\" directory={}", json!(self.folder)));
        self.log(run, &format!("loop session.id={} step=0", self.id));
    }
}
