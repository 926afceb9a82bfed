//! Decisions: the inbox items that wait for the user.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::IntoStaticStr;

use super::request::Request;
use crate::domain::Time;
use crate::domain::identity::{Agent, SessionKey, digest};
use crate::domain::machine::Machine;
use crate::domain::pull_request::news::PullTopic;
use crate::domain::review::review_summary::Reviewed;
use crate::domain::review::waiver::Waiver;

/// A hash of the session, kind and reference, so that every process gives a decision the same id.
/// The id of a decision on another machine ends in `@host`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DecisionId(pub String);

impl Serialize for DecisionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Machine::peer().unqualify(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for DecisionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Machine::peer().qualify(&String::deserialize(deserializer)?)))
    }
}

impl DecisionId {
    /// `reference` is the agent's own id for the call or turn.
    pub fn derive(session: &SessionKey, kind: Kind, reference: &str) -> Self {
        let parts = [session.home.agent.name(), &session.id, kind.name(), reference];
        Self(session.machine().qualify(&digest(&parts.join("\0"))[..12]))
    }

    pub fn machine(&self) -> Machine {
        self.0.rsplit_once('@').and_then(|(_, name)| Machine::host(name).ok()).unwrap_or_default()
    }
}

impl fmt::Display for DecisionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Permission,
    Question,
    McpForm,
    Plan,
    PlanDialog,
    Dispute,
    SkipReview,
    PullRequest,
    Review,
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
            Request::McpForm(_) => Self::McpForm,
            Request::Plan(_) => Self::Plan,
            Request::PlanDialog { .. } => Self::PlanDialog,
            Request::Waiver(Waiver::Overrule { .. }) => Self::Dispute,
            Request::Waiver(Waiver::SkipReview { .. }) => Self::SkipReview,
            Request::Drift(_) => Self::Drift,
            Request::PullRequest(_) => Self::PullRequest,
            Request::Review(_) => Self::Review,
            Request::Context { .. } => Self::Context,
            Request::Dialog { .. } => Self::Dialog,
            Request::Failure { .. } => Self::Failure,
            Request::Turn { .. } => Self::Turn,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The variants are in inbox order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The agent can do nothing until the user answers.
    Blocked,
    Wanted,
    /// An update that only informs the user. It clears once they have seen it.
    Informational,
}

