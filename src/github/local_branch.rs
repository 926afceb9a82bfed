//! What git knows of a local branch, which tells its own pull request from others with the same branch name.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use chrono::DateTime;

use crate::domain::Time;
use crate::domain::identity::digest;
use crate::domain::pull_request::followed::BranchKey;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::git_plumbing::Git;

/// A repository's settings for remotes and branches.
pub struct Remotes(BTreeMap<String, String>);

impl Remotes {
    pub fn read(repository: &Path) -> Result<Self> {
        let list = Git::for_names(repository).bytes(&["config", "--list", "-z"], &[])?;
        let list = String::from_utf8_lossy(&list);
        let settings = list.split('\0').filter_map(|entry| entry.split_once('\n'));
        let wanted = settings.filter(|(name, _)| name.starts_with("remote.") || name.starts_with("branch."));
        Ok(Self(wanted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    /// This changes whenever `gh` might choose another repository. A URL may hold a token, so it is a hash.
    pub fn digest(&self) -> String {
        digest(&format!(
            "{:?}",
            Vec::from_iter(self.0.iter().filter(|(name, _)| name.starts_with("remote.")))
        ))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.strip_prefix("remote.")?.strip_suffix(".url"))
    }

    /// The accounts in a remote's URLs. A branch's setting may hold a URL instead of a remote's name.
    fn owners(&self, remote: &str) -> Vec<String> {
        let url = self.get(&format!("remote.{remote}.url")).unwrap_or(remote);
        let urls = [Some(url), self.get(&format!("remote.{remote}.pushurl"))].into_iter().flatten();
        urls.filter_map(|url| url.trim_end_matches('/').rsplit(['/', ':']).nth(1))
            .map(str::to_lowercase)
            .collect()
    }
}

pub struct LocalBranch {
    git: Git,
    /// The branch's name on the remote.
    pub(super) pushed_name: String,
    /// The accounts that it may have been pushed to, in lower case.
    pub(super) owners: Vec<String>,
    pub(super) has_one_remote: bool,
    /// Whether git has a record of the branch on a remote.
    has_remote_copy: bool,
    /// The last commit and its time. `None` if the branch has been deleted.
    tip: Option<(String, Time)>,
    created: Option<Time>,
}

impl LocalBranch {
    pub fn read(key: &BranchKey, remotes: &Remotes, default_branch: &str) -> Self {
        let (git, name) = (Git::for_names(&key.repository), &key.name);
        let setting = |field: &str| remotes.get(&format!("branch.{name}.{field}"));
        let tracked = setting("merge").and_then(|merge| merge.strip_prefix("refs/heads/")).unwrap_or(name);
        let [own, base] = [name, tracked].map(|name| format!("refs/heads/{name}"));
        let copy_on = |remote: &str| format!("refs/remotes/{remote}/{name}");
        let patterns: Vec<String> = remotes.names().map(copy_on).chain([own.clone(), base.clone()]).collect();
        let words = ["for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)"];
        let listed =
            git.line(&words.into_iter().chain(patterns.iter().map(String::as_str)).collect::<Vec<_>>());
        let find = |wanted: &str| {
            listed
                .as_ref()?
                .lines()
                .find_map(|line| line.strip_prefix(wanted)?.strip_prefix(' ')?.split_once(' '))
        };

        let usual = setting("pushremote").or(remotes.get("remote.pushdefault")).or(setting("remote"));
        let holders: Vec<&str> = remotes.names().filter(|remote| find(&copy_on(remote)).is_some()).collect();
        // A branch also tracks the one that it was started from, which is the default one or another local one.
        let is_renamed = holders.is_empty() && tracked != default_branch && find(&base).is_none();
        let has_remote_copy = !holders.is_empty();
        let pushed_to = match usual {
            Some(remote) if holders.contains(&remote) => vec![remote],
            _ if holders.is_empty() => remotes.names().chain(usual).collect(),
            _ => holders,
        };
        Self {
            pushed_name: if is_renamed { tracked } else { name }.to_owned(),
            owners: pushed_to.into_iter().flat_map(|remote| remotes.owners(remote)).collect(),
            has_one_remote: remotes.names().count() == 1,
            has_remote_copy,
            tip: find(&own).and_then(|(commit, time)| Some((commit.to_owned(), unix_time(time)?))),
            created: creation_time(&git, &own),
            git,
        }
    }

    pub(super) fn is_at(&self, commit: &str) -> bool {
        self.tip.as_ref().is_some_and(|(tip, _)| tip == commit)
    }

    /// Whether the branch has commits that `commit` lacks. It is `false` if git does not have that commit.
    fn has_more_than(&self, commit: &str) -> bool {
        let is_id = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.tip.as_ref().is_some_and(|(tip, _)| {
            is_id
                && tip != commit
                && self.git.line(&["rev-list", "-1", tip, &format!("^{commit}"), "--"]).is_some()
        })
    }

    /// Git does not have the pull request's `head` if that was made elsewhere, as by GitHub's "Update branch".
    pub(super) fn has_unpushed_commits(&self, head: &str) -> bool {
        let is_on_no_remote = |(tip, _): &(String, Time)| {
            self.git.line(&["rev-list", "-1", tip, "--not", "--remotes", "--"]).is_some()
        };
        let has_head = || {
            let commit = format!("{head}^{{commit}}");
            self.git.line(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit]).is_some()
        };
        self.has_more_than(head)
            || (self.has_remote_copy
                && !self.is_at(head)
                && self.tip.as_ref().is_some_and(is_on_no_remote)
                && !has_head())
    }

    /// Whether a merged or closed pull request was for earlier work under this branch's name.
    pub(super) fn is_newer_than(&self, head: &str, closed: Option<Time>) -> bool {
        let is_later = |time: Option<Time>| time.zip(closed).map(|(time, closed)| time > closed);
        let committed = self.tip.as_ref().map(|(_, time)| *time);
        !self.is_at(head)
            && (is_later(self.created) == Some(true)
                || (is_later(committed) != Some(false) && self.has_more_than(head)))
    }
}

fn unix_time(seconds: &str) -> Option<Time> {
    DateTime::from_timestamp(seconds.parse().ok()?, 0)
}

/// The time of the first entry in the branch's reflog, if that entry records its creation.
fn creation_time(git: &Git, reference: &str) -> Option<Time> {
    let log =
        git.line(&["log", "-g", "--no-show-signature", "--date=unix", "--format=%gd %gs", reference, "--"])?;
    let (selector, subject) = log.lines().last()?.split_once("} ")?;
    unix_time(selector.rsplit_once('{')?.1).filter(|_| subject.starts_with("branch: Created"))
}

/// When the branch was last pushed or fetched, as far as the files of its remote copies show. This runs no git.
pub fn last_push(key: &BranchKey) -> Option<Time> {
    let remotes = Checkout::at(&key.repository)?.git_dir.join("refs/remotes");
    files::entries(&remotes).iter().filter_map(|remote| files::modified(&remote.join(&key.name))).max()
}
