//! Loads the gates that are in force. The hook and the engine both use this module, so they cannot disagree.
//!
//! A gate applies as soon as it can be read. It stops applying only when a valid, fully saved config omits it.

use std::path::Path;

use chrono::TimeDelta;

use crate::config::for_hook::Projects;
use crate::domain::Time;
use crate::domain::evidence::gate::Project;
use crate::store::Folder;
use crate::system::{files, save};

/// An editor may empty or remove the file while it saves, and both states are valid configs with no gates.
const SAVE_DELAY: TimeDelta = TimeDelta::seconds(1);

pub struct InForce {
    pub projects: Vec<Project>,
    /// When to load again, if the config drops a gate but may still be only partly saved.
    pub recheck_at: Option<Time>,
}

/// Also keeps a copy of the last valid gates in the state folder.
pub fn load(config: &Path, state: &Folder, user_home: &Path, now: Time) -> InForce {
    let copy = state.last_good_gates(config);
    let last_good: Vec<Project> =
        files::read_text(&copy).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let listed = match Projects::load(config, user_home) {
        Projects::Complete(listed) => listed,
        Projects::Partial(listed) => return InForce { projects: union(last_good, listed), recheck_at: None },
    };
    if listed == last_good {
        return InForce { projects: listed, recheck_at: None };
    }
    // A removed file has no modification time, so its folder's is used.
    let changed = config.ancestors().take(2).find_map(files::modified);
    let recheck_at = changed
        .filter(|changed| (now - *changed).abs() < SAVE_DELAY)
        .filter(|_| !last_good.iter().all(|old| listed.iter().any(|new| new.covers(old))))
        .map(|changed| changed + SAVE_DELAY);
    if recheck_at.is_some() {
        return InForce { projects: union(last_good, listed), recheck_at };
    }
    // If the copy cannot be written, the config still applies, and the store reports the folder's error.
    if let (Ok(()), Ok(json)) = (state.create(), serde_json::to_vec(&listed)) {
        let _ = save::replace(&copy, &json, 0o600);
    }
    InForce { projects: listed, recheck_at: None }
}

fn union(mut projects: Vec<Project>, more: Vec<Project>) -> Vec<Project> {
    for project in more {
        match projects.iter_mut().find(|known| known.folder == project.folder) {
            Some(known) => known.merge(project),
            None => projects.push(project),
        }
    }
    projects
}
