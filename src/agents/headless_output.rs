//! What a headless agent reports on its standard output.

/// In an agent's error, these strings indicate a usage limit, so an immediate retry would fail too.
const USAGE_LIMIT_MARKERS: [&str; 10] = [
    "usage limit",
    "rate limit",
    "rate_limit",
    "hit your",
    "out of usage",
    "out of extra usage",
    "limit reached",
    "quota",
    "credit balance",
    "429",
];

pub fn is_usage_limit(error: &str) -> bool {
    USAGE_LIMIT_MARKERS.iter().any(|sign| error.to_lowercase().contains(sign))
}

/// The session id and the error that a headless run reports.
#[derive(Debug, Default)]
pub struct HeadlessReport {
    pub session: Option<String>,
    pub error: Option<String>,
}

#[derive(Debug)]
pub enum CallEvent {
    Started {
        id: String,
        tool: StreamedTool,
    },
    Ended {
        id: String,
        /// Whether it is known that the call changed no file.
        was_refused: bool,
    },
}

#[derive(Debug)]
pub enum StreamedTool {
    /// An edit whose `text` holds everything that it adds to the file.
    Edit { path: String, text: String },
    /// A patch. The agent reports neither its text nor the new path of a file that it moves.
    Patch { paths: Vec<String> },
    /// A shell command. One in the background keeps running after its call has ended.
    Shell { script: String, in_background: bool },
}
