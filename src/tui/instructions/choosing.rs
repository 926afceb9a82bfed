//! Menus and prompts of the Instructions screen: moving text, creating a skill and switching project.

use std::path::{Path, PathBuf};

use super::state::{Entry, InstructionsScreen, Step};
use crate::config::Environment;
use crate::config::keys::Action;
use crate::domain::answer::Message;
use crate::domain::command::Command;
use crate::engine::instructions::{Destination, InstructionsCommand, MoveRequest, Selection, StackKey};
use crate::instructions::outline::pruning_request;
use crate::instructions::relocate::check_name;
use crate::text::units::tilde;
use crate::tui::app::App;
use crate::tui::dialog::state::{Pick, Question};

impl InstructionsScreen {
    fn move_request(&self, to: Destination) -> Option<MoveRequest> {
        Some(match &self.pruning {
            Some(pruning) => MoveRequest {
                from: pruning.source.clone(),
                what: Selection::Passages { nodes: pruning.selection(), leaves_pointer: false },
                to,
            },
            None => MoveRequest { from: self.entry()?.source()?.clone(), what: Selection::WholeSkill, to },
        })
    }
}

impl App {
    pub(crate) fn choose(&mut self, action: Action) -> Option<()> {
        let (instructions, home) = (self.layers.get::<InstructionsScreen>()?, &self.ui.user_home);
        let others = || {
            instructions
                .entries()
                .into_iter()
                .filter(|entry| instructions.entry().is_none_or(|own| own.real() != entry.real()))
        };
        let step = |label: String, step| (label, Pick::InstructionsScreen(step));
        let (title, choices): (&str, Vec<(String, Pick)>) = match action {
            Action::Delete => return self.run_step(Step::MoveTo(Destination::Nowhere)),
            Action::Agent => {
                let next = self
                    .homes
                    .iter()
                    .cycle()
                    .skip_while(|home| **home != instructions.stack_key.home)
                    .nth(1)?;
                return self.run_step(Step::Visit(StackKey {
                    home: next.clone(),
                    folder: instructions.stack_key.folder.clone(),
                }));
            }
            Action::ToSkill => {
                let existing = others().filter_map(|entry| match entry {
                    Entry::Skill(skill) if skill.scope.is_user_owned() && !skill.load.is_shadowed() => {
                        Some(step(
                            format!("{} ({})", skill.name, skill.scope.name()),
                            Step::MoveTo(Destination::Skill(skill.source.path.clone())),
                        ))
                    }
                    _ => None,
                });
                let new = Step::Ask(Question::SkillName { is_personal: None });
                let choices: Vec<_> =
                    [step("A new skill…".to_owned(), new.clone())].into_iter().chain(existing).collect();
                if choices.len() == 1 {
                    return self.run_step(new);
                }
                ("Move to", choices)
            }
            Action::ToLayer => {
                let layers = others().filter_map(|entry| {
                    let label = match entry {
                        Entry::Layer(layer) if layer.scope.is_user_owned() && layer.depth == 0 => format!(
                            "{} ({})",
                            tilde(entry.path(), home),
                            layer.load.reason().unwrap_or_else(|| layer.scope.name().to_owned())
                        ),
                        Entry::Slot(slot) => {
                            format!("{} ({}, new)", tilde(entry.path(), home), slot.scope.name())
                        }
                        _ => return None,
                    };
                    Some(step(label, Step::MoveTo(Destination::Layer(entry.path().to_owned()))))
                });
                let rule = step(
                    "A new rule, loaded only with certain files…".to_owned(),
                    Step::Ask(Question::RuleName),
                );
                let has_rules = instructions.stack_view.as_ref()?.stack.file_limit.is_some();
                ("Move to", has_rules.then_some(rule).into_iter().chain(layers).collect())
            }
            Action::NewSkill => {
                let scope = |(label, is_personal): (&str, bool)| {
                    step(label.to_owned(), Step::Ask(Question::SkillName { is_personal: Some(is_personal) }))
                };
                ("A new skill for", [("All your projects", true), ("This project", false)].map(scope).into())
            }
            Action::Project => {
                let visit = |stack_key: StackKey| {
                    step(
                        format!("{} ({})", tilde(&stack_key.folder, home), stack_key.home.agent.name()),
                        Step::Visit(stack_key),
                    )
                };
                let choices = self.stack_keys(&instructions.stack_key).into_iter().map(visit);
                (
                    "Project",
                    choices
                        .chain([step("Another folder…".to_owned(), Step::Ask(Question::Folder))])
                        .collect(),
                )
            }
            Action::AskToPrune => {
                ("Ask which session to prune it?", self.pruning_session_choices(instructions)?)
            }
            _ => return None,
        };
        match choices.is_empty() {
            true => self.show_error("there is nothing to choose from"),
            false => self.open_menu(title, Vec::new(), choices),
        }
        Some(())
    }

