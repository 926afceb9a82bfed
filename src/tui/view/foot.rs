//! The area above the key bar: the open dialog, and notices such as the outcome of the last command.

use ratatui::layout::Rect;

use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::text::escape::visible;
use crate::text::units::count;
use crate::tui::app::App;
use crate::tui::dialog::state::{Dialog, Menu};
use crate::tui::history::recap;
use crate::tui::layer::Layer;
use crate::tui::lifecycle;
use crate::tui::widgets::{Canvas, Learned, Row, Target, inset, narrow, split, title_rule};

/// The minimum and maximum height of a text box.
const FIELD_ROWS: (usize, usize) = (3, 10);

fn notice(app: &App, cells: usize) -> Vec<Row> {
    let rows = app.notice.iter().flat_map(|notice| {
        let lead =
            if notice.is_error { Row::of("✗ ", Role::Failure) } else { Row::of("• ", Role::Success) };
        Row::of(&notice.text, Role::Base).hanging(&lead, cells)
    });
    let offer = |text: String, action, does: &str| {
        let key = Row::of(format!(" {}", app.keymap.label(action)?), Role::Key)
            .text(format!(" {does}"), Role::Muted);
        Some(Row::of(text, Role::Attention).spread(key, cells))
    };
    let lost = &app.list.snapshot.lost;
    let ended = format!("A crash or a reboot ended {}", count(lost.len(), "session"));
    let standing = [
        app.recap().and_then(|(recap, until)| offer(recap::line(recap, until), Action::Recap, "more")),
        offer(ended, Action::Resume, "resume").filter(|_| !lost.is_empty()),
    ];
    let is_free = app.layers.top() == Layer::Sessions;
    standing.into_iter().flatten().filter(|_| is_free).chain(rows.take(3)).collect()
}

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

pub fn height(app: &App, area: Rect) -> u16 {
    let cells = usize::from(inset(area).width);
    let dialog = match app.layers.get() {
        None => 0,
        Some(Dialog::Writing(writing)) => 1 + writing.field.height(cells).clamp(FIELD_ROWS.0, FIELD_ROWS.1),
        Some(Dialog::Line { field, .. }) => 1 + field.height(cells).min(FIELD_ROWS.1),
        Some(Dialog::Picker(_)) => 2 + FIELD_ROWS.1,
        Some(Dialog::Menu(open)) => menu(open, cells).0.len() + open.choices.len().min(FIELD_ROWS.1),
    };
    narrow(dialog + notice(app, cells).len()).min(area.height)
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let (area, cells) = (inset(area), usize::from(inset(area).width));
    let notice = notice(app, cells);
    let (dialog, below) = split(area, area.height.saturating_sub(narrow(notice.len())));
    canvas.rows(below, &notice);
    match app.layers.get() {
        None => {}
        Some(Dialog::Picker(picker)) => lifecycle::view::draw(app, picker, canvas, dialog),
        Some(Dialog::Writing(writing)) => {
            canvas.row(dialog, &title_rule(&writing.title, cells));
            writing.field.draw(split(dialog, 1).1, canvas.buffer);
        }
        Some(Dialog::Line { title: text, field, .. }) => {
            canvas.row(dialog, &title_rule(text, cells));
            field.draw(split(dialog, 1).1, canvas.buffer);
        }
        Some(Dialog::Menu(open)) => {
            let (heading, choices) = menu(open, cells);
            canvas.rows(dialog, &heading);
            if heading.len() <= usize::from(dialog.height) {
                canvas.learned.push(Learned::MenuShown);
            }
            let mut rest = split(dialog, narrow(heading.len())).1;
            let hidden = (open.cursor + 1).saturating_sub(rest.height.into());
            for (index, row) in choices.into_iter().enumerate().skip(hidden) {
                canvas.item(&mut rest, &[row], false, Some(Target::Choice(index)));
            }
        }
    }
}
