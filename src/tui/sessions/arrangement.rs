//! Which sessions the list shows, and in what order.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use crate::domain::evidence::test_status::TestStatus;
use crate::domain::identity::SessionKey;
use crate::domain::session::Session;
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    #[default]
    Project,
    Urgency,
    Context,
    Age,
}

/// One row of the session list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// An index into the snapshot's sessions.
    Session(usize),
    FoldedProject(String),
}

#[derive(Debug, Default)]
pub struct Arrangement {
    pub filter: String,
    pub only_project: Option<String>,
    pub hides_idle: bool,
    pub folded: BTreeSet<String>,
    order: Order,
    /// The sessions as they ranked when the user sorted them. Rows keep these places until the next sort.
    ranking: Vec<SessionKey>,
}

impl Arrangement {
    pub fn order(&self) -> Order {
        self.order
    }

    /// Sorts again if the rows are no longer in order, and otherwise changes to the next order.
    pub fn sort(&mut self, snapshot: &Snapshot) {
        if !self.is_outdated(snapshot) {
            self.order = match self.order {
                Order::Project => Order::Urgency,
                Order::Urgency => Order::Context,
                Order::Context => Order::Age,
                Order::Age => Order::Project,
            };
        }
        self.ranking = rank(snapshot, self.order);
    }

    pub fn is_outdated(&self, snapshot: &Snapshot) -> bool {
        self.order != Order::Project && self.ranking != rank(snapshot, self.order)
    }

    /// Puts new sessions at the end of the ranking. A session that replaces another takes its place.
    pub fn follow(&mut self, earlier: &Snapshot, snapshot: &Snapshot) {
        if self.order == Order::Project {
            return;
        }
        let successor = |key: &SessionKey| {
            let replaces = |new: &&Session| earlier.session(key).is_some_and(|was| new.replaces(was));
            snapshot.session(key).or_else(|| snapshot.sessions.iter().find(replaces))
        };
        let ranked = self.ranking.iter().filter_map(successor).chain(&snapshot.sessions);
        self.ranking = ranked.map(|session| session.key.clone()).unique().collect();
    }

    /// Whether the session passes the filter and is in the chosen project. The inbox shows only such sessions.
    pub fn includes(&self, session: &Session) -> bool {
        self.only_project.as_ref().is_none_or(|only| *only == session.place.project())
            && matches(session, &self.filter)
    }

    pub fn is_narrowed(&self) -> bool {
        !self.filter.is_empty() || self.only_project.is_some() || self.hides_idle
    }

    /// `kept` stays listed when it turns idle, so that the cursor is not taken off a session that is being read.
    pub fn items(&self, snapshot: &Snapshot, kept: Option<&SessionKey>) -> Vec<Item> {
        let is_hidden = |session: &Session| self.hides_idle && is_idle(session) && Some(&session.key) != kept;
        let mut shown: Vec<(usize, &Session)> = snapshot.sessions.iter().enumerate().collect();
        shown.retain(|(_, session)| self.includes(session) && !is_hidden(session));
        if self.order != Order::Project {
            shown.sort_by_cached_key(|(_, session)| self.ranking.iter().position(|key| *key == session.key));
        }
        let folds = self.order == Order::Project && self.filter.is_empty();
        let item = |(index, session): (usize, &Session)| match session.place.project() {
            project if folds && self.folded.contains(&project) => Item::FoldedProject(project),
            _ => Item::Session(index),
        };
        let mut items: Vec<Item> = shown.into_iter().map(item).collect();
        items.dedup();
        items
    }
}

pub fn is_idle(session: &Session) -> bool {
    session.status.state == State::Idle { asks: false } && !session.needs_you
}

fn rank(snapshot: &Snapshot, order: Order) -> Vec<SessionKey> {
    let mut sessions: Vec<&Session> = snapshot.sessions.iter().collect();
    match order {
        Order::Project => {}
        Order::Urgency => sessions.sort_by_cached_key(|session| {
            let waiting =
                snapshot.decisions.iter().position(|one| one.session == session.key && one.needs_user());
            let has_failed = matches!(session.tests, TestStatus::Failed(_));
            (waiting.unwrap_or(usize::MAX), !has_failed, is_idle(session))
        }),
        Order::Context => sessions.sort_by_key(|session| Reverse(session.context.percent())),
        Order::Age => sessions.sort_by_key(|session| (session.status.since.is_none(), session.status.since)),
    }
    sessions.into_iter().map(|session| session.key.clone()).collect()
}

/// Whether every word of the filter appears in what the session's row shows.
fn matches(session: &Session, filter: &str) -> bool {
    if filter.is_empty() {
        return true;
    }
    let facts = [
        session.place.project(),
        session.name.clone(),
        session.place.branch.clone().unwrap_or_default(),
        session.key.home.agent.name().to_owned(),
        session.status.state.name().to_owned(),
        super::cells::state_word(session).to_owned(),
        super::cells::progress(session, true).plain(),
        session.progress.as_ref().map(|progress| progress.label()).unwrap_or_default(),
        super::cells::tests(&session.tests, usize::MAX).plain(),
    ];
    let facts = facts.join(" ").to_lowercase();
    filter.to_lowercase().split_whitespace().all(|word| facts.contains(word))
}
