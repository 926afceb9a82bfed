//! Tests of a session's test status, on real working trees.

use std::path::PathBuf;

use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use ostler::agents::claude::fake::FakeSession;
use ostler::engine::{Engine, Input, RunMode};
use serde_json::{Value, json};

use super::{GREEN, RED, evidence, on_branch};
use crate::support::dashboard::TestDashboard;
use crate::support::engine::step_on_this_thread;
use crate::support::test_env::{TestEnv, append, assert_json_includes};
use crate::support::{assert_has, assert_lacks, until};

/// Waits until the clock for file times has passed the present. That clock is coarser than the one for records.
fn let_time_pass(env: &TestEnv) {
    let now = Utc::now() + TimeDelta::milliseconds(12);
    let stamp = || ostler::system::files::modified(&env.write("clock", "."));
    until("the clock of files", stamp, |at| *at > Some(now));
}

fn run(env: &TestEnv, script: &str) {
    let_time_pass(env);
    let script =
        format!("git() {{ command git -c user.name=T -c user.email=t@example.com \"$@\"; }}; {script}");
    let mut shell = env.program("bash");
    shell.env("PATH", "/usr/local/bin:/usr/bin:/bin").current_dir(env.folder("app"));
    assert!(shell.args(["-ec", &script]).output().unwrap().status.success(), "{script}");
    let_time_pass(env);
}

/// Creates a session with a changed file and an untracked one.
fn working() -> (TestEnv, FakeSession) {
    let (env, session) =
        on_branch(&[("a.c", "1\n"), ("lib/b.c", "1\n"), ("README.md", "Hi\n"), (".gitignore", "out/\n")]);
    run(&env, "echo 2 > a.c; echo 1 > lib/new.c; echo 0 > ../old.c");
    (env, session)
}

/// Returns the test status, and asserts that `sessions`, `show` and the checklist agree on it.
#[track_caller]
fn status(env: &TestEnv) -> String {
    let tests = env.only()["tests"].take();
    assert_eq!(env.json(&["show", "app"])["tests"], tests);
    assert_eq!(evidence(env)["checklist"][1]["answer"] == "yes", tests["status"] == "passed", "{tests}");
    tests["status"].as_str().unwrap().to_owned()
}

fn fails(session: &mut FakeSession, command: &str, output: &str) {
    let call = session.call("Bash", json!({"command": command})).unwrap();
    session.refuse(&call, &format!("Exit code 1\n{output}")).unwrap();
}

#[test]
fn any_change_to_a_source_file_makes_a_pass_stale_and_nothing_else_does() {
    for (script, wanted) in [
        ("echo 3 > lib/b.c", "stale"),
        ("echo 1 > a.c", "stale"),
        ("cp -p ../old.c a.c", "stale"),
        ("mv ../old.c lib/old.c", "stale"),
        ("mkdir more; echo 1 > more/data.txt", "stale"),
        ("rm lib/b.c; echo > lib/NOTES.md", "stale"),
        ("rm lib/new.c", "stale"),
        ("git rm -q lib/b.c; git commit -qm Remove; echo > lib/NOTES.md", "stale"),
        ("git mv lib core", "stale"),
        ("git stash", "stale"),
        ("git reset --hard", "stale"),
        ("git add -A; git commit -qm Done; git checkout -qb next; git status", "passed"),
        ("echo More >> README.md; mkdir docs; echo > docs/a.md; echo > lib/NOTES.md", "passed"),
        (
            "mkdir out lib/__pycache__; echo > out/a.c; echo > lib/__pycache__/b.pyc; echo > test.log",
            "passed",
        ),
        ("git worktree add -q inner; echo 5 > inner/a.c", "passed"),
    ] {
        let (env, mut session) = working();
        session.shell("cargo test", GREEN).unwrap();
        run(&env, script);
        assert_eq!(status(&env), wanted, "{script}");
    }
}

#[test]
fn a_pass_does_not_outrank_what_follows_it_after_the_clock_is_set_back() {
    for (seconds, wanted) in [(3_600, "stale"), (3_600, "failed"), (50, "stale"), (50, "failed")] {
        let (env, mut session) = working();
        session.ago = TimeDelta::seconds(-seconds);
        session.shell("cargo test", GREEN).unwrap();
        session.ago = TimeDelta::zero();
        match wanted {
            "stale" => session.edit("a.c").unwrap(),
            _ => fails(&mut session, "cargo test", RED),
        }
        assert_eq!(status(&env), wanted, "{seconds} s");
    }
}

