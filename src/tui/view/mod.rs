//! Lays the screen out and draws it.

pub mod card;
mod context;
mod conversation;
pub mod cycle;
mod diff;
mod empty;
pub mod evidence;
mod facts;
mod foot;
mod header;
mod history;
mod inbox;
mod instructions;
mod key_bar;
pub mod meter;
pub mod page;
mod pages;
pub mod pane;
pub mod plan;
mod recap;
mod sessions;
mod timeline;

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use self::page::Link;
use super::app::{App, Focus};
use super::row::{Canvas, Row};
use super::scroll::Scroll;
use super::symbols;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::decision::DecisionId;
use crate::domain::identity::SessionKey;
use crate::tui::layer::Layer;

const SMALLEST: (u16, u16) = (40, 10);
/// At this width or more, the detail pane is drawn beside the list.
const SIDE_BY_SIDE: u16 = 150;
/// At this height or more, there is a blank row under the header.
const TALL_HEIGHT: u16 = 30;

/// What is under the pointer for a click or wheel event.
#[derive(Clone, Debug)]
pub enum Target {
    List,
    Session(SessionKey),
    Decision(DecisionId),
    Choice(usize),
    /// A link in the scrolling text.
    Link(Link),
    /// A row of the history list, the instruction file list or the outline.
    Row(usize),
    View(pane::View),
    Text,
    Action(Action),
}

#[derive(Debug, Default)]
pub struct Targets(Vec<(Rect, Target)>);

impl Targets {
    fn add(&mut self, area: Rect, target: Target) {
        self.0.push((area, target));
    }

    /// Adds a target that covers `cells` columns of the first row of `area`, starting at `column`.
    fn add_span(&mut self, area: Rect, column: usize, cells: usize, target: Target) {
        let x = area.x.saturating_add(narrow(column));
        self.add(Rect { x, width: narrow(cells), height: 1, ..area }.intersection(area), target);
    }

    /// The target at `position`. Where targets overlap, the one drawn last wins.
    pub fn at(&self, position: Position) -> Option<Target> {
        self.0.iter().rfind(|(area, _)| area.contains(position)).map(|(_, target)| target.clone())
    }
}

pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let area = buffer.area;
    let theme = app.ui.theme.clone();
    let mut canvas = Canvas { buffer, theme: &theme };
    canvas.fill(area, Role::Base);
    app.targets = Targets::default();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let message = format!("ostler needs at least {} columns and {} rows", SMALLEST.0, SMALLEST.1);
        canvas.rows(area, &Row::of(message, Role::Muted).wrapped(area.width.into()));
        return None;
    }
    let (header, rest) = split(area, 1 + u16::from(area.height >= TALL_HEIGHT));
    let (body, bar) = split(rest, rest.height - 1);
    header::draw(app, &mut canvas, header);
    let (above, foot) = split(body, body.height - foot::height(app, body));
    match (app.layers.screen(), app.focus) {
        (Layer::Page, _) => pages::draw(app, &mut canvas, above),
        (Layer::Instructions, _) => instructions::draw(app, &mut canvas, above),
        (Layer::History, Focus::List | Focus::Filter) => history::draw(app, &mut canvas, above),
        _ if app.selected().is_none() => empty::draw(app, &mut canvas, above),
        (_, Focus::Reading) => pane::draw(app, &mut canvas, above),
        _ if body.width >= SIDE_BY_SIDE => side_by_side(app, &mut canvas, above),
        _ if app.layers.has(Layer::Dialog) => pane::draw(app, &mut canvas, above),
        _ => stacked(app, &mut canvas, above, body.height),
    }
    foot::draw(app, &mut canvas, foot);
    let cursor = key_bar::draw(app, &mut canvas, bar);
    if app.ui.ascii {
        to_ascii(canvas.buffer);
    }
    cursor
}

fn side_by_side(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) {
    let width = (area.width / 2 + 4).min(110);
    sessions_below_inbox(app, canvas, Rect { width, ..area }, 1, false);
    let divider = Row::of("│", Role::Faint);
    canvas.rows(
        Rect { x: area.x + width, width: 1, ..area },
        std::iter::repeat_n(&divider, area.height.into()),
    );
    pane::draw(app, canvas, Rect { x: area.x + width + 1, width: area.width - width - 1, ..area });
}

/// The lists are sized from `full_height`, so that they do not move when a notice appears.
fn stacked(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, full_height: u16) {
    let gap = u16::from(full_height >= TALL_HEIGHT - 3);
    let taken = sessions_below_inbox(app, canvas, split(area, full_height * 11 / 20).0, gap, true);
    pane::draw(app, canvas, split(area, taken + gap).1);
}

/// Draws the inbox and the session list. Returns the height that they used.
fn sessions_below_inbox(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, gap: u16, is_tight: bool) -> u16 {
    let for_sessions = narrow(1 + app.list.snapshot.sessions.len()).min(area.height / 2);
    let mut taken = inbox::height(app, area.height.saturating_sub(for_sessions + gap));
    if taken > 0 {
        inbox::draw(app, canvas, split(area, taken).0);
        taken += gap;
    }
    let rest = split(area, taken).1;
    let list = if is_tight { split(rest, sessions::height(app, rest.height)).0 } else { rest };
    sessions::draw(app, canvas, list);
    taken + list.height
}

/// Returns the range of items to show in `room` rows with the cursor visible, and arrows that count the hidden ones.
fn window(top: &mut usize, count: usize, room: usize, cursor: Option<usize>) -> (Range<usize>, Row) {
    let room = room.max(1);
    *top = (*top).min(count.saturating_sub(room));
    if let Some(cursor) = cursor {
        *top = (*top).clamp((cursor + 1).saturating_sub(room), cursor);
    }
    let shown = *top..count.min(*top + room);
    let hidden = [("↑", shown.start), ("↓", count - shown.end)].into_iter().filter(|(_, hidden)| *hidden > 0);
    (
        shown,
        hidden.fold(Row::default(), |row, (arrow, hidden)| row.text(format!(" {arrow}{hidden}"), Role::Base)),
    )
}

/// The first `rows` of `area`, and the rest.
fn split(area: Rect, rows: u16) -> (Rect, Rect) {
    let rows = rows.min(area.height);
    (Rect { height: rows, ..area }, Rect { y: area.y + rows, height: area.height - rows, ..area })
}

/// `area` without its first and last columns.
fn inset(area: Rect) -> Rect {
    Rect { x: area.x + 1, width: area.width.saturating_sub(2), ..area }
}

fn narrow(cells: usize) -> u16 {
    cells.try_into().unwrap_or(u16::MAX)
}

/// The first of `choices` that fits, or else the last one cut short.
fn fitting(choices: impl IntoIterator<Item = Row>, cells: usize) -> Row {
    let mut last = Row::default();
    for choice in choices {
        last = choice;
        if last.width() <= cells {
            break;
        }
    }
    last.clipped(cells)
}

/// Draws the visible part of `rows`, with a scroll bar in the last column of `area`.
fn scrolled(canvas: &mut Canvas<'_>, area: Rect, rows: &[Row], scroll: &mut Scroll) {
    canvas.rows(inset(area), &rows[scroll.window(rows.len(), area.height.into())]);
    let thumb = scroll.thumb();
    let track =
        Rect { x: area.right() - 1, y: area.y + narrow(thumb.start), width: 1, height: narrow(thumb.len()) };
    canvas.rows(track, std::iter::repeat_n(&Row::of("┃", Role::Faint), thumb.len()));
}

fn to_ascii(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().parse().ok().and_then(symbols::ascii) {
            cell.set_char(plain);
        }
    }
}
