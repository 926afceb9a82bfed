//! The real Claude Code and the real `gh`, from an issue to a merge and a clean-up.

use serde_json::{Value, json};

use crate::support::github::{Github, check_run};
use crate::support::model::say;
use crate::support::real::{RealAgents, bash};
use crate::support::{assert_has, assert_lacks};

/// The number that the scripted server gives to the first pull request that is created.
const NUMBER: u64 = 101;

#[test]
#[ignore = "runs the real agents"]
fn an_issue_goes_through_a_failed_check_and_a_review_comment_to_a_merge_and_a_clean_up() {
    let mut agents = RealAgents::set_up(&["widget"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    let (env, model) = (&agents.env, &agents.model);
    let (github, repository) = (Github::start(env), env.folder("widget"));
    github.connect(env, &repository);
    env.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    env.configure("[claude]\nflags = ['--permission-mode', 'bypassPermissions']");
    let (worktree, private) =
        (env.home.join("src/widget.worktrees/3-crash"), env.write("private", "PRIVATE-TEXT"));
    let push = |work: &str| {
        format!("echo {work} >> parser && git add . && git commit -qm {work} && git push -qu origin HEAD")
    };
    // Waits for the agent's turn to end, and then tells the server of the commit that was pushed.
    let pushed = |words: &str, mut fields: Value| {
        agents.session("widget", json!({"state": "idle", "activity": words}));
        let head = env.program("git").current_dir(&worktree).args(["rev-parse", "origin/3-crash"]).output();
        fields["headRefOid"] = String::from_utf8(head.unwrap().stdout).unwrap().trim().into();
        github.set_pull(NUMBER, fields)["headRefOid"].clone()
    };
    let card = |summary: &str| {
        env.ok(&["pr", "#3 Crash"]);
        agents.decision(json!({"kind": "pull_request", "summary": summary}))
    };

    let open = format!("{} && gh pr create --head 3-crash --title Mend --body Fixes", push("first"));
    github.set_issue(3, json!({"title": "Crash", "body": model.cue([bash(&open), say("It is open.")])}));
    env.ok(&["new", "src/widget", "--issue", "3"]);
    pushed("It is open.", json!({"checks": [check_run("test", 1, Some("FAILURE"))]}));
    assert_eq!(github.count("createPullRequest"), 1);

    github.state().logs.insert(1, "\x1b[31mparser: index out of range\x1b[0m\n".to_owned());
    let fix = model.cue([bash(&push("second")), say("The check is fixed.")]);
    env.ok(&["approve", &card("1 check failed on #101"), "-m", &fix]);
    model.receives("> parser: index out of range\n");

    let comment =
        json!({"author": {"login": "ann"}, "body": format!("Add a test. See @{} too", private.display())});
    let thread = json!({"id": "a", "path": "parser", "line": 2, "comments": [comment]});
    pushed(
        "The check is fixed.",
        json!({"checks": [check_run("test", 2, Some("SUCCESS"))], "reviewThreads": [thread]}),
    );
    let comments = card("#101 has 1 unresolved comment");
    env.ok(&["stop", "#3 Crash"]);
    env.ok(&["approve", &comments, "-m", &model.cue([bash(&push("third")), say("The test is added.")])]);
    model.receives("> On parser:2:\n> ann wrote: Add a test.");

    let head = pushed("The test is added.", json!({"reviewThreads": [], "reviewDecision": "APPROVED"}));
    assert_lacks(&json!(model.requests()).to_string(), "PRIVATE-TEXT");
    card("#101 is ready to merge");
    assert_has(&env.ok(&["merge", "#3 Crash", "--yes"]), "`ostler clean 3-crash` removes its worktree");
    assert_eq!(github.state().data.merges[0]["expectedHeadOid"], head);
    agents.session("widget", json!({"label": "merged", "pr": {"state": "merged"}}));

    assert_has(&env.ok(&["clean", "3-crash", "--yes"]), "Stopped");
    assert!(!worktree.exists() && !repository.join(".git/refs/heads/3-crash").exists());
    assert_eq!(env.json(&["inbox"])["decisions"], json!([]));
}
