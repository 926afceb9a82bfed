//! Phrases about instructions that the dashboard and the command line share.

use std::path::Path;

use chrono::Local;

use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::instructions::changeset::{PathChange, PathState};
use crate::instructions::stack::{Stack, Uses};
use crate::protocol::instructions::Preview;
use crate::text::units::{amount, thousands, tilde};

/// Describes the total size of the instructions that are always loaded.
pub fn weight(stack: &Stack) -> String {
    format!("{} · {}", amount(stack.sent_chars(), "character"), window_share(stack.sent_tokens(), stack))
}

pub fn window_share(tokens: u64, stack: &Stack) -> String {
    let share = tokens as f64 * 100.0 / stack.window as f64;
    format!("~{} · ~{share:.1}% of the window", amount(tokens, "token"))
}

pub fn last_use(uses: Uses, now: Time) -> String {
    match uses.last.map(|last| (now - last).num_days()) {
        None if uses.count == 0 => "never".to_owned(),
        None => String::new(),
        Some(..1) => "today".to_owned(),
        Some(days) => format!("{days}d ago"),
    }
}

pub fn period(since: Option<Time>) -> String {
    let Some(since) = since else { return "There are no transcripts to count uses in.".to_owned() };
    format!("Uses are counted in transcripts since {}.", since.with_timezone(&Local).format("%-d %B %Y"))
}

pub fn step_of_change(step: &PathChange, home: &Path) -> String {
    let path = tilde(&step.path, home);
    match (&step.before, &step.after) {
        (_, PathState::Link(target)) => format!("link {path} -> {}", target.display()),
        (_, PathState::Absent) => format!("delete {path}"),
        (PathState::Absent, _) => format!("create {path}"),
        _ => format!("change {path}"),
    }
}

pub fn saving(preview: &Preview) -> String {
    let (before, after) = (preview.chars_before, preview.chars_after);
    let (verb, change) = (if after <= before { "saves" } else { "adds" }, before.abs_diff(after));
    let [before, after, change] = [before, after, change].map(thousands);
    let from = &preview.move_request.from;
    let name = name_of(if preview.measured == from.real { &from.path } else { &preview.measured });
    format!("{name} goes from {before} to {after} characters, which {verb} {change}.")
}
