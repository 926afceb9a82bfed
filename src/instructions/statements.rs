//! Divides a Markdown file into statements, the smallest passages that make sense alone, to compare, add and remove them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::line_endings::plain;
use super::outline::{NodeKind, Outline};
use super::paired_markers;
use super::passages::{Document, Passage, Replacement};

/// A paragraph, a block, a bulleted item or a whole numbered list.
#[derive(Debug)]
pub struct Statement {
    nodes: Vec<usize>,
    pub range: Range<usize>,
    pub section: Option<usize>,
    /// The paragraph that ends in a colon and introduces the statement. The statement means something else without it.
    pub lead_in: Option<usize>,
    /// The words of the lead-in and the statement. Copies have the same key, however they are wrapped or bulleted.
    pub key: String,
}

/// Where text is added: at the end of a section's own text, or under new headings within the section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// `None` is the file itself.
    pub section: Option<usize>,
    pub new_headings: Vec<String>,
}

#[derive(Debug)]
pub struct Statements {
    pub text: String,
    pub outline: Outline,
    pub all: Vec<Statement>,
}

/// The text of a bulleted item, without its bullet.
pub fn after_bullet(text: &str) -> Option<&str> {
    text.strip_prefix(['-', '*', '+'])?.strip_prefix([' ', '\t'])
}

pub fn key_of(text: &str) -> String {
    after_bullet(text.trim_start()).unwrap_or(text).split_whitespace().join(" ")
}

impl Statements {
    pub fn of(raw: &str) -> Self {
        let text = plain(raw);
        let mut own = Self { outline: Outline::of(&text), text, all: Vec::new() };
        own.all = own.find_statements();
        own
    }

    fn find_statements(&self) -> Vec<Statement> {
        let nodes = &self.outline.0;
        let is_top = |at: &usize| {
            self.level(*at).is_none() && nodes[*at].parent.is_none_or(|up| self.level(up).is_some())
        };
        let is_item = |at: usize| nodes[at].kind == NodeKind::Item;
        let is_numbered = |at: usize| is_item(at) && after_bullet(self.node_text(at).trim_start()).is_none();
        let introduces = |at: usize| {
            !is_item(at) && self.node_text(at).trim_end().trim_end_matches('*').ends_with([':', '：'])
        };
        let top = (0..nodes.len()).filter(is_top).collect_vec();
        let mut statements = Vec::new();
        for in_section in top.chunk_by(|one, other| nodes[*one].parent == nodes[*other].parent) {
            let mut groups =
                in_section.chunk_by(|one, other| is_numbered(*one) && is_numbered(*other)).peekable();
            let mut lead_in = None;
            while let Some(group) = groups.next() {
                let (first, next) = (group[0], groups.peek().map(|next| next[0]));
                if introduces(first) && next.is_some_and(|next| !introduces(next)) {
                    lead_in = Some(first);
                    continue;
                }
                let range = nodes[first].range.start..nodes[group[group.len() - 1]].range.end;
                let parts =
                    lead_in.map(|at| self.node_text(at)).into_iter().chain([&self.text[range.clone()]]);
                let key = parts.map(key_of).join(" ");
                statements.push(Statement {
                    nodes: group.to_vec(),
                    range,
                    section: nodes[first].parent,
                    lead_in,
                    key,
                });
                lead_in = lead_in.filter(|_| is_item(first) && next.is_some_and(is_item));
            }
        }
        statements
    }

    pub fn node_text(&self, node: usize) -> &str {
        &self.text[self.outline.0[node].range.clone()]
    }

    pub fn text_of(&self, statement: &Statement) -> &str {
        &self.text[statement.range.clone()]
    }

    /// The level of a node's heading, if the node is a section.
    pub fn level(&self, node: usize) -> Option<u8> {
        if let NodeKind::Section(level) = self.outline.0[node].kind { Some(level) } else { None }
    }

    pub fn sections(&self) -> impl Iterator<Item = usize> {
        (0..self.outline.0.len()).filter(|node| self.level(*node).is_some())
    }

    /// The section of the file's title: a first-level heading that all other headings are below.
    pub fn title(&self) -> Option<usize> {
        let only = self.sections().filter(|at| self.outline.0[*at].parent.is_none()).exactly_one().ok();
        only.filter(|at| self.level(*at) == Some(1))
    }

    /// The headings that lead down to a section, without the file's title.
    pub fn trail(&self, section: Option<usize>) -> Vec<String> {
        let (title, upwards) =
            (self.title(), std::iter::successors(section, |at| self.outline.0[*at].parent));
        let mut trail =
            upwards.filter(|at| Some(*at) != title).map(|at| self.outline.0[at].title.clone()).collect_vec();
        trail.reverse();
        trail
    }

    /// Follows the headings of `trail` as far as the file has them. The rest become new headings.
    pub fn place_of(&self, trail: &[String]) -> Place {
        let mut section = self.title();
        for (depth, heading) in trail.iter().enumerate() {
            let below = self.sections().filter(|at| {
                self.outline.0[*at].title.to_lowercase() == heading.to_lowercase()
                    && section.is_none_or(|outer| self.outline.ancestors(*at).contains(&outer))
            });
            match below.min_by_key(|at| self.level(*at)) {
                Some(found) => section = Some(found),
                None => return Place { section, new_headings: trail[depth..].to_vec() },
            }
        }
        Place { section, new_headings: Vec::new() }
    }

