//! The checks of `ostler doctor` for each host.

use chrono::TimeDelta;

use super::oneshot::{SURVEY_TIMEOUT, Survey, Surveyed};
use crate::config::hosts::HostConfig;
use crate::domain::doctor_check::{DoctorCheck, broken, limited, passed};
use crate::domain::inbox::decision::{Route, Unanswerable};
use crate::text::units::{capitalized, count, elapsed};

const LINK: &str = "host";
const NOTABLE_CLOCK_LEAD: TimeDelta = TimeDelta::minutes(1);

pub fn examine(hosts: &[HostConfig]) -> Vec<DoctorCheck> {
    Survey::start(hosts).finish(SURVEY_TIMEOUT).iter().flat_map(checks).collect()
}

fn checks(Surveyed { status, visit }: &Surveyed) -> Vec<DoctorCheck> {
    let name = &status.machine;
    let sentence = |remedy: &str| format!("{}.", capitalized(remedy));
    let mut checks = Vec::from_iter(
        status.fault().map(|fault| broken(LINK, format!("{name}: {}", fault.what), &sentence(&fault.remedy))),
    );
    let Some(visit) = visit else { return checks };
    let (snapshot, version) = (&visit.snapshot, env!("CARGO_PKG_VERSION"));
    checks.push(passed(
        LINK,
        format!("{name}: ostler {version}, {}", count(snapshot.sessions.len(), "session")),
    ));
    if let Some(noise) = &status.noise {
        let remedy = "ostler skips that. Make the shell's start-up files print only in an interactive shell.";
        checks.push(limited(LINK, format!("{name}: its shell printed \"{noise}\""), remedy));
    }
    if visit.clock_lead().abs() >= NOTABLE_CLOCK_LEAD {
        let way = if visit.clock_lead() > TimeDelta::zero() { "ahead" } else { "behind" };
        let found = format!("{name}: its clock is {} {way}", elapsed(visit.clock_lead().abs()));
        checks.push(limited(
            LINK,
            found,
            "ostler corrects the ages in the list. Set the clock to correct the rest.",
        ));
    }
    if snapshot.decisions.iter().any(|own| own.route == Route::Closed(Unanswerable::NotSetUp)) {
        let found = format!("{name}: a request there cannot be answered from here");
        checks.push(limited(LINK, found, &format!("Run `ostler --host {name} setup`.")));
    }
    if !snapshot.problems.is_empty() {
        let found = format!("{name}: {}", count(snapshot.problems.len(), "problem"));
        checks.push(limited(LINK, found, &format!("Run `ostler --host {name} doctor`.")));
    }
    checks
}
