//! Parses the summary in a test runner's output.

use chrono::TimeDelta;
use itertools::Itertools;

use crate::domain::evidence::activity::{Score, TestCounts, TestOutcome};
use crate::domain::evidence::test_scope::RunnerLanguage;
use crate::text::escape::sanitize;

/// Output that contains none of these strings has no summary.
pub const SUMMARY_MARKERS: [&str; 9] = [
    "during collection",
    " passed",
    " failed",
    "tests ran",
    "test ran.",
    " test in ",
    " tests in ",
    "ok  ",
    "--- FAIL",
];

const FAILURE_LINES: usize = 200;
const NAMES_A_FAILURE: [&str; 9] =
    ["FAIL", "ERROR", "--- FAIL", "**** FAILED", "●", "✕", "×", "SIG", "TIMEOUT"];
const BROKEN: [&str; 6] = [
    "error: could not compile",
    "ImportError while",
    "ImportError: Failed to import test module",
    "● Test suite failed to run",
    "error: no test target named",
    "INTERNALERROR>",
];
/// A task runner prints one of these when a package fails, even if the other packages pass.
const TASK_FAILED: [&str; 3] = ["ERROR  run failed", "ELIFECYCLE", "ERR_PNPM_RECURSIVE"];
/// These errors mean a broken run only if there is no summary, because a failing test may also print them.
const BROKEN_IF_ALONE: [&str; 9] = [
    "ModuleNotFoundError",
    "ImportError",
    "SyntaxError",
    "No module named",
    "Cannot find module",
    "error TS",
    "error[E",
    ".pony:",
    "command not found",
];
/// What a shell, task runner or build tool prints when the program or task to run does not exist.
const NOT_FOUND: [&str; 15] = [
    "command not found",
    "Could not read package.json",
    "Couldn't find a package.json",
    "Missing script",
    "Script not found",
    "error Command \"",
    "no test specified",
    "ERR_PNPM_NO_",
    "could not find `Cargo.toml`",
    "error: no such command",
    "error: no test target named",
    "go.mod file not found",
    "does not contain main module",
    "does not contain recipe",
    "can't open file",
];

/// The totals of all summaries in one output.
#[derive(Default)]
struct Totals {
    summaries: usize,
    passed: u64,
    failed: u64,
    /// `has_passed` and `has_failed` record a result that was reported without a count.
    has_passed: bool,
    has_failed: bool,
    is_broken: bool,
    is_cut_short: bool,
    /// The number of files that jest or vitest report as failed.
    failed_files: u64,
    /// The total that unittest or Pony prints before its result.
    ran: Option<u64>,
    /// Whether go lists each test (`is_verbose`), and whether go printed a package's result (`is_go`).
    is_verbose: bool,
    is_go: bool,
    is_listing_failures: bool,
    failures: Vec<String>,
    language: Option<RunnerLanguage>,
    duration: TimeDelta,
    selection: TestCounts,
}

/// Sums the numbers that come directly before any of `names`.
fn before(line: &str, names: &[&str]) -> u64 {
    let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let named = words.tuple_windows().filter(|(_, name)| names.contains(name));
    named.filter_map(|(number, _)| number.parse::<u32>().ok()).map(u64::from).sum()
}

fn contains_any(line: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| line.contains(sign))
}

fn starts_with_any(line: &str, leads: &[&str]) -> bool {
    leads.iter().any(|lead| line.starts_with(lead))
}

fn after(line: &str, lead: &str) -> Option<u64> {
    line.split_once(lead)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok().map(u64::from)
}

impl Totals {
    fn summary(&mut self, passed: u64, failed: u64) {
        (self.summaries, self.passed, self.failed) =
            (self.summaries + 1, self.passed + passed, self.failed + failed);
    }

    fn read_as(&mut self, language: RunnerLanguage, read: impl FnOnce(&mut Self)) {
        let before = self.summaries;
        read(self);
        if self.summaries > before {
            self.language = Some(language);
        }
    }

    fn counted(&mut self, line: &str) {
        self.summary(before(line, &["passed"]), before(line, &["failed", "timed", "exec"]));
        self.note_selection(line);
    }

    fn note_selection(&mut self, line: &str) {
        self.selection.ran += before(line, &["passed", "failed"]);
        self.selection.skipped += before(line, &["skipped", "ignored", "xfailed", "todo", "pending"]);
        self.selection.filtered += before(line, &["deselected", "filtered"]);
    }

    /// Parses a line from cargo or nextest. nextest indents the cargo output that it quotes, so that is not counted.
    fn cargo(&mut self, line: &str) {
        if line.starts_with("test result: ") {
            self.counted(line);
            self.is_cut_short = false;
        } else if line.trim_start().starts_with("Summary [") && line.contains(" run: ") {
            self.counted(line);
        } else if line.starts_with("running ") && after(line, "running ").is_some() && line.contains(" test")
        {
            self.is_cut_short = true;
        }
        self.has_failed |= line.starts_with("error: ")
            && contains_any(line, &["test failed", "test run failed", "target failed", "targets failed"]);
    }

