//! Follows OpenCode's log. Without the plugin, it is the only sign of which run has which session, and of a permission.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::DateTime;

use crate::domain::Time;
use crate::system::files::MB;
use crate::system::tail::{Reached, Tail};

/// How much of the log's end is read at first.
const RECENT_BYTES: u64 = 4 * MB;
/// The most runs that are remembered.
const RUNS: usize = 500;

/// The lines of one process. They do not say which process that is.
#[derive(Debug, Default)]
pub struct Run {
    /// When it opened its first folder, and which. `None` if that line is not in the part that was read.
    pub began: Option<(Time, PathBuf)>,
    /// When it first and last worked on each session.
    pub sessions: BTreeMap<String, (Time, Time)>,
    /// When it last asked for a permission. No line marks the answer.
    pub asked: Option<Time>,
    last: Time,
}

pub struct Log {
    path: PathBuf,
    tail: Option<Tail>,
    pub runs: BTreeMap<String, Run>,
}

impl Log {
    pub fn in_home(home: &Path) -> Self {
        Self { path: home.join("log/opencode.log"), tail: None, runs: BTreeMap::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn follow(&mut self) {
        let Self { path, tail, runs } = self;
        let reached = tail
            .get_or_insert_with(|| Tail::of_end(path, RECENT_BYTES))
            .read_lines(|line| _ = note(runs, line));
        tail.take_if(|_| matches!(reached, Ok(Reached::Replaced)));
        while runs.len() > RUNS {
            let oldest = runs.iter().min_by_key(|(_, run)| run.last).map(|(id, _)| id.clone());
            runs.remove(&oldest.unwrap_or_default());
        }
    }
}

fn note(runs: &mut BTreeMap<String, Run>, line: &str) -> Option<()> {
    let (head, message) = line.split_once(" message=")?;
    let kinds = ["\"creating instance\" ", "created id=", "loop session.id=", "asking id=per_"];
    let (kind, rest) = kinds.into_iter().find_map(|kind| Some((kind, message.strip_prefix(kind)?)))?;
    let at = DateTime::parse_from_rfc3339(&field(head, "timestamp=")?).ok()?.to_utc();
    let run = runs.entry(field(head, "run=")?).or_default();
    run.last = at;
    match kind {
        "asking id=per_" => run.asked = Some(at),
        "created id=" | "loop session.id=" => {
            run.sessions.entry(rest.split(' ').next()?.to_owned()).or_insert((at, at)).1 = at
        }
        _ => _ = run.began.get_or_insert((at, field(rest, "directory=")?.into())),
    }
    Some(())
}

/// The value after `name`. One with a space is written as a JSON string.
fn field(text: &str, name: &str) -> Option<String> {
    let (_, rest) = text.split_once(name)?;
    match rest.starts_with('"') {
        true => serde_json::Deserializer::from_str(rest).into_iter().next()?.ok(),
        false => rest.split(' ').next().map(str::to_owned),
    }
}
