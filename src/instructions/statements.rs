//! Divides a Markdown file into statements, the smallest passages that make sense alone, to compare, add and remove them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use super::line_endings::plain;
use super::outline::{NodeKind, Outline};
use super::paired_markers;
use super::passages::{Document, Passage, Replacement};
use crate::domain::identity::Agent;

/// The words of a title that tell nothing about the text below it.
const GENERAL_WORDS: &str = "agent agents ai for global guidance guide guidelines instructions my notes personal project repository rules";

/// A paragraph, a block, a bulleted item or a whole numbered list.
#[derive(Debug)]
pub struct Statement {
    nodes: Vec<usize>,
    pub range: Range<usize>,
    pub section: Option<usize>,
    /// The paragraph that introduces the statement. The statement means something else without it.
    pub lead_in: Option<usize>,
    /// The words of the lead-in and the statement. Wrapping and bullets do not change it.
    pub key: String,
    /// Two statements are the same only if their ids are: they have the same headings, words, code and nesting.
    /// Copies within one file are numbered, so each matches at most one statement of another file.
    pub id: String,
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

/// What `key_of` drops although it has a meaning: the spacing of code, and the nesting of lists.
fn layout_of(text: &str) -> String {
    let (mut layout, mut depth, mut is_code) = (String::new(), 0, false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Start(Tag::Item) => {
                layout.push_str(&">".repeat(depth));
                layout.extend((depth > 0).then_some('\n'));
                depth += 1;
            }
            Event::End(TagEnd::Item) => depth -= 1,
            // Markdown reads indented code as part of the paragraph above it, unless a blank line comes between.
            Event::Start(Tag::Paragraph) if depth == 0 => {
                layout.extend(
                    text[range].lines().filter(|line| line.starts_with("    ") || line.starts_with('\t')),
                );
            }
            Event::Text(code) if is_code => layout.push_str(&code),
            Event::Code(code) | Event::Html(code) => layout.push_str(&code),
            _ => {}
        }
    }
    layout.trim_end().to_owned()
}

/// Whether a title only names its file or its reader, as `CLAUDE.md` and `Repository guidelines` do.
fn is_general(title: &str) -> bool {
    let is_general_word = |word: &str| {
        let products = Agent::profiles().flat_map(|agent| agent.product.split(' '));
        word.is_empty()
            || products.chain(GENERAL_WORDS.split(' ')).any(|known| known.eq_ignore_ascii_case(word))
    };
    Agent::profiles().any(|agent| title.contains(agent.instruction_file))
        || title.split(|c: char| !c.is_alphanumeric()).all(is_general_word)
}

