//! The engine's handle to the store. A store error is reported as a problem, and blocks nothing else.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use chrono::TimeDelta;

use crate::domain::Time;
use crate::domain::snapshot::Problem;
use crate::store::answers::CallLocation;
use crate::store::{Folder, Store};
use crate::system::files::Stamp;

/// Each attempt on a locked store blocks, so there is a pause between attempts.
const RETRY_DELAY: TimeDelta = TimeDelta::seconds(5);

pub struct StoreHandle {
    pub folder: Folder,
    /// The open store, with the device and inode of its file.
    store: Option<(Store, (u64, u64))>,
    fault: Option<(String, Time)>,
    now: Time,
    /// Cached call summaries, read from transcripts for the answers that were last shown.
    pub call_summaries: HashMap<CallLocation, Option<String>>,
}

impl StoreHandle {
    pub fn new(folder: Folder) -> Self {
        Self { folder, store: None, fault: None, now: Time::default(), call_summaries: HashMap::new() }
    }

    /// Opens the store if it exists, and closes it if its file was moved or replaced.
    pub fn refresh_connection(&mut self, now: Time) {
        self.now = now;
        let identity = Stamp::of(&self.folder.database()).map(|stamp| stamp.identity);
        self.store.take_if(|(_, known)| Some(*known) != identity);
        let was_faulty = self.fault.take_if(|(_, at)| (now - *at).abs() >= RETRY_DELAY).is_some();
        if identity.is_some() && self.fault.is_none() {
            // Both calls record their error for `problem` to report.
            let _ = if was_faulty { self.write(|store| store.prune(now)) } else { self.open().map(drop) };
        }
    }

    /// Returns `true` once after the store was migrated to a newer version.
    pub fn take_upgrade(&mut self) -> bool {
        self.store.as_mut().is_some_and(|(store, _)| std::mem::take(&mut store.was_upgraded))
    }

    fn open(&mut self) -> Result<&mut Store> {
        if self.store.is_none() {
            let store = Store::open(&self.folder).inspect_err(|error| self.note(error))?;
            self.store = Stamp::of(&self.folder.database()).map(|stamp| (store, stamp.identity));
        }
        self.store.as_mut().map(|(store, _)| store).ok_or_else(|| anyhow!("ostler's store was removed"))
    }

    fn note(&mut self, error: &anyhow::Error) {
        self.fault = Some((format!("{error:#}"), self.now));
    }

    /// Returns the default value if there is no store or the query fails.
    pub fn read<T: Default>(&mut self, query: impl FnOnce(&Store) -> Result<T>) -> T {
        let Some((store, _)) = &self.store else { return T::default() };
        query(store).unwrap_or_else(|error| {
            self.note(&error);
            self.store = None;
            T::default()
        })
    }

    /// Creates the store if it does not exist.
    pub fn write<T>(&mut self, change: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let result = self.open().and_then(change);
        match &result {
            Ok(_) => self.fault = None,
            Err(error) => self.note(error),
        }
        result
    }

    /// Skips the write if the store failed recently. Use it for writes that the user is not waiting for.
    pub fn write_if_healthy<T>(&mut self, change: impl FnOnce(&mut Store) -> Result<T>) -> Option<T> {
        self.fault.is_none().then(|| self.write(change).ok())?
    }

    pub fn problem(&self) -> Option<Problem> {
        self.fault.as_ref().map(|(fault, _)| Problem::new(self.folder.database(), fault))
    }
}
