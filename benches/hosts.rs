//! Other machines: the delay of a change, the traffic of an idle host, and keys beside many hosts.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use serde_json::json;

use crate::home::{Home, MB, project};
use crate::screen::Screen;
use crate::support::sshd::Sshd;
use crate::support::test_env::TestEnv;
use crate::{SECOND, ostler, percentile, report};

pub fn over_ssh() {
    let (near, far, home) = (TestEnv::new(), TestEnv::new(), Home::new(&[0], 0));
    let sshd = Sshd::start(&near, &far);
    let mut sessions = Vec::from_iter((0..25).map(|number| far.claude(&project(number))));
    sessions[0].prompt("Go on.").unwrap();
    let variables = near.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let words = Vec::from_iter(variables.chain([ostler().display().to_string()]));
    let launcher = home.write("launch", &format!("#!/bin/sh\nexec env -i {}\n", words.join(" ")));
    std::fs::set_permissions(&launcher, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut screen = Screen::start(&home, &launcher);
    screen.shows(&[format!("{}@far", project(0))]);
    let once = |number: u32| {
        screen.rest(SECOND / 5 + SECOND * (number * 37 % 100) / 100);
        let (name, written) = (format!("m{number}k.rs"), Instant::now());
        sessions[0].call("Read", json!({"file_path": name})).unwrap();
        screen.shows(&[name]) - written
    };
    report("a change on a host to the screen, over ssh, median", "ms", percentile(0.5, (0..21).map(once)));
    sessions[0].finish("Done.").unwrap();
    screen.rest(15 * SECOND);
    let before = sshd.carried();
    screen.rest(120 * SECOND);
    report(
        "an idle host, both ways with ssh's framing, in a minute",
        "B",
        (sshd.carried() - before) as f64 / 2.0,
    );
}

pub fn many() {
    let (near, mut far) = (Home::new(&[0], 0), Home::new(&[MB; 25], 0));
    // Real hosts take no time from the dashboard's machine, so these are kept to one core.
    let variable = format!("HOME={}", far.path.display());
    let command = json!(["taskset", "--cpu-list", "0", "env", variable, ostler(), "serve", "--stdio"]);
    let tables = (0..20).map(|number| format!("[hosts.h{number:02}]\ncommand = {command}\n"));
    near.write(".config/ostler/config.toml", &tables.collect::<String>());
    let mut screen = Screen::start(&near, &ostler());
    screen.shows(&["Sessions 501".to_owned()]);
    screen.rest(20 * SECOND);
    let keys = [["j"; 100], ["k"; 100]].concat();
    let mut press_keys = || percentile(0.99, keys.iter().cycle().take(400).map(|key| screen.press(key)));
    report("a key with 20 hosts of 25 sessions, 99th percentile", "ms", press_keys());
    // The hosts share one home, so all their changes arrive at the same moment.
    let (session, (running, stopped)) = (&mut far.sessions[0], mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            session.prompt("Go on.").unwrap();
            for number in (0..).take_while(|_| stopped.recv_timeout(SECOND) == Err(RecvTimeoutError::Timeout))
            {
                session.run("Read", json!({"file_path": format!("m{number}.rs")}), "").unwrap();
            }
        });
        report("the same while each host changes once a second", "ms", press_keys());
        drop(running);
    });
    report("memory with them", "MB", screen.memory("VmRSS"));
}
