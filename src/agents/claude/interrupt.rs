//! Interrupts a turn with one Esc.
//!
//! Esc means something else everywhere but in a running turn: it refuses a request, closes a list, or, pressed twice,
//! opens Rewind or clears the draft. So it is pressed only after every check, and never again.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::input_box::{PromptContent, Stash};
use super::typing::{SessionPane, Terminal, read_again, settled_prompt};
use crate::agents::records::Records;
use crate::agents::{Contact, Interruption, MaybeDelivered};
use crate::domain::identity::Agent;
use crate::domain::session::event::{Ending, Event};
use crate::domain::session::state::Reported;
use crate::system::files::Stamp;
use crate::system::tail::Tail;
use crate::terminals::PaneScreen;

const ESCAPE: &str = "\x1b";
const CTRL_C: &str = "\x03";
const TIMEOUT: Duration = Duration::from_secs(8);
const POLL_INTERVAL: Duration = Duration::from_millis(30);

pub(super) fn interrupt(to: &Contact) -> Result<Interruption> {
    let mut terminal = SessionPane::open(to)?;
    terminal.ensure_ready()?;
    // This sends no key, but fails if the agent has left an earlier one unread.
    terminal.pane.press("")?;
    let before = settled_prompt(&mut terminal)?;
    ensure!(
        !(before.has_draft() && before.stash == Stash::Unknown),
        "a list may be open over the draft in its prompt, and would take the Esc; interrupt it in its pane"
    );
    // In Vim's insert mode, Esc only leaves that mode. Ctrl+C interrupts, but clears a draft if the turn has just ended.
    let is_inserting = is_in_insert_mode(&terminal.pane.capture()?);
    ensure!(
        !is_inserting || before.content == PromptContent::Empty,
        "its prompt has a draft in Vim's insert mode, which would take the Esc; interrupt it in its pane"
    );
    let key = if is_inserting { CTRL_C } else { ESCAPE };
    let records = to.live.transcript.as_deref().and_then(|path| {
        Some(Records::new(Agent::Claude, Tail::from_line_after(path, Stamp::of(path)?.len)))
    });
    terminal.ensure_ready()?;
    let live = read_again(to)?;
    ensure!(live.reported == Reported::Busy, "its turn has already ended");
    ensure!(live.reported_since == to.live.reported_since, "it has just moved on; look at it, and try again");
    let mut marker = Marker { records, is_found: false };
    terminal.pane.press(key).and_then(|()| wait_for_stop(to, &mut marker)).context(MaybeDelivered)?;
    let has_returned = before.content == PromptContent::Empty && wait_for_prompt(&mut terminal, &mut marker);
    Ok(if has_returned { Interruption::PromptReturned } else { Interruption::Stopped })
}

fn is_in_insert_mode(screen: &PaneScreen) -> bool {
    let mut footer = screen.rows.iter().rev().take_while(|row| !row.text.starts_with('─'));
    footer.any(|row| row.text.trim_start().starts_with("-- INSERT"))
}

/// The record of the interrupt in the transcript. There is none if the agent had not replied yet.
struct Marker {
    records: Option<Records>,
    is_found: bool,
}

impl Marker {
    fn is_written(&mut self) -> bool {
        if let Some(records) = &mut self.records {
            // A transcript that cannot be read confirms nothing.
            let _ = records.read(u64::MAX, |event, _| {
                self.is_found |= matches!(event, Event::TurnEnded(Ending::Interrupted));
            });
        }
        self.is_found
    }
}

/// The registry stays busy while a subagent runs, or when the agent takes a message of its own queue.
fn wait_for_stop(to: &Contact, marker: &mut Marker) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while !marker.is_written() && !matches!(read_again(to)?.reported, Reported::Idle | Reported::Background) {
        ensure!(Instant::now() < deadline, "it got the key, and still reports that it is busy");
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

/// Returns whether the prompt came back into the input box. A message that was pasted before then would join it.
fn wait_for_prompt(terminal: &mut SessionPane<'_>, marker: &mut Marker) -> bool {
    let deadline = Instant::now() + TIMEOUT;
    while !marker.is_written() && Instant::now() < deadline {
        if matches!(terminal.prompt(), Ok(Ok(prompt)) if prompt.content != PromptContent::Empty) {
            return true;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    false
}
