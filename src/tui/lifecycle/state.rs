//! The choices made so far for a new session.

use std::path::PathBuf;

use crate::domain::launch::{Launch, Options, Start};
use crate::domain::session::identity::Home;
use crate::protocol::Command;
use crate::tui::widgets::Field;

#[derive(Debug)]
pub struct Picker {
    pub field: Field,
    pub cursor: usize,
}

/// Where a new session is to run.
#[derive(Clone, Debug)]
pub struct LaunchTarget {
    pub home: Home,
    pub folder: PathBuf,
    pub worktree: Option<String>,
}

impl LaunchTarget {
    pub fn launch(&self, task: Option<crate::domain::inbox::answer::Message>) -> Command {
        Command::Launch(Launch {
            home: self.home.clone(),
            folder: self.folder.clone(),
            start: Start::Fresh { task, worktree: self.worktree.clone() },
            options: Options::Added(Vec::new()),
        })
    }
}
