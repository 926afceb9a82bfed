//! Key actions for a session's evidence and gates.

use std::path::PathBuf;

use super::layout::has_two_sides;
use super::runs::has_failed;
use super::view::{FILES, FINDINGS, RUNS};
use crate::config::keys::Action;
use crate::domain::evidence::FileDiff;
use crate::domain::evidence::checklist::CheckTopic;
use crate::domain::evidence::gate::{Gating, Guard};
use crate::protocol::Command;
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::{Goal, ROWS_ABOVE_CURSOR, View};
use crate::tui::layer::UiLayer;
use crate::tui::widgets::document::Link;

impl App {
    pub(crate) fn link_at_cursor(&self) -> Option<&Link> {
        let has_cursor = self.is_reading_document() && !self.is_in_file_list() && self.pane.file.is_none();
        self.document_on_screen().filter(|_| has_cursor)?.stops.get(self.pane.stop)?.link.as_ref()
    }

    pub(crate) fn follow_link(&mut self, link: Link) {
        let (view, file, goal) = match link {
            Link::Transcript(id) => return self.open_past(id),
            Link::Run(index) => return self.toggle_run(index),
            Link::Summary => (View::Changes, None, None),
            Link::Topic(CheckTopic::Plan) => (View::Plan, None, None),
            Link::Topic(CheckTopic::Review) => (View::Timeline, None, None),
            Link::Topic(CheckTopic::Tests) => {
                self.open_last_failed_run();
                (View::Changes, None, Some(Goal::Section(RUNS)))
            }
            Link::Topic(CheckTopic::FakeGreens) => (View::Changes, None, Some(Goal::Section(FINDINGS))),
            Link::File(ref path, spot) => {
                // A finding's line may be outside the changes since the last look.
                if spot.is_some() || self.listed_files().iter().all(|file| file.path != *path) {
                    self.evidence.progress.set_since_look(false);
                }
                let path = path.clone();
                (
                    View::Changes,
                    Some(path),
                    Some(if spot.is_some() { Goal::Link(link) } else { Goal::FirstHunk }),
                )
            }
        };
        self.pane.choose(view);
        (self.pane.file, self.pane.goal) = (file, goal);
        self.focus_text();
    }

    fn toggle_run(&mut self, index: usize) {
        let is_open = self.pane.evidence().is_some_and(|evidence| self.evidence.is_run_open(evidence, index));
        self.evidence.open_runs.insert(index, !is_open);
        self.pane.goal = Some(Goal::Link(Link::Run(index)));
        self.pane.invalidate();
        self.focus_text();
    }

    fn open_last_failed_run(&mut self) {
        let failed = self.pane.checks().and_then(|evidence| evidence.test_runs.iter().rposition(has_failed));
        self.evidence.open_runs.extend(failed.map(|index| (index, true)));
        self.pane.invalidate();
    }

    /// The open file, or the one under the cursor in the summary.
    fn file_at_cursor(&self) -> Option<&FileDiff> {
        match self.link_at_cursor() {
            Some(Link::File(path, None)) => self.listed_files().into_iter().find(|file| file.path == *path),
            _ => self.open_file(),
        }
    }

