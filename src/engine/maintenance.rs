//! Periodic tasks, such as removing deleted text from ostler's own files, whether or not the user opens history.

use chrono::TimeDelta;

use super::instructions::undo_log::recover_changes;
use super::{Context, Done, Effect};
use crate::domain::Time;
use crate::index::Index;
use crate::setup;
use crate::store::Store;

const PURGE_INTERVAL: TimeDelta = TimeDelta::minutes(10);

#[derive(Default)]
pub struct Maintenance {
    last_maintenance: Option<Time>,
    last_purge: Option<Time>,
}

impl Maintenance {
    /// Runs the periodic tasks of a long-running process.
    pub fn run(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        // Skip the tasks until the first snapshot is published, so that they do not delay it.
        let Some(snapshot) = cx.published.clone() else { return };
        if self.last_maintenance.is_none_or(|last| (cx.now - last).abs() >= TimeDelta::days(1)) {
            self.last_maintenance = Some(cx.now);
            cx.store.write_if_healthy(|store| store.prune(cx.now));
            recover_changes(cx);
            // If this fails, `doctor` reports the outdated copy of the program.
            let _ = cx.config.mailboxes.is_none().then(|| setup::follow_upgrade(&cx.config));
        }
        self.purge_if_due(cx, effects);
        for held in snapshot.decisions.iter().filter(|decision| decision.hides_dialog()) {
            effects.push(Effect::WakeAt(cx.now + TimeDelta::seconds(1)));
            if cx.is_in_front(&held.session) {
                // If this fails, the hook still times out within a minute.
                let _ = cx.hand_back(held);
            }
        }
    }

    fn purge_if_due(&mut self, cx: &Context, effects: &mut Vec<Effect>) {
        if self.last_purge.is_some_and(|last| (cx.now - last).abs() < PURGE_INTERVAL) {
            return;
        }
        self.last_purge = Some(cx.now);
        let (cache, state, now) = (cx.config.cache.clone(), cx.store.folder.clone(), cx.now);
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
