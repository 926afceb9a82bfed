//! Starts and stops sessions. A start or stop counts as done only when the session list confirms it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use chrono::TimeDelta;
use itertools::Itertools;

use super::awaited_adoptions::AwaitedAdoptions;
use super::naming::Rename;
use super::takeover::{self, Takeover};
use super::{adoption, new_worktree, restoration};
use crate::agents::flags::split_command;
use crate::agents::{Contact, Stopping, vendor};
use crate::domain::file_kinds::name_of;
use crate::domain::identity::{Agent, DraftKey, Host, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::launch::{Adoption, Launch, Options, PaneAddress, Start};
use crate::domain::new_session::SessionName;
use crate::domain::session::Session;
use crate::domain::session::state::{State, Wait};
use crate::domain::snapshot::Snapshot;
use crate::domain::{Time, handoff};
use crate::engine::cycles::stop_cycle;
use crate::engine::{Context, Done, Effect, Task};
use crate::protocol::{Failure, FailureKind, Outcome, Reply, RequestId};
use crate::system::{process, run};
use crate::terminals::launch::{self, Spec};
use crate::terminals::{self, pane_at};

const POLL_INTERVAL: TimeDelta = TimeDelta::milliseconds(250);
const TIMEOUT: TimeDelta = TimeDelta::seconds(30);
/// A session can be listed for a moment before its program rejects a flag and exits.
const STARTUP_DELAY: TimeDelta = TimeDelta::seconds(1);
/// How long Codex's daemon keeps a thread that no terminal shows, plus a margin.
const UNLOAD_TIMEOUT: TimeDelta = TimeDelta::seconds(90);
/// Screen texts that identify a blocking dialog early. A successful start is never inferred from the screen.
const DIALOGS: [(&str, &str); 5] = [
    ("trust this folder", "a trust"),
    ("do you trust", "a trust"),
    ("select login method", "a login"),
    ("sign in with", "a login"),
    ("choose the text style", "a first-run"),
];

/// What is added to the report of a start.
type Remark = Option<String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The agent started in this folder. It has a pane and a pid unless it runs in the background.
    Spawned(PathBuf, Option<(PaneAddress, u32)>, Remark),
    /// The text on the agent's pane. If the agent had ended before, the text has all that it printed.
    PaneCaptured {
        screen: String,
        had_ended: bool,
    },
    Stopping(Stopping),
    Failed(Failure),
}

enum Goal {
    Start { launch: Launch, others: BTreeSet<SessionKey>, _claim: Option<std::fs::File> },
    Stop(SessionKey, String),
}

struct PendingLaunch {
    goal: Goal,
    request: Option<RequestId>,
    /// When the start or stop job finished. `None` while it runs.
    since: Option<Time>,
    pane: Option<(PaneAddress, u32)>,
    /// When the pane was last captured. `None` while a capture is running.
    captured_at: Option<Time>,
    remark: Remark,
}

#[derive(Default)]
pub struct Launches {
    open: BTreeMap<u64, PendingLaunch>,
    last: u64,
    pub(in crate::engine) awaited: AwaitedAdoptions,
}

pub enum LaunchStep {
    Spawn { spec: Spec, worktree: Option<String> },
    TakeOver(PathBuf, Box<Takeover>),
    Capture(PaneAddress, u32),
    Stop(Agent, Box<Contact>, Vec<String>),
}

impl LaunchStep {
    pub(crate) fn run(&self, cx: &Context) -> Result<Progress> {
        match self {
            Self::Spawn { spec, worktree } => spawn(cx, spec.clone(), worktree.as_deref()),
            Self::TakeOver(folder, takeover) => {
                let pane = start_in_pane(cx, folder, takeover::ARGUMENT, takeover)?;
                Ok(Progress::Spawned(folder.clone(), Some(pane), None))
            }
            Self::Capture(pane, pid) => {
                let had_ended = process::running(*pid).is_none();
                let screen = pane_at(pane)?.all_text().context("the agent ended at once")?;
                Ok(Progress::PaneCaptured { screen, had_ended })
            }
            Self::Stop(agent, to, command) => vendor(*agent).stop(to, command).map(Progress::Stopping),
        }
    }
}

