//! The demo session that fixes what its made-up reviewer finds.

use std::io::Result;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::json;

use super::scripted::{ACKNOWLEDGEMENT, Scripted};
use super::tool_calls::{Edit, ToolCalls};
use super::{DemoHome, replies, write};
use crate::agents::claude::fake::FakeSession;

/// Each finding, and the edit that fixes it. The reviewer reports it for as long as the edit's old text is there.
const FAULTS: [(&str, Edit); 3] = [
    (
        "Headers after the hundredth are dropped in silence, so a client can push Authorization out of sight. The plan says to answer 431.",
        Edit(
            "src/headers.rs",
            ".take(limits.header_count) {",
            " {\n        if headers.len() == limits.header_count {\n            return Err(Error::TooLarge { bytes: head.len() });\n        }",
        ),
    ),
    (
        "Trimming a folded line also removes the space between its words: \"one two\" becomes \"onetwo\".",
        Edit("src/headers.rs", "push_str(line.trim())", "push_str(line.trim_end())"),
    ),
    ("This test is skipped instead of fixed.", Edit("tests/headers.rs", "#[ignore]\n", "")),
];

pub struct Fixing {
    session: FakeSession,
    root: PathBuf,
    /// The edits that the session has been told to make, and has yet to.
    to_do: Option<Vec<Edit>>,
}

impl Fixing {
    pub fn start(home: &DemoHome, session: FakeSession) -> Result<Self> {
        let fault = |(text, Edit(path, code, _)): (&str, Edit)| {
            format!("{}\n", json!({"path": path, "code": code.trim(), "text": text}))
        };
        write(&home.mailboxes().join(session.id()).with_extension("faults"), &FAULTS.map(fault).concat())?;
        // The reviewer takes long enough for a round to be seen under way.
        write(&home.mailboxes().join("reviewer.seconds"), "3")?;
        Ok(Self { session, root: home.project("stallion"), to_do: None })
    }
}

impl Scripted for Fixing {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        if let Some(edits) = self.to_do.take() {
            edits.into_iter().try_for_each(|edit| self.session.edit_file(&self.root, edit))?;
            self.session.finish("I have fixed the findings.")?;
        }
        for message in replies::collect(mailboxes, self.session.id())? {
            self.session.ago = TimeDelta::zero();
            self.session.prompt(&message)?;
            let named = FAULTS.into_iter().filter(|(text, _)| message.contains(text));
            self.to_do = Some(Vec::from_iter(named.map(|(_, edit)| edit))).filter(|edits| !edits.is_empty());
            if self.to_do.is_none() {
                self.session.finish(ACKNOWLEDGEMENT)?;
            }
        }
        Ok(())
    }
}
