//! Keeps each session's test status up to date, and checks a finished turn's claims about tests and pushes.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::source_checks::{Checked, Query, SourceChecks};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::evidence::activity::{Activity, TestRun};
use crate::domain::evidence::claim::claims_tests_pass;
use crate::domain::evidence::publication::Publication;
use crate::domain::evidence::test_status::{Doubt, SourceChange, TestStatus, judge, last_pass};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::Urgency;
use crate::domain::inbox::request::Request;
use crate::domain::session::Session;
use crate::domain::session::queue::TestClaim;
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::domain::timeline::{EntryKind, Mark};
use crate::engine::sessions::reader::Reader;
use crate::engine::{Context, Effect, RunMode, Task};
use crate::evidence::changes_since_run::{SourceTree, is_by_sandbox};
use crate::evidence::run_location::{PlacedRuns, SessionLocation, place_runs};

#[derive(Default)]
pub struct TestTracker {
    sessions: BTreeMap<SessionKey, SessionTests>,
    checks: SourceChecks,
}

/// The sessions whose test status is wanted. A command that shows fewer saves the time to judge the others.
#[derive(Default)]
pub enum Wanted {
    #[default]
    All,
    /// Only the sessions that claim their tests pass, because their decisions depend on the check.
    Claims,
    /// This session, beside those with a claim.
    One(SessionKey),
}

impl Wanted {
    pub fn includes(&self, key: &SessionKey, has_claim: bool) -> bool {
        match self {
            Self::All => true,
            Self::Claims => has_claim,
            Self::One(own) => has_claim || own == key,
        }
    }
}

/// The inputs of a session's test status, apart from the disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Inputs {
    runs: usize,
    /// When ostler's own last run of the tests began.
    verified: Option<Time>,
    last_activity: Option<Mark>,
    stale_before: Option<Time>,
    /// When the turn ended, if its last message claims that the tests pass.
    claim: Option<Time>,
}

#[derive(Default)]
struct SessionTests {
    inputs: Inputs,
    /// The last message that was searched for a claim, and whether it has one.
    message: Option<(Mark, bool)>,
    placed: PlacedRuns,
    /// The source changes since the last passing run. `None` until the disk has been read, or if it cannot be.
    changes: Option<Vec<SourceChange>>,
    /// Counts changes of `inputs`, so that a check that began before a change is not treated as current.
    version: u64,
    checked_version: u64,
    status: TestStatus,
    contradiction: Option<String>,
}

pub(crate) fn placed_runs(
    session: &Session,
    reader: &Reader,
    activity: &Activity,
    config: &EngineConfig,
) -> PlacedRuns {
    let Some(started) = session.place.cwd.as_deref() else { return PlacedRuns::default() };
    let at = SessionLocation {
        started,
        moved: reader.fold().transcript.cwd.as_deref(),
        user_home: &config.user_home,
        stale_before: session.progress.as_ref().and_then(|progress| progress.stale_before),
    };
    let mut placed = place_runs(&at, activity);
    if let Some(own) = session.verify.last.as_ref().filter(|own| own.root == placed.root) {
        let run = TestRun { stale: own.run.is_before(at.stale_before), ..own.run.clone() };
        placed.runs.insert(placed.runs.partition_point(|earlier| earlier.at <= run.at), run);
    }
    placed
}

/// Whether reading the disk can change the status. Stale stays stale, as a file's ctime never goes back.
fn depends_on_disk(status: &TestStatus) -> bool {
    matches!(status, TestStatus::Passed(_) | TestStatus::Unknown(Doubt::NotChecked))
}

/// Returns the status of an ended session. This reads the disk, so do not call it from `Engine::step`.
pub(crate) fn read_status(session: &Session, reader: &Reader, config: &EngineConfig) -> TestStatus {
    let activity = reader.fold().activity();
    let PlacedRuns { root, runs } = placed_runs(session, reader, &activity, config);
    let pass = last_pass(&runs).filter(|_| depends_on_disk(&judge(&runs, None)));
    let changes = pass.and_then(|pass| Some(SourceTree::read(&root).ok()?.changes_since(pass, &activity)));
    judge(&runs, changes.as_deref())
}

