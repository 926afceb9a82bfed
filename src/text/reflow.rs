//! Breaks Markdown paragraphs into lines of even length. Only the whitespace between words changes.

use std::iter::once;
use std::ops::Range;

use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, TagEnd};

use super::width::width;

const OPTIONS: Options = Options::ENABLE_TABLES;

/// The text of a paragraph or of a list item.
struct Paragraph {
    range: Range<usize>,
    /// The top-level block that holds the paragraph.
    block: Range<usize>,
    /// The spaces and line breaks between words. Those in code, tags and link destinations are not among them.
    gaps: Vec<Range<usize>>,
}

/// Reflows the paragraphs that `selection` touches. Returns a range of `text` and its replacement.
///
/// Returns `None` if there is no paragraph there. `text` must not have frontmatter.
pub fn reflow(text: &str, selection: Range<usize>, columns: usize) -> Option<(Range<usize>, String)> {
    let paragraphs = paragraphs(text, &selection);
    let whole = paragraphs.first()?.block.start..paragraphs.last()?.block.end;
    let (mut result, mut copied) = (String::new(), whole.start);
    for in_block in paragraphs.chunk_by(|one, other| one.block == other.block) {
        let block = &in_block[0].block;
        let mut filled = text[block.clone()].to_owned();
        for paragraph in in_block.iter().rev() {
            let range = paragraph.range.start - block.start..paragraph.range.end - block.start;
            filled.replace_range(range, &fill(text, paragraph, columns));
        }
        // Joined lines can form new markup, such as a link definition. Such a block stays as it is.
        if meaning(&filled) == meaning(&text[block.clone()]) {
            result.extend([&text[copied..block.start], &filled]);
            copied = block.end;
        }
    }
    Some((whole.start..copied, result))
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)
}

fn paragraphs(text: &str, selection: &Range<usize>) -> Vec<Paragraph> {
    let (mut found, mut open) = (Vec::<Paragraph>::new(), Vec::<TagEnd>::new());
    let (mut block, mut is_continued) = (0..0, false);
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        if open.is_empty() {
            block = line_start(text, range.start).max(block.end)..range.end;
        }
        let is_text = match &event {
            Event::Start(tag) if !is_inline(tag.to_end()) => {
                open.push(tag.to_end());
                false
            }
            Event::End(tag) if !is_inline(*tag) => {
                open.pop();
                false
            }
            Event::Rule => false,
            _ => matches!(open.last(), Some(TagEnd::Paragraph | TagEnd::Item)),
        };
        if block.start > selection.end {
            break;
        }
        let is_wanted = is_text && block.end >= selection.start;
        if is_wanted && !is_continued {
            // The parser leaves the backslash of an escape out of the text.
            let start = range.start - usize::from(text[..range.start].ends_with('\\'));
            found.push(Paragraph { range: start..range.end, block: block.clone(), gaps: Vec::new() });
        }
        is_continued = is_wanted;
        if let Some(paragraph) = found.last_mut().filter(|_| is_wanted) {
            paragraph.add(text, &event, range);
        }
    }
    found.retain(|Paragraph { range, .. }| {
        let start = line_start(text, range.start);
        range.end >= selection.start && start < selection.end + usize::from(selection.is_empty())
    });
    found
}

impl Paragraph {
    fn add(&mut self, text: &str, event: &Event<'_>, range: Range<usize>) {
        self.range.end = self.range.end.max(range.end);
        match event {
            Event::Text(_) => {
                let spaces = text[range.clone()].match_indices(' ').map(|(at, _)| range.start + at);
                spaces.for_each(|at| self.add_gap(at..at + 1));
            }
            Event::SoftBreak => {
                let start = text[..range.start].trim_end_matches([' ', '\t']).len();
                let rest = text[range.end..].trim_start_matches([' ', '\t', '>']);
                self.add_gap(start..text.len() - rest.len());
            }
            _ => {}
        }
    }

    fn add_gap(&mut self, gap: Range<usize>) {
        match self.gaps.last_mut() {
            Some(last) if last.end >= gap.start => last.end = last.end.max(gap.end),
            _ => self.gaps.push(gap),
        }
    }
}

/// Whether the word could begin a heading, a list, a quotation or another block if it began a line.
fn opens_block(word: &str) -> bool {
    let unnumbered = word.trim_start_matches(|c: char| c.is_ascii_digit());
    word.chars().all(|c| "#-+*=_:|".contains(c))
        || word.starts_with(['>', '<', '|'])
        || ["```", "~~~"].iter().any(|fence| word.starts_with(fence))
        || (unnumbered.len() < word.len() && matches!(unnumbered, "." | ")"))
}

/// Whether the line is an import, a table's row or an alert's label. Such a line keeps its breaks.
fn stands_alone(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '>']).trim_end();
    line.starts_with('|') || ((line.starts_with('@') || line.starts_with("[!")) && !line.contains(' '))
}

