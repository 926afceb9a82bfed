//! Draws the list of warnings.

use std::ops::Range;

use ratatui::layout::Rect;

use crate::config::UiConfig;
use crate::config::theme::Role;
use crate::instructions::stack::Stack;
use crate::instructions::warnings::Warning;
use crate::text::units::tilde;
use crate::tui::instructions::state::InstructionsScreen;
use crate::tui::instructions::warning_list::Finding;
use crate::tui::widgets::{Canvas, Row, Target};

pub fn lay_out(screen: &mut InstructionsScreen, ui: &UiConfig, area: Rect) {
    let cells = usize::from(area.width).saturating_sub(2);
    let Some(view) = &screen.stack_view else { return };
    let list = &mut screen.warnings;
    let rows = screen.laid_out.take().filter(|(width, _)| *width == cells).map(|(_, rows)| rows);
    let rows = rows.unwrap_or_else(|| {
        let (rows, ranges) = self::rows(&view.stack, ui, cells);
        (list.rows, list.is_revealed) = (ranges, false);
        rows
    });
    list.cursor = list.cursor.min(list.rows.len().saturating_sub(1));
    let shown = screen.scroll.window(rows.len(), area.height.into());
    let is_shown = |own: &Range<usize>| own.start < shown.end && own.end > shown.start;
    match list.rows.get(list.cursor) {
        // The row before is shown too, as it may name the file.
        Some(own) if !list.is_revealed => screen.scroll.seek(&(own.start - 1..own.end), area.height.into()),
        Some(own) if !is_shown(own) => {
            list.cursor = list.rows.iter().position(is_shown).unwrap_or(list.cursor)
        }
        _ => {}
    }
    (list.is_revealed, screen.laid_out) = (true, Some((cells, rows)));
}

pub fn draw(screen: &InstructionsScreen, canvas: &mut Canvas<'_>, area: Rect) {
    let Some((_, rows)) = &screen.laid_out else { return };
    let mut rest = area;
    for at in screen.scroll.shown() {
        let finding = screen.warnings.rows.iter().position(|own| own.contains(&at));
        let row = Row::blank(1).then(rows[at].clone());
        canvas.item(&mut rest, &[row], finding == Some(screen.warnings.cursor), finding.map(Target::Row));
    }
}

/// The list's rows, and which of them each finding has.
fn rows(stack: &Stack, ui: &UiConfig, cells: usize) -> (Vec<Row>, Vec<Range<usize>>) {
    let (all, mut rows, mut ranges) = (Finding::all(stack), Vec::new(), Vec::new());
    for group in all.chunk_by(|one, other| one.path() == other.path()) {
        rows.extend((!rows.is_empty()).then(Row::default));
        rows.extend(Row::of(tilde(group[0].path(), &ui.user_home), Role::Strong).wrapped(cells));
        for one in group {
            let start = rows.len();
            rows.extend(finding(*one, cells));
            ranges.push(start..rows.len());
        }
    }
    rows.extend(all.is_empty().then(|| Row::of("No warnings are left.", Role::Muted)));
    (rows, ranges)
}

pub fn finding(finding: Finding<'_>, cells: usize) -> Vec<Row> {
    match finding {
        Finding::Problem(problem) => Row::of(format!("The file {}", problem.message), Role::Base)
            .hanging(&Row::of("✗ ", Role::Failure), cells),
        Finding::Warning(Warning { line, message, hint, .. }) => {
            let lead = if *hint { Row::of("· ", Role::Muted) } else { Row::of("! ", Role::Attention) };
            let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            Row::of(place, Role::Muted).text(message, Role::Base).hanging(&lead, cells)
        }
    }
}
