//! The requests and reports that an agent makes with `ostler checkpoint`, and the user's rulings on them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files;
use crate::domain::Time;
use crate::domain::inbox::decision::Kind;
use crate::domain::inbox::prose::headline;
use crate::domain::review::Subject;

const TAG: &str = "[ostler: ";
const NOTE: &str = "\n\nThe user added: ";
/// Claude Code truncates a hook's text beyond this length.
pub const HOOK_TEXT_LIMIT: usize = 9_500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ask {
    Plan {
        file: PathBuf,
        title: Option<String>,
        /// The hash of the plan's text when the command ran.
        hash: Option<String>,
    },
    Waiver(Waiver),
}

impl Ask {
    pub fn resolved(mut self, cwd: Option<&Path>) -> Self {
        if let Self::Plan { file, .. } = &mut self {
            *file = files::resolve(file, cwd);
        }
        self
    }
}

/// An exception to the review loop, which only the user can grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "to")]
pub enum Waiver {
    Overrule { finding: String, because: String },
    SkipReview { because: String },
}

impl Waiver {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Overrule { .. } => Kind::Dispute,
            Self::SkipReview { .. } => Kind::SkipReview,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Overrule { finding: text, .. } | Self::SkipReview { because: text } => headline(text),
        }
    }
}

/// A finished review round, as the agent reported it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewReport {
    pub of: Subject,
    pub findings: u32,
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Granted,
    Refused,
    /// The user replied in prose, which ostler does not interpret.
    Answered,
    /// The approval does not count, because the plan's file changed after it was shown.
    Void,
}

const WORDS: [(Ruling, &str); 3] =
    [(Ruling::Granted, "yes"), (Ruling::Refused, "no"), (Ruling::Void, "void")];

/// The user's ruling on a request. It reaches the agent as text, so the transcript records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settlement {
    pub reference: String,
    pub ruling: Ruling,
    pub note: Option<String>,
}

impl Settlement {
    pub fn message(&self, kind: Kind) -> String {
        let words = match (kind, self.ruling) {
            (_, Ruling::Void) => {
                "The plan's file changed after it was shown, so it is not approved. Submit it again."
            }
            (Kind::Dispute, Ruling::Granted) => {
                "The user sided with you: that finding is overruled. Tell every later reviewer of this ruling."
            }
            (Kind::Dispute, _) => {
                "The user sided with the reviewer: that finding stands, so fix it. Tell every later reviewer of this ruling."
            }
            (Kind::SkipReview, Ruling::Granted) => "The user allowed you to skip this review.",
            (Kind::SkipReview, _) => "The user refused: have it reviewed.",
            (_, Ruling::Granted) => {
                "The user approved the plan, and its text is locked. Carry it out. You may tick its boxes; to change anything else in it, ask again."
            }
            _ => "The user sent the plan back. Revise it, and submit it again.",
        };
        let word = WORDS.iter().find(|(ruling, _)| *ruling == self.ruling).map_or("no", |(_, word)| word);
        let note = self.note.as_ref().map(|note| format!("{NOTE}{note}")).unwrap_or_default();
        format!("{TAG}{word} to {}] {words}{note}", self.reference)
    }

    /// Parses a settlement from `text`. The tag counts only at the very start, so a quoted tag is ignored.
    pub fn opening(text: &str) -> Option<Self> {
        let text = text.trim_start();
        // Claude Code wraps a long paste in a `<pasted_content>` element.
        let pasted = text
            .strip_prefix("<pasted_content")
            .and_then(|rest| rest.split_once('>'))
            .map(|(_, rest)| rest.rsplit_once("</pasted_content").map_or(rest, |(inner, _)| inner));
        let (tag, words) = pasted.unwrap_or(text).trim().strip_prefix(TAG)?.split_once("] ")?;
        let (word, reference) = tag.split_once(" to ")?;
        let ruling = WORDS.iter().find(|(_, known)| *known == word)?.0;
        let note = words.split_once(NOTE).map(|(_, note)| note.to_owned());
        Some(Self { reference: reference.to_owned(), ruling, note })
    }
}

/// A request for a waiver, and the user's ruling on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaiverRequest {
    pub reference: String,
    pub waiver: Waiver,
    /// What was under review when the waiver was requested.
    pub of: Subject,
    /// `None` until the user answers.
    pub ruling: Option<Ruling>,
    pub note: Option<String>,
    pub at: Option<Time>,
}

impl WaiverRequest {
    pub fn outcome(&self) -> Option<&'static str> {
        Some(match (&self.waiver, self.ruling?) {
            (Waiver::Overrule { .. }, Ruling::Granted) => "Overruled",
            (Waiver::Overrule { .. }, Ruling::Refused) => "Upheld",
            (Waiver::SkipReview { .. }, Ruling::Granted) => "Leave given",
            (Waiver::SkipReview { .. }, Ruling::Refused) => "Leave refused",
            (_, Ruling::Answered | Ruling::Void) => "Answered in prose",
        })
    }

    /// Formats the ruling on a dispute as one line for an instruction file.
    pub fn principle(&self) -> Option<String> {
        let Waiver::Overrule { finding, because } = &self.waiver else { return None };
        let gist = match self.ruling? {
            Ruling::Granted => format!("Not a finding: {finding} ({because})"),
            Ruling::Refused => format!("A finding, to be fixed: {finding}"),
            Ruling::Answered | Ruling::Void => format!("On \"{finding}\":"),
        };
        Some(
            format!("{gist} {}", self.note.as_deref().unwrap_or_default())
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

/// The earlier rulings, for a reviewer that is starting. Each gets an equal share of [`HOOK_TEXT_LIMIT`].
pub fn briefing(waiver_requests: &[WaiverRequest]) -> Option<String> {
    let rulings: Vec<String> = waiver_requests.iter().filter_map(WaiverRequest::principle).collect();
    let opening = "The user has ruled on these disputes with earlier reviewers. If you are reviewing, the rulings bind you.\n";
    let share = (HOOK_TEXT_LIMIT - opening.len()).checked_div(rulings.len())?.saturating_sub(3);
    let lines = rulings.iter().map(|text| format!("- {}\n", &text[..text.floor_char_boundary(share)]));
    Some([opening.to_owned()].into_iter().chain(lines).collect())
}
