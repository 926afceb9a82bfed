//! Replies to a command once each of its messages has arrived, has failed, or has to wait.

use chrono::Local;

use super::{Steering, senders};
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::session::queue::{MessageId, Stage, Timing};
use crate::domain::session::usage_limit::clock;
use crate::engine::{Context, Effect};
use crate::protocol::{Failure, Outcome, RequestId};

/// The longest that a command waits for its messages. Another process may be suspended while it sends one.
const TIMEOUT: chrono::TimeDelta = chrono::TimeDelta::seconds(90);
const NO_SENDER: &str = "no dashboard or `ostler watch` is running, so start one to have it sent";

pub struct Report {
    pub request: Option<RequestId>,
    pub form: Form,
    pub entries: Vec<Entry>,
    pub began: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// One session's result, after these words about what was done first.
    One(&'static str),
    /// Each session's result. If `is_urgent`, a message that is refused becomes a draft, and leaves the queue.
    Each { is_urgent: bool },
}

pub struct Entry {
    pub session: SessionKey,
    pub title: String,
    pub progress: Progress,
}

pub enum Progress {
    Pending(MessageId),
    Ended(Result<String, Failure>),
}

impl Entry {
    fn awaits(&self, id: MessageId) -> bool {
        matches!(self.progress, Progress::Pending(own) if own == id)
    }
}

impl Steering {
    pub(super) fn is_awaited(&self, id: MessageId) -> bool {
        self.reports.iter().flat_map(|report| &report.entries).any(|entry| entry.awaits(id))
    }

    /// Ends the wait for a message that was certainly not sent. Returns whether it is to leave its queue.
    pub(super) fn note_refusal(&mut self, id: MessageId, failure: &Failure) -> bool {
        let mut is_withdrawn = false;
        for report in self.reports.iter_mut().filter(|report| report.form == Form::Each { is_urgent: true }) {
            for entry in report.entries.iter_mut().filter(|entry| entry.awaits(id)) {
                (entry.progress, is_withdrawn) = (Progress::Ended(Err(failure.clone())), true);
            }
        }
        is_withdrawn
    }

    pub(super) fn note_deletion(&mut self, id: MessageId) {
        let entries = self.reports.iter_mut().flat_map(|report| &mut report.entries);
        for entry in entries.filter(|entry| entry.awaits(id)) {
            entry.progress = Progress::Ended(Ok("message deleted".to_owned()));
        }
    }

    pub(in crate::engine) fn finished_reports(&mut self, cx: &Context) -> Vec<Effect> {
        for report in &mut self.reports {
            let is_overdue = (cx.now - report.began).abs() >= TIMEOUT;
            for entry in &mut report.entries {
                if let Progress::Pending(id) = entry.progress
                    && let Some(result) = result(cx, &entry.session, id, is_overdue)
                {
                    entry.progress = Progress::Ended(result);
                }
            }
        }
        let is_finished = |report: &mut Report| {
            report.entries.iter().all(|entry| matches!(entry.progress, Progress::Ended(_)))
        };
        self.reports.extract_if(.., is_finished).map(Report::reply).collect()
    }
}

/// What became of a message, or `None` while that will be known in a moment.
fn result(
    cx: &Context,
    key: &SessionKey,
    id: MessageId,
    is_overdue: bool,
) -> Option<Result<String, Failure>> {
    let unconfirmed =
        |what: &str| Some(Err(Failure::unconfirmed(what).hint("the message stays in its queue")));
    if let Some(problem) = cx.store.problem() {
        return unconfirmed(&problem.message);
    }
    let snapshot = cx.snapshot();
    let Some(session) = snapshot.session(key) else { return unconfirmed("the session has ended") };
    let Some(index) = session.queue.messages.iter().position(|message| message.id == id) else {
        return Some(Ok("message delivered".to_owned()));
    };
    let (message, hold) = (&session.queue.messages[index], session.queue.hold.as_ref());
    let is_next = session.queue.next(cx.now).is_some_and(|next| next.id == id);
    let is_moving = message.is_urgent(cx.now) || (is_next && hold.is_none_or(|hold| hold.is_brief()));
    let mut report = match (&message.stage, hold) {
        (Stage::Unconfirmed(_), _) => return unconfirmed("sent, but not confirmed"),
        (Stage::Refused { reason, .. }, _) if message.timing != Timing::TurnEnd => {
            return Some(Err(
                Failure::refused(format!("not sent: {reason}")).hint("the message stays in its queue")
            ));
        }
        _ if is_moving && is_overdue => return unconfirmed("not sent yet"),
        _ if is_moving => return None,
        (_, Some(hold)) if is_next => {
            format!("queued; it {}", hold.explain(|time| clock(time, &cx.now.with_timezone(&Local))))
        }
        _ => format!("queued, as number {}", index + 1),
    };
    if !senders::is_any_running(cx) {
        report = format!("{report}; {NO_SENDER}");
    }
    Some(Ok(report))
}

impl Report {
    fn reply(self) -> Effect {
        let ended = |Entry { title, progress, .. }| match progress {
            Progress::Ended(result) => Some((title, result)),
            Progress::Pending(_) => None,
        };
        let mut results: Vec<_> = self.entries.into_iter().filter_map(ended).collect();
        let reply = match (self.form, results.pop()) {
            (Form::One(before), Some((title, Ok(report)))) => {
                Ok(Outcome::Done(format!("{title}: {before}{report}")))
            }
            (Form::One(before), Some((title, Err(failure)))) => {
                Err(Failure { message: format!("{title}: {before}{}", failure.message), ..failure })
            }
            (_, last) => Ok(Outcome::Each(results.into_iter().chain(last).collect())),
        };
        Effect::reply(self.request, reply)
    }
}
