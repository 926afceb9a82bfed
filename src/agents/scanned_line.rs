//! The part of reading a transcript's line that needs no earlier line: checking its text and scanning its JSON.

use super::json::{Object, Record};
use crate::system::tail::Piece;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub enum ScannedPiece<'a> {
    Line { number: u64, offset: u64, line: ScannedLine<'a> },
    TooLong { number: u64 },
}

impl<'a> From<Piece<'a>> for ScannedPiece<'a> {
    fn from(piece: Piece<'a>) -> Self {
        match piece {
            Piece::Line { number, offset, bytes } => {
                Self::Line { number, offset, line: ScannedLine::of(bytes) }
            }
            Piece::TooLong { number } => Self::TooLong { number },
        }
    }
}

pub struct ScannedLine<'a> {
    pub bytes: &'a [u8],
    /// The start of `bytes`, as far as it is UTF-8.
    text: &'a str,
    start: usize,
    /// A line rarely has more records. They are scanned one at a time, so that memory stays bounded.
    first: Option<(Record<'a>, usize)>,
}

impl<'a> ScannedLine<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let start = if bytes.starts_with(BOM) { BOM.len() } else { 0 };
        let text = simdutf8::basic::from_utf8(bytes)
            .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |sound| sound.valid()));
        Self { bytes, text, start, first: Record::leading(&text[start..]) }
    }

    /// Passes on the records at the line's start with their offsets, and returns their length in bytes.
    pub fn each_record(&self, offset: u64, mut each: impl FnMut(&Object<'_>, u64)) -> usize {
        let (mut taken, mut next) = (self.start, self.first.as_ref());
        let mut later;
        while let Some((record, length)) = next {
            each(&record.fields(), offset + taken as u64);
            taken += length;
            later = Record::leading(&self.text[taken..]);
            next = later.as_ref();
        }
        taken
    }
}
