//! Finds the live threads of one Codex home: those whose lock is held.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use chrono::TimeDelta;

use super::daemon::{Listener, Loaded, Thread};
use super::rollouts::{self, Meta};
use super::rpc;
use crate::agents::flags::Flags;
use crate::agents::json::Object;
use crate::agents::{LiveSession, Scan, Source, is_plain_id};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::problem::Problem;
use crate::domain::session::Process;
use crate::domain::session::context::Limits;
use crate::domain::session::state::Reported;
use crate::system::files::{self, Cached, Stamp};
use crate::system::lock_holders::LockHolders;
use crate::system::process;
use crate::system::tail::{Reached, Tail};

const RECONNECT_DELAY: TimeDelta = TimeDelta::seconds(1);
/// Codex opens a thread's automatic reviewer within this time of the thread itself.
const REVIEWER_DELAY: TimeDelta = TimeDelta::seconds(2);

#[derive(Default)]
pub struct Threads {
    home: PathBuf,
    /// `None` while there is no connection to the daemon.
    updates: Option<Receiver<Result<Loaded, String>>>,
    lost_at: Option<Time>,
    /// The loaded threads in the daemon's last update. It is empty while the daemon is unreachable.
    loaded: Loaded,
    /// Why the last connection ended. It is cleared when a new connection works.
    fault: Option<String>,
    known: HashMap<String, Known>,
    names: Names,
    holders: LockHolders,
    daemon_pid: Cached<Option<u32>>,
    compact_at: Cached<Option<u64>>,
    /// The stamps of the most recent date folders at the last scan, used to detect new rollouts.
    latest_days: Vec<Option<Stamp>>,
}

/// The files and metadata found on disk for one thread.
#[derive(Default)]
struct Known {
    rollout: Option<PathBuf>,
    meta: Option<Meta>,
    searched_everywhere: bool,
    /// The time of the last search for a newer rollout.
    checked: Option<Time>,
}

