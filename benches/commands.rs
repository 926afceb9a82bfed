//! The commands that read sessions, on homes of each size.

use std::time::Instant;

use crate::home::{Home, MB, project};
use crate::work::Work;
use crate::{both, compare, ostler, peer, percentile, time};

/// The commands that a status line or a script repeats, each with a text that it must print.
const REPEATED: [(&str, &str); 3] = [("sessions --json", "repo009"), ("status", " "), ("inbox --json", "[")];
const OTHERS: [(&str, &str); 10] = [
    ("show repo000 --json", "timeline"),
    ("evidence repo002", " "),
    ("evidence repo000", " "),
    ("usage --json", "{"),
    ("history", "repo"),
    ("history word1234", "word1234"),
    ("worktrees --json", "["),
    ("queue", " "),
    ("instructions list repo000", " "),
    ("instructions projects", "repo"),
];

fn time_again(home: &Home, (arguments, wanted): (&str, &str)) -> f64 {
    time(21, home.command(&ostler()).args(arguments.split(' ')), "", wanted)
}

/// The median time of a command that follows `prepare`, which is not timed.
fn time_after(home: &mut Home, arguments: &str, mut prepare: impl FnMut(&mut Home)) -> f64 {
    let once = |_| {
        prepare(home);
        let began = Instant::now();
        assert!(home.command(&ostler()).args(arguments.split(' ')).output().unwrap().status.success());
        began.elapsed()
    };
    percentile(0.5, (0..11).map(once))
}

fn time_abtop(home: &Home) -> f64 {
    time(7, home.command(&both()[1]).arg("--json"), "", &project(0))
}

pub fn listings() {
    let (mut usual, mut large) = (Home::usual(), Home::large());
    let abtop = time_abtop(&usual);
    for command in REPEATED {
        let own = time_again(&usual, command);
        compare(&format!("{}, and abtop --json", command.0), "ms", [own, abtop]);
        compare("  large, and usual", "ms", [time_again(&large, command), own]);
    }
    let claude =
        time(5, usual.command(&peer("agents/bin/claude")).args(["agents", "--json"]), "", &project(9));
    compare("sessions --json, and claude agents --json", "ms", [time_again(&usual, REPEATED[0]), claude]);
    for command in OTHERS {
        compare(
            &format!("{}: large, and usual", command.0),
            "ms",
            [&large, &usual].map(|home| time_again(home, command)),
        );
    }
    let large_abtop = time_abtop(&large);
    for (size, home, abtop) in [("usual", &mut usual, abtop), ("large", &mut large, large_abtop)] {
        let first = time_after(home, "status", |home| home.clear_cache());
        compare(&format!("{size}: status with no cache, and abtop --json"), "ms", [first, abtop]);
        let mut work = Work::new(0);
        let appended = time_after(home, "status", |home| work.claude_turn(&mut home.sessions[0], None));
        compare(&format!("{size}: status after one more turn, and abtop --json"), "ms", [appended, abtop]);
    }
    let homes = [100, 10].map(|count| Home::new(&vec![MB; count], 0));
    compare("sessions --json: 100 sessions, and 10", "ms", homes.map(|home| time_again(&home, REPEATED[0])));
}

pub fn transcript() {
    let mut home = Home::new(&[200 * MB], 0);
    let (show, abtop) = (OTHERS[0], time_abtop(&home));
    let first = time_after(&mut home, show.0, |home| home.clear_cache());
    compare("200 MB: the whole timeline, first, and abtop --json", "ms", [first, abtop]);
    compare("200 MB: the same again", "ms", [time_again(&home, show), abtop]);
}
