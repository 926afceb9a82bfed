//! Tests of how fresh rounds count in the track and for `require_review`.

use ostler::agents::claude::fake::FakeSession;
use serde_json::json;

use super::{CLEAN, FOUND, authored, configure, reviewer, verdicts};
use crate::support::hook::{Dialog, hook_output};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const OPEN: &str = "gh pr create --fill";
const GATE: &str = "[projects.\"~/src/app\"]\nrequire_review = true";

/// The hook's reason for refusing a pull request, or an empty string.
fn refusal(env: &TestEnv, session: &mut FakeSession) -> String {
    let (input, call) = (json!({"command": OPEN}), session.call("Bash", json!({"command": OPEN})).unwrap());
    let fields = json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": call});
    let reply = hook_output(env, &session.hook_payload("PreToolUse", fields));
    session.refuse(&call, "Not run.").unwrap();
    reply["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn the_hook_lets_a_pull_request_through_only_while_the_tree_is_as_it_was_reviewed_clean() {
    let (env, mut session) = authored();
    configure(&env, GATE);
    reviewer(&env, "", FOUND);
    env.ok(&["review", "app"]);
    assert_has(&refusal(&env, &mut session), "the last round had findings");
    reviewer(&env, "", CLEAN);
    env.ok(&["review", "app"]);
    env.commit(&env.folder("app"), "A commit changes no file");
    assert_eq!(refusal(&env, &mut session), "");
    env.write("src/app/by_hand.rs", "");
    assert_has(&refusal(&env, &mut session), "it was edited after the last round");

    env.ok(&["review", "app"]);
    session.shell(OPEN, "https://example.com/app/pull/1").unwrap();
    let reviews = json!([{"round": 1, "findings": 1}, {"round": 2}, {"round": 3, "verdict": "clean", "own_word": false}]);
    assert_json_includes(&env.only(), json!({"phase": "pull_request", "warnings": [], "reviews": reviews}));
    assert_eq!(env.only()["track"][4]["standing"], "done");
}

#[test]
fn a_clean_review_goes_stale_with_the_code_but_not_with_a_ticked_box() {
    let (env, mut session) = authored();
    session.prompt("Plan the rest.").unwrap();
    session.write("PLAN.md", "# Halve\n\n- [ ] Use a shift.\n").unwrap();
    assert_eq!(env.json(&["review", "app"])["of"], "plan");
    let dialog = Dialog::open(&env, &mut session, "ostler checkpoint plan PLAN.md");
    assert_has(&env.ok(&["inbox"]), "reviewed clean after 1 round");
    dialog.allowed_by("user_temporary", &env, &mut session);
    session.finish("Done.").unwrap();
    assert_eq!(env.json(&["review", "app"])["of"], "code");
    env.write("src/app/PLAN.md", "# Halve\n\n- [x] Use a shift.\n");
    assert_has(&env.ok(&["evidence", "app"]), "Code review clean");
    assert_eq!(env.only()["label"], "reviewed");
    env.write("src/app/a.rs", "");
    assert_has(&env.ok(&["evidence", "app"]), "it was edited after the last round");
    assert_eq!(env.only()["phase"], "implementing");
    assert_lacks(&env.ok(&["inbox"]), "found nothing wrong");
}

#[test]
fn a_clean_review_of_a_plan_goes_stale_with_the_plan() {
    let (env, mut session) = authored();
    session.prompt("Plan the rest.").unwrap();
    session.write("PLAN.md", "# Halve\n\nUse a shift.\n").unwrap();
    env.ok(&["review", "app"]);
    assert_eq!(env.only()["phase"], "plan_review");
    env.write("src/app/PLAN.md", "# Halve\n\nDelete it all.\n");
    assert_eq!(env.only()["phase"], "planning");
}

#[test]
fn a_round_on_a_branch_that_a_rewind_has_left_does_not_count() {
    let (env, mut session) = authored();
    env.ok(&["review", "app"]);
    session.prompt("Explain it.").unwrap();
    session.finish("It halves.").unwrap();
    reviewer(&env, "", FOUND);
    env.ok(&["review", "app"]);
    assert_eq!(verdicts(&env), ["clean", "findings"]);
    session.rewind(1);
    session.prompt("Never mind.").unwrap();
    assert_eq!(verdicts(&env), ["clean"]);
}
