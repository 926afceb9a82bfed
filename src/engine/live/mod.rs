//! Keeps the screen of the watched session up to date, and passes the user's keys to it. Jobs talk to the terminal.
//!
//! The screen is polled. A terminal reports changes only to an attached client, which would count as the user.

mod capture;
mod made_up;
mod passing;

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;

use super::{Context, Effect, Task};
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::session::screen::Screen;
use crate::protocol::live::{Keystroke, LiveScreen};
use crate::protocol::{Failure, Update};
use capture::Found;
pub use capture::{Capture, Captured};
pub use passing::Passing;

/// The poll interval is doubled each time the screen is unchanged, from one of these two up to [`IDLE_INTERVAL`].
const INTERVAL_AFTER_KEY: TimeDelta = TimeDelta::milliseconds(15);
const INTERVAL_AFTER_CHANGE: TimeDelta = TimeDelta::milliseconds(100);
const IDLE_INTERVAL: TimeDelta = TimeDelta::milliseconds(500);

#[derive(Default)]
pub struct Live {
    /// Whether another program covers the dashboard.
    pub is_away: bool,
    watched: Option<Watched>,
    is_capturing: bool,
    /// The keys that wait for the running job, because only one job at a time keeps them in order.
    keys: VecDeque<(SessionKey, Keystroke)>,
    is_passing: bool,
}

struct Watched {
    session: SessionKey,
    found: Option<Found>,
    published: Option<Arc<LiveScreen>>,
    /// When the screen is to be captured again. `None` means at once.
    due: Option<Time>,
    interval: TimeDelta,
    /// What was typed into the demo's screen.
    typed: String,
}

impl Watched {
    fn publish(&mut self, screen: Result<Screen, String>) -> Option<Effect> {
        let screen = Some(LiveScreen { session: self.session.clone(), screen })
            .filter(|screen| self.published.as_deref() != Some(screen))?;
        Some(Effect::Update(Update::Screen(Arc::clone(self.published.insert(Arc::new(screen))))))
    }
}

impl Live {
    pub fn watch(&mut self, session: Option<SessionKey>) {
        self.watched = session.map(|session| Watched {
            session,
            found: None,
            published: None,
            due: None,
            interval: INTERVAL_AFTER_CHANGE,
            typed: String::new(),
        });
    }

    pub fn pass(&mut self, session: SessionKey, keystroke: Keystroke) {
        self.keys.push_back((session, keystroke));
    }

    pub fn poll(&mut self, cx: &Context, effects: &mut Vec<Effect>) {
        if cx.config.mailboxes.is_some() {
            return effects.extend(self.play_demo(cx));
        }
        effects.extend(self.start_passing(cx));
        effects.extend(self.start_capture(cx));
    }

    fn play_demo(&mut self, cx: &Context) -> Option<Effect> {
        let (keys, snapshot) = (std::mem::take(&mut self.keys), cx.snapshot());
        let watched = self.watched.as_mut()?;
        keys.iter().for_each(|(_, keystroke)| made_up::edit(&mut watched.typed, keystroke));
        let session = snapshot.session(&watched.session).ok_or_else(|| "the session has ended".to_owned());
        watched.publish(session.map(|session| made_up::screen(session, &watched.typed)))
    }

    fn start_passing(&mut self, cx: &Context) -> Option<Effect> {
        let (session, _) = self.keys.front().filter(|_| !self.is_passing)?.clone();
        let count = self.keys.iter().take_while(|(own, _)| *own == session).count();
        let keys = self.keys.drain(..count).map(|(_, keystroke)| keystroke).collect();
        match cx.contact(&session) {
            Ok(to) => {
                self.is_passing = true;
                Some(cx.job(Task::PassKeys(Box::new(Passing { agent: session.home.agent, to, keys }))))
            }
            Err(error) => self.on_keys_passed(Err(error.into())),
        }
    }

    /// The keys behind a refused one are dropped, because the user typed them for a screen that never came.
    pub fn on_keys_passed(&mut self, result: Result<(), Failure>) -> Option<Effect> {
        self.is_passing = false;
        if let Some(watched) = &mut self.watched {
            (watched.due, watched.interval) = (None, INTERVAL_AFTER_KEY);
        }
        let failure = result.err()?;
        self.keys.clear();
        Some(Effect::reply(
            None,
            Err(Failure { message: format!("Keys not passed: {}", failure.message), ..failure }),
        ))
    }

    fn start_capture(&mut self, cx: &Context) -> Option<Effect> {
        let watched = self.watched.as_mut().filter(|_| !self.is_capturing && !self.is_away)?;
        // A time that is too far ahead means that the clock was set back.
        if let Some(due) = watched.due.filter(|due| cx.now < *due && *due - cx.now <= IDLE_INTERVAL) {
            return Some(Effect::WakeAt(due));
        }
        match cx.contact(&watched.session) {
            Ok(to) => {
                self.is_capturing = true;
                let (session, found) = (watched.session.clone(), watched.found.clone());
                Some(cx.job(Task::CaptureScreen(Box::new(Capture { session, to, found, now: cx.now }))))
            }
            Err(error) => watched.publish(Err(format!("{error:#}"))),
        }
    }

    pub fn on_captured(&mut self, cx: &Context, captured: Captured) -> Option<Effect> {
        self.is_capturing = false;
        let watched = self.watched.as_mut().filter(|watched| watched.session == captured.session)?;
        let update = watched.publish(captured.screen);
        watched.interval = match update {
            Some(_) => INTERVAL_AFTER_CHANGE,
            None => (watched.interval * 2).min(IDLE_INTERVAL),
        };
        (watched.found, watched.due) = (captured.found, Some(cx.now + watched.interval));
        update
    }
}

impl Context {
    /// Captures the screen in place, for a one-shot command.
    pub(super) fn peek(&self, session: SessionKey) -> anyhow::Result<Screen> {
        let capture = Capture { to: self.contact(&session)?, session, found: None, now: self.now };
        capture.run().screen.map_err(anyhow::Error::msg)
    }
}