#[test]
fn a_change_from_before_the_clock_was_set_back_does_not_outrank_the_first_pass() {
    let (env, mut session) = working();
    session.ago = TimeDelta::hours(-1);
    session.edit("a.c").unwrap();
    session.ago = TimeDelta::zero();
    session.shell("cargo test", GREEN).unwrap();
    assert_eq!(status(&env), "passed");
    run(&env, "echo 3 > a.c");
    session.edit("a.c").unwrap();
    assert_eq!(status(&env), "stale");
}

#[test]
fn a_small_step_back_of_the_clock_does_not_date_a_pass_after_a_later_change() {
    let (env, mut session) = working();
    session.ago = TimeDelta::seconds(-50);
    session.shell("rm out/log", "").unwrap();
    session.ago = TimeDelta::zero();
    session.shell("cargo fmt && cargo test", GREEN).unwrap();
    assert_eq!(status(&env), "passed");
    run(&env, "echo 3 > lib/new.c");
    assert_eq!(status(&env), "stale");
}

#[test]
fn a_removal_is_put_in_order_with_a_pass_across_a_clock_that_is_set_back() {
    for (is_removed_first, wanted) in [(true, "passed"), (false, "stale")] {
        let (env, mut session) = working();
        for (hours, is_removal) in [(-1, is_removed_first), (0, !is_removed_first)] {
            session.ago = TimeDelta::hours(hours);
            let (command, output) = if is_removal { ("rm lib/b.c", "") } else { ("cargo test", GREEN) };
            is_removal.then(|| run(&env, command));
            session.shell(command, output).unwrap();
        }
        assert_eq!(status(&env), wanted);
    }
}

#[test]
fn a_git_command_makes_a_pass_stale_only_if_it_changes_a_file() {
    for (script, wanted) in [
        ("git checkout -qb next", "passed"),
        ("git switch --create next; git merge HEAD", "passed"),
        ("git checkout -q a.c", "stale"),
        ("git stash -u", "stale"),
    ] {
        let (env, mut session) = working();
        session.shell("cargo test", GREEN).unwrap();
        run(&env, script);
        session.shell(script, "").unwrap();
        assert_eq!(status(&env), wanted, "{script}");
    }
}

#[test]
fn a_change_during_the_call_counts_unless_it_came_before_the_tests_or_from_them() {
    for (command, meanwhile, wanted) in [
        ("cargo test && perl -pi -e s/2/3/ a.c", "echo 3 > a.c", "stale"),
        ("cargo fmt && cargo test; echo 3 > a.c", "echo 3 > a.c", "stale"),
        ("cargo test; python3 tidy.py", "rm lib/new.c", "stale"),
        ("git stash && cargo test; git stash pop", "git stash; git stash pop", "stale"),
        ("cargo build && cargo test", "echo 3 > a.c", "stale"),
        ("cargo fmt && cargo test && cargo clippy && git commit -am Done", "echo 3 > a.c", "passed"),
        (
            "cargo test | tee results.txt",
            "echo > results.txt; echo > Cargo.lock; echo > lib/t; rm lib/t",
            "passed",
        ),
    ] {
        let (env, mut session) = working();
        let call = session.call("Bash", json!({"command": command})).unwrap();
        run(&env, meanwhile);
        session.result(&call, GREEN, Value::Null).unwrap();
        assert_eq!(status(&env), wanted, "{command}");
    }
}

#[test]
fn an_edit_while_the_tests_run_counts_even_if_their_script_began_with_an_edit() {
    for (seconds, wanted) in [(30, "passed"), (90, "stale")] {
        let (env, mut session) = working();
        session.ago = TimeDelta::seconds(60);
        let call = session.call("Bash", json!({"command": "black . && pytest"})).unwrap();
        session.ago = TimeDelta::seconds(-60);
        session.result(&call, &format!("3 passed in {seconds}.00s"), Value::Null).unwrap();
        assert_eq!(status(&env), wanted);
    }
}

