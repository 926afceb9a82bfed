//! Fresh reviews: rounds in which ostler itself runs a reviewer that knows nothing of the conversation.
//!
//! The serde form of these types is also their stored form, so a new field needs a default.

pub mod finding;
pub mod prompt;
pub mod reply;
pub mod until_clean;

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::verdict::Verdict;
use super::waiver::WaiverRequest;
use super::{Review, Subject};
use crate::domain::Time;
use crate::domain::identity::Home;
use crate::domain::timeline::{EntryKind, Timeline};
use crate::text::units::{capitalized, count};
use finding::{Finding, FindingId, Overruling};
use until_clean::UntilClean;

/// An ostler process, by its pid and its start time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runner {
    pub pid: u32,
    pub birth: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RoundStatus {
    Running(Runner),
    /// The reviewer's reply was read. The round is clean if that has no findings.
    Judged,
    /// The reply was not in the fixed form. This is how it began.
    Unreadable(String),
    /// The round does not count, for this reason.
    Void(String),
    Cancelled,
}

/// Where the author's session stood when a round began.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    pub folder: PathBuf,
    /// The number of the piece of work.
    pub work: usize,
    /// The length of the transcript.
    pub offset: u64,
    /// The reference of the approved plan, and its file.
    pub plan: Option<String>,
    pub plan_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FreshRound {
    /// The id is never used again in the session.
    pub id: usize,
    pub of: Subject,
    pub reviewer: Home,
    pub basis: Basis,
    pub status: RoundStatus,
    /// The digest of the plan or the working tree that the reviewer read.
    pub content: String,
    pub findings: Vec<Finding>,
    pub tokens: u64,
    pub began: Time,
    pub ended: Option<Time>,
    /// When the plan or the working tree was first seen to differ from `content`.
    pub outdated: Option<Time>,
    /// When the findings went to the author. The store keeps this as a one-time claim, so it is filled in on reading.
    pub sent: Option<Time>,
}

impl FreshRound {
    pub fn verdict(&self) -> Verdict {
        match self.status {
            RoundStatus::Running(_) => Verdict::Running,
            RoundStatus::Judged if self.findings.is_empty() => Verdict::Clean,
            RoundStatus::Judged => Verdict::Findings,
            RoundStatus::Unreadable(_) | RoundStatus::Void(_) | RoundStatus::Cancelled => Verdict::Unknown,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.status, RoundStatus::Running(_))
    }

    pub fn counts(&self) -> bool {
        !matches!(self.status, RoundStatus::Void(_) | RoundStatus::Cancelled)
    }

    /// The findings that the user has not overruled.
    pub fn kept(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.overruling.is_none())
    }

    pub fn has_findings_to_send(&self) -> bool {
        self.sent.is_none() && self.kept().next().is_some()
    }

    /// Why the round has no verdict.
    pub fn fault(&self) -> Option<&str> {
        match &self.status {
            RoundStatus::Running(_) | RoundStatus::Judged => None,
            RoundStatus::Unreadable(_) => Some("the reviewer's reply is not in the form that was asked for"),
            RoundStatus::Void(reason) => Some(reason),
            RoundStatus::Cancelled => Some("it was cancelled"),
        }
    }

    /// One sentence, with no full stop.
    pub fn describe(&self) -> String {
        let (reviewer, of) = (self.reviewer.agent.product(), self.of.name());
        let changed = if self.outdated.is_some() { ", which has changed since" } else { "" };
        match (self.verdict(), self.fault()) {
            (_, Some(fault)) => format!("The {of} review by {reviewer} has no verdict: {fault}"),
            (Verdict::Running, _) => format!("{reviewer} is reviewing the {of}"),
            (Verdict::Clean, _) => format!("{reviewer} found nothing wrong in the {of}{changed}"),
            _ => format!("{reviewer} has {} on the {of}{changed}", count(self.findings.len(), "finding")),
        }
    }

    /// The round as the track and the gates count it. `plan` is the reference of the plan that is approved now.
    pub fn review(&self, plan: Option<&str>) -> Review {
        let is_judged = self.status == RoundStatus::Judged;
        Review {
            of: self.of,
            round: 0,
            verdict: self.verdict(),
            reviewers: 1,
            findings: is_judged.then_some(self.findings.len() as u32),
            is_reported: is_judged && !self.findings.is_empty(),
            is_minor: false,
            is_inferred: false,
            is_informal: false,
            own_word: false,
            stale: self.of == Subject::Code && self.basis.plan.as_deref() != plan,
            is_outdated: self.outdated.is_some(),
            began: Some(self.began),
            ended: self.ended,
        }
    }
}

/// Why a loop ended without a clean round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopStop {
    pub reason: String,
    pub at: Time,
}

/// One session's fresh reviews.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FreshReviews {
    /// The session's name when its last round began.
    pub title: String,
    pub rounds: Vec<FreshRound>,
    pub until_clean: Option<UntilClean>,
    /// Starting another review clears this.
    pub stop: Option<LoopStop>,
    pub last_id: usize,
}

/// What a review has for the user to see or do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewResult {
    pub summary: String,
    pub is_clean: bool,
    /// The findings of the last round, unless they have been sent.
    pub findings: Vec<Finding>,
    /// The start of a reply that could not be read.
    pub reply: Option<String>,
}

impl ReviewResult {
    pub fn has_findings_to_send(&self) -> bool {
        self.findings.iter().any(|finding| finding.overruling.is_none())
    }
}

