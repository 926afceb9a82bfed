//! Takes passages out of a Markdown text, and joins them for another file.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;

use super::line_endings::line_ranges;
use super::outline::{NodeKind, Outline, whole_lines};
use super::paired_markers::{self, Pair};

/// Whole lines that move together.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Passage {
    pub range: Range<usize>,
    pub kind: NodeKind,
    /// The outline's node of the section that the passage is, or that it is in.
    pub section: Option<usize>,
}

impl Passage {
    pub fn is_section(&self) -> bool {
        matches!(self.kind, NodeKind::Section(_))
    }

    fn holds(&self, line: &Range<usize>) -> bool {
        self.range.start <= line.start && line.end <= self.range.end
    }
}

/// Text that takes the place of a passage. An empty range inserts the text.
pub struct Replacement {
    pub range: Range<usize>,
    pub kind: NodeKind,
    pub text: Option<String>,
}

/// A text with `\n` line endings, and its structure.
pub struct Document {
    pub text: String,
    pub outline: Outline,
    pub pairs: Vec<Pair>,
}

impl Document {
    pub fn of(text: String) -> Self {
        Self { outline: Outline::of(&text), pairs: paired_markers::find(&text), text }
    }

    pub fn passage(&self, index: usize) -> Passage {
        let mut around = [index].into_iter().chain(self.outline.ancestors(index));
        let section = around.find(|at| self.outline.0[*at].is_section());
        Passage { range: self.outline.0[index].range.clone(), kind: self.outline.0[index].kind, section }
    }

    /// Two paired markers move if all the text between them moves. Otherwise both stay.
    pub fn with_whole_pairs(&self, mut passages: Vec<Passage>) -> Vec<Passage> {
        let markers: HashSet<usize> =
            self.pairs.iter().flat_map(|pair| [pair.open.start, pair.close.start]).collect();
        for Pair { open, close, .. } in &self.pairs {
            if passages.iter().any(|passage| passage.holds(&(open.start..close.end))) {
                continue;
            }
            let holders: Option<Vec<usize>> = line_ranges(&self.text, open.end..close.start)
                .filter(|line| !markers.contains(&line.start) && !self.text[line.clone()].trim().is_empty())
                .map(|line| passages.iter().position(|passage| passage.holds(&line)))
                .collect();
            if let Some((first, last)) = holders.and_then(|all| all.into_iter().minmax().into_option()) {
                passages[first].range.start = passages[first].range.start.min(open.start);
                passages[last].range.end = passages[last].range.end.max(close.end);
                passages.sort_by_key(|passage| passage.range.start);
                passages = passages.into_iter().coalesce(join_overlapping).collect();
            } else {
                for marker in [open, close] {
                    passages =
                        passages.into_iter().flat_map(|passage| self.without(passage, marker)).collect();
                }
            }
        }
        passages
    }

    fn without(&self, passage: Passage, line: &Range<usize>) -> Vec<Passage> {
        if !passage.holds(line) {
            return vec![passage];
        }
        let parts =
            [(passage.range.start..line.start, passage.kind), (line.end..passage.range.end, NodeKind::Block)];
        let parts = parts.into_iter().filter(|(range, _)| !self.text[range.clone()].trim().is_empty());
        parts
            .map(|(range, kind)| Passage { range: whole_lines(&self.text, range), kind, ..passage })
            .collect()
    }

    /// Joins the passages in order. Text that moves without its heading gets a heading from `heading`.
    pub fn gather(&self, passages: &[Passage], heading: impl Fn(&str) -> String) -> String {
        let mut gathered = String::new();
        let mut last: Option<(NodeKind, Option<usize>)> = None;
        for passage @ Passage { kind, section, .. } in passages {
            if last.is_some() && (*kind != NodeKind::Item || last != Some((NodeKind::Item, *section))) {
                gathered.push('\n');
            }
            let is_new = last.is_none_or(|(_, earlier)| earlier != *section);
            if let Some(section) = section.filter(|_| is_new && !passage.is_section()) {
                gathered.push_str(&format!("## {}\n\n", heading(&self.outline.0[section].title)));
            }
            let text = &self.text[passage.range.clone()];
            let indent = if *kind == NodeKind::Item { indent_of(text) } else { "" };
            for line in text.split_terminator('\n') {
                gathered.extend([line.strip_prefix(indent).unwrap_or(line), "\n"]);
            }
            last = Some((*kind, *section));
        }
        gathered
    }

    /// The start of a list item that would stand where this item is, such as `  - `.
    pub fn item_marker(&self, passage: &Passage) -> String {
        let text = &self.text[passage.range.clone()];
        let line = text.lines().find(|line| !line.trim_start().starts_with('<')).unwrap_or("-");
        format!("{}{} ", indent_of(line), line.split_whitespace().next().unwrap_or_default())
    }

    /// Makes the replacements, which are in order. Blank lines around each collapse to one, and blocks stay separate.
    pub fn replaced(&self, replacements: Vec<Replacement>) -> String {
        let items = self.outline.0.iter().filter(|node| node.kind == NodeKind::Item);
        let item_starts: HashSet<usize> = items.map(|node| node.range.start).collect();
        let (text, mut rest, mut from) = (&self.text, String::new(), 0);
        let is_after_gap = |rest: &str| rest.is_empty() || rest.ends_with("\n\n");
        for Replacement { range, kind, text: new } in replacements {
            rest.push_str(&text[from.min(range.start)..range.start]);
            from = from.max(range.end);
            let after = &text[from..];
            let blank: usize =
                after.split_inclusive('\n').take_while(|line| line.trim().is_empty()).map(str::len).sum();
            if let Some(new) = new {
                if kind == NodeKind::Block && !is_after_gap(&rest) {
                    rest.push('\n');
                }
                rest.extend([&new, "\n"]);
            }
            let goes_on_with_item = kind == NodeKind::Item && item_starts.contains(&from);
            if is_after_gap(&rest) {
                from += blank;
            } else if blank == 0 && !after.is_empty() && !goes_on_with_item {
                rest.push('\n');
            }
        }
        match &text[from..] {
            "" if text.ends_with('\n') && !rest.is_empty() => format!("{}\n", rest.trim_end_matches('\n')),
            "" => rest.trim_end_matches('\n').to_owned(),
            end => rest + end,
        }
    }
}

pub fn indent_of(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches([' ', '\t']).len()]
}

fn join_overlapping(one: Passage, next: Passage) -> Result<Passage, (Passage, Passage)> {
    if next.range.start >= one.range.end {
        return Err((one, next));
    }
    Ok(Passage { range: one.range.start..one.range.end.max(next.range.end), ..one })
}