    /// Returns the text with `addition` at `place`. A bulleted item joins the list that is there.
    pub fn with_added(&self, place: &Place, lead_in: Option<&str>, addition: &str) -> Result<String> {
        let is_new = !place.new_headings.is_empty();
        // A tool may rewrite what is between two markers, so text goes there only if its section is there too.
        let heading = place.section.map_or(0, |at| self.outline.0[at].range.start);
        let pairs = paired_markers::find(&self.text);
        let pair_around = |at: usize| {
            pairs.iter().find(|pair| {
                pair.is_comment
                    && heading <= pair.open.start
                    && (pair.open.end..=pair.close.start).contains(&at)
            })
        };
        let sibling = self.all.iter().rfind(|statement| {
            !is_new
                && statement.section == place.section
                && pair_around(statement.range.start).is_none()
                && statement.lead_in.map(|at| key_of(self.node_text(at))) == lead_in.map(key_of)
                && after_bullet(self.text_of(statement)).and(after_bullet(addition)).is_some()
        });
        let (end, mut added) = match sibling {
            Some(sibling) => (sibling.range.end, String::new()),
            None => {
                let first_inside =
                    self.sections().find(|at| !is_new && self.outline.0[*at].parent == place.section);
                let whole = place.section.map_or(self.text.len(), |at| self.outline.0[at].range.end);
                let first_level = place.section.and_then(|at| self.level(at)).unwrap_or(1) + 1;
                let headings = place.new_headings.iter().zip(usize::from(first_level)..);
                let headings = headings.map(|(title, level)| format!("{} {title}", "#".repeat(level.min(6))));
                let above = headings.chain(lead_in.map(|text| text.trim_end().to_owned()));
                (
                    first_inside.map_or(whole, |at| self.outline.0[at].range.start),
                    above.map(|text| text + "\n\n").collect(),
                )
            }
        };
        let end = pair_around(end).map_or(end, |pair| pair.open.start);
        // The addition follows the last line that has text. That line's trailing spaces stay with it.
        let last = self.text[..end].trim_end().len();
        let at = if last == 0 {
            0
        } else {
            self.text[last..].find('\n').map_or(self.text.len(), |newline| last + newline + 1)
        };
        let (before, after) = self.text.split_at(at);
        let after = if after.trim().is_empty() { "" } else { after };
        if at > 0 {
            added.insert_str(
                0,
                &"\n".repeat(usize::from(!before.ends_with('\n')) + usize::from(sibling.is_none())),
            );
        }
        let start = at + added.len();
        let bullet = sibling.map_or("", |sibling| &self.text_of(sibling)[..1]);
        let goes_on = sibling.is_some() && after_bullet(after).is_some();
        let gap = if after.is_empty() || after.starts_with('\n') || goes_on { "" } else { "\n" };
        let text = format!("{before}{added}{bullet}{}\n{gap}{after}", addition[bullet.len()..].trim_end());
        let outline = Outline::of(&text);
        ensure!(
            outline.0.iter().any(|node| node.range.start == start),
            "the text would become part of the code, comment or list before it; close that first, or choose another section"
        );
        Ok(text)
    }

    /// The chosen statements in groups, each of which has one section and one lead-in.
    pub fn groups(&self, chosen: &[usize]) -> Vec<(&Statement, String)> {
        let chosen = chosen.iter().filter_map(|index| self.all.get(*index)).collect_vec();
        let groups =
            chosen.chunk_by(|one, other| (one.section, one.lead_in) == (other.section, other.lead_in));
        let joined = |group: &[&Statement]| {
            let mut text = self.text_of(group[0]).trim_end().to_owned();
            for (one, next) in group.iter().map(|statement| self.text_of(statement)).tuple_windows() {
                let is_list = after_bullet(one).and(after_bullet(next)).is_some();
                text.extend([if is_list { "\n" } else { "\n\n" }, next.trim_end()]);
            }
            text
        };
        groups.map(|group| (group[0], joined(group))).collect()
    }

    /// Adds the chosen statements to the text `to`, under the headings that `trail` gives for their sections.
    pub fn copy(
        &self,
        chosen: &[usize],
        to: &str,
        trail: impl Fn(Option<usize>) -> Vec<String>,
        rewrite: impl Fn(&str) -> String,
    ) -> Result<String> {
        self.groups(chosen).into_iter().try_fold(plain(to), |to, (first, text)| {
            let (target, lead_in) = (Self::of(&to), first.lead_in.map(|at| rewrite(self.node_text(at))));
            let text = super::links::with_definitions(rewrite(&text), &self.text);
            target.with_added(&target.place_of(&trail(first.section)), lead_in.as_deref(), &text)
        })
    }

    /// Returns the text without the statements that `is_removed` picks, and without the lead-ins and headings that only they had.
    pub fn without(&self, is_removed: impl Fn(&Statement) -> bool) -> String {
        let (removed, kept): (Vec<_>, Vec<_>) = self.all.iter().partition(|statement| is_removed(statement));
        let around = |statements: &[&Statement]| -> BTreeSet<usize> {
            let each = statements
                .iter()
                .map(|statement| self.outline.ancestors(statement.nodes[0]).chain(statement.lead_in));
            each.flatten().collect()
        };
        let (mut needed, mut nodes) = (around(&kept), around(&removed));
        // A heading that had no statement is text of its own, so it stays, and so do the headings above it.
        let bare = self.sections().filter(|at| !nodes.contains(at));
        needed.extend(bare.flat_map(|at| self.outline.ancestors(at)).chain(self.title()));
        nodes.retain(|node| !needed.contains(node));
        nodes.extend(removed.iter().flat_map(|statement| &statement.nodes));
        let document = Document::of(self.text.clone());
        let passages =
            self.outline.outermost(&nodes).into_iter().map(|node| document.passage(node)).collect();
        let cuts = document.with_whole_pairs(passages).into_iter();
        let rest = document.replaced(
            cuts.map(|Passage { range, kind, .. }| Replacement { range, kind, text: None }).collect(),
        );
        super::links::with_definitions(rest, &self.text)
    }
}
