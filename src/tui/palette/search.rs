//! Finds and orders the palette's entries for the typed text.

use std::cmp::Reverse;

use itertools::Itertools;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use unicode_segmentation::UnicodeSegmentation;

use super::entries::{Availability, Entry, Item};

pub struct Match {
    /// An index into the entries.
    pub entry: usize,
    /// The matched graphemes, counted through the title, one space and the description.
    pub letters: Vec<u32>,
}

/// A closer match comes first even if it cannot act. Otherwise Enter would run something that the user did not name.
pub fn search(entries: &[Entry], query: &str) -> Vec<Match> {
    let pattern = |kind| Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
    let (words, letters) = (pattern(AtomKind::Substring), pattern(AtomKind::Fuzzy));
    let mut config = Config::DEFAULT;
    config.prefer_prefix = true;
    let mut matcher = Matcher::new(config);
    let rank = |(index, entry): (usize, &Entry)| {
        let kind = if matches!(entry.item, Item::Action(_)) { "" } else { &entry.note };
        // nucleo misses a substring at the very end of a text, so the title and the whole each end in a space.
        let text = format!("{} {} {kind} ", entry.title, entry.description);
        let whole: Vec<char> = text.graphemes(true).filter_map(|grapheme| grapheme.chars().next()).collect();
        let (whole, title) = (&whole[..], &whole[..whole.len().min(entry.title.graphemes(true).count() + 1)]);
        let attempts = [(&words, title), (&words, whole), (&letters, title), (&letters, whole)];
        let (closeness, score, letters) =
            attempts.into_iter().zip(2..).find_map(|((pattern, text), closeness)| {
                let mut letters = Vec::new();
                let score = pattern.indices(Utf32Str::Unicode(text), &mut matcher, &mut letters)?;
                Some((closeness, score, letters))
            })?;
        let is_query = |name: &str| name.eq_ignore_ascii_case(query.trim());
        let closeness = match entry.item {
            _ if is_query(&entry.title) => 0,
            // The name of a project such as `app` must find its session, and not approve a request.
            Item::Session(_)
                if text.split([' ', '@']).any(|word| !word.is_empty() && word != kind && is_query(word)) =>
            {
                1
            }
            _ => closeness,
        };
        let is_inside_word =
            |at: &u32| (*at as usize).checked_sub(1).is_some_and(|at| whole[at].is_alphanumeric());
        let starts_inside_word = letters.first().is_some_and(is_inside_word);
        let distance = match entry.availability {
            Availability::Here => 0,
            Availability::OnOtherScreen => 1,
            Availability::Unavailable(_) => 2,
        };
        Some(((closeness, starts_inside_word, distance, Reverse(score)), Match { entry: index, letters }))
    };
    entries
        .iter()
        .enumerate()
        .filter_map(rank)
        .sorted_by_key(|(rank, _)| *rank)
        .map(|(_, found)| found)
        .collect()
}
