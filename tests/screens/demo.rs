//! Tests that the demo, on the real clock, shows each state that it is meant to show.

use itertools::Itertools;
use ostler::agents::Agent;
use ostler::demo::Demo;
use ostler::domain::inbox::decision::Unanswerable;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

#[test]
fn the_demo_has_several_sessions_in_a_project_and_each_state_of_the_tests() {
    let mut demo = Demo::create().unwrap();
    demo.add_more_sessions().unwrap();
    let mut dashboard = TestDashboard::unread(&demo.config(&TestEnv::new().config()), 120, 36);
    let snapshot = dashboard.refresh().refresh().snapshot.clone();
    let lines = snapshot
        .sessions
        .iter()
        .map(|session| {
            let (project, state) = (session.place.project(), session.status.state.name());
            format!("{project}, {}, {state}, {}", session.name, session.tests.name())
        })
        .join("\n");
    for line in [
        "msgpack, timestamp overflow, working, passed",
        "msgpack, move to edition 2024, idle, none",
        "lori, fix backpressure, waiting, passed",
        "lori, renew test certificates, waiting, none",
        "lori, flaky close test, working, failed",
        "ponyc, faster method lookup, working, stale",
        "ponyc, fix the docs build, idle, passed",
        "corral, lock file v2, working, passed",
        "ponyc, check the docs' links, idle, none",
        "ponyc, find deprecated calls, working, none",
    ] {
        crate::support::assert_has(&lines, line);
    }
    assert!(snapshot.problems.is_empty(), "{:?}", snapshot.problems);
    let obstacle = |agent: Agent| {
        let session = snapshot.sessions.iter().find(|session| session.key.home.agent == agent).unwrap();
        snapshot.reach(&session.key).and_then(|reach| reach.obstacle)
    };
    assert_eq!([Agent::OpenCode, Agent::Gemini].map(obstacle), [None, Some(Unanswerable::OwnTerminal)]);
}

#[test]
fn the_demo_reads_none_of_the_users_own_settings_folders() {
    let (env, mut demo) = (TestEnv::new(), Demo::create().unwrap());
    demo.add_more_sessions().unwrap();
    let mut user = env.config();
    user.engine.config_home = Some(env.home.join(".config"));
    let config = demo.config(&user).engine;
    assert!(config.config_home().starts_with(&config.user_home));
}
