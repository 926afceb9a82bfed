//! Finds lines that enclose other lines, such as `<!-- BEGIN x -->` and `<!-- END x -->`, or `<details>` and its end.

use std::ops::Range;

use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag};

use crate::domain::prose::{is_among, words};

const OPENING: &str = "begin begins start starts open disable off";
const CLOSING: &str = "end ends stop close enable on";

/// The byte ranges of the two lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub open: Range<usize>,
    pub close: Range<usize>,
    /// Programs mark the text that they generate with comments, and not with tags.
    pub is_comment: bool,
}

struct Marker {
    name: Vec<String>,
    is_comment: bool,
    is_closing: bool,
    /// Whether the comment has a word such as `BEGIN`, so that a bare `END` closes it.
    is_explicit: bool,
}

impl Marker {
    fn of(line: &str) -> Option<Self> {
        let Some(comment) = line.strip_prefix("<!--") else {
            let tag = line.strip_prefix('<').filter(|_| line.ends_with('>'))?;
            let name = tag.trim_start_matches('/').split([' ', '>']).next()?;
            let is_closing = tag.starts_with('/');
            let is_alone = is_closing || !(line.ends_with("/>") || line.contains(&format!("</{name}")));
            let name = vec![name.to_lowercase()];
            return is_alone.then_some(Self { name, is_comment: false, is_closing, is_explicit: false });
        };
        let comment = comment.strip_suffix("-->")?.trim().replace("tocstop", "toc stop");
        let all = words(&comment).collect_vec();
        // "on" and "off" are common words, so they count only at the end, as in `prettier:off`.
        let role = |list| {
            let is_role = |(at, word): &(usize, &String)| {
                is_among(list, word) && (!is_among("on off", word) || at + 1 == all.len())
            };
            all.iter().enumerate().find(is_role).map(|(at, _)| at)
        };
        let (opening, closing) = (role(OPENING), role(CLOSING));
        let first = opening.into_iter().chain(closing).min().filter(|_| !comment.starts_with('/'));
        let is_closing = comment.starts_with('/') || (first.is_some() && first == closing);
        let name = all.iter().enumerate().filter(|(at, _)| Some(*at) != first).map(|(_, word)| word.clone());
        Some(Self { name: name.collect(), is_comment: true, is_closing, is_explicit: first.is_some() })
    }

    /// Either line may say more than the name, such as a version or "do not edit".
    fn closes(&self, open: &Self) -> bool {
        let is_named = !self.name.is_empty() && !open.name.is_empty();
        self.is_comment == open.is_comment
            && self.name.iter().zip(&open.name).all(|(own, other)| own == other)
            && (is_named || open.is_explicit)
    }
}

/// Returns the pairs outside code, each before those that it encloses.
pub fn find(text: &str) -> Vec<Pair> {
    if !text.contains('<') {
        return Vec::new();
    }
    let code = Parser::new(text)
        .into_offset_iter()
        .filter_map(|(event, range)| matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(range))
        .collect_vec();
    let (mut open, mut pairs) = (Vec::<(Marker, Range<usize>)>::new(), Vec::new());
    for line in super::line_endings::line_ranges(text, 0..text.len()) {
        let is_code = || code.iter().any(|block| block.contains(&(line.end - 2)));
        let Some(marker) = Marker::of(text[line.clone()].trim()).filter(|_| !is_code()) else { continue };
        if !marker.is_closing {
            open.push((marker, line));
            continue;
        }
        // A comment that says `BEGIN` is preferred to a remark that only starts with the same words.
        let candidates = open.iter().positions(|(earlier, _)| marker.closes(earlier));
        if let Some(at) = candidates.max_by_key(|at| open[*at].0.is_explicit) {
            pairs.push(Pair { open: open.remove(at).1, close: line, is_comment: marker.is_comment });
        }
    }
    pairs.sort_by_key(|pair| pair.open.start);
    pairs
}
