//! Finds Gemini CLI's transcripts, and reads what their first and last lines say.
//!
//! A project has the folder `tmp/NAME`. Its sessions are `chats/session-*.jsonl`, and their subagents `chats/ID/*.jsonl`.

use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::decode;
use crate::agents::is_plain_id;
use crate::agents::json::{Json, Object};
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::session::transcript::RunningSubagent;
use crate::system::files::{self, Stamp};
use crate::system::tail::{self, LINE_LIMIT, Tail};

/// How many bytes of a file's end are read first. The range grows until it has a prompt or a reply.
const END_BYTES: u64 = 16 * 1024;
/// A first prompt that comes this soon after the start was not typed.
const TASK_DELAY: TimeDelta = TimeDelta::seconds(1);
/// Such a prompt is among this many first lines.
const OPENING_LINES: usize = 6;

/// The project of sessions that start in `folder`. `projects` is the text of `projects.json`.
pub fn project(home: &Path, projects: &str, folder: &Path) -> Option<PathBuf> {
    let name = Object::of(projects).object("projects").string(folder.to_str()?)?;
    is_plain_id(&name).then(|| home.join("tmp").join(name))
}

pub fn project_of(transcript: &Path) -> Option<&Path> {
    transcript.ancestors().take(3).find(|folder| folder.ends_with("chats"))?.parent()
}

pub fn working_folder(transcript: &Path) -> Option<String> {
    Some(files::read_text(&project_of(transcript)?.join(".project_root")).ok()?.trim().to_owned())
}

fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

pub fn in_project(project: &Path) -> Vec<PathBuf> {
    let all = files::entries(&project.join("chats")).into_iter();
    all.filter(|path| is_log(path) && name_of(path).starts_with("session-")).collect()
}

pub fn in_home(home: &Path) -> Vec<PathBuf> {
    files::entries(&home.join("tmp")).iter().flat_map(|project| in_project(project)).collect()
}

pub fn of_subagents(transcript: &Path) -> Vec<PathBuf> {
    let folder = Header::of(transcript).map(|header| transcript.with_file_name(header.id));
    folder.iter().flat_map(|folder| files::entries(folder)).filter(|path| is_log(path)).collect()
}

/// A subagent's id is recorded only when it ends. Until then its file is the first that began after its call.
pub fn of_subagent(transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
    let mut all = of_subagents(transcript).into_iter();
    if let Some(id) = &subagent.id {
        return all.find(|path| path.file_stem().is_some_and(|stem| stem == id.as_str()));
    }
    let later = all.filter_map(|path| Some((Header::of(&path)?.began, path)));
    later.filter(|(began, _)| Some(*began) >= subagent.began).min().map(|(_, path)| path)
}

#[derive(Clone, Debug)]
pub struct Header {
    pub id: String,
    pub began: Time,
}

impl Header {
    pub fn of(transcript: &Path) -> Option<Self> {
        let line = String::from_utf8(tail::line_at(transcript, 0).ok()?).ok()?;
        let record = Object::leading(&line);
        Some(Self {
            id: record.string("sessionId").filter(|id| is_plain_id(id))?,
            began: record.get("startTime").time()?,
        })
    }
}

/// A session, as far as the two ends of its file show it.
#[derive(Clone, Debug)]
pub struct Chat {
    pub path: PathBuf,
    pub header: Header,
    /// When a process last worked on it. The file's own time is later if another process has added a summary.
    pub active: Time,
    pub step: Option<Step>,
    /// Whether its first prompt came from the command line, so that it cannot have followed `/clear`.
    pub has_task: bool,
}

/// The unfinished step of a turn. The transcript does not show whether it runs, or waits for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A prompt or a call's result that the model has not answered.
    Request { since: Time },
    /// A call that has no result. A question or a plan asks in every mode.
    Call { id: String, since: Time, always_asks: bool },
}

impl Step {
    pub fn since(&self) -> Time {
        let (Self::Request { since } | Self::Call { since, .. }) = self;
        *since
    }
}

/// The time of the first prompt, if that is in the file's opening lines.
fn first_prompt(transcript: &Path) -> Option<Time> {
    let mut offset = 0;
    for _ in 0..OPENING_LINES {
        let line = tail::line_at(transcript, offset).ok()?;
        let record = Object::of(str::from_utf8(&line).ok()?);
        if record.str("type") == "user" && decode::is_prompt(&record) {
            return record.get("timestamp").time();
        }
        offset += line.len() as u64;
    }
    None
}

