//! Starts a fresh session that goes on with another's work.

use anyhow::{Context, Result};

use super::{Effect, Engine};
use crate::domain::Time;
use crate::domain::command::{Launch, Start};
use crate::domain::handoff::Occasion;
use crate::domain::plan::PlanStatus;
use crate::domain::session::Session;
use crate::domain::state::State;

impl Engine {
    pub(super) fn continue_afresh(&mut self, session: &Session, now: Time) -> Result<Vec<Effect>> {
        let transcript = session
            .transcript
            .as_deref()
            .filter(|_| session.progress.is_some())
            .context("its transcript has not been read yet")?;
        let pending = session
            .progress
            .as_ref()
            .and_then(|progress| progress.plans.last())
            .filter(|plan| plan.status == PlanStatus::Pending);
        let open = pending.map(|plan| format!("whether to approve the plan \"{}\"", plan.title));
        let open = open.or(session
            .status
            .activity
            .clone()
            .filter(|_| matches!(session.status.state, State::Waiting(_) | State::Idle { asks: true })));
        let task = self
            .recall(Occasion::Takeover(transcript, open.as_deref()), session)
            .context("it has no handoff note, approved plan or ruling to go on from; ask for a note first")?;
        let folder = session.place.cwd.clone().context("its folder is not known")?;
        self.launch(
            Launch {
                home: session.key.home.clone(),
                folder,
                start: Start::Fresh { task: Some(task), worktree: None },
                flags: Vec::new(),
            },
            now,
        )
    }
}
