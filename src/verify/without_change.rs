//! Runs the tests of a change in a scratch copy that has the code from before the change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::change_tests::{ChangeTest, ChangeTests, is_test_file, tests_in, without};
use super::dependencies;
use super::results::{Results, error_lines, has_run};
use super::runner::{Ran, Runner};
use super::scratch_copy::ScratchCopy;
use super::tags;
use crate::domain::evidence::Unopened;
use crate::domain::evidence::activity::TestOutcome;
use crate::domain::file_kinds::is_markdown;
use crate::domain::verification::{Stage, TestCommand, TestResult, WithoutChange};
use crate::evidence::changed_files::{Changes, FilePair, Since};
use crate::evidence::languages::Language;
use crate::evidence::source_files;
use crate::evidence::test_outline::TestOutline;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::tree_snapshots::TreeSnapshots;

/// How often the tests run again after those that do not build have been taken out.
const RERUNS: usize = 3;

/// The difference between a base and the working tree, as it was when the verification began.
pub struct Change {
    pub tree: String,
    checkout: Checkout,
    snapshots: TreeSnapshots,
    base: Option<String>,
    /// The base commit, or the empty tree before the first commit.
    old_tree: String,
    /// The changed paths that do not belong to the tests.
    code: Vec<PathBuf>,
    files: Vec<FilePair>,
    tests: ChangeTests,
    /// Why the tests of the change are not all known.
    gap: Option<String>,
}

impl Change {
    pub fn read(checkout: &Checkout, since: &Since, scratch: &Path) -> Result<Self> {
        let snapshots = TreeSnapshots::open(checkout, scratch)?;
        let tree = snapshots.take_without(source_files::is_cache)?;
        let Changes { base, mut files, problems, .. } = Changes::read(&checkout.root, since)?;
        let base = base.commit;
        let empty = || snapshots.git().line(&["hash-object", "-t", "tree", "/dev/null"]);
        let old_tree = base.clone().or_else(empty).context("git cannot name the empty tree")?;
        let mut code = snapshots.changed_paths(&old_tree, &tree)?;
        let changed: HashSet<&PathBuf> = code.iter().collect();
        files.retain(|file| changed.contains(&file.path));
        code.retain(|path| !is_test_file(path));
        let (tests, gap) =
            (ChangeTests::of(&files), problems.into_iter().next().map(|problem| problem.message));
        Ok(Self { tree, checkout: checkout.clone(), snapshots, base, old_tree, code, files, tests, gap })
    }

    fn report(&self, tests: &[ChangeTest], doubt: Option<String>, output: String) -> WithoutChange {
        let tests =
            tests.iter().filter_map(ChangeTest::checked).sorted_by_key(|test| test.result).collect_vec();
        let doubt = self.gap.clone().or(doubt.filter(|_| !tests.is_empty()));
        WithoutChange { base: self.base.clone(), tests, doubt, output }
    }

    pub fn unchecked(&self, reason: &str) -> WithoutChange {
        self.report(&self.tests.tests, Some(reason.to_owned()), String::new())
    }

