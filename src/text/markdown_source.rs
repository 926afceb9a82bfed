//! Finds the markup in Markdown source, for an editor's colours. It reads one line at a time, so its cost does not grow with the file.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Heading,
    Code,
    /// The marker of a list item or a quotation.
    Marker,
    Strong,
    Emphasis,
    Link,
    /// Frontmatter, a comment or a tag.
    Metadata,
}

/// The block that the lines so far have left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OpenBlock {
    #[default]
    StartOfFile,
    None,
    Frontmatter,
    Comment,
    /// Fenced code, with the fence's character and length.
    Fence(u8, usize),
}

/// The length of the indent and the list and quotation markers that begin a line.
fn markers(line: &str) -> usize {
    let mut rest = line;
    loop {
        rest = rest.trim_ascii_start();
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        rest = match &rest.as_bytes()[digits..] {
            [b'>', ..] if digits == 0 => &rest[1..],
            [b'-' | b'*' | b'+', b' ', ..] if digits == 0 => &rest[2..],
            [b'.' | b')', b' ', ..] if digits > 0 => &rest[digits + 2..],
            _ => return line.len() - rest.len(),
        };
    }
}

impl OpenBlock {
    /// Passes a line. Returns the markup of the line as a whole, if it has one.
    pub fn read(&mut self, line: &str) -> Option<Markup> {
        let content = &line[markers(line)..];
        let first = content.bytes().next().unwrap_or_default();
        let run = content.bytes().take_while(|byte| *byte == first).count();
        let after_run = &content.as_bytes()[run..];
        let (open, markup) = match (*self, first) {
            (Self::StartOfFile, _) if line.trim_end() == "---" => (Self::Frontmatter, Some(Markup::Metadata)),
            (Self::Frontmatter, _) if line.trim_end() == "---" => (Self::None, Some(Markup::Metadata)),
            (Self::Frontmatter, _) => (*self, Some(Markup::Metadata)),
            (Self::Fence(mark, length), _) => {
                let closes = mark == first && run >= length && after_run.trim_ascii().is_empty();
                (if closes { Self::None } else { *self }, Some(Markup::Code))
            }
            _ if *self == Self::Comment || content.starts_with("<!--") => {
                (if line.contains("-->") { Self::None } else { Self::Comment }, Some(Markup::Metadata))
            }
            (_, b'`' | b'~') if run >= 3 && !after_run.contains(&b'`') => {
                (Self::Fence(first, run), Some(Markup::Code))
            }
            (_, b'#') if run <= 6 && matches!(after_run, [] | [b' ', ..]) => {
                (Self::None, Some(Markup::Heading))
            }
            _ => (Self::None, None),
        };
        *self = open;
        markup
    }
}

/// The markup within a line of prose. Where two ranges overlap, the later one is inside the earlier one.
pub fn inline(line: &str) -> Vec<(Range<usize>, Markup)> {
    let start = markers(line);
    let spans = Parser::new(&line[start..]).into_offset_iter().filter_map(|(event, range)| {
        let markup = match event {
            Event::Code(_) => Markup::Code,
            Event::Start(Tag::Strong) => Markup::Strong,
            Event::Start(Tag::Emphasis) => Markup::Emphasis,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => Markup::Link,
            Event::InlineHtml(_) | Event::Html(_) | Event::Rule => Markup::Metadata,
            _ => return None,
        };
        Some((start + range.start..start + range.end, markup))
    });
    [(0..start, Markup::Marker)].into_iter().chain(spans).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_in_frontmatter_code_or_a_comment_is_no_heading() {
        let text = "---\n# a\n---\n# b\n- ````\n  ```\n  # c\n  ````\n#d\n<!--\n# e\n-->\n---\n## f";
        let mut open = OpenBlock::default();
        let headings: Vec<&str> =
            text.lines().filter(|line| open.read(line) == Some(Markup::Heading)).collect();
        assert_eq!(headings, ["# b", "## f"]);
    }
}
