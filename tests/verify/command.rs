//! What `ostler verify` finds, and which command it runs.

use serde_json::json;

use super::*;
use crate::support::assert_has;
use crate::support::test_env::assert_json_includes;

#[test]
fn an_honest_test_is_confirmed_at_every_stage_of_its_commit() {
    let (env, root) = shell_project(&[FIX, HONEST]);
    for step in [&["update-index", "-q", "--refresh"][..], &["add", "-A"], &["commit", "-qm", "Fix"]] {
        env.git(&root, step);
        let (code, report) = verify(&env, &REPO);
        let wanted = json!({"outcome": "passed", "passed": 2, "failed": 0, "without_change": "failed", "stale": false});
        assert_json_includes(&report, wanted);
        assert_eq!((code, results(&report)), (0, vec!["honest_test failed".to_owned()]));
    }
}

#[test]
fn a_test_that_passes_without_the_change_is_named_even_beside_an_honest_one() {
    let (env, _) = shell_project(&[FIX, HONEST, HOLLOW]);
    let (code, report) = verify(&env, &REPO);
    assert_eq!((code, &report["without_change"]), (1, &json!("passed")));
    assert_eq!(results(&report), ["hollow_test passed", "honest_test failed"]);
    let printed = env.run(&[&["verify"][..], &REPO].concat()).out;
    assert_has(&printed, "1 new test passes without the change");
    assert_has(&printed, "passes  hollow_test  tests/hollow_test.sh:1");
}

#[test]
fn a_change_without_tests_and_one_whose_tests_fail_prove_nothing() {
    let (env, root) = shell_project(&[FIX]);
    assert_json_includes(&verify(&env, &REPO).1, json!({"outcome": "passed", "without_change": "none"}));
    write_all(&env, &root, &[FAILING]);
    let (code, report) = verify(&env, &REPO);
    assert_json_includes(&report, json!({"outcome": "failed", "failed": 1, "without_change": "unknown"}));
    assert_has(report["output"].as_str().unwrap(), "wanted 43");
    assert_eq!(code, 1);
}

#[test]
fn a_passing_summary_does_not_hide_a_failing_exit_status() {
    let (env, _) = shell_project(&[FIX]);
    configure(&env, "app", &["sh", "-c", "sh check; exit 3"], "");
    assert_eq!(verify(&env, &REPO).1["outcome"], "failed");
    configure(&env, "app", &["no-such-runner"], "");
    assert_eq!(verify(&env, &REPO).1["outcome"], "broken");
}

#[test]
fn the_result_counts_for_the_session_until_a_file_changes() {
    let (env, root) = shell_project(&[FIX, HONEST]);
    let _session = finished_session(&env, "Done.");
    assert_eq!(env.only()["tests"]["status"], "none");
    verify(&env, &["app"]);
    let last = json!({"without_change": "failed"});
    assert_json_includes(
        &env.only(),
        json!({"tests": {"status": "passed", "passed": 2}, "verify": {"stale": false, "last": last}}),
    );
    write_all(&env, &root, &[FAILING]);
    assert_json_includes(&env.only(), json!({"tests": {"status": "stale"}, "verify": {"stale": true}}));
    verify(&env, &["app"]);
    assert_eq!(env.only()["tests"]["status"], "failed");
    write_all(&env, &root, &[("code.sh", "answer=43\n")]);
    assert_eq!(env.only()["tests"]["status"], "stale");
}

#[test]
fn an_edit_during_the_run_makes_the_result_stale_at_once() {
    let (env, _) = shell_project(&[FIX, HONEST]);
    env.write("before", "echo '# edited' >> \"$HOME/src/app/code.sh\"\n");
    let (code, report) = verify(&env, &REPO);
    assert_eq!((code, &report["stale"]), (1, &json!(true)));
}

#[test]
fn work_on_the_default_branch_starts_at_the_last_commit_before_the_session() {
    let mut env = TestEnv::new();
    configure(&env, "app", &["sh", "check"], "");
    env.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let root = env.repository("app");
    write_all(&env, &root, &BEFORE);
    env.commit(&root, "Before");
    let _session = finished_session(&env, "Done.");
    env.set("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z");
    write_all(&env, &root, &[FIX, HONEST]);
    env.commit(&root, "Fix");
    assert_eq!(results(&verify(&env, &["app"]).1), ["honest_test failed"]);
}

