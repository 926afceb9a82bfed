//! Finds Gemini CLI's transcripts, and reads what their first and last lines say.
//!
//! A project has the folder `tmp/NAME`. Its sessions are `chats/session-*.jsonl`, and their subagents `chats/ID/*.jsonl`.

use std::path::{Path, PathBuf};

use crate::agents::is_plain_id;
use crate::agents::json::{Json, Object};
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::session::transcript::RunningSubagent;
use crate::system::files::{self, Stamp};
use crate::system::tail::{self, LINE_LIMIT, Tail};

/// How many bytes of a file's end are read first. The range grows until it has a message.
const END_BYTES: u64 = 16 * 1024;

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
    pub open_call: Option<OpenCall>,
}

/// A call that has no result. It may be running, or waiting for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenCall {
    pub id: String,
    pub since: Time,
    /// Whether it is a question or a plan, which waits in every mode.
    pub always_asks: bool,
}

impl Chat {
    pub fn read(path: &Path) -> Option<Self> {
        let header = Header::of(path)?;
        let mut chat = Self { path: path.to_owned(), active: header.began, header, open_call: None };
        let (length, mut reach) = (Stamp::of(path)?.len, END_BYTES);
        while !chat.read_end(reach) && reach < length.min(LINE_LIMIT) {
            reach *= 8;
        }
        Some(chat)
    }

    /// Returns whether the last `bytes` bytes have a message of the conversation.
    fn read_end(&mut self, bytes: u64) -> bool {
        let (mut has_message, mut is_resumed) = (false, false);
        // An unreadable file is reported by the reader of its session.
        let _ = Tail::of_end(&self.path, bytes).read_lines(|line| {
            let record = Object::of(line);
            let set = record.object("$set");
            is_resumed = (is_resumed || set.get("sessionId").exists()) && !set.get("summary").exists();
            let Some(at) = record.get("timestamp").time() else { return };
            (self.active, is_resumed) = (self.active.max(at), false);
            if matches!(&*record.str("type"), "user" | "gemini") {
                let mut calls = record.get("toolCalls").items().map(Json::object);
                let open = calls.find(super::tools::is_open).map(|call| OpenCall {
                    id: call.str("id").into_owned(),
                    since: at,
                    always_asks: matches!(&*call.str("name"), "ask_user" | "exit_plan_mode"),
                });
                (self.open_call, has_message) = (open, true);
            }
        });
        // The record of a resume has no time of its own.
        self.active = files::modified(&self.path).filter(|_| is_resumed).unwrap_or(self.active);
        has_message
    }
}