impl FreshReviews {
    pub fn running(&self) -> Option<&FreshRound> {
        self.rounds.last().filter(|round| round.is_running())
    }

    pub fn is_active(&self) -> bool {
        self.running().is_some() || self.until_clean.is_some()
    }

    pub fn round_mut(&mut self, id: usize) -> Option<&mut FreshRound> {
        self.rounds.iter_mut().rfind(|round| round.id == id)
    }

    /// The round whose findings stand. One that came to nothing does not replace it.
    pub fn standing(&self) -> Option<&FreshRound> {
        self.rounds.iter().rfind(|round| round.status == RoundStatus::Judged || !round.findings.is_empty())
    }

    /// The last round on `of` that counts.
    pub fn last_counted(&self, of: Subject) -> Option<&FreshRound> {
        self.rounds.iter().rfind(|round| round.of == of && round.counts())
    }

    /// Removes the rounds that were about a branch of the conversation that a rewind has left.
    pub fn drop_rewound(&mut self, abandoned: &[Range<u64>]) {
        let is_left = |offset| abandoned.iter().any(|branch| branch.start < offset && offset <= branch.end);
        self.rounds.retain(|round| !is_left(round.basis.offset));
    }

    /// Notes that what the round's reviewer read has changed.
    pub fn outdate(&mut self, id: usize, now: Time) {
        self.round_mut(id).map(|round| round.outdated.get_or_insert(now));
    }

    /// Adds a running round, and returns it.
    pub fn begin(
        &mut self,
        of: Subject,
        reviewer: Home,
        basis: Basis,
        runner: Runner,
        now: Time,
    ) -> &FreshRound {
        (self.last_id, self.stop) = (self.last_id + 1, None);
        self.rounds.push_mut(FreshRound {
            id: self.last_id,
            of,
            reviewer,
            basis,
            status: RoundStatus::Running(runner),
            content: String::new(),
            findings: Vec::new(),
            tokens: 0,
            began: now,
            ended: None,
            outdated: None,
            sent: None,
        })
    }

    /// Ends the running round, if there is one, without a result.
    pub fn abort(&mut self, status: RoundStatus, now: Time) {
        if let Some(round) = self.rounds.last_mut().filter(|round| round.is_running()) {
            (round.status, round.ended) = (status, Some(now));
        }
    }

    /// Ends the loop, if there is one, and keeps the reason for the user.
    pub fn stop_loop(&mut self, reason: impl Into<String>, now: Time) {
        if self.until_clean.take().is_some() {
            self.stop = Some(LoopStop { reason: reason.into(), at: now });
        }
    }

    /// Overrules a finding or, with `None`, keeps it again. Returns whether there is such a finding.
    pub fn rule(&mut self, id: FindingId, overruling: Option<Overruling>) -> bool {
        let finding =
            self.round_mut(id.round).and_then(|round| round.findings.iter_mut().find(|own| own.id == id));
        finding.map(|finding| finding.overruling = overruling).is_some()
    }

    pub fn rulings(&self) -> impl Iterator<Item = WaiverRequest> {
        self.rounds
            .iter()
            .flat_map(|round| round.findings.iter().filter_map(|finding| finding.ruling(round.of)))
    }

    /// What is under way, or else how the last review ended.
    pub fn describe(&self) -> Option<String> {
        let last = self.rounds.last().map(FreshRound::describe);
        match (&self.until_clean, &self.stop) {
            (Some(until_clean), _) => Some(until_clean.describe(self)),
            (None, Some(stop)) => Some(format!("The review stopped before it was clean: {}", stop.reason)),
            (None, None) => last,
        }
    }

    /// The result that waits for the user, with a reference that identifies it and its time.
    pub fn result(&self) -> Option<(String, Time, ReviewResult)> {
        let last = self.rounds.last().filter(|_| !self.is_active())?;
        let is_clean = last.verdict() == Verdict::Clean && self.stop.is_none();
        let has_news = match (&self.stop, last.verdict()) {
            (Some(stop), _) => last.sent.is_none_or(|sent| sent <= stop.at),
            (None, Verdict::Clean) => last.outdated.is_none(),
            (None, Verdict::Findings) => last.has_findings_to_send(),
            (None, _) => last.status != RoundStatus::Cancelled && last.sent.is_none(),
        };
        let result = ReviewResult {
            summary: self.describe().filter(|_| has_news)?,
            is_clean,
            findings: if last.sent.is_none() { last.findings.clone() } else { Vec::new() },
            reply: if let RoundStatus::Unreadable(reply) = &last.status { Some(reply.clone()) } else { None },
        };
        let at = self.stop.as_ref().map_or(last.ended.unwrap_or(last.began), |stop| stop.at);
        Some((format!("review {} {}", last.id, at.timestamp_millis()), at, result))
    }

    pub fn add_to_timeline(&self, timeline: &mut Timeline) {
        for round in &self.rounds {
            timeline.insert(round.ended.unwrap_or(round.began), EntryKind::Review, round.describe());
        }
        for ruling in self.rulings() {
            let text = format!("Overruled: {}", ruling.waiver.summary());
            timeline.insert(ruling.at.unwrap_or_default(), EntryKind::Dispute, text);
        }
        if let Some(stop) = &self.stop {
            timeline.insert(stop.at, EntryKind::Warning, capitalized(&stop.reason));
        }
    }
}
