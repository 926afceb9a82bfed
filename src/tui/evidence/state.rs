//! Which evidence is on screen, and which the engine has been asked for.

use crate::protocol::{Command, EvidenceQuery};
use crate::tui::app::App;
use crate::tui::detail::state::View;

#[derive(Default)]
pub struct EvidenceState {
    sent_query: EvidenceQuery,
}

impl App {
    pub(crate) fn shows_checklist(&self) -> bool {
        match self.view() {
            Some(View::Decision) => self
                .selected()
                .zip(self.card())
                .is_some_and(|(session, card)| session.ends_turn_after_work(&card.decision)),
            view => view == Some(View::Changes) && self.pane.file.is_none(),
        }
    }

    /// Whether digit keys open checklist topics. On the card of a turn that asks a question, they only choose answers.
    pub(crate) fn checklist_has_digits(&self) -> bool {
        let asks = self.card().is_some_and(|card| card.turn_form.is_some());
        self.shows_checklist() && !(asks && self.view() == Some(View::Decision))
    }

    /// Tells the engine which session's evidence is on screen.
    pub(crate) fn sync_evidence_query(&mut self) {
        let is_whole = self.view() == Some(View::Changes);
        let query = self
            .selected()
            .filter(|_| is_whole || self.shows_checklist())
            .map(|session| (session.key.clone(), is_whole));
        if query != self.evidence.sent_query {
            self.evidence.sent_query.clone_from(&query);
            self.issue(Command::ReadEvidence(query));
        }
    }
}
