//! Tracks a piece of work from plan to pull request, as inferred from events.

mod checkpoints;
mod reviews;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tasks::TaskList;
use super::{End, Plan, PlanSource, PlanStatus};
use crate::domain::Time;
use crate::domain::file_kinds::{Change, is_markdown, name_of};

use crate::domain::review::review_summary::lack_of_review;

use crate::domain::review::waiver::WaiverRequest;
use crate::domain::review::{Review, Rounds, Subject};
use crate::domain::timeline::{EntryKind, Mark, Timeline};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Exploring,
    Planning,
    PlanReview,
    Approval,
    Implementing,
    CodeReview,
    PullRequest,
}

impl Phase {
    /// Whether the work is a plan that has not been approved yet.
    pub fn is_planning(self) -> bool {
        (Self::Planning..=Self::Approval).contains(&self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub path: PathBuf,
    pub title: String,
    /// Whether the draft has changed since it was last submitted to the user.
    pub fresh: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub phase: Phase,
    pub planned: bool,
    pub draft: Option<Draft>,
    pub plans: Vec<Plan>,
    pub rounds: Rounds,
    pub waiver_requests: Vec<WaiverRequest>,
    pub edited: bool,
    /// While only Markdown has been edited, the edits may turn out to be the writing of a plan.
    edited_more_than_markdown: bool,
    pub opened_pull_request: bool,
    pub pull_request_url: Option<String>,
    /// Why the work had no clean review when its pull request was opened.
    pub unreviewed: Option<String>,
    /// Whether the branch has changed since the pull request. Until it does, edits are fixes to that pull request.
    pub left_its_branch: bool,
    /// The phase to return to if the reviewer that changed the phase never starts.
    phase_before_review: Option<Phase>,
    own_review: reviews::OwnReview,
    postponed_review: Option<reviews::Postponed>,
}

impl Work {
    pub fn pending_plan(&self) -> Option<&Plan> {
        self.plans.last().filter(|plan| plan.status == PlanStatus::Pending)
    }

    fn is_planning(&self) -> bool {
        self.phase.is_planning()
    }
}

/// The current piece of work, and the plans, reviews and waiver requests of earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Works {
    pub current: Work,
    pub tasks: TaskList,
    earlier_plans: Vec<Plan>,
    earlier_reviews: Vec<Review>,
    earlier_waiver_requests: Vec<WaiverRequest>,
}

impl Works {
    pub fn plans(&self) -> impl DoubleEndedIterator<Item = &Plan> {
        self.earlier_plans.iter().chain(&self.current.plans)
    }

    pub fn reviews(&self) -> impl Iterator<Item = Review> {
        self.earlier_reviews.iter().copied().chain(self.current.rounds.list())
    }

    pub fn waiver_requests(&self) -> impl Iterator<Item = &WaiverRequest> {
        self.earlier_waiver_requests.iter().chain(&self.current.waiver_requests)
    }

    /// Whether the session has had a review that was more than a passing request, or follows the checkpoint process.
    pub fn uses_reviews(&self) -> bool {
        self.reviews().any(|review| !review.is_informal)
            || self.plans().any(Plan::is_checkpoint)
            || self.waiver_requests().next().is_some()
    }

    /// The number of earlier plans, which distinguishes the current piece of work from the session's others.
    pub fn number(&self) -> usize {
        self.earlier_plans.len()
    }

    pub fn end_approval(&mut self, end: End) {
        for plan in self.earlier_plans.iter_mut().chain(&mut self.current.plans) {
            plan.end.get_or_insert(end);
        }
    }

    pub fn is_plan_file(&self, path: &Path) -> bool {
        self.current.plans.last().is_some_and(|plan| plan.file.as_deref() == Some(path))
    }

    pub fn begin_next(&mut self) {
        let mut done = std::mem::take(&mut self.current);
        done.rounds.give_up(None);
        self.earlier_reviews.extend(done.rounds.list());
        self.earlier_plans.append(&mut done.plans);
        self.earlier_waiver_requests.append(&mut done.waiver_requests);
    }

    /// Planning after implementation has begun starts the next piece of work.
    fn plan_next(&mut self) -> &mut Work {
        if self.current.phase >= Phase::Implementing {
            self.begin_next();
        }
        self.current.planned = true;
        &mut self.current
    }