impl Threads {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), names: Names::new(home), ..Self::default() }
    }

    fn lock_folder(&self) -> PathBuf {
        self.home.join(super::LOCK_FOLDER)
    }

    /// Each thread's id, with the pid that holds its lock.
    fn held(&mut self, daemon: Option<u32>, now: Time) -> std::io::Result<Vec<(String, Option<u32>)>> {
        let id = |path: &Path| {
            Some(path.file_name()?.to_str()?.strip_suffix(".lock")?)
                .filter(|id| is_plain_id(id))
                .map(str::to_owned)
        };
        let paths = files::list(&self.lock_folder())?.into_iter().filter(|path| id(path).is_some()).collect();
        let held = self.holders.held(paths, super::PROFILE.name, daemon, now)?;
        Ok(held.into_iter().filter_map(|held| Some((id(&held.path)?, held.pid))).collect())
    }

    /// Whether a thread with no rollout is another thread's automatic reviewer. The only evidence is its lock's time.
    fn is_reviewer(&self, id: &str, pid: Option<u32>, held: &[(String, Option<u32>)]) -> bool {
        // A lock file can be older than its process, because the file left by a crash is reused.
        let loaded = |id: &str| {
            let started = pid.and_then(process::running).map(|running| running.started);
            files::modified(&self.lock_folder().join(format!("{id}.lock"))).max(started)
        };
        let earlier = held.iter().filter(|(other, host)| pid.is_some() && *host == pid && **other < *id);
        earlier
            .filter_map(|(other, _)| Some(loaded(id)? - loaded(other)?))
            .any(|delay| delay.abs() < REVIEWER_DELAY)
    }

    fn read_daemon(&mut self, now: Time) {
        let Some(updates) = &self.updates else { return };
        match updates.try_iter().last() {
            Some(Ok(loaded)) => (self.loaded, self.fault) = (loaded, None),
            Some(Err(fault)) => {
                (self.loaded, self.fault) = (Loaded::new(), Some(fault));
                (self.updates, self.lost_at) = (None, Some(now));
            }
            None => {}
        }
    }

    fn reach_daemon(&mut self, now: Time, scan: &mut Scan) {
        if let Some(fault) = &self.fault {
            let message =
                format!("Codex's daemon does not answer ({fault}), so its approvals cannot be seen");
            scan.problems.push(Problem::new(rpc::socket(&self.home), message));
        }
        if self.updates.is_none() && self.lost_at.is_none_or(|at| (now - at).abs() >= RECONNECT_DELAY) {
            let (updates, receiver) = mpsc::channel();
            self.updates = Some(receiver);
            scan.feed = Some(Box::new(Listener { home: self.home.clone(), updates }));
        }
    }

    /// The thread, and every subagent below it.
    fn family<'a>(&'a self, id: &'a str, own: &'a Thread) -> impl Iterator<Item = &'a Thread> + Clone {
        let is_below = move |thread: &&Thread| {
            let parents =
                std::iter::successors(thread.parent.as_ref(), |id| self.loaded.get(*id)?.parent.as_ref());
            !thread.is_ephemeral && parents.take(16).any(|parent| parent == id)
        };
        [own].into_iter().chain(self.loaded.values().filter(is_below))
    }

    /// The status of the thread, or of one of its subagents if that is more urgent.
    fn status_with_subagents(&self, id: &str, own: &Thread) -> (Reported, Option<Time>) {
        let mut family = self.family(id, own);
        let waiting = family
            .clone()
            .filter(|thread| matches!(thread.status, Reported::Waiting(_)))
            .min_by_key(|thread| thread.since);
        match waiting {
            Some(thread) => (thread.status.clone(), thread.since),
            None if own.status == Reported::Idle && family.any(|thread| thread.status == Reported::Busy) => {
                (Reported::Background, own.since)
            }
            None => (own.status.clone(), own.since),
        }
    }

    fn live(
        &self,
        id: &str,
        pid: Option<u32>,
        on_daemon: bool,
        known: &Known,
        limits: &Limits,
    ) -> Option<LiveSession> {
        let thread = self.loaded.get(id);
        let meta = known.meta.as_ref();
        if thread.is_some_and(|thread| thread.parent.is_some() || thread.is_ephemeral)
            || meta.is_some_and(|meta| meta.owner.is_some())
        {
            return None;
        }
        let running = pid.and_then(process::running);
        let host = match meta {
            _ if on_daemon => Host::Daemon,
            Some(meta) if meta.is_headless => Host::Headless,
            _ => Host::Terminal,
        };
        let (reported, reported_since) = match thread {
            _ if running.is_some_and(|running| running.stopped) => (Reported::Suspended, None),
            Some(thread) => self.status_with_subagents(id, thread),
            None => (Reported::Nothing, None),
        };
        // The daemon's working folder is ignored, because it comes from whichever terminal started the daemon.
        let launch = pid.filter(|_| !on_daemon).map(|pid| process::launch(pid, &[])).unwrap_or_default();
        let started = running.map(|running| running.started).max(rollouts::created(id).filter(|_| on_daemon));
        Some(LiveSession {
            id: id.to_owned(),
            process: Process { pid, started, host, pane: None, is_guess: false },
            reported,
            reported_since,
            name: thread.and_then(|thread| thread.name.clone()).or_else(|| self.names.by_id.get(id).cloned()),
            cwd: thread.and_then(|thread| thread.cwd.clone()).or_else(|| meta?.cwd.clone()).or(launch.cwd),
            model: thread.and_then(|thread| thread.model.clone()),
            mode: None,
            // Daemon threads need no flags: they never have a profile, and the rollout records the other settings.
            flags: if on_daemon {
                Some(Flags::default())
            } else {
                Flags::of_process(Agent::Codex, &launch.arguments)
            },
            transcript: known.rollout.clone(),
            limits: limits.clone(),
            asked: thread
                .iter()
                .flat_map(|own| self.family(id, own))
                .flat_map(|one| &one.asked)
                .map(|(_, asked)| asked.clone())
                .collect(),
            job: None,
            socket: None,
            placement: Default::default(),
        })
    }
}

