//! Tests of how calls are shown: their outcomes, outputs and diffs.

use ostler::agents::codex::fake::FakeSession;
use serde_json::json;

use super::reading;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn run_code(session: &mut FakeSession, id: &str, source: &str) {
    let call = json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": source});
    session.append("response_item", call).unwrap();
}

#[test]
fn each_of_claudes_calls_says_how_it_ended() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Ship it").unwrap();
    session.shell("ls", "quiet.txt").unwrap();
    let progress: String = (1..=9).map(|step| format!("step {step}\n")).collect();
    for (command, result) in [
        ("git push", &*format!("Exit code 128\n{progress}10%\r\x1b]0;title\x07\x1b[31mfatal: denied\x1b[0m")),
        (
            "rm -r docs",
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nKeep them",
        ),
        ("sleep 99", "[Request interrupted by user for tool use]"),
    ] {
        let call = session.call("Bash", json!({"command": command})).unwrap();
        session.refuse(&call, result).unwrap();
    }
    let build = session.call("Bash", json!({"command": "make"})).unwrap();
    let mut dashboard = reading(&env);
    let screen = dashboard.text();
    for words in [
        "$ git push  ✗ exit 128",
        "│ … 5 earlier lines",
        "│ fatal: denied",
        "$ rm -r docs  refused",
        "│ Keep them",
        "$ sleep 99  interrupted",
        "$ make  running",
    ] {
        assert_has(&screen, words);
    }
    ["quiet.txt", "step 1", "title", "10%f"].iter().for_each(|text| assert_lacks(&screen, text));

    session.result(&build, "Started.", json!({"backgroundTaskId": "b1"})).unwrap();
    assert_has(&dashboard.refresh().text(), "$ make  in background");
    let notice = "<task-notification><task-id>b1</task-id><status>failed</status><summary>It failed with exit code 2</summary></task-notification>";
    session.append(json!({"type": "user", "message": {"content": notice}})).unwrap();
    assert_has(&dashboard.refresh().text(), "$ make  ✗ exit 2");
}

#[test]
fn a_result_that_is_recorded_before_its_call_still_counts_and_output_keeps_its_own_tags() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Look").unwrap();
    session.result("toolu_2", "<my-button>Save</my-button>", json!(null)).unwrap();
    assert_eq!(session.call("Bash", json!({"command": "cat page"})).unwrap(), "toolu_2");
    let screen = reading(&env).press("e").text();
    assert_has(&screen, "<my-button>Save</my-button>");
    assert_lacks(&screen, "cat page  running");
}

#[test]
fn output_unfolds_for_one_call_or_for_all() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Look").unwrap();
    session.shell("ls one", "first.txt").unwrap();
    session.shell("ls two", "second.txt").unwrap();
    let mut dashboard = reading(&env);
    for (keys, shown) in
        [("enter", [false, true]), ("j enter", [false, false]), ("e", [true, true]), ("e", [false, false])]
    {
        let screen = dashboard.press(keys).text();
        assert_eq!(["first.txt", "second.txt"].map(|name| screen.contains(name)), shown, "{keys}\n{screen}");
    }
}

#[test]
fn edits_are_diffs_with_counts() {
    let env = TestEnv::new();
    let (mut session, root) = (env.claude("a"), env.folder("a"));
    session.prompt("Edit").unwrap();
    let edit = |old: &str, new: &str| json!({"file_path": root.join("src/a.rs"), "old_string": old, "new_string": new});
    session.run("Edit", edit("keep\nold", "keep\nnew\nnewer"), "Updated.").unwrap();
    session
        .run("MultiEdit", json!({"file_path": "b.rs", "edits": [edit("1", "2"), edit("3", "4")]}), "")
        .unwrap();
    let write = session.call("Write", json!({"file_path": "c.rs", "content": "same\nafter\n"})).unwrap();
    let patch = json!([{"lines": [" same", "-before", "+after"]}]);
    session.result(&write, "Updated.", json!({"filePath": "c.rs", "structuredPatch": patch})).unwrap();
    let missed = session.call("Edit", edit("absent", "never applied")).unwrap();
    session.refuse(&missed, &format!("String not found{}", "\nabsent".repeat(9))).unwrap();
    let screen = reading(&env).text();
    for words in [
        "Edit src/a.rs  +2 -1",
        " -old",
        " +newer",
        "Edit b.rs  +2 -2",
        "Write c.rs  +1 -1",
        " -before",
        "a.rs  ✗ failed",
        "│ String not found",
    ] {
        assert_has(&screen, words);
    }
    assert_lacks(&screen, "never applied");
}

#[test]
fn a_command_of_codex_is_shown_once_however_it_is_recorded() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Ship it").unwrap();
    let slow = session.call("exec_command", &json!({"cmd": "make"})).unwrap();
    session.output(&slow, "Chunk ID: 1\nProcess running with session ID 7\nOutput:\nlinking").unwrap();
    let poll = session.call("write_stdin", &json!({"session_id": 7})).unwrap();
    session.output(&poll, "Chunk ID: 2\nProcess exited with code 2\nOutput:\nno such library").unwrap();

    run_code(
        &mut session,
        "both",
        r#"await tools.exec_command({cmd: "git fetch"}); await tools.exec_command({cmd: "git push"})"#,
    );
    for (script, status, output) in [("git fetch", 0, "fetched"), ("git push", 128, "fatal: denied")] {
        let command = ["bash", "-lc", script];
        session.item(json!({"type": "CommandExecution", "id": script, "command": command, "exit_code": status, "aggregated_output": output})).unwrap();
    }
    session.output("both", "Script completed\nOutput:\n").unwrap();
    run_code(&mut session, "printed", r#"text((await tools.exec_command({cmd: "ls"})).output)"#);
    session.output("printed", "Script completed\nOutput:\na.txt").unwrap();
    session.call("exec_command", &json!({"cmd": "sleep 99"})).unwrap();
    session.append("event_msg", json!({"type": "turn_aborted"})).unwrap();

    let screen = reading(&env).text();
    for words in [
        "$ make  ✗ exit 2",
        "│ linking",
        "│ no such library",
        "$ git push  ✗ exit 128",
        "│ fatal: denied",
        "$ ls  no exit status",
        "$ sleep 99  interrupted",
    ] {
        assert_has(&screen, words);
    }
    assert_eq!(screen.matches("$ ").count(), 5, "{screen}");
    assert_lacks(&screen, "write_stdin");
}

#[test]
fn a_patch_of_codex_is_a_diff_for_each_file() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.prompt("Edit").unwrap();
    let patch = json!(
        "*** Begin Patch\n*** Update File: a.rs\n@@\n-old\n+new\n*** Add File: b.rs\n+one\n+two\n*** End Patch"
    );
    run_code(&mut session, "patch", &format!("await tools.apply_patch({patch})"));
    let mut dashboard = reading(&env);
    assert_has(&dashboard.text(), "Edit 2 files  +3 -1  running");
    let changes = json!({"a.rs": {"type": "update", "unified_diff": "@@ -1 +1 @@\n context\n-old\n+new\n"}, "b.rs": {"type": "add", "content": "one\ntwo\n"}});
    session
        .item(json!({"type": "FileChange", "id": "own", "status": "completed", "changes": changes}))
        .unwrap();
    let screen = dashboard.refresh().text();
    ["a.rs  +1 -1", " context", "b.rs  +2", " +two"].iter().for_each(|words| assert_has(&screen, words));
    assert_eq!(screen.matches("-old").count(), 1, "{screen}");
}
