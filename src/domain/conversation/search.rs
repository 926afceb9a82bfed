//! Finds the entries of a conversation that contain a phrase, or the words of a history search.

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Content, Entry, EntryId};
use crate::domain::history::terms;

/// The most terms that are looked for.
const TERMS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Search {
    /// Matches this text anywhere in a message, a call, its output or its diff.
    Phrase(String),
    /// Matches the messages that have the most of these words, in the way that the history index finds them.
    Words(String),
}

impl Search {
    /// The texts to look for, in lower case.
    pub fn terms(&self) -> Vec<String> {
        match self {
            Self::Phrase(phrase) => vec![phrase.to_lowercase()],
            Self::Words(words) => terms(words).into_iter().unique().take(TERMS).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Matcher {
    patterns: Vec<Regex>,
    covers_calls: bool,
}

impl Matcher {
    pub fn new(search: &Search) -> Self {
        let patterns = match search {
            // The user types what the screen shows, which lacks the Markdown marks between words.
            Search::Phrase(phrase) => vec![phrase.split(' ').map(regex::escape).join("[*`]* [*`]*")],
            Search::Words(_) => {
                let start = |term: &str| if term.is_ascii() { "(?:^|[^a-z0-9])" } else { "" };
                search.terms().iter().map(|term| format!("{}{}", start(term), regex::escape(term))).collect()
            }
        };
        let patterns = patterns.iter().filter_map(|pattern| Regex::new(&format!("(?i){pattern}")).ok());
        Self { patterns: patterns.collect(), covers_calls: matches!(search, Search::Phrase(_)) }
    }

    /// The byte at which the first match in `text` starts.
    pub fn position(&self, text: &str) -> Option<usize> {
        self.patterns.iter().filter_map(|pattern| Some(pattern.find(text)?.start())).min()
    }

    /// How many of the search's terms the entry has.
    fn score(&self, entry: &Entry) -> usize {
        let has = |pattern: &&Regex| match &entry.content {
            Content::Prompt(message) | Content::Reply(message) => pattern.is_match(&message.text),
            _ if !self.covers_calls => false,
            Content::Note(text) | Content::Failure(text) => pattern.is_match(text),
            Content::Call(call) => {
                let diffs = call.diffs.iter().flat_map(|diff| [&diff.path, &diff.lines.text]);
                pattern.is_match(&call.title())
                    || [&call.input.text, &call.output.text]
                        .into_iter()
                        .chain(diffs)
                        .any(|text| pattern.is_match(text))
            }
        };
        self.patterns.iter().filter(has).count()
    }
}

/// The matching entries that were seen so far.
pub struct Matches {
    matcher: Matcher,
    scores: std::collections::BTreeMap<EntryId, usize>,
}

impl Matches {
    pub fn new(matcher: Matcher) -> Self {
        Self { matcher, scores: Default::default() }
    }

    pub fn consider(&mut self, entry: &Entry) {
        match self.matcher.score(entry) {
            0 => {}
            score => drop(self.scores.insert(entry.id, score)),
        }
    }

    /// The entries with the most terms, among those that count.
    pub fn best(&self, counts: impl Fn(EntryId) -> bool) -> Vec<EntryId> {
        let scores = self.scores.iter().filter(|(id, _)| counts(**id));
        scores.max_set_by_key(|(_, score)| **score).into_iter().map(|(id, _)| *id).collect()
    }
}
