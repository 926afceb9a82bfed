//! Runs `gh` with a deadline, and with an environment in which it prints plain text and asks nothing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::GhError;
use crate::config::EngineConfig;
use crate::system::files::MB;
use crate::system::run;

/// `gh` has no deadline of its own.
const TIMEOUT: Duration = Duration::from_secs(20);
pub(super) const OUTPUT_LIMIT: u64 = 32 * MB;
const SET: [(&str, &str); 7] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_NO_EXTENSION_UPDATE_NOTIFIER", "1"),
    ("GH_TELEMETRY", "0"),
    ("GH_PAGER", ""),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
];
/// These would colour the output, add traces to it, or replace the folder's repository.
const UNSET: [&str; 7] =
    ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG", "GH_REPO", "GIT_DIR", "GIT_WORK_TREE"];

pub struct Gh {
    program: PathBuf,
    first_arguments: Vec<String>,
    folder: PathBuf,
    timeout: Duration,
}

/// What `gh` printed. It may print an answer even though it fails.
pub(super) struct Printed {
    pub text: String,
    pub error: Option<GhError>,
}

impl Gh {
    /// Finds the user's `gh`, and runs nothing.
    pub fn find(config: &EngineConfig) -> Result<Self, GhError> {
        if config.mailboxes.is_some() {
            return Err(GhError::Demo);
        }
        let mut words = config.github.command.iter().cloned();
        let name = words.next().ok_or(GhError::NotInstalled)?;
        let folders = std::env::split_paths(config.terminal_info.path.as_deref().unwrap_or_default());
        // A relative entry of the `PATH` could name a program inside a repository.
        let candidates = folders.map(|folder| folder.join(&name)).filter(|path| path.is_absolute());
        let program = candidates.filter_map(|path| run::find(path.to_str()?)).next();
        Ok(Self {
            program: program.ok_or(GhError::NotInstalled)?,
            first_arguments: words.collect(),
            folder: PathBuf::from("/"),
            timeout: TIMEOUT,
        })
    }

    /// A `gh` that runs in `folder`, whose remotes then choose the repository.
    pub fn in_folder(&self, folder: &Path) -> Self {
        let (program, first_arguments) = (self.program.clone(), self.first_arguments.clone());
        Self { program, first_arguments, folder: folder.to_owned(), timeout: self.timeout }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Returns the standard output of a call that succeeds.
    pub fn text(&self, arguments: &[&str]) -> Result<String, GhError> {
        let Printed { text, error } = self.run(arguments, &[], OUTPUT_LIMIT)?;
        error.map_or(Ok(text), Err)
    }

    /// Parses the output of a call that has `--json` among its arguments.
    pub fn json<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T, GhError> {
        serde_json::from_str(&self.text(arguments)?)
            .map_err(|error| GhError::other(&format!("its answer cannot be read ({error})")))
    }

    /// Keeps the last `most` bytes of the output.
    pub(super) fn run(&self, arguments: &[&str], input: &[u8], most: u64) -> Result<Printed, GhError> {
        let mut command = run::command(&[&self.program]);
        command.args(&self.first_arguments).args(arguments).current_dir(&self.folder).envs(SET);
        for name in UNSET {
            command.env_remove(name);
        }
        let exit = run::to_exit(&mut command, input, self.timeout).map_err(|error| {
            if error.is::<run::Stopped>() { GhError::TimedOut } else { GhError::other(&format!("{error:#}")) }
        })?;
        let read = |file, most| end_of(file, most).map_err(|error| GhError::other(&error.to_string()));
        let stderr = read(exit.stderr, MB)?;
        let error = (!exit.status.success()).then(|| GhError::of_exit(exit.status.code(), &stderr));
        Ok(Printed { text: read(exit.stdout, most)?, error })
    }
}

fn end_of(mut file: File, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
