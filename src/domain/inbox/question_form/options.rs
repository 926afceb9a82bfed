//! Finds the list of options that belongs to a question.

use std::ops::Range;

use itertools::Itertools;

use super::{YES_NO_OPENERS, has_phrase, is_interrogative, starts_with_any, wording};
use crate::domain::prose::blocks::{Block, Kind, list_from, list_until};
use crate::domain::prose::questions::{Ask, Style};
use crate::domain::prose::sentences::{self, is_question_mark, mask_quotations};
use crate::domain::prose::{headline, is_among, words};

/// Alternatives within this many blocks before a question may be what it asks about.
const NEARBY_BLOCKS: usize = 12;

/// A question with one of these phrases asks the user to pick from a list.
const PICKS: [&str; 10] = [
    "which",
    "one of",
    "either",
    "your call",
    "your preference",
    "you prefer",
    "to proceed",
    "to handle this",
    "like to do",
    "like me to do",
];
/// If a question has one of these phrases, the list after it is its subject and not its answers.
const REFERS: [&str; 4] = ["these", "those", "the following", "this plan"];

/// After "which", these words refer to an item of the list, whatever the list contains.
const GENERAL_SUBJECTS: &str =
    "one ones of option options approach way path route direction do would should shall is sounds works";
const ALTERNATIVES: [&str; 6] = ["options", "alternatives", "choices", "ways", "approaches", "either"];
const RECOMMENDATIONS: [&str; 6] =
    ["recommend", "recommended", "recommendation", "suggest", "lean", "go with"];
/// These recommend an option only outside the list, where each option may be praised.
const PRAISE: [&str; 8] =
    ["i d", "best", "better", "cleaner", "cleanest", "simplest", "easiest", "work well"];
/// A question this short, such as "Shall I proceed", does not say which alternative it means.
const GENERAL_QUESTION_WORDS: usize = 6;

pub struct OptionList {
    /// The options, and the question that introduces them.
    pub blocks: Range<usize>,
    /// Empty if numbering the options from 1 would not match the message's own labels.
    pub labels: Vec<String>,
}

/// The options that `ask` asks the user to choose from.
pub fn offered(blocks: &[Block], ask: &Ask) -> Option<OptionList> {
    if blocks[ask.block].is_listed() {
        return None;
    }
    let question = &wording(ask);
    let is_yes_no = starts_with_any(question, YES_NO_OPENERS);
    let picks = has_phrase(question, &PICKS[..if is_yes_no { 3 } else { PICKS.len() }]);
    let after = list_from(blocks, ask.block + 1);
    if items(&blocks[after.clone()]).count() > 1 {
        let fits = if ask.style == Style::LeadIn {
            !has_phrase(question, &REFERS) && !has_phrase(question, &["can you", "could you"])
        } else {
            let asked = items(&blocks[after.clone()]).filter(|(_, text)| text.ends_with(is_question_mark));
            let has_sides = has_phrase(question, &["or"]) && remark(blocks, ask).is_empty();
            (picks || is_interrogative(question) || has_sides)
                && asked.count() < 2
                && !is_explained(blocks, ask)
        };
        return fits.then(|| OptionList { labels: labels(&blocks[after.clone()]), blocks: after });
    }
    if !picks || has_phrase(question, &["or"]) {
        return None;
    }
    let named: Vec<_> = items(&blocks[..ask.block]).filter(|(_, text)| is_named(text)).collect();
    if named.len() > 1 {
        return Some(OptionList { blocks: 0..0, labels: labels_in_order(&named) });
    }
    // One paragraph, such as a recommendation, may stand between the list and the question.
    let mut before = [ask.block, ask.block.saturating_sub(1)].into_iter().map(|end| list_until(blocks, end));
    let list = before.find(|list| items(&blocks[list.clone()]).count() > 1)?;
    let lead = list.start.checked_sub(1).map_or("", |at| &blocks[at].text);
    // "Which branch?" is not about a list of files that happens to come before it.
    let subject = words(question).skip_while(|word| word != "which").nth(1);
    let is_about_list = |subject: String| {
        starts_with_any(&subject, GENERAL_SUBJECTS) || words(lead).any(|word| word.starts_with(&subject))
    };
    // The reasons for a recommendation are often listed just before the question.
    let lists_reasons = sentences::split(lead)
        .last()
        .is_some_and(|last| last.words.have(&["because"]) || last.words.have(&RECOMMENDATIONS));
    (subject.is_none_or(is_about_list) && !lists_reasons).then(|| OptionList {
        labels: labels(&blocks[list.clone()]),
        blocks: list.start.saturating_sub(1)..list.end,
    })
}

/// Whether the question is an item of a longer list, so that an answer would not say which item it is for.
pub fn is_one_of_several(blocks: &[Block], ask: &Ask) -> bool {
    let is_listed = |at: usize| blocks.get(at).is_some_and(Block::is_listed);
    is_listed(ask.block) && (is_listed(ask.block + 1) || ask.block.checked_sub(1).is_some_and(is_listed))
}

