//! Finds the sessions of each OpenCode process: exactly from its plugin, or else by a guess from the log.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::database::{Database, SessionRow};
use super::log::{Log, Run};
use super::plugin::{self, Activity, PLUGIN, Report};
use super::reviewer;
use super::settings::{self, Settings};
use crate::agents::flags::opens_session;
use crate::agents::json::Object;
use crate::agents::processes::{AgentProcess, ProcessKind, Processes, START_TIMEOUT};
use crate::agents::{LiveSession, Scan, Source};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::inbox::request::Request;
use crate::domain::problem::Problem;
use crate::domain::session::state::{Reported, Wait};
use crate::system::files::{self, Cached};

const KIND: ProcessKind = ProcessKind {
    agent: Agent::OpenCode,
    // npm's and Nix's packages run the program under the other names.
    names: &["opencode", ".opencode", "opencode.exe", ".opencode-wrapp"],
    variables: settings::VARIABLES,
    host_of,
};

pub struct Sessions {
    home: PathBuf,
    database: Database,
    processes: Processes,
    log: Log,
    reports: HashMap<PathBuf, Cached<Result<Report, String>>>,
    /// By process and session.
    settings: HashMap<(u32, String), Settings>,
    has_processes: bool,
}

/// A session of the user's, with what one process did in it and in its subagents.
struct Family {
    root: SessionRow,
    members: Vec<Activity>,
}

