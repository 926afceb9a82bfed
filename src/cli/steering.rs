//! The commands `interrupt`, `queue`, `broadcast` and `retry`.

use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use chrono::Local;
use clap::{ArgGroup, Subcommand};

use super::arguments::SESSION;
use super::inbox::print_reply;
use super::output::{Output, columns};
use crate::config::EngineConfig;
use crate::domain::host_status::HostStatus;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::session::Session;
use crate::domain::session::queue::{MessageId, QueuedMessage};
use crate::domain::session::usage_limit;
use crate::domain::snapshot::Snapshot;
use crate::engine::oneshot::command::CommandRunner;
use crate::hosts::oneshot::survey;
use crate::protocol::steering::{QueueChange, SteeringCommand};
use crate::protocol::{Command, Failure};
use crate::system::clock;
use crate::text::escape::visible;
use crate::text::units::count;

#[derive(Debug, Subcommand)]
pub enum SteeringArguments {
    /// Stop a session's turn, and keep the session
    Interrupt {
        #[arg(help = SESSION)]
        session: String,
        /// What to tell the agent once it has stopped
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// List the queued messages, or change one
    Queue {
        #[command(subcommand)]
        change: Option<QueueArguments>,
    },
    /// Send a message to every session, and report on each
    Broadcast {
        /// The message
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Only the sessions of this project
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        /// Send it to each session when its turn has ended
        #[arg(long)]
        queue: bool,
    },
    /// Have a session go on when its usage limit resets
    #[command(group(ArgGroup::new("which").required(true).args(["session", "all"])))]
    Retry {
        #[arg(help = SESSION)]
        session: Option<String>,
        /// Every session that a usage limit stopped
        #[arg(long)]
        all: bool,
    },
}

#[derive(Debug, Subcommand)]
pub enum QueueArguments {
    /// Replace a message's text
    Edit {
        /// The message's number in `ostler queue`
        number: String,
        /// The new text
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Move a message to the front of its queue
    First {
        /// The message's number in `ostler queue`
        number: String,
    },
    /// Send a message now, whatever it waits for
    Send {
        /// The message's number in `ostler queue`
        number: String,
    },
    /// Delete a message
    Delete {
        /// The message's number in `ostler queue`
        number: String,
    },
}

impl SteeringArguments {
    /// The sessions that `broadcast` or `retry --all` acts on.
    pub fn targets(&self, snapshot: &Snapshot) -> Vec<SessionKey> {
        let is_target = |own: &&Session| match self {
            Self::Broadcast { project, .. } => {
                project.as_ref().is_none_or(|name| own.place.project() == own.key.machine().qualify(name))
            }
            Self::Retry { session: None, .. } => own.usage_limit.is_some() && !own.queue.waits_for_reset(),
            _ => false,
        };
        let sessions = snapshot.sessions.iter().filter(|own| own.cycle.is_none()).filter(is_target);
        sessions.map(|session| session.key.clone()).collect()
    }
}

pub fn run(config: EngineConfig, arguments: SteeringArguments, output: &Output<'_>) -> Result<()> {
    let runner = CommandRunner::open(config.clone());
    let words = |text: &str| Message::words(text).map_err(Error::msg);
    let sessions = arguments.targets(&runner.snapshot);
    let command = match arguments {
        SteeringArguments::Interrupt { session, message } => {
            let message = message.as_deref().map(words).transpose()?;
            SteeringCommand::Interrupt { session: runner.session(&session)?, message }
        }
        SteeringArguments::Queue { change: None } => {
            let all = survey(&config, || Arc::clone(&runner.snapshot));
            output.lines(listing(&all))?;
            return output.problems(&Vec::from_iter(all.hosts.iter().filter_map(HostStatus::problem)));
        }
        SteeringArguments::Queue { change: Some(change) } => {
            let (number, change) = match change {
                QueueArguments::Edit { number, text } => (number, QueueChange::Edit(words(&text)?)),
                QueueArguments::First { number } => (number, QueueChange::MoveToFront),
                QueueArguments::Send { number } => (number, QueueChange::SendNow),
                QueueArguments::Delete { number } => (number, QueueChange::Delete),
            };
            let (session, id) = find_message(&runner.snapshot, &number).with_context(|| {
                format!("no queued message has the number {number}; `ostler queue` lists them")
            })?;
            SteeringCommand::Change { session, id, change }
        }
        SteeringArguments::Broadcast { text, project, queue } => {
            let place = project.map(|name| format!(" in the project \"{name}\"")).unwrap_or_default();
            ensure!(
                !sessions.is_empty(),
                "no session is running{place}; `ostler sessions` lists the live ones"
            );
            SteeringCommand::Broadcast { sessions, message: words(&text)?, is_queued: queue }
        }
        SteeringArguments::Retry { session: Some(session), .. } => {
            SteeringCommand::RetryAtReset(vec![runner.session(&session)?])
        }
        SteeringArguments::Retry { session: None, .. } => {
            ensure!(
                !sessions.is_empty(),
                "a usage limit has stopped no session that is not yet set to go on"
            );
            SteeringCommand::RetryAtReset(sessions)
        }
    };
    print_reply(runner.perform(Command::Steer(command)), &config, output)
}

/// Prints one line for each session, and fails if any of them did.
pub fn print_results(results: &[(String, Result<String, Failure>)], output: &Output<'_>) -> Result<()> {
    output.lines(columns(results.iter().map(|(title, result)| match result {
        Ok(report) => [format!("✓ {title}"), report.clone()],
        Err(failure) => [format!("✗ {title}"), failure.to_string()],
    })))?;
    let failed = results.iter().filter(|(_, result)| result.is_err()).count();
    ensure!(failed == 0, "it failed for {failed} of {}", count(results.len(), "session"));
    Ok(())
}

fn find_message(snapshot: &Snapshot, number: &str) -> Option<(SessionKey, MessageId)> {
    let id = number.parse().ok()?;
    let live = snapshot.sessions.iter().map(|session| (&session.key, &session.queue.messages));
    let mut all = live.chain(snapshot.stranded.iter().map(|queue| (&queue.session, &queue.messages)));
    let (session, _) = all.find(|(_, messages)| messages.iter().any(|message| message.id == id))?;
    Some((session.clone(), id))
}

fn listing(snapshot: &Snapshot) -> Vec<String> {
    let now = clock::now().with_timezone(&Local);
    let mut lines = Vec::new();
    let mut list = |heading: String, session: &SessionKey, messages: &[QueuedMessage]| {
        lines.push(heading);
        for message in messages {
            let number = session.machine().qualify(&message.id.to_string());
            let numbers = [number.clone()].into_iter().chain(std::iter::repeat(" ".repeat(number.len())));
            lines.extend(
                numbers
                    .zip(message.text.lines())
                    .map(|(number, line)| format!("{number:>5}  {}", visible(line))),
            );
        }
    };
    for session in snapshot.sessions.iter().filter(|session| !session.queue.messages.is_empty()) {
        let status =
            session.queue.hold.as_ref().map(|hold| hold.explain(|time| usage_limit::clock(time, &now)));
        let (project, status) = (session.place.project(), status.unwrap_or_else(|| "is due".to_owned()));
        let heading = format!("{project} · {}: the next message {status}", session.name);
        list(heading, &session.key, &session.queue.messages);
    }
    for queue in &snapshot.stranded {
        let heading = format!("{}: the session has ended; resume it, or delete these", queue.title);
        list(heading, &queue.session, &queue.messages);
    }
    if lines.is_empty() {
        lines.push("No message is queued.".to_owned());
    }
    lines
}

/// Gives one of the demo's sessions a queue. That needs the engine, which `demo/` may not use.
pub fn queue_in_demo(config: &EngineConfig) -> Result<()> {
    let ((name, text), runner) = (crate::demo::QUEUED, CommandRunner::open(config.clone()));
    let (session, message) = (runner.session(name)?, Message::words(text).map_err(Error::msg)?);
    runner.perform(Command::Steer(SteeringCommand::Queue { session, message }))?;
    Ok(())
}
