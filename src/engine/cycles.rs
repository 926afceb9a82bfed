//! Shows each cycle as one row that replaces its agents' rows, and adds a decision when the cycle ends.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::sessions::{headless_pid, summary};
use super::{Context, Effect};
use crate::domain::cycle::{Cycle, RunStatus as CycleStatus};
use crate::domain::file_kinds::name_of;
use crate::domain::history::PastSession;
use crate::domain::identity::{Host, SessionKey, digest};
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::prose::headline;
use crate::domain::session::state::{State, Status};
use crate::domain::session::{Process, Session};
use crate::domain::snapshot::Snapshot;
use crate::system::process;
use crate::text::units::{count, elapsed};

/// Cached cycles, keyed by file, each with the store revision at which it was read.
#[derive(Default)]
pub struct Cycles(HashMap<String, ([i64; 2], Arc<Cycle>)>);

/// Returns the cycle's pid if its process is still running.
fn pid_of(cycle: &Cycle) -> Option<u32> {
    let CycleStatus::Running { pid, birth, .. } = cycle.run.status else { return None };
    process::is_running(pid, birth).then_some(pid)
}

impl Cycles {
    /// Removes the sessions that cycles run from `sessions`, and returns the cycles' rows.
    pub fn rows(&mut self, cx: &Context, sessions: &mut Vec<Session>) -> Vec<Session> {
        let mut known = std::mem::take(&mut self.0);
        for (file, revision) in cx.store.read(|store| store.shown_cycles(cx.now)) {
            let read = || Cycle::of(&cx.store.read(|store| store.runs(Path::new(&file)))).map(Arc::new);
            let cycle =
                known.remove(&file).filter(|(own, _)| *own == revision).map(|(_, cycle)| cycle).or_else(read);
            self.0.extend(cycle.map(|cycle| (file, (revision, cycle))));
        }
        let row = |(file, (_, cycle)): (&String, &(_, Arc<Cycle>))| {
            let (run, pid) = (&cycle.run, pid_of(cycle));
            let is_its_agent = |session: &mut Session| {
                headless_pid(session)
                    .zip(pid)
                    .is_some_and(|(own, pid)| process::ancestors(own).any(|above| above == pid))
            };
            let agent = sessions.extract_if(.., is_its_agent).last();
            let left = run.time_left().map(|left| format!(" · ~{} left", elapsed(left))).unwrap_or_default();
            let (state, activity) = match &run.status {
                CycleStatus::Running { doing, .. } if pid.is_some() => {
                    (State::Working, format!("{doing}{left}"))
                }
                CycleStatus::Running { .. } | CycleStatus::Interrupted => {
                    (State::Failed, "The cycle's process has died.".to_owned())
                }
                CycleStatus::Stopped { reason } => (State::Failed, headline(reason)),
                CycleStatus::Finished => {
                    let green = count(run.done(), "scenario");
                    (State::Idle { asks: false }, format!("The cycle has finished, with {green} green."))
                }
            };
            let home = cx.config.homes.iter().find(|home| home.agent == run.agent)?.clone();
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
                process: Some(Process {
                    pid,
                    started: Some(run.began),
                    host: Host::Headless,
                    pane: None,
                    is_guess: false,
                }),
                transcript: None,
                cycle: Some(Arc::clone(cycle)),
                ..blank
            })
        };
        self.0.iter().filter_map(row).collect()
    }
}

pub fn add_cycles(cx: &Context, rows: Vec<Session>, snapshot: &mut Snapshot) {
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
        let (since, route) = (row.status.since, Route::Closed(Unanswerable::Cycle));
        let decision =
            request.map(|request| Decision::new(&row.key, &reference, request.into(), since, route));
        snapshot.decisions.extend(decision.and_then(|decision| cx.marked(decision)).map(Arc::new));
        snapshot.sessions.push(row);
        snapshot.sessions.sort_by_cached_key(Session::order);
    }
}

pub fn stop_cycle(cx: &mut Context, cycle: &Cycle) -> Result<Vec<Effect>> {
    let handle = match cycle.run.status {
        CycleStatus::Running { pid, birth, .. } => process::Handle::open_if_started_at(pid, birth),
        _ => None,
    };
    if let Some(handle) = handle {
        handle.terminate()?;
        return cx.done("The cycle is stopping. The same command goes on with it");
    }
    cx.store.write(|store| store.clear_cycle(&cycle.run.file))?;
    cx.done("Cleared. `ostler cycle FILE --report` still shows it")
}
