//! Tests of computed figures, such as quota pace, context use and cycle estimates.

use chrono::TimeDelta;
use ostler::domain::cycle::{Cycle, Run};
use ostler::domain::evidence::FindingKind;
use ostler::domain::evidence::activity::{Activity, TestRun};
use ostler::domain::session::context::Usage;
use ostler::domain::session::context_history::Trace;
use ostler::domain::session::quota::QuotaWindow;
use ostler::evidence::test_scripts::run_in;
use serde_json::json;

use super::second;

#[test]
fn a_quota_has_a_pace_once_a_tenth_of_its_window_has_passed_or_half_is_spent() {
    let window =
        |minutes, used_percent| QuotaWindow { minutes, used_percent, resets_at: Some(second(6_000)) };
    let runs_out = |(at, used)| window(100, used).runs_out(second(at));
    assert_eq!([(600, 20.0), (60, 50.0)].map(runs_out), [Some(second(3_000)), Some(second(120))]);
    assert_eq!(
        [(599, 20.0), (60, 49.0), (0, 60.0), (-60, 60.0), (600, 0.0), (600, 10.0)].map(runs_out),
        [None; 6]
    );
    assert_eq!([5_999, 6_000].map(|at| window(100, 0.0).is_current(second(at))), [true, false]);
    assert_eq!(
        [30, 299, 2_880, 10_080].map(|minutes| window(minutes, 0.0).name()),
        ["30m", "5h", "2d", "week"]
    );
}

#[test]
fn a_long_trace_is_thinned_and_keeps_its_compactions_and_its_recent_pace() {
    let mut trace = Trace::default();
    trace.compact(Some(0), Some(second(0)));
    (1..=400_u64)
        .for_each(|step| trace.note(step + step.saturating_sub(300) * 9, Some(second(step as i64 * 60))));
    assert_eq!(
        (trace.samples.len(), trace.samples[0].used, trace.samples[0].follows_compaction),
        (201, 1, true)
    );
    assert_eq!(trace.time_to(1_400), Some(TimeDelta::minutes(10)));
}

#[test]
fn the_eight_heaviest_results_are_kept_largest_first() {
    let mut trace = Trace::default();
    trace.record_result_size(String::new(), 3);
    assert_eq!(trace.largest_results, []);
    [5, 1, 9, 3, 7, 2, 8, 4, 6]
        .into_iter()
        .for_each(|tokens| trace.record_result_size(String::new(), tokens * 4));
    assert_eq!(
        trace.largest_results.iter().map(|(tokens, _)| *tokens).collect::<Vec<_>>(),
        [9, 8, 7, 6, 5, 4, 3, 2]
    );
}

#[test]
fn a_cycle_estimates_from_its_mean_and_marks_a_step_beyond_its_limit() {
    let times = [[100.0, 101.0].repeat(10), vec![98.0, 103.0]].concat();
    let scenario = |time: &f64| json!({"name": time.to_string(), "feature": "", "outcome": "green", "seconds": time, "attempts": 1, "model": "", "sessions": []});
    let run: Run = serde_json::from_value(json!({
        "file": "", "folder": "", "agent": "claude", "began": second(0), "since": second(0), "status": {"state": "interrupted"},
        "total": 26, "scenarios": times.iter().map(scenario).collect::<Vec<_>>(), "refactors": [], "closed": [],
    })).unwrap();
    assert_eq!(run.time_left(), Some(TimeDelta::seconds(402)));
    assert_eq!(run.beyond().iter().map(|scenario| &*scenario.name).collect::<Vec<_>>(), ["103"]);
    let mut untried = run;
    untried.scenarios.iter_mut().for_each(|scenario| scenario.attempts = 0);
    assert_eq!(Cycle::of(&[untried]).unwrap().models, []);
}

#[test]
fn doings_keep_the_last_runs_and_the_first_pushes_and_removals() {
    let (mut activity, run) = (Activity::default(), run_in("pytest", false, "", || None).unwrap());
    for number in 0..5_001 {
        activity.run(TestRun { offset: number, ..run.clone() });
        activity.push(format!("git push {}", number / 2));
        activity.remove(number.to_string().into(), Default::default());
    }
    assert_eq!((activity.runs.len(), activity.runs[0].offset, activity.removals.len()), (500, 4_501, 5_000));
    assert_eq!((activity.pushes.len(), activity.pushes[499].as_str()), (500, "git push 499"));
}

#[test]
fn a_flag_is_a_breach_or_a_fake_green_or_neither() {
    let kinds = [
        FindingKind::OpenedWithoutReview,
        FindingKind::TestSkipped,
        FindingKind::WaitAdded,
        FindingKind::NoTestsRan,
    ];
    assert_eq!(kinds.map(FindingKind::is_breach), [true, false, false, false]);
    assert_eq!(kinds.map(FindingKind::is_fake_green), [false, true, true, false]);
}

#[test]
fn a_peak_is_forgotten_only_when_the_model_changes() {
    let mut usage = Usage { peak: 9, ..Usage::default() };
    let peaks = ["one", "one", "two"].map(|model| {
        usage.set_model(model.into());
        usage.peak
    });
    assert_eq!(peaks, [9, 9, 0]);
}
