//! What a script's structure says about its test commands: whose exit status it has, and what may be hidden.

use itertools::Itertools;

use super::command_kinds::{invocation, may_run_tests, repeats_a_command, runner_of};
use super::line_filters::{EDITORS, GREPS, keeps_lines_whole};
use super::runner_output::{Reading, Source};
use super::runners::is_mentioned_in;
use crate::domain::evidence::activity::TestOutcome;
use crate::domain::prose::is_among;
use crate::text::shell::{Joint, ShellCommand};

/// These commands are assumed not to fail, so a script that ends with them failed in an earlier command.
const NEVER_FAIL: &str = "echo printf tail head tee cat true";
const FILE_READERS: &str = "cat head tail grep rg sed awk";
/// Claude Code and Codex put one of these where they leave out part of a long output.
const TRUNCATION_NOTICES: [&str; 4] =
    [" characters truncated]", " lines truncated]", " tokens truncated", " chars truncated"];

/// An agent trims the blank lines around an output, so one that was cut may be this much shorter than the limit.
const TRIMMED_LINES: usize = 4;
/// These patterns keep go's failed tests, but not a package that did not build or that crashed.
const FAILED_TESTS_ONLY: [&str; 3] = ["--- fail", "--- (fail|pass)", "--- (pass|fail)"];

pub struct ScriptShape<'a> {
    script: &'a str,
    commands: &'a [ShellCommand],
    /// The indexes of the test commands, and of the first and last of them.
    tests: &'a [usize],
    first: usize,
    last: usize,
}

impl<'a> ScriptShape<'a> {
    pub fn new(script: &'a str, commands: &'a [ShellCommand], tests: &'a [usize]) -> Option<Self> {
        Some(Self { script, commands, tests, first: *tests.first()?, last: *tests.last()? })
    }

    /// Whether the script has a loop, a function or a program such as `xargs`, so that one command may run many times.
    fn may_repeat(&self) -> bool {
        let mut words = self.script.split(|c: char| c.is_whitespace() || c == ';');
        words.any(|word| is_among("done function", word) || word.contains("()"))
            || self.commands.iter().enumerate().any(|(at, command)| {
                repeats_a_command(command)
                    && (self.tests.contains(&at) || is_mentioned_in(&command.words.join(" ")))
            })
    }

    /// Whether the script may have stopped its tests early, with nothing left in the output to tell of it.
    ///
    /// On an interrupt, a runner prints an ordinary summary of the tests so far. The default signal ends it without
    /// one, which shows only if that runner was to print the only summary.
    fn may_stop_tests(&self, is_one_summary: bool) -> bool {
        let words = self.script.split(|c: char| c.is_whitespace() || ";&|('\"/".contains(c));
        let words = words.filter(|word| !word.is_empty()).collect_vec();
        let is_option = |word: &str| word.starts_with(|c: char| "-$".contains(c) || c.is_ascii_digit());
        let is_interrupt = |word: &String| word == "-2" || word.to_uppercase().ends_with("INT");
        let limits = words.iter().positions(|word| is_among("timeout gtimeout", word));
        let stops = |at: usize| {
            let mut options = words[at + 1..].iter().take_while(|word| is_option(word));
            options.any(|word| !is_one_summary || word.starts_with("-s") || word.starts_with("--s"))
        };
        limits.into_iter().any(stops)
            || self.commands[self.first..].iter().any(|command| {
                is_among("kill pkill killall", command.program())
                    && command.arguments().iter().any(is_interrupt)
            })
    }

    pub fn source(&self, has_failed: Option<bool>) -> Source {
        let is_alone = self.tests.len() == 1
            && !self.may_repeat()
            && self.commands.iter().positions(may_run_tests).all(|at| at == self.first);
        let passes_status_on = !self.may_repeat()
            && !self.script.trim_end().ends_with('&')
            && self.commands[self.first].joint != Joint::Condition
            && self.commands[self.first + 1..].iter().all(|command| command.joint == Joint::And);
        Source {
            runner: runner_of(&self.commands[self.first]).filter(|_| is_alone),
            has_succeeded: has_failed == Some(false) && passes_status_on,
        }
    }

    /// Whether only commands that never fail come after the last one that may run tests.
    pub fn ends_with_tests(&self) -> bool {
        let last = self.commands.iter().rposition(may_run_tests).unwrap_or(0).max(self.last);
        self.commands[last + 1..].iter().all(|command| is_among(NEVER_FAIL, command.program()))
    }

    /// The command that runs this task, if it is no test command. `lint:go` is taken for a part of `lint`.
    pub fn other_step(&self, task: Option<&str>) -> Option<usize> {
        let task = task?;
        let names = |at: &usize| {
            let mut arguments = self.commands[*at].arguments().iter();
            arguments.any(|word| word == task || task.split(':').next() == Some(word))
        };
        (0..self.commands.len()).find(names).filter(|_| !self.tests.iter().any(names))
    }

    /// Whether the script, which failed, stopped at a step before its tests.
    pub fn stopped_before_tests(&self, reading: &Reading) -> bool {
        let guards = |step: usize| {
            step < self.first
                && self.commands[step + 1..=self.first].iter().all(|next| next.joint == Joint::And)
        };
        // The status of a pipeline is that of its last command, so the tests cannot have made this script fail.
        let hides_status = self.commands.get(self.last + 1).is_some_and(|next| next.joint == Joint::Pipe)
            && self.tests.len() == 1
            && self.ends_with_tests()
            && !self.script.contains("pipefail");
        reading.failed_tasks.iter().filter_map(|task| self.other_step(task.as_deref())).any(guards)
            || (hides_status && self.first.checked_sub(1).is_some_and(guards))
    }

