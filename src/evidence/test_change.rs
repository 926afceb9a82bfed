//! What one changed file contributes to the search for weakened tests. It is kept in place of the file's text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::changed_files::FilePair;
use super::hidden_tests::{self, HiddenTests};
use super::languages::Language;
use super::test_outline::{TestOutline, TestSource};
use super::tokens::Tokens;

pub struct OutlinedFile {
    pub path: PathBuf,
    pub language: &'static Language,
    pub old: TestOutline,
    pub new: TestOutline,
    /// `words` and `asserting_helpers` cover the whole new text, even if the outlines do not.
    pub words: Tokens,
    pub asserting_helpers: Tokens,
}

pub struct TestChange {
    pub outlined: Option<Box<OutlinedFile>>,
    pub hidden: HiddenTests,
    /// The path that the file had, if it was deleted or renamed.
    pub gone: Option<PathBuf>,
    /// Whether the file may hold tests that could not be analyzed.
    pub is_unjudged: bool,
}

/// The units of a file to outline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Units {
    All,
    /// A unit that is the same on both sides would only be paired with itself, so it can give no finding.
    Changed,
}

fn may_hold_tests(path: &Path, renamed_from: Option<&Path>) -> bool {
    let earlier = renamed_from.unwrap_or(path);
    let language = Language::of(path).or(Language::of(earlier));
    language.is_some_and(|language| language.may_hold_tests(path) || language.may_hold_tests(earlier))
}

/// Whether the text of a file with these paths can change the judgement.
pub fn bears_on_tests(path: &Path, renamed_from: Option<&Path>) -> bool {
    may_hold_tests(path, renamed_from) || hidden_tests::may_hide_tests(path, renamed_from)
}

impl TestChange {
    /// For a file that does not bear on tests, and so need not be read.
    pub fn unread(path: &Path, renamed_from: Option<&Path>, is_deleted: bool) -> Self {
        Self {
            outlined: None,
            hidden: HiddenTests::default(),
            gone: renamed_from.or(is_deleted.then_some(path)).map(Path::to_owned),
            is_unjudged: Language::is_unsupported_test(path),
        }
    }

    pub fn of(pair: &FilePair, units: Units) -> Self {
        let (path, renamed_from) = (&*pair.path, pair.renamed_from.as_deref());
        let unread = Self::unread(path, renamed_from, pair.new.is_none());
        match pair.texts() {
            Some(texts) => {
                Self { outlined: outline(pair, texts, units), hidden: HiddenTests::of(pair, texts), ..unread }
            }
            None => Self { is_unjudged: unread.is_unjudged || may_hold_tests(path, renamed_from), ..unread },
        }
    }
}

fn outline(pair: &FilePair, [old, new]: [&str; 2], units: Units) -> Option<Box<OutlinedFile>> {
    let earlier = pair.renamed_from.as_deref().unwrap_or(&pair.path);
    let language = Language::of(&pair.path).or(Language::of(earlier))?;
    // A file that is renamed to an unknown extension no longer runs.
    let new = if Language::of(&pair.path).is_some() { new } else { "" };
    // A list may name an unchanged test.
    let is_partial = units == Units::Changed && !language.lists_tests();
    if is_partial && language.lacks_inline_tests(earlier, old) && language.lacks_inline_tests(&pair.path, new)
    {
        return None;
    }
    let (old, new) = (TestSource::new(earlier, old, language), TestSource::new(&pair.path, new, language));
    let left_out = if is_partial { old.unchanged_names(&new) } else { HashSet::new() };
    Some(Box::new(OutlinedFile {
        path: pair.path.clone(),
        language,
        old: old.outline(|name| !left_out.contains(name)),
        new: new.outline(|name| !left_out.contains(name)),
        words: new.words(),
        asserting_helpers: new.asserting_helpers(),
    }))
}
