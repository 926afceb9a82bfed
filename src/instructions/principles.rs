//! Drafts a principle from a message, finds the principles that are like it, and adds it to a file.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Error, Result, ensure};
use itertools::Itertools;

use super::line_endings::line_at;
use super::stack::FileText;
use super::statements::{Place, Statements, after_bullet, key_of};
use crate::domain::prose::{is_among, prose_lines, words};
use crate::text::units::capitalized;
use crate::text::writing_systems::is_unspaced;

/// Words that mark a sentence as an instruction. `don` and `shouldn` are what is left of their contractions.
const DIRECTIVES: &str = "always never don must mustn should shouldn prefer avoid instead remember";
/// Words that open a reply and say nothing in a file.
const OPENERS: [&str; 9] =
    ["no, ", "no. ", "yes, ", "ok, ", "okay, ", "also, ", "and ", "from now on, ", "please "];
const COMMON: &str = "a an and any are as at be but by do don for from has have if in is it its no not of on or our \
    s so t than that the their them then this to was we when with you your always never must should \
    after all before can each every only will";
const DRAFTED_SENTENCES: usize = 3;
/// The share of the shorter sentence's words that a similar sentence has too.
const MIN_OVERLAP: f64 = 0.6;

fn sentences(text: &str) -> Vec<String> {
    let words = text.split_whitespace().collect_vec();
    let goes_on =
        |word: &&str, _: &&str| !word.ends_with(['.', '!', '?', '。']) || ["e.g.", "i.e."].contains(word);
    words.chunk_by(goes_on).map(|sentence| sentence.join(" ")).collect()
}

/// Picks the sentences of a message that give an instruction, or else its first sentences.
pub fn draft(message: &str) -> String {
    let prose = prose_lines(message).filter(|line| !line.starts_with(['#', '|'])).collect_vec();
    let blocks = prose.chunk_by(|line, next| !line.is_empty() && after_bullet(next).is_none());
    let all = blocks.flat_map(|lines| sentences(&key_of(&lines.join(" ")))).collect_vec();
    let is_directive = |sentence: &&String| {
        let lowercase = sentence.to_lowercase();
        !sentence.ends_with('?')
            && (words(sentence).any(|word| is_among(DIRECTIVES, &word))
                || ["do not ", "make sure ", "from now on"].iter().any(|phrase| lowercase.contains(phrase)))
    };
    let has_directive = all.iter().any(|sentence| is_directive(&sentence));
    let chosen = all.iter().filter(|sentence| !has_directive || is_directive(sentence));
    let text = chosen.take(DRAFTED_SENTENCES).join(" ");
    let mut rest = text.as_str();
    while let Some(opener) =
        OPENERS.iter().find(|one| rest.get(..one.len()).is_some_and(|own| own.eq_ignore_ascii_case(one)))
    {
        rest = &rest[opener.len()..];
    }
    // A path or an identifier keeps its case.
    let is_word = rest
        .split([' ', ','])
        .next()
        .is_some_and(|word| word.chars().all(|c| c.is_lowercase() || "'’".contains(c)));
    if is_word { capitalized(rest) } else { rest.to_owned() }
}

/// Finds the section with this heading, which may be qualified as in `Testing > Style`. A missing one is new.
pub fn place_named(document: &Statements, heading: &str) -> Result<Place> {
    let trail = heading.split(" > ").map(|part| key_of(part.trim().trim_start_matches('#'))).collect_vec();
    ensure!(trail.iter().all(|part| !part.is_empty()), "the section needs a heading");
    let place = document.place_of(&trail);
    match document.outline.section(heading) {
        Ok(section) => Ok(Place { section: Some(section), new_headings: Vec::new() }),
        Err(reason) if place.new_headings.is_empty() => Err(Error::msg(reason)),
        Err(_) => Ok(place),
    }
}

