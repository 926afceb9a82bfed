//! Builds the decisions for checkpoint commands and for plan drift.

use std::sync::Arc;

use super::pending::Inbox;
use crate::agents::checkpoint_command::{Script, read_plan};
use crate::domain::Time;
use crate::domain::identity::digest;
use crate::domain::inbox::decision::{Decision, DecisionId, Kind, Route};
use crate::domain::inbox::request::{Act, Permission, Proposal, Request};
use crate::domain::plan::checkpoint::Ask;
use crate::domain::review::review_summary::Reviewed;
use crate::domain::session::state::State;
use crate::system::files::{self, Stamp};

impl Inbox<'_> {
    /// Shows the checkpoint in place of its command, if our hook raised the dialog. Other prompts only run the command.
    pub(crate) fn replace_checkpoint_command(&mut self, decision: Decision) -> Decision {
        let Request::Permission(Permission { act: Act::Run(script), .. }) = &*decision.request else {
            return decision;
        };
        let open = self.sources.transcript().open_asks().find(|(call, _)| *call == decision.reference);
        // Another hook may have rewritten the command.
        let Some((call, ask)) = open.filter(|_| Script::of(script).single_request().is_some()) else {
            return decision;
        };
        match self.cx.store.read(|store| store.ask(&self.session.key.stored(), call)) {
            Some(kept) => self.of_ask(call, ask, Some(digest(&kept.text)), decision.since, decision.route),
            None => decision,
        }
    }

    pub(crate) fn awaiting_a_message(&mut self) -> Vec<Decision> {
        if !(matches!(self.session.status.state, State::Waiting(_)) && self.sources.awaits_a_message()) {
            return Vec::new();
        }
        let works = &self.sources.transcript().works;
        let plan = works.open_checkpoint().and_then(|plan| {
            Some((
                &plan.reference,
                Ask::Plan { file: plan.file.clone()?, title: None, hash: None },
                plan.hash.clone(),
                plan.at,
            ))
        });
        let waivers = works.open_waiver_requests().map(|waiver_request| {
            (&waiver_request.reference, Ask::Waiver(waiver_request.waiver.clone()), None, waiver_request.at)
        });
        plan.into_iter()
            .chain(waivers)
            .map(|(reference, ask, hash, at)| self.of_ask(reference, &ask, hash, at, self.messages.clone()))
            .collect()
    }

    /// Shows a plan's file as it is now, and each version is a new decision. `hash` is that of the submitted text.
    fn of_ask(
        &mut self,
        reference: &str,
        ask: &Ask,
        hash: Option<String>,
        since: Option<Time>,
        route: Route,
    ) -> Decision {
        let file = match ask {
            Ask::Waiver(waiver) => {
                return self.new_decision(reference, Arc::new(Request::Waiver(waiver.clone())), since, route);
            }
            Ask::Plan { file, .. } => file,
        };
        let plan = |text| {
            Request::Plan(Proposal { text, file: Some(file.clone()), modes: Vec::new(), is_checkpoint: true })
        };
        let request = self
            .cache
            .request(format!("file {reference} {:?}", Stamp::of(file)), || read_plan(file).ok().map(plan));
        let request = request.unwrap_or_else(|| Arc::new(plan(String::new())));
        let now = if let Request::Plan(plan) = &*request { digest(&plan.text) } else { String::new() };
        let id =
            |hash: &str| DecisionId::derive(&self.session.key, Kind::Plan, &format!("{reference} {hash}"));
        let mut decision = self.new_decision(reference, request, since, route);
        if decision.summary.is_empty() {
            decision.summary = format!("{} is empty or cannot be read", file.display());
        }
        Decision {
            id: id(&now),
            replaces: hash.filter(|hash| *hash != now).map(|hash| id(&hash)),
            ..decision
        }
    }

    pub(crate) fn drifted(&self) -> Option<Decision> {
        let request = self.drift.clone()?;
        let Request::Drift(drift) = &*request else { return None };
        let plan = self.session.progress.as_ref()?.agreed_plan()?;
        // The diff ignores ticked boxes, so ticking one does not create a new decision.
        let reference = format!("drift {} {}", plan.reference, digest(&drift.diff));
        Some(self.new_decision(&reference, Arc::clone(&request), files::modified(&drift.file), Route::Here))
    }

    pub(crate) fn with_history(&self, decision: Decision) -> Decision {
        let (Request::Plan(plan), Some(progress)) = (&*decision.request, &self.session.progress) else {
            return decision;
        };
        let reviewed =
            Reviewed::of(progress.current_reviews(), plan.file.as_deref().and_then(files::modified));
        Decision {
            history: Some(((progress.plans.len() - progress.first_plan).max(1), reviewed)),
            ..decision
        }
    }
}
