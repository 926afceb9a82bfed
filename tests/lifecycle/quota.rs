//! Tests of quota, token use and the status line wrapper.

use std::io::Write;
use std::process::Stdio;

use chrono::{TimeDelta, Utc};
use ostler::agents::claude::Claude;
use ostler::agents::hook::StatusLine;
use ostler::domain::session::quota::QuotaWindow;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, seeded};

const SETTINGS: &str = ".claude/settings.json";
const OWN: &str = "{\r\n\t\"zeta\": 1.0,\r\n\t\"statusLine\": {\"command\": \"printf '\\\\033[1m%s\\\\377' \\\"$(cat)\\\" # mine\", \"type\": \"command\"},\r\n\t\"alpha\": [ ]\r\n}";

fn payload(week: f64) -> String {
    let window = |used, hours| json!({"used_percentage": used, "resets_at": (Utc::now() + TimeDelta::hours(hours)).timestamp()});
    json!({"rate_limits": {"five_hour": window(12.0, 2), "seven_day": window(week, 48)}}).to_string()
}

/// Runs the configured status line command as Claude Code does, and returns its output.
fn status_line(env: &TestEnv, input: &str) -> Vec<u8> {
    let settings: Value = serde_json::from_str(&env.read(SETTINGS)).unwrap();
    let mut shell = env.program("sh");
    shell.args(["-c", settings["statusLine"]["command"].as_str().unwrap()]);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().stdout
}

#[test]
fn the_users_status_line_prints_the_same_bytes_and_its_file_comes_back_as_it_was() {
    let (env, input) = (TestEnv::new(), payload(40.0));
    env.write("dotfiles/settings.json", OWN);
    env.link(SETTINGS, "dotfiles/settings.json");
    let before = status_line(&env, &input);
    assert!(before.starts_with(b"\x1b[1m{") && before.ends_with(b"\xff"));
    env.ok(&["setup", "--yes", "--quota"]);
    let once = env.read(SETTINGS);
    env.ok(&["setup", "--yes", "--quota"]);
    assert_eq!(env.read(SETTINGS), once);
    assert_eq!(status_line(&env, &input), before);
    assert_json_includes(
        &env.json(&["usage"])["quotas"],
        json!([{"agent": "claude", "windows": [{"used_percent": 12.0}, {"used_percent": 40.0}]}]),
    );
    std::fs::remove_file(env.config().engine.hook_program).unwrap();
    assert_eq!(status_line(&env, &input), before);
    env.ok(&["setup", "--remove", "--yes"]);
    assert_eq!(env.read("dotfiles/settings.json"), OWN);
    assert!(env.home.join(SETTINGS).is_symlink());
}

#[test]
fn the_quota_is_recorded_when_the_users_status_line_reads_no_input() {
    let env = TestEnv::new();
    env.write(SETTINGS, r#"{"statusLine": {"command": "echo mine", "type": "command"}}"#);
    env.ok(&["setup", "--yes", "--quota"]);
    // The input is larger than a pipe's buffer, so the write always fails.
    assert_eq!(status_line(&env, &(payload(40.0) + &" ".repeat(200_000))), b"mine\n");
    assert_has(&env.ok(&["usage"]), "40%");
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let env = TestEnv::new();
    env.write(SETTINGS, "{\"a\": 1,}");
    assert_has(
        &env.refused(&["setup", "--yes", "--quota"]),
        "settings.json is left alone: the file is not valid JSON",
    );
    assert_eq!(env.read(SETTINGS), "{\"a\": 1,}");
}

#[test]
fn a_pace_that_will_not_last_alerts_once_and_an_old_figure_shows_its_age() {
    let env = TestEnv::new();
    assert_has(&env.ok(&["usage"]), "claude        not known");
    env.ok(&["setup", "--yes", "--quota"]);
    assert_eq!(status_line(&env, "{}"), b"\n");
    let mut dashboard = TestDashboard::open(&env, 120, 24);
    assert_lacks(&dashboard.text(), "0%");
    status_line(&env, &payload(60.0));
    assert_has(&dashboard.later(1).text(), "60% resets");
    assert_eq!(dashboard.later(5).escapes, [""; 0]);
    for used in [95.0, 96.0] {
        status_line(&env, &payload(used));
        dashboard.later(5).later(5);
    }
    assert_eq!(
        dashboard.escapes.iter().filter(|escape| escape.contains("week")).count(),
        1,
        "{:?}",
        dashboard.escapes
    );
    assert_eq!(TestDashboard::open(&env, 120, 24).later(5).escapes, [""; 0]);
    assert_has(&dashboard.later(3600).text(), "(1h old)");
    assert_has(&dashboard.press("u").text(), "at this pace, out");
    let reset = (Utc::now() + TimeDelta::hours(48)).timestamp();
    for (session, used, shown) in [("idle", 90.0, 96.0), ("", 5.0, 5.0), ("idle", 90.0, 5.0)] {
        status_line(&env, &json!({"session_id": session, "rate_limits": {"seven_day": {"used_percentage": used, "resets_at": reset}}}).to_string());
        assert_eq!(env.json(&["usage"])["quotas"][0]["windows"][1]["used_percent"], shown);
    }
    env.ok(&["setup", "--remove", "--yes"]);
    assert!(!env.home.join(SETTINGS).exists());
}

#[test]
fn spending_counts_each_reply_once_and_a_subagents_for_its_parent() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    for (hours, calls) in [(200, 1), (30, 2), (0, 3)] {
        session.ago = TimeDelta::hours(hours);
        session.prompt("Go.").unwrap();
        (0..calls).for_each(|_| drop(session.calls([("Read", json!({})), ("Grep", json!({}))]).unwrap()));
    }
    session.delegate("Look", "a1").unwrap().finish("Seen.").unwrap();
    super::past(&env, "other", "Go.", "Done.");
    assert_json_includes(
        &env.json(&["usage"])["spending"],
        json!([{"project": "app", "five_hours": 500, "week": 700}, {"project": "other", "week": 100}]),
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn unwrapping_undoes_wrapping(command in proptest::option::of("\\PC{0,30}"), is_pretty: bool, others in 0..3_usize) {
        let mut settings = Value::from_iter((0..others).map(|key| (format!("key{key}"), json!([key]))));
        command.iter().for_each(|command| settings["statusLine"] = json!({"type": "command", "command": command}));
        let before = if is_pretty { format!("{settings:#}\n") } else { settings.to_string() };
        let after = Claude.wrapped(&before, "'/o s/ostler' hook --quota /h").unwrap();
        prop_assert!(serde_json::from_str::<Value>(&after).unwrap()["statusLine"]["command"].as_str().unwrap().contains("--quota"));
        prop_assert_eq!(Claude.unwrapped(&after).unwrap(), before);
    }

    #[test]
    fn a_window_runs_out_when_more_of_it_is_spent_than_has_passed(used in 1..100_i64, passed in 10..100_i64) {
        let now = Utc::now();
        let window = QuotaWindow { minutes: 1000, used_percent: used as f64, resets_at: Some(now + TimeDelta::minutes(1000 - passed * 10)) };
        prop_assert_eq!(window.runs_out(now).is_some(), used > passed);
    }
}
