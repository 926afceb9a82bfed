//! Gathers a session's evidence while it is on screen, and after each turn if the session has gates.

pub mod source_checks;
pub mod test_status;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use chrono::TimeDelta;

use super::plan::load_past_plan_lock;
use super::sessions::detail::{self, Selection};
use super::sessions::reader::Reader;
use super::{Context, Effect, Task};
use crate::domain::Time;
use crate::domain::evidence::activity::Activity;
use crate::domain::evidence::gate::{Gate, Project};
use crate::domain::evidence::{Depth, Evidence};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::SessionKey;
use crate::domain::plan::PlanSource;
use crate::domain::plan::concern::ConcernKind;
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::evidence::changed_files::Since;
use crate::evidence::diff_reader::DiffReader;
use crate::evidence::since_look::Records;
use crate::evidence::{self, SessionFacts};
use crate::protocol::EvidenceQuery;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::mutex::lock;
use crate::text::units::count;
use test_status::placed_runs;

/// The minimum time between two reads of a session that keeps changing.
const READ_INTERVAL: TimeDelta = TimeDelta::seconds(2);
/// The time between two reads of an unchanged session whose diff is on screen, as the user may be editing.
const IDLE_READ_INTERVAL: TimeDelta = TimeDelta::seconds(10);
/// Two sessions' edits of one file conflict only if both are this recent.
const CONFLICT_WINDOW: TimeDelta = TimeDelta::hours(1);

#[derive(Default)]
pub struct EvidenceReader {
    query: EvidenceQuery,
    /// The evidence of the session on screen.
    shown: Option<(SessionKey, Arc<Evidence>)>,
    is_running: bool,
    last: BTreeMap<SessionKey, Reading>,
}

/// What the last read learnt about each file. A job takes it out, and puts it back when it ends.
type KeptDiff = Arc<Mutex<Option<DiffReader>>>;

struct Reading {
    /// The session and the transcript position at the time of the read.
    of: (Session, u64),
    at: Time,
    breaches: Vec<String>,
    /// Kept only while the session is on screen or has gates.
    diff: KeptDiff,
}

impl Context {
    /// A session's activity, with the sandbox exits of all live sessions, as they may share its folder.
    ///
    /// An exit hides an earlier removal on the disk, so those sessions' removals are added too.
    pub(super) fn activity_of(&self, reader: &Reader) -> Activity {
        let mut activity = reader.fold().activity();
        for other in self.live_activities().filter(|other| !other.sandbox_exits.is_empty()) {
            activity.sandbox_exits.extend(other.sandbox_exits.iter().cloned());
            for (path, mark) in &other.removals {
                let last = activity.removals.entry(path.clone()).or_insert(*mark);
                *last = *mark.max(last);
            }
        }
        activity
    }

    fn live_activities(&self) -> impl Iterator<Item = &Activity> {
        self.sessions
            .values()
            .filter_map(|tracked| tracked.reader())
            .flat_map(|reader| reader.fold().each_activity())
    }
}

impl EvidenceReader {
    pub fn show(&mut self, query: EvidenceQuery) {
        let earlier = std::mem::replace(&mut self.query, query);
        if let Some((key, depth)) = earlier.filter(|earlier| Some(earlier) != self.query.as_ref())
            && let Some(reading) = self.last.get_mut(&key)
            && (depth > Depth::Checks || reading.of.0.gates.is_empty())
        {
            reading.diff = KeptDiff::default();
        }
        if let Some((key, evidence)) = self.shown.take() {
            self.keep_for_screen(key, evidence);
        }
    }

    fn keep_for_screen(&mut self, key: SessionKey, evidence: Arc<Evidence>) {
        if let Some((_, depth)) = self.query.as_ref().filter(|(wanted, _)| *wanted == key) {
            let is_too_deep = *depth < evidence.depth;
            self.shown = Some((key, if is_too_deep { Arc::new(evidence.checks()) } else { evidence }));
        }
    }

    pub fn shows_lines(&self) -> bool {
        matches!(self.query, Some((_, Depth::Lines)))
    }

    pub fn shown_of(&self, session: &SessionKey) -> Option<Arc<Evidence>> {
        self.shown.as_ref().filter(|(key, _)| key == session).map(|(_, evidence)| Arc::clone(evidence))
    }

