//! Builds a session's row from its live state, its transcript and the config.

use std::path::Path;

use super::reader::Reader;
use super::sources::{NO_TRANSCRIPT, Sources};
use crate::agents::{LiveSession, meter};
use crate::config::EngineConfig;
use crate::domain::evidence::gate::{Gate, Gating, Guard};
use crate::domain::evidence::test_status::{Doubt, TestStatus};
use crate::domain::file_kinds::name_of;
use crate::domain::history::PastSession;
use crate::domain::identity::SessionKey;
use crate::domain::session::Session;
use crate::domain::session::context::Limits;
use crate::domain::session::event::SubagentRole;
use crate::domain::session::state::{State, Status};
use crate::domain::session::transcript::Turn;
use crate::domain::working_folder::Place;
use crate::evidence::off_limits;
use crate::system::git::Checkout;

/// What an agent records as its branch when it reads the `HEAD` file of a reftable repository.
const REFTABLE_PLACEHOLDER: &str = ".invalid";

pub struct Parts<'a> {
    pub key: SessionKey,
    pub place: Place,
    /// `None` for a session that is not running.
    pub live: Option<&'a LiveSession>,
    pub reader: Option<&'a Reader>,
}

pub fn place(cwd: Option<&Path>) -> Place {
    let checkout = cwd.and_then(Checkout::containing);
    Place {
        cwd: cwd.map(Path::to_owned),
        repo: checkout.as_ref().map(|checkout| name_of(&checkout.repository)),
        // A deleted worktree that was inside its repository must not show that repository's branch.
        branch: checkout
            .as_ref()
            .filter(|_| cwd.is_some_and(Path::exists))
            .and_then(Checkout::branch_in_head_file),
        worktree: checkout.filter(Checkout::is_linked_worktree).map(|checkout| name_of(&checkout.root)),
        ..Place::default()
    }
}

pub fn session(Parts { key, mut place, live, reader }: Parts<'_>, config: &EngineConfig) -> Session {
    let transcript = reader.map_or(&*NO_TRANSCRIPT, |reader| &reader.fold().transcript);
    let process_began = live.and_then(|live| live.process.started);
    let sources = live.map(|live| Sources::new(live, reader));
    let sides = sources.as_ref().map_or(&[][..], |sources| &sources.subagents);
    let status = match &sources {
        Some(sources) => sources.state_inputs().status(),
        None => Status { state: State::Ended, activity: None, since: transcript.last_record },
    };

    let workers = sides.iter().filter(|(running, _)| running.subagent.role == SubagentRole::Subagent);
    let edits = workers.filter_map(|(_, side)| *side).flat_map(|side| side.edits.iter().cloned());
    let mut progress =
        reader.is_none_or(Reader::is_whole).then(|| transcript.progress(status.state, process_began, edits));
    let subagents =
        sides.iter().filter(|(running, _)| status.state.is_in_turn() && running.subagent.role.is_agent());

    let mut usage = transcript.usage.clone();
    // A resumed session uses the model and mode from its flags, whatever its earlier records say.
    let is_unprompted = transcript.turn_changed < process_began;
    let launched_model = live.and_then(|live| live.model.clone());
    if let Some(model) = launched_model
        .filter(|_| usage.model.is_none() || (is_unprompted && transcript.model_named < process_began))
    {
        usage.set_model(model);
    }
    let launched_mode = live.and_then(|live| live.mode.clone()).filter(|_| is_unprompted);
    let no_limits = Limits::default();
    // The end of a transcript has its title, but not its first prompt.
    let name =
        transcript.name.text.clone().filter(|_| progress.is_some() || transcript.name.source.is_title());
    let gates = gates(config, place.cwd.as_deref());
    if let Some(progress) = &mut progress {
        let has = |gate| gates.iter().any(|gating| gating.gate == gate);
        progress.expects_plan |= has(Gate::RequirePlan);
        if has(Gate::RequireReview) {
            progress.require_review();
        }
    }
    place.branch =
        place.branch.or_else(|| transcript.branch.clone().filter(|name| name != REFTABLE_PLACEHOLDER));
    Session {
        name: live.and_then(|live| live.name.clone()).or(name).unwrap_or_else(|| "untitled".to_owned()),
        context: meter(key.home.agent, &usage, live.map_or(&no_limits, |live| &live.limits), &config.windows),
        // The engine works out the full status later, because that needs to read the disk.
        tests: match progress.as_ref().is_some_and(|progress| !progress.has_run_tests) {
            true => TestStatus::NotRun,
            false => TestStatus::Unknown(Doubt::NotChecked),
        },
        verify: Default::default(),
        model: usage.model,
        permission_mode: launched_mode.or_else(|| transcript.mode.clone()),
        subagents: subagents.map(|(running, _)| running.subagent.label.clone()).collect(),
        last_turn: match &transcript.turn {
            Turn::Over(ending) => Some(ending.clone()),
            Turn::NoneYet | Turn::Open => None,
        },
        queue: Default::default(),
        usage_limit: None,
        needs_you: false,
        watch_only: false,
        stale_since: None,
        is_over_budget: false,
        pull_request: None,
        cycle: None,
        gates,
        process: live.map(|live| live.process.clone()),
        transcript: reader.map(|reader| reader.path.clone()),
        key,
        place,
        status,
        progress,
    }
}

pub fn of_past(past: &PastSession, reader: &Reader, config: &EngineConfig) -> Session {
    let parts = Parts { key: past.key.clone(), place: past.place.clone(), live: None, reader: Some(reader) };
    Session { name: past.title.clone(), ..session(parts, config) }
}

/// Returns the gates of the projects that contain the folder or are inside it.
fn gates(config: &EngineConfig, cwd: Option<&Path>) -> Vec<Gating> {
    let Some(cwd) = cwd else { return Vec::new() };
    let within = config.projects.iter().filter(|project| project.folder.starts_with(cwd));
    let own: Vec<_> = off_limits::over(&config.projects, cwd).chain(within).collect();
    Gate::ALL
        .into_iter()
        .filter(|gate| own.iter().any(|project| project.has(*gate)))
        .map(|gate| Gating { gate, guard: Guard::Found })
        .collect()
}
