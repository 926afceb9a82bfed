//! A fake Codex session that writes the same files as a real one, for the demo, tests and benchmarks.

use std::fs::{self, File};
use std::io::Result;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::system::clock;
use crate::system::save::append_line;

static REWINDS: AtomicU32 = AtomicU32::new(0);

/// A session that runs outside the daemon. It is live until this value is dropped.
pub struct FakeSession {
    pub id: String,
    pub rollout: PathBuf,
    /// How far in the past the next record is dated.
    pub ago: TimeDelta,
    pub window: u64,
    lock: File,
    home: PathBuf,
    serial: u32,
    meta: Value,
    /// For each prompt of the present branch, the id of its file and its offset there.
    prompts: Vec<Value>,
}

impl FakeSession {
    /// `number` makes the id unique among fakes that start in the same millisecond.
    pub fn start(home: &Path, cwd: &Path, number: u32) -> Result<Self> {
        Self::start_with(home, number, json!({"cwd": cwd, "source": "cli"}))
    }

    /// `meta` is the payload of the rollout's first record, without the id.
    pub fn start_with(home: &Path, number: u32, mut meta: Value) -> Result<Self> {
        let (id, locks) = (new_id(number), home.join("thread-writer-locks"));
        fs::create_dir_all(&locks)?;
        meta["id"] = json!(id);
        let mut session = Self {
            rollout: new_rollout(home, &id)?,
            ago: TimeDelta::zero(),
            window: 258_400,
            lock: File::create(locks.join(format!("{id}.lock")))?,
            home: home.to_owned(),
            serial: 0,
            meta: meta.clone(),
            prompts: Vec::new(),
            id,
        };
        session.append("session_meta", meta)?;
        session.lock.lock()?;
        Ok(session)
    }

    /// Releases the session's lock, and returns the file that another process must lock to keep the session live.
    pub fn release_lock(&self) -> Result<PathBuf> {
        self.lock.unlock().map(|()| self.home.join(format!("thread-writer-locks/{}.lock", self.id)))
    }

    /// Undoes the last `prompts` prompts, or all if there are fewer, and continues in a new rollout.
    pub fn rewind(&mut self, prompts: usize) -> Result<()> {
        let kept = self.prompts.len().saturating_sub(prompts);
        let Some(base) = self.prompts.drain(kept..).next() else { return Ok(()) };
        // The new file's id must sort after the earlier ids, even within the same millisecond.
        let part = new_id(REWINDS.fetch_add(1, Ordering::Relaxed)).replace("-8000-", "-9000-");
        self.rollout = new_rollout(&self.home, &format!("{}_{part}", self.id))?;
        self.meta["history_base"] = base;
        self.append("session_meta", self.meta.clone())
    }

    /// Starts a new thread that continues from the end of this one.
    pub fn fork(&self, number: u32) -> Result<Self> {
        let mut meta = self.meta.clone();
        (meta["forked_from_id"], meta["history_base"]) = (json!(self.id), self.end()?);
        let mut fork = Self::start_with(&self.home, number, meta)?;
        (fork.ago, fork.prompts) = (self.ago, self.prompts.clone());
        Ok(fork)
    }

    fn end(&self) -> Result<Value> {
        let part = super::rollouts::ids(&self.rollout).map(|(_, part)| part);
        Ok(json!({"thread_id": part, "end_byte_offset": fs::metadata(&self.rollout)?.len()}))
    }

    pub fn name(&mut self, name: &str) -> Result<()> {
        append_line(&self.home.join("session_index.jsonl"), &json!({"id": self.id, "thread_name": name}))
    }

    pub fn append(&mut self, kind: &str, payload: Value) -> Result<()> {
        append_line(
            &self.rollout,
            &json!({"timestamp": clock::now() - self.ago, "type": kind, "payload": payload}),
        )
    }

    pub fn item(&mut self, item: Value) -> Result<()> {
        self.append("event_msg", json!({"type": "item_completed", "item": item}))
    }

