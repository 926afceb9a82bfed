//! The hook that an agent runs. It passes on the user's answers, enforces the gates, and prints nothing on any error.

mod checkpoints;
pub mod context_window;
pub mod gate_config;
mod gates;
pub mod handoffs;
mod permission_wait;
mod run_markers;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use crate::agents::checkpoint_command::Checkpoint;
use crate::agents::flags::Flags;
use crate::agents::hook::{Caller, HookEvent, HookVerdict, Payload, SEPARATOR};
use crate::config::for_hook::ForHook;
use crate::domain::HOOK_TEXT_LIMIT;
use crate::domain::identity::Agent;
use crate::store::{Folder, Store};
use crate::system::tail::LINE_LIMIT;
use crate::system::wake::Sleeper;
use crate::system::{clock, process, save};
use permission_wait::remove_abandoned_requests;
pub use permission_wait::{PermissionWait, WaitStep, is_waiting};

pub const ARGUMENT: &str = "hook";

/// The hook gets these paths as arguments, because the agent's environment may differ from ostler's.
pub struct Paths {
    pub state: Folder,
    pub config: Option<PathBuf>,
}

/// The exit status is always 0, because the agent treats 2 as an order to stop.
pub fn main(words: &[OsString]) -> ExitCode {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    let value = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1).map(PathBuf::from);
    let is_named = |agent: &Agent| value("--agent").is_none_or(|name| name.as_os_str() == agent.name());
    let mut input = Vec::new();
    if io::stdin().take(LINE_LIMIT).read_to_end(&mut input).is_ok()
        && let Some(state) = value("--state")
        && let Some(agent) = Agent::ALL.into_iter().find(is_named)
    {
        let paths = Paths { state: Folder(state), config: value("--config") };
        let text = str::from_utf8(&input).unwrap_or_default();
        // A write error means that the agent has stopped reading, so it cannot be reported.
        let _ = match value("--quota") {
            Some(home) if words.last().is_some_and(|word| word == "--pass") => {
                // The write fails if the user's command exits without reading. The quota is recorded anyway.
                let passed = io::stdout().write_all(&input).and_then(|()| io::stdout().flush());
                record_quota(agent, &paths.state, &home, text);
                passed
            }
            Some(home) => writeln!(io::stdout(), "{}", record_quota(agent, &paths.state, &home, text)),
            None => agent
                .profile()
                .hook
                .and_then(|hook| respond(&paths, text, &hook.caller(&|name| std::env::var(name).ok())))
                .map_or(Ok(()), |reply| writeln!(io::stdout(), "{reply}")),
        };
    }
    ExitCode::SUCCESS
}

/// Records the quota, and returns a status line for users who have none of their own.
fn record_quota(agent: Agent, folder: &Folder, home: &Path, payload: &str) -> String {
    let (session, windows) = agent.profile().status_line.map(|line| line.quota(payload)).unwrap_or_default();
    if !windows.is_empty() {
        let _ = Store::open(folder)
            .and_then(|mut store| store.record_quota(home, &session, &windows, clock::now()));
    }
    windows
        .iter()
        .map(|window| format!("{} {:.0}%", window.name(), window.used_percent))
        .collect::<Vec<_>>()
        .join(" · ")
}

/// Claude Code replaces hook text over its limit with a notice, so a long message is cut and saved whole in a file.
fn truncate_to_limit(folder: &Folder, message: String, message_count: usize) -> String {
    let (room, file) = (HOOK_TEXT_LIMIT / message_count, folder.long_message(&message));
    let pointer = format!(
        "\n\n(The user's words go on. Read all of them in {} before you do anything else.)",
        file.display()
    );
    if message.len() <= room || save::replace(&file, message.as_bytes(), 0o600).is_err() {
        return message;
    }
    format!("{}{pointer}", &message[..message.floor_char_boundary(room.saturating_sub(pointer.len()))])
}

