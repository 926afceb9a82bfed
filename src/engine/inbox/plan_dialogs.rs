//! Adds a card for each plan that was answered from ostler but whose dialog may still be open in the agent's terminal.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::TimeDelta;

use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::answer::Message;
use crate::domain::decision::{Decision, DecisionId, Kind, Route, Standing, Unanswerable, digest};
use crate::domain::identity::SessionKey;
use crate::domain::plan::PlanStatus;
use crate::domain::prose::headline;
use crate::domain::request::Request;
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::domain::timeline;
use crate::engine::{Done, Effect, Engine, Input};
use crate::store::Mark;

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

impl Engine {
    pub(crate) fn add_plan_dialogs(&mut self, snapshot: &mut Snapshot, now: Time) {
        let cards: Vec<_> =
            snapshot.sessions.iter().filter_map(|session| self.plan_dialog(session, now)).collect();
        if !cards.is_empty() {
            snapshot.decisions.extend(cards.into_iter().map(Arc::new));
            snapshot.decisions.sort_by_cached_key(|decision| decision.order());
        }
    }

    /// A newer plan's dialog replaces that of an older one.
    fn plan_dialog(&mut self, session: &Session, now: Time) -> Option<Decision> {
        let plan =
            session.progress.as_ref()?.plans.last().filter(|plan| plan.status != PlanStatus::Pending)?;
        let since = self.store.read(|store| store.deed(&left_open(&session.key, &plan.reference)))?;
        let request = Arc::new(Request::PlanDialog { title: plan.title.clone() });
        let (reference, route) =
            (format!("dialog of {}", plan.reference), Route::Closed(Unanswerable::Unsupported));
        let card = Decision::new(&session.key, &reference, request, Some(since), route);
        let standing = match self.store.read(|store| store.mark(&card.id)) {
            Some(Mark::Dismissed) => return None,
            Some(Mark::SnoozedUntil(until)) if until > now => Standing::Snoozed { until },
            _ => Standing::Open,
        };
        (!self.has_prompt_from_terminal(&session.key, &plan.reference))
            .then_some(Decision { standing, ..card })
    }

    /// A prompt from the terminal shows that the dialog is gone, even where the terminal cannot be seen.
    fn has_prompt_from_terminal(&mut self, key: &SessionKey, plan: &str) -> bool {
        let answers = self.store.read(|store| store.answers(&key.stored()));
        let Some((tracked, answer)) =
            self.sessions.get(key).zip(answers.iter().rfind(|given| given.reference == plan))
        else {
            return false;
        };
        let moments = tracked.sources().transcript().timeline.moments();
        let prompts: Vec<_> = moments
            .filter(|moment| moment.kind == timeline::Kind::Prompt && moment.at >= Some(answer.at))
            .collect();
        // The first prompt is the plan's answer. A later one may be another answer, or a message from ostler.
        prompts.windows(2).any(|pair| {
            !answers.iter().any(|given| (pair[0].at..=pair[1].at).contains(&Some(given.at)))
                && self.store.read(|store| store.deed(&sent(key, &pair[1].text))).is_none()
        })
    }

    /// Records a message that is sent while the session has such a card, so that it does not count as the terminal's.
    pub(crate) fn note_message(
        &mut self,
        snapshot: &Snapshot,
        key: &SessionKey,
        message: &Message,
        now: Time,
    ) {
        if cards(snapshot).any(|card| card.session == *key) {
            self.store.write_if_healthy(|store| store.claim_once(&sent(key, &headline(message.text())), now));
        }
    }

    pub(crate) fn check_plan_dialogs(&mut self, snapshot: &Snapshot, now: Time) -> Vec<Effect> {
        self.dialog_checks.0.retain(|id, _| snapshot.decision(id).is_some());
        let mut jobs = Vec::new();
        for card in cards(snapshot) {
            let last = self.dialog_checks.0.get(&card.id);
            if last.is_none_or(|last| last.is_some_and(|at| (now - at).abs() >= CHECK_INTERVAL))
                && let Ok(to) = self.contact(&card.session)
            {
                let (card, agent) = (card.id.clone(), card.session.home.agent);
                self.dialog_checks.0.insert(card.clone(), None);
                jobs.push(Effect::Run(Box::new(move || Done::CheckedDialog {
                    card,
                    may_be_open: vendor(agent).may_show_plan_dialog(&to),
                })));
            }
        }
        jobs
    }

    /// Runs the checks synchronously, because a one-shot command has no threads for jobs.
    pub(crate) fn check_plan_dialogs_now(&mut self, now: Time) {
        for effect in self.check_plan_dialogs(&self.snapshot(), now) {
            if let Effect::Run(job) = effect {
                self.step(Input::Done(job()), now);
            }
        }
    }

    pub(crate) fn on_dialog_check(&mut self, card: DecisionId, may_be_open: bool, now: Time) {
        if !may_be_open {
            self.store.write_if_healthy(|store| store.set_mark(&card, Mark::Dismissed, now));
        }
        self.dialog_checks.0.insert(card, Some(now));
    }
}

fn cards(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Decision>> {
    snapshot.decisions.iter().filter(|decision| decision.kind() == Kind::PlanDialog)
}
