//! Loads the user's comments on a plan, and the versions of the plan that they have read.

use std::sync::Arc;

use crate::domain::comment::{Comment, PlanComments};
use crate::domain::session::Session;
use crate::engine::store_handle::StoreHandle;
use crate::engine::unsaved_text::Unstored;

/// Returns the session's name in the store, and the number of its current unit of work.
pub fn work_of(session: &Session) -> (String, usize) {
    (session.key.stored(), session.progress.as_ref().map_or(0, |progress| progress.first_plan))
}

/// Plan versions that are already in `known` are not read from the store again.
pub fn read(
    store: &StoreHandle,
    unstored: &Unstored,
    session: &Session,
    known: &PlanComments,
) -> PlanComments {
    let (name, work) = work_of(session);
    let (hashes, mut comments) =
        store.read(|store| Ok((store.versions((&name, work))?, store.comments((&name, work))?)));
    for held in unstored.comments(&name) {
        comments.retain(|earlier| !held.replaces(earlier));
        comments.extend((!held.text.trim().is_empty()).then(|| held.clone()));
    }
    let with_text = |hash: String| {
        let held = known.versions.iter().find(|(other, _)| *other == hash).map(|(_, text)| Arc::clone(text));
        let text = held.or_else(|| store.read(|store| store.version(&name, &hash)).map(Into::into))?;
        Some((hash, text))
    };
    let (on_code, comments) = comments.into_iter().partition(Comment::is_on_code);
    let reviews = session.progress.as_ref().and_then(|progress| progress.fresh.clone());
    PlanComments { versions: hashes.into_iter().filter_map(with_text).collect(), comments, on_code, reviews }
}
