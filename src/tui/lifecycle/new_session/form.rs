//! The form's fields, and the launch that they describe.

use std::path::{Path, PathBuf};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::issues::IssuePicker;
use crate::config::Environment;
use crate::domain::identity::{DraftKey, Home};
use crate::domain::inbox::answer::Message;
use crate::domain::issue::Issue;
use crate::domain::launch::{Launch, Options, Start};
use crate::domain::new_session::{Choices, Mode, ModelName, ProjectChoices, SessionName, branch_name};
use crate::text::units::tilde;
use crate::tui::widgets::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Repository,
    Issue,
    Name,
    Agent,
    Model,
    Mode,
    Worktree,
    Task,
}

impl Entry {
    pub const ALL: [Self; 8] = [
        Self::Repository,
        Self::Issue,
        Self::Name,
        Self::Agent,
        Self::Model,
        Self::Mode,
        Self::Worktree,
        Self::Task,
    ];

    pub fn after(self, steps: isize) -> Self {
        Self::ALL[cycled(self as usize, steps, Self::ALL.len())]
    }
}

pub struct Form {
    pub focus: Entry,
    /// What is typed to search the repositories or the issues, and the position in their matches.
    pub query: Field,
    pub cursor: usize,
    /// `None` only while the first repository is being chosen.
    pub folder: Option<PathBuf>,
    pub issues: IssuePicker,
    pub issue: Option<Issue>,
    pub name: Field,
    pub home: Home,
    pub model: Field,
    /// `None` leaves the mode to the config and the agent's settings.
    pub mode: Option<&'static Mode>,
    pub is_mode_remembered: bool,
    /// The mode that was last on screen. No session starts in another.
    pub drawn_mode: Option<Option<&'static Mode>>,
    pub uses_worktree: bool,
    /// If this is empty, the branch is named after the session.
    pub branch: Field,
    pub task: Field,
    pub draft: DraftKey,
}

impl Form {
    pub fn new(home: Home, draft: DraftKey, task: &str) -> Self {
        Self {
            focus: Entry::Repository,
            query: Field::new(""),
            cursor: 0,
            folder: None,
            issues: IssuePicker::NotAsked,
            issue: None,
            name: Field::new(""),
            home,
            model: Field::new(""),
            mode: None,
            is_mode_remembered: false,
            drawn_mode: None,
            uses_worktree: false,
            branch: Field::new(""),
            task: Field::new(task),
            draft,
        }
    }

    /// The text that the focused entry edits.
    pub fn field(&mut self) -> Option<&mut Field> {
        Some(match self.focus {
            Entry::Repository | Entry::Issue => &mut self.query,
            Entry::Name => &mut self.name,
            Entry::Model => &mut self.model,
            Entry::Worktree => &mut self.branch,
            Entry::Task => &mut self.task,
            Entry::Agent | Entry::Mode => return None,
        })
    }

    /// Takes the project's own choices, so that a mode never carries over from another project.
    pub fn set_folder(&mut self, folder: PathBuf, remembered: &[ProjectChoices], homes: &[Home]) {
        if self.folder.as_ref() == Some(&folder) {
            return;
        }
        self.remove_issue();
        (self.folder, self.issues) = (Some(folder), IssuePicker::NotAsked);
        let own = self.remembered(remembered).filter(|own| homes.contains(&own.home));
        self.uses_worktree = own.is_some_and(|own| own.uses_worktree) || !self.branch.text().is_empty();
        if let Some(home) = own.map(|own| &own.home).or(homes.first()) {
            self.set_home(home.clone(), remembered);
        }
    }

    /// A model and a mode belong to one agent, so they change with it.
    pub fn set_home(&mut self, home: Home, remembered: &[ProjectChoices]) {
        let own = self.remembered(remembered).filter(|own| own.home == home);
        self.model = Field::new(own.and_then(|own| own.model.as_ref()).map_or("", ModelName::as_str));
        self.mode = own.and_then(|own| home.agent.mode(own.mode.as_ref()?).ok());
        (self.home, self.is_mode_remembered) = (home, self.mode.is_some());
    }

