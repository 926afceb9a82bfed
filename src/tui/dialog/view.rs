//! Draws the open dialog.

use ratatui::layout::Rect;

use super::state::{Choice, Dialog, InputKind, Menu};
use crate::config::theme::Role;
use crate::text::escape::visible;
use crate::tui::app::App;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Row, Target, split, title_rule, to_u16};

const MIN_TEXT_ROWS: usize = 3;
/// The most rows that are given to typed text or to choices.
const MAX_ROWS: usize = 10;

fn heading(menu: &Menu, cells: usize) -> Vec<Row> {
    let bullet = Row::of("  • ", Role::Muted);
    let lines = menu.lines.iter().flat_map(|line| Row::of(visible(line), Role::Base).hanging(&bullet, cells));
    [title_rule(&menu.title, cells)].into_iter().chain(lines).collect()
}

pub fn height(app: &App, cells: usize) -> usize {
    match app.layers.get() {
        None => 0,
        Some(Dialog::Form) => usize::MAX,
        Some(Dialog::Menu(menu)) => heading(menu, cells).len() + menu.choices.len().min(MAX_ROWS),
        Some(Dialog::Input(input)) => match input.kind {
            InputKind::Line(_) => 1 + input.field.height(cells).min(MAX_ROWS),
            _ => 1 + input.field.height(cells).clamp(MIN_TEXT_ROWS, MAX_ROWS),
        },
    }
}

pub fn lay_out(app: &mut App, area: Rect) {
    let is_covered = app.layers.top() > UiLayer::Dialog;
    match app.layers.get_mut() {
        None => {}
        Some(Dialog::Menu(menu)) => {
            menu.is_read |= !is_covered && heading(menu, area.width.into()).len() <= area.height.into()
        }
        Some(Dialog::Input(input)) => input.field.lay_out(split(area, 1).1),
        Some(Dialog::Form) => app.lay_out_form(area),
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    match app.layers.get() {
        None => {}
        Some(Dialog::Menu(menu)) => {
            let heading = heading(menu, area.width.into());
            canvas.rows(area, &heading);
            choices(&menu.choices, menu.cursor, canvas, split(area, to_u16(heading.len())).1);
        }
        Some(Dialog::Input(input)) => {
            canvas.row(area, &title_rule(&input.title, area.width.into()));
            input.field.draw(split(area, 1).1, canvas.buffer);
        }
        Some(Dialog::Form) => app.draw_form(canvas, area),
    }
}

fn choices(choices: &[Choice], cursor: usize, canvas: &mut Canvas<'_>, mut area: Rect) {
    let height = usize::from(area.height);
    for (index, choice) in choices.iter().enumerate().skip((cursor + 1).saturating_sub(height)).take(height) {
        let (mark, role) = if index == cursor { ("❯ ", Role::Accent) } else { ("  ", Role::Base) };
        let label =
            Row::of(mark, Role::Accent).text(format!("{} ", index + 1), Role::Key).text(&choice.label, role);
        let row = label.clipped(area.width.into());
        canvas.item(&mut area, &[row], false, Some(Target::Choice(index)));
    }
}
