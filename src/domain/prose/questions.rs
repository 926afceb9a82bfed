//! Finds what the end of a message asks of the user, and which of those questions is the main one.
//!
//! The blocks are read from the end. The more plainly a sentence speaks to the user, the more text may follow it.

use itertools::Itertools;

use super::blocks::{self, Block, Kind, list_from, list_until};
use super::headline;
use super::phrases::*;
use super::sentences::{self, Sentence};

/// How much may follow a question that speaks to the user, such as "Shall I go on?".
const AFTER_ADDRESSED: Distance = Distance { paragraphs: 4, bytes: 900, headings: 1 };
/// How much may follow a request, or a question that the agent may be asking itself.
const AFTER_OTHERS: Distance = Distance { paragraphs: 1, bytes: 300, headings: 0 };
/// A paragraph of up to this many bytes is shown whole, because its other sentences explain the question.
const SHORT_PARAGRAPH: usize = 100;
/// An invitation such as "What do you think?" has no more words than this, unless it starts with "any".
const INVITATION_WORDS: usize = 4;
/// The marks and words after which a new clause starts.
pub const CLAUSE_GAPS: [&str; 8] = [", ", ": ", "; ", " - ", " – ", " — ", "—", " so "];

/// The main question that a turn's last message ends with, if there is one.
pub fn question(message: &str) -> Option<String> {
    Questions::of(message).map(|questions| questions.summary())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Question,
    /// The start of a question that a list, a table or code completes: "Would you like me to:".
    LeadIn,
    /// A statement or an imperative: "Tell me which branch to use."
    Request,
}

#[derive(Debug)]
pub struct Ask {
    /// The index of its block.
    pub block: usize,
    /// One sentence, and any that follow it with "Or".
    pub text: String,
    pub style: Style,
    pub words: Words,
    /// Whether the agent may be thinking aloud: it does not speak to the user, and a statement follows.
    pub is_tentative: bool,
}

impl Ask {
    /// Whether it only invites comment, so that an answer to another question beside it is a full answer.
    pub fn is_invitation(&self) -> bool {
        self.words.start_with(INVITATIONS)
            && (self.words.count() <= INVITATION_WORDS || self.words.start_with(&["any", "anything"]))
    }

    /// Lower for a question that is more likely to be the main one.
    fn rank(&self) -> impl Ord {
        (self.style == Style::Request, self.is_invitation(), self.words.start_with(SIDE_OPENERS))
    }
}

/// The questions that a message ends with.
#[derive(Debug)]
pub struct Questions {
    pub blocks: Vec<Block>,
    pub main: Ask,
    pub others: Vec<Ask>,
}

impl Questions {
    /// `None` if the message asks nothing.
    pub fn of(message: &str) -> Option<Self> {
        let blocks = blocks::parse(message);
        let mut others = closing_asks(&blocks);
        let main = others.remove(main_index(&blocks, &others)?);
        Some(Self { blocks, main, others })
    }

    /// The main question, in one line.
    fn summary(&self) -> String {
        let (blocks, main) = (&self.blocks, &self.main);
        if main.style == Style::LeadIn {
            let items =
                blocks[list_from(blocks, main.block + 1)].iter().filter_map(|block| match &block.kind {
                    Kind::Item(Some(label)) if !block.text.starts_with("Option ") => {
                        Some(format!("{label}. {}", block.text))
                    }
                    Kind::Item(_) => Some(format!("- {}", block.text)),
                    _ => None,
                });
            return headline(&[main.text.clone()].into_iter().chain(items).join(" "));
        }
        let paragraph = &blocks[main.block].text;
        let is_whole = paragraph.len() <= SHORT_PARAGRAPH && !paragraph.ends_with(':');
        headline(if is_whole { paragraph } else { &main.text })
    }
}

/// The prose between a sentence and the end of the message. Lists, tables and code do not count.
#[derive(Clone, Copy, Default)]
struct Distance {
    paragraphs: usize,
    bytes: usize,
    headings: usize,
}

