//! The search index and statistics of past transcripts. It is a cache that can be deleted at any time.

pub mod mentions;
mod purge;
mod reading;
mod session_stats;

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, TimeDelta};
use itertools::Itertools;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params};

use crate::agents::{storage, vendor};
use crate::domain::Time;
use crate::domain::history::{PastSession, terms};
use crate::domain::identity::{Home, SessionKey};
use crate::domain::session::name::{Name, NameSource};
use crate::system::clock;
use crate::system::files::{self, Stamp};
use purge::forget;
use reading::{Facts, Found};
pub use session_stats::{IndexEntry, IndexSnapshot};

/// A new format needs a new file name, so that two versions of ostler never use one file in different formats.
const FILE: &str = "index-2.db";
const PREVIOUS_FILE: &str = "index-1.db";
/// The number of low bits of a `words` row id that number the file's chunks. The high bits are the file's id.
const CHUNK_BITS: u32 = 24;
const WEEK: TimeDelta = TimeDelta::days(7);

pub struct Index {
    connection: Connection,
    /// An in-memory index is lost when it is closed.
    pub is_in_memory: bool,
}

/// One transcript, and how far it has been read.
#[derive(Clone, Default)]
struct FileRow {
    id: i64,
    parent: Option<String>,
    inode: i64,
    seen: u64,
    next_line: u64,
    facts: Facts,
}

impl FileRow {
    fn is_replaced_by(&self, file: &Stamp) -> bool {
        self.inode != file.identity.1.cast_signed() || self.seen > file.len
    }
}

fn time(millis: Option<i64>) -> Option<Time> {
    millis.and_then(DateTime::from_timestamp_millis)
}

fn millis(time: Option<Time>) -> Option<i64> {
    time.map(|time| time.timestamp_millis())
}

