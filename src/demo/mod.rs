//! The demo: fake sessions in a temporary home, which the real engine reads.

mod failed_push;
mod false_claim;
mod history;
pub mod host;
mod instructions;
mod issues;
mod more_sessions;
mod other_agents;
mod projects;
mod pull_requests;
mod replies;
mod review;
mod revised_plan;
mod scripted;
mod sessions;
mod tool_calls;
mod upkeep;
mod verification;
mod workflow_session;
mod worktrees;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::config::{Config, EngineConfig, Environment};
use crate::domain::identity::{Agent, Home};
use sessions::DemoSessions;

/// The name of a busy session, and the message that it starts with in its queue.
pub const QUEUED: (&str, &str) = ("timestamp overflow", "Then add the fix to the changelog.");

/// The time between two steps of the busy sessions.
const STEP_INTERVAL: Duration = Duration::from_secs(4);
/// How often the sessions poll for the user's answers.
const ANSWER_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// A running demo. Dropping it deletes its temporary home.
pub struct Demo {
    sessions: DemoSessions,
    home: TempDir,
}

impl Demo {
    /// Creates the home, with one session in each project. Between them, these show every kind of card.
    pub fn create() -> Result<Self> {
        let create = || {
            let home = temporary_home()?;
            let demo_home = DemoHome::at(home.path());
            projects::populate(&demo_home)?;
            history::populate(&demo_home)?;
            issues::populate(&demo_home.mailboxes())?;
            let sessions = DemoSessions::start(&demo_home)?;
            instructions::populate(&demo_home)?;
            io::Result::Ok(Self { sessions, home })
        };
        create().with_context(cannot_write)
    }

    /// Adds the other sessions that `ostler demo` shows, so that each project has several.
    pub fn add_more_sessions(&mut self) -> Result<()> {
        let home = DemoHome::at(self.home.path());
        self.sessions.scripted.extend(more_sessions::start(&home).with_context(cannot_write)?);
        worktrees::populate(&home).with_context(cannot_write)?;
        Ok(())
    }

    /// Gives two of those other sessions a pull request.
    pub fn add_pull_requests(&self) -> Result<()> {
        pull_requests::populate(&DemoHome::at(self.home.path())).with_context(cannot_write)
    }

    /// A config with the user's theme and keys, but with the demo's folders.
    pub fn config(&self, user: &Config) -> Config {
        config_at(self.home.path(), user)
    }

    /// Lets the sessions react to the user's answers and messages.
    pub fn listen(&mut self) -> io::Result<()> {
        self.sessions.listen()
    }

    /// Advances the sessions on another thread while `show` runs.
    pub fn run_during<T>(mut self, show: impl FnOnce() -> Result<T>) -> Result<T> {
        let sessions = &mut self.sessions;
        run_during(
            |is_step| sessions.listen().and_then(|()| if is_step { sessions.advance() } else { Ok(()) }),
            show,
        )
    }
}

fn config_at(home: &Path, user: &Config) -> Config {
    let environment = Environment::at(home);
    let agents = Agent::ALL
        .into_iter()
        .filter(|agent| agent.profile().is_always_listed || environment.has_agent(*agent));
    let homes = agents.map(|agent| Home::local(agent, environment.agent_home(agent)));
    let mut config = user.clone();
    config.engine = EngineConfig {
        homes: homes.collect(),
        user_home: environment.home.clone(),
        config_home: environment.config_home.clone(),
        state: environment.state_folder(),
        hook_program: environment.data_folder().join("ostler"),
        cache: environment.cache_folder(),
        system_root: environment.home.clone(),
        mailboxes: Some(DemoHome(environment.clone()).mailboxes()),
        ..config.engine
    };
    config.engine.terminal_info.folder = Some(environment.home.join("src/msgpack"));
    config.engine.projects.clear();
    config.engine.test_settings = vec![verification::test_settings(&DemoHome(environment.clone()))];
    config.engine.roots.clear();
    config.engine.hosts.clear();
    config.engine.alerts.rules.channels.clear();
    // The demo cannot answer real sessions, so an agent is allowed to use it too.
    config.engine.terminal_info.agent_variable = None;
    config.ui.user_home = environment.home;
    config
}

/// Calls `advance` on another thread while `show` runs, and tells it when the busy sessions' next step is due.
fn run_during<T>(
    mut advance: impl FnMut(bool) -> io::Result<()> + Send,
    show: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (stop_sender, stop_receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let advancing = scope.spawn(move || {
            let mut last_step = Instant::now();
            while stop_receiver.recv_timeout(ANSWER_POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let is_step = last_step.elapsed() >= STEP_INTERVAL;
                if is_step {
                    last_step = Instant::now();
                }
                advance(is_step)?;
            }
            io::Result::Ok(())
        });
        let shown = show();
        drop(stop_sender);
        advancing.join().unwrap_or(Ok(())).context("the demo could not go on writing its files")?;
        shown
    })
}

fn temporary_home() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("ostler-demo-").tempdir()
}

fn cannot_write() -> String {
    let temp = std::env::temp_dir();
    format!("cannot write the demo's files in {}; set TMPDIR to a folder with room", temp.display())
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

struct DemoHome(Environment);

impl DemoHome {
    fn at(home: &Path) -> Self {
        Self(Environment::at(home))
    }

    fn home(&self, agent: Agent) -> PathBuf {
        self.0.agent_home(agent)
    }

    fn mailboxes(&self) -> PathBuf {
        self.0.home.join("mailboxes")
    }

    fn project(&self, name: &str) -> PathBuf {
        self.0.home.join("src").join(name)
    }

    /// Switches a repository to `branch`, which starts at `main`. Creates an empty one if there is none. Runs no git.
    fn repository(&self, name: &str, branch: &str) -> io::Result<PathBuf> {
        let root = self.project(name);
        [".git/objects", ".git/refs"].iter().try_for_each(|folder| fs::create_dir_all(root.join(folder)))?;
        let heads = root.join(".git/refs/heads");
        if heads.join("main").exists() && !heads.join(branch).exists() {
            fs::copy(heads.join("main"), heads.join(branch))?;
        }
        fs::write(root.join(".git/HEAD"), format!("ref: refs/heads/{branch}\n"))?;
        Ok(root)
    }
}
