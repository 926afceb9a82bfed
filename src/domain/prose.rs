//! Extracts headlines, titles and questions from an agent's prose, without interpreting it.

pub(crate) mod blocks;
pub(crate) mod phrases;
pub(crate) mod questions;
pub(crate) mod sentences;

pub use questions::question;
use unicode_segmentation::UnicodeSegmentation;

/// Graphemes kept in a one-line summary: more than the widest column shows.
const HEADLINE: usize = 240;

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
    // This runs many times for each command in a transcript, and a search rules out most words much faster than a split.
    list.contains(word) && list.split(' ').any(|known| known == word)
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

/// Keeps the first `most` bytes, and marks the cut with `…`.
pub fn cut(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(most)])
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

/// Whether a trimmed line opens or closes fenced code.
pub fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

/// Trimmed lines outside fenced code and quotations.
pub fn prose_lines(markdown: &str) -> impl Iterator<Item = &str> {
    let mut fenced = false;
    markdown.lines().map(str::trim).filter(move |line| {
        let fence = is_fence(line);
        fenced ^= fence;
        !(fence || fenced || line.starts_with('>'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
