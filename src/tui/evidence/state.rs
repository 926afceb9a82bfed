//! Which evidence is on screen, how it is shown, and which the engine has been asked for.

use std::collections::HashMap;

use super::diff::DiffLayout;
use super::layout::Parts;
use super::reading::Progress;
use crate::domain::comment::Comment;
use crate::domain::evidence::activity::{TestOutcome, TestRun};
use crate::domain::evidence::{Depth, Evidence, FileDiff};
use crate::protocol::{Command, EvidenceQuery};
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::View;
use crate::tui::widgets::Scroll;

#[derive(Default)]
pub struct EvidenceState {
    sent_query: EvidenceQuery,
    /// `None` unless the last frame showed the Changes view.
    pub(super) parts: Option<Parts>,
    /// The file whose diff is the pane's text.
    pub(super) open: Option<(FileDiff, DiffLayout)>,
    pub(super) progress: Progress,
    pub(super) list_scroll: Scroll,
    /// Whether the keys go to the summary or the diff, and not to the file list beside it.
    pub(super) is_in_text: bool,
    /// The user's choice. Without one, the width decides.
    pub(super) prefers_side_by_side: Option<bool>,
    pub(super) is_side_by_side: bool,
    /// Whether each test run that the user has opened or closed is open, by its index.
    pub(super) open_runs: HashMap<usize, bool>,
    /// The file whose diff the last frame showed to its end.
    pub(super) drawn_to_end: Option<FileDiff>,
    /// Whether the user has done something since the last frame.
    pub(super) has_new_input: bool,
}

impl EvidenceState {
    /// The latest run that has a result starts open.
    pub(super) fn is_run_open(&self, evidence: &Evidence, index: usize) -> bool {
        let has_result =
            |run: &TestRun| !matches!(run.score.outcome, TestOutcome::Empty | TestOutcome::Unknown);
        self.open_runs
            .get(&index)
            .copied()
            .unwrap_or_else(|| evidence.test_runs.iter().rposition(has_result) == Some(index))
    }
}

impl App {
    pub(crate) fn is_in_file_list(&self) -> bool {
        self.is_beside_file_list() && !self.evidence.is_in_text
    }

    /// Whether the user is reading the Changes view, and it has a file list.
    pub(super) fn is_beside_file_list(&self) -> bool {
        self.evidence.has_list() && matches!(self.focus, Focus::Reading) && self.view() == Some(View::Changes)
    }

    /// Moves the keys to the pane's text, from the sessions or from the file list.
    pub(crate) fn focus_text(&mut self) {
        (self.focus, self.evidence.is_in_text) = (Focus::Reading, true);
    }

    pub(super) fn listed_files(&self) -> Vec<&FileDiff> {
        self.pane.evidence().map(|evidence| self.evidence.progress.listed(evidence)).unwrap_or_default()
    }

    pub(super) fn open_file(&self) -> Option<&FileDiff> {
        let path = self.pane.file.as_ref()?;
        self.listed_files().into_iter().find(|file| file.path == *path)
    }

    /// An empty comment on the diff's line under the cursor.
    pub(crate) fn blank_line_comment(&self) -> Option<Comment> {
        let is_open = |(file, _): &&(FileDiff, _)| Some(&file.path) == self.pane.file.as_ref();
        self.evidence.open.as_ref().filter(is_open)?.1.blank_comment(self.pane.stop)
    }

    /// Records that the user is present, and so has seen what the last frame showed.
    pub(crate) fn note_input_on_changes(&mut self) {
        self.evidence.has_new_input = true;
        self.note_file_seen();
    }

    pub(super) fn note_file_seen(&mut self) {
        if let Some(file) = self.evidence.drawn_to_end.take() {
            self.see_file(&file);
        }
    }

    pub(super) fn see_file(&mut self, file: &FileDiff) {
        if let Some((session, _)) = &self.evidence.sent_query
            && let Some(command) = self.evidence.progress.see(session.clone(), file)
        {
            self.issue(command);
        }
    }

    pub(crate) fn shows_checklist(&self) -> bool {
        match self.view() {
            Some(View::Decision) => self.selected().zip(self.card()).is_some_and(|(session, card)| {
                session.ends_turn_after_work(&card.decision)
                    || (session.process.is_some() && card.offers_merge())
            }),
            view => view == Some(View::Changes),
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
            .map(|session| (session.key.clone(), if is_whole { Depth::Lines } else { Depth::Checks }));
        if query != self.evidence.sent_query {
            let (state, session) =
                (&mut self.evidence, |query: &EvidenceQuery| query.clone().map(|(key, _)| key));
            if session(&query) != session(&state.sent_query) {
                (state.progress, state.open_runs, state.drawn_to_end) = Default::default();
            }
            state.progress.set_since_look(false);
            state.sent_query.clone_from(&query);
            self.issue(Command::ReadEvidence(query));
        }
    }
}
