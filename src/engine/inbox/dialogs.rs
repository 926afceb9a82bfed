//! Reports a session as blocked by a dialog that ostler cannot read, unless the user is using its pane.

use std::sync::Arc;

use chrono::TimeDelta;

use super::pending::Inbox;
use crate::agents::vendor;
use crate::domain::Time;
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::session::state::{Reported, Wait};
use crate::engine::Context;
use crate::engine::sessions::tracked::UserLocation;

/// How often the terminal is asked about a pane while its dialog is open.
const CHECK_INTERVAL: TimeDelta = TimeDelta::milliseconds(900);

pub fn check_dialog_panes(cx: &mut Context) {
    let is_due = |checked: Option<(UserLocation, Time)>| {
        checked.is_none_or(|(_, at)| (cx.now - at).abs() >= CHECK_INTERVAL)
    };
    let mut due = Vec::new();
    for (key, tracked) in &mut cx.sessions {
        if tracked.live().reported != Reported::Waiting(Wait::Dialog) {
            tracked.user_location = None;
        } else if is_due(tracked.user_location) {
            due.push(key.clone());
        }
    }
    for key in due {
        let user_location = match cx.contact(&key).ok().and_then(|to| vendor(key.home.agent).pane(&to)) {
            Some(pane) if pane.is_in_use(cx.now.into()) => UserLocation::InPane,
            Some(_) => UserLocation::Elsewhere,
            None => UserLocation::Unknown,
        };
        cx.sessions.entry(key).and_modify(|tracked| tracked.user_location = Some((user_location, cx.now)));
    }
}

impl Inbox<'_> {
    pub(crate) fn unreadable_dialog(&self) -> Option<Decision> {
        let since = self.session.status.since;
        let reference = format!("dialog {}", since.map_or(0, |since| since.timestamp_millis()));
        let request = Arc::new(Request::Dialog { question: self.sources.transcript().question() });
        (self.cx.user_location(&self.session.key) != Some(UserLocation::InPane))
            .then(|| self.new_decision(&reference, request, since, Route::Closed(Unanswerable::Dialog)))
    }
}