/// The warning for a finished turn that claims a push or a pull request whose last attempt, in that turn, failed.
///
/// A failure in an earlier turn does not count, because the user may have pushed since.
fn false_publication(session: &Session, reader: &Reader) -> Option<&'static str> {
    let fold = reader.fold();
    let message = fold.transcript.last_message.as_ref();
    let message = message.filter(|_| matches!(session.status.state, State::Idle { .. }))?;
    let is_of_this_turn = |mark: Mark| {
        let prompt = fold.transcript.timeline.entries().rfind(|moment| moment.kind == EntryKind::Prompt);
        // A subagent's offsets are in another file, so they only decide between equal times.
        prompt.is_none_or(|prompt| Mark { at: prompt.at, offset: prompt.offset } < mark)
    };
    let is_false = |what: &Publication| {
        let last = fold.each_activity().filter_map(|activity| activity.attempts.get(what)).max();
        last.is_some_and(|(mark, has_failed)| *has_failed && is_of_this_turn(*mark))
            && what.is_claimed_in(&message.text)
    };
    Publication::ALL.into_iter().find(is_false).map(Publication::contradiction)
}

impl SessionTests {
    /// Returns whether the session's last message may claim that the tests pass. Only an idle session's is searched.
    fn read_message(&mut self, session: &Session, reader: &Reader) -> bool {
        let last = reader.fold().transcript.last_message.as_ref();
        let is_idle = matches!(session.status.state, State::Idle { .. });
        self.message = last.filter(|_| is_idle).map(|last| {
            let known = self.message.filter(|(mark, _)| *mark == last.mark);
            known.unwrap_or_else(|| (last.mark, claims_tests_pass(&last.text)))
        });
        self.message.map_or(last.is_some(), |(_, claims)| claims)
    }

    fn update(&mut self, session: &Session, reader: &Reader, config: &EngineConfig) {
        let fold = reader.fold();
        let inputs = Inputs {
            runs: fold.each_activity().map(|activity| activity.runs.len()).sum(),
            verified: session.verify.last.as_ref().and_then(|own| own.began()),
            last_activity: fold.each_activity().filter_map(Activity::last_activity).max(),
            stale_before: session.progress.as_ref().and_then(|progress| progress.stale_before),
            claim: self.message.filter(|(_, claims)| *claims).and_then(|(mark, _)| mark.at),
        };
        if inputs == self.inputs {
            return;
        }
        let before = self.pass();
        self.placed = match inputs.runs {
            0 if inputs.verified.is_none() => PlacedRuns::default(),
            _ => placed_runs(session, reader, &fold.activity(), config),
        };
        if self.pass() != before {
            self.changes = None;
        }
        (self.inputs, self.version) = (inputs, self.version + 1);
        self.judge();
    }

    /// A folder may be read between a sandboxed command's end and its record. It must then be read again.
    fn retract_sandbox_changes(&mut self, cx: &Context) {
        let exits = || cx.live_activities().flat_map(|activity| &activity.sandbox_exits);
        let is_explained = |change: &SourceChange| is_by_sandbox(change, &self.placed.root, exits());
        if self.changes.iter().flatten().any(is_explained) {
            (self.changes, self.version) = (None, self.version + 1);
            self.judge();
        }
    }

    fn pass(&self) -> Option<(std::path::PathBuf, Mark)> {
        last_pass(&self.placed.runs).map(|run| (self.placed.root.clone(), TestRun::ended(run)))
    }

    fn judge(&mut self) {
        self.status = judge(&self.placed.runs, self.changes.as_deref());
        // The user's later edits do not make the agent's claim false.
        self.contradiction = self.inputs.claim.and_then(|claimed| {
            let mut earlier = self.changes.clone();
            earlier.iter_mut().for_each(|changes| changes.retain(|change| change.mark.at <= Some(claimed)));
            judge(&self.placed.runs, earlier.as_deref()).contradiction()
        });
    }

    fn awaits_check(&self) -> bool {
        depends_on_disk(&self.status) && self.checked_version != self.version
    }
}

