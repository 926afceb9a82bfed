//! The log of answers. The store keeps no command arguments, so the timeline rereads them from the transcript.

use crate::domain::inbox::decision::{Decision, Kind};
use crate::engine::Context;
use crate::engine::alerts::redaction;
use crate::store::answers::{AnswerEntry, CallLocation};
use crate::text::redact;

/// Builds the redacted log entry for an answer that the screen shows as `description`.
pub fn log_entry(cx: &Context, decision: &Decision, description: &str) -> AnswerEntry {
    let subject = format!(": {}", decision.request.summary());
    let Some((verb, words)) =
        description.split_once(&subject).filter(|_| decision.kind() == Kind::Permission)
    else {
        return AnswerEntry { description: redact::prose(description), call: None };
    };
    let stand_in = redaction::summary(decision);
    let description = format!("{verb}: {stand_in}{}", redact::prose(words));
    let is_shortened = stand_in != decision.request.summary();
    AnswerEntry { description, call: is_shortened.then(|| locate_call(cx, decision, stand_in)).flatten() }
}

/// Finds the decision's call in the transcript. Codex's requests lack call ids, so an equal label also matches.
fn locate_call(cx: &Context, decision: &Decision, stand_in: String) -> Option<CallLocation> {
    let sources = cx.sessions.get(&decision.session)?.sources();
    let calls = sources.open_calls();
    let open = calls
        .iter()
        .find(|open| open.call.id == decision.reference)
        .or_else(|| calls.iter().find(|open| open.call.label == decision.summary))?;
    let transcript = sources.path_of(open.subagent)?.to_str()?.to_owned();
    Some(CallLocation { transcript, offset: open.mark.offset, id: open.call.id.clone(), stand_in })
}
