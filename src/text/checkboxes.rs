//! The checkboxes of Markdown task lists.

use pulldown_cmark::{Event, Options, Parser};

/// Each checkbox's byte offset, and whether it is ticked. Brackets in code are not checkboxes.
fn boxes(markdown: &str) -> impl Iterator<Item = (usize, bool)> {
    Parser::new_ext(markdown, Options::ENABLE_TASKLISTS).into_offset_iter().filter_map(|(event, span)| {
        match event {
            Event::TaskListMarker(is_ticked) => Some((span.end - 3, is_ticked)),
            _ => None,
        }
    })
}

/// The number of ticked checkboxes and the total. `None` if there are no checkboxes.
pub fn count(markdown: &str) -> Option<(usize, usize)> {
    let (done, all) =
        boxes(markdown).fold((0, 0), |(done, all), (_, is_ticked)| (done + usize::from(is_ticked), all + 1));
    (all > 0).then_some((done, all))
}

/// Normalizes a text for comparison: unticks checkboxes, and ignores a BOM, CRLF and surrounding whitespace.
pub fn normalized(markdown: &str) -> String {
    let plain = format!("{}\n", markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim());
    let mut text = plain.clone();
    boxes(&plain)
        .filter(|(_, is_ticked)| *is_ticked)
        .for_each(|(at, _)| text.replace_range(at..at + 3, "[ ]"));
    text
}
