//! Tests of the loop that reviews until a round is clean.

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use ostler::protocol::Command;
use ostler::protocol::review::{ReviewCommand, ReviewOptions};

use super::{another_dashboard, authored, dashboard, sent, verdicts};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, until};

/// Starts a loop on code that has the faults `aa`, `bb` and `cc`.
fn looping(limit: u8) -> (TestEnv, FakeSession, TestDashboard) {
    let (env, mut session) = authored();
    session.write("a.rs", "aa\nbb\ncc\n").unwrap();
    session.finish("Done.").unwrap();
    let mut dashboard = dashboard(&env, &["aa", "bb", "cc"]);
    let command =
        ReviewCommand::Start(ReviewOptions { until_clean: Some(limit), ..ReviewOptions::default() });
    dashboard.command(Command::Review { session: dashboard.snapshot.sessions[0].key.clone(), command });
    assert_eq!(sent(&env).len(), 1);
    (env, session, dashboard)
}

/// Begins the author's turn on the last message. Its records are dated after the millisecond in which that was sent.
fn take_up(env: &TestEnv, session: &mut FakeSession) {
    let now = chrono::Utc::now();
    until("the next millisecond", chrono::Utc::now, |later| *later - now > TimeDelta::milliseconds(1));
    session.prompt(sent(env).last().unwrap()).unwrap();
}

fn fix(env: &TestEnv, session: &mut FakeSession, code: &str) {
    take_up(env, session);
    session.write("a.rs", code).unwrap();
    session.finish("Fixed.").unwrap();
}

#[track_caller]
fn assert_stops(env: &TestEnv, dashboard: &mut TestDashboard, reason: &str) {
    dashboard.refresh().refresh();
    let inbox = env.ok(&["inbox"]);
    assert_has(&inbox, "The review stopped before it was clean");
    assert_has(&inbox, reason);
}

#[test]
fn two_dashboards_take_each_step_once_until_the_code_is_clean() {
    let (env, mut session, mut first) = looping(5);
    let mut second = another_dashboard(&env);
    let mut both = || {
        std::thread::scope(|scope| {
            scope.spawn(|| another_dashboard(&env).refresh().settle());
            second.refresh();
            first.refresh();
        });
        first.refresh().refresh();
    };
    assert_has(&sent(&env)[0], "Finding 2, at a.rs:2 (\"bb\"):\n> Do not use bb.");
    take_up(&env, &mut session);
    session.write("a.rs", "aa\n").unwrap();
    both();
    assert_eq!((verdicts(&env).len(), sent(&env).len()), (1, 1), "no round starts while the author works");
    session.finish("Fixed.").unwrap();
    both();
    fix(&env, &mut session, "right\n");
    both();
    assert_eq!(
        (verdicts(&env), sent(&env).len()),
        (vec!["findings".into(), "findings".into(), "clean".into()], 2)
    );
    assert_has(&env.ok(&["inbox"]), "found nothing wrong in the code");
}

#[test]
fn it_stops_at_its_limit_and_leaves_the_last_findings_to_the_user() {
    let (env, mut session, mut dashboard) = looping(2);
    fix(&env, &mut session, "aa\n");
    assert_stops(&env, &mut dashboard, "its limit of 2 rounds (findings: 3 → 1)");
    assert_has(&env.ok(&["inbox"]), "a.rs:1: Do not use aa.");
    assert_eq!(sent(&env).len(), 1);
}

#[test]
fn it_stops_when_the_findings_do_not_get_fewer() {
    let (env, mut session, mut dashboard) = looping(9);
    fix(&env, &mut session, "aa bb\n");
    dashboard.refresh().refresh();
    fix(&env, &mut session, "aa bb cc\n");
    assert_stops(&env, &mut dashboard, "not converging (findings: 3 → 2 → 3)");
}

#[test]
fn it_stops_for_what_the_author_does_and_pays_for_no_further_round() {
    type Act = fn(&mut FakeSession);
    let cases: [(Act, &str); 4] = [
        (|session| session.finish("I think that they are wrong.").unwrap(), "without a change"),
        (
            |session| {
                session
                    .shell("ostler checkpoint dispute --finding 'No aa' --because 'It is fine'", "")
                    .unwrap()
            },
            "disputes a finding: No aa",
        ),
        (|session| session.fail("You've hit your limit").unwrap(), "the author's quota is spent"),
        (
            |session| {
                session.rewind(1);
                session.prompt("Do something else.").unwrap();
            },
            "rewound",
        ),
    ];
    for (act, reason) in cases {
        let (env, mut session, mut dashboard) = looping(5);
        take_up(&env, &mut session);
        act(&mut session);
        assert_stops(&env, &mut dashboard, reason);
        assert_eq!((verdicts(&env).len(), sent(&env).len()), (1, 1), "{reason}");
    }
}

#[test]
fn findings_that_the_author_never_takes_up_are_not_sent_again() {
    let (env, _session, mut dashboard) = looping(5);
    assert_stops(&env, dashboard.later(200), "has not taken them up");
    assert_eq!(sent(&env).len(), 1);
}

#[test]
fn a_cancelled_loop_reviews_no_fix() {
    let (env, mut session, mut dashboard) = looping(5);
    assert_has(&dashboard.press("V").text(), "Round 1 of at most 5: the author is fixing 3 findings");
    dashboard.press("enter");
    fix(&env, &mut session, "right\n");
    dashboard.refresh().refresh();
    assert_eq!(verdicts(&env), ["findings"]);
}
