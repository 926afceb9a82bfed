//! The demo's second machine: another ostler process, with made-up sessions in a temporary home of its own.

use std::io;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::scripted::{Busy, Scripted};
use super::sessions::minutes;
use super::{DemoHome, cannot_write, temporary_home, write};
use crate::agents::claude::fake::FakeSession;
use crate::config::Config;
use crate::config::hosts::{HostConfig, Transport};
use crate::domain::identity::Agent;
use crate::domain::machine::Machine;
use crate::system::supervisor;

const INSTRUCTIONS: &str =
    "# zlib-ng\n\n- Run the benchmarks on this machine only.\n- Keep the corpus out of git.\n";

/// How the demo's dashboard reaches this machine.
pub fn config(user: &Config) -> Result<HostConfig> {
    let file = Some(&user.engine.config_file).filter(|file| file.exists());
    let mut serve = vec![supervisor::own_command()?.get_program().to_string_lossy().into_owned()];
    serve.extend(file.map(|file| format!("--config={}", file.display())));
    serve.extend(["serve", "--stdio", "--demo"].map(str::to_owned));
    let machine = Machine::host("build").map_err(anyhow::Error::msg)?;
    Ok(HostConfig { machine, transport: Transport::Command { serve, attach: None } })
}

pub struct DemoHost {
    scripted: Vec<Box<dyn Scripted>>,
    home: TempDir,
}

impl DemoHost {
    pub fn create() -> Result<Self> {
        let create = || {
            let home = temporary_home()?;
            let demo_home = DemoHome::at(home.path());
            std::fs::create_dir_all(demo_home.mailboxes())?;
            let root = demo_home.repository("zlib", "main")?;
            write(&root.join("CLAUDE.md"), INSTRUCTIONS)?;
            let mut session =
                FakeSession::start(&demo_home.home(Agent::Claude), &root, "7b20d4e9-demo", "fuzz inflate")?;
            (session.ago, session.tokens) = (minutes(48), 61_000);
            session.prompt("Fuzz the inflate path on all cores, and fix what it finds.")?;
            session.say("The first hour found nothing. I am widening the corpus.")?;
            let busy = Busy::begin(session, &["make fuzz JOBS=64", "llvm-cov report fuzz/inflate"])?;
            io::Result::Ok(Self { scripted: vec![Box::new(busy)], home })
        };
        create().with_context(cannot_write)
    }

    /// Advances the sessions on another thread while `serve` runs with this machine's config.
    pub fn run_during(mut self, user: &Config, serve: impl FnOnce(Config) -> Result<()>) -> Result<()> {
        let config = super::config_at(self.home.path(), user);
        let mailboxes = DemoHome::at(self.home.path()).mailboxes();
        super::run_during(
            |is_step| {
                self.scripted.iter_mut().try_for_each(|session| {
                    session.listen(&mailboxes)?;
                    if is_step { session.advance() } else { Ok(()) }
                })
            },
            || serve(config),
        )
    }
}