/// The last job of a start. It gives the reply, so that a command does not exit before the pane and name are set.
pub struct LaunchEnd {
    pub request: Option<RequestId>,
    pane: Option<(PaneAddress, u32)>,
    name: Option<Box<Rename>>,
    reply: Reply,
}

impl LaunchEnd {
    pub(in crate::engine) fn run(&self, cx: &mut Context) -> Done {
        if let Some((address, pid)) = &self.pane
            && let Ok(pane) = pane_at(address)
        {
            // If this fails, the pane is already gone.
            let _ =
                if process::running(*pid).is_some() { pane.set_remain_on_exit(false) } else { pane.close() };
        }
        let mut reply = self.reply.clone();
        if let (Some(rename), Ok(Outcome::Started { report, .. })) = (&self.name, &mut reply)
            && let Err(error) = rename.tell_agent(cx)
        {
            report.push_str(&format!(". Only ostler knows its name: {error:#}"));
        }
        Done::Reply(self.request, reply)
    }
}

fn spawn(cx: &Context, mut spec: Spec, worktree: Option<&str>) -> Result<Progress> {
    let here = cx.config.terminal_info.server.as_ref();
    let mut remark = None;
    if let Some(name) = worktree {
        let prepared = new_worktree::prepare(&cx.config, &spec.folder, name)?;
        let missing = prepared.missing.iter().map(|path| path.display()).join(", ");
        remark =
            (!missing.is_empty()).then(|| format!("Not copied, as the project has no such file: {missing}"));
        spec.folder = prepared.folder;
    }
    let pane = match terminals::for_start(here) {
        Some(_) => Some(start_in_pane(cx, &spec.folder, launch::ARGUMENT, &spec)?),
        None => run::output(&mut spec.command(), &[], Duration::from_secs(60)).map(|_| None)?,
    };
    Ok(Progress::Spawned(spec.folder, pane, remark))
}

/// Runs ostler's `subcommand` in a new pane, on a file that holds `input`.
fn start_in_pane(
    cx: &Context,
    folder: &Path,
    subcommand: &str,
    input: &impl serde::Serialize,
) -> Result<(PaneAddress, u32)> {
    let (here, file) = (cx.config.terminal_info.server.as_ref(), cx.store.folder.scratch()?);
    let terminal = terminals::for_start(here).with_context(|| format!("install {}", terminals::names()))?;
    serde_json::to_writer(&file, input)?;
    let words = [std::env::current_exe()?.into(), subcommand.into(), file.path().into()];
    let socket = here.filter(|here| here.terminal == terminal).map(|here| &*here.socket);
    let pane = terminal.start(socket, &name_of(folder), &words)?;
    file.keep()?;
    Ok(pane)
}

impl Launches {
    fn begin(&mut self, cx: &Context, goal: Goal, step: LaunchStep) -> Effect {
        self.last += 1;
        let (request, captured_at) = (cx.request, Some(Time::default()));
        self.open.insert(
            self.last,
            PendingLaunch { goal, request, since: None, pane: None, captured_at, remark: None },
        );
        cx.job(Task::Launch(self.last, step))
    }

    fn adopt(
        &mut self,
        cx: &mut Context,
        launch: &Launch,
        key: SessionKey,
        adoption: &Adoption,
    ) -> Result<Effect> {
        if adoption.idle.is_none() {
            return Ok(self.awaited.add(cx, key, launch.clone(), adoption.clone()));
        }
        if adoption::move_in_demo(cx, &key, adoption)? {
            return Ok(Effect::reply(cx.request, Ok(Outcome::Done("Adopted the session".to_owned()))));
        }
        let takeover = Box::new(adoption::prepare(cx, &key, adoption)?);
        let goal =
            Goal::Start { launch: launch.clone(), others: BTreeSet::new(), _claim: claim(cx, &key.id)? };
        Ok(self.begin(cx, goal, LaunchStep::TakeOver(launch.folder.clone(), takeover)))
    }