impl TestTracker {
    /// Sets each session's `tests`, and marks the turns whose claim they contradict.
    pub fn add_to(&mut self, cx: &Context, snapshot: &mut Snapshot) {
        self.sessions.retain(|key, _| cx.sessions.contains_key(key));
        for session in snapshot.sessions.iter_mut().filter(|session| session.progress.is_some()) {
            let Some(reader) = cx.reader(&session.key) else { continue };
            let tests = self.sessions.entry(session.key.clone()).or_default();
            let (may_claim, was_judged) = (tests.read_message(session, reader), tests.version > 0);
            if was_judged || cx.wanted_tests.includes(&session.key, may_claim) {
                tests.update(session, reader, &cx.config);
                tests.retract_sandbox_changes(cx);
                session.tests = tests.status.clone();
            }
            // The row keeps showing the contradiction after the card is dismissed.
            session.status.activity = tests.contradiction.clone().or(session.status.activity.take());
            let turn = snapshot.decisions.iter().position(|decision| {
                decision.session == session.key && matches!(*decision.request, Request::Turn { .. })
            });
            if let Some(fact) = false_publication(session, reader) {
                let fact = tests.contradiction.iter().map(String::as_str).chain([fact]).join(". ");
                session.status.activity = Some(match turn {
                    Some(at) => {
                        let decision = Arc::make_mut(&mut snapshot.decisions[at]);
                        decision.contradict(&fact);
                        decision.summary.clone()
                    }
                    None => fact,
                });
                continue;
            }
            let Some(at) = turn.filter(|_| tests.inputs.claim.is_some()) else { continue };
            if let Some(contradiction) = &tests.contradiction {
                let decision = Arc::make_mut(&mut snapshot.decisions[at]);
                decision.contradict(contradiction);
                session.status.activity = Some(decision.summary.clone());
            } else if tests.awaits_check()
                && cx.mode != RunMode::Once
                && snapshot.decisions[at].urgency() == Urgency::Informational
            {
                // Hide the card until the check ends. Otherwise it could be alerted quietly, or cleared as seen.
                snapshot.decisions.remove(at);
            }
        }
    }

    /// What is known of the session's claim that its tests pass. Dismissing the turn's card does not change it.
    pub fn claim_of(&self, key: &SessionKey) -> TestClaim {
        match self.sessions.get(key).filter(|tests| tests.inputs.claim.is_some()) {
            Some(tests) if tests.contradiction.is_some() => TestClaim::Contradicted,
            Some(tests) if tests.awaits_check() => TestClaim::BeingChecked,
            _ => TestClaim::Unchallenged,
        }
    }

    fn query(&self, cx: &Context, key: &SessionKey) -> Option<Query> {
        let tests = self.sessions.get(key)?;
        Some(Query {
            session: key.clone(),
            version: tests.version,
            root: tests.placed.root.clone(),
            pass: last_pass(&tests.placed.runs)?.clone(),
            activity: cx.activity_of(cx.reader(key)?),
            is_exact: false,
        })
    }

    pub fn is_source_check_due(&self, now: Time) -> bool {
        self.checks.is_any_due(now)
    }

    pub fn start_source_checks(&mut self, cx: &Context, effects: &mut Vec<Effect>) {
        let open = self.sessions.iter().filter(|(_, tests)| depends_on_disk(&tests.status));
        let roots = open.clone().map(|(_, tests)| (&*tests.placed.root, tests.awaits_check()));
        let due_roots = self.checks.due(roots.collect(), cx.now);
        let due = open.filter(|(_, tests)| due_roots.contains(&tests.placed.root));
        let queries: Vec<Query> = due.filter_map(|(key, _)| self.query(cx, key)).collect();
        if !queries.is_empty() {
            effects.push(cx.job(Task::CheckSources(self.checks.start(queries, cx.now))));
        }
    }

    /// Runs the checks synchronously, for a one-shot command. Returns whether there were any.
    pub fn check_now(&mut self, cx: &Context) -> bool {
        let is_wanted = |(key, tests): &(&SessionKey, &SessionTests)| {
            cx.wanted_tests.includes(key, tests.inputs.claim.is_some())
        };
        let open = self.sessions.iter().filter(is_wanted).filter(|(_, tests)| tests.awaits_check());
        let queries: Vec<Query> = open.filter_map(|(key, _)| self.query(cx, key)).collect();
        (!queries.is_empty()).then(|| self.on_source_checks(super::source_checks::run(&queries).0)).is_some()
    }

    pub fn on_source_checks(&mut self, results: Vec<Checked>) {
        self.checks.finish();
        for Checked { session, version, pass, changes } in results {
            let tests = self.sessions.get_mut(&session);
            if let Some(tests) = tests.filter(|tests| tests.pass().as_ref() == Some(&pass)) {
                (tests.changes, tests.checked_version) = (changes, version);
                tests.judge();
            }
        }
    }
}
