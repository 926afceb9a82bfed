//! Gathers the evidence for a session's work from its diff and its test runs.

mod change_impact;
pub mod changed_files;
mod changed_paths;
pub mod changes_since_run;
pub mod command_kinds;
pub mod diff_reader;
mod hidden_tests;
mod hunks;
pub mod languages;
mod line_filters;
mod loosened_assertions;
mod masked_source;
pub mod off_limits;
mod output_origin;
mod renames;
pub mod review_material;
pub mod run_location;
pub mod runner_output;
pub mod runners;
mod script_shape;
mod session_checks;
pub mod since_look;
pub mod source_files;
pub mod test_change;
pub mod test_matching;
pub mod test_outline;
mod test_scopes;
pub mod test_scripts;
pub mod tokens;
pub mod weakened_tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::domain::Time;
use crate::domain::evidence::activity::Activity;
use crate::domain::evidence::gate::Project;
use crate::domain::evidence::{Depth, Evidence};
use crate::domain::plan::progress::Progress;
use crate::domain::problem::Problem;
use crate::domain::verification::Verification;
use changed_files::Since;
use diff_reader::{Diff, DiffReader};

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
    /// What the user has read and seen. It is empty unless the diff is on screen.
    pub reading: since_look::Records,
}

/// Gathers the evidence for `folder`. The caller must remove lifted gates from `projects`.
pub fn gather(
    reader: &mut DiffReader,
    folder: &Path,
    since: &Since,
    projects: &[Project],
    facts: Option<&SessionFacts>,
) -> Evidence {
    let (depth, none) = (reader.depth, since_look::Records::new());
    let records = facts.map_or(&none, |facts| &facts.reading);
    // Files are stamped by the system's clock, which a test cannot move.
    let (root, judgement, mut evidence) = match reader.read(folder, since, records, SystemTime::now().into())
    {
        Ok(Diff { root, base, commits, files, judgement, problems }) => (
            root,
            judgement,
            Evidence { depth, base: Some(base), commits, files, problems, ..Evidence::default() },
        ),
        Err(error) => {
            let problems = vec![Problem::new(folder, format!("{error:#}"))];
            (
                folder.to_owned(),
                weakened_tests::judge(&[]),
                Evidence { depth, problems, ..Evidence::default() },
            )
        }
    };
    evidence.findings.clone_from(&judgement.findings);
    evidence.findings.extend(off_limits::breaches(projects, &root, &evidence.files));
    facts.iter().for_each(|facts| session_checks::add(&mut evidence, &root, &judgement, projects, facts));
    evidence.findings.sort_by_cached_key(|finding| (finding.kind, finding.path.clone(), finding.line));
    if depth == Depth::Checks {
        return evidence.checks();
    }
    evidence.reverted = since_look::reverted(&root, &evidence.files, records);
    evidence.footprint = change_impact::of(&root, &evidence.files, facts);
    evidence
}
