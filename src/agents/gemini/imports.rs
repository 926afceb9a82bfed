//! `@path` imports, as Gemini CLI reads them. A path ends only at white space, and `~` is not expanded.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::instructions::changeset::real;
use crate::instructions::imports::{Import, tidy};
use crate::instructions::line_endings::line_at;
use crate::instructions::stack::{Layer, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::instructions::warnings::{Warning, WarningCode};

const DEEPEST: usize = 5;
/// The most files in one stack. Gemini CLI loads a file once for each way to it, which could be very often.
const MOST_FILES: usize = 1_000;

/// Adds a file, followed by its imports.
pub fn add(stack: &mut Stack, layer: Layer, probe: &mut Probe) {
    // The folder is the link's own, if the file is a link.
    let folder = layer.source.path.parent().unwrap_or(Path::new("/"));
    let root = real(folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder));
    add_below(stack, layer, &root, &mut Vec::new(), probe);
}

fn add_below(stack: &mut Stack, layer: Layer, root: &Path, above: &mut Vec<PathBuf>, probe: &mut Probe) {
    stack.files.push(layer.clone());
    let (file, text) = (&layer.source.path, layer.source.content());
    above.push(file.clone());
    for import in find(text).into_iter().filter(|_| !layer.load.is_shadowed()) {
        let path = tidy(&file.with_file_name("").join(&import.path));
        let (code, fault) = match () {
            () if above.contains(&path) || stack.files.len() >= MOST_FILES => continue,
            () if import.path.starts_with('~') => {
                (WarningCode::MissingImport, "Gemini CLI does not expand ~; copy the text here")
            }
            () if !real(&path).starts_with(root) => (
                WarningCode::MissingImport,
                "Gemini CLI imports only from the same repository, or from its own folder",
            ),
            () if layer.depth >= DEEPEST => {
                (WarningCode::ImportTooDeep, "it is over five imports deep; import it from higher up")
            }
            () => match probe.read(&path) {
                Some(source) => {
                    let imported =
                        Layer::whole(source, layer.scope, layer.load.clone(), layer.owner.as_deref());
                    add_below(stack, Layer { depth: layer.depth + 1, ..imported }, root, above, probe);
                    continue;
                }
                None => (WarningCode::MissingImport, "there is no such file; correct the path"),
            },
        };
        if import.means_a_file() && layer.scope.is_user_owned() {
            let message = format!("@{} imports nothing, as {fault}", import.path);
            stack.warnings.push(Warning::new(code, file, Some(line_at(text, import.span.start)), message));
        }
    }
    above.pop();
}

fn find(text: &str) -> Vec<Import> {
    let code = if text.contains('@') { code_spans(text) } else { Vec::new() };
    let import = |(at, _): (usize, &str)| {
        let path = text[at + 1..].split([' ', '\t', '\r', '\n']).next()?;
        let is_import = (at == 0 || text[..at].ends_with([' ', '\t', '\r', '\n']))
            && path.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '.' | '/' | '~'))
            && code.get(code.partition_point(|span| span.end <= at)).is_none_or(|span| !span.contains(&at));
        is_import.then(|| Import { span: at + 1..at + 1 + path.len(), path: path.to_owned() })
    };
    text.match_indices('@').filter_map(import).collect()
}

/// The text between each run of backticks and the next place that has as many.
fn code_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find('`').map(|at| from + at) {
        let opened = start + text[start..].bytes().take_while(|byte| *byte == b'`').count();
        from = text[opened..].find(&text[start..opened]).map_or(opened, |at| opened + at + (opened - start));
        spans.push(start..from);
    }
    spans
}
