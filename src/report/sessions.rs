//! The JSON of `sessions`, `show`, `history` and `usage`.

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::Report;
use crate::domain::Time;
use crate::domain::cycle::Cycle;
use crate::domain::handoff::Handoff;
use crate::domain::history::Spend;
use crate::domain::identity::{Agent, Home, Host, SessionKey};
use crate::domain::plan::change_size::Changes;
use crate::domain::plan::progress::{Progress, Step, StepStatus};
use crate::domain::plan::tasks::TaskProgress;
use crate::domain::plan::work::Phase;
use crate::domain::plan::{Plan, PlanStatus};
use crate::domain::problem::Problem;
use crate::domain::review::verdict::Verdict;
use crate::domain::review::waiver::{Ruling, Waiver, WaiverRequest};
use crate::domain::review::{Review, Subject};
use crate::domain::session::context::Context;
use crate::domain::session::event::Ending;
use crate::domain::session::quota::{Quota, QuotaWindow};
use crate::domain::session::state::{State, Status};
use crate::domain::session::usage_limit::UsageLimit;
use crate::domain::session::{Process, Session};
use crate::domain::snapshot::Snapshot;
use crate::domain::timeline::{EntryKind, TimelineEntry};
use crate::domain::working_folder::Place;

/// What `show` says about one session.
#[derive(Debug)]
pub struct SessionReport {
    pub session: Session,
    pub timeline: Vec<TimelineEntry>,
    /// How many entries came before those in `timeline`.
    pub timeline_dropped: usize,
    pub problems: Vec<Problem>,
}

as_they_are!(Agent, Host, EntryKind, Phase, StepStatus, PlanStatus, Subject, Verdict, Ruling, Waiver);
// A cycle's serde form is also its stored form, so it is already fixed.
as_they_are!(Cycle);

impl Report for Ending {
    fn report(&self) -> impl Serialize {
        let (outcome, message) = match self {
            Self::Finished => ("finished", None),
            Self::Interrupted => ("interrupted", None),
            Self::Failed(message) => ("failed", Some(message)),
        };
        object!(self; outcome: outcome, #[serde(flatten)] message: message.map(|text| json!({"message": text})))
    }
}

reports! { it;
    Snapshot { sessions, problems, quotas, looked_in }
    SessionReport { #[serde(flatten)] session, timeline, timeline_dropped, problems }
    Session {
        #[serde(flatten)] key, name, #[serde(flatten)] place, #[serde(flatten)] status, needs_you, context,
        #[serde(flatten)] progress, tests, verify, model, permission_mode, subagents, last_turn, watch_only, gates,
        queued: it.queue.texts(), usage_limit,
        #[serde(flatten)] pr: it.pull_request.as_ref().map(|pull| object!(it; pr: pull.report())),
        #[serde(flatten)] cycle: it.cycle.is_some().then(|| object!(it; cycle)),
        process, transcript,
    }
    SessionKey { id, #[serde(flatten)] home }
    Home { agent, home: it.path.report(), host: it.machine.name() }
    Place { cwd, repo, branch, worktree }
    Status {
        state: it.state.name(),
        since,
        waiting_for: if let State::Waiting(wait) = it.state { Some(wait) } else { None },
        activity,
    }
    Context { used, window, window_known, compacts_at, percent: it.percent() }
    Process { pid, started, host, tmux: &it.pane, #[serde(flatten)] guess: it.is_guess.then(|| json!({"guessed": true})) }
    Progress {
        phase, label: it.label(), track, plans, reviews, rulings, steps, tasks, changes, warnings: it.warnings(), pull_request,
        compactions, handoff,
    }
    TaskProgress { done, total, current }
    Changes { files, added, removed, commits }
    Step { step, standing }
    Plan { title, status, sha256: &it.locked }
    Review { of, round, verdict, reviewers, findings, own_word, stale, minor: it.is_minor, inferred: it.is_inferred }
    WaiverRequest { #[serde(flatten)] waiver, of, ruling, note, at }
    Handoff { file, at, tokens_old, compactions_since }
    TimelineEntry { at, kind, text, words, offset }
    UsageLimit { resets_at }
    Quota { #[serde(flatten)] home, windows, as_of }
    QuotaWindow { minutes, used_percent, resets_at }
    Spend {
        session: &it.session.key.id,
        agent: it.session.key.home.agent,
        host: it.session.key.machine().name(),
        project: it.session.place.project(),
        five_hours, week,
    }
}

/// `sessions` holds the reports of sessions, which the index keeps as text.
pub fn history(sessions: Vec<Box<RawValue>>, snapshot: &Snapshot) -> impl Serialize {
    let lost = Vec::from_iter(snapshot.lost.iter().map(|past| past.key.machine().qualify(&past.key.id)));
    object!(snapshot; sessions: sessions, lost: lost, problems)
}

pub fn usage(snapshot: &Snapshot, spending: &[Spend], now: Time) -> impl Serialize {
    let shortfalls = snapshot.quotas.iter().flat_map(|quota| {
        let (agent, host) = (quota.home.agent, quota.home.machine.name());
        quota.shortfalls(now).map(
            move |(window, end)| json!({"agent": agent, "host": host, "minutes": window.minutes, "runs_out_at": end}),
        )
    });
    json!(
        object!(snapshot; quotas, shortfalls: Vec::from_iter(shortfalls), spending: spending.report(), problems)
    )
}
