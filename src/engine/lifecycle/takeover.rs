//! Runs in the new pane of an adoption: ends the session's process, and then becomes its successor.
//!
//! One process does both, so the move does not depend on the dashboard. It reads the arguments and the environment
//! from the old process, so they never pass through a file or the terminal.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::restarts;
use crate::agents::flags::{Flags, names_descriptor, program_length};
use crate::agents::{Contact, LiveSession, OwnedProcess, vendor};
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::launch::{Adoption, Start};
use crate::domain::session::Session;
use crate::domain::session::state::Reported;
use crate::domain::session::transcript::{Transcript, Turn};
use crate::engine::sessions::reader::Reader;
use crate::store::Folder;
use crate::system::{clock, files, process, run};
use crate::terminals;

/// The subcommand that takes a session over. The path of a [`Takeover`] in JSON follows it.
pub const ARGUMENT: &str = "take-over";

const EXIT_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// For this long, a process that took a session over counts as holding it, though it may not be listed yet.
const MARKER_LIFETIME: TimeDelta = TimeDelta::seconds(60);
/// These describe a terminal, as do each terminal's own variables, so they come from the new pane.
const OF_TERMINAL: [&str; 7] =
    ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "STY", "WINDOW"];

#[derive(Serialize, Deserialize)]
pub struct Takeover {
    pub(super) session: Session,
    pub(super) adoption: Adoption,
    /// The state folder. The pane's environment may name another.
    pub(super) state: PathBuf,
}

/// How a running agent was started. The environment may hold secrets, so this type cannot be printed or serialized.
pub(super) struct Invocation {
    /// The program, after its interpreter if it has one.
    program: Vec<OsString>,
    flags: Flags,
    environment: Vec<(OsString, OsString)>,
}

impl Invocation {
    /// Fails if the agent cannot be started in the same way again.
    pub(super) fn of_process(agent: Agent, pid: u32) -> Result<Self> {
        let (arguments, environment) = (process::launch(pid, &[]).arguments, process::environment(pid));
        let (length, flags) = program_length(agent, &arguments)
            .zip(Flags::of_process(agent, &arguments))
            .filter(|_| !environment.is_empty())
            .context("the session's arguments and environment cannot be read, so they could not be kept")?;
        ensure!(
            process::shares_namespaces(pid),
            "the session runs in a sandbox or a container, which it would leave"
        );
        ensure!(
            !flags.words().iter().any(|word| names_descriptor(word)),
            "the session read an option from a pipe, which cannot be read again"
        );
        let variable = |wanted: &str| environment.iter().find(|(name, _)| name == wanted).map(|(_, set)| set);
        let flags = flags.with_absolute_paths(agent, pid);
        let (name, folder) = (&arguments[0], PathBuf::from(variable("PWD").cloned().unwrap_or_default()));
        let places = match variable("PATH").filter(|_| !name.contains('/')) {
            Some(path) => std::env::split_paths(path).collect(),
            None => vec![PathBuf::new()],
        };
        let found = places.iter().find_map(|place| run::find(folder.join(place).join(name).to_str()?));
        let found = found.with_context(|| format!("the session's program, {name}, is no longer there"))?;
        let program = [found.into()].into_iter().chain(arguments[1..length].iter().map(Into::into)).collect();
        Ok(Self { program, flags, environment })
    }
}

/// Replaces this process with the resumed agent. Returns only on failure.
pub fn run(file: &Path) -> Error {
    let take_over = || -> Result<Error> {
        let text = files::read_text(file).with_context(|| format!("cannot read {}", file.display()))?;
        std::fs::remove_file(file)?;
        let pane = terminals::pane_of(std::process::id())?;
        // The pane stays open after an exit, so that the reason can be read.
        terminals::pane_at(&pane.address())?.set_remain_on_exit(true)?;
        pane.ensure_takes_keys()?;
        let takeover: Takeover = serde_json::from_str(&text)?;
        let _claim = takeover.claim()?;
        Ok(Error::new(takeover.end_predecessor()?.exec()).context("cannot run the agent"))
    };
    take_over().unwrap_or_else(|error| error)
}

/// Whether a takeover of the session is under way, or has started an agent that may not be listed yet.
pub(super) fn is_under_way(state: &Folder, session: &SessionKey) -> bool {
    let marker = state.takeover_marker(&session.stored());
    let is_held = || {
        files::modified(&marker).filter(|written| clock::now() - *written < MARKER_LIFETIME)?;
        let (pid, birth) = serde_json::from_str(&files::read_text(&marker).ok()?).ok()?;
        Some(process::is_running(pid, birth))
    };
    is_held() == Some(true)
}