    pub fn add_warnings(&self, cx: &Context, sessions: &mut [Session]) {
        for at in 0..sessions.len() {
            let shared = shared(cx, &sessions[at], sessions, Some(cx.now - CONFLICT_WINDOW));
            let clash = shared.first().map(|(path, other)| match shared.len() {
                1 => format!("\"{other}\" has edited {} too", name_of(path)),
                files => format!("\"{other}\" has edited {} too", count(files, "of its file")),
            });
            let breaches =
                self.last.get(&sessions[at].key).into_iter().flat_map(|reading| reading.breaches.clone());
            if let Some(progress) = &mut sessions[at].progress {
                progress.concerns.extend(breaches.map(|text| ConcernKind::BrokenGate.with(text)));
                progress.concerns.extend(clash.map(|text| ConcernKind::SharedFile.with(text)));
            }
        }
    }

    pub fn on_evidence(&mut self, key: SessionKey, evidence: Arc<Evidence>) {
        let breaches = evidence.findings.iter().filter(|finding| finding.kind.is_breach());
        let breaches = breaches
            .filter_map(|finding| Some(format!("{} {}", finding.path.as_ref()?.display(), finding.message)))
            .take(3);
        self.last.entry(key.clone()).and_modify(|reading| reading.breaches = breaches.collect());
        self.is_running = false;
        self.keep_for_screen(key, evidence);
    }

    pub fn poll(
        &mut self,
        cx: &Context,
        snapshot: &Snapshot,
        selection: Option<&Selection>,
        effects: &mut Vec<Effect>,
    ) {
        let EvidenceReader { query, shown, is_running: false, last } = self else { return };
        let queried = query.as_ref().map(|(key, _)| key);
        last.retain(|key, _| cx.sessions.contains_key(key) || queried == Some(key));
        let past = selection.and_then(Selection::past);
        let is_gated = |session: &&Session| !session.gates.is_empty() && !session.status.state.is_in_turn();
        let wanted = queried.and_then(|key| snapshot.session(key).or(past.filter(|past| past.key == *key)));
        let basis = |session: &Session| {
            let mut session = session.clone();
            session.progress.iter_mut().for_each(|progress| progress.concerns.clear());
            let position = cx.reader(&session.key).map_or(0, |reader| reader.fold().position());
            (session, position)
        };
        let is_due = |session: &&Session| {
            let query = query.as_ref().filter(|(key, _)| *key == session.key);
            let is_awaited =
                query.is_some_and(|(_, depth)| shown.as_ref().is_none_or(|(_, shown)| shown.depth < *depth));
            let Some(reading) = last.get(&session.key).filter(|_| !is_awaited) else { return true };
            let age = (cx.now - reading.at).abs();
            (age >= READ_INTERVAL && reading.of != basis(session))
                || (age >= IDLE_READ_INTERVAL && matches!(query, Some((_, Depth::Lines))))
        };
        let candidates = wanted.into_iter().chain(snapshot.sessions.iter().filter(is_gated));
        let due = candidates.filter(|session| session.progress.is_some()).find(is_due);
        let Some(mut session) = due.cloned() else { return };
        let (breaches, diff) =
            last.remove(&session.key).map(|last| (last.breaches, last.diff)).unwrap_or_default();
        let reading = Reading { of: basis(&session), at: cx.now, breaches, diff: Arc::clone(&diff) };
        last.insert(session.key.clone(), reading);
        if session.process.is_none() {
            load_past_plan_lock(cx, &mut session);
        }
        let selection = selection.filter(|selection| selection.key == session.key);
        let past = selection.and_then(|selection| selection.own_reader.as_ref());
        let depth =
            query.as_ref().filter(|(key, _)| *key == session.key).map_or(Depth::Checks, |query| query.1);
        let Some(inputs) = evidence_inputs(cx, &session, past, depth) else { return };
        self.is_running = true;
        effects.push(cx.job(Task::GatherEvidence(session.key, Box::new(EvidenceInputs { diff, ..inputs }))));
    }
}

pub struct EvidenceInputs {
    /// The folder where the session started, and the one that it has moved to.
    folders: (PathBuf, Option<PathBuf>),
    projects: Vec<Project>,
    facts: SessionFacts,
    depth: Depth,
    diff: KeptDiff,
}

