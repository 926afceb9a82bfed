//! Key actions for a session's evidence and gates.

use super::view::{FINDINGS, RUNS};
use crate::config::keys::Action;
use crate::domain::evidence::checklist::CheckTopic;
use crate::domain::evidence::gate::{Gating, Guard};
use crate::protocol::Command;
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::{Goal, View};
use crate::tui::layer::UiLayer;
use crate::tui::widgets::document::Link;

impl App {
    pub(crate) fn link_at_cursor(&self) -> Option<&Link> {
        let document =
            self.document_on_screen().filter(|_| self.is_reading_document() && self.pane.file.is_none())?;
        document.stops.get(self.pane.stop)?.link.as_ref()
    }

    pub(crate) fn follow_link(&mut self, link: Link) {
        let (view, file, goal) = match link {
            Link::Transcript(id) => return self.open_past(id),
            Link::Topic(CheckTopic::Plan) => (View::Plan, None, None),
            Link::Topic(CheckTopic::Review) => (View::Timeline, None, None),
            Link::Topic(CheckTopic::Tests) => (View::Changes, None, Some(Goal::Section(RUNS))),
            Link::Topic(CheckTopic::FakeGreens) => (View::Changes, None, Some(Goal::Section(FINDINGS))),
            Link::File(path, None) => (View::Changes, Some(path), Some(Goal::FirstHunk)),
            Link::File(ref path, _) => (View::Changes, Some(path.clone()), Some(Goal::Link(link))),
        };
        self.pane.choose(view);
        (self.pane.file, self.pane.goal, self.focus) = (file, goal, Focus::Reading);
    }

    pub(crate) fn evidence_action_label(&self, action: Action) -> Option<&'static str> {
        Some(match action {
            Action::NextHunk | Action::PreviousHunk
                if self.view()? == View::Changes && !self.pane.evidence()?.files.is_empty() =>
            {
                "hunk"
            }
            Action::Read if self.link_at_cursor().is_some() => "open",
            Action::Gates if !self.layers.has(UiLayer::History) && !self.selected()?.gates.is_empty() => {
                "gates"
            }
            _ => return None,
        })
    }

    pub(crate) fn act_on_evidence(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Read => self.follow_link(self.link_at_cursor()?.clone()),
            Action::Gates => self.offer_gates()?,
            _ => self.go_to_hunk(action == Action::NextHunk)?,
        }
        Some(())
    }

    /// Moves to the next or previous hunk, continuing into the next or previous file.
    fn go_to_hunk(&mut self, is_forward: bool) -> Option<()> {
        let stops = self
            .document_on_screen()
            .filter(|_| self.pane.file.is_some())
            .map_or(&[][..], |document| &document.stops);
        let mut hunks = (0..stops.len()).filter(|at| stops[*at].heading.is_some());
        let own = self.pane.stop;
        if let Some(stop) = if is_forward { hunks.find(|at| *at > own) } else { hunks.rfind(|at| *at < own) }
        {
            self.pane.go_to_stop(stop);
            self.focus = Focus::Reading;
            return Some(());
        }
        let files = &self.pane.evidence()?.files;
        let at = files.iter().position(|file| Some(&file.path) == self.pane.file.as_ref());
        let next = if is_forward {
            Some(at.map_or(0, |at| at + 1))
        } else {
            at.unwrap_or(files.len()).checked_sub(1)
        };
        match next.and_then(|next| files.get(next)).map(|file| file.path.clone()) {
            Some(path) => self.follow_link(Link::File(path, None)),
            None => drop(self.pane.close_file()),
        }
        if !is_forward && matches!(self.pane.goal, Some(Goal::FirstHunk)) {
            self.pane.goal = Some(Goal::LastHunk);
        }
        Some(())
    }

    fn offer_gates(&mut self) -> Option<()> {
        let session = self.selected()?;
        let choice = |Gating { gate, guard }: &Gating| {
            let is_lifted = *guard != Guard::Lifted;
            let label = format!("{} {}", if is_lifted { "Lift" } else { "Restore" }, gate.name());
            (label, vec![Command::Lift { session: session.key.clone(), gate: *gate, is_lifted }])
        };
        let how = session.gates.iter().map(|own| format!("{}: {}", own.gate.name(), own.guard.explain()));
        let title = format!("The gates of {}, for this session only", session.place.project());
        self.offer(title, how.collect(), session.gates.iter().map(choice).collect());
        Some(())
    }
}
