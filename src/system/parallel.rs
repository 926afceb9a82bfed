//! Shares work among the cores.

use std::sync::Mutex;
use std::{iter, panic, thread};

use super::mutex::lock;

/// The work is mostly reading files, which gains little from more threads.
const MOST_THREADS: usize = 8;

/// Returns each item's result, in the items' order. The caller's thread works too, so a single item needs no other.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let items = Vec::from_iter(items);
    if items.len() <= 1 {
        return items.into_iter().map(work).collect();
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(items.len());
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || lock(&waiting).next();
    let run = || Vec::from_iter(iter::from_fn(next).map(|(index, item)| (index, work(item))));
    let mut results = thread::scope(|scope| {
        let others = Vec::from_iter((1..threads).map(|_| scope.spawn(run)));
        let mut results = run();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
