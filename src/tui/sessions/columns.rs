//! Divides the list's width among its columns. Names get their room before meters and secondary facts do.

use strum::{EnumCount, IntoEnumIterator};

use super::cells;
use crate::domain::session::Session;
use crate::text::width::width;

/// The columns from left to right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumCount, strum::EnumIter)]
pub enum Column {
    Project,
    Name,
    State,
    Progress,
    Tests,
    Context,
    Changes,
    Branch,
    Agent,
    Activity,
}

pub struct Columns {
    /// Each column's width, including the space after it. A column that does not fit has width 0.
    widths: [usize; Column::COUNT],
    /// Whether the size of a session's changes has a column, or a place on a second line.
    pub has_changes: bool,
}

impl Columns {
    /// `sessions` includes those that are filtered out, so that typing a filter does not shift the columns.
    pub fn new(sessions: &[Session], total: usize, warn_at: u8, has_project: bool, has_facts: bool) -> Self {
        use Column::*;
        let widest = |text: fn(&Session) -> Option<String>| {
            sessions.iter().filter_map(text).map(|text| width(&text) + 2).max().unwrap_or(0)
        };
        let project = if has_project { widest(|session| Some(session.place.project())) } else { 0 };
        let name = widest(|session| {
            let note = session.queue.note().or(cells::limitation(session).map(str::to_owned));
            Some(format!("{} {}", session.name, note.unwrap_or_default()))
        });
        // The count of a project's sessions follows its name.
        let counted = project + usize::from(has_project) * 3;
        let fact = |cells: usize| if has_facts { cells } else { 0 };
        let branch = widest(|session| session.place.branch.clone());
        let is_any_near = sessions.iter().any(|session| session.context.is_near_limit(warn_at));
        let warning = |cells: usize| if is_any_near { cells } else { 0 };
        // A project's host must not be cut off.
        let has_hosts = sessions.iter().any(|session| !session.key.machine().is_local());
        // Each step widens one column, and is taken only if all the steps before it were.
        let steps = [
            (Project, project.min(if has_hosts { 18 } else { 8 })),
            (Name, 10),
            (State, 13),
            (Context, 6),
            (Tests, 11),
            (Project, counted.min(11)),
            (Name, 16),
            (Progress, 13),
            (Context, warning(10)),
            (Name, name.min(32)),
            (Context, 10),
            (Project, counted.min(20)),
            (Context, warning(14)),
            (State, 15),
            (Tests, 13),
            (Changes, fact(12)),
            (Branch, fact(branch.min(14))),
            (Name, name.min(44)),
            (Progress, 15),
            (Context, 19),
            (Agent, fact(8)),
            (Activity, fact(20)),
            (Branch, fact(branch.min(24))),
            (Name, name.min(60)),
        ];
        let (mut widths, mut free) = ([0; _], total);
        for (column, wanted) in steps {
            let more = wanted.saturating_sub(widths[column as usize]);
            if more > free {
                break;
            }
            (widths[column as usize], free) = (widths[column as usize] + more, free - more);
        }
        widths[if widths[Activity as usize] > 0 { Activity } else { Name } as usize] += free;
        Self { widths, has_changes: !has_facts || widths[Changes as usize] > 0 }
    }

    /// The columns that have room, each with its width.
    pub fn shown(&self) -> impl Iterator<Item = (Column, usize)> {
        Column::iter().zip(self.widths).filter(|(_, cells)| *cells > 0)
    }
}
