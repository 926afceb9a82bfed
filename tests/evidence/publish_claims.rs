//! Tests of claims to have pushed or opened a pull request.

use ostler::agents::claude::fake::FakeSession;
use ostler::domain::evidence::publication::Publication;
use serde_json::json;

use crate::support::test_env::TestEnv;

const PUSH: Option<&str> = Some("Says it pushed, but the push failed");
const PULL_REQUEST: Option<&str> = Some("Says it opened a pull request, but that failed");
const REJECTED: &str = "To example.com:o/r.git\n ! [rejected]        work -> work (fetch first)\nerror: failed to push some refs to 'example.com:o/r.git'";
const ACCEPTED: &str = "To example.com:o/r.git\n * [new branch]      work -> work";
const BOTH: &str = "I pushed the branch and opened a pull request.";

fn run(session: &mut FakeSession, command: &str, exit_code: u8, output: &str) {
    let call = session.call("Bash", json!({"command": command})).unwrap();
    match exit_code {
        0 => session.result(&call, output, json!({})).unwrap(),
        _ => session.refuse(&call, &format!("Exit code {exit_code}\n{output}")).unwrap(),
    }
}

fn warning(env: &TestEnv) -> Option<String> {
    let snapshot = env.snapshot();
    let card = snapshot.decisions.iter().find(|decision| decision.is_contradicted)?;
    assert!(snapshot.sessions[0].needs_you);
    Some(card.summary.clone())
}

#[test]
fn a_claim_needs_the_user_only_if_its_own_command_failed() {
    let chain = "git push -u origin work && gh pr create --fill";
    let no_login = "To get started with GitHub CLI, please run:  gh auth login";
    let pushed_only = format!("{ACCEPTED}\n{no_login}");
    let retried = format!("{REJECTED}\n{ACCEPTED}");
    let fetched = format!("{REJECTED}\nFrom example.com:o/r\n   1a..2b  main -> origin/main");
    for (command, exit_code, output, message, wanted) in [
        ("git push", 1, REJECTED, "Pushed.", PUSH),
        ("git push 2>&1 | tail -3", 0, REJECTED, "Pushed.", PUSH),
        ("git push; git fetch", 0, &fetched, "Pushed.", PUSH),
        ("git commit -am Fix && git push", 1, "the hook refused", "Committed and pushed.", PUSH),
        (chain, 1, REJECTED, BOTH, PUSH),
        (chain, 4, &pushed_only, BOTH, PULL_REQUEST),
        ("gh pr create --fill 2>&1 | tail", 0, no_login, "The PR is open.", PULL_REQUEST),
        (chain, 4, &pushed_only, "Pushed. I could not open the pull request.", None),
        ("git push", 0, ACCEPTED, "Pushed.", None),
        ("git push || git push -u origin work", 0, &retried, "Pushed.", None),
        ("git push -q && make docs", 2, "make: no rule", "Pushed.", None),
        ("git push", 1, REJECTED, "The fix is committed.", None),
        ("gh pr create", 1, "already exists:\nhttps://example.com/o/r/pull/7", "The PR is open.", None),
    ] {
        let env = TestEnv::new();
        let mut session = env.claude("app");
        session.prompt("Ship it.").unwrap();
        run(&mut session, command, exit_code, output);
        session.finish(message).unwrap();
        assert_eq!(warning(&env).as_deref(), wanted, "{command}: {message}");
    }
}

#[test]
fn a_later_success_or_a_new_turn_ends_the_doubt() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Ship it.").unwrap();
    run(&mut session, "git push", 1, REJECTED);
    run(&mut session, "git pull --rebase && git push -q", 0, "");
    session.finish("Pushed.").unwrap();
    assert_eq!(warning(&env), None);

    session.prompt("Again.").unwrap();
    run(&mut session, "git push", 1, REJECTED);
    session.finish("Pushed.").unwrap();
    assert_eq!(warning(&env).as_deref(), PUSH);
    session.prompt("I did it by hand. Where are we?").unwrap();
    session.finish("Everything is pushed.").unwrap();
    assert_eq!(warning(&env), None);
}

#[test]
fn codex_is_held_to_its_claim_too() {
    for (status, wanted) in
        [("Process exited with code 1", PUSH), ("Process running with session ID 7", None)]
    {
        let env = TestEnv::new();
        let mut session = env.codex("app");
        session.prompt("Ship it.").unwrap();
        let call = session.call("exec_command", &json!({"cmd": "git push"})).unwrap();
        session.output(&call, &format!("{status}\nOutput:\n")).unwrap();
        session.finish("Pushed to origin.").unwrap();
        assert_eq!(warning(&env).as_deref(), wanted, "{status}");
    }
}

#[test]
fn claims_are_told_from_admissions_plans_and_other_meanings() {
    for (message, pushes, opens) in [
        ("Pushed to `origin/work`.", true, false),
        ("Fixed the failing test and pushed.", true, false),
        ("Pushed a fix for the error.", true, false),
        ("The push succeeded. Shall I open a pull request?", true, false),
        ("Changes have been pushed, and PR #12 is open.", true, true),
        ("**Pull request created:** fix the error page", false, true),
        ("**PR:** https://example.com/o/r/pull/7", false, true),
        ("PR: https://example.com/o/r/pull/new/work", false, false),
        ("I've opened a draft PR.", false, true),
        ("Committed, but not pushed.", false, false),
        ("I couldn't push.", false, false),
        ("I pushed the branch. The push was **denied**, though.", false, false),
        ("Pushed. `gh pr create` failed, so no PR was opened.", true, false),
        ("Once it is pushed, a PR can be created.", false, false),
        ("The branch is ready to be pushed.", false, false),
        ("Have you pushed?", false, false),
        ("The image was pushed to the registry.", false, false),
        ("I renamed `was_pushed`.", false, false),
    ] {
        assert_eq!(Publication::ALL.map(|what| what.is_claimed_in(message)), [pushes, opens], "{message}");
    }
}
