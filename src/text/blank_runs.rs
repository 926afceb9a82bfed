//! Replaces long runs of whitespace, which could push the rest of a request off screen, with a note of their size.

use std::borrow::Cow;

use super::units::thousands;

/// Fewer blank lines than this are ordinary layout.
const BLANK_LINES: usize = 4;
/// Fewer spaces than this are ordinary indentation or alignment.
const SPACES: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FoldedLine<'a> {
    Text(Cow<'a, str>),
    /// A note that replaces a run of blank lines, and says how many there were.
    Folded(String),
}

/// Collapses long runs of blank lines and spaces. A line with only one of `signs`, as in a diff, counts as blank.
pub fn fold<'a>(text: &'a str, signs: &[char]) -> Vec<FoldedLine<'a>> {
    let sign = |line: &str| line.chars().next().filter(|first| signs.contains(first));
    let is_blank = |line: &str| line.strip_prefix(signs).unwrap_or(line).trim_matches([' ', '\t']).is_empty();
    let lines: Vec<&str> = text.strip_suffix('\n').unwrap_or(text).split('\n').collect();
    let mut folded = Vec::new();
    for run in lines.chunk_by(|one, next| is_blank(one) && is_blank(next) && sign(one) == sign(next)) {
        if run.len() >= BLANK_LINES {
            let sign = sign(run[0]).map(String::from).unwrap_or_default();
            folded.push(FoldedLine::Folded(format!("{sign}<{} blank lines>", thousands(run.len() as u64))));
        } else {
            folded.extend(run.iter().map(|line| FoldedLine::Text(fold_spaces(line))));
        }
    }
    folded
}

/// Like [`fold`], but returns one string.
pub fn folded(text: &str) -> String {
    fold(text, &[]).iter().map(FoldedLine::as_str).collect::<Vec<_>>().join("\n")
}

fn fold_spaces(line: &str) -> Cow<'_, str> {
    if line.len() < SPACES {
        return Cow::Borrowed(line);
    }
    let characters: Vec<char> = line.chars().collect();
    let runs = characters.chunk_by(|one, next| one.is_whitespace() && next.is_whitespace());
    runs.fold(String::new(), |mut folded, run| {
        match run.len() {
            ..SPACES => folded.extend(run),
            length => folded.push_str(&format!(" <{} spaces> ", thousands(length as u64))),
        }
        folded
    })
    .into()
}

impl FoldedLine<'_> {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Folded(note) => note,
        }
    }
}
