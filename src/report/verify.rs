//! The JSON of `verify`, and of a session's verification.

use super::Report;
use crate::domain::verification::{Attempt, CheckedTest, Freshness, TestResult, Verification, VerifyStatus};

pub struct VerifyReport {
    pub verification: Verification,
    pub freshness: Freshness,
}

as_they_are!(TestResult);

fn is_stale(freshness: Freshness) -> Option<bool> {
    (freshness != Freshness::Unknown).then_some(freshness == Freshness::Stale)
}

reports! { it;
    VerifyReport { #[serde(flatten)] verification, stale: is_stale(it.freshness), output: &it.verification.output }
    Verification {
        #[serde(flatten)] score: it.run.score.report(),
        without_change: <&str>::from(it.without_change.verdict()),
        new_tests: it.without_change.tests.report(),
        reason: &it.without_change.doubt,
        command: &it.run.command,
        base: &it.without_change.base,
        tree,
        at: it.run.at.report(),
    }
    CheckedTest { name, path, line, without_change: it.result }
    VerifyStatus {
        running: it.stage().is_some(),
        error: if let Some(Attempt::Stopped { reason }) = &it.attempt { Some(reason) } else { None },
        stale: is_stale(it.freshness),
        last,
    }
}