    pub fn awaits_adoption(&self, session: &SessionKey) -> bool {
        self.awaited.has(session)
    }

    /// Like [`Self::launch`], but a job first makes the worktree of a resumed session again if it is gone.
    pub fn restore_and_launch(&mut self, cx: &mut Context, launch: Launch) -> Result<Effect> {
        if restoration::is_needed(cx, &launch) {
            return Ok(cx.job(Task::RestoreWorktree(Box::new(launch))));
        }
        self.launch(cx, launch)
    }

    pub fn launch(&mut self, cx: &mut Context, launch: Launch) -> Result<Effect> {
        if let (Start::Resume(id), Options::Adopted(adoption)) = (&launch.start, &launch.options) {
            return self.adopt(
                cx,
                &launch,
                SessionKey { id: id.clone(), home: launch.home.clone() },
                adoption,
            );
        }
        ensure!(cx.config.mailboxes.is_none(), "the demo starts no agents");
        let (agent, product) = (launch.home.agent, launch.home.agent.product());
        let folder = launch.folder.canonicalize().ok().filter(|folder| folder.is_dir());
        let folder = folder.with_context(|| format!("there is no folder {}", launch.folder.display()))?;
        let (command, flags) = cx.config.commands.get(&agent).context("that agent has no command")?;
        let program = run::find(&command[0]).with_context(|| {
            let remedy = format!("install {product}, or set `command` under [{}] in config", agent.name());
            format!("{} is not on the PATH; {remedy}", command[0])
        })?;
        let (command, flags) = match &launch.options {
            Options::Chosen(choices) => {
                let (program, own) = split_command(agent, command);
                (program, agent.chosen_arguments(&[own, flags].concat(), choices)?)
            }
            Options::Exact(exact) => (split_command(agent, command).0, exact.clone()),
            Options::Adopted(_) => bail!("an adoption resumes its session, and starts no other"),
        };
        let has_terminal = terminals::for_start(cx.config.terminal_info.server.as_ref()).is_some();
        let arguments = vendor(agent).arguments(&launch.start, &flags, has_terminal).with_context(|| {
            format!("{product} needs a terminal to run in; install {}", terminals::names())
        })?;
        let worktree = match &launch.start {
            Start::Fresh { worktree, .. } => worktree.clone(),
            Start::Resume(id) => {
                let key = SessionKey { id: id.clone(), home: launch.home.clone() };
                refuse_if_running(cx, &key)?;
                if let Some((ended_at, true)) =
                    cx.store.read(|store| store.ended_sessions(cx.now - UNLOAD_TIMEOUT)).remove(&key.stored())
                {
                    cx.store.write_if_healthy(|store| store.set_ended(&key.stored(), ended_at, false));
                }
                None
            }
        };
        let work = match &launch.start {
            Start::Resume(id) => Some(id.into()),
            Start::Fresh { task, .. } => task.as_ref().and_then(|task| handoff::predecessor(task.text())),
        };
        let claim = work.map_or(Ok(None), |work| claim(cx, &work.to_string_lossy()))?;
        let home = (!cx.is_default_home(&launch.home))
            .then(|| agent.profile().variable_for(&launch.home.path).to_string_lossy().into_owned());
        let program = std::path::absolute(program)?.to_string_lossy().into_owned();
        let words = [&[program], &command[1..], &arguments].concat();
        let variables = vec![
            (agent.profile().home_variable.to_owned(), home),
            ("PATH".to_owned(), cx.config.terminal_info.path.clone()),
        ];
        let goal = Goal::Start { launch, others: cx.sessions.keys().cloned().collect(), _claim: claim };
        Ok(self.begin(cx, goal, LaunchStep::Spawn { spec: Spec { folder, words, variables }, worktree }))
    }

