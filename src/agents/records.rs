//! A transcript file as a stream of events.
//!
//! After a rewind or a fork, a conversation may begin in other files. An event's offset counts from that beginning.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::json::Object;
use super::pipeline::{self, Emit};
use super::saved::{DecoderOf, Saved};
use super::scanned_line::{ScannedLine, ScannedPiece};
use super::{Decoder, storage, vendor};
use crate::domain::identity::{Agent, Home};
use crate::domain::inbox::request::Request;
use crate::domain::problem::Problem;
use crate::domain::session::event::Event;
use crate::domain::timeline::Mark;
use crate::system::files::MB;
use crate::system::tail::{self, LINE_LIMIT, Piece, Reached, Tail};

/// The records that an agent writes together arrive within this time.
const QUIET: Duration = Duration::from_millis(400);

/// The first `bytes` bytes of another file, which are read as if they came before a transcript's own records.
pub struct InheritedPart {
    /// `None` if the file cannot be found.
    pub path: Option<PathBuf>,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Records {
    agent: Agent,
    /// The offset of the file's first byte within the whole conversation. `None` until the first read.
    start: Option<u64>,
    reads_inherited: bool,
    /// The inherited files that are still to be read, each with the position at which to stop.
    inherited: VecDeque<(Records, u64)>,
    /// Why part of the inherited conversation is left out.
    lacks_inherited: Option<String>,
    /// The inherited files that have been read.
    earlier: Vec<Tail>,
    #[serde(deserialize_with = "storage::deserialize_attached")]
    tail: Tail,
    decoder: Saved<DecoderOf>,
    damaged: Lines,
    too_long: Lines,
    /// The lines that have a record and then something else.
    trailed: Lines,
    /// Whether a record was already taken from the line whose newline has not arrived.
    has_begun_line: bool,
    /// The offset of the last record that had an event.
    last_offset: u64,
}

/// Counts the lines that have one kind of error, and remembers the first.
#[derive(Default, Serialize, Deserialize)]
struct Lines {
    first: u64,
    count: u64,
}

impl Lines {
    fn add(&mut self, number: u64) {
        self.count += 1;
        if self.count == 1 {
            self.first = number;
        }
    }

    fn named(&self) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("line {}", self.first)),
            count => Some(format!("line {} and {} more", self.first, count - 1)),
        }
    }

    fn describe(&self, fault: &str) -> Option<String> {
        let (is, was) = if self.count == 1 { ("is", "was") } else { ("are", "were") };
        self.named().map(|lines| format!("{lines} {is} {fault}, and {was} skipped"))
    }
}

impl Records {
    /// Reads only the file's own records.
    pub fn new(agent: Agent, tail: Tail) -> Self {
        Self {
            agent,
            start: None,
            reads_inherited: false,
            inherited: VecDeque::new(),
            lacks_inherited: None,
            earlier: Vec::new(),
            decoder: Saved::decoder(agent, tail.path().to_owned()),
            tail: storage::attach(tail),
            damaged: Lines::default(),
            too_long: Lines::default(),
            trailed: Lines::default(),
            has_begun_line: false,
            last_offset: 0,
        }
    }

    /// Also reads the inherited records, if `tail` is at the file's start.
    pub fn with_inherited(agent: Agent, tail: Tail) -> Self {
        Self { reads_inherited: tail.position() == 0, ..Self::new(agent, tail) }
    }

    pub fn skip_test_runs(&mut self) {
        self.decoder.skip_test_runs();
    }

    pub fn path(&self) -> &Path {
        self.tail.path()
    }

    pub fn position(&self) -> u64 {
        self.tail.position()
    }

    /// The files that are read incrementally.
    pub fn tails(&self) -> impl Iterator<Item = &Tail> {
        self.earlier.iter().chain([&self.tail])
    }

    /// Whether part of the conversation is in a file that could not be found or read.
    pub fn lacks_inherited(&self) -> bool {
        self.lacks_inherited.is_some()
    }

    /// Decodes up to `budget` new bytes.
    pub fn read(&mut self, budget: u64, mut each: impl FnMut(Event, Mark)) -> io::Result<Reached> {
        let reached = self.read_records(budget, &mut each)?;
        Ok(self.finish(reached, each))
    }

