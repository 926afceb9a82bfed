//! The approved plan, for both the hook and the engine: locks its text, and finds drift from that text.

pub mod drift;

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use crate::domain::identity::digest;
use crate::domain::plan::Plan;
use crate::system::files;
use crate::text::checkboxes::normalized;

/// The allowed difference between a file's modification time and a transcript record's time.
const TIME_TOLERANCE: TimeDelta = TimeDelta::milliseconds(50);

/// Returns the plan's file if it has not changed since the user answered.
pub fn as_answered(plan: &Plan) -> Option<String> {
    let file = plan.file.as_deref()?;
    (files::modified(file)? <= plan.at? + TIME_TOLERANCE).then(|| files::read_text(file).ok())?
}

/// Returns the text to lock at the user's request: the one `shown` to them, or else the one that they answered.
pub fn text_to_lock(plan: &Plan, shown: Option<&str>, submitted: Option<&str>) -> Result<String> {
    let file = plan.file.as_deref().context("the plan is in no file, so it cannot change")?;
    let text = drift::on_disk(file);
    if let Some(shown) = shown {
        ensure!(!drift::differs(shown, &text), "the plan has changed since it was shown");
        return Ok(text);
    }
    ensure!(plan.locked.is_none(), "the plan is locked already");
    let is_only_ticked = submitted.is_some_and(|submitted| !drift::differs(submitted, &text))
        || plan.hash == Some(digest(&normalized(&text)));
    as_answered(plan)
        .or(is_only_ticked.then_some(text))
        .context("the plan has changed since you answered; read it in the Plan view, and lock it there")
}