    pub fn stop(&mut self, cx: &mut Context, session: &Session, is_sure: bool) -> Result<Vec<Effect>> {
        ensure!(cx.config.mailboxes.is_none(), "the demo's sessions cannot be stopped");
        let state = session.status.state.name();
        ensure!(is_sure || !session.is_under_way(), "the session is {state}, and was not stopped");
        if let Some(cycle) = &session.cycle {
            return stop_cycle(cx, cycle);
        }
        let (to, agent) = (cx.contact(&session.key)?, session.key.home.agent);
        let command = cx.agent_program(agent).to_vec();
        let goal = Goal::Stop(session.key.clone(), session.name.clone());
        Ok(vec![self.begin(cx, goal, LaunchStep::Stop(agent, Box::new(to), command))])
    }

    pub fn advance(&mut self, cx: &mut Context, id: u64, progress: Progress) -> Option<Effect> {
        let pending = self.open.get_mut(&id)?;
        let failure = match (progress, &mut pending.goal) {
            (Progress::Failed(failure), _) => failure,
            (Progress::Spawned(folder, pane, remark), Goal::Start { launch, .. }) => {
                (launch.folder, pending.pane, pending.since) = (folder, pane, Some(cx.now));
                pending.remark = remark;
                return None;
            }
            (Progress::Stopping(Stopping::Interrupted), _) => {
                let names = terminals::names();
                let message =
                    format!("the session's work is stopped, but its terminal was not found in {names}");
                Failure::unconfirmed(message).hint("quit it there")
            }
            (Progress::Stopping(how), Goal::Stop(key, _)) => {
                let lingers = how == Stopping::Lingering;
                cx.store.write_if_healthy(|store| store.set_ended(&key.stored(), cx.now, lingers));
                pending.since = Some(cx.now);
                return None;
            }
            (Progress::PaneCaptured { screen, had_ended }, Goal::Start { launch, .. }) => {
                pending.captured_at = Some(cx.now);
                let ((pane, _), product) = (pending.pane.as_ref()?, launch.home.agent.product());
                if had_ended {
                    let lines = screen.lines().map(str::trim).filter(|line| !line.is_empty());
                    let text = lines.take(4).join(" ");
                    match text.strip_prefix("ostler: ") {
                        Some(reason) => Failure::refused(reason),
                        None => Failure::refused(format!("{product} ended at once: {text}")),
                    }
                } else {
                    let (age, screen) = (cx.now - pending.since?, screen.to_lowercase());
                    let reason = match DIALOGS.iter().find(|(words, _)| screen.contains(words)) {
                        Some((_, dialog)) if age >= STARTUP_DELAY * 2 => {
                            format!("{product} is held at {dialog} dialog")
                        }
                        _ if age >= TIMEOUT => {
                            format!("{product} has started no session, and may be held at a dialog")
                        }
                        _ => return None,
                    };
                    Failure::new(FailureKind::Held { pane: Box::new(pane.clone()) }, reason)
                }
            }
            _ => return None,
        };
        let PendingLaunch { request, pane, goal, .. } = self.open.remove(&id)?;
        let failure = match &goal {
            Goal::Start { launch, .. } => adoption::explain(failure, launch),
            Goal::Stop(..) => failure,
        };
        Some(cx.job(Task::FinishLaunch(LaunchEnd { request, pane, name: None, reply: Err(failure) })))
    }