/// How an answer would reach the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Through these waiting hooks. If there are several, they ask the same thing and only one still counts.
    Hook {
        requests: Vec<i64>,
        /// Whether the agent shows no dialog of its own while the hook waits.
        hides_dialog: bool,
    },
    /// As a reply to this thread's request on the agent's server.
    Server {
        thread: String,
    },
    /// As a message from the user.
    Message,
    /// ostler handles a yes itself, and sends any other answer as a message.
    Here,
    Closed(Unanswerable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unanswerable {
    NotSetUp,
    BeganBeforeSetUp,
    NoHook,
    Ambiguous,
    NoPane,
    Nested,
    Background,
    Embedded,
    /// The agent has no safe way to take an answer or a message from outside.
    OwnTerminal,
    Editor,
    Headless,
    Cycle,
    Suspended,
    Disconnected,
    AnswerInDoubt,
    Unsupported,
    Dialog,
}

impl Unanswerable {
    pub fn explain(self, agent: Agent) -> String {
        let text = match self {
            Self::NotSetUp => &format!("answering {} from here needs `ostler setup`", agent.product()),
            Self::BeganBeforeSetUp => {
                &format!("this session began before setup, and needs {}", agent.reload_command())
            }
            Self::NoHook => "ostler's hook is not waiting on this request; answer it in the agent's terminal",
            Self::Ambiguous => "requests like this are open, and ostler cannot tell which one this is",
            Self::NoPane | Self::Embedded | Self::OwnTerminal => &(agent.profile().why_unreachable)(),
            Self::Background => "a background session takes only what you type while attached to it",
            Self::Nested => "this session runs in another terminal inside its pane, so type there",
            Self::Editor => "this session runs in an editor or desktop app, so answer it there",
            Self::Headless => "a headless run takes no input",
            Self::Cycle => "a cycle takes no answer; run its command again, and it goes on where it stopped",
            Self::AnswerInDoubt => {
                "the connection dropped during your answer, and ostler has yet to check whether it arrived"
            }
            Self::Disconnected => "the session's host is not connected, so what is shown may be out of date",
            Self::Suspended => "the agent is suspended, and its terminal belongs to the shell",
            Self::Dialog => "ostler cannot read this dialog, so answer or close it in the agent's terminal",
            Self::Unsupported => "only the agent's own dialog can answer this kind of request",
        };
        text.to_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Open,
    Snoozed {
        until: Time,
    },
    /// The user answered, and the agent has not reacted yet.
    Sent,
    /// The user answered a while ago, with no sign that the agent received it. ostler never resends by itself.
    Unconfirmed,
}

/// What was last done about a decision that is still in the inbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastAct {
    /// A phrase such as "Allowed" or "Asked for a note".
    pub what: String,
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Whether the agent might instead be waiting on another of the session's open calls.
    pub is_guess: bool,
    /// The id that this decision had before its plan's file changed.
    pub replaces: Option<DecisionId>,
    /// For a plan: its version within the piece of work, counted from 1, and how it was reviewed.
    pub history: Option<(usize, Reviewed)>,
    /// Whether the turn claims that the tests pass while the evidence says otherwise.
    pub is_contradicted: bool,
    pub route: Route,
    pub standing: Standing,
    pub done: Option<LastAct>,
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
            done: None,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::of(&self.request)
    }

    /// Replaces the turn's claim in the summary with `fact`. A question that the turn asks is kept.
    pub fn contradict(&mut self, fact: &str) {
        self.summary = match self.urgency() {
            Urgency::Blocked => format!("{fact}. {}", self.summary.rsplit(". ").next().unwrap_or_default()),
            Urgency::Wanted | Urgency::Informational => fact.to_owned(),
        };
        self.is_contradicted = true;
    }

    pub fn urgency(&self) -> Urgency {
        match *self.request {
            Request::Turn { asks: false, .. } if self.is_contradicted => Urgency::Wanted,
            Request::PullRequest(ref card) if card.topic == PullTopic::Merged => Urgency::Informational,
            Request::PullRequest(_) => Urgency::Wanted,
            Request::Review(ref result) if result.is_clean => Urgency::Informational,
            Request::Review(_) => Urgency::Wanted,
            Request::Turn { asks: false, .. } | Request::Context { note: Some(_) } => Urgency::Informational,
            Request::Failure { .. }
            | Request::PlanDialog { .. }
            | Request::Drift(_)
            | Request::Context { .. }
            | Request::Questions { blocks: false, .. } => Urgency::Wanted,
            _ => Urgency::Blocked,
        }
    }

    /// A blocking request stays until it is answered, unless it is a question at the end of a turn.
    pub fn can_be_dismissed(&self) -> bool {
        self.urgency() != Urgency::Blocked || self.kind() == Kind::Turn
    }

    pub fn is_snoozed(&self) -> bool {
        matches!(self.standing, Standing::Snoozed { .. })
    }

    pub fn needs_user(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::Unconfirmed)
            && self.urgency() != Urgency::Informational
    }

    /// Why the decision cannot be answered from ostler, or `None` if it can.
    pub fn why_unanswerable(&self) -> Option<String> {
        match (&self.route, self.standing) {
            (_, Standing::Sent) => Some("the request has already been answered".to_owned()),
            (Route::Closed(Unanswerable::NotSetUp), _) if let Some(host) = self.session.machine().name() => {
                Some(format!("answering it from here needs `ostler --host {host} setup`"))
            }
            (Route::Closed(unanswerable), _) => Some(unanswerable.explain(self.session.home.agent)),
            _ => None,
        }
    }

    /// The summary, followed for a plan by its version and review status.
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

    /// Whether an answer to `shown` also answers this decision.
    pub fn asks_the_same(&self, shown: &Self) -> bool {
        let is_same_hook = match (&self.route, &shown.route) {
            (Route::Hook { requests, .. }, Route::Hook { requests: earlier, .. }) => {
                requests.iter().any(|request| earlier.contains(request))
            }
            _ => true,
        };
        self.id == shown.id && self.request == shown.request && is_same_hook
    }

    /// The sort key: blocking decisions first, then oldest first.
    pub fn sort_key(&self) -> impl Ord + use<> {
        (self.urgency(), self.since, self.id.clone())
    }
}
