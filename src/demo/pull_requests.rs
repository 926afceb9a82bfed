//! The demo's pull requests, which are written to the store as if they had been fetched.

use anyhow::Result;

use super::DemoHome;
use crate::domain::pull_request::{
    Check, CheckStatus, Log, MergeMethod, Mergeability, PullRequest, Repository, ReviewDecision,
};
use crate::store::{Folder, Store};
use crate::system::clock;
use crate::system::git::Checkout;

const LOG: &str = "\
error[E0658]: the 2024 edition is not stable in Rust 1.80
  --> Cargo.toml:4:11
help: raise `rust-version` to 1.85, or keep the 2021 edition
##[error]Process completed with exit code 101.";

pub fn populate(home: &DemoHome) -> Result<()> {
    let check = |name: &str, status, log| Check { name: name.to_owned(), status, url: None, job: None, log };
    let passed = |name| check(name, CheckStatus::Passed, Log::NotFetched);
    let ready = PullRequest {
        checks: vec![passed("docs"), passed("lint"), passed("test")],
        review: Some(ReviewDecision::Approved),
        ..pull_request("ponyc", 412, "Fix the docs build")
    };
    let failed = PullRequest {
        checks: vec![check("oldest Rust", CheckStatus::Failed, Log::End(LOG.to_owned())), passed("test")],
        ..pull_request("msgpack", 88, "Move to the 2024 edition")
    };
    let mut store = Store::open(&Folder(home.0.state_folder()))?;
    for (branch, mut pull) in [("docs-build", ready), ("edition-2024", failed)] {
        // Without git, the demo has no worktrees.
        let Some(checkout) = Checkout::at(&home.project(&pull.repository.name).canonicalize()?) else {
            continue;
        };
        pull.note_news(None, None);
        store.keep_pull_request(&checkout.repository, branch, Some(&pull), pull.as_of)?;
    }
    Ok(())
}

fn pull_request(project: &str, number: u64, title: &str) -> PullRequest {
    PullRequest {
        repository: Repository {
            host: "example.com".to_owned(),
            owner: "demo".to_owned(),
            name: project.to_owned(),
        },
        number,
        url: format!("https://example.com/{project}/pull/{number}"),
        title: title.to_owned(),
        head: crate::domain::identity::digest(title)[..40].to_owned(),
        base: "main".to_owned(),
        mergeability: Mergeability::Clean,
        methods: vec![MergeMethod::Squash, MergeMethod::Rebase],
        as_of: clock::now(),
        ..PullRequest::default()
    }
}
