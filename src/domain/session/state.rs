//! What a session is doing now, from what its agent reports and what its transcript holds.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::event::{Call, CallKind, Ending, SubagentRole};
use super::transcript::{RunningSubagent, Transcript, Turn};
use crate::domain::Time;
use crate::domain::plan::PlanSource;
use crate::domain::plan::checkpoint::Ask;
use crate::domain::prose::headline;
use crate::domain::timeline::Mark;

/// A call's record may be dated up to this long after the agent reports that it is waiting.
const RECORD_TOLERANCE: TimeDelta = TimeDelta::milliseconds(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Permission,
    Question,
    Plan,
    /// A menu or notice in the agent's own terminal.
    Dialog,
}

impl Wait {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
            Self::Plan => "plan",
            Self::Dialog => "dialog",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Working,
    Waiting(Wait),
    /// `asks` is whether the agent's last message ended with a question.
    Idle {
        asks: bool,
    },
    Failed,
    Ended,
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Waiting(_) => "waiting",
            Self::Idle { .. } => "idle",
            Self::Failed => "failed",
            Self::Ended => "ended",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the agent cannot continue without the user. Its decisions say whether the user still has to act.
    pub fn is_blocked(self) -> bool {
        matches!(self, Self::Waiting(_) | Self::Idle { asks: true } | Self::Failed)
    }

    pub fn is_in_turn(self) -> bool {
        matches!(self, Self::Working | Self::Waiting(_) | Self::Unknown)
    }
}

/// The state that the agent itself reports for a live session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reported {
    Busy,
    /// The turn is over, but a command or subagent is still running.
    Background,
    /// The agent's reason may be less specific than the transcript's: it reports a plan as a permission.
    Waiting(Wait),
    Idle,
    Failed,
    /// Stopped by job control.
    Suspended,
    /// The agent cannot report its state, so only the transcript is used.
    Nothing,
    /// The agent reported a state that this version of ostler does not know.
    Unrecognised(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    /// One line: the running call, what is asked, the error or the last message.
    pub activity: Option<String>,
    pub since: Option<Time>,
}

/// The inputs from which the state of one live session is derived.
pub struct StateInputs<'a> {
    pub reported: &'a Reported,
    pub reported_since: Option<Time>,
    /// When the hosting process started. Anything that was running before then ended with an earlier process.
    pub process_began: Option<Time>,
    pub transcript: &'a Transcript,
    /// The subagents that have not ended, each with its own transcript if it has one.
    pub subagents: Vec<(&'a RunningSubagent, Option<&'a Transcript>)>,
}

impl<'a> StateInputs<'a> {
    pub fn status(&self) -> Status {
        let (state, activity) = match self.reported {
            // An agent reports itself busy for as long as a subagent runs, even after its own turn has ended.
            Reported::Busy if matches!(self.transcript.turn, Turn::Over(_)) && !self.subagents.is_empty() => {
                self.in_background()
            }
            Reported::Busy => (State::Working, Some(self.activity())),
            Reported::Background => self.in_background(),
            Reported::Waiting(wait) => self.wait(*wait),
            Reported::Idle if self.runs_a_command() => self.in_background(),
            Reported::Idle => self.idle_status(),
            Reported::Failed => (State::Failed, self.failure()),
            Reported::Suspended => (State::Idle { asks: false }, Some("suspended: fg resumes it".to_owned())),
            Reported::Unrecognised(word) => (State::Unknown, Some(format!("reports \"{word}\""))),
            Reported::Nothing => self.by_transcript(),
        };
        Status { state, activity, since: self.reported_since.or_else(|| self.recorded_since(state)) }
    }

    fn recorded_since(&self, state: State) -> Option<Time> {
        let asked = self
            .transcript
            .open_calls
            .first()
            .filter(|_| matches!(state, State::Waiting(_) | State::Unknown));
        let since = asked.and_then(|(_, mark)| mark.at).or(self.transcript.turn_changed);
        // A process may begin a new session, which has no turn yet.
        since.or(self.process_began.max(self.transcript.activity.began))
    }

