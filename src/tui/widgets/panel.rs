//! A rounded box with a title. Boxes that share an edge are joined.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::symbols::merge::MergeStrategy;
use ratatui::widgets::{Block, BorderType, Widget};

use super::{Canvas, Row, to_u16};
use crate::config::theme::Role;

#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub title: Row,
    /// Drawn at the right end of the top edge.
    pub note: Row,
    /// Drawn at the right end of the bottom edge.
    pub footer: Row,
    /// Whether keys go to this panel.
    pub is_focused: bool,
}

impl Panel {
    pub fn titled(title: impl AsRef<str>, is_focused: bool) -> Self {
        let title = Row::of(title, if is_focused { Role::Accent } else { Role::Strong });
        Self { title, is_focused, ..Self::default() }
    }

    pub fn with_note(self, note: Row) -> Self {
        Self { note, ..self }
    }

    pub fn with_footer(self, footer: Row) -> Self {
        Self { footer, ..self }
    }

    /// The area inside the borders of a panel that fills `area`.
    pub fn inner(area: Rect) -> Rect {
        Block::bordered().inner(area)
    }
}

impl Canvas<'_> {
    /// Draws the panel's borders, and returns the area inside them.
    pub fn panel(&mut self, area: Rect, panel: Panel) -> Rect {
        let style = self.style_alone(if panel.is_focused { Role::Accent } else { Role::Faint });
        let block = Block::bordered().border_type(BorderType::Rounded).merge_borders(MergeStrategy::Fuzzy);
        block.border_style(style.not_bold()).render(area, self.buffer);
        let room = usize::from(area.width).saturating_sub(4);
        let title = panel.title.clipped(room);
        let note = panel.note.clipped(room.saturating_sub(title.width() + 3));
        let footer = panel.footer.clipped(room);
        let from_right = |label: &Row| area.right().saturating_sub(to_u16(label.width() + 3));
        self.label(area.x + 1, area.y, &title);
        self.label(from_right(&note), area.y, &note);
        self.label(from_right(&footer), area.bottom().saturating_sub(1), &footer);
        Panel::inner(area)
    }

    /// Writes `text` over a border, with a space on each side.
    pub fn label(&mut self, x: u16, y: u16, text: &Row) {
        if text.width() > 0 {
            let area = Rect::new(x, y, to_u16(text.width() + 2), 1);
            self.buffer.set_style(area, self.style_alone(Role::Base));
            self.row(area, &Row::blank(1).then(text.clone()).gap(1));
        }
    }

    /// Empties `area`, so that a floating box can be drawn there.
    pub fn clear(&mut self, area: Rect) {
        ratatui::widgets::Clear.render(area, self.buffer);
        self.fill(area, Role::Base);
    }

    /// The role's style, without whatever style the cell had before.
    pub fn style_alone(&self, role: Role) -> Style {
        Style::reset().patch(self.theme.style(Role::Base)).patch(self.theme.style(role))
    }
}
