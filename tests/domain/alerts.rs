//! Tests of the alert schedule.

use chrono::NaiveTime;
use ostler::domain::inbox::alert::{Rules, Schedule};
use ostler::domain::inbox::decision::{Decision, DecisionId};

use super::second;
use super::sessions::asking;

/// Returns how many decisions are alerted at each of these times, given in seconds.
fn told_at(schedule: &mut Schedule, decision: &Decision, is_in_front: bool, times: &[i64]) -> Vec<usize> {
    let count = |at: &i64| {
        let bursts =
            schedule.due([decision].into_iter(), &Rules::default(), (second(*at), NaiveTime::MIN), |_| {
                Some(is_in_front)
            });
        bursts.iter().map(|burst| burst.decisions.len()).sum()
    };
    times.iter().map(count).collect()
}

#[test]
fn an_alert_waits_half_a_minute_for_a_user_who_has_the_pane_in_front() {
    let (decision, mut schedule) = (asking().1, Schedule::default());
    assert_eq!(told_at(&mut schedule, &decision, true, &[0, 1, 1, 30]), [0; 4]);
    assert_eq!([30, 31, 32].map(|at| schedule.next(second(at))), [Some(second(31)), None, None]);
    assert_eq!(told_at(&mut schedule, &decision, true, &[31, 32]), [1, 0]);
    assert_eq!(schedule.next(second(0)), None);
}

#[test]
fn a_clock_that_is_set_back_delays_no_alert() {
    assert_eq!(told_at(&mut Schedule::default(), &asking().1, false, &[0, 0, -3_600, 1]), [0, 0, 1, 0]);
}

#[test]
fn a_later_decision_does_not_use_up_the_alert_that_is_held_back() {
    let (first, mut schedule) = (asking().1, Schedule::default());
    let later = Decision { id: DecisionId("later".into()), ..first.clone() };
    told_at(&mut schedule, &first, true, &[0, 1]);
    let told = [2, 3, 31].map(|at| {
        let bursts = schedule.due(
            [&first, &later].into_iter(),
            &Rules::default(),
            (second(at), NaiveTime::MIN),
            |_| Some(true),
        );
        bursts.iter().map(|burst| burst.decisions.len()).sum::<usize>()
    });
    assert_eq!(told, [0, 0, 2]);
}
