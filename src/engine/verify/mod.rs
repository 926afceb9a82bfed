//! Follows each session's verification, and keeps its result tied to the files.

mod automatic;
pub mod commands;
pub mod job;
pub mod project;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::evidence::source_checks::{self, Checked, Query, SourceChecks};
use super::{Context, Effect, Task};
use crate::domain::evidence::test_status::{Staleness, TestStatus};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{Decision, Kind, Urgency};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::timeline::Mark;
use crate::domain::verification::{Attempt, Freshness, Stage, Verification, VerifyStatus};
use crate::store::verifications::VerificationRow;
use crate::system::process;
use crate::text::units::capitalized;
use job::VerifyTask;

#[derive(Default)]
pub struct Verifications {
    results: BTreeMap<SessionKey, StoredResult>,
    checks: SourceChecks,
    /// The last activity of each session when the running check of the disk began.
    checked_activity: BTreeMap<SessionKey, Option<Mark>>,
    /// The sessions that this process is verifying.
    running: BTreeSet<SessionKey>,
    automatic: automatic::Turns,
}

struct StoredResult {
    revision: i64,
    verification: Option<Arc<Verification>>,
    freshness: Freshness,
    /// The session's last activity when the disk was last read. `None` before the first read.
    checked_after: Option<Option<Mark>>,
}

/// The row's attempt. One whose process has died is no longer running.
fn attempt_of(row: &VerificationRow) -> Option<Attempt> {
    match row.attempt.clone()? {
        Attempt::Running { .. } if !process::is_running(row.process.0, row.process.1) => {
            Some(job::interrupted())
        }
        attempt => Some(attempt),
    }
}

fn last_activity(cx: &Context, key: &SessionKey) -> Option<Mark> {
    cx.reader(key)?.fold().each_activity().filter_map(|activity| activity.last_activity()).max()
}

impl Verifications {
    /// Sets each session's `verify`. Call it before the test status is worked out, which counts the result.
    pub fn fill_in(&mut self, cx: &Context, sessions: &mut [Session]) {
        self.results.retain(|key, _| cx.sessions.contains_key(key));
        self.automatic.begin_step(cx);
        for session in sessions {
            let name = session.key.stored();
            let row = cx.store.read(|store| store.verification_row(&name));
            if let Some(row) = &row {
                if self.results.get(&session.key).is_none_or(|known| known.revision != row.revision) {
                    let verification = cx.store.read(|store| store.verification(&name)).map(Arc::new);
                    let (revision, freshness) = (row.revision, Freshness::Unknown);
                    self.results.insert(
                        session.key.clone(),
                        StoredResult { revision, verification, freshness, checked_after: None },
                    );
                }
                let known = &self.results[&session.key];
                let (last, freshness) = (known.verification.clone(), known.freshness);
                session.verify = VerifyStatus { attempt: attempt_of(row), last, freshness };
            }
            if self.automatic.note(cx, session, row) {
                session.verify.attempt = Some(Attempt::Running { stage: Stage::Waiting, is_automatic: true });
            }
        }
    }

