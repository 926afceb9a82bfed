//! The line that tells the outcome of the last key or command.

use chrono::TimeDelta;

use super::app::App;
use super::widgets::Row;
use crate::config::theme::Role;
use crate::domain::Time;

/// How long a notice stays on screen. An error stays until the next key.
const DURATION: TimeDelta = TimeDelta::seconds(6);
const MOST_ROWS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoticeKind {
    Success,
    /// Why a key did nothing, or what has been started.
    Hint,
    Error,
}

pub struct Notice {
    pub text: String,
    pub kind: NoticeKind,
    at: Time,
}

impl Notice {
    pub fn is_error(&self) -> bool {
        self.kind == NoticeKind::Error
    }

    /// Whether it says that something was not done. Such a notice goes with the next key.
    pub fn is_refusal(&self) -> bool {
        self.kind != NoticeKind::Success
    }

    pub fn has_expired(&self, now: Time) -> bool {
        !self.is_error() && (now - self.at).abs() >= DURATION
    }

    pub fn rows(&self, cells: usize) -> Vec<Row> {
        let lead = match self.kind {
            NoticeKind::Success => Row::of("✓ ", Role::Success),
            NoticeKind::Hint => Row::of("› ", Role::Muted),
            NoticeKind::Error => Row::of("✗ ", Role::Failure),
        };
        let mut rows = Row::of(&self.text, Role::Base).hanging(&lead, cells);
        if rows.len() > MOST_ROWS {
            rows.truncate(MOST_ROWS);
            let last = rows.pop().map(|row| row.text(" …", Role::Base).clipped(cells));
            rows.extend(last);
        }
        rows
    }
}

impl App {
    /// Reports a success, unless an error is on screen.
    pub(super) fn notify(&mut self, text: &str) {
        if !self.notice.as_ref().is_some_and(Notice::is_error) {
            self.set_notice(NoticeKind::Success, text);
        }
    }

    pub(super) fn hint(&mut self, text: &str) {
        self.set_notice(NoticeKind::Hint, text);
    }

    pub fn show_error(&mut self, text: &str) {
        self.set_notice(NoticeKind::Error, text);
    }

    /// Whether the last key was refused.
    pub fn shows_hint(&self) -> bool {
        self.notice.as_ref().is_some_and(|notice| notice.kind == NoticeKind::Hint)
    }

    fn set_notice(&mut self, kind: NoticeKind, text: &str) {
        (self.notice, self.dirty) =
            (Some(Notice { text: text.to_owned(), kind, at: self.now.to_utc() }), true);
    }
}
