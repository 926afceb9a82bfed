//! The `inbox` command, and the commands that answer decisions, send messages and control sessions.

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail};
use serde_json::json;

use super::arguments::DecisionCommand;
use super::output::{Output, columns};
use crate::config::EngineConfig;
use crate::domain::inbox::answer::{Answer, Message, Scope};
use crate::domain::inbox::decision::{Decision, Standing};
use crate::domain::inbox::question_form::Form;
use crate::domain::inbox::request::{Act, Request};
use crate::domain::review::waiver::Waiver;
use crate::domain::snapshot::Snapshot;
use crate::engine::oneshot::command::CommandRunner;
use crate::hosts::oneshot::survey;
use crate::protocol::steering::SteeringCommand;
use crate::protocol::{Command, Failure, FailureKind, Outcome, Reply};
use crate::report::Report;
use crate::system::clock;
use crate::text::blank_runs;
use crate::text::escape::visible;
use crate::text::units::elapsed;
use crate::tui::{external_programs, symbols};

pub fn inbox(engine_config: EngineConfig, json: bool, output: &Output<'_>) -> Result<()> {
    let snapshot = survey(&engine_config, || CommandRunner::open(engine_config.clone()).snapshot);
    if json {
        let decisions = Vec::from_iter(snapshot.inbox().map(Report::report));
        return output.json(&json!({"decisions": decisions, "problems": snapshot.problems.report()}));
    }
    let heading = |decision: &Arc<Decision>| {
        let time = decision.since.map(|since| elapsed(clock::now() - since)).unwrap_or_default();
        let kind = symbols::decision(decision).1;
        let summary =
            format!("{}{}", if decision.is_guess { "~" } else { "" }, visible(&decision.description()));
        [decision.id.to_string(), kind.to_owned(), snapshot.project(&decision.session), time, summary]
    };
    let mut lines = Vec::new();
    for (heading, decision) in columns(snapshot.inbox().map(heading)).into_iter().zip(snapshot.inbox()) {
        lines.push(heading);
        lines.extend(detail_lines(decision).iter().map(|line| format!("    {}", visible(line))));
    }
    if lines.is_empty() {
        lines.push("Nothing needs you.".to_owned());
    }
    output.lines(lines)?;
    output.problems(&snapshot.problems)
}

/// The details that the summary omits, so that the user can read everything before approving.
fn detail_lines(decision: &Decision) -> Vec<String> {
    let mut parts: Vec<String> = decision.asker.iter().map(|asker| format!("subagent: {asker}")).collect();
    let beyond_summary = |text: &String| (text.trim() != decision.summary).then(|| text.clone());
    match &*decision.request {
        Request::Permission(asked) => {
            match &asked.act {
                Act::Run(script) => parts.extend(beyond_summary(script)),
                Act::Edit(changes) => parts.extend(
                    changes.iter().map(|one| format!("{} {}\n{}", one.verb, one.path.display(), one.diff)),
                ),
                Act::Use(_) => {}
            }
            parts.extend(asked.details.iter().map(|(name, value)| format!("{name}: {value}")));
            parts.extend(asked.always.iter().map(|addition| format!("--always would: {addition}")));
        }
        Request::Questions { questions, .. } => {
            for question in questions {
                let how_many = if question.takes_several { " (one or more)" } else { "" };
                parts.push(format!("{}{how_many}", question.text));
                for option in &question.options {
                    parts.push(format!("  - {}  {}", option.label, option.description));
                }
            }
        }
        Request::McpForm(form) => {
            parts.push(form.message.clone());
            parts.extend(form.details().iter().map(|(name, value)| format!("{name}: {value}")));
        }
        Request::Plan(plan) => parts.push(plan.text.clone()),
        Request::PullRequest(card) => parts.push(card.message().unwrap_or(&card.url).to_owned()),
        Request::Waiver(Waiver::Overrule { finding, because }) => {
            parts.extend([format!("the reviewer: {finding}"), format!("the agent: {because}")])
        }
        Request::Waiver(Waiver::SkipReview { because }) => parts.extend(beyond_summary(because)),
        Request::Context { note } => parts.extend(note.clone()),
        Request::Review(result) => {
            parts.extend(beyond_summary(&result.summary));
            let kept = result.findings.iter().filter(|finding| finding.overruling.is_none());
            parts.extend(kept.map(|finding| finding.describe()));
        }
        Request::Drift(drift) => parts.push(format!("{}\n{}", drift.file.display(), drift.diff)),
        Request::Turn { message, asks: true } => {
            parts.extend(beyond_summary(message));
            let form = decision.request.form();
            let choices = (1..).zip(form.iter().flat_map(Form::choices));
            parts.extend(choices.map(|(number, label)| format!("choice {number}: {label}")));
        }
        Request::Turn { .. }
        | Request::Failure { .. }
        | Request::Dialog { .. }
        | Request::PlanDialog { .. } => {}
    }
    if let Some(why) = decision.why_unanswerable().filter(|_| decision.needs_user()) {
        parts.push(format!("cannot be answered here: {why}"));
    }
    let lines = parts.iter().flat_map(|part| blank_runs::fold(part.trim_end_matches('\n'), &[]));
    lines.map(|line| line.as_str().to_owned()).collect()
}

