//! `@path` imports and HTML comments, as Claude Code reads them.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const LONGEST_PATH: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The byte range of the path as it is written, after the `@`.
    pub span: Range<usize>,
    pub path: String,
}

/// Finds the imports in source order. An `@` in code, in a comment or inside a word is not an import.
pub fn find(markdown: &str) -> Vec<Import> {
    text_runs(markdown).into_iter().flat_map(|run| in_run(markdown, run)).collect()
}

/// Finds each `@` that is followed by the path of a file and yet does not import it, with the reason and the remedy.
pub fn misread(markdown: &str, mut is_file: impl FnMut(&Import) -> bool) -> Vec<(Import, String)> {
    let mut found = Vec::new();
    for run in text_runs(markdown) {
        let read: Vec<Import> = in_run(markdown, run.clone()).collect();
        for (at, _) in markdown[run.clone()].match_indices('@') {
            let (before, start) =
                (markdown[run.start..run.start + at].chars().next_back(), run.start + at + 1);
            let read = read.iter().find(|import| import.span.start == start);
            // After a letter or digit, the `@` is part of an address or a version.
            if before.is_some_and(|c| c.is_ascii_alphanumeric() || c == '\\')
                || read.is_some_and(&mut is_file)
            {
                continue;
            }
            let rest = markdown[start..run.end].lines().next().unwrap_or_default();
            let candidates = path_ends(rest)
                .map(|end| Import { span: start..start + end, path: rest[..end].replace("\\ ", " ") });
            let Some(meant) =
                candidates.filter(|import| Path::new(&import.path).extension().is_some()).find(&mut is_file)
            else {
                continue;
            };
            let is_joined = before.is_some_and(|c| !c.is_whitespace());
            let message =
                explain(&meant, is_joined, &markdown[meant.span.clone()], &rest[meant.span.len()..]);
            found.push((meant, message));
        }
    }
    found
}

/// The offsets in `text` at which a path that starts it could end: after each extension.
fn path_ends(text: &str) -> impl Iterator<Item = usize> {
    let text = &text[..text.floor_char_boundary(LONGEST_PATH)];
    text.match_indices('.').filter_map(|(dot, _)| {
        let extension = text[dot + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        let end = dot + 1 + extension;
        let goes_on = text[end..]
            .strip_prefix(['.', '/', '-', '_'])
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphanumeric()));
        (extension > 0 && !goes_on).then_some(end)
    })
}

fn explain(meant: &Import, is_joined: bool, written: &str, after: &str) -> String {
    let prefix = if starts_a_path(written) { "" } else { "./" };
    let right = format!("{prefix}{}", meant.path.replace(' ', "\\ "));
    let (why, remedy) = match () {
        () if is_joined => ("there is no space before the @", format!("write @{right} between spaces")),
        () if !prefix.is_empty() => ("a path cannot start with this character", format!("write @{right}")),
        () if right != written => ("a space ends the path", format!("write @{right}")),
        () if after.is_empty() => ("a character in it ends the path", "rename the file".to_owned()),
        () => ("the characters after it count as part of the path", format!("put a space after {right}")),
    };
    format!("@{written} imports nothing, as {why}; {remedy}")
}

fn starts_a_path(written: &str) -> bool {
    written.starts_with(|c: char| c.is_ascii_alphanumeric() || "._-/~$".contains(c))
}

/// The stretches of text in which Claude Code looks for imports.
fn text_runs(markdown: &str) -> Vec<Range<usize>> {
    if !markdown.contains('@') {
        return Vec::new();
    }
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
    runs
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
        starts_a_path(written)
            .then(|| Import { span: start..start + written.len(), path: written.replace("\\ ", " ") })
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
