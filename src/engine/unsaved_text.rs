//! Saves the user's typed text to the store, and keeps it in memory while writes fail, as on a full disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::store_handle::StoreHandle;
use super::{Context, Effect, Engine, Input, RunMode};
use crate::config::EngineConfig;
use crate::domain::comment::Comment;
use crate::domain::identity::{DraftKey, SessionKey};
use crate::domain::inbox::answer::Message;
use crate::domain::snapshot::Snapshot;
use crate::instructions::line_endings::plain;
use crate::protocol::Failure;
use crate::store::Store;
use crate::text::diff;

pub enum TypedText {
    Draft {
        session: String,
        text: String,
    },
    Comment {
        session: String,
        work: usize,
        comment: Comment,
    },
    /// Comments that the agent has received.
    Sent {
        session: String,
        comments: Vec<Comment>,
    },
    /// An unsaved edit of a file. `text` is `None` once the edit has been saved or discarded.
    File {
        path: PathBuf,
        base: Option<Arc<str>>,
        text: Option<String>,
    },
}

impl TypedText {
    fn replaces(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Draft { session, .. }, Self::Draft { session: other, .. }) => session == other,
            (
                Self::Comment { session, comment, .. },
                Self::Comment { session: other, comment: earlier, .. },
            ) => session == other && comment.replaces(earlier),
            (Self::File { path, .. }, Self::File { path: other, .. }) => path == other,
            _ => false,
        }
    }

    fn store(&self, store: &mut Store) -> Result<()> {
        match self {
            Self::Draft { session, text } => store.keep_draft(session, text),
            Self::Comment { session, work, comment } => store.set_comment((session, *work), comment),
            Self::Sent { session, comments } => store.mark_sent(session, comments),
            Self::File { path, base, text } => store.keep_unsaved(path, base.as_deref(), text.as_deref()),
        }
    }

    /// Describes what could not be stored, for printing on exit. Returns `None` if nothing would be lost.
    fn loss_report(&self) -> Option<String> {
        let (what, text) = match self {
            Self::Draft { session, text } => (format!("message to {session}"), text.clone()),
            Self::Comment { session, comment, .. } => {
                (format!("comment for {session}"), comment.text.clone())
            }
            Self::Sent { session, .. } => {
                return Some(format!(
                    "ostler could not store that {session} has your comments, so it will list them as unsent."
                ));
            }
            Self::File { path, base, text } => {
                let base = plain(base.as_deref().unwrap_or_default());
                (format!("change to {}", path.display()), diff::bare(&base, text.as_deref()?))
            }
        };
        (!text.is_empty()).then(|| format!("ostler could not store your {what}:\n{text}"))
    }
}

#[derive(Default)]
pub struct Unstored(Vec<TypedText>);

impl Unstored {
    fn keep(&mut self, store: &mut StoreHandle, typed: TypedText) {
        self.0.retain(|earlier| !typed.replaces(earlier));
        self.0.push(typed);
        self.store(store);
    }

    pub fn store(&mut self, store: &mut StoreHandle) {
        self.0.retain(|typed| store.write_if_healthy(|store| typed.store(store)).is_none());
    }

    /// Writes at once, ignoring the retry delay that follows a store error.
    pub fn store_now(&mut self, store: &mut StoreHandle) {
        self.0.retain(|typed| store.write(|store| typed.store(store)).is_err());
    }

    /// Returns all drafts, both stored and in memory, keyed by session.
    pub fn drafts(&self, store: &StoreHandle) -> BTreeMap<String, String> {
        let mut drafts = BTreeMap::from_iter(store.read(|store| store.drafts()));
        for typed in &self.0 {
            if let TypedText::Draft { session, text } = typed {
                drafts.insert(session.clone(), text.clone());
            }
        }
        drafts.retain(|_, text| !text.is_empty());
        drafts
    }

    pub fn clear_draft(&mut self, store: &mut StoreHandle, key: &DraftKey) {
        self.keep(store, TypedText::Draft { session: key.stored(), text: String::new() });
    }

