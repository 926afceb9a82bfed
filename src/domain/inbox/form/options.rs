//! Finds the list of options that belongs to a question.

use std::ops::Range;

use super::{
    CLOSING_LINES, INTERROGATIVES, YES_NO_OPENERS, has_phrase, main_clause, sole_question, starts_with_any,
};
use crate::domain::prose::{ends_asking, headline, is_option, words};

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
/// A question this short, such as "Shall I proceed", does not say which alternative it means.
const GENERAL_QUESTION_WORDS: usize = 6;

pub struct OptionList {
    pub lines: Range<usize>,
    /// Empty if numbering the options from 1 would not match the message's own labels.
    pub labels: Vec<String>,
}

/// The options that the question in line `asking` asks the user to choose from.
pub fn offered(lines: &[&str], asking: usize) -> Option<OptionList> {
    let list = |range: Range<usize>| Some(OptionList { labels: labels(&lines[range.clone()]), lines: range });
    if is_option(lines[asking]) {
        let own = run_ending(lines, run_starting(lines, asking).end);
        let lead = own.start.checked_sub(1).map(|at| lines[at]);
        let is_joined = lines[own.clone()].iter().any(|line| line.ends_with(" or"));
        return list(own).filter(|_| is_joined || lead.is_some_and(offers));
    }
    let question = sole_question(lines[asking]).unwrap_or_else(|| lines[asking].to_owned());
    let question = main_clause(&question);
    let is_yes_no = starts_with_any(question, YES_NO_OPENERS);
    let picks = has_phrase(question, &PICKS[..if is_yes_no { 3 } else { PICKS.len() }]);
    let after = run_starting(lines, asking + 1);
    if after.len() > 1 {
        let is_list_of_questions = lines[after.clone()].iter().filter(|line| ends_asking(line)).count() > 1;
        let fits = picks || starts_with_any(question, INTERROGATIVES) || has_phrase(question, &["or"]);
        return list(after).filter(|_| fits && !is_list_of_questions);
    }
    if !picks || has_phrase(question, &["or"]) {
        return None;
    }
    let named: Vec<String> = lines[..asking].iter().filter_map(|line| named_option(line)).collect();
    if named.len() > 1 {
        return Some(OptionList { lines: 0..0, labels: in_order(named) });
    }
    // One line, such as a recommendation, may stand between the list and the question.
    let mut before = [asking, asking.saturating_sub(1)].into_iter().map(|end| run_ending(lines, end));
    let run = before.find(|run| run.len() > 1)?;
    // "Which branch?" is not about a list of files that happens to come before it.
    let subject = words(question).skip_while(|word| word != "which").nth(1);
    let is_about_list = |subject: String| {
        let mut lead = run.start.checked_sub(1).into_iter().flat_map(|at| words(lines[at]));
        starts_with_any(&subject, GENERAL_SUBJECTS) || lead.any(|word| word.starts_with(&subject))
    };
    subject.is_none_or(is_about_list).then(|| list(run))?
}

/// Whether the message lists alternatives, recommends none, and names none of them in its question.
pub fn are_undecided(lines: &[&str], asking: usize) -> bool {
    let closing = &lines[asking.saturating_sub(CLOSING_LINES)..=asking];
    let leads_a_list =
        |pair: &[&str]| is_option(pair[1]) && !is_option(pair[0]) && has_phrase(pair[0], &ALTERNATIVES);
    let has_alternatives = closing.windows(2).any(leads_a_list)
        || closing.iter().filter_map(|line| named_option(line)).count() > 1
        || has_phrase(lines[asking], &["can either", "could either"]);
    let question = sole_question(lines[asking]).unwrap_or_default();
    has_alternatives
        && words(&question).count() <= GENERAL_QUESTION_WORDS
        && !has_phrase(&question, &["with", "option"])
        && !closing.iter().any(|line| has_phrase(line, &RECOMMENDATIONS))
}

/// Whether the options are inside the question, as in "Do you want A: tabs, B: spaces".
pub fn are_inline(question: &str) -> bool {
    let has_label = |name: char| {
        let labels = [format!("{name}:"), format!("{name})"), format!("({name})")];
        question.split_whitespace().any(|word| labels.iter().any(|label| word.eq_ignore_ascii_case(label)))
    };
    (has_label('a') && has_label('b')) || (has_label('1') && has_label('2'))
}

/// Whether a list after the question may hold its answers, so that a bare yes would not say which.
pub fn may_be_answers(lines: &[&str], asking: usize) -> bool {
    run_starting(lines, asking + 1).len() > 1 && !has_phrase(lines[asking], &REFERS)
}

fn run_starting(lines: &[&str], start: usize) -> Range<usize> {
    start..start + lines[start..].iter().take_while(|line| is_option(line)).count()
}

fn run_ending(lines: &[&str], end: usize) -> Range<usize> {
    end - lines[..end].iter().rev().take_while(|line| is_option(line)).count()..end
}

/// Whether the line introduces a list of offers, as "Would you like me to:" does.
fn offers(lead: &str) -> bool {
    let last = lead.trim_end_matches(['*', '_']).rsplit(['.', '!']).next().unwrap_or_default();
    let offers = ["me to", "shall i", "should i", "shall we", "should we", "you prefer", "you like to"];
    last.ends_with(':') && has_phrase(last, &offers)
}

/// The label of each option. In a numbered list, bullets are remarks on the items and are skipped.
fn labels(list: &[&str]) -> Vec<String> {
    let items = list.iter().filter_map(|line| line.split_once(' '));
    let numbered: Vec<_> =
        items.clone().filter(|(marker, _)| marker.starts_with(|c: char| c.is_ascii_digit())).collect();
    if numbered.is_empty() {
        return items.map(|(_, text)| label(text)).collect();
    }
    let counts_from_one =
        (1..).zip(&numbered).all(|(number, (marker, _))| marker[..marker.len() - 1] == number.to_string());
    numbered.into_iter().filter(|_| counts_from_one).map(|(_, text)| label(text)).collect()
}

/// The label of one option. For "**Rebase** - it is quick", it is the bold part.
fn label(text: &str) -> String {
    let bold = text.trim().strip_prefix("**").and_then(|rest| rest.split_once("**"));
    let title = bold.filter(|(title, rest)| {
        !has_phrase(title, &["option"])
            && (title.ends_with(':') || rest.trim_start().starts_with(['-', '–', '—', ':']))
    });
    let text = title.map_or(text, |(title, _)| title).replace("**", "");
    headline(text.trim().trim_end_matches(" or").trim_end_matches([',', ';', ':', '?', '？', '.']))
}

/// Parses a line such as "### Option A: Use a queue".
fn named_option(line: &str) -> Option<String> {
    let text = label(line.trim_start_matches(['#', '-', ' ']));
    let mut name = text.strip_prefix("Option ")?.chars();
    let is_heading = name.next()?.is_ascii_alphanumeric()
        && name.as_str().trim_start().chars().next().is_none_or(|c| ":.)(-–—".contains(c));
    is_heading.then_some(text)
}

/// Empty unless the options are named 1, 2, 3 or A, B, C.
fn in_order(named: Vec<String>) -> Vec<String> {
    let starts_at =
        |first: char| (first..).zip(&named).all(|(name, text)| text.starts_with(&format!("Option {name}")));
    if starts_at('1') || starts_at('A') { named } else { Vec::new() }
}
