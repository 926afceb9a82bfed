//! The GraphQL fields of a pull request, and how they become the domain's types.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::{Api, GhError};
use crate::domain::Time;
use crate::domain::pull_request::{
    Check, CheckStatus, Log, MergeMethod, Mergeability, PullRequest, PullState, Repository, ReviewDecision,
};
use crate::text::escape::sanitize;

/// The most pages of 100 checks, or of 100 threads, that are read for one pull request.
pub const PAGE_LIMIT: usize = 10;
pub const PAGE_INFO: &str = "totalCount pageInfo { hasNextPage endCursor }";
pub const METHOD_FIELDS: &str =
    "viewerDefaultMergeMethod squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed";
const CHECKS: &str = "/commits/nodes/0/commit/statusCheckRollup/contexts";
const THREADS: &str = "/reviewThreads";

/// `page` holds more arguments for the connection, such as a cursor.
fn check_fields(page: &str) -> String {
    format!(
        "commits(last: 1) {{ nodes {{ commit {{ statusCheckRollup {{ contexts(first: 100{page}) {{ {PAGE_INFO} nodes {{
        ... on CheckRun {{ databaseId name status conclusion detailsUrl
            checkSuite {{ workflowRun {{ event workflow {{ name }} }} }} }}
        ... on StatusContext {{ context state targetUrl }} }} }} }} }} }} }}"
    )
}

fn thread_fields(page: &str) -> String {
    format!("reviewThreads(first: 100{page}) {{ {PAGE_INFO} nodes {{ id isResolved }} }}")
}

pub fn pull_fields() -> String {
    format!(
        "number url title state isDraft mergeable mergeStateStatus reviewDecision headRefOid baseRefName createdAt
        isInMergeQueue isMergeQueueEnabled author {{ login }} reviews(last: 50) {{ nodes {{ id state author {{ login }} }} }}
        {} {}",
        thread_fields(""),
        check_fields(""),
    )
}

pub fn nodes(connection: &Value) -> &[Value] {
    connection["nodes"].as_array().map_or(&[], Vec::as_slice)
}

pub fn next_cursor(connection: &Value) -> Option<&str> {
    connection["pageInfo"]["endCursor"].as_str().filter(|_| connection["pageInfo"]["hasNextPage"] == true)
}

/// One line of plain text, which is empty if the field is null.
pub fn line(value: &Value) -> String {
    sanitize(value.as_str().unwrap_or_default()).into_owned()
}

pub fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

pub fn methods(repository: &Value) -> Vec<MergeMethod> {
    let all = [
        (MergeMethod::Squash, "squashMergeAllowed"),
        (MergeMethod::Merge, "mergeCommitAllowed"),
        (MergeMethod::Rebase, "rebaseMergeAllowed"),
    ];
    let usual = line(&repository["viewerDefaultMergeMethod"]).to_lowercase();
    let allowed = all.into_iter().filter(|(_, field)| repository[field] != false).map(|(method, _)| method);
    allowed.sorted_by_key(|method| method.name() != usual).collect()
}

