//! Serves the form for a new session: each project's remembered choices, and its issues.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::config::EngineConfig;
use crate::domain::issue::{Issue, IssueTitle};
use crate::engine::{Context, Effect, Task};
use crate::github::Gh;
use crate::protocol::Outcome;
use crate::protocol::new_session::{NewSessionCommand, NewSessionReply};
use crate::system::files;

/// The file, beside the demo's mailboxes, that holds its issues.
const DEMO_ISSUES: &str = "issues.json";

pub(in crate::engine) fn serve(cx: &mut Context, command: NewSessionCommand) -> Option<Effect> {
    let query = match command {
        NewSessionCommand::Recall => {
            let reply = NewSessionReply::Remembered(cx.store.read(|store| store.project_choices()));
            return Some(Effect::reply(cx.request, Ok(Outcome::NewSession(reply))));
        }
        NewSessionCommand::Remember(choices) => {
            cx.store.write_if_healthy(|store| store.set_project_choices(&choices));
            return None;
        }
        NewSessionCommand::ListIssues(folder) => IssueQuery { folder, number: None },
        NewSessionCommand::ReadIssue(folder, number) => IssueQuery { folder, number: Some(number) },
    };
    Some(cx.job(Task::ReadIssues(query)))
}

/// Asks for one issue, or for the list if there is no number.
pub struct IssueQuery {
    folder: PathBuf,
    number: Option<u64>,
}

impl IssueQuery {
    pub(in crate::engine) fn run(&self, config: &EngineConfig) -> Outcome {
        let (folder, reason) = (self.folder.clone(), |error: anyhow::Error| format!("{error:#}"));
        Outcome::NewSession(match self.number {
            None => NewSessionReply::Issues(folder, self.list(config).map_err(reason)),
            Some(number) => NewSessionReply::Issue(folder, number, self.read(config, number).map_err(reason)),
        })
    }

    pub(in crate::engine) fn failed(&self, reason: String) -> Outcome {
        Outcome::NewSession(match self.number {
            None => NewSessionReply::Issues(self.folder.clone(), Err(reason)),
            Some(number) => NewSessionReply::Issue(self.folder.clone(), number, Err(reason)),
        })
    }

    fn list(&self, config: &EngineConfig) -> Result<Vec<IssueTitle>> {
        match &config.mailboxes {
            Some(demo) => Ok(of_demo(demo)?
                .into_iter()
                .map(|Issue { number, title, .. }| IssueTitle { number, title })
                .collect()),
            None => self.gh(config)?.open_issues().context("cannot list the issues"),
        }
    }

    fn read(&self, config: &EngineConfig, number: u64) -> Result<Issue> {
        match &config.mailboxes {
            Some(demo) => {
                of_demo(demo)?.into_iter().find(|one| one.number == number).context("there is no such issue")
            }
            None => self.gh(config)?.issue(number),
        }
        .with_context(|| format!("cannot read issue #{number}"))
    }

    fn gh(&self, config: &EngineConfig) -> Result<Gh> {
        anyhow::ensure!(self.folder.is_dir(), "there is no folder {}", self.folder.display());
        Ok(Gh::find(config)?.in_folder(&self.folder))
    }
}

fn of_demo(mailboxes: &Path) -> Result<Vec<Issue>> {
    Ok(serde_json::from_str(&files::read_text(&mailboxes.with_file_name(DEMO_ISSUES))?)?)
}
