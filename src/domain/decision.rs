//! Something that waits for the user.

use std::fmt;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use serde::Serialize;
use serde::ser::SerializeStruct;
use sha2::{Digest, Sha256};

use super::form::Form;
use super::identity::SessionKey;
use super::request::Request;
use super::review_summary::Reviewed;
use super::{Time, serialize};

/// Derived, so that every process names a decision alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct DecisionId(pub String);

impl DecisionId {
    /// `reference` is the agent's own id for the call or turn.
    pub fn derive(session: &SessionKey, kind: Kind, reference: &str) -> Self {
        let parts = [session.home.agent.name(), &session.id, kind.name(), reference];
        Self(digest(&parts.join("\0"))[..12].to_owned())
    }
}

impl fmt::Display for DecisionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// SHA-256, in hexadecimal.
pub fn digest(text: &str) -> String {
    HEXLOWER.encode(&Sha256::digest(text))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Permission,
    Question,
    Plan,
    PlanDialog,
    Dispute,
    SkipReview,
    Drift,
    Context,
    Dialog,
    Failure,
    Turn,
}

impl Kind {
    pub fn of(request: &Request) -> Self {
        match request {
            Request::Permission(_) => Self::Permission,
            Request::Questions { .. } => Self::Question,
            Request::Plan(_) => Self::Plan,
            Request::PlanDialog { .. } => Self::PlanDialog,
            Request::Waiver(waiver) => waiver.kind(),
            Request::Drift(_) => Self::Drift,
            Request::Context { .. } => Self::Context,
            Request::Dialog { .. } => Self::Dialog,
            Request::Failure { .. } => Self::Failure,
            Request::Turn { .. } => Self::Turn,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Question => "question",
            Self::Plan => "plan",
            Self::PlanDialog => "plan_dialog",
            Self::Dispute => "dispute",
            Self::SkipReview => "skip_review",
            Self::Drift => "drift",
            Self::Context => "context",
            Self::Dialog => "dialog",
            Self::Failure => "failure",
            Self::Turn => "turn",
        }
    }
}

/// In the order of the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The agent can do nothing until it is answered.
    Blocked,
    Wanted,
    /// It clears once it has been seen.
    InstructionsUpdate,
}

