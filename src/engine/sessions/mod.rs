//! Follows the live sessions, and builds their rows and detail.

pub mod detail;
pub mod git_branch;
pub mod open_pane;
pub mod reader;
pub mod sources;
pub mod summary;
pub mod tracked;
pub mod user_location;

use std::collections::BTreeMap;

use super::{Context, Effect, SLICE};
use crate::agents::fake_registry::DemoSource;
use crate::agents::{LiveSession, Source, vendor};
use crate::config::EngineConfig;
use crate::domain::identity::{Home, Host, SessionKey};
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::domain::session::state::Reported;
use crate::system::parallel;
use tracked::Tracked;

/// Asks each agent for its live sessions.
#[derive(Default)]
pub struct Scanner {
    pub sources: Vec<(Home, Box<dyn Source>)>,
    pub problems: Vec<Problem>,
}

impl Scanner {
    pub fn new(config: &EngineConfig) -> Self {
        let source = |home: &Home| match (vendor(home.agent).source(home), &config.mailboxes) {
            (own, Some(folder)) => Box::new(DemoSource::new(own, folder, home.agent)),
            (own, None) => own,
        };
        let sources = config.homes.iter().map(|home| (home.clone(), source(home))).collect();
        Self { sources, problems: Vec::new() }
    }

    pub fn scan(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        let mut seen = BTreeMap::<SessionKey, LiveSession>::new();
        self.problems.clear();
        for (home, source) in &mut self.sources {
            let mut scan = source.scan(cx.now);
            self.problems.append(&mut scan.problems);
            effects.extend(scan.feed.map(Effect::Listen));
            // A session that is open in two terminals gets one row, from the more active terminal.
            scan.live_sessions.sort_by_key(|live| match live.reported {
                Reported::Waiting(_) => (2, live.reported_since),
                Reported::Busy | Reported::Background => (1, live.reported_since),
                _ => (0, live.reported_since),
            });
            seen.extend(
                scan.live_sessions
                    .into_iter()
                    .map(|one| (SessionKey { id: one.id.clone(), home: home.clone() }, one)),
            );
        }
        let mut before = std::mem::take(&mut cx.sessions);
        let (new, known): (Vec<_>, Vec<_>) = seen
            .into_iter()
            .map(|(key, live)| (before.remove(&key), key, live))
            .partition(|(old, ..)| old.is_none());
        let (config, now) = (&cx.config, cx.now);
        let see = |(old, key, live): (Option<Tracked>, SessionKey, LiveSession)| {
            let mut tracked = old.unwrap_or_else(|| Tracked::new(key.clone(), live.clone()));
            tracked.see(live, config, now);
            (key, tracked)
        };
        // Only a new session has a transcript to open, which is worth a thread.
        cx.sessions = parallel::map(new, see).into_iter().chain(known.into_iter().map(see)).collect();
    }
}

/// The pid of a headless session, which ostler itself may have started for a cycle or a review.
pub fn headless_pid(session: &Session) -> Option<u32> {
    session.process.as_ref().filter(|process| process.host == Host::Headless)?.pid
}

/// Reads the shortest backlog first, so that one huge transcript delays only its own row.
pub fn read_backlog(cx: &mut Context) {
    let mut behind: Vec<&mut Tracked> =
        cx.sessions.values_mut().filter(|session| session.backlog() > 0).collect();
    behind.sort_by_key(|session| session.backlog());
    let mut budget = SLICE;
    for session in behind {
        let share = session.backlog().min(budget);
        if share > 0 {
            session.catch_up(share);
            budget -= share;
        }
    }
}
