//! Draws the open dialog.

use ratatui::layout::Rect;

use super::state::{Choice, Dialog, InputKind, Menu};
use crate::config::theme::Role;
use crate::text::escape::visible;
use crate::tui::app::App;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::{Canvas, Row, Target, narrow, split, title_rule};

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
        Some(Dialog::Menu(menu)) => heading(menu, cells).len() + menu.choices.len().min(MAX_ROWS),
        Some(Dialog::Input(input)) => match input.kind {
            InputKind::Line(_) => 1 + input.field.height(cells).min(MAX_ROWS),
            InputKind::Picker { .. } => 2 + MAX_ROWS,
            _ => 1 + input.field.height(cells).clamp(MIN_TEXT_ROWS, MAX_ROWS),
        },
    }
}

/// The area of the typed text, and below it that of a picker's matches.
fn input_areas(kind: &InputKind, area: Rect) -> (Rect, Rect) {
    split(split(area, 1).1, if matches!(kind, InputKind::Picker { .. }) { 1 } else { u16::MAX })
}

/// Returns the picker's matches, if a picker is open.
pub fn lay_out(app: &mut App, area: Rect) -> Vec<Choice> {
    let found = match (app.layers.get(), app.input_kind()) {
        (Some(Dialog::Input(input)), Some(InputKind::Picker { matches, .. })) => {
            matches(app, input.field.text())
        }
        _ => Vec::new(),
    };
    let is_covered = app.layers.top() > UiLayer::Dialog;
    match app.layers.get_mut() {
        None => {}
        Some(Dialog::Menu(menu)) => {
            menu.is_read |= !is_covered && heading(menu, area.width.into()).len() <= area.height.into()
        }
        Some(Dialog::Input(input)) => {
            input.field.lay_out(input_areas(&input.kind, area).0);
            if let InputKind::Picker { cursor, .. } = &mut input.kind {
                *cursor = found.len().saturating_sub(1).min(*cursor);
            }
        }
    }
    found
}

pub fn draw(app: &App, matches: &[Choice], canvas: &mut Canvas<'_>, area: Rect) {
    match app.layers.get() {
        None => {}
        Some(Dialog::Menu(menu)) => {
            let heading = heading(menu, area.width.into());
            canvas.rows(area, &heading);
            choices(&menu.choices, menu.cursor, true, canvas, split(area, narrow(heading.len())).1);
        }
        Some(Dialog::Input(input)) => {
            let (text, list) = input_areas(&input.kind, area);
            canvas.row(area, &title_rule(&input.title, area.width.into()));
            input.field.draw(text, canvas.buffer);
            match input.kind {
                InputKind::Picker { if_empty, .. } if matches.is_empty() => {
                    canvas.row(list, &Row::of(if_empty, Role::Muted))
                }
                InputKind::Picker { cursor, .. } => choices(matches, cursor, false, canvas, list),
                _ => {}
            }
        }
    }
}

fn choices(choices: &[Choice], cursor: usize, is_menu: bool, canvas: &mut Canvas<'_>, mut area: Rect) {
    let height = usize::from(area.height);
    for (index, choice) in choices.iter().enumerate().skip((cursor + 1).saturating_sub(height)).take(height) {
        let (mark, role) = if index == cursor { ("❯ ", Role::Accent) } else { ("  ", Role::Base) };
        let key = if is_menu { format!("{} ", index + 1) } else { String::new() };
        let label = Row::of(mark, Role::Accent).text(key, Role::Key).text(&choice.label, role);
        let row = label.clipped(area.width.into());
        canvas.item(&mut area, &[row], false, is_menu.then_some(Target::Choice(index)));
    }
}
