//! Removes the tags that agents wrap around parts of a message.
//!
//! A tag counts only at the start of a line or right after another tag, so that a tag in quoted code is left alone.

use std::ops::Range;

/// The most lines of one text that are tried as tags. Each try may search the rest of the text.
const CANDIDATES: usize = 500;

struct Element<'t> {
    name: &'t str,
    inner: &'t str,
    whole: Range<usize>,
}

/// The element whose opening tag starts at `start`.
fn element_at(text: &str, start: usize) -> Option<Element<'_>> {
    let tag = text[start..].strip_prefix('<')?;
    let name = &tag[..tag.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')?];
    let attributes =
        tag[name.len()..].split_inclusive(['>', '\n']).next().filter(|rest| rest.ends_with('>'))?;
    if name.is_empty() || !attributes.starts_with([' ', '>']) {
        return None;
    }
    let (from, closing) = (start + 1 + name.len() + attributes.len(), format!("</{name}>"));
    let to = from + text[from..].find(&closing)?;
    Some(Element { name, inner: &text[from..to], whole: start..to + closing.len() })
}

/// Replaces each element for which `replacement` has a text. It gets the element's name and its content.
pub fn replace(text: &str, replacement: impl Fn(&str, &str) -> Option<String>) -> String {
    let (mut out, mut taken, mut is_in_fence) = (String::new(), 0, false);
    let starts = text.split_inclusive('\n').scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start + line.len() - line.trim_start_matches(' ').len(), line.trim_start()))
    });
    for (start, line) in starts.filter(|(_, line)| line.starts_with(['<', '`'])).take(CANDIDATES) {
        is_in_fence ^= start >= taken && line.starts_with("```");
        let mut next = Some(start).filter(|start| *start >= taken && !is_in_fence);
        while let Some(element) = next.take().and_then(|start| element_at(text, start)) {
            if let Some(new) = replacement(element.name, element.inner.trim_matches('\n')) {
                out.extend([&text[taken..element.whole.start], &new]);
                (taken, next) = (element.whole.end, Some(element.whole.end));
            }
        }
    }
    out.push_str(&text[taken..]);
    out.trim_start_matches('\n').trim_end().to_owned()
}

/// Leaves out the elements named in `dropped`, and keeps only the content of those in `unwrapped`.
pub fn strip(text: &str, dropped: &[&str], unwrapped: &[&str]) -> String {
    replace(text, |name, inner| match name {
        _ if dropped.contains(&name) => Some(String::new()),
        _ if unwrapped.contains(&name) => Some(inner.to_owned()),
        _ => None,
    })
}

/// Turns the tags of a text that starts with one into labels, as in `task id: 7`. This covers tags that are not known.
///
/// Only names with `-` or `_` count, because the others are more likely to be HTML that the user pasted.
pub fn as_labels(text: &str) -> String {
    fn labelled(text: &str, depth: u8) -> String {
        replace(text, |name, inner| {
            (depth > 0 || name.contains(['-', '_'])).then(|| {
                let inner = if depth < 3 { labelled(inner, depth + 1) } else { inner.to_owned() };
                let gap = if inner.contains('\n') { "\n" } else { " " };
                format!("{}:{gap}{inner}", name.replace(['-', '_'], " "))
            })
        })
    }
    if text.starts_with('<') { labelled(text, 0) } else { text.to_owned() }
}

/// The content of the first element with this name, wherever it starts.
pub fn first<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    Some(element_at(text, text.find(&format!("<{name}>"))?)?.inner.trim())
}
