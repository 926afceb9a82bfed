//! Gathers the evidence for a session's work from its diff and its test runs.

pub mod changes;
mod claims;
pub mod commands;
mod discovery;
pub mod fakes;
mod footprint;
pub mod freshness;
mod hunks;
pub mod languages;
pub mod limits;
mod logs;
pub mod matching;
pub mod outline;
pub mod placement;
pub mod runners;
mod scopes;
pub mod scripts;
mod sources;
mod strictness;

use std::path::{Path, PathBuf};

use crate::domain::Time;
use crate::domain::evidence::Evidence;
use crate::domain::evidence::activity::Activity;
use crate::domain::evidence::gate::Project;
use crate::domain::plan::track::Progress;
use crate::domain::snapshot::Problem;
use changes::{Changes, Since};

/// Everything that is known about a session apart from its diff.
#[derive(Clone, Debug)]
pub struct SessionFacts {
    pub activity: Activity,
    pub tests: placement::PlacedRuns,
    pub progress: Progress,
    pub last_record: Option<Time>,
    /// The text of the approved plan.
    pub plan: Option<String>,
    /// Files that other live sessions have edited too, each with that session's name.
    pub shared: Vec<(PathBuf, String)>,
}

/// Gathers the evidence for `folder`. The caller must remove lifted gates from `projects`.
pub fn gather(folder: &Path, since: &Since, projects: &[Project], facts: Option<&SessionFacts>) -> Evidence {
    let changes = Changes::read(folder, since).unwrap_or_else(|error| Changes {
        root: folder.to_owned(),
        problems: vec![Problem::new(folder, format!("{error:#}"))],
        ..Changes::default()
    });
    let judgement = fakes::judge(&changes.files);
    let mut evidence = Evidence {
        base: changes.base,
        commits: changes.commits,
        files: changes.files.iter().map(hunks::diff).collect(),
        findings: judgement.findings.clone(),
        problems: changes.problems,
        ..Evidence::default()
    };
    evidence.findings.extend(limits::breaches(projects, &changes.root, &evidence.files));
    evidence.footprint = footprint::of(&changes.root, &evidence.files, facts);
    facts.iter().for_each(|facts| claims::add(&mut evidence, &changes.root, &judgement, projects, facts));
    evidence
        .findings
        .sort_by(|one, other| (one.kind, &one.path, one.line).cmp(&(other.kind, &other.path, other.line)));
    evidence
}
