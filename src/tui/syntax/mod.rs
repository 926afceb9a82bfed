//! Syntax colours. Code is laid out and drawn plain, and its cells are coloured once a worker thread has parsed it.
//! So colours never change a layout, and only code that has been on screen is parsed.

mod grammars;
mod snippet;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_segmentation::UnicodeSegmentation;

use crate::config::theme::{Role, Theme};
use crate::text::width::width;
pub use grammars::Grammars;
pub use snippet::{Language, Place, Snippet, chunks};
pub use worker::Worker;

/// Above this many cached tokens, only the snippets on screen are kept.
const MAX_CACHED_TOKENS: usize = 50_000;

/// The colours of one snippet.
#[derive(Debug)]
pub struct Colours {
    key: u64,
    /// The offset at which each token starts, in ascending order. `None` is plain text.
    tokens: Vec<(usize, Option<Role>)>,
}

impl Colours {
    fn role_at(&self, offset: usize) -> Option<Role> {
        self.tokens[..self.tokens.partition_point(|(start, _)| *start <= offset)].last()?.1
    }
}

#[derive(Debug, Default)]
pub struct Highlighter {
    cache: HashMap<u64, Colours>,
    on_screen: HashMap<u64, Arc<Snippet>>,
}

impl Highlighter {
    pub fn start_frame(&mut self) {
        self.on_screen.clear();
    }

    /// The snippets that the last frame drew without colours.
    pub fn uncoloured(&self) -> Vec<Arc<Snippet>> {
        self.on_screen.values().filter(|snippet| !self.cache.contains_key(&snippet.key)).cloned().collect()
    }

    pub fn add(&mut self, colours: Vec<Colours>) {
        if self.cache.values().map(|own| own.tokens.len() + 1).sum::<usize>() > MAX_CACHED_TOKENS {
            self.cache.retain(|key, _| self.on_screen.contains_key(key));
        }
        self.cache.extend(colours.into_iter().map(|own| (own.key, own)));
    }

    /// Colours the cells of `area`, in which `text` has been drawn. Text that the theme has coloured stays as it is.
    pub fn paint(&mut self, buffer: &mut Buffer, theme: &Theme, area: Rect, text: &str, place: &Place) {
        self.on_screen.entry(place.snippet.key).or_insert_with(|| Arc::clone(&place.snippet));
        let Some(colours) = self.cache.get(&place.snippet.key) else { return };
        let plain = theme.style(Role::Base).fg.unwrap_or_default();
        let (mut graphemes, mut x) = (text.grapheme_indices(true), area.x);
        while let Some((at, grapheme)) = graphemes.next().filter(|_| x < area.right()) {
            let cell = &mut buffer[(x, area.y)];
            if let Some(role) = colours.role_at(place.offset + at).filter(|_| cell.fg == plain) {
                cell.set_style(theme.style(role));
            }
            x = x.saturating_add(width(grapheme).try_into().unwrap_or(u16::MAX));
        }
    }
}
