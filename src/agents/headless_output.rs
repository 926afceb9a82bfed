//! What a headless agent reports on its standard output.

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
