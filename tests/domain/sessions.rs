//! Tests of the rules that relate sessions, decisions and answers.

use ostler::domain::identity::Host;
use ostler::domain::inbox::decision::{Decision, Route, Standing};
use ostler::domain::session::state::{State, Wait};
use ostler::domain::session::{Session, drop_superseded};
use serde_json::json;

use super::{second, transcript_of};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

/// Returns a session that asks a question in prose, and the decision for that question.
pub fn asking() -> (Session, Decision) {
    let env = TestEnv::new();
    env.claude("a").finish("Shall I go on?").unwrap();
    let snapshot = TestDashboard::open(&env, 80, 24).snapshot;
    (snapshot.sessions[0].clone(), Decision::clone(&snapshot.decisions[0]))
}

fn after(story: &str, session: &Session) -> Session {
    Session {
        progress: Some(transcript_of(story).progress(State::Working, None, [].into_iter())),
        ..session.clone()
    }
}

fn changed(session: &Session, change: fn(&mut Session)) -> Session {
    let mut session = session.clone();
    change(&mut session);
    session
}

#[test]
fn only_the_end_of_a_turn_that_did_something_says_that_it_is_done() {
    let (session, turn) = asking();
    let (worked, planned) = (after("go patch:a.rs end", &session), after("go write:PLAN.md end", &session));
    let tested = changed(&planned, |own| own.progress.as_mut().unwrap().has_run_tests = true);
    assert_eq!([&worked, &tested, &planned].map(|own| own.ends_turn_after_work(&turn)), [true, true, false]);
    assert!(!worked.ends_turn_after_work(&Decision { request: super::answers::plan(&[]).into(), ..turn }));
}

#[test]
fn a_session_replaces_another_in_its_process_unless_that_is_the_daemon() {
    let session = asking().0;
    let others = [
        session.clone(),
        changed(&session, |own| own.process.as_mut().unwrap().host = Host::Daemon),
        changed(&session, |own| own.process.as_mut().unwrap().pid = None),
    ];
    assert_eq!(others.map(|own| own.replaces(&own)), [true, false, false]);
    assert!(!changed(&session, |own| own.process.as_mut().unwrap().pid = Some(1)).replaces(&session));
}

#[test]
fn a_thread_is_dropped_only_when_a_later_one_in_its_folder_has_taken_its_plan() {
    let earlier = changed(&asking().0, |own| {
        own.process.as_mut().unwrap().host = Host::Daemon;
        (own.status.state, own.status.since) = (State::Waiting(Wait::Plan), Some(second(5)));
        own.status.activity = Some("Cache".into());
    });
    let later = changed(&after("go propose:Cache approve", &earlier), |own| {
        (own.key.id, own.status.state) = ("later".into(), State::Working);
        own.process.as_mut().unwrap().started = Some(second(5));
    });
    let left = |earlier: Session, later: Session| {
        let mut sessions = vec![earlier, later];
        drop_superseded(&mut sessions);
        sessions.into_iter().map(|session| session.key.id).collect::<Vec<_>>()
    };
    assert_eq!(left(earlier.clone(), later.clone()), ["later"]);
    let differences: [fn(&mut Session); 5] = [
        |own| own.status.state = State::Working,
        |own| own.process = None,
        |own| own.place.cwd = None,
        |own| own.status.since = Some(second(6)),
        |own| own.status.activity = Some("Another".into()),
    ];
    assert_eq!(differences.map(|change| left(changed(&earlier, change), later.clone()).len()), [2; 5]);
    assert_eq!(left(earlier, after("go propose:Cache", &later)).len(), 2);
}

#[test]
fn an_answer_holds_only_for_the_same_request_through_a_hook_that_was_shown() {
    let turn = asking().1;
    let through = |requests: &[i64]| Decision {
        route: Route::Hook { requests: requests.into(), hides_dialog: true },
        ..turn.clone()
    };
    let asks_otherwise = Decision { request: super::answers::plan(&[]).into(), ..through(&[1]) };
    assert_eq!(
        [through(&[1, 2]), through(&[2]), asks_otherwise].map(|now| now.asks_the_same(&through(&[1]))),
        [true, false, false]
    );
    assert_eq!([through(&[1]).hides_dialog(), turn.hides_dialog()], [true, false]);
}

#[test]
fn a_decision_that_is_snoozed_or_answered_does_not_need_the_user() {
    let turn = asking().1;
    let marks = |standing| {
        let own = Decision { standing, ..turn.clone() };
        (own.needs_user(), own.is_snoozed(), json!(ostler::report::Report::report(&own))["sent"] == true)
    };
    assert_eq!(
        [Standing::Open, Standing::Snoozed { until: second(0) }, Standing::Sent].map(marks),
        [(true, false, false), (false, true, false), (false, false, true)]
    );
    assert_eq!(turn.id.to_string(), turn.id.0);
}
