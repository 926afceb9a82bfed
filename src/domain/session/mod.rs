//! A session, as shown in one row of the dashboard.

pub mod context;
pub mod context_history;
pub mod detail;
pub mod event;
pub mod name;
pub mod queue;
pub mod quota;
pub mod rewind;
pub mod screen;
pub mod state;
pub mod transcript;
pub mod usage_limit;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::cycle::Cycle;
use crate::domain::evidence::gate::Gating;
use crate::domain::evidence::test_status::{Doubt, TestStatus};
use crate::domain::history::PastSession;
use crate::domain::identity::{Host, SessionKey};
use crate::domain::inbox::decision::{Decision, Kind};
use crate::domain::plan::PlanStatus;
use crate::domain::plan::progress::{Progress, StepStatus};
use crate::domain::plan::work::Phase;
use crate::domain::pull_request::{PullRequest, PullState};
use crate::domain::session::context::Context;
use crate::domain::session::event::Ending;
use crate::domain::session::state::{State, Status, Wait};
use crate::domain::verification::VerifyStatus;
use crate::domain::working_folder::Place;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub key: SessionKey,
    pub name: String,
    pub place: Place,
    pub status: Status,
    /// Whether any of the session's decisions needs the user.
    pub needs_you: bool,
    pub context: Context,
    /// `None` while a long transcript is still being read.
    pub progress: Option<Progress>,
    pub tests: TestStatus,
    pub verify: VerifyStatus,
    /// The pull request of the session's branch, as it was last fetched.
    pub pull_request: Option<Arc<PullRequest>>,
    pub model: Option<String>,
    pub permission_mode: Option<String>,
    /// The tasks of the session's running subagents.
    pub subagents: Vec<String>,
    /// `None` before the first turn has ended, and during a turn.
    pub last_turn: Option<Ending>,
    pub queue: queue::Queue,
    /// Set if a usage limit stopped the last turn.
    pub usage_limit: Option<usage_limit::UsageLimit>,
    /// Whether the session began before setup, so that its requests cannot be answered from ostler.
    pub watch_only: bool,
    /// Set while the session's host is not connected, to the time when the host was last heard.
    #[serde(skip)]
    pub stale_since: Option<Time>,
    /// Whether the session's always-loaded instructions are over budget. Only a long-running process checks this.
    pub is_over_budget: bool,
    pub gates: Vec<Gating>,
    /// Set if the row represents a cycle rather than one session.
    pub cycle: Option<Arc<Cycle>>,
    /// `None` for a session that is not running.
    pub process: Option<Process>,
    pub transcript: Option<PathBuf>,
}

/// The process that runs a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// `None` where the system does not say who holds a lock.
    pub pid: Option<u32>,
    pub started: Option<Time>,
    pub host: Host,
    /// The pane, as the agent records it, or else as the process's environment names it.
    pub pane: Option<String>,
    /// Whether it is only a guess that this process runs the session, because the agent does not record that.
    pub is_guess: bool,
}

impl Session {
    /// The project and the name, for a text that must say which session it means.
    pub fn title(&self) -> String {
        format!("{} · {}", self.place.project(), self.name)
    }

    /// Builds a session from its history entry, before its transcript has been read.
    pub fn unread(past: &PastSession) -> Self {
        Self {
            key: past.key.clone(),
            name: past.title.clone(),
            place: past.place.clone(),
            status: Status { state: State::Ended, activity: None, since: past.last },
            needs_you: false,
            context: Context { used: None, window: 0, window_known: false, compacts_at: None, baseline: 0 },
            progress: None,
            tests: TestStatus::Unknown(Doubt::NotChecked),
            verify: VerifyStatus::default(),
            pull_request: None,
            model: None,
            permission_mode: None,
            subagents: Vec::new(),
            last_turn: None,
            queue: queue::Queue::default(),
            usage_limit: None,
            watch_only: false,
            stale_since: None,
            is_over_budget: false,
            gates: Vec::new(),
            cycle: None,
            process: None,
            transcript: Some(past.transcript.clone()),
        }
    }

    /// Whether the decision is the end of a turn, in a session that has reached implementation or has run tests.
    pub fn ends_turn_after_work(&self, decision: &Decision) -> bool {
        decision.kind() == Kind::Turn
            && self
                .progress
                .as_ref()
                .is_some_and(|progress| progress.phase >= Phase::Implementing || progress.has_run_tests)
    }

    /// The track gains its last step too, because the pull request may have been opened outside the session.
    pub fn set_pull_request(&mut self, pull: Arc<PullRequest>) {
        let is_planning = self.is_planning();
        if let Some(progress) = self.progress.as_mut().filter(|_| !is_planning) {
            let last = progress.track.iter_mut().filter(|step| step.step == Phase::PullRequest);
            last.for_each(|step| step.standing = StepStatus::Done);
            progress.pull_request = Some(pull.url.clone());
            progress.final_label = match pull.state {
                PullState::Merged => Some("merged".to_owned()),
                PullState::Closed => Some("PR closed".to_owned()),
                PullState::Open | PullState::Draft => None,
            };
        }
        self.pull_request = Some(pull);
    }

    /// Whether the session's current work is a plan that has not been approved yet.
    pub fn is_planning(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.phase.is_planning())
    }

    /// Whether it is only a guess that the session is running, and in which process.
    pub fn is_guess(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.is_guess)
    }

    pub fn is_being_read(&self) -> bool {
        self.progress.is_none() && self.cycle.is_none()
    }

    /// Whether stopping the session would interrupt a turn.
    pub fn is_under_way(&self) -> bool {
        self.status.state.is_in_turn()
    }

    /// Whether this session replaced `earlier` in the same terminal, after `/clear` or `/resume`.
    pub fn replaces(&self, earlier: &Self) -> bool {
        self.process.as_ref().is_some_and(|process| process.host != Host::Daemon && process.pid.is_some())
            && self.process == earlier.process
            && self.key.machine() == earlier.key.machine()
    }

    /// Whether the session waits for its plan on a daemon, where a new thread may have taken that plan.
    pub fn may_be_superseded(&self) -> bool {
        self.status.state == State::Waiting(Wait::Plan)
            && self.process.as_ref().is_some_and(|process| process.host == Host::Daemon)
    }

    /// Whether this session began by taking over the plan that `earlier` still shows as pending.
    fn took_plan_of(&self, earlier: &Self) -> bool {
        let taken = self.progress.as_ref().and_then(|progress| progress.plans.first());
        let started = self.process.as_ref().and_then(|process| process.started);
        earlier.key != self.key
            && earlier.place.cwd == self.place.cwd
            && earlier.status.since <= started
            && taken.is_some_and(|plan| {
                plan.status == PlanStatus::Approved && Some(&plan.title) == earlier.status.activity.as_ref()
            })
    }

    /// The sort key. It does not depend on the state or the name, so rows stay where they are.
    pub fn order(&self) -> impl Ord + use<> {
        let process = self.process.as_ref().map(|process| (process.started, process.pid));
        (self.place.project().to_lowercase(), process, self.key.clone())
    }
}

/// Drops sessions whose plan moved to a new thread. The daemon keeps the old thread for another minute.
pub fn drop_superseded(sessions: &mut Vec<Session>) {
    let is_superseded = |session: &&Session| {
        session.may_be_superseded() && sessions.iter().any(|other| other.took_plan_of(session))
    };
    let superseded: Vec<SessionKey> =
        sessions.iter().filter(is_superseded).map(|session| session.key.clone()).collect();
    sessions.retain(|session| !superseded.contains(&session.key));
}
