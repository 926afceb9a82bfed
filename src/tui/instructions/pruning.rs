//! A file's outline as a foldable tree, in which the user marks passages to move or delete.

use std::collections::BTreeSet;

use super::plan::PlanView;
use crate::domain::prose::words;
use crate::instructions::line_endings::{line_at, plain};
use crate::instructions::outline::{Node, NodeKind, Outline};
use crate::instructions::stack::{FileText, SizeUnit};
use crate::tui::widgets::{Row, Scroll};

#[derive(Debug)]
pub struct Pruning {
    pub source: FileText,
    pub text: String,
    pub outline: Outline,
    pub marked: BTreeSet<usize>,
    pub unfolded: BTreeSet<usize>,
    pub largest_first: bool,
    /// The nodes that no fold hides, each as its index and depth.
    pub rows: Vec<(usize, usize)>,
    pub cursor: usize,
    pub scroll: Scroll,
    /// The rendered text of the passage under the cursor.
    pub passage: Vec<Row>,
    /// The proposed moves, which are shown in place of the outline.
    pub plan: Option<PlanView>,
}

impl Pruning {
    /// If the file is over `budget`, its largest section starts unfolded and under the cursor.
    pub fn new(source: FileText, budget: u64) -> Self {
        let text = plain(source.content());
        let outline = Outline::of(&text);
        let mut pruning = Self {
            source,
            text,
            outline,
            marked: BTreeSet::new(),
            unfolded: BTreeSet::new(),
            largest_first: false,
            rows: Vec::new(),
            cursor: 0,
            scroll: Scroll::default(),
            passage: Vec::new(),
            plan: None,
        };
        let largest = pruning.outline.main_sections().into_iter().max_by_key(|node| node.chars);
        let largest = largest.and_then(|largest| pruning.outline.0.iter().position(|node| node == largest));
        pruning.unfolded.extend(largest.iter().flat_map(|index| pruning.outline.ancestors(*index)));
        let start = largest.filter(|_| pruning.source.chars() > budget);
        pruning.unfolded.extend(start);
        pruning.arrange(start);
        pruning.scroll.move_top(pruning.cursor);
        pruning
    }

    /// Switches to a new version of the file. Marks follow passages by their text, folds and the cursor by their title.
    pub fn follow(&mut self, source: FileText) {
        let text = plain(source.content());
        let outline = Outline::of(&text);
        let find = |index: &usize, is_exact: bool| {
            let old = &self.outline.0[*index];
            let is_same = |new: &Node| match is_exact {
                true => text[new.range.clone()] == self.text[old.range.clone()],
                false => (new.kind, &new.title) == (old.kind, &old.title),
            };
            (0..outline.0.len()).filter(|at| is_same(&outline.0[*at])).min_by_key(|at| at.abs_diff(*index))
        };
        let passage = |node: &Node| &self.text[node.range.clone()];
        let is_unique = |index: &&usize| {
            let own = passage(&self.outline.0[**index]);
            self.outline.0.iter().filter(|node| passage(node) == own).count() == 1
        };
        let marked = self.marked.iter().filter(is_unique).filter_map(|index| find(index, true)).collect();
        let unfolded = self.unfolded.iter().filter_map(|index| find(index, false)).collect();
        let current = self.current().and_then(|index| find(&index, false));
        (self.source, self.text, self.outline, self.marked, self.unfolded) =
            (source, text, outline, marked, unfolded);
        self.arrange(current);
    }

    fn arrange(&mut self, current: Option<usize>) {
        let mut children = vec![Vec::new(); self.outline.0.len() + 1];
        for (index, node) in self.outline.0.iter().enumerate() {
            children[node.parent.map_or(0, |parent| parent + 1)].push(index);
        }
        if self.largest_first {
            children.iter_mut().for_each(|siblings| {
                siblings.sort_by_key(|index| std::cmp::Reverse(self.outline.0[*index].chars))
            });
        }
        let mut pending: Vec<(usize, usize)> = children[0].iter().rev().map(|index| (*index, 0)).collect();
        self.rows.clear();
        while let Some((index, depth)) = pending.pop() {
            self.rows.push((index, depth));
            if self.unfolded.contains(&index) {
                pending.extend(children[index + 1].iter().rev().map(|child| (*child, depth + 1)));
            }
        }
        let found = self.rows.iter().position(|(index, _)| Some(*index) == current);
        self.cursor = found.unwrap_or(self.cursor).min(self.rows.len().saturating_sub(1));
    }

    pub fn current(&self) -> Option<usize> {
        self.rows.get(self.cursor).map(|(index, _)| *index)
    }

    /// The first line of the passage under the cursor, counted from 1.
    pub fn line(&self) -> usize {
        self.current().map_or(1, |index| line_at(&self.text, self.outline.0[index].range.start))
    }

    pub fn has_children(&self, index: usize) -> bool {
        self.outline.0.get(index + 1).is_some_and(|next| next.parent == Some(index))
    }

    pub fn move_by(&mut self, rows: isize) {
        if let Some(plan) = &mut self.plan {
            return plan.move_by(rows);
        }
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.rows.len().saturating_sub(1));
    }

    /// Folds or unfolds the current node. Folding a node that is already folded moves the cursor to its parent.
    pub fn fold(&mut self, unfold: bool) {
        let Some(index) = self.current() else { return };
        let stays = if unfold {
            self.has_children(index) && self.unfolded.insert(index)
        } else {
            self.unfolded.remove(&index)
        };
        self.arrange(if stays || unfold { Some(index) } else { self.outline.0[index].parent });
    }

    pub fn reorder(&mut self) {
        self.largest_first ^= true;
        self.arrange(self.current());
    }

    pub fn toggle_mark(&mut self) {
        if let Some(index) = self.current().filter(|index| !self.marked.remove(index)) {
            self.marked.insert(index);
        }
        self.move_by(1);
    }

    pub fn is_marked(&self, index: usize) -> bool {
        [index].into_iter().chain(self.outline.ancestors(index)).any(|at| self.marked.contains(&at))
    }

    /// The marked nodes, or the node under the cursor if none is marked.
    pub fn selection(&self) -> BTreeSet<usize> {
        if self.marked.is_empty() { self.current().into_iter().collect() } else { self.marked.clone() }
    }

    pub fn marked_size(&self, unit: SizeUnit) -> u64 {
        let marked = self.outline.outermost(&self.marked).into_iter();
        marked.map(|index| unit.count(&self.text[self.outline.0[index].range.clone()])).sum()
    }

    /// A name for a skill or rule, from the heading of the selection.
    pub fn suggested_name(&self) -> String {
        let first = self.selection().first().copied();
        let around =
            first.into_iter().flat_map(|index| [index].into_iter().chain(self.outline.ancestors(index)));
        let section =
            around.map(|index| &self.outline.0[index]).find(|node| matches!(node.kind, NodeKind::Section(_)));
        let words = section.iter().flat_map(|node| words(&node.title)).filter(|word| word.is_ascii());
        words.take(4).collect::<Vec<_>>().join("-")
    }
}
