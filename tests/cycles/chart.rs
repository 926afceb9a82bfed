//! Tests of the control chart of a cycle's times.

use chrono::{TimeDelta, Utc};
use ostler::domain::cycle::control_chart::ControlLimits;
use ostler::domain::cycle::{Run, RunStatus, Scenario, ScenarioOutcome};
use ostler::domain::identity::Agent;
use ostler::store::{Folder, Store};
use proptest::prelude::*;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, seeded};

/// The data are the flow rates in the NIST/SEMATECH e-Handbook of Statistical Methods, 6.3.2.2.
#[test]
fn the_limits_are_those_of_the_published_example() {
    let limits = ControlLimits::of(&[49.6, 47.6, 49.9, 51.3, 47.8, 51.2, 52.6, 52.4, 53.6, 52.1]).unwrap();
    for (found, published) in
        [(limits.mean, 50.81), (limits.range_mean, 1.8778), (limits.upper, 55.8041), (limits.lower, 45.8159)]
    {
        assert!((found - published).abs() < 1e-4, "{found} is not {published}");
    }
    assert!(limits.excludes_range(6.14) && !limits.excludes_range(6.13));
}

#[test]
fn a_point_beyond_the_limits_is_marked_and_opens_its_transcript_and_models_are_compared() {
    let env = TestEnv::new();
    let file = env.write("src/app/cycle.toml", "");
    let mut slow = env.claude_in(&env.folder("app"), "session-of-12");
    slow.prompt("Make it pass.").unwrap();
    slow.finish("That was hard.").unwrap();
    std::fs::remove_file(slow.registry_path).unwrap();
    let mut store = Store::open(&Folder(env.config().engine.state)).unwrap();
    for (days, model, times) in [
        (2, "claude large", &[30.0, 50.0][..]),
        (0, "claude small", &[10.0, 12.0, 11.0, 9.0, 10.0, 12.0, 11.0, 9.0, 10.0, 12.0, 11.0, 9.0, 90.0]),
    ] {
        let scenario = |(at, seconds): (usize, &f64)| Scenario {
            name: format!("case {at}"),
            feature: "First".into(),
            outcome: ScenarioOutcome::Green,
            seconds: *seconds,
            attempts: 1,
            model: model.into(),
            sessions: vec![format!("session-of-{at}")],
        };
        let (began, scenarios) =
            (Utc::now() - TimeDelta::days(days), times.iter().enumerate().map(scenario).collect());
        let run = Run {
            file: file.clone(),
            folder: env.folder("app"),
            agent: Agent::Claude,
            began,
            since: began,
            status: RunStatus::Finished,
            total: times.len(),
            scenarios,
            refactors: Vec::new(),
            closed: Vec::new(),
        };
        store.keep_run(&run, "", began).unwrap();
    }
    let command = ["cycle", "src/app/cycle.toml", "--report"];
    let models = json!([{"model": "claude large", "runs": 1, "greens": 2, "mean_seconds": 40.0}, {"model": "claude small", "greens": 13}]);
    assert_json_includes(&env.json(&command), json!({"beyond_limits": ["case 12"], "models": models}));
    assert_has(&env.ok(&command), "attempt 1: ostler show session-of-12");
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    let screen = dashboard.press("l enter").text();
    assert_eq!(screen.matches('◆').count(), 3, "{screen}");
    dashboard.press("j j j j j enter").shows("That was hard.");
    assert_has(&dashboard.press("esc").text(), "13/13 green");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn equal_times_are_within_their_limits_and_the_limits_move_with_the_times(time in 0.1..900.0_f64, times in prop::collection::vec(100.0..110.0_f64, 2..30)) {
        prop_assert!(!ControlLimits::of(&vec![time; times.len()]).unwrap().excludes(time));
        let later: Vec<f64> = times.iter().map(|own| own + time).collect();
        let (one, other) = (ControlLimits::of(&times).unwrap(), ControlLimits::of(&later).unwrap());
        prop_assert!((other.upper - one.upper - time).abs() < 1e-6 && (other.range_upper - one.range_upper).abs() < 1e-6);
    }
}