    pub fn settle(&mut self, cx: &mut Context, snapshot: &Snapshot, effects: &mut Vec<Effect>) {
        for (request, launch) in self.awaited.take_due(cx, snapshot, effects) {
            effects.extend(
                cx.for_request(request, |cx| Ok(vec![self.launch(cx, launch).context("not adopted")?])),
            );
        }
        let mut claimed = BTreeSet::new();
        self.open.retain(|id, PendingLaunch { goal, request, since, pane, captured_at, remark }| {
            let Some(age) = since.map(|since| cx.now - since) else { return true };
            effects.push(Effect::WakeAt(cx.now + POLL_INTERVAL));
            let mut new_name = None;
            let reply = match goal {
                Goal::Stop(key, name) if snapshot.session(key).is_none() => {
                    Ok(Outcome::Done(format!("Stopped {name}. `ostler resume {}` brings it back", key.id)))
                }
                Goal::Stop(_, name) if age >= TIMEOUT => {
                    Err(Failure::unconfirmed(format!("{name} was asked to end, and is still running")))
                }
                Goal::Stop(..) => return true,
                Goal::Start { launch, others, .. } => {
                    let is_alive = pane.as_ref().is_none_or(|(_, pid)| process::running(*pid).is_some());
                    let is_launched = |session: &&Session| {
                        is_launched_session(session, launch, others, pane.as_ref().map(|(_, pid)| *pid))
                            && !claimed.contains(&session.key)
                    };
                    match (snapshot.sessions.iter().find(is_launched).filter(|_| is_alive), pane.clone()) {
                        (Some(_), _) if age < STARTUP_DELAY => return true,
                        (Some(session), _)
                            if let Options::Adopted(adoption) = &launch.options
                                && !adoption::has_reply(session, adoption) =>
                        {
                            if age < TIMEOUT {
                                return true;
                            }
                            Err(Failure::unconfirmed(
                                "the session was adopted, but has not confirmed your reply",
                            )
                            .hint("look at its pane before sending again"))
                        }
                        (Some(session), _) => {
                            claimed.insert(session.key.clone());
                            let verb = record_start(cx, launch, &session.key);
                            let folder = cx.display_path(&launch.folder);
                            let report = format!("{verb} {} in {folder}", session.key.id);
                            let remark = remark.take().or_else(|| withheld_reply(launch));
                            let report = [report].into_iter().chain(remark).join(". ");
                            new_name = name_to_give(cx, launch, snapshot, session)
                                .and_then(|name| Rename::begin(cx, &session.key, name).ok());
                            Ok(Outcome::Started { session: session.key.clone(), report })
                        }
                        (None, None) if age >= TIMEOUT => {
                            Err(Failure::unconfirmed("no session has appeared")
                                .hint(format!("`{} agents` may say why", launch.home.agent.name())))
                        }
                        (None, Some((pane, pid)))
                            if captured_at.is_some_and(|at| cx.now - at >= POLL_INTERVAL * 2) =>
                        {
                            *captured_at = None;
                            effects.push(cx.job(Task::Launch(*id, LaunchStep::Capture(pane, pid))));
                            return true;
                        }
                        (None, _) => return true,
                    }
                }
            };
            let end = LaunchEnd { request: *request, pane: pane.take(), name: new_name, reply };
            effects.push(cx.job(Task::FinishLaunch(end)));
            false
        });
        for pending in self.open.values_mut() {
            if let Goal::Start { others, .. } = &mut pending.goal {
                others.extend(claimed.iter().cloned());
            }
        }
    }
}

/// Claims the work, so that two launches cannot put two agents on it. There is no lock without a state folder.
fn claim(cx: &Context, work: &str) -> Result<Option<std::fs::File>> {
    let claim = cx.store.folder.try_to_claim(work).ok();
    claim.map(|claim| claim.context("that session is being started already")).transpose()
}

/// Fails if the session is live, because Claude Code would run a second process with the same id.
pub fn refuse_if_running(cx: &Context, key: &SessionKey) -> Result<()> {
    let refusal = Failure::refused("that session is running").hint("`ostler open` goes to it");
    ensure!(cx.snapshot().session(key).is_none(), refusal);
    ensure!(!takeover::is_under_way(&cx.store.folder, key), "that session is being adopted");
    Ok(())
}

