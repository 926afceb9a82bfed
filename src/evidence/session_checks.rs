//! Checks a session's test runs, plan and review against its diff.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::{SubsecRound, TimeDelta};
use itertools::Itertools;

use super::changes_since_run::SourceTree;
use super::weakened_tests::{Judgement, NewTest};
use super::{SessionFacts, off_limits};
use crate::domain::evidence::activity::{TestOutcome, TestRun};
use crate::domain::evidence::checklist;
use crate::domain::evidence::gate::{Gate, Project};
use crate::domain::evidence::test_status::{SourcePath, judge, last_pass};
use crate::domain::evidence::{Evidence, FileDiff, FileStatus, Finding, FindingKind};
use crate::domain::file_kinds::is_markdown;
use crate::domain::plan::PlanStatus;
use crate::domain::problem::Problem;
use crate::domain::review::Subject;
use crate::domain::review::review_summary::deciding;
use crate::domain::review::waiver::Ruling;
use crate::domain::timeline::Mark;
use crate::domain::verification::{TestResult, Verification};
use crate::system::files;
use crate::text::units::count;

/// The most edits to list. A checkout can change every file, and a longer list would not help.
const LISTED_EDITS: usize = 100;

pub fn add(
    evidence: &mut Evidence,
    root: &Path,
    judgement: &Judgement,
    projects: &[Project],
    facts: &SessionFacts,
) {
    let progress = &facts.progress;
    let mark_stale = |run: &TestRun| TestRun { stale: run.is_before(progress.stale_before), ..run.clone() };
    let mut runs: Vec<TestRun> = facts.activity.runs.iter().map(mark_stale).collect();
    if let Some(own) = facts.verification.as_deref().filter(|own| own.root == facts.tests.root) {
        runs.insert(runs.partition_point(|earlier| earlier.at <= own.run.at), mark_stale(&own.run));
    }
    let edits = edits(root, &evidence.files, facts);
    let own = &facts.tests;
    let pass = last_pass(&own.runs);
    let changes = pass.and_then(|pass| match SourceTree::read(&own.root) {
        Ok(tree) => Some(tree.changes_since(pass, &facts.activity)),
        Err(error) => {
            let message = format!("cannot look for edits after the tests: {error:#}");
            evidence.problems.push(Problem::new(&own.root, message));
            None
        }
    });
    evidence.checklist = vec![
        checklist::plan(progress),
        checklist::tests(&judge(&own.runs, changes.as_deref())),
        checklist::fake_greens(judgement.findings.len(), judgement.is_whole && evidence.problems.is_empty()),
        checklist::review(progress, edits.iter().filter_map(|(_, mark)| mark.at).max()),
    ];
    let findings = &mut evidence.findings;
    let no_tests = match own.runs.iter().rfind(|run| !run.is_rewound) {
        None => (!edits.is_empty()).then(|| "no test run was seen".to_owned()),
        Some(run) => (run.score.outcome == TestOutcome::Empty)
            .then(|| format!("the last run had no test in it: {}", run.runner)),
    };
    findings.extend(no_tests.map(|why| Finding::new(FindingKind::NoTestsRan, None, why)));
    let later = changes.iter().flatten().filter(|change| pass.is_some_and(|pass| change.outdates(pass)));
    findings.extend(edited_after_tests(later.map(|change| &change.source).collect()));
    findings.extend(never_failed(judgement, &runs, facts.verification.as_deref()));
    let is_gated = |gate, path: &Path| {
        // Resolving each path is slow, so it is done only if the gate is in use.
        projects.iter().any(|project| project.has(gate))
            && off_limits::over(projects, &root.join(path)).any(|project| project.has(gate))
    };
    let unplanned = evidence.files.iter().filter(|file| is_gated(Gate::RequirePlan, &file.path));
    for (file, why) in unplanned.filter_map(|file| Some((file, lack_of_plan(file, facts)?))) {
        findings.push(Finding::new(FindingKind::EditedWithoutPlan, Some(file.path.clone()), why));
    }
    let needs_review = is_gated(Gate::RequireReview, Path::new(""))
        || evidence.files.iter().any(|file| is_gated(Gate::RequireReview, &file.path));
    if needs_review && let Some(why) = lack_of_review(&edits, facts) {
        findings.push(Finding::new(FindingKind::OpenedWithoutReview, None, why));
    }
    evidence.test_runs = runs;
}

/// Says why the pull request lacks a clean review.
fn lack_of_review<'a>(edits: &[(PathBuf, Mark)], facts: &'a SessionFacts) -> Option<&'a str> {
    let SessionFacts { progress, activity, .. } = facts;
    progress.unreviewed().or_else(|| {
        let reviewed = Some(deciding(progress.current_reviews(), Subject::Code)?.ended?);
        let has_waiver =
            progress.rulings.iter().any(|one| one.at >= reviewed && one.ruling == Some(Ruling::Granted));
        let is_unseen =
            edits.iter().any(|(_, mark)| mark.at > reviewed && mark.at <= activity.opened_pull_request);
        (is_unseen && !has_waiver).then_some("the pull request was opened after an edit that no reviewer saw")
    })
}

