//! A seeded random walk over the real engine, store and screens.
//!
//! `OSTLER_STEPS` sets the minimum number of steps, for which all cores are used. `OSTLER_SEED` sets the first seed.

mod actor;
mod agent_actions;
pub mod connection;
mod coverage;
pub mod dashboard;
mod files;
pub mod home;
mod host;
mod host_rules;
mod pull_request;
mod queues;
mod rules;
mod steps;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use crate::support::rng::number_from_env;
use coverage::Coverage;
use steps::Step;
use walk::Walk;

const LENGTH: usize = 400;
/// This many random walks run even if fewer reach everything.
const FEWEST_WALKS: u64 = 6;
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

/// Returns what the walk has reached, or the rule that it breaks and the fewest steps that do so.
fn walk(seed: u64) -> Result<Coverage, String> {
    let (mut steps, mut coverage) = (steps::random_steps(seed, LENGTH), Coverage::default());
    let Some(fault) = failure_in(&steps, &mut coverage) else { return Ok(coverage) };
    eprintln!("OSTLER_SEED={seed} fails after {} steps. Looking for fewer.", coverage.steps);
    steps.truncate(coverage.steps as usize + 1);
    let rule = |fault: &str| fault.split(':').next().map(str::to_owned);
    let least = shrink(steps, |steps| {
        failure_in(steps, &mut Coverage::default()).is_some_and(|other| rule(&other) == rule(&fault))
    });
    Err(format!("OSTLER_SEED={seed} breaks a rule: {fault}\nIt takes these steps: {least:?}"))
}

#[test]
fn the_rules_always_hold_and_everything_is_reached() {
    let (first, least) = (number_from_env("OSTLER_SEED").unwrap_or(1), number_from_env("OSTLER_STEPS"));
    let mut coverage = Coverage::default();
    steps::RARE_WALKS.iter().for_each(|steps| Walk::new(&mut coverage).take(steps));
    let (total, next, has_failed) = (Mutex::new(coverage), AtomicU64::new(first), AtomicBool::new(false));
    let is_done = || {
        let (total, walks) = (total.lock().unwrap(), next.load(Ordering::Relaxed) - first);
        total.steps >= least.unwrap_or(0)
            && walks >= FEWEST_WALKS
            && (walks > WALKS || total.missing().is_empty())
    };
    let work = || {
        while !has_failed.load(Ordering::Relaxed) && !is_done() {
            let reached = walk(next.fetch_add(1, Ordering::Relaxed)).unwrap_or_else(|failure| {
                has_failed.store(true, Ordering::Relaxed);
                panic!("{failure}")
            });
            total.lock().unwrap().add(reached);
        }
    };
    let threads = least.and(thread::available_parallelism().ok()).map_or(1, usize::from);
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let (coverage, last) = (total.into_inner().unwrap(), next.into_inner() - 1);
    println!(
        "{} steps, with seeds {first} to {last}. Out of reach: {:#?}",
        coverage.steps,
        coverage::UNREACHABLE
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
