//! Detects rewinds. Claude Code writes no record of one: the next prompt just names an earlier record as its parent.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::agents::json::Object;
use crate::domain::session::event::Event;
use crate::domain::session::rewind::POINTS;

/// How many recent records may be a prompt's parent. It is the last record or, in some versions, the last message.
const PARENTS: usize = 8;

/// The part that a record plays in detecting rewinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordRole {
    /// A prompt, a command or a notice. The user can rewind to just before it.
    Input,
    /// A reply or a tool result. Like a compaction, it can name an earlier record as parent without a rewind.
    Work,
    Compaction,
    Other,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RewindDetector {
    /// For each input on the present branch, the records that another input in its place could name as its parent.
    points: VecDeque<Vec<u64>>,
    /// The hashed ids of the latest records, starting no earlier than the last input.
    latest: VecDeque<u64>,
    /// The index in `points` that the latest records branch from. It is a rewind only once an input confirms it.
    branched_at: Option<usize>,
    /// The index in `points` of the input that began turn 1, until a compaction renumbers the turns.
    first_turn: Option<usize>,
}

impl RewindDetector {
    pub fn follow(&mut self, record: &Object<'_>, role: RecordRole, events: &mut Vec<Event>) {
        let (own, parent) = (record.get("uuid"), record.get("parentUuid"));
        if !own.exists() || parent.raw().is_empty() {
            return;
        }
        // After a rewind to the first prompt the parent is null, but it is also null in many non-input records.
        let (is_root, parent) = (!parent.exists(), hash(parent.raw()));
        if matches!(role, RecordRole::Work | RecordRole::Compaction) {
            self.branched_at = None;
            self.first_turn.take_if(|_| role == RecordRole::Compaction);
        } else if self.latest.back() != Some(&parent) {
            let is_earlier = !self.latest.contains(&parent) && (role == RecordRole::Input || !is_root);
            self.branched_at = is_earlier
                .then(|| self.points.iter().rposition(|parents| parents.contains(&parent)))
                .flatten();
        }
        if role == RecordRole::Input {
            let mut parents: Vec<u64> = self.latest.drain(..).chain([parent]).collect();
            // After a rewind to the first prompt, the parent may be the last record. Only the turn's number shows it.
            let is_first_turn = record.object("turnPosition").get("turnIndex").count() == Some(1);
            let restarted_at = self.first_turn.filter(|point| is_first_turn && *point < self.points.len());
            if let Some(point) = self.branched_at.take().or(restarted_at) {
                events.push(Event::Rewound { points: self.points.len() - point });
                parents = self.points.drain(point..).next().into_iter().flatten().chain([parent]).collect();
            }
            let dropped = self.points.drain(..self.points.len().saturating_sub(POINTS - 1)).count();
            let earlier = self.first_turn.and_then(|point| point.checked_sub(dropped));
            self.first_turn = if is_first_turn { Some(self.points.len()) } else { earlier };
            self.points.push_back(parents);
            events.push(Event::RewindPoint);
        }
        self.latest.drain(..self.latest.len().saturating_sub(PARENTS - 1));
        self.latest.push_back(hash(own.raw()));
    }
}

/// Checks, without parsing, whether a line may be an input and so may reveal a rewind.
pub fn may_be_input(line: &[u8]) -> bool {
    memmem::find(line, br#""type":"user""#).is_some() && memmem::find(line, br#""tool_result""#).is_none()
}

fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}
