//! Classifies a question in prose as yes-or-no, multiple choice or open. An unclear question counts as open.

mod alternatives;
mod options;

use itertools::Itertools;

use crate::domain::prose::is_among;
use crate::domain::prose::{self, ends_asking, is_option, words};

/// Questions within this many lines of the end of a message still wait for an answer.
const CLOSING_LINES: usize = 12;
/// Each choice is selected with a single digit.
const MOST_CHOICES: usize = 9;

/// A question that starts with one of these asks for information.
const INTERROGATIVES: &str = "what which where when who whom whose why how";
/// A question that starts with one of these can be answered with yes.
const YES_NO_OPENERS: &str = "shall should can could may do does did would will is are am was has have want wanna \
    need ready ok okay good sound sounds look looks make makes happy agree agreed approve approved confirm proceed \
    continue go commit push merge ship deploy apply run open start create add fix update delete remove drop keep \
    implement retry rebase revert publish release install write";
/// If a question has one of these phrases, a plain yes does not give the agent what it asked for.
const NEEDS_MORE: [&str; 29] = [
    "anything",
    "something else",
    "any",
    "either",
    "which",
    "one of",
    "some of",
    "do you have",
    "do you know",
    "do you remember",
    "you mind",
    "can you",
    "could you",
    "would you please",
    "will you",
    "a preference",
    "let me know",
    "please choose",
    "prefer",
    "rather",
    "and what",
    "and which",
    "and how",
    "and where",
    "and when",
    "and who",
    "and should",
    "and do you",
    "and is",
];
/// A yes-or-no question that starts with one of these asks for a fact, unless it has a [`CONSENT`] phrase.
const FACT_OPENERS: &str = "is are am was did does do has have will";
const CONSENT: [&str; 17] = [
    "want",
    "ok",
    "okay",
    "good",
    "fine",
    "right",
    "ready",
    "happy",
    "sound",
    "look",
    "work",
    "acceptable",
    "approve",
    "approval",
    "agree",
    "proceed",
    "go ahead",
];
/// Requests that have no question mark and can be answered with yes.
const APPROVALS: [&str; 8] = [
    "please confirm",
    "please approve",
    "please review",
    "once you approve",
    "your approval",
    "your go ahead",
    "your confirmation",
    "your ok",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    YesNo,
    /// Two to nine answers, in the order in which the message gives them.
    Choice(Vec<String>),
    Open,
}

impl Form {
    /// `None` if the message does not end with a question.
    pub fn of(message: &str) -> Option<Self> {
        let lines = prose::worded_lines(message);
        let asking = prose::asking_line(&lines)?;
        let list = options::offered(&lines, asking);
        let others = (lines.len().saturating_sub(CLOSING_LINES)..lines.len())
            .filter(|at| *at != asking && !list.as_ref().is_some_and(|list| list.lines.contains(at)));
        if others.into_iter().any(|at| prose::asks(lines[at]) && lines[at].contains(['?', '？'])) {
            return Some(Self::Open);
        }
        if let Some(list) = list {
            return Some(Self::choice(list.labels));
        }
        let is_in_a_list = is_option(lines[asking]) && asking > 0 && is_option(lines[asking - 1]);
        let has_options =
            || options::may_be_answers(&lines, asking) || options::are_undecided(&lines, asking);
        Some(match Self::of_line(lines[asking]) {
            _ if is_in_a_list => Self::Open,
            Self::YesNo if has_options() => Self::Open,
            form => form,
        })
    }

    fn of_line(line: &str) -> Self {
        let Some(sentence) = sole_question(line) else {
            let is_approval = !line.contains(['?', '？'])
                && has_phrase(line, &APPROVALS)
                && !has_phrase(line, &["or", "whether", "what", "which", "how", "where"]);
            return if is_approval { Self::YesNo } else { Self::Open };
        };
        let question = main_clause(&sentence);
        let question = question.strip_suffix(" or not").map_or(question, |rest| rest.trim_end_matches(','));
        let plain = outside_code(question);
        if has_phrase(&plain, &["or", "vs", "versus"]) {
            return Self::choice(alternatives::sides(question));
        }
        let takes_yes = starts_with_any(question, YES_NO_OPENERS) && !has_phrase(&plain, &NEEDS_MORE);
        if takes_yes && !options::are_inline(question) { Self::YesNo } else { Self::Open }
    }

    fn choice(labels: Vec<String>) -> Self {
        let are_distinct = labels.iter().all_unique() && !labels.iter().any(String::is_empty);
        if (2..=MOST_CHOICES).contains(&labels.len()) && are_distinct {
            Self::Choice(labels)
        } else {
            Self::Open
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::YesNo => "yes_no",
            Self::Choice(_) => "choice",
            Self::Open => "open",
        }
    }

    pub fn choices(&self) -> &[String] {
        match self {
            Self::Choice(choices) => choices,
            Self::YesNo | Self::Open => &[],
        }
    }
}

/// Whether a yes only confirms a fact and permits nothing, as for "Is this the production database?".
pub fn asks_for_a_fact(message: &str) -> bool {
    let lines = prose::worded_lines(message);
    prose::asking_line(&lines).and_then(|asking| sole_question(lines[asking])).is_some_and(|sentence| {
        let question = main_clause(&sentence);
        starts_with_any(question, FACT_OPENERS) && !has_phrase(question, &CONSENT)
    })
}

/// The line's only question, without its question mark. "Keep it? Or drop it?" counts as one question.
fn sole_question(line: &str) -> Option<String> {
    let line = line.replace("**", "");
    let tokens: Vec<&str> = line.split_whitespace().collect();
    let ends_sentence = |word: &&str| {
        (word.ends_with(['.', '!']) && !["e.g.", "i.e.", "vs."].contains(&word.trim_start_matches('(')))
            || ends_asking(word)
    };
    let mut questions = tokens
        .split_inclusive(ends_sentence)
        .filter(|sentence| sentence.last().is_some_and(|word| ends_asking(word)))
        .map(|sentence| sentence.join(" ").trim_end_matches(['?', '？', '*', '_']).to_owned());
    let first = questions.next()?;
    questions.try_fold(first, |all, next| {
        Some(format!("{all}, or {}", next.strip_prefix("Or ").or(next.strip_prefix("Or, "))?))
    })
}

/// Drops the text before the question, such as "The plan is ready, so" before "shall I start".
fn main_clause(sentence: &str) -> &str {
    let starts = [", ", ": ", "; ", " - ", " – ", " — ", "—", " so "]
        .into_iter()
        .flat_map(|gap| sentence.match_indices(gap).map(|(at, gap)| at + gap.len()));
    let is_question = |at: &usize| {
        [INTERROGATIVES, YES_NO_OPENERS].iter().any(|table| starts_with_any(&sentence[*at..], table))
    };
    // An alternative in "A, B or C" may start like a question, so only a clause before the first "or" counts.
    let before_or = |at: &usize| *at == 0 || !has_phrase(&sentence[..*at], &["or"]);
    let start = starts.chain([0]).filter(is_question).filter(before_or).min();
    &sentence[start.unwrap_or(0)..]
}

fn outside_code(text: &str) -> String {
    text.split('`').step_by(2).join(" code ")
}

/// `table` is a space-separated list of words.
fn starts_with_any(text: &str, table: &str) -> bool {
    words(text).next().is_some_and(|first| is_among(table, &first))
}

/// Compares whole words, ignoring case.
fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let padded = format!(" {} ", words(text).join(" "));
    phrases.iter().any(|phrase| padded.contains(&format!(" {phrase} ")))
}
