//! Reports a session as blocked by a dialog that ostler cannot read, unless the user is using its pane.

use std::sync::Arc;

use chrono::TimeDelta;

use super::pending::{Inbox, millis};
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::snapshot::Snapshot;
use crate::engine::sessions::user_location::UserLocation;
use crate::engine::{Context, Effect};

pub fn check_dialog_panes(cx: &mut Context, effects: &mut Vec<Effect>) {
    let with_dialog = cx.sessions.iter().filter(|(_, tracked)| tracked.has_dialog());
    for session in with_dialog.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
        cx.locate_user(&session, effects);
    }
}

/// Lets an agent show the dialog that a hook hides, once the user looks at its pane.
pub fn release_held_dialogs(cx: &mut Context, snapshot: &Snapshot, effects: &mut Vec<Effect>) {
    for held in snapshot.decisions.iter().filter(|decision| decision.hides_dialog()) {
        effects.push(Effect::WakeAt(cx.now + TimeDelta::seconds(1)));
        if cx.locate_user(&held.session, effects).is_some_and(UserLocation::is_looking) {
            // If this fails, the hook still times out within a minute.
            let _ = cx.hand_back(held);
        }
    }
}

impl Inbox<'_> {
    pub(crate) fn unreadable_dialog(&self) -> Option<Decision> {
        let since = self.session.status.since;
        let reference = format!("dialog {}", millis(since));
        let request = Arc::new(Request::Dialog { question: self.sources.transcript().question() });
        let (location, _) = self.cx.sessions.get(&self.session.key)?.user.last?;
        (location != UserLocation::InPane)
            .then(|| self.new_decision(&reference, request, since, Route::Closed(Unanswerable::Dialog)))
    }
}
