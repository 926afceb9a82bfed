//! Requests a handoff note, and repeats it to the agent after a compaction. The engine does this where no hook runs.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agents::hook::{Caller, Payload};
use crate::config::for_hook::ForHook;
use crate::domain::handoff::{self, Handoff, Occasion};
use crate::domain::identity::{Agent, stored_name};
use crate::domain::plan::{PlanStatus, last_agreed};
use crate::domain::session::context::Context;
use crate::domain::session::transcript::Transcript;
use crate::plan::drift;
use crate::store::{Folder, Store};
use crate::system::clock;
use crate::system::{files, save};

/// How long to wait for the last records before a compaction to reach the transcript.
const RECORD_TIMEOUT: Duration = Duration::from_millis(400);

/// The name of the one-time claim that allows only one request between two compactions.
pub fn request_claim_name(session: &str, compactions: u32) -> String {
    format!("handoff {session} {compactions}")
}

/// Whether the note was written since the last compaction, and at most a fifth of the compaction threshold ago.
pub fn is_fresh(handoff: &Handoff, context: &Context) -> bool {
    handoff.compactions_since == 0 && handoff.tokens_old <= context.compacts_at.unwrap_or(context.window) / 5
}

/// Returns the prompt that requests a note. Also creates the note's folder, with a `.gitignore` that ignores it.
pub fn request(project: &Path, session: &str) -> io::Result<String> {
    let (file, folder) = (handoff::usual_file(project, session), project.join(handoff::FOLDER));
    let made =
        fs::create_dir(&folder).and_then(|()| File::create_new(folder.join(".gitignore"))?.write_all(b"*\n"));
    made.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
    Ok(handoff::request(&file))
}

fn read_transcript(payload: &dyn Payload) -> Option<Transcript> {
    let mut fold = payload.origin().fold();
    fold.read(u64::MAX).ok().map(|_| fold.transcript)
}

pub(super) fn ask_if_due(
    folder: &Folder,
    config: &ForHook,
    payload: &dyn Payload,
    caller: &Caller,
) -> Option<String> {
    let context = (config.handoffs.is_automatic && !payload.origin().is_subagent)
        .then(|| payload.context(caller, &config.windows))??;
    let transcript = (context.compacts_at.is_some() && context.is_near_limit(config.handoffs.due_at))
        .then(|| read_transcript(payload))??;
    let is_due = !transcript.handoff.as_ref().is_some_and(|handoff| is_fresh(handoff, &context));
    let words = is_due.then(|| request(transcript.project.as_deref()?, &payload.origin().id).ok())??;
    Store::open(folder)
        .ok()?
        .claim_once(
            &request_claim_name(&payload.origin().session(), transcript.usage.compactions),
            clock::now(),
        )
        .ok()?
        .then_some(words)
}

pub(super) fn after_compaction(
    folder: &Folder,
    store: Option<&Store>,
    payload: &dyn Payload,
) -> Option<String> {
    std::thread::sleep(RECORD_TIMEOUT);
    recall(
        Occasion::Compaction,
        (payload.origin().agent, &payload.origin().id),
        &read_transcript(payload)?,
        folder,
        store,
    )
}

/// A message with the note's current text, the approved plan and the rulings. `None` if there are none of these.
pub fn recall(
    occasion: Occasion<'_>,
    session: (Agent, &str),
    transcript: &Transcript,
    folder: &Folder,
    store: Option<&Store>,
) -> Option<String> {
    let note = transcript
        .handoff
        .as_ref()
        .and_then(|handoff| Some((handoff, files::read_text(&handoff.file).ok()?)));
    let plan = approved_plan(session, transcript, folder, store);
    handoff::recall(
        occasion,
        note.as_ref().map(|(handoff, text)| (*handoff, &**text)),
        plan.as_deref(),
        &super::checkpoints::rulings_of(store, &stored_name(session.0, session.1), transcript),
    )
}

/// The path of the plan's own file or, if that is missing or has drifted, of a copy of the approved text.
fn approved_plan(
    (agent, id): (Agent, &str),
    transcript: &Transcript,
    folder: &Folder,
    store: Option<&Store>,
) -> Option<PathBuf> {
    let plans: Vec<_> = transcript.works.plans().cloned().collect();
    let plan = plans.get(last_agreed(&plans)?).filter(|plan| plan.is_in_force())?;
    let locked_in = |id: &str| store?.locked_text(&stored_name(agent, id), &plan.reference).ok()?;
    let Some(approved) = locked_in(id).or_else(|| locked_in(plan.origin.as_deref()?)) else {
        return plan.file.clone().filter(|_| plan.status == PlanStatus::Approved);
    };
    let is_as_approved =
        |file: &PathBuf| files::read_text(file).is_ok_and(|text| !drift::differs(&approved, &text));
    let copy = folder.approved_plan(&stored_name(agent, id));
    plan.file
        .clone()
        .filter(is_as_approved)
        .or_else(|| save::replace(&copy, approved.as_bytes(), 0o600).ok().map(|()| copy))
}
