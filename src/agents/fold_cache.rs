//! Keeps each transcript's [`Fold`] on disk, so that the next process reads only what was appended.
//!
//! Errors are ignored throughout, because a transcript that has no usable entry is simply read from its start.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use data_encoding::HEXLOWER;
use rustix::fs::OFlags;
use sha2::{Digest, Sha256};

use super::fold::Fold;
use crate::system::files::{self, MB, Stamp};

/// An entry that has not been written for this long is removed.
const LIFETIME: Duration = Duration::from_secs(2 * 24 * 3600);
const ENTRY_LIMIT: u64 = 64 * MB;

/// Any other build may fold differently, so an entry is used only by the program file that wrote it.
static PROGRAM: LazyLock<Option<Vec<u8>>> =
    LazyLock::new(|| rmp_serde::to_vec(&Stamp::of(&std::env::current_exe().ok()?)?).ok());

#[derive(Clone)]
pub struct FoldCache {
    folder: PathBuf,
}

impl FoldCache {
    /// `cache` is ostler's cache folder.
    pub fn new(cache: &Path) -> Self {
        // An upgrade may replace the program's file at any time, so its stamp is taken early.
        LazyLock::force(&PROGRAM);
        Self { folder: cache.join("folds") }
    }

    /// The saved fold of a transcript, if reading on from it gives the same as reading from the start.
    pub fn load(&self, transcript: &Path) -> Option<Fold> {
        read(&self.entry(transcript))
    }

    pub fn save(&self, fold: &Fold) {
        static SWEEP: Once = Once::new();
        let entry = self.entry(fold.path());
        // A user who runs only commands has no dashboard to do this.
        if !entry.exists() {
            SWEEP.call_once(|| self.sweep());
        }
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        let _ = write(&entry, fold);
    }

    /// Removes old entries, and those that hold text of a transcript that has since been deleted or rewritten.
    pub fn sweep(&self) {
        let is_recent = |entry: &Path| {
            let age = files::modified(entry).and_then(|at| std::time::SystemTime::from(at).elapsed().ok());
            age.is_none_or(|age| age < LIFETIME)
        };
        for entry in files::entries(&self.folder) {
            if !is_recent(&entry) || read(&entry).is_none() {
                let _ = fs::remove_file(entry);
            }
        }
    }

    fn entry(&self, transcript: &Path) -> PathBuf {
        self.folder.join(HEXLOWER.encode(&Sha256::digest(transcript.as_os_str().as_encoded_bytes())[..16]))
    }
}

/// An entry is the program's stamp, the fold as MessagePack, and a checksum of both.
fn read(entry: &Path) -> Option<Fold> {
    let (file, stamp) = files::open(entry).ok().filter(|(_, stamp)| stamp.len <= ENTRY_LIMIT)?;
    let mut bytes = vec![0; stamp.len as usize];
    (&file).read_exact(&mut bytes).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum).then_some(())?;
    let fold: Fold = rmp_serde::from_slice(content.strip_prefix(PROGRAM.as_deref()?)?).ok()?;
    fold.can_continue().then_some(fold)
}

/// Writes in place, which is quicker than a rename. The checksum rejects a torn entry.
fn write(entry: &Path, fold: &Fold) -> io::Result<()> {
    let mut bytes = PROGRAM.clone().ok_or(io::ErrorKind::NotFound)?;
    rmp_serde::encode::write(&mut bytes, fold).map_err(io::Error::other)?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .custom_flags(flags)
        .open(entry)?;
    file.write_all_at(&bytes, 0)?;
    file.set_len(bytes.len() as u64)
}
