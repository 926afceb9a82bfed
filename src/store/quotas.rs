//! The latest quota usage of each account.

use std::path::Path;

use anyhow::Result;
use rusqlite::params;

use super::{Store, millis, time};
use crate::domain::Time;
use crate::domain::identity::Home;
use crate::domain::session::quota::{Quota, QuotaWindow};

impl Store {
    /// An idle session repeats the last figures that it received. So figures count as an update only if they differ
    /// from the session's previous ones or, in its first report, if they are higher or belong to a later window.
    pub fn record_quota(
        &mut self,
        home: &Path,
        session: &str,
        windows: &[QuotaWindow],
        at: Time,
    ) -> Result<()> {
        let figures = serde_json::to_string(windows)?;
        let last: Option<String> =
            self.row("SELECT figures FROM heard WHERE session = ?", [session], |row| row.get(0))?;
        if last.as_ref() == Some(&figures) {
            return Ok(());
        }
        self.write_without_notifying(|store| {
            store.execute("REPLACE INTO heard VALUES (?, ?, ?)", params![session, figures, millis(at)])
        })?;
        self.keep_quota(home, windows, at, last.is_some())
    }

    /// Stores figures that are known to be current at `at`.
    pub fn note_quota(&mut self, home: &Path, windows: &[QuotaWindow], at: Time) -> Result<()> {
        self.keep_quota(home, windows, at, true)
    }

    fn keep_quota(&mut self, home: &Path, windows: &[QuotaWindow], at: Time, is_dated: bool) -> Result<()> {
        let upsert = "INSERT INTO quotas VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET used_percent = ?3, resets_at = ?4, at = ?5
            WHERE iif(?6, ?5 >= at, coalesce(?4 > resets_at + 600000 OR (abs(?4 - resets_at) <= 600000 AND ?3 > used_percent), ?3 != used_percent))";
        self.write_without_notifying(|store| {
            for window in windows {
                let (minutes, resets_at) = (window.minutes.cast_signed(), window.resets_at.map(millis));
                let values =
                    (home.to_string_lossy(), minutes, window.used_percent, resets_at, millis(at), is_dated);
                store.execute(upsert, values)?;
            }
            Ok(())
        })
    }

    pub fn quota(&self, home: &Home) -> Result<Option<Quota>> {
        let query = "SELECT minutes, used_percent, resets_at, at FROM quotas WHERE home = ? ORDER BY minutes";
        let (windows, times): (Vec<_>, Vec<_>) = self.rows(query, [home.path.to_string_lossy()], |row| {
            let window = QuotaWindow {
                minutes: row.get::<_, i64>(0)?.cast_unsigned(),
                used_percent: row.get(1)?,
                resets_at: row.get::<_, Option<i64>>(2)?.map(time),
            };
            Ok((window, time(row.get(3)?)))
        })?;
        Ok(times.into_iter().max().map(|as_of| Quota { home: home.clone(), windows, as_of: Some(as_of) }))
    }
}
