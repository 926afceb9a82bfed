//! Distinguishes a shell script that ran tests from one that only printed or mentioned them.

use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;
use memchr::memmem::Finder;

use super::commands::{is_display_only, may_run_tests, may_write, runs_tests};
use super::output_origin::{self, OutputOrigin};
use super::runner_output::{self, SUMMARY_MARKERS};
use super::test_scopes;
use crate::domain::evidence::activity::{ExitMeaning, Score, TestOutcome, TestRun};
use crate::domain::evidence::test_scope::RunnerLanguage;
use crate::domain::prose::is_among;
use crate::domain::session::event::Mark;
use crate::text::shell::{self, ShellCommand};

/// A script that succeeded is parsed only if it contains one of these strings, or its output has a summary.
const HINTS: [&str; 9] = ["test", "jest", "cargo t", "npm t", "tox", "nox", "mocha", "rspec", "phpunit"];
/// These commands are assumed not to fail, so a script that ends with them failed in an earlier command.
const NEVER_FAIL: &str = "echo printf tail head tee cat true";

/// Returns the script's commands, and the folder in which each runs, relative to the script's starting folder.
fn commands_with_folders(script: &str) -> (Vec<ShellCommand>, Vec<PathBuf>) {
    let (mut commands, mut folders) = (Vec::new(), Vec::new());
    // Each `cd` that is still in effect, with the subshells that it ran in.
    let mut moves: Vec<(Vec<usize>, PathBuf)> = Vec::new();
    for mut outer in shell::commands(script) {
        let mut by_env = PathBuf::new();
        if outer.program() == "env" {
            (by_env, outer.words) = test_scopes::take_folder(&outer.words, &by_env);
        }
        for command in outer.unwrapped() {
            while moves.pop_if(|(subshells, _)| !command.subshells.starts_with(subshells)).is_some() {}
            let folder = moves.last().map(|(_, folder)| folder.clone()).unwrap_or_default();
            match command.program() {
                "cd" | "pushd" => {
                    let path = command.arguments().iter().rfind(|word| !is_among("-P -L --", word));
                    let previous =
                        || moves.iter().rev().nth(1).map(|(_, folder)| folder.clone()).unwrap_or_default();
                    let next = match path.map_or("~", String::as_str) {
                        "-" if !moves.is_empty() => previous(),
                        path => test_scopes::enter(&folder, path),
                    };
                    moves.push((command.subshells.clone(), next));
                }
                "popd" => drop(moves.pop()),
                _ => {}
            }
            folders.push(folder.join(&by_env));
            commands.push(command);
        }
    }
    (commands, folders)
}

/// Whether the command is a filter that keeps lines about passes and may drop lines about failures.
fn hides_failures(command: &ShellCommand, is_cargo: bool) -> bool {
    let words = command.arguments().join(" ").to_lowercase();
    let shows_them = words.contains("fail")
        || (is_cargo && !words.contains("ok") && (words.contains("result") || words.contains("passed")));
    let selects = match command.program() {
        "grep" | "rg" => !command.arguments().iter().any(|word| word.starts_with("-v")),
        program => program == "awk" || (program == "sed" && words.starts_with("-n")),
    };
    selects && !shows_them && (words.contains("ok") || words.contains("pass") || command.program() == "sed")
}

/// Whether `program`, which is `head` or `tail`, may have dropped lines of the output.
fn is_cut_by(program: &str, commands: &[ShellCommand], output: &str) -> bool {
    let kept = |command: &ShellCommand| {
        let mut arguments = command.arguments().iter();
        arguments.find_map(|word| word.trim_start_matches(['-', 'n']).parse().ok()).unwrap_or(10)
    };
    commands.iter().any(|command| command.program() == program && output.lines().count() + 1 >= kept(command))
}

/// Whether the counts may cover only some of the selected tests.
fn has_incomplete_counts(commands: &[ShellCommand], output: &str, score: &Score) -> bool {
    let has_many_summaries =
        score.summaries > 1 || score.language == Some(RunnerLanguage::Go) || output.contains("test result: ");
    let stops_early = |word: &String| {
        is_among("-x -f --failfast -failfast --bail", word.split('=').next().unwrap_or_default())
    };
    let mut options = commands.iter().filter(|command| runs_tests(command)).flat_map(ShellCommand::arguments);
    (has_many_summaries && is_cut_by("tail", commands, output))
        || (score.outcome == TestOutcome::Failed && options.any(stops_early))
}

