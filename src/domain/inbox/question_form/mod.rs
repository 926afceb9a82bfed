//! Classifies a question in prose as yes-or-no, multiple choice or open. An unclear question counts as open.

mod alternatives;
mod options;

use itertools::Itertools;

use crate::domain::prose::phrases::{INTERROGATIVES, Words};
use crate::domain::prose::questions::{Ask, CLAUSE_GAPS, Questions, Style};
use crate::domain::prose::sentences::{self, is_question_mark, mask_quotations};
use crate::domain::prose::{is_among, words};

/// Each choice is selected with a single digit.
const MOST_CHOICES: usize = 9;

/// A question that starts with one of these can be answered with yes.
const YES_NO_OPENERS: &str = "shall should can could may do does did would will is are am was were has have want wanna \
    need ready ok okay good sound sounds look looks make makes happy agree agreed approve approved confirm proceed \
    continue go commit push merge ship deploy apply run open start create add fix update delete remove drop keep \
    implement retry rebase revert publish release install write";
/// Some openers are words of other languages too, such as the German "was". An English question has one of these.
const ENGLISH: [&str; 14] = [
    "the",
    "this",
    "that",
    "these",
    "those",
    "it",
    "there",
    "you",
    "your",
    "i",
    "we",
    "they",
    "my",
    "everything",
];
/// If a question has one of these phrases, a plain yes does not give the agent what it asked for.
const NEEDS_MORE: &[&str] = &[
    "open questions",
    "can i get",
    "can i have",
    "could i get",
    "could i have",
    "may i have",
    "tell me",
    "give me",
    "send me",
    "if so",
    "with one",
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
    "you rather",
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
/// If a question has one of these phrases, "Yes, go ahead" contradicts itself.
const NEGATIVES: &[&str] = &[
    "be a problem",
    "be an issue",
    "be bad",
    "be wrong",
    "too risky",
    "bother you",
    "you not",
    "i not",
    "we not",
    "you object",
    "you against",
    "you opposed",
];
/// A yes-or-no question that starts with one of these asks for a fact, unless it has a [`CONSENT`] phrase.
const FACT_OPENERS: &str = "is are am was did does do has have will";
const CONSENT: &[&str] = &[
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
/// A question that starts with one of these only checks that the user agrees.
const CHECKS: &[&str] = &[
    "does this look",
    "does that look",
    "does this sound",
    "does that sound",
    "does this match",
    "does that match",
];
/// Requests that have no question mark and can be answered with yes.
const APPROVALS: &[&str] = &[
    "please confirm that",
    "please confirm and",
    "please confirm before",
    "please confirm to",
    "confirm and i",
    "once you confirm",
    "please approve",
    "please review",
    "once you approve",
    "your approval",
    "your go ahead",
    "your confirmation",
    "your ok",
];

/// A request for approval that has one of these also asks for something that a yes does not give.
const FURTHER_REQUESTS: &[&str] =
    &["send me", "give me", "tell me", "reply with", "respond with", "paste", "provide", "share"];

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
        let questions = Questions::of(message)?;
        let (blocks, main) = (&questions.blocks, &questions.main);
        let list = options::offered(blocks, main);
        let needs_own_answer = |other: &Ask| {
            let is_option = list.as_ref().is_some_and(|list| list.blocks.contains(&other.block));
            let only_prompts = other.style == Style::Request && (list.is_some() || is_approval(&other.text));
            let is_passed = other.is_tentative && other.block < main.block;
            !(is_option || only_prompts || is_passed || other.is_invitation() || repeats(main, other))
        };
        if questions.others.iter().any(needs_own_answer) {
            return Some(Self::Open);
        }
        if let Some(list) = list {
            return Some(Self::choice(list.labels));
        }
        // A later "What do you think?" may be about something that the agent said after the question.
        let is_last =
            questions.others.iter().all(|other| other.block <= main.block || !other.is_invitation());
        Some(match Self::of_wording(main) {
            Self::YesNo if !is_last => Self::Open,
            _ if options::is_one_of_several(blocks, main) => Self::Open,
            Self::YesNo if options::may_be_answers(blocks, main) || options::are_undecided(blocks, main) => {
                Self::Open
            }
            form => form,
        })
    }

    fn of_wording(ask: &Ask) -> Self {
        if ask.style == Style::Request {
            return if is_approval(&ask.text) { Self::YesNo } else { Self::Open };
        }
        let question = wording(ask);
        let question = question.strip_suffix(" or not").map_or(&*question, |rest| rest.trim_end_matches(','));
        let words = Words::of(&mask_quotations(question));
        if words.have(&["or", "vs", "versus"]) {
            return Self::choice(alternatives::sides(question));
        }
        let takes_yes = starts_with_any(question, YES_NO_OPENERS)
            && (!starts_with_any(question, FACT_OPENERS) || words.have(&ENGLISH) || words.have(CONSENT))
            && (ask.style == Style::Question || words.have(&["this"]))
            && !words.have(NEEDS_MORE)
            && !words.have(NEGATIVES)
            && !options::are_inline(question);
        if takes_yes { Self::YesNo } else { Self::Open }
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
    Questions::of(message).filter(|questions| questions.main.style == Style::Question).is_some_and(
        |questions| {
            let question = wording(&questions.main);
            starts_with_any(&question, FACT_OPENERS) && !has_phrase(&question, CONSENT)
        },
    )
}

/// Whether one yes answers both questions, as for "Does this look right? Shall I start?".
fn repeats(main: &Ask, other: &Ask) -> bool {
    main.block == other.block
        && [main, other].iter().any(|ask| ask.words.start_with(CHECKS))
        && Form::of_wording(other) == Form::YesNo
}

fn is_approval(request: &str) -> bool {
    let is_bare = request.trim_end_matches(['.', '!']).to_lowercase().ends_with("please confirm");
    (is_bare || has_phrase(request, APPROVALS))
        && !has_phrase(request, &["or", "whether", "pick", "choose", "options"])
        && !has_phrase(request, INTERROGATIVES)
        && !has_phrase(request, FURTHER_REQUESTS)
}

/// The question from its verb on, without its mark. "Keep it? Or drop it?" becomes "Keep it, or drop it".
fn wording(ask: &Ask) -> String {
    let parts = sentences::split(&ask.text).into_iter().enumerate().map(|(index, sentence)| {
        let bracketed = sentence.text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let text = bracketed
            .unwrap_or(sentence.text)
            .trim_end_matches(|c| is_question_mark(c) || ".!: ".contains(c));
        let alternative = ["Or, ", "Or "].into_iter().find_map(|or| text.strip_prefix(or));
        alternative.filter(|_| index > 0).unwrap_or(text)
    });
    main_clause(&parts.format(", or ").to_string()).to_owned()
}

/// Drops the text before the question, such as "The plan is ready, so" before "shall I start".
fn main_clause(sentence: &str) -> &str {
    let masked = mask_quotations(sentence);
    let starts = CLAUSE_GAPS.iter().flat_map(|gap| masked.match_indices(gap).map(|(at, gap)| at + gap.len()));
    let is_question =
        |at: &usize| is_interrogative(&sentence[*at..]) || starts_with_any(&sentence[*at..], YES_NO_OPENERS);
    // An alternative in "A, B or C" may start like a question, so only a clause before the first "or" counts.
    let before_or = |at: &usize| !has_phrase(&sentence[..*at], &["or"]);
    let start = starts.chain([0]).filter(is_question).min().filter(before_or);
    &sentence[start.unwrap_or(0)..]
}

fn is_interrogative(text: &str) -> bool {
    words(text).next().is_some_and(|first| INTERROGATIVES.contains(&first.as_str()))
}

/// `table` is a space-separated list of words.
fn starts_with_any(text: &str, table: &str) -> bool {
    words(text).next().is_some_and(|first| is_among(table, &first))
}

/// Compares whole words, ignoring case.
fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    Words::of(text).have(phrases)
}
