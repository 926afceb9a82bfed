//! The timeline, with a heading wherever the day changes.

use chrono::{DateTime, FixedOffset};

use crate::config::theme::Role;
use crate::domain::timeline::{EntryKind, Timeline};
use crate::text::units::count;
use crate::tui::widgets::{Row, Text};

pub fn render(timeline: &Timeline, now: DateTime<FixedOffset>, cells: usize) -> Text {
    let mut text = match timeline.dropped() {
        0 if timeline.entries().next().is_none() => return Text::note("Nothing has happened yet.", cells),
        0 => Text::default(),
        dropped => Text::note(&format!("{} not shown", count(dropped, "earlier event")), cells),
    };
    let mut day = now.date_naive();
    for moment in timeline.entries() {
        text.anchor(moment.offset);
        let at = moment.at.map(|at| at.with_timezone(now.offset()));
        if let Some(at) = at.filter(|at| at.date_naive() != day) {
            day = at.date_naive();
            text.rows.push(Row::of(at.format("%A %-d %B").to_string(), Role::Heading));
        }
        let role = match moment.kind {
            EntryKind::Prompt => Role::Accent,
            EntryKind::Failure => Role::Failure,
            EntryKind::Warning => Role::Attention,
            _ => Role::Muted,
        };
        let time = at.map(|at| at.format("%H:%M").to_string()).unwrap_or_default();
        let lead = Row::default().cell(time, 7, Role::Muted).cell(moment.kind.name(), 10, role);
        text.rows.extend(Row::of(&moment.text, Role::Base).hanging(&lead, cells));
        let bar = Row::blank(lead.width()).text("│ ", Role::Faint);
        let lines =
            moment.words.iter().flat_map(|words| words.lines()).filter(|line| !line.trim().is_empty());
        text.rows.extend(Row::quoted(lines.map(|line| Row::of(line, Role::Muted)), &bar, cells));
    }
    text
}
