//! Pull requests: fetching them through `gh`, their cards, and merging.

mod cards;
mod following;
mod gh_failures;
mod matching;
mod merging;
mod rules;

use std::path::PathBuf;

use ostler::agents::claude::fake::FakeSession;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::github::Github;
use crate::support::test_env::TestEnv;

/// A repository on the scripted GitHub, with an idle session called `fix` on a pushed branch of that name.
struct Scene {
    github: Github,
    session: FakeSession,
    repository: PathBuf,
    worktree: PathBuf,
    env: TestEnv,
}

impl Scene {
    fn new() -> Self {
        let env = TestEnv::new();
        let (github, repository) = (Github::start(&env), env.repository("widget"));
        github.connect(&env, &repository);
        env.configure(&github.config_table(&env));
        let (session, worktree) = start_on_branch(&env, "fix");
        Self { github, session, repository, worktree, env }
    }

    /// Like [`Self::new`], with pull request 7 for the branch.
    fn with_pull(fields: Value) -> Self {
        let scene = Self::new();
        scene.github.set_pull(7, json!({"headRefName": "fix", "headRefOid": scene.head()}));
        scene.github.set_pull(7, fields);
        scene
    }

    fn head(&self) -> String {
        let printed =
            self.env.program("git").current_dir(&self.worktree).args(["rev-parse", "HEAD"]).output();
        String::from_utf8(printed.unwrap().stdout).unwrap().trim().to_owned()
    }

    fn pr(&self) -> Value {
        self.env.json(&["pr", "fix"])
    }

    /// Opens a dashboard that follows pull requests.
    fn follow(&self) -> TestDashboard {
        self.env.configure(&format!("{}watch = true\n", self.github.config_table(&self.env)));
        TestDashboard::open(&self.env, 120, 40)
    }

    /// Fetches, and returns the cards about pull requests.
    fn cards(&self) -> Vec<Value> {
        self.pr();
        let decisions = self.env.json(&["inbox"])["decisions"].take();
        decisions.as_array().unwrap().iter().filter(|one| one["kind"] == "pull_request").cloned().collect()
    }

    fn rounds(&self) -> usize {
        self.github.count("query Branches")
    }
}

fn start_on_branch(env: &TestEnv, branch: &str) -> (FakeSession, PathBuf) {
    let worktree = env.home.join("src/widget.worktrees").join(branch);
    env.git(&env.folder("widget"), &["worktree", "add", "-qb", branch, worktree.to_str().unwrap()]);
    std::fs::write(worktree.join("work"), branch).unwrap();
    env.commit(&worktree, branch);
    env.git(&worktree, &["push", "-qu", "origin", branch]);
    let mut session = env.claude_in(&worktree, branch);
    session.prompt("Fix it.").unwrap();
    session.finish("It is fixed.").unwrap();
    (session, worktree)
}

fn thread(id: &str, line: u64, text: &str) -> Value {
    json!({
        "id": id, "isResolved": false, "path": "src/lib.rs", "line": line,
        "comments": [{"author": {"login": "reviewer"}, "body": text}],
    })
}
