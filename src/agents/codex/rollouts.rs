//! Finds a thread's rollouts (Codex's transcript files), and reads the metadata in their first lines.
//!
//! After a rewind, a thread continues in a new file, `rollout-TIME-THREAD_PART.jsonl`. Its first line, like a fork's,
//! names the file that holds the earlier conversation, and how many bytes of that file belong to it.

use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta};
use memchr::memmem;

use crate::agents::json::Object;
use crate::agents::records::InheritedPart;
use crate::domain::Time;
use crate::system::{files, tail};

const ID_LENGTH: usize = 36;
/// The most rewinds and forks that are followed back. There is a limit because they could form a loop.
const MAX_ANCESTORS: usize = 500;

/// When a thread or rollout was created. Its id is a version 7 UUID, which begins with a timestamp.
pub fn created(id: &str) -> Option<Time> {
    let millis = id.get(..13).filter(|_| id.get(14..15) == Some("7"))?.replace('-', "");
    DateTime::from_timestamp_millis(i64::from_str_radix(&millis, 16).ok()?)
}

/// A rollout's thread id and file id. They are equal until a rewind, and later files have greater ids.
pub fn ids(rollout: &Path) -> Option<(&str, &str)> {
    let stem = rollout.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    let (before, part) = stem.split_at_checked(stem.len().saturating_sub(ID_LENGTH))?;
    let thread =
        before.strip_suffix('_').and_then(|before| before.get(before.len().checked_sub(ID_LENGTH)?..));
    Some((thread.unwrap_or(part), part))
}

/// The date folders for a time range, with an extra day at each end to cover every time zone.
pub fn days(sessions: &Path, from: Time, to: Time) -> impl Iterator<Item = PathBuf> {
    let days = (from - TimeDelta::days(1)).date_naive().iter_days();
    days.take_while(move |day| *day <= (to + TimeDelta::days(1)).date_naive())
        .map(|day| sessions.join(day.format("%Y/%m/%d").to_string()))
}

fn listed(folders: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    folders.into_iter().flat_map(|folder| files::entries(&folder))
}

/// Finds the rollout with this file id. Only the date folders around its creation time are searched.
pub fn find(sessions: &Path, id: &str) -> Option<PathBuf> {
    let created = created(id)?;
    listed(days(sessions, created, created)).find(|path| ids(path).is_some_and(|(_, part)| part == id))
}

/// A thread's files in these folders, oldest first.
pub fn of_thread(folders: impl IntoIterator<Item = PathBuf>, id: &str) -> Vec<PathBuf> {
    let mut own: Vec<PathBuf> =
        listed(folders).filter(|path| ids(path).is_some_and(|(thread, _)| thread == id)).collect();
    own.sort_by(|one, other| ids(one).cmp(&ids(other)));
    own
}

/// The `sessions` folder for a rollout that is in a date folder or in `archived_sessions`.
fn sessions_folder(rollout: &Path) -> Option<PathBuf> {
    let mut folders = rollout.ancestors().take(5);
    let top = folders.find(|folder| folder.ends_with("sessions") || folder.ends_with("archived_sessions"))?;
    Some(top.with_file_name("sessions"))
}

/// The rollouts that the thread wrote before the rewind that created `rollout`, oldest first.
pub fn superseded(rollout: &Path) -> Option<Vec<PathBuf>> {
    let (thread, part) = ids(rollout).filter(|(thread, part)| thread != part)?;
    let sessions = sessions_folder(rollout)?;
    let folders = days(&sessions, created(thread)?, created(part)?)
        .chain([sessions.with_file_name("archived_sessions")]);
    Some(of_thread(folders, thread).into_iter().take_while(|path| path != rollout).collect())
}

/// The newest rollout of each thread below `folder`, with the thread's id.
pub fn all(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        for path in files::entries(&folder) {
            match ids(&path) {
                Some((thread, part)) => found.push((thread.to_owned(), part.to_owned(), path)),
                None if depth < 3 => folders.push((path, depth + 1)),
                None => {}
            }
        }
    }
    found.sort_unstable_by(|one, other| other.cmp(one));
    found.dedup_by(|older, newer| older.0 == newer.0);
    found.into_iter().map(|(thread, _, path)| (thread, path)).collect()
}

/// The files with the conversation before `rollout`, oldest first. `None` while its first line is being written.
pub fn inherited(rollout: &Path) -> Option<Vec<InheritedPart>> {
    let mut line = tail::line_at(rollout, 0).unwrap_or_else(|_| b"\n".to_vec());
    let is_whole = || str::from_utf8(&line).is_ok_and(|line| Object::parse(line).is_ok());
    if !line.ends_with(b"\n") && (line.len() as u64) < tail::LINE_LIMIT && !is_whole() {
        return None;
    }
    let mut chain = Vec::new();
    while let Some((id, bytes)) = base_in(&line).filter(|_| chain.len() < MAX_ANCESTORS) {
        let sessions = sessions_folder(rollout);
        let elsewhere = || {
            let archive = sessions.as_ref().map(|sessions| sessions.with_file_name("archived_sessions"));
            listed(rollout.parent().map(Path::to_owned).into_iter().chain(archive))
                .find(|path| ids(path).is_some_and(|(_, part)| part == id))
        };
        let path = sessions.as_ref().and_then(|sessions| find(sessions, &id)).or_else(elsewhere);
        line = path.as_ref().and_then(|path| tail::line_at(path, 0).ok()).unwrap_or_default();
        chain.insert(0, InheritedPart { path, bytes });
    }
    Some(chain)
}

fn base_in(first_line: &[u8]) -> Option<(String, u64)> {
    memmem::find(first_line, b"\"history_base\"")?;
    let base = Object::of(str::from_utf8(first_line).ok()?).object("payload").object("history_base");
    Some((base.string("thread_id")?, base.get("end_byte_offset").count()?.min(u64::from(u32::MAX) << 16)))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    pub cwd: Option<PathBuf>,
    /// The id of the session. For a subagent, this differs from its own thread id.
    pub root: String,
    pub is_subagent: bool,
    pub is_headless: bool,
}

/// `None` while the first line is unfinished or unreadable.
pub fn meta(rollout: &Path) -> Option<Meta> {
    let line = String::from_utf8(tail::line_at(rollout, 0).ok()?).ok()?;
    let payload = Object::parse(&line).ok()?.object("payload");
    Some(Meta {
        cwd: payload.string("cwd").map(PathBuf::from),
        root: payload.string("session_id").or(payload.string("parent_thread_id")).unwrap_or_default(),
        is_subagent: payload.get("parent_thread_id").exists()
            || payload.object("source").get("subagent").exists(),
        is_headless: payload.str("source") == "exec",
    })
}
