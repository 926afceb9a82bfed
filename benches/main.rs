//! Compares ostler with abtop and `claude agents`. Arguments select benchmarks by name; `soak` runs only when named.

mod home;
mod hosts;
mod screen;
#[allow(dead_code, reason = "the benchmarks use only the tests' sshd and temporary homes")]
#[path = "../tests/support/mod.rs"]
mod support;
mod work;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use home::{Home, MB, project};
use screen::Screen;
use serde_json::json;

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

fn listing(home: &Home, program: &Path) -> Screen {
    let mut screen = Screen::start(home, program);
    screen.shows(&[project(0)]);
    screen
}

fn launch() {
    let (home, names) = (Home::usual(), (0..10).map(project).collect::<Vec<_>>());
    let once = |program: &Path| {
        let mut screen = Screen::start(&home, program);
        screen.shows(&names) - screen.began
    };
    compare(
        "launch to a frame with every session, and abtop",
        "ms",
        both().map(|program| percentile(0.5, (0..21).map(|_| once(&program)))),
    );
    let own = time(21, home.command(&ostler()).args(["sessions", "--json"]), "", &project(9));
    compare(
        "sessions --json, and abtop --json",
        "ms",
        [own, time(11, home.command(&both()[1]).arg("--json"), "", &project(9))],
    );
    compare(
        "sessions --json, and claude agents --json",
        "ms",
        [own, time(5, home.command(&peer("agents/bin/claude")).args(["agents", "--json"]), "", &project(9))],
    );
}

fn change() {
    let mut home = Home::usual();
    let median = |program: PathBuf| {
        let mut screen = listing(&home, &program);
        home.sessions[0].prompt("Go on.").unwrap();
        let once = |number: u32| {
            // The delay varies so that the writes do not line up with a polling interval.
            screen.rest(SECOND / 5 + SECOND * (number * 37 % 100) / 100);
            let (name, written) = (format!("m{number}k{}.rs", program.as_os_str().len()), Instant::now());
            home.sessions[0].call("Read", json!({"file_path": name})).unwrap();
            screen.shows(&[name]) - written
        };
        percentile(0.5, (0..11).map(once))
    };
    compare("a change on disk to the screen, and abtop", "ms", both().map(median));
}

fn idle() {
    let home = Home::usual();
    let mut screens = both().map(|program| listing(&home, &program));
    screens[0].rest(15 * SECOND);
    let before = [0, 1].map(|at| screens[at].processor_time());
    screens[0].rest(180 * SECOND);
    compare(
        "idle CPU with children, and abtop",
        "%",
        [0, 1].map(|at| (screens[at].processor_time() - before[at]) / 1.8),
    );
    compare("peak memory, and abtop", "MB", screens.map(|screen| screen.memory("VmHWM")));
}

fn huge() {
    let home = Home::new(&[1_000 * MB], 0);
    let mut screen = listing(&home, &ostler());
    screen.no_longer_shows("reading…");
    report("peak memory with a 1 GB transcript", "MB", screen.memory("VmHWM"));
    let home = Home::new(&[200 * MB], 0);
    let meter = |_| {
        let mut screen = Screen::start(&home, &ostler());
        screen.first_frame_shows("~10%") - screen.began
    };
    report(
        "200 MB: launch to the first frame, which has the meter",
        "ms",
        percentile(0.5, (0..5).map(meter)),
    );
    let own = time(5, home.command(&ostler()).args(["show", "task 0", "--json"]), "", "timeline");
    compare(
        "200 MB: the whole timeline, and abtop --json",
        "ms",
        [own, time(5, home.command(&both()[1]).arg("--json"), "", &project(0))],
    );
    let small = Home::new(&[20 * MB], 0);
    compare(
        "ten times the bytes: 200 MB, and 20 MB",
        "ms",
        [own, time(11, small.command(&ostler()).args(["show", "task 0", "--json"]), "", "timeline")],
    );
    let listed = |count| {
        time(
            11,
            Home::new(&vec![MB; count], 0).command(&ostler()).args(["sessions", "--json"]),
            "",
            &project(count - 1),
        )
    };
    compare("ten times the sessions: 100, and 10", "ms", [100, 10].map(listed));
}

