//! The timeline: the key events of a session, oldest first.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::domain::prose::cut;
use crate::domain::{Time, compact_time};

/// The most entries kept. Older ones are dropped, so that memory does not grow with the transcript.
const KEPT: usize = 2_000;
/// The most bytes kept of a quoted text.
const QUOTED: usize = 3_000;
const NAMED_FILES: usize = 3;
const COUNTED_FILES: usize = 200;

/// Where and when an event was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    #[serde(default, with = "compact_time")]
    pub at: Option<Time>,
    /// The byte offset of the record, from which its full text can be read again.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Prompt,
    Question,
    /// An answer that was given through ostler.
    Answer,
    Plan,
    Approval,
    Review,
    Dispute,
    Warning,
    Subagent,
    Edit,
    PullRequest,
    Compaction,
    Interrupt,
    Rewind,
    Failure,
}

impl EntryKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "you",
            Self::Question => "asks",
            Self::Answer => "answer",
            Self::Plan => "plan",
            Self::Approval => "approval",
            Self::Review => "review",
            Self::Dispute => "dispute",
            Self::Warning => "warning",
            Self::Subagent => "subagent",
            Self::Edit => "edit",
            Self::PullRequest => "PR",
            Self::Compaction => "context",
            Self::Interrupt => "stopped",
            Self::Rewind => "rewind",
            Self::Failure => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimelineEntry {
    #[serde(default, with = "compact_time")]
    pub at: Option<Time>,
    pub kind: EntryKind,
    pub text: String,
    /// Quoted text that goes with the entry, such as a reviewer's report.
    pub words: Option<String>,
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    moments: VecDeque<TimelineEntry>,
    dropped: usize,
    /// The files in the last entry, if that entry is a series of edits.
    edited: Vec<String>,
}

impl Timeline {
    pub fn add(&mut self, mark: Mark, kind: EntryKind, text: impl Into<String>) {
        if self.moments.len() == KEPT {
            self.moments.pop_front();
            self.dropped += 1;
        }
        self.edited.clear();
        self.moments.push_back(TimelineEntry {
            at: mark.at,
            kind,
            text: text.into(),
            words: None,
            offset: mark.offset,
        });
    }

    /// Attaches quoted text to the last entry.
    pub fn quote(&mut self, words: &str) {
        let words = words.trim();
        if let Some(last) = self.moments.back_mut().filter(|_| !words.is_empty()) {
            last.words = Some(cut(words, QUOTED));
        }
    }

    /// Removes the last entry, if it is of this kind.
    pub fn remove_last(&mut self, kind: EntryKind) {
        self.moments.pop_back_if(|last| last.kind == kind);
    }

    /// Adds an entry unless it would repeat the last one.
    pub fn add_once(&mut self, mark: Mark, kind: EntryKind, text: String) {
        if self.moments.back().is_none_or(|last| last.text != text) {
            self.add(mark, kind, text);
        }
    }

    /// Consecutive edits share one entry.
    pub fn add_edit(&mut self, mark: Mark, file: String) {
        if self.edited.is_empty() {
            self.add(mark, EntryKind::Edit, "");
        }
        if self.edited.len() == COUNTED_FILES || self.edited.contains(&file) {
            return;
        }
        self.edited.push(file);
        let (named, more) = self.edited.split_at(self.edited.len().min(NAMED_FILES));
        let more = match more.len() {
            0 => String::new(),
            _ if self.edited.len() == COUNTED_FILES => " and many more".to_owned(),
            count => format!(" and {count} more"),
        };
        if let Some(last) = self.moments.back_mut() {
            last.text = format!("Edited {}{more}", named.join(", "));
        }
    }

    /// Inserts an entry that is not from the transcript, in time order.
    pub fn insert(&mut self, at: Time, kind: EntryKind, text: String) {
        let index =
            self.moments.iter().rposition(|moment| moment.at <= Some(at)).map_or(0, |before| before + 1);
        let offset = index.checked_sub(1).map_or(0, |before| self.moments[before].offset);
        self.moments.insert(index, TimelineEntry { at: Some(at), kind, text, words: None, offset });
    }

    /// Removes the entries for records at or after `offset`.
    pub fn drop_from(&mut self, offset: u64) {
        self.moments.retain(|moment| moment.offset < offset);
        self.edited.clear();
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &TimelineEntry> {
        self.moments.iter()
    }

    /// How many early entries have been dropped.
    pub fn dropped(&self) -> usize {
        self.dropped
    }
}
