//! Tests of interrupts and queues with the real agents, also when ostler is killed.

use std::fs::File;
use std::process::Stdio;

use ostler::domain::session::queue::Stage;
use ostler::store::Folder;
use serde_json::json;

use crate::support::model::{say, strings, usage_limit};
use crate::support::real::{RealAgents, bash};
use crate::support::test_env::{KillOnDrop, OSTLER};
use crate::support::{assert_has, assert_lacks, until};

fn spawn(agents: &RealAgents, arguments: &[&str]) -> KillOnDrop {
    KillOnDrop(agents.env.program(OSTLER).args(arguments).stdout(Stdio::null()).spawn().unwrap())
}

/// How often the agent's latest conversation has the text.
fn times_received(agents: &RealAgents, text: &str) -> usize {
    strings(&agents.model.requests().pop().unwrap()).iter().map(|found| found.matches(text).count()).sum()
}

fn finished(agents: &RealAgents) {
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}, "queued": []}));
}

fn held_in_a_turn(agents: &RealAgents) {
    agents.model.wait_until_holding();
    agents.session("app", json!({"state": "working"}));
}

fn until_attempted(agents: &RealAgents, is_wanted: fn(&Stage) -> bool) {
    let store = ostler::store::Store::open(&Folder(agents.env.config().engine.state)).unwrap();
    // A message that has left the queue has passed every stage.
    until(
        "an attempt",
        || store.queued().unwrap(),
        |rows| rows.first().is_none_or(|(_, first)| is_wanted(&first.stage)),
    );
}

/// Keeps every ostler waiting just before it would type or send.
fn hold_keyboard(agents: &RealAgents) -> File {
    Folder(agents.env.config().engine.state).lock_keyboard().unwrap()
}

#[test]
#[ignore = "runs the real agents"]
fn two_interrupts_at_once_stop_a_tool_and_spare_the_draft() {
    let agents = RealAgents::new(&["app"]);
    let flags = ["--permission-mode", "bypassPermissions"];
    let pane = agents.claude("app", &flags, [bash("touch began; sleep 600")]);
    until("the tool", || agents.has("app/began"), |has_begun| *has_begun);
    agents.session("app", json!({"state": "working"}));
    pane.type_in("half a thought");

    let mut both = [(); 2].map(|()| spawn(&agents, &["interrupt", "app"]));
    let successes = both.iter_mut().map(|one| one.0.wait().unwrap()).filter(|status| status.success());
    assert_eq!(successes.count(), 1);
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "interrupted"}}));
    // A second Esc would have cleared the draft, or opened Rewind.
    pane.press("Enter");
    assert_has(&agents.model.receives("half a thought"), "half a thought");
}

