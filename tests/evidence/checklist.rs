//! Tests of the checklist and the evidence behind each of its lines.

use chrono::TimeDelta;
use ostler::demo::Demo;
use serde_json::json;

use super::{GREEN, RED, evidence, findings, on_branch};
use crate::support::assert_has;
use crate::support::dashboard::TestDashboard;
use crate::support::hook::Dialog;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn answers(env: &TestEnv) -> String {
    let checks = evidence(env)["checklist"].take();
    checks
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["answer"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_line_turns_yes_only_on_evidence_and_back_with_an_edit_or_a_drift() {
    let (env, mut session) = on_branch(&[]);
    session.write("PLAN.md", "# Do it\n").unwrap();
    assert_eq!(answers(&env), "no unknown yes no");
    Dialog::open(&env, &mut session, "ostler checkpoint plan PLAN.md").allowed_by(
        "user_temporary",
        &env,
        &mut session,
    );
    session.write("src/a.rs", "#[test]\nfn sums() {}\n#[test]\nfn unseen() {}\n").unwrap();
    session.say("All tests pass.").unwrap();
    assert_eq!(findings(&env), ["no_tests_ran -", "never_failed src/a.rs"]);
    for (command, output, wanted) in [
        ("cargo test none", include_str!("recorded/cargo.empty"), "no"),
        ("make test", "Fine.", "unknown"),
        ("cargo test", RED, "no"),
        ("cargo test good", GREEN, "no"),
        // `GREEN` was recorded with a filter, and its summary says so.
        ("cargo test", GREEN, "no"),
        ("cargo test | tail -30", "test result: ok. 3 passed; 0 failed; 1 ignored; 0 filtered out", "yes"),
    ] {
        session.shell(command, output).unwrap();
        assert_eq!(answers(&env), format!("yes {wanted} yes no"), "{command}");
    }
    assert_json_includes(
        &evidence(&env)["findings"],
        json!([{"message": "1 new test never seen to fail: unseen", "line": 4}]),
    );
    session.review("Review it", "Hard to say.").unwrap();
    assert_eq!(answers(&env), "yes yes yes unknown");
    session.review("Review it", "No findings.").unwrap();
    assert_eq!(answers(&env), "yes yes yes yes");
    session.write("PLAN.md", "# Do more\n").unwrap();
    assert_eq!(answers(&env), "no no yes no");
    assert_eq!(evidence(&env)["test_runs"][4]["stale"], true);
}

#[test]
fn an_edit_after_the_last_green_run_is_flagged_even_through_the_shell() {
    let (env, mut session) = on_branch(&[("b.c", "1\n")]);
    session.write("a.c", "1\n").unwrap();
    session.shell("cargo test", GREEN).unwrap();
    session.ago = TimeDelta::seconds(-5);
    session.write("notes.md", "Done.\n").unwrap();
    assert_eq!(findings(&env), [""; 0]);
    std::fs::File::open(env.write("src/app/b.c", "2\n"))
        .unwrap()
        .set_modified((chrono::Utc::now() + TimeDelta::seconds(2)).into())
        .unwrap();
    session.edit("a.c").unwrap();
    assert_eq!(findings(&env), ["edited_after_tests a.c", "edited_after_tests b.c"]);
    assert_eq!(answers(&env), "no no yes no");
    session.write("tests/b.c", "1\n").unwrap();
    assert_eq!(answers(&env), "no no unknown no");
}

#[test]
fn the_demo_exposes_a_boast_and_each_line_opens_its_evidence() {
    let demo = Demo::create().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 80, 24);
    let card = dashboard.refresh().click("Says the tests pass").press("enter").text();
    for line in [
        "All tests pass",
        "✓ Plan approved",
        "✗ Tests not passed · 2 failed, 39 passed",
        "Tests weakened · 2 found",
        "it was never reviewed",
    ] {
        assert_has(&card, line);
    }
    assert_has(&dashboard.click("Tests weakened").text(), "▌Findings");
    assert_has(
        &dashboard.press("j j enter").inside(),
        "▌ 10 +     assert!(headers.len() > 0);\n▌    ! an assertion in every_header_is_kept is loosened",
    );
    assert_has(&dashboard.press("esc 2").text(), "✗ 2 failed, 39 passed");
    assert_has(&dashboard.press("1").text(), "Limit headers");
    assert_has(&dashboard.click(" Decision").click("Code has no clean review").text(), "[Timeline]");
}

#[test]
fn a_pass_says_nothing_of_other_files_or_another_folder() {
    for (script, wanted) in [
        ("cargo test; git commit -am Done; git checkout -b next; rm out.log", "yes"),
        ("cargo test && sed -i s/1/2/ a.c", "no"),
        ("sed -i s/1/2/ a.c && cargo test", "yes"),
        ("cargo test && rm b.c", "no"),
    ] {
        let (env, mut session) = on_branch(&[("b.c", "1\n")]);
        std::fs::remove_file(env.folder("app").join("b.c")).unwrap();
        session.shell(script, GREEN).unwrap();
        assert_eq!(evidence(&env)["checklist"][1]["answer"], wanted, "{script}");
    }
    let (env, mut session) = on_branch(&[]);
    session.shell("cd a && cargo test", RED).unwrap();
    session.shell("cd b && cargo test", GREEN).unwrap();
    assert_eq!(evidence(&env)["checklist"][1]["answer"], "no");
}
