//! Tests of the real agents in worktrees: following them, cleaning up after them, and resuming them.

use std::path::Path;

use ostler::domain::session::Session;
use ostler::runtime::driver::Wakeups;
use serde_json::json;

use crate::support::assert_has;
use crate::support::engine::RunningEngine;
use crate::support::model::{Reply, call, say, strings};
use crate::support::real::{RealAgents, bash, sandboxed};

#[test]
#[ignore = "runs the real agents"]
fn claude_codes_transcript_is_followed_into_a_worktree_and_back() {
    let agents = RealAgents::new(&["app"]);
    let replies = [
        call("EnterWorktree", json!({"name": "side"})).held(),
        call("ExitWorktree", json!({"action": "keep"})).held(),
        say("Back again."),
    ];
    agents.claude("app", &[], replies);
    let mut engine = RunningEngine::start(&agents.env, Wakeups::EventsAndTimer, |_| {});
    let mut reaches = |is_wanted: &dyn Fn(&Session) -> bool| {
        engine.reaches(|now| {
            assert_eq!(now.problems, []);
            now.sessions.iter().any(is_wanted)
        })
    };
    for is_in_worktree in [false, true] {
        let is_there =
            |path: &Path| path.parent().unwrap().to_string_lossy().ends_with("side") == is_in_worktree;
        reaches(&|session| session.transcript.as_deref().is_some_and(is_there));
        agents.model.wait_until_holding();
        agents.model.release();
    }
    reaches(&|session| session.status.activity.as_deref() == Some("Back again."));
}

fn is_cleaned_up_after_and_resumed(agent: &str, shell: fn(&str) -> Reply) {
    let mut agents = RealAgents::set_up(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    let (env, model) = (&agents.env, &agents.model);
    let (root, tree) = (env.folder("app"), env.home.join("src/app.worktrees/lexer"));
    let task = format!("Mend the lexer. {}", model.cue([say("Mended.")]));
    env.ok(&["new", "src/app", &task, "--agent", agent, "--worktree", "lexer"]);
    let session = agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "finished"}}));
    let id = session["id"].as_str().unwrap();
    env.write(tree.join("lexer"), "mended");
    env.commit(&tree, "Mend the lexer");
    env.write(root.join("lexer"), "mended");
    env.commit(&root, "Squash");

    assert_has(&env.ok(&["clean", "lexer", "--yes"]), "Stopped");
    assert!(!tree.exists());
    assert_eq!(env.json(&["sessions"])["sessions"], json!([]));

    // Codex's daemon was started in the folder that is gone, and must still serve other sessions.
    let task = model.cue([shell("ls"), say("Listed.")]);
    env.ok(&["new", "src/app", &task, "--agent", agent]);
    let other = agents.session("app", json!({"state": "idle", "activity": "Listed."}));
    env.ok(&["stop", other["id"].as_str().unwrap(), "--yes"]);

    assert_has(&env.ok(&["resume", id]), "Resumed");
    agents.session("app", json!({"id": id, "branch": "lexer", "state": "idle"}));
    env.ok(&["send", id, "Back again."]);
    model.receives("Back again.");
    assert!(
        model
            .requests()
            .iter()
            .map(|request| strings(request).concat())
            .any(|text| { text.contains("Back again.") && text.contains("Mended.") })
    );
}

#[test]
#[ignore = "runs the real agents"]
fn claude_is_stopped_by_a_clean_up_and_resumed_without_its_worktree() {
    is_cleaned_up_after_and_resumed("claude", bash);
}

#[test]
#[ignore = "runs the real agents"]
fn codex_is_stopped_by_a_clean_up_and_resumed_without_its_worktree() {
    is_cleaned_up_after_and_resumed("codex", sandboxed);
}

#[test]
#[ignore = "runs the real agents"]
fn a_worktree_that_claude_code_made_is_cleaned_up_and_comes_back() {
    let mut agents = RealAgents::set_up(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    let (env, root) = (&agents.env, agents.env.folder("app"));
    agents.claude("app", &["--worktree", "side"], [say("Mended.")]);
    let session = agents
        .session("app", json!({"worktree": "side", "last_turn": {"outcome": "finished"}, "state": "idle"}));
    let (id, tree) = (session["id"].as_str().unwrap(), root.join(".claude/worktrees/side"));
    env.write(tree.join("lexer"), "mended");
    env.commit(&tree, "Mend the lexer");
    env.git(&root, &["merge", "-q", session["branch"].as_str().unwrap()]);
    assert_has(&env.ok(&["clean", "side", "--yes"]), "Stopped");
    assert!(!tree.exists());
    assert_has(&env.ok(&["resume", id]), "Resumed");
    agents.session("app", json!({"id": id, "worktree": "side"}));
}
