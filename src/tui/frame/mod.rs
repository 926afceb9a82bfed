//! Divides the screen and draws a frame. A feature's `lay_out` updates its scroll position and cached rows for
//! its area, and its `draw` then only reads.

mod detail_content;
mod header;
mod key_bar;
mod lists;
mod notices;
mod quotas;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::app::{App, Focus};
use super::layer::UiLayer;
use super::widgets::{Canvas, Panel, Row, SIDE_BY_SIDE, Targets, inset, split, symbols, to_u16};
use super::{detail, dialog, history, instructions, live, pages, palette, sessions};
use crate::config::theme::Role;

const SMALLEST: (u16, u16) = (40, 10);

/// Returns the terminal cursor's position while the user types a filter or search.
pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let (area, theme) = (buffer.area, &app.ui.theme.clone());
    let highlighter = std::mem::take(&mut app.highlighter);
    let mut canvas = Canvas { buffer, theme, targets: Targets::default(), highlighter };
    canvas.fill(area, Role::Base);
    let cursor = draw_parts(app, &mut canvas, area);
    (app.targets, app.highlighter) = (canvas.targets, canvas.highlighter);
    for cell in buffer.content.iter_mut().filter(|_| app.ui.ascii) {
        if let Some(plain) = cell.symbol().parse().ok().and_then(symbols::ascii) {
            cell.set_char(plain);
        }
    }
    cursor
}

fn draw_parts(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let message = format!("ostler needs at least {} columns and {} rows", SMALLEST.0, SMALLEST.1);
        canvas.rows(area, &Row::of(message, Role::Muted).wrapped(area.width.into()));
        return None;
    }
    let (header, rest) = split(area, 1);
    if app.is_passing() {
        header::draw(app, canvas, header);
        live::view::draw_passing(app, canvas, rest);
        return None;
    }
    let (body, key_bar) = split(rest, rest.height - 1);
    let cells = usize::from(inset(body).width);
    let notices = notices::rows(app, cells);
    let (rest, notice_area) = split(body, body.height.saturating_sub(to_u16(notices.len())));
    let (screen, dialog) = split(rest, rest.height.saturating_sub(to_u16(dialog::view::height(app, cells))));
    header::draw(app, canvas, header);
    if !screen.is_empty()
        && let Some(area) = draw_screen(app, canvas, screen, body.height)
        && let Some(session) = app.selected().cloned()
    {
        app.divide_changes(&session.key, Panel::inner(area).width);
        match app.view() {
            Some(detail::state::View::Live) => live::view::lay_out(app, &session, inset(Panel::inner(area))),
            _ => detail_content::render(app, &session, detail::view::text_width(app, area)),
        }
        let layout = detail::view::lay_out(app, &session, area);
        detail::view::draw(app, &session, layout, canvas, area);
    }
    dialog::view::lay_out(app, inset(dialog));
    dialog::view::draw(app, canvas, inset(dialog));
    canvas.rows(inset(notice_area), &notices);
    let cursor = key_bar::draw(app, canvas, key_bar);
    palette::view::lay_out(app, area);
    palette::view::draw(app, canvas, area);
    cursor
}

/// Draws the open screen, and returns the area that it leaves for the selected session's pane.
fn draw_screen(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, body_height: u16) -> Option<Rect> {
    match (app.layers.screen(), app.focus) {
        (UiLayer::Page, _) if app.shows_worktrees() => {
            super::worktrees::view::lay_out(app, area);
            super::worktrees::view::draw(app, canvas, area);
        }
        (UiLayer::Page, _) => {
            let rows = pages::view::lay_out(app, area);
            pages::view::draw(app, &rows, canvas, area);
        }
        (UiLayer::Instructions, _) => {
            instructions::view::lay_out(app, area);
            instructions::view::draw(app, canvas, area);
        }
        (UiLayer::History, Focus::List | Focus::Filter) => {
            let (list, pane) = history::view::lay_out(app, area);
            history::view::draw(app, canvas, list);
            return pane;
        }
        (UiLayer::History, Focus::Reading) => return Some(area),
        _ if app.list.rows() == 0 && !app.list.arrangement().hides_idle
            || app.list.snapshot.sessions.is_empty() =>
        {
            sessions::empty::draw(app, canvas, area)
        }
        (_, Focus::Reading) => return Some(area),
        _ if area.width < SIDE_BY_SIDE && app.layers.has(UiLayer::Dialog) && app.selected().is_some() => {
            return Some(area);
        }
        _ => {
            let pane = lists::draw(app, canvas, area, body_height);
            match app.list.folded_project() {
                _ if app.selected().is_some() => return Some(pane),
                Some(project) => sessions::view::draw_folded(app, canvas, pane, project),
                None => drop(canvas.panel(pane, Panel::default())),
            }
        }
    }
    None
}
