//! Verifies each turn that claims to be done, in the projects for which the config asks for that.

use std::collections::BTreeMap;

use chrono::SubsecRound;

use super::commands::Target;
use super::{Verifications, last_activity};
use crate::config::test_settings::TestSettings;
use crate::domain::evidence::claim::claims_tests_pass;
use crate::domain::identity::SessionKey;
use crate::domain::prose::{is_among, words};
use crate::domain::session::Session;
use crate::domain::session::event::Ending;
use crate::domain::session::state::State;
use crate::domain::timeline::Mark;
use crate::engine::{Context, Effect, RunMode};
use crate::store::verifications::VerificationRow;

/// Automatic verifications wait while this many are running, so that many sessions do not overload the machine.
const AUTOMATIC_LIMIT: usize = 2;
const DONE_WORDS: &str = "done fixed implemented finished complete completed ready";

#[derive(Default)]
pub struct Turns {
    /// The settings under which `known` was worked out.
    settings: Vec<TestSettings>,
    /// Each session's last finished turn, and whether it calls for a verification.
    known: BTreeMap<SessionKey, (Mark, bool)>,
    /// The last turn of each session that this process tried to verify.
    started: BTreeMap<SessionKey, Mark>,
    /// The sessions to verify now, each with its row as it was read.
    due: Vec<(SessionKey, Option<VerificationRow>)>,
}

impl Turns {
    pub fn begin_step(&mut self, cx: &Context) {
        self.due.clear();
        self.started.retain(|key, _| cx.sessions.contains_key(key));
        self.known.retain(|key, _| cx.sessions.contains_key(key) && self.settings == cx.config.test_settings);
        self.settings.clone_from(&cx.config.test_settings);
    }

    pub fn is_on(&self, session: &SessionKey) -> bool {
        self.known.get(session).is_some_and(|(_, is_wanted)| *is_wanted)
    }

    /// Leaves a turn that is still waiting unverified. Returns whether there was one.
    pub fn skip(&mut self, session: &SessionKey) -> bool {
        let was_due = self.due.extract_if(.., |(key, _)| key == session).count() > 0;
        self.started
            .extend(self.known.get(session).filter(|_| was_due).map(|(mark, _)| (session.clone(), *mark)));
        was_due
    }

    /// Returns whether the session's turn is waiting to be verified.
    pub fn note(&mut self, cx: &Context, session: &Session, row: Option<VerificationRow>) -> bool {
        let State::Idle { asks } = session.status.state else { return false };
        let is_finished = session.last_turn == Some(Ending::Finished) && session.progress.is_some();
        if cx.mode == RunMode::Once || !is_finished || !self.settings.iter().any(|own| own.is_automatic) {
            return false;
        }
        let key = &session.key;
        let Some(last) = cx.reader(key).and_then(|reader| reader.fold().transcript.last_message.as_ref())
        else {
            return false;
        };
        if self.known.get(key).is_none_or(|(mark, _)| *mark != last.mark) {
            // A turn that changed something and asks nothing claims to be done, whatever its words.
            let has_new_work =
                last_activity(cx, key).is_some_and(|mark| mark.at > row.as_ref().map(|row| row.began));
            let says_done = words(&last.text).any(|word| is_among(DONE_WORDS, &word));
            let is_claim = claims_tests_pass(&last.text)
                || (has_new_work && (!asks || says_done))
                || (says_done && !asks);
            let is_wanted =
                is_claim && Target::of(cx, session).is_ok_and(|target| target.project.is_automatic);
            self.known.insert(key.clone(), (last.mark, is_wanted));
        }
        // The store keeps times in milliseconds.
        let ended = last.mark.at.map(|at| at.trunc_subsecs(3));
        let is_covered = row.as_ref().is_some_and(|row| Some(row.began) >= ended)
            || self.started.get(key) == Some(&last.mark);
        let is_due = self.is_on(key)
            && !is_covered
            && session.verify.stage().is_none()
            && cx.store.problem().is_none();
        self.due.extend(is_due.then(|| (key.clone(), row)));
        is_due
    }
}

impl Verifications {
    pub(super) fn start_automatic(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        let snapshot = cx.snapshot();
        for (key, row) in std::mem::take(&mut self.automatic.due) {
            let Some(session) = snapshot.session(&key).filter(|_| self.running.len() < AUTOMATIC_LIMIT)
            else {
                continue;
            };
            // If this fails, another dashboard has taken the turn, or the store's problem is shown.
            let run = Target::of(cx, session).and_then(|target| self.begin(cx, target, row.as_ref(), true));
            effects.extend(run.ok().map(|run| super::commands::job(cx, run)));
            // A turn that could not be claimed is not tried again.
            self.automatic.started.extend(self.automatic.known.get(&key).map(|(mark, _)| (key, *mark)));
        }
    }
}
