//! Fuzzes each parser with damaged real input. `OSTLER_FUZZ_SECONDS` sets the minimum time for each, and
//! `OSTLER_SEED` the first case.

mod damage;
mod fold_cache;
mod github;
mod homes;
mod hosts;
mod json;
mod records;
mod text;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use ostler::agents::opencode::{self, fake::FakeSession};

use crate::support::WAIT_TIMEOUT;
use crate::support::rng::{Rng, number_from_env};
use crate::support::test_env::TestEnv;

const CASES: u64 = 150;

/// Calls `parse` with an intact sample and a damaged copy of it, many times. It must not panic or hang.
fn fuzz(samples: &[impl ToString], parse: impl Fn(&str, &str)) {
    let samples: Vec<String> = samples.iter().map(ToString::to_string).collect();
    let least = Duration::from_secs(number_from_env("OSTLER_FUZZ_SECONDS").unwrap_or(0));
    let (began, first, (started, cases)) =
        (Instant::now(), number_from_env("OSTLER_SEED").unwrap_or(0), mpsc::channel());
    let test = thread::current().name().unwrap_or_default().to_owned();
    thread::spawn(move || abort_on_hang(&test, &cases));
    let mut case = first;
    while case - first < CASES || began.elapsed() < least {
        let rng = &mut Rng(case);
        let sample = rng.pick(&samples);
        let text = damage::damaged(rng, sample, &samples);
        started.send(case).unwrap();
        let has_panicked = catch_unwind(AssertUnwindSafe(|| parse(sample, &text))).is_err();
        assert!(!has_panicked, "OSTLER_SEED={case} fails on {text:?}");
        case += 1;
    }
    println!("{} cases", case - first);
}

/// A thread that hangs cannot be ended, so this ends the process.
fn abort_on_hang(test: &str, cases: &Receiver<u64>) {
    let mut running = 0;
    loop {
        match cases.recv_timeout(WAIT_TIMEOUT) {
            Ok(case) => running = case,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // The test runner would hold back what a macro prints.
                let _ = writeln!(std::io::stderr(), "{test} hangs with OSTLER_SEED={running}");
                std::process::abort();
            }
        }
    }
}

/// The text of each file in a folder under `tests/`.
fn recorded(folder: &str) -> Vec<String> {
    let files = std::fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut texts = Vec::from_iter(files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()));
    texts.sort();
    texts
}

fn opencode_session(env: &TestEnv) -> FakeSession {
    let home = env.home.join(opencode::PROFILE.usual_home);
    let session = FakeSession::start(&home, &env.folder("app"), "ses_one", None, TimeDelta::zero()).unwrap();
    session.prompt("Fix the parser").unwrap();
    session
}
