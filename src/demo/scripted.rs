//! How the demo's sessions go on after the start: they take messages, wait for permissions, or keep working.

use std::io::Result;
use std::path::Path;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::DemoHome;
use super::replies::{self, OpenDialog, UserAnswer};
use crate::agents::{claude, codex};
use crate::domain::session::queue::DEMO_INTERRUPT;
use crate::system::clock;

pub const ACKNOWLEDGEMENT: &str = "I have your message. A real agent would now act on it.";

/// After this many steps, a usage limit stops a busy session for two minutes.
const STEPS_TO_USAGE_LIMIT: usize = 40;

/// A live session of the demo. A plain fake session of any agent is one that only acknowledges messages.
pub trait Scripted: Send {
    /// Reacts to the user's answers and messages.
    fn listen(&mut self, mailboxes: &Path) -> Result<()>;

    /// Takes the next step of the work.
    fn advance(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Scripted for claude::fake::FakeSession {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        replies::collect(mailboxes, self.id())?.iter().try_for_each(|text| {
            self.ago = TimeDelta::zero();
            if text == DEMO_INTERRUPT {
                return interrupt(self);
            }
            self.prompt(text)?;
            self.finish(ACKNOWLEDGEMENT)
        })
    }
}

/// Writes what Claude Code records when the user presses Esc.
pub fn interrupt(session: &mut claude::fake::FakeSession) -> Result<()> {
    let message = json!({"role": "user", "content": "[Request interrupted by user]"});
    session.append(json!({"type": "user", "message": message}))?;
    session.status("idle")
}

impl Scripted for codex::fake::FakeSession {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        replies::collect(mailboxes, &self.id)?.iter().try_for_each(|text| {
            self.ago = TimeDelta::zero();
            if text == DEMO_INTERRUPT {
                return self.append("event_msg", json!({"type": "turn_aborted"}));
            }
            self.prompt(text)?;
            self.finish(ACKNOWLEDGEMENT)
        })
    }
}

/// A session that runs commands which change nothing, one after another and without end.
pub struct Busy {
    session: claude::fake::FakeSession,
    commands: &'static [&'static str],
    /// The id of the running call.
    call: String,
    step_count: usize,
    /// An interrupt or a usage limit stops the commands, and the next message starts them again.
    is_stopped: bool,
}

impl Busy {
    pub fn begin(mut session: claude::fake::FakeSession, commands: &'static [&'static str]) -> Result<Self> {
        session.ago = TimeDelta::zero();
        let call = session.call("Bash", json!({"command": commands[0]}))?;
        Ok(Self { session, commands, call, step_count: 0, is_stopped: false })
    }
}

impl Scripted for Busy {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        replies::collect(mailboxes, self.session.id())?.iter().try_for_each(|text| {
            self.is_stopped = text == DEMO_INTERRUPT;
            if self.is_stopped {
                return interrupt(&mut self.session);
            }
            self.session.prompt(text)?;
            self.session.say(ACKNOWLEDGEMENT)
        })
    }

    fn advance(&mut self) -> Result<()> {
        if self.is_stopped {
            return Ok(());
        }
        self.step_count += 1;
        self.session.result(&self.call, "Done.", Value::Null)?;
        if self.step_count == STEPS_TO_USAGE_LIMIT {
            self.is_stopped = true;
            let reset = clock::local_now() + TimeDelta::minutes(2);
            return self
                .session
                .fail(&format!("You've hit your limit · resets {}", reset.format("%-I:%M%P")));
        }
        let command = self.commands[self.step_count % self.commands.len()];
        self.call = self.session.call("Bash", json!({"command": command}))?;
        Ok(())
    }
}

/// A session that asks for permission to run each of its commands in turn, and stops at the first refusal.
pub struct Asking {
    session: claude::fake::FakeSession,
    dialog: OpenDialog,
    later_commands: std::slice::Iter<'static, &'static str>,
    last_message: &'static str,
}

impl Asking {
    pub fn begin(
        home: &DemoHome,
        mut session: claude::fake::FakeSession,
        commands: &'static [&'static str],
        last_message: &'static str,
    ) -> Result<Self> {
        let dialog = OpenDialog::to_run(&mut session, &home.0.state_folder(), commands[0])?;
        Ok(Self { session, dialog, later_commands: commands[1..].iter(), last_message })
    }
}

impl Scripted for Asking {
    fn listen(&mut self, mailboxes: &Path) -> Result<()> {
        match self.dialog.listen(&mut self.session)? {
            Some(UserAnswer::Yes) => match self.later_commands.next() {
                Some(command) => {
                    self.dialog = OpenDialog::to_run(&mut self.session, self.dialog.state_folder(), command)?;
                }
                None => self.session.finish(self.last_message)?,
            },
            Some(UserAnswer::No) => self.session.finish("I have not run it, and have stopped there.")?,
            None => {}
        }
        self.session.listen(mailboxes)
    }
}
