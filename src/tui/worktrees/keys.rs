//! The keys of the Worktrees page, and the key that cleans a session's worktree.

use super::view::{ignored_names, removal_lines};
use crate::config::keys::Action;
use crate::domain::machine::Machine;
use crate::domain::worktree::{CleanProposal, Worktree};
use crate::protocol::Command;
use crate::protocol::worktrees::{CleanTarget, WorktreeCommand};
use crate::text::units::{count, disk_size};
use crate::tui::app::App;
use crate::tui::dialog::state::{Choice, Dialog, Menu};
use crate::tui::layer::UiLayer;
use crate::tui::pages::state::Page;

impl App {
    /// The key bar's label for an action on worktrees, if the action applies now.
    pub(crate) fn worktree_action_label(&self, action: Action) -> Option<&'static str> {
        let all = self.worktrees.all();
        Some(match action {
            Action::Worktrees if self.layers.screen() != UiLayer::Instructions => "worktrees",
            Action::Clean if self.layers.screen() == UiLayer::Sessions => {
                self.selected()?.place.worktree.as_ref().map(|_| "clean up")?
            }
            _ if !self.shows_worktrees() => return None,
            Action::Clean | Action::Read if !all.is_empty() => "clean up",
            Action::ApproveWith if all.iter().any(Worktree::is_merged) => "clean up all merged",
            Action::Down | Action::Up | Action::First | Action::Last if all.len() > 1 => "move",
            Action::PageDown | Action::PageUp if self.worktrees.scroll.overflows() => "page",
            _ => return None,
        })
    }

    /// Why an action on worktrees cannot act. `None` for any other action.
    pub(crate) fn why_not_on_worktrees(&self, action: Action) -> Option<&'static str> {
        Some(match action {
            Action::Clean if self.layers.screen() == UiLayer::Sessions && self.selected().is_some() => {
                "This session does not run in a linked worktree"
            }
            Action::Clean if self.layers.screen() == UiLayer::History => {
                "The Worktrees page cleans the worktrees of past sessions"
            }
            _ if !self.shows_worktrees() => return None,
            Action::Clean | Action::Read => "There is no worktree to clean up",
            Action::ApproveWith => "No worktree is merged",
            Action::Down | Action::Up | Action::First | Action::Last => "There is no other row",
            Action::PageDown | Action::PageUp => "The whole list is on screen",
            _ => return None,
        })
    }

    pub(crate) fn act_on_worktrees(&mut self, action: Action) -> Option<()> {
        let (cursor, page) = (self.worktrees.cursor, self.worktrees.scroll.shown().len());
        match action {
            Action::Worktrees => self.toggle_page(Page::Worktrees),
            Action::Clean if !self.shows_worktrees() => {
                let session = self.selected()?.key.clone();
                self.propose_cleaning(session.machine(), CleanTarget::Session(session.clone()))
            }
            Action::Clean | Action::Read => {
                let Worktree { machine, path, .. } = self.worktrees.selected()?.clone();
                self.propose_cleaning(&machine, CleanTarget::Folder(path))
            }
            Action::ApproveWith => {
                // One clean-up covers one machine: the one under the cursor, if that has a merged worktree.
                let selected = &self.worktrees.selected()?.machine;
                let merged = self.worktrees.all().iter().filter(|worktree| worktree.is_merged());
                let machine =
                    merged.map(|worktree| worktree.machine.clone()).min_by_key(|own| own != selected)?;
                self.propose_cleaning(&machine, CleanTarget::Merged)
            }
            Action::Down => self.worktrees.move_to(cursor + 1),
            Action::Up => self.worktrees.move_to(cursor.saturating_sub(1)),
            Action::PageDown => self.worktrees.move_to(cursor + page),
            Action::PageUp => self.worktrees.move_to(cursor.saturating_sub(page)),
            Action::First => self.worktrees.move_to(0),
            Action::Last => self.worktrees.move_to(usize::MAX),
            _ => {}
        }
        Some(())
    }

    pub(crate) fn point_at_worktree(&mut self, row: usize, wheel: isize) {
        self.worktrees.move_to(if wheel == 0 {
            row
        } else {
            self.worktrees.cursor.saturating_add_signed(wheel)
        });
    }

    /// Has the engine check the target. It answers with a refusal, or with a proposal for the user to confirm.
    pub(crate) fn propose_cleaning(&mut self, machine: &Machine, target: CleanTarget) {
        self.hint("Checking for work that would be lost…");
        self.issue(Command::Worktrees(WorktreeCommand::Propose(target)).on(machine));
    }

    pub(super) fn confirm_cleaning(&mut self, CleanProposal { removals, kept }: CleanProposal) {
        self.notice = None;
        // A menu would capture keys that the user is typing.
        if self.takes_text() {
            return self.show_error("Nothing was removed, because you were typing");
        }
        let size = disk_size(removals.iter().filter_map(|worktree| worktree.size).sum());
        let path = |worktree: &Worktree| self.path_on(&worktree.machine, &worktree.path);
        let (title, lines, choice): (_, Vec<String>, _) = match &removals[..] {
            [] if kept.is_empty() => return self.hint("No worktree is merged"),
            [] => return self.show_error(&kept.join(". ")),
            [one] => {
                let choice = match one.live_sessions().next() {
                    Some(_) => "Stop the session and remove the worktree",
                    None => "Remove the worktree",
                };
                (format!("Remove {}? It holds {size}", path(one)), removal_lines(one), choice)
            }
            several => {
                let line = |worktree: &Worktree| match ignored_names(worktree) {
                    Some(names) => format!("{}, with the ignored {names}", path(worktree)),
                    None => path(worktree),
                };
                let title = format!("Remove {}? They hold {size}", count(several.len(), "merged worktree"));
                (title, several.iter().map(line).collect(), "Remove them, and their local branches")
            }
        };
        let stays = (!kept.is_empty())
            .then(|| format!("Not removed: {}.", count(kept.len(), "other merged worktree")));
        let remove = Choice::new(choice, move |app| {
            app.hint("Removing…");
            app.issue(Command::Worktrees(WorktreeCommand::Clean(removals)));
        });
        let lines = lines.into_iter().chain(stays).collect();
        // Even with no lines, the title must be on screen before a removal.
        let menu = Menu { title, lines, choices: vec![remove], cursor: 0, is_read: false };
        self.layers.open(Dialog::Menu(menu));
    }
}
