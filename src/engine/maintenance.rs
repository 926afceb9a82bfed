//! Periodic tasks, such as removing deleted text from ostler's own files, whether or not the user opens history.

use chrono::TimeDelta;

use super::instructions::undo_log::recover_changes;
use super::{Context, Done, Effect, Task};
use crate::agents::fold_cache::FoldCache;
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
        if cx.published.is_none() {
            return;
        }
        let is_due = |last: &mut Option<Time>, interval| {
            let is_due = last.is_none_or(|last| (cx.now - last).abs() >= interval);
            if is_due {
                *last = Some(cx.now);
            }
            is_due
        };
        if is_due(&mut self.last_purge, PURGE_INTERVAL) {
            effects.push(cx.job(Task::Purge));
        }
        if is_due(&mut self.last_maintenance, TimeDelta::days(1)) {
            cx.store.write_if_healthy(|store| store.prune(cx.now));
            effects.push(cx.job(Task::Recover));
        }
    }
}

/// Finishes what a crash or an upgrade left half done.
pub fn recover(cx: &mut Context) -> Done {
    cx.store.refresh_connection(cx.now);
    recover_changes(cx);
    // If this fails, `doctor` reports the outdated copy of the program.
    let _ = cx.config.mailboxes.is_none().then(|| setup::follow_upgrade(&cx.config));
    Done::Nothing
}

/// Errors are ignored: the next purge retries, and each file's errors are reported where it is used.
pub fn purge(cx: &Context) -> Done {
    let (cache, state) = (&cx.config.cache, &cx.store.folder);
    FoldCache::new(cache).sweep();
    let _ = Index::exists(cache).then(|| Index::open(cache).and_then(|mut index| index.forget_deleted()));
    let _ = state.database().exists().then(|| Store::open(state).and_then(|mut store| store.purge(cx.now)));
    Done::Nothing
}
