//! Aligns two agents' instruction files passage by passage, and plans a copy or an import between them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use super::frontmatter;
use super::links::{self, MoveSide};
use super::statements::Statements;

/// A heading or a passage, on one side or on both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ComparedRow {
    pub texts: [Option<String>; 2],
    pub is_heading: bool,
    /// For each side, its passages that the other agent does not load. A heading has those of its whole section.
    pub lacking: [Vec<usize>; 2],
}

/// A heading or a passage of one file.
struct Part {
    key: String,
    text: String,
    is_heading: bool,
    lacking: Vec<usize>,
}

fn parts(document: &Statements, loaded_by_other: &HashSet<String>) -> Vec<Part> {
    let (passages, title) = (&document.all, document.title());
    let lacking = |range: &std::ops::Range<usize>| {
        let first = passages.partition_point(|passage| passage.range.start < range.start);
        let inside = (first..passages.len()).take_while(|at| passages[*at].range.start < range.end);
        inside.filter(|at| !loaded_by_other.contains(&passages[*at].id)).collect()
    };
    let headings = document.sections().map(|at| {
        let node = &document.outline.0[at];
        // Titles differ by nature, as each names its file.
        let key = if Some(at) == title { "#".to_owned() } else { format!("# {}", node.title.to_lowercase()) };
        let text = document.node_text(at).lines().next().unwrap_or_default().to_owned();
        (node.range.start, Part { key, text, is_heading: true, lacking: lacking(&node.range) })
    });
    let texts = passages.iter().enumerate().map(|(at, passage)| {
        let lead_in = passage.lead_in.filter(|_| at == 0 || passages[at - 1].lead_in != passage.lead_in);
        let text =
            [lead_in.map_or("", |node| document.node_text(node)), document.text_of(passage).trim_end()]
                .concat();
        (
            passage.range.start,
            Part { key: passage.id.clone(), text, is_heading: false, lacking: lacking(&passage.range) },
        )
    });
    headings.chain(texts).sorted_by_key(|(start, _)| *start).map(|(_, part)| part).collect()
}

/// `loaded` has, for each side, the ids of the passages that its agent loads from the file and its imports.
pub fn align(documents: &[Statements; 2], loaded: &[HashSet<String>; 2]) -> Vec<ComparedRow> {
    let sides = [0, 1].map(|side| parts(&documents[side], &loaded[1 - side]));
    let [left, right] =
        sides.each_ref().map(|parts| parts.iter().map(|part| part.key.as_str()).collect_vec());
    let diff = TextDiff::configure().timeout(crate::text::diff::TIMEOUT).diff_slices(&left, &right);
    let rows = diff.iter_all_changes().map(|change| {
        let indexes = [
            change.old_index().filter(|_| change.tag() != ChangeTag::Insert),
            change.new_index().filter(|_| change.tag() != ChangeTag::Delete),
        ];
        let pair = [0, 1].map(|side| indexes[side].map(|at| &sides[side][at]));
        ComparedRow {
            texts: pair.map(|part| Some(part?.text.clone())),
            is_heading: pair.iter().flatten().any(|part| part.is_heading),
            lacking: pair.map(|part| part.map(|part| part.lacking.clone()).unwrap_or_default()),
        }
    });
    rows.collect()
}

/// Returns the text `to` with the chosen passages of `from`, under the same headings. `paths` are those of both files.
pub fn copied(
    from: &Statements,
    chosen: &[usize],
    to: &str,
    paths: &[PathBuf; 2],
    user_home: &Path,
) -> Result<String> {
    let [source, target] = paths.each_ref().map(|real| MoveSide { real, skill: None, is_personal: false });
    from.copy(chosen, to, |text| links::rebase(text, source, target, user_home))
}

/// Returns the document's text with an import of `path` at its top, and without the passages of the `imported` file.
pub fn with_import(document: &Statements, path: Option<&str>, imported: &Statements) -> String {
    let ids: HashSet<&str> = imported.all.iter().map(|passage| passage.id.as_str()).collect();
    let rest = document.without(|passage| ids.contains(&*passage.id));
    let Some(path) = path else { return rest };
    let (header, body) = rest.split_at(frontmatter::split(&rest).1);
    let gap = if body.is_empty() || body.starts_with('\n') { "" } else { "\n" };
    format!("{header}@{}\n{gap}{body}", path.replace(' ', "\\ "))
}
