//! Handles identical tool calls. Their hooks look the same, so an answer may reach a duplicate of the intended call.

use std::iter::successors;

use super::pending::is_answered;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{Decision, DecisionId};
use crate::domain::snapshot::Snapshot;
use crate::engine::Context;
use crate::store::answers::StoredAnswer;
use crate::store::requests::RequestRow;

/// Returns the open, unanswered calls that any hook confuses with this one. Its own hook may not know them yet.
pub fn duplicates_of(cx: &Context, decision: &Decision, snapshot: &Snapshot) -> Vec<String> {
    let session = decision.session.stored();
    let (answers, hooks) = (cx.store.read(|store| store.answers(&session)), cx.live_hooks());
    let asks_otherwise = |call: &String| {
        let mut own = snapshot.decisions.iter().filter(|other| other.session == decision.session);
        own.any(|other| other.reference == *call && other.request != decision.request)
    };
    let open = cx.sessions.get(&decision.session).map(|tracked| tracked.sources().open_calls());
    let is_open = |call: &String| open.iter().flatten().any(|open| open.call.id == *call);
    let own = hooks.iter().map(|row| &row.waiting).filter(|hook| hook.session == session);
    let confused = own.filter(|hook| hook.calls.contains(&decision.reference)).flat_map(|hook| &hook.calls);
    let mut duplicates = Vec::new();
    for call in confused.filter(|call| **call != decision.reference) {
        // If the engine does not track these calls, trust the hook's list.
        let waits = (is_open(call) || !is_open(&decision.reference)) && !is_answered(&answers, call);
        if waits && !asks_otherwise(call) && !duplicates.contains(call) {
            duplicates.push(call.clone());
        }
    }
    duplicates
}

/// Reassigns an answer to a duplicate that ended unanswered, if a hook still waits for the answered call.
pub fn follow_duplicates(cx: &mut Context, key: &SessionKey, hooks: &[RequestRow]) {
    let name = key.stored();
    let hooks: Vec<_> = hooks.iter().filter(|row| !row.has_reply && row.waiting.session == name).collect();
    let Some(tracked) = cx.sessions.get(key).filter(|_| !hooks.is_empty()) else { return };
    let (sources, mut answers) = (tracked.sources(), cx.store.read(|store| store.answers(&name)));
    let open = sources.open_calls();
    let is_open = |call: &String| open.iter().any(|open| open.call.id == *call);
    for at in 0..answers.len() {
        let StoredAnswer { number, reference, duplicates, .. } = &answers[at];
        let still_waits = sources.is_whole()
            && is_open(reference)
            && hooks.iter().any(|row| row.waiting.calls.contains(reference));
        let has_ended_unanswered = |duplicate: &&String| {
            !is_open(duplicate)
                && !sources.was_answered_in_terminal(duplicate)
                && !is_answered(&answers, duplicate)
        };
        if still_waits
            && let Some(settled) = duplicates.iter().find(has_ended_unanswered)
            && cx.store.write_if_healthy(|store| store.reassign(*number, settled)).is_some()
        {
            answers[at].reference = settled.clone();
        }
    }
}

/// Gives the remaining call the decision id of the duplicate that used its answer, so that no id is answered twice.
pub fn with_unanswered_id(decision: Decision, answers: &[StoredAnswer]) -> Decision {
    let next = |id: &DecisionId| {
        let given = answers.iter().find(|given| given.decision == *id)?;
        Some(DecisionId::derive(&decision.session, decision.kind(), &given.reference))
    };
    let id = successors(Some(decision.id.clone()), next).take(answers.len() + 1).last();
    Decision { id: id.unwrap_or(decision.id), ..decision }
}
