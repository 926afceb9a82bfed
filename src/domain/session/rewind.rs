//! Rewinds. A conversation is a tree: requests, approvals, reviews and test runs on an abandoned branch do not count.
//!
//! A rewind does not always restore the files, and never closes a pull request, so edits and pull requests stay.
//! For the same reason, a test failure on an abandoned branch still keeps the tests from being green.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::event::Ending;
use super::transcript::{Transcript, Turn};
use crate::domain::file_kinds::{self, FileKind};
use crate::domain::plan::work::Works;
use crate::domain::review::Subject;
use crate::domain::timeline::{EntryKind, Mark};

/// How many prompts back a rewind can be followed.
pub const POINTS: usize = 1_000;

/// The context in use and the state of the work before each prompt on the conversation's current branch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RewindPoints(VecDeque<(Mark, Option<u64>, Arc<Works>)>);

/// Most points share their state with the one before. Such a point is written without it.
impl Serialize for RewindPoints {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = None;
        serializer.collect_seq(self.0.iter().map(|(mark, used, works)| {
            let is_shared = last.replace(works).is_some_and(|last| Arc::ptr_eq(last, works));
            (mark, used, (!is_shared).then_some(works))
        }))
    }
}

impl<'de> Deserialize<'de> for RewindPoints {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut last = None;
        let written = Vec::<(Mark, Option<u64>, Option<Arc<Works>>)>::deserialize(deserializer)?;
        let points = written.into_iter().map(|(mark, used, works)| {
            last = works.or(last.take());
            Some((mark, used, last.clone()?))
        });
        points
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| de::Error::custom("the first point has no state"))
    }
}

impl Transcript {
    pub(crate) fn add_rewind_point(&mut self, mark: Mark) {
        let points = &mut self.rewind_points.0;
        let unchanged =
            points.back().map(|(.., works)| Arc::clone(works)).filter(|works| **works == self.works);
        points.drain(..points.len().saturating_sub(POINTS - 1));
        points.push_back((mark, self.usage.used, unchanged.unwrap_or_else(|| Arc::new(self.works.clone()))));
    }

    /// A turn that was undone asks nothing of the user, as the agent will not see it again.
    pub(crate) fn undo(&mut self) {
        if let Turn::Over(ending) = &mut self.turn {
            self.undone = Some((std::mem::replace(ending, Ending::Interrupted), self.last_message.take()));
        }
    }

    pub(crate) fn redo(&mut self) {
        if let Some((ending, message)) = self.undone.take() {
            (self.turn, self.last_message) = (Turn::Over(ending), message);
        }
    }

    pub(crate) fn has_just_rewound(&self) -> bool {
        self.timeline.entries().next_back().is_some_and(|last| last.kind == EntryKind::Rewind)
    }

    /// Goes back to the earliest of the last `count` points.
    pub(crate) fn rewind(&mut self, count: usize, mark: Mark) {
        let points = &mut self.rewind_points.0;
        let Some((point, used, works)) = points.drain(points.len().saturating_sub(count)..).next() else {
            return;
        };
        // A rewind may keep a later compaction, so the count from before that is not known to hold.
        let compaction = self.timeline.entries().rfind(|moment| moment.kind == EntryKind::Compaction);
        self.usage.used = used.filter(|_| compaction.is_none_or(|last| last.offset < point.offset));
        let left = std::mem::replace(&mut self.works, Arc::unwrap_or_clone(works)).current;
        if left.opened_pull_request {
            self.works.keep_pull_request_of(left, self.activity.opened_pull_request);
        }
        let is_left = |other: Mark| (other.at, other.offset) >= (point.at, point.offset);
        for (path, _) in self.activity.edits.iter().filter(|(_, edit)| is_left(**edit)) {
            match file_kinds::classify(path, self.project.as_deref(), false) {
                FileKind::Code => self.works.current.rounds.outdate(Subject::Code),
                FileKind::Plan => self.works.current.rounds.outdate(Subject::Plan),
                FileKind::Scratch => {}
            }
        }
        self.activity.rewind_runs(is_left);
        self.recent.retain(|offset| *offset < point.offset);
        self.abandoned.retain(|branch| branch.start < point.offset);
        self.abandoned.push(point.offset..mark.offset);
        self.timeline.drop_from(point.offset);
        // Some agents record a rewind with no time, and the timeline is ordered by time.
        let dated = Mark { at: mark.at.or(self.last_record), ..mark };
        self.timeline.add(dated, EntryKind::Rewind, "Went back to an earlier prompt");
        if self.recent.is_empty() {
            self.name.rewind();
        }
        (self.last_message, self.unanswered, self.aside) = (None, None, Default::default());
        self.open_calls.clear();
        self.turn = Turn::Over(Ending::Interrupted);
    }
}
