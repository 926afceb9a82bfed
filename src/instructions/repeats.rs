//! Finds the passages that the instruction files of several projects repeat.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::imports;
use super::stack::FileText;
use super::statements::Statements;

/// A shorter text may be repeated by chance.
const MIN_LENGTH: usize = 40;

/// The passages of one section that the same files all have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeat {
    /// The headings above every copy, outermost first.
    pub headings: Vec<String>,
    pub text: String,
    /// The passages' ids.
    pub ids: BTreeSet<String>,
    /// The files that have a copy, with symlinks resolved.
    pub files: Vec<PathBuf>,
    pub projects: Vec<PathBuf>,
}

/// Whether the text means the same in another folder. An import or a relative link does not.
fn is_portable(text: &str) -> bool {
    let has_relative_link = text.split("](").skip(1).any(|target| !target.starts_with("http"));
    !has_relative_link
        && !text.contains("<!--")
        && !imports::find(text).iter().any(imports::Import::means_a_file)
}

/// `files` pairs each file with its project. The repeats that save the most text come first.
pub fn find(files: &[(&Path, &FileText)]) -> Vec<Repeat> {
    let documents = files.iter().map(|(_, file)| Statements::of(file.content())).collect_vec();
    let mut holders = HashMap::<&str, BTreeSet<usize>>::new();
    for (index, document) in documents.iter().enumerate() {
        for passage in &document.all {
            holders.entry(&passage.id).or_default().insert(index);
        }
    }
    let projects = |holders: &BTreeSet<usize>| holders.iter().map(|at| files[*at].0).unique().collect_vec();
    let (mut repeats, mut listed) = (Vec::new(), HashSet::new());
    for document in &documents {
        let is_repeated = |index: &usize| {
            let passage = &document.all[*index];
            projects(&holders[&*passage.id]).len() > 1
                && listed.insert(&passage.id)
                && is_portable(&passage.key)
        };
        let group = |index: &usize| (document.all[*index].section, &holders[&*document.all[*index].id]);
        let repeated = (0..document.all.len()).filter(is_repeated).sorted_by_key(group).collect_vec();
        for chosen in repeated.chunk_by(|one, other| group(one) == group(other)) {
            let ((section, holders), groups) = (group(&chosen[0]), document.groups(chosen));
            let parts = groups.iter().flat_map(|(first, text)| {
                first.lead_in.map(|at| document.node_text(at).trim_end()).into_iter().chain([text.as_str()])
            });
            repeats.push(Repeat {
                headings: document.trail(section),
                text: parts.collect_vec().join("\n\n"),
                ids: chosen.iter().map(|index| document.all[*index].id.clone()).collect(),
                files: holders.iter().map(|at| files[*at].1.real.clone()).collect(),
                projects: projects(holders).into_iter().map(Path::to_owned).collect(),
            });
        }
    }
    repeats.retain(|repeat| repeat.text.len() >= MIN_LENGTH);
    repeats.sort_by_key(|repeat| std::cmp::Reverse((repeat.projects.len(), repeat.text.len())));
    repeats
}
