//! Renders a plan, with the changes since the user last read it and the comments under their passages.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::style::Modifier;

use super::revision::{Answer, Entry, Placed, Revision, Version};
use crate::config::theme::Role;
use crate::domain::comment::{Comment, PlanComments};
use crate::domain::plan::PlanStatus;
use crate::domain::prose::headline;
use crate::domain::review::Subject;
use crate::domain::review::fresh::FreshRound;
use crate::domain::review::fresh::finding::Finding;
use crate::domain::session::Session;
use crate::domain::session::detail::{Detail, PlanText};
use crate::text::diff::changed_words;
use crate::text::markdown::Content;
use crate::text::units::count;
use crate::tui::read_before_approve::Passage;
use crate::tui::widgets::code::LineRoles;
use crate::tui::widgets::document::{Document, Plan, Stop, comment_rows};
use crate::tui::widgets::{Row, Text, TextStyle, findings, markdown};

/// Adds the plan to `text`. `shows_changes` is set only for a plan that the user has not answered yet.
pub fn add(
    text: &mut Text,
    plan: &str,
    file: Option<PathBuf>,
    plan_comments: &PlanComments,
    shows_changes: bool,
    cells: usize,
) {
    let now = Version::of(plan);
    let earlier = plan_comments.read_before(&now.hash).filter(|_| shows_changes).map(Version::of);
    let revision = Revision::new(earlier.as_ref(), &now);
    let comments = revision.place(plan_comments);
    let round = plan_comments.round_on(Subject::Plan);
    let (found, is_sent) = (place_findings(round, &now), round.is_some_and(|round| round.sent.is_some()));
    let (source, total) =
        (Arc::from(&*now.hash), revision.entries.iter().filter(|entry| entry.starts_change).count());
    let (rows, mut stops, mut changes) = (&mut text.rows, Vec::new(), Vec::new());
    rows.extend(earlier.iter().flat_map(|_| summary(total, &comments).wrapped(cells)));
    for (at, entry) in revision.entries.iter().enumerate() {
        let (version, index) = revision.shown(entry);
        let block = &version.blocks[index];
        rows.extend((!block.tight && at > 0).then(Row::default));
        let start = rows.len();
        if entry.starts_change {
            changes.push(stops.len());
            rows.push(Row::of(format!("Change {} of {total}", changes.len()), Role::Accent).clipped(cells));
        }
        let [removed, kept] = entry_rows(&revision, entry, cells);
        rows.extend(removed);
        if entry.new.is_some() {
            text.passages
                .push(Passage { source: Arc::clone(&source), rows: rows.len()..rows.len() + kept.len() });
        }
        rows.extend(kept);
        let own = comments.iter().filter(|placed| placed.entry == Some(at));
        rows.extend(own.clone().flat_map(|placed| placed_rows(placed, cells)));
        let here = found
            .iter()
            .filter(|(block, _)| block.is_some() && *block == entry.new)
            .map(|(_, finding)| *finding);
        rows.extend(here.clone().flat_map(|finding| findings::beside(finding, is_sent, cells)));
        let passage = version.passages[index].clone();
        let unsent = own.map(|placed| placed.comment).rfind(|comment| !comment.is_sent).cloned();
        let comment = unsent.unwrap_or_else(|| Comment {
            version: version.hash.clone(),
            block: Some(index),
            passage: passage.clone(),
            text: String::new(),
            is_sent: false,
        });
        let heading = match block.content {
            Content::Heading { level, .. } if entry.new.is_some() => Some(level),
            _ => None,
        };
        stops.push(Stop {
            rows: start..rows.len(),
            passage,
            heading,
            comment: Some(comment),
            findings: here.map(|finding| finding.id).collect(),
            ..Stop::default()
        });
    }
    for (_, finding) in found.iter().filter(|(block, _)| block.is_none()) {
        rows.push(Row::default());
        let start = rows.len();
        rows.extend(findings::beside(finding, is_sent, cells));
        let (passage, findings) = (finding.text.clone(), vec![finding.id]);
        stops.push(Stop { rows: start..rows.len(), passage, findings, ..Stop::default() });
    }
    for placed @ Placed { comment, .. } in comments.iter().filter(|placed| placed.entry.is_none()) {
        let about = match comment.block {
            Some(_) => {
                format!("Detached, because its passage cannot be found: {}", headline(&comment.passage))
            }
            None => "On the whole plan".to_owned(),
        };
        rows.push(Row::default());
        let start = rows.len();
        rows.extend(Row::of(about, Role::Muted).hanging(&Row::blank(2), cells));
        rows.extend(placed_rows(placed, cells));
        let text = if comment.is_sent { String::new() } else { comment.text.clone() };
        let (passage, comment) =
            (comment.passage.clone(), Some(Comment { text, is_sent: false, ..(*comment).clone() }));
        stops.push(Stop { rows: start..rows.len(), passage, comment, ..Stop::default() });
    }
    text.document = Some(Document { plan: Some(Plan { text: plan.into(), file, changes }), stops });
}

/// Each finding with the nearest block that has its passage. One that was sent goes once its passage has changed.
fn place_findings<'a>(round: Option<&'a FreshRound>, now: &Version) -> Vec<(Option<usize>, &'a Finding)> {
    let Some(round) = round else { return Vec::new() };
    let place = |finding: &'a Finding| {
        let alike = now.passages.iter().positions(|passage| Some(passage) == finding.quote.as_ref());
        (alike.min_by_key(|block| finding.block.map(|own| own.abs_diff(*block))), finding)
    };
    let is_answered = round.sent.is_some() && round.outdated.is_some();
    round.findings.iter().map(place).filter(|(block, _)| block.is_some() || !is_answered).collect()
}

