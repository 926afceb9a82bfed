//! Reads from a script's exit status and output whether its push, or its new pull request, failed.
//!
//! The status alone is not enough: `git push 2>&1 | tail` always succeeds, and in `git push && gh pr create`
//! either command may be the one that failed.

/// What git prints at the end of a push that failed.
const PUSH_ERRORS: [&str; 9] = [
    "error: failed to push",
    "fatal: unable to access",
    "fatal: Could not read from remote",
    "fatal: could not read Username",
    "fatal: Authentication failed",
    "fatal: No configured push destination",
    "fatal: The current branch",
    "fatal: The upstream branch",
    "fatal: repository '",
];
const PULL_REQUEST_ERRORS: [&str; 10] = [
    "create failed",
    "GraphQL:",
    "HTTP 4",
    "HTTP 5",
    "auth login",
    "aborted:",
    "error connecting to",
    "none of the git remotes",
    "no git remotes found",
    "command not found",
];

/// `is_last` says that no other command follows the push, so that a failed script cannot have pushed.
pub fn push_failed(has_failed: bool, is_last: bool, output: &str) -> bool {
    // The last report counts, as a script may try again. Git starts the report of a push with the remote.
    let mut is_in_report = false;
    let verdict = |line: &str| {
        is_in_report = line.starts_with("To ") || (is_in_report && line.starts_with([' ', '*', '+']));
        if PUSH_ERRORS.iter().any(|error| line.contains(error)) || line.contains("rejected] ") {
            return Some(true);
        }
        let is_update = is_in_report && line.contains(" -> ");
        (is_update || line.starts_with("Everything up-to-date")).then_some(false)
    };
    output.lines().filter_map(verdict).last().unwrap_or(has_failed && is_last)
}

/// A URL in the output means that the pull request exists, even if it was there before.
pub fn pull_request_failed(has_failed: bool, has_url: bool, output: &str) -> bool {
    !has_url && (has_failed || PULL_REQUEST_ERRORS.iter().any(|error| output.contains(error)))
}
