//! Shows when the usage limit that stopped a session resets.

use std::sync::Arc;

use chrono::Local;

use crate::domain::inbox::decision::Kind;
use crate::domain::session::event::Ending;
use crate::domain::session::state::State;
use crate::domain::session::usage_limit::UsageLimit;
use crate::domain::snapshot::Snapshot;
use crate::engine::Context;

pub fn add_to(cx: &Context, snapshot: &mut Snapshot) {
    let Snapshot { sessions, decisions, quotas, .. } = snapshot;
    for session in sessions.iter_mut().filter(|session| session.status.state == State::Failed) {
        let (Some(Ending::Failed(failure)), Some(tracked)) =
            (&session.last_turn, cx.sessions.get(&session.key))
        else {
            continue;
        };
        let Some(failed) = tracked.sources().transcript().turn_changed else { continue };
        let quota = quotas.iter().find(|quota| quota.home == session.key.home);
        let windows = quota.map_or(&[][..], |quota| &quota.windows);
        session.usage_limit = UsageLimit::of_failure(failure, &failed.with_timezone(&Local), windows);
        let card = decisions.iter_mut().find(|one| one.session == session.key && one.kind() == Kind::Failure);
        if let (Some(limit), Some(card)) = (session.usage_limit, card) {
            Arc::make_mut(card).summary = limit.describe(&cx.now.with_timezone(&Local));
        }
    }
}
