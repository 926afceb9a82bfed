//! Renders one entry of a conversation: a message, or a call with its outcome, diffs and output.

use std::path::Path;

use itertools::Itertools;

use super::prompt;
use crate::config::theme::Role;
use crate::domain::conversation::{Call, CallKind, Content, Entry, EntryId, Excerpt, FileDiff, Outcome};
use crate::domain::session::state::State;
use crate::text::escape::{sanitize, visible_code};
use crate::text::units::{count, thousands};
use crate::text::width::{clip, width};
use crate::tui::widgets::{Row, markdown, verbatim};

// These are the rows that are shown of a folded text.
const PROMPT_ROWS: usize = 12;
const FAILURE_ROWS: usize = 5;
const REPORT_ROWS: usize = 3;
const DIFF_ROWS: usize = 8;
/// A folded edit of more files than this shows only their names.
const DIFF_FILES: usize = 2;

/// What the session is doing, which says what has become of a call without a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Live,
    Waiting,
    Ended,
}

impl Activity {
    pub fn of(state: State) -> Self {
        match state {
            State::Waiting(_) => Self::Waiting,
            State::Ended => Self::Ended,
            _ => Self::Live,
        }
    }
}

/// The part of an entry that the cursor can be on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// A message, or a call's title and input.
    Head,
    Diff(usize),
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub entry: EntryId,
    pub part: Part,
}

/// The rows of one entry.
#[derive(Default)]
pub struct Rendered {
    pub parts: Vec<(Part, Vec<Row>)>,
    /// Whether the entry shows less when it is folded.
    pub is_foldable: bool,
}

pub fn render(entry: &Entry, is_open: bool, activity: Activity, cells: usize) -> Rendered {
    let (indent, inner) = (Row::blank(2), cells.saturating_sub(2));
    let mut is_foldable = false;
    let mut rows = match &entry.content {
        Content::Call(call) => return render_call(call, is_open, activity, cells),
        Content::Prompt(message) => {
            let mut rows = with_omissions(message, prompt::render(&message.text, inner));
            is_foldable = keep_first(&mut rows, PROMPT_ROWS, is_open);
            Row::prefixed(rows, &Row::of("❯ ", Role::Accent), &indent)
        }
        Content::Reply(message) => {
            Row::prefixed(with_omissions(message, markdown::render(&message.text, inner)), &indent, &indent)
        }
        Content::Note(note) => {
            vec![Row::of("  ── ", Role::Faint).text(note, Role::Muted).text(" ──", Role::Faint)]
        }
        Content::Failure(error) => Row::of(error, Role::Base).hanging(&Row::of("✗ ", Role::Failure), cells),
    };
    // The cursor needs a row, also for a message that has nothing but markup.
    rows.resize(rows.len().max(1), Row::default());
    Rendered { parts: vec![(Part::Head, rows)], is_foldable }
}

fn render_call(call: &Call, is_open: bool, activity: Activity, cells: usize) -> Rendered {
    let (lead, inner) = (Row::of("    │ ", Role::Faint), cells.saturating_sub(6));

    let (mut parts, mut is_foldable) = (Vec::new(), false);
    let is_applied = !matches!(call.outcome, Outcome::Failed | Outcome::Refused | Outcome::Interrupted);
    let listed = if is_open { call.diffs.len() } else { call.diffs.len().min(DIFF_ROWS) };
    for (index, diff) in call.diffs[..listed].iter().enumerate() {
        let preview = if is_applied && call.diffs.len() <= DIFF_FILES { DIFF_ROWS } else { 0 };
        let (rows, hides) = diff_rows(diff, is_open, preview, cells.saturating_sub(4));
        let rows = Row::prefixed(rows, &Row::blank(4), &Row::blank(4));
        let name = Row::blank(4).text(&diff.path, Role::Base).clipped(cells.saturating_sub(12));
        let name = (call.diffs.len() > 1).then(|| name.then(line_counts(std::slice::from_ref(diff))));
        parts.push((Part::Diff(index), name.into_iter().chain(rows).collect::<Vec<_>>()));
        is_foldable |= hides;
    }
    if let Some((_, rows)) = parts.last_mut().filter(|_| listed < call.diffs.len()) {
        rows.push(Row::blank(4).then(note(format!("… {}", count(call.diffs.len() - listed, "more file")))));
    }
    is_foldable |= call.diffs.len() > DIFF_ROWS;
    let (rows, hides) = output_rows(call, is_open, inner);
    parts.push((Part::Output, Row::prefixed(rows, &lead, &lead)));
    parts.retain(|(_, rows)| !rows.is_empty());

    let status =
        if is_applied { line_counts(&call.diffs) } else { Row::default() }.then(status(call, activity));
    let (title, room) = (title(call), cells.saturating_sub(4 + status.width()));
    let is_title_whole = title.width() <= room;
    let has_input =
        !call.input.text.is_empty() && (call.input.text.trim() != call.subject || !is_title_whole);
    is_foldable |= hides || has_input || !is_title_whole;
    let marker = match (call.kind, is_foldable, is_open) {
        (CallKind::UserCommand, ..) => Row::of("❯ ", Role::Accent),
        (_, false, _) => Row::of("  · ", Role::Faint),
        (_, true, false) => Row::of("  ▸ ", Role::Muted),
        (_, true, true) => Row::of("  ▾ ", Role::Muted),
    };
    let mut head = match is_open && !has_input {
        true => title.then(status).hanging(&marker, cells),
        false => vec![marker.then(title.clipped(room)).then(status)],
    };
    if is_open && has_input {
        head.extend(Row::prefixed(input_rows(call, inner), &Row::blank(6), &Row::blank(6)));
    }
    parts.insert(0, (Part::Head, head));
    Rendered { parts, is_foldable }
}

