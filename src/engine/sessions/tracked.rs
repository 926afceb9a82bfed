//! The engine's state for one live session: what its agent last reported, its transcript reader, and its row.

use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::reader::Reader;
use super::sources::Sources;
use super::summary::{self, Parts};
use super::user_location::Located;
use crate::agents::{LiveSession, storage};
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::SessionKey;
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::domain::session::context::ToldWindow;
use crate::domain::session::quota::Quota;
use crate::domain::session::state::{Reported, Wait};
use crate::domain::session::transcript::Turn;
use crate::domain::working_folder::Place;
use crate::hook::context_window;
use crate::store::Folder;
use crate::system::files::Cached;

/// An agent reports idle before its last records are written, and for an instant when a subagent ends.
const SETTLE_DELAY: TimeDelta = TimeDelta::milliseconds(350);
/// How long the cached branch may be out of date.
const GIT_INTERVAL: TimeDelta = TimeDelta::milliseconds(900);

pub struct Tracked {
    key: SessionKey,
    live: LiveSession,
    reader: Option<Reader>,
    /// The files that were already missing before the last scan, which did not find them elsewhere.
    lost: Vec<PathBuf>,
    place: Place,
    placed: Option<Time>,
    /// The state reported before the agent went idle, its start time, and until when it is still shown.
    held: Option<(Reported, Option<Time>, Time)>,
    /// The cached row. `None` when it must be rebuilt.
    session: Option<Session>,
    window_file: Cached<Option<ToldWindow>>,
    window: Option<ToldWindow>,
    pub user: Located,
}

impl Tracked {
    pub fn new(key: SessionKey, live: LiveSession) -> Self {
        Self {
            key,
            live,
            reader: None,
            lost: Vec::new(),
            place: Place::default(),
            placed: None,
            held: None,
            session: None,
            window_file: Cached::default(),
            window: None,
            user: Located::default(),
        }
    }

    pub fn see(&mut self, live: LiveSession, config: &EngineConfig, now: Time) {
        if self.reader.as_ref().map(|reader| &reader.path) != live.transcript.as_ref() {
            let open = |path| Reader::resume(self.key.home.agent, path, &config.cache);
            self.reader = live.transcript.as_deref().map(open);
        }
        let faulty = self.reader.iter().flat_map(Reader::problems).map(|problem| problem.path);
        self.lost = faulty.filter(|path| !storage::exists(path)).collect();
        if live.cwd != self.place.cwd || self.placed.is_none_or(|placed| (now - placed).abs() >= GIT_INTERVAL)
        {
            let place = summary::place(live.cwd.as_deref());
            self.session.take_if(|_| place != self.place);
            (self.place, self.placed) = (place, Some(now));
        }
        if live != self.live {
            let was = std::mem::replace(&mut self.live, live);
            self.held = match (&was.reported, &self.live.reported) {
                (Reported::Busy | Reported::Background, Reported::Idle) => {
                    Some((was.reported, was.reported_since, now + SETTLE_DELAY))
                }
                (_, Reported::Idle) => self.held.take(),
                _ => None,
            };
            self.session = None;
        }
    }

    /// Reads the disk, because the repository's folder is not watched.
    pub fn has_changed_branch(&self) -> bool {
        summary::place(self.live.cwd.as_deref()).branch != self.place.branch
    }

    pub fn has_dialog(&self) -> bool {
        self.live.reported == Reported::Waiting(Wait::Dialog)
    }

    pub fn follow(&mut self) {
        if self.reader.as_mut().is_some_and(Reader::follow) {
            self.session = None;
        }
    }

    /// Reads the size of the context window that the hook was told.
    pub fn follow_window(&mut self, folder: &Folder) {
        let window = self.window_file.get(&folder.window(&self.key.stored()), context_window::read);
        if *window != self.window {
            (self.window, self.session) = (window.clone(), None);
        }
    }

    pub fn catch_up(&mut self, budget: u64) {
        if self.reader.as_mut().is_some_and(|reader| reader.catch_up(budget)) {
            self.session = None;
        }
    }

    pub fn backlog(&self) -> u64 {
        self.reader.as_ref().map_or(0, Reader::backlog)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.reader.iter().flat_map(|reader| reader.fold().subagent_paths().chain([reader.path.as_path()]))
    }

    pub fn follows(&self, path: &Path) -> bool {
        self.paths().any(|followed| followed == path)
    }

    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.paths().filter_map(Path::parent).map(Path::to_owned)
    }

    /// Rebuilds the row if it is out of date, and returns whether it did.
    pub fn summarise(&mut self, config: &EngineConfig, now: Time) -> bool {
        let transcript = self.reader.as_ref().map(|reader| &reader.fold().transcript);
        let agrees_it_is_idle = transcript.is_some_and(|t| t.turn != Turn::Open && !t.expects_subagents);
        if self
            .held
            .take_if(|(.., until)| agrees_it_is_idle || now >= *until || *until - now > SETTLE_DELAY)
            .is_some()
        {
            self.session = None;
        }
        if self.session.is_some() {
            return false;
        }
        let mut live = self.live.clone();
        if let Some((reported, since, _)) = &self.held {
            (live.reported, live.reported_since) = (reported.clone(), *since);
        }
        let told = self.window.as_ref().filter(|told| Some(told.pid) == live.process.pid);
        let told = told.zip(transcript).and_then(|(told, transcript)| told.tokens_in(transcript));
        live.limits.model_window = told.or(live.limits.model_window);
        let parts = Parts {
            key: self.key.clone(),
            place: self.place.clone(),
            live: Some(&live),
            reader: self.reader.as_ref(),
        };
        self.session = Some(summary::session(parts, config));
        true
    }

    /// Discards the cached row, because the config has changed.
    pub fn invalidate(&mut self) {
        self.session = None;
    }

    pub fn held_until(&self) -> Option<Time> {
        self.held.as_ref().map(|(.., until)| *until)
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn live(&self) -> &LiveSession {
        &self.live
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources::new(&self.live, self.reader.as_ref())
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    pub fn reader(&self) -> Option<&Reader> {
        self.reader.as_ref()
    }

    pub fn quota(&self) -> Option<Quota> {
        let (windows, as_of) = self.reader.as_ref()?.fold().transcript.quota.clone()?;
        Some(Quota { home: self.key.home.clone(), windows, as_of })
    }

    /// A file that has just gone is no problem until a scan has looked for it, because agents move their transcripts.
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let problems = self.reader.iter().flat_map(Reader::problems);
        problems.filter(|problem| self.lost.contains(&problem.path) || storage::exists(&problem.path))
    }
}
