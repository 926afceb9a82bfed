//! Tests of the gates that the hook enforces.

use std::path::Path;

use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};

use super::{findings, on_branch};
use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Dialog, hook_output};
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const PR: &str = "git push && gh pr create --fill";

fn gated(gate: &str) -> (TestEnv, FakeSession) {
    let (env, session) = on_branch(&[("tests/golden/a.txt", "1\n"), ("src/a.rs", "1\n")]);
    env.configure(&format!("[projects.\"~/src/app\"]\n{gate}"));
    (env, session)
}

/// Makes a tool call. Returns the hook's reason for refusing it, or an empty string.
fn refusal(env: &TestEnv, session: &mut FakeSession, tool: &str, input: Value) -> String {
    let call = session.call(tool, input.clone()).unwrap();
    let reply = hook_output(
        env,
        &session
            .hook_payload("PreToolUse", json!({"tool_name": tool, "tool_input": input, "tool_use_id": call})),
    );
    session.refuse(&call, "Not run.").unwrap();
    assert!(reply.is_null() || reply["permissionDecision"] == "deny", "a gate never allows: {reply}");
    reply["permissionDecisionReason"].as_str().unwrap_or_default().to_owned()
}

fn edit(env: &TestEnv, session: &mut FakeSession, path: impl AsRef<Path>) -> String {
    refusal(env, session, "Write", json!({"file_path": env.folder("app").join(path)}))
}

#[test]
fn edits_wait_for_an_approved_plan_and_stop_while_it_has_drifted() {
    let (env, mut session) = gated("require_plan = true");
    env.git(&env.folder("app"), &["worktree", "add", "-q", "../tree"]);
    env.link("src/app/sly.md", "src/app/src/a.rs");
    for path in ["src/a.rs", "new/b.rs", "../tree/src/a.rs", "sly.md"] {
        assert_has(&edit(&env, &mut session, path), "ostler checkpoint plan FILE");
    }
    for path in ["PLAN.md", "../other/a.rs"] {
        assert_eq!(edit(&env, &mut session, path), "");
    }
    session.write("PLAN.md", "# Do it\n\n- [ ] One\n").unwrap();
    let put = "ostler checkpoint plan PLAN.md";
    Dialog::open(&env, &mut session, put).allowed_by("hook", &env, &mut session);
    assert_has(&edit(&env, &mut session, "src/a.rs"), "needs a plan");
    Dialog::open(&env, &mut session, put).allowed_by("user_temporary", &env, &mut session);
    for (text, is_held) in
        [("- [ ] One", false), ("- [x] One", false), ("- [x] Two", true), ("- [x] One", false)]
    {
        env.write("src/app/PLAN.md", format!("# Do it\n\n{text}\n"));
        assert_eq!(
            edit(&env, &mut session, "src/a.rs").contains("has changed since the user approved it"),
            is_held,
            "{text}"
        );
    }
    session.shell(PR, "https://example.com/app/pull/1").unwrap();
    assert_eq!(edit(&env, &mut session, "src/a.rs"), "");
    session.append(json!({"type": "system", "gitBranch": "next"})).unwrap();
    assert_has(&edit(&env, &mut session, "src/a.rs"), "needs a plan");
}

#[test]
fn a_pull_request_waits_for_a_reviewer_that_ran_clean_since_the_last_edit_or_for_leave() {
    let (env, mut session) = gated("require_review = true");
    let open =
        |session: &mut FakeSession, script: &str| refusal(&env, session, "Bash", json!({"command": script}));
    session.edit("src/a.rs").unwrap();
    for script in
        [PR, "env A=1 gh -R o/r pr create", "bash -c 'gh pr create'", "gh api repos/o/r/pulls -f head=a"]
    {
        assert_has(&open(&mut session, script), "it was never reviewed");
    }
    assert_has(
        &refusal(&env, &mut session, "mcp__github__create_pull_request", json!({})),
        "needs a clean review",
    );
    assert_eq!(open(&mut session, "echo gh pr create"), "");
    session.shell("ostler checkpoint review code --findings 0", "").unwrap();
    assert_has(&open(&mut session, PR), "no reviewer ran");
    session.review("Review it", "No findings.").unwrap();
    assert_eq!(open(&mut session, PR), "");
    session.write("pr-body.md", "Words.").unwrap();
    assert_eq!(open(&mut session, "cat > why.txt <<E\nWords.\nE\ngh pr create --body-file why.txt"), "");
    assert_has(&open(&mut session, "sed -i s/1/2/ src/a.rs; gh pr create"), "this command edits first");
    assert_has(&open(&mut session, "sed -i s/1/2/ src/a.rs; gh pr create -b ''"), "this command edits first");
    assert_has(&open(&mut session, "sudo -u bob sed -i s/1/2/ src/a.rs; gh pr create"), "edits first");
    session.edit("src/a.rs").unwrap();
    assert_has(&open(&mut session, PR), "edited after the last round");
    Dialog::open(&env, &mut session, "ostler checkpoint skip-review --because Small").allowed_by(
        "user_temporary",
        &env,
        &mut session,
    );
    assert_eq!(open(&mut session, PR), "");
}

