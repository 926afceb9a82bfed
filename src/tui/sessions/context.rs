//! The Context view: usage over time, the time until compaction, the largest tool results and the handoff note.

use chrono::TimeDelta;

use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::domain::session::context::Context;
use crate::domain::session::detail::Detail;
use crate::domain::session::trace::Trace;
use crate::text::units::{count, elapsed, thousands, tilde};
use crate::tui::widgets::{Row, Text, markdown};

const HEIGHT: u64 = 5;
const LEVELS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const AXIS: usize = 7;

pub fn render(detail: &Detail, session: &Session, ui: &UiConfig, cells: usize) -> Text {
    let (trace, context) = (&detail.trace, &session.context);
    if trace.samples.is_empty() {
        return Text::note("The model has not replied yet, so there is no count.", cells);
    }
    let outlook = match context.compacts_at.map(|limit| trace.time_to(limit)) {
        _ if session.process.is_none() => None,
        None => Some("The session never compacts by itself.".to_owned()),
        Some(None) => Some(
            "Too little work since the start or the last compaction to tell when the next will be."
                .to_owned(),
        ),
        Some(Some(left)) => {
            Some(format!("At its recent pace, it compacts after ~{} more of work.", elapsed(left)))
        }
    };
    let mut rows: Vec<Row> =
        outlook.iter().flat_map(|text| Row::of(text, Role::Base).wrapped(cells)).collect();
    rows.extend(chart(trace, context, cells));
    if !trace.largest_results.is_empty() {
        rows.extend([
            Row::default(),
            Row::of("LARGEST RESULTS IN THE CONTEXT", Role::Muted)
                .spread(Row::of("TOKENS", Role::Muted), cells),
        ]);
        rows.extend(trace.largest_results.iter().map(|(tokens, label)| {
            Row::of(label, Role::Base)
                .spread(Row::of(format!("  ~{}", thousands(*tokens)), Role::Base), cells)
        }));
    }
    rows.push(Row::default());
    match session.progress.as_ref().and_then(|progress| progress.handoff.as_ref()).zip(detail.note.as_ref()) {
        None => rows.push(Row::of("No handoff note yet.", Role::Muted)),
        Some((handoff, note)) => {
            let crossed = Some(handoff.compactions_since as usize)
                .filter(|since| *since > 0)
                .map(|since| format!(" and {}", count(since, "compaction")))
                .unwrap_or_default();
            let age = format!(
                "HANDOFF · {} tokens{crossed} old · {}",
                thousands(handoff.tokens_old),
                tilde(&handoff.file, &ui.user_home)
            );
            rows.extend(Row::of(age, Role::Muted).wrapped(cells));
            rows.extend(note.as_ref().map_or_else(
                |reason| Row::of(reason, Role::Failure).wrapped(cells),
                |note| markdown::render(note, cells),
            ));
        }
    }
    Text { rows, ..Text::default() }
}

/// Charts context use. The x axis is time spent working, and the top is the level at which the session compacts.
fn chart(trace: &Trace, context: &Context, cells: usize) -> Vec<Row> {
    let (samples, width) = (&trace.samples, cells.saturating_sub(AXIS).max(2));
    let (start, span) = (samples[0].worked, samples[samples.len() - 1].worked - samples[0].worked);
    let top = samples
        .iter()
        .map(|sample| sample.used)
        .chain([context.compacts_at.unwrap_or(context.window), 1])
        .max()
        .unwrap_or(1);
    let mut columns: Vec<Option<(u64, u64, bool)>> = vec![None; width];
    for (index, sample) in samples.iter().enumerate() {
        let share = if span > TimeDelta::zero() {
            (sample.worked - start).as_seconds_f64() / span.as_seconds_f64()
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
        Some(((peak * HEIGHT * 8).div_ceil(top), is_marked))
    });
    let filled: Vec<(u64, bool)> = filled.collect();
    let row = |line: u64| {
        let label = if line == HEIGHT - 1 { format!("{}k", (top + 500) / 1000) } else { String::new() };
        let bars: String = filled
            .iter()
            .map(|(eighths, _)| LEVELS[eighths.saturating_sub(line * 8).min(8) as usize])
            .collect();
        Row::of(format!("{label:>5} │"), Role::Muted).text(bars, Role::Meter)
    };
    let axis: String = filled.iter().map(|(_, is_marked)| if *is_marked { '↑' } else { '─' }).collect();
    let legend =
        format!("{} of work{}", elapsed(span), if axis.contains('↑') { " · ↑ is a compaction" } else { "" });
    (0..HEIGHT)
        .rev()
        .map(row)
        .chain([
            Row::of(format!("    0 └{axis}"), Role::Muted),
            Row::default().gap(AXIS).text(legend, Role::Muted),
        ])
        .collect()
}