/// Whether the message lists alternatives, recommends none, and names none of them in its question.
pub fn are_undecided(blocks: &[Block], ask: &Ask) -> bool {
    let nearby = &blocks[ask.block.saturating_sub(NEARBY_BLOCKS)..=ask.block];
    let leads_a_list = |pair: &[Block]| {
        pair[1].is_listed() && !pair[0].is_listed() && has_phrase(&pair[0].text, &ALTERNATIVES)
    };
    let has_alternatives = nearby.windows(2).any(leads_a_list)
        || items(nearby).filter(|(_, text)| is_named(text)).count() > 1
        || nearby.iter().any(|block| block.is_table_row)
        || has_phrase(&blocks[ask.block].text, &["can either", "could either"]);
    has_alternatives
        && ask.words.count() <= GENERAL_QUESTION_WORDS
        && !ask.words.have(&["with", "option"])
        && !nearby.iter().any(|block| has_phrase(&block.text, &RECOMMENDATIONS))
        && !nearby
            .iter()
            .rev()
            .take_while(|block| !block.is_listed())
            .any(|block| has_phrase(&block.text, &PRAISE))
}

/// Whether the options are inside the question, as in "Do you want A: tabs, B: spaces" or "Shall I use tabs/spaces".
pub fn are_inline(question: &str) -> bool {
    let has_label = |name: char| {
        let labels = [format!("{name}:"), format!("{name})"), format!("({name})")];
        question.split_whitespace().any(|word| labels.iter().any(|label| word.eq_ignore_ascii_case(label)))
    };
    let masked = mask_quotations(question);
    let is_pair =
        |word: &str| word.split('/').map(|side| side.chars().all(char::is_alphabetic)).eq([true, true]);
    let has_pair =
        masked.split(' ').tuple_windows().any(|(verb, word)| is_among("use want be", verb) && is_pair(word));
    // "30s, 60s, 120s" lists values to pick from, unless "and" joins them.
    let has_values = masked.split(", ").skip(1).filter(|part| !part.contains(' ')).count() > 1
        && !masked.contains(" and ");
    has_pair
        || has_values
        || masked.contains(", both")
        || (has_label('a') && has_label('b'))
        || (has_label('1') && has_label('2'))
}

/// Whether a list after the question may hold its answers, so that a bare yes would not say which.
pub fn may_be_answers(blocks: &[Block], ask: &Ask) -> bool {
    let list = &blocks[list_from(blocks, ask.block + 1)];
    items(list).count() > 1 && !ask.words.have(&REFERS) && !is_explained(blocks, ask)
}

/// Whether the list after a question has its own introduction, as in "Shall I fix it? The steps would be:".
fn is_explained(blocks: &[Block], ask: &Ask) -> bool {
    let lead = remark(blocks, ask);
    lead.ends_with(':') && !has_phrase(lead, &ALTERNATIVES) && !has_phrase(lead, &["could", "can"])
}

/// What follows the question in its block.
fn remark<'a>(blocks: &'a [Block], ask: &Ask) -> &'a str {
    blocks[ask.block].text.rsplit_once(&ask.text).map_or("", |(_, rest)| rest)
}

/// The number or letter, and the text, of each item.
fn items(blocks: &[Block]) -> impl Iterator<Item = (Option<&str>, &str)> {
    blocks.iter().filter_map(|block| match &block.kind {
        Kind::Item(marker) => Some((marker.as_deref(), block.text.as_str())),
        _ => None,
    })
}

/// Whether the text is a title such as "Option A: Use a queue".
fn is_named(text: &str) -> bool {
    text.starts_with("Option ")
}

/// The label of each option. In a numbered list, bullets are remarks on the items and are skipped.
fn labels(list: &[Block]) -> Vec<String> {
    let marked: Vec<_> = items(list).filter(|(marker, _)| marker.is_some()).collect();
    if marked.is_empty() {
        items(list).map(|(_, text)| label(text)).collect()
    } else {
        labels_in_order(&marked)
    }
}

/// Empty unless the items are marked 1, 2, 3 or A, B, C.
fn labels_in_order(items: &[(Option<&str>, &str)]) -> Vec<String> {
    let starts_at = |first: char| {
        (first..).zip(items).all(|(wanted, (marker, _))| *marker == Some(wanted.to_string().as_str()))
    };
    let is_in_order = starts_at('1') || starts_at('A');
    items.iter().filter(|_| is_in_order).map(|(_, text)| label(text)).collect()
}

/// The label of one option. For "Rebase - it is quick", it is "Rebase".
fn label(text: &str) -> String {
    let masked = mask_quotations(text);
    let is_outside_brackets =
        |at: &usize| masked[..*at].matches('(').count() == masked[..*at].matches(')').count();
    let gaps = [" - ", " – ", " — ", ": "]
        .into_iter()
        .filter_map(|gap| masked.find(gap))
        .filter(is_outside_brackets);
    let title = &text[..gaps.min().filter(|_| !is_named(text)).unwrap_or(text.len())];
    headline(title.trim_end_matches(" or").trim_end_matches(|c| is_question_mark(c) || ",;:.".contains(c)))
}
