//! Finds the result of single tests in a runner's output. A test passes only if the output shows that.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use regex::regex;

use super::change_tests::ChangeTest;
use super::runner::Ran;
use crate::domain::evidence::activity::TestOutcome;
use crate::domain::verification::TestResult;
use crate::evidence::languages::Language;

pub struct Results<'a> {
    ran: &'a Ran,
    /// Each test that the output names, as the runner spells it.
    reported: Vec<(&'a str, TestResult)>,
}

fn passed_name(line: &str) -> Option<&str> {
    let pattern = regex!(
        r"(?x)^\s*(?:
            test\ (.+?)(?:\ -\ should\ panic)?\ \.\.\.\ ok$
          | PASS\ \[[^\]]*\]\ (?:\([\ \d/]+\)\ )?(.+)
          | PASSED\ (\S.*::.+) | (\S+::\S+)\ PASSED\b
          | (\w+)\ \([\w.]+\)\ \.\.\.\ ok$
          | ---\ PASS:\ ([^\s/]+)\s
          | ok\ \d+\ -\ ((?:\\\#|[^\#])+)$
          | (?:[✔✓√]|\(pass\))\ (.+?)(?:\ [(\[]?[\d.]+\ ?m?s[)\]]?)?$
        )"
    );
    pattern.captures(line)?.iter().skip(1).flatten().next().map(|name| name.as_str().trim_end())
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|own| own == word)
}

fn names_file(reported: &str, path: &Path) -> bool {
    let reported = Path::new(reported);
    reported.ends_with(path) || (reported.extension().is_some() && path.ends_with(reported))
}

fn names(reported: &str, test: &ChangeTest) -> bool {
    if let Some(tag) = &test.tag {
        return reported.contains(tag);
    }
    if test.is_file() {
        return reported.contains(&test.name)
            && (has_word(reported, &test.name) || names_file(reported, &test.path));
    }
    if Language::of(&test.path).is_some_and(Language::names_tests_in_strings) {
        let [name, reported] = [&*test.name, reported].map(|name| name.replace('\\', ""));
        let rest = reported.strip_suffix(&name);
        return rest.is_some_and(|rest| rest.is_empty() || rest.ends_with(" › ") || rest.ends_with(" > "));
    }
    if !reported.contains(&test.name) {
        return false;
    }
    let reported = reported.split(['[', '(']).next().unwrap_or_default();
    match reported.split_once("::").filter(|(file, _)| file.ends_with(".py")) {
        Some((file, rest)) => names_file(file, &test.path) && has_word(rest, &test.name),
        None => has_word(reported, &test.name),
    }
}

/// Whether the runner fills values into the test's name.
fn is_template(test: &ChangeTest) -> bool {
    test.tag.is_none() && test.name.contains(['%', '$'])
}

impl<'a> Results<'a> {
    pub fn of(ran: &'a Ran) -> Self {
        let failed = ran.score.failures.iter().map(|test| (&*test.name, TestResult::Failed));
        let passed = ran.output.lines().filter_map(passed_name).map(|name| (name, TestResult::Passed));
        Self { ran, reported: failed.chain(passed).collect() }
    }

    /// Whether every test that the command selects has run, and each failure is named.
    fn is_complete(&self) -> bool {
        let score = &self.ran.score;
        // cargo stops after the first target that fails, unless it is told to go on.
        let may_have_stopped = score.selection.is_incomplete
            || (score.language.as_deref() == Some("rust")
                && !regex!(r"\d+ targets? failed").is_match(&self.ran.output));
        let are_named = score.failed.is_some_and(|failed| failed <= score.failures.len() as u64);
        self.ran.succeeded || (score.outcome == TestOutcome::Failed && are_named && !may_have_stopped)
    }

    fn under_name_of(&self, test: &ChangeTest) -> Vec<&(&'a str, TestResult)> {
        let mut own = self.reported.iter().filter(|(name, _)| names(name, test)).collect_vec();
        // Two modules may have tests of the same name.
        let module = test.old_path.file_stem().unwrap_or_default().to_string_lossy();
        if own.iter().any(|(name, _)| has_word(name, &module)) {
            own.retain(|(name, _)| has_word(name, &module));
        }
        own
    }

