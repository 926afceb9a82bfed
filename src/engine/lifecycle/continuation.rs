//! Proposes a new session that continues the work of an existing one.

use anyhow::{Context as _, Result, ensure};

use crate::domain::launch::Start;
use crate::domain::plan::PlanStatus;
use crate::domain::session::Session;
use crate::domain::session::handoff::Occasion;
use crate::domain::session::state::State;
use crate::engine::inbox::handoffs::recall_message;
use crate::engine::{Context, Effect, Task};

pub fn propose_continuing(cx: &Context, session: &Session) -> Result<Vec<Effect>> {
    let transcript = session
        .transcript
        .as_deref()
        .filter(|_| session.progress.is_some())
        .context("the session's transcript has not been read yet")?;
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
    let task = recall_message(cx, Occasion::Takeover(transcript, open.as_deref()), session).context(
        "the session has no handoff note, approved plan or ruling to go on from; ask for a note first",
    )?;
    ensure!(session.place.cwd.is_some(), "the session's folder is not known");
    let (to, start) = (cx.contact(&session.key)?, Start::Fresh { task: Some(task), worktree: None });
    Ok(vec![cx.job(Task::ProposeContinuing(Box::new(session.clone()), to, start))])
}
