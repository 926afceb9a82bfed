//! Draws the upkeep views.

mod list;
mod principle;

use ratatui::layout::Rect;

use crate::config::UiConfig;
use crate::tui::app::App;
use crate::tui::instructions::upkeep::Upkeep;
use crate::tui::instructions::view::overlays::change_rows;
use crate::tui::widgets::Panel;
use crate::tui::widgets::{Canvas, inset};

pub fn lay_out(upkeep: &mut Upkeep, ui: &UiConfig, area: Rect) {
    if let Some(open) = &mut upkeep.preview {
        let inner = Panel::inner(area);
        let cells = usize::from(inset(inner).width);
        if open.laid_out.0 != cells {
            open.laid_out = (cells, change_rows(open.preview.shown(), &open.preview.notes, ui, cells));
        }
        open.scroll.window(open.laid_out.1.len(), inner.height.into());
    } else if let Some(principle) = &mut upkeep.principle {
        principle::lay_out(principle, area);
    } else if let Some(list) = &mut upkeep.list {
        list::lay_out(list, ui, area);
    }
}

pub fn draw(app: &App, canvas: &mut Canvas<'_>, area: Rect) {
    let Some(screen) = app.instructions() else { return };
    if let Some(open) = &screen.upkeep.preview {
        let inner = canvas.panel(area, Panel::titled(&open.preview.changeset.label, true));
        canvas.scrolled(inner, &open.laid_out.1, open.scroll);
    } else if let Some(principle) = &screen.upkeep.principle {
        principle::draw(app, principle, canvas, area);
    } else if let Some(list) = &screen.upkeep.list {
        list::draw(list, &app.ui, canvas, area);
    }
}
