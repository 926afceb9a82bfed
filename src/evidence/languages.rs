//! Loads the patterns that recognize test code in each language from `languages.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

/// The extensions of unsupported languages, in which a fake green could go unnoticed.
const UNSUPPORTED_EXTENSIONS: [&str; 14] =
    ["c", "cc", "cpp", "cs", "java", "kt", "rb", "php", "swift", "scala", "ex", "exs", "zig", "dart"];

static TABLE: LazyLock<BTreeMap<String, Language>> =
    LazyLock::new(|| toml::from_str(include_str!("languages.toml")).expect("a test reads the table"));

/// A regex that is compiled on first use. An empty pattern matches nothing.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn source(&self) -> &str {
        &self.source
    }
}

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(if self.source.is_empty() { r"[^\s\S]" } else { &self.source }))
    }
}

fn compile(source: &str) -> Regex {
    Regex::new(source).expect("a test compiles the table")
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Language {
    extensions: Vec<String>,
    comment: String,
    string: String,
    #[serde(skip)]
    not_code: OnceLock<Regex>,
    pub test_files: Pattern,
    pub test_blocks: Pattern,
    inline_sign: Pattern,
    pub test: Pattern,
    pub helper: Pattern,
    pub attribute: Pattern,
    pub listed: Pattern,
    pub skip: Pattern,
    pub inverted: Pattern,
    pub wait: Pattern,
    pub assertion: Pattern,
    exact: Pattern,
    pub loose: Pattern,
    pub vacuous: Pattern,
    pub upper: Pattern,
    pub lower: Pattern,
}

impl Language {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        TABLE.values().find(|language| language.extensions.iter().any(|own| own == extension))
    }

    /// Whether the path looks like a test file in an unsupported language.
    pub fn is_unsupported_test(path: &Path) -> bool {
        let spelt = path.to_string_lossy().to_lowercase();
        path.extension().is_some_and(|own| UNSUPPORTED_EXTENSIONS.iter().any(|other| own == *other))
            && (spelt.contains("test") || spelt.contains("spec"))
    }

    /// Whether tests may be in any file, and not only in test files.
    pub fn has_inline_tests(&self) -> bool {
        !self.test_blocks.source.is_empty()
    }

    /// Whether only the tests that are named in a list run.
    pub fn lists_tests(&self) -> bool {
        !self.listed.source.is_empty()
    }

    /// Whether a file at this path can hold tests, or a list of them.
    pub fn may_hold_tests(&self, path: &Path) -> bool {
        self.has_inline_tests() || self.lists_tests() || self.test_files.is_match(&path.to_string_lossy())
    }

    /// Whether this text is sure to hold no test code. The search is much faster than parsing the text.
    pub fn lacks_inline_tests(&self, path: &Path, text: &str) -> bool {
        !self.inline_sign.source.is_empty()
            && !self.test_files.is_match(&path.to_string_lossy())
            && !self.inline_sign.is_match(text)
    }

    /// Whether a test's name is free text, and not an identifier.
    pub fn names_tests_in_strings(&self) -> bool {
        self.test.source().contains("(?<name>_*)")
    }

    /// Whether an assertion, given as its tokens with spaces between, checks for one exact value.
    pub fn is_exact(&self, assertion: &str) -> bool {
        self.exact.is_match(assertion) && !self.loose.is_match(assertion)
    }

    /// Returns a regex that matches comments and strings.
    pub fn not_code(&self) -> &Regex {
        self.not_code.get_or_init(|| compile(&format!("{}|{}", self.comment, self.string.trim_end())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_of_the_table_compiles() {
        let table: BTreeMap<String, BTreeMap<String, toml::Value>> =
            toml::from_str(include_str!("languages.toml")).unwrap();
        for (key, source) in table.values().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)))
        {
            assert!(Regex::new(source).is_ok(), "{key}: {:?}", Regex::new(source));
            assert_eq!(
                source.contains("(?<name>"),
                ["test", "helper", "listed", "test_blocks"].contains(&&**key),
                "{key}"
            );
        }
        assert!(TABLE.values().all(|language| language.not_code().is_match("\"\"")));
    }
}
