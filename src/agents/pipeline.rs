//! Reads a long transcript on three threads: one reads and scans, one decodes, and the caller's takes the events.
//!
//! A record's meaning depends on the records before it, so the work is split by stage and not by position.

use std::io;
use std::mem::take;
use std::ops::Range;
use std::sync::mpsc::{self, SyncSender};
use std::{panic, thread};

use self_cell::self_cell;

use super::scanned_line::ScannedPiece;
use crate::domain::session::event::Event;
use crate::domain::timeline::Mark;
use crate::system::file_reads::{self, FileReads};
use crate::system::files::MB;
use crate::system::tail::{Piece, Reached, Tail};

/// This many bytes are read on the caller's thread, because most reads are shorter and need no other thread.
const UNTHREADED: u64 = 2 * MB;
/// A batch is passed on when it reaches either size.
const BATCH_BYTES: usize = 96 * 1024;
const BATCH_LINES: usize = 256;
/// How many batches may wait between two stages.
const WAITING: usize = 8;

pub type Emit<'a> = &'a mut dyn FnMut(Event, Mark);

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    lines: Vec<BatchLine>,
}

/// A [`Piece`] whose text is a range of its batch's bytes.
#[derive(Clone)]
enum BatchLine {
    Line { number: u64, offset: u64, range: Range<usize> },
    TooLong { number: u64 },
}

type ScannedPieces<'a> = Vec<ScannedPiece<'a>>;

self_cell!(
    struct ScannedBatch {
        owner: Batch,
        #[covariant]
        dependent: ScannedPieces,
    }
);

impl Batch {
    fn add(&mut self, piece: Piece<'_>) {
        self.lines.push(match piece {
            Piece::Line { number, offset, bytes } => {
                let start = self.bytes.len();
                self.bytes.reserve(BATCH_BYTES.saturating_sub(start));
                self.bytes.extend_from_slice(bytes);
                BatchLine::Line { number, offset, range: start..self.bytes.len() }
            }
            Piece::TooLong { number } => BatchLine::TooLong { number },
        });
    }

    fn is_full(&self) -> bool {
        self.bytes.len() >= BATCH_BYTES || self.lines.len() >= BATCH_LINES
    }

    fn scan(self) -> ScannedBatch {
        ScannedBatch::new(self, |Self { bytes, lines }| {
            let pieces = lines.iter().cloned().map(|line| match line {
                BatchLine::Line { number, offset, range } => {
                    Piece::Line { number, offset, bytes: &bytes[range] }
                }
                BatchLine::TooLong { number } => Piece::TooLong { number },
            });
            pieces.map(ScannedPiece::from).collect()
        })
    }
}

/// Reads up to `budget` new bytes, gives each line to `decode` and its events to `each`, all in the file's order.
pub fn read(
    tail: &mut Tail,
    budget: u64,
    mut decode: impl FnMut(&ScannedPiece<'_>, Emit<'_>) + Send,
    each: Emit<'_>,
) -> io::Result<Reached> {
    let start = tail.position();
    let reached = tail.read(budget.min(UNTHREADED), |piece| decode(&piece.into(), each))?;
    if reached != Reached::Budget || budget <= UNTHREADED {
        return Ok(reached);
    }
    let budget = budget.saturating_sub(tail.position() - start);
    let (to_decoder, batches) = mpsc::sync_channel::<ScannedBatch>(WAITING);
    let (to_caller, decoded) = mpsc::sync_channel(WAITING);
    thread::scope(|scope| {
        let scanner = scope.spawn(move || scan(tail, budget, &to_decoder));
        let decoder = scope.spawn(move || {
            let mut reads = FileReads::new();
            for batch in batches {
                let mut events = Vec::new();
                let mut keep = |event, mark| events.push((event, mark));
                let pieces = batch.borrow_dependent().iter();
                file_reads::record(&mut reads, || pieces.for_each(|piece| decode(piece, &mut keep)));
                let _ = to_caller.send(events);
            }
            reads
        });
        decoded.into_iter().flatten().for_each(|(event, mark)| each(event, mark));
        file_reads::add(decoder.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        scanner.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Sending fails only if a later stage has panicked, which the caller then passes on.
fn scan(tail: &mut Tail, budget: u64, to_decoder: &SyncSender<ScannedBatch>) -> io::Result<Reached> {
    let mut batch = Batch::default();
    let reached = tail.read(budget, |piece| {
        batch.add(piece);
        if batch.is_full() {
            let _ = to_decoder.send(take(&mut batch).scan());
        }
    });
    let _ = to_decoder.send(batch.scan());
    reached
}
