//! Divides a section's own text into the smallest blocks that make sense alone, and finds those that must stay.

use std::ops::Range;

use itertools::Itertools;

use super::vocabulary::{is_directive, is_safety_rule, sentences};
use crate::instructions::line_endings::line_ranges;
use crate::instructions::outline::{NodeKind, whole_lines};
use crate::instructions::passages::{Document, Passage, indent_of};
use crate::instructions::stack::chars;
use crate::instructions::{imports, skill_escapes};

/// A paragraph or item of up to this many characters is short.
pub const SHORT: u64 = 600;
/// A list stays with the line that introduces it, and steps stay together, up to this many bytes.
const JOINED: usize = 2_500;
/// The later paragraphs of a list item can move without the first if they have this many bytes.
const DETAILS: usize = 1_500;

/// Which short blocks of a section are standing principles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    None,
    Directives,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Movable,
    /// The later part of a list item.
    Details,
    Stays,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub passage: Passage,
    pub role: Role,
    /// The bold words that the block, or the item that it belongs to, starts with.
    pub lead: Option<String>,
    pub is_short: bool,
}

pub struct Divider<'a> {
    pub document: &'a Document,
    pub is_skill: bool,
}

impl Divider<'_> {
    /// `nodes` are a section's paragraphs and items.
    pub fn blocks(&self, nodes: &[usize], standing: Standing) -> Vec<Block> {
        let with_role = |block| self.with_role(block, standing);
        self.joined(nodes).into_iter().flat_map(with_role).collect()
    }

    fn text(&self, range: &Range<usize>) -> &str {
        &self.document.text[range.clone()]
    }

    fn joined(&self, nodes: &[usize]) -> Vec<Block> {
        let (mut blocks, mut is_introduced) = (Vec::<Block>::new(), false);
        for (at, index) in nodes.iter().enumerate() {
            let passage = self.document.passage(*index);
            let text = self.text(&passage.range).trim_start();
            let (is_item, is_short) = (passage.kind == NodeKind::Item, chars(text) <= SHORT);
            let before = at.checked_sub(1).map(|at| &self.document.outline.0[nodes[at]]);
            let is_after_item = before.is_some_and(|node| node.kind == NodeKind::Item);
            let before = before.map_or("", |node| self.text(&node.range).trim());
            is_introduced = match is_after_item {
                true => is_introduced && is_item,
                false => before.ends_with([':', '：']) || before.ends_with("**"),
            };
            let is_step = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
            let is_listed = is_introduced || (is_item && is_after_item && is_step(text) && is_step(before));
            let is_example = !is_after_item && text.starts_with(['`', '~', '|']) && text.lines().count() > 2;
            let joins = |last: &&mut Block| {
                let fits = passage.range.end - last.passage.range.start <= JOINED;
                (is_listed && fits) || (is_example && (fits || is_introduced))
            };
            match blocks.last_mut().filter(joins) {
                Some(last) => {
                    (last.passage.range.end, last.is_short) = (passage.range.end, last.is_short && is_short)
                }
                None => {
                    blocks.push(Block { lead: lead(text, is_item), passage, role: Role::Movable, is_short })
                }
            }
        }
        blocks
    }

    fn with_role(&self, block: Block, standing: Standing) -> Vec<Block> {
        let text = self.text(&block.passage.range);
        let said = sentences(text);
        let is_principle = match standing {
            _ if !block.is_short => false,
            Standing::All => true,
            Standing::Directives => said.iter().any(|sentence| is_directive(sentence)),
            Standing::None => false,
        };
        let safety = said.iter().position(|sentence| is_safety_rule(sentence));
        let is_safety = safety.is_some_and(|at| at == 0 || block.is_short);
        let details = self.details(&block).filter(|_| standing != Standing::None || is_safety);
        match details {
            _ if self.works_only_here(text) || is_principle => vec![Block { role: Role::Stays, ..block }],
            Some(range) => {
                let first = whole_lines(&self.document.text, block.passage.range.start..range.start);
                // Only an item loses its indentation, which is needed where Markdown would take it for code.
                let is_deep = indent_of(self.text(&range)).replace('\t', "    ").len() >= 4;
                let kind = if is_deep { NodeKind::Item } else { NodeKind::Block };
                let part = |range, kind, role| Block {
                    passage: Passage { range, kind, ..block.passage },
                    role,
                    ..block.clone()
                };
                vec![part(first, NodeKind::Item, Role::Stays), part(range, kind, Role::Details)]
            }
            None if is_safety => vec![Block { role: Role::Stays, ..block }],
            None => vec![block],
        }
    }

    /// A line of imports loads whole files, and only a skill's own file has its arguments and commands filled in.
    fn works_only_here(&self, text: &str) -> bool {
        let imported: usize =
            imports::find(text).iter().filter(|one| one.means_a_file()).map(|one| one.span.len()).sum();
        imported * 4 > text.len() * 3 || (self.is_skill && skill_escapes::has_substitution(text))
    }

    /// The part of a long list item that follows its first paragraph.
    fn details(&self, block: &Block) -> Option<Range<usize>> {
        let Passage { range, kind, .. } = &block.passage;
        let is_one_item = |node: &&crate::instructions::outline::Node| node.range == *range;
        self.document
            .outline
            .0
            .iter()
            .find(is_one_item)
            .filter(|_| *kind == NodeKind::Item && range.len() > DETAILS)?;
        let ends_paragraph = |line: &Range<usize>| {
            let line = self.text(line).trim();
            line.is_empty() || ["- ", "* ", "1. ", "```"].iter().any(|start| line.starts_with(start))
        };
        let start = line_ranges(&self.document.text, range.clone()).skip(1).find(ends_paragraph)?.start;
        (range.end - start >= DETAILS).then(|| whole_lines(&self.document.text, start..range.end))
    }
}

fn lead(text: &str, is_item: bool) -> Option<String> {
    let text = if is_item { text.split_once([' ', '\t'])?.1.trim_start() } else { text };
    let (bold, _) = text.strip_prefix("**")?.split_once("**")?;
    Some(bold.split_whitespace().join(" ").trim_end_matches([':', '.', '：']).to_owned())
        .filter(|lead| !lead.is_empty())
}
