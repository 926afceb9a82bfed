//! The header row: how many sessions need the user, the number of problems, and the quotas.

use chrono::{DateTime, FixedOffset, TimeDelta};
use ratatui::layout::Rect;

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::session::quota::{Quota, QuotaWindow};
use crate::text::units::{count, elapsed};
use crate::tui::app::{App, Data, Focus};
use crate::tui::layer::UiLayer;
use crate::tui::pages::usage;
use crate::tui::widgets::{Canvas, Row, Target, fitting, inset, meter};

/// A quota window is highlighted at or above this percentage.
const HIGH_USE: f64 = 85.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Length {
    Figures,
    Short,
    Worded,
    WithBars,
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (area, snapshot) = (inset(area), &app.list.snapshot);
    let mut left = Row::of("ostler", Role::Strong);
    if app.data != Data::Real {
        left = left.text(" demo", Role::Muted);
    }
    let (in_instructions, in_history) =
        (app.layers.has(UiLayer::Instructions), app.layers.has(UiLayer::History));
    let link = |action, name: &str| {
        let key = app.keymap.label(action).map(|key| format!("{key} ")).unwrap_or_default();
        Row::of(key, Role::Key).text(name, Role::Muted)
    };
    let instructions = link(Action::Instructions, if in_instructions { "sessions" } else { "instructions" });
    let history = link(Action::History, if in_history { "sessions" } else { "history" });
    let hides_history = in_instructions || (in_history && matches!(app.focus, Focus::Filter));
    let needs = match snapshot.needing_user() {
        0 if snapshot.sessions.is_empty() => None,
        0 => Some(Row::of("nobody needs you", Role::Muted)),
        1 => Some(Row::of("1 needs you", Role::Attention)),
        many => Some(Row::of(format!("{many} need you"), Role::Attention)),
    };
    let problems = match (&snapshot.config_error, snapshot.problems.len()) {
        (_, 0) => None,
        (Some(place), 1) => Some(format!("problem in {place}")),
        (Some(place), found) => Some(format!("{found} problems, one in {place}")),
        (None, found) => Some(count(found, "problem")),
    };
    let quotas = |length| {
        let each = snapshot.quotas.iter().map(|one| quota(one, &snapshot.quotas, app.now, length));
        Row::joined(each, &Row::blank(3))
    };
    let mut parts = vec![
        (Some(instructions), Action::Instructions),
        ((!hides_history).then_some(history), Action::History),
        (needs, if in_instructions { Action::Instructions } else { Action::NextWaiting }),
        (problems.map(|text| Row::of(text, Role::Failure)), Action::Problems),
    ];
    // If space is short, drop the links to other screens in favour of the quota's reset times. Help lists them too.
    let taken: usize = parts.iter().flat_map(|(part, _)| part).map(|part| part.width() + 3).sum();
    if left.width() + taken + 2 + quotas(Length::Short).width() > usize::from(area.width) {
        parts.drain(..2);
    }
    for (part, action) in parts {
        if let Some(part) = part {
            canvas.targets.add_span(area, left.width() + 3, part.width(), Target::Action(action));
            left = left.gap(3).then(part);
        }
    }
    let room = usize::from(area.width).saturating_sub(left.width() + 2);
    let right = fitting([Length::WithBars, Length::Worded, Length::Short, Length::Figures].map(quotas), room);
    let column = usize::from(area.width).saturating_sub(right.width());
    canvas.targets.add_span(area, column, right.width(), Target::Action(Action::Usage));
    canvas.row(area, &left.spread(right, area.width.into()));
}

fn quota(quota: &Quota, all: &[Quota], now: DateTime<FixedOffset>, length: Length) -> Row {
    let gap = Row::blank(if length == Length::WithBars { 3 } else { 2 });
    let runs_out = |one: &QuotaWindow| quota.as_of.and_then(|as_of| one.runs_out(as_of)).is_some();
    let windows = Row::joined(quota.windows.iter().map(|one| window(one, runs_out(one), now, length)), &gap);
    let age = quota.age(now.to_utc()).map(|age| format!(" ({} old)", elapsed(age))).unwrap_or_default();
    Row::of(usage::label(quota, all), Role::Muted).gap(1).then(windows).text(age, Role::Muted)
}

fn window(window: &QuotaWindow, runs_out: bool, now: DateTime<FixedOffset>, length: Length) -> Row {
    let mut row = Row::of(window.name(), Role::Muted).gap(1);
    if !window.is_current(now.to_utc()) {
        return row.text("has reset", Role::Muted);
    }
    let (fill, figure) = meter::roles(window.used_percent >= HIGH_USE || runs_out);
    if length == Length::WithBars {
        row = row.then(meter::bar(window.used_percent / 100.0, None, 8, fill)).gap(1);
    }
    row = row.text(format!("{:.0}%{}", window.used_percent, if runs_out { "!" } else { "" }), figure);
    let Some(reset) = window.resets_at.filter(|_| length > Length::Figures) else { return row };
    let format = match (reset - now.to_utc() < TimeDelta::days(1), length) {
        (true, _) => "%H:%M",
        (false, Length::WithBars) => "%a %H:%M",
        (false, _) => "%a",
    };
    let lead = if length == Length::Short { "to" } else { "resets" };
    row.text(format!(" {lead} {}", reset.with_timezone(now.offset()).format(format)), Role::Muted)
}
