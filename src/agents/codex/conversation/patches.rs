//! Turns Codex's patches into diffs.

use crate::agents::conversation::relative;
use crate::agents::json::Object;
use crate::domain::conversation::{Call, FileDiff};
use crate::text::units::count;

const BEGIN: &str = "*** Begin Patch";

pub fn call(diffs: Vec<FileDiff>) -> Call {
    let subject = match &diffs[..] {
        [only] => only.path.clone(),
        several => count(several.len(), "file"),
    };
    Call { diffs, ..Call::tool("Edit", &subject) }
}

/// The diffs of the patch that the agent asks for.
pub fn requested(patch: &str, cwd: &str) -> Vec<FileDiff> {
    let mut files = Vec::<(String, String)>::new();
    for line in patch.lines().take_while(|line| !line.starts_with("*** End Patch")) {
        match (line.strip_prefix("*** "), files.last_mut()) {
            (Some(header), _) => files
                .extend(header.split_once(" File: ").map(|(_, path)| (relative(path, cwd), String::new()))),
            (None, Some((_, lines))) => lines.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    files.into_iter().map(|(path, lines)| FileDiff::new(path, lines)).collect()
}

/// The patch in a call's JavaScript, which holds it as a string or a template.
pub fn in_code(source: &str) -> Option<String> {
    let start = source.find(BEGIN)?;
    let quoted = source[..start].strip_suffix('"').map(|before| &source[before.len()..]);
    let decoded = quoted.and_then(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok());
    let rest = &source[start..];
    decoded.or_else(|| {
        Some(if rest[BEGIN.len()..].starts_with('\n') { rest.to_owned() } else { rest.replace("\\n", "\n") })
    })
}

/// The diffs in the `changes` of a patch that was applied.
pub fn applied(changes: &Object<'_>, cwd: &str) -> Vec<FileDiff> {
    let diffs = changes.entries().map(|(path, change)| {
        let (path, change) = (relative(&path, cwd), change.object());
        match &*change.str("type") {
            "add" => FileDiff::whole(path, '+', &change.str("content")),
            "delete" => FileDiff::whole(path, '-', &change.str("content")),
            _ => {
                let diff = change.str("unified_diff");
                FileDiff::new(path, diff[diff.find("@@").unwrap_or(0)..].to_owned())
            }
        }
    });
    diffs.collect()
}
