//! A session's queue of messages, and the rules that say when the next one may be sent.

use std::path::PathBuf;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::Session;
use super::event::Ending;
use super::state::State;
use super::transcript::{Transcript, Turn};
use crate::domain::Time;
use crate::domain::identity::SessionKey;

/// What a session of the demo finds in its mailbox when it is interrupted. No message can contain it.
pub const DEMO_INTERRUPT: &str = "\x1b";

/// An agent reports idle before its last records are written, and just before it takes a message of its own queue.
const SETTLE_DELAY: TimeDelta = TimeDelta::seconds(1);
/// A turn with no recorded end was interrupted, unless the record is only late.
const UNRECORDED_END_DELAY: TimeDelta = TimeDelta::seconds(3);
/// A message that was meant to go at once is not sent later than this, because the work has moved on by then.
const URGENT_TIMEOUT: TimeDelta = TimeDelta::minutes(2);
/// An interrupt that has no result after this long was made by a process that was killed.
const INTERRUPT_TIMEOUT: TimeDelta = TimeDelta::seconds(30);
const LONGEST_RETRY_DELAY: TimeDelta = TimeDelta::minutes(2);

pub type MessageId = i64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub messages: Vec<QueuedMessage>,
    /// Why the next message is not sent now.
    pub hold: Option<Hold>,
}

/// The messages for a session that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StrandedQueue {
    pub session: SessionKey,
    pub title: String,
    pub messages: Vec<QueuedMessage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuedMessage {
    pub id: MessageId,
    pub text: String,
    pub at: Time,
    pub timing: Timing,
    pub stage: Stage,
    /// Whether the session was cleared or restarted after the message was queued.
    pub is_outdated: bool,
}

/// When a message is to be sent. The store holds this in its serde form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    TurnEnd,
    Now {
        asked: Time,
    },
    /// It becomes `Now` once the interrupt is confirmed.
    AfterInterrupt,
    /// When a usage limit has reset, if the session is still at the turn that the limit stopped.
    Reset {
        due: Time,
        turn: String,
    },
}

/// How far a message has come. One that has arrived is deleted. The store holds this in its serde form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Waiting,
    /// It was certainly not sent, and will be tried again.
    Refused {
        reason: String,
        count: u32,
        at: Time,
    },
    /// A process is sending it, or was killed while it did.
    Sending(Attempt),
    /// The agent's terminal or server has taken it, and its transcript does not have it yet.
    Sent(Attempt),
    /// Nobody can tell whether it arrived, so only the user sends it again.
    Unconfirmed(Attempt),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Time,
    /// The result of [`turn_id`] before the attempt.
    pub turn: String,
    /// The transcript and its length before the attempt.
    pub transcript: Option<(PathBuf, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    Turn,
    /// The turn has just ended, and is still being checked.
    Settling,
    Sending,
    Interrupting,
    Subagents,
    Dialog,
    Question,
    Failure,
    Interrupt,
    Rewind,
    FalseClaim,
    Reset(Time),
    Outdated,
    Missed,
    Unconfirmed,
    Refused(String),
}

/// What the evidence says of the last message's claim that the tests pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestClaim {
    Unchallenged,
    BeingChecked,
    Contradicted,
}

/// What decides whether a session can be sent its next message.
pub struct Situation<'a> {
    pub session: &'a Session,
    pub transcript: &'a Transcript,
    pub claim: TestClaim,
    /// Whether the end of this turn has already released a message.
    pub is_turn_used: bool,
    pub now: Time,
}

/// Names the present turn and its state, in the same way in every process.
pub fn turn_id(transcript: &Transcript) -> String {
    let changed = transcript.turn_changed.map_or(0, |at| at.timestamp_millis());
    format!("{changed} {}", transcript.recent.back().copied().unwrap_or_default())
}

impl Stage {
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Sending(attempt) | Self::Sent(attempt) | Self::Unconfirmed(attempt) => Some(attempt),
            Self::Waiting | Self::Refused { .. } => None,
        }
    }

    pub fn is_in_flight(&self) -> bool {
        matches!(self, Self::Sending(_) | Self::Sent(_))
    }

    pub fn refusals(&self) -> u32 {
        if let Self::Refused { count, .. } = self { *count } else { 0 }
    }
}

impl QueuedMessage {
    pub fn is_urgent(&self, now: Time) -> bool {
        matches!(self.timing, Timing::Now { asked } if (now - asked).abs() < URGENT_TIMEOUT)
            && self.stage == Stage::Waiting
    }
}

impl Queue {
    pub fn new(messages: Vec<QueuedMessage>, situation: &Situation<'_>) -> Self {
        let queue = Self { messages, hold: None };
        Self { hold: queue.next(situation.now).and_then(|next| situation.hold(next)), ..queue }
    }

    /// The message that is being sent, or that goes next.
    pub fn next(&self, now: Time) -> Option<&QueuedMessage> {
        let urgent = self.messages.iter().filter(|message| message.is_urgent(now));
        (self.messages.iter().find(|message| message.stage.is_in_flight()))
            .or(urgent.min_by_key(|message| message.id))
            .or(self.messages.first())
    }

    pub fn texts(&self) -> Vec<&str> {
        self.messages.iter().map(|message| message.text.as_str()).collect()
    }

    /// The size of the queue, for a session's row.
    pub fn note(&self) -> Option<String> {
        (!self.messages.is_empty()).then(|| format!("{} queued", self.messages.len()))
    }

