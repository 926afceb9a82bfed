//! A document whose cursor moves between stops (blocks of rows): a conversation, a plan, a diff, the evidence or a cycle.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::{Canvas, Row, Text, symbols, to_u16};
use crate::config::theme::Role;
use crate::domain::comment::Comment;
use crate::domain::evidence::checklist::CheckTopic;
use crate::domain::review::fresh::finding::FindingId;
use crate::text::width::width;

#[derive(Debug, Default)]
pub struct Document {
    pub plan: Option<Plan>,
    pub stops: Vec<Stop>,
}

#[derive(Debug)]
pub struct Plan {
    pub text: Arc<str>,
    pub file: Option<PathBuf>,
    /// The stop at which each change since the version that the user read starts.
    pub changes: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Stop {
    pub rows: Range<usize>,
    pub passage: String,
    /// The heading level, if this stop is a heading. The start of a hunk counts as a heading.
    pub heading: Option<u8>,
    /// The unsent comment on this stop, or else a blank comment to fill in.
    pub comment: Option<Comment>,
    pub link: Option<Link>,
    /// The reviewer's findings that are shown here.
    pub findings: Vec<FindingId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Topic(CheckTopic),
    /// The transcript of the past session with this id.
    Transcript(String),
    /// A file's diff, optionally at a line. The flag is set for a removed line, whose number is in the old text.
    File(PathBuf, Option<(usize, bool)>),
    /// The summary of the Changes view.
    Summary,
    /// A failed test run, by its index. Following the link opens or closes the run.
    Run(usize),
}

pub fn comment_rows(comment: &Comment, cells: usize) -> Vec<Row> {
    let (label, role) =
        if comment.is_sent { ("you said: ", Role::Muted) } else { ("to send: ", Role::Accent) };
    let line = |(index, line)| Row::of(if index == 0 { label } else { "" }, role).text(line, role);
    let rows =
        comment.text.lines().enumerate().map(line).flat_map(|row| row.wrapped(cells.saturating_sub(6)));
    rows.map(|row| Row::of("    ┃ ", role).then(row)).collect()
}

/// Highlights the cursor and the search matches in `area`, which shows `rows` starting at `top`.
pub fn highlight(
    canvas: &mut Canvas<'_>,
    area: Rect,
    rows: &[Row],
    top: usize,
    cursor: &Range<usize>,
    search: &str,
) {
    for (index, y) in (top..rows.len()).zip(area.top()..area.bottom()) {
        if cursor.contains(&index) {
            canvas.row(Rect { y, height: 1, ..area }, &Row::of(symbols::CURSOR, Role::Accent));
        }
        let line = rows[index].plain().to_lowercase();
        for (at, found) in line.match_indices(search).filter(|_| !search.is_empty()) {
            let x = area.x + 1 + to_u16(width(&line[..at]));
            let span = Rect { x, y, width: to_u16(width(found)), height: 1 };
            canvas.buffer.set_style(span, Style::new().add_modifier(Modifier::REVERSED));
        }
    }
}

pub fn outline(document: &Document, cursor: usize, cells: usize) -> Vec<Row> {
    let current = document.stops.iter().take(cursor + 1).rposition(|stop| stop.heading.is_some());
    let row = |(index, stop): (usize, &Stop)| {
        let role = if Some(index) == current { Role::Accent } else { Role::Muted };
        Some(Row::blank(2 * usize::from(stop.heading? - 1)).text(&stop.passage, role).clipped(cells))
    };
    document.stops.iter().enumerate().filter_map(row).collect()
}

impl Text {
    /// Adds `rows` as one stop of the cursor. A click on them follows `link`.
    pub fn add_stop(&mut self, rows: Vec<Row>, link: Option<Link>) -> &mut Stop {
        let (start, passage) = (self.rows.len(), rows.iter().map(Row::plain).collect());
        self.links.extend(link.clone().map(|link| (start, link)));
        self.rows.extend(rows);
        let stop = Stop { rows: start..self.rows.len(), passage, link, ..Stop::default() };
        self.document.get_or_insert_default().stops.push_mut(stop)
    }

    /// Starts a section. If it `is_empty`, the heading ends with `if_empty`, or is omitted if that is empty too.
    pub fn section(&mut self, heading: &str, is_empty: bool, if_empty: &str) {
        if !is_empty || !if_empty.is_empty() {
            self.rows.extend((!self.rows.is_empty()).then(Row::default));
            let note = if is_empty { format!(" · {if_empty}") } else { String::new() };
            self.add_stop(vec![Row::of(heading, Role::Muted).text(note, Role::Base)], None).heading = Some(1);
        }
    }
}