impl Sessions {
    pub fn new(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            database: Database::in_home(home),
            processes: Processes::new(&KIND, home),
            log: Log::in_home(home),
            reports: HashMap::new(),
            settings: HashMap::new(),
            has_processes: false,
        }
    }

    fn plugin_folder(&self) -> PathBuf {
        self.home.join(PLUGIN.state_folder)
    }

    /// The reports of the running plugins, by pid.
    fn read_reports(
        &mut self,
        processes: &[AgentProcess],
        problems: &mut Vec<Problem>,
    ) -> HashMap<u32, Vec<Report>> {
        let (mut before, mut found) = (std::mem::take(&mut self.reports), HashMap::<_, Vec<_>>::new());
        for file in files::entries(&self.plugin_folder()) {
            // A file outlives `kill -9`, and its pid may be used again.
            let is_writer = |one: &&AgentProcess| {
                plugin::writer(&file) == Some(one.pid) && files::modified(&file) >= Some(one.earliest())
            };
            let Some(process) = processes.iter().find(is_writer) else { continue };
            let mut cached = before.remove(&file).unwrap_or_default();
            match cached.get(&file, Report::read) {
                Ok(report) => found.entry(process.pid).or_default().push(report.clone()),
                Err(error) if file.exists() => {
                    problems.push(Problem::new(&file, format!("cannot be read: {error}")))
                }
                Err(_) => {}
            }
            self.reports.insert(file, cached);
        }
        found
    }

    /// The sessions that a process has in use: the one that it opened last, and those that have worked since.
    fn in_use(&self, activities: impl Iterator<Item = Activity>) -> Vec<Family> {
        let mut families = Vec::<Family>::new();
        for activity in activities {
            let Some(root) = self.database.root(&activity.session) else { continue };
            match families.iter_mut().find(|family| family.root.id == root.id) {
                Some(family) => family.members.push(activity),
                None => families.push(Family { root, members: vec![activity] }),
            }
        }
        let opened =
            families.iter().filter_map(|family| family.members.iter().map(|one| one.first).min()).max();
        families.retain(|family| family.members.iter().any(|one| one.is_busy || Some(one.since) >= opened));
        families
    }

    fn row(&self, process: &AgentProcess, root: &SessionRow, is_guess: bool) -> LiveSession {
        LiveSession {
            name: root.title.clone(),
            cwd: Some(root.folder.clone()),
            mode: process.option(&["--agent"]).map(str::to_owned),
            ..process.with_session(&root.id, self.database.transcript(&root.id), is_guess)
        }
    }

    fn reported(&self, process: &AgentProcess, reports: &[Report]) -> Vec<LiveSession> {
        let families = self.in_use(reports.iter().flat_map(|report| report.sessions.iter().cloned()));
        let row = |Family { root, members }: Family| {
            let is_member = |id: &str| members.iter().any(|one| one.session == id);
            let asked =
                reports.iter().flat_map(|report| &report.asked).filter(|asked| is_member(&asked.thread));
            let asked = asked.unique_by(|asked| &asked.reference).cloned().collect_vec();
            let own = members.iter().find(|one| one.session == root.id);
            let since = own.map(|own| own.since);
            let (reported, reported_since) = match asked.first() {
                Some(first) => (Reported::Waiting(wait_for(&first.request)), first.since),
                None if own.is_some_and(|own| own.is_busy) => (Reported::Busy, since),
                None if members.iter().any(|one| one.is_busy) => (Reported::Background, since),
                None => (Reported::Idle, since),
            };
            let mut holders =
                reports.iter().filter(|report| report.sessions.iter().any(|one| is_member(&one.session)));
            let socket = holders.find_map(|report| report.socket.clone());
            LiveSession { reported, reported_since, asked, socket, ..self.row(process, &root, false) }
        };
        families.into_iter().map(row).collect()
    }

    fn guessed(&self, process: &AgentProcess, run: &Run) -> Vec<LiveSession> {
        let open_reply = |session: &str| {
            self.database
                .last_reply(session)
                .filter(|reply| !reply.is_complete && reply.began >= process.earliest())
        };
        let activity = |(session, &(first, since)): (&String, &(Time, Time))| Activity {
            session: session.clone(),
            is_busy: open_reply(session).is_some(),
            first,
            since,
        };
        // Under `--auto`, and in a headless run, OpenCode answers each request itself.
        let asked = run.asked.filter(|_| process.host != Host::Headless && !process.has_option(&["--auto"]));
        let waits = |one: &Activity| {
            let reply = one
                .is_busy
                .then(|| open_reply(&one.session))
                .flatten()
                .filter(|reply| Some(reply.began) <= asked);
            reply.is_some_and(|reply| {
                self.database.parts(&reply.id, "tool").iter().any(|part| may_await_permission(part))
            })
        };
        let row = |Family { root, members }: Family| match self.row(process, &root, true) {
            live if members.iter().any(waits) => {
                LiveSession { reported: Reported::Waiting(Wait::Permission), reported_since: asked, ..live }
            }
            live => live,
        };
        self.in_use(run.sessions.iter().map(activity)).into_iter().map(row).collect()
    }

    /// The session of a process that is not known to have worked on one.
    fn resumed(
        &self,
        process: &AgentProcess,
        is_watched: bool,
        others: &[LiveSession],
    ) -> Option<LiveSession> {
        let is_fork = process.has_option(&["--fork"]);
        if let Some(id) = process.option(&["--session", "-s"]).filter(|_| !is_fork) {
            return Some(self.row(process, &self.database.root(id)?, !is_watched));
        }
        let continues = process.has_option(&["--continue", "-c"]) && !is_fork;
        let since = if continues { Time::default() } else { process.earliest() };
        let changed = self.database.changed_since(since, Some(process.launch.cwd.as_deref()?));
        let free = changed.iter().filter(|id| others.iter().all(|other| other.id != **id));
        // A session that began later is another process's, such as a headless run in the same folder.
        let mut sessions = free.filter_map(|id| self.database.session(id));
        let session = sessions.find(|session| !continues || session.created <= process.running.started)?;
        Some(self.row(process, &session, true))
    }

    fn set_limits(
        &mut self,
        sessions: &mut [LiveSession],
        processes: &[AgentProcess],
        reports: &HashMap<u32, Vec<Report>>,
    ) {
        let mut before = std::mem::take(&mut self.settings);
        for live in sessions {
            let process = processes.iter().find(|one| Some(one.pid) == live.process.pid);
            let Some((process, reply)) = process.zip(self.database.last_reply(&live.id)) else { continue };
            let key = (process.pid, live.id.clone());
            let known = before.remove(&key).filter(|settings| settings.is_for(&reply.model));
            let settings = known.unwrap_or_else(|| Settings::read(&process.launch, &reply.model));
            let mut reported =
                reports.get(&process.pid).into_iter().flatten().flat_map(|report| &report.limits);
            live.limits =
                settings.limits(reported.find(|(model, _)| *model == reply.model).map(|(_, limit)| *limit));
            self.settings.insert(key, settings);
        }
    }

    /// Pairs the processes, oldest first, with the runs that began soon after them in the same folder.
    fn runs_of(&self, processes: &[AgentProcess]) -> HashMap<u32, &Run> {
        let mut taken = BTreeSet::new();
        let run_of = |process: &AgentProcess| {
            let runs = self.log.runs.iter().filter_map(|(id, run)| Some((run.began.as_ref()?, id, run)));
            let ((at, _), id, run) = runs
                .filter(|((at, folder), id, _)| {
                    *at >= process.earliest()
                        && Some(folder) == process.launch.cwd.as_ref()
                        && !taken.contains(id)
                })
                .min_by_key(|((at, _), ..)| (*at < process.running.started, *at))?;
            (*at - process.running.started <= START_TIMEOUT && taken.insert(id)).then_some((process.pid, run))
        };
        processes.iter().filter_map(run_of).collect()
    }
}

