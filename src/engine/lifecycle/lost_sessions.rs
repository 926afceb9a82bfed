//! Finds the sessions that a crash or a reboot ended.
//!
//! A killed agent leaves its registry file or its lock behind. An agent that a clean shutdown ended leaves nothing,
//! so ostler also uses the sessions that it last saw live before the reboot.

use std::collections::{BTreeSet, HashMap};

use chrono::TimeDelta;

use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::history::PastSession;
use crate::domain::identity::{Home, Host, SessionKey};
use crate::engine::{Context, Effect, Task};
use crate::index;
use crate::system::process;

const RECORD_INTERVAL: TimeDelta = TimeDelta::minutes(1);
/// Sessions lost longer ago than this are not reported.
const MAX_AGE: TimeDelta = TimeDelta::days(14);

#[derive(Default)]
pub struct LostSessions {
    pub lost: Vec<PastSession>,
    /// The live sessions at the last poll, and when they were last recorded in the store.
    live: Option<(BTreeSet<SessionKey>, Time)>,
}

/// For each home, the ids that may have been lost, with when each was last live.
pub type Suspects = Vec<(Home, HashMap<String, Time>)>;

/// Reads the suspects' transcripts, and returns the sessions that really were lost.
pub fn search(suspects: &Suspects) -> Vec<PastSession> {
    let mut lost = Vec::new();
    for (home, ids) in suspects.iter().filter(|(_, ids)| !ids.is_empty()) {
        for (id, path) in vendor(home.agent).transcripts(&home.path) {
            let Some(last_live) = ids.get(&id) else { continue };
            // A later prompt means that the session has been resumed.
            let found = index::read_session(SessionKey { id, home: home.clone() }, path)
                .filter(|(_, prompted)| *prompted <= Some(*last_live + RECORD_INTERVAL));
            lost.extend(found.map(|(past, _)| past));
        }
    }
    lost.sort_by(|one, other| one.key.cmp(&other.key));
    lost
}

impl LostSessions {
    pub fn poll(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        let attended =
            cx.sessions.iter().filter(|(_, tracked)| tracked.live().process.host != Host::Headless);
        let live: BTreeSet<SessionKey> = attended.map(|(key, _)| key.clone()).collect();
        let earlier = self.live.as_ref();
        if earlier.is_some_and(|(known, noted)| *known == live && (cx.now - *noted).abs() < RECORD_INTERVAL) {
            return;
        }
        if earlier.is_none_or(|(known, _)| !known.is_subset(&live)) {
            let suspects = suspects(cx);
            if suspects.iter().any(|(_, ids)| !ids.is_empty()) {
                effects.push(cx.job(Task::FindLostSessions(suspects)));
            }
        }
        // Once a session is resumed, the files that its crash left behind must no longer mark it as lost.
        for resumed in self.lost.extract_if(.., |past| live.contains(&past.key)) {
            cx.store.write_if_healthy(|store| store.set_ended(&resumed.key.stored(), cx.now, false));
        }
        if !live.is_empty() {
            let names: Vec<_> = live.iter().map(SessionKey::stored).collect();
            cx.store.write_if_healthy(|store| store.note_live(&names, &process::boot(), cx.now));
        }
        self.live = Some((live, cx.now));
    }
}

pub fn suspects(cx: &Context) -> Suspects {
    let (live_sessions, ended_sessions) =
        cx.store.read(|store| Ok((store.live_sessions()?, store.ended_sessions(cx.now - MAX_AGE)?)));
    let boot = process::boot();
    let went_down = live_sessions.iter().filter(|(_, own, _)| *own != boot).map(|(.., at)| *at).max();
    let of_home = |home: &Home| {
        let prefix = SessionKey { id: String::new(), home: home.clone() }.stored();
        let before_reboot = live_sessions
            .iter()
            .filter(|(_, own, at)| *own != boot && Some(*at + RECORD_INTERVAL * 2) >= went_down);
        let before_reboot =
            before_reboot.filter_map(|(name, _, at)| Some((name.strip_prefix(&prefix)?.to_owned(), *at)));
        let mut ids = HashMap::<String, Time>::new();
        for (id, at) in vendor(home.agent).unfinished_sessions(&home.path).into_iter().chain(before_reboot) {
            ids.entry(id).and_modify(|known| *known = at.max(*known)).or_insert(at);
        }
        ids.retain(|id, at| {
            let key = SessionKey { id: id.clone(), home: home.clone() };
            cx.now - *at < MAX_AGE
                && !cx.sessions.contains_key(&key)
                && ended_sessions.get(&key.stored()).is_none_or(|(ended_at, _)| *ended_at < *at)
        });
        (home.clone(), ids)
    };
    cx.config.homes.iter().map(of_home).collect()
}
