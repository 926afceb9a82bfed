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

pub const ARCHIVE: &str = "archived_sessions";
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
    let stem = rollout.file_name()?.to_str()?.trim_end_matches(".zst").strip_suffix(".jsonl")?;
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

/// The folders' entries. A compressed rollout is left out if its plain file is there too.
fn listed(folders: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let is_unpacked =
        |path: &Path| tail::compression_fault(path).is_some() && path.with_extension("").exists();
    folders.into_iter().flat_map(|folder| files::entries(&folder)).filter(move |path| !is_unpacked(path))
}

/// Finds the rollout with this file id. Only the date folders around its creation time are searched.
pub fn find(sessions: &Path, id: &str) -> Option<PathBuf> {
    let created = created(id)?;
    listed(days(sessions, created, created)).find(|path| ids(path).is_some_and(|(_, part)| part == id))
}

/// Finds the rollout with this file id, which `rollout` names. It may have been archived or copied with `rollout`.
pub fn related(rollout: &Path, id: &str) -> Option<PathBuf> {
    let sessions = sessions_folder(rollout);
    let elsewhere = || {
        let archive = sessions.as_ref().map(|sessions| sessions.with_file_name(ARCHIVE));
        listed(rollout.parent().map(Path::to_owned).into_iter().chain(archive))
            .find(|path| ids(path).is_some_and(|(_, part)| part == id))
    };
    sessions.as_ref().and_then(|sessions| find(sessions, id)).or_else(elsewhere)
}

/// Finds a thread's newest rollout in any folder. This lists every rollout.
pub fn anywhere(sessions: &Path, id: &str) -> Option<PathBuf> {
    let mut rollouts =
        [sessions.to_owned(), sessions.with_file_name(ARCHIVE)].into_iter().flat_map(|top| all(&top));
    rollouts.find(|(thread, _)| thread == id).map(|(_, path)| path)
}

/// A thread's files in these folders, oldest first.
pub fn of_thread(folders: impl IntoIterator<Item = PathBuf>, id: &str) -> Vec<PathBuf> {
    let mut own: Vec<PathBuf> =
        listed(folders).filter(|path| ids(path).is_some_and(|(thread, _)| thread == id)).collect();
    own.sort_by(|one, other| ids(one).cmp(&ids(other)));
    own
}

/// The `sessions` folder for a rollout that is in a date folder or in `archived_sessions`.
pub fn sessions_folder(rollout: &Path) -> Option<PathBuf> {
    let mut folders = rollout.ancestors().take(5);
    let top = folders.find(|folder| folder.ends_with("sessions") || folder.ends_with(ARCHIVE))?;
    Some(top.with_file_name("sessions"))
}

/// The rollouts that the thread wrote before the rewind that created `rollout`, oldest first.
pub fn superseded(rollout: &Path) -> Option<Vec<PathBuf>> {
    let (thread, part) = ids(rollout).filter(|(thread, part)| thread != part)?;
    let sessions = sessions_folder(rollout)?;
    let folders = days(&sessions, created(thread)?, created(part)?).chain([sessions.with_file_name(ARCHIVE)]);
    Some(of_thread(folders, thread).into_iter().take_while(|path| path != rollout).collect())
}

/// The newest rollout of each thread below `folder`, with the thread's id.
pub fn all(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        for path in listed([folder]) {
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
        let path = related(rollout, &id);
        line = path.as_ref().and_then(|path| tail::line_at(path, 0).ok()).unwrap_or_default();
        chain.insert(0, InheritedPart { path, bytes });
    }
    Some(chain)
}

fn base_in(first_line: &[u8]) -> Option<(String, u64)> {
    memmem::find(first_line, b"\"history_base\"")?;
    let base = Object::leading(str::from_utf8(first_line).ok()?).object("payload").object("history_base");
    Some((base.string("thread_id")?, base.get("end_byte_offset").count()?.min(u64::from(u32::MAX) << 16)))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    pub cwd: Option<PathBuf>,
    /// `None` for a thread of the user's.
    pub owner: Option<Owner>,
    pub is_headless: bool,
}

/// What started a thread that is not the user's: a subagent, a review, an automatic approval or Codex's upkeep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Session(String),
    /// Older versions name only the parent, which may be a subagent too.
    Parent(String),
    Unnamed,
}

impl Owner {
    /// `meta` is the payload of a `session_meta` record.
    pub fn of(meta: &Object<'_>) -> Option<Self> {
        let source = meta.object("source");
        let spawner = || source.object("subagent").object("thread_spawn").string("parent_thread_id");
        let parent = meta.string("parent_thread_id").or_else(spawner);
        let is_owned = parent.is_some()
            || ["subagent", "internal"].iter().any(|kind| source.get(kind).exists())
            || meta.str("thread_source") == "subagent";
        let session = meta.string("session_id").filter(|session| *session != meta.str("id"));
        is_owned.then(|| session.map(Self::Session).or(parent.map(Self::Parent)).unwrap_or(Self::Unnamed))
    }
}

/// `None` while the first line is unfinished or unreadable.
pub fn meta(rollout: &Path) -> Option<Meta> {
    let line = String::from_utf8(tail::line_at(rollout, 0).ok()?).ok()?;
    let payload = Some(Object::leading(&line).get("payload")).filter(|payload| payload.exists())?.object();
    Some(Meta {
        cwd: payload.string("cwd").map(PathBuf::from),
        owner: Owner::of(&payload),
        is_headless: payload.str("source") == "exec",
    })
}

/// The id of the session that a thread is part of, which is empty if unknown. `None` for a thread of the user's.
pub fn session_above(rollout: &Path) -> Option<String> {
    let above = |owner: &Owner| match owner {
        Owner::Parent(id) => meta(&related(rollout, id)?)?.owner,
        _ => None,
    };
    std::iter::successors(meta(rollout)?.owner, above).take(MAX_ANCESTORS).last().map(|owner| match owner {
        Owner::Session(id) | Owner::Parent(id) => id,
        Owner::Unnamed => String::new(),
    })
}
