//! The job that passes the user's keys to a session. Before each key it checks that only the agent would read it.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::capture::ensure_running;
use crate::agents::{Contact, vendor};
use crate::domain::identity::Agent;
use crate::engine::Context;
use crate::protocol::live::Keystroke;
use crate::system::{cancel, process};
use crate::terminals::{self, Pane};

/// Enter, Ctrl+C and Ctrl+D can end an agent, which then needs a moment to give up its terminal.
const ENDING_KEYS: [&str; 3] = ["\r", "\x03", "\x04"];
const ENDING_DELAY: Duration = Duration::from_millis(250);
/// Bytes that follow an Esc sooner than this would be read as part of one key with it.
const ESCAPE_DELAY: Duration = Duration::from_millis(100);

pub struct Passing {
    pub(super) agent: Agent,
    pub(super) to: Contact,
    pub(super) keys: Vec<Keystroke>,
}

impl Passing {
    pub(in crate::engine) fn run(&self, cx: &Context) -> Result<()> {
        let _keyboard = cx.lock_keyboard()?;
        let pid = vendor(self.agent).terminal_process(&self.to)?;
        let pane = terminals::pane_of(pid)?;
        pane.ensure_takes_keys()?;
        self.keys.iter().try_for_each(|keystroke| pass(&*pane, pid, keystroke))
    }
}

fn pass(pane: &dyn Pane, pid: u32, keystroke: &Keystroke) -> Result<()> {
    ensure!(!cancel::is_requested(), "the terminal took too long");
    let device = pane.device()?;
    ensure_running(pid)?;
    ensure!(process::has_keyboard(pid), "another program has the keyboard in its pane");
    ensure!(terminals::is_raw(&device)?, "the agent is not reading its keyboard");
    match keystroke {
        Keystroke::Paste(text) => {
            pane.paste(&text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), ""), "")
        }
        Keystroke::Key(key) => {
            pane.press(key)?;
            match key.as_str() {
                "\x1b" => std::thread::sleep(ESCAPE_DELAY),
                key if ENDING_KEYS.contains(&key) => std::thread::sleep(ENDING_DELAY),
                _ => {}
            }
            Ok(())
        }
    }
}
