//! Key actions that show a pull request, merge it, or clear the row of its ended session.

use std::sync::Arc;

use crate::config::keys::Action;
use crate::domain::evidence::checklist;
use crate::domain::history::PastSession;
use crate::domain::identity::SessionKey;
use crate::domain::pull_request::PullRequest;
use crate::domain::pull_request::card::{Offer, PullCard};
use crate::domain::pull_request::followed::{Following, MAIN_BRANCHES};
use crate::domain::pull_request::merge_checklist::{Item, Weight};
use crate::domain::session::Session;
use crate::protocol::Command;
use crate::protocol::pull_requests::{Merge, PullCommand};
use crate::protocol::worktrees::CleanTarget;
use crate::tui::app::App;
use crate::tui::dialog::state::Choice;
use crate::tui::layer::UiLayer;
use crate::tui::pages::state::Page;

impl App {
    /// The selected row, unless the screen is one on which pull requests have no keys.
    fn pull_request_row(&self) -> Option<&Session> {
        let is_shown = self.layers.screen() == UiLayer::Sessions || self.page() == Some(Page::PullRequest);
        self.selected()
            .filter(|session| is_shown && session.cycle.is_none() && !self.layers.has(UiLayer::History))
    }

    /// Whether the selected row is that of an ended session, which is kept for its pull request.
    pub(crate) fn is_on_ended_row(&self) -> bool {
        self.layers.screen() == UiLayer::Sessions
            && self.pull_request_row().is_some_and(|row| row.process.is_none())
    }

    /// Each machine decides for its own sessions, so this concerns the machine of the selected row.
    pub(crate) fn offers_following(&self) -> bool {
        let (snapshot, machine) = (&self.list.snapshot, self.machine_on_screen());
        let has_branch = |session: &Session| {
            *session.key.machine() == machine
                && session.place.branch.as_deref().is_some_and(|branch| !MAIN_BRANCHES.contains(&branch))
        };
        snapshot.github_on(&machine).following == Following::Undecided
            && snapshot.sessions.iter().any(has_branch)
    }