impl Takeover {
    /// The lock ends with the exec. The marker names this process, so it holds the session until the agent is listed.
    fn claim(&self) -> Result<std::fs::File> {
        let (state, key) = (Folder(self.state.clone()), &self.session.key);
        let lock = state.try_to_claim(&format!("{ARGUMENT} {}", key.stored()))?;
        let lock =
            lock.filter(|_| !is_under_way(&state, key)).context("the session is being adopted already")?;
        let pid = std::process::id();
        let birth = process::running(pid).context("ostler cannot see its own process")?.birth();
        state.write_marker(&state.takeover_marker(&key.stored()), &serde_json::to_string(&(pid, birth))?)?;
        Ok(lock)
    }

    fn holders(&self) -> Vec<LiveSession> {
        let SessionKey { home, id } = &self.session.key;
        let live = vendor(home.agent).source(home).scan(clock::now()).live_sessions;
        live.into_iter().filter(|live| live.id == *id).collect()
    }

    fn recorded<T>(&self, read: impl FnOnce(&Transcript) -> T) -> Option<T> {
        let mut reader = Reader::open(self.session.key.home.agent, self.session.transcript.as_ref()?);
        reader.catch_up(u64::MAX);
        Some(read(&reader.fold().transcript))
    }

    fn recorded_mode(&self) -> Option<String> {
        self.recorded(|transcript| transcript.mode.clone())?
    }

    /// Whether the session is still in the idle period that the adoption names.
    fn is_still_idle(&self, live: &LiveSession) -> bool {
        let Some(idle) = self.adoption.idle else { return false };
        let has_ended_turn =
            |own: &Transcript| matches!(own.turn, Turn::Over(_)) && own.turn_changed == idle.since;
        match live.reported {
            Reported::Idle | Reported::Background if live.reported_since.is_some() => {
                live.reported_since == idle.since
            }
            Reported::Idle | Reported::Background | Reported::Nothing => {
                self.recorded(has_ended_turn) == Some(true)
            }
            _ => false,
        }
    }

    /// Ends the old process, and returns the command that resumes the session. What can fail is checked before that.
    fn end_predecessor(&self) -> Result<Command> {
        let (Adoption { pid, birth, reply, .. }, key) = (&self.adoption, &self.session.key);
        let (agent, home) = (key.home.agent, key.home.path.clone());
        let Invocation { program, flags, environment } = Invocation::of_process(agent, *pid)?;
        let folder = self.session.place.cwd.as_ref().filter(|folder| folder.is_dir());
        let (folder, mode_before) = (folder.context("the session's folder is gone")?, self.recorded_mode());

        let [live] = self.holders().try_into().ok().context("the session has ended, or runs twice")?;
        ensure!(
            live.process.pid == Some(*pid) && process::is_running(*pid, *birth) && self.is_still_idle(&live),
            "the session was used in the meantime"
        );
        let to = Contact { home, is_default_home: false, live, neighbours: Vec::new() };
        OwnedProcess::verify(agent, &to)?.terminate()?;
        let began = Instant::now();
        while process::is_running(*pid, *birth) {
            ensure!(began.elapsed() < EXIT_TIMEOUT, "the session was asked to end, and is still running");
            std::thread::sleep(POLL_INTERVAL);
        }
        // A lock is released a moment after its process is seen to end.
        while !self.holders().is_empty() {
            ensure!(began.elapsed() < EXIT_TIMEOUT, "another process has resumed the session");
            std::thread::sleep(POLL_INTERVAL);
        }

        // An agent may record a change of mode only as it exits.
        let mut session = self.session.clone();
        session.permission_mode = self
            .recorded_mode()
            .filter(|mode| Some(mode) != mode_before.as_ref())
            .or(session.permission_mode);
        let flags = restarts::inherit_own(&session, flags).flags.words();
        let mut command = run::command(&program);
        command.args(resume_arguments(key, &flags, reply.as_ref()).context("the agent cannot resume here")?);
        command.env_clear().envs(environment).current_dir(folder).env("PWD", folder);
        for name in terminals::ALL.iter().flat_map(|terminal| terminal.variables()).chain(&OF_TERMINAL) {
            match std::env::var_os(name) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }
}

/// The reply follows the other arguments, in the form in which a new session gets its task.
fn resume_arguments(key: &SessionKey, flags: &[String], reply: Option<&Message>) -> Option<Vec<String>> {
    let arguments = |start, flags| vendor(key.home.agent).arguments(&start, flags, true);
    let task = Start::Fresh { task: reply.cloned(), worktree: None };
    let (resume, task) = (arguments(Start::Resume(key.id.clone()), flags)?, arguments(task, &[])?);
    // A second `--` would be read as the prompt.
    let repeated = task.first().is_some_and(|first| first == "--" && resume.contains(first));
    Some([&resume[..], &task[usize::from(repeated)..]].concat())
}
