//! The `new` command.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use clap::Args;
use itertools::Itertools;

use super::lifecycle::perform;
use super::output::Output;
use super::setup::require_consent;
use crate::config::EngineConfig;
use crate::domain::identity::Agent;
use crate::domain::inbox::answer::Message;
use crate::domain::issue::Issue;
use crate::domain::launch::{Launch, Options, Start};
use crate::domain::new_session::{Choices, ModelName, SessionName};
use crate::engine::oneshot::command::CommandRunner;
use crate::protocol::new_session::{NewSessionCommand, NewSessionReply};
use crate::protocol::{Command, Outcome};
use crate::text::escape::visible_lines;

#[derive(Debug, Args)]
#[command(after_help = modes())]
pub struct New {
    /// The folder to work in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The task
    prompt: Option<String>,
    /// Which agent
    #[arg(long, value_enum, default_value_t)]
    agent: Agent,
    /// Work in a new git worktree, on a branch of this name
    #[arg(long, value_name = "NAME")]
    worktree: Option<String>,
    /// The session's name
    #[arg(long, value_parser = SessionName::new)]
    name: Option<SessionName>,
    /// The model, as the agent names it
    #[arg(long, value_parser = ModelName::new)]
    model: Option<ModelName>,
    /// The permission mode
    #[arg(long)]
    mode: Option<String>,
    /// Take the name, the worktree and the task from this GitHub issue
    #[arg(long, value_name = "NUMBER", value_parser = issue_number)]
    issue: Option<u64>,
    /// Do not ask after showing the issue
    #[arg(long, short)]
    yes: bool,
    /// Arguments for the agent
    #[arg(last = true)]
    flags: Vec<String>,
}

fn modes() -> String {
    let line = |agent: Agent| {
        let names = agent.modes().iter().map(|mode| mode.name).join(", ");
        (!names.is_empty()).then(|| format!("  {}: {names}", agent.name()))
    };
    format!("Modes:\n{}", Agent::ALL.into_iter().filter_map(line).join("\n"))
}

fn issue_number(text: &str) -> Result<u64, &'static str> {
    text.trim_start_matches('#').parse().map_err(|_| "expected an issue's number, such as 12")
}

pub fn run(engine_config: EngineConfig, options: New, output: &Output<'_>) -> Result<()> {
    let New { agent, mut worktree, name, model, mode, flags, .. } = options;
    let home = engine_config.homes.iter().find(|home| home.agent == agent).cloned();
    let home = home.with_context(|| format!("{} is not installed", agent.product()))?;
    let (folder, mut choices) = (std::path::absolute(options.folder)?, Choices { name, model, mode, flags });
    // A mistake in the options is reported before `gh` runs.
    agent.chosen_arguments(&[], &choices)?;
    let mut prompt = options.prompt.filter(|text| !text.trim().is_empty());
    if let Some(number) = options.issue {
        let issue = read_issue(&engine_config, &folder, number)?;
        let task = prompt.iter().cloned().chain([issue.task()]).join("\n\n");
        choices.name = choices.name.or_else(|| issue.session_name());
        let branch = worktree.get_or_insert_with(|| issue.branch());
        writeln!(
            io::stderr(),
            "{}\n",
            visible_lines(&format!("The task, on the branch {branch}:\n\n{task}"))
        )?;
        // A script that names an issue has nobody to ask.
        if !options.yes && io::stdin().is_terminal() {
            require_consent("Start the session?", "no session was started")?;
        }
        prompt = Some(task);
    }
    let task = prompt.map(|text| Message::words(&text)).transpose().map_err(Error::msg)?;
    let launch =
        Launch { home, folder, start: Start::Fresh { task, worktree }, options: Options::Chosen(choices) };
    perform(Command::Launch(launch), &engine_config, output)
}

fn read_issue(engine_config: &EngineConfig, folder: &Path, number: u64) -> Result<Issue> {
    let command = Command::NewSession(NewSessionCommand::ReadIssue(folder.to_owned(), number));
    match CommandRunner::open(engine_config.clone()).perform(command)? {
        Outcome::NewSession(NewSessionReply::Issue(_, _, issue)) => issue.map_err(Error::msg),
        _ => bail!("the engine sent no issue"),
    }
}
