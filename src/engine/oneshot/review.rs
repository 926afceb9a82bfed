//! Runs a review, or a loop of them, from the command line.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::command::CommandRunner;
use crate::domain::identity::SessionKey;
use crate::domain::inbox::decision::{DecisionId, Kind};
use crate::domain::review::fresh::FreshReviews;
use crate::engine::{Effect, Input};
use crate::protocol::review::{ReviewCommand, ReviewOptions};
use crate::protocol::{Command, Request, RequestId, Update};
use crate::system::clock;

/// How often the author is looked at while it fixes.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

impl CommandRunner {
    /// Returns the session's reviews once this one has ended, with the id of its card. `tell` hears of each step.
    pub fn review(
        mut self,
        session: SessionKey,
        options: ReviewOptions,
        mut tell: impl FnMut(String),
    ) -> Result<(Arc<FreshReviews>, Option<DecisionId>)> {
        let command = Command::Review { session: session.clone(), command: ReviewCommand::Start(options) };
        let (mut input, mut told) = (Input::from(Request { id: RequestId(1), command }), None);
        let mut has_begun = false;
        loop {
            let mut effects = self.engine.step(std::mem::replace(&mut input, Input::Tick), clock::now());
            // Only a failure is of interest, and it may come after the reply that the review has begun.
            effects.retain(|effect| !matches!(effect, Effect::Update(Update::Reply(_, Ok(_)))));
            let snapshot = self.engine.cx.snapshot();
            let progress = snapshot.session(&session).context("the session has ended")?.progress.as_ref();
            let reviews = progress.and_then(|progress| progress.fresh.clone());
            let doing = reviews.as_ref().filter(|own| own.is_active()).and_then(|own| own.describe());
            match (&doing, reviews) {
                (Some(doing), _) if told.as_ref() != Some(doing) => tell(doing.clone()),
                (None, Some(reviews)) if has_begun => {
                    let card = snapshot
                        .decisions
                        .iter()
                        .find(|own| own.session == session && own.kind() == Kind::Review);
                    return Ok((reviews, card.map(|card| card.id.clone())));
                }
                _ => {}
            }
            // A failure to send findings stops the loop, which then says so itself.
            match super::carry_out(&mut self.engine, effects) {
                Some(Err(failure)) if has_begun => tell(failure.to_string()),
                Some(Err(failure)) => bail!(failure),
                _ if has_begun => std::thread::sleep(POLL_INTERVAL),
                _ => {}
            }
            (told, has_begun) = (doing, true);
        }
    }
}
