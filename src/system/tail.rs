//! Follows a file of lines as it grows, reading each byte once.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, MB, Stamp};
use super::table::{ROW, Table};

pub const LINE_LIMIT: u64 = 64 * MB;
const CHUNK: u64 = 128 * 1024;
/// How many bytes are compared to detect a file that was rewritten in place.
const FINGERPRINT: usize = 2048;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A line without its newline. `number` counts from 1 at the place where reading began.
    Line { number: u64, offset: u64, bytes: &'a [u8] },
    /// A line longer than [`LINE_LIMIT`], which is skipped.
    TooLong { number: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reached {
    /// Nothing was read, because the file has not changed.
    Unchanged,
    End,
    /// The budget ran out, and there is more to read.
    Budget,
    /// The file was truncated or replaced. Nothing was read, and this `Tail` cannot be used again.
    Replaced,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tail {
    path: PathBuf,
    /// The file's stamp at the last read.
    stamp: Option<Stamp>,
    position: u64,
    /// The last bytes before `position`.
    #[serde(with = "serde_bytes")]
    fingerprint: Vec<u8>,
    /// The part of the current line that has been read. Its newline has not arrived yet.
    #[serde(with = "serde_bytes")]
    unfinished: Vec<u8>,
    /// Whether the rest of the current line is to be thrown away.
    skipping: bool,
    lines: u64,
    /// Set if the lines are the rows of a database.
    #[serde(skip)]
    table: Option<&'static dyn Table>,
}

impl Tail {
    pub fn new(path: &Path) -> Self {
        Self::from_line_at(path, 0)
    }

    /// Starts reading at `offset`, which must be the start of a line.
    pub fn from_line_at(path: &Path, offset: u64) -> Self {
        Self { path: path.to_owned(), position: offset, ..Self::default() }
    }

    /// Begins with the first whole line at or after `offset`.
    pub fn from_line_after(path: &Path, offset: u64) -> Self {
        Self { skipping: offset > 0, ..Self::from_line_at(path, offset.saturating_sub(1)) }
    }

    /// Begins with the first whole line in the file's last `bytes` bytes.
    pub fn of_end(path: &Path, bytes: u64) -> Self {
        Self::from_line_after(path, Stamp::of(path).map_or(0, |stamp| stamp.len.saturating_sub(bytes)))
    }

    /// Reads rows of `table` instead of a file, from the first row at or after the present position.
    pub fn in_table(self, table: &'static dyn Table) -> Self {
        let position = (self.position + u64::from(self.skipping)).next_multiple_of(ROW);
        Self { table: Some(table), position, skipping: false, ..self }
    }

    /// Whether the file has at most grown since it was read. One that has changed without growing was rewritten.
    pub fn is_unchanged_or_longer(&self) -> bool {
        let Some(known) = self.stamp else { return true };
        let now = self.table.map_or_else(|| Stamp::of(&self.path), |table| table.stamp(&self.path).ok());
        let ends_alike = || {
            let is_replaced = open(&self.path).and_then(|(file, stamp)| self.was_replaced(&file, stamp));
            matches!(is_replaced, Ok(false))
        };
        now.is_some_and(|now| {
            now == known
                || (now.len > known.len && now.is_same_file(&known) && (self.table.is_some() || ends_alike()))
        })
    }

    /// Reads all new lines. Those that are too long or are not UTF-8 are skipped.
    pub fn read_lines(&mut self, mut each: impl FnMut(&str)) -> io::Result<Reached> {
        self.read(u64::MAX, |piece| {
            if let Piece::Line { bytes, .. } = piece {
                simdutf8::basic::from_utf8(bytes).into_iter().for_each(&mut each);
            }
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The byte offset of the next read.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Reads up to `budget` new bytes.
    pub fn read(&mut self, budget: u64, mut each: impl FnMut(Piece<'_>)) -> io::Result<Reached> {
        if let Some(table) = self.table {
            return self.read_rows(table, budget, &mut each);
        }
        if self.stamp.is_some_and(|known| known.len == self.position && Stamp::of(&self.path) == Some(known))
        {
            return Ok(Reached::Unchanged);
        }
        let (file, stamp) = open(&self.path)?;
        if self.was_replaced(&file, stamp)? {
            return Ok(Reached::Replaced);
        }
        self.stamp = Some(stamp);
        let end = stamp.len.min(self.position.saturating_add(budget));
        let mut chunk = vec![0; CHUNK.min(end - self.position) as usize];
        while self.position < end {
            let wanted = CHUNK.min(end - self.position) as usize;
            let count = file.read_at(&mut chunk[..wanted], self.position)?;
            if count == 0 {
                return Ok(Reached::Replaced);
            }
            self.split(&chunk[..count], &mut each);
        }
        self.unfinished.shrink_to(self.unfinished.len() * 2);
        Ok(if self.position == stamp.len { Reached::End } else { Reached::Budget })
    }

    /// A large row counts against the budget with its real size.
    fn read_rows(
        &mut self,
        table: &dyn Table,
        mut budget: u64,
        each: &mut dyn FnMut(Piece<'_>),
    ) -> io::Result<Reached> {
        let stamp = table.stamp(&self.path)?;
        if stamp.len < self.position || self.stamp.is_some_and(|known| !known.is_same_file(&stamp)) {
            return Ok(Reached::Replaced);
        }
        if self.stamp.replace(stamp) == Some(stamp) && self.position == stamp.len {
            return Ok(Reached::Unchanged);
        }
        let (mut position, mut is_spent) = (self.position, false);
        table.rows(&self.path, position / ROW, &mut |row, text| {
            each(Piece::Line { number: row + 1, offset: row * ROW, bytes: text.as_bytes() });
            (position, budget) = ((row + 1) * ROW, budget.saturating_sub(ROW.max(text.len() as u64)));
            is_spent = budget == 0;
            if is_spent { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        self.position = if is_spent { position } else { position.max(stamp.len) };
        Ok(if self.position < stamp.len { Reached::Budget } else { Reached::End })
    }

    /// The offset and the bytes of the line whose newline has not arrived yet.
    pub fn unfinished(&self) -> (u64, &[u8]) {
        (self.position - self.unfinished.len() as u64, &self.unfinished)
    }

    /// Discards the first `count` bytes of the unfinished line, so they are not reported with the rest of it.
    pub fn consume(&mut self, count: usize) {
        self.unfinished.drain(..count);
    }

    fn was_replaced(&self, file: &File, stamp: Stamp) -> io::Result<bool> {
        if stamp.len < self.position || self.stamp.is_some_and(|known| !known.is_same_file(&stamp)) {
            return Ok(true);
        }
        let mut found = vec![0; self.fingerprint.len()];
        let start = self.position - found.len() as u64;
        file.read_at(&mut found, start)?;
        Ok(found != self.fingerprint)
    }

    fn split(&mut self, chunk: &[u8], each: &mut impl FnMut(Piece<'_>)) {
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', chunk) {
            let part = &chunk[start..newline];
            let number = self.lines + 1;
            let offset = self.position + start as u64 - self.unfinished.len() as u64;
            if self.unfinished.is_empty() && !self.skipping {
                each(Piece::Line { number, offset, bytes: part });
            } else if self.keep(part, each) {
                each(Piece::Line { number, offset, bytes: &self.unfinished });
            }
            self.unfinished.clear();
            (self.lines, self.skipping, start) = (number, false, newline + 1);
        }
        self.keep(&chunk[start..], each);
        self.position += chunk.len() as u64;
        self.fingerprint.extend(&chunk[chunk.len().saturating_sub(FINGERPRINT)..]);
        self.fingerprint.drain(..self.fingerprint.len().saturating_sub(FINGERPRINT));
    }

    /// Appends to the unfinished line. Returns false instead if the line is being skipped.
    fn keep(&mut self, part: &[u8], each: &mut impl FnMut(Piece<'_>)) -> bool {
        if !self.skipping && (self.unfinished.len() + part.len()) as u64 > LINE_LIMIT {
            each(Piece::TooLong { number: self.lines + 1 });
            (self.unfinished, self.skipping) = (Vec::new(), true);
        }
        if !self.skipping {
            self.unfinished.extend_from_slice(part);
        }
        !self.skipping
    }
}

/// Why the file cannot be read, if its name shows that it is compressed.
pub fn compression_fault(path: &Path) -> Option<&'static str> {
    let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
    is_compressed.then_some("it is compressed, and `zstd -d` unpacks it")
}

fn open(path: &Path) -> io::Result<(File, Stamp)> {
    let opened = files::open(path)?;
    compression_fault(path).map_or(Ok(opened), |fault| Err(io::Error::new(io::ErrorKind::InvalidData, fault)))
}

/// Reads from `offset` to the end of that line.
pub fn line_at(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    use io::{BufRead, Read, Seek};
    let (mut file, _) = open(path)?;
    file.seek(io::SeekFrom::Start(offset))?;
    let mut line = Vec::new();
    io::BufReader::new(file.take(LINE_LIMIT)).read_until(b'\n', &mut line)?;
    Ok(line)
}
