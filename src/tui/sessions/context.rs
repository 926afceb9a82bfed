//! The Context view: usage over time, the time until compaction, the largest tool results and the handoff note.

use chrono::TimeDelta;

use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::domain::session::context::Context;
use crate::domain::session::context_history::{Sample, Trace};
use crate::domain::session::detail::Detail;
use crate::text::units::{count, elapsed, thousands, tilde};
use crate::tui::widgets::{Row, Text, markdown, symbols};

const HEIGHT: u64 = 5;
const LEVELS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const AXIS: usize = 7;

pub fn render(detail: &Detail, session: &Session, ui: &UiConfig, cells: usize) -> Text {
    let (trace, context) = (&detail.trace, &session.context);
    if trace.samples.is_empty() {
        return Text::note("The model has not replied yet, so there is no token count.", cells);
    }
    let outlook = match context.compacts_at.map(|limit| trace.time_to(limit).map(elapsed)) {
        None => "The session never compacts by itself.",
        Some(None) => "There is too little recent work to estimate the next compaction.",
        Some(Some(left)) => &format!("At the recent rate, the session compacts after ~{left} more of work."),
    };
    let mut rows =
        if session.process.is_some() { Row::of(outlook, Role::Base).wrapped(cells) } else { Vec::new() };
    rows.extend(chart(trace, context, cells));
    if !trace.largest_results.is_empty() {
        let line = |left: &str, right: &str, role| Row::of(left, role).spread(Row::of(right, role), cells);
        rows.extend([Row::default(), line("Largest results in the context", "Tokens", Role::Muted)]);
        for (tokens, label) in &trace.largest_results {
            rows.push(line(label, &format!("  ~{}", thousands(*tokens)), Role::Base));
        }
    }
    rows.push(Row::default());
    match session.progress.as_ref().and_then(|progress| progress.handoff.as_ref()).zip(detail.note.as_ref()) {
        None => rows.push(Row::of("No handoff note yet.", Role::Muted)),
        Some((handoff, note)) => {
            let compactions = match handoff.compactions_since {
                0 => String::new(),
                since => format!(" and {}", count(since as usize, "compaction")),
            };
            let (tokens, file) = (thousands(handoff.tokens_old), tilde(&handoff.file, &ui.user_home));
            let heading = format!("Handoff note · {tokens} tokens{compactions} old · {file}");
            rows.extend(Row::of(heading, Role::Muted).wrapped(cells));
            rows.extend(match note {
                Ok(note) => markdown::render(note, cells),
                Err(reason) => Row::of(reason, Role::Failure).wrapped(cells),
            });
        }
    }
    Text { rows, ..Text::default() }
}

/// Charts context use. The x axis is time spent working, and the top is the level at which the session compacts.
fn chart(trace: &Trace, context: &Context, cells: usize) -> Vec<Row> {
    let (samples, width) = (&trace.samples, cells.saturating_sub(AXIS).max(2));
    // A host's samples may be in any order and of any size.
    let since_start = |sample: &Sample| sample.worked.checked_sub(&samples[0].worked).unwrap_or_default();
    let span = samples.iter().map(since_start).max().unwrap_or_default();
    let limit = context.compacts_at.unwrap_or(context.window).max(1);
    let top = samples.iter().map(|sample| sample.used).fold(limit, u64::max);
    let mut columns: Vec<Option<(u64, u64, bool)>> = vec![None; width];
    for (index, sample) in samples.iter().enumerate() {
        let share = if span > TimeDelta::zero() {
            since_start(sample).as_seconds_f64() / span.as_seconds_f64()
        } else {
            index as f64 / samples.len() as f64
        };
        let column = columns[(share * (width - 1) as f64) as usize].get_or_insert((0, 0, false));
        *column = (column.0.max(sample.used), sample.used, column.2 || sample.follows_compaction);
    }
    // Each column shows its peak. A column without samples repeats the last count before it.
    let filled = columns.iter().scan(0, |level, column| {
        let (peak, last, is_marked) = column.unwrap_or((*level, *level, false));
        *level = last;
        Some((peak.saturating_mul(HEIGHT * 8).div_ceil(top), is_marked))
    });
    let filled: Vec<(u64, bool)> = filled.collect();
    let row = |line: u64| {
        let label = if line == HEIGHT - 1 { symbols::in_thousands(top) } else { String::new() };
        let bars = filled.iter().map(|(eighths, _)| LEVELS[eighths.saturating_sub(line * 8).min(8) as usize]);
        Row::of(format!("{label:>5} │"), Role::Muted).text(bars.collect::<String>(), Role::Meter)
    };
    let axis: String = filled.iter().map(|(_, is_marked)| if *is_marked { '↑' } else { '─' }).collect();
    let legend =
        format!("{} of work{}", elapsed(span), if axis.contains('↑') { " · ↑ is a compaction" } else { "" });
    let below = [Row::of(format!("    0 └{axis}"), Role::Muted), Row::blank(AXIS).text(legend, Role::Muted)];
    (0..HEIGHT).rev().map(row).chain(below).collect()
}
