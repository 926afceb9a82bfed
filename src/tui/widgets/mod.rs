//! The parts that several features draw with, and helpers that divide the screen.

mod canvas;
pub mod code;
mod division;
pub mod document;
mod field;
pub mod findings;
pub mod markdown;
pub mod meter;
mod panel;
mod row;
mod scroll;
pub mod symbols;
mod text;
pub mod verbatim;

pub use canvas::{Canvas, Target, Targets};
pub use division::Division;
pub use field::Field;
pub use panel::Panel;
pub use row::{Row, TextStyle};
pub use scroll::Scroll;
pub use text::Text;

use ratatui::layout::Rect;

use crate::config::theme::Role;

/// At this width or more, the detail pane is drawn beside the list.
pub const SIDE_BY_SIDE: u16 = 150;

/// The first `rows` of `area`, and the rest.
pub fn split(area: Rect, rows: u16) -> (Rect, Rect) {
    let rows = rows.min(area.height);
    (Rect { height: rows, ..area }, Rect { y: area.y + rows, height: area.height - rows, ..area })
}

/// The first `width` columns of `area`, the column after them for a divider, and the rest.
pub fn divided(area: Rect, width: u16) -> [Rect; 3] {
    let right = Rect { x: area.x + width + 1, width: area.width - width - 1, ..area };
    [Rect { width, ..area }, Rect { x: area.x + width, width: 1, ..area }, right]
}

/// `area` without its first and last columns.
pub fn inset(area: Rect) -> Rect {
    Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area }
}

/// Saturates at `u16::MAX`.
pub fn to_u16(cells: usize) -> u16 {
    cells.try_into().unwrap_or(u16::MAX)
}

/// The first of `choices` that fits, or else the last one cut short.
pub fn fitting(choices: impl IntoIterator<Item = Row>, cells: usize) -> Row {
    let mut last = Row::default();
    for choice in choices {
        last = choice;
        if last.width() <= cells {
            break;
        }
    }
    last.clipped(cells)
}

pub fn key_hint(keys: &str, meaning: &str) -> Row {
    Row::of(keys, Role::Key).gap(1).text(meaning, Role::Muted)
}

pub fn title_rule(text: &str, cells: usize) -> Row {
    let title = Row::of("─ ", Role::Faint).text(text, Role::Strong).gap(1).clipped(cells);
    let rest = cells - title.width();
    title.text("─".repeat(rest), Role::Faint)
}
