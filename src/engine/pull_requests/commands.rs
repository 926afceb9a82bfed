//! Runs the user's commands about pull requests.

use anyhow::{Context as _, Result};

use super::fetching::branch_on_disk;
use super::{PullRequests, PullTask, job};
use crate::engine::{Context, Effect};
use crate::protocol::pull_requests::PullCommand;

impl PullRequests {
    pub fn serve(&mut self, cx: &mut Context, command: PullCommand) -> Result<Vec<Effect>> {
        let snapshot = cx.snapshot();
        match command {
            PullCommand::Follow(_, is_wanted) => {
                cx.store.write(|store| store.set_github_consent(is_wanted))?;
                self.checked_at = None;
                cx.done(match is_wanted {
                    true => "Pull requests are now followed. `watch = false` under [github] stops that",
                    false => "Pull requests are not followed. `watch = true` under [github] starts that",
                })
            }
            PullCommand::Fetch(session) => {
                let session = snapshot.row(&session).context("the session has ended")?;
                let stored = self.branches.iter().find(|(_, branch)| {
                    branch.pull_request.is_some() && branch.pull_request == session.pull_request
                });
                let key =
                    stored.map_or_else(|| branch_on_disk(&session.place), |(key, _)| Ok(key.clone()))?;
                let mut target = self.target(key, &snapshot);
                target.session = target.session.or_else(|| super::as_past(session));
                target.opened = target.opened.or_else(|| super::opened_by(session));
                Ok(vec![job(cx, PullTask::Fetch(target))])
            }
            PullCommand::Dismiss(session) => {
                for (key, branch) in &self.branches {
                    if let Some(past) = branch.session.as_ref().filter(|past| past.key == session) {
                        cx.store.write(|store| store.set_branch_session(key, past, true))?;
                    }
                }
                cx.done("Dismissed. The session stays in the history")
            }
            PullCommand::Merge(merge) => {
                let (key, _) = self
                    .branches
                    .iter()
                    .find(|(_, branch)| {
                        branch.pull_request.as_ref().is_some_and(|pull| pull.url == merge.shown.url)
                    })
                    .context("the branch no longer has that pull request; nothing was merged")?;
                Ok(vec![job(cx, PullTask::Merge(self.target(key.clone(), &snapshot), merge))])
            }
        }
    }
}
