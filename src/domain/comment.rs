//! The user's comments on passages of a plan, and on lines of a diff.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::identity::digest;
use crate::domain::review::Subject;
use crate::domain::review::fresh::{FreshReviews, FreshRound};

/// A line of a diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// `+`, `-` or a space.
    pub sign: char,
    /// The line number in the new text, or in the old text for a removed line.
    pub number: usize,
    pub text: String,
    /// The ranges of the words that differ from the matching added or removed line.
    pub changed: Vec<Range<usize>>,
}

/// The most bytes of a passage that are quoted. The agent can read the rest in the plan.
const QUOTED: usize = 600;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// The hash of the text that the comment was written on.
    pub version: String,
    /// The index of the block in that text. `None` for a comment on the whole text.
    pub block: Option<usize>,
    pub passage: String,
    pub text: String,
    pub is_sent: bool,
}

const ON_CODE: &str = "code ";

impl Comment {
    /// An empty comment on a diff line. Lines move, so it is identified by the line's text as well as its number.
    pub fn on_line(path: &Path, line: &Line) -> Self {
        let hash = digest(&format!("{}\0{}{}", path.display(), line.sign, line.text));
        Self {
            version: format!("{ON_CODE}{}", &hash[..16]),
            block: Some(line.number),
            passage: format!("{}:{}\n{}{}", path.display(), line.number, line.sign, line.text),
            text: String::new(),
            is_sent: false,
        }
    }

    /// The sign and text of the line that the comment is on, if that line is in the file at `path`.
    pub fn line_in(&self, path: &Path) -> Option<(char, &str)> {
        let mut line = self.passage.strip_prefix(&format!("{}:{}\n", path.display(), self.block?))?.chars();
        Some((line.next()?, line.as_str()))
    }

    /// A passage has at most one unsent comment, so a new one replaces it.
    pub fn replaces(&self, earlier: &Self) -> bool {
        !earlier.is_sent && (&self.version, self.block) == (&earlier.version, earlier.block)
    }

    pub fn is_on_code(&self) -> bool {
        self.version.starts_with(ON_CODE)
    }
}

/// The plan versions that the user has read, and their comments, for one piece of work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanComments {
    /// The hash and text of each version, most recently read first.
    pub versions: Vec<(String, Arc<str>)>,
    pub comments: Vec<Comment>,
    pub on_code: Vec<Comment>,
    /// The reviews whose findings are shown like comments.
    pub reviews: Option<Arc<FreshReviews>>,
}

impl PlanComments {
    /// The round whose findings stand, if it is on `of`.
    pub fn round_on(&self, of: Subject) -> Option<&FreshRound> {
        self.reviews.as_ref()?.standing().filter(|round| round.of == of)
    }

    pub fn text_of(&self, version: &str) -> Option<&str> {
        self.versions.iter().find(|(hash, _)| hash == version).map(|(_, text)| &**text)
    }

    pub fn read_before(&self, version: &str) -> Option<&str> {
        self.versions.iter().find(|(hash, _)| hash != version).map(|(_, text)| &**text)
    }
}

/// Builds a message from the note and the comments, each under a quote of its passage.
pub fn with_comments(note: Option<&str>, comments: &[Comment]) -> Option<String> {
    let quoted = |comment: &Comment| {
        let shown = &comment.passage[..comment.passage.floor_char_boundary(QUOTED)];
        let lines: String = shown.lines().map(|line| format!("> {line}\n")).collect();
        format!("{lines}{}{}", if lines.is_empty() { "" } else { "\n" }, comment.text.trim())
    };
    let section = |(is_on_code, heading): (bool, &str)| {
        let own: Vec<String> =
            comments.iter().filter(|comment| comment.is_on_code() == is_on_code).map(quoted).collect();
        (!own.is_empty()).then(|| format!("{heading}\n\n{}", own.join("\n\n")))
    };
    let headings = [
        (false, "Comments on the plan, each under the passage that it is about:"),
        (true, "Comments on the change, each under its line:"),
    ];
    let parts: Vec<String> =
        note.map(str::to_owned).into_iter().chain(headings.into_iter().filter_map(section)).collect();
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}
