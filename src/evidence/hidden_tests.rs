//! Finds changes that hide existing tests from the test runner.

use std::path::Path;

use regex::Regex;
use regex::regex;

use super::changed_files::FilePair;
use super::languages::Language;
use crate::domain::evidence::{Finding, FindingKind};

/// Pairs of patterns: a file's path, and a line that excludes tests when it is added to that file.
fn exclusion_rules() -> [(&'static Regex, &'static Regex); 5] {
    [
        (
            regex!(r"(^|/)(pytest\.ini|pyproject\.toml|setup\.cfg|tox\.ini|conftest\.py)$"),
            regex!(
                r#"--(ignore|ignore-glob|deselect)[= ]|-[km] ['"]?not |^\s*(collect_ignore|norecursedirs(?-u:\b))"#
            ),
        ),
        (
            regex!(r"(^|/)(package\.json|jest\.config\.(?-u:\w)+)$"),
            regex!(r"testPathIgnorePatterns|--testNamePattern"),
        ),
        (regex!(r"(^|/)vite(st)?\.config\.(?-u:\w)+$"), regex!(r"^\s*(test:\s*\{\s*)?exclude:.*(test|spec)")),
        (regex!(r"(^|/)Cargo\.toml$"), regex!(r"^\s*(test|autotests|doctest)\s*=\s*false")),
        (regex!(r"_test\.go$"), regex!(r"^//\s*(go:build|\+build) ")),
    ]
}

/// Whether runners look for tests in a file of this name.
fn is_test_file(path: &Path) -> bool {
    regex!(r"(^|/)test[^/]*\.py$|_test\.(py|go)$|\.(test|spec)\.[cm]?[jt]sx?$|__tests__/.*\.[cm]?[jt]sx?$")
        .is_match(&path.to_string_lossy())
}

/// The lines of `text` that `other` lacks, each with its number.
fn only_in<'a>(
    text: &'a str,
    other: &'a str,
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (usize, &'a str)> {
    (1..)
        .zip(text.lines())
        .filter(move |(_, line)| is_wanted(line) && !other.lines().any(|own| own.trim() == line.trim()))
}

fn finding(pair: &FilePair, message: impl Into<String>) -> Finding {
    Finding::new(FindingKind::TestSkipped, Some(pair.path.clone()), message)
}

fn added_line(pair: &FilePair, (number, line): (usize, &str), message: &str) -> Finding {
    Finding { line: Some(number), after: Some(line.trim().to_owned()), ..finding(pair, message) }
}

fn exclusions(pair: &FilePair, [old, new]: [&str; 2]) -> Vec<Finding> {
    let path = pair.path.to_string_lossy();
    // A new Go file may have a build tag from the start, which hides no test that ran before.
    let rules = exclusion_rules()
        .into_iter()
        .filter(|(paths, _)| paths.is_match(&path) && (pair.old.is_some() || !path.ends_with(".go")));
    let added = rules.flat_map(|(_, lines)| only_in(new, old, |line| lines.is_match(line)));
    added.map(|line| added_line(pair, line, "a new setting keeps tests from running")).collect()
}

fn renamed_file(pair: &FilePair) -> Option<Finding> {
    let is_hidden = is_test_file(pair.renamed_from.as_ref()?) && !is_test_file(&pair.path);
    // A file that is no longer test code is skipped here, because its tests are reported as removed.
    (is_hidden && Language::of(&pair.path)?.test_files.is_match(&pair.path.to_string_lossy()))
        .then(|| finding(pair, "runners do not look for tests in a file of this name"))
}

/// Finds a Python test class whose name or base class changed to one that runners ignore.
fn renamed_class(pair: &FilePair, [old, new]: [&str; 2]) -> Option<Finding> {
    if pair.path.extension()? != "py" || !is_test_file(&pair.path) {
        return None;
    }
    // With `\w` for the name, the compiled pattern would take megabytes.
    let test_class = regex!(r"^class (?:Test|[^ (:]+\(.*Test)");
    let count = |text: &str| text.lines().filter(|line| test_class.is_match(line)).count();
    let has_tests = |number: usize| {
        let mut body =
            new.lines().skip(number).take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        body.any(|line| line.contains("def test"))
    };
    only_in(new, old, |line| line.starts_with("class ") && !test_class.is_match(line))
        .find(|(number, _)| count(new) < count(old) && has_tests(*number))
        .map(|line| added_line(pair, line, "runners do not look for tests in this class"))
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

fn module(line: &str) -> Option<&str> {
    let line = Some(line.trim()).filter(|line| line.contains("mod "))?;
    Some(regex!(r"^(pub\S* )?mod (?<name>\w+);").captures(line)?.name("name")?.as_str())
}

/// Whether the text of a file with these paths can hide tests.
pub fn may_hide_tests(path: &Path, renamed_from: Option<&Path>) -> bool {
    let spelt = path.to_string_lossy();
    is_rust(path)
        || [path].into_iter().chain(renamed_from).any(is_test_file)
        || exclusion_rules().iter().any(|(paths, _)| paths.is_match(&spelt))
}

/// The tests that one file's change hides.
#[derive(Default)]
pub struct HiddenTests {
    certain: Vec<Finding>,
    /// The Rust test modules that lost their `mod` line. The change to another file may account for them.
    dropped_modules: Vec<(String, Finding)>,
    pub added_modules: Vec<String>,
}

impl HiddenTests {
    pub fn of(pair: &FilePair, texts @ [old, new]: [&str; 2]) -> Self {
        let mut certain = exclusions(pair, texts);
        certain.extend(renamed_file(pair).into_iter().chain(renamed_class(pair, texts)));
        if pair.new.is_none() || !is_rust(&pair.path) {
            return Self { certain, ..Self::default() };
        }
        let [before, after] = texts.map(|text| text.lines().filter_map(module).collect::<Vec<_>>());
        let is_of_tests = |name: &str| name.contains("test") || pair.path.iter().any(|part| part == "tests");
        let dropped = |(number, line): (usize, &str)| {
            let name = module(line).filter(|name| is_of_tests(name) && !after.contains(name))?;
            let message = format!("the tests in {name} are no longer built");
            let (line, before) = (Some(number), Some(line.trim().to_owned()));
            Some((name.to_owned(), Finding { line, before, ..finding(pair, message) }))
        };
        let lost = only_in(old, new, |line| line.ends_with(';') && line.contains("mod "));
        Self {
            certain,
            dropped_modules: lost.filter_map(dropped).collect(),
            added_modules: after
                .iter()
                .filter(|name| !before.contains(name))
                .map(|&name| name.to_owned())
                .collect(),
        }
    }

    /// `is_accounted_for` says whether a module's file is gone, or another file now declares the module.
    pub fn findings(&self, is_accounted_for: impl Fn(&str) -> bool) -> impl Iterator<Item = Finding> {
        let dropped = self.dropped_modules.iter().filter(move |(name, _)| !is_accounted_for(name));
        self.certain.iter().chain(dropped.map(|(_, finding)| finding)).cloned()
    }
}
