//! Tells an idle engine whether a poll can find anything that no watcher reports.

use std::path::PathBuf;

use super::Context;
use super::sessions::tracked::Tracked;
use crate::domain::session::state::Reported;
use crate::domain::snapshot::Snapshot;
use crate::system::process;

/// The agents' folders that did not exist at the last poll, and so are not watched.
#[derive(Default)]
pub struct MissingFolders(Vec<PathBuf>);

impl MissingFolders {
    pub fn among(folders: impl Iterator<Item = PathBuf>) -> Self {
        Self(folders.filter(|folder| !folder.exists()).collect())
    }

    pub fn has_any_appeared(&self) -> bool {
        self.0.iter().any(|folder| folder.exists())
    }
}

pub fn has_session_to_poll(cx: &Context) -> bool {
    cx.sessions.values().any(|tracked| is_in_turn(tracked) || may_have_been_signalled(tracked))
}

/// Running checks are fetched too often to wait for an idle tick.
pub fn has_running_checks(snapshot: &Snapshot) -> bool {
    let mut pulls = snapshot.sessions.iter().filter_map(|session| session.pull_request.as_ref());
    pulls.any(|pull| pull.is_open() && pull.has_running_checks())
}

/// A turn's state also depends on hooks, panes and timeouts.
fn is_in_turn(tracked: &Tracked) -> bool {
    tracked.session().is_none_or(|session| session.status.state.is_in_turn())
}

/// A process that is killed, suspended or continued changes no file.
fn may_have_been_signalled(tracked: &Tracked) -> bool {
    let (live, is_suspended) = (tracked.live(), tracked.live().reported == Reported::Suspended);
    live.process.pid.and_then(process::running).is_none_or(|running| running.stopped != is_suspended)
}
