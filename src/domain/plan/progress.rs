//! A session's progress through the six checkpoints of a piece of work, as it is displayed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::change_size::Changes;
use super::concern::Concern;
use super::concern::ConcernKind::{Drift, StuckReview, Unreviewed};
use super::tasks::TaskProgress;
use super::work::{Phase, Work, Works};
use super::{Plan, PlanStatus, last_agreed};
use crate::domain::Time;
use crate::domain::handoff::Handoff;
use crate::domain::review::fresh::FreshReviews;
use crate::domain::review::review_summary::{is_stuck, trend};
use crate::domain::review::verdict::Verdict;
use crate::domain::review::waiver::WaiverRequest;
use crate::domain::review::{Review, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Ahead,
    Active,
    /// The step is waiting for the user.
    Waiting,
    Done,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub step: Phase,
    pub standing: StepStatus,
    /// The latest round, on the two review steps.
    pub review: Option<Review>,
}

/// A session's progress. It is known only once the whole transcript has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    pub track: [Step; 6],
    pub plans: Vec<Plan>,
    pub reviews: Vec<Review>,
    /// The reviews that ostler ran for the current work. Those that count are in `reviews` too.
    pub fresh: Option<Arc<FreshReviews>>,
    /// Disputes and skipped reviews.
    pub rulings: Vec<WaiverRequest>,
    /// The current plan's checkboxes: how many are ticked, and how many there are.
    pub steps: Option<(usize, usize)>,
    /// The agent's own task list.
    pub tasks: Option<TaskProgress>,
    pub changes: Changes,
    /// Whether a missing plan or review is worth a warning, because the session has had one or a gate requires it.
    pub expects_plan: bool,
    pub expects_review: bool,
    pub concerns: Vec<Concern>,
    pub pull_request: Option<String>,
    /// The label for work whose pull request has been merged or closed.
    pub final_label: Option<String>,
    pub compactions: u32,
    pub handoff: Option<Handoff>,
    /// Tests and reviews from before this time ran under a plan that has since changed.
    pub stale_before: Option<Time>,
    pub has_run_tests: bool,
    /// Where the current work begins in `plans` and in `reviews`.
    pub first_plan: usize,
    pub(super) first_review: usize,
    /// Why the pull request had no clean review, whether or not one was expected.
    pub(super) unreviewed: Option<String>,
    pub(super) is_in_turn: bool,
    has_edited: bool,
}

pub(super) const UNREVIEWED: &str = "the pull request was opened with no clean review";
const STEPS: [Phase; 6] = [
    Phase::Planning,
    Phase::PlanReview,
    Phase::Approval,
    Phase::Implementing,
    Phase::CodeReview,
    Phase::PullRequest,
];

impl Progress {
    /// `in_turn` is whether the agent is still in a turn, either working or blocked.
    pub fn of(works: &Works, compactions: u32, handoff: Option<Handoff>, in_turn: bool) -> Self {
        let work = &works.current;
        let reviews: Vec<Review> = work.rounds.list().collect();
        let looping = [
            (Subject::Plan, Phase::Planning..=Phase::PlanReview),
            (Subject::Code, Phase::Implementing..=Phase::CodeReview),
        ];
        let stuck = looping
            .into_iter()
            .filter(|(of, phases)| phases.contains(&work.phase) && is_stuck(&reviews, *of))
            .map(|(of, _)| {
                let trend = trend(&reviews, of).map(|trend| format!(": {trend}")).unwrap_or_default();
                StuckReview.with(format!("the {} review is not converging{trend}", of.name()))
            });
        let expects_review = works.uses_reviews();
        let unreviewed = work.unreviewed.as_ref().map(|why| format!("{UNREVIEWED}: {why}"));
        Self {
            rulings: works.waiver_requests().cloned().collect(),
            fresh: None,
            steps: None,
            tasks: works.tasks.progress(),
            changes: Changes::default(),
            expects_plan: work.planned || works.plans().next().is_some(),
            expects_review,
            is_in_turn: in_turn,
            has_edited: work.edited,
            stale_before: None,
            has_run_tests: false,
            concerns: stuck
                .chain(unreviewed.iter().filter(|_| expects_review).map(|text| Unreviewed.with(text)))
                .collect(),
            unreviewed,
            first_plan: works.number(),
            first_review: works.reviews().count() - reviews.len(),
            phase: work.phase,
            track: STEPS.map(|step| step_of(work, step, in_turn)),
            plans: works.plans().cloned().collect(),
            reviews: works.reviews().collect(),
            pull_request: work.pull_request_url.clone(),
            final_label: None,
            compactions,
            handoff,
        }
    }

    pub fn current_reviews(&self) -> &[Review] {
        &self.reviews[self.first_review..]
    }

    /// What a review is of, unless the user says otherwise.
    pub fn review_subject(&self) -> Subject {
        if self.phase.is_planning() { Subject::Plan } else { Subject::Code }
    }

    /// The last agreed plan, even if its work ended in a pull request, which does not resolve earlier drift.
    pub fn agreed_plan(&self) -> Option<&Plan> {
        self.plans.get(last_agreed(&self.plans)?)
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.concerns.iter().map(|concern| concern.text.as_str()).collect()
    }

    fn has_drifted(&self) -> bool {
        self.agreed_plan().is_some_and(|plan| plan.status == PlanStatus::Drifted)
    }

    pub fn plan_in_force(&self) -> Option<&Plan> {
        self.agreed_plan().filter(|plan| plan.is_in_force())
    }

