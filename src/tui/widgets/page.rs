//! A page whose cursor moves between stops (blocks of rows): a plan, a diff, the evidence or a cycle.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::{Canvas, Row, Text, narrow, symbols};
use crate::config::theme::Role;
use crate::domain::evidence::checklist::CheckTopic;
use crate::domain::plan::comment::Comment;
use crate::text::width::width;

#[derive(Debug, Default)]
pub struct Page {
    pub plan: Option<Plan>,
    pub stops: Vec<Stop>,
}

#[derive(Debug)]
pub struct Plan {
    pub text: Arc<str>,
    pub file: Option<PathBuf>,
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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Topic(CheckTopic),
    /// The transcript of the past session with this id.
    Transcript(String),
    /// A file's diff, optionally at a line. The flag is set for a removed line, whose number is in the old text.
    File(PathBuf, Option<(usize, bool)>),
}

pub fn comment_rows(comment: &Comment, cells: usize) -> Vec<Row> {
    let (label, role) =
        if comment.is_sent { ("you said: ", Role::Muted) } else { ("to send: ", Role::Accent) };
    let line = |(index, line)| {
        Row::of(if index == 0 { label } else { "" }, role).text(line, role).wrapped(cells.saturating_sub(6))
    };
    comment.text.lines().enumerate().flat_map(line).map(|row| Row::of("    ┃ ", role).then(row)).collect()
}

/// Highlights the cursor and the search matches in `area`, which shows `rows` starting at `top`.
pub fn mark(
    canvas: &mut Canvas<'_>,
    area: Rect,
    rows: &[Row],
    top: usize,
    cursor: &Range<usize>,
    sought: &str,
) {
    for (index, y) in (top..rows.len()).zip(area.top()..area.bottom()) {
        if cursor.contains(&index) {
            canvas.row(Rect { y, height: 1, ..area }, &Row::of(symbols::CURSOR, Role::Accent));
        }
        let line = rows[index].plain().to_lowercase();
        for (at, found) in line.match_indices(sought).filter(|_| !sought.is_empty()) {
            let x = area.x + 1 + narrow(width(&line[..at]));
            let span = Rect { x, y, width: narrow(width(found)), height: 1 };
            canvas.buffer.set_style(span, Style::new().add_modifier(Modifier::REVERSED));
        }
    }
}

pub fn outline(page: &Page, cursor: usize, cells: usize) -> Vec<Row> {
    let current = page.stops.iter().take(cursor + 1).rposition(|stop| stop.heading.is_some());
    let row = |(index, stop): (usize, &Stop)| {
        let role = if Some(index) == current { Role::Accent } else { Role::Muted };
        Some(Row::default().gap(2 * usize::from(stop.heading? - 1)).text(&stop.passage, role).clipped(cells))
    };
    page.stops.iter().enumerate().filter_map(row).collect()
}

/// A builder for a page.
#[derive(Default)]
pub struct PageBuilder {
    text: Text,
    stops: Vec<Stop>,
}

impl PageBuilder {
    pub fn add(&mut self, rows: Vec<Row>, stop: Stop) {
        let start = self.text.rows.len();
        self.text.links.extend(stop.link.clone().map(|link| (start, link)));
        self.stops.push(Stop {
            rows: start..start + rows.len(),
            passage: rows.iter().map(Row::plain).collect(),
            ..stop
        });
        self.text.rows.extend(rows);
    }

    /// Adds a section. If it has no items, it shows the text `none`, or is omitted if `none` is empty.
    pub fn section(&mut self, heading: &str, none: &str, items: impl Iterator<Item = (Vec<Row>, Stop)>) {
        let mut items = items.peekable();
        if items.peek().is_some() || !none.is_empty() {
            self.text.rows.extend((!self.text.rows.is_empty()).then(Row::default));
            let title = Row::of(heading, Role::Muted)
                .text(if items.peek().is_none() { format!(" · {none}") } else { String::new() }, Role::Base);
            self.add(vec![title], Stop { heading: Some(1), ..Stop::default() });
            items.for_each(|(rows, stop)| self.add(rows, stop));
        }
    }
}

impl From<PageBuilder> for Text {
    fn from(sheet: PageBuilder) -> Self {
        Self { page: Some(Page { plan: None, stops: sheet.stops }), ..sheet.text }
    }
}
