//! The store: ostler's own state, in SQLite. Any number of dashboards, commands and hooks share it.

pub mod answers;
pub mod approved_plan;
mod cycles;
mod file_reading;
mod folder;
mod fresh_reviews;
pub mod gates;
mod inbox_marks;
pub mod instructions;
mod lifecycle;
pub mod new_sessions;
mod plan_comments;
mod pull_requests;
pub mod queue;
mod quotas;
pub mod requests;
pub mod verifications;
pub mod worktrees;

use std::fs;
use std::io;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use chrono::{DateTime, TimeDelta};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use rusqlite::{OptionalExtension, Params, Row};
use serde::de::DeserializeOwned;

use crate::domain::Time;
pub use folder::Folder;
pub use inbox_marks::InboxMark;

/// The schema version is the number of these migrations that have been applied.
const MIGRATIONS: [&str; 10] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
    include_str!("migrations/6.sql"),
    include_str!("migrations/7.sql"),
    include_str!("migrations/8.sql"),
    include_str!("migrations/9.sql"),
    include_str!("migrations/10.sql"),
];
/// How long a write waits for another writer to finish.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);
/// There is room for every query, so that each is prepared only once.
const CACHED_STATEMENTS: usize = 64;
/// Tables whose rows only matter while their session is live. The rows are kept for `RETENTION`.
const SHORT_LIVED_TABLES: &[&str] = &[
    "dialogs",
    "notes",
    "marks",
    "alerts",
    "hooked",
    "asks",
    "versions",
    "deeds",
    "sightings",
    "partings",
    "queue_turns",
    "interrupts",
    "heard",
    "standings",
    "fresh_reviews",
    "pull_requests",
    "upstreams",
    "lifts",
    "verifications",
    "read_files",
    "looks",
];
const RETENTION: TimeDelta = TimeDelta::days(90);

/// How long the rows that record what the user decided or saw are kept.
const RECORD_RETENTION: TimeDelta = TimeDelta::days(730);

pub struct Store {
    connection: Connection,
    folder: Folder,
    /// Whether opening the store migrated it to a version that an older ostler refuses.
    pub was_upgraded: bool,
}

impl Store {
    /// Creates the store if it does not exist. An unusable store is left unchanged.
    pub fn open(folder: &Folder) -> Result<Self> {
        let path = folder.database();
        if !path.exists() {
            Self::create(folder)
                .with_context(|| format!("cannot create the store in {}", folder.0.display()))?;
        }
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            ensure!(path.is_file(), "{} is not a regular file; move it aside", path.display());
            let mut connection = Connection::open_with_flags(&path, flags)?;
            connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
            connection.busy_timeout(BUSY_TIMEOUT)?;
            // The text of a deleted request must not stay readable in a free page.
            connection.pragma_update(None, "secure_delete", true)?;
            let was_upgraded = migrate(&mut connection)?;
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(Self { connection, folder: folder.clone(), was_upgraded })
        };
        open().map_err(|error| explain(error, folder))
    }

    /// Creates the database atomically, because changing the journal mode does not wait for other processes.
    fn create(folder: &Folder) -> Result<()> {
        folder.create()?;
        let draft = tempfile::NamedTempFile::new_in(&folder.0)?;
        let mut connection = Connection::open(draft.path())?;
        migrate(&mut connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        drop(connection);
        match draft.persist_noclobber(folder.database()) {
            Err(error) if error.error.kind() != io::ErrorKind::AlreadyExists => Err(error.error.into()),
            _ => Ok(()),
        }
    }

    /// Checks the integrity of the whole database, and that the write lock can be taken.
    pub fn check(&mut self) -> Result<()> {
        let verdict: String = self
            .write_without_notifying(|store| store.query_row("PRAGMA quick_check", [], |row| row.get(0)))?;
        ensure!(verdict == "ok", damaged(&self.folder));
        Ok(())
    }

    /// Deletes expired rows and copies. Text that the user wrote but never sent is kept.
    pub fn prune(&mut self, now: Time) -> Result<()> {
        for copy in fs::read_dir(self.folder.copies()).into_iter().flatten().flatten() {
            let written = copy.metadata().and_then(|file| file.modified());
            if written.is_ok_and(|written| now - Time::from(written) > RETENTION) {
                let _ = fs::remove_file(copy.path());
            }
        }
        self.write_without_notifying(|store| {
            for table in ["answers", "locks", "seen", "sizes", "cycles", "names", "adoption_replies", "flags"] {
                store.execute(&format!("DELETE FROM {table} WHERE at < ?"), [millis(now - RECORD_RETENTION)])?;
            }
            let known = "SELECT session FROM sightings UNION SELECT session FROM versions UNION SELECT session FROM answers";
            store.execute(&format!("DELETE FROM comments WHERE is_sent AND session NOT IN ({known})"), [])?;
            SHORT_LIVED_TABLES.iter().try_for_each(|table| {
                store.execute(&format!("DELETE FROM {table} WHERE at < ?"), [millis(now - RETENTION)]).map(drop)
            })
        })
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection).map_err(|error| explain(error.into(), &self.folder))
    }

    /// The first row of a query.
    fn row<T>(
        &self,
        query: &str,
        values: impl Params,
        parse: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.read(|store| store.prepare_cached(query)?.query_row(values, parse).optional())
    }

    fn rows<T, C: FromIterator<T>>(
        &self,
        query: &str,
        values: impl Params,
        parse: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<C> {
        self.read(|store| store.prepare_cached(query)?.query_map(values, parse)?.collect())
    }

    fn exists(&self, query: &str, values: impl Params) -> Result<bool> {
        self.read(|store| store.prepare_cached(query)?.exists(values))
    }

    fn execute(&mut self, statement: &str, values: impl Params) -> Result<()> {
        self.write(|store| store.execute(statement, values).map(drop))
    }

    fn execute_without_notifying(&mut self, statement: &str, values: impl Params) -> Result<()> {
        self.write_without_notifying(|store| store.execute(statement, values).map(drop))
    }

    fn write<T>(&mut self, change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let result = self.write_without_notifying(change)?;
        // If this write fails, other processes find the change at their next poll.
        let _ = fs::write(self.folder.signals().join("changed"), "\n");
        Ok(result)
    }

    /// A write that survives a power cut, for records that are needed to recover from the file changes that follow.
    fn write_durably<T>(
        &mut self,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.connection.pragma_update(None, "synchronous", "FULL")?;
        let result = self.write_without_notifying(change);
        self.connection.pragma_update(None, "synchronous", "NORMAL")?;
        result
    }

    /// A write that does not notify other processes.
    fn write_without_notifying<T>(
        &mut self,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let transact = || -> Result<T> {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // A newer ostler may have migrated the store since it was opened.
            schema(&transaction)?;
            let result = change(&transaction)?;
            transaction.commit()?;
            Ok(result)
        };
        transact().map_err(|error| explain(error, &self.folder))
    }
}

