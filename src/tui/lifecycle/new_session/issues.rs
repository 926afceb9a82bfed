//! Chooses an issue in the form. `gh` runs only when the user asks for the list or for an issue.

use super::form::{Entry, Form, matching};
use crate::domain::issue::{Issue, IssueTitle};
use crate::protocol::Command;
use crate::protocol::new_session::{NewSessionCommand, NewSessionReply};
use crate::tui::app::App;
use crate::tui::widgets::{Row, Scroll};

pub enum IssuePicker {
    NotAsked,
    Listing,
    Failed(String),
    Listed(Vec<IssueTitle>),
    /// Holds the list, if there was one, to go back to.
    Reading(u64, Option<Vec<IssueTitle>>),
    Showing(Box<Preview>, Option<Vec<IssueTitle>>),
}

/// The task that an issue would give. It is taken only once all of it has been on screen.
pub struct Preview {
    pub issue: Issue,
    /// The rows, and the width that they are wrapped to.
    pub rows: (Vec<Row>, u16),
    pub scroll: Scroll,
    /// How many rows, from the first, have been on screen.
    pub rows_seen: usize,
}

impl Preview {
    pub fn is_read(&self) -> bool {
        !self.rows.0.is_empty() && self.rows_seen >= self.rows.0.len()
    }
}

impl IssuePicker {
    /// Goes back from one issue to the list.
    pub fn go_back(&mut self) {
        let (Self::Reading(_, list) | Self::Showing(_, list)) = self else { return };
        *self = list.take().map_or(Self::NotAsked, Self::Listed);
    }
}

impl Form {
    /// The listed issues that match the query. A typed number comes first, whether or not it is listed.
    pub fn matching_issues(&self) -> Vec<IssueTitle> {
        let listed = if let IssuePicker::Listed(all) = &self.issues { &all[..] } else { &[] };
        let query = self.query.text().trim().trim_start_matches('#');
        let typed = query.parse().ok().map(|number| {
            let known = listed.iter().find(|one| one.number == number).cloned();
            known.unwrap_or(IssueTitle { number, title: String::new() })
        });
        let found = matching(query, listed, |one| format!("{} {}", one.number, one.title));
        typed.iter().chain(found.into_iter().filter(|one| Some(*one) != typed.as_ref())).cloned().collect()
    }

    /// Takes the next step towards an issue, and returns what to ask the engine for it.
    fn advance_issue(&mut self) -> Option<NewSessionCommand> {
        let (folder, chosen) =
            (self.folder.clone()?, self.matching_issues().into_iter().take(self.cursor + 1).next_back());
        match (&mut self.issues, chosen) {
            (IssuePicker::Reading(..), _) => {}
            (IssuePicker::Showing(preview, _), _) if !preview.is_read() => {
                preview.scroll.move_top(preview.rows_seen)
            }
            (IssuePicker::Showing(preview, _), _) => {
                let issue = preview.issue.clone();
                self.take_issue(issue);
                self.issues.go_back();
                self.focus = Entry::Task;
            }
            (picker, Some(IssueTitle { number, .. })) => {
                let list =
                    if let IssuePicker::Listed(all) = picker { Some(std::mem::take(all)) } else { None };
                *picker = IssuePicker::Reading(number, list);
                return Some(NewSessionCommand::ReadIssue(folder, number));
            }
            (picker @ (IssuePicker::NotAsked | IssuePicker::Failed(_)), None) => {
                *picker = IssuePicker::Listing;
                return Some(NewSessionCommand::ListIssues(folder));
            }
            (IssuePicker::Listing | IssuePicker::Listed(_), None) => {}
        }
        None
    }
}

impl App {
    pub(super) fn advance_issue(&mut self) {
        let Some(form) = &mut self.new_session.form else { return };
        if let Some(command) = form.advance_issue() {
            let command = Command::NewSession(command).on(&form.home.machine);
            self.issue(command);
        }
    }

    /// A reply that the form no longer waits for is dropped.
    pub(crate) fn on_form_reply(&mut self, reply: NewSessionReply) {
        self.mark_dirty();
        match (reply, &mut self.new_session.form) {
            (NewSessionReply::Remembered(all), _) => self.new_session.remembered = all,
            (NewSessionReply::Issues(folder, list), Some(form))
                if form.folder.as_ref() == Some(&folder) && matches!(form.issues, IssuePicker::Listing) =>
            {
                form.issues = list.map_or_else(IssuePicker::Failed, IssuePicker::Listed);
            }
            (NewSessionReply::Issue(folder, number, issue), Some(form))
                if form.folder.as_ref() == Some(&folder)
                    && matches!(form.issues, IssuePicker::Reading(wanted, _) if wanted == number) =>
            {
                let IssuePicker::Reading(_, list) = &mut form.issues else { return };
                match issue {
                    Ok(issue) => {
                        let (rows, scroll, rows_seen) = Default::default();
                        form.issues = IssuePicker::Showing(
                            Box::new(Preview { issue, rows, scroll, rows_seen }),
                            list.take(),
                        );
                    }
                    Err(reason) => {
                        form.issues.go_back();
                        self.show_error(&reason);
                    }
                }
            }
            _ => {}
        }
    }
}
