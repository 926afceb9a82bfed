//! Starts and stops Claude Code, and reads the files that its sessions leave.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Claude;
use super::registry::RegistryEntry;
use crate::agents::json::Object;
use crate::agents::launch::task_arguments;
use crate::agents::{Contact, Launcher, OwnedProcess, Stopping};
use crate::domain::Time;
use crate::domain::launch::Start;
use crate::domain::plan::files::name_of;
use crate::domain::session::identity::{Agent, Host};
use crate::system::{files, run};

impl Launcher for Claude {
    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>> {
        let mut words: Vec<String> =
            (!has_terminal).then(|| "--bg".to_owned()).into_iter().chain(flags.iter().cloned()).collect();
        match start {
            Start::Fresh { task, .. } => words.extend(task.iter().flat_map(|task| {
                task_arguments(&format!(
                    "{}{}",
                    super::typing::escape_prefix(task.text()).trim_start(),
                    task.text()
                ))
            })),
            Start::Resume(id) => words.extend(["--resume".to_owned(), id.clone()]),
        }
        Some(words)
    }

    fn own_process(&self, to: &Contact) -> Result<u32> {
        to.live.process.pid.context(
            "its process cannot be identified from here, as in a container, so it was not stopped; quit it in its own terminal",
        )
    }

    /// Avoids `/exit`, which would delete a worktree that Claude Code created.
    fn stop(&self, to: &Contact, command: &[String]) -> Result<Stopping> {
        match to.live.job.as_deref().filter(|_| to.live.process.host == Host::Background) {
            Some(job) => {
                let words: Vec<&str> = command.iter().map(String::as_str).chain(["stop", job]).collect();
                run::output(
                    run::command(&["env"]).args(to.at_home(super::PROFILE.home_variable, &words)),
                    &[],
                    Duration::from_secs(30),
                )?;
            }
            None => OwnedProcess::verify(Agent::Claude, to)?.terminate()?,
        }
        Ok(Stopping::Ending)
    }

    fn headless_mode(&self) -> &'static [&'static str] {
        &["--print", "--output-format", "stream-json", "--verbose"]
    }

    fn remains(&self, home: &Path) -> Vec<(String, Time)> {
        let left = |path: &Path| {
            let entry = RegistryEntry::parse(&files::read_text(path).ok()?).ok()?;
            (entry.host != Host::Headless && !entry.is_spare && entry.parked.is_none())
                .then_some((entry.session, files::modified(path)?))
        };
        let paths = files::list(&home.join("sessions")).unwrap_or_default();
        paths
            .iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| left(path))
            .collect()
    }

    fn titles(&self, _: &Path) -> HashMap<String, String> {
        HashMap::new()
    }

    fn parent_of(&self, transcript: &Path) -> Option<String> {
        transcript.parent().filter(|folder| folder.ends_with("subagents"))?.parent().map(name_of)
    }

    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)> {
        let message = (record.str("type") == "assistant").then(|| record.object("message"))?;
        let usage = message.object("usage");
        Some((
            message.string("id")?,
            ["input_tokens", "cache_creation_input_tokens", "output_tokens"]
                .iter()
                .filter_map(|part| usage.get(part).count())
                .sum(),
        ))
    }
}