fn schema(connection: &Connection) -> Result<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let (known, path) = (MIGRATIONS.len(), connection.path().unwrap_or_default());
    ensure!(
        version <= known,
        "{path} has version {version}, and this ostler knows only {known}; upgrade ostler"
    );
    Ok(version)
}

/// Returns whether the schema was out of date.
fn migrate(connection: &mut Connection) -> Result<bool> {
    if schema(connection)? == MIGRATIONS.len() {
        return Ok(false);
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &MIGRATIONS[schema(&transaction)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    transaction.commit()?;
    Ok(true)
}

fn damaged(folder: &Folder) -> Error {
    anyhow!(
        "the database is damaged; move {} aside, and ostler starts a new one",
        folder.database().display()
    )
}

/// Says what is wrong, with the database's path and the fix.
fn explain(error: Error, folder: &Folder) -> Error {
    let database = folder.database();
    let path = database.display();
    let cause = match error.downcast_ref::<rusqlite::Error>().map(rusqlite::Error::sqlite_error_code) {
        Some(Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)) => {
            anyhow!("the database is locked; close the program that has {path} open")
        }
        Some(Some(ErrorCode::DiskFull)) => anyhow!("the disk is full; make room for {path}"),
        Some(Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => damaged(folder),
        Some(_) => anyhow!("{error}; check the permissions and the disk of {path}, or move it aside"),
        None => error,
    };
    cause.context("ostler's store cannot be used")
}

/// For a column that ostler can do without. What another version wrote in another form counts as missing.
fn from_json<T: DeserializeOwned>(json: Option<String>) -> Option<T> {
    serde_json::from_str(&json?).ok()
}

fn millis(time: Time) -> i64 {
    time.timestamp_millis()
}

fn time(millis: i64) -> Time {
    DateTime::from_timestamp_millis(millis).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_named() {
        let root = tempfile::tempdir().unwrap();
        let mut store = Store::open(&Folder::from(root.path())).unwrap();
        store.connection.pragma_update(None, "max_page_count", 1).unwrap();
        let error = store.keep_draft("a", &"x".repeat(100_000)).unwrap_err();
        let fix = format!("the disk is full; make room for {}", store.folder.database().display());
        assert!(format!("{error:#}").contains(&fix), "{error:#}");
    }
}