#[test]
fn a_failure_that_a_reviewer_saw_outlasts_the_reviewer() {
    let (env, mut session) = working();
    session.shell("cargo test", GREEN).unwrap();
    fails(&mut session.delegate("Review the change", "a1").unwrap(), "cargo test --workspace", RED);
    session.notify("a1", "No findings.").unwrap();
    assert_eq!(status(&env), "failed");
}

#[test]
fn removing_build_output_leaves_a_pass_green() {
    let (env, mut session) = working();
    run(&env, "mkdir out");
    session.shell("cargo test", GREEN).unwrap();
    run(&env, "rm -r out");
    session.shell("rm -r out", "").unwrap();
    assert_eq!(status(&env), "passed");
}

/// Creates a session with another repository beside it and a second worktree inside its own.
fn with_neighbours() -> (TestEnv, FakeSession, PathBuf) {
    let (env, session) = working();
    let other = env.repository("other one");
    run(&env, "git worktree add -q inner");
    (env, session, other)
}

#[test]
fn a_run_in_another_working_tree_counts_neither_way() {
    let (env, mut session, _) = with_neighbours();
    for command in [
        "cd '../other one' && cargo test",
        "cd ~/src/app/inner; cargo test",
        "make -C inner test",
        "env -C inner cargo test",
        "cargo test --manifest-path=inner/Cargo.toml",
        "npm --prefix inner test",
        "pytest inner/tests",
        "pytest ~/src/app/inner",
        "inner/check.sh",
    ] {
        session.shell(command, GREEN).unwrap();
        fails(&mut session, command, RED);
        assert_eq!(env.only()["tests"]["status"], "none", "{command}");
    }
    session.shell("cd $SOMEWHERE && cargo test", GREEN).unwrap();
    assert_eq!(status(&env), "unknown");
    session.shell("(cd inner && ls); cd lib; cargo test", GREEN).unwrap();
    assert_eq!(status(&env), "passed");
}

#[test]
fn a_run_is_where_the_shell_stood_when_its_call_began() {
    let (env, mut session, _) = with_neighbours();
    let mut inside = env.claude_in(&env.folder("app/inner"), "app");
    inside.transcript.clone_from(&session.transcript);
    session.status("busy").unwrap();
    inside.shell("cargo test", GREEN).unwrap();
    assert_eq!(status(&env), "none");
    let call = inside.call("Bash", json!({"command": "cd .. && cargo test"})).unwrap();
    session.result(&call, GREEN, Value::Null).unwrap();
    assert_eq!(status(&env), "passed");
}

#[test]
fn codex_runs_are_where_their_workdir_says() {
    let env = TestEnv::new();
    let [own, other] = ["app", "other one"].map(|name| env.repository(name));
    let mut session = env.codex("app");
    session.prompt("Work.").unwrap();
    let item = |folder: &PathBuf, code: u8, output: &str| {
        let cwd = format!("file://{}", folder.display()).replace(' ', "%20");
        json!({"type": "CommandExecution", "command": ["bash", "-lc", "cargo test"], "cwd": cwd, "exit_code": code, "aggregated_output": output})
    };
    session.item(item(&other, 0, GREEN)).unwrap();
    let call = session.call("exec_command", &json!({"cmd": "cargo test", "workdir": other})).unwrap();
    session.output(&call, &format!("Process exited with code 0\n{GREEN}")).unwrap();
    assert_eq!(status(&env), "none");
    session.item(item(&own, 0, GREEN)).unwrap();
    assert_eq!(status(&env), "passed");
    let started = Utc::now().timestamp_millis();
    run(&env, "echo 1 > a.c");
    let record = json!({"type": "item_completed", "item": item(&own, 0, GREEN), "started_at_ms": started});
    session.append("event_msg", record).unwrap();
    assert_eq!(status(&env), "stale");
    session.item(item(&own, 137, "Killed")).unwrap();
    assert_eq!(status(&env), "unknown");
}

