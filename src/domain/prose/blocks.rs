//! Reduces a Markdown message to the blocks in which its author speaks, as plain text.
//!
//! Code blocks, quotations and tables of data are left out. Emphasis and line wrapping are removed.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::is_among;

/// The rows of a table are options if its first column has one of these titles.
const OPTION_COLUMNS: &str = "option options choice approach alternative";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Paragraph,
    Heading,
    /// An item of a list, a row of a table of options, or any block that starts with a label such as "B)".
    /// It holds the item's number or letter, if there is one.
    Item(Option<String>),
    /// A nested item, or a further paragraph of an item.
    Detail,
}

#[derive(Debug)]
pub struct Block {
    pub kind: Kind,
    /// One line, without the item's label. Backticks come in pairs, around inline code.
    pub text: String,
    /// Whether it is a row of a table of options.
    pub is_table_row: bool,
}

impl Block {
    pub fn is_listed(&self) -> bool {
        matches!(self.kind, Kind::Item(_) | Kind::Detail)
    }
}

pub fn parse(markdown: &str) -> Vec<Block> {
    let mut reader = Reader::default();
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        reader.read(event, &markdown[range.clone()], &markdown[range.end..]);
    }
    reader.blocks
}

/// The listed blocks that start at `start`.
pub fn list_from(blocks: &[Block], start: usize) -> Range<usize> {
    start..start + blocks[start..].iter().take_while(|block| block.is_listed()).count()
}

/// The listed blocks that end before `end`.
pub fn list_until(blocks: &[Block], end: usize) -> Range<usize> {
    end - blocks[..end].iter().rev().take_while(|block| block.is_listed()).count()..end
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// The block being read. Without a kind, it is a paragraph, or a detail if a list is open.
    kind: Option<Kind>,
    text: String,
    /// The first number of each open list, or `None` for bullets.
    lists: Vec<Option<u64>>,
    /// How many code blocks, quotations and tables are open.
    skipped: usize,
    is_in_option_table: bool,
    /// The line lacks the marks of its list, quotation or table. Markdown continues the block, but the author did not.
    is_outdented: bool,
}

impl Reader {
    /// `source` is the event's Markdown, and `rest` is the Markdown after it.
    fn read(&mut self, event: Event, source: &str, rest: &str) {
        match event {
            Event::Start(tag) => self.start(&tag, source),
            Event::End(tag) => self.end(tag),
            Event::SoftBreak | Event::HardBreak => self.break_line(rest),
            _ if self.skipped > 0 && !self.is_outdented && !self.is_in_option_table => {}
            Event::Text(text) | Event::InlineHtml(text) => self.push(&text),
            Event::Code(code) => {
                self.text.push('`');
                self.push(&code);
                self.text.push('`');
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        if text.contains('`') { self.text += &text.replace('`', "'") } else { self.text += text }
    }

    fn start(&mut self, tag: &Tag, source: &str) {
        match tag {
            Tag::List(first) => {
                self.finish_block();
                self.lists.push(*first);
            }
            Tag::Item => {
                self.finish_block();
                if let [next] = &mut self.lists[..] {
                    // A parser renumbers the items, but the user sees the numbers that the agent wrote.
                    let number = source.trim_start().split(|c: char| !c.is_ascii_digit()).next();
                    self.kind = Some(Kind::Item(next.and(number).map(str::to_owned)));
                }
            }
            // A question above a `---` rule is parsed as a heading, but was not meant as one.
            Tag::Heading { .. } if source.starts_with('#') => {
                self.finish_block();
                self.kind = Some(Kind::Heading);
            }
            Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Table(_) => {
                self.finish_block();
                self.skipped += 1;
            }
            Tag::TableHead if self.skipped == 1 => {
                let title = super::words(source).next().unwrap_or_default();
                self.is_in_option_table = is_among(OPTION_COLUMNS, &title);
            }
            Tag::TableRow if !source.contains('|') => self.is_outdented = true,
            Tag::TableRow => self.kind = Some(Kind::Item(None)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::TableCell if !self.is_outdented && !self.text.is_empty() => self.text.push_str(" - "),
            TagEnd::TableHead => self.text.clear(),
            TagEnd::TableRow => {
                self.text.truncate(self.text.trim_end_matches(" - ").len());
                self.finish_block();
            }
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item => self.finish_block(),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::Table => {
                self.skipped -= 1;
                self.is_in_option_table = false;
            }
            _ => {}
        }
    }

    fn break_line(&mut self, next_line: &str) {
        let is_nested = !self.lists.is_empty() || self.skipped > 0;
        if is_nested && !self.is_outdented && !next_line.starts_with([' ', '\t', '>']) {
            self.finish_block();
            self.is_outdented = true;
        } else if !is_nested && split_label(next_line.trim_start_matches(['*', '_'])).is_some() {
            self.finish_block();
        } else {
            self.text.push(' ');
        }
    }

    fn finish_block(&mut self) {
        let is_outdented = std::mem::take(&mut self.is_outdented);
        let is_detail = !self.lists.is_empty() && !is_outdented;
        let kind = self.kind.take().unwrap_or(if is_detail { Kind::Detail } else { Kind::Paragraph });
        if self.text.chars().any(char::is_alphanumeric) {
            let mut text = String::with_capacity(self.text.len());
            for word in self.text.split_ascii_whitespace() {
                text.extend([if text.is_empty() { "" } else { " " }, word]);
            }
            let (kind, text) = match split_label(&text) {
                Some((label, rest)) if kind != Kind::Detail => {
                    (Kind::Item(Some(label.to_owned())), rest.to_owned())
                }
                _ => (kind, text),
            };
            self.blocks.push(Block { kind, text, is_table_row: self.is_in_option_table && !is_outdented });
        }
        self.text.clear();
    }
}

/// Splits "B) Wait" and "2. Wait" into the label and the rest. "Option B: Wait" keeps its whole text.
fn split_label(text: &str) -> Option<(&str, &str)> {
    if let Some(named) = text.strip_prefix("Option ") {
        let (label, rest) = named.split_at_checked(1)?;
        let is_title = rest.trim_start().chars().next().is_none_or(|c| ":.)(-–—".contains(c));
        return (is_title && label.chars().all(|c| c.is_ascii_alphanumeric())).then_some((label, text));
    }
    let (label, rest) = text.split_at_checked(1)?;
    let rest = [") ", ". ", " - "].into_iter().find_map(|mark| rest.strip_prefix(mark))?;
    label.chars().all(|c| matches!(c, '1'..='9' | 'A'..='H')).then_some((label, rest))
}
