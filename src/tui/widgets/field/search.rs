//! Finds and replaces literal text in a field, ignoring case.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::Field;
use crate::text::edit_buffer::Motion;

#[derive(Clone, Debug)]
pub struct Search {
    text: String,
    pattern: Regex,
    /// The matches in the field's present text, in order.
    matches: Vec<Range<usize>>,
}

impl Field {
    /// Jumps to a match of `text`. Returns whether there is one.
    pub fn find(&mut self, text: &str) -> bool {
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok();
        let search = |pattern| Search { text: text.to_owned(), pattern, matches: Vec::new() };
        self.search = pattern.filter(|_| !text.is_empty()).map(search);
        self.find_matches();
        self.find_from(self.typing.cursor())
    }

    pub fn find_next(&mut self) -> bool {
        self.find_from(self.typing.reach(Motion::Forward))
    }

    fn find_from(&mut self, start: usize) -> bool {
        let later = self.matches().partition_point(|found| found.start < start);
        let found = self.matches().get(later).or(self.matches().first());
        found.map(|found| found.start).map(|place| self.jump(place)).is_some()
    }

    /// Call this after each change of the text.
    pub(super) fn find_matches(&mut self) {
        if let Some(Search { pattern, matches, .. }) = &mut self.search {
            *matches = pattern.find_iter(self.typing.text()).map(|found| found.range()).collect();
        }
    }

    /// The text of the last search.
    pub fn search_text(&self) -> Option<&str> {
        Some(&self.search.as_ref()?.text)
    }

    pub fn matches(&self) -> &[Range<usize>] {
        self.search.as_ref().map_or(&[], |search| &search.matches)
    }

    /// The index of the match that holds the byte at `offset`.
    pub(super) fn match_at(&self, offset: usize) -> Option<usize> {
        let index = self.matches().partition_point(|found| found.end <= offset);
        self.matches().get(index)?.contains(&offset).then_some(index)
    }

    /// The index of the match under the cursor.
    pub fn current_match(&self) -> Option<usize> {
        self.match_at(self.typing.cursor())
    }

    /// Replaces the match under the cursor, and jumps to the next one. Returns whether there is a next one.
    pub fn replace_match(&mut self, text: &str) -> bool {
        let Some(index) = self.current_match() else { return false };
        self.replace(self.matches()[index].clone(), text);
        self.find_from(self.typing.cursor())
    }

    /// Replaces every match, in one edit.
    pub fn replace_matches(&mut self, text: &str) {
        if let Some(search) = &self.search {
            let replaced = search.pattern.replace_all(self.text(), regex::NoExpand(text)).into_owned();
            self.replace_all(&replaced);
        }
    }
}
