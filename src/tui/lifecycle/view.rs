//! Draws the repository picker.

use ratatui::layout::Rect;

use super::state::Picker;
use crate::config::theme::Role;
use crate::text::units::tilde;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Learned, Row, split, title_rule};

pub fn draw(app: &App, picker: &Picker, canvas: &mut Canvas<'_>, area: Rect) {
    let (found, (line, list)) = (app.repositories(picker.field.text()), split(split(area, 1).1, 1));
    canvas.row(area, &title_rule("Start a session in which repository?", area.width.into()));
    picker.field.draw(line, canvas.buffer);
    let (cursor, height) = (picker.cursor.min(found.len().saturating_sub(1)), usize::from(list.height));
    canvas.learned.push(Learned::PickerCursor(cursor));
    let rows =
        found.iter().enumerate().skip((cursor + 1).saturating_sub(height)).take(height).map(|(at, path)| {
            let (mark, role) = if at == cursor { ("❯ ", Role::Accent) } else { ("  ", Role::Base) };
            Row::of(mark, Role::Accent).text(tilde(path, &app.ui.user_home), role)
        });
    let none = "None matches. Type a path that starts with / or ~/, or set `roots` in config.";
    canvas.rows(list, &rows.chain(found.is_empty().then(|| Row::of(none, Role::Muted))).collect::<Vec<_>>());
}
