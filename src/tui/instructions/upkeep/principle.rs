//! A principle that is being drafted, and the file and section that it will go to.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;

use crate::config::keys::Action;
use crate::domain::identity::{DraftKey, digest};
use crate::instructions::principles::{self, SentenceIndex};
use crate::instructions::stack::{LayerScope, Stack};
use crate::instructions::statements::{Place, Statements};
use crate::instructions::target_file::TargetFile;
use crate::protocol::upkeep::{Principle, UpkeepCommand};
use crate::text::units::tilde;
use crate::tui::app::{App, Focus};
use crate::tui::detail::state::View;
use crate::tui::dialog::state::Choice;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::Field;

#[derive(Debug)]
pub struct PrincipleDraft {
    /// The message that the principle comes from. It is empty if there is none.
    pub message: String,
    pub field: Field,
    /// `None` until the stack has been read, or if it has no file to write to.
    pub target: Option<Target>,
    pub sentences: SentenceIndex,
    /// Whether the screen was opened for this principle, and closes with it.
    closes_screen: bool,
}

#[derive(Debug)]
pub struct Target {
    pub file: TargetFile,
    statements: Statements,
    pub place: Place,
}

impl Target {
    /// The principle goes to the end of the file, until the user chooses a section.
    fn new(file: TargetFile) -> Self {
        let statements = Statements::of(&file.raw);
        Self {
            place: Place { section: statements.sections().last(), new_headings: Vec::new() },
            statements,
            file,
        }
    }

    pub fn trail(&self) -> Vec<String> {
        [self.statements.trail(self.place.section), self.place.new_headings.clone()].concat()
    }
}

/// The files of the stack that a principle can go to, the user's global file first.
fn files(stack: &Stack) -> Vec<(LayerScope, TargetFile)> {
    let layers =
        stack.loading().filter(|layer| layer.scope.is_user_owned() && layer.scope != LayerScope::Memory);
    let global = TargetFile::main(stack, None).ok().flatten().map(|file| (LayerScope::User, file));
    let existing = layers.filter_map(|layer| Some((layer.scope, TargetFile::existing(&layer.source).ok()?)));
    let empty =
        TargetFile::main(stack, Some(&stack.folder)).ok().flatten().map(|file| (LayerScope::Project, file));
    let missing = stack.slots.iter().map(|slot| (slot.scope, TargetFile::missing(slot)));
    global
        .into_iter()
        .chain(existing)
        .chain(empty)
        .chain(missing)
        .unique_by(|(_, file)| file.real.clone())
        .collect()
}

impl PrincipleDraft {
    fn draft_key(&self) -> DraftKey {
        DraftKey::Principle(digest(&self.message))
    }

    /// Switches to a new version of the stack. The chosen file and section stay chosen.
    pub fn follow(&mut self, stack: &Stack) {
        self.sentences = SentenceIndex::of(stack.loading().map(|layer| &layer.source));
        let mut files = files(stack).into_iter().map(|(_, file)| file);
        self.target = match self.target.take() {
            None => files.next().map(Target::new),
            Some(old) => match files.find(|file| file.path == old.file.path).filter(|file| *file != old.file)
            {
                Some(file) => Some(Target::new(file))
                    .map(|new| Target { place: new.statements.place_of(&old.trail()), ..new }),
                None => Some(old),
            },
        };
    }
}

impl App {
    pub(crate) fn principle_draft(&self) -> Option<&PrincipleDraft> {
        self.instructions()?.upkeep.principle.as_deref()
    }

    fn principle_draft_mut(&mut self) -> Option<&mut PrincipleDraft> {
        self.instructions_mut()?.upkeep.principle.as_deref_mut()
    }

    /// Opens a draft that starts as `text`.
    pub(crate) fn draft_principle(&mut self, text: &str) {
        self.open_principle(text, text);
    }

    /// The message to draft a principle from. Unless the user has selected one, a session's rulings come first.
    pub(crate) fn principle_source(&self) -> Option<String> {
        let is_shown = self.view() == Some(View::Conversation) && !self.layers.has(UiLayer::Page);
        let comes_first =
            matches!(self.focus, Focus::Reading) || self.plan_action_label(Action::Principle).is_none();
        (is_shown && comes_first).then(|| self.message_under_cursor())?
    }

    /// Opens a draft of the principle that a session's message holds.
    pub(crate) fn draft_principle_from(&mut self, message: &str) {
        self.open_principle(message, &principles::draft(message));
    }

