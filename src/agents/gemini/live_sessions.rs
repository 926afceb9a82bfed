//! Finds the session of each Gemini CLI process. Nothing records that, so it follows from the times in the transcripts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use itertools::Itertools;

use super::chats::{self, Chat, Step};
use super::titles::{TitleStatus, Titles};
use crate::agents::flags::opens_session;
use crate::agents::processes::{AgentProcess, ProcessKind, Processes, START_TIMEOUT};
use crate::agents::{Scan, Source, jsonc};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::session::state::{Reported, Wait};
use crate::system::files::{self, Cached};

/// A process with neither of these variables is only the launcher, which starts the agent and outlives it.
const AGENT_VARIABLES: &[&str] = &["GEMINI_CLI_NO_RELAUNCH", "SANDBOX"];
const KIND: ProcessKind = ProcessKind {
    agent: Agent::Gemini,
    // Newer versions of Node.js name their process after its main thread.
    names: &["node", "MainThread", "node-MainThread", "bun", "gemini"],
    variables: AGENT_VARIABLES,
    host_of,
};
/// For this long after a step began, the title may still be that of the step before.
const TITLE_DELAY: TimeDelta = TimeDelta::seconds(2);

pub struct Sessions {
    home: PathBuf,
    processes: Processes,
    projects: Cached<String>,
    chats: HashMap<PathBuf, Cached<Option<Chat>>>,
    /// The percentage at which each settings file has the context compressed.
    thresholds: HashMap<PathBuf, Cached<Option<u64>>>,
    titles: Titles,
    /// The transcript that each process had at the last scan.
    assignments: HashMap<u32, PathBuf>,
    /// The transcripts of processes that have ended, each with its last activity.
    ended: HashMap<PathBuf, Time>,
    folders: Vec<PathBuf>,
}

impl Sessions {
    pub fn new(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            processes: Processes::new(&KIND, home),
            projects: Cached::default(),
            chats: HashMap::new(),
            thresholds: HashMap::new(),
            titles: Titles::default(),
            assignments: HashMap::new(),
            ended: HashMap::new(),
            folders: Vec::new(),
        }
    }

    /// The sessions of a folder that a process has worked on since `since`, and that have not ended with their process.
    fn recent(
        &mut self,
        folder: &Path,
        since: Time,
        before: &mut HashMap<PathBuf, Cached<Option<Chat>>>,
    ) -> Vec<Chat> {
        let projects = self
            .projects
            .get(&self.home.join("projects.json"), |path| files::read_text(path).unwrap_or_default());
        let Some(project) = chats::project(&self.home, projects, folder) else { return Vec::new() };
        self.folders.push(project.join("chats"));
        let read = |path: PathBuf| {
            let mut cached = before.remove(&path).unwrap_or_default();
            let chat = cached.get(&path, Chat::read).clone();
            self.chats.insert(path, cached);
            chat.filter(|chat| chat.active >= since && self.ended.get(&chat.path) != Some(&chat.active))
        };
        chats::in_project(&project)
            .into_iter()
            .filter(|path| files::modified(path) >= Some(since))
            .filter_map(read)
            .collect()
    }

    fn threshold(&mut self, folder: &Path) -> Option<u64> {
        let read = |path: &Path| {
            let share =
                jsonc::parse(&files::read_text(path).ok()?)["model"]["compressionThreshold"].as_f64()?;
            Some((share.clamp(0.0, 1.0) * 100.0).round() as u64)
        };
        let files = [folder.join(super::PROFILE.folder), self.home.clone()]
            .map(|folder| folder.join("settings.json"));
        files.iter().find_map(|file| *self.thresholds.entry(file.clone()).or_default().get(file, read))
    }

    fn state_in(&self, process: &AgentProcess, step: &Step, now: Time) -> (Reported, Option<Time>) {
        let never_asks = process.host == Host::Headless || mode_of(process) == Some("yolo");
        let waiting = |wait| (Reported::Waiting(wait), Some(step.since()));
        match (step, self.titles.status(process.pid, step)) {
            (Step::Request { .. }, Some(TitleStatus::Ready)) => waiting(Wait::Dialog),
            (Step::Request { .. }, _) => (Reported::Nothing, None),
            (_, Some(TitleStatus::Asking)) => waiting(Wait::Permission),
            (_, Some(TitleStatus::Running | TitleStatus::Ready)) => (Reported::Busy, None),
            (_, None) if now - step.since() < TITLE_DELAY => (Reported::Busy, None),
            _ if never_asks => (Reported::Busy, None),
            _ => (Reported::Nothing, None),
        }
    }
}

/// Whether the step is this process's, and only the title can say if it waits for the user.
fn needs_title(process: &AgentProcess, step: &Step, now: Time) -> bool {
    let is_unclear = match step {
        Step::Request { since } => now - *since >= TITLE_DELAY,
        Step::Call { always_asks, .. } => !always_asks,
    };
    is_unclear && step.since() >= process.earliest() && !process.running.stopped
}

fn mode_of(process: &AgentProcess) -> Option<&str> {
    process.option(&["--approval-mode"]).or(process.has_option(&["--yolo", "-y"]).then_some("yolo"))
}