impl Index {
    /// A corrupt index is recreated. If the folder is not writable, the index is kept in memory.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let on_disk = || {
            let connection = Connection::open(&path)?;
            make_private(&path);
            Self::new(connection, false).inspect(|index| index.import_previous(&folder.join(PREVIOUS_FILE)))
        };
        let is_corrupt = |error: &rusqlite::Error| {
            matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        };
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let opened = match on_disk() {
            Err(error) if is_corrupt(&error) && fs::remove_file(&path).is_ok() => on_disk(),
            opened => opened,
        };
        Ok(opened.or_else(|_| Self::new(Connection::open_in_memory()?, true))?)
    }

    fn new(connection: Connection, is_in_memory: bool) -> rusqlite::Result<Self> {
        connection.busy_timeout(Duration::from_secs(30))?;
        // With WAL, a search never waits for indexing. An error is ignored, as the first process sets the mode.
        let _ = connection.pragma_update(None, "journal_mode", "WAL");
        connection.pragma_update(None, "synchronous", "OFF")?;
        connection.execute_batch(include_str!("schema.sql"))?;
        Ok(Self { connection, is_in_memory })
    }

    /// Copies the tables that outlast their transcripts from an older index, and deletes that index with its words.
    fn import_previous(&self, previous: &Path) {
        if !previous.exists() {
            return;
        }
        // The errors are ignored, because a damaged cache has nothing to keep.
        let _ = self.connection.execute("ATTACH ? AS previous", [previous.to_string_lossy()]);
        for table in ["repositories", "spans", "uses"] {
            let _ = self
                .connection
                .execute(&format!("INSERT OR IGNORE INTO main.{table} SELECT * FROM previous.{table}"), []);
        }
        let _ = self.connection.execute("DETACH previous", []);
        for file in with_logs(previous) {
            let _ = fs::remove_file(file);
        }
    }

    /// Indexes about `budget` unread bytes, starting with the newest files.
    pub fn advance(&mut self, homes: &[Home], budget: u64) -> Result<IndexSnapshot> {
        self.advance_by(homes, &|_| budget)
    }

    /// Indexes all unread bytes if there are at most `most` of them, and otherwise none.
    pub fn finish_within(&mut self, homes: &[Home], most: u64) -> Result<IndexSnapshot> {
        self.advance_by(homes, &|unread| if unread <= most { u64::MAX } else { 0 })
    }

    /// `budget` is given the number of unread bytes.
    fn advance_by(&mut self, homes: &[Home], budget: &dyn Fn(u64) -> u64) -> Result<IndexSnapshot> {
        let (now, path) = (clock::now(), self.connection.path().map(PathBuf::from));
        self.try_to_advance(homes, budget, now).inspect_err(|error| {
            // Opening does not detect all corruption. Delete the file, so that the next open recreates it.
            if error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code)
                == Some(ErrorCode::DatabaseCorrupt)
            {
                let _ = path.map(fs::remove_file);
            }
        })
    }

    fn try_to_advance(
        &mut self,
        homes: &[Home],
        budget: &dyn Fn(u64) -> u64,
        now: Time,
    ) -> Result<IndexSnapshot> {
        let store = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut rows = rows(&store)?;
        let mut found = Vec::new();
        for home in homes {
            found.extend(
                transcripts(home).filter_map(|(id, path)| Some((home, id, storage::stamp(&path)?, path))),
            );
        }
        // Another config may list other homes, so only files that no longer exist are removed from the index. They go
        // first, because a transcript that has moved brings the same replies, which count for one file only.
        let present: HashSet<&Path> = found.iter().map(|(.., path)| path.as_path()).collect();
        rows.iter()
            .filter(|(path, _)| !present.contains(Path::new(path)) && !storage::exists(Path::new(path)))
            .try_for_each(|(_, row)| forget(&store, row.id))?;
        found.sort_by_cached_key(|(_, _, stamp, path)| {
            (rows.get(&*path.to_string_lossy()).is_none_or(|row| row.seen != stamp.len))
                .then(|| std::cmp::Reverse(storage::modified(path)))
        });
        let unread = found.iter().map(|(.., stamp, path)| {
            let row = rows.get(&*path.to_string_lossy()).filter(|row| !row.is_replaced_by(stamp));
            stamp.len - row.map_or(0, |row| row.seen)
        });
        let (mut snapshot, mut left, mut listed) =
            (IndexSnapshot::default(), budget(unread.sum()), Vec::new());
        for (home, id, stamp, path) in found {
            let (name, inode) = (path.to_string_lossy(), stamp.identity.1.cast_signed());
            let mut row = rows.remove(&*name);
            if let Some(replaced) = row.take_if(|row| row.is_replaced_by(&stamp)) {
                forget(&store, replaced.id)?;
            }
            if row.as_ref().is_none_or(|row| row.seen < stamp.len) && left > 0 {
                let mut own = row.unwrap_or_else(|| FileRow {
                    inode,
                    parent: vendor(home.agent).parent_of(&path),
                    ..FileRow::default()
                });
                let budget = left.max(files::MB).saturating_add(own.seen.saturating_sub(own.next_line));
                let found = reading::read(home.agent, &path, own.next_line, budget, own.facts.clone());
                let seen = found.seen.unwrap_or(stamp.len).min(stamp.len);
                left = left.saturating_sub(seen.saturating_sub(own.seen).max(1));
                (own.seen, own.next_line, own.facts) = (seen, found.next_line, found.facts.clone());
                own.id = store_chunk(&store, home, &name, &own, found, now)?;
                row = Some(own);
            }
            snapshot.total += stamp.len;
            snapshot.read += row.as_ref().map_or(0, |row| row.seen);
            listed.extend(row.map(|row| (SessionKey { id, home: home.clone() }, path.clone(), row)));
        }
        for table in ["spend", "deeds"] {
            store.execute(&format!("DELETE FROM {table} WHERE at < ?"), [(now - WEEK).timestamp_millis()])?;
        }
        snapshot.fill(&store, listed, now)?;
        store.commit()?;
        self.purge()?;
        Ok(snapshot)
    }

    /// The entries in which each query word is part of the title, repository or branch, or starts a word of a message.
    pub fn search<'a>(&self, entries: &'a [IndexEntry], query: &str) -> Result<Vec<&'a IndexEntry>> {
        let mut hits: Vec<&IndexEntry> = entries.iter().collect();
        let mut statement = self.connection.prepare_cached("SELECT rowid FROM words WHERE words MATCH ?")?;
        for word in query.to_lowercase().split_whitespace().take(32) {
            // The files in which each term of the word was said.
            let mut said = Vec::<HashSet<i64>>::new();
            for term in terms(word).into_iter().take(32) {
                let rows = statement.query_map([format!("\"{term}\"*")], |row| row.get::<_, i64>(0))?;
                said.push(rows.map_ok(|row| row >> CHUNK_BITS).try_collect()?);
            }
            let has_all = |file| !said.is_empty() && said.iter().all(|files| files.contains(file));
            hits.retain(|entry| {
                entry.labels.contains(word)
                    || (word.len() >= 8 && entry.past.key.id.starts_with(word))
                    || entry.earlier.iter().chain([&entry.file]).any(has_all)
            });
        }
        Ok(hits)
    }

    /// Whether `entries` came from this index, and not from an earlier one that was deleted.
    pub fn knows(&self, entries: &[IndexEntry]) -> bool {
        let is_there = |entry: &IndexEntry| {
            self.connection
                .prepare("SELECT 1 FROM files WHERE id = ? AND path = ?")?
                .exists(params![entry.file, entry.past.transcript.to_string_lossy()])
        };
        self.is_in_memory || entries.first().is_none_or(|entry| is_there(entry).unwrap_or(false))
    }

    /// The entry's cached summary. Calls `make` if there is none, or if the transcript's length has changed.
    pub fn summary(&self, entry: &IndexEntry, make: impl FnOnce() -> Result<String>) -> Result<String> {
        let length = storage::length(&entry.past.transcript).cast_signed();
        let mut query =
            self.connection.prepare_cached("SELECT json FROM summaries WHERE file = ? AND length = ?")?;
        if let Some(json) = query.query_row([entry.file, length], |row| row.get(0)).optional()? {
            return Ok(json);
        }
        let json = make()?;
        self.connection
            .prepare_cached("REPLACE INTO summaries VALUES (?, ?, ?)")?
            .execute(params![entry.file, length, json])?;
        Ok(json)
    }
}