    /// The first half of [`Self::read`]. Its events still hold when more records follow.
    pub fn read_records(&mut self, budget: u64, mut each: impl FnMut(Event, Mark)) -> io::Result<Reached> {
        let Some(start) = self.start.or_else(|| self.find_start()) else { return Ok(Reached::Unchanged) };
        let budget = self.read_inherited(budget, &mut each);
        if !self.inherited.is_empty() {
            return Ok(Reached::Budget);
        }
        let mut offset = self.last_offset;
        let reached = self.read_own(start, budget, &mut |event, mark: Mark| {
            offset = mark.offset;
            each(event, mark)
        })?;
        self.last_offset = offset;
        Ok(reached)
    }

    /// The second half of [`Self::read`], which adds the events that hold only because no record follows.
    pub fn finish(&mut self, reached: Reached, mut each: impl FnMut(Event, Mark)) -> Reached {
        if !matches!(reached, Reached::End | Reached::Unchanged) {
            return reached;
        }
        let (mut events, path) = (Vec::new(), self.tail.path());
        let at = self.decoder.at_end(&|| is_quiet(path), &mut events);
        let reached = if events.is_empty() { reached } else { Reached::End };
        events.into_iter().for_each(|event| each(event, Mark { at, offset: self.last_offset }));
        reached
    }

    fn find_start(&mut self) -> Option<u64> {
        let mut start = 0;
        for InheritedPart { path, bytes } in vendor(self.agent).inherited(self.path())? {
            match path.filter(|_| self.reads_inherited) {
                Some(path) => {
                    let records = Self { start: Some(start), ..Self::new(self.agent, Tail::new(&path)) };
                    self.inherited.push_back((records, bytes));
                }
                None if self.reads_inherited => self.lacks_inherited = Some("is missing".to_owned()),
                None => {}
            }
            start += bytes;
        }
        Some(*self.start.insert(start))
    }

    /// Reads from the inherited files, and returns what is left of the budget.
    fn read_inherited(&mut self, mut budget: u64, each: &mut impl FnMut(Event, Mark)) -> u64 {
        while let Some((records, end)) = self.inherited.front_mut().filter(|_| budget > 0) {
            let before = records.position();
            let reached = records.read_own(records.start.unwrap_or(0), budget.min(*end - before), each);
            budget -= records.position() - before;
            if records.position() == *end || !matches!(reached, Ok(Reached::Budget)) {
                let name = records.path().file_name().unwrap_or_default().display();
                if let Err(error) = reached {
                    self.lacks_inherited = Some(format!("cannot be read ({name}: {error})"));
                } else if records.position() < *end || records.problems().next().is_some() {
                    self.lacks_inherited = Some(format!("is damaged ({name})"));
                }
                self.earlier.extend(self.inherited.pop_front().map(|(records, _)| records.tail));
            }
        }
        budget
    }

    fn read_own(
        &mut self,
        start: u64,
        budget: u64,
        each: &mut impl FnMut(Event, Mark),
    ) -> io::Result<Reached> {
        let Self { tail, decoder, damaged, too_long, trailed, has_begun_line, .. } = self;
        let decode_piece = |piece: &ScannedPiece<'_>, each: Emit<'_>| match *piece {
            ScannedPiece::Line { number, offset, ref line } => {
                let (decoded, rest) = line.bytes.split_at(decode(&mut **decoder, start + offset, line, each));
                let has_record = std::mem::take(has_begun_line) || decoded.ends_with(b"}");
                match rest.trim_ascii() {
                    [] => {}
                    _ if has_record => trailed.add(number),
                    rest if serde_json::from_slice::<IgnoredAny>(rest).is_ok()
                        && str::from_utf8(rest).is_ok() => {}
                    _ => damaged.add(number),
                }
            }
            ScannedPiece::TooLong { number } => {
                *has_begun_line = false;
                too_long.add(number);
            }
        };
        let reached = pipeline::read(tail, budget, decode_piece, each)?;
        // A complete record is decoded even if its newline has not been written yet.
        let (offset, bytes) = tail.unfinished();
        if reached == Reached::End && bytes.trim_ascii_end().ends_with(b"}") {
            let decoded = decode(&mut **decoder, start + offset, &ScannedLine::of(bytes), each);
            *has_begun_line |= bytes[..decoded].ends_with(b"}");
            tail.consume(decoded);
        }
        Ok(reached)
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let too_long = self.too_long.describe(&format!("over the {} MB line limit", LINE_LIMIT / MB));
        let messages = self.damaged.describe("not valid JSON").into_iter().chain(too_long);
        let trailed = self
            .trailed
            .named()
            .map(|lines| format!("the text after the record on {lines} is not a record, and was skipped"));
        let lack = |fault| {
            format!("goes on from an earlier file that {fault}, so part of its conversation is left out")
        };
        let messages = messages.chain(trailed).chain(self.lacks_inherited.iter().map(lack));
        messages.map(|message| Problem::new(self.path(), message))
    }
}

