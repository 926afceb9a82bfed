//! Tests of the Conversation view.

mod calls;
mod paging;
mod search;
mod subagents;

use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::tui::app::Request;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

/// Opens a dashboard with the cursor at the end of the only session's conversation.
fn reading(env: &TestEnv) -> TestDashboard {
    let mut dashboard = TestDashboard::open(env, 100, 60);
    dashboard.click("Conversation").press("enter");
    dashboard
}

fn find<'a>(dashboard: &'a mut TestDashboard, text: &str) -> &'a mut TestDashboard {
    dashboard.press("/").event(Event::Paste(text.to_owned()));
    dashboard.press("enter")
}

/// The rows that the cursor is on.
fn at_cursor(dashboard: &mut TestDashboard) -> String {
    dashboard.text().lines().filter(|line| line.contains('▌')).map(|line| format!("{line}\n")).collect()
}

/// Presses the copy key, and returns what the dashboard calls the text, and the text.
fn copied(dashboard: &mut TestDashboard) -> [String; 2] {
    match dashboard.event(Event::Key(Key::parse("shift-y").unwrap().event())) {
        Some(Request::Copy { what, text }) => [what, text],
        other => panic!("{other:?}"),
    }
}

#[test]
fn claudes_wrapper_tags_become_words_or_are_left_out() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    for content in [
        "<command-name>/model</command-name>\n<command-message>model</command-message>\n<command-args>opus</command-args>",
        "<local-command-stdout>Set model to \x1b[1mOpus\x1b[22m</local-command-stdout>",
        "<bash-input>git pull</bash-input>",
        "<bash-stdout></bash-stdout><bash-stderr>Already up to date.</bash-stderr>",
        "<system-reminder>\nFor the model.\n</system-reminder>\n<ide_selection>Line 3</ide_selection>\nExplain `<system-reminder>`",
        "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n<summary>The build failed</summary>\n</task-notification>",
        "<teammate-message teammate_id=\"mate\" color=\"red\">\nThe **docs** are done.\n</teammate-message>",
        "<tag-of-tomorrow>\n<reason>It is new</reason>\n</tag-of-tomorrow>",
    ] {
        session.append(json!({"type": "user", "message": {"content": content}})).unwrap();
    }
    let read = session.call("Read", json!({"file_path": "a.rs"})).unwrap();
    session.refuse(&read, "<tool_use_error>File does not exist.</tool_use_error>").unwrap();
    session.fail("Overloaded").unwrap();
    let screen = reading(&env).text();
    for words in [
        "❯ /model opus",
        "│ Set model to Opus",
        "❯ !git pull",
        "│ Already up to date.",
        "❯ Explain <system-reminder>",
        "The build failed",
        "mate wrote",
        "│ The docs are done.",
        "reason: It is new",
        "│ File does not exist.",
        "✗ Overloaded",
    ] {
        assert_has(&screen, words);
    }
    ["</", "For the model", "Line 3"].iter().for_each(|text| assert_lacks(&screen, text));
}

#[test]
fn codexs_wrapper_tags_are_left_out() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Start").unwrap();
    session.prompt("<environment_context>\n<cwd>/x</cwd>\n</environment_context>\nMend it").unwrap();
    session
        .say("Mended.\n\n<oai-mem-citation>\n<rollout_ids>\n7\n</rollout_ids>\n</oai-mem-citation>")
        .unwrap();
    let screen = reading(&env).text();
    assert_has(&screen, "❯ Mend it");
    assert_has(&screen, "Mended.");
    assert_lacks(&screen, "</");
}

#[test]
fn markdown_in_a_prompt_is_rendered_and_what_only_looks_like_it_is_kept() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    session
        .prompt("## Task\n\nFix **all** of `a_b`: __init__.py, src/*.rs, lib/*.rs, **/x/** and C:\\_tmp")
        .unwrap();
    session.prompt("# a comment\n- old `line`\n+ new line").unwrap();
    let screen = reading(&env).text();
    for words in [
        "❯ Task",
        "Fix all of a_b: __init__.py, src/*.rs, lib/*.rs, **/x/** and C:\\_tmp",
        "# a comment",
        "- old",
        "+ new",
    ] {
        assert_has(&screen, words);
    }
}

#[test]
fn the_source_of_a_message_a_command_and_its_whole_output_can_be_copied() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Push `main`").unwrap();
    let call = session.call("Bash", json!({"command": "git fetch &&\n  git push"})).unwrap();
    session.refuse(&call, &format!("Exit code 1\n{}\x1b[31mdenied\x1b[0m", "hint\n".repeat(9))).unwrap();
    session.say("It was **denied**.").unwrap();
    let mut dashboard = reading(&env);
    assert_eq!(copied(&mut dashboard), ["the message (1 line)", "It was **denied**."]);
    assert_eq!(copied(dashboard.press("k")), ["the output (10 lines)", &("hint\n".repeat(9) + "denied")]);
    assert_eq!(copied(dashboard.press("k")), ["the command (2 lines)", "git fetch &&\n  git push"]);
    assert_eq!(dashboard.app.message_under_cursor(), None);
    assert_eq!(dashboard.press("k").app.message_under_cursor().unwrap(), "Push `main`");
    assert_eq!(dashboard.press("esc").app.message_under_cursor().unwrap(), "It was **denied**.");
}
