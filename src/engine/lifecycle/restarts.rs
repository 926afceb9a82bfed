//! Works out how a session is resumed or continued, so that it keeps its mode, model and restrictions.

use std::collections::BTreeMap;

use crate::agents::flags::{Flags, Inherited, Origin, split_command};
use crate::agents::{Contact, vendor};
use crate::config::EngineConfig;
use crate::domain::history::PastSession;
use crate::domain::identity::SessionKey;
use crate::domain::launch::{Launch, Options, RestartProposal, Start};
use crate::domain::session::Session;
use crate::engine::sessions::reader::Reader;
use crate::engine::sessions::summary;
use crate::engine::{Context, RunMode};
use crate::protocol::Outcome;

/// The options that this process has stored for each live session.
#[derive(Default)]
pub struct Restarts(BTreeMap<SessionKey, Flags>);

impl Restarts {
    /// Stores live sessions' options, as an ended session has no command line and its transcript records few of them.
    pub fn remember_flags(&mut self, cx: &mut Context) {
        let remembered = &mut self.0;
        remembered.retain(|key, _| cx.sessions.contains_key(key));
        for (key, tracked) in &cx.sessions {
            let Some(flags) = &tracked.live().flags else { continue };
            if remembered.get(key) == Some(flags) {
                continue;
            }
            // A read-only command does not create the store, unless a restriction could otherwise be lost.
            if cx.mode == RunMode::Once && *flags == Flags::default() && !cx.store.folder.database().exists()
            {
                continue;
            }
            let (name, text) = (key.stored(), flags.to_stored(key.home.agent));
            // Writing the same options again only renews their age. That must not delay a command or the first frame.
            let is_urgent = cx.mode == RunMode::Once || cx.published.is_none();
            if is_urgent && cx.store.read(|store| store.flags(&name)).as_ref() == Some(&text) {
                continue;
            }
            if cx.store.write_if_healthy(|store| store.set_flags(&name, &text, cx.now)).is_some() {
                remembered.insert(key.clone(), flags.clone());
            }
        }
    }
}

pub fn propose_for_past(cx: &mut Context, sessions: &[PastSession]) -> Outcome {
    cx.store.refresh_connection(cx.now);
    let propose_one = |past: &PastSession| {
        let mut reader = Reader::open(past.key.home.agent, &past.transcript);
        reader.catch_up(u64::MAX);
        let flags =
            cx.store.read(|store| store.flags(&past.key.stored())).and_then(|text| Flags::from_stored(&text));
        let session = summary::of_past(past, &reader, &cx.config);
        let mut proposal = propose(&session, None, flags, Start::Resume(past.key.id.clone()), &cx.config);
        proposal.notes.extend(super::restoration::note(cx, &proposal.launch));
        proposal
    };
    Outcome::Proposed(sessions.iter().map(propose_one).collect())
}

/// Call this in a job, because it may read a transcript or ask tmux. `live` is `None` for an ended session.
pub fn propose(
    session: &Session,
    live: Option<&Contact>,
    own: Option<Flags>,
    start: Start,
    config: &EngineConfig,
) -> RestartProposal {
    let agent = session.key.home.agent;
    let (command, configured) = config.commands.get(&agent).cloned().unwrap_or_default();
    let configured = Flags::parse(agent, &[split_command(agent, &command).1, &configured].concat());
    let origin = Origin { session, live, are_flags_known: own.is_some() };
    let mut inherited = vendor(agent).inherit(&origin, Flags::merge(agent, own, configured));
    if !origin.are_flags_known {
        inherited.notes.push(
            "ostler did not see how it was started. Any other options that it had, including restrictions, are not known."
                .to_owned(),
        );
    }
    proposal(session, start, inherited)
}

/// The options for resuming a session with nothing added from config.
pub fn inherit_own(session: &Session, own: Flags) -> Inherited {
    vendor(session.key.home.agent).inherit(&Origin { session, live: None, are_flags_known: true }, own)
}

pub fn proposal(
    session: &Session,
    start: Start,
    Inherited { flags, mut notes }: Inherited,
) -> RestartProposal {
    let agent = session.key.home.agent;
    if !flags.incomplete.is_empty() {
        let names = flags.incomplete.join(", ");
        notes.insert(0, format!("Left out in whole or in part, as unknown or possibly secret: {names}."));
    }
    RestartProposal {
        session: session.key.clone(),
        title: session.title(),
        command: format!("{} {}", agent.name(), flags.describe(agent)),
        notes,
        launch: Launch {
            home: session.key.home.clone(),
            folder: session.place.cwd.clone().unwrap_or_default(),
            start,
            options: Options::Exact(flags.words()),
        },
    }
}