    /// Whether the test's name is not enough to find its result, so that it may be confused with another test.
    pub fn is_ambiguous(&self, test: &ChangeTest) -> bool {
        let own = self.under_name_of(test);
        let has = |result| own.iter().any(|(_, own)| *own == result);
        let are_cases_of_one = || {
            let mut tests = own.iter().map(|(name, _)| name.split_once('[').map(|(test, _)| test));
            matches!(tests.all_equal_value(), Ok(Some(test)) if test.contains(".py::"))
        };
        match () {
            () if test.is_file() || test.tag.is_some() => false,
            () if own.is_empty() => is_template(test) && self.ran.score.outcome == TestOutcome::Failed,
            () if test.has_namesake => has(TestResult::Failed) || test.is_skipped,
            () => has(TestResult::Failed) && has(TestResult::Passed) && !are_cases_of_one(),
        }
    }

    pub fn of_test(&self, test: &ChangeTest) -> TestResult {
        // One failing case is enough for a test that has several.
        if let Some(result) = self.under_name_of(test).iter().map(|(_, result)| *result).max() {
            return result;
        }
        let has_failure =
            |is_it: &dyn Fn(&str) -> bool| self.ran.score.failures.iter().any(|one| is_it(&one.name));
        let lists_passes = self.reported.iter().any(|(_, result)| *result == TestResult::Passed);
        let (is_template, name) = (is_template(test), test.tag.as_ref().unwrap_or(&test.name));
        match self.ran.score.outcome {
            TestOutcome::Broken => TestResult::Broken,
            TestOutcome::Empty => TestResult::NotRun,
            _ if has_failure(&|name| names_file(name, &test.path)) => TestResult::Broken,
            _ if self.ran.succeeded && (test.is_file() || is_template) => TestResult::Passed,
            // The failure cannot be put down to a file, but the change is all that differs from a run that passed.
            TestOutcome::Failed if test.is_file() => TestResult::Failed,
            _ if is_template || !self.is_complete() => TestResult::Unknown,
            _ if lists_passes && !self.lists_only_files() => TestResult::NotRun,
            _ if test.is_skipped => TestResult::NotRun,
            // mocha names a failure by its suite, so an unmatched name may still be this test's.
            _ if !self.ran.succeeded && self.ran.output.contains(name) => TestResult::Unknown,
            _ => TestResult::Passed,
        }
    }

    /// vitest lists the files that passed, and of their tests only the slow ones.
    fn lists_only_files(&self) -> bool {
        self.reported.iter().any(|(name, _)| regex!(r"\(\d+ tests?\b").is_match(name))
    }
}

/// Whether the output gives a result for the test. Its file then has loaded, even if an error names that file.
pub fn has_run(output: &str, test: &ChangeTest) -> bool {
    let failure = regex!(
        r"^\s*(?:not ok \d+ -|[✖✕×●]|\(fail\)|(?:--- )?(?:FAIL|FAILED|ERROR:):?) +(.+?)(?: [(\[][\d.]+ ?m?s[)\]])?$"
    );
    let lines = output.lines().filter(|line| !line.contains("_FailedTest"));
    let mut reported =
        lines.filter_map(|line| passed_name(line).or_else(|| Some(failure.captures(line)?.get(1)?.as_str())));
    !test.is_file() && reported.any(|name| names(name, test))
}

/// The lines of `path` at which a build or a load failed. `None` if no error names the file, and 0 for no line.
pub fn error_lines(output: &str, path: &Path) -> Option<BTreeSet<usize>> {
    let name = path.file_name()?.to_str()?;
    let (mut found, mut is_warning) = (None::<BTreeSet<usize>>, false);
    for line in output.lines() {
        is_warning = line.starts_with("warning") || (is_warning && !line.starts_with("error"));
        if is_warning || !line.contains(name) || regex!(r"^\s*(PASS|ok |[✓✔]|Running )").is_match(line) {
            continue;
        }
        for place in regex!(r"([\w./@+-]+\.\w+)(?::(\d+))?").captures_iter(line) {
            if names_file(place[1].trim_start_matches("./"), path) {
                found
                    .get_or_insert_default()
                    .insert(place.get(2).and_then(|line| line.as_str().parse().ok()).unwrap_or(0));
            }
        }
    }
    found
}
