//! A host's sessions in the dashboard, the alerts and the status line.

use std::fs;

use chrono::TimeDelta;
use ostler::system::clock;
use ostler::tui::app::Request;
use serde_json::{Value, json};

use super::two_machines::TwoMachines;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::ask_to_run;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, assert_json_includes};
use crate::support::{assert_has, assert_lacks, until};

#[test]
fn the_same_session_and_decision_on_two_machines_are_answered_apart() {
    let machines = TwoMachines::new();
    let (mut here, mut there) = (machines.near.claude("api"), machines.far.claude("api"));
    let (far_hook, _) = ask_to_run(&machines.far, &mut there, "make far");
    let mut dashboard = machines.dashboard();
    dashboard.can_answer(1).shows("api@far").shows("make far");
    let (mut near_hook, _) = ask_to_run(&machines.near, &mut here, "make near");
    dashboard.can_answer(2);
    let mut ids = Vec::from_iter(dashboard.snapshot.decisions.iter().map(|decision| decision.id.0.clone()));
    ids.sort();
    assert_eq!(ids[1], format!("{}@far", ids[0]));
    dashboard.press("g");
    assert!(!dashboard.app.selected().unwrap().key.machine().is_local());
    dashboard.press("y").can_answer(1);
    assert_eq!(far_hook.decision()["behavior"], "allow");
    assert!(near_hook.is_waiting());
}

#[test]
fn a_hosts_conversation_changes_and_history_are_shown() {
    let machines = TwoMachines::new();
    let folder = machines.far.repository("api");
    let mut session = machines.far.claude_in(&folder, "cache");
    session.prompt("Add a cache of parsed headers.").unwrap();
    fs::write(folder.join("cache.rs"), "struct HeaderCache;\n").unwrap();
    session.edit(folder.join("cache.rs").to_str().unwrap()).unwrap();
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far");
    for (view, text) in [("[Conversation]", "Add a cache of parsed headers."), ("[Changes]", "cache.rs")] {
        until("the view", || dashboard.press("l").text(), |screen| screen.contains(view));
        dashboard.shows(text);
    }
    let mut past = machines.far.claude("old");
    past.prompt("Plant a quince.").and_then(|()| past.finish("Done.")).unwrap();
    fs::remove_file(&past.registry_path).unwrap();
    dashboard.press("s").paste("quince").shows("1 with \"quince\"").shows("old@far");
}

#[test]
fn a_hosts_instruction_file_is_edited_there_and_never_at_the_same_path_here() {
    let machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    let file = machines.far.write("src/api/CLAUDE.md", "# Rules\r\n");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far").press("i").shows("api@far, as Claude Code loads it").shows("CLAUDE.md");
    dashboard.shows("╭ ~/src/api/CLAUDE.md");
    dashboard.press("e").shows("ctrl-s").paste("First.\n").press("ctrl-s").shows("far: Done: Save");
    assert_eq!(fs::read_to_string(&file).unwrap(), "First.\r\n# Rules\r\n");

    dashboard.press("ctrl-g").until("the editor", |own| !own.requests.is_empty());
    let copy = Request::EditCopy { text: "First.\n# Rules\n".to_owned(), line: 2, is_markdown: true };
    assert_eq!(dashboard.requests, [copy]);
    dashboard.app.copy_edited("Second.\n");
    dashboard.until("the save", |_| fs::read_to_string(&file).unwrap() == "Second.\r\n");
}

