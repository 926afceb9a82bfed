//! The commands that list past sessions, usage, worktrees and queues, over several machines.

use std::fs;

use chrono::TimeDelta;
use ostler::domain::inbox::answer::Message;
use ostler::protocol::Command;
use ostler::protocol::steering::SteeringCommand;
use ostler::system::clock;
use serde_json::json;

use super::two_machines::TwoMachines;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn add_past_session(env: &TestEnv, name: &str, hours_ago: i64) {
    let mut session = env.claude(name);
    session.ago = TimeDelta::hours(hours_ago);
    session.prompt(&format!("Mend the handshake of {name}.")).unwrap();
    session.finish("Done.").unwrap();
    fs::remove_file(&session.registry_path).unwrap();
}

/// A fake session takes messages only through a mailbox.
fn add_queued_message(env: &TestEnv, name: &str, text: &str) {
    env.claude(name).prompt("Go.").unwrap();
    let mut config = env.config();
    config.engine.mailboxes = Some(env.folder("mailboxes"));
    let mut dashboard = TestDashboard::unread(&config, 80, 24);
    let session = dashboard.refresh().snapshot.sessions[0].key.clone();
    dashboard
        .command(Command::Steer(SteeringCommand::Queue { session, message: Message::words(text).unwrap() }));
}

#[test]
fn history_has_the_past_sessions_of_all_machines_with_the_latest_first() {
    let machines = TwoMachines::new();
    add_past_session(&machines.far, "old", 3);
    add_past_session(&machines.near, "docs", 2);
    add_past_session(&machines.far, "api", 1);
    let all =
        json!([{"id": "api", "host": "far"}, {"id": "docs", "host": null}, {"id": "old", "host": "far"}]);
    let found = |words: &[&str]| machines.near.json(words)["sessions"].take();
    assert_json_includes(&found(&["history", "handshake"]), all.clone());
    assert_json_includes(&found(&["history", "old"]), json!([all[2]]));
    assert_json_includes(&found(&["--host", "far", "history"]), json!([all[0], all[2]]));
    assert_json_includes(&found(&["--host", "local", "history"]), json!([all[1]]));
    assert!(machines.near.ok(&["history"]).starts_with("api@far "));
}

#[test]
fn usage_counts_the_tokens_of_all_machines() {
    let machines = TwoMachines::new();
    add_past_session(&machines.near, "docs", 1);
    add_past_session(&machines.far, "api", 1);
    let both = json!([{"session": "docs", "host": null}, {"session": "api", "host": "far"}]);
    assert_json_includes(&machines.near.json(&["usage"])["spending"], both);
    assert_has(&machines.near.ok(&["usage"]), "api@far");
}

#[test]
fn a_hosts_worktree_is_listed_under_a_name_that_clean_takes() {
    let machines = TwoMachines::new();
    let [here, there] = [&machines.near, &machines.far].map(|env| {
        let (repository, tree) = (env.repository("api"), env.home.join("src/spare"));
        env.git(&repository, &["worktree", "add", "-q", "-b", "spare", tree.to_str().unwrap()]);
        env.claude_in(&repository, "api");
        tree
    });
    let both = json!([{"path": here, "host": null}, {"path": there, "host": "far"}]);
    assert_json_includes(&machines.near.json(&["worktrees"])["worktrees"], both);
    let name = format!("{}@far", there.display());
    assert_has(&machines.near.ok(&["worktrees"]), &name);
    machines.near.ok(&["clean", &name, "--yes"]);
    assert_eq!((here.exists(), there.exists()), (true, false));
}

#[test]
fn a_queued_message_is_changed_on_the_machine_that_its_number_names() {
    let machines = TwoMachines::new();
    add_queued_message(&machines.near, "docs", "Stay.");
    add_queued_message(&machines.far, "api", "Leave.");
    let listed = machines.near.ok(&["queue"]);
    assert_has(&listed, " 1  Stay.");
    assert_has(&listed, "1@far  Leave.");
    assert_lacks(&machines.near.ok(&["--host", "far", "queue"]), "Stay.");
    assert_has(
        &machines.near.refused(&["queue", "delete", "1@fra"]),
        "no queued message has the number 1@fra",
    );
    machines.near.ok(&["queue", "delete", "1@far"]);
    let listed = machines.near.ok(&["queue"]);
    assert_has(&listed, "Stay.");
    assert_lacks(&listed, "Leave.");
}

#[test]
fn listing_one_host_does_not_take_this_machines_sessions_for_ended() {
    let machines = TwoMachines::new();
    add_queued_message(&machines.near, "docs", "Stay.");
    for command in ["sessions", "inbox"] {
        assert_eq!(machines.near.json(&["--host", "far", command])["problems"], json!([]));
    }
}

#[test]
fn a_listing_names_the_host_that_it_could_not_reach() {
    let machines = TwoMachines::new();
    machines.far.write("offline", "");
    for command in ["history", "usage", "worktrees", "queue"] {
        assert_has(&machines.near.run(&[command]).err, "problem: host far: connection refused");
    }
}

#[test]
fn retry_reaches_each_machine_on_which_a_limit_stopped_a_session() {
    let machines = TwoMachines::new();
    let (_here, mut there) = (machines.near.claude("docs"), machines.far.claude("api"));
    let reset = clock::now() + TimeDelta::hours(1);
    there.prompt("Fix it.").unwrap();
    there.fail(&format!("Claude AI usage limit reached|{}", reset.timestamp())).unwrap();
    let ran = machines.near.run(&["retry", "--all"]);
    assert_has(&ran.out, "On far:");
    assert_has(&(ran.out.clone() + &ran.err), "api · api");
    assert_lacks(&ran.out, "On this machine:");
}
