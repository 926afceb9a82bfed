//! Fuzzes the reading of what `gh` prints. A script stands for `gh`, and prints the damaged text.

use chrono::Utc;
use ostler::domain::issue::Issue;
use ostler::domain::pull_request::Repository;
use ostler::domain::pull_request::card::PullCard;
use ostler::domain::pull_request::followed::{BranchKey, Upstream};
use ostler::domain::pull_request::pacing::{Pacing, is_due};
use ostler::github::{self, Api, Gh, GhError, LocalBranch, Remotes, Wanted};
use serde_json::json;

use super::fuzz;
use crate::support::github::check_run;
use crate::support::test_env::TestEnv;

/// The first five lines of the file are an answer with its headers, and the others are a job's log.
const SCRIPT: &str =
    r#"case $2 in repos/*) tail -n +6 "$0";; *) head -n 5 "$0"; ! grep 'rate limit' "$0" >&2;; esac"#;
const LOG: &str =
    "\u{feff}2026-01-01T00:00:00.0000000Z ##[group]Run\n2026-01-01T00:00:01Z \x1b[31m##[error]It failed.\n";

fn answer() -> String {
    let (at, author) = ("2026-01-01T00:00:00Z", json!({"login": "reviewer"}));
    let list = |nodes| json!({"totalCount": 2, "pageInfo": {"hasNextPage": false, "endCursor": "a"}, "nodes": nodes});
    let checks =
        json!([check_run("the tests", 1, Some("FAILURE")), {"context": "the linter", "state": "PENDING"}]);
    let comments = list(json!([{"body": "Why not\nthis?", "author": author}]));
    let pull = json!({
        "number": 7, "url": "https://github.com/acme/widget/pull/7", "title": "Fix it", "state": "OPEN", "isDraft": false,
        "mergeable": "CONFLICTING", "reviewDecision": "CHANGES_REQUESTED", "headRefOid": "1".repeat(40),
        "baseRefName": "release/1", "createdAt": at, "closedAt": at, "headRepositoryOwner": {"login": "acme"},
        "reviews": list(json!([{"id": "a", "state": "CHANGES_REQUESTED", "body": "Not yet.", "author": author}])),
        "reviewThreads": list(json!([{"id": "b", "isResolved": false, "path": "src/a.rs", "line": 4, "comments": comments}])),
        "commits": {"nodes": [{"commit": {"statusCheckRollup": {"contexts": list(checks)}}}]},
    });
    let found = json!({"newest": {"nodes": [pull]}, "open": {"nodes": [pull]}});
    let limit = json!({"cost": 1, "remaining": 200, "resetAt": at});
    json!({"data": {"rateLimit": limit, "p0": found, "repository": {"pullRequest": pull}}}).to_string()
}

#[test]
fn answers_logs_and_errors() {
    let (env, now) = (TestEnv::new(), Utc::now());
    let (repository, printed) = (env.repository("widget"), env.home.join("printed"));
    env.git(&repository, &["remote", "add", "origin", "https://example.com/acme/widget.git"]);
    env.configure(&format!("[github]\ncommand = {}", json!(["/bin/sh", "-c", SCRIPT, printed])));
    let (config, remotes) = (env.config().engine, Remotes::read(&repository).unwrap());
    let name =
        Repository { host: "example.com".to_owned(), owner: "acme".to_owned(), name: "widget".to_owned() };
    let wanted = [Wanted {
        branch: LocalBranch::read(&BranchKey { repository, name: "fix".to_owned() }, &remotes, "main"),
        upstream: Upstream { repository: name, default_branch: "main".to_owned(), parent: None },
        earlier: None,
        opened: None,
    }];
    let count_cards = |text: &str| {
        std::fs::write(&printed, text).unwrap();
        let (mut api, mut pacing) = (Api::new(Gh::find(&config).unwrap(), now), Pacing::default());
        let fetched = github::fetch(&mut api, &wanted).remove(0);
        _ = (pacing.finish(&api.round, now), pacing.allows(now), GhError::of_exit(Some(1), text));
        let Ok(Some(pull)) = fetched else { return 0 };
        _ = (pull.checklist(), pull.merge_plan(), is_due(Some(&pull), now, None, now));
        let cards = Vec::from_iter(pull.raised().map(|raised| PullCard::new(&pull, raised.topic, None)));
        let messages = String::from_iter(cards.iter().filter_map(PullCard::message));
        assert!(!messages.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{messages:?}");
        cards.len()
    };
    let headers = "retry-after: 60\r\nx-ratelimit-remaining: 0\r\nx-ratelimit-reset: 1799041829\r\n\r\n";
    let good = format!("{headers}{}\n{LOG}", answer());
    assert_eq!(count_cards(&good), 3);
    let limited = format!(
        "{headers}{}\n",
        json!({"errors": [{"path": ["p0"], "message": "API rate limit exceeded."}]})
    );
    fuzz(&[&good, &good, &good, &limited], |_, text| _ = count_cards(text));
}

#[test]
fn issues() {
    let body = "It fails.\r\n\r\n```sh\nmake all\n```\n<!-- Run this. -->";
    let issue =
        json!({"number": 7, "title": "Fix the parser", "body": body, "url": "https://example.com/issues/7"});
    fuzz(&[issue], |_, text| {
        let Ok(issue) = serde_json::from_str::<Issue>(text) else { return };
        _ = (issue.session_name(), issue.branch());
        let task = issue.task();
        let is_quoted = |line: &str| line.is_empty() || line.starts_with('>');
        assert!(task.split(['\n', '\r']).skip(4).all(is_quoted), "{task}");
    });
}
