//! Every query of OpenCode's database. It is opened read-only, and is never copied.
//!
//! Other tables hold credentials, so only these are read: `session`, `message`, `part`, `event` and `event_sequence`.
//! A session's transcript has the path `opencode.db/ID`, and its records are its rows in `event`.

use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use chrono::{DateTime, SecondsFormat};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, params};

use crate::agents::json::Object;
use crate::domain::Time;
use crate::system::files::Stamp;
use crate::system::table::{ROW, Table};

const FILE: &str = "opencode.db";
/// A reader waits only while OpenCode recovers or closes its write-ahead log.
const BUSY_TIMEOUT: Duration = Duration::from_millis(200);
/// The most parents that are followed. There is a limit because they could form a loop.
const MAX_DEPTH: usize = 16;

/// A connection, with the path and the identity of its file.
type Open = (PathBuf, (u64, u64), Rc<Connection>);

thread_local! {
    /// Opening reads the whole schema, so each thread keeps its connections.
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Debug, Default)]
pub struct Database(PathBuf);

pub struct SessionRow {
    pub id: String,
    parent: Option<String>,
    pub folder: PathBuf,
    pub title: Option<String>,
    pub created: Time,
    /// The name of the plan's file, in the experimental plan mode.
    pub plan_name: String,
}

/// One request to the model.
pub struct Reply {
    pub id: String,
    pub began: Time,
    pub is_complete: bool,
    pub model: String,
}

impl Database {
    pub fn in_home(home: &Path) -> Self {
        Self(home.join(FILE))
    }

    /// The database and the session that a transcript's path names.
    pub fn of_transcript(path: &Path) -> Option<(Self, &str)> {
        let file = path.parent().filter(|file| file.ends_with(FILE))?;
        Some((Self(file.to_owned()), path.file_name()?.to_str()?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn transcript(&self, session: &str) -> PathBuf {
        self.0.join(session)
    }

    fn connect(&self) -> io::Result<(Rc<Connection>, Stamp)> {
        let metadata = self.0.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
        }
        let stamp = Stamp::from(&metadata);
        OPEN.with_borrow_mut(|open| {
            open.retain(|(path, identity, _)| *path != self.0 || *identity == stamp.identity);
            if let Some((.., connection)) = open.iter().find(|(path, ..)| *path == self.0) {
                return Ok((Rc::clone(connection), stamp));
            }
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Rc::new(Connection::open_with_flags(&self.0, flags).map_err(io::Error::other)?);
            connection.busy_timeout(BUSY_TIMEOUT).map_err(io::Error::other)?;
            // Each page is read once, so a large cache would only take memory.
            connection.pragma_update(None, "cache_size", 64).map_err(io::Error::other)?;
            open.push((self.0.clone(), stamp.identity, Rc::clone(&connection)));
            Ok((connection, stamp))
        })
    }

    fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> io::Result<Vec<T>> {
        let (connection, _) = self.connect()?;
        let mut query = connection.prepare_cached(sql).map_err(io::Error::other)?;
        query.query_map(values, read).and_then(Iterator::collect).map_err(io::Error::other)
    }

    fn texts(&self, sql: &str, values: impl Params) -> io::Result<Vec<String>> {
        self.all(sql, values, |row| row.get(0))
    }

    /// Fails if the database exists, and does not have the form that ostler reads.
    pub fn check(&self) -> io::Result<()> {
        let sql = "SELECT id FROM session JOIN event_sequence ON aggregate_id = id LIMIT 1";
        self.texts(sql, []).map(drop).or_else(|error| if self.0.exists() { Err(error) } else { Ok(()) })
    }

    pub fn session_ids(&self) -> io::Result<Vec<String>> {
        self.texts("SELECT id FROM session JOIN event_sequence ON aggregate_id = id", [])
    }

    pub fn session(&self, id: &str) -> Option<SessionRow> {
        let sql = "SELECT parent_id, directory, time_created, slug, title FROM session WHERE id = ?";
        let read = |row: &Row<'_>| {
            let (parent, folder, millis, slug, title): (_, String, i64, String, String) = row.try_into()?;
            let (created, plan_name) =
                (DateTime::from_timestamp_millis(millis).unwrap_or_default(), format!("{millis}-{slug}.md"));
            let title = Some(title).filter(|title| is_title(title));
            Ok(SessionRow { id: id.to_owned(), parent, folder: folder.into(), plan_name, title, created })
        };
        self.all(sql, [id], read).ok()?.pop()
    }

    /// The user's session that this session is, or is a subagent of.
    pub fn root(&self, id: &str) -> Option<SessionRow> {
        std::iter::successors(self.session(id), |row| self.session(row.parent.as_ref()?))
            .take(MAX_DEPTH)
            .last()
    }

    /// The user's sessions that have changed since `since`, in one folder or in all, the latest first.
    pub fn changed_since(&self, since: Time, folder: Option<&Path>) -> Vec<String> {
        let sql = "SELECT id FROM session WHERE parent_id IS NULL AND time_updated >= ?1 \
                   AND directory = coalesce(?2, directory) ORDER BY time_updated DESC LIMIT 50";
        self.texts(sql, params![since.timestamp_millis(), folder.map(Path::to_string_lossy)])
            .unwrap_or_default()
    }

    /// The id and the data of the session's newest message in this role.
    pub fn last_message(&self, session: &str, role: &str) -> Option<(String, String)> {
        let sql = "SELECT id, data FROM message WHERE session_id = ? AND json_extract(data, '$.role') = ? \
                   ORDER BY time_created DESC, id DESC LIMIT 1";
        self.all(sql, [session, role], |row| row.try_into()).ok()?.pop()
    }

    pub fn last_reply(&self, session: &str) -> Option<Reply> {
        let (id, data) = self.last_message(session, "assistant")?;
        let message = Object::of(&data);
        let time = message.object("time");
        Some(Reply {
            id,
            began: time.get("created").epoch_millis()?,
            is_complete: time.get("completed").exists(),
            model: model_of(&message),
        })
    }

    /// The data of a message's parts of one type, in order.
    pub fn parts(&self, message: &str, kind: &str) -> Vec<String> {
        let sql =
            "SELECT data FROM part WHERE message_id = ? AND json_extract(data, '$.type') = ? ORDER BY id";
        self.texts(sql, [message, kind]).unwrap_or_default()
    }
}

/// Whether the text is a real title, and not the one that every session starts with.
pub fn is_title(text: &str) -> bool {
    !text.is_empty() && !["New session - ", "Child session - "].iter().any(|own| text.starts_with(own))
}

/// The model of an assistant's message, as `--model` takes it.
pub fn model_of(message: &Object<'_>) -> String {
    format!("{}/{}", message.str("providerID"), message.str("modelID"))
}

/// The `event` table, as one log for each session.
#[derive(Debug)]
pub struct Events;

fn locate(path: &Path) -> io::Result<(Database, &str)> {
    Database::of_transcript(path).ok_or_else(|| io::ErrorKind::NotFound.into())
}

impl Table for Events {
    fn holds(&self, path: &Path) -> bool {
        path.parent().is_some_and(|file| file.ends_with(FILE))
    }

    fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        let (database, session) = locate(path)?;
        let (connection, stamp) = database.connect()?;
        let last: Option<u32> = connection
            .prepare_cached("SELECT seq FROM event_sequence WHERE aggregate_id = ?")
            .and_then(|mut query| query.query_row([session], |row| row.get(0)).optional())
            .map_err(io::Error::other)?;
        let last = last.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "there is no such session"))?;
        Ok(stamp.of_log((u64::from(last) + 1) * ROW))
    }

    fn modified(&self, path: &Path) -> Option<Time> {
        let (database, session) = Database::of_transcript(path)?;
        let times =
            database.all("SELECT time_updated FROM session WHERE id = ?", [session], |row| row.get(0));
        DateTime::from_timestamp_millis(times.ok()?.pop()?)
    }

    fn rows(
        &self,
        path: &Path,
        first: u64,
        each: &mut dyn FnMut(u64, &str) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let (database, session) = locate(path)?;
        let (connection, _) = database.connect()?;
        let mut read = || -> rusqlite::Result<()> {
            let mut query = connection.prepare_cached(
                "SELECT seq, type, data FROM event WHERE aggregate_id = ? AND seq >= ? ORDER BY seq",
            )?;
            let mut rows = query.query(params![session, first])?;
            while let Some(row) = rows.next()? {
                let text = |column| {
                    row.get_ref(column)
                        .map(|value| String::from_utf8_lossy(value.as_bytes().unwrap_or_default()))
                };
                if each(row.get::<_, u32>(0)?.into(), &record(&text(1)?, &text(2)?)).is_break() {
                    break;
                }
            }
            Ok(())
        };
        read().map_err(io::Error::other)
    }
}

/// A row as one line of JSON, with the `timestamp` that every agent's records have.
fn record(kind: &str, data: &str) -> String {
    let fields = Object::of(data);
    let of_info = || {
        let times = fields.object("info").object("time");
        ["completed", "updated", "created"].into_iter().find_map(|name| times.get(name).epoch_millis())
    };
    let at = fields.get("time").epoch_millis().or_else(of_info);
    let at = serde_json::json!(at.map(|at| at.to_rfc3339_opts(SecondsFormat::Millis, true)));
    format!(r#"{{"type":{},"timestamp":{at},"data":{data}}}"#, serde_json::json!(kind))
}
