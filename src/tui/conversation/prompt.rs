//! Renders what the user typed. People paste logs, paths and diffs, so only marks that are plainly Markdown count.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::config::theme::Role;
use crate::text::markdown::{Block, Content, blocks};
use crate::tui::widgets::{Row, markdown};

pub fn render(text: &str, cells: usize) -> Vec<Row> {
    match as_markdown(text) {
        Some(escaped) => {
            let mut blocks = blocks(&escaped);
            // A prompt stands out in bold, unless it is a document with a structure of its own.
            if let [Block { content: Content::Paragraph(runs), .. }] = &mut blocks[..] {
                runs.iter_mut().for_each(|run| run.emphasis.strong = true);
            }
            markdown::render_blocks(&blocks, cells)
        }
        None => text.lines().flat_map(|line| Row::of(line, Role::Strong).wrapped(cells)).collect(),
    }
}

/// The text with every doubtful mark escaped, or `None` if it is not Markdown.
fn as_markdown(text: &str) -> Option<String> {
    let (mut verbatim, mut has_marks) = (Vec::<Range<usize>>::new(), false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let source = &text[range.clone()];
        has_marks |= match &event {
            Event::Code(_) => true,
            Event::Start(Tag::CodeBlock(kind)) => kind.is_fenced(),
            Event::Start(Tag::Strong) => source.starts_with("**") && !source.contains("**/"),
            // A single `#` starts a comment in many languages.
            Event::Start(Tag::Heading { .. }) => source.starts_with("## "),
            _ => false,
        };
        if matches!(
            event,
            Event::Code(_) | Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_))
        ) {
            verbatim.push(range);
        }
    }
    let (mut escaped, mut verbatim) = (String::new(), verbatim.into_iter().peekable());
    for (at, c) in text.char_indices().filter(|_| has_marks) {
        while verbatim.next_if(|range| range.end <= at).is_some() {}
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let starts_line = || matches!(before.trim_end_matches(' ').chars().next_back(), None | Some('\n'));
        let is_doubtful = match c {
            _ if verbatim.peek().is_some_and(|range| range.contains(&at)) => false,
            // A list would show the signs of a pasted diff as equal bullets.
            '+' if starts_line() => return None,
            '\\' | '_' | '~' | '&' | '[' => true,
            '*' if before.ends_with('*') => after.starts_with('/') || before.ends_with("/*"),
            '*' if after.starts_with('*') => after.starts_with("*/") || before.ends_with('/'),
            '*' => !(after.starts_with(' ') && starts_line()),
            _ => false,
        };
        escaped.extend(is_doubtful.then_some('\\').into_iter().chain([c]));
    }
    has_marks.then_some(escaped)
}
