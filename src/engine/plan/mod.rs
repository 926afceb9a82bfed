//! Compares each session's current plan with the approved (locked) text, to detect drift.

pub mod gate_status;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::sessions::detail;
use super::{Context, RunMode};
use crate::domain::Time;
use crate::domain::identity::{SessionKey, digest, stored_name};
use crate::domain::inbox::request::Request;
use crate::domain::plan::{Plan, PlanSource, PlanStatus};
use crate::domain::session::Session;
use crate::plan::{self, as_answered, drift};
use crate::system::files::Stamp;
use crate::text::checkboxes;

/// A plan, the hash of its lock, and the stamp of its file.
type Inputs = (Plan, Option<String>, Option<Stamp>);

/// The cached result of the last comparison. It is valid until the plan, its lock or its file changes.
struct Comparison {
    of: Inputs,
    hash: Option<String>,
    drift: Option<Arc<Request>>,
    steps: Option<(usize, usize)>,
}

/// Each live session's comparison, whether that counts as drift, and the time before which its reviews are stale.
#[derive(Default)]
pub struct Plans(BTreeMap<SessionKey, (Comparison, bool, Option<Time>)>);

impl Plans {
    /// Sets the session's lock state and step count, and returns the drift request if the plan has changed.
    pub fn apply(&self, session: &mut Session) -> Option<Arc<Request>> {
        let progress = session.progress.as_mut().filter(|progress| progress.agreed_plan().is_some())?;
        let (comparison, has_drifted, stale_before) = self.0.get(&session.key)?;
        progress.steps = comparison.steps;
        progress.apply_lock(comparison.hash.clone()?, *has_drifted, *stale_before);
        comparison.drift.clone().filter(|_| *has_drifted)
    }

    /// Locks the approved plans that no hook locked, and records in the store which plans have drifted.
    pub fn update(&mut self, cx: &mut Context, sessions: &[Session]) {
        self.0.retain(|key, _| cx.sessions.contains_key(key));
        for session in sessions {
            let Some(plan) = session.progress.as_ref().and_then(|own| own.agreed_plan()) else { continue };
            let (name, stamp) = (session.key.stored(), plan.file.as_deref().and_then(Stamp::of));
            let mut lock = cx.store.read(|store| store.lock(&name, &plan.reference));
            let of = (plan.clone(), lock.as_ref().map(|lock| lock.hash.clone()), stamp);
            let known = self.0.remove(&session.key).map(|(known, ..)| known).filter(|known| known.of == of);
            let comparison = known.unwrap_or_else(|| compare(cx, session, of));
            let has_drifted = comparison.drift.is_some() && drift::counts(plan, lock.as_ref());
            if let Some(earlier) = lock.take_if(|lock| lock.has_drifted != has_drifted) {
                cx.store
                    .write_if_healthy(|store| store.set_drifted(&name, &earlier.hash, has_drifted, cx.now));
                lock = cx.store.read(|store| store.lock(&name, &plan.reference));
            }
            let stale_before = lock.and_then(|lock| lock.stale_before);
            self.0.insert(session.key.clone(), (comparison, has_drifted, stale_before));
        }
    }
}

/// Sets the lock state of an ended session's plan from what the store last recorded.
pub fn load_past_plan_lock(cx: &Context, session: &mut Session) -> Option<()> {
    let (name, progress) = (session.key.stored(), session.progress.as_mut()?);
    let plan = progress.agreed_plan()?;
    let lock = cx.store.read(|store| store.lock(&name, &plan.reference))?;
    progress.apply_lock(lock.hash, lock.has_drifted, lock.stale_before);
    Some(())
}

fn compare(cx: &mut Context, session: &Session, of: Inputs) -> Comparison {
    let plan = &of.0;
    let approved = cx.store.read(|store| store.locked_text(&session.key.stored(), &plan.reference));
    let approved = approved.or_else(|| lock_from_records(cx, session, plan));
    let text = plan.file.as_deref().map(drift::on_disk);
    let (hash, steps) = (approved.as_deref().map(digest), text.as_deref().and_then(checkboxes::count));
    let drift = approved.zip(text).and_then(|(approved, text)| drift::between(plan, approved, text));
    Comparison { hash, drift: drift.map(Request::Drift).map(Arc::new), steps, of }
}

/// Recovers and locks the approved text when no hook locked it at the time of approval.
fn lock_from_records(cx: &mut Context, session: &Session, plan: &Plan) -> Option<String> {
    let name = session.key.stored();
    let origin = plan.origin.as_deref().map(|id| stored_name(session.key.home.agent, id));
    let inherited =
        origin.and_then(|origin| cx.store.read(|store| store.locked_text(&origin, &plan.reference)));
    let text = match plan.source {
        _ if inherited.is_some() => inherited,
        _ if plan.status != PlanStatus::Approved => {
            // Save the text, so that the user can still lock it with one key after its boxes are ticked.
            let answered = as_answered(plan).filter(|_| cx.mode != RunMode::Once)?;
            cx.store.write_if_healthy(|store| store.keep_ask(&name, &plan.reference, &answered, cx.now));
            None
        }
        PlanSource::Checkpoint(_) => {
            let kept = cx.store.read(|store| store.ask(&name, &plan.reference))?;
            kept.is_granted.then_some(kept.text)
        }
        PlanSource::File(_) => as_answered(plan),
        PlanSource::Record(offset) => {
            as_answered(plan).or_else(|| detail::in_record(cx.reader(&session.key)?, offset).ok())
        }
    }?;
    // A read-only command must not create the store.
    if cx.mode != RunMode::Once || cx.store.folder.database().exists() {
        cx.store.write_if_healthy(|store| {
            store.set_lock(&name, &plan.reference, plan.file.as_deref(), &text, cx.now)
        });
    }
    Some(text)
}

pub fn lock(cx: &mut Context, session: &Session, shown: Option<&str>) -> Result<String> {
    let plan = session.progress.as_ref().and_then(|progress| progress.agreed_plan());
    let plan = plan.context("the session has no plan that you answered or approved")?;
    let (name, file) = (session.key.stored(), plan.file.as_deref());
    let submitted = cx.store.read(|store| store.ask(&name, &plan.reference)).map(|kept| kept.text);
    let text = plan::text_to_lock(plan, shown, submitted.as_deref())?;
    cx.store.write(|store| store.set_lock(&name, &plan.reference, file, &text, cx.now))?;
    Ok(format!("Locked: {}", plan.title))
}
