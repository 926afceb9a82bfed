//! Menus and prompts of the Instructions screen: moving text, creating a skill and switching project.

use std::path::Path;

use itertools::Itertools;

use super::pruning::Pruning;
use super::state::{Entry, InstructionsScreen};
use crate::config::Environment;
use crate::config::keys::Action;
use crate::domain::inbox::answer::Message;
use crate::instructions::outline::pruning_request;
use crate::instructions::relocate::check_name;
use crate::instructions::rule_patterns;
use crate::protocol::Command;
use crate::protocol::instructions::{Destination, InstructionsCommand, MoveRequest, Selection, StackKey};
use crate::text::units::tilde;
use crate::text::width::clip;
use crate::tui::app::App;
use crate::tui::dialog::state::Choice;

pub(super) const PATTERNS_QUESTION: &str =
    "Which files load this rule? Patterns such as src/**, with spaces between";
/// The widest that the name of a change is in the key bar.
const CHANGE_WIDTH: usize = 26;

impl InstructionsScreen {
    /// The actions that lead the key bar, so that a crowded bar keeps them: pruning, for a file that is over its limit.
    pub fn urgent_actions(&self) -> Vec<Action> {
        let is_over = || {
            let (source, view) = (self.entry()?.source()?, self.stack_view.as_ref()?);
            Some(view.stack.readers.get(&source.real)?.allowance(source.content()).is_exceeded())
        };
        Vec::from_iter((self.pruning.is_none() && is_over() == Some(true)).then_some(Action::Prune))
    }

    /// The key bar's words for `action`. Undo and redo name their change.
    pub fn key_hint(&self, action: Action) -> Option<String> {
        let (label, view) = (self.action_label(action)?, self.stack_view.as_ref());
        let change = match action {
            Action::Undo => view?.last_change.as_ref(),
            Action::Redo => view?.last_undone.as_ref(),
            _ => None,
        };
        Some(
            change.map_or_else(
                || label.to_owned(),
                |change| format!("{label}: {}", clip(change, CHANGE_WIDTH)),
            ),
        )
    }
}

impl App {
    pub(super) fn choose(&mut self, action: Action) -> Option<()> {
        let screen = self.instructions()?;
        let (title, choices) = match action {
            Action::Delete => return self.preview_move(Destination::Nowhere),
            Action::Agent => {
                let StackKey { home, folder } = screen.stack_key.clone();
                let homes = self.homes_on(&home.machine);
                let home = homes[(homes.iter().position(|other| *other == home)? + 1) % homes.len()].clone();
                self.show_instructions(StackKey { home, folder });
                return Some(());
            }
            Action::ToSkill => match skill_choices(screen) {
                choices if choices.len() == 1 => return self.ask_for_skill(None),
                choices => ("Move to", choices),
            },
            Action::ToLayer => ("Move to", layer_choices(screen, &self.ui.user_home)?),
            Action::NewSkill => {
                let scope = |(label, is_personal)| {
                    Choice::new(label, move |app| app.ask_for_skill(Some(is_personal)))
                };
                ("A new skill for", [("All your projects", true), ("This project", false)].map(scope).into())
            }
            Action::Project => ("Project", self.project_choices(&screen.stack_key)),
            Action::AskToPrune => ("Which session should prune this file?", self.session_choices(screen)?),
            _ => return None,
        };
        match action {
            Action::AskToPrune if choices.is_empty() => {
                self.show_error("no live session can be asked to prune the file; start one first")
            }
            Action::ToLayer if choices.is_empty() => {
                self.show_error("the agent loads no other file here to move the text to")
            }
            _ => self.open_menu(title, choices),
        }
        Some(())
    }

    /// The projects of live sessions, then the folder in which ostler was started.
    fn project_choices(&self, shown: &StackKey) -> Vec<Choice> {
        let live = self.list.snapshot.sessions.iter().filter_map(StackKey::of);
        let own = self.homes.iter().find(|home| home.agent == shown.home.agent);
        let home = Some(&shown.home).filter(|home| home.machine.is_local()).or(own);
        let here = home.map(|home| StackKey { home: home.clone(), folder: self.folder.clone() });
        let known = live.chain(here).unique().map(|key| {
            let folder = self.path_on(&key.home.machine, &key.folder);
            let label = format!("{folder} ({})", key.home.agent.name());
            Choice::new(label, |app| app.show_instructions(key))
        });
        known.chain([Choice::new("Another folder…", Self::ask_for_folder)]).collect()
    }

    fn session_choices(&self, screen: &InstructionsScreen) -> Option<Vec<Choice>> {
        let request = pruning_request(screen.entry()?.source()?, screen.stack_view.as_ref()?.budget.file);
        let message = Message::words(&request).ok()?;
        let mut sessions: Vec<_> = self.list.snapshot.sessions.iter().collect();
        sessions.retain(|session| *session.key.machine() == screen.stack_key.home.machine);
        sessions.sort_by_key(|session| session.place.cwd.as_ref() != Some(&screen.stack_key.folder));
        let choices = sessions.into_iter().map(|session| {
            let label = format!("{} ({})", session.title(), session.status.state.name());
            let send = Command::Send { session: session.key.clone(), message: message.clone() };
            Choice::new(label, |app| app.issue(send))
        });
        Some(choices.collect())
    }

    fn preview_move(&mut self, to: Destination) -> Option<()> {
        let screen = self.instructions()?;
        let (from, what) = match &screen.pruning {
            Some(pruning) => {
                (&pruning.source, Selection::Passages { nodes: pruning.selection(), leaves_pointer: false })
            }
            None => (screen.entry()?.source()?, Selection::WholeSkill),
        };
        self.issue_instructions(InstructionsCommand::Plan(MoveRequest { from: from.clone(), what, to }));
        Some(())
    }

