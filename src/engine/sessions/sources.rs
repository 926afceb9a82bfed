//! A combined view of a live session: what its agent reports, its transcript, and its subagents' transcripts.

use std::path::Path;
use std::sync::LazyLock;

use super::reader::Reader;
use crate::agents::LiveSession;
use crate::agents::subagents::SubagentFold;
use crate::domain::session::state::{OpenCall, Reported, StateInputs};
use crate::domain::session::transcript::{RunningSubagent, Transcript, Turn};

pub static NO_TRANSCRIPT: LazyLock<Transcript> = LazyLock::new(Transcript::default);

pub struct Sources<'a> {
    pub live: &'a LiveSession,
    reader: Option<&'a Reader>,
    /// The running subagents, each with its own transcript if it has one.
    pub subagents: Vec<(&'a RunningSubagent, Option<&'a SubagentFold>)>,
}

impl<'a> Sources<'a> {
    pub fn new(live: &'a LiveSession, reader: Option<&'a Reader>) -> Self {
        let of_fold = |fold: &'a crate::agents::fold::Fold| {
            fold.transcript
                .subagents_since(live.process.started)
                .map(|subagent| (subagent, fold.subagent_fold(subagent)))
        };
        Self { live, reader, subagents: reader.into_iter().map(Reader::fold).flat_map(of_fold).collect() }
    }

    pub fn transcript(&self) -> &'a Transcript {
        self.reader.map_or(&NO_TRANSCRIPT, |reader| &reader.fold().transcript)
    }

    pub fn state_inputs(&self) -> StateInputs<'a> {
        // An agent reports itself busy for as long as it has a teammate in a pane, even an idle one.
        let is_idle = self.live.reported == Reported::Busy
            && self.subagents.is_empty()
            && matches!(self.transcript().turn, Turn::Over(_))
            && self.reader.is_some_and(|reader| reader.fold().has_idle_teammates());
        StateInputs {
            reported: if is_idle { &Reported::Idle } else { &self.live.reported },
            reported_since: self.live.reported_since.filter(|_| !is_idle),
            process_began: self.live.process.started,
            transcript: self.transcript(),
            subagents: self
                .subagents
                .iter()
                .map(|(subagent, side)| (*subagent, side.map(|side| &side.transcript)))
                .collect(),
        }
    }

    /// Whether every open call is known.
    pub fn is_whole(&self) -> bool {
        self.reader.is_some_and(Reader::is_whole)
    }

    pub fn open_calls(&self) -> Vec<OpenCall<'a>> {
        self.state_inputs().open_calls()
    }

    /// Returns the transcript path of a subagent, or of the session itself for `None`.
    pub fn path_of(&self, subagent: Option<&RunningSubagent>) -> Option<&'a Path> {
        let reader = self.reader?;
        subagent.map_or(Some(&reader.path), |subagent| {
            reader.fold().subagent_fold(subagent).map(SubagentFold::path)
        })
    }

    /// A foreground subagent has no id yet, except the one in its transcript's file name.
    fn subagent(&self, id: &str) -> Option<&(&'a RunningSubagent, Option<&'a SubagentFold>)> {
        let writes_as = |side: &SubagentFold| {
            side.path().file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(id.as_bytes()))
        };
        self.subagents.iter().find(|(subagent, side)| subagent.is(id) || side.is_some_and(writes_as))
    }

    pub fn follows(&self, id: &str) -> bool {
        self.subagent(id).is_some_and(|(_, side)| side.is_some())
    }

    pub fn subagent_named(&self, id: &str) -> Option<&'a str> {
        self.subagent(id).map(|(running, _)| running.subagent.label.as_str())
    }

    /// Whether the session is idle after a checkpoint command that asked for approval, with no dialog open.
    pub fn awaits_a_message(&self) -> bool {
        let works = &self.transcript().works;
        (works.open_checkpoint().is_some() || works.open_waiver_requests().next().is_some())
            && !matches!(self.live.reported, Reported::Waiting(_))
            && self.transcript().open_calls.is_empty()
    }

    pub fn was_answered_in_terminal(&self, call: &str) -> bool {
        let mut transcripts = self
            .subagents
            .iter()
            .filter_map(|(_, side)| Some(&(*side)?.transcript))
            .chain([self.transcript()]);
        transcripts.any(|transcript| transcript.answered_in_terminal.iter().any(|answered| answered == call))
    }
}
