//! The header row: the three screens as tabs, how many sessions need the user, the problems and the quotas.

use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::quotas;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::text::units::count;
use crate::tui::app::{App, Data};
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Row, Target, TextStyle, inset};

const GAP: usize = 2;

type Part = (Row, Option<Target>);

/// How much the left side of the header says, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tabs {
    WithNotes,
    Plain,
    WithoutName,
    OpenOnly,
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (area, counts, (quotas, wanted)) = (inset(area), counts(app), quotas::forms(app));
    let cells = usize::from(area.width);
    let width = |parts: &[Part]| parts.iter().map(|(row, _)| row.width() + GAP).sum::<usize>();
    let free = |tabs: &[Part]| (cells + GAP).saturating_sub(width(tabs) + width(&counts) + GAP);
    let shortest = quotas.last().map_or(0, Row::width);
    let choices = [Tabs::WithNotes, Tabs::Plain, Tabs::WithoutName].map(|form| tabs(app, form));
    let fitting = [wanted, shortest, 0]
        .into_iter()
        .find_map(|room| choices.iter().find(|tabs| free(tabs) > room))
        .cloned();
    let left = fitting.unwrap_or_else(|| tabs(app, Tabs::OpenOnly));
    let quota = quotas.into_iter().find(|row| row.width() < free(&left));
    let right: Vec<Part> =
        counts.iter().cloned().chain(quota.map(|row| (row, Some(Target::Action(Action::Usage))))).collect();
    let gap = Row::blank((cells + GAP).saturating_sub(width(&left) + width(&right)));
    let mut row = Row::default();
    for (index, (part, target)) in left.iter().chain(&right).cloned().enumerate() {
        row = if index == left.len() { row.then(gap.clone()) } else { row };
        target
            .into_iter()
            .for_each(|target| canvas.targets.add_span(area, row.width(), part.width(), target));
        row = row.then(part).gap(GAP);
    }
    canvas.row(area, &row);
}

fn tabs(app: &App, form: Tabs) -> Vec<Part> {
    let open = [UiLayer::Instructions, UiLayer::History].into_iter().find(|layer| app.layers.has(*layer));
    let open = open.unwrap_or(UiLayer::Sessions);
    let is_over = app.list.snapshot.sessions.iter().any(|session| session.is_over_budget);
    let tab = |(layer, name): (UiLayer, &str)| {
        let row = match layer == open {
            true => {
                Row::of(format!(" {name} "), TextStyle { role: Role::Accent, modifier: Modifier::REVERSED })
            }
            false if form == Tabs::OpenOnly => return None,
            false if layer == UiLayer::Instructions && is_over && form == Tabs::WithNotes => {
                Row::of(name, Role::Muted).text(" over budget", Role::Attention)
            }
            false => Row::of(name, Role::Muted),
        };
        Some((row, Some(Target::Screen(layer))))
    };
    let name = match app.data {
        Data::Real => (form < Tabs::WithoutName).then(|| Row::of("ostler", Role::Strong)),
        _ if form < Tabs::WithoutName => Some(Row::of("ostler", Role::Strong).text(" demo", Role::Muted)),
        _ => Some(Row::of("demo", Role::Muted)),
    };
    let screens = [
        (UiLayer::Sessions, "Sessions"),
        (UiLayer::Instructions, "Instructions"),
        (UiLayer::History, "History"),
    ];
    name.map(|name| (name, None)).into_iter().chain(screens.into_iter().filter_map(tab)).collect()
}

fn counts(app: &App) -> Vec<Part> {
    let snapshot = &app.list.snapshot;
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
    let to_inbox = match app.layers.top() {
        UiLayer::Sessions => Target::Action(Action::NextWaiting),
        _ => Target::Screen(UiLayer::Sessions),
    };
    let problems =
        problems.map(|text| (Row::of(text, Role::Failure), Some(Target::Action(Action::Problems))));
    problems.into_iter().chain(needs.map(|row| (row, Some(to_inbox)))).collect()
}