fn summary(changes: usize, comments: &[Placed<'_>]) -> Row {
    let changes = if changes == 0 { "No change of wording".to_owned() } else { count(changes, "change") };
    let row = Row::of(changes, Role::Strong).text(" since the version that you read", Role::Muted);
    match comments.iter().filter(|placed| placed.answer == Some(Answer::Missing)).count() {
        0 => row,
        open => row
            .text(" · ", Role::Muted)
            .text(format!("{} not answered", count(open, "comment")), Role::Attention),
    }
}

fn placed_rows(Placed { comment, entry, answer }: &Placed<'_>, cells: usize) -> Vec<Row> {
    let note = match answer {
        None | Some(Answer::Changed) => None,
        Some(Answer::Guessed) if comment.block.is_none() => {
            Some(Row::of("~ This change may answer it.", Role::Muted))
        }
        Some(Answer::Guessed) => {
            let passage = headline(&comment.passage);
            Some(Row::of(format!("~ This change may answer it. You wrote it on: {passage}"), Role::Muted))
        }
        Some(Answer::Missing) if entry.is_some() => {
            Some(Row::of("Not answered: this passage has not changed.", Role::Attention))
        }
        Some(Answer::Missing) => Some(Row::of("Not answered: no change was found for it.", Role::Attention)),
    };
    let bar = Row::of("    ┃ ", Role::Muted);
    [comment_rows(comment, cells), Row::quoted(note, &bar, cells)].concat()
}

/// The rows of an entry's removed text, and those of its present text.
fn entry_rows(revision: &Revision<'_>, entry: &Entry, cells: usize) -> [Vec<Row>; 2] {
    let render = |version: &Version, index: Option<usize>| {
        index
            .map(|index| markdown::render_block(&version.blocks[index], cells.saturating_sub(2)))
            .unwrap_or_default()
    };
    let new = render(revision.now, entry.new);
    if !entry.is_changed {
        return [Vec::new(), Row::prefixed(new, &Row::blank(2), &Row::blank(2))];
    }
    let old = render(revision.earlier, entry.old);
    let [old_text, new_text] = [&old, &new].map(|rows| rows.iter().map(Row::plain).join("\n"));
    let words = entry.old.and(entry.new).and_then(|_| changed_words(&old_text, &new_text));
    let modifier = if words.is_some() { Modifier::empty() } else { Modifier::CROSSED_OUT };
    let old = old.iter().map(|row| Row::of(row.plain(), TextStyle { role: Role::Muted, modifier })).collect();
    let [removed, added] = words.unwrap_or_default();
    [signed('-', old, &removed), signed('+', new, &added)]
}

/// Puts `sign` before each row, and marks `words`, which are ranges of the rows' text joined by line breaks.
fn signed(sign: char, rows: Vec<Row>, words: &[Range<usize>]) -> Vec<Row> {
    let (roles, mut start) = (LineRoles::of(sign), 0);
    let mark = |row: Row| {
        let (text, offset) = (row.plain(), start);
        let indent = text.len() - text.trim_start().len();
        start += text.len() + 1;
        let within = |word: &Range<usize>| {
            word.start.saturating_sub(offset).max(indent)..word.end.saturating_sub(offset).min(text.len())
        };
        let own: Vec<_> = words.iter().map(within).filter(|word| !word.is_empty()).collect();
        Row::of(format!("{sign} "), roles.sign).then(row.marked(&own, roles.word))
    };
    rows.into_iter().map(mark).collect()
}

/// Renders the Plan view.
pub fn render(detail: &Detail, session: &Session, cells: usize) -> Text {
    let Some(PlanText { status, text: markdown, file }) = &detail.plan else {
        return Text::note(
            "No plan yet. One appears here when the agent uses plan mode or writes a plan file.",
            cells,
        );
    };
    let progress = session.progress.as_ref();
    // Prefer the plan in the session's progress, which also has the lock.
    let held = status.and(progress.and_then(|progress| progress.plans.last()));
    let steps = progress.and_then(|progress| progress.steps);
    let steps = steps.map(|(done, all)| format!(" · {done} of {all} steps done")).unwrap_or_default();
    let lock =
        held.and_then(|plan| plan.locked.as_ref()).map(|hash| format!(" · locked as {hash:.12}{steps}"));
    let heading = match held.map(|plan| plan.status).or(*status) {
        // The checkpoint track already shows that the plan is pending.
        Some(PlanStatus::Pending) => None,
        Some(PlanStatus::Approved) => {
            Some(Row::of("Approved", Role::Success).text(lock.unwrap_or_default(), Role::Muted))
        }
        Some(PlanStatus::Drifted) => {
            Some(Row::of("This plan has changed since you approved it", Role::Attention))
        }
        Some(status) => Some(Row::of(format!("This plan was {}", status.name()), Role::Muted)),
        None => Some(Row::of("A draft, not yet submitted", Role::Muted)),
    };
    let mut text = Text::default();
    text.rows.extend(heading.into_iter().flat_map(|row| [row, Row::default()]));
    let is_unanswered = matches!(status, None | Some(PlanStatus::Pending));
    match markdown {
        Ok(markdown) => add(&mut text, markdown, file.clone(), &detail.plan_comments, is_unanswered, cells),
        Err(reason) => text.rows.extend(Row::of(reason, Role::Failure).wrapped(cells)),
    }
    text
}