#[test]
fn monitor_and_powershell_pass_the_same_gate_as_bash_and_are_never_allowed() {
    let (env, mut session) = gated("require_review = true");
    session.edit("src/a.rs").unwrap();
    let mut run = |tool: &str, script: &str| refusal(&env, &mut session, tool, json!({"command": script}));
    assert_has(&run("Monitor", PR), "needs a clean review");
    for script in [
        PR,
        "& 'C:\\Program Files\\GH.exe' pr create",
        "$url = gh pr `\n  create",
        "$url=gh pr create",
        "if ($?) { gh pr create --title \"a `\"b\" }",
        "iex 'gh pr create'",
        "Start-Process gh -ArgumentList 'pr','create'",
    ] {
        assert!(run("PowerShell", script).contains("needs a clean review"), "{script}");
    }
    for tool in ["Monitor", "PowerShell"] {
        for script in ["echo 'a; gh pr create' # gh pr create", "ostler checkpoint review code --findings 0"]
        {
            assert_eq!(run(tool, script), "");
        }
        assert_has(&run(tool, "ostler checkpoint plan PLAN.md"), "with the Bash tool");
    }
}

#[test]
fn a_path_is_off_limits_however_it_is_spelt_or_linked() {
    let (env, mut session) = gated("off_limits = ['tests/golden/**', '*.snap', './vendor/']");
    let root = env.folder("app");
    env.git(&root, &["worktree", "add", "-q", ".claude/worktrees/inner"]);
    env.write("store/kept.txt", "1\n");
    env.write("src/app/data.txt", "1\n");
    for (link, target) in [
        ("src/app/alias", "src/app/tests/golden"),
        ("src/app/dangling", "src/app/tests/golden/new.txt"),
        ("elsewhere", "src/app"),
        ("src/app/vendor", "store"),
        ("src/app/tests/golden/b.txt", "src/app/data.txt"),
    ] {
        env.link(link, target);
    }
    std::fs::hard_link(root.join("tests/golden/a.txt"), root.join("hard.txt")).unwrap();
    let paths = "tests/golden/a.txt tests/golden/new/deep.txt src/../tests//golden/./a.txt TESTS/Golden/a.txt alias/a.txt dangling hard.txt data.txt src/x.snap \
                 vendor/kept.txt ../../store/kept.txt ../../elsewhere/tests/golden/a.txt .claude/worktrees/inner/tests/golden/a.txt ../../.config/ostler/config.toml";
    for path in paths.split(' ') {
        assert!(edit(&env, &mut session, path).contains("off limits"), "{path}");
    }
    for path in ["src/a.rs", "tests/golden.rs", "src/tests/golden/a.txt", "../other/tests/golden/a.txt"] {
        assert_eq!(edit(&env, &mut session, path), "", "{path}");
    }
}

#[test]
fn what_no_hook_stopped_is_found_and_a_gate_is_lifted_for_one_session_by_the_user_alone() {
    let (mut env, mut session) =
        gated("require_plan = true\nrequire_review = true\noff_limits = ['tests/golden']");
    session.ago = chrono::TimeDelta::seconds(-1);
    session.write("tests/golden/a.txt", "2\n").unwrap();
    session.shell(PR, "https://example.com/app/pull/1").unwrap();
    session.finish("Done.").unwrap();
    let breaches = |env: &TestEnv| {
        findings(env).into_iter().filter(|one| !one.starts_with("no_tests_ran")).collect::<Vec<_>>()
    };
    assert_eq!(
        breaches(&env),
        [
            "off_limits tests/golden/a.txt",
            "edited_without_plan tests/golden/a.txt",
            "opened_without_review -"
        ]
    );
    let mut dashboard = TestDashboard::open(&env, 160, 45);
    assert_has(&dashboard.text(), "▲ tests/golden/a.txt changed, though it is off limits");
    assert_has(&dashboard.text(), "only found afterwards");
    env.ok(&["setup", "--yes"]);
    let mut other = env.claude_in(&env.folder("app"), "other");
    dashboard.press("U 3");
    env.ok(&["lift", "app", "require_plan"]);
    assert_eq!(breaches(&env), ["opened_without_review -"]);
    assert_lacks(&dashboard.later(3).text(), "though it is off limits");
    assert_eq!(edit(&env, &mut session, "tests/golden/a.txt"), "");
    assert_has(&edit(&env, &mut other, "tests/golden/a.txt"), "off limits");
    env.ok(&["lift", "app", "off_limits", "--restore"]);
    assert_has(&edit(&env, &mut session, "tests/golden/a.txt"), "off limits");
    assert_json_includes(
        &env.json(&["show", "app"])["gates"][0],
        json!({"gate": "require_plan", "guard": "lifted"}),
    );
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["lift", "app", "off_limits"]), "only the user");
}

#[test]
fn a_gate_that_could_never_hold_is_a_fault_in_config() {
    let env = TestEnv::new();
    for (table, complaint) in [
        ("[projects.app]", "starts with / or ~/"),
        ("[projects.\"/a\"]\noff_limits = ['a[']", "unclosed"),
        ("[projects.\"/a\"]\noff_limits = ['~/b']", "within the project"),
    ] {
        env.configure(table);
        assert_has(&env.refused(&["sessions"]), complaint);
    }
}

#[test]
fn a_write_through_the_shell_between_the_review_and_the_pull_request_is_found() {
    let (env, mut session) = gated("require_review = true");
    session.review("Review it", "No findings.").unwrap();
    let written = chrono::Utc::now() + chrono::TimeDelta::seconds(2);
    std::fs::File::open(env.write("src/app/src/a.rs", "2\n")).unwrap().set_modified(written.into()).unwrap();
    session.ago = chrono::TimeDelta::seconds(-5);
    session.shell(PR, "https://example.com/app/pull/1").unwrap();
    assert_eq!(findings(&env)[0], "opened_without_review -");
}
