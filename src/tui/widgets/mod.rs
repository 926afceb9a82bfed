//! The parts that several features draw with, and helpers that divide the screen.

mod field;
mod frame;
pub mod markdown;
pub mod meter;
pub mod page;
mod row;
mod scroll;
pub mod symbols;
mod text;
pub mod verbatim;

pub use field::Field;
pub use frame::{Learned, Target, Targets};
pub use row::{Canvas, Row, TextStyle};
pub use scroll::Scroll;
pub use text::Text;

use std::ops::Range;

use ratatui::layout::Rect;

use crate::config::theme::Role;

/// At this width or more, the detail pane is drawn beside the list.
pub const SIDE_BY_SIDE: u16 = 150;

/// Returns the range of items to show in `room` rows with the cursor visible, and arrows that count the hidden ones.
pub fn window(top: usize, count: usize, room: usize, cursor: Option<usize>) -> (Range<usize>, Row) {
    let room = room.max(1);
    let top = top.min(count.saturating_sub(room));
    let top = cursor.map_or(top, |cursor| top.clamp((cursor + 1).saturating_sub(room), cursor));
    let shown = top..count.min(top + room);
    let hidden = [("↑", shown.start), ("↓", count - shown.end)].into_iter().filter(|(_, hidden)| *hidden > 0);
    let arrows = hidden.map(|(arrow, hidden)| format!(" {arrow}{hidden}"));
    (shown, arrows.fold(Row::default(), |row, arrow| row.text(arrow, Role::Base)))
}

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

pub fn narrow(cells: usize) -> u16 {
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

/// Draws the visible part of `rows`, with a scroll bar in the last column of `area`. Returns the position used.
pub fn scrolled(canvas: &mut Canvas<'_>, area: Rect, rows: &[Row], mut scroll: Scroll) -> Scroll {
    canvas.rows(inset(area), &rows[scroll.window(rows.len(), area.height.into())]);
    let thumb = scroll.thumb();
    let track =
        Rect { x: area.right() - 1, y: area.y + narrow(thumb.start), width: 1, height: narrow(thumb.len()) };
    canvas.rows(track, std::iter::repeat_n(&Row::of("┃", Role::Faint), thumb.len()));
    scroll
}

pub fn title_rule(text: &str, cells: usize) -> Row {
    let title = Row::of("─ ", Role::Faint).text(text, Role::Strong).gap(1).clipped(cells);
    let rest = cells - title.width();
    title.text("─".repeat(rest), Role::Faint)
}