    pub fn enter_plan_mode(&mut self, mark: Mark, timeline: &mut Timeline) {
        // Claude Code overwrites its previous plan with the next one.
        let last = self.current.plans.last().or(self.earlier_plans.last());
        if last.is_some_and(|plan| matches!(plan.source, PlanSource::Record(_)) && plan.is_in_force()) {
            self.end_approval(End::Dropped);
        }
        if !self.current.is_planning() {
            self.plan_next().phase = Phase::Planning;
            timeline.add(mark, EntryKind::Plan, "Began planning");
        }
    }

    pub fn edit_plan(&mut self, path: PathBuf, change: Change, mark: Mark, timeline: &mut Timeline) {
        if self.current.phase < Phase::Implementing {
            self.close_round(None, mark, timeline);
        }
        self.current.rounds.outdate(Subject::Plan);
        let work = &self.current;
        let known = work.draft.as_ref().filter(|draft| draft.path == path);
        // Ticking off steps is part of implementing a plan, so only a new file starts new work. If the current plan
        // was submitted with a checkpoint command, only another such command starts new work.
        let is_held = work.plans.last().is_some_and(|plan| plan.is_checkpoint() && plan.is_in_force());
        let is_rewritten = change != Change::Patched && (known.is_none() || work.opened_pull_request);
        if work.phase >= Phase::Implementing && (is_held || !is_rewritten) {
            return;
        }
        // After an answer in prose, a patch may be either a ticked checkbox or a revision.
        let may_be_tick = change == Change::Patched
            && work.plans.last().is_some_and(|plan| plan.status == PlanStatus::Answered);
        let title = match change {
            Change::Written { heading: Some(heading) } => heading,
            _ => known.map_or_else(|| name_of(&path), |draft| draft.title.clone()),
        };
        timeline.add_once(mark, EntryKind::Plan, format!("Drafted {title}"));
        // The agent is still waiting for approval, and the card shows the file's current text.
        if self.current.pending_plan().is_some_and(Plan::is_checkpoint) {
            return;
        }
        self.answer_plan(PlanStatus::Abandoned, mark, timeline);
        let work = self.plan_next();
        work.draft = Some(Draft { path, title, fresh: true });
        if work.rounds.running() != Some(Subject::Plan) && !may_be_tick {
            work.phase = Phase::Planning;
        }
    }

    pub fn propose_plan(&mut self, plan: Plan, mark: Mark, timeline: &mut Timeline) {
        self.close_round(None, mark, timeline);
        self.answer_plan(PlanStatus::Abandoned, mark, timeline);
        timeline.add(mark, EntryKind::Approval, format!("Asked for approval of {}", plan.title));
        let work = self.plan_next();
        // A plan with no file has no visible edits, so assume that it was resubmitted because it changed.
        if work.draft.is_none() && work.rounds.is_sealed() {
            work.rounds.outdate(Subject::Plan);
        }
        work.rounds.seal();
        work.plans.push(plan);
        work.phase = Phase::Approval;
        if let Some(draft) = &mut work.draft {
            draft.fresh = false;
        }
    }

    /// Treats a question at the end of a turn as submitting the draft plan, if the user has not seen that draft.
    pub fn ask_in_prose(&mut self, mark: Mark, timeline: &mut Timeline) -> bool {
        let draft = self.current.draft.clone().filter(|draft| draft.fresh && self.current.is_planning());
        let Some(Draft { path, title, .. }) = draft else { return false };
        self.propose_plan(Plan::pending(title, PlanSource::File(path), None, mark), mark, timeline);
        true
    }

    /// Sets the pending plan's status, if there is one. A dialog that stayed open can still approve a rejected plan.
    pub fn answer_plan(&mut self, status: PlanStatus, mark: Mark, timeline: &mut Timeline) {
        let work = &mut self.current;
        let is_open = |plan: &&mut Plan| match plan.status {
            PlanStatus::Rejected | PlanStatus::Answered => {
                status == PlanStatus::Approved && matches!(plan.source, PlanSource::Record(_))
            }
            other => other == PlanStatus::Pending,
        };
        let Some(plan) = work.plans.last_mut().filter(is_open) else { return };
        (plan.status, plan.at) = (status, mark.at);
        timeline.add(mark, EntryKind::Approval, format!("Plan {}", status.name()));
        work.phase = match status {
            PlanStatus::Approved | PlanStatus::Drifted => Phase::Implementing,
            PlanStatus::Rejected | PlanStatus::Abandoned => Phase::Planning,
            PlanStatus::Answered | PlanStatus::Pending => Phase::Approval,
        };
    }

