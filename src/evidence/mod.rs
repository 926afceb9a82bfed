//! Gathers the evidence for a session's work from its diff and its test runs.

mod change_impact;
pub mod changed_files;
pub mod changes_since_run;
pub mod command_kinds;
mod hidden_tests;
mod hunks;
pub mod languages;
mod line_filters;
mod loosened_assertions;
pub mod off_limits;
mod output_origin;
pub mod review_material;
pub mod run_location;
pub mod runner_output;
pub mod runners;
mod script_shape;
mod session_checks;
pub mod since_look;
pub mod source_files;
pub mod test_matching;
pub mod test_outline;
mod test_scopes;
pub mod test_scripts;
pub mod weakened_tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::domain::Time;
use crate::domain::evidence::Evidence;
use crate::domain::evidence::activity::Activity;
use crate::domain::evidence::gate::Project;
use crate::domain::plan::progress::Progress;
use crate::domain::problem::Problem;
use crate::domain::verification::Verification;
use changed_files::{Changes, Since};

/// Everything that is known about a session apart from its diff.
#[derive(Clone, Debug)]
pub struct SessionFacts {
    pub activity: Activity,
    pub tests: run_location::PlacedRuns,
    pub verification: Option<Arc<Verification>>,
    pub progress: Progress,
    pub last_record: Option<Time>,
    /// The text of the approved plan.
    pub plan: Option<String>,
    /// Files that other live sessions have edited too, each with that session's name.
    pub shared: Vec<(PathBuf, String)>,
    /// What the user has read and seen. `None` if the evidence is not for the screen.
    pub reading: Option<since_look::Records>,
}

/// Gathers the evidence for `folder`. The caller must remove lifted gates from `projects`.
pub fn gather(folder: &Path, since: &Since, projects: &[Project], facts: Option<&SessionFacts>) -> Evidence {
    let mut changes = Changes::read(folder, since).unwrap_or_else(|error| Changes {
        root: folder.to_owned(),
        problems: vec![Problem::new(folder, format!("{error:#}"))],
        ..Changes::default()
    });
    let judgement = weakened_tests::judge(&changes.files);
    let mut evidence = Evidence {
        base: changes.base.take(),
        commits: std::mem::take(&mut changes.commits),
        files: changes.files.iter().map(hunks::diff).collect(),
        findings: judgement.findings.clone(),
        problems: std::mem::take(&mut changes.problems),
        ..Evidence::default()
    };
    if let Some(records) = facts.and_then(|facts| facts.reading.as_ref()) {
        since_look::add(&mut evidence, &changes, records);
    }
    evidence.findings.extend(off_limits::breaches(projects, &changes.root, &evidence.files));
    evidence.footprint = change_impact::of(&changes.root, &evidence.files, facts);
    facts
        .iter()
        .for_each(|facts| session_checks::add(&mut evidence, &changes.root, &judgement, projects, facts));
    evidence.findings.sort_by_cached_key(|finding| (finding.kind, finding.path.clone(), finding.line));
    evidence
}
