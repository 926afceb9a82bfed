//! The quotas in the header, in forms of several lengths.

use chrono::{DateTime, FixedOffset, TimeDelta};

use crate::config::theme::Role;
use crate::domain::session::quota::{Quota, QuotaWindow};
use crate::text::units::elapsed;
use crate::tui::app::App;
use crate::tui::pages::usage;
use crate::tui::widgets::{Row, meter};

/// A quota window is highlighted at or above this percentage.
const HIGH_USE: f64 = 85.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Length {
    Figures,
    Short,
    Worded,
    WithBars,
}

/// From the longest form to the shortest, and the width that is worth making room for. The last forms have only the
/// window that most needs attention.
pub fn forms(app: &App) -> (Vec<Row>, usize) {
    let (all, now) = (&app.list.snapshot.quotas, app.now);
    let windows = all.iter().flat_map(|quota| quota.windows.iter().map(move |window| (quota, window)));
    let rank = |(quota, window): &(&Quota, &QuotaWindow)| {
        (window.is_current(now.to_utc()), runs_out(quota, window), window.used_percent as u32)
    };
    let Some((worst, fullest)) = windows.max_by_key(rank) else { return Default::default() };
    let whole = |length| {
        Row::joined(all.iter().map(|one| quota(one, &one.windows, all, now, length)), &Row::blank(3))
    };
    let alone = |length| quota(worst, std::slice::from_ref(fullest), all, now, length);
    let mut forms = Vec::from([Length::WithBars, Length::Worded, Length::Short].map(whole));
    // When a window is nearly used up, its reset time matters more than the other windows do.
    let (figures, reset) = (whole(Length::Figures), alone(Length::Short));
    let (is_high, least) = (is_high(worst, fullest), alone(Length::Figures));
    let wanted = if is_high { reset.width() } else { least.width() };
    forms.extend(if is_high { [reset, figures, least] } else { [figures, reset, least] });
    (forms, wanted)
}

fn runs_out(quota: &Quota, window: &QuotaWindow) -> bool {
    quota.as_of.and_then(|as_of| window.runs_out(as_of)).is_some()
}

fn is_high(quota: &Quota, window: &QuotaWindow) -> bool {
    window.used_percent >= HIGH_USE || runs_out(quota, window)
}

fn quota(
    quota: &Quota,
    windows: &[QuotaWindow],
    all: &[Quota],
    now: DateTime<FixedOffset>,
    length: Length,
) -> Row {
    let gap = Row::blank(if length == Length::WithBars { 3 } else { 2 });
    let windows = Row::joined(windows.iter().map(|one| window(quota, one, now, length)), &gap);
    let age = quota.age(now.to_utc()).map(|age| format!(" ({} old)", elapsed(age))).unwrap_or_default();
    Row::of(usage::label(quota, all), Role::Muted).gap(1).then(windows).text(age, Role::Muted)
}

fn window(quota: &Quota, window: &QuotaWindow, now: DateTime<FixedOffset>, length: Length) -> Row {
    let mut row = Row::of(window.name(), Role::Muted).gap(1);
    if !window.is_current(now.to_utc()) {
        return row.text("has reset", Role::Muted);
    }
    let (fill, figure) = meter::roles(is_high(quota, window));
    if length == Length::WithBars {
        row = row.then(meter::bar(window.used_percent / 100.0, None, 6, fill)).gap(1);
    }
    row = row.text(
        format!("{:.0}%{}", window.used_percent, if runs_out(quota, window) { "!" } else { "" }),
        figure,
    );
    let Some(reset) = window.resets_at.filter(|_| length > Length::Figures) else { return row };
    let format = match (reset - now.to_utc() < TimeDelta::days(1), length) {
        (true, _) => "%H:%M",
        (false, Length::WithBars) => "%a %H:%M",
        (false, _) => "%a",
    };
    let lead = if length == Length::Short { "to" } else { "resets" };
    row.text(format!(" {lead} {}", reset.with_timezone(now.offset()).format(format)), Role::Muted)
}
