//! Draws the agent's screen: in the detail pane, or on the whole screen while keys are passed to it.

use std::ops::Range;

use ratatui::layout::Rect;

use super::style;
use crate::config::keys::Action;
use crate::config::theme::Role;
use crate::domain::session::Session;
use crate::text::escape::sanitize;
use crate::tui::app::App;
use crate::tui::detail::state::View;
use crate::tui::widgets::{Canvas, Panel, Row, Text, fitting, inset, key_hint, split, to_u16};

/// The most rows of a notice that are shown below the screen.
const NOTICE_ROWS: usize = 3;

/// The rows that scroll. Those of a screen are blank, because its colours are not the theme's and are painted later.
fn text(app: &App, laid_out: Result<(), String>, cells: usize) -> Text {
    match laid_out {
        Ok(()) => Text { rows: vec![Row::default(); app.live.rows.len()], ..Text::default() },
        Err(note) => Text::note(&note, cells),
    }
}

pub fn lay_out(app: &mut App, session: &Session, area: Rect) {
    let cells = usize::from(area.width);
    let laid_out = app.live.lay_out(&session.key, cells);
    let text = text(app, laid_out, cells);
    app.pane.invalidate();
    app.pane.render_if_stale(session, View::Live, None, cells, |_| text);
}

impl App {
    /// Paints these rows of the screen over the blank ones that stand for them.
    pub(crate) fn paint_live_screen(&self, canvas: &mut Canvas<'_>, area: Rect, shown: Range<usize>) {
        let (area, has_colour) = (area.intersection(canvas.buffer.area), canvas.theme.has_colour());
        for (row, y) in self.live.rows.get(shown).unwrap_or_default().iter().zip(area.top()..area.bottom()) {
            let mut x = area.x;
            for glyph in row {
                let room = usize::from(area.right().saturating_sub(x));
                x = canvas
                    .buffer
                    .set_stringn(x, y, sanitize(&glyph.text), room, style::of(glyph, has_colour))
                    .0;
            }
        }
    }
}

pub fn draw_passing(app: &mut App, canvas: &mut Canvas<'_>, area: Rect) {
    let Some(mut passing) = app.live.passing.take() else { return };
    let notice = app
        .notice
        .as_ref()
        .filter(|notice| notice.is_refusal())
        .map(|notice| notice.rows(inset(area).width.into()));
    let mut below = Vec::from_iter(notice.into_iter().flatten().take(NOTICE_ROWS));
    let (own, rest) = split(area, area.height.saturating_sub(to_u16(below.len() + 1)));
    let title = Row::of("Your keys go to ", Role::Attention).text(&passing.title, Role::Strong);
    let body = canvas.panel(own, Panel { title, is_focused: true, ..Panel::default() });
    let cells = usize::from(inset(body).width);
    let laid_out = app.live.lay_out(&passing.session, cells);
    passing.is_drawn = laid_out.is_ok();
    let rows = text(app, laid_out, cells).rows;
    let shown = passing.scroll.window(rows.len(), body.height.into());
    canvas.scrolled(body, &rows, passing.scroll);
    app.paint_live_screen(canvas, inset(body), shown);

    let back = key_hint(&app.keymap.label(Action::TakeKeys).unwrap_or_default(), "take the keyboard back");
    let scroll = passing
        .scroll
        .overflows()
        .then(|| back.clone().gap(3).then(key_hint("alt-pageup/pagedown", "scroll")));
    below.push(fitting(scroll.into_iter().chain([back]), inset(rest).width.into()));
    canvas.rows(inset(rest), &below);
    app.live.passing = Some(passing);
}
