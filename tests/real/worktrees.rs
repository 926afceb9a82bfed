//! Tests of following the real agents between worktrees.

use std::path::Path;

use ostler::domain::session::Session;
use ostler::runtime::driver::Wakeups;
use serde_json::json;

use crate::support::engine::RunningEngine;
use crate::support::model::{call, say};
use crate::support::real::RealAgents;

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
