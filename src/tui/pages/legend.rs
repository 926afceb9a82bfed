//! The part of Help that explains the marks and words whose meaning the screen has no room for.

use super::help::{Line, Section};
use crate::config::theme::Role;
use crate::tui::widgets::Row;

const MARKS: [(&str, Role, &str); 5] = [
    ("stale", Role::Muted, "The tests passed, but files or the plan have changed since"),
    ("unknown", Role::Muted, "The agent's files or the tests' output do not say"),
    ("watch-only", Role::Muted, "The session started before setup, so it cannot be answered here yet"),
    ("~42%", Role::Muted, "The size of the context window is a guess"),
    ("88%!", Role::Attention, "At this pace, the quota runs out before it resets"),
];

pub fn section() -> Section {
    let line =
        |(mark, role, meaning)| Line { lead: Row::of(mark, role), meaning: String::from(meaning), name: "" };
    Section { heading: "Legend".to_owned(), lines: MARKS.map(line).into() }
}
