//! Shows when a session will wake itself. Until then its work is not finished.

use chrono::{Local, TimeDelta};

use crate::domain::inbox::decision::{Kind, Urgency};
use crate::domain::session::event::Ending;
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::engine::Context;

/// A wakeup that is this late is assumed to be cancelled, which the user can do without leaving a record.
const TIMEOUT: TimeDelta = TimeDelta::minutes(2);

/// A turn that asks something, or makes a false claim, stays in the inbox and in its row.
pub fn add_wakeups(cx: &Context, snapshot: &mut Snapshot) {
    let Snapshot { sessions, decisions, .. } = snapshot;
    for session in sessions {
        let Some(tracked) = cx.sessions.get(&session.key).filter(|_| {
            session.status.state == State::Idle { asks: false } && session.last_turn == Some(Ending::Finished)
        }) else {
            continue;
        };
        let transcript = tracked.sources().transcript();
        let Some((due, scheduled)) = transcript.wakeup else { continue };
        let is_pending = scheduled >= tracked.live().process.started
            && transcript.turn_changed < Some(due)
            && cx.now < due + TIMEOUT;
        let turn = decisions.iter().position(|one| one.session == session.key && one.kind() == Kind::Turn);
        if is_pending && turn.is_none_or(|index| decisions[index].urgency() == Urgency::Informational) {
            turn.map(|index| decisions.remove(index));
            let wakes = format!("wakes at {}", due.with_timezone(&Local).format("%H:%M"));
            let activity = &mut session.status.activity;
            *activity = Some(activity.iter().fold(wakes, |wakes, said| format!("{wakes} · {said}")));
        }
    }
}
