//! Keys and signals, brought to the main thread as messages.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Handle;

use super::{CLOCK_INTERVAL, terminal};
use crate::engine::driver::Update;

pub enum Message {
    Terminal(io::Result<Vec<Event>>),
    Signal(Signal),
    Engine(Update),
}

pub enum Signal {
    End(i32),
    /// After a stop, during which the shell had the terminal.
    Continued,
}

/// Reads the terminal one burst at a time.
///
/// Until told to read on, it leaves the terminal alone, so a key can hand that to another program.
pub struct Keyboard(Sender<()>);

impl Keyboard {
    pub fn forward(messages: Sender<Message>) -> Self {
        // crossterm listens for resizes from its first call on, and one that came before that would be lost.
        let _ = event::poll(Duration::ZERO);
        let (go, leave_to_read) = mpsc::channel();
        thread::spawn(move || {
            while messages.send(Message::Terminal(burst())).is_ok() && leave_to_read.recv().is_ok() {}
        });
        Self(go)
    }

    /// Makes the thread report a burst now, after which it waits. crossterm takes the signal for a resize.
    pub fn interrupt(&self) -> io::Result<()> {
        signal_hook::low_level::raise(SIGWINCH)
    }

    pub fn read_on(&self) {
        // The thread is waiting for this, and ends only when we are dropped.
        let _ = self.0.send(());
    }

    /// Or the end of the terminal, or a signal to leave.
    pub fn await_enter(&self, queue: &Receiver<Message>) {
        let is_enter = |event: &Event| event.as_key_event().is_some_and(|key| key.code == KeyCode::Enter);
        self.read_on();
        while !terminal::is_gone() {
            match queue.recv_timeout(CLOCK_INTERVAL) {
                Ok(Message::Terminal(Ok(events))) if !events.iter().any(is_enter) => self.read_on(),
                Ok(Message::Terminal(_) | Message::Signal(Signal::End(_))) => return,
                _ => {}
            }
        }
    }
}

fn burst() -> io::Result<Vec<Event>> {
    let mut events = vec![event::read()?];
    while event::poll(Duration::ZERO)? {
        events.push(event::read()?);
    }
    Ok(events)
}

pub struct Signals(Handle);

impl Signals {
    pub fn forward(messages: Sender<Message>) -> io::Result<Self> {
        let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCONT])?;
        let handle = signals.handle();
        let meaning = |number| if number == SIGCONT { Signal::Continued } else { Signal::End(number) };
        thread::spawn(move || {
            signals.forever().try_for_each(|number| messages.send(Message::Signal(meaning(number))).ok())
        });
        Ok(Self(handle))
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.0.close();
    }
}
