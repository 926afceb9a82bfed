//! The keys that interrupt, queue, mark, broadcast, and go on after a usage limit.

use itertools::Itertools;

use crate::config::keys::Action;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::Kind;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::protocol::steering::SteeringCommand;
use crate::protocol::{Command, Failure};
use crate::text::units::count;
use crate::tui::app::{App, Focus};
use crate::tui::dialog::state::Choice;
use crate::tui::layer::UiLayer;

/// Whether a usage limit with a known reset, past or to come, has stopped the session, and nothing is set to follow.
fn can_go_on(session: &Session) -> bool {
    session.usage_limit.is_some_and(|limit| limit.resets_at.is_some()) && !session.queue.waits_for_reset()
}

impl App {
    /// With marks, some keys of other features act on the marked sessions, so this is asked before those.
    pub(crate) fn steering_action_label(&self, action: Action) -> Option<&'static str> {
        let snapshot = Some(&self.list.snapshot).filter(|_| self.layers.screen() == UiLayer::Sessions)?;
        let session = self.selected().filter(|session| session.cycle.is_none());
        let has_marks = matches!(self.focus, Focus::List) && !self.marked_sessions().is_empty();
        let is_limited = self.card().is_some_and(|card| {
            card.decision.kind() == Kind::Failure && card.decision.why_unanswerable().is_none()
        }) && session.is_some_and(can_go_on);
        let has_reset = session
            .and_then(|session| session.usage_limit?.resets_at)
            .is_some_and(|reset| reset <= self.now.to_utc());
        Some(match action {
            Action::Reply if has_marks => "send to marked",
            Action::Queue if has_marks => "queue",
            Action::Snooze if has_marks => "snooze",
            Action::Stop if has_marks => "stop",
            Action::Back if has_marks => "unmark all",
            Action::MarkSession if matches!(self.focus, Focus::Reading) => return None,
            Action::MarkSession if self.marked.contains(&session?.key) => "unmark",
            Action::MarkSession => "mark",
            Action::Interrupt if session?.status.state == State::Working => "interrupt",
            Action::Queue if session.is_some() || !snapshot.stranded.is_empty() => "queue",
            Action::Broadcast if has_marks || !self.listed_sessions().is_empty() => "broadcast",
            Action::Approve if is_limited && has_reset => "go on",
            Action::Approve if is_limited => "go on after the reset",
            Action::ApproveWith if is_limited && self.limited_sessions().len() > 1 => {
                if has_reset {
                    "all go on"
                } else {
                    "all go on then"
                }
            }
            _ => return None,
        })
    }

    pub(crate) fn why_not_steer(&self, action: Action) -> &'static str {
        match self.selected() {
            _ if action == Action::Broadcast => "No session is listed",
            Some(session) if session.cycle.is_some() => "A cycle takes no messages, and has no turn",
            _ if action == Action::MarkSession => "Sessions are marked in the list; go back to it first",
            Some(session) if matches!(session.status.state, State::Waiting(_)) => {
                "The agent waits for your answer; refuse its request to stop it"
            }
            _ => "No turn is running in this session",
        }
    }

    pub(crate) fn act_on_steering(&mut self, action: Action) -> Option<()> {
        let marked = if matches!(self.focus, Focus::List) { self.marked_sessions() } else { Vec::new() };
        let marked: Vec<SessionKey> = marked.into_iter().map(|session| session.key.clone()).collect();
        let selected = self.selected().map(|session| session.key.clone());
        match action {
            Action::Interrupt | Action::Approve | Action::ApproveWith
                if self.inbox.key_repeat.is_repeating() =>
            {
                self.hint("That key was held down or pressed twice, so it counts once")
            }
            Action::Interrupt => {
                self.steer(SteeringCommand::Interrupt { session: selected?, message: None });
                self.hint("Interrupting…");
            }
            Action::Approve | Action::ApproveWith if self.card()?.has_just_changed(self.now.to_utc()) => {
                self.show_error("the card had just changed, so that key did nothing")
            }
            Action::Approve => self.steer(SteeringCommand::RetryAtReset(vec![selected?])),
            Action::ApproveWith => self.steer_each(&self.limited_sessions(), SteeringCommand::RetryAtReset),
            Action::MarkSession => self.toggle_mark(selected?),
            Action::Back => self.marked.clear(),
            Action::Snooze => self.snooze_marked(),
            Action::Stop => self.offer_to_stop_marked(),
            Action::Queue if marked.is_empty() => self.open_queue(),
            Action::Broadcast if marked.is_empty() => {
                self.write_to_several(self.listed_sessions(), "listed", false)
            }
            _ => self.write_to_several(marked, "marked", action == Action::Queue),
        }
        Some(())
    }

    pub(super) fn steer(&mut self, command: SteeringCommand) {
        self.issue(Command::Steer(command));
    }

    /// Issues one command for each machine that has any of the sessions.
    pub(super) fn steer_each(
        &mut self,
        sessions: &[SessionKey],
        command: impl Fn(Vec<SessionKey>) -> SteeringCommand,
    ) {
        let mut rest = sessions.to_vec();
        while let Some(first) = rest.first().cloned() {
            let group = rest.extract_if(.., |key| key.machine() == first.machine()).collect();
            self.steer(command(group));
        }
    }

    fn limited_sessions(&self) -> Vec<SessionKey> {
        let limited = self.list.snapshot.sessions.iter().filter(|session| can_go_on(session));
        limited.map(|session| session.key.clone()).collect()
    }

    /// Shows each session's result: in one line if they are all the same, and otherwise in a list.
    pub(crate) fn show_results(&mut self, results: &[(String, Result<String, Failure>)]) {
        let outcome = |result: &Result<String, Failure>| match result {
            Ok(report) => report.clone(),
            Err(failure) => failure.to_string(),
        };
        if let Ok(Ok(report)) = results.iter().map(|(_, result)| result).all_equal_value() {
            return self.notify(&format!("{}: {report}", count(results.len(), "session")));
        }
        let failed = results.iter().filter(|(_, result)| result.is_err()).count();
        let lines = results.iter().sorted_by_key(|(_, result)| result.is_ok()).map(|(title, result)| {
            format!("{} {title}: {}", if result.is_ok() { "✓" } else { "✗" }, outcome(result))
        });
        // A list would capture the keys that the user is typing.
        if self.takes_text() {
            let text = lines.collect::<Vec<_>>().join(" ");
            return if failed > 0 { self.show_error(&text) } else { self.notify(&text) };
        }
        let heading =
            format!("It worked for {} of {}", results.len() - failed, count(results.len(), "session"));
        self.open_menu(&heading, lines.map(|line| Choice::new(line, |_| ())).collect());
        self.mark_dirty();
    }
}
