//! Finds the live sessions of one Claude Code home.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::registry::{self, Liveness, RegistryEntry};
use super::settings::{self, Settings};
use super::unregistered::{self, START_TIMEOUT};
use super::{flags, usual_transcript};
use crate::agents::flags::Flags;
use crate::agents::{LiveSession, Scan, Source};
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::problem::Problem;
use crate::domain::session::Process;
use crate::domain::session::state::{Reported, Wait};
use crate::system::files::{self, Cached};
use crate::system::process::{self, Running, StartInfo};
use crate::terminals::{self, Placement};

/// A registry file is rewritten in place, so a parse error is treated as an unfinished write for this long.
const REWRITE_TIMEOUT: TimeDelta = TimeDelta::seconds(2);
/// How often all project folders are searched for a transcript that is not at its default path.
const SEARCH_INTERVAL: TimeDelta = TimeDelta::seconds(5);
const UNIDENTIFIED: &str = "names a process that cannot be identified from here, as in a container, so its \
                            session is listed as running; if it has ended, delete this file";

pub struct Sessions {
    home: PathBuf,
    registry: HashMap<PathBuf, Registered>,
}

/// The cached state of one registry file.
#[derive(Default)]
struct Registered {
    file: Cached<Result<RegistryEntry, String>>,
    /// The last entry that parsed.
    good: Option<RegistryEntry>,
    unreadable_since: Option<Time>,
    launch: Option<(Time, StartInfo)>,
    flags: Option<Flags>,
    placement: Placement,
    /// Whether the process runs in another terminal inside the pane that its entry names.
    is_nested: bool,
    /// Caches the search for a process in a container: the entry's start time, and the host's pid for it if found.
    contained: Option<(Option<Time>, Option<u32>)>,
    settings: Settings,
    transcript: Option<PathBuf>,
    searched: Option<Time>,
}

impl Sessions {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned(), registry: HashMap::new() }
    }
}

impl Source for Sessions {
    fn scan(&mut self, now: Time) -> Scan {
        let mut scan = Scan::default();
        let folder = self.home.join("sessions");
        let paths = files::list(&folder).unwrap_or_else(|error| {
            scan.problems.push(Problem::new(&folder, format!("cannot be listed: {error}")));
            Vec::new()
        });
        scan.live_sessions.extend(unregistered::waiting(&paths, now));
        let mut unidentified = Vec::new();
        let mut before = std::mem::take(&mut self.registry);
        for path in
            paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        {
            let mut registered = before.remove(&path).unwrap_or_default();
            if let Some(entry) = registered.entry(&path, now, &mut scan.problems)
                && entry.parked.is_none()
                && !entry.is_spare
            {
                match entry.liveness() {
                    Liveness::Ended => {}
                    Liveness::Running(running) => {
                        let live = registered.live(&self.home, entry, Some(running), now, &mut scan.problems);
                        scan.live_sessions.push(live);
                    }
                    Liveness::Unknown => {
                        if !registered.runs_in_container(&entry) {
                            scan.problems.push(Problem::new(&path, UNIDENTIFIED));
                        }
                        unidentified.push(registered.live(&self.home, entry, None, now, &mut scan.problems));
                    }
                }
            }
            self.registry.insert(path, registered);
        }
        unidentified.retain(|one| scan.live_sessions.iter().all(|certain| certain.id != one.id));
        scan.live_sessions.extend(unidentified);
        scan
    }

    fn folders(&self) -> Vec<PathBuf> {
        vec![self.home.join("sessions")]
    }
}

impl Registered {
    fn entry(&mut self, path: &Path, now: Time, problems: &mut Vec<Problem>) -> Option<RegistryEntry> {
        match self.file.get(path, registry::load) {
            Ok(entry) => (self.good, self.unreadable_since) = (Some(entry.clone()), None),
            Err(_)
                if self.good.is_some()
                    && now - *self.unreadable_since.get_or_insert(now) < REWRITE_TIMEOUT => {}
            Err(message)
                if self.good.is_none()
                    && message.ends_with("line 1 column 0")
                    && is_being_created(path, now) => {}
            Err(message) => {
                let pid = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
                if path.exists() && pid.is_none_or(|pid| process::running(pid).is_some()) {
                    problems.push(Problem::new(path, message));
                }
                // The process may still be alive, but its last status is too old to trust.
                return self.good.clone().map(|mut entry| {
                    entry.reported = Reported::Unrecognised("nothing readable".to_owned());
                    entry
                });
            }
        }
        self.good.clone()
    }

    fn runs_in_container(&mut self, entry: &RegistryEntry) -> bool {
        self.contained.take_if(|(started, pid)| {
            *started != entry.started || pid.is_some_and(|pid| process::running(pid).is_none())
        });
        self.contained.get_or_insert_with(|| (entry.started, entry.pid_outside_container())).1.is_some()
    }

