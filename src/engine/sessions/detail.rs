//! Builds the selected session's detail, by reading the texts that its summary only refers to.

use std::path::Path;
use std::sync::Arc;

use super::reader::Reader;
use super::summary;
use crate::agents::records;
use crate::domain::comment::PlanComments;
use crate::domain::evidence::Evidence;
use crate::domain::history::PastSession;
use crate::domain::identity::SessionKey;
use crate::domain::plan::work::Works;
use crate::domain::plan::{PlanSource, PlanStatus};
use crate::domain::review::fresh::FreshReviews;
use crate::domain::session::Session;
use crate::domain::session::detail::{Detail, PlanText};
use crate::domain::session::event::Event;
use crate::domain::session::transcript::Transcript;
use crate::domain::timeline::{EntryKind, Timeline};
use crate::engine::{Context, SLICE, comments};
use crate::store::answers::StoredAnswer;
use crate::system::files::{self, Stamp};

pub struct Selection {
    pub key: SessionKey,
    /// The reader generation for which the offset in `plan` is valid.
    generation: u32,
    plan: Option<(PlanVersion, Result<String, String>)>,
    answers: Vec<StoredAnswer>,
    plan_comments: PlanComments,
    last: Option<Arc<Detail>>,
    note: Option<Stamp>,
    /// The transcript reader for a session that is not live.
    pub own_reader: Option<Reader>,
    evidence: Option<Arc<Evidence>>,
}

/// The location of a plan's text, with the stamp if it is a file.
type PlanVersion = (PlanSource, Option<Stamp>);

impl Selection {
    pub fn new(key: SessionKey) -> Self {
        Self {
            key,
            generation: 0,
            plan: None,
            answers: Vec::new(),
            plan_comments: PlanComments::default(),
            last: None,
            note: None,
            own_reader: None,
            evidence: None,
        }
    }

    pub fn past(&self) -> Option<&Session> {
        self.last.as_ref()?.past.as_ref()
    }

    pub fn is_behind(&self) -> bool {
        self.own_reader.as_ref().is_some_and(|reader| reader.backlog() > 0)
    }

    /// Returns the detail if it has changed since the last call.
    fn refresh(
        &mut self,
        reader: Option<&Reader>,
        answers: Vec<StoredAnswer>,
        plan_comments: PlanComments,
        past: Option<Session>,
        session_changed: bool,
    ) -> Option<Arc<Detail>> {
        let plan_changed =
            matches!(&self.plan, Some(((PlanSource::File(path), stamp), _)) if Stamp::of(path) != *stamp);
        let note = reader.and_then(|reader| Stamp::of(&reader.fold().transcript.handoff.as_ref()?.file));
        let note_changed = std::mem::replace(&mut self.note, note) != note;
        if self.last.is_some()
            && !note_changed
            && !session_changed
            && !plan_changed
            && answers == self.answers
            && plan_comments == self.plan_comments
        {
            return None;
        }
        (self.answers, self.plan_comments) = (answers, plan_comments);
        let detail = match reader {
            Some(reader) => Detail { past, ..self.read(reader) },
            None => Detail {
                session: self.key.clone(),
                timeline: Default::default(),
                plan: None,
                plan_comments: PlanComments::default(),
                trace: Default::default(),
                note: None,
                past,
                evidence: self.evidence.clone(),
            },
        };
        (self.last.as_deref() != Some(&detail)).then(|| Arc::clone(self.last.insert(Arc::new(detail))))
    }

    fn read(&mut self, reader: &Reader) -> Detail {
        if std::mem::replace(&mut self.generation, reader.generation) != reader.generation {
            self.plan = None;
        }
        let transcript = &reader.fold().transcript;
        Detail {
            session: self.key.clone(),
            timeline: timeline(transcript, &self.answers, self.plan_comments.reviews.as_deref()),
            plan: self.plan(reader, &transcript.works),
            plan_comments: self.plan_comments.clone(),
            trace: transcript.trace.clone(),
            note: transcript.handoff.as_ref().map(|handoff| in_file(&handoff.file)),
            past: None,
            evidence: self.evidence.clone(),
        }
    }

