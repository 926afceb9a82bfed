//! Adds a card for each plan that was answered from ostler but whose dialog may still be open in the agent's terminal.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::TimeDelta;

use crate::domain::identity::{SessionKey, digest};
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::{Decision, DecisionId, Kind, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::plan::PlanStatus;
use crate::domain::prose::headline;
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::{Time, timeline};
use crate::engine::{Context, Effect, Task};
use crate::store::InboxMark;

const CHECK_INTERVAL: TimeDelta = TimeDelta::seconds(2);

/// When each card's terminal was last checked. `None` while a check is running.
#[derive(Default)]
pub struct Checks(BTreeMap<DecisionId, Option<Time>>);

/// The name under which the store records that this plan's dialog was left open.
pub fn left_open(session: &SessionKey, plan: &str) -> String {
    format!("dialog {} {plan}", session.stored())
}

/// The name under which the store records that ostler, and not the terminal, sent a prompt with this headline.
fn sent(session: &SessionKey, headline: &str) -> String {
    format!("sent {} {}", session.stored(), digest(headline))
}

impl Checks {
    pub fn poll(&mut self, cx: &Context, snapshot: &Snapshot) -> Vec<Effect> {
        self.0.retain(|id, _| snapshot.decision(id).is_some());
        let mut jobs = Vec::new();
        for card in cards(snapshot) {
            let last = self.0.get(&card.id);
            if last.is_none_or(|last| last.is_some_and(|at| (cx.now - at).abs() >= CHECK_INTERVAL))
                && let Ok(to) = cx.contact(&card.session)
            {
                let (card, agent) = (card.id.clone(), card.session.home.agent);
                self.0.insert(card.clone(), None);
                jobs.push(cx.job(Task::CheckPlanDialog(card, agent, to)));
            }
        }
        jobs
    }

    pub fn on_check(&mut self, cx: &mut Context, card: DecisionId, may_be_open: bool) {
        if !may_be_open {
            cx.store.write_if_healthy(|store| store.set_mark(&card, InboxMark::Dismissed, cx.now));
        }
        self.0.insert(card, Some(cx.now));
    }
}

pub fn add_plan_dialogs(cx: &Context, snapshot: &mut Snapshot) {
    let cards: Vec<_> = snapshot.sessions.iter().filter_map(|session| plan_dialog(cx, session)).collect();
    snapshot.decisions.extend(cards.into_iter().map(Arc::new));
}

/// A newer plan's dialog replaces that of an older one.
fn plan_dialog(cx: &Context, session: &Session) -> Option<Decision> {
    let plan = session.progress.as_ref()?.plans.last().filter(|plan| plan.status != PlanStatus::Pending)?;
    let since = cx.store.read(|store| store.claimed_at(&left_open(&session.key, &plan.reference)))?;
    let request = Arc::new(Request::PlanDialog { title: plan.title.clone() });
    let (reference, route) =
        (format!("dialog of {}", plan.reference), Route::Closed(Unanswerable::Unsupported));
    let card = Decision::new(&session.key, &reference, request, Some(since), route);
    cx.marked(card).filter(|_| !has_prompt_from_terminal(cx, &session.key, &plan.reference))
}

/// A prompt from the terminal shows that the dialog is gone, even where the terminal cannot be seen.
fn has_prompt_from_terminal(cx: &Context, key: &SessionKey, plan: &str) -> bool {
    let answers = cx.store.read(|store| store.answers(&key.stored()));
    let Some((tracked, answer)) =
        cx.sessions.get(key).zip(answers.iter().rfind(|given| given.reference == plan))
    else {
        return false;
    };
    let moments = tracked.sources().transcript().timeline.entries();
    let prompts: Vec<_> = moments
        .filter(|moment| moment.kind == timeline::EntryKind::Prompt && moment.at >= Some(answer.at))
        .collect();
    // The first prompt is the plan's answer. A later one may be another answer, or a message from ostler.
    prompts.windows(2).any(|pair| {
        !answers.iter().any(|given| (pair[0].at..=pair[1].at).contains(&Some(given.at)))
            && cx.store.read(|store| store.claimed_at(&sent(key, &pair[1].text))).is_none()
    })
}

/// Records a message that is sent while the session has such a card, so that it does not count as the terminal's.
pub fn note_message(cx: &mut Context, key: &SessionKey, message: &Message) {
    if cards(&cx.snapshot()).any(|card| card.session == *key) {
        cx.store.write_if_healthy(|store| store.claim_once(&sent(key, &headline(message.text())), cx.now));
    }
}

fn cards(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Decision>> {
    snapshot.decisions.iter().filter(|decision| decision.kind() == Kind::PlanDialog)
}
