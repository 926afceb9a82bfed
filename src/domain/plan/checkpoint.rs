//! The requests and reports that an agent makes with `ostler checkpoint`, and the user's rulings on them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::file_kinds;
use crate::domain::review::Subject;
use crate::domain::review::waiver::{Ruling, Waiver};

const TAG: &str = "[ostler: ";
const NOTE: &str = "\n\nThe user added: ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
            *file = file_kinds::resolve(file, cwd);
        }
        self
    }
}

/// A finished review round, as the agent reported it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewReport {
    pub of: Subject,
    pub findings: u32,
    pub summary: Option<String>,
}

const WORDS: [(Ruling, &str); 3] =
    [(Ruling::Granted, "yes"), (Ruling::Refused, "no"), (Ruling::Void, "void")];

/// The user's ruling on a request. It reaches the agent as text, so the transcript records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settlement {
    pub reference: String,
    pub ruling: Ruling,
    pub note: Option<String>,
}

impl Settlement {
    /// The text for the agent. Without a `waiver`, the ruling is on a plan.
    pub fn message(&self, waiver: Option<&Waiver>) -> String {
        let words = match (waiver, self.ruling) {
            (_, Ruling::Void) => {
                "The plan's file changed after it was shown, so it is not approved. Submit it again."
            }
            (Some(Waiver::Overrule { .. }), Ruling::Granted) => {
                "The user sided with you: that finding is overruled. Tell every later reviewer of this ruling."
            }
            (Some(Waiver::Overrule { .. }), _) => {
                "The user sided with the reviewer: that finding stands, so fix it. Tell every later reviewer of this ruling."
            }
            (Some(Waiver::SkipReview { .. }), Ruling::Granted) => "The user allowed you to skip this review.",
            (Some(Waiver::SkipReview { .. }), _) => "The user refused: have it reviewed.",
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