    fn plan(&mut self, reader: &Reader, works: &Works) -> Option<PlanText> {
        let (source, status) = latest_plan(works)?;
        let file = if let PlanSource::File(path) = &source { Some(path.clone()) } else { None };
        let version = (source, file.as_deref().and_then(Stamp::of));
        self.plan.take_if(|(known, _)| *known != version);
        let (_, text) = self.plan.get_or_insert_with(|| {
            let text = match &version.0 {
                PlanSource::File(path) | PlanSource::Checkpoint(path) => in_file(path),
                PlanSource::Record(offset) => in_record(reader, *offset),
            };
            (version, text)
        });
        Some(PlanText { status, file, text: text.clone() })
    }

    /// Returns the detail if it has changed. A past session is read one slice per step.
    pub fn describe(
        &mut self,
        cx: &mut Context,
        evidence: Option<Arc<Evidence>>,
        past: Option<&Arc<PastSession>>,
        has_changed: bool,
    ) -> Option<Arc<Detail>> {
        let has_news = std::mem::replace(&mut self.evidence, evidence) != self.evidence;
        let answers = cx.store.answers_in_full(&self.key);
        if let Some((tracked, session)) = cx.sessions.get(&self.key).zip(cx.snapshot().session(&self.key)) {
            let plan_comments = comments::read(&cx.store, &cx.unstored, session, &self.plan_comments);
            self.own_reader = None;
            return self.refresh(tracked.reader(), answers, plan_comments, None, has_changed || has_news);
        }
        let past = past.filter(|_| self.own_reader.is_none() || self.is_behind() || has_news)?;
        let open = || Reader::resume(past.key.home.agent, &past.transcript, &cx.config.cache);
        let mut reader = self.own_reader.take().unwrap_or_else(open);
        reader.catch_up_ended(SLICE);
        let session = summary::of_past(past, &reader, &cx.config);
        let detail = self.refresh(Some(&reader), answers, PlanComments::default(), Some(session), true);
        self.own_reader = Some(reader);
        detail
    }
}

/// The transcript's timeline, with what happened in ostler.
pub fn timeline(
    transcript: &Transcript,
    answers: &[StoredAnswer],
    reviews: Option<&FreshReviews>,
) -> Timeline {
    let mut timeline = transcript.timeline.clone();
    reviews.iter().for_each(|reviews| reviews.add_to_timeline(&mut timeline));
    for StoredAnswer { reference, description, at, .. } in answers {
        let prefix = if transcript.answered_in_terminal.contains(reference) {
            "Too late, after an answer in the terminal. "
        } else if transcript.open_calls.iter().any(|(call, _)| call.id == *reference) {
            "Sent, with no result yet. "
        } else {
            ""
        };
        timeline.insert(*at, EntryKind::Answer, format!("{prefix}{description}"));
    }
    timeline
}

fn latest_plan(works: &Works) -> Option<(PlanSource, Option<PlanStatus>)> {
    match &works.current.draft {
        Some(draft) if draft.fresh => Some((PlanSource::File(draft.path.clone()), None)),
        _ => works.plans().next_back().map(|plan| {
            // Prefer the file, because it shows the ticked boxes and any drift.
            let file = plan
                .file
                .clone()
                .filter(|file| plan.is_checkpoint() || (plan.is_in_force() && file.exists()));
            (file.map_or_else(|| plan.source.clone(), PlanSource::File), Some(plan.status))
        }),
    }
}

fn in_file(path: &Path) -> Result<String, String> {
    files::read_text(path).map_err(|error| format!("{} cannot be shown: {error}", path.display()))
}

pub fn in_record(reader: &Reader, offset: u64) -> Result<String, String> {
    let events = records::at(reader.agent, &reader.path, offset)
        .map_err(|error| format!("The transcript cannot be read: {error}"))?;
    let text = events.into_iter().find_map(|(event, _)| match event {
        Event::PlanProposed(text) | Event::PlanApproved(Some(text)) => Some(text),
        _ => None,
    });
    match text {
        Some(text) if text.len() as u64 > files::WHOLE_FILE_LIMIT => {
            Err(format!("The plan is over the {} MB limit.", files::WHOLE_FILE_LIMIT / files::MB))
        }
        text => text.ok_or_else(|| "The plan is in an earlier session's transcript.".to_owned()),
    }
}