/// Handles one hook event, and returns the text to print.
pub fn respond(paths: &Paths, text: &str, caller: &Caller) -> Option<String> {
    let (payload, event) = caller.agent.profile().hook?.parse(text)?;
    let (payload, folder) = (&*payload, &paths.state);
    let config = || ForHook::load(paths.config.as_deref()?);
    let is_starting = matches!(event, HookEvent::SessionStart { .. });
    // A session that loads the plugin late sends no start event, so its next gated call writes the marker.
    if let Some(pid) = caller.pid.filter(|_| is_starting || matches!(event, HookEvent::CallBegins(_))) {
        paths.record_hook_run(&payload.origin().session(), pid, is_starting);
    }
    match event {
        HookEvent::Request | HookEvent::Form(_) => {
            context_window::record(folder, payload, caller);
            let mut sleeper = Sleeper::new().ok()?;
            let mut permission_wait = PermissionWait::begin(folder, text, caller, clock::now())?;
            loop {
                match permission_wait.poll(clock::now()) {
                    WaitStep::Again(after) => sleeper.sleep(after).ok()?,
                    WaitStep::Exit(reply) => return reply,
                }
            }
        }
        HookEvent::FormClosed { server } => {
            // There is no file if the form opened before setup.
            let _ = std::fs::remove_file(folder.form(&payload.origin().session(), &server));
            None
        }
        HookEvent::TurnEnded => {
            context_window::record(folder, payload, caller);
            None
        }
        HookEvent::CallEnded { call } => {
            folder.may_have_notes(&payload.origin().session()).then_some(())?;
            let note = existing_store(folder)?.take_note(&payload.origin().session(), &call).ok()??;
            Some(payload.with_context(&truncate_to_limit(
                folder,
                format!("The user approved this, and added: {note}"),
                1,
            )))
        }
        HookEvent::CallBegins(call) => {
            let refusal = gates::refusal(paths, payload, caller, &call).map(HookVerdict::Deny);
            Some(
                payload
                    .with_verdict(refusal.or_else(|| checkpoints::before(folder, payload, caller, &call))?),
            )
        }
        HookEvent::BatchEnded(calls) => {
            context_window::correct_guess(folder, payload, caller);
            let answers = calls.iter().filter_map(|call| checkpoints::after(folder, payload, call));
            let messages: Vec<String> = answers
                .chain(config().and_then(|config| handoffs::ask_if_due(folder, &config, payload, caller)))
                .collect();
            let parts: Vec<String> = messages
                .iter()
                .map(|message| truncate_to_limit(folder, message.clone(), messages.len()))
                .collect();
            (!parts.is_empty()).then(|| payload.with_context(&parts.join(SEPARATOR)))
        }
        HookEvent::SubagentStarts => {
            Some(payload.with_context(&checkpoints::rulings(&existing_store(folder)?, payload)?))
        }
        HookEvent::SessionStart { follows_compaction } => {
            remember_flags(folder, payload, caller);
            let mut store = existing_store(folder);
            store.as_mut().zip(caller.pid).map(|(store, pid)| store.note_hooked(pid, clock::now()));
            // The hook cleans up too, because the user may never run a dashboard.
            store.as_mut().map(|store| store.prune(clock::now()));
            store.as_mut().map(remove_abandoned_requests);
            gates::in_force(paths);
            Some(
                payload.with_context(
                    &follows_compaction
                        .then(|| handoffs::after_compaction(folder, store.as_ref(), payload))??,
                ),
            )
        }
    }
}

/// Stores a session's options, so that it can be resumed with them even if no dashboard saw it.
fn remember_flags(folder: &Folder, payload: &dyn Payload, caller: &Caller) -> Option<()> {
    let flags = Flags::of_process(caller.agent, &process::launch(caller.pid?, &[]).arguments)?;
    let (session, stored) = (payload.origin().session(), flags.to_stored(caller.agent));
    Store::open(folder).ok()?.set_flags(&session, &stored, clock::now()).ok()
}

/// Opens the store without creating it.
fn existing_store(folder: &Folder) -> Option<Store> {
    folder.database().exists().then(|| Store::open(folder).ok())?
}
