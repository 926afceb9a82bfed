//! Tests of when and how alerts are sent.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use chrono::{Local, TimeDelta};
use ostler::system::notify::Notification;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv, assert_json_includes};
use crate::support::{assert_has, eventually};

const TO_FILE: &str = r#"command = ["sh", "-c", "cat >> $0", "LOG"]"#;

fn configure(env: &TestEnv, more: &str) {
    env.configure(&format!(
        "[alerts]\n{}\n{more}",
        TO_FILE.replace("LOG", env.home.join("log").to_str().unwrap())
    ));
}

fn logged(env: &TestEnv) -> Vec<Value> {
    fs::read_to_string(env.home.join("log"))
        .unwrap_or_default()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// Refreshes the dashboard and takes the escape sequences that it has sent to the terminal.
fn take_escapes(dashboard: &mut TestDashboard) -> Vec<String> {
    dashboard.refresh().later(1);
    std::mem::take(&mut dashboard.escapes)
}

#[test]
fn one_alert_however_many_dashboards_and_none_after_a_restart() {
    let env = TestEnv::new();
    configure(&env, "");
    env.claude("a").ask("AskUserQuestion", json!({"questions": [{"question": "Which?\x07"}]})).unwrap();
    let (mut one, mut other) = (TestDashboard::open(&env, 80, 24), TestDashboard::open(&env, 80, 24));
    assert_eq!(take_escapes(&mut one), ["\x07", "\x1b]9;ostler: a asks: Which?<U+0007>\x1b\\"]);
    assert_eq!(one.app.title(), "(1) ostler");
    for dashboard in [&mut one, &mut other, &mut TestDashboard::open(&env, 80, 24)] {
        assert_eq!(take_escapes(dashboard), [""; 0]);
    }
    assert_json_includes(&json!(logged(&env)), json!([{"session": "a", "kind": "question", "project": "a"}]));
    assert_eq!(logged(&env)[0].get("request"), None);
}

#[test]
fn a_burst_is_one_alert_and_finished_is_quieter_than_blocked() {
    let env = TestEnv::new();
    let (mut session, mut dashboard) = (env.claude("a"), TestDashboard::open(&env, 80, 24));
    let _hooks = ["one", "two", "three"].map(|name| ask_to_run(&env, &mut session, name));
    assert_eq!(
        take_escapes(&mut dashboard),
        ["\x07", "\x1b]9;ostler: a needs permission: one (and 2 more)\x1b\\"]
    );
    let _straggler = ask_to_run(&env, &mut session, "four");
    assert_eq!(take_escapes(&mut dashboard), [""; 0]);
    env.claude("b").finish("All green.").unwrap();
    assert_eq!(take_escapes(&mut dashboard), ["\x1b]9;ostler: b finished: All green.\x1b\\"]);
}

#[test]
fn a_turn_that_ends_with_background_work_or_is_answered_at_once_raises_nothing() {
    let env = TestEnv::new();
    let (mut session, mut dashboard) = (env.claude("a"), TestDashboard::open(&env, 80, 24));
    session.prompt("Go").unwrap();
    session.delegate("Search", "s1").unwrap();
    session.finish("It is under way.").unwrap();
    session.status("busy").unwrap();
    let mut quick = env.claude("b");
    quick.finish("Ship it?").unwrap();
    dashboard.refresh();
    quick.prompt("Yes").unwrap();
    assert_eq!(take_escapes(dashboard.later(60)), [""; 0]);
}

#[test]
fn kinds_reminders_and_snoozes_follow_config() {
    let env = TestEnv::new();
    configure(
        &env,
        "remind_after_minutes = 10\nsnooze_minutes = 5\nkinds = {asks = ['bell'], finished = []}",
    );
    env.claude("a").finish("Ship it?").unwrap();
    env.claude("b").finish("All green.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(take_escapes(&mut dashboard), ["\x07"]);
    assert_eq!(take_escapes(dashboard.later(9 * 60)), [""; 0]);
    assert_eq!(take_escapes(dashboard.later(60)), ["\x07"]);
    assert_eq!(take_escapes(dashboard.later(3600).press("z").later(4 * 60)), [""; 0]);
    assert_eq!(take_escapes(dashboard.later(60)), ["\x07"]);
    assert_eq!(logged(&env), [Value::Null; 0]);
}

#[test]
fn quiet_hours_hold_an_alert_until_they_end() {
    let env = TestEnv::new();
    let [from, to] = [-20, 2].map(|hours| (Local::now() + TimeDelta::hours(hours)).format("%H:%M"));
    configure(&env, &format!("quiet_hours = '{from}-{to}'"));
    env.claude("a").finish("Ship it?").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_eq!(take_escapes(&mut dashboard), [""; 0]);
    assert_eq!(take_escapes(dashboard.later(3 * 3600)).len(), 2);
}

#[test]
fn watch_prints_each_decision_once_and_a_stuck_or_failing_command_holds_nothing_up() {
    let env = TestEnv::new();
    env.configure(r#"alerts.command = ["sh", "-c", "grep -q stuck && while test -e hold; do sleep 0.1; done; echo no signal >&2; exit 3"]"#);
    env.write("hold", "");
    env.claude("stuck").finish("First?").unwrap();
    let mut watch = KillOnDrop(
        env.program(OSTLER)
            .args(["watch", "--json"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(watch.0.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_json_includes(&lines.next().unwrap(), json!({"summary": "First?"}));
    env.claude("b").finish("Second?").unwrap();
    assert_json_includes(&lines.next().unwrap(), json!({"summary": "Second?"}));
    let complaint = BufReader::new(watch.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(complaint, "problem: alerts.command: sh failed (exit status: 3): no signal");
}

#[test]
fn a_program_that_overstays_is_stopped() {
    let mut command = ostler::system::run::command(&["sleep", "1000"]);
    let error = ostler::system::run::output(&mut command, &[], std::time::Duration::ZERO).unwrap_err();
    assert_has(&error.to_string(), "sleep was stopped after");
}

#[test]
#[cfg(target_os = "linux")]
fn a_desktop_gets_the_notice_as_text_and_the_terminal_the_bell_and_the_count() {
    use crate::support::pty::Pty;
    use crate::support::{until, until_shown};

    let mut env = TestEnv::new();
    let notifier = script(&env, "notifier", "printf '%s|' \"$@\" > \"$HOME/shown\"");
    env.install(&notifier, "notify-send");
    env.set("DISPLAY", ":made-up");
    env.claude("a").finish("--Use <b> & $(x)?").unwrap();
    let pty = Pty::start(&env, &[OSTLER]);
    let shown = until(
        "the notifier",
        || fs::read_to_string(env.home.join("shown")).unwrap_or_default(),
        |shown| !shown.is_empty(),
    );
    assert_has(&shown, "|--|a asks|--Use &lt;b&gt; &amp; $(x)?|");
    assert_has(&until_shown("\x07", || pty.raw()), "\x1b]2;(1) ostler\x1b\\");
}

#[test]
fn the_terminal_gets_the_notice_when_the_desktop_notifier_fails() {
    use crate::support::pty::Pty;
    use crate::support::until_shown;

    let mut env = TestEnv::new();
    let failing = script(&env, "notifier", "echo no bus >&2; exit 1");
    for name in ["notify-send", "osascript"] {
        env.install(&failing, name);
    }
    env.set("DISPLAY", ":made-up");
    env.claude("a").finish("Ship it?").unwrap();
    let pty = Pty::start(&env, &[OSTLER]);
    until_shown("\x1b]9;ostler: a asks: Ship it?", || pty.raw());
}

#[test]
fn the_script_for_macos_takes_its_texts_as_argv() {
    let env = TestEnv::new();
    let shown = env.home.join("shown");
    let stand_in = script(&env, "osascript", &format!("printf '%s|' \"$@\" > {}", shown.display()));
    let notice = Notification { title: "a asks".into(), body: "\"Quit\"?".into(), is_urgent: true };
    // Retry, because the new script cannot be run while another test's child process still has it open.
    eventually("the stand-in", || notice.show_on_desktop(stand_in.to_str().unwrap()));
    assert_eq!(
        env.read("shown"),
        "-e|on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run|--|a asks|\"Quit\"?|"
    );
}

fn script(env: &TestEnv, name: &str, body: &str) -> PathBuf {
    let path = env.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}
