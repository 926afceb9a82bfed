//! The dashboard. [`app::App`] holds the state and draws without I/O. This module connects it to the terminal.

pub mod app;
pub mod backend;
mod conversation;
mod detail;
mod dialog;
mod evidence;
pub mod external_programs;
mod frame;
mod history;
mod hosts;
mod inbox;
mod input;
mod instructions;
mod keys;
mod layer;
mod lifecycle;
mod live;
mod notice;
mod pages;
mod palette;
mod plan;
mod pull_requests;
mod read_before_approve;
mod refusals;
mod review;
mod search;
mod sessions;
mod steering;
pub mod syntax;
pub mod terminal;
mod verify;
mod widgets;
mod worktrees;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use crossterm::event::Event;
pub use pull_requests::page::lines as pull_request_lines;
use signal_hook::consts::SIGCONT;
use tokio::sync::mpsc::Receiver;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};

use crate::config::theme::Theme;
use crate::config::{Config, TerminalInfo};
use crate::engine::RunMode;
use crate::protocol::{Command, Update};
use crate::runtime::driver::Stopped;
use crate::runtime::{Client, Runtime};
use crate::system::{clock, log};
use crate::text::escape::visible;
use app::{App, Data, Request};
pub use evidence::view::lines as evidence_lines;
use external_programs::EditedCopy;
use input::{Keyboard, Signals};
pub use instructions::{plan_wording, wording};
pub use pages::usage;
pub use sessions::cells::state_word;
pub use sessions::cycle::lines as cycle_lines;
use terminal::Screen;
pub use verify::view::lines as verification_lines;
pub use widgets::symbols;

/// How often the times on screen are checked. The screen is redrawn only if one has changed.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);
/// How long the first frame waits for the first snapshot, to avoid flashing an empty screen.
const FIRST_SNAPSHOT_TIMEOUT: Duration = Duration::from_millis(100);

/// After this long, the terminal is taken to have stopped its output.
const STALL_TIMEOUT: Duration = Duration::from_millis(200);
const RESTORE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    /// The user asked to see the demo, or to leave it.
    Switch,
    Signal(i32),
}

/// What outlasts a switch between the real dashboard and the demo, so that no signal is missed between the two.
pub struct Tui {
    signals: Signals,
    runtime: Runtime,
    /// The real dashboard's theme, which the user may have changed since the config was read.
    theme: Option<Theme>,
}

impl Tui {
    pub fn new() -> Result<Self> {
        let runtime = Runtime::new()?;
        Ok(Self { signals: runtime.block_on(async { Signals::listen() })?, runtime, theme: None })
    }

    pub fn run(&mut self, config: &Config, data: Data) -> Result<Exit> {
        let Self { signals, runtime, theme } = self;
        let (_inside, screen) = (runtime.enter(), Screen::enter(config.ui.mouse)?);
        // crossterm listens for resizes only after its first call, so call it before the first frame.
        crossterm::event::poll(Duration::ZERO)?;
        let (engine, updates) = crate::hosts::start(runtime, config.engine.clone(), RunMode::Dashboard);
        let (mut app, here) = (App::new(config, data, clock::local_now()), &config.engine.terminal_info);
        app.ui.theme = theme.clone().unwrap_or(app.ui.theme);
        let (keyboard, unread) = (Keyboard::start(), Vec::new());
        let mut dashboard = Dashboard { app, screen, engine, updates, keyboard, unread, signals, here };
        let exit =
            log::catch_panic(|| runtime.block_on(dashboard.run())).unwrap_or_else(|reason| bail!(reason));
        dashboard.keep_unread_text();
        if data == Data::Real {
            *theme = Some(dashboard.app.ui.theme.clone());
        }
        let Dashboard { screen, engine, mut keyboard, .. } = dashboard;
        // Restoring the terminal blocks for as long as it takes no output.
        let restored = timeout(RESTORE_TIMEOUT, spawn_blocking(move || drop(screen)));
        let (Stopped { unstored, failure }, _) =
            runtime.block_on(async { tokio::join!(engine.stop(), restored) });
        for line in unstored.iter().flat_map(|text| text.lines()) {
            // The write fails if the terminal has closed, and then there is nowhere to report it.
            let _ = writeln!(io::stderr(), "{}", visible(line));
        }
        if !unstored.is_empty() && here.is_popup() && !matches!(exit, Ok(Exit::Signal(_))) {
            // A popup has no scrollback, so copy the text and wait before closing.
            let copied = external_programs::copy(here, &unstored.join("\n\n"));
            let _ = writeln!(io::stderr(), "ostler: {copied}.\nPress Enter to close.")
                .map(|()| runtime.block_on(keyboard.await_enter(signals)));
        }
        if matches!(exit, Ok(Exit::Switch)) {
            runtime.block_on(keyboard.stop());
        }
        failure.map_or(exit, |reason| bail!(reason))
    }
}

struct Dashboard<'a> {
    app: App,
    screen: Screen,
    engine: Client,
    updates: Receiver<Update>,
    keyboard: Keyboard,
    /// Events that arrived while the terminal took no output.
    unread: Vec<io::Result<Event>>,
    signals: &'a mut Signals,
    here: &'a TerminalInfo,
}

