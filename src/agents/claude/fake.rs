//! A fake Claude Code session that writes the same files as a real one, for the demo, tests and benchmarks.

use std::fs;
use std::io::Result;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::usual_transcript;
use crate::domain::Time;
use crate::system::{clock, process, save};

pub struct FakeSession {
    pub registry_path: PathBuf,
    /// The registry entry, which [`Self::status`] writes to disk.
    pub registry: Value,
    pub transcript: PathBuf,
    pub model: String,
    /// The context in use, as the next reply will report it.
    pub tokens: u64,
    /// How far in the past the next record is dated.
    pub ago: TimeDelta,
    id: String,
    cwd: PathBuf,
    serial: u32,
    records: u32,
    /// The id of the last record on the current branch. `before_prompts` has the id before each prompt.
    last: Option<String>,
    before_prompts: Vec<Option<String>>,
}

impl FakeSession {
    /// An idle session with no transcript yet, which lives as long as the calling process.
    pub fn start(home: &Path, cwd: &Path, id: &str, name: &str) -> Result<Self> {
        let pid = std::process::id();
        let mut session = Self {
            registry_path: home.join("sessions").join(format!("{pid}-{id}.json")),
            registry: json!({"sessionId": id, "cwd": cwd, "kind": "interactive", "name": name, "nameSource": "user"}),
            transcript: usual_transcript(home, cwd, id),
            model: "claude-opus-4-6".to_owned(),
            tokens: 20_000,
            ago: TimeDelta::zero(),
            id: id.to_owned(),
            cwd: cwd.to_owned(),
            serial: 0,
            records: 0,
            last: None,
            before_prompts: Vec::new(),
        };
        fs::create_dir_all(home.join("sessions"))?;
        session.run_as(pid)?;
        Ok(session)
    }

    /// Reassigns the session to the process `pid`, and marks it idle.
    pub fn run_as(&mut self, pid: u32) -> Result<()> {
        let running = process::running(pid);
        let ticks = running.and_then(|running| running.start_ticks);
        // If start ticks identify the process, the session's start time may be earlier than the process's.
        let started = match running {
            Some(running) if ticks.is_none() => running.started,
            _ => clock::now() - TimeDelta::days(1),
        };
        self.registry["pid"] = json!(pid);
        self.registry["procStart"] = json!(ticks.map(|ticks| ticks.to_string()));
        self.registry["startedAt"] = json!(started.timestamp_millis());
        self.status("idle")
    }

    fn now(&self) -> Time {
        clock::now() - self.ago
    }

