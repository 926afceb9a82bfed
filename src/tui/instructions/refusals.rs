//! Says why a key cannot act on the Instructions screen.

use super::state::InstructionsScreen;
use crate::config::keys::Action;

impl InstructionsScreen {
    /// `key` gives an action's key, as the user has bound it.
    pub fn why_not(&self, action: Action, key: &dyn Fn(Action) -> String) -> String {
        use Action::*;
        if let Some(plan) = self.plan_view() {
            return plan.why_not(action, key);
        }
        let is_covered = self.overlay.is_some() || self.shows_upkeep();
        let is_in_outline = self.pruning.is_some();
        match action {
            _ if self.stack_view.is_none() => "The files are still being read",
            Approve => "There is no change to apply; a change is always previewed first",
            Pointer => "A pointer is chosen in the preview of a move",
            Import => return format!("Compare the two agents' files first, with {}", key(Compare)),
            _ if is_covered => return format!("Close this view first, with {}", key(Back)),
            Undo => "ostler has made no change here to undo",
            Redo => "No change has been undone",
            Warnings => "These files have no warnings",
            Changes => "This file has not changed since you last looked",
            RenameSkill | SwitchSkill | SkillFiles | NewSkill | Repeats | Compare | NewPrinciple
            | NextPanel
                if is_in_outline =>
            {
                return format!("That works in the list of files; {} goes back to it", key(Back));
            }
            RenameSkill | SwitchSkill if self.skill().is_some() => {
                "This skill belongs to a plugin or to the system"
            }
            SkillFiles if self.skill().is_some() => "This skill is a single file, with no folder",
            RenameSkill | SwitchSkill | SkillFiles => {
                return format!("Select a skill first; {} goes to the skills", key(NextPanel));
            }
            _ if self.entry().is_some_and(|entry| entry.source().is_none()) => {
                return format!("This file does not exist yet; {} creates it", key(Edit));
            }
            Mark | Reorder | PreviousView if !is_in_outline => {
                return format!("That works in a file's outline; {} opens it", key(Read));
            }
            _ if is_in_outline => "This file has no passages",
            _ => "Select a file that can be read first",
        }
        .to_owned()
    }
}
