//! Shows each cycle as one row that replaces its agents' rows, and adds a decision when the cycle ends.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::sessions::summary;
use super::{Effect, Engine};
use crate::domain::Time;
use crate::domain::command::Outcome;
use crate::domain::cycle::{Cycle, Status as CycleStatus};
use crate::domain::decision::{Decision, Route, Standing, Unanswerable, digest};
use crate::domain::files::name_of;
use crate::domain::history::PastSession;
use crate::domain::identity::{Host, SessionKey};
use crate::domain::prose::headline;
use crate::domain::request::Request;
use crate::domain::session::{Process, Session};
use crate::domain::snapshot::Snapshot;
use crate::domain::state::{State, Status};
use crate::store::Mark;
use crate::system::process;
use crate::text::units::{count, elapsed};

/// Cached cycles, keyed by file, each with the store revision at which it was read.
pub type Cycles = HashMap<String, ([i64; 2], Arc<Cycle>)>;

/// Returns the cycle's pid if its process is still running.
fn pid_of(cycle: &Cycle) -> Option<u32> {
    let CycleStatus::Running { pid, birth, .. } = cycle.run.status else { return None };
    process::running(pid).is_some_and(|own| own.birth() == birth).then_some(pid)
}

impl Engine {
    /// Removes the sessions that cycles run from `sessions`, and returns the cycles' rows.
    pub(super) fn cycle_rows(&mut self, sessions: &mut Vec<Session>, now: Time) -> Vec<Session> {
        let mut known = std::mem::take(&mut self.cycles);
        for (file, revision) in self.store.read(|store| store.shown_cycles(now)) {
            let read = || Cycle::of(&self.store.read(|store| store.runs(Path::new(&file)))).map(Arc::new);
            let cycle =
                known.remove(&file).filter(|(own, _)| *own == revision).map(|(_, cycle)| cycle).or_else(read);
            self.cycles.extend(cycle.map(|cycle| (file, (revision, cycle))));
        }
        let row = |(file, (_, cycle)): (&String, &(_, Arc<Cycle>))| {
            let (run, pid) = (&cycle.run, pid_of(cycle));
            let is_its_agent = |session: &mut Session| {
                let own =
                    session.process.as_ref().filter(|own| own.host == Host::Headless).and_then(|own| own.pid);
                own.zip(pid).is_some_and(|(own, pid)| process::ancestors(own).any(|above| above == pid))
            };
            let agent = sessions.extract_if(.., is_its_agent).last();
            let left = run.time_left().map(|left| format!(" · ~{} left", elapsed(left))).unwrap_or_default();
            let (state, activity) = match &run.status {
                CycleStatus::Running { doing, .. } if pid.is_some() => {
                    (State::Working, format!("{doing}{left}"))
                }
                CycleStatus::Running { .. } | CycleStatus::Interrupted => {
                    (State::Failed, "Its process has died.".to_owned())
                }
                CycleStatus::Stopped { reason } => (State::Failed, headline(reason)),
                CycleStatus::Finished => (
                    State::Idle { asks: false },
                    format!("The cycle has finished, with {} green.", count(run.done(), "scenario")),
                ),
            };
            let home = self.config.homes.iter().find(|home| home.agent == run.agent)?.clone();
            let key = SessionKey { id: format!("cycle-{}", &digest(file)[..12]), home };
            let blank = Session::unread(&PastSession {
                key,
                transcript: run.file.clone(),
                title: name_of(&run.file),
                place: summary::place(Some(&run.folder)),
                last: None,
            });
            Some(Session {
                status: Status { state, activity: Some(activity), since: Some(run.since) },
                context: agent.map_or(blank.context, |agent| agent.context),
                process: Some(Process { pid, started: Some(run.began), host: Host::Headless, tmux: None }),
                transcript: None,
                cycle: Some(Arc::clone(cycle)),
                ..blank
            })
        };
        self.cycles.iter().filter_map(row).collect()
    }

    pub(super) fn add_cycles(&mut self, rows: Vec<Session>, snapshot: &mut Snapshot, now: Time) {
        for row in rows {
            let message = row.status.activity.clone().unwrap_or_default();
            let request = match (row.status.state, row.cycle.as_ref().map(|cycle| &cycle.run.status)) {
                (State::Failed, Some(CycleStatus::Stopped { reason })) => {
                    Some(Request::Failure { message: reason.clone() })
                }
                (State::Failed, _) => Some(Request::Failure { message }),
                (State::Idle { .. }, _) => Some(Request::Turn { message, asks: false }),
                _ => None,
            };
            let reference = format!("cycle {:?}", row.status.since);
            let decision = request.map(|request| {
                Decision::new(
                    &row.key,
                    &reference,
                    Arc::new(request),
                    row.status.since,
                    Route::Closed(Unanswerable::Cycle),
                )
            });
            let marked =
                decision.and_then(|decision| match self.store.read(|store| store.mark(&decision.id)) {
                    Some(Mark::Dismissed) => None,
                    Some(Mark::SnoozedUntil(until)) if until > now => {
                        Some(Decision { standing: Standing::Snoozed { until }, ..decision })
                    }
                    _ => Some(decision),
                });
            snapshot.decisions.extend(marked.map(Arc::new));
            snapshot.sessions.push(row);
            snapshot.sessions.sort_by_cached_key(Session::order);
            snapshot.decisions.sort_by_cached_key(|decision| decision.order());
        }
    }

    pub(super) fn stop_cycle(&mut self, cycle: &Cycle) -> Result<Vec<Effect>> {
        let handle = match cycle.run.status {
            CycleStatus::Running { pid, birth, .. } => process::Handle::open_if_started_at(pid, birth),
            _ => None,
        };
        let report = match handle {
            Some(handle) => {
                handle.terminate().map(|()| "The cycle is stopping. The same command goes on with it")?
            }
            None => self
                .store
                .write(|store| store.clear_cycle(&cycle.run.file))
                .map(|()| "Cleared. `ostler cycle FILE --report` still shows it")?,
        };
        Ok(vec![Effect::Tell(Outcome::Done(report.to_owned()))])
    }
}