    fn next_id(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}_{}", self.serial)
    }

    pub fn status(&mut self, status: &str) -> Result<()> {
        self.registry["status"] = json!(status);
        self.registry["statusUpdatedAt"] = json!(self.now().timestamp_millis());
        fs::write(&self.registry_path, self.registry.to_string())
    }

    pub fn wait_for(&mut self, reason: &str) -> Result<()> {
        self.registry["waitingFor"] = json!(reason);
        self.status("waiting")
    }

    /// Appends a record to the transcript, with the fields that every record has.
    pub fn append(&mut self, mut record: Value) -> Result<()> {
        if matches!(record["type"].as_str(), Some("user" | "assistant" | "system" | "attachment")) {
            let id = format!("{}-{}", self.id, self.records);
            record["uuid"] = json!(id);
            record["parentUuid"] = json!(self.last.replace(id));
            self.records += 1;
        }
        record["sessionId"] = json!(self.id);
        record["cwd"] = json!(self.cwd);
        record["timestamp"] = json!(self.now());
        if let Some(folder) = self.transcript.parent() {
            fs::create_dir_all(folder)?;
        }
        save::append_line(&self.transcript, &record)
    }

    pub fn prompt(&mut self, text: &str) -> Result<()> {
        self.prompt_in("default", text)
    }

    pub fn prompt_in(&mut self, mode: &str, text: &str) -> Result<()> {
        self.before_prompts.push(self.last.clone());
        let message = json!({"role": "user", "content": text});
        self.append(
            json!({"type": "user", "message": message, "permissionMode": mode, "origin": {"kind": "human"}}),
        )?;
        self.status("busy")
    }

    /// Undoes the last `prompts` prompts, or all if there are fewer. Nothing is written until the next prompt.
    pub fn rewind(&mut self, prompts: usize) {
        let kept = self.before_prompts.len().saturating_sub(prompts);
        self.before_prompts.drain(kept..).next().into_iter().for_each(|before| self.last = before);
    }

    /// Continues the session under a new id, in a copy of its transcript.
    pub fn fork(&mut self, id: &str) -> Result<()> {
        let own = |id: &str| format!("\"sessionId\":{}", json!(id));
        let copy = fs::read_to_string(&self.transcript)?.replace(&own(&self.id), &own(id));
        self.transcript.set_file_name(format!("{id}.jsonl"));
        fs::write(&self.transcript, copy)?;
        (self.id, self.registry["sessionId"]) = (id.to_owned(), json!(id));
        self.status("idle")
    }

    fn reply(&mut self, message_id: &str, block: Value, stop_reason: &str) -> Result<()> {
        let usage = json!({"input_tokens": 0, "cache_read_input_tokens": self.tokens, "output_tokens": 100});
        let message = json!({"id": format!("{message_id}_{}", crate::domain::file_kinds::name_of(&self.transcript)), "model": self.model, "content": [block], "stop_reason": stop_reason, "usage": usage});
        self.append(json!({"type": "assistant", "message": message}))
    }

    /// Writes an assistant message without ending the turn.
    pub fn say(&mut self, text: &str) -> Result<()> {
        let id = self.next_id("msg");
        self.reply(&id, json!({"type": "text", "text": text}), "tool_use")
    }

    /// Ends the turn with a message.
    pub fn finish(&mut self, text: &str) -> Result<()> {
        let id = self.next_id("msg");
        self.reply(&id, json!({"type": "text", "text": text}), "end_turn")?;
        self.append(json!({"type": "system", "subtype": "turn_duration"}))?;
        self.status("idle")
    }

    pub fn fail(&mut self, error: &str) -> Result<()> {
        let message = json!({"model": "<synthetic>", "content": [{"type": "text", "text": error}], "usage": {"input_tokens": 0}});
        self.append(json!({"type": "assistant", "message": message, "isApiErrorMessage": true}))?;
        self.status("idle")
    }

    /// Makes several calls in one message, and returns their ids.
    pub fn calls<const N: usize>(&mut self, calls: [(&str, Value); N]) -> Result<[String; N]> {
        let message = self.next_id("msg");
        let ids = std::array::from_fn(|_| self.next_id("toolu"));
        for ((name, input), id) in calls.into_iter().zip(&ids) {
            self.reply(
                &message,
                json!({"type": "tool_use", "id": id, "name": name, "input": input}),
                "tool_use",
            )?;
        }
        Ok(ids)
    }

    pub fn call(&mut self, name: &str, input: Value) -> Result<String> {
        self.calls([(name, input)]).map(|[id]| id)
    }

    /// Records a call's result. `data` is the structured form of `text`.
    pub fn result(&mut self, call: &str, text: &str, data: Value) -> Result<()> {
        let block = json!({"type": "tool_result", "tool_use_id": call, "content": text});
        self.append(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": data}))
    }

    pub fn refuse(&mut self, call: &str, reason: &str) -> Result<()> {
        let block = json!({"type": "tool_result", "tool_use_id": call, "content": reason, "is_error": true});
        self.append(json!({"type": "user", "message": {"content": [block]}}))
    }

    /// Makes a call and opens its dialog. Returns the call's id and the permission hook's payload.
    pub fn ask(&mut self, tool: &str, input: Value) -> Result<(String, Value)> {
        let call = self.call(tool, input.clone())?;
        self.wait_for(if tool == "AskUserQuestion" { "input needed" } else { "permission prompt" })?;
        Ok((call, self.payload(tool, input)))
    }

    pub fn payload(&self, tool: &str, input: Value) -> Value {
        self.hook_payload("PermissionRequest", json!({"tool_name": tool, "tool_input": input}))
    }

    /// Builds a hook payload for `event` by adding the common fields to `fields`.
    pub fn hook_payload(&self, event: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(self.id);
        fields["transcript_path"] = json!(self.transcript);
        fields["cwd"] = json!(self.cwd);
        fields
    }

    /// Records what a hook printed for the model to read.
    pub fn record_hook_context(&mut self, printed: &str) -> Result<()> {
        let output = &serde_json::from_str::<Value>(printed)?["hookSpecificOutput"];
        let attachment = json!({"type": "hook_additional_context", "hookEvent": output["hookEventName"], "content": [output["additionalContext"]]});
        self.append(json!({"type": "attachment", "attachment": attachment}))
    }

    pub fn shell(&mut self, command: &str, output: &str) -> Result<()> {
        self.run("Bash", json!({"command": command}), output)
    }

    /// Records a Write call and really writes the file, with the record's time as its modification time.
    pub fn write(&mut self, name: &str, content: &str) -> Result<()> {
        let path = self.cwd.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, content)?;
        fs::File::open(&path)?.set_modified(self.now().into())?;
        self.run("Write", json!({"file_path": path, "content": content}), "Written.")
    }

    /// Applies a permission hook's output, and returns whether it allowed the call.
    pub fn apply_hook_output(&mut self, call: &str, printed: &str) -> Result<bool> {
        let decision = &serde_json::from_str::<Value>(printed)?["hookSpecificOutput"]["decision"];
        match decision["message"].as_str() {
            Some(message) => self.refuse(call, message)?,
            None => self.result(call, "Done.", Value::Null)?,
        }
        self.status("busy").map(|()| decision["behavior"] == "allow")
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Records a call and its result.
    pub fn run(&mut self, name: &str, input: Value, output: &str) -> Result<()> {
        let call = self.call(name, input)?;
        self.result(&call, output, Value::Null)
    }

    pub fn edit(&mut self, path: &str) -> Result<()> {
        self.run("Edit", json!({"file_path": self.cwd.join(path)}), "Updated.")
    }

    /// Records a foreground review subagent, from its launch to its report.
    pub fn review(&mut self, description: &str, report: &str) -> Result<()> {
        self.run("Agent", json!({"description": description}), report)
    }

    /// Starts a subagent in the background, and returns a fake that writes the subagent's transcript.
    pub fn delegate(&mut self, description: &str, agent: &str) -> Result<Self> {
        let call = self.call("Agent", json!({"description": description}))?;
        self.result(&call, "Async agent launched.", json!({"status": "async_launched", "agentId": agent}))?;
        Ok(self.writing_to(self.transcript.with_extension("").join(format!("subagents/agent-{agent}.jsonl"))))
    }

    /// A fake that writes the transcript of one of this session's subagents.
    pub fn writing_to(&self, transcript: PathBuf) -> Self {
        Self {
            transcript,
            registry_path: self.registry_path.clone(),
            registry: self.registry.clone(),
            model: self.model.clone(),
            id: self.id.clone(),
            cwd: self.cwd.clone(),
            last: None,
            before_prompts: Vec::new(),
            ..*self
        }
    }

    /// Records that a background subagent has ended.
    pub fn notify(&mut self, agent: &str, report: &str) -> Result<()> {
        let fields =
            format!("<task-id>{agent}</task-id>\n<status>completed</status>\n<result>{report}</result>");
        let content = format!("<task-notification>\n{fields}\n</task-notification>");
        self.append(json!({"type": "queue-operation", "operation": "enqueue", "content": content}))?;
        self.append(
            json!({"type": "user", "message": {"content": content}, "origin": {"kind": "task-notification"}}),
        )
    }

    pub fn compact(&mut self, after: Option<u64>) -> Result<()> {
        let figures = json!({"trigger": "auto", "preTokens": self.tokens, "postTokens": after});
        self.tokens = after.unwrap_or(self.tokens);
        self.append(json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": figures}))
    }
}
