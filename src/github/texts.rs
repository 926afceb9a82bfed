//! Fetches the long texts of a pull request: failed logs and review comments. Each is fetched once.

use itertools::Itertools;
use serde_json::Value;

use super::nodes::{PAGE_INFO, PAGE_LIMIT, line, next_cursor, nodes};
use super::{Api, GhError};
use crate::domain::prose::cut;
use crate::domain::pull_request::{CheckStatus, Log, PullRequest, ReviewComment, Thread};
use crate::text::escape::printable;

const LOGS: usize = 3;
/// A log can be missing for a moment after its job has ended.
const LOG_ATTEMPTS: u8 = 3;
const LOG_LINES: usize = 40;
const LOG_LINE_BYTES: usize = 300;
const THREADS: usize = 50;
const COMMENT_BYTES: usize = 4_000;
const ERROR_MARK: &str = "##[error]";

/// Fills in the logs and the threads, from the `earlier` fetch where they have not changed.
pub fn add(api: &mut Api, pull: &mut PullRequest, earlier: Option<&PullRequest>) -> Result<(), GhError> {
    if !pull.is_open() {
        return Ok(());
    }
    let failed = pull.checks.iter_mut().filter(|check| check.status == CheckStatus::Failed);
    let of_actions =
        failed.filter(|check| check.url.as_ref().is_some_and(|url| url.contains("/actions/runs/")));
    for (job, log) in of_actions.filter_map(|check| Some((check.job?, &mut check.log))).take(LOGS) {
        let known = earlier.and_then(|earlier| earlier.checks.iter().find(|check| check.job == Some(job)));
        *log = known.map(|check| check.log.clone()).unwrap_or_default();
        let attempts = match log {
            Log::NotFetched => 1,
            Log::Unreadable { attempts, .. } if *attempts < LOG_ATTEMPTS => *attempts + 1,
            Log::Unreadable { .. } | Log::End(_) => continue,
        };
        *log = match api.job_log(&pull.repository, job) {
            Ok(text) => Log::End(end_of_log(&text)),
            Err(error) => Log::Unreadable { reason: error.to_string(), attempts },
        };
    }
    // A new commit moves the lines that the comments are on.
    let is_same = |earlier: &&PullRequest| {
        earlier.is_open()
            && earlier.head == pull.head
            && earlier.has_comments()
            && earlier.news.comment_ids == pull.news.comment_ids
    };
    pull.threads = match earlier.filter(is_same) {
        _ if !pull.has_comments() => Vec::new(),
        Some(earlier) => earlier.threads.clone(),
        None => threads(api, pull)?,
    };
    Ok(())
}

/// The runner tidies up after a failed step, so the lines that matter end at its last error.
fn end_of_log(log: &str) -> String {
    let log = printable(log.trim_start_matches('\u{feff}'));
    let lines: Vec<&str> = log.lines().map(without_time).filter(|line| *line != "##[endgroup]").collect();
    let end =
        lines.iter().rposition(|line| line.starts_with(ERROR_MARK)).map_or(lines.len(), |last| last + 1);
    lines[end.saturating_sub(LOG_LINES)..end].iter().map(|line| cut(line, LOG_LINE_BYTES)).join("\n")
}

fn without_time(line: &str) -> &str {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    if chrono::DateTime::parse_from_rfc3339(first).is_ok() { rest } else { line }
}

fn threads(api: &mut Api, pull: &PullRequest) -> Result<Vec<Thread>, GhError> {
    let fields = format!(
        "reviews(last: 50) {{ nodes {{ state body author {{ login }} }} }}
        reviewThreads(first: 100, after: $after) {{ {PAGE_INFO} nodes {{ isResolved isOutdated path line originalLine
            comments(first: 20) {{ totalCount nodes {{ body author {{ login }} }} }} }} }}"
    );
    let mut page = api.pull_request((&pull.repository, pull.number), &fields, None)?;
    let mut found = requests_for_changes(nodes(&page["reviews"]));
    for number in 1.. {
        let unresolved = nodes(&page["reviewThreads"]).iter().filter(|thread| thread["isResolved"] != true);
        found.extend(unresolved.map(thread));
        match next_cursor(&page["reviewThreads"]).filter(|_| number < PAGE_LIMIT && found.len() < THREADS) {
            Some(cursor) => {
                page = api.pull_request((&pull.repository, pull.number), &fields, Some(cursor))?
            }
            None => break,
        }
    }
    found.truncate(THREADS);
    Ok(found)
}

/// The text of each reviewer's last decision, if that asks for changes.
fn requests_for_changes(reviews: &[Value]) -> Vec<Thread> {
    let decisions = reviews.iter().rev().filter(|review| review["state"] != "COMMENTED");
    decisions
        .unique_by(|review| review["author"].to_string())
        .filter(|review| review["state"] == "CHANGES_REQUESTED")
        .map(comment)
        .filter(|comment| !comment.text.is_empty())
        .map(|comment| Thread { path: None, line: None, is_outdated: false, comments: vec![comment] })
        .collect()
}

fn thread(node: &Value) -> Thread {
    let mut comments: Vec<ReviewComment> = nodes(&node["comments"]).iter().map(comment).collect();
    let has_more = node["comments"]["totalCount"].as_u64() > Some(comments.len() as u64);
    if let Some(last) = comments.last_mut().filter(|_| has_more) {
        last.text.push_str("\n… (the thread goes on)");
    }
    Thread {
        path: Some(line(&node["path"])),
        line: node["line"].as_u64().or(node["originalLine"].as_u64()),
        is_outdated: node["isOutdated"] == true,
        comments,
    }
}

fn comment(node: &Value) -> ReviewComment {
    let author = Some(line(&node["author"]["login"])).filter(|login| !login.is_empty());
    ReviewComment {
        author: author.unwrap_or_else(|| "someone".to_owned()),
        text: printable(&cut(node["body"].as_str().unwrap_or_default(), COMMENT_BYTES)),
    }
}