    fn pytest(&mut self, line: &str) {
        let bare = line.trim_matches(['=', ' ']);
        let (counts, time) = bare.rsplit_once(" in ").unwrap_or_default();
        let seconds = time.split(' ').next().and_then(|time| time.strip_suffix('s'));
        let is_time = seconds.is_some_and(|seconds| seconds.parse::<f64>().is_ok());
        let is_count =
            |part: &str| part.split_once(' ').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        let (errors, judged) =
            (|| before(counts, &["error", "errors"]), || before(counts, &["passed", "failed"]));
        let others =
            || before(counts, &["skipped", "deselected", "xfailed", "xpassed", "warning", "warnings"]);
        let is_list = || counts.split(", ").all(is_count) && errors() + judged() + others() > 0;
        if is_time && (counts == "no tests ran" || is_list()) {
            self.is_broken |= errors() > 0 && judged() == 0;
            self.summary(before(counts, &["passed"]), before(counts, &["failed"]) + errors());
            self.note_selection(counts);
        }
        self.selection.is_incomplete |= line.starts_with('!') && line.contains("stopping after");
        self.is_broken |= line.starts_with('!') && line.contains("during collection");
        self.is_cut_short |=
            line.starts_with('!') && contains_any(line, &["KeyboardInterrupt", "Exit:", "Interrupted:"]);
    }

    fn unittest(&mut self, line: &str) {
        if line.starts_with("Ran ") && line.contains(" test") && line.contains(" in ") {
            self.ran = after(line, "Ran ");
        } else if let Some(ran) =
            self.ran.take_if(|_| starts_with_any(line, &["OK", "FAILED", "NO TESTS RAN"]))
        {
            let line = line.replace("expected failures", "excused");
            let sum = |names: &[&str]| names.iter().filter_map(|name| after(&line, name)).sum::<u64>();
            let failed = sum(&["failures=", "errors=", "successes="]);
            let skipped = sum(&["skipped=", "excused="]);
            self.summary(ran.saturating_sub(failed + skipped), failed);
            self.selection.ran += ran.saturating_sub(skipped);
            self.selection.skipped += skipped;
        }
        self.is_broken |= line.contains("unittest.loader._FailedTest");
    }

    fn jest_or_vitest(&mut self, line: &str) {
        if (line.starts_with("Tests: ") && line.ends_with(" total"))
            || (line.starts_with("Tests  ") && (line.ends_with(')') || line.ends_with("no tests")))
        {
            self.counted(line);
        } else if line.starts_with("Test Suites: ") || line.starts_with("Test Files  ") {
            self.failed_files += before(line, &["failed"]);
        } else if line.starts_with("No tests found") || line.starts_with("No test files found") {
            self.summary(0, 0);
        }
        self.has_failed |= line.starts_with("Errors  ") && before(line, &["error", "errors"]) > 0;
    }

    /// Parses a line from `go test`. Subtests are indented, and are not counted.
    fn go(&mut self, line: &str) {
        self.passed += u64::from(line.starts_with("--- PASS: "));
        self.failed += u64::from(line.starts_with("--- FAIL: "));
        self.selection.ran += u64::from(line.starts_with("--- PASS: ") || line.starts_with("--- FAIL: "));
        self.selection.skipped += u64::from(line.starts_with("--- SKIP: "));
        self.is_verbose |= starts_with_any(line, &["--- PASS: ", "--- SKIP: ", "=== RUN "]);
        // go prints tabs here, but each has already been replaced with four spaces.
        let is_package = |lead: &str| line.starts_with(lead) && line.split_whitespace().count() > 2;
        if is_package("ok      ") || is_package("?       ") || is_package("FAIL    ") {
            self.summary(0, 0);
            self.is_go = true;
            self.selection.filtered += u64::from(line.contains("[no tests to run]"));
            self.has_passed |= line.starts_with("ok") && !line.contains("[no tests to run]");
            self.is_broken |= line.ends_with("[build failed]") || line.ends_with("[setup failed]");
        }
        self.has_failed |= line == "FAIL" || is_package("FAIL    ");
    }

    fn pony(&mut self, line: &str) {
        if let Some(passed) =
            after(line, "---- Passed: ").filter(|passed| line == format!("---- Passed: {passed}"))
        {
            // Pony prints the total first, so the number of failures is known even if the output is truncated.
            let failed = self.ran.take().map_or(0, |ran| ran.saturating_sub(passed));
            self.summary(passed, failed);
            self.selection.ran += passed + failed;
        } else if line.starts_with("---- ") && line.ends_with(" ran.") {
            self.ran = after(line, "---- ");
        }
        self.has_failed |= line.starts_with("**** FAILED: ");
    }