    fn ask_for_folder(&mut self) -> Option<()> {
        let home = self.instructions()?.stack_key.home.clone();
        self.ask("Folder", "~/", move |app, text| {
            let typed = Path::new(text.trim());
            let expanded = Environment::at(app.user_home_on(&home.machine)).expand(typed);
            let folder = if home.machine.is_local() {
                let path = expanded.unwrap_or_else(|| app.folder.join(typed));
                path.canonicalize().ok().filter(|path| path.is_dir()).ok_or("there is no such folder")?
            } else {
                expanded.ok_or("a folder on another machine starts with / or ~/")?
            };
            app.show_instructions(StackKey { home: home.clone(), folder });
            Ok(())
        });
        Some(())
    }

    /// If `is_personal` is `Some`, the new skill is empty. Otherwise the selection moves into it.
    fn ask_for_skill(&mut self, is_personal: Option<bool>) -> Option<()> {
        let pruning = self.instructions()?.pruning.as_ref().filter(|_| is_personal.is_none());
        let suggestion = pruning.map(Pruning::suggested_name).unwrap_or_default();
        self.ask("Name of the skill", &suggestion, move |app, text| {
            let view = app.instructions().and_then(|screen| screen.stack_view.as_ref());
            if view.is_some_and(|view| view.stack.skills.iter().any(|skill| skill.name == text.trim())) {
                return Err(format!("the name \"{}\" is taken", text.trim()));
            }
            app.ask_for_description(valid_name(text)?, is_personal);
            Ok(())
        });
        Some(())
    }

    fn ask_for_description(&mut self, name: String, is_personal: Option<bool>) -> Option<()> {
        let last = self.instructions()?.description.clone();
        self.ask(&format!("When should an agent load {name}?"), &last, move |app, text| {
            let (name, description) = (name.clone(), required(text)?.to_owned());
            app.instructions_mut().into_iter().for_each(|screen| screen.description.clone_from(&description));
            match is_personal {
                None => drop(app.preview_move(Destination::NewSkill { name, description })),
                Some(is_personal) => {
                    app.issue_instructions(InstructionsCommand::NewSkill { name, description, is_personal })
                }
            }
            Ok(())
        });
        Some(())
    }

    fn suggested_name(&self) -> Option<String> {
        Some(self.instructions()?.pruning.as_ref().map(Pruning::suggested_name).unwrap_or_default())
    }

    fn ask_for_file_beside(&mut self) -> Option<()> {
        self.ask("Name of the file", &self.suggested_name()?, |app, text| {
            let name = valid_name(text.trim().trim_end_matches(".md"))?;
            app.preview_move(Destination::BesideSkill { name });
            Ok(())
        });
        Some(())
    }

    fn ask_for_rule(&mut self) -> Option<()> {
        self.ask("Name of the rule", &self.suggested_name()?, |app, text| {
            let name = valid_name(text)?;
            app.ask(PATTERNS_QUESTION, "", move |app, text| {
                let patterns = rule_patterns::split(required(text)?);
                app.preview_move(Destination::NewRule { name: name.clone(), patterns });
                Ok(())
            });
            Ok(())
        });
        Some(())
    }
}

pub(super) fn valid_name(text: &str) -> Result<String, String> {
    check_name(text.trim()).map(|()| text.trim().to_owned()).map_err(|error| error.to_string())
}

pub(super) fn required(text: &str) -> Result<&str, &'static str> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .ok_or("this cannot be empty: it tells the agent when to load the text")
}

/// The files other than the one under the cursor.
fn other_entries(screen: &InstructionsScreen) -> impl Iterator<Item = Entry<'_>> {
    let own = screen.entry().map(|entry| screen.real(entry));
    screen.entries().into_iter().filter(move |entry| own != Some(screen.real(*entry)))
}

fn skill_choices(screen: &InstructionsScreen) -> Vec<Choice> {
    let existing = other_entries(screen).filter_map(|entry| match entry {
        Entry::Skill(skill) if skill.scope.is_user_owned() && !skill.load.is_shadowed() => {
            let to = Destination::Skill(skill.source.path.clone());
            Some(Choice::new(format!("{} ({})", skill.name, skill.scope.name()), |app| app.preview_move(to)))
        }
        _ => None,
    });
    let is_skill = screen.entry().is_some_and(|entry| screen.real(entry).ends_with("SKILL.md"));
    let beside = is_skill.then(|| Choice::new("A new file beside this skill…", App::ask_for_file_beside));
    [Choice::new("A new skill…", |app| app.ask_for_skill(None))]
        .into_iter()
        .chain(beside)
        .chain(existing)
        .collect()
}

fn layer_choices(screen: &InstructionsScreen, home: &Path) -> Option<Vec<Choice>> {
    let layers = other_entries(screen).filter_map(|entry| {
        let note = match entry {
            Entry::Layer(layer) if layer.scope.is_user_owned() && layer.depth == 0 => {
                layer.load.reason().unwrap_or_else(|| layer.scope.name().to_owned())
            }
            Entry::Slot(slot) => format!("{}, new", slot.scope.name()),
            _ => return None,
        };
        let to = Destination::Layer(entry.path().to_owned());
        Some(Choice::new(format!("{} ({note})", tilde(entry.path(), home)), |app| app.preview_move(to)))
    });
    let rule = Choice::new("A new rule, loaded only with certain files…", App::ask_for_rule);
    let has_rules = screen.stack_view.as_ref()?.stack.file_limit.is_some();
    Some(has_rules.then_some(rule).into_iter().chain(layers).collect())
}
