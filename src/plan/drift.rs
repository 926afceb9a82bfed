//! Compares a plan's file with its approved text.

use std::path::Path;

use crate::domain::inbox::request::Drift;
use crate::domain::plan::{End, Plan};
use crate::store::approved_plan::Lock;
use crate::system::files;
use crate::text::checkboxes::normalized;
use crate::text::diff;

/// A missing file is read as empty, so deleting it counts as a change.
pub fn on_disk(file: &Path) -> String {
    files::read_text(file).unwrap_or_default()
}

/// Whether the text has drifted. Ticking a box is not drift.
pub fn differs(approved: &str, text: &str) -> bool {
    normalized(approved) != normalized(text)
}

pub fn between(plan: &Plan, approved: String, text: String) -> Option<Drift> {
    let file = plan.file.clone().filter(|_| differs(&approved, &text))?;
    let diff = diff::bare(&normalized(&approved), &normalized(&text));
    Some(Drift { title: plan.title.clone(), diff, file, approved, text })
}

/// Changes to the file after the pull request do not count as drift.
pub fn counts(plan: &Plan, lock: Option<&Lock>) -> bool {
    let Some(End::PullRequest(at)) = plan.end else { return true };
    lock.is_some_and(|lock| lock.has_drifted)
        || plan.file.as_deref().and_then(files::modified).is_some_and(|changed| Some(changed) <= at)
}
