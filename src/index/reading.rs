//! Extracts the data to index from one chunk of a transcript.

use std::collections::HashSet;
use std::path::Path;

use memchr::memmem::Finder;

use crate::agents::fold::Fold;
use crate::agents::json::Object;
use crate::agents::{records, storage, vendor};
use crate::domain::Time;
use crate::domain::history::{Milestone, terms};
use crate::domain::identity::Agent;
use crate::domain::session::event::{Ending, Event};
use crate::domain::session::name::{Name, NameSource};
use crate::system::tail::{Piece, Reached, Tail};

/// The number of bytes of each message that are indexed. A longer message is assumed to be pasted text.
const MAX_INDEXED_BYTES: usize = 64 * 1024;

/// How much of a transcript's start is folded for a name that its own records do not give.
const OPENING: u64 = 1024 * 1024;

/// A session's metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub name: Name,
    pub began: Option<Time>,
    pub last: Option<Time>,
    pub last_prompt: Option<Time>,
}

#[derive(Default)]
pub struct Found {
    pub facts: Facts,
    pub words: HashSet<String>,
    pub uses: Vec<(String, String, Option<Time>)>,
    pub spend: Vec<(String, u64, Time)>,
    pub milestones: Vec<(Milestone, Time, Option<String>)>,
    /// The offset that was reached. Reading resumes at `next_line`: the oldest call that has no result yet, if any.
    pub seen: Option<u64>,
    pub next_line: u64,
}

/// `seen` is `None` in the result if the end of the file was reached. An unreadable file is treated as empty.
pub fn read(agent: Agent, path: &Path, offset: u64, budget: u64, facts: Facts) -> Found {
    let signs: Vec<Finder<'_>> = agent.profile().skill_markers.iter().map(Finder::new).collect();
    let (mut tail, mut decoder) =
        (storage::attach(Tail::from_line_at(path, offset)), vendor(agent).decoder(path));
    let (mut found, mut events, mut open) =
        (Found { facts, ..Found::default() }, Vec::new(), Vec::<(String, u64)>::new());
    let (mut has_ended, is_resumed) = (false, offset > 0);
    // The time of the agent's last message, while nothing has followed it.
    let mut last_said = None;
    // A fork is named after the conversation that it continues.
    let mut needs_fold = !is_resumed && vendor(agent).inherited(path).is_some_and(|parts| !parts.is_empty());
    let copied = vendor(agent).copied_length(path);
    let mut take = |offset: u64, bytes: &[u8]| {
        let record = Object::leading(str::from_utf8(bytes).unwrap_or_default());
        let (at, facts) = (record.get("timestamp").time(), &mut found.facts);
        (facts.began, facts.last) = (facts.began.or(at), facts.last.max(at));
        let is_own = offset >= copied;
        if is_own && signs.iter().any(|sign| sign.find(bytes).is_some()) {
            let uses = vendor(agent).skill_uses(&record);
            found.uses.extend(uses.into_iter().map(|(id, skill)| (id, skill, at)));
        }
        let counted_at = at.filter(|_| is_own);
        found
            .spend
            .extend(vendor(agent).spend(&record).zip(counted_at).map(|((id, tokens), at)| (id, tokens, at)));
        decoder.decode(&record, &mut events);
        for event in events.drain(..) {
            facts.name.apply(&event);
            // These events can change the name, in ways that depend on other files or on earlier records.
            needs_fold |= offset < OPENING
                && match event {
                    Event::ContinuedFrom(_) | Event::PlanFileApproved { .. } | Event::Rewound { .. } => true,
                    Event::Prompt(_) => is_resumed,
                    _ => false,
                };
            // Not every agent records the end of a turn, but a prompt that follows a message shows it.
            let finished = match event {
                Event::Prompt(_) => last_said.take(),
                Event::Said(_) => {
                    last_said = counted_at;
                    None
                }
                Event::CallBegan(_) | Event::CallEnded { .. } | Event::TurnEnded(_) => {
                    last_said = None;
                    None
                }
                _ => None,
            };
            found.milestones.extend(finished.map(|at| (Milestone::Finished, at, None)));
            let mut note =
                |milestone, text| found.milestones.extend(counted_at.map(|at| (milestone, at, text)));
            match event {
                Event::MovedTo(cwd) => {
                    facts.cwd = facts.cwd.take().or(Some(cwd.to_string_lossy().into_owned()))
                }
                Event::OnBranch(branch) => facts.branch = Some(branch),

                Event::Prompt(text) => {
                    (facts.last_prompt, has_ended) = (at, false);
                    found.words.extend(terms(&text[..text.floor_char_boundary(MAX_INDEXED_BYTES)]));
                }
                Event::Said(text) | Event::PlanProposed(text) => {
                    has_ended = false;
                    found.words.extend(terms(&text[..text.floor_char_boundary(MAX_INDEXED_BYTES)]));
                }
                Event::CallBegan(call) => open.push((call.id, offset)),
                Event::CallEnded { id, .. } => open.retain(|(call, _)| *call != id),
                Event::TurnEnded(ending) => {
                    open.clear();
                    // A failure is often followed by the normal end-of-turn record.
                    match (ending, std::mem::replace(&mut has_ended, true)) {
                        (Ending::Failed(_), _) => note(Milestone::Failed, None),
                        (Ending::Finished, false) => note(Milestone::Finished, None),
                        _ => {}
                    }
                }
                Event::Compacted(_) => note(Milestone::Compacted, None),
                Event::PullRequestOpened { url } => note(Milestone::PullRequest, url),
                _ => {}
            }
        }
    };
    let reached = tail.read(budget, |piece| {
        if let Piece::Line { offset, bytes, .. } = piece {
            take(offset, bytes);
        }
    });
    let (next_line, last) = tail.unfinished();
    take(next_line, last);
    let ended =
        matches!(reached, Ok(Reached::End)).then(|| decoder.at_end(&|| records::is_quiet(path), &mut events));
    if let Some(at) = ended.flatten().filter(|_| events.contains(&Event::TurnEnded(Ending::Finished))) {
        found.milestones.push((Milestone::Finished, at, None));
    }
    if needs_fold && found.facts.name.source < NameSource::AgentTitle {
        let mut fold = Fold::new(agent, Tail::new(path));
        if fold.read(OPENING).is_ok()
            && (fold.transcript.name.source >= NameSource::Prompt || fold.position() >= next_line)
        {
            found.facts.name = fold.transcript.name;
        }
    }
    found.seen = matches!(reached, Ok(Reached::Budget)).then(|| tail.position());
    // Resume at the open call only if the next read would still make progress.
    found.next_line = match open.first() {
        Some(&(_, call)) if found.seen.is_none() || call > offset => call,
        _ => next_line,
    };
    found
}
