//! Interrupts a turn, once: a second Esc would open a menu or clear the user's draft.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use chrono::TimeDelta;

use super::commands::{ensure_no_dialog, ensure_takes_more};
use super::queues::recipient;
use super::reports::{Entry, Form, Progress, Report};
use super::{Steering, Task, stored};
use crate::agents::{Contact, Interruption, MaybeDelivered, vendor};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::Route;
use crate::domain::session::Session;
use crate::domain::session::queue::{DEMO_INTERRUPT, MessageId, QueuedMessage, Timing};
use crate::domain::session::state::{Reported, State};
use crate::engine::inbox::message_route;
use crate::engine::inbox::unsent_messages::add_to_draft;
use crate::engine::{self, Context, Effect};
use crate::protocol::{Failure, FailureKind, Outcome, RequestId};
use crate::system::save;

/// For this long after an interrupt that the agent has not confirmed, another is refused.
const COOLDOWN: TimeDelta = TimeDelta::seconds(5);
/// An agent takes two Esc keys that are this far apart as separate.
const ESCAPE_GAP: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Request {
    id: Option<RequestId>,
    session: SessionKey,
    title: String,
    /// The message that follows the interrupt. It waits in the queue meanwhile.
    message: Option<MessageId>,
}

pub struct Interrupt {
    pub request: Request,
    to: Contact,
}

impl Steering {
    pub(super) fn interrupt(
        &mut self,
        cx: &mut Context,
        key: &SessionKey,
        message: Option<Message>,
    ) -> Result<Vec<Effect>> {
        let snapshot = cx.snapshot();
        let session = snapshot.session(key).context("the session has ended")?;
        let (to, title) = (cx.contact(key)?, session.title());
        if let Err(error) = self.ensure_interruptible(cx, session, &to) {
            return Err(refusal(cx, key, &title, &error.into(), message.as_ref().map(Message::text)).into());
        }
        let queued = match message {
            Some(message) => {
                ensure_takes_more(cx, session)?;
                let recipients = [(recipient(session), Timing::AfterInterrupt)];
                cx.store.write(|store| store.enqueue(message.text(), &recipients, cx.now))?.pop()
            }
            None => None,
        };
        self.interrupting.insert(key.clone());
        let request = Request { id: cx.request, session: key.clone(), title, message: queued };
        Ok(vec![cx.job(engine::Task::Steer(Task::Interrupt(Box::new(Interrupt { request, to }))))])
    }

    fn ensure_interruptible(&self, cx: &Context, session: &Session, to: &Contact) -> Result<()> {
        ensure!(!self.interrupting.contains(&session.key), "it is being interrupted already");
        ensure_no_dialog(session)?;
        ensure!(session.status.state == State::Working, "no turn is running in it");
        let agent = session.key.home.agent;
        if let Route::Closed(why) = message_route(&cx.config, agent, &to.live) {
            bail!(why.explain(agent));
        }
        let has_only_subagents = session.last_turn.is_some() && !session.subagents.is_empty();
        ensure!(
            !has_only_subagents && to.live.reported != Reported::Background,
            Failure::refused("its turn has ended, and only work in the background runs")
                .hint("ask the agent to stop that, or stop the session")
        );
        Ok(())
    }

    pub(super) fn on_interrupted(
        &mut self,
        cx: &mut Context,
        request: Request,
        result: Result<Interruption, Failure>,
    ) -> Option<Effect> {
        let Request { id, session, title, message } = request;
        self.interrupting.remove(&session);
        let message = message.and_then(|id| stored(cx, id));
        let reply = match (result, message) {
            (Ok(Interruption::Stopped), None) => Ok(Outcome::Done(format!("{title}: interrupted"))),
            (Ok(Interruption::PromptReturned), None) => {
                Ok(Outcome::Done(format!("{title}: interrupted; your prompt is back in its input box")))
            }
            (Ok(how), Some(message)) => {
                let urgent = QueuedMessage { timing: Timing::Now { asked: cx.now }, ..message.clone() };
                // The report tells of a failure of the store.
                let _ = cx.store.write(|store| store.change_queued(&message, Some(&urgent)));
                let form = Form::One(match how {
                    Interruption::Stopped => "interrupted; ",
                    Interruption::PromptReturned => {
                        "interrupted; your earlier prompt is back in its input box; "
                    }
                });
                let entries = vec![Entry { session, title, progress: Progress::Pending(message.id) }];
                self.reports.push(Report { request: id, form, entries, began: cx.now });
                return None;
            }
            (Err(failure), message) => {
                let failure = refusal(cx, &session, &title, &failure, message.as_ref().map(|own| &*own.text));
                message.and_then(|message| {
                    cx.store.write_if_healthy(|store| store.change_queued(&message, None))
                });
                Err(failure)
            }
        };
        Some(Effect::reply(id, reply))
    }
}

/// Says that the turn was not stopped, and keeps the text that was to follow.
fn refusal(
    cx: &mut Context,
    session: &SessionKey,
    title: &str,
    failure: &Failure,
    text: Option<&str>,
) -> Failure {
    let what = match failure.kind {
        FailureKind::Unconfirmed => "has not confirmed the interrupt",
        _ => "was not interrupted",
    };
    let kept = match text {
        Some(text) if add_to_draft(cx, session, text) => {
            " (your text was not sent, and is kept as its draft in the dashboard)"
        }
        _ => "",
    };
    Failure::new(failure.kind.clone(), format!("{title} {what}: {failure}{kept}"))
}

impl Interrupt {
    pub(super) fn run(&self, cx: &mut Context) -> Result<Interruption, Failure> {
        self.press_once(cx).map_err(|error| match error.is::<MaybeDelivered>() {
            true => Failure::unconfirmed(error.root_cause().to_string()).hint("look at its pane"),
            false => error.into(),
        })
    }

    /// The store says what an earlier holder of the keyboard did, even one that was killed.
    fn press_once(&self, cx: &mut Context) -> Result<Interruption> {
        let (session, asked, began) = (&self.request.session, cx.now, Instant::now());
        if let Some(mailboxes) = &cx.config.mailboxes {
            save::append_line(&mailboxes.join(&session.id), &serde_json::json!(DEMO_INTERRUPT))?;
            return Ok(Interruption::Stopped);
        }
        let (name, now) = (session.stored(), || asked + began.elapsed());
        let _keyboard = cx.lock_keyboard()?;
        let last = cx.store.write(|store| store.last_interrupt(&name))?;
        // A record from the future only shows that the clock was set back.
        match last.filter(|(at, _)| *at <= now() + COOLDOWN) {
            Some((at, true)) => ensure!(asked > at, "another interrupt has just stopped its turn"),
            Some((at, false)) if asked < at + COOLDOWN => bail!(
                Failure::refused("an interrupt was sent to it a moment ago")
                    .hint("look at its pane before you try again")
            ),
            Some((_, false)) => std::thread::sleep(ESCAPE_GAP),
            None => {}
        }
        cx.store.write(|store| store.set_last_interrupt(&name, Some((now(), false))))?;
        let result = vendor(session.home.agent).interrupt(&self.to);
        let is_refused = result.as_ref().is_err_and(|error| !error.is::<MaybeDelivered>());
        let record = if is_refused { last } else { Some((now(), result.is_ok())) };
        cx.store.write_if_healthy(|store| store.set_last_interrupt(&name, record));
        result
    }
}