#[test]
fn an_edit_of_a_file_that_changed_on_the_host_is_kept_and_merged() {
    let machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    let file = machines.far.write("src/api/CLAUDE.md", "One.\n\nTwo.\n\nThree.\n");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far").press("i").shows("CLAUDE.md");
    dashboard.shows("╭ ~/src/api/CLAUDE.md");
    dashboard.press("shift-e").until("the editor", |own| own.requests.len() == 1);
    fs::write(&file, "One.\n\nTwo.\n\nTheirs.\n").unwrap();
    dashboard.app.copy_edited("Mine.\n\nTwo.\n\nThree.\n");
    dashboard.shows("✗ far:").shows("your text is kept");
    assert_eq!(fs::read_to_string(&file).unwrap(), "One.\n\nTwo.\n\nTheirs.\n");
    dashboard.press("shift-e").until("the editor", |own| own.requests.len() == 2);
    let merged = "Mine.\n\nTwo.\n\nTheirs.\n";
    assert!(matches!(&dashboard.requests[1], Request::EditCopy { text, .. } if text == merged));
    dashboard.app.copy_edited(merged);
    dashboard.until("the save", |_| fs::read_to_string(&file).unwrap() == merged);
}

#[test]
fn a_dashboard_inside_an_agents_session_cannot_answer_on_a_host() {
    let mut machines = TwoMachines::new();
    let mut session = machines.far.claude("api");
    let (mut hook, _) = ask_to_run(&machines.far, &mut session, "make");
    machines.near.set("CLAUDECODE", "1");
    let mut pty = Pty::start(&machines.near, &[OSTLER]);
    pty.shows("y allow");
    pty.press_until("y", |pty| pty.screen().contents().contains("only the user answers"));
    assert!(hook.is_waiting());
}

#[test]
fn a_hosts_decision_is_alerted_once_here_and_not_on_the_host() {
    let machines = TwoMachines::new();
    let alerts =
        |log: &std::path::Path| format!("alerts.command = {}", json!(["/bin/sh", "-c", "cat >> $0", log]));
    let [near_log, far_log] = [&machines.near, &machines.far].map(|env| env.write("log", ""));
    machines.configure(&alerts(&near_log));
    machines.far.configure(&alerts(&far_log));
    machines.far.claude("first").finish("Shall I go on?").unwrap();
    let logged = || {
        let text = fs::read_to_string(&near_log).unwrap();
        Vec::from_iter(text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()))
    };
    let mut dashboards = [machines.dashboard(), machines.dashboard()];
    let mut wait_for = |count: usize| {
        let pump = || {
            let has_all = dashboards.iter_mut().map(|own| (own.text(), own.snapshot.decisions.len()).1).min();
            (has_all, logged())
        };
        until("the alerts", pump, |(seen, alerts)| *seen == Some(count) && alerts.len() >= count).1
    };
    assert_json_includes(&wait_for(1)[0], json!({"host": "far", "project": "first@far"}));
    machines.far.claude("second").finish("And now?").unwrap();
    let projects = Vec::from_iter(wait_for(2).iter().map(|alert| alert["project"].clone()));
    assert_eq!(projects, ["first@far", "second@far"]);
    assert_eq!(machines.far.read("log"), "");
}

#[test]
fn a_hosts_file_that_goes_over_its_budget_is_alerted_here() {
    let machines = TwoMachines::new();
    let log = machines.near.write("log", "");
    machines.configure(&format!("alerts.command = {}", json!(["/bin/sh", "-c", "cat >> $0", log])));
    let _session = machines.far.claude("api");
    machines.far.write("src/api/CLAUDE.md", "Be brief.");
    TestDashboard::open(&machines.far, 80, 24).later(6);
    machines.far.write("src/api/CLAUDE.md", "a".repeat(40_001));
    machines.dashboard().until("the alert", |_| machines.near.read("log").ends_with('\n'));
    let summary = "~/src/api/CLAUDE.md on far is over its budget: 40,001 of 40,000 characters";
    let alert = serde_json::from_str(&machines.near.read("log")).unwrap();
    assert_json_includes(&alert, json!({"host": "far", "summary": summary}));
}

