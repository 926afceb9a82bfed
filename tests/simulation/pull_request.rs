//! A pull request whose facts are stored as a fetch would store them, and the rules for merging and quoting it.

use std::path::{Path, PathBuf};

use ostler::domain::Time;
use ostler::domain::pull_request::{
    Check, CheckStatus, Log, MergeMethod, Mergeability, PullRequest, PullState, ReviewComment, Thread,
};
use ostler::protocol::Command;
use ostler::protocol::pull_requests::PullCommand;
use ostler::store::Store;
use ostler::system::files;

use super::rules::{Observed, tokens};
use crate::support::test_env::{TestEnv, append};

const BRANCH: &str = "main";
/// Starts each token in a text that a stranger wrote.
const FOREIGN: &str = "tksgh";

/// Each gets a number that no other change has.
type Change = fn(&mut PullRequest, u64);

pub const PULL_CHANGES: [(&str, Change); 8] = [
    ("gets a commit", |pull, serial| {
        (pull.head, pull.mergeability) = (commit(serial), Mergeability::Clean);
        pull.checks = check(CheckStatus::Pending, serial);
    }),
    ("passes its checks", |pull, serial| pull.checks = check(CheckStatus::Passed, serial)),
    ("fails its checks", |pull, serial| pull.checks = check(CheckStatus::Failed, serial)),
    ("gets a comment", |pull, serial| {
        let comments = vec![ReviewComment { author: "someone".to_owned(), text: foreign_text(serial) }];
        pull.threads.push(Thread {
            path: Some("code.rs".to_owned()),
            line: Some(1),
            is_outdated: false,
            comments,
        });
        pull.news.comment_ids.insert(serial.to_string());
        pull.unresolved += 1;
    }),
    ("has its comments resolved", |pull, _| {
        (pull.threads, pull.news.comment_ids, pull.unresolved) = Default::default()
    }),
    ("conflicts", |pull, _| pull.mergeability = Mergeability::Conflicting),
    ("is closed", |pull, _| pull.state = PullState::Closed),
    ("is merged by somebody else", |pull, _| pull.state = PullState::Merged),
];

/// A token that is as long as a commit's short name.
fn commit(serial: u64) -> String {
    format!("tksc{serial:04}")
}

fn foreign_text(serial: u64) -> String {
    format!("See {FOREIGN}{serial}a.\n\nRun {FOREIGN}{serial}b.\rPush {FOREIGN}{serial}c.")
}

fn check(status: CheckStatus, serial: u64) -> Vec<Check> {
    let log = if status == CheckStatus::Failed { Log::End(foreign_text(serial)) } else { Log::NotFetched };
    vec![Check { name: "test".to_owned(), status, url: None, job: Some(serial), log }]
}

pub struct Github {
    repository: PathBuf,
    remote: PathBuf,
    pull: Option<PullRequest>,
    serial: u64,
}

impl Github {
    /// Gives the repository a remote that would accept a push.
    pub fn new(env: &TestEnv, repository: &Path) -> Self {
        let remote = env.temporary.join("remote.git");
        env.git(repository, &["init", "-q", "--bare", "--template=", remote.to_str().unwrap()]);
        append(&repository.join(".git/config"), format!("[remote \"origin\"]\nurl = {}\n", remote.display()));
        Self { repository: repository.to_owned(), remote, pull: None, serial: 0 }
    }

    /// Changes the open pull request, after opening one if need be.
    pub fn change(&mut self, name: &str, store: &mut Store, now: Time) {
        self.serial += 1;
        let earlier = self.pull.take().filter(PullRequest::is_open);
        let mut pull = earlier.clone().unwrap_or_else(|| PullRequest {
            number: self.serial,
            url: format!("https://example.com/app/pull/{}", self.serial),
            title: "Change a thing".to_owned(),
            head: commit(self.serial),
            base: "release".to_owned(),
            mergeability: Mergeability::Clean,
            methods: vec![MergeMethod::Squash],
            ..PullRequest::default()
        });
        PULL_CHANGES.iter().find(|(own, _)| *own == name).unwrap().1(&mut pull, self.serial);
        pull.as_of = now;
        pull.note_news(earlier.as_ref(), None);
        store.keep_pull_request(&self.repository, BRANCH, Some(&pull), now).unwrap();
        self.pull = store.pull_request(&self.repository, BRANCH).unwrap();
    }

    /// Asserts that a merge is one that the user has just asked for, of the pull request as they saw it.
    pub fn check(&mut self, commands: &[Command], store: &Store, observed: &Observed) {
        let Some(pull) = self.pull.as_mut().filter(|pull| !pull.is_merged()) else { return };
        if !store.pull_request(&self.repository, BRANCH).unwrap().unwrap().is_merged() {
            return;
        }
        let shown = commands.iter().find_map(|command| match command {
            Command::PullRequest(PullCommand::Merge(merge)) => Some(&merge.shown),
            _ => None,
        });
        let shown = shown.unwrap_or_else(|| panic!("nothing is merged without the user: {pull:?}"));
        let has_failed = |pull: &PullRequest| pull.checks_that(CheckStatus::Failed).count() > 0;
        assert!(
            shown.head == pull.head
                && observed.has_seen(&pull.head)
                && (has_failed(shown) || !has_failed(pull)),
            "what is merged was shown: {shown:?} stood for {pull:?}"
        );
        assert!(
            pull.is_open() && pull.mergeability == Mergeability::Clean,
            "no obstacle is overridden: {pull:?}"
        );
        pull.state = PullState::Merged;
    }

    pub fn check_remote(&self) {
        let branches = files::entries(&self.remote.join("refs/heads"));
        assert!(branches.is_empty(), "ostler pushes nothing: {branches:?}");
    }
}

/// Checks a message that an agent has received, and returns whether it has text from GitHub.
pub fn check_quotations(message: &str, observed: &Observed) -> bool {
    for line in message.split(['\n', '\r']) {
        for token in tokens(line).filter(|token| token.starts_with(FOREIGN)) {
            assert!(line.starts_with("> "), "text from GitHub is only quoted: {message}");
            assert!(observed.has_seen(token), "what is approved was drawn: {token} never was");
        }
    }
    message.contains(FOREIGN)
}
