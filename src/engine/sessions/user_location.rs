//! Finds out whether the user is looking at a session's pane. A job asks the terminal, which may be slow or stopped.

use chrono::TimeDelta;

use crate::agents::{Contact, vendor};
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::engine::{Context, Effect, Task};

/// How long an answer from the terminal counts as current.
const MAX_AGE: TimeDelta = TimeDelta::milliseconds(900);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserLocation {
    /// A terminal shows the pane, and has had a recent key press.
    InPane,
    /// A terminal shows the pane, but may be unattended.
    InFront,
    Elsewhere,
    /// The session has no pane to check.
    Unknown,
}

impl UserLocation {
    pub fn is_looking(self) -> bool {
        matches!(self, Self::InPane | Self::InFront)
    }
}

#[derive(Default)]
pub struct Located {
    pub last: Option<(UserLocation, Time)>,
    is_asking: bool,
}

pub fn locate(session: &SessionKey, to: &Contact, now: Time) -> UserLocation {
    match vendor(session.home.agent).pane(to) {
        Some(pane) if pane.is_in_use(now.into()) => UserLocation::InPane,
        Some(pane) if pane.is_in_front() => UserLocation::InFront,
        Some(_) => UserLocation::Elsewhere,
        None => UserLocation::Unknown,
    }
}

impl Context {
    /// Returns the user's current location. If that is not known, it starts a job to find out, and returns `None`.
    pub fn locate_user(&mut self, session: &SessionKey, effects: &mut Vec<Effect>) -> Option<UserLocation> {
        let Ok(to) = self.contact(session) else { return Some(UserLocation::Unknown) };
        let located = &mut self.sessions.get_mut(session)?.user;
        let current = located.last.filter(|(_, at)| (self.now - *at).abs() < MAX_AGE);
        if current.is_none() && !std::mem::replace(&mut located.is_asking, true) {
            effects.push(self.job(Task::LocateUser(session.clone(), to)));
        }
        current.map(|(location, _)| location)
    }

    pub fn on_user_located(&mut self, session: SessionKey, location: UserLocation) {
        let located = Located { last: Some((location, self.now)), is_asking: false };
        self.sessions.entry(session).and_modify(|tracked| tracked.user = located);
    }
}
