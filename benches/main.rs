//! Compares ostler with abtop and `claude agents`. Arguments select benchmarks by name; `soak` runs only when named.

mod changes;
mod commands;
mod dashboard;
mod home;
mod hook;
mod hosts;
mod instructions;
mod screen;
#[allow(dead_code, reason = "the benchmarks use only the tests' sshd and temporary homes")]
#[path = "../tests/support/mod.rs"]
mod support;
mod work;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SECOND: Duration = Duration::from_secs(1);

fn ostler() -> PathBuf {
    env!("CARGO_BIN_EXE_ostler").into()
}

fn peer(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("target")
        .join(name)
        .canonicalize()
        .expect("benches/run installs the peers")
}

fn both() -> [PathBuf; 2] {
    [ostler(), peer("peers/bin/abtop")]
}

/// Returns a percentile of the times, in milliseconds. `share` is from 0 to 1.
fn percentile(share: f64, times: impl Iterator<Item = Duration>) -> f64 {
    let mut times: Vec<Duration> = times.collect();
    times.sort();
    times[((times.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1000.0
}

/// Returns the median time after a warm-up run. The output must contain `wanted`, or be empty if `wanted` is.
fn time(runs: usize, command: &mut Command, input: &str, wanted: &str) -> f64 {
    let mut once = || {
        let began = Instant::now();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let (output, took) = (child.wait_with_output().unwrap(), began.elapsed());
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && printed.contains(wanted) && printed.is_empty() == wanted.is_empty(),
            "{command:?} did not print just what was wanted: {wanted:?}"
        );
        took
    };
    once();
    percentile(0.5, (0..runs).map(|_| once()))
}

fn compare(measure: &str, unit: &str, [own, other]: [f64; 2]) {
    let ratio = if own < other { format!("1/{:.1}", other / own) } else { format!("×{:.1}", own / other) };
    println!("{measure:58} {own:9.2} {unit:2}  beside {other:9.2} {unit:2}  {ratio}");
}

fn report(measure: &str, unit: &str, figure: f64) {
    println!("{measure:58} {figure:9.2} {unit}");
}

fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let all: &[(&str, fn())] = &[
        ("launch", dashboard::launch),
        ("listings", commands::listings),
        ("transcript", commands::transcript),
        ("huge", dashboard::huge),
        ("change", dashboard::change),
        ("diff", changes::run),
        ("instructions", instructions::run),
        ("hook", hook::run),
        ("keys", dashboard::keys),
        ("screens", dashboard::screens),
        ("ssh", hosts::over_ssh),
        ("hosts", hosts::many),
        ("idle", dashboard::idle),
        ("soak", dashboard::soak),
    ];
    let is_wanted =
        |name: &str| names.iter().any(|wanted| wanted == name) || (names.is_empty() && name != "soak");
    all.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
}