/// Returns the document's text with the principle as a list item at `place`.
pub fn add(document: &Statements, place: &Place, principle: &str) -> Result<String> {
    let text = principle.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    let text = after_bullet(text.trim_start()).unwrap_or(&text).trim();
    ensure!(!text.is_empty(), "the principle is empty");
    let key = key_of(text);
    if let Some(same) = document.all.iter().find(|passage| passage.key == key) {
        anyhow::bail!(
            "the file already has this principle, at line {}",
            line_at(&document.text, same.range.start)
        );
    }
    let indented = |line: &str| if line.trim().is_empty() { String::new() } else { format!("  {line}") };
    document.with_added(place, None, &format!("-{}", &text.lines().map(indented).join("\n")[1..]))
}

/// A sentence of an instruction file.
#[derive(Debug)]
pub struct Sentence {
    pub path: PathBuf,
    pub line: usize,
    pub text: String,
    terms: usize,
}

/// The sentences of some files, by the words that they have.
#[derive(Debug, Default)]
pub struct SentenceIndex {
    sentences: Vec<Sentence>,
    by_term: HashMap<String, Vec<usize>>,
}

/// The words that carry meaning, without their endings. In scripts without spaces, each character is a word.
fn terms(text: &str) -> BTreeSet<String> {
    let stem = |word: &str| {
        let bare =
            ["ing", "ed", "s"].iter().find_map(|end| word.strip_suffix(end)).filter(|bare| bare.len() > 2);
        bare.unwrap_or(word).trim_end_matches('e').chars().dedup().collect()
    };
    let split = |word: String| match word.chars().any(is_unspaced) {
        true => word.chars().map(String::from).collect(),
        false => vec![stem(&word)],
    };
    words(text).filter(|word| !is_among(COMMON, word)).flat_map(split).collect()
}

impl SentenceIndex {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileText>) -> Self {
        let mut index = Self::default();
        for file in files.into_iter().unique_by(|file| &file.real) {
            let document = Statements::of(file.content());
            let (mut counted, mut line) = (0, 1);
            for passage in &document.all {
                line += document.text[counted..passage.range.start].matches('\n').count();
                counted = passage.range.start;
                for text in sentences(&key_of(document.text_of(passage))) {
                    let terms = terms(&text);
                    let sentence = Sentence { path: file.path.clone(), line, text, terms: terms.len() };
                    for term in terms {
                        index.by_term.entry(term).or_default().push(index.sentences.len());
                    }
                    index.sentences.push(sentence);
                }
            }
        }
        index
    }

    /// The sentences that share most of their words with a sentence of `text`, the closest first.
    pub fn like(&self, text: &str, most: usize) -> Vec<&Sentence> {
        let mut found = Vec::new();
        for own in sentences(text).iter().take(DRAFTED_SENTENCES * 2).map(|sentence| terms(sentence)) {
            let mut shared = vec![0_usize; self.sentences.len()];
            own.iter().filter_map(|term| self.by_term.get(term)).flatten().for_each(|at| shared[*at] += 1);
            for (at, shared) in shared.into_iter().enumerate().filter(|(_, shared)| *shared >= 2) {
                let other = self.sentences[at].terms;
                // The score is the share of all the words of both, in thousandths.
                let score = 2_000 * shared / (own.len() + other);
                let is_like = shared as f64 / own.len().min(other) as f64 >= MIN_OVERLAP && score >= 350;
                found.extend(is_like.then_some((std::cmp::Reverse(score), at)));
            }
        }
        found
            .into_iter()
            .sorted()
            .map(|(_, at)| at)
            .unique()
            .take(most)
            .map(|at| &self.sentences[at])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_is_the_instruction_in_a_message() {
        for (message, wanted) in [
            ("No, please don't mock the\ndatabase. Why did you?", "Don't mock the database."),
            (
                "That broke CI. Always run `cargo fmt` first.\n\n```\nnever this\n```",
                "Always run `cargo fmt` first.",
            ),
            (
                "## Cause\n\nThe cache is keyed by path, e.g. in tests.",
                "The cache is keyed by path, e.g. in tests.",
            ),
            ("- src/a.rs must stay pure\n- ok", "src/a.rs must stay pure"),
            ("```\nonly code\n```", ""),
        ] {
            assert_eq!(draft(message), wanted);
        }
    }
}
