//! The history of a session's context usage, and the calls that added the most to it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::{Time, compact_time};

const SAMPLES: usize = 400;
const MAX_LARGEST_RESULTS: usize = 8;
/// A longer gap between samples was spent waiting, so it counts as only this much working time.
const LONGEST_GAP: TimeDelta = TimeDelta::minutes(5);
/// The growth rate is measured over this much recent working time.
const RATE_WINDOW: TimeDelta = TimeDelta::minutes(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    #[serde(with = "compact_time")]
    pub at: Time,
    /// The total working time up to this sample.
    pub worked: TimeDelta,
    pub used: u64,
    pub follows_compaction: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    pub samples: Vec<Sample>,
    /// The total of tokens ever added. A compaction does not reduce it.
    pub grown: u64,
    /// The calls with the largest results since the last compaction, each with its token count, largest first.
    pub largest_results: Vec<(u64, String)>,
    pub compacted: Option<Time>,
    has_just_compacted: bool,
}

impl Trace {
    pub fn note(&mut self, used: u64, at: Option<Time>) {
        let last = self.samples.last().copied();
        let Some(at) = at.filter(|_| self.has_just_compacted || last.is_none_or(|last| last.used != used))
        else {
            return;
        };
        let worked = last.map_or(TimeDelta::zero(), |last| {
            last.worked + (at - last.at).clamp(TimeDelta::zero(), LONGEST_GAP)
        });
        self.grown +=
            last.filter(|_| !self.has_just_compacted).map_or(0, |last| used.saturating_sub(last.used));
        if self.samples.len() >= SAMPLES {
            self.thin();
        }
        self.samples.push(Sample {
            at,
            worked,
            used,
            follows_compaction: std::mem::take(&mut self.has_just_compacted),
        });
    }

    /// Halves the samples by keeping the later of each pair. A compaction flag on either one is kept.
    fn thin(&mut self) {
        let merged = |pair: &[Sample]| Sample {
            follows_compaction: pair.iter().any(|one| one.follows_compaction),
            ..pair[pair.len() - 1]
        };
        self.samples = self.samples.chunks(2).map(merged).collect();
    }

    pub fn compact(&mut self, after: Option<u64>, at: Option<Time>) {
        (self.has_just_compacted, self.compacted) = (true, at);
        self.largest_results.clear();
        after.into_iter().for_each(|used| self.note(used, at));
    }

    /// Records the size of a call's result, estimated at four bytes per token.
    pub fn record_result_size(&mut self, label: String, bytes: u64) {
        let (tokens, place) =
            (bytes / 4, self.largest_results.partition_point(|(other, _)| *other >= bytes / 4));
        if place < MAX_LARGEST_RESULTS && tokens > 0 {
            self.largest_results.insert(place, (tokens, label));
            self.largest_results.truncate(MAX_LARGEST_RESULTS);
        }
    }

    /// The working time until usage reaches `limit` at the recent rate. It needs at least a minute of data.
    pub fn time_to(&self, limit: u64) -> Option<TimeDelta> {
        let cycle = &self.samples[self.samples.iter().rposition(|one| one.follows_compaction).unwrap_or(0)..];
        let last = cycle.last().filter(|_| !self.has_just_compacted)?;
        let first = cycle.iter().find(|one| last.worked - one.worked <= RATE_WINDOW)?;
        let (span, growth) =
            (last.worked - first.worked, last.used.checked_sub(first.used).filter(|growth| *growth > 0)?);
        let seconds = span.as_seconds_f64() * limit.saturating_sub(last.used) as f64 / growth as f64;
        TimeDelta::try_seconds(seconds as i64).filter(|_| span >= TimeDelta::minutes(1))
    }
}
