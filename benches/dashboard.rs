//! The dashboard: its launch, its keys, its delay after a change, and what it costs to keep open.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;

use crate::home::{Home, MB, project};
use crate::screen::Screen;
use crate::work::Work;
use crate::{SECOND, both, compare, ostler, percentile, report};

pub fn listing(home: &Home, program: &Path) -> Screen {
    let mut screen = Screen::start(home, program);
    screen.shows(&[project(0)]);
    screen
}

pub fn launch() {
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
}

pub fn change() {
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

pub fn idle() {
    let home = Home::usual();
    let mut screens = both().map(|program| listing(&home, &program));
    // For the first minute, the sessions' ages are in seconds, so the screen is not idle.
    screens[0].rest(65 * SECOND);
    let before = [0, 1].map(|at| screens[at].processor_time());
    screens[0].rest(180 * SECOND);
    compare(
        "idle CPU with children, and abtop",
        "%",
        [0, 1].map(|at| (screens[at].processor_time() - before[at]) / 1.8),
    );
    for (measure, field) in
        [("peak resident memory, and abtop", "VmHWM"), ("anonymous memory, and abtop", "RssAnon")]
    {
        compare(measure, "MB", screens.each_ref().map(|screen| screen.memory(field)));
    }
}

pub fn huge() {
    let home = Home::new(&[1_000 * MB], 0);
    let mut screen = listing(&home, &ostler());
    screen.no_longer_shows("reading…");
    report("peak memory with a 1 GB transcript", "MB", screen.memory("VmHWM"));
    let home = Home::new(&[200 * MB], 0);
    let meter = |_| {
        home.clear_cache();
        let mut screen = Screen::start(&home, &ostler());
        screen.first_frame_shows("%") - screen.began
    };
    report(
        "200 MB: launch to the first frame, which has the meter",
        "ms",
        percentile(0.5, (0..5).map(meter)),
    );
}

pub fn keys() {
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

/// Opens and closes each screen on the large home, and steps through a session's views.
pub fn screens() {
    let home = Home::large();
    let mut screen = listing(&home, &ostler());
    screen.rest(10 * SECOND);
    for (name, keys) in [
        ("each view of a session", &["l"][..]),
        ("the next session", &["j", "j", "k", "k"]),
        ("help", &["?", "\x1b"]),
        ("usage", &["u", "\x1b"]),
        ("past sessions", &["s", "\x1b"]),
        ("instructions", &["i"]),
        ("the form for a new session", &["N", "\x1b"]),
    ] {
        let times = keys.iter().cycle().take(120).map(|key| screen.press(key));
        report(&format!("large: a key for {name}, 99th percentile"), "ms", percentile(0.99, times));
    }
    report("large: peak resident memory", "MB", screen.memory("VmHWM"));
}

/// Reports memory use during half an hour of ten turns a second, with key presses in between.
pub fn soak() {
    let mut home = Home::usual();
    let mut screen = listing(&home, &ostler());
    let mut work = Work::new(0);
    for number in 0..18_000 {
        let session = number % home.sessions.len();
        work.claude_turn(&mut home.sessions[session], None);
        screen.send(["j", "l", "j", "\t", "k", "G", "l", "g"][number % 8]);
        screen.rest(SECOND / 10);
        if (number + 1) % 1_800 == 0 {
            for field in ["VmRSS", "RssAnon"] {
                report(&format!("{field} after {} turns", number + 1), "MB", screen.memory(field));
            }
        }
    }
}