#[test]
#[ignore = "runs the real agents"]
fn the_message_after_an_interrupt_does_not_join_the_prompt_that_returns() {
    let agents = RealAgents::new(&["app"]);
    // With Vim's keys, Esc would only leave insert mode.
    let pane = agents.claude("app", &["--settings", r#"{"editorMode": "vim"}"#], []);
    finished(&agents);
    let prompt = agents.model.cue([say("Too late.").held()]);
    agents.env.ok(&["send", "app", &prompt]);
    held_in_a_turn(&agents);

    assert_has(
        &agents.env.ok(&["interrupt", "app", "-m", "Use TOML."]),
        "back in its input box; message delivered",
    );
    assert_lacks(&agents.model.receives("Use TOML."), &prompt);
    finished(&agents);
    pane.shows(&format!("❯\u{a0}{prompt}"));
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_interrupted_and_its_queue_waits_for_a_clean_end() {
    let agents = RealAgents::new(&["app"]);
    let _pane = agents.codex("app", &[], [say("Too late.").held()]);
    held_in_a_turn(&agents);
    assert_has(
        &agents.env.ok(&["send", "app", "Afterwards.", "--queue"]),
        "no dashboard or `ostler watch` is running",
    );
    agents.env.ok(&["interrupt", "app"]);
    agents.session(
        "app",
        json!({"state": "idle", "last_turn": {"outcome": "interrupted"}, "queued": ["Afterwards."]}),
    );
    until("the hold", || agents.env.ok(&["queue"]), |listing| listing.contains("the turn was interrupted"));

    agents.model.release();
    agents.env.ok(&["send", "app", &agents.model.cue([say("Too late.").held()])]);
    held_in_a_turn(&agents);
    agents.env.ok(&["interrupt", "app", "-m", "Use TOML."]);
    let _watch = spawn(&agents, &["watch"]);
    agents.model.receives("Afterwards.");
    finished(&agents);
    assert_eq!(["Use TOML.", "Afterwards."].map(|text| times_received(&agents, text)), [1, 1]);
}

/// Kills ostler before an interrupt, before a message is sent, and just after one is.
fn killing_ostler_loses_and_repeats_nothing(agents: &RealAgents) {
    held_in_a_turn(agents);
    let keyboard = hold_keyboard(agents);
    let interrupting = spawn(agents, &["interrupt", "app", "-m", "Never mind."]);
    agents.session("app", json!({"queued": ["Never mind."]}));
    drop(interrupting);
    agents.session("app", json!({"state": "working", "queued": ["Never mind."]}));
    agents.env.ok(&["queue", "delete", "1"]);

    let texts = ["Message one.", "Message two.", "Message three."];
    texts.into_iter().for_each(|text| drop(agents.env.ok(&["send", "app", text, "--queue"])));
    let watch = spawn(agents, &["watch"]);
    agents.model.release();
    until_attempted(agents, Stage::is_in_flight);
    drop(watch);
    drop(keyboard);
    agents.session("app", json!({"state": "idle", "queued": texts}));

    let watch = spawn(agents, &["watch"]);
    agents.model.receives(texts[0]);
    drop(watch);
    let _watches = [(); 2].map(|()| spawn(agents, &["watch"]));
    agents.model.receives(texts[2]);
    finished(agents);
    assert_eq!(texts.map(|text| times_received(agents, text)), [1, 1, 1]);
    assert_eq!(times_received(agents, "Never mind."), 0);
}

#[test]
#[ignore = "runs the real agents"]
fn claude_gets_each_queued_message_once_whenever_ostler_is_killed() {
    let agents = RealAgents::new(&["app"]);
    let _pane = agents.claude("app", &[], [say("Done.").held()]);
    killing_ostler_loses_and_repeats_nothing(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn codex_gets_each_queued_message_once_whenever_ostler_is_killed() {
    let agents = RealAgents::new(&["app"]);
    let _pane = agents.codex("app", &[], [say("Done.").held()]);
    killing_ostler_loses_and_repeats_nothing(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn the_reset_of_a_usage_limit_is_read_from_codex() {
    let agents = RealAgents::new(&["app"]);
    let reset = (chrono::Utc::now().timestamp() / 60 + 3 * 24 * 60) * 60;
    let _pane = agents.codex("app", &[], [usage_limit(reset)]);
    let resets_at = chrono::DateTime::from_timestamp(reset, 0).unwrap();
    agents.session("app", json!({"state": "failed", "usage_limit": {"resets_at": resets_at}}));
    assert_has(&agents.env.ok(&["retry", "--all"]), "after the usage limit resets");
}

#[test]
#[ignore = "runs the real agents"]
fn killing_ostler_just_after_its_esc_keeps_the_session_the_draft_and_the_message() {
    let agents = RealAgents::new(&["app"]);
    let flags = ["--permission-mode", "bypassPermissions"];
    let pane = agents.claude("app", &flags, [bash("touch began; sleep 600")]);
    until("the tool", || agents.has("app/began"), |has_begun| *has_begun);
    agents.session("app", json!({"state": "working"}));
    pane.type_in("half a thought");
    pane.shows("half a thought");

    let tmux = ostler::system::run::find("tmux").unwrap();
    let script = format!(r#"'{}' "$@" || exit; [[ $* != *'-H 1b' ]] || kill -KILL $PPID"#, tmux.display());
    // The test's socket has the file name `tmux`, so the script gets another.
    crate::lifecycle::stand_in(&agents.env, "killing", &script);
    agents.env.uninstall("tmux");
    agents.env.install(&agents.env.temporary.join("killing"), "tmux");
    assert_eq!(spawn(&agents, &["interrupt", "app", "-m", "Use TOML."]).0.wait().unwrap().code(), None);
    assert_eq!(agents.env.run(&["interrupt", "app"]).code, 1);
    agents.session(
        "app",
        json!({"state": "idle", "last_turn": {"outcome": "interrupted"}, "queued": ["Use TOML."]}),
    );

    agents.env.ok(&["queue", "send", "1"]);
    agents.model.receives("Use TOML.");
    finished(&agents);
    assert_eq!(["Use TOML.", "half a thought"].map(|text| times_received(&agents, text)), [1, 0]);
    pane.shows("half a thought");
}
