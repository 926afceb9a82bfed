//! Notices a rewind, of which Claude Code writes no record. The next prompt only names an earlier record as its parent.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use memchr::memmem;

use crate::agents::json::Object;
use crate::domain::event::Event;
use crate::domain::rewind::POINTS;

/// A prompt's parent is the last record before it, or in some versions the last message among these.
const PARENTS: usize = 8;

/// What a record is to the shape of the conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A prompt, a command or a notice. The user can rewind to just before it.
    Input,
    /// A reply, a tool's result or a compaction. These name earlier records as parents with no rewind.
    Work,
    Other,
}

#[derive(Default)]
pub struct Branches {
    /// For each input on the present branch, the records that another input in its place could name as its parent.
    points: VecDeque<Vec<u64>>,
    /// The latest records, from the last input on.
    latest: VecDeque<u64>,
    /// The point that the latest records branch from, until an input confirms it.
    branched_at: Option<usize>,
}

impl Branches {
    pub fn follow(&mut self, record: &Object<'_>, role: Role, events: &mut Vec<Event>) {
        let (own, parent) = (record.get("uuid"), record.get("parentUuid"));
        if !own.exists() || parent.raw().is_empty() {
            return;
        }
        // A rewind to the first prompt leaves no parent, but so do many records that are no input.
        let (is_root, parent) = (!parent.exists(), hash(parent.raw()));
        if role == Role::Work {
            self.branched_at = None;
        } else if self.latest.back() != Some(&parent) {
            let is_earlier = !self.latest.contains(&parent) && (role == Role::Input || !is_root);
            self.branched_at = is_earlier
                .then(|| self.points.iter().rposition(|parents| parents.contains(&parent)))
                .flatten();
        }
        if role == Role::Input {
            let mut parents: Vec<u64> = self.latest.drain(..).chain([parent]).collect();
            if let Some(point) = self.branched_at.take() {
                events.push(Event::Rewound { points: self.points.len() - point });
                parents = self.points.drain(point..).next().into_iter().flatten().chain([parent]).collect();
            }
            self.points.drain(..self.points.len().saturating_sub(POINTS - 1));
            self.points.push_back(parents);
            events.push(Event::RewindPoint);
        }
        self.latest.drain(..self.latest.len().saturating_sub(PARENTS - 1));
        self.latest.push_back(hash(own.raw()));
    }
}

/// Whether a line may be an input, and so may show a rewind. It is judged without parsing.
pub fn may_be_input(line: &[u8]) -> bool {
    memmem::find(line, br#""type":"user""#).is_some() && memmem::find(line, br#""tool_result""#).is_none()
}

fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}
