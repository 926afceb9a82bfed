//! The draft of the demo's plan that the user has already read and commented on.

use std::io::{Error, Result};
use std::path::Path;

use super::sessions::minutes;
use crate::domain::comment::Comment;
use crate::domain::identity::{Agent, digest, stored_name};
use crate::store::{Folder, Store};
use crate::system::clock;

/// Passages of the plan, each with its text in the draft.
const DRAFT: [(&str, &str); 3] = [
    ("every value that is complete so far", "the first value that is complete"),
    (
        "- [ ] Cap nesting at **512 levels**, so that hostile input cannot exhaust memory.\n- [ ] Run",
        "- [ ] Run",
    ),
    ("its input cut at every offset", "its input cut in two"),
];

/// Each comment, with the index and the text of its block in the draft.
const COMMENTS: [(usize, &str, &str); 2] = [
    (
        4,
        "[ ] Add feed(bytes), which returns the first value that is complete.",
        "One chunk can hold several values.",
    ),
    (6, "Cost", "What happens to throughput?"),
];

pub fn store_draft(state: &Path, session: &str, plan: &str) -> Result<()> {
    let draft = DRAFT.iter().fold(plan.to_owned(), |plan, (now, then)| plan.replace(now, then));
    let comments = COMMENTS.map(|(block, passage, text)| Comment {
        version: digest(&draft),
        block: Some(block),
        passage: passage.to_owned(),
        text: text.to_owned(),
        is_sent: false,
    });
    let session = stored_name(Agent::Claude, session);
    let write = |mut store: Store| {
        store.note_read((&session, 0), &draft, clock::now() - minutes(25))?;
        comments.iter().try_for_each(|comment| store.set_comment((&session, 0), comment))?;
        store.mark_sent(&session, &comments)
    };
    Store::open(&Folder::from(state)).and_then(write).map_err(Error::other)
}