    /// Shows each verification on its session's row and on the card of its finished turn.
    pub fn add_to(&self, snapshot: &mut Snapshot) {
        for session in snapshot.sessions.iter_mut().filter(|session| !session.verify.is_empty()) {
            let VerifyStatus { attempt, last, freshness } = &session.verify;
            if let (TestStatus::Failed(score), Some(last), Freshness::Stale) =
                (&session.tests, last, freshness)
                && *score == last.run.score
            {
                session.tests = TestStatus::Stale(score.clone(), Staleness::FilesChanged);
            }
            let is_turn =
                |decision: &Arc<Decision>| decision.session == session.key && decision.kind() == Kind::Turn;
            let turn = snapshot.decisions.iter().position(is_turn);
            let is_unchecked = self
                .results
                .get(&session.key)
                .is_some_and(|own| own.verification.is_some() && own.checked_after.is_none());
            let has_fault = last.as_deref().and_then(Verification::fault).is_some();
            // The card is held back until the result is known. Otherwise it could be alerted quietly, or cleared as seen.
            if let Some(at) = turn.filter(|at| snapshot.decisions[*at].urgency() == Urgency::Informational)
                && (matches!(attempt, Some(Attempt::Running { is_automatic: true, .. }))
                    || (is_unchecked && (has_fault || self.automatic.is_on(&session.key))))
            {
                snapshot.decisions.remove(at);
            } else if let Some(fault) = session.verify.current().and_then(Verification::fault)
                && !session.is_under_way()
                && turn.is_none_or(|at| !snapshot.decisions[at].is_contradicted)
            {
                turn.into_iter().for_each(|at| {
                    Arc::make_mut(&mut snapshot.decisions[at]).contradict(&capitalized(&fault))
                });
                session.status.activity = Some(capitalized(&fault));
            }
            if let Some(stage) = session.verify.stage().filter(|_| !session.is_under_way()) {
                session.status.activity = Some(stage.describe().to_owned());
            }
        }
    }

    /// The results that may still be fresh. A stale one stays stale, as a file's ctime never goes back.
    fn open_results(&self) -> impl Iterator<Item = (&SessionKey, &StoredResult, &Verification)> {
        let open = self.results.iter().filter(|(_, result)| result.freshness != Freshness::Stale);
        open.filter_map(|(key, result)| Some((key, result, result.verification.as_deref()?)))
    }

    fn query(cx: &Context, key: &SessionKey, verification: &Verification) -> Query {
        Query {
            session: key.clone(),
            version: 0,
            root: verification.root.clone(),
            pass: verification.run.clone(),
            activity: cx.reader(key).map(|reader| cx.activity_of(reader)).unwrap_or_default(),
            is_exact: true,
        }
    }

    pub fn poll(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        self.start_automatic(cx, effects);
        let has_changed = |key, result: &StoredResult| result.checked_after != Some(last_activity(cx, key));
        let roots: Vec<_> = self
            .open_results()
            .map(|(key, result, own)| (own.root.clone(), has_changed(key, result)))
            .collect();
        let due = self
            .checks
            .due(roots.iter().map(|(root, has_changed)| (&**root, *has_changed)).collect(), cx.now);
        let due = self.open_results().filter(|(.., own)| due.contains(&own.root));
        let queries: Vec<Query> = due.map(|(key, _, own)| Self::query(cx, key, own)).collect();
        for Query { session, .. } in &queries {
            self.checked_activity.insert(session.clone(), last_activity(cx, session));
        }
        if !queries.is_empty() {
            effects.push(cx.job(Task::Verify(VerifyTask::CheckSources(self.checks.start(queries, cx.now)))));
        }
    }

    /// Reads the disk synchronously, for a one-shot command. Returns whether there was anything to check.
    pub fn check_now(&mut self, cx: &Context) -> bool {
        let is_wanted = |key, own: &Verification| cx.wanted_tests.includes(key, own.fault().is_some());
        let open = self.open_results().filter(|(key, _, own)| is_wanted(key, own));
        let queries: Vec<Query> = open.map(|(key, _, own)| Self::query(cx, key, own)).collect();
        (!queries.is_empty()).then(|| self.on_checked(source_checks::run(&queries).0)).is_some()
    }

    fn on_checked(&mut self, results: Vec<Checked>) {
        self.checks.finish();
        for Checked { session, pass: (_, ended), changes, .. } in results {
            let checked_after = self.checked_activity.remove(&session).flatten();
            let is_same = |own: &&mut StoredResult| {
                own.verification.as_ref().is_some_and(|own| own.run.ended() == ended)
            };
            if let Some(result) = self.results.get_mut(&session).filter(is_same) {
                result.checked_after = Some(checked_after);
                result.freshness = match changes {
                    None => Freshness::Unknown,
                    Some(changes) if changes.is_empty() => Freshness::Fresh,
                    Some(_) => Freshness::Stale,
                };
            }
        }
    }
}
