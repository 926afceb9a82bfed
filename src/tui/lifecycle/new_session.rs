//! The dialogs that start a session: its repository, agent, worktree and task.

use std::path::{Path, PathBuf};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::config::Environment;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::{DraftKey, Home};
use crate::domain::launch::{Launch, Options, Start};
use crate::protocol::Command;
use crate::text::units::tilde;
use crate::tui::app::App;
use crate::tui::dialog::state::{Choice, InputKind};

impl App {
    pub(super) fn choose_repository(&mut self) {
        let if_empty =
            "No repository matches. Type a path that starts with / or ~/, or set `roots` in config.";
        let picker = InputKind::Picker { matches: Self::repositories, cursor: 0, if_empty };
        self.open_input("Start a session in which repository?", "", picker);
    }

    /// The repositories that match `query`, best first. A folder whose full path was typed comes before them.
    fn repositories(&self, query: &str) -> Vec<Choice> {
        let home = &self.ui.user_home;
        let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let score = |path: &PathBuf| {
            let score = pattern.score(Utf32Str::new(&tilde(path, home), &mut Vec::new()), &mut matcher)?;
            Some((score, path.clone()))
        };
        let known = self.search.findings.iter().flat_map(|findings| &findings.repositories);
        let mut scored: Vec<(u32, PathBuf)> = known.filter_map(score).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let typed = Environment::at(home).expand(Path::new(query.trim())).filter(|path| path.is_dir());
        let others = scored.into_iter().map(|(_, path)| path).filter(|path| Some(path) != typed.as_ref());
        let choice = |path: PathBuf| Choice::new(tilde(&path, home), move |app| app.choose_agent(&path));
        typed.iter().cloned().chain(others).map(choice).collect()
    }

    fn choose_agent(&mut self, folder: &Path) {
        let choice = |home: &Home, needs_worktree: bool| {
            let name = match self.homes.iter().filter(|other| other.agent == home.agent).count() {
                1 => home.agent.product().to_owned(),
                _ => format!("{} ({})", home.agent.product(), tilde(&home.path, &self.ui.user_home)),
            };
            let (home, folder) = (home.clone(), folder.to_owned());
            match needs_worktree {
                false => Choice::new(name, |app| app.ask_for_task(home, folder, None)),
                true => {
                    Choice::new(name + ", in a new worktree…", |app| app.ask_for_worktree(home, folder))
                }
            }
        };
        let choices = [false, true].map(|needs| self.homes.iter().map(move |home| choice(home, needs)));
        let title = format!("Start in {}", tilde(folder, &self.ui.user_home));
        self.open_menu(&title, choices.into_iter().flatten().collect());
    }

    fn ask_for_worktree(&mut self, home: Home, folder: PathBuf) {
        self.ask("Name of the worktree and its branch", "", move |app, text| {
            let worktree = Some(text.trim().replace(' ', "-")).filter(|name| !name.is_empty());
            app.ask_for_task(home.clone(), folder.clone(), worktree);
            Ok(())
        });
    }

    fn ask_for_task(&mut self, home: Home, folder: PathBuf, worktree: Option<String>) {
        let branch = worktree.as_ref().map(|name| format!(", on {name}")).unwrap_or_default();
        let title = format!("The task for {} in {}{branch}", home.agent.product(), name_of(&folder));
        self.write_optional(&title, DraftKey::Task(home.clone()), move |task| {
            let (start, options) =
                (Start::Fresh { task, worktree: worktree.clone() }, Options::Added(Vec::new()));
            Command::Launch(Launch { home: home.clone(), folder: folder.clone(), start, options })
        });
    }
}
