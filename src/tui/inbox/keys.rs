//! Key actions that answer the decision card or act on its session.

use std::sync::Arc;

use super::state::{Card, Drawn};
use crate::config::keys::Action;
use crate::domain::identity::Agent;
use crate::domain::inbox::answer::{Answer, Message, Scope};
use crate::domain::inbox::decision::{Decision, Kind, Urgency};
use crate::domain::inbox::question_form::{Form, asks_for_a_fact};
use crate::domain::inbox::request::Request;
use crate::domain::pull_request::card::Offer;
use crate::domain::review::waiver::Waiver;
use crate::protocol::Command;
use crate::text::units::count;
use crate::tui::app::{App, Focus};
use crate::tui::layer::UiLayer;

/// A card that was shown for less than this does not count as read: the cursor only passed over it.
const MIN_READ_TIME: chrono::TimeDelta = chrono::TimeDelta::seconds(1);

const REPEATED: &str = "that key was held down or pressed twice, so nothing more was sent";

impl App {
    pub(crate) fn card(&self) -> Option<&Card> {
        self.inbox.card.as_ref()
    }

    /// Updates the card to match the cursor. An informational card is marked as seen when the user moves off it.
    pub(crate) fn sync_card(&mut self, was_user_selected: bool) {
        let (now, decision) =
            (self.now.to_utc(), self.list.decision().cloned().filter(|_| !self.layers.has(UiLayer::History)));
        let is_same =
            |card: &mut Card| decision.as_ref().is_some_and(|new| new.asks_the_same(&card.decision));
        if let Some(left) = self.inbox.card.take_if(|card| !is_same(card))
            && was_user_selected
            && left.decision.urgency() == Urgency::Informational
            && left.drawn != Drawn::Not
            && (self.inbox.had_cursor || now - left.appeared >= MIN_READ_TIME)
        {
            self.issue(Command::Seen(left.decision.id.clone()));
        }
        self.inbox.had_cursor = self.list.inbox_cursor().is_some();
        match (&mut self.inbox.card, decision) {
            (Some(card), Some(decision)) => card.decision = decision,
            (card, decision) => *card = decision.map(|decision| Card::new(decision, now, was_user_selected)),
        }
        if let Some(card) = self.inbox.card.as_mut().filter(|card| card.is_unseen) {
            (card.appeared, card.is_unseen) = (now, self.layers.top() != UiLayer::Sessions);
        }
    }

