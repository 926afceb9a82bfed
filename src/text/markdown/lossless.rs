//! Parses Markdown into blocks that omit nothing but markup, for a text that the user is asked to approve.
//!
//! An agent reads the source, where a link's title, a surplus table cell or a fence's info string is text like
//! any other. So whatever lies between the parser's pieces of text, and is more than markup, is shown too.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{Block, Builder, Content, Emphasis, OPTIONS, TextRun};
use crate::text::blank_runs;
use crate::text::escape::visible_lines;

const MARKUP: &str = "#*_~`>|-+=[]()!:\\<.";

/// Tracks how much of the source has been shown, so that each part is shown once.
struct SourceCursor<'a> {
    text: &'a str,
    taken: usize,
}

impl<'a> SourceCursor<'a> {
    /// Consumes the source up to `end`. Returns the part that was not shown yet, if it is more than markup.
    fn omitted_before(&mut self, end: usize) -> Option<&'a str> {
        let stretch = self.text.get(self.taken..end)?;
        self.taken = end;
        stretch.contains(|c: char| !c.is_whitespace() && !MARKUP.contains(c)).then(|| stretch.trim())
    }

    /// The number that the list item at `start` is written with.
    fn item_number(&mut self, start: usize) -> Option<u64> {
        let item = self.text[start..].trim_start_matches([' ', '\t', '\n', '>']);
        let rest = item.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = item[..item.len() - rest.len()].parse().ok()?;
        self.taken = self.text.len() - rest.len();
        Some(number)
    }
}

pub fn lossless_blocks(markdown: &str) -> Vec<Block> {
    let text = visible_lines(markdown.trim_start_matches('\u{feff}'));
    let (mut source, mut builder) = (SourceCursor { text: &text, taken: 0 }, Builder::default());
    // Link definitions lie between blocks. They are collected here and shown at the end.
    let mut between = Vec::new();
    let mut is_in_code = false;
    for (event, range) in Parser::new_ext(&text, OPTIONS).into_offset_iter() {
        match &event {
            // The tildes are kept: some terminals draw no strikethrough, and "~~not~~" would then read as "not".
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => {
                builder.push("~~", Emphasis::default())
            }
            Event::Start(Tag::Strong | Tag::Emphasis | Tag::TableCell) => {}
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {}
            Event::Start(tag) => {
                between.extend(source.omitted_before(range.start));
                is_in_code = matches!(tag, Tag::CodeBlock(_));
                if let (Tag::Item, Some(Some(number))) = (tag, builder.lists.last_mut()) {
                    *number = source.item_number(range.start).unwrap_or(*number);
                }
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                builder.link = None;
                if let Some(target) = source.omitted_before(range.end) {
                    let target = target.trim_start_matches(['*', '_', '~', '[', ']', '!']);
                    builder.push(&format!(" {target}"), Emphasis::default());
                }
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                let last_cell = builder.table.last_mut().and_then(|row| row.last_mut());
                if let Some((cell, surplus)) = last_cell.zip(source.omitted_before(range.end)) {
                    cell.push(TextRun { text: format!(" {surplus}"), emphasis: Emphasis::default() });
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                source.omitted_before(range.end).inspect(|info| builder.push(info, Emphasis::default()));
                is_in_code = false;
            }
            Event::End(_) => {}
            Event::Rule => between.extend(source.omitted_before(range.end)),
            _ => {
                if let Some(omitted) = source.omitted_before(range.start) {
                    // Of a fence, only its info string is shown.
                    let (omitted, gap) = if is_in_code {
                        (omitted.trim_start_matches(['`', '~']), "\n")
                    } else {
                        (omitted, " ")
                    };
                    builder.push(&format!("{omitted}{gap}"), Emphasis::default());
                }
                source.taken = source.taken.max(range.end);
            }
        }
        builder.take(match event {
            // An HTML entity may decode to an invisible character.
            Event::Text(words) if !is_in_code => Event::Text(visible_lines(&words).into()),
            other => other,
        });
    }
    between.extend(source.omitted_before(text.len()));
    between
        .into_iter()
        .for_each(|omitted| builder.add(Content::Code { language: None, code: omitted.to_owned() }));
    for block in &mut builder.blocks {
        if let Content::Code { code, .. } = &mut block.content {
            *code = blank_runs::folded(code);
        }
    }
    builder.blocks
}
