//! Menus and prompts of the Instructions screen: moving text, creating a skill and switching project.

use std::path::Path;

use super::pruning::Pruning;
use super::state::{Entry, InstructionsScreen, Step, stack_key_of};
use crate::config::Environment;
use crate::config::keys::Action;
use crate::domain::inbox::answer::Message;
use crate::instructions::outline::pruning_request;
use crate::instructions::relocate::check_name;
use crate::protocol::Command;
use crate::protocol::instructions::{Destination, InstructionsCommand, MoveRequest, Selection, StackKey};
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
        let own = instructions.entry();
        let others = || {
            instructions
                .entries()
                .into_iter()
                .filter(|entry| own.is_none_or(|own| own.real() != entry.real()))
        };
        let step = |label: String, step| (label, Pick::InstructionsScreen(step));
        let (title, choices): (&str, Vec<(String, Pick)>) = match action {
            Action::Delete => return self.run_step(Step::MoveTo(Destination::Nowhere)),
            Action::Agent => {
                let StackKey { home, folder } = instructions.stack_key.clone();
                let home = self.homes.iter().cycle().skip_while(|other| **other != home).nth(1)?.clone();
                return self.run_step(Step::Visit(StackKey { home, folder }));
            }
            Action::ToSkill => {
                let existing = others().filter_map(|entry| match entry {
                    Entry::Skill(skill) if skill.scope.is_user_owned() && !skill.load.is_shadowed() => {
                        let to = Destination::Skill(skill.source.path.clone());
                        Some(step(format!("{} ({})", skill.name, skill.scope.name()), Step::MoveTo(to)))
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
                    let note = match entry {
                        Entry::Layer(layer) if layer.scope.is_user_owned() && layer.depth == 0 => {
                            layer.load.reason().unwrap_or_else(|| layer.scope.name().to_owned())
                        }
                        Entry::Slot(slot) => format!("{}, new", slot.scope.name()),
                        _ => return None,
                    };
                    let to = Destination::Layer(entry.path().to_owned());
                    Some(step(format!("{} ({note})", tilde(entry.path(), home)), Step::MoveTo(to)))
                });
                let label = "A new rule, loaded only with certain files…".to_owned();
                let rule = step(label, Step::Ask(Question::RuleName));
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
                let choices = self.stack_keys(&instructions.stack_key).into_iter().map(|key| {
                    step(
                        format!("{} ({})", tilde(&key.folder, home), key.home.agent.name()),
                        Step::Visit(key),
                    )
                });
                let other = step("Another folder…".to_owned(), Step::Ask(Question::Folder));
                ("Project", choices.chain([other]).collect())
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
        let live = self.list.snapshot.sessions.iter().filter_map(stack_key_of);
        let mut stack_keys = Vec::new();
        for stack_key in live.chain([StackKey { home: shown.home.clone(), folder: self.folder.clone() }]) {
            stack_keys.extend((!stack_keys.contains(&stack_key)).then_some(stack_key));
        }
        stack_keys
    }

    fn pruning_session_choices(&self, instructions: &InstructionsScreen) -> Option<Vec<(String, Pick)>> {
        let (source, budget) =
            (instructions.entry()?.source()?, instructions.stack_view.as_ref()?.budget.file);
        let message = Message::words(&pruning_request(source, budget)).ok()?;
        let mut sessions: Vec<_> = self.list.snapshot.sessions.iter().collect();
        sessions.sort_by_key(|session| session.place.cwd.as_ref() != Some(&instructions.stack_key.folder));
        let send = |session: &crate::domain::session::Session| {
            let label =
                format!("{} · {} ({})", session.place.project(), session.name, session.status.state.name());
            let send = Command::Send { session: session.key.clone(), message: message.clone() };
            (label, Pick::Commands(vec![send]))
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
                    Question::SkillName { is_personal: None } | Question::RuleName => {
                        instructions.pruning.as_ref().map(Pruning::suggested_name).unwrap_or_default()
                    }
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
        let mut skills = instructions.stack_view.iter().flat_map(|view| &view.stack.skills);
        let is_taken = skills.any(|skill| skill.name == line);
        let next = match question.clone() {
            Question::Search => {
                return (!instructions.editor()?.field.find(text)).then(|| self.show_error("no match"));
            }
            Question::Worktree(_) => return None,
            Question::Folder => {
                let expanded = Environment::at(&self.ui.user_home).expand(Path::new(&line));
                match expanded.unwrap_or_else(|| self.folder.join(&line)).canonicalize() {
                    Ok(folder) if folder.is_dir() => {
                        Ok(Step::Visit(StackKey { folder, ..instructions.stack_key.clone() }))
                    }
                    _ => Err("there is no such folder".to_owned()),
                }
            }
            Question::SkillName { .. } if is_taken => Err(format!("the name \"{line}\" is taken")),
            Question::SkillName { is_personal } => check_name(&line)
                .map(|()| Step::Ask(Question::SkillDescription { name: line, is_personal }))
                .map_err(|error| error.to_string()),
            Question::RuleName => check_name(&line)
                .map(|()| Step::Ask(Question::RulePatterns { name: line }))
                .map_err(|error| error.to_string()),
            _ if line.is_empty() => Err("the agent needs this to know when to load it".to_owned()),
            Question::RulePatterns { name } => {
                let patterns =
                    line.split_whitespace().map(|pattern| pattern.trim_end_matches(',').to_owned());
                Ok(Step::MoveTo(Destination::NewRule { name, patterns: patterns.collect() }))
            }
            Question::SkillDescription { name, is_personal } => {
                instructions.description.clone_from(&line);
                let description = line;
                Ok(match is_personal {
                    None => Step::MoveTo(Destination::NewSkill { name, description }),
                    Some(is_personal) => {
                        Step::Instructions(InstructionsCommand::NewSkill { name, description, is_personal })
                    }
                })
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
