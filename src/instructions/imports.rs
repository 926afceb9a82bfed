//! `@path` imports and HTML comments, as Claude Code reads them.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The byte range of the path as it is written, after the `@`.
    pub span: Range<usize>,
    pub path: String,
}

/// Finds the imports in source order. An `@` in code, in a comment or inside a word is not an import.
pub fn find(markdown: &str) -> Vec<Import> {
    let mut runs = Vec::<Range<usize>>::new();
    let (mut in_code, mut continues) = (false, false);
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let is_text = matches!(event, Event::Text(_)) && !in_code;
        match (event, runs.last_mut()) {
            (Event::Start(Tag::CodeBlock(_)), _) => in_code = true,
            (Event::End(TagEnd::CodeBlock), _) => in_code = false,
            (Event::Start(Tag::HtmlBlock), _) => runs.extend(after_comment(markdown, range)),
            // The parser breaks text at each character that might have been markup.
            (_, Some(last)) if is_text && continues => last.end = range.end,
            _ if is_text => runs.push(range),
            _ => {}
        }
        continues = is_text;
    }
    runs.into_iter().flat_map(|run| in_run(markdown, run)).collect()
}

fn after_comment(markdown: &str, block: Range<usize>) -> Option<Range<usize>> {
    let html = &markdown[block.clone()];
    html.trim_start().starts_with("<!--").then_some(block.start + html.find("-->")? + 3..block.end)
}

fn in_run(markdown: &str, run: Range<usize>) -> impl Iterator<Item = Import> {
    let text = &markdown[run.clone()];
    let starts = text
        .match_indices('@')
        .map(|(at, _)| at)
        .filter(|at| text[..*at].chars().next_back().is_none_or(char::is_whitespace));
    starts.filter_map(move |at| {
        let rest = &text[at + 1..];
        let end = rest.char_indices().find(|(index, c)| {
            *c == '#' || (c.is_whitespace() && !(*c == ' ' && rest[..*index].ends_with('\\')))
        });
        let written = rest[..end.map_or(rest.len(), |(index, _)| index)]
            .trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']);
        let start = run.start + at + 1;
        let is_path = written.starts_with(|c: char| c.is_ascii_alphanumeric() || "._-/~$".contains(c));
        is_path.then(|| Import { span: start..start + written.len(), path: written.replace("\\ ", " ") })
    })
}

impl Import {
    pub fn resolve(&self, folder: &Path, user_home: &Path) -> PathBuf {
        match self.path.strip_prefix("~/") {
            Some(rest) => tidy(&user_home.join(rest)),
            None => tidy(&folder.join(&self.path)),
        }
    }

    /// Whether the import looks like a file, as opposed to `@scope/package` or `@someone`.
    pub fn means_a_file(&self) -> bool {
        let ascii = self.path.trim_end_matches(|c: char| !c.is_ascii());
        let is_document = [".md", ".mdc", ".markdown", ".txt", ".json", ".yaml", ".yml", ".toml"]
            .iter()
            .any(|ending| ascii.ends_with(ending));
        !self.path.contains(['*', '<', '{', '$'])
            && (is_document || ["./", "../", "~/"].iter().any(|start| self.path.starts_with(start)))
    }
}

/// Resolves `.` and `..` without accessing the file system.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            Component::CurDir => {}
            _ => tidy.push(part),
        }
    }
    tidy
}

/// Removes block-level HTML comments. Inline comments are kept.
pub fn without_comments(markdown: &str) -> String {
    if !markdown.contains("<!--") {
        return markdown.to_owned();
    }
    let (mut kept, mut from) = (String::new(), 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if let (Event::Start(Tag::HtmlBlock), Some(rest)) = (event, after_comment(markdown, range.clone())) {
            kept.push_str(&markdown[from..range.start]);
            from = if markdown[rest.clone()].trim().is_empty() { rest.end } else { rest.start };
        }
    }
    kept + &markdown[from..]
}
