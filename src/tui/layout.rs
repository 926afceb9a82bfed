//! The step before drawing: it divides the screen, and prepares the rows that are cached or scrolled.

use ratatui::layout::Rect;

use super::app::{App, Focus};
use super::layer::Layer;
use super::pane::layout::PaneLayout;
use super::view::foot;
use super::widgets::{Row, SIDE_BY_SIDE, divided, narrow, split};
use super::{history, inbox, sessions};

pub const SMALLEST: (u16, u16) = (40, 10);

/// At this height or more, there is a blank row under the header.
const TALL_HEIGHT: u16 = 30;

pub enum Part {
    TooSmall,
    Header,
    Inbox,
    Sessions,
    Empty,
    Divider,
    Pane(PaneLayout),
    History,
    Instructions,
    Page(Vec<Row>),
    Foot,
    KeyBar,
}

/// Returns the parts of the next frame, in drawing order. All of them must be drawn: their rows count as shown.
pub fn lay_out(app: &mut App, area: Rect) -> Vec<(Rect, Part)> {
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        return vec![(area, Part::TooSmall)];
    }
    let (header, rest) = split(area, 1 + u16::from(area.height >= TALL_HEIGHT));
    let (body, bar) = split(rest, rest.height - 1);
    let (above, foot) = split(body, body.height - foot::height(app, body));
    let mut parts = vec![(header, Part::Header)];
    let mut only = |area, part| {
        parts.push((area, part));
        None
    };
    let pane = match (app.layers.screen(), app.focus) {
        (Layer::Page, _) => {
            let area = split(above, 1).1;
            only(area, Part::Page(app.lay_out_page(area)))
        }
        (Layer::Instructions, _) => {
            app.lay_out_overlay(above);
            only(above, Part::Instructions)
        }
        (Layer::History, Focus::List | Focus::Filter) => {
            let (list, detail) = history::view::areas(app, above);
            parts.push((list, Part::History));
            detail
        }
        _ if app.selected().is_none() => only(above, Part::Empty),
        (_, Focus::Reading) => Some(above),
        _ if body.width >= SIDE_BY_SIDE => {
            let [left, divider, right] = divided(above, (above.width / 2 + 4).min(110));
            add_lists(app, &mut parts, left, 1, false);
            parts.push((divider, Part::Divider));
            Some(right)
        }
        _ if app.layers.has(Layer::Dialog) => Some(above),
        _ => {
            // The lists are sized from the whole body, so that they do not move when a notice appears.
            let gap = u16::from(body.height >= TALL_HEIGHT - 3);
            let taken = add_lists(app, &mut parts, split(above, body.height * 11 / 20).0, gap, true);
            Some(split(above, taken + gap).1)
        }
    };
    parts.extend(pane.and_then(|area| Some((area, Part::Pane(app.lay_out_pane(area)?)))));
    parts.extend([(foot, Part::Foot), (bar, Part::KeyBar)]);
    parts
}

/// Adds the inbox, and the session list below it. Returns the height that they take.
fn add_lists(app: &App, parts: &mut Vec<(Rect, Part)>, area: Rect, gap: u16, is_tight: bool) -> u16 {
    let for_sessions = narrow(1 + app.list.snapshot.sessions.len()).min(area.height / 2);
    let mut taken = inbox::view::height(app, area.height.saturating_sub(for_sessions + gap));
    if taken > 0 {
        parts.push((split(area, taken).0, Part::Inbox));
        taken += gap;
    }
    let rest = split(area, taken).1;
    let list = if is_tight { split(rest, sessions::view::height(app, rest.height)).0 } else { rest };
    parts.push((list, Part::Sessions));
    taken + list.height
}
