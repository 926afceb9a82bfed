//! Lists the MCP forms that are open in an agent's own dialog. The transcript has no record of them.

use chrono::TimeDelta;

use super::pending::Inbox;
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::session::state::{Reported, Wait};
use crate::system::files;

/// The agent opens its dialog within this time after the hook has saved the form.
const DIALOG_DELAY: TimeDelta = TimeDelta::seconds(3);

impl Inbox<'_> {
    pub(super) fn open_forms(&mut self) -> Vec<Decision> {
        if self.sources.live.reported != Reported::Waiting(Wait::Question) {
            return Vec::new();
        }
        // A form that its server withdrew leaves its file behind.
        let calls = self.sources.open_calls().into_iter().filter_map(|open| open.mark.at);
        let earliest = calls.chain(self.session.status.since.map(|since| since - DIALOG_DELAY)).min();
        let mut found = Vec::new();
        for path in self.cx.store.folder.forms(&self.session.key.stored()) {
            let saved = files::modified(&path);
            let text = files::read_text(&path).unwrap_or_default();
            let Some((reference, payload)) = text.split_once('\n').filter(|_| saved >= earliest) else {
                continue;
            };
            let read = || Some(self.session.key.home.agent.profile().hook?.parse(payload)?.0.request().0);
            let Some(request) = self.cache.request(reference.to_owned(), read) else { continue };
            let why = match &*request {
                Request::McpForm(form) if form.takes_yes_or_no() => Unanswerable::NoHook,
                _ => Unanswerable::Unsupported,
            };
            found.push(self.new_decision(reference, request, saved, Route::Closed(why)));
        }
        found
    }
}
