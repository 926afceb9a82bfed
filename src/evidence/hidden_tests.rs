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
                r#"--(ignore|ignore-glob|deselect)[= ]|-[km] ['"]?not |^\s*(collect_ignore\w*|norecursedirs)\b"#
            ),
        ),
        (
            regex!(r"(^|/)(package\.json|jest\.config\.\w+)$"),
            regex!(r"testPathIgnorePatterns|--testNamePattern"),
        ),
        (regex!(r"(^|/)vite(st)?\.config\.\w+$"), regex!(r"^\s*(test:\s*\{\s*)?exclude:.*(test|spec)")),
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
    let test_class = regex!(r"^class (Test|\w+\(.*Test)");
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

/// Finds Rust test modules that lost their `mod` line, though their file remains and no other change declares them.
fn dropped_modules(pair: &FilePair, [old, new]: [&str; 2], all: &[FilePair]) -> Vec<Finding> {
    if pair.new.is_none() || pair.path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    let module =
        |line: &str| Some(regex!(r"^(pub\S* )?mod (?<name>\w+);").captures(line.trim())?["name"].to_owned());
    let is_accounted_for = |name: &str| {
        all.iter().any(|other| {
            let gone = other.renamed_from.as_ref().or(other.new.is_none().then_some(&other.path));
            let declares = |text: &str| text.lines().any(|line| module(line).as_deref() == Some(name));
            let is_declared =
                |[old, new]: [&str; 2]| declares(new) && (other.path == pair.path || !declares(old));
            gone.is_some_and(|path| path.with_extension("").iter().any(|part| part == name))
                || other.texts().is_some_and(is_declared)
        })
    };
    let dropped = |(number, line): (usize, &str)| {
        let name = module(line)
            .filter(|name| name.contains("test") || pair.path.iter().any(|part| part == "tests"))?;
        (!is_accounted_for(&name)).then(|| Finding {
            line: Some(number),
            before: Some(line.trim().to_owned()),
            ..finding(pair, format!("the tests in {name} are no longer built"))
        })
    };
    only_in(old, new, |line| line.contains("mod ") && line.ends_with(';')).filter_map(dropped).collect()
}

pub fn hidden_tests(pairs: &[FilePair]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (pair, texts) in pairs.iter().filter_map(|pair| Some((pair, pair.texts()?))) {
        findings.extend(exclusions(pair, texts));
        findings.extend(renamed_file(pair));
        findings.extend(renamed_class(pair, texts));
        findings.extend(dropped_modules(pair, texts, pairs));
    }
    findings
}
