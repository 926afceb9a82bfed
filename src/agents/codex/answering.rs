//! Sends an answer or a message to Codex's daemon, over a separate connection.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::decode::{ACCEPTANCE, REPLY_TAG};
use super::rpc::Connection;
use super::{Codex, PROFILE, find_pane, plan_dialog, requests, tools};
use crate::agents::json::Object;
use crate::agents::messaging::PLAN_REJECTION;
use crate::agents::{Contact, Interruption, LiveSession, MaybeDelivered, Messaging, Receipt};
use crate::domain::identity::Host;
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Route, Unanswerable};
use crate::domain::inbox::request::{Act, Permission, Request};
use crate::terminals::{self, Pane};

/// How long to wait for the daemon to resend a pending request, or to confirm that it is resolved.
const TIMEOUT: Duration = Duration::from_secs(2);
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(30);

impl Messaging for Codex {
    fn request(&self, record: &Object<'_>, _: &str) -> Option<Request> {
        let call = record.object("payload");
        match &*call.str("name") {
            "request_user_input" => Some(requests::questions(&Object::of(&call.str("arguments")))),
            _ => Some(Request::Permission(Permission {
                act: Act::Run(tools::command(&call)?),
                details: Vec::new(),
                always: Vec::new(),
            })),
        }
    }

    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable> {
        match live.process.host {
            Host::Daemon => None,
            Host::Headless => Some(Unanswerable::Headless),
            _ => Some(Unanswerable::Embedded),
        }
    }

    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt> {
        ensure!(!message.is_command(), "Codex runs its commands only from its own terminal");
        say(&mut Connection::to_daemon(&to.home)?, &to.live.id, message.text())
    }

    fn answer(&self, to: &Contact, decision: &Decision, answer: &Answer) -> Result<Receipt> {
        let mut connection = Connection::to_daemon(&to.home)?;
        match (&decision.route, &*decision.request, answer) {
            (Route::Server { thread }, ..) => resolve(&mut connection, thread, decision, answer),
            (_, Request::Plan(_), Answer::Yes { note, .. }) => {
                let text = format!("{ACCEPTANCE}\n\n{}", note.as_deref().unwrap_or_default());
                settle_plan(&mut connection, to, text.trim(), "default")
            }
            (_, Request::Plan(_), Answer::No { reason }) => {
                settle_plan(&mut connection, to, reason.as_deref().unwrap_or(PLAN_REJECTION), "plan")
            }
            (_, Request::Questions { questions, .. }, Answer::Choices(choices)) => {
                let replies = questions.iter().zip(choices).map(|(question, chosen)| {
                json!({"questionItemId": question.key, "question": question.text, "answer": chosen.join(", ")})
            });
                say(
                    &mut connection,
                    &to.live.id,
                    &format!("<{REPLY_TAG}>\n{}\n</{REPLY_TAG}>", Value::from_iter(replies)),
                )
            }
            _ => bail!("Codex takes no such answer"),
        }
    }

    fn interrupt(&self, to: &Contact) -> Result<Interruption> {
        let (mut connection, thread) = (Connection::to_daemon(&to.home)?, &to.live.id);
        let turn = connection.running_turn(thread)?.context("its turn has already ended")?;
        connection
            .call("turn/interrupt", json!({"threadId": thread, "turnId": turn}))
            .context(MaybeDelivered)??;
        wait_for_end(&mut connection, thread, &turn).context(MaybeDelivered)?;
        Ok(Interruption::Stopped)
    }

    fn may_show_plan_dialog(&self, to: &Contact) -> bool {
        plan_dialog::may_be_open(to, &find_pane::clients(to))
    }

    fn pane(&self, to: &Contact) -> Option<Box<dyn Pane>> {
        terminals::pane_of(if to.live.process.host == Host::Daemon {
            find_pane::client(to, &find_pane::clients(to), false)
        } else {
            to.live.process.pid
        }?)
        .ok()
    }

    fn terminal_process(&self, to: &Contact) -> Result<u32> {
        let is_on_daemon = to.live.process.host == Host::Daemon;
        let client = is_on_daemon.then(|| find_pane::client(to, &find_pane::clients(to), true));
        client.flatten().map_or_else(|| to.process_in_terminal(), Ok)
    }

