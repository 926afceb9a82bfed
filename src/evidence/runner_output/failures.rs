//! Collects the names of failed tests, and what each printed.

use itertools::Itertools;

use super::streams::{Sign, Stream};
use crate::domain::evidence::activity::FailedTest;
use crate::evidence::runners::{Meaning, OutputPosition, Runner};

const TESTS: usize = 200;
const LINE_CHARACTERS: usize = 200;
const LINES_PER_TEST: usize = 40;
/// The limit on the output of all tests of one run. The tests beyond it keep only their names.
const OUTPUT_BYTES: usize = 16_000;

fn shortened(line: &str) -> String {
    line.chars().take(LINE_CHARACTERS).collect()
}

/// Whether two names mean one test. A runner may leave out the file in one place, or use another separator.
fn is_same_test(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.replace("::", "."));
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    long.strip_suffix(&short).is_some_and(|rest| rest.is_empty() || rest.ends_with(".py."))
}

/// The lines between a sign and its neighbours that are its test's output.
fn output(stream: &Stream<'_>, at: usize) -> String {
    let sign = &stream.signs[at];
    let position = if sign.meaning == Meaning::OutputOf {
        Some(OutputPosition::After)
    } else {
        sign.runner.failure_output
    };
    // A line with a failed subtest is part of its parent's output.
    let is_border = |other: &&Sign| {
        let is_nested = other.meaning == Meaning::Failed && stream.lines[other.line].starts_with(' ');
        other.line != sign.line
            && other.is_of(sign.runner)
            && other.meaning != Meaning::BrokenIfAlone
            && !is_nested
    };
    let previous = stream.signs[..at].iter().rfind(is_border);
    let next = stream.signs[at..].iter().find(is_border).map_or(stream.lines.len(), |next| next.line);
    let before = &stream.lines[previous.map_or(0, |previous| previous.line + 1)..sign.line];
    let (before, after) =
        (&before[before.len().saturating_sub(LINES_PER_TEST)..], &stream.lines[sign.line + 1..next]);
    let follows_start =
        previous.is_some_and(|sign| matches!(sign.meaning, Meaning::Start | Meaning::Heading));
    let parts = match position {
        None => [&[][..], &[]],
        Some(OutputPosition::Before) => [before, &[]],
        Some(OutputPosition::Around) if follows_start => [before, after],
        Some(OutputPosition::After | OutputPosition::Around) => [&[], after],
    };
    let lines = parts.into_iter().flatten().skip_while(|line| line.is_empty()).take(LINES_PER_TEST);
    lines.map(|line| shortened(line)).join("\n").trim_end_matches(['\n', '-', '=']).to_owned()
}

fn of_runner(stream: &Stream<'_>, runner: &Runner, tests: &mut Vec<FailedTest>) {
    let with = |meaning: Meaning| {
        let signs = stream.signs.iter().enumerate();
        let signs = signs.filter(move |(_, sign)| sign.meaning == meaning && sign.is_of(runner));
        signs
            .filter_map(|(at, sign)| Some((at, sign.meaning, shortened(sign.name.as_ref()?))))
            .take(2 * TESTS)
    };
    let lists = stream.signs.iter().filter(|sign| sign.meaning == Meaning::FailureList && sign.is_of(runner));
    let listed =
        lists.flat_map(|list| stream.lines[list.line + 1..].iter().take_while(|line| line.starts_with(' ')));
    let (first, room) = (tests.len(), TESTS - tests.len());
    let without_output = |line: &&str| FailedTest { name: shortened(line.trim()), output: String::new() };
    tests.extend(listed.unique().take(room).map(without_output));
    // A passing test's output may be shown too, so a heading names a failure only where nothing else does.
    let has_names = tests.len() > first || with(Meaning::FailedTest).next().is_some();
    for (at, meaning, name) in with(Meaning::FailedTest).chain(with(Meaning::OutputOf)) {
        let has_room = tests.len() < TESTS;
        match tests[first..].iter_mut().find(|test| is_same_test(&test.name, &name)) {
            Some(test) if test.output.is_empty() => test.output = output(stream, at),
            None if has_room && (meaning == Meaning::FailedTest || !has_names) => {
                tests.push(FailedTest { name, output: output(stream, at) })
            }
            _ => {}
        }
    }
}

/// `failing` has each runner that reported a failure, with its stream.
pub fn collect<'a>(failing: impl Iterator<Item = (&'a Stream<'a>, &'a Runner)>) -> Vec<FailedTest> {
    let mut tests = Vec::new();
    failing.for_each(|(stream, runner)| of_runner(stream, runner, &mut tests));
    let mut room = OUTPUT_BYTES;
    for test in &mut tests {
        test.output = test.output[..test.output.floor_char_boundary(room)].to_owned();
        room -= test.output.len();
    }
    tests
}
