//! Shared test helpers. Each test works in a temporary home, with a cleared environment.

pub mod awkward;
pub mod daemon;
pub mod dashboard;
pub mod engine;
pub mod github;
pub mod hook;
pub mod model;
pub mod pty;
pub mod real;
pub mod registry;
pub mod rng;
pub mod sshd;
pub mod test_env;
pub mod tmux;

use std::fmt::Debug;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};

/// The timeout of every wait: enough for a real agent on a busy machine, but under a hook's one-minute hold.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(45);

/// Polls until `probe` returns `Ok`. On timeout, panics with the last `Err`.
#[track_caller]
pub fn eventually<T, E: std::fmt::Display>(what: &str, mut probe: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        match probe() {
            Ok(found) => return found,
            Err(last) if Instant::now() > deadline => panic!("gave up waiting for {what}; last saw:\n{last}"),
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

#[track_caller]
pub fn until<T: Debug>(what: &str, mut read: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    eventually(what, || match read() {
        value if holds(&value) => Ok(value),
        value => Err(format!("{value:#?}")),
    })
}

#[track_caller]
pub fn until_shown(text: &str, mut screen: impl FnMut() -> String) -> String {
    eventually(text, || match screen() {
        screen if screen.contains(text) => Ok(screen),
        screen => Err(screen),
    })
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in:\n{text}");
}

/// Returns a proptest config that generates the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x0571e2), failure_persistence: None, ..Config::default() }
}