    fn attach(&self, to: &Contact) -> Option<Vec<OsString>> {
        let folder = to.live.cwd.as_ref()?.to_str()?;
        (to.live.process.host == Host::Daemon).then(|| {
            to.at_home(PROFILE.home_variable, &["codex", "resume", "--cd", folder, "--", &to.live.id])
        })
    }
}

fn wait_for_end(connection: &mut Connection, thread: &str, turn: &str) -> Result<()> {
    let deadline = Instant::now() + INTERRUPT_TIMEOUT;
    while connection.running_turn(thread)?.as_deref() == Some(turn) {
        ensure!(Instant::now() < deadline, "Codex still runs the turn");
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn input(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// Sends `text` to the running turn, or starts a new turn with it.
fn say(connection: &mut Connection, thread: &str, text: &str) -> Result<Receipt> {
    if let Some(turn) = connection.running_turn(thread)?
        && steer(connection, thread, &turn, text)?
    {
        return Ok(Receipt::Queued);
    }
    connection
        .call("turn/start", json!({"threadId": thread, "input": input(text)}))
        .context(MaybeDelivered)??;
    Ok(Receipt::Sent)
}

/// Adds `text` to a turn. Returns whether the turn was still running.
fn steer(connection: &mut Connection, thread: &str, turn: &str, text: &str) -> Result<bool> {
    let params = json!({"threadId": thread, "expectedTurnId": turn, "input": input(text)});
    Ok(connection.call("turn/steer", params).context(MaybeDelivered)?.is_ok())
}

fn settle_plan(connection: &mut Connection, to: &Contact, text: &str, mode: &str) -> Result<Receipt> {
    let id = &to.live.id;
    // Close the dialog before reading the thread, since the user may have answered in the dialog meanwhile.
    let is_closed = plan_dialog::close(to);
    let reply = connection.call("thread/read", json!({"threadId": id}))??;
    let thread = Object::of(&reply).object("thread");
    ensure!(
        thread.object("status").str("type") == "idle",
        "the request was answered in the agent's terminal"
    );
    let settings = json!({"model": thread.str("model"), "reasoning_effort": thread.string("reasoningEffort"), "developer_instructions": null});
    let params = json!({"threadId": id, "input": input(text), "collaborationMode": {"mode": mode, "settings": settings}});
    connection.call("turn/start", params).context(MaybeDelivered)??;
    Ok(if is_closed { Receipt::Sent } else { Receipt::DialogLeftOpen })
}

/// Answers a request. Subscribing to the thread makes the daemon resend the request, if it is still pending.
fn resolve(
    connection: &mut Connection,
    thread: &str,
    decision: &Decision,
    answer: &Answer,
) -> Result<Receipt> {
    connection.call("thread/resume", json!({"threadId": thread, "excludeTurns": true}))??;
    let is_ours = |message: &Object<'_>| {
        message.object("params").str("threadId") == thread
            && requests::reference(message).as_ref() == Some(&decision.reference)
    };
    let text =
        connection.wait_for(TIMEOUT, is_ours)?.context("the request was answered in the agent's terminal")?;
    let message = Object::of(&text);
    let result =
        requests::result(&message, &decision.request, answer).context("Codex takes no such answer")?;
    // A result cannot carry the user's note. The note is sent first, so that the model's next call includes it.
    if let Some(words) = answer.words() {
        let is_running = steer(connection, thread, &message.object("params").str("turnId"), words)?;
        ensure!(is_running, "the session's turn takes no words now; answer without them");
    }
    let id: Value = serde_json::from_str(message.get("id").raw())?;
    connection.send(&json!({"id": id, "result": result})).context(MaybeDelivered)?;
    let is_resolution = |notice: &Object<'_>| {
        notice.str("method") == "serverRequest/resolved"
            && notice.object("params").get("requestId").raw() == message.get("id").raw()
    };
    connection.wait_for(TIMEOUT, is_resolution).context(MaybeDelivered)?;
    Ok(Receipt::Sent)
}
