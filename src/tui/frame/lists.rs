//! Divides the Sessions screen among the inbox, the session list and the detail pane.

use ratatui::layout::Rect;

use crate::tui::app::App;
use crate::tui::sessions::view::Density;
use crate::tui::widgets::{Canvas, SIDE_BY_SIDE, split, to_u16};
use crate::tui::{inbox, sessions};

/// The least width of the lists, and of the pane beside them.
const NARROWEST: u16 = 56;
const WIDTH_OF_ROWS: u16 = 90;
const WIDEST_USUAL: u16 = 140;
/// The rows that the pane keeps when the lists above it have all the room that they can get.
const LOWEST_PANE: u16 = 3;

/// Draws the lists and returns the area of the pane. They are sized from `body_height`, which includes the rows of
/// notices, so that they do not move when a notice appears.
pub fn draw(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, body_height: u16) -> Rect {
    // Stacked panels share an edge.
    let edges = 2 + u16::from(inbox::view::height(app) > 0);
    if area.width >= SIDE_BY_SIDE {
        let density = density(app, body_height.saturating_sub(3));
        // With second lines, the rows need no columns for the branch and the activity.
        let usual =
            if density.has_second_lines { (area.width / 2).max(WIDTH_OF_ROWS) } else { area.width / 5 * 3 };
        let width = app.split.share(usual.min(WIDEST_USUAL), NARROWEST, area.width - NARROWEST);
        let inbox = inbox_height(app, density, area.height.saturating_sub(edges));
        draw_panels(app, canvas, Rect { width, ..area }, inbox, density);
        return Rect { x: area.x + width, width: area.width - width, ..area };
    }
    let rows = body_height.saturating_sub(4);
    let share = |usual| app.split.share(usual, 2, rows.saturating_sub(LOWEST_PANE));
    // A long list may take two thirds, but a short one is not spread out to more than half.
    let (room, density) = (share(rows / 3 * 2), density(app, share(rows / 2)));
    let inbox = inbox_height(app, density, room);
    let lists = split(area, edges + room.min(inbox + sessions::view::height(&app.list, density))).0;
    draw_panels(app, canvas, lists, inbox, density);
    split(area, lists.height.saturating_sub(1)).1
}

/// Leaves room for an inbox whether or not there is one, so that a request does not change the rows' form.
fn density(app: &App, room: u16) -> Density {
    Density::fitting(&app.list, room - to_u16(app.list.snapshot.sessions.len()).min(room / 6))
}

fn inbox_height(app: &App, density: Density, room: u16) -> u16 {
    let spare = room.saturating_sub(sessions::view::height(&app.list, density));
    // Updates that only inform get few rows while sessions are out of view.
    let needing = to_u16(app.list.inbox().iter().filter(|decision| decision.needs_user()).count());
    inbox::view::height(app).min(spare.max(needing.max((room / 5).min(3)).min(room * 3 / 5)).max(1))
}

fn draw_panels(app: &mut App, canvas: &mut Canvas<'_>, area: Rect, inbox: u16, density: Density) {
    if inbox > 0 {
        inbox::view::lay_out(app, split(area, inbox + 2).0);
        inbox::view::draw(app, canvas, split(area, inbox + 2).0);
    }
    let rest = split(area, inbox + u16::from(inbox > 0)).1;
    sessions::view::lay_out(app, rest, density);
    sessions::view::draw(app, canvas, rest, density);
}