    /// The commands that the tests' output may have gone through.
    fn filters(&self) -> impl Iterator<Item = &ShellCommand> {
        let has_groups = self.may_repeat() || self.script.contains('}');
        let filters_another = move |at: usize| {
            let start =
                self.commands[..=at].iter().rposition(|command| command.joint != Joint::Pipe).unwrap_or(0);
            let source = &self.commands[start];
            !has_groups
                && source.subshells == self.commands[at].subshells
                && !self.tests.iter().any(|test| (start..=at).contains(test))
                && !is_among(FILE_READERS, source.program())
        };
        (self.first + 1..self.commands.len())
            .filter(move |at| !filters_another(*at))
            .map(|at| &self.commands[at])
    }

    /// Whether a filter may have changed the text within the lines that the tests printed.
    fn may_change_lines(&self) -> bool {
        let is_saved =
            self.commands[self.first..].iter().any(|one| one.output.is_some() || one.program() == "tee");
        let shows_saved = |program: &str| {
            is_saved && (program == "tail" || is_among(GREPS, program) || is_among(EDITORS, program))
        };
        self.filters().any(|command| {
            (command.joint == Joint::Pipe || shows_saved(command.program()))
                && !self.tests.iter().any(|at| std::ptr::eq(command, &self.commands[*at]))
                && !keeps_lines_whole(command)
        })
    }

    /// Whether `program`, which is `head` or `tail`, may have dropped lines of the output.
    fn is_cut_by(&self, program: &str, output: &str) -> bool {
        let kept = |command: &ShellCommand| {
            let mut arguments = command.arguments().iter();
            arguments.find_map(|word| word.trim_start_matches(['-', 'n']).parse().ok()).unwrap_or(10)
        };
        let counts_bytes =
            |command: &ShellCommand| command.arguments().iter().any(|word| word.starts_with("-c"));
        let mut cutters = self.filters().filter(|command| command.program() == program);
        cutters
            .any(|command| counts_bytes(command) || output.lines().count() + TRIMMED_LINES >= kept(command))
    }

    /// The lower-case arguments of each filter that may drop lines about failures.
    fn selections(&self) -> impl Iterator<Item = String> {
        self.filters().filter_map(|command| {
            let words = command.arguments().join(" ").to_lowercase();
            let words = FAILED_TESTS_ONLY.iter().fold(words, |words, pattern| words.replace(pattern, ""));
            let is_inverted = command.arguments().iter().any(|word| word.starts_with("-v"));
            let may_drop = match command.program() {
                program if is_among(GREPS, program) => is_inverted == words.contains("fail"),
                program => {
                    (program == "awk" || (program == "sed" && words.starts_with("-n")))
                        && !words.contains("fail")
                }
            };
            may_drop.then_some(words)
        })
    }

    /// Whether a filter may have kept the lines about passes and dropped those about failures.
    fn hides_failures(&self, reading: &Reading) -> bool {
        self.selections().any(|words| {
            let keeps_summaries = reading.is_single || words.contains("result") || words.contains("passed");
            !reading.states_failures || reading.lacks_header || !keeps_summaries || words.contains("ok")
        })
    }

    /// Whether a failure may be followed by passes, with nothing at the end of the output to tell of it.
    fn may_end_well_after_failure(&self) -> bool {
        let runs_each_package = |at: &usize| {
            let (program, arguments) = invocation(&self.commands[*at]);
            let options = if program == "bun" { "--filter -F --workspaces" } else { "--workspaces -ws" };
            arguments.iter().any(|word| is_among(options, word.split('=').next().unwrap_or_default()))
        };
        self.may_repeat() || self.tests.iter().any(runs_each_package)
    }

    /// Whether a failure, or a test of a run that looks empty, may be in a part of the output that is missing.
    pub fn is_partial(&self, output: &str, reading: &Reading, source: Source) -> bool {
        let is_whole_anyway = source.has_succeeded || (source.runner.is_some() && reading.is_single);
        let is_truncated =
            || !is_whole_anyway && TRUNCATION_NOTICES.iter().any(|notice| output.contains(notice));
        let has_lost_start = || self.is_cut_by("tail", output);
        let is_unconfirmed =
            || !source.has_succeeded && (self.may_change_lines() || self.may_stop_tests(is_whole_anyway));
        let has_lost_lines = || {
            is_truncated()
                || is_unconfirmed()
                || self.is_cut_by("head", output)
                || self.hides_failures(reading)
        };
        match reading.score.outcome {
            TestOutcome::Passed => {
                has_lost_lines()
                    || (has_lost_start() && (reading.lacks_header || self.may_end_well_after_failure()))
            }
            TestOutcome::Empty => has_lost_lines() || (has_lost_start() && !reading.is_single),
            TestOutcome::Failed | TestOutcome::Broken | TestOutcome::Unknown => false,
        }
    }

    /// Whether the counts may cover only some of the selected tests.
    pub fn has_incomplete_counts(&self, output: &str, reading: &Reading) -> bool {
        let stops_early = |word: &String| {
            is_among("-x -f --failfast -failfast --bail", word.split('=').next().unwrap_or_default())
        };
        let mut options = self.tests.iter().flat_map(|at| self.commands[*at].arguments());
        (!reading.is_single && self.is_cut_by("tail", output))
            || (reading.score.outcome == TestOutcome::Failed && options.any(stops_early))
    }
}
