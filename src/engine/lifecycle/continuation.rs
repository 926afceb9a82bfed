//! Proposes a new session that continues the work of an existing one.

use anyhow::{Context as _, Result, bail, ensure};

use crate::domain::handoff::Occasion;
use crate::domain::launch::Start;
use crate::domain::plan::PlanStatus;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::engine::inbox::handoffs::recall_message;
use crate::engine::{Context, Effect, Task};

pub fn propose_continuing(cx: &Context, session: &Session) -> Result<Effect> {
    let (Some(transcript), Some(progress)) = (&session.transcript, &session.progress) else {
        bail!("the session's transcript has not been read yet");
    };
    let open = match (progress.plans.last(), session.status.state) {
        (Some(plan), _) if plan.status == PlanStatus::Pending => {
            Some(format!("whether to approve the plan \"{}\"", plan.title))
        }
        (_, State::Waiting(_) | State::Idle { asks: true }) => session.status.activity.clone(),
        _ => None,
    };
    let task = recall_message(cx, Occasion::Takeover(transcript, open.as_deref()), session).context(
        "the session has no handoff note, approved plan or ruling to go on from; ask for a note first",
    )?;
    ensure!(session.place.cwd.is_some(), "the session's folder is not known");
    let (to, start) = (cx.contact(&session.key)?, Start::Fresh { task: Some(task), worktree: None });
    Ok(cx.job(Task::ProposeContinuing(Box::new(session.clone()), to, start)))
}
