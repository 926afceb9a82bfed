//! The demo session that shows the whole workflow: reviews, a rejected plan, a dispute and plan drift.

use std::io::Result;
use std::path::{Path, PathBuf};

use super::DemoHome;
use super::replies::{self, OpenDialog, UserAnswer};
use super::scripted::ACKNOWLEDGEMENT;
use super::sessions::{claude_in, minutes};
use crate::agents::claude::fake::FakeSession;

const FILE: &str = "PLAN.md";
const PLAN: &str = "\
# Decode in chunks

A 40 MB message now costs 40 MB of buffer before the first value comes out. Hand values on as their \
bytes arrive instead.

## Steps

- [ ] Split `Decoder` into a byte reader and a state machine.
- [ ] Add `feed(bytes)`, which returns every value that is complete so far.
- [ ] Cap nesting at **512 levels**, so that hostile input cannot exhaust memory.
- [ ] Run each round-trip test with its input cut at every offset.

## Cost

| Input | Peak memory now | After |
| --- | --- | --- |
| One 40 MB array | 81 MB | 1 MB |
| 10,000 small maps | 3 MB | 1 MB |
";
const SUBMIT_PLAN: &str = "ostler checkpoint plan PLAN.md";
const FINDING: &str = "feed() should return an iterator, as a Vec allocates on every call.";
const OBJECTION: &str =
    "An iterator would borrow the decoder, and callers feed it again while they hold values.";

pub struct WorkflowSession {
    session: FakeSession,
    dialog: OpenDialog,
    state: PathBuf,
    plan: String,
    is_approved: bool,
}

fn round(session: &mut FakeSession, of: &str, findings: &[&str]) -> Result<()> {
    let list: String = findings.iter().map(|finding| format!("\n- {finding}")).collect();
    let report = match findings {
        [] => "No findings.".to_owned(),
        _ => format!("Verdict: needs changes{list}"),
    };
    session.review(&format!("Review the {of}"), &report)?;
    session.shell(&format!("ostler checkpoint review {of} --findings {}", findings.len()), "")
}

impl WorkflowSession {
    pub fn start(home: &DemoHome) -> Result<Self> {
        let mut session = claude_in(home, "msgpack", "main", "4d59b4ea-demo", "streaming decoder")?;
        session.ago = minutes(41);
        session.prompt("Big messages use far too much memory. Plan a decoder that streams.")?;
        session.ago = minutes(33);
        session.write(FILE, PLAN)?;
        round(&mut session, "plan", &["Nesting has no limit.", "No test splits a value across two chunks."])?;
        session.ago = minutes(22);
        session.say("The reviewer is right on both. Revising, then asking a fresh reviewer.")?;
        session.write(FILE, PLAN)?;
        round(&mut session, "plan", &[])?;
        (session.ago, session.tokens) = (minutes(14), 84_000);
        let state = home.0.state_folder();
        super::revised_plan::store_draft(&state, session.id(), PLAN)?;
        let dialog = OpenDialog::to_run(&mut session, &state, SUBMIT_PLAN)?;
        Ok(Self { dialog, session, state, plan: PLAN.to_owned(), is_approved: false })
    }

    pub fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        let Self { session, dialog, state, plan, is_approved } = self;
        match (dialog.listen(session)?, *is_approved) {
            (Some(UserAnswer::No), false) => {
                *plan = plan
                    .replace("512 levels**,", "512 levels** by default,")
                    .replace("\n\n## Cost", "\n- [ ] Work in your comments.\n\n## Cost");
                session.write(FILE, plan)?;
                *dialog = OpenDialog::to_run(session, state, SUBMIT_PLAN)?;
            }
            (Some(UserAnswer::Yes), false) => {
                (*plan, *is_approved) = (plan.replacen("[ ]", "[x]", 2), true);
                session.write(FILE, plan)?;
                session.edit("src/decoder.rs")?;
                round(session, "code", &[FINDING])?;
                let dispute =
                    format!("ostler checkpoint dispute --finding '{FINDING}' --because '{OBJECTION}'");
                *dialog = OpenDialog::to_run(session, state, &dispute)?;
            }
            (Some(_), true) => {
                session
                    .write(FILE, &plan.replace("its input cut at every offset", "its input cut in half"))?;
                round(session, "code", &[])?;
                session.finish("The second review is clean. Cutting at every offset was slow, so I simplified that step.")?;
            }
            (None, _) => {}
        }
        for text in replies::collect(mailboxes, session.id())? {
            session.prompt(&text)?;
            if text.contains("Restore it") {
                session.write(FILE, plan)?;
            }
            session.finish(ACKNOWLEDGEMENT)?;
        }
        Ok(())
    }
}
