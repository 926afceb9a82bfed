//! Parses a Markdown file into sections, list items and paragraphs, each with its size.

use std::ops::Range;

use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::frontmatter;
use super::line_endings::plain;
use super::stack::{FileText, chars};
use crate::domain::prose::{headline, is_fence};
use crate::text::markdown::without_marks;
use crate::text::units::thousands;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum NodeKind {
    /// A section, with the level of its heading.
    Section(u8),
    Item,
    /// A paragraph, a table, a quotation or code.
    Block,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub kind: NodeKind,
    pub title: String,
    /// The node's byte range, which covers whole lines and excludes trailing blank lines.
    pub range: Range<usize>,
    pub chars: u64,
    pub parent: Option<usize>,
}

impl Node {
    pub fn is_section(&self) -> bool {
        matches!(self.kind, NodeKind::Section(_))
    }
}

/// A file's nodes in source order, so each node comes after its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline(pub Vec<Node>);

impl Outline {
    /// Parses `text`, which must have `\n` line endings.
    pub fn of(text: &str) -> Self {
        let start = frontmatter::split(text).1;
        let mut outline = Self::default();
        let (mut sections, mut open) = (Vec::<usize>::new(), Vec::<Open>::new());
        for (event, range) in Parser::new_ext(&text[start..], Options::ENABLE_TABLES).into_offset_iter() {
            let range = start + range.start..start + range.end;
            let tag = match event {
                Event::Start(tag) => tag,
                Event::End(_) => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let lines = whole_lines(text, range.clone());
            let in_lists_only = open.iter().all(|outer| matches!(outer, Open::List | Open::Item(_)));
            let item = open.iter().rev().find_map(Open::item);
            let kind = match tag {
                Tag::Heading { level, .. } if open.is_empty() => Some(NodeKind::Section(level as u8)),
                Tag::Item if in_lists_only => Some(NodeKind::Item),
                Tag::List(_) => None,
                _ => open.is_empty().then_some(NodeKind::Block),
            };
            // An item that shares its line with its parent cannot be moved separately.
            let kind = kind.filter(|_| item.is_none_or(|parent| outline.0[parent].range.start < lines.start));
            if let Some(NodeKind::Section(level)) = kind {
                while let Some(ended) = sections.pop_if(
                    |outer| matches!(outline.0[*outer].kind, NodeKind::Section(outer) if outer >= level),
                ) {
                    outline.0[ended].range = whole_lines(text, outline.0[ended].range.start..lines.start);
                }
            }
            open.push(match (&tag, kind) {
                (Tag::List(_), _) => Open::List,
                (_, Some(NodeKind::Item)) => Open::Item(outline.0.len()),
                _ => Open::Other,
            });
            let Some(kind) = kind else { continue };
            let parent = item.or(sections.last().copied());
            sections.extend(matches!(kind, NodeKind::Section(_)).then_some(outline.0.len()));
            let title = title(&text[lines.clone()], kind);
            outline.0.push(Node { kind, title, range: lines, chars: 0, parent });
        }
        for index in sections {
            outline.0[index].range = whole_lines(text, outline.0[index].range.start..text.len());
        }
        outline.0.iter_mut().for_each(|node| node.chars = chars(&text[node.range.clone()]));
        outline
    }

    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.0[index].parent, |parent| self.0[*parent].parent)
    }

    /// Returns the nodes of `chosen` that are not inside another chosen node, in source order.
    pub fn outermost(&self, chosen: &std::collections::BTreeSet<usize>) -> Vec<usize> {
        let is_outermost = |index: &usize| {
            *index < self.0.len() && !self.ancestors(*index).any(|outer| chosen.contains(&outer))
        };
        chosen.iter().copied().filter(is_outermost).collect()
    }

    fn sections(&self) -> impl Iterator<Item = usize> {
        self.0.iter().positions(|node| node.is_section())
    }

    /// Returns the top-level sections or, if the file has a single title, the sections below that title.
    pub fn main_sections(&self) -> Vec<&Node> {
        let below = |parent| self.sections().filter(|at| self.0[*at].parent == parent).collect_vec();
        let top = below(None);
        let sections = match top[..] {
            [only] if !below(Some(only)).is_empty() => below(Some(only)),
            _ => top,
        };
        sections.into_iter().map(|at| &self.0[at]).collect()
    }

    /// Finds a section by its heading, which may be qualified by its parents' headings: `Testing > Style`.
    pub fn section(&self, heading: &str) -> Result<usize, String> {
        let trail = |index: usize| {
            let upwards = [index].into_iter().chain(self.ancestors(index)).collect_vec();
            upwards.iter().rev().map(|at| &self.0[*at].title).join(" > ")
        };
        let wanted = title(heading, NodeKind::Section(1));
        let named = |fold: fn(&str) -> String| {
            let end = fold(&format!(" > {wanted}"));
            self.sections().filter(|at| fold(&format!(" > {}", trail(*at))).ends_with(&end)).collect_vec()
        };
        let exact = named(str::to_owned);
        match &if exact.is_empty() { named(str::to_lowercase) } else { exact }[..] {
            [index] => Ok(*index),
            [] => {
                let titles = self.main_sections().iter().map(|node| &node.title).join(", ");
                Err(format!("no section has the heading \"{heading}\"; there are: {titles}"))
            }
            several => {
                let trails = several.iter().map(|index| format!("\"{}\"", trail(*index))).join(", ");
                Err(format!(
                    "the heading \"{heading}\" is ambiguous; give one of {trails}, or choose in the dashboard"
                ))
            }
        }
    }
}

/// Builds the prompt that asks an agent to prune a file.
pub fn pruning_request(source: &FileText, budget: u64) -> String {
    let outline = Outline::of(&plain(source.content()));
    let mut sections = outline.main_sections();
    sections.sort_by_key(|node| std::cmp::Reverse(node.chars));
    let table: String = sections
        .iter()
        .take(40)
        .map(|node| format!("| {} | {} |\n", node.title.replace('|', "/"), thousands(node.chars)))
        .collect();
    format!(
        "Please prune {}. It has {} characters, and its budget is {}.\n\n| Section | Characters |\n| --- | --- |\n{table}\n\
         Move what only some tasks need into skills, and merge what is said twice. Lose no rule. Show me your plan before you edit.",
        source.real.display(),
        thousands(source.chars()),
        thousands(budget),
    )
}

enum Open {
    List,
    Item(usize),
    Other,
}

impl Open {
    fn item(&self) -> Option<usize> {
        if let Self::Item(index) = self { Some(*index) } else { None }
    }
}

pub(super) fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let content = &text[range.clone()];
    let first = range.start + (content.len() - content.trim_start().len()).min(content.trim_end().len());
    let last = range.start + content.trim_end().len();
    let start = text[..first].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1)
}

fn title(text: &str, kind: NodeKind) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let bare = match kind {
        NodeKind::Section(_) => {
            let line = line.trim_start_matches('#');
            line.trim_end_matches('#').strip_suffix(' ').unwrap_or(line).to_owned()
        }
        NodeKind::Item => line.split_once([' ', '\t']).map_or(line, |(_, rest)| rest).to_owned(),
        NodeKind::Block if is_fence(line) => {
            format!("code: {}", text.lines().nth(1).unwrap_or_default().trim())
        }
        NodeKind::Block => line.to_owned(),
    };
    headline(&without_marks(&bare))
}
