//! Makes the changeset of a plan: the text of each destination, and the source with its pointers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::{Place, PlannedMove};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::instructions::changeset::{Changeset, PathState, real};
use crate::instructions::limits::Limit;
use crate::instructions::line_endings::with_line_endings_of;
use crate::instructions::outline::NodeKind;
use crate::instructions::passages::{Document, Passage, Replacement, indent_of};
use crate::instructions::relocate::{Move, MoveTarget, Moved};
use crate::instructions::stack::FileText;
use crate::instructions::{imports, links};

/// The file that holds a skill's text if the skill's own file cannot.
const OVERFLOW: &str = "reference.md";

/// `path` leads from the source to the destination. It is empty where no link would work in every project.
fn action(place: &Place, path: &Path) -> String {
    let (shown, link) = (path.display(), links::as_destination(path));
    match place {
        Place::Skill { name, .. } if link.is_empty() || path.starts_with("~") => {
            format!("load the `{name}` skill")
        }
        Place::Skill { name, .. } => format!("load the [`{name}` skill]({link})"),
        Place::Folder(_) => format!("read [{shown}]({link}) before you work in that folder"),
        Place::Rule { patterns, .. } => {
            format!("see `{shown}`, which loads with `{}`", patterns.join("`, `"))
        }
        Place::File { .. } if path.starts_with("~") => format!("read `{shown}`"),
        Place::File { .. } => format!("read [{shown}]({link})"),
    }
}

fn pointer(planned: &PlannedMove, action: &str) -> String {
    let label = if planned.pointer.is_details {
        "When this applies,"
    } else {
        &format!("{}:", planned.pointer.label)
    };
    let quotes: String = planned.pointer.quotes.iter().map(|quote| format!(" {quote}")).collect();
    let line = format!("{label} {action}.{quotes}");
    // A pointer must not import the file that its label names.
    if imports::find(&line).is_empty() { line } else { line.replace('@', "(at)") }
}

/// Where a section's pointer goes: above the first section of its parent, so that it belongs to no sibling.
fn index_position(document: &Document, section: usize) -> usize {
    let nodes = &document.outline.0;
    let mut siblings = nodes.iter().filter(|node| node.parent == nodes[section].parent);
    let first = siblings.find(|node| node.is_section()).map_or(0, |node| node.range.start);
    document.pairs.iter().rev().fold(first, |start, pair| {
        let is_just_above = pair.open.end <= start && document.text[pair.open.end..start].trim().is_empty();
        if is_just_above { pair.open.start } else { start }
    })
}

/// The source without the moved text, and with a pointer for each move.
pub fn remaining<'a>(document: &Document, moves: impl Iterator<Item = (&'a PlannedMove, PathBuf)>) -> String {
    let (mut replacements, mut index) = (Vec::new(), BTreeMap::<usize, Vec<String>>::new());
    for (planned, path) in moves {
        let action = action(&planned.choice.place, &path);
        let (mut first, mut sections) = (Some(pointer(planned, &action)), BTreeSet::new());
        for passage in &planned.passages {
            // A section that keeps its heading would seem to be whole without a pointer of its own.
            let is_first_in_section = sections.insert(passage.section) && !passage.is_section();
            let line =
                first.take().or_else(|| is_first_in_section.then(|| format!("For the rest, {action}.")));
            let text = line.and_then(|line| match (passage.kind, passage.section) {
                (NodeKind::Section(_), Some(section)) => {
                    index.entry(index_position(document, section)).or_default().push(format!("- {line}"));
                    None
                }
                _ if planned.pointer.is_details => {
                    Some(format!("{}{line}", indent_of(&document.text[passage.range.clone()])))
                }
                (NodeKind::Item, _) => Some(document.item_marker(passage) + &line),
                _ => Some(line),
            });
            replacements.push(Replacement { range: passage.range.clone(), kind: passage.kind, text });
        }
    }
    let lists = index.into_iter().map(|(at, lines)| Replacement {
        range: at..at,
        kind: NodeKind::Block,
        text: Some(lines.join("\n")),
    });
    let replacements = lists.chain(replacements).sorted_by_key(|one| (one.range.start, one.range.end));
    links::with_definitions(document.replaced(replacements.collect()), &document.text)
}