/// A database's file, and the two files of its write-ahead log.
fn with_logs(database: &Path) -> [PathBuf; 3] {
    ["", "-wal", "-shm"].map(|suffix| database.with_extension(format!("db{suffix}")))
}

/// SQLite creates world-readable files. It gives a new write-ahead log the mode of the database.
fn make_private(database: &Path) {
    for file in with_logs(database) {
        // The log may not exist yet.
        let _ = fs::set_permissions(file, Permissions::from_mode(0o600));
    }
}

/// Reads one session without using the index. Also returns the time of its last prompt.
pub fn read_session(key: SessionKey, path: PathBuf) -> Option<(PastSession, Option<Time>)> {
    let files = vendor(key.home.agent).superseded(&path).into_iter().chain([path.clone()]);
    let facts = files
        .fold(Facts::default(), |facts, file| reading::read(key.home.agent, &file, 0, u64::MAX, facts).facts);
    let title = vendor(key.home.agent).titles(&key.home.path).remove(&key.id);
    Some((session_stats::past(key, path, &facts, title, &mut HashMap::new())?, facts.last_prompt))
}

/// Includes transcripts from before a rewind, and subagents', which Claude Code keeps in a folder beside the parent's.
fn transcripts(home: &Home) -> impl Iterator<Item = (String, PathBuf)> {
    vendor(home.agent).transcripts(&home.path).into_iter().flat_map(|(id, path)| {
        let own = vendor(home.agent).subagent_transcripts(&path).into_iter();
        let files = vendor(home.agent).superseded(&path).into_iter().chain([path]);
        own.map(|path| (String::new(), path)).chain(files.map(move |path| (id.clone(), path)))
    })
}

fn rows(store: &Transaction<'_>) -> rusqlite::Result<HashMap<String, FileRow>> {
    let row = |row: &rusqlite::Row<'_>| {
        let facts = Facts {
            cwd: row.get(6)?,
            branch: row.get(7)?,
            name: Name {
                text: row.get(8)?,
                source: NameSource::ALL.get(row.get::<_, usize>(9)?).copied().unwrap_or_default(),
            },
            last: time(row.get(10)?),
            ..Facts::default()
        };
        let (id, path, parent, inode, seen, next_line) = row.try_into()?;
        Ok((path, FileRow { id, parent, inode, seen, next_line, facts }))
    };
    store.prepare("SELECT * FROM files")?.query_map([], row)?.collect()
}

/// Stores a chunk's data and returns the file's id. A chunk may be read twice, so nothing here may count twice.
fn store_chunk(
    store: &Transaction<'_>,
    home: &Home,
    path: &str,
    row: &FileRow,
    found: Found,
    now: Time,
) -> rusqlite::Result<i64> {
    let (facts, agent) = (&row.facts, home.agent.name());
    let run =
        |statement: &str, values: &[&dyn rusqlite::ToSql]| store.prepare_cached(statement)?.execute(values);
    let FileRow { id, parent, inode, seen, next_line, .. } = row;
    let Facts { cwd, branch, name, last, .. } = facts;
    let values = params![
        id,
        path,
        parent,
        inode,
        seen,
        next_line,
        cwd,
        branch,
        name.text,
        name.source as u8,
        millis(*last)
    ];
    run("REPLACE INTO files VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    let file = store.last_insert_rowid();
    if let Some(began) = millis(facts.began) {
        let upsert = "INSERT INTO spans VALUES (?1, ?2) ON CONFLICT DO UPDATE SET began = min(began, ?2)";
        run(upsert, params![agent, began])?;
    }
    if row.parent.is_none() && !found.words.is_empty() {
        let last: Option<i64> = store
            .prepare_cached("SELECT max(rowid) FROM words WHERE rowid >= ? AND rowid < ?")?
            .query_row([file << CHUNK_BITS, (file + 1) << CHUNK_BITS], |row| row.get(0))?;
        let chunk = last.map_or(file << CHUNK_BITS, |last| last + 1);
        run("INSERT INTO words (rowid, text) VALUES (?, ?)", params![chunk, found.words.iter().join(" ")])?;
    }
    for (id, skill, at) in found.uses {
        run("INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?)", params![agent, id, skill, millis(at)])?;
    }
    for (id, tokens, at) in found.spend.into_iter().filter(|(.., at)| now - *at < WEEK) {
        // An id that starts with `#` is unique only within its file.
        let id = if id.starts_with('#') { format!("{file}{id}") } else { id };
        let upsert =
            "INSERT INTO spend VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET tokens = max(tokens, ?3)";
        run(upsert, params![id, file, tokens.cast_signed(), at.timestamp_millis()])?;
    }
    for (milestone, at, text) in found.milestones {
        if parent.is_none() && now - at < WEEK {
            let values = params![file, milestone as i64, at.timestamp_millis(), text];
            run("INSERT OR IGNORE INTO deeds VALUES (?, ?, ?, ?)", values)?;
        }
    }
    Ok(file)
}
