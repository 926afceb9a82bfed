//! Handles messages that were certainly not sent: the user's text is kept, and ostler's own messages are retried.

use super::Outbox;
use crate::domain::identity::SessionKey;
use crate::domain::problem::Problem;
use crate::engine::unsaved_text::TypedText;
use crate::engine::{Context, Effect, RunMode};
use crate::protocol::{Failure, FailureKind};

/// Who wrote a message.
#[derive(Clone, Default)]
pub enum Author {
    /// The user wrote all of it.
    #[default]
    User,
    /// ostler composed the message for the user. This holds the user's own text, if there is any.
    Composed(Option<String>),
    /// ostler wrote it, and sends it once. The store records that under `name`.
    /// It has a `purpose` if ostler also decided to send it, and then it is retried.
    Ostler { name: String, purpose: Option<&'static str> },
}

/// The data needed to handle a refusal of one message.
pub struct Unsent {
    session: SessionKey,
    pub author: Author,
    text: String,
}

impl Unsent {
    pub fn new(session: &SessionKey, author: &Author, text: &str) -> Self {
        Self { session: session.clone(), author: author.clone(), text: text.to_owned() }
    }
}

impl Outbox {
    /// Retracts an answer that was certainly not sent, so that the user can give it again.
    pub fn undelivered(&mut self, cx: &mut Context, delivery: u64, failure: Failure) -> Option<Effect> {
        let delivery = self.deliveries.remove(delivery)?;
        let failure = if failure.kind == FailureKind::Unconfirmed {
            Failure { message: format!("{}: {}", delivery.project, failure.message), ..failure }
        } else {
            delivery.claim.and_then(|claim| cx.store.write_if_healthy(|store| store.retract(claim)));
            let reason = format!("not sent to {}: {failure}", delivery.project);
            Failure::refused(match delivery.unsent {
                Some(unsent) => self.refused(cx, unsent, reason)?,
                None => reason,
            })
        };
        Some(Effect::reply(delivery.request, Err(failure)))
    }

    /// Returns what to tell the user, which is nothing when a retry fails again.
    pub fn refused(&mut self, cx: &mut Context, unsent: Unsent, reason: String) -> Option<String> {
        let words = match unsent.author {
            Author::User => {
                Some(unsent.text).filter(|text| text != unsent.session.home.agent.reload_command())
            }
            Author::Composed(words) => words,
            Author::Ostler { name, purpose } => {
                cx.store.write_if_healthy(|store| store.release_once(&name));
                let Some(purpose) = purpose else { return Some(reason) };
                let snapshot = cx.snapshot();
                let folder = snapshot.session(&unsent.session).and_then(|session| session.place.cwd.clone());
                let message = format!("cannot {purpose}, and will try again: {reason}");
                let problem = Problem::new(folder.unwrap_or(unsent.session.home.path), &message);
                return self.retries.refused(&name, problem, cx.now).then_some(message);
            }
        };
        // In the dashboard, what the user types is a draft already.
        let is_kept =
            cx.mode == RunMode::Once && words.is_some_and(|words| add_to_draft(cx, &unsent.session, &words));
        Some(if is_kept {
            format!("{reason} (your text is kept as its draft in the dashboard)")
        } else {
            reason
        })
    }
}

/// Appends the text to the session's draft, and returns whether it was stored.
pub fn add_to_draft(cx: &mut Context, session: &SessionKey, words: &str) -> bool {
    let session = session.stored();
    let text = match cx.unstored.drafts(&cx.store).remove(&session) {
        Some(draft) if format!("\n\n{}\n\n", draft.trim()).contains(&format!("\n\n{words}\n\n")) => {
            return true;
        }
        Some(draft) => format!("{draft}\n\n{words}"),
        None => words.to_owned(),
    };
    cx.save_typed_text(TypedText::Draft { session, text }).is_empty()
}
