//! The `sessions` and `status` commands.

use anyhow::Result;

use super::output::{Output, clipped_columns};
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::system::clock;
use crate::text::escape::visible;
use crate::text::units::{count, elapsed, tilde};
use crate::tui::{state_word, symbols};

const SHORTEST_ID: usize = 8;

pub fn table(snapshot: &Snapshot, output: &Output<'_>) -> Result<()> {
    if snapshot.sessions.is_empty() {
        let homes: Vec<String> = snapshot
            .looked_in
            .iter()
            .map(|home| home.machine.qualify(&tilde(&home.path, &output.ui.user_home)))
            .collect();
        output.lines([
            format!("No sessions found. Looked in {}.", homes.join(", ")),
            "`ostler demo` shows made-up ones.".to_owned(),
        ])?;
        return output.problems(&snapshot.problems);
    }
    let headings = ["ID", "PROJECT", "NAME", "AGENT", "STATE", "FOR", "CHECKPOINTS", "CONTEXT", "ACTIVITY"]
        .map(str::to_owned);
    let row = |session: &Session| {
        let warning = if session.context.is_near_limit(output.ui.warn_at) { " !" } else { "" };
        [
            session.key.machine().qualify(short_id(session, snapshot)),
            session.place.project(),
            session.name.clone(),
            session.key.home.agent.name().to_owned(),
            format!("{}{}", if session.is_guess() { "~" } else { "" }, state_word(session)),
            session.status.since.map(|since| elapsed(clock::now() - since)).unwrap_or_default(),
            checkpoints(session),
            symbols::percent(&session.context) + warning,
            if symbols::is_headless(session) { "headless · " } else { "" }.to_owned() + &activity(session),
        ]
    };
    let rows: Vec<_> = [headings].into_iter().chain(snapshot.sessions.iter().map(row)).collect();
    output.lines(clipped_columns(&rows, [64, 20, 28, 8, 10, 6, 20, 8, 60]))?;
    output.problems(&snapshot.problems)
}

/// The shortest unique prefix of the session's id. Codex's ids start with a timestamp, so they share prefixes.
fn short_id<'a>(session: &'a Session, snapshot: &Snapshot) -> &'a str {
    let id = &session.key.id;
    let neighbours = snapshot.sessions.iter().filter(|other| other.key.machine() == session.key.machine());
    let is_unique =
        |start: &&str| neighbours.clone().filter(|other| other.key.id.starts_with(start)).count() == 1;
    (SHORTEST_ID..id.len()).filter_map(|length| id.get(..length)).find(is_unique).unwrap_or(id)
}

pub fn checkpoints(session: &Session) -> String {
    let Some(progress) = &session.progress else { return String::new() };
    let marks: String = progress.track.iter().map(|step| symbols::step(step.standing).0).collect();
    format!("{marks} {}", progress.label())
}

pub fn activity(session: &Session) -> String {
    let text = session.status.activity.as_deref().unwrap_or_default();
    match symbols::asking(session.status.state) {
        Some(what) if text.is_empty() => what.to_owned(),
        Some(what) => format!("{what}: {}", visible(text)),
        None => text.to_owned(),
    }
}

/// Prints only counts, because tmux and shells would interpret a session's own text as format strings.
pub fn status(snapshot: &Snapshot, output: &Output<'_>) -> Result<()> {
    let sessions =
        |test: &dyn Fn(&Session) -> bool| snapshot.sessions.iter().filter(|session| test(session)).count();
    let is_idle = |session: &Session| {
        !session.needs_you
            && matches!(session.status.state, State::Idle { .. } | State::Waiting(_) | State::Failed)
    };
    let needing = snapshot.needing_user();
    let counts = [
        (needing, if needing == 1 { "needs you" } else { "need you" }),
        (sessions(&|session| session.status.state == State::Working), "working"),
        (sessions(&is_idle), "idle"),
        (sessions(&|session| session.status.state == State::Unknown), "unknown"),
        (sessions(&|session| session.context.is_near_limit(output.ui.warn_at)), "near compaction"),
    ];
    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    let mut parts: Vec<String> = present.map(|(number, what)| format!("{number} {what}")).collect();
    if parts.is_empty() {
        parts.push("no sessions".to_owned());
    }
    let unknown = snapshot.hosts.iter().filter(|host| !host.is_connected()).count();
    parts.extend((unknown > 0).then(|| format!("{} not connected", count(unknown, "host"))));
    if !snapshot.problems.is_empty() {
        parts.push(count(snapshot.problems.len(), "problem"));
    }
    output.line(parts.join(" · "))
}
