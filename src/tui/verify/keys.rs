//! Key actions that start or cancel a verification, and send its fault to the agent.

use crate::config::keys::Action;
use crate::domain::identity::SessionKey;
use crate::domain::verification::TestCommand;
use crate::protocol::Command;
use crate::protocol::verify::VerifyCommand;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::layer::UiLayer;

impl App {
    pub(crate) fn verify_action_label(&self, action: Action) -> Option<&'static str> {
        let session = self
            .selected()
            .filter(|own| self.layers.screen() == UiLayer::Sessions && own.progress.is_some())?;
        match action {
            Action::Verify if session.verify.stage().is_some() => Some("cancel verify"),
            Action::Verify => Some("verify"),
            // The key keeps its usual meaning for a request that can be refused.
            Action::Reject if self.inbox_action_label(action).is_none() => {
                let is_shown = self.view() == Some(View::Verify)
                    || (self.view() == Some(View::Decision) && self.card()?.decision.is_contradicted);
                let takes_message =
                    self.inbox_action_label(Action::Reply) == Some("reply") && !session.is_under_way();
                session
                    .verify
                    .current()?
                    .fault()
                    .filter(|_| is_shown && takes_message)
                    .map(|_| "send the failure")
            }
            _ => None,
        }
    }

    /// Whether the key bar lists the key early, because the screen shows finished work or a verification.
    pub(crate) fn suggests_verifying(&self) -> bool {
        self.shows_checklist() || self.view() == Some(View::Verify)
    }

    pub(crate) fn act_on_verify(&mut self, action: Action) -> Option<()> {
        let session = self.selected()?;
        let (key, is_running) = (session.key.clone(), session.verify.stage().is_some());
        match action {
            Action::Reject if self.inbox.key_repeat.is_repeating() => {}
            Action::Reject => self.issue(Command::Verify(key, VerifyCommand::SendFault)),
            _ if is_running => {
                let title = format!("{} is being verified", session.title());
                let cancel = vec![Command::Verify(key, VerifyCommand::Cancel)];
                self.offer(title, Vec::new(), vec![("Cancel the verification".to_owned(), cancel)]);
            }
            _ => {
                self.pane.choose(View::Verify);
                self.issue(Command::Verify(key, VerifyCommand::Start));
            }
        }
        Some(())
    }

    pub(crate) fn offer_test_command(&mut self, session: SessionKey, command: TestCommand) {
        // A menu would capture keys that the user is typing into the open dialog.
        if self.layers.has(UiLayer::Dialog) {
            return self.show_error("Nothing was run, because another dialog was open");
        }
        let title = format!("{} has no test command in the config", self.list.snapshot.project(&session));
        let lines = vec![format!("The session ran: {}", command.display())];
        let accept = vec![Command::Verify(session, VerifyCommand::Accept(command))];
        self.offer(title, lines, vec![("Run it, and remember it for this project".to_owned(), accept)]);
        self.mark_dirty();
    }
}
