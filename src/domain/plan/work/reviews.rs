//! Applies review requests, reviewers and their reports to a piece of work.

use serde::{Deserialize, Serialize};

use super::{Phase, Works};
use crate::domain::Time;
use crate::domain::prose::{question, words};
use crate::domain::review::assessment::Assessment;
use crate::domain::review::fresh::finding;
use crate::domain::review::requests::{answers_comments, asked_in, names_implementation};
use crate::domain::review::{SubagentOutcome, Subject};
use crate::domain::timeline::{EntryKind, Mark, Timeline};

/// A shorter reply with no verdict is not a review.
const SHORTEST_REVIEW: usize = 400;
/// The most words in a prompt that only says what to review.
const LONGEST_ANSWER: usize = 6;

/// A review that waits for the user, because the agent has asked what to review.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Postponed {
    Skill,
    Prose(Subject, Option<Time>),
}

/// A review that the agent is doing by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnReview {
    /// A request in prose. It becomes a round when the agent answers it, unless a skill or a reviewer takes over.
    asked: Option<(Subject, Option<Time>)>,
    /// The agent's last message with findings in this turn, or else its longest message.
    report: Option<(Assessment, String)>,
}

impl Works {
    pub fn on_prompt(&mut self, prompt: &str, mark: Mark) {
        let request = asked_in(prompt).filter(|_| !prompt.contains(finding::OPENING));
        let mut asked = request.map(|request| (self.subject_of(&request), mark.at));
        match self
            .current
            .postponed_review
            .take()
            .filter(|_| prompt.split_whitespace().nth(LONGEST_ANSWER).is_none())
        {
            Some(Postponed::Skill) if asked.is_none() => self.current.rounds.reopen(),
            Some(Postponed::Prose(of, began)) => asked = Some((of, began)),
            _ => {}
        }
        self.current.own_review = OwnReview { asked, report: None };
        self.tasks.on_prompt();
    }

    fn is_reviewing_by_itself(&self) -> bool {
        self.current.own_review.asked.is_some() || self.current.rounds.awaits_own_verdict()
    }

    /// Reads each message of a review, because the agent may fix its findings before the turn ends.
    pub fn on_message(&mut self, message: &str) {
        if !self.is_reviewing_by_itself() {
            return;
        }
        let kept = &mut self.current.own_review.report;
        match Assessment::of(message) {
            found @ Assessment::Findings { .. } => *kept = Some((found, message.to_owned())),
            _ if kept
                .as_ref()
                .is_none_or(|(own, text)| *own == Assessment::Unknown && text.len() < message.len()) =>
            {
                *kept = Some((Assessment::Unknown, message.to_owned()));
            }
            _ => {}
        }
    }

    /// Closes the open round. `last_message` is set if the agent has finished its turn, and only that can be clean.
    pub fn close_round(&mut self, last_message: Option<&str>, mark: Mark, timeline: &mut Timeline) {
        let last = last_message
            .filter(|_| self.is_reviewing_by_itself())
            .map(|text| (Assessment::of(text), text.to_owned()));
        let OwnReview { asked, report } = std::mem::take(&mut self.current.own_review);
        let has_findings = matches!(report, Some((Assessment::Findings { .. }, _)));
        let (own, report) = match last {
            Some(last @ (Assessment::Clean { is_inferred }, _)) if !(is_inferred && has_findings) => last,
            _ => report
                .filter(|_| has_findings || last_message.is_some())
                .unwrap_or((Assessment::Unknown, String::new())),
        };
        let was_open = self.current.rounds.awaits_own_verdict();
        self.current.rounds.close(own);
        // A reply with headings is the review itself, and its question is an offer.
        let is_unreviewed =
            own == Assessment::Unknown && (was_open || asked.is_some()) && !report.contains("\n## ");
        if is_unreviewed && last_message.and_then(question).is_some() {
            self.current.postponed_review =
                Some(asked.map_or(Postponed::Skill, |(of, began)| Postponed::Prose(of, began)));
            return;
        }
        match asked.filter(|_| own != Assessment::Unknown || report.len() >= SHORTEST_REVIEW) {
            Some((of, began)) => {
                self.current.rounds.add_informal(of, began, mark.at, own);
                self.note_review(&format!("{}, on the agent's own word", own.describe()), mark, timeline);
            }
            None if was_open && own != Assessment::Unknown => {
                timeline.add(mark, EntryKind::Review, format!("The agent's own review: {}", own.describe()));
            }
            None => return,
        }
        timeline.quote(&report);
    }

