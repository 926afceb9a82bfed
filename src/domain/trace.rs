//! How a session's context has filled over time, and with what.

use chrono::TimeDelta;

use super::Time;

const SAMPLES: usize = 400;
const HEAVIEST: usize = 8;
/// A longer gap was spent waiting, and counts as this much.
const LONGEST_GAP: TimeDelta = TimeDelta::minutes(5);
/// Of work, over which the pace is taken.
const RATE_WINDOW: TimeDelta = TimeDelta::minutes(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub at: Time,
    /// Time spent working, up to here.
    pub worked: TimeDelta,
    pub used: u64,
    pub follows_compaction: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    pub samples: Vec<Sample>,
    /// All that was ever added, which a compaction does not take back.
    pub grown: u64,
    /// Calls since the last compaction, each with the tokens of its result, largest first.
    pub heaviest: Vec<(u64, String)>,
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

    /// Each pair becomes its later half, so a compaction's mark is never lost.
    fn thin(&mut self) {
        let merged = |pair: &[Sample]| Sample {
            follows_compaction: pair.iter().any(|one| one.follows_compaction),
            ..pair[pair.len() - 1]
        };
        self.samples = self.samples.chunks(2).map(merged).collect();
    }

    pub fn compact(&mut self, after: Option<u64>, at: Option<Time>) {
        (self.has_just_compacted, self.compacted) = (true, at);
        self.heaviest.clear();
        after.into_iter().for_each(|used| self.note(used, at));
    }

    /// At four bytes a token.
    pub fn weigh(&mut self, label: String, bytes: u64) {
        let (tokens, place) = (bytes / 4, self.heaviest.partition_point(|(other, _)| *other >= bytes / 4));
        if place < HEAVIEST && tokens > 0 {
            self.heaviest.insert(place, (tokens, label));
            self.heaviest.truncate(HEAVIEST);
        }
    }

    /// How much more work at the recent pace fills it to `limit`. It takes a minute's work to know.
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
