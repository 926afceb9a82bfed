//! Where a session works: its folder, repository and branch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::domain::file_kinds::name_of;
use crate::domain::machine::Machine;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub cwd: Option<PathBuf>,
    /// `None` outside git. A worktree has the name of its repository.
    pub repo: Option<String>,
    pub branch: Option<String>,
    pub worktree: Option<String>,
    #[serde(skip, default = "Machine::peer")]
    pub machine: Machine,
}

impl Place {
    /// The repository, or else the folder. On another machine, `@host` follows.
    pub fn project(&self) -> String {
        let name = self.repo.clone().or_else(|| self.cwd.as_deref().map(name_of));
        self.machine.qualify(name.as_deref().unwrap_or("?"))
    }
}
