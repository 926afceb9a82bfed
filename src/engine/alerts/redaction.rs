//! Redacts text that leaves the screen: it must contain no command or tool arguments, and no tokens.
//!
//! Every alert is an [`Outgoing`], which only this module can build. The store keeps answers in the
//! form that [`summary`] returns.

use chrono::SecondsFormat;
use serde_json::{Map, Value, json};

use crate::domain::Time;
use crate::domain::inbox::alert::Topic;
use crate::domain::inbox::decision::{Decision, DecisionId, Urgency};
use crate::domain::inbox::request::{Act, Permission, Request};
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::report::Report;
use crate::system::notify::Notification;
use crate::text::escape::visible;
use crate::text::redact;
use crate::text::width::clip;

const NOTICE_WIDTH: usize = 200;
/// The fields of a decision whose values ostler generates itself. No other field is sent unredacted.
const SAFE_FIELDS: [&str; 12] = [
    "id",
    "session",
    "host",
    "kind",
    "since",
    "answerable",
    "why_not",
    "blocking",
    "sent",
    "review",
    "form",
    "needs_you",
];

#[derive(Clone)]
pub struct Outgoing {
    id: DecisionId,
    notice: Notification,
    document: Value,
}

impl Outgoing {
    /// `more` is the number of other decisions that this alert covers.
    pub fn of_decision(decision: &Decision, project: &str, more: usize) -> Self {
        let (project, summary, all) = (redact::name(project), summary(decision), json!(decision.report()));
        let others = if more > 0 { format!(" (and {more} more)") } else { String::new() };
        let notice = Notification {
            title: format!("{} {}", visible(&project), Topic::of(decision).phrase()),
            body: clip(&visible(&summary), NOTICE_WIDTH) + &others,
            is_urgent: decision.urgency() != Urgency::Informational,
        };
        let safe = SAFE_FIELDS.into_iter().filter_map(|field| Some((field, all.get(field)?.clone())));
        let cleaned = [
            ("summary", json!(summary)),
            ("subagent", json!(decision.asker.as_deref().map(redact::prose))),
            ("project", json!(project)),
            ("more", json!(more)),
        ];
        let fields: Map<_, _> = safe.chain(cleaned).map(|(field, value)| (field.to_owned(), value)).collect();
        Self { id: decision.id.clone(), notice, document: fields.into() }
    }

    /// Builds an alert that is not about a decision. `subject` names a file or a quota.
    pub fn of_warning(
        id: DecisionId,
        topic: Topic,
        machine: &Machine,
        subject: &str,
        body: &str,
        now: Time,
    ) -> Self {
        let title = format!("{} {}", machine.locate(&visible(&redact::name(subject))), topic.phrase());
        let notice = Notification { title, body: redact::name(body), is_urgent: false };
        let summary = format!("{}: {}", notice.title, notice.body);
        let since = now.to_rfc3339_opts(SecondsFormat::Secs, true);
        let document = json!({"id": id, "session": null, "host": machine.name(), "kind": topic, "summary": summary, "since": since, "answerable": false});
        Self { id, notice, document }
    }

    pub fn notice(&self) -> &Notification {
        &self.notice
    }

    pub fn document(&self) -> &Value {
        &self.document
    }

    pub fn line(&self) -> String {
        format!("{}  {}: {}", self.id, self.notice.title, self.notice.body)
    }
}

/// Returns a decision's summary, redacted for use outside the screen.
pub fn summary(decision: &Decision) -> String {
    let Request::Permission(Permission { act, details, .. }) = &*decision.request else {
        return redact::prose(&decision.summary);
    };
    match act {
        Act::Run(script) => redact::programs(script),
        Act::Edit(_) => redact::name(&decision.summary),
        // An unreadable request is named by its call's label, which contains arguments.
        Act::Use(tool) if details.is_empty() && !redact::is_identifier(tool) => "see its terminal".to_owned(),
        Act::Use(tool) => redact::name(tool),
    }
}

/// Redacts a problem for `watch` to print, as it may quote the config or another program's error.
pub fn redact_problem(problem: &Problem) -> Problem {
    Problem::new(&problem.path, redact::error(&problem.message))
}
