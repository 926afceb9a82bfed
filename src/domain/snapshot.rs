//! Everything that a view shows, at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::history::{PastSession, Recap};
use crate::domain::host_status::{Connection, HostStatus};
use crate::domain::identity::{Home, SessionKey};
use crate::domain::inbox::alert::Crossing;
use crate::domain::inbox::decision::{Decision, DecisionId};
use crate::domain::launch::Reach;
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::domain::pull_request::followed::GithubStatus;
use crate::domain::session::Session;
use crate::domain::session::queue::StrandedQueue;
use crate::domain::session::quota::Quota;
use crate::domain::session::state::State;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub sessions: Vec<Session>,
    /// Sessions that have ended, and whose pull requests keep them in view. Decisions may belong to them.
    pub ended: Vec<Session>,
    pub github: GithubStatus,
    /// How each live session is reached. A cycle has no entry.
    pub reaches: Vec<Reach>,
    pub problems: Vec<Problem>,
    pub quotas: Vec<Quota>,
    pub crossings: Vec<Crossing>,
    pub looked_in: Vec<Home>,
    /// The other machines whose sessions are merged into this snapshot.
    #[serde(skip)]
    pub hosts: Vec<HostStatus>,
    /// Sorted with blocking decisions first, then oldest first. Snoozed decisions are included.
    pub decisions: Vec<Arc<Decision>>,
    /// The user's unsent text for each session and for a new session, by the stored name of its draft key.
    pub drafts: BTreeMap<String, String>,
    /// Sessions that a crash or a reboot ended.
    pub lost: Vec<PastSession>,
    /// The queues of sessions that have ended.
    pub stranded: Vec<StrandedQueue>,
    /// Set while the user is away.
    pub recap: Option<Recap>,
    /// What setup would write. It is filled only while a live session lacks setup.
    pub setup_offer: Vec<String>,
    /// The file and line of a mistake in the config, which `problems` explains.
    pub config_error: Option<String>,
}

impl Snapshot {
    /// `None` for this machine.
    pub fn host(&self, machine: &Machine) -> Option<&HostStatus> {
        self.hosts.iter().find(|host| host.machine == *machine)
    }

    pub fn github_on(&self, machine: &Machine) -> &GithubStatus {
        self.host(machine).map_or(&self.github, |host| &host.github)
    }

    /// Each machine that lacks setup, with what setup would write there. This machine comes first.
    pub fn setup_offers(&self) -> impl Iterator<Item = (Machine, &[String])> {
        let on_hosts = self.hosts.iter().map(|host| (host.machine.clone(), &*host.setup_offer));
        [(Machine::LOCAL, &*self.setup_offer)].into_iter().chain(on_hosts).filter(|(_, own)| !own.is_empty())
    }

    pub fn reach(&self, session: &SessionKey) -> Option<&Reach> {
        self.reaches.iter().find(|reach| reach.session == *session)
    }

    /// Derives each row's need for the user from the decisions, so rows always agree with the inbox and its count.
    pub fn mark_sessions_needing_user(&mut self) {
        for session in &mut self.sessions {
            let mut own = self.decisions.iter().filter(|decision| decision.session == session.key).peekable();
            if let (State::Idle { asks }, None) = (&mut session.status.state, own.peek()) {
                *asks = false;
            }
            session.needs_you = own.any(|decision| decision.needs_user());
        }
    }

    /// Whether a transcript or a host has yet to be read for the first time.
    pub fn is_loading(&self) -> bool {
        self.sessions.iter().any(Session::is_being_read)
            || self.hosts.iter().any(|host| host.connection == Connection::Connecting)
    }

    pub fn needing_user(&self) -> usize {
        self.decisions.iter().filter(|decision| decision.needs_user()).count()
    }

    pub fn inbox(&self) -> impl Iterator<Item = &Arc<Decision>> + Clone {
        self.decisions.iter().filter(|decision| !decision.is_snoozed())
    }

    pub fn decision(&self, id: &DecisionId) -> Option<&Arc<Decision>> {
        self.decisions.iter().find(|decision| decision.id == *id)
    }

    pub fn session(&self, key: &SessionKey) -> Option<&Session> {
        self.sessions.iter().find(|session| session.key == *key)
    }

    /// A live session, or an ended one that is still in view.
    pub fn row(&self, key: &SessionKey) -> Option<&Session> {
        self.session(key).or_else(|| self.ended.iter().find(|session| session.key == *key))
    }

    /// The snapshot as the dashboard lists it, with the ended sessions among the live ones.
    pub fn with_ended_rows(self: &Arc<Self>) -> Arc<Self> {
        let mut listed = Arc::clone(self);
        if !self.ended.is_empty() {
            let Self { sessions, ended, .. } = Arc::make_mut(&mut listed);
            sessions.append(ended);
            sessions.sort_by_cached_key(Session::order);
        }
        listed
    }

    /// The project of a session, for messages.
    pub fn project(&self, key: &SessionKey) -> String {
        self.row(key).map_or_else(|| "the session".to_owned(), |session| session.place.project())
    }

    /// The sessions that match `query`. It tries the id, the name, an id prefix and the project, in that order.
    pub fn named(&self, query: &str) -> Vec<&Session> {
        let tests: [&dyn Fn(&Session) -> bool; 4] = [
            &|session| session.key.id == query,
            &|session| session.name.to_lowercase() == query.to_lowercase(),
            &|session| !query.is_empty() && session.key.id.starts_with(query),
            &|session| session.place.project() == session.key.machine().qualify(query),
        ];
        let matching =
            |test: &dyn Fn(&Session) -> bool| self.sessions.iter().filter(|s| test(s)).collect::<Vec<_>>();
        tests.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default()
    }
}