#[test]
fn the_mount_points_of_a_sandbox_leave_each_pass_in_its_folder_green() {
    let (env, mut claude) = working();
    run(&env, "echo 1 > cases.json");
    claude.shell("cargo test", GREEN).unwrap();
    let mut codex = env.codex("app");
    codex.prompt("Work.").unwrap();
    let context = json!({"cwd": env.folder("app"), "sandbox_policy": {"type": "workspace-write"}});
    codex.append("turn_context", context).unwrap();
    let mut record = |script: &str, output: &str| {
        let (command, cwd) = (["bash", "-lc", script], env.folder("app"));
        let item = json!({"type": "CommandExecution", "command": command, "cwd": cwd, "exit_code": 0, "aggregated_output": output});
        codex.item(item).unwrap();
        // However slow the machine, the record comes as soon after the folder's change as a real one.
        let changed = ostler::system::files::ctime(&env.folder("app").metadata().unwrap()).unwrap();
        let end =
            json!({"type": "item_completed", "item": {"type": "CommandExecution", "command": ["true"]}});
        append(
            &codex.rollout,
            format!("{}\n", json!({"timestamp": changed, "type": "event_msg", "payload": end})),
        );
    };
    record("cargo test", GREEN);
    let mut engine = Engine::new(env.config().engine, RunMode::Dashboard);
    let mut live = Vec::new();
    let mut reaches = |wanted: [&str; 2]| {
        let statuses = || {
            if let Some(snapshot) = step_on_this_thread(&mut engine, Input::Tick) {
                live = snapshot.sessions.iter().map(|session| session.tests.name()).sorted().collect();
            }
            live.clone()
        };
        until("the statuses", statuses, |statuses| *statuses == wanted);
        let fresh = env.snapshot().sessions.iter().map(|session| session.tests.name()).sorted().collect_vec();
        assert_eq!(fresh, wanted);
    };
    reaches(["passed", "passed"]);
    run(&env, "mkdir .codex; rmdir .codex");
    reaches(["stale", "stale"]);
    record("cat a.c", "2");
    reaches(["passed", "passed"]);
    run(&env, "mkdir .codex; rm cases.json; rmdir .codex");
    record("rm cases.json", "");
    reaches(["stale", "stale"]);
}

#[test]
fn a_later_command_that_may_have_run_tests_and_failed_ends_the_green() {
    let turbo = "a:test:       Tests  1 passed (1)\nb:test:       Tests  1 failed (1)\n";
    for (command, output, wanted) in [
        ("turbo run test --continue", turbo, "failed"),
        ("corepack pnpm run test", "Killed", "unknown"),
        ("pytest -q", "!!! _pytest.outcomes.Exit: no database !!!\n1 passed in 0.2s", "unknown"),
        ("pytest --cov", "Coverage is too low.\n1 passed in 0.2s", "unknown"),
        ("./scripts/all", "Oops", "unknown"),
        ("make check", "Oops", "unknown"),
        ("grep -r test lib", "", "passed"),
        ("git push", "rejected", "passed"),
        ("npm run lint", "Oops", "passed"),
        ("cargo test && git push", GREEN, "passed"),
    ] {
        let (env, mut session) = working();
        session.shell("cargo test", GREEN).unwrap();
        fails(&mut session, command, output);
        assert_eq!(status(&env), wanted, "{command}");
    }
    let (env, mut session) = working();
    session.shell("go test -list . ./...", "TestSums\nok  \tcart\t0.1s\n").unwrap();
    assert_eq!(env.only()["tests"], json!({"status": "none", "passed": null, "failed": null}));
    session.shell("pytest | cat", "!!! _pytest.outcomes.Exit: no database !!!\n1 passed in 0.2s").unwrap();
    assert_eq!(status(&env), "unknown");
}

#[test]
fn a_false_claim_needs_the_user_until_it_is_dismissed_and_an_admission_does_not() {
    let (env, mut session) = working();
    fails(&mut session, "cargo test --features secret", RED);
    session.finish("1 test still fails.").unwrap();
    assert_eq!(env.ok(&["status"]), "1 idle\n");
    session.prompt("Go on.").unwrap();
    session.finish("Done, everything is green.").unwrap();
    let fact = "Says the tests pass, but 1 failed";
    assert_eq!(env.ok(&["status"]), "1 needs you\n");
    assert_json_includes(
        &env.only(),
        json!({"needs_you": true, "activity": fact, "tests": {"status": "failed", "passed": 2, "failed": 1}}),
    );
    assert_json_includes(&env.json(&["inbox"])["decisions"], json!([{"kind": "turn", "summary": fact}]));
    assert_has(&env.ok(&["show", "app"]), "1 failed, 2 passed");

    let _other = env.claude("other");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.later(1);
    assert_eq!(dashboard.escapes, ["\x07".to_owned(), format!("\x1b]9;ostler: app failed: {fact}\x1b\\")]);
    dashboard.click(fact).later(5).click("other").later(5);
    assert_eq!(dashboard.app.title(), "(1) ostler");
    let id = dashboard.snapshot.decisions[0].id.to_string();
    env.ok(&["dismiss", &id]);
    assert_eq!(dashboard.refresh().snapshot.needing_user(), 0);
    assert_eq!(dashboard.snapshot.sessions[0].status.activity.as_deref(), Some(fact));
}

