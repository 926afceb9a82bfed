//! Key actions that start, rename, continue, resume and stop a session.

use crate::config::keys::Action;
use crate::domain::history::PastSession;
use crate::domain::launch::{Options, RestartProposal, Start};
use crate::domain::new_session::SessionName;
use crate::domain::review::waiver::WaiverRequest;
use crate::protocol::Command;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::layer::UiLayer;

impl App {
    pub(crate) fn lifecycle_action_label(&self, action: Action) -> Option<&'static str> {
        let live = self.selected().filter(|_| !self.layers.has(UiLayer::History));
        Some(match action {
            Action::New => "new",
            Action::Resume if self.past().is_some() => "resume",
            Action::Resume if !self.layers.has(UiLayer::History) && !self.list.snapshot.lost.is_empty() => {
                "resume lost"
            }
            Action::Stop if live?.cycle.is_some() && !live?.is_under_way() => "clear",
            Action::Stop => "stop",
            Action::Rename if live?.cycle.is_none() => "rename",
            Action::Adopt if self.awaits_adoption(&live?.key) => "cancel adoption",
            Action::Adopt if self.can_adopt(&live?.key) => "adopt",
            Action::Handoff if live?.transcript.is_some() => "handoff",
            Action::Continue => {
                let progress = live?.progress.as_ref()?;
                (progress.handoff.is_some()
                    || progress.plan_in_force().is_some()
                    || progress.rulings.iter().any(|one| WaiverRequest::principle(one).is_some()))
                .then_some("fresh session")?
            }
            _ => return None,
        })
    }

    pub(crate) fn act_on_lifecycle(&mut self, action: Action) -> Option<()> {
        match action {
            Action::New => self.choose_machine_for_session(),
            Action::Rename => {
                let (session, name) = self.selected().map(|own| (own.key.clone(), own.name.clone()))?;
                self.ask("The session's new name", &name, move |app, text| {
                    app.issue(Command::Rename { session: session.clone(), name: SessionName::new(text)? });
                    Ok(())
                });
            }
            Action::Adopt if self.awaits_adoption(&self.selected()?.key) => {
                self.issue(Command::CancelAdoption(self.selected()?.key.clone()))
            }
            Action::Resume if self.layers.has(UiLayer::History) => {
                self.issue(Command::Resume(vec![PastSession::clone(self.past()?)]));
                self.toggle_history();
            }
            Action::Resume => self.issue(Command::Resume(self.list.snapshot.lost.clone())),
            Action::Handoff => self.issue(Command::AskForHandoff(self.selected()?.key.clone())),
            Action::Continue => self.issue(Command::Continue(self.selected()?.key.clone())),
            Action::Adopt => {
                self.issue(Command::Adopt { session: self.selected()?.key.clone(), reply: None })
            }
            Action::Stop => {
                let session = self.selected()?;
                let stop = Command::Stop { session: session.key.clone(), is_sure: session.is_under_way() };
                let (project, state) = (session.place.project(), session.status.state.name());
                if session.is_under_way() {
                    let choice =
                        ("Stop the session anyway. Its worktree and branch are kept".to_owned(), vec![stop]);
                    self.offer(format!("{project} · {} is {state}", session.name), Vec::new(), vec![choice]);
                } else {
                    self.issue(stop);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Shows the commands that will run, and asks for confirmation.
    pub(crate) fn confirm_launch(&mut self, proposals: &[RestartProposal]) {
        // A menu would capture keys that the user is typing into the open dialog.
        if self.layers.has(UiLayer::Dialog) {
            return self.show_error("Nothing was started, because another dialog was open");
        }
        let launch = |one: &RestartProposal| Command::Launch(one.launch.clone());
        let is_lost =
            |one: &RestartProposal| self.list.snapshot.lost.iter().any(|past| past.key == one.session);
        match proposals {
            [] => {}
            [one] if let Options::Adopted(adoption) = &one.launch.options => {
                self.confirm_adoption(one, adoption)
            }
            [one] if !is_lost(one) => {
                let (verb, choice) = match one.launch.start {
                    Start::Resume(_) => ("Resume", "Resume the session"),
                    Start::Fresh { .. } => ("Continue", "Start a fresh session. This one keeps running"),
                };
                let choices = vec![(choice.to_owned(), vec![launch(one)])];
                self.offer(format!("{verb} {}?", one.title), describe(proposals), choices)
            }
            lost => {
                let together = (
                    format!("Resume {}, each in its own folder", count(lost.len(), "session")),
                    lost.iter().map(launch).collect(),
                );
                let each = lost.iter().map(|one| (format!("Only {}", one.title), vec![launch(one)]));
                let forget = (
                    "Resume none. They stay in the history".to_owned(),
                    lost.iter().map(|one| Command::Forget(one.session.clone())).collect(),
                );
                let choices = [together].into_iter().chain(each).chain([forget]).collect();
                self.offer("A crash or a reboot ended these sessions", describe(lost), choices)
            }
        }
    }
}

/// Lists each distinct command and note once, prefixed by the sessions that it applies to unless it applies to all.
fn describe(proposals: &[RestartProposal]) -> Vec<String> {
    let commands = proposals.iter().map(|one| (&one.command, &one.title));
    let notes = proposals.iter().flat_map(|one| one.notes.iter().map(|note| (note, &one.title)));
    let mut lines: Vec<(&String, Vec<&str>)> = Vec::new();
    for (text, title) in commands.chain(notes) {
        match lines.iter_mut().find(|(known, _)| *known == text) {
            Some((_, titles)) => titles.push(title),
            None => lines.push((text, vec![title])),
        }
    }
    let line = |(text, titles): (&String, Vec<&str>)| match titles.len() {
        number if number == proposals.len() => text.clone(),
        1 | 2 => format!("{}: {text}", titles.join(", ")),
        number => format!("{}: {text}", count(number, "session")),
    };
    lines.into_iter().map(line).collect()
}
