//! Draws rows into the screen buffer, and records which areas can be clicked.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};

use super::document::Link;
use super::row::Span;
use super::{Row, Scroll, inset, split, symbols, to_u16};
use crate::config::keys::Action;
use crate::config::theme::{Role, Theme};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::DecisionId;
use crate::tui::layer::UiLayer;
use crate::tui::syntax::Highlighter;

/// What is under the pointer for a click or wheel event.
#[derive(Clone, Debug)]
pub enum Target {
    List,
    Session(SessionKey),
    /// A folded project's row, or the arrow that folds an open one.
    Project(String),
    /// A tab of the header.
    Screen(UiLayer),
    Decision(DecisionId),
    Choice(usize),
    /// A link in the scrolling text.
    Link(Link),
    /// A row of a list on the History screen, the Instructions screen or the Worktrees page.
    Row(usize),
    /// A row of the Instructions screen's table of projects.
    ProjectRow(usize),
    /// A tab of the detail pane, by its position.
    Tab(usize),
    Text,
    Action(Action),
}

#[derive(Debug, Default)]
pub struct Targets(Vec<(Rect, Target)>);

impl Targets {
    pub fn add(&mut self, area: Rect, target: Target) {
        self.0.push((area, target));
    }

    /// Adds a target that covers `cells` columns of the first row of `area`, starting at `column`.
    pub fn add_span(&mut self, area: Rect, column: usize, cells: usize, target: Target) {
        let x = area.x.saturating_add(to_u16(column));
        self.add(Rect { x, width: to_u16(cells), height: 1, ..area }.intersection(area), target);
    }

    /// The target at `position`. Where targets overlap, the one drawn last wins.
    pub fn at(&self, position: Position) -> Option<Target> {
        self.0.iter().rfind(|(area, _)| area.contains(position)).map(|(_, target)| target.clone())
    }
}

/// The screen buffer and theme with which rows are drawn.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub targets: Targets,
    pub highlighter: Highlighter,
}

impl Canvas<'_> {
    /// Draws an item of a list in the top rows of `rest`, and takes those rows off `rest`. The cursor covers column 0.
    pub fn item(&mut self, rest: &mut Rect, rows: &[Row], is_selected: bool, target: Option<Target>) {
        let own;
        (own, *rest) = split(*rest, to_u16(rows.len()));
        if is_selected {
            self.fill(own, Role::Selection);
        }
        self.rows(own, rows);
        if is_selected {
            self.rows(own, std::iter::repeat_n(&Row::of(symbols::CURSOR, Role::Accent), rows.len()));
        }
        let selection = self.theme.style(Role::Selection);
        if is_selected && selection.add_modifier.contains(Modifier::REVERSED) {
            // Reversed, each text colour would become a patch of background.
            self.buffer.set_style(own, Style::new().fg(Color::Reset).not_dim().patch(selection));
        }
        target.into_iter().for_each(|target| self.targets.add(own, target));
    }

    /// Draws the visible part of `rows`, with a scroll bar in the last column of `area`.
    pub fn scrolled(&mut self, area: Rect, rows: &[Row], scroll: Scroll) {
        self.rows(inset(area), &rows[scroll.shown()]);
        let thumb = scroll.thumb();
        let track = Rect::new(area.right() - 1, area.y + to_u16(thumb.start), 1, to_u16(thumb.len()));
        self.rows(track, std::iter::repeat_n(&Row::of("┃", Role::Faint), thumb.len()));
    }

    pub fn divider(&mut self, area: Rect) {
        self.rows(area, std::iter::repeat_n(&Row::of("│", Role::Faint), area.height.into()));
    }

    /// Writes from the top of `area`, and drops what does not fit.
    pub fn rows<'r>(&mut self, area: Rect, rows: impl IntoIterator<Item = &'r Row>) {
        let area = area.intersection(self.buffer.area);
        for (row, y) in rows.into_iter().zip(area.top()..area.bottom()) {
            let mut x = area.x;
            for Span { text, style: own, code } in &row.0 {
                // The base style is already applied. Applying it again would cover the selection's background.
                let style = if own.role == Role::Base { Style::new() } else { self.theme.style(own.role) };
                let room = usize::from(area.right().saturating_sub(x));
                let (end, _) = self.buffer.set_stringn(x, y, text, room, style.add_modifier(own.modifier));
                if let Some(place) = code {
                    self.highlighter.paint(self.buffer, self.theme, Rect::new(x, y, end - x, 1), text, place);
                }
                x = end;
            }
        }
    }

    pub fn row(&mut self, area: Rect, row: &Row) {
        self.rows(area, [row]);
    }

    pub fn fill(&mut self, area: Rect, role: Role) {
        self.buffer.set_style(area, self.theme.style(role));
    }
}
