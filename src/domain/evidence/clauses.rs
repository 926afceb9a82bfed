//! Splits a sentence into clauses, and looks up the words of a clause, to find what an agent claims.

use crate::domain::prose::{is_among, words};

/// Each word is compared with the others of its clause, so only this many are read.
const LONGEST_CLAUSE: usize = 200;

pub fn clauses(sentence: &str) -> impl Iterator<Item = &str> {
    sentence.split([',', ';', '—', '(', ')']).flat_map(|part| part.split(" but "))
}

pub fn clause_words(clause: &str) -> Vec<String> {
    words(clause).take(LONGEST_CLAUSE).collect()
}

/// Whether any of the words is in the space-separated `list`.
pub fn has(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_among(list, word))
}

/// Up to `count` words before index `at`.
pub fn before(clause: &[String], at: usize, count: usize) -> &[String] {
    &clause[at.saturating_sub(count)..at]
}

/// Up to `count` words after index `at`.
pub fn after(clause: &[String], at: usize, count: usize) -> &[String] {
    &clause[at + 1..clause.len().min(at + 1 + count)]
}