    pub fn prompt(&mut self, text: &str) -> Result<()> {
        self.prompt_in("default", text)
    }

    pub fn prompt_in(&mut self, mode: &str, text: &str) -> Result<()> {
        self.prompts.push(self.end()?);
        let started = json!({"type": "task_started", "collaboration_mode_kind": mode, "model_context_window": self.window});
        self.append("event_msg", started)?;
        self.append("turn_context", json!({"model": "gpt-6.2-sol", "approval_policy": "on-request"}))?;
        self.item(json!({"type": "UserMessage", "content": [{"type": "text", "text": text}]}))
    }

    pub fn say(&mut self, text: &str) -> Result<()> {
        self.item(json!({"type": "AgentMessage", "content": [{"type": "Text", "text": text}]}))
    }

    /// Ends the turn with a message.
    pub fn finish(&mut self, text: &str) -> Result<()> {
        self.say(text)?;
        self.append("event_msg", json!({"type": "task_complete"}))
    }

    pub fn call(&mut self, name: &str, arguments: &Value) -> Result<String> {
        self.serial += 1;
        let id = format!("call_{}", self.serial);
        let call =
            json!({"type": "function_call", "name": name, "arguments": arguments.to_string(), "call_id": id});
        self.append("response_item", call).map(|()| id)
    }

    pub fn output(&mut self, call: &str, output: &str) -> Result<()> {
        self.append(
            "response_item",
            json!({"type": "function_call_output", "call_id": call, "output": output}),
        )
    }

    pub fn edit(&mut self, path: &str) -> Result<()> {
        self.item(json!({"type": "FileChange", "status": "completed", "changes": {path: {"type": "update"}}}))
    }

    /// Spawns a subagent whose thread is `thread`.
    pub fn spawn(&mut self, message: &str, thread: &str) -> Result<()> {
        let call = self.call("spawn_agent", &json!({"message": message}))?;
        let path = format!("/root/{thread}");
        self.item(json!({"type": "SubAgentActivity", "kind": "started", "id": call, "agent_thread_id": thread, "agent_path": path}))?;
        self.output(&call, &json!({"task_name": path}).to_string())
    }

    pub fn finish_subagent(&mut self, thread: &str, report: &str) -> Result<()> {
        self.item(json!({"type": "SubAgentActivity", "kind": "completed", "agent_thread_id": thread}))?;
        let content = json!([{"type": "input_text", "text": format!("Message Type: FINAL_ANSWER\nPayload:\n{report}")}]);
        self.append(
            "response_item",
            json!({"type": "agent_message", "author": format!("/root/{thread}"), "content": content}),
        )
    }

    /// Reports the context in use. Each quota window is its minutes, the percentage used, and the time left.
    pub fn count(&mut self, tokens: u64, quota: &[(u64, f64, TimeDelta)]) -> Result<()> {
        let info = json!({"last_token_usage": {"total_tokens": tokens}, "model_context_window": self.window});
        let window = |index: usize| {
            quota.get(index).map(|(minutes, used, left)| {
                json!({"window_minutes": minutes, "used_percent": used, "resets_at": (clock::now() + *left).timestamp()})
            })
        };
        let limits = json!({"primary": window(0), "secondary": window(1)});
        self.append("event_msg", json!({"type": "token_count", "info": info, "rate_limits": limits}))
    }
}

impl Drop for FakeSession {
    /// Unlocks explicitly. Closing is not enough, as a child that another thread is spawning shares the descriptor.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

fn new_id(number: u32) -> String {
    let millis = clock::now().timestamp_millis();
    format!("{:08x}-{:04x}-7000-8000-{number:012x}", millis >> 16, millis & 0xffff)
}

fn new_rollout(home: &Path, ids: &str) -> Result<PathBuf> {
    let now = clock::now();
    let day = home.join(now.format("sessions/%Y/%m/%d").to_string());
    fs::create_dir_all(&day)?;
    Ok(day.join(format!("rollout-{}-{ids}.jsonl", now.format("%Y-%m-%dT%H-%M-%S"))))
}