impl Source for Sessions {
    fn scan(&mut self, now: Time) -> Scan {
        let mut scan = Scan::default();
        let signs = [self.log.path().to_owned(), self.plugin_folder(), self.home.clone()];
        let processes = self.processes.list(&signs, now);
        self.has_processes = !processes.is_empty();
        if processes.is_empty() {
            return scan;
        }
        let reports = self.read_reports(&processes, &mut scan.problems);
        if processes.iter().any(|process| !reports.contains_key(&process.pid)) {
            self.log.follow();
        }
        // A starting OpenCode may still be creating its tables.
        if let Err(error) = self.database.check()
            && now - processes[0].running.started > START_TIMEOUT
        {
            scan.problems.push(Problem::new(self.database.path(), format!("cannot be read: {error}")));
        }
        let (runs, mut found, mut unused) = (self.runs_of(&processes), Vec::new(), Vec::new());
        for process in &processes {
            let sessions = match (reports.get(&process.pid), runs.get(&process.pid)) {
                (Some(reports), _) => self.reported(process, reports),
                (None, Some(run)) => self.guessed(process, run),
                (None, None) => Vec::new(),
            };
            unused.extend(sessions.is_empty().then_some(process));
            found.extend(sessions);
        }
        for process in unused {
            let own = reports.get(&process.pid);
            let is_known_unused = (own.is_some()
                || runs.contains_key(&process.pid)
                || now - process.running.started < START_TIMEOUT)
                && !process.has_option(&["--session", "-s", "--continue", "-c"]);
            let resumed = (!is_known_unused).then(|| self.resumed(process, own.is_some(), &found)).flatten();
            // A task on the command line will create the session in a moment.
            let is_starting =
                process.has_option(&["--prompt"]) && now - process.running.started < START_TIMEOUT;
            let empty = (process.host == Host::Terminal && !is_starting).then(|| process.without_session());
            let socket = own.into_iter().flatten().find_map(|report| report.socket.clone());
            found.extend(resumed.or(empty).map(|live| LiveSession { socket, ..live }));
        }
        for live in &mut found {
            if processes.iter().any(|one| Some(one.pid) == live.process.pid && one.running.stopped) {
                (live.reported, live.asked) = (Reported::Suspended, Vec::new());
            }
        }
        self.set_limits(&mut found, &processes, &reports);
        Scan { live_sessions: found, ..scan }
    }

    fn folders(&self) -> Vec<PathBuf> {
        // The database's write-ahead log is in the home.
        let home = self.has_processes.then(|| self.home.clone());
        [self.home.join("log"), self.plugin_folder()].into_iter().chain(home).collect()
    }
}

/// `None` for a process that runs no session, such as a client of another one. A reviewer counts as none.
fn host_of(process: &AgentProcess) -> Option<Host> {
    let has = |names: &[&str]| process.words().iter().any(|word| names.contains(&word.as_str()));
    match () {
        () if process.option(&["--agent"]) == Some(reviewer::AGENT) => None,
        () if opens_session(Agent::OpenCode, process.words()) => {
            (!has(&["attach"])).then_some(Host::Terminal)
        }
        () if has(&["run"]) => (!process.has_option(&["--attach"])).then_some(Host::Headless),
        () => has(&["serve", "web", "acp"]).then_some(Host::Editor),
    }
}

fn wait_for(request: &Request) -> Wait {
    match request {
        Request::Questions { .. } => Wait::Question,
        Request::Plan(_) => Wait::Plan,
        _ => Wait::Permission,
    }
}

/// A call has no metadata until it is allowed. A question has none either, and is known from the transcript.
fn may_await_permission(part: &str) -> bool {
    let part = Object::of(part);
    let state = part.object("state");
    state.str("status") == "running"
        && !state.get("metadata").exists()
        && !matches!(&*part.str("tool"), "question" | "plan_exit")
}