    /// Whether the user's request for a review has had no answer yet.
    pub fn awaits_informal_review(&self) -> bool {
        let OwnReview { asked, report } = &self.current.own_review;
        asked.is_some() && report.as_ref().is_none_or(|(own, _)| *own == Assessment::Unknown)
    }

    /// Withdraws the round of a skill whose own text shows that it only answers other reviewers' comments.
    pub fn on_skill_text(&mut self, text: &str, timeline: &mut Timeline) {
        if self.current.rounds.awaits_own_verdict() && answers_comments(text) {
            self.current.rounds.withdraw_request();
            timeline.remove_last(EntryKind::Review);
            self.restore_phase();
        }
    }

    /// A subagent that implements ends the planning, even before any of its edits are seen.
    pub fn on_subagent(&mut self, label: &str) {
        let work = &mut self.current;

        if work.is_planning() && work.pending_plan().is_none() && names_implementation(label) {
            work.phase = Phase::Implementing;
        }
    }

    fn restore_phase(&mut self) {
        let work = &mut self.current;
        if let Some(before) = work.phase_before_review.take()
            && matches!(work.phase, Phase::PlanReview | Phase::CodeReview)
        {
            work.phase = before;
        }
    }

    pub fn request_review(&mut self, name: &str, mark: Mark, timeline: &mut Timeline) {
        let subject = self.subject_of(name);
        self.current.own_review = OwnReview::default();
        if self.current.rounds.request(subject, mark.at) {
            self.current.phase_before_review = None;
            self.note_review(name, mark, timeline);
        }
    }

    pub fn launch_reviewer(
        &mut self,
        batch: &str,
        call: &str,
        label: &str,
        mark: Mark,
        timeline: &mut Timeline,
    ) {
        let subject = self.subject_of(label);
        self.current.own_review = OwnReview::default();
        self.current.rounds.launch(subject, mark.at, batch, call, label);
        self.note_review(label, mark, timeline);
    }

    fn subject_of(&self, label: &str) -> Subject {
        let work = &self.current;
        let names_plan = words(label).any(|word| word == "plan" || word == "plans");
        let has_plan = work.draft.is_some() || !work.plans.is_empty();
        let of_plan = if work.is_planning() {
            has_plan || names_plan
        } else {
            names_plan && work.phase == Phase::Exploring
        };
        if of_plan { Subject::Plan } else { Subject::Code }
    }

    fn note_review(&mut self, label: &str, mark: Mark, timeline: &mut Timeline) {
        let work = &mut self.current;
        let Some(subject) = work.rounds.last_subject() else { return };
        let round = work.rounds.count(subject);
        timeline.add(mark, EntryKind::Review, format!("Round {round} of {} review: {label}", subject.name()));
        let phase = match subject {
            Subject::Plan => Phase::PlanReview,
            // Reviewing existing code before any plan is written is part of planning.
            Subject::Code if work.is_planning() => work.phase,
            Subject::Code => Phase::CodeReview,
        };
        work.planned |= subject == Subject::Plan;
        if phase != work.phase {
            work.phase_before_review = Some(std::mem::replace(&mut work.phase, phase));
        }
    }

    pub fn end_reviewer(&mut self, id: &str, outcome: &SubagentOutcome, mark: Mark, timeline: &mut Timeline) {
        let work = &mut self.current;
        if *outcome == SubagentOutcome::NeverRan {
            let Some(label) = work.rounds.withdraw(id) else { return };
            timeline.add(mark, EntryKind::Review, format!("{label}: did not start"));
            let subject = if work.phase == Phase::PlanReview { Subject::Plan } else { Subject::Code };
            if work.rounds.count(subject) == 0 {
                self.restore_phase();
            }
            return;
        }
        let assess = || match outcome {
            SubagentOutcome::Reported(report) => Assessment::of(report),
            SubagentOutcome::Judged(verdict, report) => Assessment::given(*verdict, report),
            SubagentOutcome::Silent | SubagentOutcome::NeverRan => Assessment::Unknown,
        };
        if let Some((label, assessment)) = work.rounds.conclude(id, mark.at, assess) {
            timeline.add(mark, EntryKind::Review, format!("{label}: {}", assessment.describe()));
            if let SubagentOutcome::Reported(words) | SubagentOutcome::Judged(_, words) = outcome {
                timeline.quote(words);
            }
        }
    }

    /// See [`crate::domain::review::Rounds::give_up`].
    pub fn give_up_reviews(&mut self, before: Option<Time>) {
        self.current.rounds.give_up(before);
    }
}