/// How an answer would reach the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// Through these waiting hooks. Of several, only one still counts, and they ask the same.
    Hook {
        requests: Vec<i64>,
        /// Whether the agent shows no dialog of its own while the hook waits.
        hides_dialog: bool,
    },
    /// In reply to the request of this thread on the agent's server.
    Server {
        thread: String,
    },
    /// As a message from the user.
    Message,
    /// Yes is settled in ostler, and anything else is a message.
    Here,
    Closed(Unanswerable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unanswerable {
    NotSetUp,
    BeganBeforeSetUp,
    NoHook,
    Ambiguous,
    NotInTmux,
    Background,
    Embedded,
    Headless,
    Cycle,
    Suspended,
    Unsupported,
    Dialog,
}

impl Unanswerable {
    pub fn explain(self) -> &'static str {
        match self {
            Self::NotSetUp => "answering Claude Code from here needs `ostler setup`",
            Self::BeganBeforeSetUp => "this session began before set-up, and needs /reload-plugins",
            Self::NoHook => "no hook holds this request, so only the agent's own dialog can answer it",
            Self::Ambiguous => "requests like this are open, and there is no telling which it is",
            Self::NotInTmux => "this session is not in tmux, so nothing can be typed into it",
            Self::Background => "a background session takes only what you type while attached to it",
            Self::Embedded => "this session does not run on Codex's daemon",
            Self::Headless => "a headless run takes no input",
            Self::Cycle => "a cycle takes no answer; run its command again, and it goes on where it stopped",
            Self::Suspended => "the agent is suspended, and its terminal belongs to the shell",
            Self::Dialog => "ostler cannot read this dialog, so answer or close it in the agent's terminal",
            Self::Unsupported => "only the agent's own dialog can answer this kind of request",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Open,
    Snoozed {
        until: Time,
    },
    /// Answered, and the agent has not moved yet.
    Sent,
    /// Answered a while ago, with no sign that the agent heard. Only the user sends it again.
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub id: DecisionId,
    pub session: SessionKey,
    /// The agent's own id for the call or turn.
    pub reference: String,
    pub request: Arc<Request>,
    pub summary: String,
    pub since: Option<Time>,
    /// The subagent that asks.
    pub asker: Option<String>,
    /// Whether the wait could as well be for another of the session's open calls.
    pub is_guess: bool,
    /// Its id before its plan's file was changed.
    pub replaces: Option<DecisionId>,
    /// Of a plan: its version within its work, from 1, and how it was reviewed.
    pub history: Option<(usize, Reviewed)>,
    /// Whether it is a turn that claims that the tests pass, against the evidence.
    pub is_contradicted: bool,
    pub route: Route,
    pub standing: Standing,
}

impl Decision {
    pub fn new(
        session: &SessionKey,
        reference: &str,
        request: Arc<Request>,
        since: Option<Time>,
        route: Route,
    ) -> Self {
        Self {
            id: DecisionId::derive(session, Kind::of(&request), reference),
            session: session.clone(),
            reference: reference.to_owned(),
            summary: request.summary(),
            request,
            since,
            asker: None,
            is_guess: false,
            replaces: None,
            history: None,
            is_contradicted: false,
            route,
            standing: Standing::Open,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::of(&self.request)
    }

    /// Puts what really happened in place of the turn's claim. A question that the turn asks stays.
    pub fn contradict(&mut self, fact: &str) {
        self.summary = match self.urgency() {
            Urgency::Blocked => format!("{fact}. {}", self.summary.rsplit(". ").next().unwrap_or_default()),
            Urgency::Wanted | Urgency::InstructionsUpdate => fact.to_owned(),
        };
        self.is_contradicted = true;
    }

    pub fn urgency(&self) -> Urgency {
        match *self.request {
            Request::Turn { asks: false, .. } if self.is_contradicted => Urgency::Wanted,
            Request::Turn { asks: false, .. } | Request::Context { note: Some(_) } => {
                Urgency::InstructionsUpdate
            }
            Request::Failure { .. }
            | Request::PlanDialog { .. }
            | Request::Drift(_)
            | Request::Context { .. }
            | Request::Questions { blocks: false, .. } => Urgency::Wanted,
            _ => Urgency::Blocked,
        }
    }

    /// One that holds a dialog open stays until it is answered.
    pub fn can_be_dismissed(&self) -> bool {
        self.urgency() != Urgency::Blocked || self.kind() == Kind::Turn
    }

    pub fn is_snoozed(&self) -> bool {
        matches!(self.standing, Standing::Snoozed { .. })
    }

    pub fn needs_user(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::Unconfirmed)
            && self.urgency() != Urgency::InstructionsUpdate
    }

    /// Why it cannot be answered from here, if it cannot.
    pub fn obstacle(&self) -> Option<&'static str> {
        match (&self.route, self.standing) {
            (_, Standing::Sent) => Some("it has already been answered"),
            (Route::Closed(unanswerable), _) => Some(unanswerable.explain()),
            _ => None,
        }
    }

    /// The summary, with what a plan's card says of its past.
    pub fn description(&self) -> String {
        match self.history {
            Some((1, reviewed)) => format!("{} · {reviewed}", self.summary),
            Some((version, reviewed)) => format!("{} · version {version} · {reviewed}", self.summary),
            None => self.summary.clone(),
        }
    }

    pub fn hides_dialog(&self) -> bool {
        matches!(self.route, Route::Hook { hides_dialog: true, .. })
    }

    /// Whether an answer to `shown` is an answer to this.
    pub fn asks_the_same(&self, shown: &Self) -> bool {
        let is_same_hook = match (&self.route, &shown.route) {
            (Route::Hook { requests, .. }, Route::Hook { requests: earlier, .. }) => {
                requests.iter().any(|request| earlier.contains(request))
            }
            _ => true,
        };
        self.id == shown.id && self.request == shown.request && is_same_hook
    }

    /// Blocking first, oldest first.
    pub fn order(&self) -> impl Ord + use<> {
        (self.urgency(), self.since, self.id.clone())
    }
}

impl Serialize for Decision {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Since(#[serde(serialize_with = "serialize::time")] Option<Time>);
        let mut fields = serializer.serialize_struct("Decision", 15)?;
        fields.serialize_field("id", &self.id)?;
        fields.serialize_field("session", &self.session.id)?;
        fields.serialize_field("kind", self.kind().name())?;
        fields.serialize_field("summary", &self.summary)?;
        fields.serialize_field("since", &Since(self.since))?;
        fields.serialize_field("answerable", &self.obstacle().is_none())?;
        fields.serialize_field("why_not", &self.obstacle())?;
        fields.serialize_field("blocking", &(self.urgency() == Urgency::Blocked))?;
        fields.serialize_field("sent", &(self.standing == Standing::Sent))?;
        fields.serialize_field("subagent", &self.asker)?;
        fields.serialize_field("review", &self.history.map(|(_, reviewed)| reviewed.to_string()))?;
        let form = self.request.form();
        fields.serialize_field("form", &form.as_ref().map(Form::name))?;
        fields.serialize_field("choices", form.as_ref().map_or(&[][..], Form::choices))?;
        fields.serialize_field("needs_you", &self.needs_user())?;
        fields.serialize_field("request", &*self.request)?;
        fields.end()
    }
}
