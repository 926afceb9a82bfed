//! Waits for the answer to one permission request or MCP form, while the agent's own dialog stays usable.

use std::time::Duration;

use chrono::TimeDelta;

use crate::agents::hook::{CallWatcher, Caller, DialogState, HookEvent};
use crate::domain::Time;
use crate::domain::inbox::request::McpForm;
use crate::store::requests::Waiting;
use crate::store::{Folder, Store};
use crate::system::{process, save};

/// An answer from ostler wakes the hook at once. Polling only detects an answer given in the agent's terminal.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(25);
/// The dialog, the registry update and the call's record arrive in any order within this time.
const SETTLE_DELAY: TimeDelta = TimeDelta::seconds(1);
/// The registry can say `busy` for an instant between two dialogs.
const BUSY_DELAY: TimeDelta = TimeDelta::milliseconds(350);
/// If no dialog has appeared within this time, the request is assumed to have none.
const DIALOG_TIMEOUT: TimeDelta = TimeDelta::seconds(10);
/// The longest time that the hook blocks a subagent or a form, whose own dialog is hidden meanwhile.
const HOLD_TIMEOUT: TimeDelta = TimeDelta::minutes(1);

/// Whether a dashboard is running and is not suspended by Ctrl+Z or a signal.
fn can_be_answered(folder: &Folder) -> bool {
    folder.dashboards().any(|dashboard| {
        process::running(dashboard.pid)
            .is_some_and(|running| running.birth() == dashboard.birth && !running.stopped)
    })
}

/// Whether the hook that stored the request is still running. A killed hook leaves its row behind.
pub fn is_waiting(request: &Waiting) -> bool {
    process::is_running(request.pid, request.started)
}

/// The row of a killed hook holds a full command line, and there may be no dashboard to remove it.
pub(super) fn remove_abandoned_requests(store: &mut Store) -> anyhow::Result<()> {
    let rows = store.requests()?;
    rows.iter()
        .filter(|row| !is_waiting(&row.waiting))
        .try_for_each(|row| store.remove_request(row.id).map(drop))
}

pub enum WaitStep {
    Again(Duration),
    /// Holds the text to print, if the user made a decision.
    Exit(Option<String>),
}

pub struct PermissionWait {
    store: Store,
    folder: Folder,
    call_watcher: Box<dyn CallWatcher>,
    payload: String,
    form: Option<McpForm>,
    waiting: Waiting,
    /// The request's row in the store. It is added once the tool call has been found.
    row: Option<i64>,
    dialog_last_up: Option<Time>,
    /// The most similar open call, which is used when no call matches the request.
    fallback_call: Option<String>,
}

impl PermissionWait {
    /// Returns `None` if the hook must not wait.
    pub fn begin(folder: &Folder, text: &str, caller: &Caller, now: Time) -> Option<Self> {
        let (payload, event) = caller.agent.profile().hook?.parse(text)?;
        let call_watcher = payload.watch_call(caller)?;
        let pid = std::process::id();
        let started = process::running(pid)?.birth();
        let waiting = Waiting {
            session: payload.origin().session(),
            pid,
            started,
            calls: Vec::new(),
            hides_dialog: call_watcher.hides_dialog(),
            at: now,
        };
        let mut store = Store::open(folder).ok()?;
        let _ = remove_abandoned_requests(&mut store);
        Some(Self {
            store,
            folder: folder.clone(),
            call_watcher,
            payload: text.to_owned(),
            form: if let HookEvent::Form(form) = event { Some(form) } else { None },
            waiting,
            row: None,
            dialog_last_up: None,
            fallback_call: None,
        })
    }

    pub fn poll(&mut self, now: Time) -> WaitStep {
        let age = now - self.waiting.at;
        let needs_dialog = self.form.as_ref().is_some_and(|form| !form.takes_yes_or_no());
        if self.waiting.hides_dialog && (needs_dialog || !can_be_answered(&self.folder)) {
            // The hook keeps running only to find the call that the dialog will be for.
            self.waiting.calls = self.call_watcher.calls().0;
            return if self.waiting.calls.is_empty() && age < BUSY_DELAY {
                WaitStep::Again(FIRST_POLL_INTERVAL)
            } else {
                self.finish(None, now)
            };
        }
        if let Some(reply) = self.row.and_then(|row| self.store.reply(row).unwrap_or(Some(String::new()))) {
            return self.finish(Some(reply), now);
        }
        if self.follow_calls(age, now).is_err() || self.is_over(age, now) {
            return self.finish(None, now);
        }
        WaitStep::Again(if age < SETTLE_DELAY { FIRST_POLL_INTERVAL } else { POLL_INTERVAL })
    }

    fn follow_calls(&mut self, age: TimeDelta, now: Time) -> anyhow::Result<()> {
        let (mut calls, other) = self.call_watcher.calls();
        // Another hook may have rewritten the tool's input, while the transcript keeps the original.
        if calls.is_empty() && self.row.is_none() && age >= SETTLE_DELAY {
            self.fallback_call.clone_from(&other);
        }
        calls.extend(other.filter(|other| self.fallback_call.as_ref() == Some(other)));
        if calls != self.waiting.calls {
            self.waiting.calls = calls;
            match self.row {
                Some(row) => self.store.set_calls(row, &self.waiting.calls)?,
                None => {
                    self.row = Some(self.store.add_request(&self.waiting, &self.payload)?);
                    self.store.note_hooked(self.call_watcher.agent_pid(), now)?;
                }
            }
        }
        Ok(())
    }

    fn is_over(&mut self, age: TimeDelta, now: Time) -> bool {
        let dialog = self.call_watcher.dialog();
        if dialog == DialogState::Up {
            self.dialog_last_up = Some(now);
        }
        let has_no_call =
            self.waiting.calls.is_empty() && age >= SETTLE_DELAY * if self.row.is_some() { 1 } else { 3 };
        let is_unwanted = match self.dialog_last_up {
            _ if self.waiting.hides_dialog => age >= HOLD_TIMEOUT,
            Some(last) => {
                now - last >= BUSY_DELAY
                    && age >= SETTLE_DELAY
                    && self.call_watcher.dialog() != DialogState::Up
            }
            None => age >= DIALOG_TIMEOUT,
        };
        dialog == DialogState::Gone || has_no_call || is_unwanted
    }

    fn finish(&mut self, reply: Option<String>, now: Time) -> WaitStep {
        // If the removal fails, the row is later recognized as abandoned because its process has exited.
        let last_moment = self.row.and_then(|row| self.store.remove_request(row).ok().flatten());
        let reply = reply.or(last_moment).filter(|reply| !reply.is_empty());
        if let Some(call) =
            self.waiting.calls.first().filter(|_| reply.is_none() && self.waiting.hides_dialog)
        {
            // If this write fails, the inbox has to guess what the dialog is for.
            let _ = match &self.form {
                Some(form) => {
                    let path = self.folder.form(&self.waiting.session, &form.server);
                    save::replace(&path, format!("{call}\n{}", self.payload).as_bytes(), 0o600)
                }
                None => self.store.note_dialog(&self.waiting.session, call, now),
            };
        }
        WaitStep::Exit(reply)
    }
}
