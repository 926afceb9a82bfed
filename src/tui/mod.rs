//! The dashboard. [`app::App`] holds the state and draws without I/O. This module connects it to the terminal.

pub mod app;
pub mod backend;
mod dialog;
mod evidence;
mod history;
mod inbox;
mod input;
mod instructions;
mod keys;
mod layer;
mod layout;
mod lifecycle;
pub mod outside;
mod pages;
mod pane;
mod plan;
mod sessions;
pub mod terminal;
mod unread;
mod view;
mod widgets;

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::Config;
use crate::domain::command::Program;
use crate::engine::driver::{Driver, Update};
use crate::engine::{Alert, Input, RunMode};
use crate::system::clock;
use crate::text::escape::visible;
use app::{App, Data, Request};
pub use evidence::view::lines as evidence_lines;
use input::{Keyboard, Message, Signal, Signals};
pub use instructions::wording;
pub use pages::usage;
pub use sessions::cycle::lines as cycle_lines;
use terminal::Screen;
pub use widgets::symbols;

/// How often the times on screen are checked. The screen is redrawn only if one has changed.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);
/// How long the first frame waits for the first snapshot, to avoid flashing an empty screen.
const FIRST_SNAPSHOT_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    /// The user asked to see the demo, or to leave it.
    Switch,
    Signal(i32),
}

pub fn run(config: &Config, data: Data) -> Result<Exit> {
    let (messages, queue) = mpsc::channel();
    let _signals = Signals::forward(messages.clone())?;
    let screen = Screen::enter(config.ui.mouse)?;
    let updates = messages.clone();
    let driver = Driver::start(config.engine.clone(), RunMode::Dashboard, move |update| {
        drop(updates.send(Message::Engine(update)))
    });
    let app = App::new(config, data, clock::local_now());
    let mut dashboard =
        Dashboard { app, screen, driver, keyboard: Keyboard::forward(messages), config, to_attach: None };
    let exit = dashboard.run(&queue);
    let Dashboard { screen, mut driver, keyboard, .. } = dashboard;
    drop(screen);
    let unstored = driver.stop();
    for line in unstored.iter().flat_map(|text| text.lines()) {
        // The write fails if the terminal has closed, and then there is nowhere to report it.
        let _ = writeln!(io::stderr(), "{}", visible(line));
    }
    let here = &config.engine.terminal_info;
    if !unstored.is_empty() && here.is_popup() && !matches!(exit, Ok(Exit::Signal(_))) {
        // A tmux popup has no scrollback, so copy the text and wait before closing.
        let copied = outside::copy(here, &unstored.join("\n\n"));
        let _ = writeln!(io::stderr(), "ostler: {copied}.\nPress Enter to close.")
            .map(|()| keyboard.await_enter(&queue));
    }
    exit
}

struct Dashboard<'a> {
    app: App,
    screen: Screen,
    driver: Driver,
    keyboard: Keyboard,
    config: &'a Config,
    /// A program to run once the keyboard thread has stopped reading the terminal.
    to_attach: Option<Program>,
}

impl Dashboard<'_> {
    fn run(&mut self, queue: &mpsc::Receiver<Message>) -> Result<Exit> {
        let mut selected = None;
        let mut next_clock = Instant::now() + FIRST_SNAPSHOT_TIMEOUT;
        loop {
            let first = queue.recv_timeout(next_clock.saturating_duration_since(Instant::now()));
            if Instant::now() >= next_clock {
                next_clock = Instant::now() + CLOCK_INTERVAL;
                if terminal::is_gone() {
                    return Ok(Exit::Quit);
                }
            }
            for message in first.into_iter().chain(queue.try_iter()) {
                self.app.set_time(clock::local_now());
                let exit = self.take(message);
                self.send_inputs();
                if let Some(exit) = exit? {
                    return Ok(exit);
                }
            }
            let Dashboard { app, screen, driver, .. } = self;
            app.set_time(clock::local_now());
            if app.selected().map(|session| &session.key) != selected.as_ref() {
                selected = app.selected().map(|session| session.key.clone());
                driver.select(selected.clone());
            }
            if app.needs_drawing() {
                screen.draw(app)?;
            }
        }
    }

    fn take(&mut self, message: Message) -> Result<Option<Exit>> {
        match message {
            Message::Engine(Update::Snapshot(snapshot)) => self.app.show(snapshot),
            Message::Engine(Update::Instructions(news)) => drop(self.app.on_instructions(news)),
            Message::Engine(Update::Found(findings)) => self.app.take_findings(findings),
            Message::Engine(Update::Detail(detail)) => self.app.describe(detail),
            Message::Engine(Update::Alert(Alert::Escape(escape))) => self.screen.emit(&escape),
            Message::Engine(Update::Alert(Alert::Line { .. })) => {}
            Message::Engine(Update::Outcome(outcome)) => {
                let request = self.app.on_outcome(outcome);
                return self.serve(request);
            }
            Message::Signal(Signal::End(number)) => return Ok(Some(Exit::Signal(number))),
            Message::Signal(Signal::Continued) => self.screen.reenter(&mut self.app)?,
            Message::Terminal(events) => {
                for event in events? {
                    let request = self.app.handle(event);
                    if let Some(exit) = self.serve(request)? {
                        return Ok(Some(exit));
                    }
                }
                if let Some(program) = self.to_attach.take() {
                    self.with_terminal_released(|| outside::run(&program), |_, ()| {})?;
                }
                self.keyboard.read_on();
            }
        }
        Ok(None)
    }

    fn send_inputs(&mut self) {
        self.app.take_inputs().into_iter().for_each(|input| self.driver.send(input));
    }

    fn serve(&mut self, request: Option<Request>) -> Result<Option<Exit>> {
        let here = &self.config.engine.terminal_info;
        match request {
            None => {}
            Some(Request::Exit(exit)) => return Ok(Some(exit)),
            Some(Request::Redraw) => self.screen.reenter(&mut self.app)?,
            Some(Request::Suspend) => self.screen.suspend(&mut self.app)?,
            Some(Request::Edit(text)) => self
                .with_terminal_released(|| outside::edit_text(here, &text), |app, text| app.edited(&text))?,
            Some(Request::EditFile { path, line }) => {
                self.with_terminal_released(|| outside::edit_file(here, &path, Some(line)), |_, ()| {})?;
                self.driver.send(Input::Tick);
            }
            Some(Request::Copy { reason, text }) => {
                self.app.show_error(&format!("{reason}; {}", outside::copy(here, &text)))
            }
            Some(Request::Attach(program)) => {
                self.to_attach = Some(program);
                self.keyboard.interrupt()?;
            }
        }
        Ok(None)
    }

    fn with_terminal_released<T>(
        &mut self,
        borrower: impl FnOnce() -> Result<T>,
        then: impl FnOnce(&mut App, T),
    ) -> Result<()> {
        self.send_inputs();
        self.driver.send(Input::Away(true));
        let result = self.screen.with_terminal_released(borrower);
        self.driver.send(Input::Away(false));
        match result {
            Ok(result) => then(&mut self.app, result),
            Err(error) => self.app.show_error(&format!("{error:#}")),
        }
        self.screen.reenter(&mut self.app)
    }
}