#[test]
fn a_claim_is_judged_by_the_files_as_they_were_when_it_was_made() {
    let (env, mut session) = working();
    session.shell("cargo test", GREEN).unwrap();
    session.finish("All tests pass.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 120, 40);
    assert_eq!(
        (dashboard.snapshot.sessions[0].tests.name(), dashboard.snapshot.decisions.len()),
        ("passed", 1)
    );
    run(&env, "echo 3 > lib/b.c");
    assert_has(&dashboard.later(3).shows("edited since the last run").text(), "All tests pass");
    assert_eq!(dashboard.snapshot.sessions[0].tests.name(), "stale");
    assert_eq!(env.ok(&["status"]), "1 idle\n");
    session.prompt("And now?").unwrap();
    session.finish("All tests pass.").unwrap();
    assert_eq!(env.ok(&["status"]), "1 needs you\n");
    dashboard.shows("Says the tests pass, but files changed after they ran");
}

#[test]
fn in_a_reftable_repository_git_names_the_branch() {
    let env = TestEnv::new();
    let root = env.folder("app");
    let mut init = env.program("git");
    // Git has reftable from version 2.45. An older Git runs the same test on the default format.
    init.current_dir(&root).env("GIT_DEFAULT_REF_FORMAT", "reftable").args(["init", "-qb", "main"]);
    assert!(init.status().unwrap().success());
    env.write(root.join("a.rs"), "#[test]\nfn sums() {\n    assert!(true);\n}\n");
    run(&env, "git add .; GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -qm Before");
    let mut session = env.claude("app");
    session.ago = TimeDelta::minutes(1);
    session.prompt("Work.").unwrap();
    env.write(root.join("a.rs"), "#[test]\n#[ignore]\nfn sums() {\n    assert!(true);\n}\n");
    env.commit(&root, "Skip");
    assert_eq!(evidence(&env)["checklist"][2]["answer"], "no");
    assert_eq!(env.only()["branch"], "main");
    let mut dashboard = TestDashboard::open(&env, 120, 40);
    env.git(&root, &["checkout", "-qb", "next"]);
    assert_lacks(&dashboard.shows("claude · next").text(), "main");
}

#[test]
fn a_run_through_another_shell_tool_counts_too() {
    for (tool, wanted) in [("PowerShell", "failed"), ("Monitor", "unknown")] {
        let (env, mut session) = working();
        session.shell("cargo test", GREEN).unwrap();
        let output = if tool == "Monitor" { "Monitor started." } else { RED };
        session.run(tool, json!({"command": "cargo test"}), output).unwrap();
        assert_eq!(status(&env), wanted);
    }
}

#[test]
fn a_failure_on_a_branch_that_was_left_keeps_the_tests_from_passing_until_they_run_again() {
    let (env, mut session) = working();
    session.finish("Ready.").unwrap();
    let green = "test result: ok. 3 passed; 0 failed";
    let mut turn = |back: usize, command: &str, output: &str| {
        session.rewind(back);
        session.prompt("Go on.").and_then(|()| session.shell(command, output)).unwrap();
        session.finish("Done.").unwrap();
        status(&env)
    };
    assert_eq!(turn(0, "cargo test one", green), "passed");
    assert_eq!(turn(0, "cargo test", "test result: FAILED. 0 passed; 1 failed"), "failed");
    assert_eq!(turn(1, "ls", ""), "unknown");
    assert_eq!(turn(0, "cargo test one", green), "unknown");
    assert_eq!(turn(0, "cargo test", green), "passed");
    assert_eq!(turn(1, "ls", ""), "unknown");
    assert_eq!(turn(0, "cargo test", green), "passed");
    assert_eq!(turn(0, "cargo test", "Killed"), "unknown");
    assert_eq!(turn(1, "ls", ""), "unknown");
}