fn fill(text: &str, Paragraph { range, gaps, .. }: &Paragraph, columns: usize) -> String {
    let lead = &text[line_start(text, range.start)..range.start];
    let indent: String = lead.chars().map(|c| if matches!(c, '>' | '\t') { c } else { ' ' }).collect();
    let gaps = gaps.iter().filter(|gap| range.start < gap.start && gap.end < range.end);
    // Each piece is the words that stay on one line, and whether a line break must come before them.
    let mut pieces = vec![(String::new(), false)];
    let bounds = once(range.start..range.start).chain(gaps.cloned()).chain(once(range.end..range.end));
    for (gap, next) in bounds.tuple_windows() {
        let (word, last) = (&text[gap.end..next.start], pieces.len() - 1);
        // A line that only looks like a list item is still one to an agent, which reads the source.
        let keeps_break = text[gap.clone()].contains('\n')
            && (opens_block(word)
                || stands_alone(&text[line_start(text, gap.start)..gap.start])
                || stands_alone(text[gap.end..].lines().next().unwrap_or_default()));
        if gap.is_empty() {
            pieces[last].0.push_str(word);
        } else if !keeps_break && (opens_block(word) || pieces[last].0.ends_with('\\')) {
            pieces[last].0.extend([" ", word]);
        } else {
            pieces.push((word.to_owned(), keeps_break));
        }
    }
    let (mut filled, mut used) = (String::new(), width(lead));
    for (piece, keeps_break) in &pieces {
        let first_line = piece.lines().next().unwrap_or_default().trim_end();
        if *keeps_break || (!filled.is_empty() && used + 1 + width(first_line) > columns) {
            filled.extend(["\n", &indent]);
            used = width(&indent);
        } else if !filled.is_empty() {
            filled.push(' ');
            used += 1;
        }
        filled.push_str(piece);
        used = piece.rsplit_once('\n').map_or(used + width(piece), |(_, last_line)| width(last_line));
    }
    filled
}

/// The parsed form of a text, in which a line break and a run of spaces are both one space.
fn meaning(text: &str) -> (String, Vec<(usize, Event<'_>)>) {
    let (mut words, mut markup) = (String::new(), Vec::new());
    for event in Parser::new_ext(text, OPTIONS) {
        let part = match &event {
            Event::Text(part) => &**part,
            Event::SoftBreak => " ",
            _ => {
                markup.push((words.len(), event));
                continue;
            }
        };
        for c in part.chars() {
            if c != ' ' || !words.ends_with(' ') {
                words.push(c);
            }
        }
    }
    (words, markup)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn reflowed(text: &str, selection: Range<usize>, columns: usize) -> String {
        let mut result = text.to_owned();
        reflow(text, selection, columns)
            .into_iter()
            .for_each(|(range, new)| result.replace_range(range, &new));
        result
    }

    #[test]
    fn lists_and_quotations_keep_their_indents_and_other_blocks_stay() {
        for (text, wanted) in [
            ("one\ntwo   three four five\n", "one two three\nfour five\n"),
            (
                "- one two three four\n  1. five six seven\n",
                "- one two three\n  four\n  1. five six\n     seven\n",
            ),
            ("one\n2. two\n", "one\n2. two\n"),
            ("> - one two three four\n", "> - one two\n>   three four\n"),
            ("> [!NOTE]\n> one\ntwo\n", "> [!NOTE]\n> one two\n"),
            ("one two three - four 1. five\n", "one two three -\nfour 1. five\n"),
            ("one two three 1. four\n", "one two\nthree 1. four\n"),
            ("run `cargo test --all` now\n", "run\n`cargo test --all`\nnow\n"),
            ("one  \ntwo\nthree\n", "one  \ntwo three\n"),
            ("@a.md\n@b.md\n", "@a.md\n@b.md\n"),
            ("see the @my\\ file.md\n", "see the\n@my\\ file.md\n"),
        ] {
            assert_eq!(reflowed(text, 0..text.len(), 15), wanted);
        }
        let fixed = "# one two three four\n\n```\none\ntwo\n```\n\n    one\n    two\n\n| one two | three four |\n| - | - |\n\n<!-- one\ntwo -->\n";
        assert_eq!(reflow(fixed, 0..fixed.len(), 15), None);
    }

    #[test]
    fn only_the_paragraph_at_the_cursor_changes() {
        let text = "- a\n  b\n- c\n  d\n\ne\nf\n";
        assert_eq!(reflowed(text, 8..8, 15), "- a\n  b\n- c d\n\ne\nf\n");
        assert_eq!(reflowed(text, 0..8, 15), "- a b\n- c\n  d\n\ne\nf\n");
        assert_eq!(reflow(text, 16..16, 15), None);
    }

    const PARTS: [&str; 32] = [
        "word ",
        "word ",
        "longer-word ",
        "語語 ",
        "é",
        " ",
        "\n",
        "\n",
        "\n\n",
        "  \n",
        "\n- ",
        "\n  - ",
        "\n1. ",
        "\n> ",
        "\n> > ",
        "\n# ",
        "\n```\n",
        "\n    ",
        "\n| a | b |\n| - | - |\n",
        "`a b`",
        "`",
        "*",
        "**",
        "- ",
        "2) ",
        "=== ",
        "\\",
        "[a b](c \"d e\") ",
        "[a]: ",
        "<b c> ",
        "\t",
        "&amp; ",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_word_and_no_markup_changes(parts in prop::collection::vec(prop::sample::select(&PARTS[..]), 0..40), columns in 5..40_usize) {
            let text = parts.concat();
            let result = reflowed(&text, 0..text.len(), columns);
            let words = |text: &str| {
                let lines = text.lines().map(|line| line.trim_start_matches([' ', '\t', '>']));
                lines.flat_map(str::split_whitespace).filter(|word| *word != ">").join(" ")
            };
            prop_assert_eq!(words(&result), words(&text));
            prop_assert_eq!(meaning(&result), meaning(&text));
        }
    }
}
