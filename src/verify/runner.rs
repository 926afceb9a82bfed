//! Runs a test command under the supervisor, and scores its output.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Cancelled, Observer};
use crate::domain::evidence::activity::{Score, TestOutcome};
use crate::domain::verification::TestCommand;
use crate::evidence::runner_output;
use crate::system::scratch_folder::ScratchFolder;
use crate::system::supervisor::{self, Supervised};
use crate::system::{cancel, temp_files};
use crate::text::escape::sanitize;
use crate::text::units::amount;

/// An excerpt has this many lines from the start of the output, and this many from its end.
const EXCERPT_LINES: (usize, usize) = (25, 55);
const EXCERPT_LINE_BYTES: usize = 240;
/// With these variables, a test's git commands would work on the repository from which ostler was started.
const GIT_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

pub struct Runner<'a> {
    pub scratch: &'a ScratchFolder,
    pub observer: &'a mut dyn Observer,
    began: Instant,
    timeout: Duration,
    temporary: PathBuf,
}

pub struct Ran {
    pub score: Score,
    /// The output, without colours.
    pub output: String,
    pub succeeded: bool,
    /// Why the run was ended early, if it was.
    pub stop_reason: Option<String>,
}

impl Ran {
    pub fn excerpt(&self) -> String {
        let (first, last) = EXCERPT_LINES;
        let lines = self.output.trim().lines();
        let mut lines = lines.map(|line| &line[..line.floor_char_boundary(EXCERPT_LINE_BYTES)]).collect_vec();
        if lines.len() > first + last {
            lines.splice(first..lines.len() - last, ["…"]);
        }
        lines
            .into_iter()
            .map(str::to_owned)
            .chain(self.stop_reason.iter().map(|why| format!("ostler: {why}")))
            .join("\n")
    }
}

impl<'a> Runner<'a> {
    pub fn new(
        scratch: &'a ScratchFolder,
        timeout: Duration,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        // The tests' own temporary files go with the scratch folder.
        let temporary = scratch.path().join("tmp");
        fs::create_dir(&temporary)?;
        Ok(Self { scratch, observer, began: Instant::now(), timeout, temporary })
    }

    pub fn run(&mut self, root: &Path, command: &TestCommand) -> Result<Ran> {
        let folder: PathBuf = root.join(&command.folder).components().collect();
        let own = [("TMPDIR", &self.temporary), ("PWD", &folder)]
            .map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()));
        let supervised = Supervised {
            words: command.words.clone(),
            variables: command.variables.iter().cloned().chain(own).collect(),
            removed_variables: GIT_VARIABLES.map(str::to_owned).into(),
            lock: Some(self.scratch.supervisor_lock()),
            ends_daemons: true,
            folder,
            ..Supervised::default()
        };
        let time_left = self.timeout.saturating_sub(self.began.elapsed());
        let ran =
            supervisor::run(&supervised, temp_files::file()?, time_left, || self.observer.is_cancelled())?;
        ensure!(!cancel::is_requested() && !self.observer.is_cancelled(), Cancelled);
        let stop_reason = ran.was_terminated.then(|| match self.began.elapsed() >= self.timeout {
            true => format!(
                "the tests were stopped at the deadline of {}; `test_timeout` in the config sets it",
                amount(self.timeout.as_secs(), "second")
            ),
            false => "the tests were stopped, because they printed too much".to_owned(),
        });
        let output = ran.output.lines().map(sanitize).join("\n");
        let score = match runner_output::read_with_status(&output, ran.succeeded) {
            _ if ran.was_terminated => Score::UNKNOWN,
            score if ran.succeeded => score,
            _ if output.starts_with("ostler: cannot run ") => Score::broken(),
            // The command may also check coverage or style, and its exit status has the last word.
            score if score.outcome == TestOutcome::Passed => {
                Score { outcome: TestOutcome::Failed, failed: None, ..score }
            }
            score => score,
        };
        Ok(Ran { score, output, succeeded: ran.succeeded && !ran.was_terminated, stop_reason })
    }
}
