//! Distinguishes a shell script that ran tests from one that only printed or mentioned them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::command_kinds::{
    is_display_only, may_run_tests, may_write, runs_hooks, runs_tests, shows_history,
};
use super::output_origin::{self, OutputOrigin};
use super::runner_output::{self, Reading, Source};
use super::script_shape::ScriptShape;
use super::{runners, test_scopes};
use crate::domain::evidence::activity::{ExitMeaning, Score, TestOutcome, TestRun};
use crate::domain::evidence::test_scope::TestScope;
use crate::domain::prose::is_among;
use crate::domain::timeline::Mark;
use crate::text::shell::{self, ShellCommand};

/// A run keeps only this many characters of its script.
pub const KEPT_SCRIPT: usize = 400;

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

/// Whether the script is worth following to its end, because it may run tests.
pub fn may_test(script: &str) -> bool {
    commands_with_folders(script).0.iter().any(|command| may_run_tests(command) || runs_hooks(command))
}

/// The tests that a project's own test command selects when it runs in `folder`.
///
/// The user chose the command, so one that is no known runner is taken to have run every test once it passes.
pub fn scopes_of(words: &[String], folder: &Path, score: &Score) -> Vec<TestScope> {
    let command = ShellCommand { words: words.to_vec(), ..ShellCommand::default() };
    let known = command.clone().unwrapped().into_iter().filter(runs_tests).collect_vec();
    let scope = |command: &ShellCommand| test_scopes::of(command, &[], folder, score.language.as_deref());
    match scope(&command) {
        _ if !known.is_empty() => known.iter().map(scope).collect(),
        TestScope { suite, language, .. } if score.outcome == TestOutcome::Passed => {
            vec![TestScope {
                suite,
                language,
                is_default_suite: true,
                folder: folder.to_owned(),
                ..TestScope::default()
            }]
        }
        own => vec![own],
    }
}

/// The command without its options that select a folder, such as `-C`.
pub fn without_folder_options(words: &[String]) -> Vec<String> {
    test_scopes::take_folder(words, Path::new("")).1
}

/// Reads the output. A program may be something else than its name says, and print another runner's summary.
fn read(output: &str, source: Source, has_failed: bool) -> Reading {
    let reading = Reading::of(output, source);
    let has_status = source.has_succeeded || has_failed;
    match source.runner.is_some() && has_status && !reading.has_started {
        true => Reading::of(output, Source { runner: None, ..source }),
        false => reading,
    }
}

/// Finds a script's test run. `has_failed` is `None` if its exit status is not known.
///
/// `recorded` is the raw output and is only searched. `output` gives `None` if it is incomplete.
pub fn run_in(
    script: &str,
    has_failed: impl Into<Option<bool>>,
    recorded: &str,
    output: impl FnOnce() -> Option<String>,
) -> Option<TestRun> {
    let status = has_failed.into();
    let has_failed = status == Some(true);
    let has_sign = || runners::may_have_summary(recorded);
    if !has_failed && !runners::is_mentioned_in(script) && !has_sign() {
        return None;
    }
    let (commands, folders) = commands_with_folders(script);
    let known = commands.iter().positions(runs_tests).collect_vec();
    let possible = commands.iter().positions(may_run_tests).collect_vec();
    // A commit's message or diff may hold a summary too.
    let hook = commands.iter().position(runs_hooks).filter(|_| !commands.iter().any(shows_history));
    let other = hook.or_else(|| commands.iter().position(|command| !is_display_only(command)));
    let is_suspect = has_failed && !possible.is_empty();
    // `go test -list` prints the same line as a package that passed.
    let is_go_test =
        |one: &ShellCommand| one.program() == "go" && one.arguments().iter().any(|word| word == "test");
    if known.is_empty() && (other.is_none() || commands.iter().any(is_go_test) || !(is_suspect || has_sign()))
    {
        return None;
    }
    let candidates = if known.is_empty() { &possible } else { &known };
    let tests = if candidates.is_empty() { Vec::from_iter(other) } else { candidates.clone() };
    let shape = ScriptShape::new(script, &commands, &tests)?;
    let (output, source) = (output().unwrap_or_default(), shape.source(status));
    let reading = read(&output, source, has_failed);
    // An agent may keep only the start of a failed command's output, without the summary.
    let is_failed_hook = hook.is_some() && has_failed && reading.has_started;
    let is_certain = !known.is_empty() || reading.score.summaries > 0 || is_failed_hook;
    if !(is_certain || is_suspect) {
        return None;
    }
    let origin = output_origin::origin(&commands, &folders, candidates, !known.is_empty());
    let has_failed_task = reading.failed_tasks.iter().any(|task| shape.other_step(task.as_deref()).is_none());
    let is_not_started = !reading.has_started
        && ((reading.not_found >= tests.len() && !source.has_succeeded)
            || (has_failed && shape.stopped_before_tests(&reading)));
    let is_doubtful_pass = reading.score.outcome == TestOutcome::Passed
        && (has_failed_task
            || (has_failed && shape.ends_with_tests())
            || origin == OutputOrigin::Mixed
            || is_doubtful(&commands, &reading.score));
    let is_unknown = !is_certain
        || origin == OutputOrigin::OtherFile
        || is_doubtful_pass
        || shape.is_partial(&output, &reading, source);
    let is_incomplete = shape.has_incomplete_counts(&output, &reading);
    let language = reading.score.language.clone().filter(|_| tests.len() == 1);
    let mut score = match () {
        () if is_unknown => Score::UNKNOWN,
        () if is_not_started => Score::broken(),
        () => reading.score,
    };
    score.selection.is_incomplete |= is_incomplete;
    let runner = tests.iter().map(|at| commands[*at].words.join(" ")).join("; ");
    let options = test_scopes::options_from_environment(script);
    let scope = |at: &usize| test_scopes::of(&commands[*at], &options, &folders[*at], language.as_deref());
    Some(TestRun {
        command: script.trim().chars().take(KEPT_SCRIPT).collect(),
        runner: runner.chars().take(KEPT_SCRIPT).collect(),
        scopes: tests.iter().map(scope).collect(),
        score,
        exit: match (has_failed || has_failed_task, is_certain) {
            _ if is_not_started => ExitMeaning::NotStarted,
            // A commit can fail for many reasons after its tests have passed.
            (true, _) if is_doubtful_pass && candidates.is_empty() => ExitMeaning::FailedMaybeTests,
            (true, true) => ExitMeaning::Failed,
            (true, false) => ExitMeaning::FailedMaybeTests,
            (false, _) => ExitMeaning::Other,
        },
        writes_before: commands[..tests[0]].iter().any(may_write),
        writes_after: commands[tests[0] + 1..].iter().any(may_write),
        task: None,
        began: Mark::default(),
        at: None,
        offset: 0,
        stale: false,
        is_rewound: false,
    })
}
