//! Fetches one session's pull request, for `pr` and `merge`.

use std::path::Path;

use anyhow::Result;

use crate::config::EngineConfig;
use crate::domain::pull_request::PullRequest;
use crate::domain::session::Session;
use crate::engine::pull_requests::fetch_now;

/// `query` is the same as for [`super::report`], or names an ended session whose work is still in view.
pub fn fetch(config: EngineConfig, query: &str) -> Result<(Session, PullRequest)> {
    let mut engine = super::poll(config);
    let snapshot = engine.cx.snapshot();
    let with_ended = snapshot.with_ended_rows();
    let session = match (&snapshot.named(query)[..], &with_ended.named(query)[..]) {
        ([], [ended]) => Session::clone(ended),
        _ => super::find(&mut engine, Path::new(query))?.0.session,
    };
    let pull = fetch_now(&mut engine, &session)?;
    Ok((session, pull))
}
