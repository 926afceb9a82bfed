//! Draws a text field with its cursor, selection, matches and Markdown colours.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use unicode_segmentation::UnicodeSegmentation;

use super::Field;
use super::wrapping::line_chunks;
use crate::config::theme::{Role, Theme};
use crate::text::escape::visible;
use crate::text::markdown_source::{self, Markup, OpenBlock};

fn style_of(markup: Markup, theme: &Theme) -> Style {
    match markup {
        Markup::Heading => theme.style(Role::Heading),
        Markup::Code => theme.style(Role::Code),
        Markup::Marker | Markup::Link => theme.style(Role::Accent),
        Markup::Strong => theme.style(Role::Strong),
        Markup::Emphasis => Style::new().add_modifier(Modifier::ITALIC),
        Markup::Metadata => theme.style(Role::Muted),
    }
}

/// The style of each byte of `shown`, which is a range of the Markdown `text`.
fn markdown_styles(text: &str, shown: &Range<usize>, theme: &Theme) -> Vec<Style> {
    let mut styles = vec![Style::new(); shown.len()];
    let mut paint = |range: Range<usize>, markup| {
        let [start, end] = [range.start, range.end].map(|at| at.clamp(shown.start, shown.end) - shown.start);
        let own = style_of(markup, theme);
        styles[start..end].iter_mut().for_each(|style| *style = style.patch(own));
    };
    let is_shown = |range: &Range<usize>| range.end > shown.start && range.start < shown.end;
    let (mut open, mut next) = (OpenBlock::default(), 0);
    for line in text.split('\n') {
        let range = next..next + line.len();
        next = range.end + 1;
        match open.read(line) {
            _ if range.start >= shown.end => break,
            _ if !is_shown(&range) => {}
            Some(markup) => paint(range, markup),
            None => {
                for chunk in line_chunks(line, range.start).filter(is_shown) {
                    for (span, markup) in markdown_source::inline(&text[chunk.clone()]) {
                        paint(chunk.start + span.start..chunk.start + span.end, markup);
                    }
                }
            }
        }
    }
    styles
}

impl Field {
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        self.draw_source(area, buffer, None);
    }

    /// With a `markdown` theme, the text is coloured as Markdown.
    pub fn draw_source(&self, area: Rect, buffer: &mut Buffer, markdown: Option<&Theme>) {
        let rows = self.visible_rows(area.height.into());
        let Some(((first, _), (last, _))) = rows.first().zip(rows.last()) else { return };
        let (shown, selection) = (first.start..last.end, self.selection());
        let styles = markdown.map(|theme| markdown_styles(self.text(), &shown, theme)).unwrap_or_default();
        for (place, (row, has_cursor)) in area.rows().zip(&rows) {
            let (text, mut x) = (&self.text()[row.clone()], place.x);
            for (at, grapheme) in text.grapheme_indices(true).chain([(text.len(), " ")]) {
                let (offset, is_text) = (row.start + at, at < text.len());
                let is_cursor =
                    *has_cursor && (offset..offset + grapheme.len()).contains(&self.typing.cursor());
                let mut modifier = Modifier::empty();
                modifier.set(Modifier::REVERSED, is_cursor || selection.contains(&offset));
                modifier
                    .set(Modifier::UNDERLINED | Modifier::BOLD, is_text && self.match_at(offset).is_some());
                let style = styles.get(offset - shown.start).filter(|_| is_text).copied().unwrap_or_default();
                let room = usize::from(place.right() - x);
                (x, _) =
                    buffer.set_stringn(x, place.y, visible(grapheme), room, style.add_modifier(modifier));
            }
        }
    }
}
