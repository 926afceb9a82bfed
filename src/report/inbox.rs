//! The JSON of a decision, for `inbox` and for alerts.

use serde::Serialize;
use serde_json::json;

use super::Report;
use crate::domain::inbox::decision::{Decision, Standing, Urgency};
use crate::domain::inbox::question_form::Form;
use crate::domain::inbox::request::{
    Act, Choice, Drift, FileChange, McpForm, Permission, Proposal, Question, Request,
};

reports! { it;
    Decision {
        id: &it.id,
        session: &it.session.id,
        host: it.session.machine().name(),
        kind: it.kind().name(),
        summary, since,
        answerable: it.why_unanswerable().is_none(),
        why_not: it.why_unanswerable(),
        blocking: it.urgency() == Urgency::Blocked,
        sent: it.standing == Standing::Sent,
        subagent: &it.asker,
        review: it.history.map(|(_, reviewed)| reviewed.to_string()),
        form: it.request.form().as_ref().map(Form::name),
        choices: it.request.form().map(|form| form.choices().to_vec()).unwrap_or_default(),
        needs_you: it.needs_user(),
        request,
    }
    Permission { act, details: &it.details, always }
    FileChange { path, verb, diff }
    Question { text, options, takes_several, is_secret }
    McpForm { server, message, fields: &it.fields, url }
    Choice { label, description }
    Proposal { text, file, modes }
    Drift { title, file, diff }
}

impl Report for Request {
    fn report(&self) -> impl Serialize {
        let (name, mut fields) = match self {
            Self::Permission(permission) => ("permission", json!(permission.report())),
            Self::Questions { questions, blocks } => {
                ("questions", json!({"questions": questions.report(), "blocks": blocks}))
            }
            Self::McpForm(form) => ("mcp_form", json!(form.report())),
            Self::Plan(proposal) => ("plan", json!(proposal.report())),
            Self::PlanDialog { title } => ("plan_dialog", json!({"title": title})),
            Self::Waiver(waiver) => ("leave", json!(waiver.report())),
            Self::Drift(drift) => ("drift", json!(drift.report())),
            Self::PullRequest(card) => ("pull_request", json!(card.report())),
            Self::Review(result) => ("review", json!(result.report())),
            Self::Context { note } => ("context", json!({"note": note})),
            Self::Dialog { question } => ("dialog", json!({"question": question})),
            Self::Failure { message } => ("failure", json!({"message": message})),
            Self::Turn { message, asks } => ("turn", json!({"message": message, "asks": asks})),
        };
        fields["type"] = name.into();
        fields
    }
}

impl Report for Act {
    fn report(&self) -> impl Serialize {
        match self {
            Self::Run(command) => json!({"run": command}),
            Self::Edit(changes) => json!({"edit": changes.report()}),
            Self::Use(tool) => json!({"use": tool}),
        }
    }
}
