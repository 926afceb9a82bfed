//! Tests of listing, cleaning and restoring worktrees, on real repositories.

mod cleaning;
mod no_lost_work;
mod page;
mod resuming;

use std::path::{Path, PathBuf};

use ostler::domain::pull_request::{PullRequest, PullState};
use ostler::store::{Folder, Store};
use serde_json::Value;

use crate::support::test_env::TestEnv;

/// A repository under `roots`, whose remote is a bare repository in the same home.
pub struct Project {
    pub env: TestEnv,
    pub root: PathBuf,
    pub remote: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let env = TestEnv::new();
        env.configure("roots = ['~/src']");
        let (root, remote) = (env.repository("app"), env.home.join("remote.git"));
        env.write(root.join(".gitignore"), "build/\n.env\n*.o\n");
        env.write(root.join("code"), (1..=40).map(|line| format!("line {line}\n")).collect::<String>());
        env.commit(&root, "Code");
        env.git(&env.home, &["init", "-q", "--bare", "-b", "main", "remote.git"]);
        env.git(&root, &["remote", "add", "origin", remote.to_str().unwrap()]);
        env.git(&root, &["push", "-q", "origin", "main"]);
        Self { env, root, remote }
    }

    /// Adds a worktree on a new branch, with two commits that are pushed.
    pub fn pushed(&self, name: &str) -> PathBuf {
        let tree = self.worktree(name);
        self.commit(&tree, &format!("{name}-1"));
        self.commit(&tree, &format!("{name}-2"));
        self.env.git(&tree, &["push", "-qu", "origin", name]);
        tree
    }

    pub fn merged(&self, name: &str) -> PathBuf {
        let tree = self.pushed(name);
        self.merge(name, "squash");
        tree
    }

    pub fn worktree(&self, name: &str) -> PathBuf {
        let tree = self.root.with_extension("worktrees").join(name);
        self.env.git(&self.root, &["worktree", "add", "-qb", name, tree.to_str().unwrap(), "main"]);
        tree
    }

    /// Commits one new file, whose text is its name.
    pub fn commit(&self, tree: &Path, name: &str) {
        self.env.write(tree.join(name), name);
        self.env.git(tree, &["add", "--", name]);
        self.env.git(tree, &["commit", "-qm", name, "--", name]);
    }

    /// Merges as a server would, after other work has reached `main`, and deletes the remote branch.
    pub fn merge(&self, name: &str, method: &str) {
        let git = |words: &[&str]| drop(self.output(&self.root, words).unwrap());
        let range = format!("main..{name}");
        self.commit(
            &self.root,
            &format!("before-{}", self.output(&self.root, &["rev-parse", "HEAD"]).unwrap()),
        );
        match method {
            "merge" => git(&["merge", "--no-ff", "-m", "Merge", name]),
            "rebase" => git(&["cherry-pick", &range]),
            _ => {
                git(&["merge", "--squash", name]);
                git(&["commit", "-m", "Squash"]);
            }
        }
        git(&["push", "origin", "main"]);
        self.output(&self.root, &["push", "origin", "--delete", name]);
    }

    /// Records that the branch's pull request was merged at its present commit, as a run of `gh` would.
    pub fn note_merged(&self, branch: &str) {
        let head = self.output(&self.root, &["rev-parse", branch]).unwrap();
        let merged = PullRequest { number: 7, state: PullState::Merged, head, ..PullRequest::default() };
        let mut store = Store::open(&Folder(self.env.config().engine.state)).unwrap();
        store.keep_pull_request(&self.root, branch, Some(&merged), chrono::Utc::now()).unwrap();
    }

    /// The trimmed output of git, or `None` if it fails.
    pub fn output(&self, folder: &Path, words: &[&str]) -> Option<String> {
        let settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"];
        let mut git = self.env.program("git");
        git.current_dir(folder).args(settings.iter().flat_map(|setting| ["-c", setting])).args(words);
        let output = git.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn has_branch(&self, name: &str) -> bool {
        self.output(&self.root, &["rev-parse", "--verify", &format!("refs/heads/{name}")]).is_some()
    }

    pub fn listed(&self) -> Value {
        self.env.json(&["worktrees"])["worktrees"].take()
    }
}
