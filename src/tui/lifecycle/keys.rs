//! Dialogs for starting, continuing, resuming and stopping a session.

use std::path::{Path, PathBuf};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::state::{LaunchTarget, Picker};
use crate::config::Environment;
use crate::config::keys::Action;
use crate::domain::history::PastSession;
use crate::domain::launch::{RestartProposal, Start};
use crate::domain::plan::checkpoint::WaiverRequest;
use crate::domain::plan::files::name_of;
use crate::domain::session::identity::Home;
use crate::protocol::Command;
use crate::text::units::{count, tilde};
use crate::tui::app::App;
use crate::tui::dialog::state::{Dialog, Pick, Purpose, Question};
use crate::tui::layer::Layer;
use crate::tui::widgets::Field;

impl App {
    pub(crate) fn lifecycle_action_label(&self, action: Action) -> Option<&'static str> {
        let live = self.selected().filter(|_| !self.layers.has(Layer::History));
        Some(match action {
            Action::New => "new",
            Action::Resume if self.past().is_some() => "resume",
            Action::Resume if !self.layers.has(Layer::History) && !self.list.snapshot.lost.is_empty() => {
                "resume lost"
            }
            Action::Stop if live?.cycle.is_some() && !live?.is_under_way() => "clear",
            Action::Stop => "stop",
            Action::Handoff if live?.transcript.is_some() => "handoff",
            Action::Continue => {
                let progress = live?.progress.as_ref()?;
                (progress.handoff.is_some()
                    || progress.plan_in_force().is_some()
                    || progress.rulings.iter().any(|one| WaiverRequest::principle(one).is_some()))
                .then_some("continue afresh")?
            }
            _ => return None,
        })
    }

    pub(crate) fn act_on_lifecycle(&mut self, action: Action) -> Option<()> {
        match action {
            Action::New => {
                self.layers.open(Dialog::Picker(Box::new(Picker { field: Field::new(""), cursor: 0 })))
            }
            Action::Resume if self.layers.has(Layer::History) => {
                self.issue(Command::Resume(vec![PastSession::clone(self.past()?)]));
                self.toggle_history();
            }
            Action::Resume => self.issue(Command::Resume(self.list.snapshot.lost.clone())),
            Action::Handoff => self.issue(Command::AskForHandoff(self.selected()?.key.clone())),
            Action::Continue => self.issue(Command::Continue(self.selected()?.key.clone())),
            Action::Stop => {
                let session = self.selected()?;
                let stop = Command::Stop { session: session.key.clone(), is_sure: session.is_under_way() };
                let (project, state) = (session.place.project(), session.status.state.name());
                if session.is_under_way() {
                    let choice = ("Stop it anyway. Its worktree and branch stay".to_owned(), vec![stop]);
                    self.offer(format!("{project} · {} is {state}", session.name), Vec::new(), vec![choice]);
                } else {
                    self.issue(stop);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Shows the commands that will run, and asks for confirmation.
    pub(crate) fn confirm_launch(&mut self, proposals: &[RestartProposal]) {
        // A menu would capture keys that the user is typing into the open dialog.
        if self.layers.has(Layer::Dialog) {
            return self.show_error("Nothing was started, because another dialog was open");
        }
        let launch = |one: &RestartProposal| Command::Launch(one.launch.clone());
        let is_lost =
            |one: &RestartProposal| self.list.snapshot.lost.iter().any(|past| past.key == one.session);
        match proposals {
            [] => {}
            [one] if !is_lost(one) => {
                let (verb, choice) = match one.launch.start {
                    Start::Resume(_) => ("Resume", "Resume it"),
                    Start::Fresh { .. } => ("Continue", "Start a fresh session. This one keeps running"),
                };
                let choices = vec![(choice.to_owned(), vec![launch(one)])];
                self.offer(format!("{verb} {}?", one.title), describe(proposals), choices)
            }
            lost => {
                let together = (
                    format!("Resume {}, each in its own folder", count(lost.len(), "session")),
                    lost.iter().map(launch).collect(),
                );
                let each = lost.iter().map(|one| (format!("Only {}", one.title), vec![launch(one)]));
                let forget = (
                    "Resume none. They stay in the history".to_owned(),
                    lost.iter().map(|one| Command::Forget(one.session.clone())).collect(),
                );
                let choices = [together].into_iter().chain(each).chain([forget]).collect();
                self.offer("A crash or a reboot ended these", describe(lost), choices)
            }
        }
    }

    /// The repositories that match `query`, best first. A folder whose full path was typed comes before them.
    pub(crate) fn repositories(&self, query: &str) -> Vec<PathBuf> {
        let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let score = |path: &PathBuf| {
            let name = tilde(path, &self.ui.user_home);
            Some((pattern.score(Utf32Str::new(&name, &mut Vec::new()), &mut matcher)?, path.clone()))
        };
        let known = self.search.findings.iter().flat_map(|findings| &findings.repositories);
        let mut scored: Vec<(u32, PathBuf)> = known.filter_map(score).collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let typed =
            Environment::at(&self.ui.user_home).expand(Path::new(query.trim())).filter(|path| path.is_dir());
        let others = scored.into_iter().map(|(_, path)| path).filter(|path| Some(path) != typed.as_ref());
        typed.iter().cloned().chain(others).collect()
    }

    pub(crate) fn choose_agent(&mut self, folder: &Path) {
        let name = |home: &Home| match self.homes.iter().filter(|other| other.agent == home.agent).count() {
            1 => home.agent.product().to_owned(),
            _ => format!("{} ({})", home.agent.product(), tilde(&home.path, &self.ui.user_home)),
        };
        let launch_target =
            |home: &Home| LaunchTarget { home: home.clone(), folder: folder.to_owned(), worktree: None };
        let here = self.homes.iter().map(|home| (name(home), Pick::LaunchTarget(launch_target(home), false)));
        let apart = self.homes.iter().map(|home| {
            (format!("{}, in a new worktree…", name(home)), Pick::LaunchTarget(launch_target(home), true))
        });
        let title = format!("Start in {}", tilde(folder, &self.ui.user_home));
        self.open_menu(title, Vec::new(), here.chain(apart).collect());
    }

    pub(crate) fn choose_launch_target(&mut self, launch_target: LaunchTarget, needs_worktree: bool) {
        if needs_worktree {
            return self.ask("", Question::Worktree(launch_target));
        }
        let place = launch_target.worktree.as_ref().map(|name| format!(", on {name}")).unwrap_or_default();
        let (agent, folder) = (launch_target.home.agent.product(), name_of(&launch_target.folder));
        self.write(format!("The task for {agent} in {folder}{place}"), Purpose::Task(launch_target));
    }
}

/// Lists each distinct command and note once, prefixed by the sessions that it applies to unless it applies to all.
fn describe(proposals: &[RestartProposal]) -> Vec<String> {
    let commands = proposals.iter().map(|one| (&one.command, &one.title));
    let notes = proposals.iter().flat_map(|one| one.notes.iter().map(|note| (note, &one.title)));
    let mut lines: Vec<(&String, Vec<&str>)> = Vec::new();
    for (text, title) in commands.chain(notes) {
        match lines.iter_mut().find(|(known, _)| *known == text) {
            Some((_, titles)) => titles.push(title),
            None => lines.push((text, vec![title])),
        }
    }
    let line = |(text, titles): (&String, Vec<&str>)| match titles.len() {
        number if number == proposals.len() => text.clone(),
        1 | 2 => format!("{}: {text}", titles.join(", ")),
        number => format!("{}: {text}", count(number, "session")),
    };
    lines.into_iter().map(line).collect()
}
