//! Extracts headlines, titles and questions from an agent's prose, without interpreting it.

use itertools::Itertools;
use unicode_segmentation::UnicodeSegmentation;

/// Graphemes kept in a one-line summary: more than the widest column shows.
const HEADLINE: usize = 240;
/// A last line longer than this many bytes is the point of the message, not a remark after a question.
const MAX_CLOSING_REMARK: usize = 200;

/// Phrases that ask for the user's decision without a question mark.
const REQUESTS: [&str; 9] = [
    "awaiting your",
    "waiting for your",
    "please confirm",
    "please approve",
    "please review",
    "please choose",
    "let me know which",
    "let me know whether",
    "once you approve",
];

/// Lowercase runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// For comparing texts that may have been rewrapped or reformatted.
pub fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

/// `list` holds words with one space between them.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The first line that has text. A long line is cut between graphemes and ends with `…`.
pub fn headline(text: &str) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    if line.len() <= HEADLINE {
        return line.to_owned();
    }
    match line.grapheme_indices(true).nth(HEADLINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// A script's first line, with `…` if it has more.
pub fn first_line(script: &str) -> String {
    let first = headline(script);
    if script.trim().contains('\n') { format!("{first} …") } else { first }
}

/// The first heading of a Markdown text, or else its first line.
pub fn title(markdown: &str) -> String {
    let heading = prose_lines(markdown).find(|line| line.starts_with('#'));
    let line = headline(heading.unwrap_or(markdown));
    line.trim_start_matches('#').trim().trim_matches('*').replace('`', "")
}

/// Trimmed lines outside fenced code and quotations.
pub fn prose_lines(markdown: &str) -> impl Iterator<Item = &str> {
    let mut fenced = false;
    markdown.lines().map(str::trim).filter(move |line| {
        let fence = line.starts_with("```") || line.starts_with("~~~");
        fenced ^= fence;
        !(fence || fenced || line.starts_with('>'))
    })
}

/// The question that a turn's last message ends with, if there is one.
pub fn question(message: &str) -> Option<String> {
    let lines = worded_lines(message);
    let asking = asking_line(&lines)?;
    // In "Shall I: 1. …, or 2. …?", the last option means little without the text that introduces the list.
    let lead = lines[..asking].iter().rposition(|line| !is_option(line));
    let introduces =
        |lead: &usize| is_option(lines[asking]) && lines[*lead].trim_end_matches('*').ends_with(':');
    let Some(lead) = lead.filter(introduces) else { return Some(summarise(lines[asking])) };
    let opening = lines[lead].unicode_sentences().last().unwrap_or_default();
    let options = lines[lead + 1..].iter().copied().take_while(|line| is_option(line));
    Some(headline(&[opening].into_iter().chain(options).join(" ").replace("**", "")))
}

/// The lines of prose that have a word in them.
pub(crate) fn worded_lines(message: &str) -> Vec<&str> {
    prose_lines(message).filter(|line| line.chars().any(char::is_alphanumeric)).collect()
}

/// The index of the line that holds the message's closing question.
pub(crate) fn asking_line(mut lines: &[&str]) -> Option<usize> {
    let (last, rest) = lines.split_last()?;
    if !is_option(last) {
        if asks(last) {
            return Some(rest.len());
        }
        if last.len() > MAX_CLOSING_REMARK {
            return None;
        }
        lines = rest;
    }
    // Options follow their question, and may contain its end: "Shall I: 1. …, or 2. …?"
    let first_option = lines.len() - lines.iter().rev().take_while(|line| is_option(line)).count();
    let lead =
        first_option.checked_sub(1).filter(|at| !lines[*at].starts_with('#') && ends_asking(lines[*at]));
    lead.or_else(|| (first_option..lines.len()).find(|at| ends_asking(lines[*at])))
}

pub(crate) fn is_option(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if after_number.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    markers.iter().any(|marker| after_number.starts_with(marker))
}

pub(crate) fn ends_asking(line: &str) -> bool {
    line.trim_end_matches(['*', '_', ')']).ends_with(['?', '？'])
}

pub(crate) fn asks(line: &str) -> bool {
    let outside_code = line.split('`').step_by(2).join("code");
    let (lower, tokens) = (outside_code.to_lowercase(), outside_code.split_whitespace().collect_vec());
    let mut sentences = tokens.split_inclusive(|word| word.ends_with(['.', '!']) || ends_asking(word));
    !line.starts_with(['#', '|'])
        && (sentences.any(is_question_for_user)
            || ends_asking(&outside_code)
            || outside_code.contains('？')
            || REQUESTS.iter().any(|request| lower.contains(request)))
}

/// Whether the sentence is a question for the user, and not a rhetorical one that the agent answers itself.
fn is_question_for_user(sentence: &[&str]) -> bool {
    let (last, sentence) = (sentence.last().copied().unwrap_or_default(), &sentence.join(" "));
    let is_rhetorical = words(sentence).next().is_some_and(|first| is_among("why what how the", &first))
        && !words(sentence).any(|word| is_among("you your i we me should", &word));
    last.len() > 1 && ends_asking(last) && !is_rhetorical
}

/// Keeps all of a short line, and only the question of a long one.
fn summarise(line: &str) -> String {
    let line = line.replace("**", "");
    let asking = line.unicode_sentences().filter(|sentence| ends_asking(sentence.trim())).last();
    headline(asking.filter(|_| line.len() > 100).unwrap_or(&line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_ends_by_asking_yields_its_question() {
        for (message, asked) in [
            ("Two links are dead. Remove or archive them?", "Two links are dead. Remove or archive them?"),
            ("Done.\n\n**Ready to implement?**", "Ready to implement?"),
            ("Which store?\n\n1. SQLite\n2. Postgres", "Which store?"),
            ("Which store?\n- SQLite\n- Postgres\n\nI lean to the first.", "Which store?"),
            ("Shall I:\n\n1. ship it, or\n2. wait?", "Shall I: 1. ship it, or 2. wait?"),
            ("Open it with `gh pr create`?", "Open it with `gh pr create`?"),
            ("The plan is in PLAN.md. Please review it.", "The plan is in PLAN.md. Please review it."),
            ("Keep or drop it? Either is quick.", "Keep or drop it? Either is quick."),
            ("続けますか？", "続けますか？"),
        ] {
            assert_eq!(question(message).as_deref(), Some(asked), "{message}");
        }
    }

    #[test]
    fn question_marks_that_ask_nothing_are_passed_over() {
        for message in [
            "",
            "Done. Let me know if you need anything else.",
            "I replaced `unwrap()` with `parse()?` throughout.",
            "The ? operator handles it.",
            "Why did it fail? The lock was stale. I removed it.",
            "See https://example.com/a?b=c for more.",
            "Like so:\n```\nready?\n```",
            "## What changed?\n- the parser\n- its tests",
            "Why did it fail?\n\nThe lock was stale.\n\nIt is fixed.",
        ] {
            assert_eq!(question(message), None, "{message}");
        }
    }

    #[test]
    fn a_headline_is_never_cut_inside_a_grapheme() {
        let family = "👨‍👩‍👧";
        for padding in 230..=HEADLINE {
            let cut = headline(&format!("{}{}", "a".repeat(padding), family.repeat(30)));
            assert_eq!(cut, format!("{}{}…", "a".repeat(padding), family.repeat(HEADLINE - padding)));
        }
    }

    #[test]
    fn a_title_is_the_first_heading_or_line() {
        assert_eq!(title("Intro\n```\n# comment\n```\n## Add a cache\n"), "Add a cache");
        assert_eq!(title("\n**Add `hello.py`**\n\nText"), "Add hello.py");
    }
}
