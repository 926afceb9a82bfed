//! Builds the agents' prompts, which add context and limits to the user's own prompt.

use itertools::Itertools;

use super::spec::CycleSpec;
use crate::domain::cycle::Scenario;
use crate::evidence::test_matching::{similarity, words};
use crate::text::escape::{inert, sanitize};

/// A prompt quotes `LINES` lines from each end of a failure's output, and `WIDTH` characters of each line.
const LINES: usize = 60;
const WIDTH: usize = 400;
const SIMILAR_SCENARIOS: usize = 3;

/// A test that does not pass, and what it printed.
pub struct TestFailure {
    pub scenario: String,
    pub command: String,
    pub summary: String,
    pub output: String,
}

pub fn excerpt(output: &str, each_end: usize) -> String {
    let mut lines: Vec<String> =
        output.trim().lines().map(|line| sanitize(line).chars().take(WIDTH).collect()).collect();
    if lines.len() > 2 * each_end {
        lines.splice(each_end..lines.len() - each_end, ["…".to_owned()]);
    }
    lines.join("\n")
}

fn limits(spec: &CycleSpec) -> String {
    let paths = (!spec.off_limits.is_empty())
        .then(|| format!("\n- Change nothing in {}.", spec.off_limits.join(", ")));
    format!(
        "Limits:{}\n- Do not skip, remove or loosen a test, or add a wait to one.\n- Do not commit. The tests are run again when you have finished.",
        paths.unwrap_or_default()
    )
}

pub fn green(
    spec: &CycleSpec,
    task: &str,
    scenario: &str,
    failure: &TestFailure,
    reached: &[Scenario],
) -> String {
    let likeness = |one: &Scenario| similarity(&words(&one.name), &words(scenario));
    let passing = reached.iter().rev().filter(|one| one.outcome.is_green() && one.name != failure.scenario);
    let ranked = passing.sorted_by(|one, other| likeness(other).total_cmp(&likeness(one)));
    let similar: String = ranked.take(SIMILAR_SCENARIOS).map(|one| format!("\n- {}", one.name)).collect();
    let parts = [
        Some(task.to_owned()),
        (failure.scenario != scenario).then(|| {
            format!("It passes now, but the last attempt broke {}. Both must pass.", failure.scenario)
        }),
        Some(format!(
            "`{}` gives:\n\n```\n{}\n```",
            failure.command,
            inert(&excerpt(&failure.output, LINES))
        )),
        Some(limits(spec)),
        (!similar.is_empty()).then(|| format!("These are like it, and pass already:{similar}")),
    ];
    parts.into_iter().flatten().join("\n\n")
}

pub fn refactor(spec: &CycleSpec, task: &str) -> String {
    format!(
        "{task}\n\n`git diff --cached` shows the change. Every test that passes must still pass, or all that you did is taken back.\n\n{}",
        limits(spec)
    )
}
