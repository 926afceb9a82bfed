//! Reads files that other programs own, without blocking on special files such as FIFOs.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::file_reads;

pub const MB: u64 = 1024 * 1024;
/// The size of the largest file that is read whole.
pub const WHOLE_FILE_LIMIT: u64 = 8 * MB;

/// When the file or its metadata last changed. No program can set this back.
pub fn ctime(metadata: &Metadata) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(metadata.ctime(), metadata.ctime_nsec().try_into().ok()?)
}

/// File metadata that changes whenever the file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// The device and inode, which change when the file is replaced.
    pub identity: (u64, u64),
    pub len: u64,
    changed: (i64, i64),
    /// `None` if the file system does not record it.
    created: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::from)
    }

    /// A new file often gets the inode of one that was just deleted, so the time of creation is compared too.
    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.identity, self.created) == (other.identity, other.created)
    }

    /// The stamp of a log that is kept in this file, and that changes only by growing.
    pub fn of_log(self, len: u64) -> Self {
        Self { len, changed: (0, 0), ..self }
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self {
            identity: (metadata.dev(), metadata.ino()),
            len: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            created: metadata.created().ok(),
        }
    }
}

/// Opens a regular file. Opening a FIFO the usual way would wait for a writer.
pub fn open(path: &Path) -> io::Result<(File, Stamp)> {
    let opened = open_regular(path);
    file_reads::note(path, opened.as_ref().ok().map(|(_, stamp)| *stamp));
    opened
}

/// Unlike [`Path::exists`], this counts as a read in [`file_reads`].
pub fn exists(path: &Path) -> bool {
    let stamp = Stamp::of(path);
    file_reads::note(path, stamp);
    stamp.is_some()
}

fn open_regular(path: &Path) -> io::Result<(File, Stamp)> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok((file, Stamp::from(&metadata)))
}

pub fn read_text(path: &Path) -> io::Result<String> {
    let (file, stamp) = open(path)?;
    if stamp.len > WHOLE_FILE_LIMIT {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("over the {} MB limit", WHOLE_FILE_LIMIT / MB),
        ));
    }
    let mut text = String::with_capacity(stamp.len as usize);
    file.take(WHOLE_FILE_LIMIT).read_to_string(&mut text)?;
    Ok(text)
}

/// The folder's entries in name order. A folder that does not exist yet has none.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Like [`list`], but a folder that cannot be read has no entries.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    list(folder).unwrap_or_default()
}

/// Whether the file is a copy of the running program.
pub fn is_this_program(path: &Path) -> bool {
    let (own, length) =
        (std::env::current_exe().unwrap_or_default(), |path| Stamp::of(path).map(|file| file.len));
    length(path) == length(&own)
        && fs::read(path).is_ok_and(|other| fs::read(&own).is_ok_and(|own| own == other))
}

pub fn modified(path: &Path) -> Option<chrono::DateTime<chrono::Utc>> {
    std::fs::metadata(path).and_then(|file| file.modified()).ok().map(Into::into)
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// A cached value that is computed from a file, and recomputed only when the file changes.
#[derive(Debug)]
pub struct Cached<T> {
    last: Option<(Option<Stamp>, T)>,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self { last: None }
    }
}

impl<T> Cached<T> {
    pub fn get(&mut self, path: &Path, load: impl FnOnce(&Path) -> T) -> &T {
        let stamp = Stamp::of(path);
        self.last.take_if(|(known, _)| *known != stamp);
        &self.last.get_or_insert_with(|| (stamp, load(path))).1
    }
}
