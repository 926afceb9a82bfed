//! Counts the rounds that ostler ran in a session's progress, among those that its transcript shows.

use std::sync::Arc;

use super::concern::ConcernKind::{StuckReview, Unreviewed};
use super::progress::{Progress, StepStatus, UNREVIEWED};
use super::work::Phase;
use crate::domain::Time;
use crate::domain::review::fresh::FreshReviews;
use crate::domain::review::review_summary::{is_stuck, lack_of_review, trend};
use crate::domain::review::verdict::Verdict;
use crate::domain::review::{Review, Subject};

impl Progress {
    /// `fresh` has only rounds on the conversation's present branch. `opened` is when the pull request was opened.
    pub fn add_fresh_reviews(&mut self, mut fresh: FreshReviews, opened: Option<Time>) {
        self.rulings.extend(fresh.rulings());
        fresh.rounds.retain(|round| round.basis.work == self.first_plan);
        let plan = self.agreed_plan().map(|plan| plan.reference.clone());
        for round in fresh.rounds.iter().filter(|round| round.counts()) {
            let earlier = self.current_reviews().iter().rposition(|review| review.began <= Some(round.began));
            self.reviews
                .insert(self.first_review + earlier.map_or(0, |at| at + 1), round.review(plan.as_deref()));
        }
        for of in [Subject::Plan, Subject::Code] {
            if let Some(own) = fresh.last_counted(of) {
                self.show_on_track(of, own.began);
            }
        }
        self.judge_pull_request(&fresh, opened);
        self.fresh = Some(Arc::new(fresh));
    }

    /// Numbers the rounds on `of`, and moves the work to its review step if the last is ours, which `began` then.
    fn show_on_track(&mut self, of: Subject, began: Time) {
        let mut last = None;
        let rounds = self.reviews[self.first_review..].iter_mut().filter(|review| review.of == of);
        for (number, review) in (1..).zip(rounds) {
            review.round = number;
            last = Some(*review);
        }
        let Some(last) = last else { return };
        let (at, phases) = match of {
            Subject::Plan => (1, [Phase::Planning, Phase::Planning, Phase::PlanReview]),
            Subject::Code => (4, [Phase::Exploring, Phase::Implementing, Phase::CodeReview]),
        };
        let [_, writing, reviewing] = phases;
        self.track[at].review = Some(last);
        if last.began != Some(began) {
            return;
        }
        let standing = if last.verdict == Verdict::Running { StepStatus::Active } else { StepStatus::Done };
        if !phases.contains(&self.phase) {
            if self.phase > reviewing {
                self.track[at].standing = standing;
            }
            return;
        }
        if is_stuck(self.current_reviews(), of)
            && self.concerns.iter().all(|concern| concern.kind != StuckReview)
        {
            let trend = trend(self.current_reviews(), of).unwrap_or_default();
            self.concerns
                .push(StuckReview.with(format!("the {} review is not converging: {trend}", of.name())));
        }
        for step in self.track[..at - 1].iter_mut().filter(|step| step.standing == StepStatus::Ahead) {
            step.standing = StepStatus::Skipped;
        }
        if last.is_outdated {
            let writes = if self.is_in_turn { StepStatus::Active } else { StepStatus::Done };
            (self.phase, self.track[at - 1].standing, self.track[at].standing) =
                (writing, writes, StepStatus::Ahead);
        } else {
            (self.phase, self.track[at - 1].standing, self.track[at].standing) =
                (reviewing, StepStatus::Done, standing);
        }
    }

    /// Judges the pull request again if the last round before it was ours, as that round stood then.
    fn judge_pull_request(&mut self, fresh: &FreshReviews, opened: Option<Time>) -> Option<()> {
        let opened = opened.filter(|_| self.track[5].standing == StepStatus::Done)?;
        let is_before = |review: &&Review| review.of == Subject::Code && review.began < Some(opened);
        let last = *self.current_reviews().iter().rfind(is_before)?;
        let own = fresh.rounds.iter().find(|round| Some(round.began) == last.began)?;
        let then = Review {
            verdict: if own.ended.is_some_and(|ended| ended <= opened) {
                last.verdict
            } else {
                Verdict::Running
            },
            is_outdated: own.outdated.is_some_and(|outdated| outdated <= opened),
            ..last
        };
        self.unreviewed = lack_of_review(&[then], &self.rulings).map(|why| format!("{UNREVIEWED}: {why}"));
        self.concerns.retain(|concern| concern.kind != Unreviewed);
        self.concerns.extend(self.unreviewed.iter().map(|text| Unreviewed.with(text)));
        Some(())
    }
}