    /// Records that a hook allowed the plan. It adds no timeline entry, as the user's ruling may be in the next record.
    pub fn allow_plan_by_hook(&mut self) {
        if let Some(plan) = self.current.plans.last_mut().filter(|plan| plan.status == PlanStatus::Pending) {
            (plan.status, self.current.phase) = (PlanStatus::Abandoned, Phase::Implementing);
        }
    }

    /// Records an approval that includes the plan's final text.
    ///
    /// If the user approves and clears the context, this comes after what looks like a rejection, or after no answer.
    pub fn approve_text(&mut self, title: String, source: PlanSource, mark: Mark, timeline: &mut Timeline) {
        let work = &mut self.current;
        let is_same =
            |plan: &Plan| plan.status == PlanStatus::Pending || (plan.title == title && !work.edited);
        let same = work.plans.last().is_some_and(is_same);
        let repeated = same && work.plans.last().is_some_and(|plan| plan.status == PlanStatus::Approved);
        let submitted = work.plans.pop_if(|_| same);
        let work = if same { work } else { self.plan_next() };
        if !repeated {
            timeline.add(mark, EntryKind::Approval, format!("Plan approved: {title}"));
        }
        let (call, file) = submitted.map(|plan| (plan.reference, plan.file)).unzip();
        let plan = Plan::pending(title, source, call, mark);
        work.plans.push(Plan { status: PlanStatus::Approved, file: plan.file.or(file.flatten()), ..plan });
        work.rounds.seal();
        work.phase = Phase::Implementing;
    }

    pub fn edit_code(&mut self, file: &Path, mark: Mark, timeline: &mut Timeline) {
        self.answer_plan(PlanStatus::Abandoned, mark, timeline);
        self.close_round(None, mark, timeline);
        if self.current.left_its_branch {
            self.begin_next();
        }
        timeline.add_edit(mark, name_of(file));
        let work = &mut self.current;
        work.edited = true;
        work.edited_more_than_markdown |= !is_markdown(file);
        work.rounds.outdate(Subject::Code);
        if work.rounds.running() != Some(Subject::Code) {
            work.phase = Phase::Implementing;
        }
    }

    pub fn open_pull_request(&mut self, url: Option<String>, mark: Mark, timeline: &mut Timeline) {
        self.close_round(None, mark, timeline);
        let uses_reviews = self.uses_reviews();
        self.answer_plan(PlanStatus::Abandoned, mark, timeline);
        let text = format!("Opened {}", url.as_deref().unwrap_or("a pull request"));
        timeline.add_once(mark, EntryKind::PullRequest, text);
        self.end_approval(End::PullRequest(mark.at));
        let work = &mut self.current;
        work.rounds.seal();
        if !work.opened_pull_request {
            let rounds: Vec<_> = work.rounds.list().collect();
            work.unreviewed = lack_of_review(&rounds, &work.waiver_requests).map(str::to_owned);
            if let Some(why) = work.unreviewed.as_ref().filter(|_| uses_reviews) {
                timeline.add(mark, EntryKind::Warning, format!("No clean review: {why}"));
            }
        }
        work.opened_pull_request = true;
        work.pull_request_url = url;
        work.phase = Phase::PullRequest;
    }

    /// Takes over the pull request that `other` opened at `at`, unless this work has one.
    pub fn keep_pull_request_of(&mut self, other: Work, at: Option<Time>) {
        if !self.current.opened_pull_request {
            self.end_approval(End::PullRequest(at));
            let work = &mut self.current;
            (work.opened_pull_request, work.phase) = (true, Phase::PullRequest);
            (work.pull_request_url, work.unreviewed) = (other.pull_request_url, other.unreviewed);
        }
    }
}
