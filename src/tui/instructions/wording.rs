//! Phrases about instructions that the dashboard and the command line share.

use std::path::Path;

use chrono::Local;

use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::instructions::changeset::{PathChange, PathState};
use crate::instructions::projects::{Excess, ExcessKind, ProjectSize};
use crate::instructions::stack::{Stack, Uses};
use crate::protocol::instructions::Preview;
use crate::text::units::{amount, thousands, tilde};

/// Stands for the user's own files among the projects.
pub const GLOBAL: &str = "global";
pub const COUNTING: &str = "Uses are still being counted.";

/// Describes the total size of the instructions that are always loaded.
pub fn total_size(stack: &Stack) -> String {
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

/// How often a skill was used and when last, such as `48, today`.
pub fn uses(uses: Uses, now: Time) -> String {
    let parts = (uses.count > 0).then(|| thousands(uses.count)).into_iter().chain([last_use(uses, now)]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

pub fn own_size(size: &ProjectSize) -> String {
    if size.files == 0 { "none".to_owned() } else { thousands(size.own) }
}

/// Names the worst thing that is over a limit, or is empty. A plain `over` or `cut` is about the size beside it.
pub fn verdict(size: &ProjectSize) -> &'static str {
    match size.excesses.first().map(|worst| (worst.kind, worst.is_cut())) {
        None => "",
        Some((ExcessKind::Skill, _)) => "skill over",
        Some((ExcessKind::LaterFile, true)) => "file cut",
        Some((ExcessKind::LaterFile, false)) => "file over",
        Some((_, true)) => "cut",
        Some((_, false)) => "over",
    }
}

pub fn growth(chars: Option<i64>) -> String {
    match chars {
        None => "unknown".to_owned(),
        Some(0) => String::new(),
        Some(chars) => format!("{}{}", if chars > 0 { '+' } else { '-' }, thousands(chars.unsigned_abs())),
    }
}

pub fn excess(excess: &Excess, name: &str) -> String {
    let (over, limit) = (thousands(excess.used - excess.limit.most), excess.limit.describe());
    match excess.kind {
        ExcessKind::Total => {
            format!("all files together are {over} over {limit}; {name} is the project's largest")
        }
        _ if excess.limit.most == 0 => format!("{name} is dropped, as the files above it take all the room"),
        _ => format!("{name} is {over} over {limit}"),
    }
}

/// The path from `folder` if it is inside, and otherwise from the user's home.
pub fn path_in(path: &Path, folder: Option<&Path>, home: &Path) -> String {
    let inside =
        folder.and_then(|folder| path.strip_prefix(folder).ok()).filter(|rest| *rest != Path::new(""));
    inside.map_or_else(|| tilde(path, home), |rest| rest.display().to_string())
}

pub fn period(since: Option<Time>) -> String {
    let Some(since) = since else { return "There are no transcripts to count uses in.".to_owned() };
    format!("Uses are counted in transcripts since {}.", since.with_timezone(&Local).format("%-d %B %Y"))
}

pub fn step_of_change(step: &PathChange, home: &Path) -> String {
    let path = tilde(&step.path, home);
    match (&step.before, &step.after) {
        _ if let Some((from, to)) = step.rename() => {
            format!("rename {} to {}", tilde(from, home), tilde(to, home))
        }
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