impl Distance {
    fn is_within(self, limit: Self) -> bool {
        self.paragraphs <= limit.paragraphs && self.bytes <= limit.bytes && self.headings <= limit.headings
    }
}

/// The sentences that still wait for an answer, in the message's order.
fn closing_asks(blocks: &[Block]) -> Vec<Ask> {
    let mut asks = Vec::new();
    let mut distance = Distance::default();
    let (mut list, mut is_announced) = (0..0, false);
    for (at, block) in blocks.iter().enumerate().rev() {
        if !distance.is_within(AFTER_ADDRESSED) {
            break;
        }
        if block.is_listed() && !list.contains(&at) {
            list = list_until(blocks, at + 1);
            is_announced =
                blocks[..list.start].last().is_some_and(|lead| Words::of(&lead.text).have(QUESTION_LISTS));
        }
        let found = Place { blocks, at, is_announced, distance }.asks();
        match block.kind {
            // A block that asks is not prose between a question and the end.
            _ if !found.is_empty() => {}
            Kind::Paragraph => {
                distance.paragraphs += 1;
                distance.bytes += block.text.len();
            }
            Kind::Heading => distance.headings += 1,
            Kind::Item(_) | Kind::Detail => {}
        }
        asks.extend(found.into_iter().rev());
    }
    asks.reverse();
    asks
}

/// A block and what surrounds it.
struct Place<'a> {
    blocks: &'a [Block],
    at: usize,
    /// For a listed block, whether the text before its list says that questions follow.
    is_announced: bool,
    distance: Distance,
}

impl Place<'_> {
    fn asks(&self) -> Vec<Ask> {
        let block = &self.blocks[self.at];
        if block.kind != Kind::Paragraph && !sentences::may_have_question(&block.text) {
            return Vec::new();
        }
        let sentences = sentences::split(&block.text);
        let mut asks: Vec<Ask> = Vec::new();
        let mut previous_asks = false;
        for (index, sentence) in sentences.iter().enumerate() {
            if let Some(ask) = asks.last_mut().filter(|_| previous_asks && sentence.words.start_with(&["or"]))
            {
                ask.text = format!("{} {}", ask.text, sentence.text);
                continue;
            }
            let rest = &sentences[index + 1..];
            let style = self.style(sentence, rest);
            previous_asks = style.is_some();
            asks.extend(style.map(|style| Ask {
                block: self.at,
                text: sentence.text.to_owned(),
                style,
                words: sentence.words.clone(),
                is_tentative: style == Style::Question
                    && !is_addressed(&sentence.words)
                    && rest.first().is_some_and(|next| !next.is_question),
            }));
        }
        asks
    }

    /// How the sentence asks, if it does. `rest` holds the block's later sentences.
    fn style(&self, sentence: &Sentence, rest: &[Sentence]) -> Option<Style> {
        let (block, next) = (&self.blocks[self.at], self.blocks.get(self.at + 1));
        if sentence.is_question {
            return self.is_for_user(sentence, rest).then_some(Style::Question);
        }
        if block.kind != Kind::Paragraph {
            return None;
        }
        if sentence.text.ends_with([':', '：']) && (is_inverted(sentence) || self.leads_alternatives()) {
            return Some(Style::LeadIn);
        }
        if sentence.words.start_with(TRY) && sentence.words.have(TRY_WHEN) && !sentence.words.have(OPTIONAL) {
            return Some(Style::Request);
        }
        if !self.distance.is_within(AFTER_OTHERS) {
            return None;
        }
        if is_inverted(sentence) && !is_answer(rest, next) {
            return Some(Style::Question);
        }
        is_request(sentence).then_some(Style::Request)
    }

    fn is_for_user(&self, question: &Sentence, rest: &[Sentence]) -> bool {
        let (block, next) = (&self.blocks[self.at], self.blocks.get(self.at + 1));
        let words = &question.words;
        if words.have(OFFERS) {
            return true;
        }
        if is_answer(rest, next) {
            return false;
        }
        if block.kind == Kind::Heading {
            return next.is_none_or(|next| next.is_listed() && words.have(ADDRESSES));
        }
        if is_addressed(words) {
            return true;
        }
        let is_near_end = self.distance.is_within(AFTER_OTHERS);
        if block.is_listed() {
            let ends_list = rest.is_empty() && next.is_none_or(|next| !next.is_listed());
            return self.is_announced || (is_near_end && ends_list);
        }
        let talks_on = rest.first().map_or(next.is_some(), |following| !following.is_question);
        let is_rhetorical = talks_on && words.start_with(RHETORICAL_OPENERS) && !words.have(SINCERE);
        is_near_end && !is_rhetorical
    }

    /// Whether a list follows that reads as one question: "1. ship it, or 2. wait?"
    fn leads_alternatives(&self) -> bool {
        let list = &self.blocks[list_from(self.blocks, self.at + 1)];
        list.iter().any(|item| item.text.ends_with(" or"))
            && list.last().is_some_and(|item| item.text.ends_with(sentences::is_question_mark))
    }
}

