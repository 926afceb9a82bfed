//! Runs one command from the command line, and waits for its outcome.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::config::EngineConfig;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::Decision;
use crate::domain::session::screen::Screen;
use crate::domain::snapshot::Snapshot;
use crate::engine::{Engine, Input};
use crate::protocol::{Command, Reply, Request, RequestId};

pub struct CommandRunner {
    pub(super) engine: Engine,
    pub snapshot: Arc<Snapshot>,
}

impl CommandRunner {
    pub fn open(config: EngineConfig) -> Self {
        let engine = super::read_settled(super::poll(config));
        Self { snapshot: engine.cx.snapshot(), engine }
    }

    /// Finds a decision by its id or by a unique prefix of it.
    pub fn decision(&mut self, id: &str) -> Result<Arc<Decision>> {
        ensure!(!id.is_empty(), "no decision has an empty id");
        let found: Vec<_> =
            self.snapshot.decisions.iter().filter(|decision| decision.id.0.starts_with(id)).collect();
        match found[..] {
            [decision] => Ok(Arc::clone(decision)),
            [] => bail!("{id}: {}", self.engine.cx.missing_decision_error(&self.snapshot, id)),
            _ => bail!("{} decisions have ids that start with \"{id}\"; give more of the id", found.len()),
        }
    }

    pub fn session(&self, query: &str) -> Result<SessionKey> {
        match self.snapshot.named(query)[..] {
            [session] => Ok(session.key.clone()),
            [] => bail!(
                "no live session is called \"{query}\" or has an id that starts with that; `ostler sessions` lists them"
            ),
            ref several => Err(super::ambiguity(query, several)),
        }
    }

    pub fn peek(&self, query: &str) -> Result<Screen> {
        self.engine.cx.peek(self.session(query)?)
    }

    pub fn perform(mut self, command: Command) -> Reply {
        let mut input = Request { id: RequestId(1), command }.into();
        loop {
            if let Some(reply) = super::step(&mut self.engine, std::mem::replace(&mut input, Input::Tick)) {
                return reply;
            }
            std::thread::sleep(super::POLL_INTERVAL);
        }
    }
}