    pub(super) fn open_principle(&mut self, message: &str, draft: &str) {
        let closes_screen = self.instructions().is_none();
        if closes_screen {
            self.open_instructions();
        }
        let (message, field, sentences) = (message.to_owned(), Field::new(""), SentenceIndex::default());
        let mut principle = PrincipleDraft { message, field, target: None, sentences, closes_screen };
        let stored = self.stored_draft(&principle.draft_key());
        principle.field.paste(stored.as_deref().unwrap_or(draft));
        if let Some(screen) = self.instructions_mut() {
            screen.stack_view.iter().for_each(|view| principle.follow(&view.stack));
            screen.upkeep.principle = Some(Box::new(principle));
        }
    }

    pub(crate) fn principle_keys(&self) -> Option<Vec<(&'static str, &'static str)>> {
        let keys = [
            ("enter", "add"),
            ("tab", "choose file and section"),
            ("esc", "keep for later"),
            ("alt-enter", "new line"),
        ];
        self.principle_draft().map(|_| keys.into())
    }

    /// Applies `change` to the draft, and stores the draft if `change` says that it changed the text.
    pub(crate) fn change_principle(&mut self, change: impl FnOnce(&mut Field) -> bool) -> Option<()> {
        let principle = self.principle_draft_mut()?;
        if change(&mut principle.field) {
            let (key, text) = (principle.draft_key(), principle.field.text().to_owned());
            self.keep_draft(key, text);
        }
        Some(())
    }

    pub(crate) fn press_in_principle(&mut self, key: KeyEvent) -> Option<()> {
        match (key.code, key.modifiers) {
            (KeyCode::Esc, _) => self.close_principle().map(drop),
            (KeyCode::Tab, _) => self.choose_principle_file(),
            (KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('s'), KeyModifiers::CONTROL) => {
                self.add_principle()
            }
            _ => self.change_principle(|field| field.press(key)),
        }
    }

    fn add_principle(&mut self) -> Option<()> {
        let PrincipleDraft { target, field, .. } = self.principle_draft()?;
        let Some(Target { file, place, .. }) = target else {
            self.show_error("there is no file to add it to yet");
            return None;
        };
        let principle = Principle { file: file.clone(), place: place.clone(), text: field.text().to_owned() };
        self.issue_upkeep(UpkeepCommand::Add(principle));
        Some(())
    }

    fn close_principle(&mut self) -> Option<Box<PrincipleDraft>> {
        let principle = self.instructions_mut()?.upkeep.principle.take()?;
        principle.closes_screen.then(|| self.close_instructions());
        Some(principle)
    }

    /// Closes the draft once the engine has added `text`. A draft that the user has changed since stays open.
    pub(super) fn finish_principle(&mut self, text: &str) -> Option<()> {
        self.principle_draft().filter(|principle| principle.field.text() == text)?;
        let key = self.close_principle()?.draft_key();
        self.keep_draft(key, String::new());
        Some(())
    }

    fn choose_principle_file(&mut self) -> Option<()> {
        let choices =
            files(&self.instructions()?.stack_view.as_ref()?.stack).into_iter().map(|(scope, file)| {
                let (path, state) =
                    (tilde(&file.path, &self.ui.user_home), if file.exists { "" } else { ", new" });
                Choice::new(format!("{path} ({}{state})", scope.name()), |app| {
                    app.principle_draft_mut()?.target = Some(Target::new(file));
                    app.choose_principle_section()
                })
            });
        self.open_menu("Add it to which file?", choices.collect());
        Some(())
    }

    fn choose_principle_section(&mut self) -> Option<()> {
        let statements = &self.principle_draft()?.target.as_ref()?.statements;
        let top = statements.title().is_none().then_some(None);
        let choices = top.into_iter().chain(statements.sections().map(Some)).map(|section| {
            let trail = statements.trail(section);
            let label =
                if trail.is_empty() { "Above the first section".to_owned() } else { trail.join(" > ") };
            Choice::new(label, move |app| app.place_principle(section, &trail))
        });
        let new = Choice::new("A new section…", |app| {
            app.ask("Heading of the section", "", |app, heading| {
                let Some(target) = app.principle_draft_mut().and_then(|principle| principle.target.as_mut())
                else {
                    return Ok(());
                };
                target.place = principles::place_named(&target.statements, heading)
                    .map_err(|error| error.to_string())?;
                Ok(())
            });
        });
        self.open_menu("In which section?", choices.chain([new]).collect());
        Some(())
    }

    /// The file may have changed while the menu was open, so the section counts only if it still has its headings.
    fn place_principle(&mut self, section: Option<usize>, trail: &[String]) -> Option<()> {
        let Target { statements, place, .. } = self.principle_draft_mut()?.target.as_mut()?;
        let is_current = section.is_none_or(|at| statements.sections().contains(&at))
            && statements.trail(section) == trail;
        *place =
            if is_current { Place { section, new_headings: Vec::new() } } else { statements.place_of(trail) };
        Some(())
    }
}
