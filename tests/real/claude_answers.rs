//! Tests of answering the requests of the real Claude Code.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::model::{Reply, call, say};
use crate::support::real::{RealAgents, bash, proposing};
use crate::support::test_env::{OSTLER, signal};
use crate::support::{assert_has, until};

fn no_hook_is_left(agents: &RealAgents) {
    until("the hooks to leave", || agents.env.hooks(), Vec::is_empty);
}

fn subagent(agents: &RealAgents, replies: impl IntoIterator<Item = Reply>) -> Reply {
    call(
        "Agent",
        json!({"description": "Tidy up", "prompt": agents.model.cue(replies), "subagent_type": "general-purpose"}),
    )
}

#[test]
#[ignore = "runs the real agents"]
fn permissions_are_allowed_refused_and_allowed_always() {
    let agents = RealAgents::set_up(&["app"]);
    let (env, folder) = (&agents.env, agents.env.folder("app"));
    let script = "sh -c 'echo ran >> log'";
    agents.claude(
        "app",
        &[],
        [bash("touch one"), bash("touch two"), bash(script), bash(script), say("All done.")],
    );

    let first = agents.decision(json!({"kind": "permission", "summary": "touch one"}));
    assert_has(&env.ok(&["approve", &first[..6], "-m", "Keep it small."]), "Allowed: touch one");
    agents.model.receives("The user approved this, and added: Keep it small.");
    assert!(folder.join("one").exists());
    assert_has(&env.refused(&["reject", &first]), "already been answered");

    env.ok(&["reject", &agents.decision(json!({"summary": "touch two"})), "-m", "$(not) now"]);
    agents.model.receives("The user refused this, and said: $(not) now");
    assert!(!folder.join("two").exists());

    let third = agents.decision(json!({"summary": script}));
    assert_has(&env.ok(&["inbox"]), "--always would: allow Bash(");
    env.ok(&["approve", &third, "--always"]);
    agents.decision(json!({"kind": "turn", "summary": "All done."}));
    assert_eq!(fs::read_to_string(folder.join("log")).unwrap(), "ran\nran\n");
    for answer in ["Allowed: touch one (Keep it small.)", "Refused: touch two", "Always allowed"] {
        assert_has(&env.ok(&["show", "app"]), answer);
    }
    no_hook_is_left(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn questions_take_one_several_and_free_answers() {
    let agents = RealAgents::set_up(&["app"]);
    let question = |text: &str, labels: [&str; 2], several: bool| {
        let options: Vec<Value> =
            labels.iter().map(|label| json!({"label": label, "description": "An option"})).collect();
        json!({"question": text, "header": "Choice", "multiSelect": several, "options": options})
    };
    let questions = [
        question("Which store?", ["SQLite", "Postgres"], false),
        question("Which systems?", ["Linux", "macOS"], true),
        question("Which name?", ["a", "b"], false),
    ];
    agents.claude("app", &[], [call("AskUserQuestion", json!({"questions": questions}))]);
    let id = agents.decision(json!({"kind": "question"}));
    assert_has(&agents.env.refused(&["answer", &id, "SQLite"]), "the agent asks 3");
    agents.env.ok(&["answer", &id, "postgres", "linux,macos", "Call it émile"]);
    let received = agents.model.receives("Call it émile");
    assert_has(&received, r#""Which store?"="Postgres""#);
    assert_has(&received, r#""Which systems?"="Linux, macOS""#);
}

#[test]
#[ignore = "runs the real agents"]
fn a_plan_is_sent_back_refused_once_changed_and_approved_into_a_mode() {
    let agents = RealAgents::set_up(&["app"]);
    let (env, file) = (&agents.env, agents.env.folder("app").join("a.txt"));
    let afterwards = [
        call("ExitPlanMode", json!({})),
        call("Write", json!({"file_path": file, "content": "x"})),
        say("Written."),
    ];
    agents.claude("app", &[], proposing("# First\n").into_iter().chain(afterwards));
    let first = agents.decision(json!({"kind": "plan", "summary": "First"}));
    env.ok(&["reject", &first, "-m", "Add a test."]);
    agents.model.receives("The user sent the plan back, and said: Add a test.");

    let second = agents.listed("inbox", "decisions", &json!({"kind": "plan", "answerable": true}));
    fs::write(second["request"]["file"].as_str().unwrap(), "# Swapped\n").unwrap();
    assert_has(
        &env.refused(&["approve", second["id"].as_str().unwrap()]),
        "the plan has changed since it was shown",
    );
    env.ok(&[
        "approve",
        &agents.decision(json!({"summary": "Swapped"})),
        "--mode",
        "acceptEdits",
        "-m",
        "Go gently.",
    ]);
    assert_has(&agents.model.receives("# Swapped"), "# Swapped");
    agents.model.receives("Go gently.");
    agents.decision(json!({"kind": "turn", "summary": "Written."}));
    assert!(file.exists());
}

#[test]
#[ignore = "runs the real agents"]
fn an_answer_in_the_terminal_retires_the_card_and_its_hook() {
    let agents = RealAgents::set_up(&["app"]);
    let slow = "touch began; until test -e go; do sleep 0.1 || break; done";
    let pane = agents.claude("app", &[], [bash(slow), bash("touch two")]);
    let first = agents.decision(json!({"summary": slow}));
    pane.shows("Do you want to proceed?");
    pane.press_until("1", || agents.has("app/began"));
    agents.session("app", json!({"state": "working"}));
    assert_has(&agents.env.refused(&["reject", &first]), "answered in the agent's terminal");
    no_hook_is_left(&agents);

    agents.env.write("src/app/go", "");
    let second = agents.decision(json!({"summary": "touch two"}));
    pane.shows("Do you want to proceed?");
    pane.press_until("Escape", || !pane.screen().contains("Do you want to proceed?"));
    agents.session("app", json!({"state": "idle"}));
    agents.env.refused(&["approve", &second]);
    no_hook_is_left(&agents);
    assert!(!agents.env.folder("app").join("two").exists());
}

#[test]
#[ignore = "runs the real agents"]
fn identical_requests_are_answered_one_at_a_time() {
    let agents = RealAgents::set_up(&["app"]);
    let outside = json!({"file_path": agents.env.write("outside.txt", "a secret\n")});
    let append = json!({"command": "echo x >> log"});
    agents.claude(
        "app",
        &[],
        [
            call("Bash", append.clone()).and("Bash", append),
            call("Read", outside.clone()).and("Read", outside),
            say("Over."),
        ],
    );
    let first = agents.decision(json!({"summary": "echo x >> log"}));
    agents.env.ok(&["approve", &first]);
    let second = agents.decision(json!({"summary": "echo x >> log"}));
    agents.env.refused(&["approve", &first]);
    agents.env.ok(&["reject", &second]);

    let is_read =
        |decision: &&Value| decision["answerable"] == true && decision["request"]["act"]["use"] == "Read";
    let reads = || {
        agents.env.json(&["inbox"])["decisions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_read)
            .map(|one| one["id"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let both = until("both reads", reads, |ids| ids.len() == 2);
    agents.env.ok(&["reject", &both[1], "-m", "Once is enough."]);
    // The agent starts the two hooks in either order, so either call may be the one that is left.
    agents.env.ok(&["approve", &until("the other read", reads, |ids| ids.len() == 1)[0]]);
    agents.model.receives("Once is enough.");
    agents.model.receives("a secret");
    assert_eq!(fs::read_to_string(agents.env.folder("app").join("log")).unwrap(), "x\n");
    no_hook_is_left(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn killing_the_dashboard_the_hook_or_the_agent_blocks_nothing() {
    let agents = RealAgents::set_up(&["app"]);
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    let pane = agents.claude("app", &[], [bash("touch one"), bash("touch two"), bash("touch three")]);
    dashboard.shows("touch one");
    signal(dashboard.pid, Signal::KILL);
    agents.env.ok(&["approve", &agents.decision(json!({"summary": "touch one"}))]);

    let second = agents.decision(json!({"summary": "touch two"}));
    signal(until("one hook", || agents.env.hooks(), |hooks| hooks.len() == 1)[0], Signal::KILL);
    agents.listed("inbox", "decisions", &json!({"id": second, "answerable": false}));
    assert_has(&agents.env.refused(&["approve", &second]), "hook is not waiting on this request");
    pane.press_until("Enter", || agents.has("app/two"));

    let third = agents.decision(json!({"summary": "touch three"}));
    signal(pane.pid, Signal::KILL);
    no_hook_is_left(&agents);
    agents.env.refused(&["approve", &third]);
    assert!(agents.env.folder("app").join("two").exists());
}

#[test]
#[ignore = "runs the real agents"]
fn a_background_subagent_is_held_only_for_a_dashboard_and_handed_back_on_a_key() {
    let agents = RealAgents::set_up(&["app"]);
    let dashboard = agents.tmux.open(&agents.env.home, &[OSTLER]);
    dashboard.shows("No sessions");
    let pane = agents.claude(
        "app",
        &[],
        [
            subagent(&agents, ["one", "two", "three", "four"].map(|name| bash(&format!("touch {name}")))),
            say("It is at work."),
        ],
    );
    agents.env.ok(&["approve", &agents.decision(json!({"summary": "touch one", "subagent": "Tidy up"}))]);

    agents.decision(json!({"summary": "touch two"}));
    dashboard.shows("$ touch two");
    dashboard.press_until("H", || agents.env.hooks().is_empty());
    pane.shows("Do you want to proceed?");
    agents.listed(
        "inbox",
        "decisions",
        &json!({"summary": "touch two", "subagent": "Tidy up", "answerable": false}),
    );
    pane.press_until("Enter", || agents.has("app/two"));

    agents.decision(json!({"summary": "touch three"}));
    signal(dashboard.pid, Signal::KILL);
    agents.listed("inbox", "decisions", &json!({"summary": "touch three", "answerable": false}));
    pane.shows("Do you want to proceed?");
    pane.press_until("Enter", || agents.has("app/three"));
    agents.listed("inbox", "decisions", &json!({"summary": "touch four", "answerable": false}));
    no_hook_is_left(&agents);
}

#[test]
#[ignore = "runs the real agents"]
fn a_headless_run_is_not_kept_waiting_and_an_agent_cannot_answer() {
    let agents = RealAgents::set_up(&["app", "other"]);
    let cue = agents.model.cue([bash("touch one"), say("Refused, then.")]);
    let output = agents
        .env
        .program("claude")
        .current_dir(agents.env.folder("app"))
        .args(["-p", "--permission-mode", "manual", &cue])
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "Refused, then.");
    // The hook stores the run's options. The sequence shows a request even after its row is deleted.
    let store = rusqlite::Connection::open(agents.env.home.join(".local/state/ostler/ostler.db")).unwrap();
    let requests = "SELECT count(*) FROM sqlite_sequence WHERE name = 'requests'";
    assert_eq!(store.query_row(requests, [], |row| row.get(0)), Ok(0), "the hook stored a request");

    agents.claude("app", &[], [bash("touch two")]);
    let id = agents.decision(json!({"summary": "touch two"}));
    let unset = "env -u CLAUDECODE -u CLAUDE_CODE_SESSION_ID";
    agents.claude(
        "other",
        &["--permission-mode", "bypassPermissions"],
        [bash(&format!("{OSTLER} approve {id}")), bash(&format!("{unset} {OSTLER} approve {id}"))],
    );
    agents.model.receives("runs inside an agent's session (CLAUDECODE is set)");
    agents.model.receives("runs inside an agent's session (pid");
    agents.decision(json!({"id": id}));
}

#[test]
#[ignore = "runs the real agents"]
fn a_session_from_before_set_up_is_watch_only_until_it_reloads() {
    let agents = RealAgents::new(&["app"]);
    let pane = agents.claude("app", &[], [bash("touch one")]);
    agents.listed("inbox", "decisions", &json!({"summary": "touch one", "answerable": false}));
    assert_has(&agents.env.ok(&["setup", "--yes"]), "Watch-only until /reload-plugins");
    pane.shows("Do you want to proceed?");
    pane.press_until("Enter", || agents.has("app/one"));
    agents.session("app", json!({"state": "idle", "watch_only": true}));
    agents.env.ok(&["send", "app", "--command", "/reload-plugins"]);
    agents.session("app", json!({"state": "idle", "watch_only": false}));
    agents.env.ok(&["send", "app", &agents.model.cue([bash("touch two")])]);
    agents.decision(json!({"summary": "touch two"}));
    assert_eq!(agents.env.run(&["doctor"]).code, 0);
}

#[test]
#[ignore = "runs the real agents"]
fn with_two_dialogs_the_one_answered_in_the_terminal_retires_and_the_other_stays() {
    let agents = RealAgents::set_up(&["app"]);
    let slow = "touch 'it began'; until test -e go; do sleep 0.1 || break; done";
    let pane = agents.claude("app", &[], [subagent(&agents, [bash("touch sub").held()]), bash(slow)]);
    let first = agents.decision(json!({"summary": slow}));
    agents.model.wait_until_holding();
    agents.model.release();
    agents.listed("inbox", "decisions", &json!({"summary": "touch sub", "subagent": "Tidy up"}));
    pane.shows("it began");
    pane.press_until("Enter", || agents.has("app/it began"));
    pane.shows("touch sub");
    assert_has(&agents.env.refused(&["reject", &first]), "answered in the agent's terminal");
    crate::support::test_env::assert_json_includes(
        &agents.env.json(&["inbox"])["decisions"],
        json!([{"summary": "touch sub"}]),
    );
    agents.env.write("src/app/go", "");
}