fn is_addressed(words: &Words) -> bool {
    words.have(ADDRESSES) || words.have(PERSONAL)
}

/// The words from the start of each of the sentence's first clauses.
fn clauses(sentence: &Sentence, gaps: &[&str]) -> Vec<Words> {
    const MOST_CLAUSES: usize = 12;
    let text = sentences::mask_quotations(sentence.text);
    let starts = gaps.iter().flat_map(|gap| text.match_indices(gap).map(|(at, gap)| at + gap.len()));
    [0].into_iter().chain(starts).take(MOST_CLAUSES).map(|at| Words::of(&text[at..])).collect()
}

/// Whether the word order is that of a question to the user: "Shall I push" or "Which one do you want".
fn is_inverted(sentence: &Sentence) -> bool {
    let asks = |clause: &Words| {
        clause.start_with(ADDRESSES) || (clause.start_with(INTERROGATIVES) && clause.have(ADDRESSES))
    };
    sentence.words.have(ADDRESSES) && clauses(sentence, &CLAUSE_GAPS).iter().any(asks)
}

fn is_request(sentence: &Sentence) -> bool {
    let words = &sentence.words;
    let is_imperative = || {
        let gaps = [&CLAUSE_GAPS[..], &[" and ", " then "]].concat();
        words.have(IMPERATIVES)
            && clauses(sentence, &gaps).iter().any(|clause| clause.start_with(IMPERATIVES))
    };
    let waits = || words.have(USER_ACTS) && words.have(AGENT_GOES_ON);
    (words.have(REQUESTS) || is_imperative() || waits())
        && !words.start_with(&["if"])
        && !words.have(OPTIONAL)
}

/// Whether the agent answers its own question, in the rest of the block or else in the next one.
fn is_answer(rest: &[Sentence], next: Option<&Block>) -> bool {
    let next = next.filter(|next| next.kind == Kind::Paragraph).map(|next| next.text.as_str());
    rest.first().map(|sentence| sentence.text).or(next).is_some_and(|text| {
        let after_verdict = ["Yes", "No"].into_iter().find_map(|verdict| text.strip_prefix(verdict));
        // "Yes - delete it" describes an answer that the user may give.
        after_verdict.is_some_and(|rest| rest.trim_start().starts_with(['.', ',', '!', '—']))
            || Words::of(text).start_with(SELF_ANSWERS)
    })
}

/// The main question is the first of the last group, which is one paragraph or a list with the block before it.
fn main_index(blocks: &[Block], asks: &[Ask]) -> Option<usize> {
    // `min_by_key` returns the first of equals.
    let last = asks.iter().rev().min_by_key(|ask| ask.rank())?;
    let start = match blocks[last.block].is_listed() {
        true => list_until(blocks, last.block + 1).start.saturating_sub(1),
        false => last.block,
    };
    let group = asks.iter().enumerate().filter(|(_, ask)| (start..=last.block).contains(&ask.block));
    group.min_by_key(|(_, ask)| ask.rank()).map(|(index, _)| index)
}
