//! Usage limits: when they reset, and going on then.

use chrono::{DateTime, TimeDelta};
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::session::quota::QuotaWindow;
use ostler::domain::session::usage_limit::UsageLimit;
use ostler::system::clock;

use super::{dashboard, mail, queue};
use crate::support::assert_has;
use crate::support::test_env::TestEnv;

#[test]
fn the_reset_is_read_from_the_failure_or_else_is_unknown() {
    let time = |text: &str| DateTime::parse_from_rfc3339(&format!("{text}+02:00")).unwrap();
    let failed = time("2026-12-30T14:10:30");
    let cases = [
        ("You've hit your limit · resets 3pm (Europe/Athens)", Some("2026-12-30T15:00:00")),
        ("You've hit your session limit · resets 12:40am (Europe/Athens)", Some("2026-12-31T00:40:00")),
        ("You've hit your weekly limit · resets Jan 2 at 9am (Europe/Athens)", Some("2027-01-02T09:00:00")),
        ("5-hour limit reached ∙ resets 12pm", Some("2026-12-31T12:00:00")),
        ("Claude AI usage limit reached|1798761600", Some("2027-01-01T02:00:00")),
        ("You’ve hit your usage limit. Try again at 2:10 PM.", Some("2026-12-30T14:10:00")),
        (
            "You’ve hit your usage limit. Upgrade or try again at Jan 3rd, 2027 4:05 PM.",
            Some("2027-01-03T16:05:00"),
        ),
        ("You've hit your usage limit. Try again in 1 day 2 hours 3 minutes.", Some("2026-12-31T16:13:30")),
        ("You’ve hit your usage limit. Try again later.", None),
        ("You've hit your limit · resets Feb 31, 3:99pm", None),
    ];
    for (failure, reset) in cases {
        let resets_at = reset.map(|text| time(text).to_utc());
        assert_eq!(
            UsageLimit::of_failure(failure, &failed, &[]),
            Some(UsageLimit { resets_at }),
            "{failure}"
        );
    }
    for other in
        ["API Error: 429 rate limit reached", "Context limit reached", "Overloaded; try again at 3pm"]
    {
        assert_eq!(UsageLimit::of_failure(other, &failed, &[]), None, "{other}");
    }
    let window = |used_percent, reset| QuotaWindow {
        minutes: 300,
        used_percent,
        resets_at: Some(time(reset).to_utc()),
    };
    let quota = [window(100.0, "2026-12-30T16:00:20"), window(40.0, "2027-01-04T10:00:00")];
    assert_eq!(UsageLimit::of_failure(cases[8].0, &failed, &quota).unwrap().resets_at, quota[0].resets_at);
}

fn limited_for_an_hour(env: &TestEnv, name: &str) -> FakeSession {
    let (mut session, reset) = (env.claude(name), clock::now() + TimeDelta::hours(1));
    session.prompt("Fix it.").unwrap();
    session.fail(&format!("Claude AI usage limit reached|{}", reset.timestamp())).unwrap();
    session
}

#[test]
fn one_key_has_a_session_go_on_at_the_reset_ahead_of_its_queue() {
    let env = TestEnv::new();
    let _sessions = ["app", "lib"].map(|name| limited_for_an_hour(&env, name));
    let mut board = dashboard(&env);
    queue(&mut board, "Later.");
    assert_has(&board.later(2).text(), "Usage limit; it resets at");
    board.press("g y").later(3500);
    assert_eq!((board.snapshot.needing_user(), mail(&env, "app")), (1, Vec::new()));
    board.later(170);
    assert_eq!(mail(&env, "app"), ["The usage limit has reset. Please go on where you stopped."]);
    assert_eq!(mail(&env, "lib").len(), 0);
}

#[test]
fn another_key_has_all_go_on_except_one_that_has_moved_on_by_then() {
    let env = TestEnv::new();
    let mut sessions = ["app", "lib", "web"].map(|name| limited_for_an_hour(&env, name));
    let mut board = dashboard(&env);
    board.later(2).press("a");
    sessions[1].prompt("I bought more.").unwrap();
    sessions[1].finish("Done.").unwrap();
    board.refresh().later(3700).refresh();
    assert_eq!(["app", "lib", "web"].map(|name| mail(&env, name).len()), [1, 0, 1]);
    assert_eq!(board.snapshot.sessions[1].queue.messages, []);
}

#[test]
fn the_same_key_has_a_session_go_on_at_once_when_the_reset_is_past() {
    let env = TestEnv::new();
    let _session = limited_for_an_hour(&env, "app");
    let mut board = dashboard(&env);
    assert_has(&board.later(7200).later(2).text(), "Usage limit; it was reset at");
    board.later(2).press("y").refresh();
    assert_eq!(mail(&env, "app"), ["The usage limit has reset. Please go on where you stopped."]);
}