#[test]
fn answering_is_set_up_on_the_host_that_lacks_it() {
    let machines = TwoMachines::new();
    machines.far.write(".claude/settings.json", "{}");
    let mut session = machines.far.claude("api");
    session.prompt("Build it.").unwrap();
    session.ask("Bash", json!({"command": "make"})).unwrap();
    assert_has(&machines.near.run(&["doctor"]).out, "Run `ostler --host far setup`.");
    let mut dashboard = machines.dashboard();
    dashboard.shows("S sets up answering").press("shift-s").shows("Claude Code on far from here");
    dashboard.press("enter").shows("far: Set up.");
    assert!(machines.far.config().engine.hook_program.exists());
    assert!(!machines.near.config().engine.hook_program.exists());
}

#[test]
fn status_opens_no_connection_and_counts_what_a_dashboard_has_heard() {
    let machines = TwoMachines::new();
    machines.far.claude("api").finish("Shall I go on?").unwrap();
    assert_eq!(machines.near.ok(&["status"]), "no sessions · 1 host not connected\n");
    assert_eq!(machines.attempts(), 0);
    let mut dashboard = machines.dashboard();
    dashboard.until("the count", |_| machines.near.ok(&["status"]) == "1 needs you\n");
    assert_eq!(machines.attempts(), 1);
}

#[test]
fn the_first_frame_does_not_wait_for_a_host() {
    let machines = TwoMachines::with_script("read never");
    let _session = machines.near.claude("api");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api").press("@").shows("far · connecting");
}

#[test]
fn ages_are_by_this_machines_clock() {
    let mut machines = TwoMachines::new();
    let ahead = TimeDelta::hours(5);
    machines.far.set("OSTLER_TEST_NOW", &(clock::now() + ahead).to_rfc3339());
    machines.configure("");
    let mut session = machines.far.claude("api");
    session.ago = TimeDelta::hours(2) - ahead;
    session.prompt("Go.").and_then(|()| session.finish("Shall I go on?")).unwrap();
    let since = machines.near.json(&["inbox"])["decisions"][0]["since"].as_str().unwrap().to_owned();
    let age = clock::now() - since.parse::<ostler::domain::Time>().unwrap();
    assert!((age - TimeDelta::hours(2)).abs() < TimeDelta::minutes(5), "{age}");
    assert_has(&machines.near.run(&["doctor"]).out, "far: its clock is ");
}

#[test]
fn the_demo_has_a_host_of_its_own_and_reaches_none_of_the_users() {
    let machines = TwoMachines::new();
    let mut pty = Pty::start(&machines.near, &[OSTLER, "demo"]);
    pty.shows("msgpack");
    pty.send("/@build\r");
    assert_lacks(&pty.shows("fuzz inflate"), "far");
    pty.send("q");
    assert_eq!((pty.exit_code(), machines.attempts()), (0, 0));
    until("no demo folder", || fs::read_dir(&machines.near.temporary).unwrap().count(), |count| *count == 0);
}

#[test]
fn a_hosts_worktree_is_listed_and_cleaned_there() {
    let machines = TwoMachines::new();
    let (repository, tree) = (machines.far.repository("api"), machines.far.home.join("src/spare"));
    machines.far.git(&repository, &["worktree", "add", "-q", "-b", "spare", tree.to_str().unwrap()]);
    let _session = machines.far.claude_in(&repository, "api");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far").press("shift-w").shows("spare").shows("api@far");
    dashboard
        .press("enter")
        .shows("Remove the worktree")
        .press("enter")
        .until("the removal", |_| !tree.exists());
}

#[test]
fn a_session_is_started_on_the_chosen_machine_in_one_of_its_repositories() {
    let machines = TwoMachines::new();
    machines.far.claude_in(&machines.far.repository("api"), "first").prompt("Go.").unwrap();
    machines.far.configure("claude.command = ['agent-of-the-host']");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far").press("shift-n").shows("on which machine?").press("2").shows("~/src/api@far");
    dashboard.press("enter").paste("Add a cache.").press("enter").shows("✗ far:").shows("agent-of-the-host");
}
