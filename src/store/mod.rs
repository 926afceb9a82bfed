//! The store: ostler's own state, in SQLite. Any number of dashboards, commands and hooks share it.

pub mod answers;
pub mod approved_plan;
mod cycles;
mod folder;
pub mod gates;
mod inbox_marks;
pub mod instructions;
mod lifecycle;
mod plan_comments;
mod quotas;
pub mod requests;

use std::fs;
use std::io;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use chrono::{DateTime, TimeDelta};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use crate::domain::Time;
pub use folder::Folder;
pub use inbox_marks::InboxMark;

/// The schema version is the number of these migrations that have been applied.
const MIGRATIONS: [&str; 8] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
    include_str!("migrations/6.sql"),
    include_str!("migrations/7.sql"),
    include_str!("migrations/8.sql"),
];
/// How long a write waits for another writer to finish.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);
/// Tables whose rows only matter while their session is live. The rows are kept for `RETENTION`.
const SHORT_LIVED_TABLES: [&str; 13] = [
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
    "heard",
    "standings",
    "lifts",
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
        if !folder.database().exists() {
            Self::create(folder)
                .with_context(|| format!("cannot create the store in {}", folder.0.display()))?;
        }
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            ensure!(folder.database().is_file(), "it is not a regular file");
            let mut connection = Connection::open_with_flags(folder.database(), flags)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            // The text of a deleted request must not stay readable in a free page.
            connection.pragma_update(None, "secure_delete", true)?;
            let was_upgraded = migrate(&mut connection)?;
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(Self { connection, folder: folder.clone(), was_upgraded })
        };
        open().map_err(explain)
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
        ensure!(verdict == "ok", damaged());
        Ok(())
    }

    /// Deletes expired rows and copies. Text that the user wrote but never sent is kept.
    pub fn prune(&mut self, now: Time) -> Result<()> {
        let is_old = |copy: &fs::DirEntry| {
            copy.metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|written| now - Time::from(written) > RETENTION)
        };
        fs::read_dir(self.folder.copies())
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_old)
            .for_each(|copy| drop(fs::remove_file(copy.path())));
        self.write_without_notifying(|store| {
            for table in ["answers", "locks", "seen", "sizes", "cycles", "flags"] {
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
        query(&self.connection).map_err(|error| explain(error.into()))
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
        transact().map_err(explain)
    }
}

fn schema(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len();
    ensure!(
        version as usize <= known,
        "it is of version {version}, and this ostler knows only {known}; upgrade ostler"
    );
    Ok(version as usize)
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
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()?;
    Ok(true)
}

fn damaged() -> Error {
    anyhow!("it is damaged; move it aside, and ostler starts a new one")
}

fn explain(error: Error) -> Error {
    let cause = match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            anyhow!("it is locked; close the program that has it open")
        }
        Some(ErrorCode::DiskFull) => anyhow!("the disk is full; make some room"),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(),
        _ => error,
    };
    cause.context("ostler's store cannot be used")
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
        assert!(format!("{error:#}").contains("the disk is full"), "{error:#}");
    }
}
