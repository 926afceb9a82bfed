//! Moves the cursor on after an answer, so that each of several decisions takes one key.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::domain::Time;
use crate::domain::inbox::decision::{Decision, DecisionId, Standing};
use crate::protocol::Command;
use crate::tui::app::{App, Focus};
use crate::tui::layer::UiLayer;

/// An agent often asks again right after an answer. For this long, the cursor goes to the next request that arrives.
const FOLLOW_UP_TIME: TimeDelta = TimeDelta::seconds(10);

#[derive(Default)]
pub struct Flow {
    /// The decisions that the user has handled, and that the snapshot still shows as open.
    handled: BTreeSet<DecisionId>,
    /// Set until the user's next key, after which the cursor no longer moves by itself.
    pub last: Option<LastAnswer>,
}

pub struct LastAnswer {
    decision: DecisionId,
    at: Time,
    /// Whether there was no other decision to go to.
    was_last: bool,
}

impl App {
    /// If the command handles the decision on the card, moves the cursor to the next one.
    pub(crate) fn move_on_after(&mut self, command: &Command) {
        let id = match command {
            Command::Answer { shown, .. } => &shown.id,
            Command::Dismiss(id) | Command::Snooze(id) => id,
            _ => return,
        };
        if matches!(self.focus, Focus::Reading) {
            self.focus = Focus::List;
        }
        self.inbox.flow.handled.insert(id.clone());
        let Some(card) = self.card().filter(|card| card.decision.id == *id) else { return };
        let was_update = !card.decision.needs_user();
        let next = self.next_to_answer().or_else(|| self.next_open(|_| was_update));
        let (at, was_last) = (self.now.to_utc(), next.is_none());
        self.inbox.flow.last = Some(LastAnswer { decision: id.clone(), at, was_last });
        if let Some(row) = next {
            self.select_row(row);
            self.inbox.key_repeat.note_move();
        }
    }

    /// Moves the cursor to a request that has arrived just after the last answer.
    pub(crate) fn move_to_follow_up(&mut self) {
        let (flow, snapshot) = (&mut self.inbox.flow, &self.list.snapshot);
        flow.handled.retain(|id| snapshot.decision(id).is_some_and(|one| one.standing == Standing::Open));
        let is_due = flow
            .last
            .as_ref()
            .is_some_and(|last| last.was_last && (self.now.to_utc() - last.at).abs() < FOLLOW_UP_TIME);
        if is_due
            && self.layers.top() == UiLayer::Sessions
            && let Some(row) = self.next_to_answer()
        {
            self.inbox.flow.last.iter_mut().for_each(|last| last.was_last = false);
            self.select_row(row);
        }
    }

    /// A refused answer leaves its decision open, so the cursor goes back to it.
    pub(crate) fn return_to_refused(&mut self) -> Option<()> {
        let last = std::mem::take(&mut self.inbox.flow).last?;
        self.select_row(self.list.row_of_decision(&last.decision)?);
        self.sync_card(false);
        Some(())
    }

    /// Requests that can be answered here come first, so that a watch-only one does not interrupt a series.
    fn next_to_answer(&self) -> Option<usize> {
        self.next_open(|one| one.needs_user() && one.why_unanswerable().is_none())
            .or_else(|| self.next_open(Decision::needs_user))
    }

    fn next_open(&self, is_wanted: impl Fn(&Decision) -> bool) -> Option<usize> {
        let handled = &self.inbox.flow.handled;
        self.list.next_decision(|one| {
            one.standing == Standing::Open && !handled.contains(&one.id) && is_wanted(one)
        })
    }
}
