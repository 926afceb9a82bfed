//! Finds a test command among those that a session ran, to offer it to the user. No shell will run it.

use std::path::Path;

use crate::domain::evidence::activity::{ExitMeaning, TestRun};
use crate::domain::verification::TestCommand;
use crate::evidence::command_kinds::{may_run_tests, runs_tests};
use crate::evidence::run_location::PlacedRuns;
use crate::evidence::test_scripts;
use crate::text::shell::{self, ShellCommand};

/// The session's latest command among those that select the most tests.
pub fn widest(placed: &PlacedRuns) -> Option<TestCommand> {
    let narrowings = |run: &TestRun| -> usize {
        run.scopes.iter().map(|scope| scope.targets.len() + scope.filters.len() + scope.packages.len()).sum()
    };
    let runs = placed.runs.iter().rev().filter(|run| run.exit != ExitMeaning::NotStarted);
    let commands = runs.filter_map(|run| Some((narrowings(run), command_of(run, &placed.root)?)));
    commands.min_by_key(|(narrowings, _)| *narrowings).map(|(_, command)| command)
}

fn command_of(run: &TestRun, root: &Path) -> Option<TestCommand> {
    let [scope] = &run.scopes[..] else { return None };
    let script = Some(&run.command).filter(|script| script.chars().count() < test_scripts::KEPT_SCRIPT)?;
    let commands: Vec<ShellCommand> =
        shell::commands(script).into_iter().flat_map(ShellCommand::unwrapped).collect();
    let at = commands.iter().position(runs_tests).or_else(|| commands.iter().position(may_run_tests))?;
    let mut words = commands[at].words.clone();
    // Only a shell gives these a meaning, and an option that names a folder is already part of the scope.
    let needs_shell = |word: &String| {
        word.contains(['$', '`'])
            || (word.contains('*')
                && !["'", "\""].iter().any(|quote| script.contains(&format!("{word}{quote}"))))
    };
    let tokens = shlex::split(script)?;
    let before = &tokens[..tokens
        .windows(words.len())
        .rposition(|window| window == words)
        .or_else(|| tokens.iter().rposition(|token| *token == words[0]))?];
    let assignments = before.iter().filter(|token| regex::regex!(r"^[A-Za-z_]\w*=").is_match(token));
    if words.iter().chain(assignments.clone()).any(needs_shell) {
        return None;
    }
    let variables = assignments.filter_map(|token| token.trim_end_matches(';').split_once('='));
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let sourced = commands[..at].iter().filter(|command| matches!(command.program(), "source" | "."));
    if let Some(bin) =
        sourced.filter_map(|command| command.arguments().first()?.strip_suffix("activate")).next_back()
        && !words[0].contains('/')
        && regex::regex!(r"^(python[\d.]*|pytest|tox|nox)$").is_match(&words[0])
    {
        words[0] = format!("{bin}{}", words[0]);
    }
    let words = crate::evidence::test_scripts::without_folder_options(&words);
    Some(TestCommand { folder: scope.folder.strip_prefix(root).ok()?.to_owned(), variables, words })
}
