//! Tells a rollout's own records from those that it copied from its parent.
//!
//! A subagent's rollout may begin with a copy of its parent's, and so does a fork's in older versions. The copy
//! starts with the parent's `session_meta`, and its records carry the time of the copying.

use std::collections::HashSet;
use std::path::Path;

use super::rollouts;
use crate::agents::json::Object;
use crate::domain::Time;
use crate::system::files::MB;
use crate::system::tail::{self, Piece, Reached, Tail};

/// The event of this type that a record holds.
fn event<'a>(record: &'a Object<'_>, kind: &str) -> Option<Object<'a>> {
    let event = (record.str("type") == "event_msg").then(|| record.object("payload"));
    event.filter(|event| event.str("type") == kind)
}

/// When the turn that this record starts was created. A turn that is older than its thread is a copy.
pub fn turn_created(record: &Object<'_>) -> Option<Option<Time>> {
    event(record, "task_started").map(|started| rollouts::created(&started.str("turn_id")))
}

/// The thread's running total of tokens, and the usage of its last reply.
pub fn token_count<'a>(record: &'a Object<'_>) -> Option<(u64, Object<'a>)> {
    let info = event(record, "token_count")?.object("info");
    Some((info.object("total_token_usage").get("total_tokens").count()?, info.object("last_token_usage")))
}

/// The length of the part of a rollout whose tokens and calls are its parent's.
pub fn length(rollout: &Path) -> u64 {
    let Some((created, parent)) = origin(rollout) else { return 0 };
    let anywhere = || rollouts::anywhere(&rollouts::sessions_folder(rollout)?, &parent);
    created
        .and_then(|created| by_turns(rollout, created))
        .or_else(|| Some(by_totals(rollout, &rollouts::related(rollout, &parent).or_else(anywhere)?)))
        .unwrap_or(0)
}

/// When the thread was created, and its parent's id, if the rollout begins with a copy.
fn origin(rollout: &Path) -> Option<(Option<Time>, String)> {
    let first = String::from_utf8(tail::line_at(rollout, 0).ok()?).ok()?;
    let meta = Object::leading(&first).object("payload");
    let parent = meta.string("forked_from_id").filter(|_| !meta.get("history_base").exists())?;
    Some((rollouts::created(&meta.str("id")), parent))
}

/// `None` if no turn has an id that tells its time.
fn by_turns(rollout: &Path, created: Time) -> Option<u64> {
    let (mut latest_turn, mut copied_total, mut own_start) = (None, None, None);
    let end = read_while(rollout, |record, offset| {
        latest_turn = turn_created(record).flatten().or(latest_turn);
        let total = token_count(record).map(|(total, _)| total);
        if latest_turn < Some(created) {
            copied_total = total.or(copied_total);
            return true;
        }
        own_start.get_or_insert(offset);
        // The first turn may begin by repeating the parent's last count.
        if total.is_some() && total == copied_total {
            own_start = None;
        }
        total.is_none() || total == copied_total
    });
    latest_turn.map(|_| own_start.unwrap_or(end))
}

/// The copy is taken to end after the last running total that the parent has too.
fn by_totals(rollout: &Path, parent: &Path) -> u64 {
    let (mut parents, mut length) = (HashSet::new(), 0);
    read_while(parent, |record, _| {
        parents.extend(token_count(record).map(|(total, _)| total));
        true
    });
    read_while(rollout, |record, offset| match token_count(record) {
        Some((total, _)) if parents.contains(&total) => {
            length = offset + 1;
            true
        }
        count => count.is_none(),
    });
    length
}

/// Gives `each` the records and their offsets until it returns false. Returns the end of the last line that was read.
fn read_while(rollout: &Path, mut each: impl FnMut(&Object<'_>, u64) -> bool) -> u64 {
    let (mut tail, mut goes_on) = (Tail::new(rollout), true);
    loop {
        let reached = tail.read(MB, |piece| {
            if let (true, Piece::Line { offset, bytes, .. }) = (goes_on, piece) {
                goes_on = each(&Object::leading(str::from_utf8(bytes).unwrap_or_default()), offset);
            }
        });
        if !goes_on || !matches!(reached, Ok(Reached::Budget)) {
            return tail.unfinished().0;
        }
    }
}
