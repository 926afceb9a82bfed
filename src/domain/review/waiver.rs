//! Exceptions to the review loop that an agent asks for, and the user's rulings on them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Subject;
use crate::domain::prose::headline;
use crate::domain::{HOOK_TEXT_LIMIT, Time};

/// An exception to the review loop, which only the user can grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "to")]
pub enum Waiver {
    Overrule { finding: String, because: String },
    SkipReview { because: String },
}

impl Waiver {
    pub fn summary(&self) -> String {
        match self {
            Self::Overrule { finding: text, .. } | Self::SkipReview { because: text } => headline(text),
        }
    }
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
            (Waiver::SkipReview { .. }, Ruling::Granted) => "Skip allowed",
            (Waiver::SkipReview { .. }, Ruling::Refused) => "Skip refused",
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
        Some(format!("{gist} {}", self.note.as_deref().unwrap_or_default()).split_whitespace().join(" "))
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
