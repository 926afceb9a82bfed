//! The JSON of `evidence`, and of a session's tests and gates.

use super::Report;
use crate::domain::evidence::activity::{FailedTest, Score, TestOutcome, TestRun};
use crate::domain::evidence::checklist::{Check, CheckTopic, Holds};
use crate::domain::evidence::gate::{Gate, Gating, Guard};
use crate::domain::evidence::test_status::TestStatus;
use crate::domain::evidence::{
    Base, Commit, Evidence, FileDiff, FileStatus, Finding, FindingKind, Footprint, FootprintKind, Stage,
    Unopened,
};

as_they_are!(
    FileStatus,
    Stage,
    Unopened,
    FindingKind,
    FootprintKind,
    TestOutcome,
    CheckTopic,
    Holds,
    Gate,
    Guard
);

reports! { it;
    Evidence { base, commits, files, findings, footprint, test_runs, checklist, problems }
    Base { commit, since }
    Commit { id, subject }
    FileDiff { path, renamed_from, status, stage, added, removed, unopened }
    Finding { kind, path, line, message, before, after }
    Footprint { kind, what, with }
    TestRun { command, #[serde(flatten)] score, at, stale }
    Score { outcome, passed, failed, failures }
    FailedTest { name, output }
    Check { check, answer, because, expected: it.is_expected }
    Gating { gate, guard }
    TestStatus {
        status: it.name(),
        passed: it.score().and_then(|score| score.passed),
        failed: it.score().and_then(|score| score.failed),
    }
}