    /// Removes text that the agent has received, if it is the whole draft or was appended to the draft.
    pub fn remove_from_draft(&mut self, store: &mut StoreHandle, session: &SessionKey, sent: &[String]) {
        let session = session.stored();
        let Some(draft) = self.drafts(store).remove(&session) else { return };
        let rest = |words: &String| match Message::words(&draft) {
            Ok(whole) if whole.text() == words => Some(""),
            _ => draft.strip_suffix(words)?.strip_suffix("\n\n"),
        };
        if let Some(rest) = sent.iter().find_map(rest) {
            self.keep(store, TypedText::Draft { session, text: rest.to_owned() });
        }
    }

    pub fn mark_sent(&mut self, store: &mut StoreHandle, session: &SessionKey, comments: Vec<Comment>) {
        self.keep(store, TypedText::Sent { session: session.stored(), comments });
    }

    pub fn comments<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a Comment> {
        self.0.iter().filter_map(move |typed| match typed {
            TypedText::Comment { session, comment, .. } if session == wanted => Some(comment),
            _ => None,
        })
    }

    /// Fails if the store is behind: comments are sent from it, and it may hold a partial or an already sent one.
    pub fn ensure_no_comment(&self, session: &SessionKey) -> Result<()> {
        for typed in &self.0 {
            let (own, fault) = match typed {
                TypedText::Comment { session, .. } => (session, "a comment is not stored yet"),
                TypedText::Sent { session, .. } => {
                    (session, "the agent has your comments, but that is not stored yet")
                }
                TypedText::Draft { .. } | TypedText::File { .. } => continue,
            };
            ensure!(
                *own != session.stored(),
                "{fault}, so nothing was sent; fix the problem with ostler's database first (`ostler doctor` names it)"
            );
        }
        Ok(())
    }
}

impl Engine {
    /// Creates an engine that takes over from a failed one, only to be closed.
    pub fn with_snapshot(config: EngineConfig, snapshot: Option<Arc<Snapshot>>) -> Self {
        let mut engine = Self::new(config, RunMode::Once);
        engine.cx.published = snapshot;
        engine
    }

    /// Whether text has been sent that stays a draft until the agent confirms it.
    pub fn is_sending_text(&self) -> bool {
        self.features.outbox.deliveries.has_text_in_flight()
    }

    /// Stores the typing in `unread`. Returns the text that would be lost when this process exits, for the user to copy.
    pub fn close(mut self, unread: impl IntoIterator<Item = Input>) -> Vec<String> {
        for input in unread {
            if let Input::Request(request) = input
                && request.command.is_typing()
            {
                self.features.serve(&mut self.cx, request, &mut Vec::new());
            }
        }
        self.cx.unstored.store_now(&mut self.cx.store);
        self.cx.unstored.0.iter().filter_map(TypedText::loss_report).collect()
    }
}

impl Context {
    pub fn save_typed_text(&mut self, typed: TypedText) -> Vec<Effect> {
        self.unstored.keep(&mut self.store, typed);
        self.warn_of_unstored()
    }

    pub fn warn_of_unstored(&self) -> Vec<Effect> {
        let is_at_risk =
            |own: &TypedText| !matches!(own, TypedText::Sent { .. }) && own.loss_report().is_some();
        let warning = Failure::refused("your text is only in memory until the store can take it");
        let reply = || Effect::reply(self.request, Err(warning.hint("quitting prints it")));
        Vec::from_iter(self.unstored.0.iter().any(is_at_risk).then(reply))
    }

    /// Returns a file's unsaved edit: the text that it was based on, and the edited text.
    pub fn unsaved(&self, wanted: &Path) -> Option<(Option<String>, String)> {
        let waiting = self.unstored.0.iter().find_map(|typed| match typed {
            TypedText::File { path, base, text } if path == wanted => Some((base, text)),
            _ => None,
        });
        match waiting {
            Some((base, text)) => Some((base.as_deref().map(str::to_owned), text.clone()?)),
            None => self.store.read(|store| store.unsaved(wanted)),
        }
    }
}
