//! A seeded random walk over the real engine, store and screens.
//!
//! `OSTLER_STEPS` sets the minimum number of steps, and `OSTLER_SEED` the first seed.

mod actor;
mod agent_actions;
mod coverage;
mod files;
mod rules;
mod steps;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::rng::number_from_env;
use coverage::Coverage;
use steps::Step;
use walk::Walk;

const LENGTH: usize = 400;
/// After this many walks, anything that has not been reached counts as unreachable.
const WALKS: u64 = 150;

/// Runs the steps. Returns the panic message if a rule is broken or the code panics.
fn failure_in(steps: &[Step], coverage: &mut Coverage) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(|| Walk::new(coverage).take(steps))).err()?;
    Some(
        panic
            .downcast_ref::<String>()
            .cloned()
            .or(panic.downcast_ref::<&str>().map(ToString::to_string))
            .unwrap_or_default(),
    )
}

/// Removes ever smaller ranges of steps, and keeps each removal after which the walk still fails.
fn shrink(mut steps: Vec<Step>, fails: impl Fn(&[Step]) -> bool) -> Vec<Step> {
    let mut size = steps.len();
    while size > 1 {
        size = size.div_ceil(2);
        for start in (0..steps.len()).step_by(size).rev() {
            let shorter = [&steps[..start], &steps[steps.len().min(start + size)..]].concat();
            steps = if fails(&shorter) { shorter } else { steps };
        }
    }
    steps
}

#[test]
fn the_rules_always_hold_and_everything_is_reached() {
    let (first, least, mut coverage) = (
        number_from_env("OSTLER_SEED").unwrap_or(1),
        number_from_env("OSTLER_STEPS").unwrap_or(0),
        Coverage::default(),
    );
    Walk::new(&mut coverage).take(&steps::rare_steps());
    for seed in first.. {
        let steps = steps::random_steps(seed, LENGTH);
        if let Some(fault) = failure_in(&steps, &mut coverage) {
            let rule = |fault: &str| fault.split(':').next().map(str::to_owned);
            let least = shrink(steps, |steps| {
                failure_in(steps, &mut Coverage::default()).is_some_and(|other| rule(&other) == rule(&fault))
            });
            panic!("OSTLER_SEED={seed} breaks a rule: {fault}\nIt takes these steps: {least:?}");
        }
        if coverage.steps >= least && (coverage.missing().is_empty() || seed - first >= WALKS) {
            break;
        }
    }
    println!("{} steps. The walk cannot produce: {:#?}", coverage.steps, coverage::UNREACHABLE);
    assert!(
        coverage.steps > 0 && coverage.answers > 0 && coverage.changes > 0 && coverage.greens > 0,
        "the walk did nothing"
    );
    assert_eq!(coverage.missing(), [""; 0], "never reached");
}

#[test]
fn a_failure_shrinks_to_the_steps_that_matter() {
    let fails = |steps: &[Step]| {
        steps
            .iter()
            .skip_while(|step| !matches!(step, Step::Restart))
            .any(|step| matches!(step, Step::Resize(..)))
    };
    assert!(matches!(shrink(steps::random_steps(1, 2_000), fails)[..], [Step::Restart, Step::Resize(..)]));
}
