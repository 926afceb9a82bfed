//! Starts a program in a pane with arguments that neither the terminal nor a shell ever reads.
//!
//! The arguments are written to a file. The terminal runs ostler on that file, and ostler then execs the program.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::Server;
use crate::system::{files, run};

/// The subcommand that execs the program. The file's path follows it.
pub const ARGUMENT: &str = "become";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    pub folder: PathBuf,
    pub words: Vec<String>,
    /// Environment variables to set, or to remove if `None`. A terminal's server has its own environment.
    pub variables: Vec<(String, Option<String>)>,
}

impl Spec {
    pub fn command(&self) -> Command {
        let mut command = run::command(&self.words);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.current_dir(&self.folder).env("PWD", &self.folder);
        command
    }
}

/// Replaces this process with the program that `file` describes. Returns only on failure.
pub fn r#become(file: &Path) -> Error {
    let prepare = || -> Result<Spec> {
        // The pane stays open after an exit, so that the process that launched it can report the reason.
        let _ =
            Server::of_this_process().and_then(Server::own_pane).map(|pane| pane.set_remain_on_exit(true));
        let spec = serde_json::from_str(
            &files::read_text(file).with_context(|| format!("cannot read {}", file.display()))?,
        )?;
        std::fs::remove_file(file)?;
        Ok(spec)
    };
    prepare().map_or_else(
        |error| error,
        |spec| Error::new(spec.command().exec()).context(format!("cannot run {}", spec.words.join(" "))),
    )
}