impl EvidenceInputs {
    pub fn gather(&self) -> Evidence {
        let ((started, moved), since) = (self.folders.clone(), Since::Branching(self.facts.activity.began));
        let kept = lock(&self.diff).take().filter(|reader| reader.depth == self.depth);
        let (mut reader, folder) =
            (kept.unwrap_or_else(|| DiffReader::new(self.depth)), working_folder(started, moved));
        let evidence = evidence::gather(&mut reader, &folder, &since, &self.projects, Some(&self.facts));
        *lock(&self.diff) = Some(reader);
        evidence
    }

    pub fn failed(&self, reason: String) -> Evidence {
        Evidence {
            depth: self.depth,
            problems: vec![Problem::new(&self.folders.0, reason)],
            ..Evidence::default()
        }
    }
}

/// `session` is either from the published snapshot or has ended.
pub fn evidence_inputs(
    cx: &Context,
    session: &Session,
    past: Option<&Reader>,
    depth: Depth,
) -> Option<EvidenceInputs> {
    let reader = past.or_else(|| cx.reader(&session.key));
    let (progress, activity) =
        (session.progress.clone()?, reader.map(|reader| cx.activity_of(reader)).unwrap_or_default());
    let name = session.key.stored();
    let plan = approved_plan(cx, session, reader);
    let stands = |gate| !cx.store.read(|store| store.is_lifted(&name, gate));
    let [plans, reviews, limits] = Gate::ALL.map(stands);
    let standing = |project: &Project| Project {
        folder: project.folder.clone(),
        require_plan: project.require_plan && plans,
        require_review: project.require_review && reviews,
        off_limits: if limits { project.off_limits.clone() } else { Vec::new() },
    };
    let projects: Vec<Project> = cx.config.projects.iter().map(standing).collect();
    let transcript = reader.map(|reader| &reader.fold().transcript);
    let moved = transcript.and_then(|transcript| transcript.cwd.clone());
    let folders = (session.place.cwd.clone().unwrap_or_default(), moved);
    let shared = shared(cx, session, &cx.snapshot().sessions, None);
    let facts = SessionFacts {
        verification: session.verify.last.clone(),
        tests: reader.map(|reader| placed_runs(session, reader, &activity, &cx.config)).unwrap_or_default(),
        last_record: transcript.and_then(|transcript| transcript.last_record),
        activity,
        progress,
        plan,
        shared,
        reading: if depth == Depth::Lines {
            cx.store.read(|store| store.reading_records(&name))
        } else {
            Records::new()
        },
    };
    Some(EvidenceInputs { folders, projects, facts, depth, diff: KeptDiff::default() })
}

/// The text of the plan that the user agreed to.
pub fn approved_plan(cx: &Context, session: &Session, reader: Option<&Reader>) -> Option<String> {
    let plan = session.progress.as_ref()?.agreed_plan()?;
    let unlocked = || match &plan.source {
        PlanSource::Record(offset) => detail::in_record(reader?, *offset).ok(),
        PlanSource::File(path) | PlanSource::Checkpoint(path) => files::read_text(path).ok(),
    };
    cx.store.read(|store| store.locked_text(&session.key.stored(), &plan.reference)).or_else(unlocked)
}

/// Returns files that another live session also edited, with its name. `since` ignores older edits by either.
fn shared(cx: &Context, session: &Session, all: &[Session], since: Option<Time>) -> Vec<(PathBuf, String)> {
    let edits = |key| Some(&cx.reader(key)?.fold().transcript.activity.edits);
    let Some(own) = edits(&session.key) else { return Vec::new() };
    let recent: Vec<_> = own.iter().filter(|(_, mark)| mark.at >= since).collect();
    let others = all.iter().filter(|other| {
        other.key != session.key && (since.is_none() || other.place.repo == session.place.repo)
    });
    let mut shared = Vec::new();
    for (other, theirs) in others.filter_map(|other| Some((other, edits(&other.key)?))) {
        for &(path, own) in &recent {
            // A session that took over from the other has the very same edits, which are not conflicts.
            if theirs.get(path).is_some_and(|mark| mark.at >= since && mark != own) {
                shared.push((path.clone(), other.name.clone()));
            }
        }
    }
    shared
}

/// Returns the session's starting folder, or its new one if it moved to another worktree of the same repository.
pub fn working_folder(started: PathBuf, moved: Option<PathBuf>) -> PathBuf {
    let repository = |folder: &Path| Checkout::containing(folder).map(|checkout| checkout.repository);
    let is_same = |moved: &Path| repository(&started).is_none_or(|own| repository(moved) == Some(own));
    moved.filter(|moved| moved.exists() && is_same(moved)).unwrap_or(started)
}