    pub(crate) fn evidence_action_label(&self, action: Action) -> Option<&'static str> {
        let progress = &self.evidence.progress;
        let changes = || self.pane.evidence().filter(|_| self.view() == Some(View::Changes));
        let has_files = || changes().is_some_and(|own| !own.files.is_empty() || progress.is_since_look());
        Some(match action {
            Action::NextHunk | Action::PreviousHunk if has_files() => "hunk",
            Action::NextFile | Action::PreviousFile if has_files() => "file",
            Action::Down | Action::Up | Action::First | Action::Last if self.is_in_file_list() => "move",
            Action::Filter if self.is_in_file_list() => "find a file",
            Action::FindNext | Action::FindPrevious
                if self.is_in_file_list() && !self.reader.search.is_empty() =>
            {
                "next match"
            }
            Action::Read if self.is_in_file_list() => "open",
            Action::Read => match self.link_at_cursor()? {
                Link::Run(index) if self.evidence.is_run_open(changes()?, *index) => "close",
                Link::Run(_) => "failing tests",
                _ => "open",
            },
            Action::Back if self.is_beside_file_list() => "back",
            Action::MarkRead if has_files() => {
                if progress.is_read(self.file_at_cursor()?) {
                    "mark unread"
                } else {
                    "mark read"
                }
            }
            Action::SinceLastLook if has_files() && progress.is_since_look() => "all changes",
            Action::SinceLastLook if has_files() || !changes()?.reverted.is_empty() => "since last look",
            Action::SideBySide if has_files() && has_two_sides(progress.shown(self.open_file()?)) => {
                if self.evidence.is_side_by_side { "one column" } else { "side by side" }
            }
            Action::Gates if !self.layers.has(UiLayer::History) && !self.selected()?.gates.is_empty() => {
                "gates"
            }
            _ => return None,
        })
    }

    /// Why a key for files and diffs does nothing in the Changes view.
    pub(crate) fn why_not_on_changes(&self) -> &'static str {
        match self.pane.evidence() {
            None => "The diff is still being read",
            Some(evidence) if evidence.base.is_none() => "The diff could not be read",
            Some(evidence) if evidence.files.is_empty() => "No file has changed",
            Some(_) if self.pane.file.is_none() => "Open a file first",
            Some(_) => "This file has no old and new text to put side by side",
        }
    }

    pub(crate) fn act_on_evidence(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Read if self.is_in_file_list() => self.enter_text(),
            Action::Read => self.follow_link(self.link_at_cursor()?.clone()),
            Action::Back if self.is_in_file_list() => (self.pane.file, self.focus) = (None, Focus::List),
            Action::Back => self.evidence.is_in_text = false,
            Action::Filter => self.ask("Find a file", "", |app, text| {
                app.reader.search = text.to_lowercase();
                app.find_file(true);
                Ok(())
            }),
            Action::FindNext | Action::FindPrevious => self.find_file(action == Action::FindNext),
            Action::Down => self.move_in_file_list(1),
            Action::Up => self.move_in_file_list(-1),
            Action::First => self.move_in_file_list(isize::MIN),
            Action::Last => self.move_in_file_list(isize::MAX),
            Action::NextFile | Action::PreviousFile => self.go_to_file(action == Action::NextFile),
            Action::MarkRead => self.toggle_read()?,
            Action::SinceLastLook => self.toggle_since_look(),
            Action::SideBySide => self.toggle_side_by_side(),
            Action::Gates => self.offer_gates()?,
            _ => self.go_to_hunk(action == Action::NextHunk),
        }
        Some(())
    }

    /// Moves the keys from the file list to the text. A diff that was not scrolled starts at its first change.
    pub(crate) fn enter_text(&mut self) {
        if self.is_in_file_list() && self.pane.file.is_some() && self.pane.scroll.top() == 0 {
            self.pane.goal = Some(Goal::FirstHunk);
        }
        self.focus_text();
    }

    /// The listed file that is `by` rows from the open one. The summary is the row before the first file.
    fn file_after(&self, by: isize) -> Option<PathBuf> {
        let files = self.listed_files();
        let at = files.iter().position(|file| Some(&file.path) == self.pane.file.as_ref());
        let row = at.map_or(0, |at| at + 1).saturating_add_signed(by).min(files.len());
        Some(files[row.checked_sub(1)?].path.clone())
    }

    fn move_in_file_list(&mut self, by: isize) {
        self.pane.file = self.file_after(by);
    }

    /// Shows a file's diff, and leaves the keys in the file list if they are there.
    fn show_file(&mut self, path: PathBuf) {
        if self.is_in_file_list() {
            self.pane.file = Some(path);
        } else {
            self.follow_link(Link::File(path, None));
        }
    }

    /// The next or previous file. Before the first and after the last comes the summary.
    fn neighbouring_file(&self, is_forward: bool) -> Option<PathBuf> {
        let backward = if self.pane.file.is_some() { -1 } else { isize::MAX };
        self.file_after(if is_forward { 1 } else { backward })
            .filter(|path| Some(path) != self.pane.file.as_ref())
    }

    fn go_to_file(&mut self, is_forward: bool) {
        match self.neighbouring_file(is_forward) {
            Some(path) => self.show_file(path),
            None => self.close_file(),
        }
    }

    fn close_file(&mut self) {
        self.pane.close_file();
        self.evidence.is_in_text = false;
    }

    /// Moves to the next or previous hunk, continuing into the next or previous file.
    fn go_to_hunk(&mut self, is_forward: bool) {
        let stops = self
            .document_on_screen()
            .filter(|_| self.pane.file.is_some())
            .map_or(&[][..], |document| &document.stops);
        let mut hunks = (0..stops.len()).filter(|at| stops[*at].heading.is_some());
        let own = (!self.is_in_file_list()).then_some(self.pane.stop);
        let hunk =
            if is_forward { hunks.find(|at| Some(*at) > own) } else { hunks.rfind(|at| Some(*at) < own) };
        if let Some(stop) = hunk {
            self.jump_to_stop(stop);
            return;
        }
        let Some(path) = self.neighbouring_file(is_forward) else { return self.close_file() };
        self.follow_link(Link::File(path, None));
        if !is_forward {
            self.pane.goal = Some(Goal::LastHunk);
        }
    }

    /// Puts the cursor on a stop of the text, with a few rows above it and the rest of the screen for what follows.
    pub(crate) fn jump_to_stop(&mut self, stop: usize) -> Option<()> {
        let start = self.document_on_screen()?.stops.get(stop)?.rows.start;
        self.pane.scroll.jump_to(start.saturating_sub(ROWS_ABOVE_CURSOR));
        self.pane.go_to_stop(stop);
        self.focus_text();
        Some(())
    }

    /// Shows the next or previous file whose path has the text that the user searched for.
    fn find_file(&mut self, is_forward: bool) {
        let mut files = self.listed_files();
        if !is_forward {
            files.reverse();
        }
        let after =
            files.iter().position(|file| Some(&file.path) == self.pane.file.as_ref()).map_or(0, |at| at + 1);
        files.rotate_left(after);
        match files
            .iter()
            .find(|file| file.path.to_string_lossy().to_lowercase().contains(&self.reader.search))
        {
            Some(file) => self.pane.file = Some(file.path.clone()),
            None => self.hint("No changed file has that in its path"),
        }
    }

    /// Marks the file as read and moves to the next unread one, or removes its mark.
    fn toggle_read(&mut self) -> Option<()> {
        let (session, file) = (self.selected()?.key.clone(), self.file_at_cursor()?.clone());
        let command = self.evidence.progress.toggle_mark(session, &file);
        self.issue(command);
        self.pane.invalidate();
        if !self.evidence.progress.is_read(&file) {
            return Some(());
        }
        self.see_file(&file);
        let files = self.listed_files();
        let (before, after) = files.split_at(files.iter().position(|other| other.path == file.path)?);
        let unread = after.iter().chain(before).find(|other| !self.evidence.progress.is_read(other));
        match unread.map(|file| file.path.clone()) {
            Some(path) if self.pane.file.is_some() => self.show_file(path),
            Some(path) => self.pane.goal = Some(Goal::Link(Link::File(path, None))),
            None => self.notify("Every file is marked as read"),
        }
        Some(())
    }

    fn toggle_since_look(&mut self) {
        let is_on = !self.evidence.progress.is_since_look();
        self.evidence.progress.set_since_look(is_on);
        match self.listed_files().first().map(|file| file.path.clone()) {
            None if is_on => {
                self.evidence.progress.set_since_look(false);
                return self.hint("Nothing has changed since you last looked");
            }
            _ if self.open_file().is_some() => self.pane.goal = Some(Goal::FirstHunk),
            Some(first) if is_on && (self.evidence.has_list() || self.pane.file.is_some()) => {
                self.show_file(first)
            }
            _ => (self.pane.file, self.pane.goal) = (None, Some(Goal::Section(FILES))),
        }
        self.pane.invalidate();
    }

    fn toggle_side_by_side(&mut self) {
        self.evidence.is_side_by_side ^= true;
        self.evidence.prefers_side_by_side = Some(self.evidence.is_side_by_side);
        let stop = self.document_on_screen().and_then(|document| document.stops.get(self.pane.stop));
        self.pane.goal =
            stop.filter(|_| !self.is_in_file_list()).and_then(|stop| stop.link.clone()).map(Goal::Link);
        self.pane.invalidate();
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
