//! Lays out one file's diff, in one column or side by side, with findings and comments under their lines.
//!
//! The layout only counts the rows of each line. A line's rows are built when it is on screen, so a long diff opens fast.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ratatui::style::Modifier;

use crate::config::theme::Role;
use crate::domain::comment::Comment;
use crate::domain::evidence::{FileDiff, Finding, Line};
use crate::domain::review::fresh::{FreshRound, finding};
use crate::text::diff::facing_lines;
use crate::text::escape::visible;
use crate::text::units::count;
use crate::text::width::wrap;
use crate::tui::syntax::{Language, chunks};
use crate::tui::widgets::code::{self, LineRoles};
use crate::tui::widgets::document::{Document, Link, Stop, comment_rows};
use crate::tui::widgets::{Row, Text, TextStyle, findings};

/// A line is cut off after this many bytes. A longer line is usually generated code.
const MAX_LINE_BYTES: usize = 1_024;
const DIVIDER: &str = "│";

/// A line, by the index of its hunk and its index there.
type LineIndex = (usize, usize);

/// A line as one column shows it.
#[derive(Clone, Copy)]
struct Cell {
    line: LineIndex,
    number: usize,
}

/// The rows of one line, or of two lines that face each other. In one column, the second cell is `None`.
struct Band {
    rows: Range<usize>,
    cells: [Option<Cell>; 2],
}

pub struct DiffLayout {
    file: FileDiff,
    /// The width of each column.
    columns: Vec<usize>,
    digits: usize,
    bands: Vec<Band>,
    /// The line at each stop of the cursor.
    stops: Vec<LineIndex>,
    /// The unwrapped rows of the lines that have been on screen, and of the others in their snippets.
    code: HashMap<LineIndex, Row>,
}

impl DiffLayout {
    pub fn new(file: &FileDiff, is_side_by_side: bool, cells: usize) -> Self {
        let left = cells.saturating_sub(1) / 2;
        // The old number of a context line is higher by the lines that were removed before it.
        let shift = if is_side_by_side { file.removed.saturating_sub(file.added) } else { 0 };
        let highest = file.hunks.iter().flatten().map(|line| line.number).max().unwrap_or(0) + shift;
        Self {
            file: file.clone(),
            columns: if is_side_by_side { vec![left, cells.saturating_sub(left + 1)] } else { vec![cells] },
            digits: highest.to_string().len() + 1,
            bands: Vec::new(),
            stops: Vec::new(),
            code: HashMap::new(),
        }
    }

    fn line(&self, (hunk, at): LineIndex) -> &Line {
        &self.file.hunks[hunk][at]
    }

    /// The width that a column has for code, after the line's number and sign.
    fn code_width(&self, column: usize) -> usize {
        self.columns[column].saturating_sub(self.digits + 3)
    }

