//! Renames a session. ostler keeps the name itself until the agent has it, and for good if the agent cannot be told.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::agents::{Contact, LiveSession, vendor};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::Route;
use crate::domain::new_session::SessionName;
use crate::domain::session::Session;
use crate::engine::Context;
use crate::engine::inbox::message_route;
use crate::protocol::Outcome;
use crate::store::new_sessions::OwnName;
use crate::system::clock;

const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Rename {
    session: SessionKey,
    to: Contact,
    name: SessionName,
}

impl Rename {
    /// Gives the session its name in ostler. Running the result tells the agent.
    pub(in crate::engine) fn begin(
        cx: &mut Context,
        session: &SessionKey,
        name: SessionName,
    ) -> Result<Box<Self>> {
        ensure!(
            cx.snapshot().session(session).is_none_or(|row| row.cycle.is_none()),
            "a cycle cannot be renamed"
        );
        let to = cx.contact(session)?;
        let own = OwnName { name: name.as_str().to_owned(), replaces: to.live.name.clone() };
        cx.store.write(|store| store.set_own_name(&session.stored(), &own, cx.now))?;
        Ok(Box::new(Self { session: session.clone(), to, name }))
    }

    pub(in crate::engine) fn run(&self, cx: &mut Context) -> Outcome {
        let name = self.name.as_str();
        Outcome::Done(match self.tell_agent(cx) {
            Ok(()) => format!("Renamed to {name}"),
            Err(error) => format!("Renamed to {name}, but only in ostler: {error:#}"),
        })
    }

    pub(super) fn tell_agent(&self, cx: &mut Context) -> Result<()> {
        let (SessionKey { home, id }, name) = (&self.session, self.name.as_str());
        if cx.config.mailboxes.is_some() {
            return Ok(());
        }
        let keyboard = match message_route(&cx.config, home.agent, &self.to.live) {
            Route::Closed(_) => None,
            _ => cx.lock_keyboard()?,
        };
        vendor(home.agent).rename(&self.to, name, cx.agent_program(home.agent))?;
        drop(keyboard);
        let (mut source, began) = (vendor(home.agent).source(home), Instant::now());
        let has_name = |live: &LiveSession| live.id == *id && live.name.as_deref() == Some(name);
        while !source.scan(clock::now()).live_sessions.iter().any(has_name) {
            ensure!(began.elapsed() < CONFIRMATION_TIMEOUT, "{} has not confirmed it", home.agent.product());
            std::thread::sleep(POLL_INTERVAL);
        }
        cx.store.refresh_connection(cx.now);
        cx.store.write_if_healthy(|store| store.remove_own_name(&self.session.stored(), name));
        Ok(())
    }
}

/// Shows the names that only ostler knows. A later name from the agent replaces one.
pub(in crate::engine) fn apply_own_names(cx: &Context, sessions: &mut [Session]) {
    let mut names = cx.store.read(|store| store.own_names());
    if names.is_empty() {
        return;
    }
    for session in sessions {
        if let (Some(own), Some(tracked)) =
            (names.remove(&session.key.stored()), cx.sessions.get(&session.key))
            && tracked.live().name == own.replaces
        {
            session.name = own.name;
        }
    }
}
