//! Reads a repository with git's plumbing commands, which take no lock. No program that it configures is run.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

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

    pub fn bytes(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = run::command(&["git", "--no-optional-locks", "--no-replace-objects"]);
        command
            .args(words)
            .current_dir(&self.root)
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (at, (name, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), name).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG_PARAMETERS"] {
            command.env_remove(inherited);
        }
        command.envs(self.variables.iter().cloned());
        run::bytes(&mut command, input, TIMEOUT, OUTPUT).map_err(explain_refusal)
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

    /// Reads the blobs whose size `fits` accepts, and returns them by id.
    pub fn blobs<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        mut fits: impl FnMut(u64) -> bool,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let headers = self.bytes(
            &["cat-file", "--batch-check"],
            ids.flat_map(|id| [id, "\n"]).collect::<String>().as_bytes(),
        )?;
        let headers = String::from_utf8_lossy(&headers);
        let sized = headers.lines().filter_map(|header| {
            Some((header, header.split(' ').next()?, header.rsplit(' ').next()?.parse::<usize>().ok()?))
        });
        let wanted: Vec<_> = sized.filter(|(.., size)| fits(*size as u64)).collect();
        let all = self.bytes(
            &["cat-file", "--batch"],
            wanted.iter().flat_map(|(_, id, _)| [id, "\n"]).collect::<String>().as_bytes(),
        )?;
        let mut end = 0;
        let blob = |(header, id, size): (&str, &str, usize)| {
            end += header.len() + size + 2;
            Some((id.to_owned(), all.get(end - size - 1..end - 1)?.to_vec()))
        };
        Ok(wanted.into_iter().filter_map(blob).collect())
    }
}
