//! The views of the Instructions screen for the upkeep of skills, for principles, and for comparing two agents' files.

mod keys;
pub mod list;
pub mod principle;

use std::cmp::Reverse;

use super::state::{Entry, InstructionsScreen};
use crate::config::keys::Action;
use crate::instructions::skills;
use crate::instructions::stack::Skill;
use crate::protocol::upkeep::ChangePreview;
use crate::tui::widgets::{Row, Scroll};
use list::List;
use principle::PrincipleDraft;

/// The open views. Each covers those after it, and all cover the list of files.
#[derive(Debug, Default)]
pub struct Upkeep {
    pub preview: Option<OpenPreview>,
    pub principle: Option<Box<PrincipleDraft>>,
    pub list: Option<List>,
    pub skill_order: SkillOrder,
}

#[derive(Debug)]
pub struct OpenPreview {
    pub preview: ChangePreview,
    pub scroll: Scroll,
    /// The cached rows, and the width that they were laid out for.
    pub laid_out: (usize, Vec<Row>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SkillOrder {
    #[default]
    Load,
    Size,
    Use,
}

impl SkillOrder {
    fn next(self) -> Self {
        match self {
            Self::Load => Self::Size,
            Self::Size => Self::Use,
            Self::Use => Self::Load,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Load => "load order",
            Self::Size => "by size",
            Self::Use => "by use",
        }
    }

    /// The skills most worth pruning come first: the largest, or the least used.
    fn sort(self, skills: &mut [Skill]) {
        match self {
            Self::Load => {}
            Self::Size => skills.sort_by_cached_key(|skill| Reverse(skill.source.chars())),
            Self::Use => skills.sort_by_key(|skill| skill.uses.map(|uses| (uses.count, uses.last))),
        }
    }
}

impl Upkeep {
    pub fn is_open(&self) -> bool {
        self.preview.is_some() || self.principle.is_some() || self.list.is_some()
    }

    pub fn is_writing(&self) -> bool {
        self.principle.is_some()
    }

    /// Whether the action works in the open view, though the key bar does not list it.
    pub fn accepts(&self, action: Action) -> bool {
        match (action, &self.preview, &self.list) {
            (Action::Read, None, Some(list)) => list.file().is_some() || list.change(action).is_ok(),
            _ => action == Action::Mark && self.is_open(),
        }
    }

    /// Moves the cursor of the open view, or scrolls it.
    pub fn move_by(&mut self, rows: isize) {
        match (&mut self.preview, &mut self.list) {
            (Some(open), _) => open.scroll.by(rows),
            (None, Some(list)) => list.move_by(rows),
            (None, None) => {}
        }
    }
}

impl InstructionsScreen {
    /// Whether an upkeep view is on screen. The editor covers them.
    pub fn shows_upkeep(&self) -> bool {
        self.overlay.is_none() && self.upkeep.is_open()
    }

    pub fn skill(&self) -> Option<&Skill> {
        if let Entry::Skill(skill) = self.entry().filter(|_| !self.projects.has_focus)? {
            Some(skill)
        } else {
            None
        }
    }

    /// The key bar's label for an action of these views, or for one that opens them, if the action applies now.
    pub fn upkeep_label(&self, action: Action) -> Option<&'static str> {
        let Upkeep { preview, list, skill_order, .. } = &self.upkeep;
        let stack_view = self.stack_view.as_deref().filter(|_| self.overlay.is_none())?;
        let own_skill = || self.skill().filter(|skill| skill.scope.is_user_owned());
        Some(match (action, preview, list) {
            (Action::Approve, Some(_), _) => "apply",
            (Action::Back, Some(_), _) => "cancel",
            (_, Some(_), _) => return None,
            (Action::Back, _, Some(_)) => "back",
            (Action::Undo, _, Some(_)) if stack_view.last_change.is_some() => "undo",
            (_, _, Some(list)) => list.action_label(action)?,
            _ if !self.is_on_files() => return None,
            (Action::Delete, ..) => own_skill().map(|_| "delete")?,
            (Action::RenameSkill, ..) => own_skill().map(|_| "rename")?,
            (Action::SwitchSkill, ..) if skills::is_disabled(&own_skill()?.source.path) => "enable",
            (Action::SwitchSkill, ..) => "disable",
            (Action::SkillFiles, ..) => skills::folder_of(&self.skill()?.source.path).map(|_| "files")?,
            (Action::Reorder, ..) if stack_view.stack.skills.len() > 1 => skill_order.next().label(),
            (Action::Compare, ..) => "compare",
            (Action::Repeats, ..) => "repeats",
            (Action::NewPrinciple, ..) => "new principle",
            _ => return None,
        })
    }

    /// The actions that lead the key bar in a list, or on a skill.
    pub fn upkeep_actions(&self) -> Vec<Action> {
        use Action::*;
        match (&self.upkeep.list, self.skill().filter(|_| self.is_on_files())) {
            (Some(_), _) => vec![NextView, PreviousView, Import],
            (None, Some(_)) => vec![Read, Edit, SkillFiles, SwitchSkill, RenameSkill, Delete, Undo, Reorder],
            (None, None) => Vec::new(),
        }
    }

    fn is_on_files(&self) -> bool {
        self.pruning.is_none()
    }
}