    fn remembered<'a>(&self, all: &'a [ProjectChoices]) -> Option<&'a ProjectChoices> {
        all.iter().find(|own| Some(&own.folder) == self.folder.as_ref())
    }

    /// It stops at both ends, so that one key cannot go from the configured mode to the loosest.
    pub fn change_mode(&mut self, steps: isize) {
        let modes = self.home.agent.modes();
        let now = modes.iter().position(|mode| Some(mode) == self.mode).map_or(0, |index| index + 1);
        let next = now.saturating_add_signed(steps).min(modes.len());
        self.mode = next.checked_sub(1).map(|index| &modes[index]);
        self.is_mode_remembered &= next == now;
    }

    /// Fills in the name, the branch and the task. What the user has typed stays.
    pub fn take_issue(&mut self, issue: Issue) {
        self.remove_issue();
        if let Some(name) = issue.session_name().filter(|_| self.name.text().is_empty()) {
            self.name = Field::new(name.as_str());
        }
        if self.branch.text().is_empty() {
            self.branch = Field::new(&issue.branch());
        }
        let (own, task) = (self.task.text().trim_end().to_owned(), issue.task());
        if !own.contains(&task) {
            self.task.replace_all(format!("{own}\n\n{task}").trim_start());
        }
        self.task.jump(0);
        (self.issue, self.uses_worktree) = (Some(issue), true);
    }

    /// Removes what an issue has filled in, unless the user has edited it.
    fn remove_issue(&mut self) {
        let Some(issue) = self.issue.take() else { return };
        if issue.session_name().is_some_and(|name| name.as_str() == self.name.text()) {
            self.name = Field::new("");
        }
        if self.branch.text() == issue.branch() {
            self.branch = Field::new("");
        }
        let rest = self.task.text().replacen(&issue.task(), "", 1);
        self.task.replace_all(rest.trim_end());
    }

    pub fn branch_name(&self) -> Option<String> {
        match self.branch.text().trim() {
            "" => branch_name(self.name.text()),
            typed => Some(typed.replace(' ', "-")),
        }
    }

    /// The error names the entry that needs a change.
    pub fn launch(&self) -> Result<(Launch, ProjectChoices), (Entry, String)> {
        let folder = self.folder.clone().ok_or((Entry::Repository, "choose a repository".to_owned()))?;
        let name = parsed(Entry::Name, &self.name, SessionName::new)?;
        let model = parsed(Entry::Model, &self.model, ModelName::new)?;
        let task = parsed(Entry::Task, &self.task, Message::words)?;
        let worktree = self.branch_name().filter(|_| self.uses_worktree);
        if self.uses_worktree && worktree.is_none() {
            return Err((
                Entry::Worktree,
                "type a name for the worktree, or press space for none".to_owned(),
            ));
        }
        if self.mode.is_some() && self.drawn_mode != Some(self.mode) {
            return Err((Entry::Mode, "the mode has not been on screen yet; check it first".to_owned()));
        }
        let (home, mode) = (self.home.clone(), self.mode.map(|mode| mode.name.to_owned()));
        let options =
            Options::Chosen(Choices { name, model: model.clone(), mode: mode.clone(), flags: Vec::new() });
        let launch = Launch {
            home: home.clone(),
            folder: folder.clone(),
            start: Start::Fresh { task, worktree },
            options,
        };
        Ok((launch, ProjectChoices { folder, home, model, mode, uses_worktree: self.uses_worktree }))
    }

    /// The repositories that match the query, best first. A typed path, or else the chosen folder, comes before them.
    pub fn repositories(&self, known: &[PathBuf], user_home: &Path) -> Vec<PathBuf> {
        // Another machine checks its own folder when the session starts.
        let may_exist = |path: &PathBuf| !self.home.machine.is_local() || path.is_dir();
        let first = match self.query.text().trim() {
            "" => self.folder.clone(),
            typed => Environment::at(user_home).expand(Path::new(typed)).filter(may_exist),
        };
        let first = first.map(|path| path.components().collect::<PathBuf>());
        let found = matching(self.query.text(), known, |path| tilde(path, user_home));
        first.iter().chain(found.into_iter().filter(|path| Some(*path) != first.as_ref())).cloned().collect()
    }
}

fn parsed<T>(
    entry: Entry,
    field: &Field,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, (Entry, String)> {
    Some(field.text())
        .filter(|text| !text.trim().is_empty())
        .map(parse)
        .transpose()
        .map_err(|error| (entry, error))
}

/// The items whose text has the letters of `query`, best first.
pub fn matching<'a, T>(query: &str, items: &'a [T], text: impl Fn(&T) -> String) -> Vec<&'a T> {
    let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let score =
        |item| Some((pattern.score(Utf32Str::new(&text(item), &mut Vec::new()), &mut matcher)?, item));
    let mut scored: Vec<(u32, &T)> = items.iter().filter_map(score).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, item)| item).collect()
}

pub fn cycled(index: usize, steps: isize, length: usize) -> usize {
    (index.cast_signed() + steps).rem_euclid(length.max(1).cast_signed()).cast_unsigned()
}