    pub(crate) fn pull_request_action_label(&self, action: Action) -> Option<&'static str> {
        let row = self.pull_request_row()?;
        match action {
            Action::PullRequest if row.place.repo.is_some() || self.offers_following() => {
                Some("pull request")
            }
            Action::Merge if row.pull_request.as_ref()?.reasons(Weight::Obstacle).is_none() => {
                row.pull_request.as_ref()?.is_open().then_some("merge")
            }
            Action::Resume if self.is_on_ended_row() => Some("resume"),
            Action::Dismiss if self.is_on_ended_row() && self.card().is_none() => Some("dismiss"),
            _ => None,
        }
    }

    /// The key bar names a pull request's keys only for a session that has one.
    pub(crate) fn pull_request_hint(&self, action: Action) -> &'static str {
        let is_useful = self.selected().is_some_and(|row| row.pull_request.is_some())
            && !(action == Action::Merge && self.card().is_some() && self.page().is_none())
            && !(action == Action::PullRequest && self.page().is_some());
        self.pull_request_action_label(action).filter(|_| is_useful).unwrap_or_default()
    }

    /// Why an action cannot act on the selected pull request or ended row. `None` if that is not the reason.
    pub(crate) fn why_not_on_pull_request(&self, action: Action) -> Option<String> {
        let key = |action| self.keymap.label(action).unwrap_or_default();
        let row = self.pull_request_row()?;
        Some(match (action, &row.pull_request) {
            (Action::PullRequest, _) => "This session's folder is in no git repository".to_owned(),
            (Action::Merge, None) => {
                format!("No pull request is known here; {} asks GitHub", key(Action::PullRequest))
            }
            (Action::Merge, Some(pull)) => match pull.reasons(Weight::Obstacle) {
                Some(obstacles) => format!("#{} cannot be merged. {obstacles}", pull.number),
                None => format!("#{} is merged already", pull.number),
            },
            _ if self.needs_live_session(action) => {
                format!("The session has ended; {} resumes it", key(Action::Resume))
            }
            _ => return None,
        })
    }

    /// Whether the action is one that the row of an ended session cannot take.
    pub(crate) fn needs_live_session(&self, action: Action) -> bool {
        use Action::*;
        matches!(action, Reply | Prompts | Open | PassKeys | Stop | Handoff | Continue | Lock | Gates | Adopt)
            && self.is_on_ended_row()
    }

    pub(crate) fn act_on_pull_request(&mut self, action: Action) -> Option<()> {
        let row = self.pull_request_row()?.clone();
        match action {
            Action::PullRequest if self.page().is_some() => self.back(),
            Action::PullRequest
                if self.list.snapshot.github_on(row.key.machine()).following == Following::Undecided =>
            {
                self.offer_following(row.key)
            }
            Action::PullRequest => self.show_pull_request(row.key),
            Action::Merge => self.confirm_merge(row.key, row.pull_request?),
            Action::Resume => {
                let (transcript, last) = (row.transcript?, row.status.since);
                let past = PastSession { key: row.key, transcript, title: row.name, place: row.place, last };
                self.issue(Command::Resume(vec![past]))
            }
            Action::Dismiss if self.inbox.key_repeat.is_repeating() => {}
            _ => self.issue(Command::PullRequest(PullCommand::Dismiss(row.key))),
        }
        Some(())
    }

    /// Acts on a yes to a card that sends the agent nothing.
    pub(crate) fn accept_pull_card(&mut self, session: &SessionKey, card: &PullCard) {
        match &card.offer {
            Offer::Merge(pull) => self.confirm_merge(session.clone(), Arc::new(PullRequest::clone(pull))),
            Offer::CleanUp(_) if !self.is_on_ended_row() => {
                self.propose_cleaning(session.machine(), CleanTarget::Session(session.clone()))
            }
            Offer::CleanUp(worktree) => {
                self.propose_cleaning(session.machine(), CleanTarget::Folder(worktree.clone()))
            }
            Offer::HandOver(_) | Offer::Nothing => {}
        }
    }

    fn show_pull_request(&mut self, session: SessionKey) {
        self.toggle_page(Page::PullRequest);
        self.hint("Asking GitHub…");
        self.issue(Command::PullRequest(PullCommand::Fetch(session)));
    }

    fn offer_following(&mut self, session: SessionKey) {
        let answer = |is_wanted| vec![Command::PullRequest(PullCommand::Follow(session.clone(), is_wanted))];
        let (yes, no) = (answer(true), answer(false));
        let machine = session.machine().clone();
        let choices = vec![
            Choice::issuing((machine.locate("Follow the pull requests of all sessions"), yes)),
            Choice::new("Only look at this one now", move |app| app.show_pull_request(session)),
            Choice::issuing(("No, and do not ask again".to_owned(), no)),
        ];
        let lines = vec![
            format!(
                "ostler would run {} to read each branch's checks and comments.",
                machine.locate("your gh")
            ),
            "It uses about a twentieth of your hourly allowance at most.".to_owned(),
        ];
        let title = "Follow pull requests through gh?".to_owned();
        self.open_confirmation(title, lines, choices);
    }

    fn confirm_merge(&mut self, session: SessionKey, pull: Arc<PullRequest>) {
        let of_row = |row: &Session| {
            let progress = row.progress.as_ref().filter(|_| row.process.is_some())?;
            Some(vec![
                checklist::plan(progress),
                checklist::tests(&row.tests),
                checklist::review(progress, None),
            ])
        };
        let gathered = self.pane.checks().map(|evidence| evidence.checklist.clone());
        let checks = gathered.or_else(|| of_row(self.list.snapshot.session(&session)?)).unwrap_or_default();
        let items = pull.checklist().into_iter().chain(Item::of_session(&checks));
        let line = |item: Item| if item.weight == Weight::Warning { item.line() } else { item.text };
        let lines = items.map(line).chain([pull.merge_plan()]).collect();
        let anyway = if pull.reasons(Weight::Warning).is_some() { ", despite the warnings" } else { "" };
        let methods = pull.methods.iter().take(if pull.has_merge_queue { 1 } else { usize::MAX });
        let choices = methods.map(|&method| {
            let label = if pull.has_merge_queue { "Add it to the merge queue" } else { method.describe() };
            let merge = Merge { session: session.clone(), shown: Arc::clone(&pull), method };
            Choice::new(format!("{label}{anyway}"), move |app| {
                app.hint("Merging…");
                app.issue(Command::PullRequest(PullCommand::Merge(merge)))
            })
        });
        // A second press of the key that opened this dialog must not merge, so the cursor starts on a way out.
        let choices = [Choice::new("Not now", |_| ())].into_iter().chain(choices).collect();
        let title = format!("Merge #{} {}?", pull.number, pull.title);
        self.open_confirmation(title, lines, choices);
    }
}