fn hook() {
    let mut home = Home::usual();
    let folder = home.path.join(project(0));
    let config = home.write(
        ".config/ostler/config.toml",
        &format!("[projects.{folder:?}]\nrequire_plan = true\noff_limits = ['tests/golden/**']"),
    );
    let plan = home.sessions[0].call("ExitPlanMode", json!({"plan": "# Go"})).unwrap();
    home.sessions[0].result(&plan, "Approved.", json!({"plan": "# Go"})).unwrap();
    listing(&home, &ostler()).rest(SECOND);
    let nothing = time(201, &mut home.command(Path::new("/bin/true")), "", "");
    for (measure, event, tool, input, wanted) in [
        ("a hook before a command, and true", "PreToolUse", "Bash", json!({"command": "cargo test"}), ""),
        ("a hook after a call, and true", "PostToolUse", "Bash", json!({"command": "cargo test"}), ""),
        (
            "a hook that checks two gates and allows, and true",
            "PreToolUse",
            "Edit",
            json!({"file_path": folder.join("src/a.rs")}),
            "",
        ),
        (
            "a hook that refuses, and true",
            "PreToolUse",
            "Edit",
            json!({"file_path": folder.join("tests/golden/a")}),
            "deny",
        ),
    ] {
        let payload = home.sessions[0]
            .occasion(event, json!({"tool_name": tool, "tool_input": input, "tool_use_id": "call"}));
        let mut command = home.command(&ostler());
        command
            .args(["hook", "--state"])
            .arg(home.path.join(".local/state/ostler"))
            .arg("--config")
            .arg(&config);
        compare(measure, "ms", [time(201, &mut command, &payload.to_string(), wanted), nothing]);
    }
}

fn keys() {
    let slowest = |screen: &mut Screen, keys: &[&str]| {
        percentile(0.99, keys.iter().cycle().take(400).map(|key| screen.press(key)))
    };
    let home = Home::new(&[MB; 100], 0);
    let mut screen = listing(&home, &ostler());
    screen.rest(2 * SECOND);
    report(
        "a key to its frame with 100 sessions, 99th percentile",
        "ms",
        slowest(&mut screen, &[["j"; 100], ["k"; 100]].concat()),
    );
    screen.send(":");
    report("the same in the palette", "ms", slowest(&mut screen, &["f", "o", "l", "\x15"]));
    drop(screen);
    let home = Home::usual();
    let mut screen = listing(&home, &ostler());
    screen.send("Gll");
    screen.shows(&["[Conversation]".to_owned()]);
    screen.send("\r");
    screen.rest(SECOND);
    report("the same in a conversation", "ms", slowest(&mut screen, &[["k"; 100], ["j"; 100]].concat()));
    drop(screen);
    home.write(".claude/CLAUDE.md", &(0..10_000).map(|rule| format!("- Rule {rule:05}: keep each function small enough to read at once, and name it for what it gives back.\n")).collect::<String>());
    let mut screen = listing(&home, &ostler());
    screen.send("s");
    screen.shows(&["Past sessions · 2000".to_owned()]);
    let searched = |number: usize| {
        screen.press("\x15");
        let typed = Instant::now();
        screen.send(&format!("word{}", 1_000 + number));
        screen.shows(&[format!("· 1 with \"word{}\"", 1_000 + number)]) - typed
    };
    report("a search of 2,000 sessions to its frame, median", "ms", percentile(0.5, (0..21).map(searched)));
    screen.send("\ri");
    screen.shows(&["CLAUDE.md".to_owned()]);
    screen.send("e");
    screen.shows(&["Rule 00003".to_owned(), "ctrl-s".to_owned()]);
    report(
        "a key to its frame in a 1 MB file, 99th percentile",
        "ms",
        slowest(&mut screen, &["a", "b", " ", "\x1b[B", "\r", "\x7f"]),
    );
}

/// Reports memory use during half an hour of ten turns a second, with key presses in between.
fn soak() {
    let mut home = Home::usual();
    let mut screen = listing(&home, &ostler());
    let mut work = work::Work::new(0);
    for number in 0..18_000 {
        let session = number % home.sessions.len();
        work.claude_turn(&mut home.sessions[session], None);
        screen.send(["j", "l", "j", "\t", "k", "G", "l", "g"][number % 8]);
        screen.rest(SECOND / 10);
        if (number + 1) % 1_800 == 0 {
            report(&format!("memory after {} turns", number + 1), "MB", screen.memory("VmRSS"));
        }
    }
}

fn keep() {
    for home in [Home::usual(), Home::large(), Home::new(&[200 * MB], 0)] {
        println!("{}", home.path.display());
        std::mem::forget(home);
    }
    std::thread::sleep(SECOND * 7200);
}

fn main() {
    if std::env::args().any(|word| word == "keep") {
        return keep();
    }
    let names: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let all: [(&str, fn()); 8] = [
        ("launch", launch),
        ("change", change),
        ("idle", idle),
        ("huge", huge),
        ("hook", hook),
        ("keys", keys),
        ("hosts", hosts::run),
        ("soak", soak),
    ];
    let is_wanted =
        |name: &str| names.iter().any(|wanted| wanted == name) || (names.is_empty() && name != "soak");
    all.into_iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
}