fn title(call: &Call) -> Row {
    let stands_out = call.outcome.is_failure() || call.outcome.is_open() || !call.diffs.is_empty();
    let role = if stands_out || call.subagent.is_some() { Role::Base } else { Role::Muted };
    match (call.kind, &*call.name) {
        (CallKind::UserCommand, _) => Row::of(visible_code(&call.subject), Role::Strong),
        (CallKind::Command, "") => Row::of("$ ", Role::Muted).text(visible_code(&call.subject), role),
        (_, "") => Row::of(&call.subject, role),
        (_, name) => {
            Row::of(name, Role::Base).gap(usize::from(!call.subject.is_empty())).text(&call.subject, role)
        }
    }
}

/// How the call ended, in words. A plain success has none.
fn status(call: &Call, activity: Activity) -> Row {
    let (words, role) = match (call.outcome, activity) {
        (Outcome::Succeeded, _) => return Row::default(),
        (Outcome::Exited(status), _) => (format!("✗ exit {status}"), Role::Failure),
        (Outcome::Failed, _) => ("✗ failed".to_owned(), Role::Failure),
        (Outcome::Refused, _) => ("refused".to_owned(), Role::Strong),
        (Outcome::Interrupted, _) => ("interrupted".to_owned(), Role::Strong),
        (Outcome::Unknown, _) => ("no exit status".to_owned(), Role::Muted),
        (Outcome::NoResult, _) | (Outcome::Running, Activity::Ended) => ("no result".to_owned(), Role::Muted),
        (Outcome::Running, Activity::Waiting) => ("waiting".to_owned(), Role::Attention),
        (Outcome::Running, Activity::Live) => ("running".to_owned(), Role::Working),
        (Outcome::Background, Activity::Ended) => ("in background".to_owned(), Role::Muted),
        (Outcome::Background, _) => ("in background".to_owned(), Role::Working),
    };
    Row::blank(2).text(words, role)
}

fn line_counts(diffs: &[FileDiff]) -> Row {
    let total = |lines: fn(&FileDiff) -> usize| diffs.iter().map(lines).sum::<usize>();
    let counts =
        [('+', total(|diff| diff.added), Role::Added), ('-', total(|diff| diff.removed), Role::Removed)];
    let shown = counts.into_iter().filter(|(_, lines, _)| *lines > 0);
    let row =
        shown.fold(Row::default(), |row, (sign, lines, role)| row.text(format!(" {sign}{lines}"), role));
    if row.width() > 0 { Row::blank(1).then(row) } else { row }
}

fn input_rows(call: &Call, cells: usize) -> Vec<Row> {
    let rows = match call.kind {
        CallKind::Report => prompt::render(&call.input.text, cells),
        _ => call
            .input
            .text
            .lines()
            .flat_map(|line| Row::of(visible_code(line), Role::Code).wrapped(cells))
            .collect(),
    };
    with_omissions(&call.input, rows)
}