impl Chat {
    pub fn read(path: &Path) -> Option<Self> {
        let header = Header::of(path)?;
        let has_task = first_prompt(path).is_some_and(|at| at - header.began < TASK_DELAY);
        let mut chat = Self { path: path.to_owned(), active: header.began, header, step: None, has_task };
        let (length, mut reach) = (Stamp::of(path)?.len, END_BYTES);
        while !chat.read_end(reach) && reach < length.min(LINE_LIMIT) {
            reach *= 8;
        }
        Some(chat)
    }

    /// Returns whether the last `bytes` bytes have a prompt or a reply, and so show the step.
    fn read_end(&mut self, bytes: u64) -> bool {
        let (mut has_message, mut is_resumed) = (false, false);
        // A result that follows a cancellation or a resume is only recorded, and is not sent to the model.
        let mut is_halted = false;
        // An unreadable file is reported by the reader of its session.
        let _ = Tail::of_end(&self.path, bytes).read_lines(|line| {
            let record = Object::of(line);
            let set = record.object("$set");
            is_resumed = (is_resumed || set.get("sessionId").exists()) && !set.get("summary").exists();
            self.step.take_if(|_| record.get("$rewindTo").exists());
            if set.get("sessionId").exists() {
                self.step.take_if(|step| matches!(step, Step::Request { .. }));
                is_halted = true;
            }
            let Some(since) = record.get("timestamp").time() else { return };
            (self.active, is_resumed) = (self.active.max(since), false);
            match &*record.str("type") {
                "gemini" if decode::is_from_model(&record) || record.get("toolCalls").exists() => {
                    let mut calls = record.get("toolCalls").items().map(Json::object);
                    self.step = calls.find(super::tools::is_open).map(|call| Step::Call {
                        id: call.str("id").into_owned(),
                        since,
                        always_asks: matches!(&*call.str("name"), "ask_user" | "exit_plan_mode"),
                    });
                    // A reply is first recorded without its calls.
                    (has_message, is_halted) = match record.get("toolCalls").exists() {
                        true => (has_message || self.step.is_some(), is_halted),
                        false => (true, false),
                    };
                }
                "user" if decode::is_prompt(&record) => {
                    (self.step, has_message, is_halted) = (Some(Step::Request { since }), true, false)
                }
                "user" if decode::is_result(&record) => {
                    self.step = (!is_halted).then_some(Step::Request { since })
                }
                "user" | "gemini" => _ = self.step.take_if(|step| matches!(step, Step::Call { .. })),
                _ => {
                    self.step.take_if(|step| matches!(step, Step::Request { .. }));
                    is_halted = true;
                }
            }
        });
        // The record of a resume has no time of its own.
        self.active = files::modified(&self.path).filter(|_| is_resumed).unwrap_or(self.active);
        has_message
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::gemini::fake::FakeSession;

    #[test]
    fn only_a_message_that_the_model_has_to_answer_is_a_request() {
        let home = tempfile::tempdir().unwrap();
        let mut chat = FakeSession::start(home.path(), "/app".as_ref(), "one", TimeDelta::zero()).unwrap();
        let is_request = |chat: &FakeSession| {
            matches!(Chat::read(&chat.transcript).unwrap().step, Some(Step::Request { .. }))
        };
        assert!(!is_request(&chat));
        assert!(is_request(chat.prompt("Go on").unwrap()));
        let call = chat.call("", "glob", json!({})).unwrap();
        assert!(is_request(chat.end(call, "success", json!({})).unwrap()));
        chat.add("gemini", json!("[The previous response was interrupted]")).unwrap();
        assert!(is_request(chat.prompt("System: Potential loop detected.").unwrap()));
        chat.reply("Done.").unwrap();
        assert!(!is_request(chat.prompt("I ran the following shell command").unwrap()));

        // The result is longer than the end of the file that is read first.
        let result = json!({"error": "x".repeat(2 * END_BYTES as usize)});
        let cancelled =
            json!({"type": "info", "timestamp": chrono::Utc::now(), "content": "Request cancelled."});
        for halt in [cancelled, json!({"$set": {"sessionId": "one"}})] {
            let call = chat.prompt("Go on").unwrap().call("", "glob", json!({})).unwrap();
            assert!(!is_request(chat.line(halt).unwrap().end(call, "cancelled", result.clone()).unwrap()));
        }
    }
}
