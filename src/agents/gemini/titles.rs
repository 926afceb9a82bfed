//! Tells a step of a turn that waits for the user from one that runs. The transcript is the same for both.
//!
//! The pane's title says which. A terminal must not be asked in a step of the engine, so a feed does that, and only
//! during a turn.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::chats::Step;
use crate::agents::Feed;
use crate::agents::processes::START_TOLERANCE;
use crate::system::mutex::lock;
use crate::system::process;
use crate::terminals::{self, Pane};

/// A dialog opens soon after its call, so the titles are read more often at first.
const FIRST_INTERVAL: Duration = Duration::from_millis(200);
const USUAL_INTERVAL: Duration = Duration::from_secs(1);
const SETTLED_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TitleStatus {
    Asking,
    Running,
    /// The agent is not working. In a turn, that means that it has stopped at a dialog of its own.
    Ready,
    /// The session is in no pane that ostler can read, or its title is turned off.
    Unknown,
}

#[derive(Default)]
struct State {
    /// The unfinished step of each process.
    wanted: HashMap<u32, Step>,
    seen: HashMap<u32, (Step, TitleStatus)>,
    has_feed: bool,
}

#[derive(Default)]
pub struct Titles(Arc<Mutex<State>>);

impl Titles {
    /// `None` until the title has been read during this step.
    pub fn status(&self, pid: u32, step: &Step) -> Option<TitleStatus> {
        lock(&self.0).seen.get(&pid).filter(|(during, _)| during == step).map(|(_, status)| *status)
    }

    /// Sets the steps to follow, and returns a feed if they need one and none runs.
    pub fn follow(&self, wanted: HashMap<u32, Step>) -> Option<Box<dyn Feed>> {
        let mut state = lock(&self.0);
        state.wanted = wanted;
        let needs_feed = !state.wanted.is_empty() && !std::mem::replace(&mut state.has_feed, true);
        needs_feed.then(|| Box::new(Poller(Arc::downgrade(&self.0))) as Box<dyn Feed>)
    }
}

struct Poller(Weak<Mutex<State>>);

impl Feed for Poller {
    fn run(self: Box<Self>, changed: &mut dyn FnMut() -> bool) {
        let (mut panes, mut last_change) = (HashMap::new(), Instant::now());
        while let Some(state) = self.0.upgrade() {
            let wanted = {
                let mut state = lock(&state);
                state.has_feed = !state.wanted.is_empty();
                state.wanted.clone()
            };
            if wanted.is_empty() {
                return;
            }
            panes.retain(|pid, _| wanted.contains_key(pid));
            let read = |(pid, step): (u32, Step)| {
                let pane = panes.entry(pid).or_insert_with(|| terminals::pane_of(pid).ok());
                let status = read_status(pane.as_deref(), pid, &step);
                (pid, (step, status))
            };
            let seen: HashMap<_, _> = wanted.into_iter().map(read).collect();
            let is_same = std::mem::replace(&mut lock(&state).seen, seen.clone()) == seen;
            drop(state);
            if !is_same {
                last_change = Instant::now();
                if !changed() {
                    return;
                }
            }
            std::thread::sleep(if last_change.elapsed() < SETTLED_AFTER {
                FIRST_INTERVAL
            } else {
                USUAL_INTERVAL
            });
        }
    }
}

fn read_status(pane: Option<&dyn Pane>, pid: u32, step: &Step) -> TitleStatus {
    let title = pane.and_then(|pane| pane.title().ok()).unwrap_or_default();
    // The folder's name follows in parentheses, and could hold any of these words.
    let state = title.split('(').next().unwrap_or_default();
    let is_new = |child: u32| {
        process::running(child).is_some_and(|child| child.started + START_TOLERANCE >= step.since())
    };
    match () {
        () if state.contains("Action Required") => TitleStatus::Asking,
        () if state.starts_with('◇') => TitleStatus::Ready,
        () if state.starts_with(['✦', '⏲']) => TitleStatus::Running,
        () if matches!(step, Step::Request { .. }) => TitleStatus::Unknown,
        () if process::children(pid).into_iter().any(is_new) => TitleStatus::Running,
        () => TitleStatus::Unknown,
    }
}
