//! Draws the open dialog.

use ratatui::layout::Rect;

use super::state::{Dialog, Menu};
use crate::config::theme::Role;
use crate::text::escape::visible;
use crate::tui::app::App;
use crate::tui::lifecycle;
use crate::tui::widgets::{Canvas, Learned, Row, Target, narrow, split, title_rule};

/// The minimum and maximum height of a text box.
const FIELD_ROWS: (usize, usize) = (3, 10);

/// Returns the menu's heading rows, and one row for each choice.
fn menu(menu: &Menu, cells: usize) -> (Vec<Row>, Vec<Row>) {
    let lines = menu
        .lines
        .iter()
        .flat_map(|line| Row::of(visible(line), Role::Base).hanging(&Row::of("  • ", Role::Muted), cells));
    let choice = |(index, (label, _)): (usize, &(String, _))| {
        let (cursor, role) = if index == menu.cursor { ("❯ ", Role::Accent) } else { ("  ", Role::Base) };
        Row::of(cursor, Role::Accent)
            .text(format!("{} ", index + 1), Role::Key)
            .text(label, role)
            .clipped(cells)
    };
    let heading = [title_rule(&menu.title, cells)].into_iter().chain(lines).collect();
    (heading, menu.choices.iter().enumerate().map(choice).collect())
}

pub fn height(app: &App, cells: usize) -> usize {
    match app.layers.get() {
        None => 0,
        Some(Dialog::Writing(writing)) => 1 + writing.field.height(cells).clamp(FIELD_ROWS.0, FIELD_ROWS.1),
        Some(Dialog::Line { field, .. }) => 1 + field.height(cells).min(FIELD_ROWS.1),
        Some(Dialog::Picker(_)) => 2 + FIELD_ROWS.1,
        Some(Dialog::Menu(open)) => menu(open, cells).0.len() + open.choices.len().min(FIELD_ROWS.1),
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let cells = usize::from(area.width);
    match app.layers.get() {
        None => {}
        Some(Dialog::Picker(picker)) => lifecycle::view::draw(app, picker, canvas, area),
        Some(Dialog::Writing(writing)) => {
            canvas.row(area, &title_rule(&writing.title, cells));
            writing.field.draw(split(area, 1).1, canvas.buffer);
        }
        Some(Dialog::Line { title: text, field, .. }) => {
            canvas.row(area, &title_rule(text, cells));
            field.draw(split(area, 1).1, canvas.buffer);
        }
        Some(Dialog::Menu(open)) => {
            let (heading, choices) = menu(open, cells);
            canvas.rows(area, &heading);
            if heading.len() <= usize::from(area.height) {
                canvas.learned.push(Learned::MenuShown);
            }
            let mut rest = split(area, narrow(heading.len())).1;
            let hidden = (open.cursor + 1).saturating_sub(rest.height.into());
            for (index, row) in choices.into_iter().enumerate().skip(hidden) {
                canvas.item(&mut rest, &[row], false, Some(Target::Choice(index)));
            }
        }
    }
}
