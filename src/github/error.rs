//! The ways in which a call of `gh` fails, told apart by its exit status and its message.

use crate::domain::Time;
use crate::domain::pull_request::pacing::Round;
use crate::text::escape::sanitize;

/// The exit status with which `gh` asks for a login.
const NEEDS_LOGIN: i32 = 4;
const MESSAGE_LIMIT: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GhError {
    #[error("gh is not installed; get it from https://cli.github.com, or set `command` under [github]")]
    NotInstalled,
    #[error("the demo does not run gh")]
    Demo,
    #[error("gh is not logged in; run `gh auth login`")]
    NoLogin,
    #[error("GitHub refuses gh's token; run `gh auth login`")]
    BadToken,
    #[error("the branch has no pull request")]
    NoPullRequest,
    #[error("the repository has no remote on GitHub")]
    NotOnGithub,
    #[error("GitHub's rate limit is reached; try again later")]
    RateLimited { until: Option<Time> },
    #[error("gh cannot reach GitHub; check the network")]
    NoNetwork,
    #[error("GitHub did not answer gh in time; check the network")]
    TimedOut,
    /// Any other failure, in the words of `gh`.
    #[error("gh failed: {0}")]
    Other(String),
}

impl GhError {
    pub fn of_exit(code: Option<i32>, stderr: &str) -> Self {
        let lower = stderr.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        // The messages for a bad token and for another forge also suggest `gh auth login`, so they come first.
        if has(&["no git remotes found", "none of the git remotes", "not a git repository"]) {
            Self::NotOnGithub
        } else if has(&["http 401"]) {
            Self::BadToken
        } else if has(&["rate limit", "http 429"]) {
            Self::RateLimited { until: None }
        } else if code == Some(NEEDS_LOGIN) || has(&["gh auth login"]) {
            Self::NoLogin
        } else if has(&["no pull requests found"]) {
            Self::NoPullRequest
        } else if has(&["error connecting to", "dial tcp", "dial unix", "tls handshake", "connection reset"])
        {
            Self::NoNetwork
        } else {
            Self::other(stderr)
        }
    }

    /// Keeps the first line of a message, as plain text.
    pub fn other(message: &str) -> Self {
        let line = message.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("no error message");
        let line = sanitize(line.trim_start_matches("gh: ").trim_start_matches("X "));
        Self::Other(line[..line.floor_char_boundary(MESSAGE_LIMIT)].to_owned())
    }

    /// Whether a call about any other repository would fail in the same way.
    pub fn is_general(&self) -> bool {
        !matches!(self, Self::NoPullRequest | Self::NotOnGithub | Self::Other(_))
    }
}

/// A round that could not begin.
impl From<GhError> for Round {
    fn from(error: GhError) -> Self {
        Self { fault: Some(error.to_string()), ..Self::default() }
    }
}
