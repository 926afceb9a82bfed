//! Draws the palette as a box that floats over the screen.

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use unicode_segmentation::UnicodeSegmentation;

use super::entries::{Availability, Entry, Item};
use super::search::Match;
use super::state::{Palette, Purpose};
use crate::config::keys::KeyScope;
use crate::config::theme::Role;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panel, Row, Target, Targets, TextStyle, inset, split, to_u16};

const COMMANDS_WIDTH: u16 = 96;
const THEMES_WIDTH: u16 = 38;
const MAX_ROWS: usize = 18;
/// The width that titles are padded to, so that descriptions line up.
const TITLE_WIDTH: usize = 18;
const STATUS_ROWS: u16 = 2;
/// The borders, the typed text, two rules and the status.
const OTHER_ROWS: u16 = 5 + STATUS_ROWS;

struct Areas {
    whole: Rect,
    field: Rect,
    /// The list and the rule above it.
    list: Rect,
    /// The status and the rule above it.
    status: Rect,
}

/// The size does not depend on the matches, so the box stays still while the user types.
fn areas(palette: &Palette, screen: Rect) -> Areas {
    let height =
        (to_u16(palette.entries.len().min(MAX_ROWS)) + OTHER_ROWS).min(screen.height.saturating_sub(2));
    let spare = |width| screen.width.saturating_sub(width);
    let (x, width) = match palette.purpose {
        Purpose::Commands => ((spare(COMMANDS_WIDTH) / 2).max(2), COMMANDS_WIDTH.min(spare(4))),
        // The picker leaves most of the screen in view, since that is the preview.
        Purpose::Themes { .. } => (spare(THEMES_WIDTH + 2), THEMES_WIDTH.min(screen.width)),
    };
    let whole = Rect::new(x, ((screen.height - height) / 3).max(1), width, height);
    let (field, rest) = split(Panel::inner(whole), 1);
    let (list, status) = split(rest, rest.height.saturating_sub(STATUS_ROWS + 1));
    Areas {
        whole,
        field: Rect { x: field.x + 3, width: field.width.saturating_sub(4), ..field },
        list,
        status,
    }
}

pub fn lay_out(app: &mut App, screen: Rect) {
    let Some(palette) = app.layers.get_mut::<Palette>() else { return };
    let Areas { field, list, .. } = areas(palette, screen);
    palette.field.lay_out(field);
    palette.scroll.follow(palette.matches.len(), split(list, 1).1.height.into(), palette.cursor);
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, screen: Rect) {
    let Some(palette) = app.layers.get::<Palette>() else { return };
    let Areas { whole, field, list, status: status_area } = areas(palette, screen);
    // What is under the box cannot be clicked.
    canvas.targets = Targets::default();
    canvas.targets.add(whole, Target::Text);
    if matches!(palette.purpose, Purpose::Commands) {
        // The screen fades, so that its cursor does not compete with the palette's. The key bar stays.
        let faded = canvas.style_alone(Role::Muted);
        canvas.buffer.set_style(split(screen, screen.height.saturating_sub(1)).0, faded);
    }
    canvas.clear(whole);
    let title = if matches!(palette.purpose, Purpose::Commands) { "Commands" } else { "Themes" };
    let tally = Row::of(format!("{} of {}", palette.matches.len(), palette.entries.len()), Role::Muted);
    let inner = canvas.panel(whole, Panel::titled(title, true).with_note(tally));
    let cells = usize::from(inset(inner).width);
    canvas.row(inset(inner), &Row::of("›", Role::Accent));
    palette.field.draw(field, canvas.buffer);
    let rule = Row::of("─".repeat(cells), Role::Faint);
    canvas.row(inset(list), &rule);
    let mut rest = split(list, 1).1;
    for index in palette.scroll.shown() {
        let found = &palette.matches[index];
        let row = Row::blank(2).then(row(&palette.entries[found.entry], found, cells.saturating_sub(1)));
        canvas.item(&mut rest, &[row], palette.cursor == Some(index), Some(Target::Choice(index)));
    }
    canvas.rows(inset(status_area), &[vec![rule], status(app, palette).wrapped(cells)].concat());
}

fn row(entry: &Entry, found: &Match, cells: usize) -> Row {
    let is_muted = matches!(entry.availability, Availability::Unavailable(_));
    let title = marked(&entry.title, 0, found, if is_muted { Role::Muted } else { Role::Strong });
    let start = entry.title.graphemes(true).count() + 1;
    let description =
        marked(&entry.description, start, found, if is_muted { Role::Muted } else { Role::Base });
    let note_role = if matches!(entry.item, Item::Action(_)) && !is_muted { Role::Key } else { Role::Muted };
    let gap = TITLE_WIDTH.saturating_sub(title.width()) + 2;
    let text = if entry.description.is_empty() { title } else { title.gap(gap).then(description) };
    text.spread(Row::blank(2).text(&entry.note, note_role), cells)
}

/// `text` with its matched letters marked. `start` is the position of its first grapheme.
fn marked(text: &str, start: usize, found: &Match, role: Role) -> Row {
    let mark = TextStyle { role: Role::Accent, modifier: Modifier::UNDERLINED };
    let is_matched = |position: usize| found.letters.iter().any(|letter| *letter as usize == position);
    let runs = text.graphemes(true).zip(start..).chunk_by(|(_, position)| is_matched(*position));
    runs.into_iter().fold(Row::default(), |row, (is_matched, run)| {
        row.text(run.map(|(grapheme, _)| grapheme).join(""), if is_matched { mark } else { role.into() })
    })
}

/// What Enter would do, or why it would do nothing.
fn status(app: &App, palette: &Palette) -> Row {
    let is_picker = matches!(palette.purpose, Purpose::Themes { .. });
    let text = match palette.selected().map(|entry| (&entry.item, &entry.availability)) {
        _ if palette.pending.is_some() => "Reading the instruction files…",
        _ if palette.matches.is_empty() => "Nothing matches. Try fewer letters.",
        Some((_, Availability::Unavailable(reason))) => return Row::of(format!("{reason}."), Role::Base),
        Some((Item::Theme(_), _)) if app.ui.themes.is_colour_off => {
            "NO_COLOR is set, so every theme is drawn without colour."
        }
        _ if is_picker => "Up and down preview a theme. Enter keeps it.",
        None => "Type to find an action, a view, a session or a theme.",
        Some((Item::Action(action), Availability::OnOtherScreen))
            if action.screen() == KeyScope::Instructions =>
        {
            "Goes to the Instructions screen first."
        }
        Some((_, Availability::OnOtherScreen)) => "Goes to the Sessions screen first.",
        Some((Item::Action(action), Availability::Here)) => {
            return Row::of(format!("{}.", action.help()), Role::Muted);
        }
        Some((Item::Session(_), _)) => "Selects this session.",
        Some((Item::View(_), _)) => "Opens this view of the selected session.",
        Some((Item::Theme(_), _)) => "Switches to this theme, and keeps it.",
    };
    Row::of(text, Role::Muted)
}