/// Whether the agent has finished the records that it was writing.
pub fn is_quiet(path: &Path) -> bool {
    let age = storage::modified(path).and_then(|at| SystemTime::from(at).elapsed().ok());
    age.is_none_or(|age| age >= QUIET)
}

/// Decodes the records at the start of `line`, and returns their length in bytes.
fn decode(decoder: &mut dyn Decoder, offset: u64, line: &ScannedLine<'_>, each: Emit<'_>) -> usize {
    let mut events = Vec::new();
    line.each_record(offset, |record, offset| {
        decoder.decode(record, &mut events);
        if !events.is_empty() {
            let mark = Mark { at: record.get("timestamp").time(), offset };
            events.drain(..).for_each(|event| each(event, mark));
        }
    })
}

fn line_at(agent: Agent, transcript: &Path, mut offset: u64) -> io::Result<Vec<u8>> {
    for InheritedPart { path, bytes } in vendor(agent).inherited(transcript).unwrap_or_default() {
        match offset.checked_sub(bytes) {
            Some(later) => offset = later,
            None => return tail::line_at(&path.ok_or(io::ErrorKind::NotFound)?, offset),
        }
    }
    storage::line_at(transcript, offset)
}

/// The events of the record at `offset`, as far as they can be decoded without the earlier records.
pub fn at(agent: Agent, path: &Path, offset: u64) -> io::Result<Vec<(Event, Mark)>> {
    let mut events = Vec::new();
    let bytes = line_at(agent, path, offset)?;
    decode(&mut *vendor(agent).decoder(path), offset, &ScannedLine::of(&bytes), &mut |event, mark| {
        if mark.offset == offset {
            events.push((event, mark));
        }
    });
    Ok(events)
}

/// The request that tool call `call` makes in the record at `offset`.
pub fn request(agent: Agent, path: &Path, offset: u64, call: &str) -> Option<Request> {
    let line = String::from_utf8(line_at(agent, path, offset).ok()?).ok()?;
    let record = Object::leading(&line);
    vendor(agent).request(&record, call).or_else(|| vendor(agent).decoder(path).request(&record, call))
}

/// A home's transcripts that cannot be read because they are compressed, each with its session's id.
pub fn compressed(home: &Home) -> Vec<(String, Problem)> {
    let with_problem = |(id, path): (String, PathBuf)| {
        let fault = tail::compression_fault(&path)?;
        Some((id, Problem::new(path, format!("cannot be read: {fault}"))))
    };
    vendor(home.agent).transcripts(&home.path).into_iter().filter_map(with_problem).collect()
}

/// Which agent wrote a file, judged by the first record that identifies one. Metadata records may come first.
pub fn author(path: &Path) -> io::Result<Option<Agent>> {
    let of = |bytes: &[u8]| {
        let record = Object::leading(str::from_utf8(bytes).ok()?);
        Agent::ALL.into_iter().find(|agent| vendor(*agent).wrote(&record))
    };
    let (mut tail, mut found) = (storage::attach(Tail::new(path)), None);
    loop {
        let reached = tail.read(64 * 1024, |piece| {
            if let (None, Piece::Line { bytes, .. }) = (found, piece) {
                found = of(bytes);
            }
        })?;
        if found.is_some() || reached != Reached::Budget {
            return Ok(found.or_else(|| of(tail.unfinished().1)));
        }
    }
}