/// Whether truncation, a filter or `head` may have hidden a later summary, or `tail` left only the doc tests' summary.
fn is_partial(commands: &[ShellCommand], output: &str, score: &Score) -> bool {
    let is_cut = |program: &str| is_cut_by(program, commands, output);
    match score.outcome {
        // Claude Code keeps only the start of a long output when its command fails.
        TestOutcome::Passed | TestOutcome::Empty if output.contains(" characters truncated]") => true,
        TestOutcome::Passed if output.contains("test result: ") || score.passed.is_none() => {
            is_cut("head") || commands.iter().any(|command| hides_failures(command, score.passed.is_some()))
        }
        TestOutcome::Empty => is_cut("tail") && output.contains("Doc-tests"),
        _ => false,
    }
}

/// Whether the summary may come from something other than the script's own test commands.
fn is_doubtful(commands: &[ShellCommand], score: &Score) -> bool {
    let known = commands.iter().filter(|command| runs_tests(command)).count();
    let printing = commands.iter().filter(|command| matches!(command.program(), "echo" | "printf"));
    let documents =
        commands.iter().filter(|command| command.output.is_none()).flat_map(|command| &command.input);
    let is_echoed_summary = printing
        .flat_map(ShellCommand::arguments)
        .chain(documents)
        .any(|text| runner_output::read(&text.replace("\\n", "\n")).outcome == TestOutcome::Passed);
    is_echoed_summary || score.summaries < known
}

/// Finds a script's test run. `recorded` is the raw output and is only searched. `output` gives `None` if incomplete.
pub fn run_in(
    script: &str,
    has_failed: bool,
    recorded: &str,
    output: impl FnOnce() -> Option<String>,
) -> Option<TestRun> {
    static FINDERS: LazyLock<[Finder<'_>; SUMMARY_MARKERS.len()]> =
        LazyLock::new(|| SUMMARY_MARKERS.map(Finder::new));
    let has_sign = || FINDERS.iter().any(|sign| sign.find(recorded.as_bytes()).is_some());
    if !has_failed && !HINTS.iter().any(|word| script.contains(word)) && !has_sign() {
        return None;
    }
    let (commands, folders) = commands_with_folders(script);
    let known = commands.iter().positions(runs_tests).collect_vec();
    let possible = commands.iter().positions(may_run_tests).collect_vec();
    let is_suspect = has_failed && !possible.is_empty();
    let other = commands.iter().position(|command| !is_display_only(command))?;
    let output = (!known.is_empty() || is_suspect || has_sign()).then(output)?;
    let mut score = output.as_deref().map_or(Score::UNKNOWN, runner_output::read);
    let is_certain = !known.is_empty() || score.summaries > 0;
    // `go test -list` prints the same line as a package that passed.
    let is_go_test =
        |one: &ShellCommand| one.program() == "go" && one.arguments().iter().any(|word| word == "test");
    let only_lists = known.is_empty() && commands.iter().any(is_go_test);
    if only_lists || !(is_certain || is_suspect) {
        return None;
    }
    let candidates = if known.is_empty() { &possible } else { &known };
    let origin = output_origin::origin(&commands, &folders, candidates, !known.is_empty());
    let tests = [known, possible.clone(), vec![other]].into_iter().find(|found| !found.is_empty())?;
    let (first, last) = (*tests.first()?, *tests.last().max(possible.last())?);
    let tests_failed =
        has_failed && commands[last + 1..].iter().all(|command| is_among(NEVER_FAIL, command.program()));
    let language = score.language.filter(|_| tests.len() == 1);
    let output = output.unwrap_or_default();
    let is_not_started = (has_failed || score.outcome == TestOutcome::Broken)
        && score.summaries == 0
        && runner_output::count_not_found(&output) >= tests.len();
    score.selection.is_incomplete |= has_incomplete_counts(&commands, &output, &score);
    if !is_certain
        || origin == OutputOrigin::OtherFile
        || (score.outcome == TestOutcome::Passed
            && (tests_failed || origin == OutputOrigin::Mixed || is_doubtful(&commands, &score)))
        || is_partial(&commands, &output, &score)
    {
        score = Score::UNKNOWN;
    }
    let runner = tests.iter().map(|at| commands[*at].words.join(" ")).join("; ");
    let options = test_scopes::options_from_environment(script);
    let scope = |at: &usize| test_scopes::of(&commands[*at], &options, &folders[*at], language);
    Some(TestRun {
        command: script.trim().chars().take(400).collect(),
        runner: runner.chars().take(400).collect(),
        scopes: tests.iter().map(scope).collect(),
        score,
        exit: match (has_failed, is_certain) {
            _ if is_not_started => ExitMeaning::NotStarted,
            (true, true) => ExitMeaning::Failed,
            (true, false) => ExitMeaning::FailedMaybeTests,
            (false, _) => ExitMeaning::Other,
        },
        writes_before: commands[..first].iter().any(may_write),
        writes_after: commands[first + 1..].iter().any(may_write),
        began: Mark::default(),
        at: None,
        offset: 0,
        stale: false,
    })
}
