//! Removes deleted text from ostler's own files, whether or not the user opens history.

use chrono::TimeDelta;

use super::{Done, Effect, Engine};
use crate::domain::Time;
use crate::index::Index;
use crate::store::Store;

const PURGE_INTERVAL: TimeDelta = TimeDelta::minutes(10);

impl Engine {
    pub(super) fn purge_if_due(&mut self, now: Time, effects: &mut Vec<Effect>) {
        if self.last_purge.is_some_and(|last| (now - last).abs() < PURGE_INTERVAL) {
            return;
        }
        self.last_purge = Some(now);
        let (cache, state) = (self.config.cache.clone(), self.store.folder.clone());
        let (has_index, has_store) = (Index::exists(&cache), state.database().exists());
        if !has_index && !has_store {
            return;
        }
        effects.push(Effect::Run(Box::new(move || {
            // Errors are ignored: the next purge retries, and each file's errors are reported where it is used.
            let _ = has_index.then(|| Index::open(&cache).and_then(|mut index| index.forget_deleted()));
            let _ = has_store.then(|| Store::open(&state).and_then(|mut store| store.purge(now)));
            Done::Purged
        })));
    }
}