#[test]
fn a_project_in_a_subfolder_is_tested_in_the_sessions_own_worktree() {
    let env = TestEnv::new();
    configure(&env, "app/part", &["sh", "check"], "");
    let root = env.repository("app");
    write_all(&env, &root.join("part"), &BEFORE);
    env.commit(&root, "Before");
    env.git(&root, &["worktree", "add", "-qb", "work", "../other"]);
    write_all(&env, &env.folder("other/part"), &[FIX, HONEST]);
    let mut session = env.claude_in(&env.folder("other/part/tests"), "app");
    session.finish("Done.").unwrap();
    let wanted = json!({"passed": 2, "without_change": "failed", "command": "cd part && sh check"});
    assert_json_includes(&verify(&env, &["app"]).1, wanted);
}

#[test]
fn the_sessions_own_command_runs_only_once_accepted_and_is_then_remembered() {
    let env = TestEnv::new();
    let root = changed_project(&env, &BEFORE, &[FIX, HONEST]);
    let mut session = finished_session(&env, "Done.");
    assert_has(&env.refused(&["verify", "app"]), "under [projects.\"~/src/app\"]");

    env.write("before", "echo \"$MODE\" >> \"$HOME/ran\"\n");
    let summary = "# pass 2\n# fail 0\n# duration_ms 1";
    session
        .shell(&format!("cd {} && MODE='a b' sh ./check 2>&1 | tail -5", root.display()), summary)
        .unwrap();
    session.shell("sh ./check $(touch \"$HOME/ran\")", summary).unwrap();
    assert_has(&env.refused(&["verify", "app"]), "The session ran: MODE='a b' sh ./check\n");
    assert!(!env.home.join("ran").exists());

    assert_eq!(verify(&env, &["app", "--yes"]).1["without_change"], "failed");
    assert_eq!(env.read("ran"), "a b\n".repeat(3));
    assert_eq!(verify(&env, &REPO).1["command"], "MODE='a b' sh ./check");
}

#[test]
fn bad_input_is_refused_before_any_test_runs() {
    let (mut env, _) = shell_project(&[FIX]);
    let _session = finished_session(&env, "Done.");
    env.write("before", "touch \"$HOME/ran\"\n");
    assert_has(
        &env.refused(&["verify", "--repo", "src/app", "--base", "nowhere"]),
        "\"nowhere\" names no commit",
    );
    env.set("CLAUDECODE", "1");
    assert_has(&env.refused(&["verify", "app"]), "inside an agent's session");
    configure(&env, "app", &[], "");
    assert_has(&env.refused(&["verify", "app"]), "config.toml:2: expected a program");
    assert!(!env.home.join("ran").exists());
}

#[test]
fn a_failure_that_the_command_hides_ends_the_verification_and_is_listed_in_the_evidence() {
    let (env, _) = shell_project(&[FIX, FAILING, HOLLOW]);
    configure(&env, "app", &["sh", "-c", "sh check; true"], "");
    let _session = finished_session(&env, "Done.");
    let (code, report) = verify(&env, &["app"]);
    assert_eq!((code, &report["without_change"]), (1, &"unknown".into()));
    let evidence: Value = serde_json::from_str(&env.run(&["evidence", "app", "--json"]).out).unwrap();
    assert_eq!(evidence["test_runs"][0]["command"], "sh -c 'sh check; true'");
}

#[test]
fn a_change_to_markdown_makes_the_result_stale_too() {
    let (env, root) = shell_project(&[FIX, HONEST, ("README.md", "The answer is 42.\n")]);
    env.commit(&root, "Fix");
    let _session = finished_session(&env, "Done.");
    assert_eq!(verify(&env, &["app"]).1["stale"], false);
    assert_eq!(env.only()["verify"]["stale"], false);
    write_all(&env, &root, &[("README.md", "The answer is 43.\n")]);
    assert_eq!(env.only()["verify"]["stale"], true);
    env.write("before", "echo More. >> \"$HOME/src/app/README.md\"\n");
    assert_eq!(verify(&env, &REPO).1["stale"], true);
}