    fn by_transcript(&self) -> (State, Option<String>) {
        let in_turn = self.transcript.turn == Turn::Open && self.transcript.last_record >= self.process_began;
        if !in_turn && self.subagents.is_empty() {
            return self.idle_status();
        }
        let open = |kind| self.open_calls().into_iter().find(|open| open.call.kind == kind);
        if open(CallKind::Question).is_some() {
            self.wait(Wait::Question)
        } else if open(CallKind::Plan).is_some() {
            self.wait(Wait::Plan)
        } else if let Some(asked) = open(CallKind::Escalated) {
            // A pending approval and an approved command that is still running leave the same record.
            (State::Unknown, Some(format!("may need approval: {}", asked.describe())))
        } else if in_turn {
            (State::Working, Some(self.activity()))
        } else {
            self.in_background()
        }
    }

    fn runs_a_command(&self) -> bool {
        self.transcript.turn == Turn::Over(Ending::Finished)
            && self.subagents.iter().any(|(running, _)| running.subagent.role == SubagentRole::Terminal)
    }

    /// A background task such as a server may never end, so it must not hide a question or a failure.
    fn in_background(&self) -> (State, Option<String>) {
        let rest = Some(self.idle_status()).filter(|(state, _)| state.is_blocked());
        rest.unwrap_or_else(|| (State::Working, Some(self.activity())))
    }

    fn idle_status(&self) -> (State, Option<String>) {
        let transcript = self.transcript;
        let offered = transcript
            .works
            .current
            .pending_plan()
            .filter(|plan| matches!(plan.source, PlanSource::Record(_)));
        let idle = State::Idle { asks: false };
        match (&transcript.turn, offered) {
            _ if transcript.undone.is_some() => (idle, Some("undone".to_owned())),
            (Turn::Over(Ending::Failed(_)), _) => (State::Failed, self.failure()),
            _ if let Some(plan) = transcript.works.open_checkpoint() => {
                (State::Waiting(Wait::Plan), Some(plan.title.clone()))
            }
            _ if let Some(waiver_request) = transcript.works.open_waiver_requests().next() => {
                (State::Waiting(Wait::Question), Some(waiver_request.waiver.summary()))
            }
            // Codex asks about a plan after the turn, in a dialog that exists only in its terminal.
            (Turn::Over(Ending::Finished), Some(plan)) => {
                (State::Waiting(Wait::Plan), Some(plan.title.clone()))
            }
            (Turn::NoneYet, _) => (idle, None),
            (turn, _) => match (transcript.question(), &transcript.last_message) {
                (Some(question), _) => (State::Idle { asks: true }, Some(question)),
                (None, Some(last)) => (idle, Some(headline(&last.text))),
                (None, None) if *turn == Turn::Over(Ending::Finished) => (idle, None),
                (None, None) if transcript.has_just_rewound() => {
                    (idle, Some("went back to an earlier prompt".to_owned()))
                }
                (None, None) => (idle, Some("interrupted".to_owned())),
            },
        }
    }

    fn failure(&self) -> Option<String> {
        match &self.transcript.turn {
            Turn::Over(Ending::Failed(message)) => Some(message.clone()),
            _ => None,
        }
    }

    fn wait(&self, reported: Wait) -> (State, Option<String>) {
        if reported == Wait::Dialog {
            return (State::Waiting(reported), Some("open in its terminal".to_owned()));
        }
        let likeliest = self.likeliest(reported, |_| true).map(|(open, _)| open);
        let wait = match likeliest.map(|open| open.call.kind) {
            Some(CallKind::Plan) => Wait::Plan,
            Some(CallKind::Question | CallKind::Waiver) => Wait::Question,
            _ => reported,
        };
        let asked =
            self.transcript.open_asks().find(|(call, _)| likeliest.is_some_and(|open| open.call.id == *call));
        let asked = asked.and_then(|(_, ask)| match ask {
            Ask::Plan { title, .. } => title.clone(),
            Ask::Waiver(waiver) => Some(waiver.summary()),
        });
        (State::Waiting(wait), asked.or(likeliest.map(OpenCall::describe)))
    }

