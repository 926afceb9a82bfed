//! Renders a plan, with the changes since the user last read it and the comments under their passages.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::style::Modifier;
use similar::{ChangeTag, TextDiff};

use crate::config::theme::Role;
use crate::domain::comment::{Comment, PlanComments};
use crate::domain::identity::digest;
use crate::domain::plan::PlanStatus;
use crate::domain::prose::headline;
use crate::domain::session::Session;
use crate::domain::session::detail::{Detail, PlanText};
use crate::text::diff::TIMEOUT;
use crate::text::markdown::{Block, Content, lossless_blocks};
use crate::text::passage_matching::Passages;
use crate::tui::read_before_approve::Passage;
use crate::tui::widgets::document::{Document, Plan, Stop, comment_rows, comments_at};
use crate::tui::widgets::{Row, Text, TextStyle, markdown};

fn read(markdown: &str) -> (Vec<Block>, Vec<String>) {
    let blocks = lossless_blocks(markdown);
    let passages = blocks.iter().map(Block::text).collect();
    (blocks, passages)
}

/// Finds the block that each comment belongs to in this version of the plan.
fn place(plan_comments: &PlanComments, version: &str, passages: &[String]) -> Vec<Option<usize>> {
    let (mut now, mut earlier) = (None, HashMap::new());
    let find = |comment: &Comment| {
        if comment.version == version {
            return comment.block;
        }
        let text = plan_comments.text_of(&comment.version)?;
        let then = earlier.entry(comment.version.clone()).or_insert_with(|| Passages::of(&read(text).1));
        then.find(comment.block?, now.get_or_insert_with(|| Passages::of(passages)))
    };
    plan_comments.comments.iter().map(find).collect()
}

/// Adds the plan to `text`. `shows_changes` is set only for a plan that the user has not answered yet.
pub fn add(
    text: &mut Text,
    plan: &str,
    file: Option<PathBuf>,
    plan_comments: &PlanComments,
    shows_changes: bool,
    cells: usize,
) {
    let (version, (blocks, passages)) = (digest(plan), read(plan));
    let places = place(plan_comments, &version, &passages);
    let at = |block| comments_at(&plan_comments.comments, &places, block).into_iter();
    let source = Arc::from(&*version);
    let (rows, mut stops) = (&mut text.rows, Vec::new());
    let earlier = plan_comments.read_before(&version).filter(|_| shows_changes).map(read);
    if earlier.is_some() {
        rows.extend(
            Row::of("+ and - mark what changed since the version that you read.", Role::Muted).wrapped(cells),
        );
    }
    let (old_blocks, old) =
        earlier.as_ref().map_or((&blocks, &passages), |(blocks, passages)| (blocks, passages));
    let [old, new] = [old, &passages].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
    let first = rows.len();
    for change in TextDiff::configure().timeout(TIMEOUT).diff_slices(&old, &new).iter_all_changes() {
        let block = change
            .new_index()
            .map_or_else(|| &old_blocks[change.old_index().unwrap_or_default()], |index| &blocks[index]);
        rows.extend((!block.tight && rows.len() > first).then(Row::default));
        let (start, own) = (rows.len(), markdown::render_block(block, cells.saturating_sub(2)).into_iter());
        rows.extend(own.map(|row| {
            match change.tag() {
                ChangeTag::Equal => Row::blank(2).then(row),
                ChangeTag::Insert => Row::of("+ ", Role::Added).then(row),
                ChangeTag::Delete => Row::of("- ", Role::Removed)
                    .text(row.plain(), TextStyle { role: Role::Muted, modifier: Modifier::CROSSED_OUT }),
            }
        }));
        let Some(index) = change.new_index() else { continue };
        text.passages.push(Passage { source: Arc::clone(&source), rows: start..rows.len() });
        rows.extend(at(Some(index)).flat_map(|comment| comment_rows(comment, cells)));
        let (version, passage) = (version.clone(), passages[index].clone());
        let blank = Comment { version, block: Some(index), passage, text: String::new(), is_sent: false };
        stops.push(Stop {
            rows: start..rows.len(),
            passage: passages[index].clone(),
            heading: if let Content::Heading { level, .. } = block.content { Some(level) } else { None },
            comment: Some(at(Some(index)).rfind(|comment| !comment.is_sent).cloned().unwrap_or(blank)),
            link: None,
        });
    }
    for comment in at(None) {
        let about = match comment.block {
            Some(_) => {
                format!("Detached, because its passage cannot be found: {}", headline(&comment.passage))
            }
            None => "On the whole plan".to_owned(),
        };
        rows.push(Row::default());
        let start = rows.len();
        rows.extend(Row::of(about, Role::Muted).hanging(&Row::blank(2), cells));
        rows.extend(comment_rows(comment, cells));
        let text = if comment.is_sent { String::new() } else { comment.text.clone() };
        let (passage, comment) =
            (comment.passage.clone(), Some(Comment { text, is_sent: false, ..comment.clone() }));
        stops.push(Stop { rows: start..rows.len(), passage, comment, ..Stop::default() });
    }
    text.document = Some(Document { plan: Some(Plan { text: plan.into(), file }), stops });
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
        held.and_then(|plan| plan.locked.as_ref()).map(|hash| format!(" · locked as {}{steps}", &hash[..12]));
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
