//! Splits a block's text into sentences, and recognizes the question marks of many scripts.

use super::phrases::{ADDRESSES, Words};

/// Marks that end a question: Latin, full-width, small, vertical, doubled, Arabic, Greek, Ethiopic and rarer ones.
const QUESTION_MARKS: &str = "?？﹖︖⁇⁈⁉‽؟⸮\u{37e}፧᥅⳺⳻꘏꛷";
/// Marks that make a question from inside it: Spanish, Armenian and Adlam.
const INNER_QUESTION_MARKS: &str = "¿՞\u{1e95f}";
/// Marks that end any other sentence.
const FULL_STOPS: &str = ".!。！։۔।።";
/// Marks of the scripts that put no space after a sentence.
const UNSPACED_MARKS: &str = "。！？﹖︖";
/// Japanese and Chinese often end a question with one of these and a full stop.
const QUESTION_PARTICLES: [&str; 5] = ["ますか", "ですか", "ょうか", "吗", "嗎"];
const ABBREVIATIONS: [&str; 5] = ["e.g.", "i.e.", "vs.", "cf.", "approx."];
const QUOTES: [(char, char); 7] =
    [('`', '`'), ('"', '"'), ('“', '”'), ('„', '“'), ('«', '»'), ('「', '」'), ('\'', '\'')];
/// An opening quote or bracket that is not closed within this many characters is taken for a stray one.
const LONGEST_QUOTATION: usize = 400;

#[derive(Debug)]
pub struct Sentence<'a> {
    pub text: &'a str,
    /// Whether its punctuation makes it a question.
    pub is_question: bool,
    /// The words outside code and quotations.
    pub words: Words,
}

pub fn split(text: &str) -> Vec<Sentence<'_>> {
    let masked = mask_quotations(text);
    let mut start = 0;
    let mut sentences = Vec::new();
    for end in ends(&masked) {
        let own = masked[start..end].trim();
        if own.chars().any(char::is_alphanumeric) {
            let text = text[start..end].trim();
            sentences.push(Sentence { text, is_question: is_question(own), words: Words::of(own) });
        }
        start = end;
    }
    sentences
}

pub fn is_question_mark(c: char) -> bool {
    c == '?' || (!c.is_ascii() && QUESTION_MARKS.contains(c))
}

/// A quick test that is false only if no sentence of the text is a question.
pub fn may_have_question(text: &str) -> bool {
    let is_foreign = |c: char| !c.is_ascii() && (c.is_alphabetic() || INNER_QUESTION_MARKS.contains(c));
    text.contains(|c| is_question_mark(c) || is_foreign(c))
}

/// Overwrites inline code and quotations with zeros, so that nothing in them asks. Byte offsets stay valid.
pub fn mask_quotations(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    while let Some(first) = text[masked.len()..].chars().next() {
        let rest = &text[masked.len()..];
        let Some(length) = quotation_length(rest, first, masked.chars().next_back()) else {
            masked.push(first);
            continue;
        };
        let (quotation, after) = rest.split_at(length);
        let ends_sentence = first != '`'
            && quotation.chars().rev().nth(1).is_some_and(is_final_mark)
            && after.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_uppercase));
        masked.extend(std::iter::repeat_n('0', length - 1));
        masked.push(if ends_sentence { '.' } else { '0' });
    }
    masked
}

/// The length in bytes of the quotation that `text` starts with. `first` is its first character.
fn quotation_length(text: &str, first: char, previous: Option<char>) -> Option<usize> {
    if first.is_ascii_alphanumeric() || first == ' ' {
        return None;
    }
    let (_, close) = QUOTES.into_iter().find(|(open, _)| *open == first)?;
    // After a letter or digit, these are an apostrophe or a sign for inches.
    if matches!(first, '\'' | '"') && previous.is_some_and(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    let is_apostrophe = |at: usize| close == '\'' && text[at + 1..].starts_with(char::is_alphanumeric);
    let limit = if first == '`' { usize::MAX } else { LONGEST_QUOTATION };
    let (at, _) =
        text.char_indices().skip(1).take(limit).find(|(at, c)| *c == close && !is_apostrophe(*at))?;
    Some(at + close.len_utf8())
}

/// The offset at which each sentence ends.
fn ends(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let (mut start, mut aside_end) = (0, 0);
    for (at, c) in text.char_indices() {
        let (before, after) = text.split_at(at + c.len_utf8());
        if c == '(' && at >= aside_end && !text[start..at].trim().is_empty() {
            let close = after.char_indices().take(LONGEST_QUOTATION).find(|(_, c)| *c == ')');
            aside_end = close.map_or(0, |(close, _)| before.len() + close + 1);
        }
        let is_end = match after.strip_prefix(' ') {
            _ if at < aside_end => false,
            Some(next) => ends_before_space(&before[start..], next),
            None => !c.is_ascii() && UNSPACED_MARKS.contains(c),
        };
        if is_end {
            start = before.len();
            ends.push(start);
        }
    }
    ends.push(text.len());
    ends
}

fn ends_before_space(sentence: &str, next: &str) -> bool {
    let word = sentence.rsplit(' ').next().unwrap_or_default();
    match word.trim_end_matches(')').chars().next_back() {
        // A lone mark is the subject of its sentence, as in "the ? operator", unless a new sentence follows.
        Some('?') if word.trim_matches('?').is_empty() => next.starts_with(char::is_uppercase),
        Some(';') => is_greek(word),
        Some('.') if word == "etc." => !next.starts_with(char::is_lowercase),
        Some(last) if is_final_mark(last) => !ABBREVIATIONS.contains(&word.trim_start_matches('(')),
        // A line often has no full stop, and the line break after it is gone.
        Some(last) if !":,-–—".contains(last) && next.starts_with(char::is_uppercase) => {
            let starts_next = |phrase: &&str| {
                next.get(..phrase.len()).is_some_and(|start| start.eq_ignore_ascii_case(phrase))
            };
            ADDRESSES.iter().any(starts_next)
        }
        _ => false,
    }
}

fn is_final_mark(c: char) -> bool {
    !c.is_ascii_alphanumeric() && (is_question_mark(c) || FULL_STOPS.contains(c))
}

fn is_question(sentence: &str) -> bool {
    // A question in brackets is a remark, unless it is the whole sentence or an alternative.
    let body = match sentence.rsplit_once('(') {
        Some((before, aside)) if !before.is_empty() && !aside.starts_with("or ") => {
            match aside.split_once(')') {
                Some((_, "" | ".")) => before,
                _ => sentence,
            }
        }
        _ => sentence,
    };
    let ending = &body[body.trim_end_matches(|c: char| !c.is_alphanumeric()).len()..];
    let last_words = &body[..body.len() - ending.len()];
    (ending.contains(is_question_mark) && !ending.ends_with(['.', ':']))
        || (ending.starts_with(';') && is_greek(last_words.rsplit(' ').next().unwrap_or_default()))
        || (!body.is_ascii() && body.contains(|c| INNER_QUESTION_MARKS.contains(c)))
        || QUESTION_PARTICLES.iter().any(|particle| last_words.ends_with(particle))
}

/// Greek is written with an ASCII semicolon for a question mark. A lone Greek letter is only a symbol.
fn is_greek(word: &str) -> bool {
    word.chars().filter(|c| matches!(c, '\u{386}'..='\u{3ce}' | '\u{1f00}'..='\u{1fff}')).count() > 1
}