impl Source for Sessions {
    fn scan(&mut self, now: Time) -> Scan {
        // Each start locks `projects.json`, which changes the home.
        let signs = [self.home.clone(), self.home.join("tmp")];
        let processes = self.processes.list(&signs, now);
        let (mut before, mut scan, mut open) =
            (std::mem::take(&mut self.chats), Scan::default(), HashMap::new());
        for (_, path) in
            self.assignments.drain().filter(|(pid, _)| processes.iter().all(|one| one.pid != *pid))
        {
            self.ended.extend(Chat::read(&path).map(|chat| (path, chat.active)));
        }
        self.ended.retain(|_, active| processes.first().is_some_and(|oldest| *active >= oldest.earliest()));
        self.folders.clear();
        let by_folder =
            processes.iter().filter_map(|one| Some((one.launch.cwd.as_deref()?, one))).into_group_map();
        for (folder, own) in by_folder {
            let (chats, threshold) =
                (self.recent(folder, own[0].earliest(), &mut before), self.threshold(folder));
            for (process, assigned) in own.iter().zip(assign_chats(&own, &chats)) {
                let Some((chat, is_guess)) = assigned else {
                    // The transcript is created a few seconds after the start, or once a first dialog is answered.
                    let is_held =
                        process.host == Host::Terminal && now - process.running.started >= START_TIMEOUT;
                    scan.live_sessions.extend(is_held.then(|| process.without_session()));
                    continue;
                };
                let mut live = process.with_session(&chat.header.id, chat.path.clone(), is_guess);
                (live.mode, live.limits.compact_at_percent) =
                    (mode_of(process).map(str::to_owned), threshold);
                if let Some(step) = chat.step.as_ref().filter(|step| needs_title(process, step, now)) {
                    (live.reported, live.reported_since) = self.state_in(process, step, now);
                    open.extend((process.host == Host::Terminal).then(|| (process.pid, step.clone())));
                }
                self.assignments.insert(process.pid, chat.path.clone());
                scan.live_sessions.push(live);
            }
        }
        Scan { feed: self.titles.follow(open), ..scan }
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.folders.iter().cloned().chain([self.home.clone()]).collect()
    }
}

/// Gives each process of one folder its session, with whether that is a guess. The oldest process comes first.
fn assign_chats<'a>(processes: &[&AgentProcess], chats: &'a [Chat]) -> Vec<Option<(&'a Chat, bool)>> {
    let named = |process: &AgentProcess| {
        let id = process.option(&["--session-id", "--resume", "-r"])?;
        chats.iter().filter(|chat| chat.header.id == id).min_by_key(|chat| chat.header.began)
    };
    let mut assignments = processes.iter().map(|process| named(process)).collect_vec();
    let mut taken: HashSet<&Path> = assignments.iter().flatten().map(|chat| &*chat.path).collect();
    let unnamed = assignments.iter().filter(|assigned| assigned.is_none()).count();
    for (process, assigned) in
        processes.iter().zip(&mut assignments).filter(|(_, assigned)| assigned.is_none())
    {
        let resumes = process.has_option(&["--resume", "-r"]);
        let is_own = |chat: &&Chat| {
            !taken.contains(&*chat.path)
                && chat.active >= process.earliest()
                && resumes == (chat.header.began < process.earliest())
        };
        *assigned = chats
            .iter()
            .filter(is_own)
            .min_by_key(|chat| (chat.header.began < process.running.started, chat.header.began));
        taken.extend(assigned.map(|chat| &*chat.path));
    }
    // Each other session followed `/clear` or `/resume`, or was that of a process which has ended.
    let others = chats
        .iter()
        .filter(|chat| !taken.contains(&*chat.path))
        .sorted_by_key(|chat| chat.active)
        .collect_vec();
    for chat in &others {
        let has_moved_on = |(process, assigned): &(&&AgentProcess, &mut Option<&Chat>)| {
            let opened = if chat.header.began < process.earliest() { chat.active } else { chat.header.began };
            let is_left = |own: &Chat| {
                own.active <= opened
                    && !(chat.has_task && chat.header.began >= process.earliest())
                    && !matches!(own.step, Some(Step::Call { since, .. }) if since >= process.earliest())
            };
            opened >= process.earliest() && assigned.is_none_or(is_left)
        };
        let latest = processes
            .iter()
            .zip(&mut assignments)
            .filter(has_moved_on)
            .max_by_key(|(_, assigned)| assigned.map(|own| own.active));
        latest.into_iter().for_each(|(_, assigned)| *assigned = Some(chat));
    }
    let with_is_guess = |(process, assigned): (&&AgentProcess, Option<&'a Chat>)| {
        Some((assigned?, !others.is_empty() || (unnamed > 1 && named(process).is_none())))
    };
    processes.iter().zip(assignments).map(with_is_guess).collect()
}

/// `None` for a process that runs no session.
fn host_of(process: &AgentProcess) -> Option<Host> {
    let is_set = |name: &&str| process.launch.variable(name).is_some_and(|value| !value.is_empty());
    match () {
        () if !AGENT_VARIABLES.iter().any(is_set) => None,
        () if process.has_option(&["--prompt", "-p"]) => Some(Host::Headless),
        () if process.has_option(&["--acp", "--experimental-acp"]) => Some(Host::Editor),
        () => opens_session(Agent::Gemini, process.words()).then_some(Host::Terminal),
    }
}