pub fn perform(engine_config: EngineConfig, command: DecisionCommand, output: &Output<'_>) -> Result<()> {
    let mut runner = CommandRunner::open(engine_config.clone());
    let command = engine_command(&mut runner, command)?;
    print_reply(runner.perform(command), &engine_config, output)
}

pub fn print_reply(reply: Reply, engine_config: &EngineConfig, output: &Output<'_>) -> Result<()> {
    let here = &engine_config.terminal_info;
    match reply {
        Ok(Outcome::Proposed(proposals)) => proposals
            .into_iter()
            .try_for_each(|proposal| super::lifecycle::accept(proposal, engine_config, output)),
        Ok(Outcome::Done(report) | Outcome::Started { report, .. }) => output.line(report),
        Ok(Outcome::Each(results)) => super::steering::print_results(&results, output),
        Ok(Outcome::Switched | Outcome::NewSession(_)) => Ok(()),
        Ok(Outcome::TestCommandOffered(..)) => bail!("the project has no test command"),
        Ok(Outcome::Attach(program)) => external_programs::run(&program),
        Err(Failure { kind: FailureKind::NoRoute { text }, message, .. }) => {
            bail!("{message}; {}", external_programs::copy(here, &text))
        }
        Err(Failure { kind: FailureKind::Held { pane }, message: reason, .. }) => {
            let words = crate::terminals::pane_at(&pane)?.command_to_show(here.server.as_ref());
            bail!("{reason}; go to its pane with: {}", shlex::try_join(words.iter().map(String::as_str))?)
        }
        Err(failure) => bail!(failure),
    }
}

fn engine_command(runner: &mut CommandRunner, command: DecisionCommand) -> Result<Command> {
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    Ok(match command {
        DecisionCommand::Approve { id, always, mode, message } => {
            let scope = mode.map_or(if always { Scope::Always } else { Scope::Once }, Scope::InMode);
            let answer = Answer::Yes { scope, note: given(message) };
            Command::Answer { shown: runner.decision(&id)?, answer }
        }
        DecisionCommand::Reject { id, message } => {
            Command::Answer { shown: runner.decision(&id)?, answer: Answer::No { reason: given(message) } }
        }
        DecisionCommand::Answer { id, text } => {
            let shown = runner.decision(&id)?;
            Command::Answer { answer: Answer::typed(&shown.request, &text).map_err(Error::msg)?, shown }
        }
        DecisionCommand::Dismiss { id } => Command::Dismiss(runner.decision(&id)?.id.clone()),
        DecisionCommand::Snooze { id } => Command::Snooze(runner.decision(&id)?.id.clone()),
        DecisionCommand::Send { session, text, queue: true, .. } => {
            let message = Message::words(&text).map_err(Error::msg)?;
            Command::Steer(SteeringCommand::Queue { session: runner.session(&session)?, message })
        }
        DecisionCommand::Send { session, text, command, queue: false } => {
            let message = if command { Message::command(&text) } else { Message::words(&text) };
            Command::Send { session: runner.session(&session)?, message: message.map_err(Error::msg)? }
        }
        DecisionCommand::Lock { session } => {
            Command::Lock { session: runner.session(&session)?, shown: None }
        }
        DecisionCommand::Lift { session, gate, restore } => {
            Command::Lift { session: runner.session(&session)?, gate, is_lifted: !restore }
        }
        DecisionCommand::Handoff { session, continues: false } => {
            Command::AskForHandoff(runner.session(&session)?)
        }
        DecisionCommand::Handoff { session, continues: true } => Command::Continue(runner.session(&session)?),
        DecisionCommand::Stop { session, yes } => {
            let session = runner.session(&session)?;
            let busy = runner.snapshot.session(&session).filter(|live| live.is_under_way() && !yes);
            if let Some(state) = busy.map(|live| live.status.state.name()) {
                super::setup::require_consent(
                    &format!("The session is {state}. Stop it?"),
                    &format!("the session is {state}, and was not stopped"),
                )?;
            }
            Command::Stop { is_sure: yes || busy.is_some(), session }
        }
        DecisionCommand::Open { session } => Command::Open(runner.session(&session)?),
        DecisionCommand::Next => {
            Command::Open(longest_waiting(&runner.snapshot).context("nothing needs you")?.session.clone())
        }
    })
}

pub fn longest_waiting(snapshot: &Snapshot) -> Option<&Arc<Decision>> {
    snapshot.inbox().find(|decision| decision.standing != Standing::Sent)
}
