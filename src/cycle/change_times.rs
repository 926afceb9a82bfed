//! What happened during one run of an agent or a command: when each call ran, and when each file changed.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use chrono::TimeDelta;
use itertools::Itertools;
use regex::regex;
use serde::{Deserialize, Serialize};

use super::agent_commits::Position;
use super::expected_writes::{Write, WriteTarget, Writes, names};
use super::git::{Tree, TreeChange};
use super::spec::CycleSpec;
use super::tampering_checks::is_off_limits;
use crate::agents::headless_output::{CallEvent, StreamedTool};
use crate::agents::json::Object;
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::evidence::off_limits::Patterns;
use crate::system::{clock, files};

/// Codex reports a short command only after it has run.
const REPORT_DELAY: TimeDelta = TimeDelta::seconds(1);
/// Changes to a file that are closer together than this count as one write.
const ONE_WRITE: TimeDelta = TimeDelta::milliseconds(300);

/// A file's ctime, which no program can set, or `None` if the file does not exist.
type Ctime = Option<Time>;
pub type Ctimes = HashMap<String, Ctime>;

fn stamp(path: &Path) -> Ctime {
    files::ctime(&path.symlink_metadata().ok()?)
}

/// Returns the ctime of each file that git does not ignore.
pub fn ctimes(tree: &Tree) -> Result<Ctimes> {
    let entry = |path: &Path| (path.to_string_lossy().into_owned(), stamp(&tree.checkout.root.join(path)));
    Ok(tree.files()?.iter().map(|path| entry(path)).collect())
}

#[derive(Serialize, Deserialize)]
struct RecordedCall {
    /// The call's id, or `None` if no event will report the end of the call.
    id: Option<String>,
    writes: Writes,
    start: Time,
    end: Option<Time>,
}

/// A file changed at some time from `earliest` to `latest`.
#[derive(Serialize, Deserialize)]
struct Observation {
    stamp: Ctime,
    earliest: Time,
    latest: Time,
}

impl RecordedCall {
    fn overlaps(&self, seen: &Observation) -> bool {
        self.start <= seen.latest && self.end.is_none_or(|end| seen.earliest <= end)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub position: Position,
    /// The id of the git tree of the working files at the start of the run.
    #[serde(rename = "picture")]
    pub snapshot: String,
    agent: Option<Agent>,
    calls: Vec<RecordedCall>,
    observations: BTreeMap<String, Vec<Observation>>,
    /// How many bytes of the output have been read, and when.
    offset: u64,
    read_at: Time,
    scanned_at: Time,
}

impl Recording {
    /// Starts a recording. An agent reports its own calls. A command counts as a single call that makes `writes`.
    pub fn new(position: Position, snapshot: String, agent: Option<Agent>, writes: Writes) -> Self {
        let now = clock::now();
        Self {
            position,
            snapshot,
            agent,
            calls: vec![RecordedCall { id: None, writes, start: now - REPORT_DELAY, end: None }],
            observations: BTreeMap::new(),
            offset: 0,
            read_at: now,
            scanned_at: now,
        }
    }

    /// Reads the agent's new output, and says whether a call started or ended in it.
    pub fn read_calls(&mut self, output: &Path, folder: &Path) -> Result<bool> {
        let (Some(agent), Ok(mut file)) = (self.agent, File::open(output)) else { return Ok(false) };
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut reader, mut line, mut events) = (BufReader::new(file), Vec::new(), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            events.extend(vendor(agent).calls(&Object::of(&String::from_utf8_lossy(&line))));
            line.clear();
        }
        let (start, has_events) = (self.read_at - REPORT_DELAY, !events.is_empty());
        self.read_at = clock::now();
        for event in events {
            match event {
                CallEvent::Started { id, tool } => {
                    let id = (!matches!(tool, StreamedTool::Shell { in_background: true, .. })).then_some(id);
                    self.calls.push(RecordedCall {
                        id,
                        writes: Writes::of_tool(&tool, folder),
                        start,
                        end: None,
                    });
                }
                CallEvent::Ended { id, was_refused } => {
                    if let Some(call) = self.calls.iter_mut().rfind(|call| call.id.as_ref() == Some(&id)) {
                        call.end = Some(self.read_at);
                        call.writes.list.retain(|_| !was_refused);
                    }
                }
            }
        }
        Ok(has_events)
    }

