//! Loads what each test runner prints from `runners.toml`, and matches lines against it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use regex::{Captures, Regex, RegexSet};
use serde::Deserialize;

use super::languages::Pattern;

static TABLE: LazyLock<Vec<Runner>> = LazyLock::new(|| {
    // Unicode's digits would make every pattern slower to compile.
    let text = include_str!("runners.toml").replace(r"\d", "[0-9]");
    let table: BTreeMap<String, Runner> = toml::from_str(&text).expect("a test reads the table");
    table.into_iter().map(|(name, runner)| Runner { name, ..runner }).collect()
});

/// A runner, with the first argument that its program needs to start it.
type Start = (Option<&'static str>, &'static Runner);

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<Start>>> = LazyLock::new(|| {
    let commands =
        TABLE.iter().flat_map(|runner| runner.commands.iter().map(move |command| (command, runner)));
    commands
        .map(|(command, runner)| match command.split_once(' ') {
            Some((program, argument)) => (program, (Some(argument), runner)),
            None => (&**command, (None, runner)),
        })
        .into_group_map()
});

/// What a line says. `runners.toml` describes each. A line with several meanings has them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    Start,
    Task,
    Heading,
    OutputOf,
    FailureList,
    FailedTest,
    FailedFile,
    Counts,
    Passed,
    Failed,
    Broken,
    BrokenIfAlone,
    NotFound,
    FailedTask,
    Interrupted,
    StoppedAtFailure,
    End,
    Summary,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputPosition {
    Before,
    After,
    Around,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Runner {
    #[serde(skip)]
    pub name: String,
    pub language: Option<String>,
    commands: Vec<String>,
    summary_marks: Vec<String>,
    marks: Vec<String>,
    pub one_summary: bool,
    pub repeats_start: bool,
    pub needs_start: bool,
    pub includes: Option<String>,
    pub header: Option<Pattern>,
    pub failure_output: Option<OutputPosition>,
    pub prefix: Option<Pattern>,
    #[serde(flatten)]
    lines: BTreeMap<Meaning, Vec<Pattern>>,
    #[serde(skip)]
    any_line: OnceLock<RegexSet>,
}

impl Runner {
    pub fn all() -> &'static [Self] {
        &TABLE
    }

    /// The runner that `program` is when its first argument is `first`.
    pub fn started_by(program: &str, first: Option<&str>) -> Option<&'static Self> {
        let mut commands = BY_PROGRAM.get(program)?.iter();
        commands.find(|(argument, _)| argument.is_none() || *argument == first).map(|(_, runner)| *runner)
    }

    /// The runners that `program` can start.
    pub fn of_program(program: &str) -> impl Iterator<Item = &'static Self> {
        BY_PROGRAM.get(program).into_iter().flatten().map(|(_, runner)| *runner)
    }

    pub fn is_marked_in(&self, output: &str) -> bool {
        self.marks.iter().any(|mark| output.contains(mark))
    }

    fn patterns(&self) -> impl Iterator<Item = (Meaning, &Pattern)> {
        self.lines.iter().flat_map(|(meaning, patterns)| patterns.iter().map(|pattern| (*meaning, pattern)))
    }

    /// The meanings of a line, each with what its pattern captured by name.
    pub fn read<'a>(&'a self, line: &'a str) -> Vec<(Meaning, Vec<(&'a str, &'a str)>)> {
        let any_line = self.any_line.get_or_init(|| {
            RegexSet::new(self.patterns().map(|(_, pattern)| pattern.source()))
                .expect("a test compiles the table")
        });
        if !any_line.is_match(line) {
            return Vec::new();
        }
        let named = |pattern: &'a Pattern, found: Captures<'a>| {
            let names = pattern.capture_names().flatten();
            names.filter_map(|name| Some((name, found.name(name)?.as_str()))).collect()
        };
        let captures = |pattern: &'a Pattern| {
            let found = pattern.source().contains("(?<").then(|| pattern.captures(line)).flatten();
            found.map(|found| named(pattern, found)).unwrap_or_default()
        };
        let matches = any_line.matches(line);
        let matched = self.patterns().enumerate().filter(|(at, _)| matches.matched(*at));
        matched.map(|(_, (meaning, pattern))| (meaning, captures(pattern))).collect()
    }
}

fn any_of<'a>(strings: impl Iterator<Item = &'a str>) -> Regex {
    Regex::new(&strings.unique().map(regex::escape).join("|")).expect("escaped strings are a valid pattern")
}

/// Whether the output may have a summary. This is much quicker than reading it, and works on JSON text too.
pub fn may_have_summary(output: &str) -> bool {
    static MARKS: LazyLock<Regex> =
        LazyLock::new(|| any_of(TABLE.iter().flat_map(|runner| &runner.summary_marks).map(String::as_str)));
    MARKS.is_match(output)
}

/// Whether a script mentions tests or a runner.
pub fn is_mentioned_in(script: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let commands = TABLE.iter().flat_map(|runner| &runner.commands).map(String::as_str);
        any_of(commands.filter(|command| !command.contains("test")).chain(["test", "npm t"]))
    });
    WORDS.is_match(script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_captures_only_known_names() {
        let known = "passed failed skipped filtered total miscounted counts progress seconds millis name";
        for runner in Runner::all() {
            let others = runner.header.iter().chain(&runner.prefix);
            for pattern in runner.patterns().map(|(_, pattern)| pattern).chain(others) {
                for name in pattern.capture_names().flatten() {
                    let name = name.trim_end_matches(char::is_numeric);
                    assert!(known.split(' ').contains(&name), "{}: {name}", runner.name);
                }
            }
            assert!(runner.includes.iter().all(|name| TABLE.iter().any(|other| other.name == *name)));
        }
    }
}