    /// Applies the state of the current plan's lock. Code reviews that began before `stale_before` are stale.
    pub fn apply_lock(&mut self, hash: String, has_drifted: bool, stale_before: Option<Time>) {
        let Some(plan) = last_agreed(&self.plans).and_then(|index| self.plans.get_mut(index)) else { return };
        (plan.locked, plan.status) =
            (Some(hash), if has_drifted { PlanStatus::Drifted } else { PlanStatus::Approved });
        self.stale_before = if has_drifted { Some(Time::MAX_UTC) } else { stale_before };
        if self.phase == Phase::Approval {
            (self.phase, self.track[3].standing) = (Phase::Implementing, StepStatus::Active);
        }
        if has_drifted {
            self.track[2].standing = StepStatus::Waiting;
            self.concerns.push(Drift.with("the plan has changed since you approved it"));
        }
        let on_track = self.track.iter_mut().filter_map(|step| step.review.as_mut());
        let reviews = self.reviews[self.first_review..].iter_mut().chain(on_track);
        for review in reviews.filter(|review| review.of == Subject::Code) {
            review.stale |= has_drifted || review.began < stale_before;
        }

        if self.track[5].standing == StepStatus::Done
            && self.unreviewed().is_none()
            && self.track[4].review.is_some_and(|review| review.stale)
        {
            self.unreviewed =
                Some(format!("{UNREVIEWED}: the last round was made under a plan that changed"));
            self.concerns.extend(self.unreviewed.iter().map(|text| Unreviewed.with(text)));
        }
    }

    /// The warning, if the pull request was opened with no clean review.
    pub fn unreviewed(&self) -> Option<&str> {
        self.unreviewed.as_deref()
    }

    /// Expects a review even if the session has had none, as a gate does.
    pub fn require_review(&mut self) {
        if !std::mem::replace(&mut self.expects_review, true) {
            self.concerns.extend(self.unreviewed.iter().map(|text| Unreviewed.with(text)));
        }
    }

    /// A word or two for the current step.
    pub fn label(&self) -> String {
        let current = self.track.iter().find(|step| step.step == self.phase);
        match (self.phase, current.and_then(|step| step.review)) {
            _ if let Some(label) = &self.final_label => label.clone(),
            _ if self.has_drifted() => "drifted".to_owned(),
            (Phase::Implementing, _) if let Some((done, all)) = self.steps => format!("{done} of {all} done"),
            (Phase::Exploring | Phase::Implementing, _) if let Some(label) = self.amount_done() => label,
            (Phase::Exploring, _) if !self.is_in_turn => "no edits".to_owned(),
            (Phase::Implementing, _)
                if !self.is_in_turn && !self.has_edited && self.plan_in_force().is_some() =>
            {
                "approved".to_owned()
            }
            (_, Some(review)) if review.verdict == Verdict::Running => format!("review {}", review.round),
            (_, Some(Review { verdict: Verdict::Findings, .. })) => "findings".to_owned(),
            (Phase::PlanReview | Phase::CodeReview, _) => "reviewed".to_owned(),
            (Phase::Exploring, _) => "exploring".to_owned(),
            (Phase::Planning, _) => "planning".to_owned(),
            (Phase::PullRequest, _) => "PR open".to_owned(),
            (phase, _) => phase.step_name().to_owned(),
        }
    }

    /// The step of the agent's task list, or else the size of its changes.
    fn amount_done(&self) -> Option<String> {
        let step =
            self.tasks.as_ref().and_then(|tasks| Some(format!("step {} of {}", tasks.step()?, tasks.total)));
        // The changes are those of the whole session, so they say nothing of new work that has had no edit.
        let is_new_work = self.phase == Phase::Implementing && !self.has_edited;
        step.or_else(|| self.changes.label().filter(|_| !is_new_work))
    }
}

impl Phase {
    pub fn step_name(self) -> &'static str {
        match self {
            Self::Exploring => "explore",
            Self::Planning => "plan",
            Self::PlanReview | Self::CodeReview => "review",
            Self::Approval => "approval",
            Self::Implementing => "implement",
            Self::PullRequest => "pull request",
        }
    }
}

fn step_of(work: &Work, step: Phase, in_turn: bool) -> Step {
    let latest = |subject| work.rounds.list().filter(|review| review.of == subject).last();
    let review = match step {
        Phase::PlanReview => latest(Subject::Plan),
        Phase::CodeReview => latest(Subject::Code),
        _ => None,
    };
    let status = work.plans.last().map(|plan| plan.status);
    let answered = matches!(status, Some(PlanStatus::Approved | PlanStatus::Answered));
    let happened = match step {
        Phase::Exploring | Phase::Planning => work.planned,
        Phase::PlanReview | Phase::CodeReview => review.is_some(),
        Phase::Approval => answered,
        Phase::Implementing => work.edited,
        Phase::PullRequest => work.opened_pull_request,
    };
    let under_way = match step {
        Phase::Exploring | Phase::Planning => true,
        Phase::PlanReview | Phase::CodeReview => {
            review.is_some_and(|review| review.verdict == Verdict::Running)
        }
        Phase::Implementing => in_turn || !work.edited,
        Phase::Approval | Phase::PullRequest => false,
    };
    let standing = if step == work.phase {
        match (step == Phase::Approval && !answered, under_way) {
            (true, _) => StepStatus::Waiting,
            (false, true) => StepStatus::Active,
            (false, false) => StepStatus::Done,
        }
    } else if happened && (step < work.phase || step == Phase::PullRequest) {
        StepStatus::Done
    } else if step < work.phase {
        StepStatus::Skipped
    } else {
        StepStatus::Ahead
    };
    Step { step, standing, review }
}
