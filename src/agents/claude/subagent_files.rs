//! Finds the transcripts of a session's subagents. Each is `agent-ID.jsonl`, beside an `agent-ID.meta.json`.

use std::path::{Path, PathBuf};

use super::{teams, workflows};
use crate::agents::is_plain_id;
use crate::agents::json::Object;
use crate::domain::file_kinds::name_of;
use crate::domain::session::transcript::RunningSubagent;
use crate::system::files;

const FOLDER: &str = "subagents";
const META: &str = "meta.json";

pub fn folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join(FOLDER)
}

pub fn of_running(transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
    let path = match &subagent.id {
        Some(id) if teams::is_teammate(id) => teams::transcript(transcript, id, subagent.began)?,
        Some(id) => is_plain_id(id).then(|| with_id(transcript, id))?,
        // A subagent in the foreground gives its id only when it ends.
        None => described(transcript, |meta| meta.str("toolUseId") == subagent.subagent.call).pop()?,
    };
    files::exists(&path).then_some(path)
}

/// Where the agent with this id writes. Its description exists before its transcript does.
pub fn with_id(transcript: &Path, id: &str) -> PathBuf {
    let name = format!("agent-{id}.jsonl");
    let has_begun = |path: &PathBuf| path.exists() || path.with_extension(META).exists();
    let in_workflow = || workflow_runs(transcript).into_iter().map(|run| run.join(&name)).find(has_begun);
    let usual = folder(transcript).join(&name);
    if has_begun(&usual) { usual } else { in_workflow().unwrap_or(usual) }
}

pub fn is_in_workflow(subagent: &Path) -> bool {
    subagent
        .ancestors()
        .nth(2)
        .is_some_and(|folder| folder.ends_with(Path::new(FOLDER).join(workflows::FOLDER)))
}

/// The transcripts of the session's own subagents whose description is wanted.
pub fn described(transcript: &Path, is_wanted: impl Fn(&Object<'_>) -> bool) -> Vec<PathBuf> {
    let wanted = |meta: PathBuf| {
        let path = PathBuf::from(format!("{}jsonl", meta.to_str()?.strip_suffix(META)?));
        is_wanted(&Object::of(&files::read_text(&meta).ok()?)).then_some(path)
    };
    files::entries(&folder(transcript)).into_iter().filter_map(wanted).collect()
}

pub fn all(transcript: &Path) -> Vec<PathBuf> {
    let mut paths = files::entries(&folder(transcript));
    if paths.iter().any(|path| path.ends_with(workflows::FOLDER)) {
        paths.extend(workflow_runs(transcript).iter().flat_map(|run| files::entries(run)));
    }
    paths.retain(|path| name_of(path).starts_with("agent-") && name_of(path).ends_with(".jsonl"));
    paths
}

/// The id of the session that a subagent's or a teammate's transcript belongs to.
pub fn parent_of(transcript: &Path) -> Option<String> {
    let folder = transcript.ancestors().nth(if is_in_workflow(transcript) { 3 } else { 1 })?;
    if folder.ends_with(FOLDER) { folder.parent().map(name_of) } else { teams::lead_of(transcript) }
}

fn workflow_runs(transcript: &Path) -> Vec<PathBuf> {
    files::entries(&folder(transcript).join(workflows::FOLDER))
}
