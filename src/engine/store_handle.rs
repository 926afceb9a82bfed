//! The engine's handle to the store. A store error is reported as a problem, and blocks nothing else.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result};
use chrono::TimeDelta;

use crate::agents::records;
use crate::domain::Time;
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::problem::Problem;
use crate::domain::session::event::Event;
use crate::store::answers::{CallLocation, StoredAnswer};
use crate::store::{Folder, Store};
use crate::system::files::Stamp;

/// Each attempt on a locked store blocks, so there is a pause between attempts.
const RETRY_DELAY: TimeDelta = TimeDelta::seconds(5);

/// The device and inode of a file.
type Identity = (u64, u64);

pub struct StoreHandle {
    pub folder: Folder,
    store: RefCell<Option<(Store, Identity)>>,
    /// A read that fails also records its error and closes the store, so both fields are cells.
    fault: RefCell<Option<(String, Time)>>,
    now: Time,
    /// Cached call summaries, read from transcripts for the answers that were last shown.
    call_summaries: HashMap<CallLocation, Option<String>>,
}

impl StoreHandle {
    pub fn new(folder: Folder) -> Self {
        let (store, fault) = Default::default();
        Self { folder, store, fault, now: Time::default(), call_summaries: HashMap::new() }
    }

    /// Opens the store if it exists, and closes it if its file was moved or replaced.
    pub fn refresh_connection(&mut self, now: Time) {
        self.now = now;
        let identity = Stamp::of(&self.folder.database()).map(|stamp| stamp.identity);
        self.store.get_mut().take_if(|(_, known)| Some(*known) != identity);
        let was_faulty = self.fault.get_mut().take_if(|(_, at)| (now - *at).abs() >= RETRY_DELAY).is_some();
        if identity.is_some() && self.fault.get_mut().is_none() {
            // Both calls record their error for `problem` to report.
            let _ = if was_faulty { self.write(|store| store.prune(now)) } else { self.open().map(drop) };
        }
    }

    /// Returns `true` once after the store was migrated to a newer version.
    pub fn take_upgrade(&mut self) -> bool {
        self.store.get_mut().as_mut().is_some_and(|(store, _)| std::mem::take(&mut store.was_upgraded))
    }

    fn open(&mut self) -> Result<&mut Store> {
        if self.store.get_mut().is_none() {
            let store = Store::open(&self.folder).inspect_err(|error| self.note(error))?;
            *self.store.get_mut() = Stamp::of(&self.folder.database()).map(|stamp| (store, stamp.identity));
        }
        let (store, _) = self.store.get_mut().as_mut().context("ostler's store was removed")?;
        Ok(store)
    }

    fn note(&self, error: &anyhow::Error) {
        self.fault.replace(Some((format!("{error:#}"), self.now)));
    }

    /// Returns the default value if there is no store or the query fails.
    pub fn read<T: Default>(&self, query: impl FnOnce(&Store) -> Result<T>) -> T {
        let result = self.store.borrow().as_ref().map_or_else(|| Ok(T::default()), |(store, _)| query(store));
        result.unwrap_or_else(|error| {
            self.note(&error);
            self.store.take();
            T::default()
        })
    }

    /// Creates the store if it does not exist.
    pub fn write<T>(&mut self, change: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let result = self.open().and_then(change);
        match &result {
            Ok(_) => *self.fault.get_mut() = None,
            Err(error) => self.note(error),
        }
        result
    }

    /// Skips the write if the store failed recently. Use it for writes that the user is not waiting for.
    pub fn write_if_healthy<T>(&mut self, change: impl FnOnce(&mut Store) -> Result<T>) -> Option<T> {
        self.fault.get_mut().is_none().then(|| self.write(change).ok())?
    }

    pub fn problem(&self) -> Option<Problem> {
        self.fault.borrow().as_ref().map(|(fault, _)| Problem::new(self.folder.database(), fault))
    }

    /// Returns a session's answers for display, each with its full command if the transcript still has it.
    pub fn answers_in_full(&mut self, session: &SessionKey) -> Vec<StoredAnswer> {
        let mut answers = self.read(|store| store.answers(&session.stored()));
        let mut known = std::mem::take(&mut self.call_summaries);
        for StoredAnswer { description, call, .. } in &mut answers {
            let Some(call) = call else { continue };
            let summary = known.remove(call).unwrap_or_else(|| read_summary(session.home.agent, call));
            if let Some(summary) = &summary {
                *description =
                    description.replacen(&format!(": {}", call.stand_in), &format!(": {summary}"), 1);
            }
            self.call_summaries.insert(call.clone(), summary);
        }
        answers
    }
}

fn read_summary(agent: Agent, call: &CallLocation) -> Option<String> {
    let path = call.transcript.as_ref();
    let label = || {
        records::at(agent, path, call.offset).ok()?.into_iter().find_map(|(event, _)| match event {
            Event::CallBegan(began) if began.id == call.id => Some(began.label),
            _ => None,
        })
    };
    records::request(agent, path, call.offset, &call.id).map(|request| request.summary()).or_else(label)
}
