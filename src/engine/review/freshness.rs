//! Notices when the plan or the code is no longer what its last reviewer read. Such a round stays outdated.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::material::{self, PlanVersion};
use super::{ReviewDone, ReviewTask};
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::review::Subject;
use crate::domain::review::fresh::{FreshReviews, FreshRound, RoundStatus};
use crate::domain::snapshot::Snapshot;
use crate::engine::{Context, Effect, RunMode, Task};
use crate::evidence::review_material::is_as_reviewed;

/// The least time between two reads of a working tree: first after the session has moved, then while it is quiet.
const ACTIVE_INTERVAL: TimeDelta = TimeDelta::seconds(1);
const IDLE_INTERVAL: TimeDelta = TimeDelta::seconds(20);

#[derive(Default)]
pub struct Freshness {
    /// The round and the version of the plan that were last found to agree.
    plans: BTreeMap<SessionKey, (usize, PlanVersion)>,
    /// When each working tree was last read, and the length of the transcript then.
    trees: BTreeMap<SessionKey, (Time, u64)>,
    is_checking: bool,
}

/// The last round on `of`, if it was not outdated at the last look.
fn current(reviews: &FreshReviews, of: Subject) -> Option<&FreshRound> {
    reviews.last_counted(of).filter(|round| round.status == RoundStatus::Judged && round.outdated.is_none())
}

pub fn check_tree(session: &SessionKey, round: &FreshRound) -> ReviewDone {
    ReviewDone::TreeChecked { session: session.clone(), round: round.id, has_changed: !is_as_reviewed(round) }
}

impl Freshness {
    /// The rounds that have just become outdated. Only a one-shot command reads the working tree here, and not in a job.
    pub fn outdated_rounds(
        &mut self,
        cx: &Context,
        session: &SessionKey,
        reviews: &FreshReviews,
    ) -> Vec<usize> {
        let plan = current(reviews, Subject::Plan).filter(|round| self.has_plan_changed(cx, session, round));
        let code = current(reviews, Subject::Code).filter(|round| {
            cx.mode == RunMode::Once && self.claim_tree_read(cx, session) && !is_as_reviewed(round)
        });
        plan.into_iter().chain(code).map(|round| round.id).collect()
    }

    fn has_plan_changed(&mut self, cx: &Context, session: &SessionKey, round: &FreshRound) -> bool {
        let Some(reader) = cx.reader(session).filter(|reader| reader.is_whole()) else { return false };
        let Some(version) = PlanVersion::latest(reader) else { return true };
        if self.plans.get(session).is_some_and(|(id, known)| *id == round.id && *known == version) {
            return false;
        }
        let is_same = version.text(reader).is_ok_and(|text| material::plan_digest(&text) == round.content);
        if is_same {
            self.plans.insert(session.clone(), (round.id, version));
        }
        !is_same
    }

    /// Whether the session's working tree is due to be read. If so, it counts as read now.
    fn claim_tree_read(&mut self, cx: &Context, session: &SessionKey) -> bool {
        // A one-shot command may still be reading the transcript, so the file's length is used.
        let length = cx.reader(session).map_or(0, |reader| reader.fold().position() + reader.backlog());
        let is_due = self.trees.get(session).is_none_or(|(at, earlier)| {
            (cx.now - *at).abs() >= if *earlier == length { IDLE_INTERVAL } else { ACTIVE_INTERVAL }
        });
        if is_due {
            self.trees.insert(session.clone(), (cx.now, length));
        }
        is_due
    }

    /// Starts to read the next working tree that is due.
    pub fn poll(&mut self, cx: &Context, snapshot: &Snapshot) -> Option<Effect> {
        self.trees.retain(|session, _| cx.sessions.contains_key(session));
        self.plans.retain(|session, _| cx.sessions.contains_key(session));
        if self.is_checking || cx.mode == RunMode::Once {
            return None;
        }
        let mut reviewed = (snapshot.sessions.iter())
            .filter_map(|session| Some((&session.key, current(super::shown(session)?, Subject::Code)?)));
        let (session, round) = reviewed.find(|(session, _)| self.claim_tree_read(cx, session))?;
        self.is_checking = true;
        Some(cx.job(Task::Review(ReviewTask::CheckTree(session.clone(), Box::new(round.clone())))))
    }

    pub fn on_checked(&mut self, cx: &mut Context, session: &SessionKey, round: usize, has_changed: bool) {
        self.is_checking = false;
        if has_changed {
            let now = cx.now;
            let change = |reviews: &mut FreshReviews| reviews.outdate(round, now);
            cx.store.write_if_healthy(|store| store.change_reviews(&session.stored(), now, change));
        }
    }
}