/// Also returns whether folding hides any of the output.
fn output_rows(call: &Call, is_open: bool, cells: usize) -> (Vec<Row>, bool) {
    let (text, has_failed) = (&call.output.text, call.outcome.is_failure());
    let wrapped =
        |line: &str| Row::of(line, if has_failed { Role::Base } else { Role::Muted }).wrapped(cells);
    let preview = match call.kind {
        // A command says last why it failed, and a tool says so first.
        CallKind::Command if has_failed && !is_open => return last_rows(text, wrapped),
        _ if has_failed => FAILURE_ROWS,
        CallKind::Report | CallKind::UserCommand => REPORT_ROWS,
        _ if call.outcome == Outcome::Refused => REPORT_ROWS,
        _ if is_open => 0,
        _ => return (Vec::new(), !text.is_empty()),
    };
    let rows = match call.kind {
        CallKind::Report => markdown::render(text, cells),
        _ => text.lines().flat_map(wrapped).collect(),
    };
    let mut rows = with_omissions(&call.output, rows);
    let hides = keep_first(&mut rows, preview, is_open) || (preview == 0 && !rows.is_empty());
    (rows, hides)
}

/// The end of an output, and whether there is more. The rest is not laid out, because it may be long.
fn last_rows(text: &str, wrapped: impl Fn(&str) -> Vec<Row>) -> (Vec<Row>, bool) {
    let (mut rows, mut hidden) = (Vec::new(), text.lines().count());
    for mut own in text.lines().rev().map(wrapped) {
        // A note in place of one row would save nothing.
        if rows.len() + own.len() <= FAILURE_ROWS + usize::from(hidden == 1) {
            (rows, hidden) = ([own, rows].concat(), hidden - 1);
        } else if rows.is_empty() {
            own.splice(..own.len() - FAILURE_ROWS, [note("…".to_owned())]);
            return (own, true);
        } else {
            rows.insert(0, note(format!("… {}", count(hidden, "earlier line"))));
            break;
        }
    }
    (rows, hidden > 0)
}

/// Also returns whether folding hides any of the diff. Folded, it shows `preview` rows from its first change on.
fn diff_rows(diff: &FileDiff, is_open: bool, preview: usize, cells: usize) -> (Vec<Row>, bool) {
    let lines = diff.lines.text.lines().skip_while(|line| line.starts_with("@@"));
    let lines: Vec<&str> = lines.map(|line| if line.starts_with("@@") { "…" } else { line }).collect();
    let is_change = |line: &&str| line.starts_with(['+', '-']);
    let start = lines.iter().position(is_change).unwrap_or(0).saturating_sub(1);
    let end = lines.iter().rposition(is_change).map_or(lines.len(), |last| lines.len().min(last + 2));
    let fits = preview > 0 && end - start <= preview + 1;
    let shown = &lines[start..if fits { end } else { end.min(start + preview) }];
    let room = cells.saturating_sub(2);
    let hides = shown.len() < lines.len() || shown.iter().any(|line| width(&sanitize(line)) > room);
    let render = |text: String| verbatim::file_diff(Path::new(&diff.path), &text, cells);
    if is_open {
        return (with_omissions(&diff.lines, render(lines.join("\n"))), hides);
    }
    let mut rows = render(shown.iter().map(|line| clip(&sanitize(line), room)).join("\n"));
    rows.truncate(shown.len());
    let rest = Some(end - start - shown.len()).filter(|rest| *rest > 0 && preview > 0);
    rows.extend(rest.map(|rest| Row::blank(2).then(more_lines(rest))));
    (rows, hides)
}

/// Cuts `rows` to `limit` unless they are open. Returns whether they are long enough to be cut.
fn keep_first(rows: &mut Vec<Row>, limit: usize, is_open: bool) -> bool {
    // A note in place of one row would save nothing.
    let is_long = rows.len() > limit + 1;
    if is_long && !is_open {
        let kept = rows[..limit].iter().rposition(|row| row.width() > 0).map_or(0, |last| last + 1);
        let hidden = rows.drain(kept..).len();
        rows.push(more_lines(hidden));
    }
    is_long
}

fn more_lines(lines: usize) -> Row {
    note(format!("… {}", count(lines, "more line")))
}

fn note(text: String) -> Row {
    Row::of(text, Role::Muted)
}

/// Adds a note for each end of the text that was not loaded.
fn with_omissions(text: &Excerpt, rows: Vec<Row>) -> Vec<Row> {
    let omitted = |bytes: usize, which: &str| {
        (bytes > 0)
            .then(|| note(format!("… and {} {which} bytes in the transcript", thousands(bytes as u64))))
    };
    omitted(text.before, "earlier").into_iter().chain(rows).chain(omitted(text.after, "more")).collect()
}
