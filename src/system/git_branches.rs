//! Finds the branch that is checked out, and a repository's default branches.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::git_plumbing::Git;

/// The branches that work is merged into.
#[derive(Default)]
pub struct DefaultBranches {
    pub names: BTreeSet<String>,
    /// The commits of those branches, on the remote and then here.
    pub tips: Vec<String>,
}

impl DefaultBranches {
    pub fn read(git: &Git) -> Result<Self> {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listed = lines(git, &["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let refs: BTreeMap<&str, (&str, &str)> = (listed.iter())
            .filter_map(|line| line.splitn(3, ' ').collect_tuple())
            .map(|(name, commit, target)| (name, (commit, target)))
            .collect();
        let remotes = refs.keys().filter_map(|name| name.strip_prefix("refs/remotes/")?.split('/').next());
        // The main branch of a contributor's fork does not count.
        let remotes = remotes.dedup().exactly_one().map_or(vec!["upstream", "origin"], |only| vec![only]);
        let folders = remotes.iter().map(|remote| format!("refs/remotes/{remote}/")).collect_vec();
        let named =
            folders.iter().filter_map(|at| refs.get(&*format!("{at}HEAD"))?.1.strip_prefix(at.as_str()));
        let mut names: BTreeSet<String> =
            named.chain(["main", "master", "trunk"]).map(str::to_owned).collect();
        let tips = |names: &BTreeSet<String>| {
            let all = folders.iter().map(String::as_str).chain(["refs/heads/"]).cartesian_product(names);
            let tips = all.filter_map(|(at, name)| refs.get(&*format!("{at}{name}")));
            tips.map(|(commit, _)| (*commit).to_owned()).unique().collect_vec()
        };
        if tips(&names).is_empty() {
            names.extend(branch_of(git));
        }
        Ok(Self { tips: tips(&names), names })
    }
}

pub fn branch_of(git: &Git) -> Option<String> {
    git.line(&["symbolic-ref", "--quiet", "HEAD"])?.strip_prefix("refs/heads/").map(str::to_owned)
}

pub fn lines(git: &Git, words: &[&str]) -> Result<Vec<String>> {
    Ok(String::from_utf8_lossy(&git.bytes(words, &[])?).lines().map(str::to_owned).collect())
}