/// Whether a paragraph introduces what follows: it ends in a colon, or it is a label in bold.
fn is_lead_in(text: &str) -> bool {
    let bold = text.trim().strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    text.trim_end().trim_end_matches('*').ends_with([':', '：'])
        || bold.is_some_and(|label| !label.contains("**") && !label.ends_with(['.', '!', '。']))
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
        let introduces = |at: usize| !is_item(at) && is_lead_in(self.node_text(at));
        let top = (0..nodes.len()).filter(is_top).collect_vec();
        let (mut statements, mut copies, title) = (Vec::new(), HashMap::<String, usize>::new(), self.title());
        for in_section in top.chunk_by(|one, other| nodes[*one].parent == nodes[*other].parent) {
            let mut groups =
                in_section.chunk_by(|one, other| is_numbered(*one) && is_numbered(*other)).peekable();
            let mut lead_in = None;
            let headings = self.trail_below(title, nodes[in_section[0]].parent).join("\n").to_lowercase();
            while let Some(group) = groups.next() {
                let (first, next) = (group[0], groups.peek().map(|next| next[0]));
                if introduces(first) && next.is_some_and(|next| !introduces(next)) {
                    lead_in = Some(first);
                    continue;
                }
                let range = nodes[first].range.start..nodes[group[group.len() - 1]].range.end;
                let parts =
                    lead_in.map(|at| self.node_text(at)).into_iter().chain([&self.text[range.clone()]]);
                let key = parts.clone().map(key_of).join(" ");
                let content = format!("{:?}", [&headings, &key, &parts.map(layout_of).join("\n")]);
                let copy = copies.entry(content.clone()).and_modify(|number| *number += 1).or_default();
                statements.push(Statement {
                    nodes: group.to_vec(),
                    range,
                    section: nodes[first].parent,
                    lead_in,
                    key,
                    id: format!("{content}{copy}"),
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

    /// The headings that lead down to a section. The file's title is one only for the text directly below it, and
    /// only if it is not a general one.
    pub fn trail(&self, section: Option<usize>) -> Vec<String> {
        self.trail_below(self.title(), section)
    }

    fn trail_below(&self, title: Option<usize>, section: Option<usize>) -> Vec<String> {
        let counts =
            |at: &usize| Some(*at) != title || (section == title && !is_general(&self.outline.0[*at].title));
        let upwards = std::iter::successors(section, |at| self.outline.0[*at].parent);
        let mut trail = upwards.filter(counts).map(|at| self.outline.0[at].title.clone()).collect_vec();
        trail.reverse();
        trail
    }

    /// Follows the headings of `trail` as far as the file has them, at any depth. The rest become new headings.
    pub fn place_of(&self, trail: &[String]) -> Place {
        self.follow(trail, |at, section| {
            section.is_none_or(|outer| self.outline.ancestors(at).contains(&outer))
        })
    }

    /// The place whose headings are `trail` and no others.
    fn exact_place_of(&self, trail: &[String]) -> Place {
        let has_trail = |section: &Option<usize>| {
            self.trail(*section).join("\n").to_lowercase() == trail.join("\n").to_lowercase()
        };
        match [self.title(), None].into_iter().find(has_trail) {
            Some(section) => Place { section, new_headings: Vec::new() },
            None => self.follow(trail, |at, section| self.outline.0[at].parent == section),
        }
    }

    fn follow(&self, trail: &[String], is_below: impl Fn(usize, Option<usize>) -> bool) -> Place {
        let mut section = self.title();
        for (depth, heading) in trail.iter().enumerate() {
            let below = self.sections().filter(|at| {
                self.outline.0[*at].title.to_lowercase() == heading.to_lowercase() && is_below(*at, section)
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
                // In a file with several first-level headings, a lower one would fall within the last of them.
                let has_chapters =
                    self.title().is_none() && self.sections().any(|at| self.level(at) == Some(1));
                let first_level =
                    place.section.and_then(|at| self.level(at)).unwrap_or(u8::from(!has_chapters)) + 1;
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

    /// Adds the chosen statements to the text `to`, under the same headings.
    pub fn copy(&self, chosen: &[usize], to: &str, rewrite: impl Fn(&str) -> String) -> Result<String> {
        self.groups(chosen).into_iter().try_fold(plain(to), |to, (first, text)| {
            let (target, lead_in) = (Self::of(&to), first.lead_in.map(|at| rewrite(self.node_text(at))));
            let text = super::links::with_definitions(rewrite(&text), &self.text);
            target.with_added(&target.exact_place_of(&self.trail(first.section)), lead_in.as_deref(), &text)
        })
    }

    /// The paragraphs that must stay, because the list below one would otherwise come under the lead-in above it.
    fn separators(&self, is_removed: impl Fn(&Statement) -> bool) -> Vec<&Statement> {
        let is_item = |at: usize| self.outline.0[self.all[at].nodes[0]].kind == NodeKind::Item;
        let kept = self.all.iter().positions(|statement| !is_removed(statement));
        let joined = kept.tuple_windows().filter(|&(above, below)| {
            let (one, other) = (&self.all[above], &self.all[below]);
            let are_items = is_item(above) && is_item(below) && one.section == other.section;
            are_items && one.lead_in.is_some() && other.lead_in.is_none()
        });
        joined
            .filter_map(|(above, below)| (above..below).rfind(|at| !is_item(*at)))
            .map(|at| &self.all[at])
            .collect()
    }

    /// Returns the text without the statements that `is_removed` picks, and without the lead-ins and headings that only they had.
    pub fn without(&self, is_removed: impl Fn(&Statement) -> bool) -> String {
        let separators = self.separators(&is_removed);
        let (removed, kept): (Vec<_>, Vec<_>) = self
            .all
            .iter()
            .partition(|one| is_removed(one) && separators.iter().all(|other| other.id != one.id));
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