impl Source for Threads {
    fn scan(&mut self, now: Time) -> Scan {
        let mut scan = Scan::default();
        self.read_daemon(now);
        let daemon = *self.daemon_pid.get(&self.home.join("app-server-daemon/daemon.pid"), daemon_pid);
        let held = self.held(daemon, now).unwrap_or_else(|error| {
            scan.problems
                .push(Problem::new(self.lock_folder(), format!("cannot tell which locks are held: {error}")));
            Vec::new()
        });
        let mut before = std::mem::take(&mut self.known);
        if held.is_empty() {
            return scan;
        }
        self.names.refresh();
        let limits = Limits {
            compact_at_tokens: *self.compact_at.get(&self.home.join("config.toml"), compact_at),
            ..Limits::default()
        };
        // A new daemon takes its client name from the first client to connect, so wait until it runs a thread.
        let may_be_daemon = |pid: Option<u32>| {
            pid.zip(daemon).map_or_else(|| rpc::socket(&self.home).exists(), |(pid, daemon)| pid == daemon)
        };
        if held.iter().any(|(_, pid)| may_be_daemon(*pid)) {
            self.reach_daemon(now, &mut scan);
        }
        let sessions = self.home.join("sessions");
        let latest_days: Vec<_> = rollouts::days(&sessions, now, now).map(|day| Stamp::of(&day)).collect();
        let has_new_files = std::mem::replace(&mut self.latest_days, latest_days) != self.latest_days;
        for (id, pid) in held.iter().cloned() {
            let thread = self.loaded.get(&id);
            let mut known = before.remove(&id).unwrap_or_default();
            known.poll(&sessions, &id, thread);
            if has_new_files || known.checked.is_none() {
                known.follow_rewinds(&sessions, &id, now);
            }
            let on_daemon = (pid.is_some() && pid == daemon)
                || thread.is_some_and(|thread| thread.status != Reported::Nothing);
            if on_daemon || known.rollout.is_some() || !self.is_reviewer(&id, pid, &held) {
                scan.live_sessions.extend(self.live(&id, pid, on_daemon, &known, &limits));
            }
            self.known.insert(id, known);
        }
        scan
    }

    fn folders(&self) -> Vec<PathBuf> {
        vec![self.lock_folder()]
    }
}

impl Known {
    /// Switches to the thread's newest rollout. Only daemon threads report a rewind, so the files are checked.
    fn follow_rewinds(&mut self, sessions: &Path, id: &str, now: Time) {
        let Some(rollout) = &self.rollout else { return };
        let made = || rollouts::created(rollouts::ids(rollout)?.1);
        let since = self.checked.replace(now).or_else(made).unwrap_or(now).min(now);
        let newest = rollouts::of_thread(rollouts::days(sessions, since, now), id).pop();
        if let Some(newer) = newest.filter(|newest| rollouts::ids(newest) > rollouts::ids(rollout)) {
            self.rollout = Some(newer);
        }
    }

    /// Finds the rollout, and finds it again after it has moved. The old path is kept if the file is nowhere.
    fn poll(&mut self, sessions: &Path, id: &str, thread: Option<&Thread>) {
        if !self.rollout.as_deref().is_some_and(Path::exists) {
            let reported = thread.and_then(|thread| thread.rollout.clone()).filter(|path| path.exists());
            // Search everywhere only once: a rollout in an unusual place was resumed or moved, so it already exists.
            let anywhere = || {
                (!std::mem::replace(&mut self.searched_everywhere, true))
                    .then(|| rollouts::anywhere(sessions, id))?
            };
            if let Some(found) = reported.or_else(|| rollouts::find(sessions, id)).or_else(anywhere) {
                *self = Self { rollout: Some(found), meta: self.meta.take(), ..Self::default() };
            }
        }
        if self.meta.is_none() {
            self.meta = self.rollout.as_deref().and_then(rollouts::meta);
        }
    }
}

/// The names of threads, from an index file that Codex appends to.
#[derive(Default)]
struct Names {
    tail: Tail,
    by_id: HashMap<String, String>,
}

impl Names {
    fn new(home: &Path) -> Self {
        Self { tail: Tail::new(&home.join(super::NAME_INDEX)), by_id: HashMap::new() }
    }

    /// Reads new lines of the index. If there is no index, a thread is named after its first prompt.
    fn refresh(&mut self) {
        let reached = self.tail.read_lines(|line| {
            let entry = Object::of(line);
            self.by_id.extend(entry.string("id").zip(entry.string("thread_name")));
        });
        if matches!(reached, Ok(Reached::Replaced)) {
            self.tail = Tail::new(self.tail.path());
        }
    }
}

fn daemon_pid(path: &Path) -> Option<u32> {
    Object::of(&files::read_text(path).ok()?).get("pid").count()?.try_into().ok()
}

fn compact_at(config: &Path) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Config {
        model_auto_compact_token_limit: Option<u64>,
    }
    toml::from_str::<Config>(&files::read_text(config).ok()?).ok()?.model_auto_compact_token_limit
}
