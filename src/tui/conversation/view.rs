//! Renders a page of the conversation as rows, and remembers which entry each row shows.

use std::ops::Range;
use std::sync::Arc;

use super::entries::{Activity, Place, Rendered, render};
use super::state::{Goal, OpenConversation};
use crate::config::theme::Role;
use crate::domain::conversation::search::Search;
use crate::domain::conversation::{CallKind, Entry, EntryId, Page};
use crate::tui::widgets::document::Stop;
use crate::tui::widgets::{Row, Text};

struct LaidOutEntry {
    entry: Arc<Entry>,
    is_open: bool,
    rendered: Rendered,
    rows: Range<usize>,
}

#[derive(Default)]
pub struct Layout {
    /// The page's entries. Their rows are used again while they, the width and the activity stay the same.
    entries: Vec<LaidOutEntry>,
    cells: usize,
    pub activity: Activity,
    /// The place and the first row of each stop of the cursor.
    stops: Vec<(Place, usize)>,
    pub height: usize,
    pub has_later: bool,
}

impl Layout {
    pub(super) fn render(&mut self, open: &OpenConversation, activity: Activity, cells: usize) -> Text {
        let mut earlier = std::mem::take(self).reusable(activity, cells).into_iter().peekable();
        (self.activity, self.cells) = (activity, cells);
        let mut text = Text::default();
        let is_searching = !open.was_shown
            && open
                .goal
                .is_some_and(|goal| matches!(goal, Goal::Search(..)) || open.current_page().is_none());
        let page = open.page.as_deref().filter(|_| !is_searching);
        for entry in page.iter().flat_map(|page| &page.entries) {
            while earlier.next_if(|own| own.entry.id < entry.id).is_some() {}
            let is_open = open.folds.is_open(entry.id);
            let known = earlier.next_if(|own| own.entry == *entry && own.is_open == is_open);
            let rendered = known.map_or_else(|| render(entry, is_open, activity, cells), |own| own.rendered);
            if self.entries.last().is_some_and(|last| !(is_compact(&last.entry) && is_compact(entry))) {
                text.rows.push(Row::default());
            }
            text.anchor(entry.id.offset);
            text.rows.extend(
                page.filter(|_| open.folds.revealed == Some(entry.id))
                    .and_then(|page| match_label(page, entry.id)),
            );
            let start = text.rows.len();
            for (part, rows) in &rendered.parts {
                self.stops.push((Place { entry: entry.id, part: *part }, text.rows.len()));
                let stop = Stop { rows: text.rows.len()..text.rows.len() + rows.len(), ..Stop::default() };
                text.document.get_or_insert_default().stops.push(stop);
                text.rows.extend_from_slice(rows);
            }
            self.entries.push(LaidOutEntry {
                entry: Arc::clone(entry),
                is_open,
                rendered,
                rows: start..text.rows.len(),
            });
        }
        if self.entries.is_empty() {
            text = Text::note(empty_note(open, page), cells);
        }
        (self.height, self.has_later) = (text.rows.len(), page.is_some_and(|page| page.has_later));
        text
    }

    fn reusable(self, activity: Activity, cells: usize) -> Vec<LaidOutEntry> {
        let is_current = |own: &LaidOutEntry| {
            self.cells == cells
                && (self.activity == activity
                    || own.entry.content.call().is_none_or(|call| !call.outcome.is_open()))
        };
        self.entries.into_iter().filter(is_current).collect()
    }

    fn find(&self, id: EntryId) -> Option<&LaidOutEntry> {
        self.entries.get(self.entries.partition_point(|own| own.entry.id < id))
    }

    /// The entry with this id, or else the first one after it.
    pub fn entry(&self, id: EntryId) -> Option<&Entry> {
        Some(&self.find(id)?.entry)
    }

    pub fn is_foldable(&self, id: EntryId) -> bool {
        self.find(id).is_some_and(|own| own.rendered.is_foldable)
    }

    pub fn has_folds(&self) -> bool {
        self.entries.iter().any(|own| own.rendered.is_foldable)
    }

    pub fn rows_of(&self, id: EntryId) -> Range<usize> {
        self.find(id).map_or(self.height..self.height, |own| own.rows.clone())
    }

    /// The first row of the entry that has one of the lower-case `terms`, or else the first word of one.
    pub fn first_row_with(&self, id: EntryId, terms: &[String]) -> Option<usize> {
        let own = self.find(id)?;
        let rows = own.rendered.parts.iter().flat_map(|(_, rows)| rows);
        let lines: Vec<String> = rows.map(|row| row.plain().to_lowercase()).collect();
        let first_words = terms.iter().filter_map(|term| term.split_whitespace().next());
        let mut wanted = terms.iter().map(String::as_str).chain(first_words);
        Some(own.rows.start + wanted.find_map(|term| lines.iter().position(|line| line.contains(term)))?)
    }

    /// The indices of the entries that have a row in `rows`.
    pub fn entries_in(&self, rows: &Range<usize>) -> Range<usize> {
        self.entries.partition_point(|own| own.rows.end <= rows.start)
            ..self.entries.partition_point(|own| own.rows.start < rows.end)
    }

    pub fn place(&self, stop: usize) -> Option<Place> {
        self.stops.get(stop).or(self.stops.last()).map(|(place, _)| *place)
    }

    /// The stop at `place`, or the nearest one before it if that part is no longer shown.
    pub fn stop_at(&self, place: Place) -> usize {
        self.stops.partition_point(|(own, _)| *own <= place).saturating_sub(1)
    }

    pub fn stop_at_row(&self, row: usize) -> usize {
        self.stops.partition_point(|(_, first)| *first <= row).saturating_sub(1)
    }

    pub fn last_stop(&self) -> usize {
        self.stops.len().saturating_sub(1)
    }
}

fn empty_note<'a>(open: &OpenConversation, page: Option<&'a Page>) -> &'a str {
    match page {
        Some(page) => page.fault.as_deref().unwrap_or("Nothing has been said yet."),
        None if open.query.search.is_some() => "Searching the conversation…",
        None => "Reading the conversation…",
    }
}

/// Says which match of a history search the entry is.
fn match_label(page: &Page, id: EntryId) -> Option<Row> {
    let index = page
        .matches
        .binary_search(&id)
        .ok()
        .filter(|_| matches!(page.query.search, Some(Search::Words(_))))?;
    Some(Row::of(format!("Match {} of {}", index + 1, page.matches.len()), Role::Accent))
}

/// Whether the entry is one of the agent's calls, which follow each other with no blank row.
fn is_compact(entry: &Entry) -> bool {
    entry.content.call().is_some_and(|call| call.kind != CallKind::UserCommand)
}
