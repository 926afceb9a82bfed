//! Lists the source files of a working tree: all that git does not ignore, except Markdown and caches.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::domain::file_kinds::is_markdown;
use crate::domain::identity::Agent;
use crate::domain::prose::is_among;
use crate::system::git::Checkout;
use crate::system::git_plumbing::Git;

/// Files that tools and editors write, which a repository may fail to ignore. A tracked file always counts as source.
const CACHES: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv .coverage* htmlcov \
    node_modules .turbo .cache .nyc_output .gradle .idea .vscode .DS_Store *.pyc *.egg-info *.log \
    *.tsbuildinfo *.swp *.swo *.swx *~ .#*";
/// Caches that are recognized only at the root, because a deeper folder with such a name may hold sources.
const TOP_CACHES: &str = "target coverage venv";
const CODE: &str = "rs py js jsx mjs cjs ts tsx mts cts vue svelte go pony c h cc cpp hpp java kt scala rb php cs swift \
    ex exs zig lua sh sql toml yaml yml ini cfg";
/// Test runs update files with these endings, even tracked ones.
const OUTPUT_ENDINGS: [&str; 5] = [".lock", "-lock.json", "-lock.yaml", ".sum", ".snap"];
/// The most entries walked outside git, where nothing is ignored. A larger folder is probably not a project.
const WALK_LIMIT: usize = 20_000;

/// A source file. Its path is relative to the root of the working tree.
pub struct SourceFile {
    pub path: PathBuf,
    pub is_tracked: bool,
}

impl SourceFile {
    pub fn may_be_output(&self) -> bool {
        let name = self.path.as_os_str().as_bytes();
        OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending.as_bytes()))
            || !(self.is_tracked || is_code(&self.path))
    }
}

pub fn is_code(path: &Path) -> bool {
    path.extension().and_then(OsStr::to_str).is_some_and(|extension| is_among(CODE, extension))
}

/// Whether the path alone shows that an untracked file is not a source file.
pub fn is_never_source(path: &Path) -> bool {
    is_markdown(path) || is_cache(path)
}

pub fn is_cache(path: &Path) -> bool {
    let matches = |name: &str| {
        CACHES.split_whitespace().chain(Agent::profiles().map(|agent| agent.folder)).any(|pattern| {
            match pattern.split_once('*') {
                Some((start, end)) => name.starts_with(start) && name.ends_with(end),
                None => name == pattern,
            }
        })
    };
    let mut names = path.iter().filter_map(OsStr::to_str).peekable();
    names.peek().is_some_and(|top| is_among(TOP_CACHES, top)) || names.any(matches)
}

/// Lists the sources, including missing tracked files. Markdown is listed too, because its folders may gain sources.
pub fn list(root: &Path) -> Result<Vec<SourceFile>> {
    let mut files = Vec::new();
    match Checkout::at(root) {
        Some(_) => list_repository(root, Path::new(""), &mut files)?,
        None => walk(root, &mut files)?,
    }
    Ok(files)
}

fn list_repository(root: &Path, within: &Path, files: &mut Vec<SourceFile>) -> Result<()> {
    let anywhere = CACHES.split_whitespace().map(|pattern| format!("--exclude={pattern}"));
    let excluded: Vec<String> =
        anywhere.chain(TOP_CACHES.split(' ').map(|name| format!("--exclude=/{name}"))).collect();
    let words = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"];
    let words: Vec<&str> = words.into_iter().chain(excluded.iter().map(String::as_str)).collect();
    let listing = Git::for_names(&root.join(within)).bytes(&words, &[])?;
    for entry in listing.split(|byte| *byte == 0) {
        let path = |name: &[u8]| within.join(OsStr::from_bytes(name));
        match entry {
            // An untracked folder is another repository or worktree. `S` is a file outside a sparse checkout.
            [b'?', .., b'/'] | [b'S', ..] | [] => {}
            [b'?', b' ', name @ ..] => files.push(SourceFile { path: path(name), is_tracked: false }),
            _ => {
                let path = path(entry.splitn(2, |byte| *byte == b'\t').last().unwrap_or_default());
                if !entry[1..].starts_with(b" 160000 ") {
                    files.push(SourceFile { path, is_tracked: true });
                } else if Checkout::at(&root.join(&path)).is_some() {
                    list_repository(root, &path, files)?;
                }
            }
        }
    }
    Ok(())
}

fn walk(root: &Path, files: &mut Vec<SourceFile>) -> Result<()> {
    let (mut folders, mut seen) = (vec![PathBuf::new()], 0);
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir()? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            seen += 1;
            ensure!(
                seen <= WALK_LIMIT,
                "the folder is in no git repository, and has over {WALK_LIMIT} files"
            );
            if is_cache(&path) {
            } else if !entry.file_type()?.is_dir() {
                files.push(SourceFile { path, is_tracked: false });
            } else if !entry.file_name().as_bytes().starts_with(b".") {
                folders.push(path);
            }
        }
    }
    Ok(())
}
