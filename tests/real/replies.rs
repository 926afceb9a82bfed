//! Tests of typing replies into a real agent's terminal.

use serde_json::json;

use crate::support::model::{say, strings};
use crate::support::real::{RealAgents, bash};
use crate::support::test_env::OSTLER;
use crate::support::{assert_has, assert_lacks};

fn idle(agents: &RealAgents) {
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
}

#[test]
#[ignore = "runs the real agents"]
fn awkward_replies_arrive_once_as_words_and_spare_a_draft() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], []);
    idle(&agents);
    pane.type_in("half a thought");
    let long = (0..40).map(|line| format!("Line {line}.")).collect::<Vec<_>>().join("\n");
    for text in [
        "!touch shell",
        "/clear the cache",
        "exit",
        "ends in \\",
        "see @README",
        "#{pane_id}; Enter -t 日本\x1b[201~\tend;",
        &long,
    ] {
        agents.env.ok(&["send", "app", text]);
        let wanted = text.replace('\x1b', "").replace('\t', "    ");
        assert_lacks(&agents.model.receives(&wanted), "half a thought");
        idle(&agents);
    }
    assert!(!agents.env.folder("app").join("shell").exists());
    let conversation = agents.model.requests().pop().unwrap();
    assert_eq!(strings(&conversation).iter().filter(|text| text.contains("/clear the cache")).count(), 1);
    pane.press("Enter");
    assert_eq!(agents.model.receives("half a thought").trim(), "half a thought");
}

#[test]
#[ignore = "runs the real agents"]
fn a_draft_a_stash_and_a_shell_command_outlast_a_reply() {
    let agents = RealAgents::new(&["app"]);
    let keys = json!({"enter": "chat:newline", "ctrl+enter": "chat:submit"});
    let bindings = json!({"bindings": [{"context": "Chat", "bindings": keys}]});
    agents.env.write(".claude/keybindings.json", bindings.to_string());
    let pane = agents.claude("app", &[], []);
    let send = |text: &str| {
        idle(&agents);
        agents.env.ok(&["send", "app", text]);
        assert_eq!(agents.model.receives(text).trim(), text);
    };
    idle(&agents);
    pane.type_in("set the limit to 100");
    pane.press("M-b");
    send("Beside a draft.");
    pane.shows("❯\u{a0}set the limit to 100\n");

    pane.press("C-s");
    pane.shows("draft stashed");
    send("Beside a stash.");
    pane.shows("draft stashed");
    pane.type_in("another");
    assert_has(&agents.env.refused(&["send", "app", "Beside both."]), "both a draft and a stash");
    pane.shows("❯\u{a0}another\n");
    pane.press("C-u");
    pane.shows("deleted text");
    pane.press("C-s");
    pane.shows("❯\u{a0}set the limit to 100\n");

    pane.press("C-a");
    pane.press("!");
    pane.shows("shell mode");
    send("Beside a command.");
    pane.shows("!\u{a0}set the limit to 100\n");
}

#[test]
#[ignore = "runs the real agents"]
fn a_prompt_left_in_shell_mode_or_copy_mode_runs_nothing() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], []);
    idle(&agents);
    pane.press("!");
    pane.shows("shell mode");
    agents.tmux.run(&["copy-mode", "-t", &pane.id]);
    agents.env.ok(&["send", "app", "touch shell"]);
    assert_eq!(agents.model.receives("touch shell").trim(), "touch shell");
    assert!(!agents.env.folder("app").join("shell").exists());
}

#[test]
#[ignore = "runs the real agents"]
fn a_busy_session_queues_a_message_and_one_with_a_dialog_gets_no_key() {
    let agents = RealAgents::new(&["app"]);
    agents.claude("app", &[], [say("Thinking.").held(), bash("touch one")]);
    agents.model.wait_until_holding();
    assert_has(&agents.env.ok(&["send", "app", "One more thing."]), "Queued");
    agents.model.release();
    agents.model.receives("One more thing.");
    agents.session("app", json!({"state": "waiting"}));
    assert_has(&agents.env.refused(&["send", "app", "1"]), "a dialog is open");
    assert!(!agents.env.folder("app").join("one").exists());
}

#[test]
#[ignore = "runs the real agents"]
fn nothing_is_typed_into_a_shell_or_an_editor() {
    let agents = RealAgents::new(&["app"]);
    let pane =
        agents.tmux.open(&agents.env.folder("app"), &["EDITOR=sed -n w/dev/null -", "bash", "--norc", "-i"]);
    pane.enter("claude --name app Hello");
    idle(&agents);
    pane.press("C-g");
    crate::support::until(
        "the editor",
        || {
            ostler::system::process::has_keyboard(
                agents.env.snapshot().sessions[0].process.as_ref().unwrap().pid.unwrap(),
            )
        },
        |has| !has,
    );
    assert_has(&agents.env.refused(&["send", "app", "touch typed"]), "another program has the keyboard");
    pane.press("C-d");
    pane.shows("mode on");
    pane.press("C-z");
    pane.shows("Stopped");
    assert_has(&agents.env.refused(&["send", "app", "touch typed"]), "suspended");
    assert_lacks(&pane.screen(), "touch typed");
}

#[test]
#[ignore = "runs the real agents"]
fn a_question_in_prose_is_answered_from_the_dashboard_with_one_key() {
    let agents = RealAgents::new(&["app"]);
    agents.claude("app", &[], [say("Shall I go on?"), say("Which way?")]);
    agents.decision(json!({"summary": "Shall I go on?"}));
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    dashboard.shows("y yes, go ahead");
    dashboard.press("y");
    agents.model.receives("Yes, go ahead.");
    dashboard.shows("Which way?");
    dashboard.press("r");
    dashboard.type_in("Left.");
    dashboard.press("M-Enter");
    dashboard.enter("Then right.");
    agents.model.receives("Left.\nThen right.");
    dashboard.shows("finished");
}

#[test]
#[ignore = "runs the real agents"]
fn a_message_never_acts_on_a_subagent_or_another_view() {
    let agents = RealAgents::new(&["app"]);
    let task = json!({"description": "Long job", "prompt": agents.model.cue([say("Finished it.").held()]), "subagent_type": "general-purpose"});
    let pane = agents.claude("app", &[], [crate::support::model::call("Agent", task), say("It is at work.")]);
    pane.shows("It is at work.");
    let select = || {
        pane.press("Down");
        pane.shows("to select");
        pane.press("Down");
        pane.shows("x to stop");
    };
    select();
    agents.env.ok(&["send", "app", "For main."]);
    agents.model.receives("For main.");
    agents.session("app", json!({"subagents": ["Long job"]}));

    pane.press("C-o");
    pane.shows("detailed transcript");
    assert_has(
        &agents.env.refused(&["send", "app", "Lost?"]),
        "the agent's prompt does not have the keyboard",
    );
    pane.press("C-o");
    pane.shows("mode on");
    select();
    pane.press("Enter");
    pane.shows("◯ main");
    assert_has(&agents.env.refused(&["send", "app", "Astray?"]), "the agent's pane shows a subagent");
}
