//! What an agent loads at the start of a session.

use std::path::{Path, PathBuf};

use super::json::Object;
use crate::instructions::probe::Probe;
use crate::instructions::stack::{Scope, Stack};

pub trait InstructionLoader: Sync {
    /// Its warnings are only those that take knowledge of the agent.
    fn stack(&self, place: &Place<'_>, probe: &mut Probe) -> Stack;

    /// Where a skill goes that is for sessions in `owner`, or for all of them. `None` if it would not be found.
    fn skill_home(&self, place: &Place<'_>, owner: Option<&Path>) -> Option<PathBuf>;

    /// The same for a rule that loads only with certain files.
    fn rule_home(&self, place: &Place<'_>, owner: Option<&Path>) -> Option<PathBuf>;

    /// When a running session sees a change to one of its layers, or a layer that is new.
    fn uptake(&self, scope: Scope, is_new: bool) -> &'static str;

    /// A record without one of these tells of no skill.
    fn skill_signs(&self) -> &'static [&'static str];

    /// Each with an id that is the same in a fork's copy of the record, and the skill's name.
    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)>;
}

#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// The agent's own.
    pub home: &'a Path,
    pub user_home: &'a Path,
    /// Stands for `/` where the administrator's files are looked for.
    pub system_root: &'a Path,
    /// With links followed, as the agent would know it.
    pub folder: &'a Path,
    /// That of a live session there.
    pub window: Option<u64>,
    /// Whether to find skills and the layers of subfolders too, which takes longer.
    pub in_full: bool,
}

impl Place<'_> {
    /// From the top of the repository down to the folder. Outside git, the folder alone.
    pub(super) fn within_repository(&self) -> Vec<&Path> {
        let root = crate::system::git::Checkout::containing(self.folder)
            .map_or_else(|| self.folder.to_owned(), |checkout| checkout.root);
        let mut folders: Vec<&Path> =
            self.folder.ancestors().take_while(|folder| folder.starts_with(&root)).collect();
        folders.reverse();
        folders
    }
}
