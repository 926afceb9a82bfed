//! Erases the data of deleted transcripts from the index, so that no bytes of it remain in the index's files.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Transaction, TransactionBehavior};

use super::{CHUNK_BITS, FILE, Index, rows};
use crate::agents::storage;

/// The value of `PRAGMA user_version` while the file holds no deleted data. A purge that crashes is thus run again.
const CLEAN: u32 = 1;

impl Index {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Removes deleted or replaced transcripts from the index, without reading any transcript.
    pub fn forget_deleted(&mut self) -> Result<()> {
        let store = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (path, row) in rows(&store)? {
            if storage::stamp(Path::new(&path)).is_none_or(|stamp| row.is_replaced_by(&stamp)) {
                forget(&store, row.id)?;
            }
        }
        store.commit()?;
        self.purge()
    }

    /// Erases deleted words, which a `DELETE` leaves in FTS5's segments, in free pages and in the write-ahead log.
    pub(super) fn purge(&mut self) -> Result<()> {
        let connection = &self.connection;
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
        if pragma("user_version")? == CLEAN {
            return Ok(());
        }
        let changes_by_others = pragma("data_version")?;
        connection.execute_batch("INSERT INTO words (words) VALUES ('optimize'); VACUUM")?;
        let is_busy: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        // Another process may have deleted more rows in the meantime.
        let store = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        if !is_busy && pragma("data_version")? == changes_by_others {
            store.pragma_update(None, "user_version", CLEAN)?;
        }
        Ok(store.commit()?)
    }
}

pub(super) fn forget(store: &Transaction<'_>, file: i64) -> rusqlite::Result<()> {
    store.pragma_update(None, "user_version", 0)?;
    store.execute(
        "DELETE FROM words WHERE rowid >= ? AND rowid < ?",
        [file << CHUNK_BITS, (file + 1) << CHUNK_BITS],
    )?;
    ["files WHERE id", "spend WHERE file", "deeds WHERE file", "summaries WHERE file"]
        .iter()
        .try_for_each(|rows| store.execute(&format!("DELETE FROM {rows} = ?"), [file]).map(drop))
}
