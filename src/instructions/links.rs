//! Rewrites links and imports so that they keep their targets when text moves to another file.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag};

use super::imports::{self, tidy};
use super::outline::{Node, Outline};
use crate::domain::identity::Agent;
use crate::text::units::tilde;

/// The source or the destination file of a move.
#[derive(Clone, Copy)]
pub struct MoveSide<'a> {
    /// The path with symlinks resolved.
    pub real: &'a Path,
    /// The path as the agent names it, if the file is a skill. A skill's imports are relative to the session's folder.
    pub skill: Option<&'a Path>,
    /// Whether the file is the user's and not a project's, so that it may refer to the home folder.
    pub is_personal: bool,
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Returns the relative path from the folder `from` to `to`. Both must be absolute.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// The path as the destination of a Markdown link, which a space would end.
pub fn as_destination(path: &Path) -> String {
    path.display().to_string().replace(' ', "%20")
}

pub fn rebase(markdown: &str, from: MoveSide<'_>, to: MoveSide<'_>, user_home: &Path) -> String {
    let variable = Agent::profiles().find_map(|agent| agent.skill_variables).map(|(_, folder)| folder);
    let skill_folder = format!("{}/", variable.unwrap_or("${SKILL_DIR}"));
    let moved_links = destinations(markdown)
        .into_iter()
        .filter_map(|span| Some((span.clone(), link(markdown, span, from, to)?)));
    let moved_imports = imports::find(markdown).into_iter().filter_map(|import| {
        let base = match (from.skill, import.path.strip_prefix(&skill_folder)) {
            (Some(skill), Some(rest)) => tidy(&folder(skill).join(rest)),
            _ if import.path.starts_with(['/', '~']) => return None,
            _ => import.resolve(folder(from.real), user_home),
        };
        let path = match to.skill {
            _ if !base.is_file() => return None,
            Some(_) if to.is_personal => tilde(&base, user_home),
            Some(skill) => format!("{skill_folder}{}", relative(folder(skill), &base).display()),
            None => relative(folder(to.real), &base).display().to_string(),
        };
        let path = if path.starts_with(|c: char| c.is_ascii_alphanumeric() || "./~$".contains(c)) {
            path
        } else {
            format!("./{path}")
        };
        Some((import.span, path.replace(' ', "\\ ")))
    });
    let mut edits: Vec<(Range<usize>, String)> = moved_links.chain(moved_imports).collect();
    edits.sort_by_key(|(span, _)| span.start);
    edits.dedup_by_key(|(span, _)| span.start);
    let mut text = markdown.to_owned();
    edits.into_iter().rev().for_each(|(span, path)| text.replace_range(span, &path));
    // Outside its skill, the variable would be undefined or name the wrong folder.
    match from.skill.map(folder) {
        Some(own) if to.skill.is_none() => {
            let path = if to.is_personal {
                tilde(own, user_home)
            } else {
                relative(folder(to.real), own).display().to_string()
            };
            text.replace(&skill_folder, &format!("{}/", if path.is_empty() { "." } else { &path }))
        }
        _ => text,
    }
}

/// Makes each link in `rest` to a heading that only `whole` has point to `target`, where that heading went.
pub fn retarget_heading_links(rest: &str, whole: &str, file: &Path, target: &Path) -> String {
    if !rest.contains("(#") && !rest.contains(": #") {
        return rest.to_owned();
    }
    let mut spans = destinations(rest);
    spans.retain(|span| {
        let written = &rest[span.clone()];
        written.starts_with('#') && !has_anchor(rest, written) && has_anchor(whole, written)
    });
    spans.sort_by_key(|span| span.start);
    let (path, mut text) = (as_destination(&relative(folder(file), target)), rest.to_owned());
    spans.into_iter().rev().for_each(|span| text.insert_str(span.start, &path));
    text
}

/// Returns the byte range of the destination of each inline link, image and reference definition.
fn destinations(markdown: &str) -> Vec<Range<usize>> {
    let written_after = |span: Range<usize>, at: usize| {
        let rest = markdown[span.start + at + 2..span.end].trim_start();
        let start = span.end - rest.len();
        match rest.strip_prefix('<') {
            Some(inner) => Some(start + 1..start + 1 + inner.find('>')?),
            None => Some(start..start + rest.find(char::is_whitespace).unwrap_or(rest.len())),
        }
    };
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let mut spans = Vec::new();
    for (event, span) in &mut events {
        if let Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) = event
            && link_type == LinkType::Inline
            && let Some(at) = markdown[span.clone()].rfind("](")
        {
            spans.extend(written_after(span.start..span.end - 1, at));
        }
    }
    let defined = events.reference_definitions().iter().map(|(_, definition)| definition.span.clone());
    spans.extend(defined.filter_map(|span| written_after(span.clone(), markdown[span].find("]:")?)));
    spans
}

fn link(markdown: &str, span: Range<usize>, from: MoveSide<'_>, to: MoveSide<'_>) -> Option<String> {
    let written = &markdown[span];
    let (path, fragment) = written.split_at(written.find(['#', '?']).unwrap_or(written.len()));
    let has_scheme = path.split('/').next().is_some_and(|first| first.contains(':'));
    let target = match path {
        _ if has_scheme || written.is_empty() || path.starts_with(['/', '~', '$']) => return None,
        "" if has_anchor(markdown, fragment) => return None,
        "" => from.real.to_owned(),
        _ if folder(from.real) == folder(to.real) => return None,
        _ => tidy(&folder(from.real).join(path)),
    };
    let slash = if path.ends_with('/') { "/" } else { "" };
    let path = format!("{}{slash}", relative(folder(to.real), &target).display());
    Some(format!("{}{fragment}", if path == "/" { "./".to_owned() } else { path.replace(' ', "%20") }))
}

fn has_anchor(markdown: &str, fragment: &str) -> bool {
    let letters =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    let is_target = |node: &Node| node.is_section() && letters(&node.title) == letters(fragment);
    Outline::of(markdown).0.iter().any(is_target)
}

/// Appends to `part` the link reference definitions from `whole` that it uses but lacks.
pub fn with_definitions(part: String, whole: &str) -> String {
    let defined = Parser::new(whole);
    let mut lacking = Vec::<Range<usize>>::new();
    let note = |link: BrokenLink<'_>| {
        let span = defined.reference_definitions().get(&link.reference)?.span.clone();
        lacking.extend((!lacking.contains(&span)).then_some(span));
        None
    };
    Parser::new_with_broken_link_callback(&part, Options::ENABLE_TABLES, Some(note)).for_each(drop);
    let definitions = lacking.into_iter().map(|span| &whole[span]).join("\n");
    if definitions.is_empty() { part } else { format!("{}\n\n{definitions}\n", part.trim_end()) }
}
