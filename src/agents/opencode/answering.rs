//! Sends answers and messages through the plugin. OpenCode's own dialog stays open, and the first answer wins.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::database::Database;
use super::decode::{ACCEPTANCE, PLAN_MODE};
use super::{OpenCode, PROFILE, plugin};
use crate::agents::json::Object;
use crate::agents::messaging::PLAN_REJECTION;
use crate::agents::{Contact, Interruption, LiveSession, MaybeDelivered, Messaging, Receipt};
use crate::domain::identity::Host;
use crate::domain::inbox::answer::{Answer, Message, Scope};
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::session::state::Reported;

const BUILD_MODE: &str = "build";

impl Messaging for OpenCode {
    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable> {
        match live.process.host {
            Host::Headless => Some(Unanswerable::Headless),
            _ if live.reported == Reported::Suspended => Some(Unanswerable::Suspended),
            _ => live.socket.is_none().then_some(Unanswerable::Embedded),
        }
    }

    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt> {
        ensure!(!message.is_command(), "OpenCode runs its commands only from its own terminal");
        say(to, &to.live.id, message.text(), None).map(|()| Receipt::Sent)
    }

    fn answer(&self, to: &Contact, decision: &Decision, answer: &Answer) -> Result<Receipt> {
        match (&decision.route, &*decision.request, answer) {
            (Route::Server { thread }, ..) => reply(to, thread, decision, answer),
            (_, Request::Plan(_), Answer::Yes { note, .. }) => {
                let text = format!("{ACCEPTANCE}\n\n{}", note.as_deref().unwrap_or_default());
                say(to, &to.live.id, text.trim(), Some(BUILD_MODE))
            }
            (_, Request::Plan(_), Answer::No { reason }) => {
                say(to, &to.live.id, reason.as_deref().unwrap_or(PLAN_REJECTION), Some(PLAN_MODE))
            }
            _ => bail!("OpenCode takes no such answer"),
        }
        .map(|()| Receipt::Sent)
    }

    /// OpenCode replies once the turn has stopped.
    fn interrupt(&self, to: &Contact) -> Result<Interruption> {
        plugin::command(socket(to)?, "interrupt", &to.live.id, Value::Null).map(|()| Interruption::Stopped)
    }
}

pub fn socket(to: &Contact) -> Result<&Path> {
    ensure!(
        to.live.transcript.is_some(),
        "OpenCode has no session before its first prompt; type that in its terminal"
    );
    to.live.socket.as_deref().with_context(PROFILE.why_unreachable)
}

/// Sends a prompt with the mode and the model of the last one. Without a mode, OpenCode would leave plan mode.
fn say(to: &Contact, session: &str, text: &str, mode: Option<&str>) -> Result<()> {
    let socket = socket(to)?;
    let (_, last) = (Database::in_home(&to.home).last_message(session, "user"))
        .context("the session's mode cannot be read, so nothing was sent")?;
    let last = Object::of(&last);
    let model = last.object("model");
    let mut body = json!({
        "parts": [{"type": "text", "text": text}],
        "agent": mode.unwrap_or(&last.str("agent")),
        "model": {"providerID": model.str("providerID"), "modelID": model.str("modelID")},
    });
    if let Some(variant) = model.string("variant").or(last.string("variant")) {
        body["variant"] = variant.into();
    }
    plugin::command(socket, "prompt", session, body)
}

/// Answers a request of `session`, which may be a subagent. Words that the reply cannot carry follow as a prompt.
fn reply(to: &Contact, session: &str, decision: &Decision, answer: &Answer) -> Result<()> {
    let (body, mode): (Value, _) = match (&*decision.request, answer) {
        (Request::Permission(_), Answer::Yes { scope: Scope::Always, .. }) => {
            (json!({"reply": "always"}), None)
        }
        (Request::Permission(_), Answer::Yes { .. }) => (json!({"reply": "once"}), None),
        (Request::Permission(_), Answer::No { reason: None }) => (json!({"reply": "reject"}), None),
        (Request::Permission(_), Answer::No { reason }) => {
            (json!({"reply": "reject", "message": reason}), None)
        }
        (Request::Questions { .. }, Answer::Choices(choices)) => (json!({"answers": choices}), None),
        // Any answer but `No` approves the plan, so a reason is never sent as the answer.
        (Request::Plan(_), Answer::No { .. }) => (json!({"answers": [["No"]]}), Some(PLAN_MODE)),
        (Request::Plan(_), Answer::Yes { .. }) => (json!({"answers": [["Yes"]]}), Some(BUILD_MODE)),
        _ => bail!("OpenCode takes no such answer"),
    };
    let words = answer.words().filter(|_| body.get("message").is_none());
    plugin::command(socket(to)?, "reply", &decision.reference, body)?;
    words.map_or(Ok(()), |words| say(to, session, words, mode).context(MaybeDelivered))
}
