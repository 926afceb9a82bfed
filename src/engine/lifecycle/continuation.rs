//! Proposes a new session that continues the work of an existing one.

use anyhow::{Context as _, Result, ensure};

use super::restarts::propose;
use crate::domain::command::{Outcome, Start};
use crate::domain::plan::PlanStatus;
use crate::domain::session::Session;
use crate::domain::session::handoff::Occasion;
use crate::domain::session::state::State;
use crate::engine::inbox::handoffs::recall_message;
use crate::engine::{Context, Done, Effect};

pub fn propose_continuing(cx: &Context, session: &Session) -> Result<Vec<Effect>> {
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
    let task = recall_message(cx, Occasion::Takeover(transcript, open.as_deref()), session)
        .context("it has no handoff note, approved plan or ruling to go on from; ask for a note first")?;
    ensure!(session.place.cwd.is_some(), "its folder is not known");
    let (to, session, config) = (cx.contact(&session.key)?, session.clone(), cx.config.clone());
    let start = Start::Fresh { task: Some(task), worktree: None };
    Ok(vec![Effect::Run(Box::new(move || {
        let proposal = propose(&session, Some(&to), to.live.flags.clone(), start, &config);
        Done::Outcome(Outcome::Proposed(vec![proposal]))
    }))])
}