    pub fn check(&self, command: &TestCommand, runner: &mut Runner<'_>) -> Result<WithoutChange> {
        let mut tests = self.tests.tests.clone();
        let to_run = tests.iter().positions(|test| test.result.is_none()).collect_vec();
        if let Some(gap) = &self.gap {
            bail!("{gap}");
        } else if to_run.is_empty() {
            return Ok(self.report(&tests, None, String::new()));
        } else if let Some(file) = self.files.iter().find(|file| file.new == Some(Err(Unopened::Submodule))) {
            bail!("the change includes the submodule {}, which cannot be taken back", file.path.display());
        }
        runner.observer.on_stage(Stage::WithoutChange);
        let copy =
            ScratchCopy::create(&self.checkout, runner.scratch.path(), &self.tree, self.base.as_deref())?;
        let code = self.files.iter().filter(|file| !is_test_file(&file.path) && !is_markdown(&file.path));
        dependencies::provide(&copy, self.snapshots.git(), code.filter_map(|file| file.modified).min())?;
        let command = copy.adapt(command, &self.code)?;
        copy.restore(&self.old_tree, &self.code)?;
        self.tests.mixed_files.iter().try_for_each(|(path, text)| copy.write(path, text))?;

        let mut output = String::new();
        for reruns_left in (0..=RERUNS).rev() {
            let ran = finished(runner.run(&copy.root, &command)?)?;
            if ran.score.outcome == TestOutcome::Broken {
                output = if output.is_empty() { ran.excerpt() } else { output };
                // A test that does not build must not hide another that passes.
                if reruns_left > 0 && self.take_out_broken(&copy, &ran, &mut tests)? {
                    if tests.iter().all(|test| test.result.is_some()) {
                        break;
                    }
                    continue;
                }
            }
            let results = Results::of(&ran);
            for (number, test) in tests.iter_mut().enumerate().filter(|(_, test)| test.result.is_none()) {
                (test.result, test.tag) = match results.is_ambiguous(test) {
                    true => (Some(TestResult::Unknown), tags::choose(test, number)),
                    false => (Some(results.of_test(test)), None),
                };
            }
            break;
        }
        if tests.iter().any(|test| test.tag.is_some()) {
            tags::write(&copy, &tests, |test| &test.old_path)?;
            let ran = finished(runner.run(&copy.root, &command)?)?;
            let results = Results::of(&ran);
            for test in tests.iter_mut().filter(|test| test.tag.is_some()) {
                // The test built under its own name, so a build error comes from the tag.
                match results.of_test(test) {
                    TestResult::Broken => test.tag = None,
                    result => test.result = Some(result),
                }
            }
        }

        let is_unknown =
            |test: &ChangeTest| test.checked().is_some_and(|own| own.result == TestResult::Unknown);
        let mut doubt =
            tests.iter().any(is_unknown).then_some("the output does not give the result of each new test");
        let has_failed = |at: &usize| {
            tests[*at]
                .checked()
                .is_some_and(|own| matches!(own.result, TestResult::Failed | TestResult::Broken))
        };
        let failed = to_run.into_iter().filter(has_failed).collect_vec();
        if !failed.is_empty() {
            runner.observer.on_stage(Stage::Control);
            copy.check_out(&self.tree)?;
            tags::write(&copy, &tests, |test| &test.path)?;
            let ran = finished(runner.run(&copy.root, &command)?)?;
            let results = Results::of(&ran);
            for at in failed {
                match results.of_test(&ChangeTest { old_path: tests[at].path.clone(), ..tests[at].clone() }) {
                    TestResult::Passed => {}
                    TestResult::NotRun => tests[at].result = Some(TestResult::NotRun),
                    _ => {
                        (tests[at].result, output) = (Some(TestResult::Unknown), ran.excerpt());
                        doubt = Some("in a scratch copy, the tests do not pass even with the change");
                    }
                }
            }
        }
        Ok(self.report(&tests, doubt.map(str::to_owned), output))
    }

    /// Removes the tests, or else the files, at which the errors point. Returns whether there were any.
    fn take_out_broken(&self, copy: &ScratchCopy, ran: &Ran, tests: &mut [ChangeTest]) -> Result<bool> {
        let with_tests = self.files.iter().map(|file| &file.path).filter(|path| is_test_file(path));
        let mut has_removed = false;
        for path in with_tests.chain(self.tests.mixed_files.iter().map(|(path, _)| path)) {
            if tests.iter().any(|test| test.old_path == *path && has_run(&ran.output, test)) {
                continue;
            }
            let Some(lines) = error_lines(&ran.output, path) else { continue };
            let Ok(text) = files::read_text(&copy.root.join(path)) else { continue };
            let outline =
                Language::of(path).map(|language| TestOutline::of(path, &text, language)).unwrap_or_default();
            let line_at = |offset: usize| text[..offset].matches('\n').count() + 1;
            let broken = tests_in(&outline)
                .filter(|unit| {
                    lines.range(line_at(unit.span.start)..=line_at(unit.span.end)).next().is_some()
                })
                .collect_vec();
            match broken.is_empty() {
                true => copy.restore(&self.old_tree, std::slice::from_ref(path))?,
                false => copy.write(path, &without(&text, broken.iter().map(|unit| unit.span.clone())))?,
            }
            for test in tests.iter_mut().filter(|test| test.old_path == *path && test.result.is_none()) {
                if broken.is_empty() || broken.iter().any(|unit| test.is_like(unit)) {
                    test.result = Some(TestResult::Broken);
                }
            }
            has_removed = true;
        }
        Ok(has_removed)
    }
}

fn finished(ran: Ran) -> Result<Ran> {
    match ran.stop_reason {
        Some(reason) => bail!(reason),
        None => Ok(ran),
    }
}