    /// The projects to offer: those of live sessions, then the folder in which ostler was started.
    fn stack_keys(&self, shown: &StackKey) -> Vec<StackKey> {
        let live = self.list.snapshot.sessions.iter().filter_map(|session| {
            Some(StackKey { home: session.key.home.clone(), folder: session.place.cwd.clone()? })
        });
        let mut stack_keys = Vec::new();
        for stack_key in live.chain([StackKey { home: shown.home.clone(), folder: self.folder.clone() }]) {
            stack_keys.extend((!stack_keys.contains(&stack_key)).then_some(stack_key));
        }
        stack_keys
    }

    fn pruning_session_choices(&self, instructions: &InstructionsScreen) -> Option<Vec<(String, Pick)>> {
        let message = Message::words(&pruning_request(
            instructions.entry()?.source()?,
            instructions.stack_view.as_ref()?.budget.file,
        ))
        .ok()?;
        let mut sessions: Vec<_> = self.list.snapshot.sessions.iter().collect();
        sessions.sort_by_key(|session| session.place.cwd.as_ref() != Some(&instructions.stack_key.folder));
        let send = |session: &crate::domain::session::Session| {
            let label =
                format!("{} · {} ({})", session.place.project(), session.name, session.status.state.name());
            (
                label,
                Pick::Commands(vec![Command::Send {
                    session: session.key.clone(),
                    message: message.clone(),
                }]),
            )
        };
        Some(sessions.into_iter().map(send).collect())
    }

    pub(crate) fn run_step(&mut self, step: Step) -> Option<()> {
        let instructions = self.layers.get::<InstructionsScreen>()?;
        match step {
            Step::Visit(stack_key) => self.visit(stack_key),
            Step::Instructions(order) => self.order(order),
            Step::MoveTo(to) => self.order(InstructionsCommand::Plan(instructions.move_request(to)?)),
            Step::Ask(question) => {
                let suggestion = match question {
                    Question::SkillName { is_personal: None } | Question::RuleName => instructions
                        .pruning
                        .as_ref()
                        .map(|pruning| pruning.suggested_name())
                        .unwrap_or_default(),
                    Question::SkillDescription { .. } => instructions.description.clone(),
                    Question::Folder => "~/".to_owned(),
                    _ => String::new(),
                };
                self.ask(&suggestion, question);
            }
        }
        Some(())
    }

    /// Handles the answer to a one-line prompt. If it is invalid, shows the reason and asks again.
    pub(crate) fn submit_line(&mut self, question: Question, text: &str) -> Option<()> {
        let (instructions, line) = (self.layers.get_mut::<InstructionsScreen>()?, text.trim().to_owned());
        let is_taken = || {
            instructions
                .stack_view
                .iter()
                .flat_map(|stack_view| &stack_view.stack.skills)
                .any(|skill| skill.name == line)
        };
        let next = match question.clone() {
            Question::Search => {
                return (!instructions.editor()?.field.find(text)).then(|| self.show_error("no match"));
            }
            Question::Worktree(_) => return None,
            Question::Folder => {
                let folder: PathBuf = Environment::at(&self.ui.user_home)
                    .expand(Path::new(&line))
                    .unwrap_or_else(|| self.folder.join(&line));
                folder
                    .canonicalize()
                    .ok()
                    .filter(|folder| folder.is_dir())
                    .map(|folder| Step::Visit(StackKey { home: instructions.stack_key.home.clone(), folder }))
                    .ok_or_else(|| "there is no such folder".to_owned())
            }
            Question::SkillName { .. } if is_taken() => Err(format!("the name \"{line}\" is taken")),
            Question::SkillName { is_personal } => check_name(&line)
                .map(|()| Step::Ask(Question::SkillDescription { name: line, is_personal }))
                .map_err(|error| error.to_string()),
            Question::RuleName => check_name(&line)
                .map(|()| Step::Ask(Question::RulePatterns { name: line }))
                .map_err(|error| error.to_string()),
            _ if line.is_empty() => Err("the agent needs this to know when to load it".to_owned()),
            Question::RulePatterns { name } => Ok(Step::MoveTo(Destination::NewRule {
                name,
                patterns: line
                    .split_whitespace()
                    .map(|pattern| pattern.trim_end_matches(',').to_owned())
                    .collect(),
            })),
            Question::SkillDescription { name, is_personal } => {
                instructions.description.clone_from(&line);
                match is_personal {
                    None => Ok(Step::MoveTo(Destination::NewSkill { name, description: line })),
                    Some(is_personal) => Ok(Step::Instructions(InstructionsCommand::NewSkill {
                        name,
                        description: line,
                        is_personal,
                    })),
                }
            }
        };
        match next {
            Ok(step) => self.run_step(step),
            Err(complaint) => {
                self.show_error(&complaint);
                self.ask(text, question);
                None
            }
        }
    }
}
