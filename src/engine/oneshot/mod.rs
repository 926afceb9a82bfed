//! Runs the engine to completion, for one-shot commands.

pub mod command;
pub mod history;
pub mod indexer;
pub mod instructions;
pub mod pruning;
pub mod pull_requests;
mod review;
mod upkeep;
pub mod verify;
pub mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use itertools::Itertools;

use super::evidence::test_status::{Wanted, read_status};
use super::sessions::detail;
use super::sessions::reader::Reader;
use super::sessions::summary::{self, Parts};
use super::sessions::tracked::Tracked;
use super::{Effect, Engine, Input, RunMode};
use crate::agents::{records, vendor};
use crate::config::EngineConfig;
use crate::domain::evidence::{Depth, Evidence};
use crate::domain::identity::{Agent, Home, SessionKey};
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::engine::evidence::evidence_inputs;
use crate::engine::plan::load_past_plan_lock;
use crate::engine::store_handle::StoreHandle;
use crate::evidence::diff_reader::DiffReader;
use crate::evidence::{self, changed_files::Since};
use crate::protocol::{Reply, Update};
use crate::report::SessionReport;
use crate::system::{clock, parallel};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Returns a snapshot of the live sessions, with their transcripts fully read.
pub fn survey(config: EngineConfig) -> Arc<Snapshot> {
    read_settled(first_step(Engine::new(config, RunMode::Once))).cx.snapshot()
}

/// Reads all live transcripts, gives any wait that has just begun a moment to show its request, and checks the sources.
fn read_settled(engine: Engine) -> Engine {
    let mut engine = read_whole(engine);
    let is_settling = |Engine { cx, features }: &Engine| {
        cx.snapshot().sessions.iter().any(|session| features.decisions.settles_at(&session.key).is_some())
    };
    while is_settling(&engine) {
        thread::sleep(POLL_INTERVAL);
        step(&mut engine, Input::Tick);
    }
    check_sources(&mut engine);
    engine
}

fn check_sources(Engine { cx, features }: &mut Engine) {
    if features.tests.check_now(cx) | features.verifications.check_now(cx) {
        cx.now = clock::now();
        features.publish(cx, &mut Vec::new());
    }
}

fn read_whole(mut engine: Engine) -> Engine {
    let behind = engine.cx.sessions.values_mut().filter(|session| session.backlog() > 0);
    parallel::map(behind, |session| session.catch_up(u64::MAX));
    while engine.step(Input::Continue, clock::now()).iter().any(|effect| matches!(effect, Effect::Continue)) {
    }
    let checks = engine.features.dialog_checks.poll(&engine.cx, &engine.cx.snapshot());
    carry_out(&mut engine, checks);
    engine
}

/// Finds the live sessions, for a command that shows no test status.
fn poll(config: EngineConfig) -> Engine {
    let mut engine = Engine::new(config, RunMode::Once);
    engine.cx.wanted_tests = Wanted::Claims;
    first_step(engine)
}

fn first_step(mut engine: Engine) -> Engine {
    step(&mut engine, Input::Tick);
    engine
}

fn step(engine: &mut Engine, input: Input) -> Option<Reply> {
    let effects = engine.step(input, clock::now());
    carry_out(engine, effects)
}

/// Runs jobs in place, and waits for each feed's first update. The feeds then run until the engine is gone.
fn carry_out(engine: &mut Engine, effects: Vec<Effect>) -> Option<Reply> {
    let (mut reply, mut has_update) = (None, false);
    for effect in effects {
        match effect {
            Effect::Update(Update::Reply(_, own)) => reply = Some(own),
            Effect::Run(job) => reply = reply.or(step(engine, Input::Done(job.run()))),
            Effect::Listen(feed) => {
                let (updates, first) = mpsc::channel();
                thread::spawn(move || {
                    feed.run(&mut || {
                        let _ = updates.send(());
                        true
                    });
                });
                has_update |= first.recv().is_ok();
            }
            _ => {}
        }
    }
    reply.or(has_update.then(|| step(engine, Input::Tick)).flatten())
}

fn ambiguity(query: &str, sessions: &[&Session]) -> Error {
    let choices = sessions.iter().map(|session| format!("{} ({})", session.key.id, session.name)).join(", ");
    anyhow!("\"{query}\" fits {} sessions; give more of the id: {choices}", sessions.len())
}

/// `query` is a live session's name or id prefix, a transcript's path, or a past session's id prefix.
pub fn report(config: EngineConfig, query: &Path) -> Result<SessionReport> {
    let mut engine = poll(config);
    let (mut report, reader) = find(&mut engine, query)?;
    let session = &mut report.session;
    if let Some(reader) = reader {
        let mut held = session.clone();
        load_past_plan_lock(&engine.cx, &mut held);
        session.tests = read_status(&held, &reader, &engine.cx.config);
    } else {
        check_sources(&mut engine);
        *session = engine.cx.snapshot().session(&session.key).unwrap_or(session).clone();
    }
    Ok(report)
}

/// Gathers a session's evidence. `query` is the same as for [`report`].
pub fn evidence(config: EngineConfig, query: &Path) -> Result<Evidence> {
    let mut engine = read_whole(poll(config));
    let (mut report, reader) = find(&mut engine, query)?;
    if reader.is_some() {
        load_past_plan_lock(&engine.cx, &mut report.session);
    }
    let mut evidence = evidence_inputs(&engine.cx, &report.session, reader.as_ref(), Depth::Counts)
        .context("the session's transcript could not be read")?
        .gather();
    evidence.problems.append(&mut report.problems);
    Ok(evidence)
}