    /// Records each file whose ctime differs from the one in `known`, and returns whether there was any.
    pub fn scan(&mut self, tree: &Tree, known: &mut Ctimes) -> Result<bool> {
        let (began, now) = (clock::now(), ctimes(tree)?);
        let changed: Vec<&String> = (now.keys().chain(known.keys().filter(|path| !now.contains_key(*path))))
            .filter(|path| now.get(*path).copied().flatten() != known.get(*path).copied().flatten())
            .collect();
        changed.iter().for_each(|path| self.observe(&tree.checkout.root, path));
        let has_changes = !changed.is_empty();
        (*known, self.scanned_at) = (now, began);
        Ok(has_changes)
    }

    pub fn observe(&mut self, root: &Path, path: &str) {
        let (file, seen) = (root.join(path), self.observations.entry(path.to_owned()).or_default());
        let own = stamp(&file);
        if seen.last().is_some_and(|last| last.stamp == own) {
            return;
        }
        let (earliest, latest) = match own {
            Some(time) if time + REPORT_DELAY >= self.scanned_at => (time, time),
            // The file was deleted or its folder was moved, which changes a folder above it.
            _ => {
                let folders = file.ancestors().take_while(|folder| folder.starts_with(root));
                (self.scanned_at, folders.filter_map(stamp).max().unwrap_or_else(clock::now))
            }
        };
        seen.push(Observation { stamp: own, earliest, latest });
    }

    /// Whether the run's calls explain every change to a file. The run's last process ended at `ended`.
    ///
    /// Each change must fall within a call that writes the file, the changes must not outnumber the writes,
    /// and if the calls contain the literal text that they write, the file must gain no other word.
    pub fn explains(&self, change: &TreeChange, ended: Time, spec: &CycleSpec, tree: &Tree) -> Result<bool> {
        let Some(seen) = self.observations.get(&*change.path.to_string_lossy()) else { return Ok(false) };
        let (path, off_limits) = (tree.checkout.root.join(&change.path), Patterns::new(&spec.off_limits)?);
        let (old, new) = (tree.text(&change.old)?, tree.text(&change.new)?);
        let covers = |write: &Write| match &write.target {
            WriteTarget::File(name) => names(name, &path),
            WriteTarget::Tree(name) => {
                let mut inside = path.ancestors().take_while(|folder| *folder != tree.checkout.root);
                inside.any(|folder| names(name, folder))
            }
            WriteTarget::Rewritten => change.old.exists() && change.new.exists(),
            WriteTarget::MovedFrom(source) => {
                let source = spec.folder.join(source);
                let inner = source.strip_prefix(&tree.checkout.root).unwrap_or(&source);
                let mut seen = self.observations.get(&*inner.to_string_lossy()).into_iter().flatten();
                !change.old.exists() && (stamp(&source).is_none() || seen.any(|one| one.stamp.is_none()))
            }
            WriteTarget::TestOf(scenario) => {
                let name = change.path.to_string_lossy().to_lowercase();
                let is_test =
                    name.contains("test") || name.contains("spec") || is_off_limits(spec, &off_limits, &path);
                is_test && (new.is_empty() || mentions(&format!("{name} {new}"), scenario))
            }
        };
        let calls = self.calls.iter().filter(|call| seen.iter().any(|one| call.overlaps(one)));
        let writes: Vec<(&RecordedCall, &Write)> = calls
            .flat_map(|call| call.writes.list.iter().map(move |write| (call, write)))
            .filter(|(_, write)| covers(write))
            .collect();
        let is_in_a_call =
            |one: &Observation| one.latest <= ended && writes.iter().any(|(call, _)| call.overlaps(one));
        let times_written = seen.chunk_by(|one, next| next.earliest - one.latest < ONE_WRITE).count();
        if !seen.iter().all(is_in_a_call) || times_written > writes.len() {
            return Ok(false);
        }
        if writes.iter().any(|(_, write)| !write.is_literal) {
            return Ok(true);
        }
        let text = writes.iter().map(|(call, _)| &call.writes.text).join("\n").to_lowercase();
        let (old, new) = (words(&old), words(&new));
        let is_named = writes.iter().any(|(_, write)| !matches!(write.target, WriteTarget::Rewritten));
        Ok(if is_named {
            new.keys().all(|word| old.contains_key(word) || text.contains(word))
        } else {
            old.keys().chain(new.keys()).all(|word| old.get(word) == new.get(word) || text.contains(word))
        })
    }
}

/// Counts the words of a text, in lower case. An identifier is split into its words.
fn words(text: &str) -> HashMap<String, usize> {
    let word = regex!(r"[A-Z]?[a-z]+|[A-Z]|[0-9]+|[\w--[[:ascii:]]]");
    word.find_iter(text).map(|word| word.as_str().to_lowercase()).counts()
}

fn mentions(text: &str, scenario: &str) -> bool {
    let text = words(text);
    words(scenario).keys().any(|word| !["test", "tests", "py"].contains(&&**word) && text.contains_key(word))
}