fn edited_after_tests(sources: BTreeSet<&SourcePath>) -> impl Iterator<Item = Finding> {
    // Removing a file also changes its folder, so folders are reported only if no file is known by name.
    let has_files = sources.iter().any(|source| matches!(source, SourcePath::File(_)));
    let finding = move |source: &SourcePath| {
        let (path, message) = match source {
            SourcePath::File(path) => (Some(path.clone()), "edited after the last green run".to_owned()),
            SourcePath::Folder(_) if has_files => return None,
            SourcePath::Folder(folder) => {
                let folder = Path::new(".").join(folder).display().to_string();
                (None, format!("something in {folder} was removed or renamed after the last green run"))
            }
        };
        Some(Finding::new(FindingKind::EditedAfterTests, path, message))
    };
    sources.into_iter().filter_map(finding).take(LISTED_EDITS)
}

/// Lists the session's code edits. A file's mtime reveals a shell write, since a transcript record always follows one.
fn edits(root: &Path, files: &[FileDiff], facts: &SessionFacts) -> Vec<(PathBuf, Mark)> {
    let recorded = facts.activity.edits.iter().filter_map(|(path, mark)| {
        Some((off_limits::destination(path).strip_prefix(root).ok()?.to_owned(), *mark))
    });
    let on_disk = files.iter().filter_map(|file| {
        let at = file.modified.filter(|at| (facts.activity.began..facts.last_record).contains(&Some(*at)))?;
        Some((file.path.clone(), Mark { at: Some(at.trunc_subsecs(3)), offset: 0 }))
    });
    let gone = files.iter().filter_map(|file| {
        file.renamed_from.as_ref().or((file.status == FileStatus::Deleted).then_some(&file.path))
    });
    let removals: Vec<_> =
        facts.activity.removals.iter().map(|(path, mark)| (off_limits::destination(path), *mark)).collect();
    let removed = gone.filter_map(|path| {
        Some((path.clone(), removals.iter().find(|(named, _)| root.join(path).starts_with(named))?.1))
    });
    recorded.chain(on_disk).chain(removed).filter(|(path, _)| !is_markdown(path)).collect()
}

fn never_failed(
    judgement: &Judgement,
    runs: &[TestRun],
    verification: Option<&Verification>,
) -> Vec<Finding> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let names = |line: &String, name: &str| {
        line.match_indices(name)
            .any(|(at, _)| !line[..at].ends_with(is_word) && !line[at + name.len()..].starts_with(is_word))
    };
    let failures = || {
        let verified = verification.iter().flat_map(|own| own.without_change.with_result(TestResult::Failed));
        runs.iter()
            .flat_map(|run| &run.score.failures)
            .map(|test| &test.name)
            .chain(verified.map(|test| &test.name))
    };
    let unproven: Vec<_> =
        judgement.new_tests.iter().filter(|test| !failures().any(|line| names(line, &test.name))).collect();
    let finding = |tests: &[&NewTest]| {
        let (NewTest { path, line, .. }, more) = (tests[0], if tests.len() > 5 { ", …" } else { "" });
        let listed = tests.iter().take(5).map(|test| &test.name).join(", ");
        let message = format!("{} never seen to fail: {listed}{more}", count(tests.len(), "new test"));
        Finding { line: Some(*line), ..Finding::new(FindingKind::NeverFailed, Some(path.clone()), message) }
    };
    unproven.chunk_by(|one, next| one.path == next.path).map(finding).collect()
}

/// Says why a change lacks an approved plan. Changes made before the session began are not counted.
fn lack_of_plan(file: &FileDiff, facts: &SessionFacts) -> Option<&'static str> {
    let SessionFacts { progress, activity, .. } = facts;
    if is_markdown(&file.path) || file.modified.is_some_and(|at| Some(at) < activity.began) {
        return None;
    }
    let mut approvals = progress
        .plans
        .iter()
        .filter(|plan| matches!(plan.status, PlanStatus::Approved | PlanStatus::Drifted));
    let drifted = progress.agreed_plan().filter(|plan| plan.status == PlanStatus::Drifted);
    match approvals.next() {
        None => Some("changed with no approved plan"),
        Some(first) if file.modified.is_some_and(|at| Some(at + TimeDelta::milliseconds(50)) < first.at) => {
            Some("changed before a plan was approved")
        }
        _ if file.modified >= Some(files::modified(drifted?.file.as_deref()?)?) => {
            Some("changed while the plan had drifted")
        }
        _ => None,
    }
}
