//! Marked sessions, and what can be done to several sessions at once. Approving is not among that.

use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::session::Session;
use crate::protocol::Command;
use crate::protocol::steering::SteeringCommand;
use crate::text::units::count;
use crate::tui::app::App;

/// The most sessions that a confirmation names, so that it fits a small terminal.
const NAMED: usize = 12;

impl App {
    /// The marked sessions that still run, in the order of the list.
    pub(crate) fn marked_sessions(&self) -> Vec<&Session> {
        self.list.snapshot.sessions.iter().filter(|session| self.marked.contains(&session.key)).collect()
    }

    /// The sessions that the list shows, with those of its folded projects.
    pub(super) fn listed_sessions(&self) -> Vec<SessionKey> {
        let sessions = self.list.items().iter().flat_map(|item| self.list.sessions_of(item));
        sessions.filter(|session| session.cycle.is_none()).map(|session| session.key.clone()).collect()
    }

    pub(super) fn toggle_mark(&mut self, session: SessionKey) {
        if !self.marked.remove(&session) {
            self.marked.insert(session);
        }
    }

    /// `which` says how the sessions were chosen.
    pub(super) fn write_to_several(&mut self, sessions: Vec<SessionKey>, which: &str, is_queued: bool) {
        let verb = if is_queued { "Queue for" } else { "To" };
        let heading = format!("{verb} the {}", count(sessions.len(), &format!("{which} session")));
        self.write(&heading, Some(DraftKey::Broadcast), move |app, text| {
            let message = Message::words(text)?;
            let command =
                |sessions| SteeringCommand::Broadcast { sessions, message: message.clone(), is_queued };
            app.steer_each(&sessions, command);
            app.marked.clear();
            app.hint("Sending…");
            Ok(())
        });
    }

    pub(super) fn snooze_marked(&mut self) {
        let waiting =
            self.list.inbox().iter().filter(|one| one.needs_user() && self.marked.contains(&one.session));
        let commands: Vec<Command> = waiting.map(|decision| Command::Snooze(decision.id.clone())).collect();
        if commands.is_empty() {
            return self.hint("No marked session waits for you");
        }
        commands.into_iter().for_each(|command| self.issue(command));
        self.marked.clear();
    }

    pub(super) fn offer_to_stop_marked(&mut self) {
        let sessions = self.marked_sessions();
        let stop = |session: &&Session| Command::Stop {
            session: session.key.clone(),
            is_sure: session.is_under_way(),
        };
        let commands: Vec<Command> = sessions.iter().map(stop).collect();
        let line = |session: &&Session| format!("{} is {}", session.title(), session.status.state.name());
        let mut lines: Vec<String> = sessions.iter().take(NAMED).map(line).collect();
        if let Some(rest) = sessions.get(NAMED..).filter(|rest| !rest.is_empty()) {
            let busy = rest.iter().filter(|session| session.is_under_way()).count();
            lines.push(format!("{} more, of which {busy} in a turn", rest.len()));
        }
        let heading = format!("Stop the {}?", count(sessions.len(), "marked session"));
        self.offer(
            heading,
            lines,
            vec![("Stop them. Their worktrees and branches are kept".to_owned(), commands)],
        );
    }
}