/// A move with its destination resolved.
pub struct Resolved<'a> {
    pub planned: &'a PlannedMove,
    pub target: MoveTarget,
    /// The destination file, with symlinks resolved.
    pub path: PathBuf,
    /// The path by which the pointer names it.
    pub pointed: PathBuf,
}

pub struct Rewriter<'a> {
    pub source: &'a FileText,
    pub document: &'a Document,
    pub is_skill: bool,
    pub is_personal: bool,
    pub user_home: &'a Path,
}

impl Rewriter<'_> {
    /// Returns the changeset, and whether any text had to be escaped for a skill. `changeset` has the first steps.
    pub fn changeset(&self, moves: Vec<Resolved<'_>>, mut changeset: Changeset) -> Result<(Changeset, bool)> {
        if moves.is_empty() {
            return Ok((changeset, false));
        }
        let rest = remaining(self.document, moves.iter().map(|one| (one.planned, one.pointed.clone())));
        let texts = moves.iter().map(|one| (one.path.clone(), self.gathered(one.planned))).collect_vec();
        let with_links = |text: String| {
            let file = &self.source.real;
            texts
                .iter()
                .fold(text, |text, (path, moved)| links::retarget_heading_links(&text, moved, file, path))
        };
        let mut was_escaped = false;
        for Resolved { target, path, .. } in moves.into_iter().unique_by(|one| one.path.clone()) {
            let text = texts.iter().filter(|(own, _)| *own == path).map(|(_, text)| text).join("\n");
            for moved in
                self.add(target, &path, with_links(links::with_definitions(text, &self.document.text)))?
            {
                was_escaped |= moved.was_escaped;
                let steps = moved.changeset.steps.into_iter().filter(|step| step.after != PathState::Folder);
                steps.for_each(|step| changeset.add(step));
            }
        }
        let raw = self.source.require_text()?;
        changeset.write(&self.source.real, Some(raw), with_line_endings_of(raw, &with_links(rest)), None);
        Ok((changeset, was_escaped))
    }

    /// No heading is copied, so that each line of the source still exists once.
    fn gathered(&self, PlannedMove { passages, pointer, .. }: &PlannedMove) -> String {
        if pointer.is_details {
            let bare =
                passages.iter().map(|passage| Passage { section: None, ..passage.clone() }).collect_vec();
            return format!(
                "## Details of \"{}\"\n\n{}",
                pointer.label,
                self.document.gather(&bare, str::to_owned)
            );
        }
        self.document.gather(passages, |title| format!("From \"{title}\""))
    }

    /// Text that is too long for a skill, or that a skill would alter, goes in a file beside it.
    fn add(&self, target: MoveTarget, path: &Path, text: String) -> Result<Vec<Moved>> {
        let Self { source: from, is_skill: is_from_skill, is_personal, user_home, .. } = *self;
        let to = |to| Move { from, is_from_skill, to, is_personal, user_home };
        let (is_to_skill, relocation) = (matches!(target, MoveTarget::NewSkill { .. }), to(target));
        let fits = |moved: &Moved| {
            let text = moved.changeset.edit_of(&real(path)).map_or("", |step| step.after.text());
            Agent::ALL.into_iter().flat_map(Limit::of_skill).all(|limit| !limit.measure(text).is_exceeded())
        };
        let whole = relocation.add_to_target(text.clone(), "");
        if !is_to_skill || whole.as_ref().is_ok_and(fits) {
            return Ok(vec![whole?]);
        }
        let beside = path.with_file_name(OVERFLOW);
        // The link is written as the source would write it, because it is rebased like any moved link.
        let link = links::as_destination(&links::relative(from.real.parent().unwrap_or(&from.real), &beside));
        let body = format!(
            "Read all of [{}]({link}) before you go on. It holds this skill's text.\n",
            name_of(&beside)
        );
        Ok(vec![
            relocation.add_to_target(body, "")?,
            to(MoveTarget::NewFile(beside)).add_to_target(text, "")?,
        ])
    }
}
