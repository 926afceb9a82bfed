//! Tests of the `review` command.

use std::process::Stdio;

use ostler::system::process;
use serde_json::{Value, json};

use super::{CLEAN, FOUND, authored, reviewer, verdicts};
use crate::support::hook::Dialog;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks, eventually, until};

/// Runs a review that ends with no verdict, and returns its JSON.
fn unknown(env: &TestEnv) -> Value {
    let ran = env.run(&["review", "app", "--json"]);
    let review: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, &review["verdict"]), (1, &json!("unknown")), "{ran:?}");
    review
}

/// Starts a review whose reviewer never replies, and returns the command and the reviewer's pid.
fn hanging(env: &TestEnv) -> (KillOnDrop, u32) {
    reviewer(env, "echo $$ >~/pid; exec sleep 600", CLEAN);
    let mut command = env.program(OSTLER);
    let child = command.args(["review", "app"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let read = || std::fs::read_to_string(env.home.join("pid")).unwrap_or_default().trim().parse();
    (KillOnDrop(child), eventually("the reviewer", read))
}

#[test]
fn the_reviewer_gets_the_diff_the_instructions_the_plan_and_the_rulings_and_nothing_of_the_conversation() {
    let (env, mut session) = authored();
    env.write(".claude/CLAUDE.md", "Never divide.");
    env.write("src/app/deep/CLAUDE.md", "Keep it shallow.");
    env.commit(&env.folder("app"), "Begin");
    session.prompt("Plan the rest.").unwrap();
    session.write("PLAN.md", "# Halve\n\n- [ ] Use a shift.\n").unwrap();
    Dialog::open(&env, &mut session, "ostler checkpoint plan PLAN.md").allowed_by(
        "user_temporary",
        &env,
        &mut session,
    );
    session.finish("Trust me.").unwrap();
    reviewer(&env, "", FOUND);
    let findings = json!([{"path": "a.rs", "line": 2, "text": "That is a third."}]);
    assert_json_includes(&env.json(&["review", "app"]), json!({"verdict": "findings", "findings": findings}));
    let cards = env.json(&["inbox"])["decisions"].take();
    let card = cards.as_array().unwrap().iter().find(|card| card["kind"] == "review").unwrap();
    env.ok(&["reject", card["id"].as_str().unwrap(), "-m", "Thirds are meant."]);

    reviewer(&env, "", CLEAN);
    assert_has(&env.ok(&["review", "app"]), "Claude Code found nothing wrong in the code.");
    let prompt = env.read("prompt");
    for part in [
        "+   2     n / 3",
        "Never divide.",
        "deep/CLAUDE.md",
        "the plan that the user approved\n# Halve",
        "Not a finding: a.rs: That is a third. (Thirds are meant.)",
    ] {
        assert_has(&prompt, part);
    }
    ["swordfish", "Trust me"].iter().for_each(|said| assert_lacks(&prompt, said));
    let spending = env.json(&["usage"])["spending"].take();
    assert!(spending.as_array().unwrap().iter().any(|spend| spend["week"] == 8_400), "{spending:#}");
}

#[test]
fn a_reply_that_cannot_be_read_or_comes_from_a_failed_run_is_unknown() {
    let (env, _session) = authored();
    reviewer(&env, "", "LGTM");
    assert_has(unknown(&env)["reason"].as_str().unwrap(), "not in the form");
    reviewer(&env, "cat ~/reply; echo 'You have hit your usage limit' >&2; exit 1", CLEAN);
    assert_has(unknown(&env)["reason"].as_str().unwrap(), "quota is spent");
    assert_eq!(verdicts(&env), ["unknown"]);
}

#[test]
fn a_round_in_which_a_file_changes_does_not_count() {
    let (env, session) = authored();
    let write = json!({"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": "a.rs", "content": ""}});
    let call = json!({"type": "assistant", "message": {"content": [write]}});
    reviewer(&env, &format!("echo '{call}'; echo // >>a.rs"), CLEAN);
    assert_has(unknown(&env)["reason"].as_str().unwrap(), "the reviewer changed a.rs");
    reviewer(&env, "touch new.rs", CLEAN);
    assert_has(unknown(&env)["reason"].as_str().unwrap(), "new.rs changed while the reviewer ran");
    assert_eq!(verdicts(&env), [""; 0]);

    // The author's edit is no fault of the reviewer, whose findings stand.
    let (mut session, wait) = (session, "touch ~/started; until test -e ~/go; do sleep 0.02; done");
    reviewer(&env, wait, FOUND);
    std::thread::scope(|scope| {
        let review = scope.spawn(|| env.ok(&["review", "app"]));
        until("the reviewer", || env.home.join("started").exists(), |has_started| *has_started);
        session.write("b.rs", "").unwrap();
        env.write("go", "");
        assert_has(&review.join().unwrap(), "1 finding on the code, which has changed since");
    });
}

#[test]
fn what_cannot_be_reviewed_is_refused_and_starts_no_reviewer() {
    let (mut env, _session) = authored();
    assert_has(&env.refused(&["review", "app", "--of", "plan"]), "no plan to review");
    assert_has(&env.refused(&["review", "app", "--agent", "codex"]), "codex is not on the PATH");
    assert_has(&env.refused(&["review", "app", "--until-clean"]), "findings cannot be sent to it");
    assert_has(&env.refused(&["review", "app", "--cancel"]), "no review of this session is under way");
    env.write("src/app/a.rs", "let word = 1;\n".repeat(50_000));
    assert_has(&env.refused(&["review", "app"]), "over the 600 KB");
    std::fs::remove_file(env.home.join("src/app/a.rs")).unwrap();
    assert_has(&env.refused(&["review", "app"]), "no file has changed");
    assert_lacks(&env.ok(&["inbox"]), "review");
    env.write("src/app/a.rs", "");
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["review", "app"]), "inside an agent's session");
    assert!(!env.home.join("runs").exists());
}

#[test]
fn a_session_has_one_reviewer_at_a_time_and_another_process_can_cancel_it() {
    let (env, _session) = authored();
    let (mut command, pid) = hanging(&env);
    assert_json_includes(&env.only(), json!({"phase": "code_review", "reviews": [{"verdict": "running"}]}));
    assert_has(&env.refused(&["review", "app"]), "under way");
    env.ok(&["review", "app", "--cancel"]);
    assert_eq!(command.0.wait().unwrap().code(), Some(1));
    assert!(process::running(pid).is_none());
    assert_eq!((verdicts(&env).len(), env.read("runs").len()), (0, 1));
}

#[test]
fn a_killed_command_leaves_no_reviewer_and_no_running_round() {
    let (env, _session) = authored();
    let (command, pid) = hanging(&env);
    drop(command);
    until("the reviewer to end", || process::running(pid).is_none(), |has_ended| *has_ended);
    assert_has(&env.ok(&["inbox"]), "the ostler that ran it has ended");
    assert_eq!(std::fs::read_dir(&env.temporary).unwrap().count(), 0);
    reviewer(&env, "", CLEAN);
    assert_eq!(env.json(&["review", "app"])["verdict"], "clean");
}