    /// The call that the agent is most likely waiting on, and whether another call is as likely.
    ///
    /// Each agent asks in the order of its calls. Among several agents, the one that called last is asking.
    pub fn likeliest(
        &self,
        reported: Wait,
        eligible: impl Fn(&Call) -> bool,
    ) -> Option<(OpenCall<'a>, bool)> {
        let rank = |open: &OpenCall<'_>| match open.call.kind {
            CallKind::Question => u8::from(reported != Wait::Question) * 3,
            CallKind::Plan | CallKind::Waiver | CallKind::Escalated => 1,
            CallKind::Plain => 2,
            CallKind::Delegation => 4,
        };
        let mut calls = self.open_calls();
        calls.retain(|open| eligible(open.call) && open.subagent.is_some() | self.may_ask(open.call));
        let best = calls.iter().map(rank).min()?;
        calls.retain(|open| rank(open) == best);
        let has_rival = calls.len() > 1;
        calls.dedup_by_key(|open| open.subagent);
        let came_later = |open: &OpenCall<'_>| {
            self.reported_since.is_some_and(|since| open.mark.at > Some(since + RECORD_TOLERANCE))
        };
        calls.into_iter().max_by_key(|open| (!came_later(open), open.mark.at)).map(|open| (open, has_rival))
    }

    /// A call whose subagent has already started cannot be waiting for permission.
    fn may_ask(&self, call: &Call) -> bool {
        !self.subagents.iter().any(|(running, own)| running.subagent.call == call.id && own.is_some())
    }

    /// The session's own open calls, followed by those of each subagent.
    pub fn open_calls(&self) -> Vec<OpenCall<'a>> {
        let of_subagents =
            self.subagents.iter().filter_map(|(subagent, own)| Some((Some(*subagent), (*own)?)));
        let calls = |(subagent, transcript): (_, &'a Transcript)| {
            transcript.open_calls.iter().map(move |(call, mark)| OpenCall { call, mark: *mark, subagent })
        };
        [(None, self.transcript)].into_iter().chain(of_subagents).flat_map(calls).collect()
    }

    fn activity(&self) -> String {
        let in_turn = self.transcript.turn == Turn::Open && *self.reported != Reported::Background;
        let call = self.transcript.open_calls.last().map(|(call, _)| call).filter(|_| in_turn);
        let delegating = call.map_or(!in_turn, |call| call.kind == CallKind::Delegation);
        match (&self.subagents[..], call) {
            ([(only, _)], _) if delegating => match only.subagent.role {
                SubagentRole::Command | SubagentRole::Terminal => {
                    format!("in the background: {}", only.subagent.label)
                }
                _ => format!("subagent: {}", only.subagent.label),
            },
            (several @ [_, _, ..], _) if delegating => {
                let labels: Vec<&str> =
                    several.iter().map(|(running, _)| running.subagent.label.as_str()).collect();
                headline(&format!("{} running: {}", several.len(), labels.join(", ")))
            }
            (_, Some(call)) => call.label.clone(),
            _ if *self.reported == Reported::Background => "in the background".to_owned(),
            _ => "thinking".to_owned(),
        }
    }
}

/// A call with no result yet.
#[derive(Clone, Copy, Debug)]
pub struct OpenCall<'a> {
    pub call: &'a Call,
    pub mark: Mark,
    /// The subagent that made the call.
    pub subagent: Option<&'a RunningSubagent>,
}

impl OpenCall<'_> {
    fn describe(self) -> String {
        match self.subagent {
            Some(running) => format!("{} (subagent: {})", self.call.label, running.subagent.label),
            None => self.call.label.clone(),
        }
    }
}
