//! Handoff notes, and the message that restores an agent's context after a compaction or a takeover.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::review::waiver::WaiverRequest;
use crate::domain::{HOOK_TEXT_LIMIT, Time};

/// The prefix of a message from ostler that is not an answer to a request.
pub const NOTICE: &str = "[ostler] ";
const CONTINUED: &str = "This session takes over from the one in ";
pub const FOLDER: &str = ".ostler";
const RULINGS: usize = 3_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handoff {
    pub file: PathBuf,
    pub at: Option<Time>,
    /// The tokens added to the context since the note was written.
    pub tokens_old: u64,
    pub compactions_since: u32,
}

/// The note's default path. It is in the project, where an agent can write without asking, even in a sandbox.
pub fn usual_file(project: &Path, session: &str) -> PathBuf {
    let end: String = session.chars().filter(char::is_ascii_alphanumeric).collect();
    project.join(FOLDER).join(format!("handoff-{}.md", &end[end.len().saturating_sub(8)..]))
}

pub fn request(file: &Path) -> String {
    format!(
        "{NOTICE}Your context will soon be compacted. Write a handoff note of under 6,000 characters, for someone who knows nothing of \
         this session: the goal, the decisions and their reasons, the state of the work, and the next steps. Put it in {}, \
         and report it with `ostler checkpoint handoff FILE`. Then go on as you were.",
        file.display()
    )
}

#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Compaction,
    /// Holds the earlier session's transcript, and the request that the user had not yet answered there.
    Takeover(&'a Path, Option<&'a str>),
}

/// Builds the message that restores context. The note comes first, cut so that the plan's path and rulings fit.
pub fn recall(
    occasion: Occasion<'_>,
    note: Option<(&Handoff, &str)>,
    plan: Option<&Path>,
    waiver_requests: &[WaiverRequest],
) -> Option<String> {
    let rulings: String = waiver_requests
        .iter()
        .rev()
        .filter_map(WaiverRequest::principle)
        .map(|text| format!("\n- {}", &text[..text.floor_char_boundary(RULINGS / 4)]))
        .collect();
    let plan =
        plan.map(|path| format!("\n\nThe approved plan is in {}. Read it before you go on.", path.display()));
    let rulings = (!rulings.is_empty()).then(|| {
        format!(
            "\n\nThe user's rulings, which every reviewer must hear:{}",
            &rulings[..rulings.floor_char_boundary(RULINGS)]
        )
    });
    let rest: String = plan.into_iter().chain(rulings).collect();
    let opening = match occasion {
        Occasion::Compaction => format!(
            "{NOTICE}Your context was compacted. This is no new request: if you were waiting for the user, go on waiting."
        ),
        Occasion::Takeover(transcript, Some(open)) => format!(
            "{NOTICE}{CONTINUED}{}\nIt was waiting for the user, who has not answered this: {open}\nAsk them again, and change nothing until they have.",
            transcript.display()
        ),
        Occasion::Takeover(transcript, None) => {
            format!("{NOTICE}{CONTINUED}{}\nCarry its work on from where it stands.", transcript.display())
        }
    };
    let note = note.map(|(handoff, text)| {
        let heading = format!(
            "\n\nThe handoff note, from {}, written {} tokens of work ago:\n\n",
            handoff.file.display(),
            handoff.tokens_old
        );
        let kept = &text[..text
            .floor_char_boundary(HOOK_TEXT_LIMIT.saturating_sub(opening.len() + heading.len() + rest.len()))];
        format!(
            "{heading}{}{}",
            kept.trim_end(),
            if kept.len() < text.len() { "\n\n(Cut here. Read the rest in its file.)" } else { "" }
        )
    });
    (note.is_some() || !rest.is_empty()).then(|| format!("{opening}{}{rest}", note.unwrap_or_default()))
}

/// The earlier session's transcript, if this first prompt announces a takeover.
pub fn predecessor(prompt: &str) -> Option<PathBuf> {
    Some(prompt.strip_prefix(NOTICE)?.strip_prefix(CONTINUED)?.lines().next()?.into())
}