/// Gathers the evidence of a working tree, without a session.
pub fn evidence_in(config: &EngineConfig, folder: &Path, base: String) -> Result<Evidence> {
    let mut reader = DiffReader::new(Depth::Counts);
    let evidence = evidence::gather(&mut reader, folder, &Since::Leaving(base), &config.projects, None);
    match evidence.problems.first().filter(|_| evidence.base.is_none()) {
        Some(problem) => bail!("{}: {}", folder.display(), problem.message),
        None => Ok(evidence),
    }
}

/// A thread that seems to wait for its plan may have passed it on, which only the other threads' transcripts show.
fn without_superseded(engine: &mut Engine) -> Arc<Snapshot> {
    let snapshot = engine.cx.snapshot();
    if !snapshot.sessions.iter().any(Session::may_be_superseded) {
        return snapshot;
    }
    engine.cx.sessions.values_mut().for_each(|tracked| tracked.catch_up(u64::MAX));
    engine.features.publish(&mut engine.cx, &mut Vec::new())
}

/// Finds the session for `query`. Also returns its transcript reader if the session is not live.
fn find(engine: &mut Engine, query: &Path) -> Result<(SessionReport, Option<Reader>)> {
    let snapshot = without_superseded(engine);
    let text = query.to_string_lossy();
    // A transcript in a database has a path that cannot be resolved.
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let file = Some(real(query));
    let is_file = |session: &&Session| session.transcript.as_deref().map(real) == file;
    let live =
        snapshot.sessions.iter().find(is_file).map_or_else(|| snapshot.named(&text), |session| vec![session]);
    let looks_like_path = text.contains('/') || text.ends_with(".jsonl") || query.is_file();
    match live[..] {
        [session] if session.cycle.is_some() => {
            Ok((assemble(session.clone(), None, &mut engine.cx.store), None))
        }
        [session] => Ok((live_report(engine, &session.key)?, None)),
        [] if looks_like_path => file_report(query, engine),
        [] => file_report(&past_transcript(&engine.cx.config, &text)?, engine),
        _ => Err(ambiguity(&text, &live)),
    }
}

fn live_report(Engine { cx, features }: &mut Engine, key: &SessionKey) -> Result<SessionReport> {
    cx.sessions.get_mut(key).context("the session has just ended")?.catch_up(u64::MAX);
    (cx.now, cx.wanted_tests) = (clock::now(), Wanted::One(key.clone()));
    let snapshot = features.publish(cx, &mut Vec::new());
    let session = snapshot.session(key).cloned().context("the session has just ended")?;
    let mut report = assemble(session, cx.sessions.get(key).and_then(Tracked::reader), &mut cx.store);
    let in_home = features.scanner.problems.iter().filter(|own| own.path.starts_with(&key.home.path));
    report.problems.extend(in_home.cloned());
    Ok(report)
}

fn past_transcript(config: &EngineConfig, prefix: &str) -> Result<PathBuf> {
    let all = config.homes.iter().flat_map(|home| vendor(home.agent).transcripts(&home.path));
    let mut found: Vec<PathBuf> =
        all.filter(|(id, _)| !prefix.is_empty() && id.starts_with(prefix)).map(|(_, path)| path).collect();
    match (found.pop(), found.len()) {
        (Some(path), 0) => Ok(path),
        (Some(_), others) => {
            bail!("{} past sessions have ids that start with \"{prefix}\"; give more of the id", others + 1)
        }
        (None, _) => bail!(
            "no session is called \"{prefix}\" or has an id that starts with that; `ostler sessions` lists the live ones"
        ),
    }
}

fn file_report(path: &Path, engine: &mut Engine) -> Result<(SessionReport, Option<Reader>)> {
    let (config, store) = (&engine.cx.config, &mut engine.cx.store);
    let author = records::author(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (shown, products) = (path.display(), Agent::products(|_| true));
    let agent = author.with_context(|| {
        format!("{shown} holds no record of {products}; a transcript is UTF-8 JSON, one record a line")
    })?;
    let path = std::path::absolute(path)?;
    let mut reader = Reader::resume(agent, &path, &config.cache);
    reader.catch_up_ended(u64::MAX);
    let transcript = &reader.fold().transcript;
    let home = config.homes.iter().find(|home| home.agent == agent && path.starts_with(&home.path)).cloned();
    let home = home.unwrap_or_else(|| Home::local(agent, path.parent().unwrap_or(&path).to_owned()));
    let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let key = SessionKey { id: transcript.id.clone().unwrap_or_else(stem), home };
    let mut place = summary::place(transcript.project.as_deref());
    // Use the branch that the transcript recorded, not the one that is checked out now.
    place.branch = None;
    let title = vendor(agent).titles(&key.home.path).remove(&key.id);
    let mut session = summary::session(Parts { key, place, live: None, reader: Some(&reader) }, config);
    session.name = title.unwrap_or(session.name);
    Ok((assemble(session, Some(&reader), store), Some(reader)))
}

fn assemble(session: Session, reader: Option<&Reader>, store: &mut StoreHandle) -> SessionReport {
    let answers = store.answers_in_full(&session.key);
    let reviews = session.progress.as_ref().and_then(|progress| progress.fresh.as_deref());
    let timeline = reader
        .map(|reader| detail::timeline(&reader.fold().transcript, &answers, reviews))
        .unwrap_or_default();
    SessionReport {
        session,
        timeline: timeline.entries().cloned().collect(),
        timeline_dropped: timeline.dropped(),
        problems: reader.iter().flat_map(|reader| reader.problems()).chain(store.problem()).collect(),
    }
}
