//! Past sessions, and what happened while the user was away.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::machine::Machine;
use crate::domain::working_folder::Place;
use crate::text::writing_systems;

/// A session as recorded in the history index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastSession {
    pub key: SessionKey,
    pub transcript: PathBuf,
    pub title: String,
    /// Where the session started, which is also where it resumes.
    pub place: Place,
    pub last: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Milestone {
    Finished,
    Failed,
    Compacted,
    PullRequest,
}

impl Milestone {
    pub const ALL: [Self; 4] = [Self::Finished, Self::Failed, Self::Compacted, Self::PullRequest];
}

/// Tokens that a session and its subagents were charged in full for. Cache reads are not counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub session: Arc<PastSession>,
    pub five_hours: u64,
    pub week: u64,
}

/// The results of a search, with the index's other data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchResults {
    pub query: String,
    /// Latest first.
    pub hits: Vec<Arc<PastSession>>,
    /// Largest first.
    pub spending: Vec<Spend>,
    /// The most recently used repositories come first.
    pub repositories: Vec<PathBuf>,
    /// The repositories on the other machines.
    #[serde(skip)]
    pub host_repositories: Vec<(Machine, PathBuf)>,
    /// The share of transcripts read so far.
    pub indexed: f64,
    pub fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recap {
    pub since: Time,
    pub projects: BTreeMap<String, ProjectRecap>,
}

impl SearchResults {
    pub fn repositories_on(&self, machine: &Machine) -> Vec<PathBuf> {
        let own = self.host_repositories.iter().filter(|(host, _)| host == machine).map(|(_, path)| path);
        if machine.is_local() { self.repositories.clone() } else { own.cloned().collect() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectRecap {
    /// Each milestone comes with its session's title, or with a pull request's URL.
    pub milestones: Vec<(Milestone, String)>,
    /// When each session that needs the user began to wait, counting only the time that the user was away.
    pub waits: Vec<Time>,
}

/// Splits text into search terms. Text without spaces gives overlapping character pairs and its last character.
pub fn terms(text: &str) -> Vec<String> {
    const LONGEST: usize = 40;
    let is_unspaced = |c: char| writing_systems::is_unspaced(c) && c.is_alphanumeric();
    let lower = text.to_lowercase();
    let spaced =
        lower.split(|c: char| !c.is_alphanumeric() || is_unspaced(c)).filter(|word| !word.is_empty());
    let mut terms: Vec<String> =
        spaced.map(|word| word[..word.floor_char_boundary(LONGEST)].to_owned()).collect();
    for run in lower.split(|c| !is_unspaced(c)).filter(|run| !run.is_empty()) {
        let characters: Vec<char> = run.chars().collect();
        terms.extend(
            (0..characters.len())
                .map(|at| characters[at..characters.len().min(at + 2)].iter().collect::<String>()),
        );
    }
    terms
}