    /// Returns the diff's text, in which the rows of code are blank until [`Self::fill`] builds them.
    pub fn lay_out(
        &mut self,
        findings: &[&Finding],
        comments: &[Comment],
        round: Option<&FreshRound>,
        cells: usize,
    ) -> Text {
        let (file, comments) = (self.file.clone(), self.place(comments));
        let (reviewed, is_sent) =
            (self.place_findings(round), round.is_some_and(|round| round.sent.is_some()));
        let (mut text, mut stops) = (Text::default(), Vec::new());
        // The numbers of the next line in the old and in the new text.
        let (mut old, mut new) = (1, 1);
        for (hunk, lines) in file.hunks.iter().enumerate() {
            let skipped = lines.first().filter(|line| line.sign == ' ').map_or(0, |line| line.number - new);
            (old, new) = (old + skipped, new + skipped);
            text.rows.extend((skipped > 0).then(|| gap_row(skipped, cells)));
            let first_change = lines.iter().position(|line| line.sign != ' ');
            for pair in self.pairs(lines) {
                let cell = |column: usize, at: usize| {
                    let is_old_context = column == 0 && self.columns.len() == 2 && lines[at].sign == ' ';
                    Cell { line: (hunk, at), number: if is_old_context { old } else { lines[at].number } }
                };
                let cells_of_band = [0, 1].map(|column| pair[column].map(|at| cell(column, at)));
                let own = pair.iter().flatten().take(if pair[0] == pair[1] { 1 } else { 2 });
                let start = text.rows.len();
                text.anchors.push((stops.len() as u64, start));
                text.rows.resize_with(start + self.height(&cells_of_band), Row::default);
                self.bands.push(Band { rows: start..text.rows.len(), cells: cells_of_band });
                let first_stop = stops.len();
                for at in own {
                    let line = &lines[*at];
                    let spot = (line.number, line.sign == '-');
                    (old, new) = (old + usize::from(line.sign != '+'), new + usize::from(line.sign != '-'));
                    for finding in findings.iter().filter(|finding| finding.spot() == Some(spot)) {
                        let mark = Row::blank(self.digits + 1).text("! ", Role::Attention);
                        text.rows.extend(Row::of(&finding.message, Role::Attention).hanging(&mark, cells));
                    }
                    let here =
                        reviewed.iter().filter(|(line, _)| *line == Some((hunk, *at))).map(|(_, own)| *own);
                    text.rows.extend(here.clone().flat_map(|own| findings::beside(own, is_sent, cells)));
                    let comments = comments.get(&(hunk, *at)).into_iter().flatten().copied();
                    text.rows.extend(comments.clone().flat_map(|comment| comment_rows(comment, cells)));
                    self.stops.push((hunk, *at));
                    stops.push(Stop {
                        passage: line.text.clone(),
                        heading: (first_change == Some(*at)).then_some(1),
                        comment: comments.rev().find(|comment| !comment.is_sent).cloned(),
                        link: Some(Link::File(file.path.clone(), Some(spot))),
                        findings: here.map(|own| own.id).collect(),
                        ..Stop::default()
                    });
                }
                stops[first_stop..].iter_mut().for_each(|stop| stop.rows = start..text.rows.len());
            }
        }
        text.rows
            .extend(closing_note(&file).iter().flat_map(|note| Row::of(note, Role::Muted).wrapped(cells)));
        for (_, finding) in reviewed.iter().filter(|(line, _)| line.is_none()) {
            text.rows.push(Row::default());
            let start = text.rows.len();
            text.rows.extend(findings::listed(finding, is_sent, cells));
            let (passage, findings) = (finding.text.clone(), vec![finding.id]);
            stops.push(Stop { rows: start..text.rows.len(), passage, findings, ..Stop::default() });
        }
        Text { document: Some(Document { plan: None, stops }), ..text }
    }

    /// The lines of a hunk that each band has in each column.
    fn pairs(&self, lines: &[Line]) -> Vec<[Option<usize>; 2]> {
        if self.columns.len() == 1 {
            return (0..lines.len()).map(|at| [Some(at), None]).collect();
        }
        let signs: Vec<char> = lines.iter().map(|line| line.sign).collect();
        facing_lines(&signs).into_iter().map(Into::into).collect()
    }

    fn height(&self, cells: &[Option<Cell>; 2]) -> usize {
        let height = |(column, cell): (usize, &Option<Cell>)| {
            let (line, room) = (self.line(cell.as_ref()?.line), self.code_width(column));
            let is_simple = line.text.is_ascii() && line.text.len() <= MAX_LINE_BYTES;
            let text = if is_simple { visible(&line.text) } else { code_row(line).plain().into() };
            Some(if is_simple && text.len() <= room { 1 } else { wrap(&text, room).len() })
        };
        cells.iter().enumerate().filter_map(height).max().unwrap_or(1)
    }