    /// Without `running`, the session gets no pid, pane or job, since those could identify something else here.
    fn live(
        &mut self,
        home: &Path,
        entry: RegistryEntry,
        running: Option<Running>,
        now: Time,
        problems: &mut Vec<Problem>,
    ) -> LiveSession {
        let transcript = self.find_transcript(home, &entry, now);
        // Startup dialogs, such as the resume picker, appear before the process reports its first status.
        let is_held_at_start = entry.reported == Reported::Nothing
            && (entry.is_cli && entry.host == Host::Terminal)
            && entry.started.is_some_and(|started| {
                now - started >= START_TIMEOUT
                    && transcript.as_deref().and_then(files::modified) < Some(started)
            });
        let reported = if is_held_at_start { Reported::Waiting(Wait::Dialog) } else { entry.reported };
        let (started, job) = (running.map(|running| running.started), running.and(entry.job));
        if self.launch.as_ref().map(|(known, _)| *known) != started {
            self.launch = started.map(|started| (started, process::launch(entry.pid, &settings::VARIABLES)));
            self.flags = None;
            self.is_nested = started.is_some() && entry.pane.is_some() && terminals::is_nested(entry.pid);
            self.placement = match started {
                Some(_) if entry.pane.is_some() && !self.is_nested => Placement::InPane,
                Some(_) if terminals::may_have_pane(entry.pid) => Placement::InPane,
                Some(_) if self.is_nested => Placement::Nested,
                _ => Placement::Elsewhere,
            };
        }
        let unknown = StartInfo::default();
        let launch = self.launch.as_ref().map_or(&unknown, |(_, launch)| launch);
        self.flags =
            self.flags.take().or_else(|| match job.as_deref().filter(|_| entry.host == Host::Background) {
                Some(job) => flags::of_job(home, job),
                None => Flags::of_process(Agent::Claude, &launch.arguments)
                    .map(|flags| flags.with_absolute_paths(Agent::Claude, entry.pid)),
            });
        LiveSession {
            limits: self.settings.limits(home, entry.cwd.as_deref(), launch, problems),
            model: settings::flag(launch, "--model").map(str::to_owned),
            mode: settings::mode(launch),
            flags: self.flags.clone(),
            id: entry.session,
            socket: None,
            process: Process {
                is_guess: false,
                pid: running.and(Some(entry.pid)),
                started: entry.started.or(started),
                host: match entry.host {
                    Host::Editor if super::registry::is_scripted(launch) => Host::Headless,
                    host => host,
                },
                pane: running.and(entry.pane).filter(|_| !self.is_nested && entry.host != Host::Editor),
            },
            reported: if running.is_some_and(|running| running.stopped) {
                Reported::Suspended
            } else {
                reported
            },
            reported_since: entry.since.or(entry.started.filter(|_| is_held_at_start)),
            name: entry.name,
            cwd: entry.cwd,
            job,
            placement: self.placement,
            asked: Vec::new(),
            transcript,
        }
    }

    /// Finds the transcript by session id. The newest file may be wrong, because sessions can share a folder.
    fn find_transcript(&mut self, home: &Path, entry: &RegistryEntry, now: Time) -> Option<PathBuf> {
        let name = format!("{}.jsonl", entry.session);
        self.transcript.take_if(|known| !known.ends_with(&name) || !known.exists());
        if self.transcript.is_none() {
            self.transcript = entry
                .cwd
                .as_ref()
                .map(|cwd| usual_transcript(home, cwd, &entry.session))
                .filter(|path| path.exists());
        }
        // Search all projects: a long path is shortened with a hash, and a resumed session keeps its first folder.
        let due = self
            .searched
            .is_none_or(|last| (now - last).abs() >= SEARCH_INTERVAL || entry.since > Some(last));
        if self.transcript.is_none() && due {
            self.searched = Some(now);
            let projects = files::entries(&home.join("projects"));
            self.transcript = projects.iter().map(|project| project.join(&name)).find(|path| path.exists());
        }
        self.transcript.clone()
    }
}

/// The processes that show a background job in a terminal.
pub fn viewers(home: &Path, job: &str) -> Vec<u32> {
    let is_attached =
        |pid: &u32| process::launch(*pid, &[]).arguments.windows(2).any(|pair| pair == ["attach", job]);
    let parked = registry::entries(home)
        .filter(|(_, entry)| entry.parked.as_deref() == Some(job) && entry.is_running());
    process::named("claude")
        .into_iter()
        .filter(is_attached)
        .chain(parked.map(|(_, entry)| entry.pid))
        .collect()
}

fn is_being_created(path: &Path, now: Time) -> bool {
    files::modified(path).is_some_and(|made| now - made < REWRITE_TIMEOUT)
}