    pub fn waits_for_reset(&self) -> bool {
        self.messages.iter().any(|message| matches!(message.timing, Timing::Reset { .. }))
    }
}

impl Situation<'_> {
    fn hold(&self, message: &QueuedMessage) -> Option<Hold> {
        let is_recent = |at: Time, span: TimeDelta| (self.now - at).abs() < span;
        let own = match (&message.stage, &message.timing) {
            (Stage::Sending(_) | Stage::Sent(_), _) => Some(Hold::Sending),
            (Stage::Unconfirmed(_), _) => Some(Hold::Unconfirmed),
            _ if message.is_outdated => Some(Hold::Outdated),
            _ if message.is_urgent(self.now) => None,
            (_, Timing::AfterInterrupt) if is_recent(message.at, INTERRUPT_TIMEOUT) => {
                Some(Hold::Interrupting)
            }
            (_, Timing::Now { .. } | Timing::AfterInterrupt) => Some(Hold::Missed),
            (_, Timing::Reset { due, .. }) if self.now < *due => Some(Hold::Reset(*due)),
            (_, Timing::Reset { .. }) => (self.session.status.state != State::Failed).then_some(Hold::Turn),
            (_, Timing::TurnEnd) => self.hold_until_clean_end(message),
        };
        own.or_else(|| {
            let Stage::Refused { reason, count, at } = &message.stage else { return None };
            let delay = LONGEST_RETRY_DELAY.min(TimeDelta::seconds(1 << (*count).min(16)));
            is_recent(*at, delay).then(|| Hold::Refused(reason.clone()))
        })
    }

    /// The transcript is asked, and not the inbox, because dismissing a card does not answer it.
    fn hold_until_clean_end(&self, message: &QueuedMessage) -> Option<Hold> {
        let Self { session, transcript, .. } = self;
        let (since, is_open) = (session.status.since, transcript.turn == Turn::Open);
        let delay = if is_open { UNRECORDED_END_DELAY } else { SETTLE_DELAY };
        let is_settling = since.max(transcript.turn_changed).is_some_and(|at| (self.now - at).abs() < delay);
        let interrupted = match transcript.turn {
            Turn::Open => Some(since),
            Turn::Over(Ending::Interrupted) => Some(transcript.turn_changed),
            _ => None,
        };
        // A command in the background, such as a server, may never end, so it does not keep the turn open.
        let runs_only_commands = matches!(transcript.turn, Turn::Over(_))
            && transcript.subagents_since(session.process.as_ref().and_then(|own| own.started)).count() > 0;
        Some(match session.status.state {
            State::Waiting(_) => Hold::Dialog,
            State::Failed => Hold::Failure,
            State::Ended | State::Unknown => Hold::Turn,
            State::Working if !is_open && !session.subagents.is_empty() => Hold::Subagents,
            State::Working if !runs_only_commands => Hold::Turn,
            _ if session.is_being_read() => Hold::Settling,
            // The turn that now comes last is not the one that the message was to follow.
            _ if transcript.branched >= transcript.turn_changed.max(Some(message.at)) => Hold::Rewind,
            _ if matches!(transcript.turn, Turn::Over(Ending::Failed(_))) => Hold::Failure,
            _ if transcript.question().is_some() || !transcript.aside.open.is_empty() => Hold::Question,
            _ if self.claim == TestClaim::Contradicted => Hold::FalseClaim,
            _ if self.is_turn_used => Hold::Turn,
            _ if is_settling || self.claim == TestClaim::BeingChecked => Hold::Settling,
            // A message that was queued after the interrupt is what the user wants the agent to do instead.
            _ if interrupted.is_some_and(|at| at.is_none_or(|at| message.at <= at)) => Hold::Interrupt,
            _ => return None,
        })
    }
}

impl Hold {
    /// Whether the hold ends by itself within moments.
    pub fn is_brief(&self) -> bool {
        matches!(self, Self::Settling | Self::Sending)
    }

    /// Whether the queue stands still until the user acts.
    pub fn needs_user(&self) -> bool {
        !self.is_brief()
            && !matches!(self, Self::Turn | Self::Interrupting | Self::Subagents | Self::Reset(_))
    }

    /// Says what the next message waits for. `clock` gives a time in the user's zone.
    pub fn explain(&self, clock: impl Fn(Time) -> String) -> String {
        match self {
            Self::Turn => "goes when the turn ends",
            Self::Settling | Self::Sending => "is being sent",
            Self::Interrupting => "goes if the interrupt is confirmed",
            Self::Subagents => "goes when the subagents have reported",
            Self::Dialog => "waits, because the agent needs your answer",
            Self::Question => "waits, because the turn ended with a question",
            Self::Failure => "waits, because the turn failed",
            Self::Interrupt => "waits, because the turn was interrupted",
            Self::Rewind => "waits, because the conversation was rewound",
            Self::FalseClaim => "waits, because the agent wrongly says that the tests pass",
            Self::Reset(due) => return format!("goes at {}, after the usage limit resets", clock(*due)),
            Self::Outdated => "waits for you, because the session was cleared or restarted",
            Self::Missed => "waits for you, because it could not be sent when you asked",
            Self::Unconfirmed => "may or may not have arrived; look at the session, then send or delete it",
            Self::Refused(reason) => return format!("will be tried again: {reason}"),
        }
        .to_owned()
    }
}
