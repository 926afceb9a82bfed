//! Finds the instruction files and skills that an agent loads at the start of a session.

use std::path::{Path, PathBuf};

use super::json::Object;
use super::{Agent, Profile};
use crate::instructions::stack::{Allowance, LayerScope, SizeUnit, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::system::git::Checkout;

pub trait InstructionLoader: Sync {
    /// The instructions that load in `place`. Only warnings that are specific to this agent are included.
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack;

    /// Where to save a skill for sessions in `owner`, or for all sessions. `None` if the agent would not find it.
    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf>;

    /// The other folders in which the agent would find such a skill. One that is saved there needs no second copy.
    fn other_skill_homes(&self, _place: &LoadContext<'_>, _owner: Option<&Path>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the user's own instruction file can import a file from outside the agent's home.
    fn imports_from_anywhere(&self) -> bool {
        true
    }

    /// The files of settings and hooks for sessions in `place`, whether they exist or not.
    fn settings_files(&self, place: &LoadContext<'_>) -> Vec<PathBuf>;

    /// The permission rules in a settings file that restrict the skill `name` or its files, as (kind, rule).
    fn rules_against_skill(&self, _settings: &str, _name: &str) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Says when a running session picks up a changed or new instruction layer.
    fn reload_timing(&self, scope: LayerScope, is_new: bool) -> &'static str;

    /// The skill uses in a record, as (id, skill name). The id is the same in a fork's copy of the record.
    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)>;
}

#[derive(Clone, Copy, Debug)]
pub struct LoadContext<'a> {
    /// The agent's home, such as `~/.claude`.
    pub home: &'a Path,
    pub user_home: &'a Path,
    /// `XDG_CONFIG_HOME`, or its default.
    pub config_home: &'a Path,
    /// Replaces `/` in the paths of the administrator's files.
    pub system_root: &'a Path,
    /// The session's folder with symlinks resolved, as the agent sees it.
    pub folder: &'a Path,
    /// The context window of a live session in that folder.
    pub window: Option<u64>,
    /// Whether to find skills and the instruction layers of subfolders too, which takes longer.
    pub in_full: bool,
    /// Whether `in_full` includes the skills that are the same in every project: the user's own, and plugins'.
    pub with_personal_skills: bool,
}

impl LoadContext<'_> {
    /// The agent's folder in `owner`, or the one with the user's own settings.
    pub fn agent_folder(&self, agent: &Profile, owner: Option<&Path>) -> PathBuf {
        owner.map_or_else(
            || agent.settings_folder(self.home, self.config_home),
            |owner| owner.join(agent.folder),
        )
    }

    /// A stack with no files and no limits.
    pub(super) fn empty_stack(&self, agent: Agent, usual_window: u64) -> Stack {
        let unlimited = Allowance { used: 0, limit: Allowance::NO_LIMIT, unit: SizeUnit::Characters };
        Stack {
            agent,
            folder: self.folder.to_owned(),
            repository: self.repository(),
            files: Vec::new(),
            skills: Vec::new(),
            slots: Vec::new(),
            window: self.window.unwrap_or(usual_window),
            file_limit: None,
            total: unlimited,
            listing: unlimited,
            warnings: Vec::new(),
            problems: Vec::new(),
            readers: Default::default(),
        }
    }

    fn repository(&self) -> PathBuf {
        Checkout::containing(self.folder).map_or_else(|| self.folder.to_owned(), |own| own.repository)
    }

    /// The folders from the nearest that `is_root` accepts down to `folder`. `None` if it accepts none.
    pub(super) fn folders_from(&self, is_root: impl Fn(&Path) -> bool) -> Option<Vec<&Path>> {
        let mut folders: Vec<&Path> = self.folder.ancestors().collect();
        folders.truncate(folders.iter().position(|folder| is_root(folder))? + 1);
        folders.reverse();
        Some(folders)
    }

    /// The path of a subfolder from `folder`, such as `packages/ui/`.
    pub(super) fn name_below(&self, subfolder: &Path) -> String {
        format!("{}/", subfolder.strip_prefix(self.folder).unwrap_or(subfolder).display())
    }
}