    fn note_failure(&mut self, line: &str) {
        let is_listed = self.is_listing_failures && line.starts_with("    ");
        self.is_listing_failures = is_listed || line == "failures:";
        let is_named = starts_with_any(line.trim_start(), &NAMES_A_FAILURE)
            || (line.starts_with("test ") && line.contains("... FAILED"));
        if (is_listed || is_named) && self.failures.len() < FAILURE_LINES {
            self.failures.push(line.trim().chars().take(200).collect());
        }
    }
}

/// Whether the line only names a passing test. Most lines do, and the summary already counts them.
fn is_a_pass(line: &str) -> bool {
    (line.starts_with("test ") && line.ends_with(" ... ok"))
        || starts_with_any(line.trim_start(), &["✓", "PASS "])
}

/// Parses the duration in a summary line of cargo, pytest, unittest, jest, vitest or go.
fn duration(line: &str) -> Option<TimeDelta> {
    let rest = match line.split(' ').next()? {
        "Time:" | "Duration" | "ok" => line,
        first if first == "Ran" || line.contains(" passed") => line.rsplit_once(" in ")?.1,
        _ => return None,
    };
    let seconds: f32 =
        rest.replace(" s", "s").split_whitespace().find_map(|word| word.strip_suffix('s')?.parse().ok())?;
    TimeDelta::try_milliseconds((seconds.clamp(0.0, 86_400.0) * 1000.0) as i64)
}

/// turbo starts each line with `package:test: `, and pnpm with `package test: `.
fn without_task_prefix(line: &str) -> &str {
    let is_task = |prefix: &str| {
        !prefix.starts_with(' ')
            && prefix.split(' ').count() <= 2
            && (prefix.contains(":test") || prefix.ends_with(" test"))
            && !prefix.contains("::")
    };
    line.split_once(": ").filter(|(prefix, _)| is_task(prefix)).map_or(line, |(_, rest)| rest)
}

/// Counts the lines that say that a program, script or target does not exist.
pub fn count_not_found(output: &str) -> usize {
    let says_so = |line: &str| {
        let speaker = line.split(':').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let is_launcher = ["sh", "bash", "zsh", "env", "timeout"].contains(&speaker);
        contains_any(line, &NOT_FOUND)
            || (is_launcher
                && (line.ends_with(": not found") || line.to_lowercase().contains("no such file")))
            || (speaker.starts_with("python") && line.contains(": No module named"))
            || (line.contains("No rule to make target") && !line.contains("needed by"))
    };
    output.lines().map(sanitize).filter(|line| says_so(line.trim())).count()
}

pub fn read(output: &str) -> Score {
    let mut sums = Totals::default();
    let lines = || output.lines().map(sanitize);
    for line in lines() {
        let line = without_task_prefix(&line);
        if is_a_pass(line) {
            sums.is_listing_failures = false;
            continue;
        }
        let (line, bare) = (line.trim_end(), line.trim());
        sums.read_as(RunnerLanguage::Rust, |sums| sums.cargo(line));
        sums.read_as(RunnerLanguage::Python, |sums| sums.pytest(line));
        sums.read_as(RunnerLanguage::Python, |sums| sums.unittest(line));
        sums.read_as(RunnerLanguage::JavaScript, |sums| sums.jest_or_vitest(bare));
        sums.read_as(RunnerLanguage::Go, |sums| sums.go(line));
        sums.read_as(RunnerLanguage::Pony, |sums| sums.pony(line));
        sums.has_failed |= starts_with_any(bare, &TASK_FAILED);
        sums.duration = sums.duration.max(duration(bare).unwrap_or_default());
        sums.note_failure(line);
        sums.is_broken |= starts_with_any(bare, &BROKEN);
    }
    let is_counted = !sums.is_go || sums.is_verbose;
    let (outcome, passed, failed) = match () {
        () if sums.is_broken || (sums.failed_files > 0 && sums.failed == 0 && sums.summaries > 0) => {
            (TestOutcome::Broken, Some(sums.passed), Some(0))
        }
        () if sums.failed > 0 => (TestOutcome::Failed, is_counted.then_some(sums.passed), Some(sums.failed)),
        () if sums.has_failed || sums.failed_files > 0 => (TestOutcome::Failed, None, None),
        () if sums.summaries == 0 && lines().any(|line| contains_any(&line, &BROKEN_IF_ALONE)) => {
            (TestOutcome::Broken, Some(0), Some(0))
        }
        () if sums.summaries == 0 || sums.is_cut_short => return Score::UNKNOWN,
        () if sums.passed > 0 => (TestOutcome::Passed, Some(sums.passed), Some(0)),
        () if sums.has_passed && !is_counted => (TestOutcome::Passed, None, Some(0)),
        () => (TestOutcome::Empty, Some(0), Some(0)),
    };
    sums.failures.retain(|_| outcome == TestOutcome::Failed);
    let Totals { failures, summaries, language, duration, selection, .. } = sums;
    Score { outcome, passed, failed, failures, summaries, language, duration, selection }
}
