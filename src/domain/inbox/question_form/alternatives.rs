//! Extracts the alternatives from a question such as "Keep the table, or drop it?".

use super::{has_phrase, is_interrogative, starts_with_any};

/// Phrases that introduce an alternative. Each must be listed before any shorter phrase that it starts with.
const LEAD_INS: [&str; 27] = [
    "would you like me to",
    "would you like to",
    "would you like",
    "would you prefer that i",
    "would you prefer i",
    "would you prefer to",
    "would you prefer",
    "would you rather i",
    "would you rather",
    "do you want me to",
    "do you want to",
    "do you want",
    "do you prefer to",
    "do you prefer",
    "did you mean",
    "do you mean",
    "want me to",
    "want to",
    "shall i",
    "shall we",
    "should i",
    "should we",
    "can i",
    "may i",
    "do i",
    "do we",
    "ready to",
];
/// An alternative that starts with one of these is a separate question, not an answer.
const AUXILIARIES: &str = "is are was were am does did would will should shall can could has have";
const CLAUSES: [&str; 11] = [
    "that are",
    "that is",
    "that have",
    "that has",
    "that were",
    "which",
    "who",
    "if",
    "when",
    "whether",
    "unless",
];
/// The most words in an item of "A, B or C".
const ITEM_WORDS: usize = 3;

/// The question's alternatives. Empty if they cannot be separated reliably.
pub fn sides(question: &str) -> Vec<String> {
    let Some(listed) = without_interrogative(question) else { return Vec::new() };
    let separator = if listed.contains(", or ") { ", or " } else { " or " };
    let mut sides: Vec<&str> = listed.split(separator).map(without_lead_in).collect();
    let is_inside_brackets = |side: &&str| {
        side.matches('`').count() % 2 == 1 || side.matches('(').count() != side.matches(')').count()
    };
    if sides.iter().any(is_inside_brackets) || has_phrase(listed, &["any", "anything", "something else"]) {
        return Vec::new();
    }
    if let [first, last] = sides[..] {
        sides = first.split(", ").chain([last]).collect();
        if sides[1..].iter().any(|item| item.split(' ').count() > ITEM_WORDS) {
            sides = vec![first, last];
        }
    }
    // In "the tests that are flaky or slow", "or" is inside a clause and does not separate choices.
    if separator == " or " && sides.iter().any(|side| side.contains(", ") || has_phrase(side, &CLAUSES)) {
        return Vec::new();
    }
    if let Some(names) = names(&sides) {
        sides = names;
    }
    let is_question = |side: &&str| {
        starts_with_any(side, AUXILIARIES) || is_interrogative(side) || has_phrase(side, &["do you"])
    };
    match sides.iter().any(is_question) {
        true => Vec::new(),
        false => sides.into_iter().map(|side| side.trim_end_matches(',').to_owned()).collect(),
    }
}

/// Returns the list in a question such as "Which store: SQLite or Postgres". "What or where" has no list.
fn without_interrogative(question: &str) -> Option<&str> {
    if !is_interrogative(question) {
        return Some(question);
    }
    let lists = [": ", " — ", "—", " – ", " - ", ", "].into_iter().find_map(|gap| question.split_once(gap));
    lists.map(|(_, listed)| listed).filter(|listed| !listed.starts_with("or "))
}

fn without_lead_in(side: &str) -> &str {
    let side = side.trim();
    let after = |lead: &str| {
        let (start, rest) = side.split_at_checked(lead.len())?;
        rest.strip_prefix(' ').filter(|_| start.eq_ignore_ascii_case(lead))
    };
    LEAD_INS.into_iter().find_map(after).unwrap_or(side)
}

/// In "the file be TOML or JSON for now", the alternatives are the names next to "or".
fn names<'a>(sides: &[&'a str]) -> Option<Vec<&'a str>> {
    let is_name = |word: &&str| {
        word.len() > 1
            && (word.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())
                || (word.starts_with('`') && word.ends_with('`')))
    };
    let (first, rest) = sides.split_first()?;
    let (before, first) = first.rsplit_once(' ')?;
    let (last, middle) = rest.split_last()?;
    let (last, after) = last.split_once(' ').unwrap_or((last, ""));
    // A name of several words, such as "Option A" or "Python 3", would be cut.
    let mut neighbours =
        before.rsplit_once(' ').map(|(_, word)| word).into_iter().chain(after.split(' ').next());
    let names: Vec<&str> = [first].into_iter().chain(middle.iter().copied()).chain([last]).collect();
    (names.iter().all(|name| is_name(name) && !name.contains(' '))
        && !neighbours.any(|word| word.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())))
    .then_some(names)
}