    /// The key bar's label for `action`, or `None` if the action does not apply now.
    pub(crate) fn inbox_action_label(&self, action: Action) -> Option<&'static str> {
        let snapshot = Some(&self.list.snapshot).filter(|_| !self.layers.has(UiLayer::History))?;
        let card = self.card();
        let decision = card.map(|card| &*card.decision);
        let answerable = decision.filter(|decision| decision.why_unanswerable().is_none());
        let takes_message = self.selected().is_some() && decision.is_none_or(Decision::can_be_dismissed);
        if self.selected().is_some_and(|session| session.cycle.is_some())
            && matches!(action, Action::Reply | Action::Prompts | Action::Open)
        {
            return None;
        }
        Some(match (action, answerable.map(|decision| &*decision.request)) {
            (Action::Approve, Some(Request::Permission(_))) => "allow",
            (Action::Approve, Some(Request::McpForm(_))) => "accept",
            (Action::Reject, Some(Request::McpForm(_))) => "decline",
            (Action::Approve, Some(Request::Plan(_))) => "approve",
            (Action::Approve, Some(Request::PullRequest(card))) => match card.offer {
                Offer::HandOver(_) => "send to the agent",
                Offer::Merge(_) => "merge…",
                Offer::CleanUp(_) => "clean up…",
                Offer::Nothing => return None,
            },
            (Action::ApproveWith, Some(Request::PullRequest(card))) if card.message().is_some() => {
                "add a note"
            }
            (Action::Approve, Some(Request::Waiver(Waiver::Overrule { .. }))) => "side with agent",
            (Action::Approve, Some(Request::Waiver(Waiver::SkipReview { .. }))) => "allow the skip",
            (Action::Approve, Some(Request::Context { note: None })) => "ask for a note",
            (Action::Approve, Some(Request::Drift(_))) => "lock the new text",
            (Action::Approve, Some(Request::Review(result))) if result.has_findings_to_send() => {
                "send findings"
            }
            (Action::Reject, Some(Request::Waiver(Waiver::Overrule { .. }))) => "side with reviewer",
            (Action::Reject, Some(Request::Waiver(Waiver::SkipReview { .. }))) => "refuse",
            (Action::Reject, Some(Request::Drift(_))) => "restore the plan",
            (Action::ApproveWith, Some(Request::Waiver(_))) => "yes, and say…",
            (Action::Approve, Some(Request::Turn { .. })) if card?.turn_form != Some(Form::YesNo) => {
                return None;
            }
            (Action::Approve, Some(Request::Turn { message, .. })) if asks_for_a_fact(message) => "yes",
            (Action::Approve, Some(Request::Turn { .. })) => "yes, go ahead",
            (Action::Approve, Some(Request::Failure { .. })) => "try again",
            (Action::Approve, Some(Request::Questions { .. })) => match &card?.form {
                form if form.is_complete() => "send",
                form if !form.chosen[form.current].is_empty() => "next question",
                _ => return None,
            },
            (Action::ApproveWith, Some(Request::Permission(asked))) if !asked.always.is_empty() => "always…",
            (Action::ApproveWith, Some(Request::Plan(plan))) if !plan.modes.is_empty() => "mode…",
            (Action::Reject, Some(Request::Permission(_))) => "refuse",
            (Action::Reject, Some(Request::Plan(_))) => "send back",
            (Action::Reply, Some(Request::Questions { .. })) => "own answer",
            (Action::Reply, _) if takes_message => "reply",
            (Action::Prompts, _) if takes_message && !self.inbox.prompts.is_empty() => "prompts",
            (Action::Dismiss, _) if decision?.can_be_dismissed() => "dismiss",
            (Action::Snooze, _) if decision?.needs_user() => "snooze",
            (Action::HandBack, _) if decision?.hides_dialog() => "hand back",
            (Action::Open, _) if self.selected().is_some() => "open pane",
            (Action::SetUp, _) if snapshot.setup_offers().next().is_some() => "set up",
            (Action::SetUp, _) if snapshot.sessions.iter().any(|session| session.watch_only) => "reload",
            _ => return None,
        })
    }

    /// Returns the decision if the user has seen it. Otherwise brings it on screen, or says why the key was ignored.
    ///
    /// If the key `approves`, every line of the request must have been on screen. If not, this scrolls to unread lines.
    fn read_decision(&mut self, approves: bool) -> Option<Arc<Decision>> {
        let card = self.card()?;
        match card.drawn {
            _ if card.has_just_changed(self.now.to_utc()) => {
                self.show_error("the card had just changed, so that key did nothing")
            }
            _ if approves && self.inbox.key_repeat.is_repeating() => self.show_error(REPEATED),
            Drawn::Not => self.pane.reset_view(),
            Drawn::InPart if approves => self.show_unread(),
            Drawn::InPart | Drawn::Whole => return Some(Arc::clone(&card.decision)),
        }
        None
    }

    pub(crate) fn show_unread(&mut self) {
        self.focus = Focus::Reading;
        self.pane.go_to_unread();
    }

    pub(crate) fn answer_with(&mut self, action: Action) -> Option<()> {
        // The user starts typing right after this key. Without a text box, those letters would trigger actions.
        if action == Action::Reply && self.inbox_action_label(action).is_none() {
            let refusable =
                self.list.decision().cloned().filter(|_| self.inbox_action_label(Action::Reject).is_some());
            return match refusable {
                Some(shown) => self.decide(Action::Reject, shown),
                None if let Some(project) = self.list.folded_project() => {
                    let first = self.list.sessions_in(project).first()?.key.clone();
                    self.notice = None;
                    self.go_to_session(&first).and_then(|()| self.reply())
                }
                None => self.reply(),
            };
        }
        let asked = self.card().filter(|card| card.decision.why_unanswerable().is_none());
        match asked.and_then(|card| card.turn_form.as_ref()).filter(|_| action == Action::Approve) {
            Some(Form::Open) => return self.read_decision(false).and_then(|_| self.reply()),
            Some(Form::Choice(choices)) => {
                let advice = format!("choose with 1-{}, or reply", choices.len());
                self.hint(&format!("Yes does not answer this question; {advice}"));
                return None;
            }
            Some(Form::YesNo) | None => {}
        }
        self.inbox_action_label(action)?;
        let has_open_questions = self.card().is_some_and(|card| {
            card.decision.kind() == Kind::Question && card.decision.why_unanswerable().is_none()
        });
        match action {
            Action::Dismiss | Action::Snooze if self.inbox.key_repeat.is_repeating() => {
                self.show_error(REPEATED)
            }
            Action::SetUp => self.offer_setup(),
            Action::Open => self.issue(Command::Open(self.selected()?.key.clone())),
            Action::Prompts => self.offer_prompts()?,
            Action::Reply if !has_open_questions => self.reply()?,
            _ => {
                let sends = self.card()?.sends_on_approve();
                let shown =
                    self.read_decision(sends && matches!(action, Action::Approve | Action::ApproveWith))?;
                self.decide(action, shown)?;
            }
        }
        Some(())
    }

    fn decide(&mut self, action: Action, shown: Arc<Decision>) -> Option<()> {
        let project = self.list.snapshot.project(&shown.session);
        let yes = |scope| {
            vec![Command::Answer { shown: Arc::clone(&shown), answer: Answer::Yes { scope, note: None } }]
        };
        match (action, &*shown.request) {
            (Action::Dismiss, _) => self.issue(Command::Dismiss(shown.id.clone())),
            (Action::Snooze, _) => self.issue(Command::Snooze(shown.id.clone())),
            (Action::HandBack, _) => self.issue(Command::HandBack(shown.id.clone())),
            (Action::Reject, Request::McpForm(_)) => {
                let no = Command::Answer { shown: Arc::clone(&shown), answer: Answer::No { reason: None } };
                self.offer(
                    "The MCP server takes no reason",
                    Vec::new(),
                    vec![("Decline".to_owned(), vec![no])],
                );
            }
            (Action::Reject, request) => {
                let title = match request {
                    Request::Plan(_) => format!("Send the plan back to {project}, with a note"),
                    Request::Waiver(Waiver::Overrule { .. }) => {
                        "Side with the reviewer, and say why if you like".to_owned()
                    }
                    Request::Drift(_) => format!("Have {project} restore the plan, with a note if you like"),
                    _ => format!("Refuse, and tell {project} why, if you like"),
                };
                self.answer_with_text(title, shown, |reason| Answer::No { reason });
            }
            (Action::Approve, Request::PullRequest(card)) if card.message().is_none() => {
                self.accept_pull_card(&shown.session, card)
            }
            (Action::ApproveWith, Request::PullRequest(_)) => {
                let title = format!("Send this to {project}, with a note");
                self.answer_with_text(title, shown, |note| Answer::Yes { scope: Scope::Once, note });
            }
            (Action::ApproveWith, Request::Waiver(_)) => {
                let title = format!("Say yes to {project}, with a note");
                self.answer_with_text(title, shown, |note| Answer::Yes { scope: Scope::Once, note });
            }
            (Action::Reply, _) => self.write_own_answer(shown)?,
            (Action::ApproveWith, Request::Permission(asked)) => {
                let choices = vec![("Allow, and make these changes".to_owned(), yes(Scope::Always))];
                self.offer("Allowing always also makes these changes", asked.always.clone(), choices);
            }
            (Action::ApproveWith, Request::Plan(plan)) => {
                let choices = plan.modes.iter().map(|mode| {
                    (format!("{} ({})", mode.description, mode.label), yes(Scope::InMode(mode.label.clone())))
                });
                self.offer("Approve the plan, and then", Vec::new(), choices.collect());
            }
            (_, Request::Questions { .. }) if self.card()?.form.is_complete() => self.send_choices(),
            (_, Request::Questions { .. }) => self.inbox.card.as_mut()?.form.advance(),
            _ => self.issue(Command::Answer { shown, answer: Answer::YES }),
        }
        Some(())
    }

    pub(crate) fn choose_option(&mut self, option: usize) -> Option<()> {
        let Some(sends) = self.card().filter(|card| option < card.options()).map(Card::sends_on_digit) else {
            let why = self.card().and_then(|card| card.decision.why_unanswerable());
            self.hint(&why.unwrap_or_else(|| format!("There is no choice {} here", option + 1)));
            return None;
        };
        let shown = self.read_decision(sends)?;
        let card = self.inbox.card.as_mut()?;
        if let Some(form) = &card.turn_form {
            let answer = Answer::choice(form.choices().get(option)?);
            self.issue(Command::Answer { shown, answer });
        } else if card.choose(option) {
            self.send_choices();
        }
        Some(())
    }

    pub(crate) fn send_choices(&mut self) {
        if let Some(card) = &self.inbox.card {
            let answer = Answer::Choices(card.form.chosen.clone());
            self.issue(Command::Answer { shown: Arc::clone(&card.decision), answer });
        }
    }

    fn offer_prompts(&mut self) -> Option<()> {
        let session = self.selected()?;
        let choice = |text: &String| {
            let message = Message::command(text).or_else(|_| Message::words(text)).ok()?;
            Some((text.clone(), vec![Command::Send { session: session.key.clone(), message }]))
        };
        let choices = self.inbox.prompts.iter().filter_map(choice).collect();
        self.offer(format!("Send to {}", session.place.project()), Vec::new(), choices);
        Some(())
    }

    fn offer_setup(&mut self) {
        let snapshot = &self.list.snapshot;
        let selected = self.machine_on_screen();
        let offer = snapshot.setup_offers().min_by_key(|(machine, _)| *machine != selected);
        if let Some((machine, lines)) = offer {
            let agents = machine.locate(&Agent::products(|agent| agent.hook.is_some()));
            let host = machine.name().map(|name| format!(" --host {name}")).unwrap_or_default();
            let title = format!("To answer {agents} from here, ostler would");
            let choice = (
                format!("Set up (`ostler{host} setup --remove` undoes it)"),
                vec![Command::SetUp.on(&machine)],
            );
            return self.offer(title, lines.to_vec(), vec![choice]);
        }
        let early: Vec<_> = snapshot.sessions.iter().filter(|session| session.watch_only).collect();
        let reload = early.iter().filter_map(|session| {
            Some(Command::Send {
                session: session.key.clone(),
                message: Message::command(session.key.home.agent.reload_command()).ok()?,
            })
        });
        let command =
            early.first().map(|session| session.key.home.agent).unwrap_or_default().reload_command();
        let choice = (format!("Send {command} to {}", count(early.len(), "session")), reload.collect());
        let names = early.iter().map(|session| session.title()).collect();
        self.offer("These sessions started before setup, so they are watch-only", names, vec![choice]);
    }
}
