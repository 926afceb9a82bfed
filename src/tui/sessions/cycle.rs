//! The Cycle view: the control chart, the scenarios, and the results for each model.

use crate::config::theme::Role;
use crate::domain::cycle::control_chart::{ControlLimits, moving_ranges};
use crate::domain::cycle::{Cycle, ModelRecord, Scenario, ScenarioOutcome};
use crate::text::units::count;
use crate::tui::widgets::document::Link;
use crate::tui::widgets::{Row, Text};

const AXIS: usize = 16;

pub fn lines(cycle: &Cycle) -> Vec<String> {
    render(cycle, true, 100).rows.iter().map(Row::plain).collect()
}

fn time(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..100 => format!("{seconds:.1}s"),
        whole => format!("{}m{:02}s", whole / 60, whole % 60),
    }
}

/// Plots the latest points that fit, over lines at the named `levels`. A point's flag means that it is beyond a limit.
fn plot(points: &[Option<(f64, bool)>], levels: &[(&str, f64)], height: usize, cells: usize) -> Vec<Row> {
    let width = cells.saturating_sub(AXIS + 1).max(1);
    let (points, pitch) =
        (&points[points.len().saturating_sub(width)..], (width / points.len().max(1)).clamp(1, 4));
    let values =
        || points.iter().flatten().map(|(value, _)| *value).chain(levels.iter().map(|(_, level)| *level));
    let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max));
    let line_of =
        |value: f64| ((value - low) / (high - low).max(f64::EPSILON) * (height - 1) as f64).round() as usize;
    let row = |line: usize| {
        let level = levels.iter().find(|(_, level)| line_of(*level) == line);
        let (label, background) = level.map_or((String::new(), " "), |(name, level)| {
            (format!("{name} {}", time(*level)), if *name == "mean" { "·" } else { "─" })
        });
        points.iter().fold(Row::of(format!("{label:>0$} │", AXIS - 2), Role::Muted), |row, point| {
            let row = row.text(background.repeat(pitch - 1), Role::Faint);
            match point.filter(|(value, _)| line_of(*value) == line) {
                Some((_, true)) => row.text("◆", Role::Attention),
                Some((_, false)) => row.text("●", Role::Base),
                None => row.text(background, Role::Faint),
            }
        })
    };
    (0..height).rev().map(row).collect()
}

fn add_charts(text: &mut Text, times: &[f64], limits: &ControlLimits, cells: usize) {
    let points: Vec<_> = times.iter().map(|time| Some((*time, limits.excludes(*time)))).collect();
    let levels = [("upper", limits.upper), ("mean", limits.mean), ("lower", limits.lower)];
    text.add_stop(plot(&points, &levels, 7, cells), None);
    text.section("Moving range", false, "");
    let ranges = moving_ranges(times).into_iter().map(|range| Some((range, limits.excludes_range(range))));
    let points: Vec<_> = [None].into_iter().chain(ranges).collect();
    let levels = [("upper", limits.range_upper), ("mean", limits.range_mean), ("lower", 0.0)];
    text.add_stop(plot(&points, &levels, 4, cells), None);
}

fn scenario_row(scenario: &Scenario, is_beyond: bool, cells: usize) -> Row {
    let (mark, role) = match scenario.outcome {
        _ if is_beyond => ("◆", Role::Attention),
        ScenarioOutcome::Green => ("●", Role::Success),
        ScenarioOutcome::AlreadyGreen => ("○", Role::Muted),
        ScenarioOutcome::Interrupted => ("◐", Role::Working),
        ScenarioOutcome::InvalidRed | ScenarioOutcome::Failed | ScenarioOutcome::OffLimits => {
            ("✗", Role::Failure)
        }
    };
    let attempts =
        if scenario.attempts > 1 { count(scenario.attempts as usize, "attempt") } else { String::new() };
    Row::default()
        .cell(format!("{mark} {}", scenario.outcome.name()), 16, role)
        .text(&scenario.name, Role::Base)
        .spread(Row::of(format!(" {attempts} {:>7}", time(scenario.seconds)), Role::Muted), cells)
}

fn record_row(name: &str, figures: [String; 6], role: Role, cells: usize) -> Row {
    Row::of(name, role).spread(Row::of(figures.map(|figure| format!("{figure:>9}")).concat(), role), cells)
}

fn figures(record: &ModelRecord) -> [String; 6] {
    let known = |figure: Option<String>| figure.unwrap_or_else(|| "-".to_owned());
    [
        record.runs.to_string(),
        record.greens.to_string(),
        record.stops.to_string(),
        known(record.mean_attempts.map(|mean| format!("{mean:.1}"))),
        known(record.mean_seconds.map(time)),
        known(record.upper_limit.map(time)),
    ]
}

/// If `is_printed`, the attempts are shown with an `ostler show` command, since printed text has no links.
pub fn render(cycle: &Cycle, is_printed: bool, cells: usize) -> Text {
    let (mut text, run) = (Text::default(), &cycle.run);
    let link = |id: Option<&String>| id.cloned().map(Link::Transcript);
    text.section(
        "Time per scenario",
        cycle.limits.is_none(),
        "the chart needs two scenarios that an agent made green",
    );
    if let Some(limits) = &cycle.limits {
        add_charts(&mut text, &run.times(), limits, cells);
    }
    text.section("Beyond the limits", run.beyond().is_empty(), "");
    for scenario in run.beyond() {
        text.add_stop(vec![scenario_row(scenario, true, cells)], link(scenario.sessions.last()));
        for (number, id) in (1..).zip(&scenario.sessions) {
            let line = format!("    attempt {number}: {}{id}", if is_printed { "ostler show " } else { "" });
            text.add_stop(vec![Row::of(line, Role::Muted).clipped(cells)], link(Some(id)));
        }
    }
    let heading = format!("Scenarios, {} of {} green", run.done(), run.total);
    text.section(&heading, run.scenarios.is_empty(), "none reached");
    for scenario in &run.scenarios {
        let row = scenario_row(scenario, cycle.beyond_limits.contains(&scenario.name), cells);
        text.add_stop(vec![row], link(scenario.sessions.last()));
        for refactor in run.refactors.iter().filter(|refactor| refactor.after == scenario.name) {
            let reverted =
                refactor.taken_back.as_ref().map(|why| format!("refactor reverted, because {why}"));
            let row = Row::of(reverted.as_deref().unwrap_or("refactor kept"), Role::Muted);
            text.add_stop(row.hanging(&Row::blank(2), cells), link(refactor.session.as_ref()));
        }
    }
    text.section("BY MODEL, over all runs", cycle.models.is_empty(), "");
    if !cycle.models.is_empty() {
        let names = ["runs", "green", "stopped", "attempts", "mean", "upper"].map(str::to_owned);
        let records =
            cycle.models.iter().map(|record| record_row(&record.model, figures(record), Role::Base, cells));
        text.add_stop([record_row("", names, Role::Muted, cells)].into_iter().chain(records).collect(), None);
    }
    text
}
