//! Divides the Changes view between the file list, the open file's header and the text, and draws the first two.

use std::path::Path;

use chrono::{DateTime, FixedOffset};
use ratatui::layout::Rect;

use super::diff::DiffLayout;
use super::file_list::{self, FileList};
use super::state::EvidenceState;
use super::view;
use crate::domain::evidence::{FileDiff, FileStatus};
use crate::domain::identity::SessionKey;
use crate::domain::review::Subject;
use crate::domain::session::detail::Detail;
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::View;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Text, divided, inset, split};

/// At this width or more, the file list stands beside the text.
const WIDTH_FOR_LIST: u16 = 104;
/// At this width of its own or more, a diff is side by side unless the user has chosen otherwise.
const WIDTH_FOR_TWO_COLUMNS: usize = 136;

/// How the Changes view is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    list_width: Option<u16>,
    has_header: bool,
}

pub fn has_two_sides(file: &FileDiff) -> bool {
    matches!(file.status, FileStatus::Modified | FileStatus::Renamed) && !file.hunks.is_empty()
}

impl EvidenceState {
    pub(super) fn has_list(&self) -> bool {
        self.parts.is_some_and(|parts| parts.list_width.is_some())
    }

    /// The part of the pane's `body` that is left for the text. `None` outside the Changes view.
    pub fn text_area(&self, body: Rect) -> Option<Rect> {
        let parts = self.parts?;
        let beside = parts.list_width.map_or(body, |width| divided(body, width)[2]);
        Some(split(beside, parts.has_header.into()).1)
    }

    /// Lays out the open file's diff, or else the summary.
    pub fn render(
        &mut self,
        detail: &Detail,
        open: Option<&Path>,
        now: DateTime<FixedOffset>,
        cells: usize,
    ) -> Text {
        self.open = None;
        let Some(evidence) = detail.evidence.as_ref().filter(|evidence| evidence.has_lines()) else {
            return Text::note("Reading the diff…", cells);
        };
        let comments = &detail.plan_comments.on_code;
        let Some(file) = self.progress.listed(evidence).into_iter().find(|file| Some(&*file.path) == open)
        else {
            return view::render(evidence, &detail.plan_comments, Some(self), now, cells);
        };
        let shown = self.progress.shown(file);
        // A finding on a removed line has its number in the text that the whole diff starts from.
        let findings: Vec<_> = (evidence.findings.iter())
            .filter(|finding| finding.path.as_ref() == Some(&file.path))
            .filter(|finding| std::ptr::eq(shown, file) || finding.spot().is_some_and(|(_, is_old)| !is_old))
            .collect();
        self.is_side_by_side = self.prefers_side_by_side.unwrap_or(cells >= WIDTH_FOR_TWO_COLUMNS);
        let mut layout = DiffLayout::new(shown, self.is_side_by_side && has_two_sides(shown), cells);
        let text = layout.lay_out(&findings, comments, detail.plan_comments.round_on(Subject::Code), cells);
        self.open = Some((file.clone(), layout));
        text
    }
}

impl App {
    /// Divides a pane whose body is `width` columns wide. Call it before the pane's text is rendered.
    pub(crate) fn divide_changes(&mut self, session: &SessionKey, width: u16) {
        self.pane.close_file_of_other_session(session);
        if self.pane.evidence().is_some() && self.open_file().is_none() {
            self.pane.file = None;
        }
        let state = &mut self.evidence;
        state.progress.on_file_open(self.pane.file.as_deref());
        state.is_in_text &= matches!(self.focus, Focus::Reading);
        let parts = (self.view() == Some(View::Changes)).then(|| Parts {
            list_width: (width >= WIDTH_FOR_LIST).then(|| (width * 3 / 10).clamp(32, 44)),
            has_header: self.pane.file.is_some(),
        });
        if std::mem::replace(&mut self.evidence.parts, parts) != parts {
            self.pane.invalidate();
        }
    }

    /// Builds the rows of the diff that the frame shows, and scrolls the list. `height` is that of the pane's body.
    pub(crate) fn lay_out_changes(&mut self, height: usize) {
        let is_after_key = std::mem::take(&mut self.evidence.has_new_input);
        if self.evidence.parts.is_none() {
            return;
        }
        let files = self.listed_files();
        let (count, at) =
            (files.len(), files.iter().position(|file| Some(&file.path) == self.pane.file.as_ref()));
        let room = height.saturating_sub(file_list::HEAD_ROWS.into());
        // The open file's neighbours stay in view too, where there is room.
        let at = at.unwrap_or(0);
        for row in [at + 1, at.saturating_sub(1), at] {
            self.evidence.list_scroll.follow(count, room, (row < count).then_some(row));
        }
        let cursor =
            (matches!(self.focus, Focus::Reading) && !self.is_in_file_list()).then_some(self.pane.stop);
        let window = self.pane.scroll.shown();
        // The layout may be that of the session before, until this one's evidence arrives.
        let is_open = self.open_file().is_some();
        let Some((file, layout)) = self.evidence.open.as_mut().filter(|_| is_open) else { return };
        let rows = self.pane.rows_mut();
        layout.fill(rows, &window, cursor);
        let is_at_end = window.end == rows.len() && !self.layers.has(UiLayer::Palette);
        self.evidence.drawn_to_end = is_at_end.then(|| file.clone());
        // A diff that changes while nobody is at the keyboard is not seen until the next key.
        if is_after_key {
            self.note_file_seen();
        }
    }

    /// Draws the file list and the open file's header in the pane's `body`. Returns the area for the text.
    pub(crate) fn draw_changes(&self, canvas: &mut Canvas<'_>, body: Rect) -> Rect {
        let (state, progress) = (&self.evidence, &self.evidence.progress);
        let (Some(parts), Some(text)) = (state.parts, state.text_area(body)) else { return body };
        if let Some([list, divider, _]) = parts.list_width.map(|width| divided(body, width)) {
            canvas.divider(divider);
            if let Some(evidence) = self.pane.evidence() {
                let (open, is_focused) = (self.pane.file.as_deref(), self.is_in_file_list());
                FileList { evidence, progress, open, scroll: state.list_scroll, is_focused }
                    .draw(canvas, list);
            }
        }
        if let Some(file) = self.open_file() {
            let (area, files) =
                (inset(Rect { y: body.y, height: body.height.min(1), ..text }), self.listed_files());
            let files = parts.list_width.is_none().then_some(&files[..]);
            canvas.row(area, &file_list::header(file, progress, files, area.width.into()));
        }
        text
    }
}
