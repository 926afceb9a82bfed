//! Reads the changed files of a working tree, each with its text before and after the change.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use super::changed_paths::Since;
use super::changed_paths::{ChangedPath, Listing};
use super::renames::Renames;
use crate::domain::Time;
use crate::domain::evidence::{Base, Stage, Unopened};
use crate::domain::problem::Problem;
use crate::system::clock;
use crate::system::files::{self, WHOLE_FILE_LIMIT};

pub type FileContent = Result<String, Unopened>;

#[derive(Clone, Debug)]
pub struct FilePair {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub stage: Stage,
    /// `old` and `new` are `None` if the file does not exist on that side.
    pub old: Option<FileContent>,
    pub new: Option<FileContent>,
    pub modified: Option<Time>,
}

impl FilePair {
    /// A file that is the same on both sides, or exists on neither. `None` if it cannot be read.
    pub fn unchanged(root: &Path, path: &Path) -> Option<Self> {
        let mut budget = WHOLE_FILE_LIMIT;
        let on_disk = ChangedPath::on_disk(root, path.to_owned(), &mut budget, clock::now());
        let new = new_bytes(root, &on_disk).ok()?.map(|bytes| bytes.and_then(content));
        let (path, stage) = (path.to_owned(), Stage::Committed);
        Some(Self { path, renamed_from: None, stage, old: new.clone(), new, modified: None })
    }

    /// Returns the old and the new text, or `None` if either cannot be opened.
    pub fn texts(&self) -> Option<[&str; 2]> {
        let [old, new] = [&self.old, &self.new]
            .map(|side| side.as_ref().map_or(Some(""), |content| content.as_deref().ok()));
        Some([old?, new?])
    }
}

/// A whole change, with all its texts in memory.
#[derive(Debug)]
pub struct Changes {
    pub root: PathBuf,
    pub base: Base,
    pub files: Vec<FilePair>,
    pub problems: Vec<Problem>,
}

impl Changes {
    pub fn read(folder: &Path, since: &Since) -> Result<Self> {
        let mut listing = Listing::read(folder, since, &mut HashMap::new(), clock::now())?;
        Renames::default().pair(&mut listing)?;
        let (mut files, mut problems) = (Vec::new(), listing.problems.clone());
        read_each(&listing, &Vec::from_iter(&listing.paths), |_, pair, problem| {
            files.extend(pair);
            problems.extend(problem);
        })?;
        Ok(Self { root: listing.root, base: listing.base, files, problems })
    }
}

/// Reads the texts of one path at a time. `take` gets no pair for a file that turns out to be unchanged.
pub fn read_each(
    listing: &Listing,
    paths: &[&ChangedPath],
    mut take: impl FnMut(&ChangedPath, Option<FilePair>, Option<Problem>),
) -> Result<()> {
    let ids = paths.iter().filter_map(|path| Some(&*path.old.as_ref()?.as_ref().ok()?.id));
    let mut next_blob = listing.git.blob_reader(ids)?;
    for &changed in paths {
        let old = match &changed.old {
            Some(Ok(_)) => Some(Ok(next_blob()?)),
            Some(Err(why)) => Some(Err(*why)),
            None => None,
        };
        let (new, problem) = match new_bytes(&listing.root, changed) {
            Ok(new) => (new, None),
            Err(error) => (Some(Err(Unopened::Unreadable)), Some(unreadable(listing, changed, &error))),
        };
        let pair = (!changed.may_be_unchanged() || old != new).then(|| FilePair {
            path: changed.path.clone(),
            renamed_from: changed.renamed_from.clone(),
            stage: listing.stage(&changed.path),
            old: old.map(|old| old.and_then(content)),
            new: new.map(|new| new.and_then(content)),
            modified: changed.modified,
        });
        take(changed, pair, problem);
    }
    Ok(())
}

/// The problem that reading the file would meet. The file is only opened.
pub fn problem_with(listing: &Listing, changed: &ChangedPath) -> Option<Problem> {
    changed.new?.ok().filter(|new| !new.is_link)?;
    files::open(&listing.root.join(&changed.path)).err().map(|error| unreadable(listing, changed, &error))
}

fn unreadable(listing: &Listing, changed: &ChangedPath, error: &io::Error) -> Problem {
    Problem::new(listing.root.join(&changed.path), format!("cannot be read: {error}"))
}

fn new_bytes(root: &Path, changed: &ChangedPath) -> io::Result<Option<Result<Vec<u8>, Unopened>>> {
    let path = root.join(&changed.path);
    Ok(match changed.new {
        Some(Ok(new)) if new.is_link => Some(Ok(path.read_link()?.into_os_string().into_encoded_bytes())),
        Some(Ok(_)) => {
            let (file, stamp) = files::open(&path)?;
            let mut bytes = Vec::with_capacity(stamp.len.min(WHOLE_FILE_LIMIT) as usize + 1);
            file.take(WHOLE_FILE_LIMIT).read_to_end(&mut bytes)?;
            Some(Ok(bytes))
        }
        Some(Err(why)) => Some(Err(why)),
        None => None,
    })
}

/// Decodes a file's text. Line endings are normalized, because git may convert them.
fn content(bytes: Vec<u8>) -> FileContent {
    if memchr::memchr(0, &bytes[..bytes.len().min(8_000)]).is_some() {
        return Err(Unopened::Binary);
    }
    let text =
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
    let is_plain = !text.starts_with('\u{feff}') && memchr::memchr(b'\r', text.as_bytes()).is_none();
    Ok(if is_plain { text } else { text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
}
