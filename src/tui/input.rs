//! Forwards terminal events and signals to the main thread as messages.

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
    /// The process resumed after being stopped. The shell had the terminal in between.
    Continued,
}

/// Reads terminal events on a thread, one batch at a time.
///
/// After each batch the thread waits for `read_on`, so a key can hand the terminal to another program.
pub struct Keyboard(Sender<()>);

impl Keyboard {
    pub fn forward(messages: Sender<Message>) -> Self {
        // crossterm listens for resizes only after its first call, so call it now to avoid missing one.
        let _ = event::poll(Duration::ZERO);
        let (go, resume_reading) = mpsc::channel();
        thread::spawn(move || {
            while messages.send(Message::Terminal(burst())).is_ok() && resume_reading.recv().is_ok() {}
        });
        Self(go)
    }

    /// Makes the thread send a batch now and then wait. crossterm reports the signal as a resize event.
    pub fn interrupt(&self) -> io::Result<()> {
        signal_hook::low_level::raise(SIGWINCH)
    }

    pub fn read_on(&self) {
        // The send cannot fail: the thread waits for it, and runs until this `Keyboard` is dropped.
        let _ = self.0.send(());
    }

    /// Blocks until the user presses Enter, the terminal closes, or a termination signal arrives.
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