    /// Puts each comment at the nearest line that has the text on which it was written.
    fn place<'a>(&self, comments: &'a [Comment]) -> BTreeMap<LineIndex, Vec<&'a Comment>> {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for comment in comments {
            let Some((sign, text)) = comment.line_in(&self.file.path) else { continue };
            let nearest = self.nearest(text, sign == '-', comment.block);
            nearest.into_iter().for_each(|at| places.entry(at).or_default().push(comment));
        }
        places
    }

    /// The reviewer's findings in this file, each with its line if the diff shows that.
    fn place_findings<'a>(
        &self,
        round: Option<&'a FreshRound>,
    ) -> Vec<(Option<LineIndex>, &'a finding::Finding)> {
        let Some(round) = round else { return Vec::new() };
        let place = |own: &'a finding::Finding| {
            let nearest = own.quote.as_ref().and_then(|quote| self.nearest(quote, false, own.line));
            // While the file is as it was reviewed, a line elsewhere with the same text is another line.
            (nearest.filter(|at| round.outdated.is_some() || Some(self.line(*at).number) == own.line), own)
        };
        let is_answered = round.sent.is_some() && round.outdated.is_some();
        let own = round.findings.iter().filter(|own| own.path.as_ref() == Some(&self.file.path));
        own.map(place).filter(|(line, _)| line.is_some() || !is_answered).collect()
    }

    /// A line that is added in the whole diff can be context in the changes since the last look, so both match.
    fn nearest(&self, text: &str, is_removed: bool, number: Option<usize>) -> Option<LineIndex> {
        let all = self.file.hunks.iter().enumerate();
        let all = all.flat_map(|(hunk, lines)| (0..lines.len()).map(move |at| (hunk, at)));
        let is_alike = |line: &Line| line.text == text && (line.sign == '-') == is_removed;
        let distance = |line: &Line| number.map(|number| line.number.abs_diff(number));
        all.filter(|at| is_alike(self.line(*at))).min_by_key(|at| distance(self.line(*at)))
    }

    /// An empty comment on the line at `stop`.
    pub fn blank_comment(&self, stop: usize) -> Option<Comment> {
        Some(Comment::on_line(&self.file.path, self.line(*self.stops.get(stop)?)))
    }

    /// Builds the rows of code in `window`. `cursor` is the stop under the cursor.
    pub fn fill(&mut self, rows: &mut [Row], window: &Range<usize>, cursor: Option<usize>) {
        let cursor =
            cursor.and_then(|stop| self.stops.get(stop).copied()).filter(|_| self.columns.len() == 2);
        let first = self.bands.partition_point(|band| band.rows.end <= window.start);
        for at in first..self.bands.partition_point(|band| band.rows.start < window.end) {
            let (own, cells) = (self.bands[at].rows.clone(), self.bands[at].cells);
            let columns: Vec<_> = (0..self.columns.len())
                .map(|column| (self.column(column, cells[column], own.len(), cursor), self.columns[column]))
                .collect();
            for (row, built) in
                rows[own].iter_mut().zip(Row::columns(&columns, &Row::of(DIVIDER, Role::Faint)))
            {
                *row = built;
            }
        }
    }

    fn column(
        &mut self,
        column: usize,
        cell: Option<Cell>,
        height: usize,
        cursor: Option<LineIndex>,
    ) -> Vec<Row> {
        let Some(Cell { line, number }) = cell else { return Vec::new() };
        let (sign, room) = (self.line(line).sign, self.code_width(column));
        let roles = LineRoles::of(sign);
        let mut rows = self.code(line).wrapped(room);
        rows.resize_with(height, Row::default);
        // Side by side, the number shows which of the two lines has the cursor.
        let modifier = if cursor == Some(line) { Modifier::REVERSED } else { Modifier::empty() };
        let gutter =
            Row::of(format!("{number:>0$} {sign}", self.digits), TextStyle { role: roles.sign, modifier });
        let rows =
            rows.into_iter().map(|row| Row::of(" ", roles.text).then(row).filled(room + 1, roles.text));
        Row::prefixed(rows.collect(), &gutter, &Row::blank(self.digits + 2))
    }

    fn code(&mut self, (hunk, at): LineIndex) -> &Row {
        if !self.code.contains_key(&(hunk, at)) {
            let lines = &self.file.hunks[hunk];
            let chunk = chunks(lines, |line| &line.text).into_iter().find(|chunk| chunk.contains(&at));
            let chunk = chunk.unwrap_or(at..at + 1);
            let mut rows: Vec<_> =
                lines[chunk.clone()].iter().map(|line| (line.sign, code_row(line))).collect();
            code::colour_hunk(&Language::of_path(&self.file.path), &mut rows);
            self.code.extend(chunk.zip(rows).map(|(at, (_, row))| ((hunk, at), row)));
        }
        &self.code[&(hunk, at)]
    }
}

fn code_row(line: &Line) -> Row {
    let (roles, text) =
        (LineRoles::of(line.sign), &line.text[..line.text.floor_char_boundary(MAX_LINE_BYTES)]);
    let (mut row, mut done) = (Row::default(), 0);
    for words in line.changed.iter().filter(|words| words.end <= text.len()) {
        row = row
            .text(visible(&text[done..words.start]), roles.text)
            .text(visible(&text[words.clone()]), roles.word);
        done = words.end;
    }
    let row = row.text(visible(&text[done..]), roles.text);
    if text.len() < line.text.len() { row.text(" …", Role::Muted) } else { row }
}

fn gap_row(lines: usize, cells: usize) -> Row {
    let label = Row::of(format!("─── {} ", count(lines, "unchanged line")), Role::Muted).clipped(cells);
    let rest = cells - label.width();
    label.text("─".repeat(rest), Role::Faint)
}

fn closing_note(file: &FileDiff) -> Option<String> {
    let shown = file.hunks.iter().flatten().filter(|line| line.sign != ' ').count();
    match (file.unopened, file.added + file.removed - shown) {
        (Some(_), _) => Some("The file is listed, but was not opened.".to_owned()),
        (None, 0) if shown == 0 => {
            Some("Only the file's name, mode or line endings have changed.".to_owned())
        }
        (None, 0) => None,
        (None, hidden) => Some(format!("{hidden} more changed lines are not shown.")),
    }
}
