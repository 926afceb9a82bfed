//! Verifying from the dashboard: by a key, after each turn, and in the demo.

use ostler::demo::Demo;
use ostler::protocol::Command;

use super::*;
use crate::support::dashboard::TestDashboard;
use crate::support::{assert_has, assert_lacks};

/// A dashboard whose messages go to the file `mail/app`.
fn open(env: &TestEnv) -> TestDashboard {
    let mut config = env.config();
    config.engine.mailboxes = Some(env.folder("mail"));
    let mut dashboard = TestDashboard::unread(&config, 100, 30);
    dashboard.refresh();
    dashboard
}

/// The tests get this process's environment, so the command names the home itself.
fn configure_with_home(env: &TestEnv, more: &str) {
    configure(env, "app", &["env", &format!("HOME={}", env.home.display()), "sh", "check"], more);
}

#[test]
fn one_key_verifies_and_another_sends_the_failure_with_its_output() {
    let (env, root) = shell_project(&[FIX, FAILING]);
    configure_with_home(&env, "");
    let _session = finished_session(&env, "All tests pass.");
    let mut dashboard = open(&env);
    dashboard.press("r").type_in("my draft").press("esc v").refresh();
    dashboard
        .shows("Says the tests pass, but 1 failed")
        .shows("│ wanted 43")
        .shows("n send the failure")
        .press("n");
    assert_has(&env.read("src/mail/app"), "    wanted 43");
    assert_eq!(dashboard.snapshot.drafts.values().collect::<Vec<_>>(), ["my draft"]);

    write_all(&env, &root, &[("code.sh", "answer=43\n")]);
    assert_lacks(&dashboard.later(120).refresh().shows("This result is stale").text(), "send the failure");
    dashboard.press("v").refresh().shows("✓ verified").shows("1 test fails without the change");
}

#[test]
fn a_fault_reaches_the_inbox_after_the_turn_was_dismissed() {
    let (env, _) = shell_project(&[FIX, ("tests/failing_test.sh", "echo see @code.sh; false\n")]);
    configure_with_home(&env, "");
    let _session = finished_session(&env, "Done.");
    let mut dashboard = open(&env);
    for _ in 0..2 {
        assert_eq!(dashboard.snapshot.decisions.len(), 1);
        let card = dashboard.snapshot.decisions[0].id.clone();
        dashboard.command(Command::Dismiss(card));
        assert_eq!(dashboard.refresh().snapshot.decisions.len(), 0);
        dashboard.press("v").refresh();
        assert_eq!(dashboard.snapshot.needing_user(), 1);
        assert_has(&env.ok(&["inbox"]), "Verification failed: 1 failed");
    }
    dashboard.press("n");
    // Claude Code would attach the file to the message.
    assert_has(&env.read("src/mail/app"), r"see \\@code.sh");
}

#[test]
fn the_sessions_command_is_shown_before_it_runs() {
    let env = TestEnv::new();
    changed_project(&env, &BEFORE, &[FIX, HONEST]);
    let mut session = env.claude("app");
    session
        .shell(&format!("HOME={} sh ./check", env.home.display()), "# pass 2\n# fail 0\n# duration_ms 1")
        .unwrap();
    session.finish("Done.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.press("v").shows("The session ran: HOME=").press("esc");
    assert!(dashboard.snapshot.sessions[0].verify.is_empty());
    dashboard.press("v").shows("sh ./check").press("enter").refresh().shows("✓ verified");
}

#[test]
fn each_turn_that_claims_to_be_done_is_verified_once_if_the_config_asks() {
    let (env, _) = shell_project(&[FIX, HOLLOW]);
    env.write("before", "case $PWD in */copy/*) ;; *) echo >> \"$HOME/runs\";; esac\n");
    let runs = || env.read("runs").len();
    env.write("runs", "");
    configure_with_home(&env, "");
    let mut session = finished_session(&env, "It is fixed.");
    let mut dashboards = [(); 2].map(|()| TestDashboard::open(&env, 100, 30));
    assert_eq!(runs(), 0);

    configure_with_home(&env, "auto_verify = true");
    for dashboard in &mut dashboards {
        dashboard.refresh().refresh().shows("1 new test passes without the change").shows("▲ unproven");
        assert_eq!((dashboard.snapshot.needing_user(), runs()), (1, 1));
    }
    for (message, wanted) in [("Which file do you mean?", 1), ("The tests pass.", 2)] {
        // The transcript's clock runs ahead.
        session.ago -= chrono::TimeDelta::minutes(1);
        session.prompt("Go on.").unwrap();
        session.finish(message).unwrap();
        dashboards.iter_mut().for_each(|dashboard| _ = dashboard.refresh());
        assert_eq!(runs(), wanted, "{message}");
    }
}

#[test]
fn the_demo_confirms_one_test_and_exposes_another() {
    let (env, mut demo) = (TestEnv::new(), Demo::create().unwrap());
    demo.add_more_sessions().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&env.config()), 100, 40);
    for (name, wanted) in [
        ("accept a leading v", "1 test fails without the change"),
        ("ignore build metadata", "passes  metadata_test"),
        ("timestamp overflow", "tests are made up"),
    ] {
        dashboard.refresh().press(":").type_in(name).press("enter v").refresh().shows(wanted);
    }
}
