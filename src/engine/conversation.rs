//! Keeps the page of the conversation that is on screen up to date. All reading is done in jobs.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use chrono::TimeDelta;

use super::sessions::detail::Selection;
use super::{Context, Effect, Task};
use crate::agents::conversation::{PageReader, Source, find_matches};
use crate::agents::storage;
use crate::domain::Time;
use crate::domain::conversation::search::{Matcher, Matches};
use crate::domain::conversation::{Page, Query};
use crate::protocol::Update;
use crate::system::files::Stamp;
use crate::system::mutex;

/// How often the transcript of a subagent that has none is looked for.
const RETRY_INTERVAL: TimeDelta = TimeDelta::seconds(2);
const NO_SUBAGENT_FILE: &str =
    "This subagent has no transcript. It has not started yet, or the file was deleted.";

#[derive(Default)]
pub struct ConversationReader {
    query: Option<Query>,
    /// The inputs of the last job, and when it has to be run again.
    last_read: Option<(Inputs, Expiry)>,
    is_reading: bool,
    /// What the jobs keep between them, so that only appended bytes are read. The engine never locks it.
    cache: Arc<Mutex<Cache>>,
    /// Stops the search of the running job once the user has moved on.
    is_cancelled: Arc<AtomicBool>,
    published: Option<Arc<Page>>,
}

#[derive(Clone, PartialEq, Eq)]
struct Inputs {
    query: Query,
    /// The session's own transcript. `None` until the first prompt creates it.
    session: Option<Source>,
}

enum Expiry {
    Never,
    /// When the file no longer has the stamp from before it was read.
    OnChange(PathBuf, Option<Stamp>),
    At(Time),
}

#[derive(Default)]
struct Cache {
    page: Option<(Inputs, PageReader)>,
    matches: Option<Matches>,
}

pub struct Read {
    now: Time,
    inputs: Inputs,
    cache: Arc<Mutex<Cache>>,
    is_cancelled: Arc<AtomicBool>,
}

pub struct Loaded {
    page: Page,
    expiry: Expiry,
}

fn is_same_search(one: &Query, other: &Query) -> bool {
    one.has_same_source(other) && one.search == other.search
}

impl ConversationReader {
    pub fn show(&mut self, query: Option<Query>) {
        if !self.query.as_ref().zip(query.as_ref()).is_some_and(|(old, new)| is_same_search(old, new)) {
            std::mem::take(&mut self.is_cancelled).store(true, Ordering::Relaxed);
            self.cache = Arc::default();
        }
        (self.query, self.last_read, self.published) = (query, None, None);
    }

    pub fn poll(&mut self, cx: &Context, selection: Option<&Selection>) -> Option<Effect> {
        let query = self.query.clone().filter(|_| !self.is_reading)?;
        let past = selection
            .filter(|selection| selection.key == query.session)
            .and_then(|own| own.own_reader.as_ref());
        let session = past.or(cx.reader(&query.session)).map(|reader| {
            Source::session(reader.agent, reader.path.clone(), reader.fold().transcript.abandoned.clone())
        });
        // A past session is not known until the history index has it.
        if session.is_none() && cx.snapshot().session(&query.session).is_none() {
            return None;
        }
        let inputs = Inputs { query, session };
        let is_current = self.last_read.as_ref().is_some_and(|(last, expiry)| {
            *last == inputs
                && match expiry {
                    Expiry::Never => true,
                    Expiry::OnChange(path, stamp) => storage::stamp(path) == *stamp,
                    Expiry::At(time) => cx.now < *time,
                }
        });
        if is_current {
            return None;
        }
        (self.is_reading, self.last_read) = (true, Some((inputs.clone(), Expiry::Never)));
        let (cache, is_cancelled) = (Arc::clone(&self.cache), Arc::clone(&self.is_cancelled));
        Some(cx.job(Task::ReadConversation(Box::new(Read { now: cx.now, inputs, cache, is_cancelled }))))
    }

    /// Publishes the page, unless it is unchanged or the user has moved on.
    pub fn on_loaded(&mut self, loaded: Loaded) -> Option<Effect> {
        self.is_reading = false;
        self.last_read.as_mut()?.1 = loaded.expiry;
        let page = Some(loaded.page).filter(|page| self.published.as_deref() != Some(page))?;
        Some(Effect::Update(Update::Conversation(Arc::clone(self.published.insert(Arc::new(page))))))
    }
}

impl Read {
    pub(super) fn run(&self) -> Loaded {
        let Inputs { query, session } = &self.inputs;
        let empty = |fault, expiry| Loaded { page: Page::empty(query.clone(), fault), expiry };
        let Some(session) = session else { return empty(None, Expiry::Never) };
        let Some(source) = query.subagent.as_ref().map_or(Some(session.clone()), |own| session.subagent(own))
        else {
            return empty(Some(NO_SUBAGENT_FILE.to_owned()), Expiry::At(self.now + RETRY_INTERVAL));
        };
        let expiry = Expiry::OnChange(source.path.clone(), storage::stamp(&source.path));
        match self.page(&source) {
            Ok(page) => Loaded { page, expiry },
            Err(error) => empty(Some(format!("{} cannot be read: {error}", source.path.display())), expiry),
        }
    }

    pub(super) fn failed(&self, reason: &str) -> Loaded {
        let fault = format!("The conversation cannot be read: {reason}");
        Loaded { page: Page::empty(self.inputs.query.clone(), Some(fault)), expiry: Expiry::Never }
    }

    fn page(&self, source: &Source) -> io::Result<Page> {
        let query = &self.inputs.query;
        let matcher = query.search.as_ref().map(Matcher::new);
        // The cache is taken out, so that a job that fails or hangs leaves nothing half done or locked.
        let lock = || mutex::lock(&self.cache);
        let Cache { page, mut matches } = std::mem::take(&mut *lock());
        let mut reader = page.filter(|(inputs, _)| *inputs == self.inputs).map(|(_, reader)| reader);
        if let Some(known) = &mut reader
            && !known.follow()?
        {
            (reader, matches) = (None, None);
        }
        let reader = reader.map_or_else(|| PageReader::open(source, query.around, matcher.as_ref()), Ok)?;
        if let (Some(matcher), None) = (&matcher, &matches) {
            matches = Some(find_matches(source, matcher, &self.is_cancelled)?);
        }
        let entries = reader.entries();
        let best = matches.as_mut().map(|matches| {
            entries.iter().for_each(|entry| matches.consider(entry));
            matches.best(|id| source.includes(id.offset))
        });
        let (has_earlier, has_later) = (reader.has_earlier(), reader.has_later());
        *lock() = Cache { page: Some((self.inputs.clone(), reader)), matches };
        Ok(Page {
            query: query.clone(),
            entries,
            has_earlier,
            has_later,
            matches: best.unwrap_or_default(),
            fault: None,
        })
    }
}
