//! Offers to move a session to a terminal that ostler can reach.

use crate::domain::identity::SessionKey;
use crate::domain::launch::{Adoption, RestartProposal};
use crate::protocol::Command;
use crate::tui::app::App;

impl App {
    pub(crate) fn can_adopt(&self, key: &SessionKey) -> bool {
        let snapshot = &self.list.snapshot;
        let found = snapshot.reach(key).zip(snapshot.session(key));
        found.is_some_and(|(reach, session)| reach.why_not_adoptable(session).is_none())
    }

    pub(super) fn awaits_adoption(&self, key: &SessionKey) -> bool {
        self.list.snapshot.reach(key).is_some_and(|reach| reach.awaits_adoption)
    }

    pub(crate) fn why_not_adopt(&self) -> String {
        let reason = self
            .selected()
            .and_then(|session| self.list.snapshot.reach(&session.key)?.why_not_adoptable(session));
        format!("Nothing to adopt: {}", reason.as_deref().unwrap_or("this row is not a live session"))
    }

    pub(super) fn confirm_adoption(&mut self, proposal: &RestartProposal, adoption: &Adoption) {
        let (adopt, session) = (vec![Command::Launch(proposal.launch.clone())], proposal.session.clone());
        let choice =
            if adoption.idle.is_some() { "Adopt the session" } else { "Adopt the session once it is idle" };
        let choices = match adoption.reply.clone() {
            None => vec![(choice.to_owned(), adopt)],
            // A message that has no route is copied.
            Some(message) => vec![
                (format!("{choice}, and send your reply"), adopt),
                ("Leave it there, and copy your reply".to_owned(), vec![Command::Send { session, message }]),
            ],
        };
        let lines = proposal.notes.iter().chain([&proposal.command]).cloned().collect();
        self.offer(format!("Adopt {}?", proposal.title), lines, choices);
    }
}