/// Hides threads that were stopped and that Codex's daemon has not unloaded yet.
pub fn drop_lingering(cx: &Context, sessions: &mut Vec<Session>) {
    if sessions.iter().any(is_on_daemon) {
        let ended_sessions = cx.store.read(|store| store.ended_sessions(cx.now - UNLOAD_TIMEOUT));
        let was_prompted = |session: &Session, ended_at: Time| {
            cx.sessions.get(&session.key).is_some_and(|tracked| {
                tracked.sources().transcript().turn_changed > Some(ended_at + STARTUP_DELAY * 2)
            })
        };
        sessions.retain(|session| !matches!(ended_sessions.get(&session.key.stored()), Some((ended_at, true)) if !was_prompted(session, *ended_at)));
    }
}

fn is_on_daemon(session: &Session) -> bool {
    session.process.as_ref().is_some_and(|process| process.host == Host::Daemon)
}

fn withheld_reply(launch: &Launch) -> Remark {
    matches!(&launch.options, Options::Adopted(adoption) if adoption.has_withheld_reply)
        .then(|| "Its turn ended with a question or a failure, so your reply is kept as its draft".to_owned())
}

/// The name for a session whose agent takes none on its command line.
fn name_to_give(
    cx: &Context,
    launch: &Launch,
    snapshot: &Snapshot,
    session: &Session,
) -> Option<SessionName> {
    match &launch.options {
        _ if vendor(session.key.home.agent).start_options().name_option.is_some() => None,
        Options::Chosen(choices) => choices.name.clone(),
        _ => {
            SessionName::new(cx.sessions.get(&predecessor(launch, snapshot)?.key)?.live().name.as_ref()?).ok()
        }
    }
}

/// Returns the session that a launch continues.
fn predecessor<'a>(launch: &Launch, snapshot: &'a Snapshot) -> Option<&'a Session> {
    let Start::Fresh { task: Some(task), .. } = &launch.start else { return None };
    let transcript = handoff::predecessor(task.text())?;
    snapshot.sessions.iter().find(|session| session.transcript.as_ref() == Some(&transcript))
}

/// Whether this launch started `session`. A daemon's thread has no terminal, so it matches if it is new in the folder.
fn is_launched_session(
    session: &Session,
    launch: &Launch,
    others: &BTreeSet<SessionKey>,
    pane: Option<u32>,
) -> bool {
    let host = session.process.as_ref().filter(|own| own.host == Host::Terminal).and_then(|own| own.pid);
    let is_in_pane =
        host.zip(pane).map(|(pid, pane)| pid == pane || process::ancestors(pid).any(|above| above == pane));
    // A trust or login dialog may still end the session.
    let is_held = session.transcript.is_none() && session.status.state == State::Waiting(Wait::Dialog);
    session.key.home == launch.home
        && !is_held
        && match &launch.start {
            // The process that an adoption replaces has the same id.
            Start::Resume(id) if matches!(launch.options, Options::Adopted(_)) => {
                session.key.id == *id && is_in_pane.unwrap_or(is_on_daemon(session))
            }
            // In the background, Claude Code may give a resumed session a new id.
            Start::Resume(id) if pane.is_some() || session.key.id == *id => session.key.id == *id,
            _ => {
                !others.contains(&session.key)
                    && is_in_pane.unwrap_or(session.place.cwd.as_ref() == Some(&launch.folder))
            }
        }
}

/// Updates the store and the draft after a successful launch, and returns the verb for the report.
fn record_start(cx: &mut Context, launch: &Launch, session: &SessionKey) -> &'static str {
    if let Options::Adopted(adoption) = &launch.options {
        adoption::finish(cx, session, adoption);
        return "Adopted";
    }
    let Context { config, store, unstored, now, .. } = cx;
    let Start::Fresh { task, .. } = &launch.start else {
        store.write_if_healthy(|store| store.set_ended(&session.stored(), *now, false));
        return "Resumed";
    };
    // The form keeps one draft, whichever agent is chosen in it.
    let drafts = unstored.drafts(store);
    for key in config.homes.iter().cloned().map(DraftKey::Task) {
        if drafts.get(&key.stored()).is_some_and(|draft| Message::words(draft).ok() == *task) {
            unstored.clear_draft(store, &key);
        }
    }
    "Started"
}
