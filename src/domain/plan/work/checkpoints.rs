//! Applies checkpoint commands, and the user's answers to them, to a piece of work.

use std::path::Path;

use super::{Draft, Phase, Works};
use crate::domain::file_kinds::name_of;
use crate::domain::plan::checkpoint::{Ask, ReviewReport, Settlement};
use crate::domain::plan::{Plan, PlanSource, PlanStatus};
use crate::domain::review::assessment::Assessment;
use crate::domain::review::review_summary::{is_stuck, trend};
use crate::domain::review::verdict::Verdict;
use crate::domain::review::waiver::{Ruling, Waiver, WaiverRequest};
use crate::domain::review::{Review, Subject};
use crate::domain::timeline::{EntryKind, Mark, Timeline};

/// The most bytes kept of a reply in prose.
const NOTE: usize = 2_000;

impl Works {
    pub fn submit(&mut self, call: String, ask: Ask, mark: Mark, timeline: &mut Timeline) {
        match ask {
            Ask::Plan { file, title, hash } => {
                let title = title.unwrap_or_else(|| name_of(&file));
                self.return_to_planning(&file, mark, timeline);
                self.current.draft = Some(Draft { path: file.clone(), title: title.clone(), fresh: false });
                let plan = Plan::pending(title, PlanSource::Checkpoint(file), Some(call), mark);
                self.propose_plan(Plan { hash, ..plan }, mark, timeline);
            }
            Ask::Waiver(waiver) => {
                let (what, because) = match &waiver {
                    Waiver::Overrule { because, .. } => (format!("Disputes: {}", waiver.summary()), because),
                    Waiver::SkipReview { because } => {
                        ("Asks for permission to skip a review".to_owned(), because)
                    }
                };
                timeline.add(mark, EntryKind::Dispute, what);
                timeline.quote(because);
                let of = if self.current.is_planning() { Subject::Plan } else { Subject::Code };
                let request =
                    WaiverRequest { of, reference: call, waiver, ruling: None, note: None, at: mark.at };
                self.current.waiver_requests.push(request);
            }
        }
    }

    /// Returns to planning. Resubmitting the same file continues the same work, and makes its code reviews stale.
    fn return_to_planning(&mut self, file: &Path, mark: Mark, timeline: &mut Timeline) {
        self.answer_plan(PlanStatus::Abandoned, mark, timeline);
        let work = &mut self.current;
        if work.phase < Phase::Implementing {
            return;
        }
        match work.plans.last() {
            _ if work.opened_pull_request => self.begin_next_with_its_rounds(),
            Some(last) if last.file.as_deref() == Some(file) => work.rounds.make_stale(),
            None if !work.edited_more_than_markdown => work.edited = false,
            _ => self.begin_next_with_its_rounds(),
        }
        self.current.phase = Phase::Planning;
    }

    fn begin_next_with_its_rounds(&mut self) {
        let rounds = self.current.rounds.take_next_plan_rounds();
        self.begin_next();
        self.current.rounds = rounds;
    }

    pub fn report(&mut self, report: &ReviewReport, mark: Mark, timeline: &mut Timeline) {
        self.current.own_review = Default::default();
        self.current.rounds.report(report.of, report.findings, mark.at);
        if report.of == Subject::Plan && self.current.opened_pull_request {
            self.begin_next_with_its_rounds();
        }
        let work = &mut self.current;
        let has_begun = work.edited_more_than_markdown || work.plans.last().is_some_and(Plan::is_in_force);
        match report.of {
            _ if work.pending_plan().is_some() => {}
            Subject::Plan if !has_begun => {
                (work.phase, work.planned, work.edited) = (Phase::PlanReview, true, false)
            }
            Subject::Code if !work.is_planning() => work.phase = Phase::CodeReview,
            Subject::Plan | Subject::Code => {}
        }
        let reviews: Vec<Review> = work.rounds.list().collect();
        let Some(last) = reviews.last() else { return };
        let count = match last.verdict {
            Verdict::Findings if !last.is_reported => {
                "reported clean, against its reviewer's verdict".to_owned()
            }
            Verdict::Running if last.is_reported => {
                Assessment::Findings { count: last.findings, are_minor: false }.describe()
            }
            Verdict::Running => "clean".to_owned(),
            _ => last.describe(),
        };
        let trend = trend(&reviews, report.of).filter(|_| last.round > 1);
        let (trend, of) = (trend.map(|trend| format!(" ({trend})")).unwrap_or_default(), report.of.name());
        let whose = if last.own_word { ", on the agent's own word" } else { "" };
        let entry = format!("Round {} of {of} review: {count}{whose}{trend}", last.round);
        timeline.add(mark, EntryKind::Review, entry);
        timeline.quote(report.summary.as_deref().unwrap_or_default());
        if is_stuck(&reviews, report.of) {
            timeline.add(mark, EntryKind::Warning, format!("The {of} review is not converging"));
        }
    }

    pub fn settle(&mut self, settlement: Settlement, mark: Mark, timeline: &mut Timeline) {
        let Settlement { reference, ruling, note } = settlement;
        let is_unruled =
            |request: &&mut WaiverRequest| request.reference == reference && request.ruling.is_none();
        let is_open = |plan: &&mut Plan| {
            plan.reference == reference && matches!(plan.status, PlanStatus::Pending | PlanStatus::Abandoned)
        };
        if let Some(plan) = self.current.plans.last_mut().filter(is_open) {
            plan.status = PlanStatus::Pending;
            let status = match ruling {
                Ruling::Granted => PlanStatus::Approved,
                Ruling::Refused => PlanStatus::Rejected,
                Ruling::Answered => PlanStatus::Answered,
                Ruling::Void => PlanStatus::Abandoned,
            };
            self.answer_plan(status, mark, timeline);
            timeline.quote(note.as_deref().unwrap_or_default());
        } else if let Some(request) = self.current.waiver_requests.iter_mut().rfind(is_unruled) {
            (request.ruling, request.note, request.at) = (Some(ruling), note, mark.at);
            if ruling == Ruling::Granted {
                self.current.rounds.waive(request.of);
            }
            let outcome = request.outcome().unwrap_or_default();
            timeline.add(mark, EntryKind::Dispute, format!("{outcome}: {}", request.waiver.summary()));
            timeline.quote(request.note.as_deref().unwrap_or_default());
        }
    }

    /// A free-text message from the user answers the pending plan and all open waiver requests.
    pub fn answer_in_prose(&mut self, words: &str, mark: Mark, timeline: &mut Timeline) {
        let status = match self.current.pending_plan().map(|plan| &plan.source) {
            Some(PlanSource::File(_) | PlanSource::Checkpoint(_)) => PlanStatus::Answered,
            _ => PlanStatus::Abandoned,
        };
        self.answer_plan(status, mark, timeline);
        let open: Vec<String> =
            self.open_waiver_requests().map(|request| request.reference.clone()).collect();
        for reference in open {
            let note = Some(words[..words.floor_char_boundary(NOTE)].to_owned());
            self.settle(Settlement { reference, ruling: Ruling::Answered, note }, mark, timeline);
        }
    }

    pub fn open_waiver_requests(&self) -> impl Iterator<Item = &WaiverRequest> {
        self.current.waiver_requests.iter().filter(|waiver_request| waiver_request.ruling.is_none())
    }

    /// The plan that a checkpoint command submitted, if it still waits for the user's answer.
    pub fn open_checkpoint(&self) -> Option<&Plan> {
        self.current.pending_plan().filter(|plan| plan.is_checkpoint())
    }
}
