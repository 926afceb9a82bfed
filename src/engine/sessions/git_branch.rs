//! Asks git for the current branch of reftable repositories, where no plain file names the branch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::domain::session::Session;
use crate::engine::{Context, Effect, Task};
use crate::system::files::Stamp;
use crate::system::git::Checkout;

/// Cached branches, keyed by session folder.
#[derive(Default)]
pub struct Branches(BTreeMap<PathBuf, Branch>);

#[derive(Default)]
struct Branch {
    name: Option<String>,
    checkout: Option<Checkout>,
    /// The stamp of the repository's references when git was last asked.
    asked: Option<Stamp>,
    is_running: bool,
}

impl Branches {
    pub fn fill_in(&self, sessions: &mut [Session]) {
        for place in sessions.iter_mut().map(|session| &mut session.place) {
            let asked = place.cwd.as_ref().and_then(|cwd| self.0.get(cwd)?.name.clone());
            place.branch = asked.or(place.branch.take());
        }
    }

    pub fn on_read(&mut self, folder: PathBuf, name: Option<String>) {
        self.0.entry(folder).and_modify(|branch| (branch.name, branch.is_running) = (name, false));
    }

    pub fn is_any_outdated(&self) -> bool {
        let stamp = |branch: &Branch| branch.checkout.as_ref()?.reftable_stamp();
        self.0.values().any(|branch| stamp(branch) != branch.asked)
    }

    /// Starts a job for each folder whose references have changed since git was last asked.
    pub fn poll(&mut self, cx: &Context, effects: &mut Vec<Effect>) {
        let places = cx.sessions.values().map(|tracked| tracked.place());
        let folders: Vec<&PathBuf> = places
            .filter(|place| place.repo.is_some() && place.branch.is_none())
            .filter_map(|place| place.cwd.as_ref())
            .collect();
        self.0.retain(|folder, _| folders.contains(&folder));
        for folder in folders.into_iter().filter(|folder| folder.exists()) {
            let Some(checkout) = Checkout::containing(folder) else { continue };
            let (branch, stamp) = (self.0.entry(folder.clone()).or_default(), checkout.reftable_stamp());
            if !branch.is_running && branch.asked != stamp {
                (branch.checkout, branch.asked, branch.is_running) = (Some(checkout), stamp, true);
                effects.push(cx.job(Task::ReadBranch(folder.clone())));
            }
        }
    }
}