impl Dashboard<'_> {
    async fn run(&mut self) -> Result<Exit> {
        let mut highlighter = syntax::Worker::default();
        let mut clock = interval_at(Instant::now() + FIRST_SNAPSHOT_TIMEOUT, CLOCK_INTERVAL);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (mut events, mut updates) = (std::mem::take(&mut self.unread), Vec::new());
            tokio::select! {
                () = std::future::ready(()), if !events.is_empty() => {}
                Some(batch) = self.keyboard.next() => events.extend(batch),
                count = self.updates.recv_many(&mut updates, usize::MAX) => ensure!(count > 0, "the engine has stopped"),
                Some(colours) = highlighter.finished() => self.app.add_colours(colours),
                number = self.signals.next() => match number {
                    // The shell had the terminal while the process was stopped.
                    SIGCONT => self.screen.reenter(&mut self.app)?,
                    _ => return Ok(Exit::Signal(number)),
                },
                _ = clock.tick() => if terminal::is_gone() { return Ok(Exit::Quit) },
            }
            self.app.set_time(clock::local_now());
            for update in updates {
                let request = self.app.update(update);
                if let Some(exit) = self.carry_out(request).await? {
                    return Ok(exit);
                }
            }
            for event in events {
                let request = self.app.handle(event?);
                if let Some(exit) = self.carry_out(request).await? {
                    return Ok(exit);
                }
            }
            if let Some(exit) = self.draw().await? {
                return Ok(exit);
            }
            // Drawing records which diff the user has seen.
            self.send_commands();
            highlighter.start(self.app.uncoloured());
        }
    }

    /// Keys wait until the frame is written, because they must not act on what is not shown. Only quitting and
    /// typing into a stored field do not wait.
    async fn draw(&mut self) -> Result<Option<Exit>> {
        let written = self.screen.draw(&mut self.app);
        let stalled = async {
            sleep(STALL_TIMEOUT).await;
            while self.app.is_passing() || !self.unread.iter().flatten().any(keys::is_interrupt) {
                tokio::select! {
                    Some(batch) = self.keyboard.next() => self.unread.extend(batch),
                    number = self.signals.next() => if number != SIGCONT { return Exit::Signal(number) },
                }
                self.keep_unread_text();
            }
            Exit::Quit
        };
        tokio::select! {
            drawn = written => drawn.map(|()| None),
            exit = stalled => Ok(Some(exit)),
        }
    }

    /// Stores the text at the start of the unread events. The events after it stay unread.
    fn keep_unread_text(&mut self) {
        if self.app.is_writing() {
            let is_text = |event: &&io::Result<Event>| event.as_ref().is_ok_and(keys::is_text);
            let count = self.unread.iter().take_while(is_text).count();
            self.unread.drain(..count).flatten().for_each(|event| drop(self.app.handle(event)));
        }
        self.send_commands();
    }

    fn send_commands(&mut self) {
        self.app.take_commands().into_iter().for_each(|command| self.engine.send(command));
    }

    async fn carry_out(&mut self, request: Option<Request>) -> Result<Option<Exit>> {
        let request = self.app.keep_host_paths_out(request);
        self.send_commands();
        let Some(request) = request else { return Ok(None) };
        let here = self.here.clone();
        match request {
            Request::Exit(exit) => return Ok(Some(exit)),
            Request::Redraw => self.screen.reenter(&mut self.app)?,
            Request::Suspend => self.screen.suspend(&mut self.app)?,
            Request::Emit(escape) => self.screen.emit(&escape),
            Request::Edit(text) => {
                let edited = self.lend_terminal(move || external_programs::edit_text(&here, &text)).await?;
                edited.iter().for_each(|text| self.app.edited(text));
            }
            Request::EditCopy { text, line, is_markdown } => {
                let edit = move || external_programs::edit_copy(&here, &text, Some(line), is_markdown);
                match self.lend_terminal(edit).await? {
                    Some(EditedCopy { text, failure: None }) => self.app.copy_edited(&text),
                    Some(EditedCopy { text, failure: Some(failure) }) => {
                        self.app.copy_failed(&text, &failure)
                    }
                    None => {}
                }
            }
            Request::EditFile { path, line } => {
                self.lend_terminal(move || external_programs::edit_file(&here, &path, Some(line))).await?;
                self.engine.send(Command::Refresh);
            }
            Request::SaveTheme { file, name } => {
                self.app.theme_saved(spawn_blocking(move || palette::themes::save(&file, &name)).await?);
            }
            Request::Attach(program) => {
                self.lend_terminal(move || external_programs::run(&program)).await?;
            }
            Request::Copy { what, text } => {
                match spawn_blocking(move || external_programs::try_to_copy(&here, &text)).await? {
                    Some(place) => self.app.notify(&format!("Copied {what}. It is {place}")),
                    None => self.app.show_error(&format!("there is no clipboard to copy {what} to")),
                }
            }
            Request::CopyUndelivered { reason, text } => {
                let copied = spawn_blocking(move || external_programs::copy(&here, &text)).await?;
                self.app.show_error(&format!("{reason}; {copied}"));
            }
        }
        self.send_commands();
        Ok(None)
    }

    /// Lets another program use the terminal, and shows its error if it fails. The engine goes on meanwhile.
    async fn lend_terminal<T: Send + 'static>(
        &mut self,
        run: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        self.engine.send(Command::Away(true));
        self.keyboard.stop().await;
        terminal::restore();
        let result = spawn_blocking(run).await?;
        self.engine.send(Command::Away(false));
        // If the terminal has closed, the result is still needed. The loop's periodic check then quits.
        self.screen
            .reenter(&mut self.app)
            .or_else(|error| if terminal::is_gone() { Ok(()) } else { Err(error) })?;
        self.keyboard = Keyboard::start();
        self.app.set_time(clock::local_now());
        Ok(result.inspect_err(|error| self.app.show_error(&format!("{error:#}"))).ok())
    }
}
