//! Reads a repository with git's plumbing commands, which take no lock. No program that it configures is run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};

use super::files::MB;
use super::run;

const TIMEOUT: Duration = Duration::from_secs(60);
const OUTPUT: u64 = 128 * MB;

#[derive(Clone)]
pub struct Git {
    root: PathBuf,
    settings: Vec<(String, &'static str)>,
    variables: Vec<(&'static str, PathBuf)>,
}

/// The old version of a file that may have changed. A file with only a new timestamp gets an entry too.
pub struct OldVersion {
    pub blob: Option<String>,
    pub is_submodule: bool,
    pub has_new_mode: bool,
}

/// Parses a list of NUL-terminated paths.
pub fn paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    list.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| OsStr::from_bytes(name).into())
}

/// Git, for the repository in `folder`. A variable that ostler has inherited, as from a hook, would select another.
pub fn git_in(folder: &Path) -> Command {
    let mut command = run::command(&["git"]);
    command
        .current_dir(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    command
}

/// Git's message may be translated, but the command that it suggests is not.
fn explain_refusal(error: Error) -> Error {
    let stderr = error.downcast_ref::<run::Failed>().map_or("", |failed| &failed.stderr);
    match stderr
        .lines()
        .map(str::trim)
        .find(|line| line.starts_with("git config --global --add safe.directory"))
    {
        Some(command) => anyhow!(
            "git refuses this repository, because another user owns it; if you trust it, run `{command}`"
        ),
        None => error,
    }
}

impl Git {
    /// Use this only for commands that read no file's content, because it does not turn filters off.
    pub fn for_names(root: &Path) -> Self {
        Self { root: root.to_owned(), settings: Vec::new(), variables: Vec::new() }
            .with_setting("core.fsmonitor", "false")
    }

    pub fn with_setting(mut self, name: &str, value: &'static str) -> Self {
        self.settings.push((name.to_owned(), value));
        self
    }

    pub fn with_variable(mut self, name: &'static str, path: PathBuf) -> Self {
        self.variables.push((name, path));
        self
    }

    pub fn open(root: &Path) -> Result<Self> {
        let mut git = Self::for_names(root);
        git.ensure_accepts_repository()?;
        // Filters are turned off, because git would run a file's filter to see whether the file has changed.
        let names = git.bytes(&["config", "--list", "--name-only"], &[])?;
        for name in String::from_utf8_lossy(&names).lines().filter(|name| name.starts_with("filter.")) {
            git.settings.push((name.to_owned(), if name.ends_with(".required") { "false" } else { "" }));
        }
        Ok(git)
    }

    /// Call this before commands whose failure would be taken for an answer, such as "no such commit".
    pub fn ensure_accepts_repository(&self) -> Result<()> {
        self.bytes(&["rev-parse", "--git-dir"], &[]).map(drop)
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = git_in(&self.root);
        command
            .args(["--no-optional-locks", "--no-replace-objects"])
            .args(words)
            .env_remove("GIT_CONFIG_PARAMETERS")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (at, (name, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), name).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn bytes(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        run::bytes(&mut self.command(words), input, TIMEOUT, OUTPUT).map_err(explain_refusal)
    }

    /// The trimmed output of a git command. `None` if the command fails or prints nothing.
    pub fn line(&self, words: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(words, &[]).ok()?).trim().to_owned())
            .filter(|line| !line.is_empty())
    }

    /// The files that may differ between the commit or tree `from` and the working tree.
    pub fn differences(&self, from: &str) -> Result<Vec<(PathBuf, OldVersion)>> {
        let words = ["diff-index", "--raw", "-z", "--ignore-submodules=dirty", from, "--"];
        let fields: Vec<PathBuf> = paths(&self.bytes(&words, &[])?).collect();
        let entry = |pair: &[PathBuf]| {
            let [old_mode, new_mode, blob, ..] =
                pair[0].to_str()?.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let is_submodule = old_mode == "160000";
            let blob = (!is_submodule && old_mode != "000000").then(|| blob.to_owned());
            Some((pair[1].clone(), OldVersion { blob, is_submodule, has_new_mode: old_mode != new_mode }))
        };
        Ok(fields.chunks_exact(2).filter_map(entry).collect())
    }

    /// The sizes of those blobs that the repository has, by id.
    pub fn blob_sizes<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Result<HashMap<String, u64>> {
        let headers = match id_lines(ids) {
            ids if ids.is_empty() => Vec::new(),
            ids => self.bytes(&["cat-file", "--batch-check", "--buffer"], ids.as_bytes())?,
        };
        let headers = String::from_utf8_lossy(&headers);
        Ok(headers.lines().filter_map(id_and_size).map(|(id, size)| (id.to_owned(), size)).collect())
    }

    /// Returns a function that reads the next of these blobs, so that only one need be in memory.
    pub fn blob_reader<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<impl FnMut() -> Result<Vec<u8>>> {
        let (ids, mut command) = (id_lines(ids), self.command(&["cat-file", "--batch", "--buffer"]));
        let output = (!ids.is_empty()).then(|| run::output_file(&mut command, ids.as_bytes(), TIMEOUT));
        let mut output = output.transpose()?.map(BufReader::new);
        Ok(move || {
            let (output, mut header) = (output.as_mut().context("no blob was asked for")?, String::new());
            output.read_line(&mut header)?;
            let header = header.trim_end();
            let (_, size) =
                id_and_size(header).with_context(|| format!("git cannot read a blob: {header}"))?;
            // A line break follows the blob.
            let mut blob = vec![0; usize::try_from(size)? + 1];
            output.read_exact(&mut blob)?;
            blob.pop();
            Ok(blob)
        })
    }

    /// Reads the blobs whose size `fits` accepts, and returns them by id.
    pub fn blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        fits: impl Fn(u64) -> bool,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let mut sizes = self.blob_sizes(ids)?;
        sizes.retain(|_, size| fits(*size));
        let mut next = self.blob_reader(sizes.keys().map(String::as_str))?;
        sizes.keys().map(|id| Ok((id.clone(), next()?))).collect()
    }
}

fn id_lines<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    ids.flat_map(|id| [id, "\n"]).collect()
}

/// Parses a header of `git cat-file`. `None` if it says that the object is missing.
fn id_and_size(header: &str) -> Option<(&str, u64)> {
    Some((header.split(' ').next()?, header.rsplit(' ').next()?.parse().ok()?))
}
