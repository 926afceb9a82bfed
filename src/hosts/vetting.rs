//! Checks what a host sends before anything on this machine acts on it.

use std::sync::Arc;

use chrono::TimeDelta;

use super::wire::AttachTarget;
use super::{faults, transport};
use crate::config::hosts::HostConfig;
use crate::domain::Time;
use crate::domain::host_status::Fault;
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::decision::Standing;
use crate::domain::snapshot::Snapshot;
use crate::protocol::hosts::TEXT_IS_KEPT;
use crate::protocol::{Command, Failure, FailureKind, Outcome, Reply};

/// The most entries in a list that a host sends. Far more would make the dashboard slow for every machine.
pub const LIST_LIMIT: usize = 2_000;
/// Each budget crossing is an alert of its own.
const CROSSING_LIMIT: usize = 20;

/// Bounds the snapshot, and moves the times that are shown as ages to this machine's clock.
pub fn snapshot(snapshot: &mut Snapshot, clock_lead: TimeDelta) -> Result<(), Fault> {
    let Snapshot {
        sessions,
        ended,
        decisions,
        reaches,
        quotas,
        lost,
        looked_in,
        problems,
        crossings,
        recap,
        drafts,
        stranded,
        ..
    } = snapshot;
    let lengths = [
        sessions.len() + ended.len(),
        decisions.len(),
        reaches.len(),
        quotas.len(),
        lost.len(),
        looked_in.len(),
        drafts.len(),
        stranded.len(),
    ];
    if lengths.into_iter().any(|length| length > LIST_LIMIT) {
        return Err(faults::too_large(format!("a list of over {LIST_LIMIT} entries")));
    }
    problems.truncate(LIST_LIMIT);
    crossings.truncate(CROSSING_LIMIT);
    if clock_lead.is_zero() {
        return Ok(());
    }
    let shift = |time: &mut Time| *time = time.checked_sub_signed(clock_lead).unwrap_or(*time);
    sessions.iter_mut().chain(ended).flat_map(|session| &mut session.status.since).for_each(shift);
    quotas.iter_mut().flat_map(|quota| &mut quota.as_of).for_each(shift);
    for decision in decisions.iter_mut().map(Arc::make_mut) {
        decision.since.iter_mut().chain(decision.done.as_mut().map(|done| &mut done.at)).for_each(shift);
        if let Standing::Snoozed { until } = &mut decision.standing {
            shift(until);
        }
    }
    if let Some(recap) = recap {
        shift(&mut recap.since);
        recap.projects.values_mut().flat_map(|project| &mut project.waits).for_each(shift);
    }
    Ok(())
}

/// Makes a reply safe to act on, and names its host. `asked` is the command that it answers, if one was waiting.
pub fn reply(host: &HostConfig, asked: Option<&Command>, reply: Reply) -> Reply {
    let named = |text: &str| format!("{}: {}", host.machine, host.machine.readdress(text));
    let target = match asked {
        Some(Command::Open(session)) => Some(AttachTarget::Session(session.id.clone())),
        Some(Command::OpenPane(pane)) => Some(AttachTarget::Pane(pane.clone())),
        _ => None,
    };
    match (reply, target) {
        (Ok(Outcome::Done(report)), _) => Ok(Outcome::Done(named(&report))),
        (Ok(Outcome::Each(results)), _) => {
            let titled = |(title, result): (String, _)| (named(&title), result);
            Ok(Outcome::Each(results.into_iter().take(LIST_LIMIT).map(titled).collect()))
        }
        (Ok(Outcome::Started { session, report }), _) if asked.is_some() => {
            Ok(Outcome::Started { session, report: named(&report) })
        }
        // Whatever the user accepts of these goes back to the same host.
        (Ok(Outcome::Proposed(mut proposals)), _) if asked.is_some() => {
            proposals.iter_mut().for_each(|own| own.title = host.machine.locate(&own.title));
            Ok(Outcome::Proposed(proposals))
        }
        (Ok(offer @ (Outcome::TestCommandOffered(..) | Outcome::NewSession(_))), _) if asked.is_some() => {
            Ok(offer)
        }
        // The host's program is never run here. Ours asks the host to run it there.
        (Ok(Outcome::Attach(_)), Some(target)) => {
            transport::attach_program(host, &target).map(Outcome::Attach)
        }
        (Ok(Outcome::Switched), Some(_)) => Ok(Outcome::Done(named("its own screen now shows the session"))),
        (
            Ok(
                Outcome::Started { .. }
                | Outcome::Proposed(_)
                | Outcome::TestCommandOffered(..)
                | Outcome::NewSession(_)
                | Outcome::Attach(_)
                | Outcome::Switched,
            ),
            _,
        ) => Err(Failure::refused(named("ignored a reply that nothing had asked for"))),
        (Err(Failure { kind, message, hint }), _) => {
            let kind = match kind {
                // Only the user's own words reach the clipboard.
                FailureKind::NoRoute { .. } => typed_text(asked)
                    .map_or(FailureKind::Refused, |text| FailureKind::NoRoute { text: text.to_owned() }),
                FailureKind::Held { .. } if asked.is_none() => FailureKind::Refused,
                FailureKind::Held { .. } | FailureKind::Refused | FailureKind::Unconfirmed => kind,
            };
            let hint = hint.map(|hint| host.machine.readdress(&hint));
            let kept = asked.is_some_and(Command::is_save).then(|| TEXT_IS_KEPT.to_owned());
            Err(Failure { kind, message: named(&message), hint: hint.or(kept) })
        }
    }
}

fn typed_text(command: Option<&Command>) -> Option<&str> {
    match command? {
        Command::Send { message, .. } | Command::Answer { answer: Answer::Reply(message), .. } => {
            Some(message.text())
        }
        _ => None,
    }
}