/// Builds a pull request from a node with [`pull_fields`], and fetches the further pages of its checks and threads.
pub fn read_pull(api: &mut Api, repository: &Repository, node: &Value) -> Result<PullRequest, GhError> {
    let number = node["number"].as_u64().ok_or_else(|| GhError::other("GitHub's answer is incomplete"))?;
    let state = match (node["state"].as_str(), node["isDraft"] == true) {
        (Some("MERGED"), _) => PullState::Merged,
        (Some("CLOSED"), _) => PullState::Closed,
        (_, true) => PullState::Draft,
        (_, false) => PullState::Open,
    };
    let mut all = |path: &str, fields: fn(&str) -> String| {
        let mut page = node.pointer(path).cloned().unwrap_or_default();
        let mut found = nodes(&page).to_vec();
        for _ in 1..PAGE_LIMIT {
            let Some(cursor) = next_cursor(&page) else { break };
            let answer = api.pull_request((repository, number), &fields(", after: $after"), Some(cursor))?;
            page = answer.pointer(path).cloned().unwrap_or_default();
            found.extend_from_slice(nodes(&page));
        }
        let unread = (page["totalCount"].as_u64().unwrap_or(0) as usize).saturating_sub(found.len());
        Ok::<_, GhError>((found, unread))
    };
    let ((checks, unread_checks), (threads, unread_threads)) =
        (all(CHECKS, check_fields)?, all(THREADS, thread_fields)?);
    let mut pull = PullRequest {
        repository: repository.clone(),
        number,
        url: line(&node["url"]),
        title: line(&node["title"]),
        state,
        head: line(&node["headRefOid"]),
        base: line(&node["baseRefName"]),
        checks: read_checks(&checks, unread_checks),
        review: match node["reviewDecision"].as_str() {
            Some("APPROVED") => Some(ReviewDecision::Approved),
            Some("CHANGES_REQUESTED") => Some(ReviewDecision::ChangesRequested),
            Some("REVIEW_REQUIRED") => Some(ReviewDecision::Required),
            _ => None,
        },
        unresolved: threads.iter().filter(|thread| thread["isResolved"] != true).count() + unread_threads,
        mergeability: mergeability(node),
        has_merge_queue: node["isMergeQueueEnabled"] == true,
        as_of: api.now,
        ..PullRequest::default()
    };
    pull.news.comment_ids = comment_ids(node, &threads);
    Ok(pull)
}

fn mergeability(node: &Value) -> Mergeability {
    match (node["mergeable"].as_str(), node["mergeStateStatus"].as_str()) {
        _ if node["isInMergeQueue"] == true => Mergeability::Queued,
        (Some("CONFLICTING"), _) | (_, Some("DIRTY")) => Mergeability::Conflicting,
        (_, Some("BEHIND")) => Mergeability::Behind,
        (_, Some("BLOCKED")) => Mergeability::Blocked,
        (Some("MERGEABLE"), Some("CLEAN" | "HAS_HOOKS" | "UNSTABLE" | "DRAFT")) => Mergeability::Clean,
        _ => Mergeability::Unknown,
    }
}

/// A reply in a thread makes a review too, which is how a reviewer's reply is noticed. The author's own is not news.
fn comment_ids(node: &Value, threads: &[Value]) -> BTreeSet<String> {
    let reviews = nodes(&node["reviews"]).iter().filter(|review| {
        review["author"]["login"] != node["author"]["login"]
            && matches!(review["state"].as_str(), Some("COMMENTED" | "CHANGES_REQUESTED"))
    });
    let unresolved = threads.iter().enumerate().filter(|(_, thread)| thread["isResolved"] != true);
    unresolved
        .map(|(position, thread)| thread["id"].as_str().map_or_else(|| position.to_string(), str::to_owned))
        .chain(reviews.map(|review| line(&review["id"])))
        .collect()
}

/// Only the last attempt of each job counts. Checks that were not read count as one that has not ended.
fn read_checks(nodes: &[Value], unread: usize) -> Vec<Check> {
    let latest = nodes
        .iter()
        .sorted_by_key(|node| Reverse(node["databaseId"].as_u64()))
        .unique_by(|node| format!("{} {} {}", node["name"], node["context"], node["checkSuite"]));
    let check = |node: &Value| {
        let either =
            |one: &str, other: &str| line(if node[one].is_null() { &node[other] } else { &node[one] });
        let status = match either("conclusion", "state").as_str() {
            "SUCCESS" => CheckStatus::Passed,
            "NEUTRAL" | "SKIPPED" => CheckStatus::Skipped,
            "" | "PENDING" | "EXPECTED" | "STALE" => CheckStatus::Pending,
            _ => CheckStatus::Failed,
        };
        let url = Some(either("detailsUrl", "targetUrl")).filter(|url| !url.is_empty());
        Check {
            name: either("name", "context"),
            status,
            url,
            job: node["databaseId"].as_u64(),
            log: Log::NotFetched,
        }
    };
    let rest = (unread > 0).then(|| Check {
        name: format!("{unread} more, which ostler does not read"),
        status: CheckStatus::Pending,
        url: None,
        job: None,
        log: Log::NotFetched,
    });
    latest.map(check).chain(rest).sorted_by_key(|check| (check.status, check.name.clone())).collect()
}
