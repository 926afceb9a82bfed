//! A piece of code that is parsed and cached as a whole.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// Longer code is split into snippets, so that its colours arrive soon at any scroll position.
const USUAL_LINES: usize = 200;
const MAX_LINES: usize = 600;

/// A file's name, or the name of a language as a Markdown fence gives it. An unknown one leaves the code plain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Language(pub(super) String);

impl Language {
    pub fn named(name: &str) -> Self {
        Self(name.to_owned())
    }

    pub fn of_path(path: &Path) -> Self {
        Self::named(&path.file_name().unwrap_or_default().to_string_lossy())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Snippet {
    pub(super) language: Language,
    pub(super) text: String,
    pub(super) key: u64,
}

impl Snippet {
    pub fn new(language: &Language, text: String) -> Arc<Self> {
        let mut hasher = DefaultHasher::new();
        (language, &text).hash(&mut hasher);
        Arc::new(Self { language: language.clone(), text, key: hasher.finish() })
    }
}

/// Where in a snippet a span of a row starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub snippet: Arc<Snippet>,
    pub offset: usize,
}

/// Divides `lines` into snippets. Each is parsed from scratch, so it starts at a top-level item where there is one.
pub fn chunks<T>(lines: &[T], text: impl Fn(&T) -> &str) -> Vec<Range<usize>> {
    let starts_item = |at: &usize| {
        text(&lines[at - 1]).is_empty() && text(&lines[*at]).starts_with(|c: char| !c.is_whitespace())
    };
    let (mut chunks, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let limit = lines.len().min(start + MAX_LINES);
        let end = (start + USUAL_LINES..limit).find(starts_item).unwrap_or(limit);
        chunks.push(std::mem::replace(&mut start, end)..end);
    }
    chunks
}
