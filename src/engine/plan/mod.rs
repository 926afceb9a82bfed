//! Compares each session's current plan with the approved (locked) text, to detect drift.

pub mod comments;
pub mod gates;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use super::sessions::detail;
use super::{Engine, RunMode};
use crate::domain::Time;
use crate::domain::decision::digest;
use crate::domain::identity::stored_name;
use crate::domain::plan::{End, Plan, PlanSource, PlanStatus};
use crate::domain::request::{Drift, Request};
use crate::domain::session::Session;
use crate::system::files::{self, Stamp};
use crate::text::{diff, tasks};

/// The allowed difference between a file's modification time and a transcript record's time.
const TIME_TOLERANCE: TimeDelta = TimeDelta::milliseconds(50);

/// The cached result of the last comparison. It is valid until the plan, its lock or its file changes.
#[derive(Clone)]
pub struct Comparison {
    of: (Plan, Option<String>, Option<Stamp>),
    hash: Option<String>,
    drift: Option<Arc<Request>>,
    steps: Option<(usize, usize)>,
}

fn as_answered(plan: &Plan) -> Option<String> {
    let file = plan.file.as_deref()?;
    (files::modified(file)? <= plan.at? + TIME_TOLERANCE).then(|| files::read_text(file).ok())?
}

/// A missing file is read as empty, so deleting it counts as a change.
fn on_disk(file: &Path) -> String {
    files::read_text(file).unwrap_or_default()
}

impl Engine {
    /// Updates the session's lock state and step count, and returns the drift request if the plan has changed.
    pub(crate) fn check_plan_drift(&mut self, session: &mut Session, now: Time) -> Option<Arc<Request>> {
        let (plan, name) = (session.progress.as_ref()?.agreed_plan()?, session.key.stored());
        let mut lock = self.store.read(|store| store.lock(&name, &plan.reference));
        let of = (
            plan.clone(),
            lock.as_ref().map(|lock| lock.hash.clone()),
            plan.file.as_deref().and_then(Stamp::of),
        );
        let known = self.sessions.get(&session.key)?.comparison.clone().filter(|known| known.of == of);
        let comparison = known.unwrap_or_else(|| self.compare(session, of, now));
        self.sessions.get_mut(&session.key)?.comparison = Some(comparison.clone());
        // Changes to the file after the pull request do not count as drift.
        let counts = match plan.end {
            Some(End::PullRequest(at)) => {
                lock.as_ref().is_some_and(|lock| lock.has_drifted)
                    || plan
                        .file
                        .as_deref()
                        .and_then(files::modified)
                        .is_some_and(|changed| Some(changed) <= at)
            }
            _ => true,
        };
        let drift = comparison.drift.filter(|_| counts);
        let has_drifted = drift.is_some();
        if let Some(earlier) = lock.take_if(|lock| lock.has_drifted != has_drifted) {
            self.store.write_if_healthy(|store| store.set_drifted(&name, &earlier.hash, has_drifted, now));
            lock = self.store.read(|store| store.lock(&name, &plan.reference));
        }
        let progress = session.progress.as_mut()?;
        progress.steps = comparison.steps;
        progress.hold(comparison.hash?, has_drifted, lock.and_then(|lock| lock.stale_before));
        drift
    }

    /// Sets the lock state of an ended session's plan from what the store last recorded.
    pub(crate) fn load_past_plan_lock(&mut self, session: &mut Session) -> Option<()> {
        let (name, progress) = (session.key.stored(), session.progress.as_mut()?);
        let lock = self.store.read(|store| {
            progress.agreed_plan().map_or(Ok(None), |plan| store.lock(&name, &plan.reference))
        })?;
        progress.hold(lock.hash, lock.has_drifted, lock.stale_before);
        Some(())
    }

    fn compare(
        &mut self,
        session: &Session,
        of: (Plan, Option<String>, Option<Stamp>),
        now: Time,
    ) -> Comparison {
        let plan = &of.0;
        let approved = self.store.read(|store| store.locked_text(&session.key.stored(), &plan.reference));
        let approved = approved.or_else(|| self.lock_from_records(session, plan, now));
        let text = plan.file.as_deref().map(on_disk);
        let drift = || {
            let (file, text, approved) = (plan.file.clone()?, text.clone()?, approved.clone()?);
            let [old, new] = [&approved, &text].map(|text| tasks::normalized(text));
            (old != new).then(|| {
                Arc::new(Request::Drift(Drift {
                    title: plan.title.clone(),
                    diff: diff::bare(&old, &new),
                    file,
                    approved,
                    text,
                }))
            })
        };
        Comparison {
            hash: approved.as_deref().map(digest),
            drift: drift(),
            steps: text.as_deref().and_then(tasks::count),
            of,
        }
    }

    /// Recovers and locks the approved text when no hook locked it at the time of approval.
    fn lock_from_records(&mut self, session: &Session, plan: &Plan, now: Time) -> Option<String> {
        let name = session.key.stored();
        let origin = plan.origin.as_deref().map(|id| stored_name(session.key.home.agent, id));
        let inherited =
            origin.and_then(|origin| self.store.read(|store| store.locked_text(&origin, &plan.reference)));
        let text = match plan.source {
            _ if inherited.is_some() => inherited,
            _ if plan.status != PlanStatus::Approved => {
                // Save the text, so that the user can still lock it with one key after its boxes are ticked.
                let answered = as_answered(plan).filter(|_| self.mode != RunMode::Once)?;
                self.store.write_if_healthy(|store| store.keep_ask(&name, &plan.reference, &answered, now));
                None
            }
            PlanSource::Checkpoint(_) => self
                .store
                .read(|store| store.ask(&name, &plan.reference))
                .filter(|kept| kept.is_granted)
                .map(|kept| kept.text),
            PlanSource::File(_) => as_answered(plan),
            PlanSource::Record(offset) => as_answered(plan)
                .or_else(|| detail::in_record(self.sessions.get(&session.key)?.reader()?, offset).ok()),
        }?;
        // A read-only command must not create the store.
        if self.mode != RunMode::Once || self.store.folder.database().exists() {
            self.store.write_if_healthy(|store| {
                store.set_lock(&name, &plan.reference, plan.file.as_deref(), &text, now)
            });
        }
        Some(text)
    }

    pub(crate) fn lock(&mut self, session: &Session, shown: Option<&str>, now: Time) -> Result<String> {
        let plan = session
            .progress
            .as_ref()
            .and_then(|progress| progress.agreed_plan())
            .context("it has no plan that you answered or approved")?;
        let file = plan.file.as_deref().context("its plan is in no file, so it cannot change")?;
        let text = match shown {
            Some(shown) => Some(on_disk(file))
                .filter(|text| tasks::normalized(text) == tasks::normalized(shown))
                .context("the plan has changed since it was shown")?,
            None => {
                ensure!(plan.locked.is_none(), "its plan is locked already");
                let (text, kept) = (
                    on_disk(file),
                    self.store.read(|store| store.ask(&session.key.stored(), &plan.reference)),
                );
                let unticked = tasks::normalized(&text);
                let is_only_ticked = kept.is_some_and(|kept| tasks::normalized(&kept.text) == unticked)
                    || plan.hash == Some(digest(&unticked));
                as_answered(plan).or(is_only_ticked.then_some(text)).context(
                    "the plan has changed since you answered; read it in the Plan view, and lock it there",
                )?
            }
        };
        self.store
            .write(|store| store.set_lock(&session.key.stored(), &plan.reference, Some(file), &text, now))?;
        Ok(format!("Locked: {}", plan.title))
    }
}
