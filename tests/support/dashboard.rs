//! A dashboard on the real driver, with no terminal, watcher or timer, so that the test decides when files are read.

use std::sync::Arc;

use chrono::{DateTime, FixedOffset, TimeDelta};
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ostler::config::Config;
use ostler::config::keys::Key;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Input, RunMode};
use ostler::protocol::{self, Command, RequestId, Update};
use ostler::runtime::Runtime;
use ostler::runtime::driver::{Driver, Wakeups};
use ostler::system::clock;
use ostler::text::width::width;
use ostler::tui::app::{App, Data, Request};
use ostler::tui::backend::AnsiBackend;
use ostler::tui::syntax::Grammars;
use ratatui::backend::Backend;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

use super::test_env::TestEnv;

pub struct TestDashboard {
    pub app: App,
    pub snapshot: Arc<Snapshot>,
    /// How far the engine's clock is ahead of the real one.
    pub ahead: TimeDelta,
    pub size: (u16, u16),
    pub escapes: Vec<String>,
    /// The requests that the app has sent to the terminal in response to outcomes.
    pub requests: Vec<Request>,
    /// The commands that the app has sent to the engine.
    pub sent_commands: Vec<Command>,
    pub driver: Driver,
    pub runtime: Runtime,
}

impl TestDashboard {
    pub fn open(env: &TestEnv, columns: u16, rows: u16) -> Self {
        let mut dashboard = Self::unread(&env.config(), columns, rows);
        dashboard.refresh();
        dashboard
    }

    /// Creates a dashboard whose engine has not read anything yet.
    pub fn unread(config: &Config, columns: u16, rows: u16) -> Self {
        let (mut driver, fixed) =
            (Driver::new(config.engine.clone(), RunMode::Dashboard, Wakeups::Nothing), clock::fixed());
        driver.set_job_runner(Arc::new(move |job| {
            fixed.into_iter().for_each(clock::fix_on_this_thread);
            job.run()
        }));
        Self {
            app: App::new(config, Data::Real, clock::now().fixed_offset()),
            snapshot: Arc::default(),
            ahead: TimeDelta::zero(),
            size: (columns, rows),
            driver,
            runtime: Runtime::new().unwrap(),
            escapes: Vec::new(),
            requests: Vec::new(),
            sent_commands: Vec::new(),
        }
    }

    pub fn now(&self) -> DateTime<FixedOffset> {
        (clock::now() + self.ahead).fixed_offset()
    }

    /// Sends an input and waits for all that it causes. Returns whether the engine has more to read.
    pub fn step(&mut self, input: Input) -> bool {
        self.driver.send(input);
        self.settle();
        self.driver.is_behind
    }

    pub fn command(&mut self, command: Command) {
        self.step(request(command));
    }

    /// Runs the driver until it has nothing left to do. Every message passes through its serialised form.
    pub fn settle(&mut self) {
        let (ahead, fixed) = (self.ahead, clock::fixed());
        self.driver.set_step_runner(Arc::new(move |engine, input| {
            fixed.into_iter().for_each(clock::fix_on_this_thread);
            engine.step(input, clock::now() + ahead)
        }));
        self.app.set_time(self.now());
        loop {
            for command in self.app.take_commands() {
                self.driver.send(request(round_trip(&command)));
                self.sent_commands.push(command);
            }
            if !self.driver.is_busy() {
                return assert!(self.driver.is_working(), "the engine has panicked");
            }
            for update in self.runtime.block_on(self.driver.turn()) {
                if let Update::Snapshot(snapshot) = &update {
                    self.snapshot = Arc::clone(snapshot);
                }
                match self.app.update(round_trip(&update)) {
                    Some(Request::Emit(escape)) => self.escapes.push(escape),
                    other => self.requests.extend(other),
                }
            }
        }
    }

    /// Steps the engine until it has read everything on disk.
    pub fn refresh(&mut self) -> &mut Self {
        let mut is_behind = self.step(Input::Tick);
        while is_behind {
            is_behind = self.step(Input::Continue);
        }
        self
    }

    pub fn later(&mut self, seconds: i64) -> &mut Self {
        self.ahead += TimeDelta::seconds(seconds);
        self.refresh()
    }

    pub fn event(&mut self, event: Event) -> Option<Request> {
        self.buffer();
        let request = self.app.handle(event);
        self.settle();
        request
    }

    /// Presses keys, given as names separated by spaces.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.event(Event::Key(Key::parse(key).unwrap().event()));
        }
        self
    }

    pub fn type_in(&mut self, text: &str) -> &mut Self {
        for character in text.chars() {
            self.event(Event::Key(Key::parse(&character.to_string()).unwrap().event()));
        }
        self
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        self.point_at(text, MouseEventKind::Down(MouseButton::Left))
    }

    /// The column and row at which `text` first appears.
    fn position_of(&mut self, text: &str) -> (u16, u16) {
        let screen = self.text();
        let place = |(row, line): (usize, &str)| Some((width(&line[..line.find(text)?]) as u16, row as u16));
        screen.lines().enumerate().find_map(place).expect(&screen)
    }

    pub fn cell_at(&mut self, text: &str) -> Cell {
        self.buffer()[self.position_of(text)].clone()
    }

    /// Gives the code on screen its syntax colours. Until then it is plain.
    pub fn add_colours(&mut self) -> &mut Self {
        let (grammars, _) = (Grammars::load(), self.buffer());
        self.app.add_colours(self.app.uncoloured().iter().map(|snippet| grammars.colours(snippet)).collect());
        self
    }

    pub fn point_at(&mut self, text: &str, kind: MouseEventKind) -> &mut Self {
        let (column, row) = self.position_of(text);
        self.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.app.draw(&mut buffer);
        buffer
    }

    /// Returns the screen's text as a terminal would show it.
    pub fn text(&mut self) -> String {
        let (buffer, mut backend) = (self.buffer(), AnsiBackend::default());
        backend.draw(Buffer::empty(buffer.area).diff_iter(&buffer)).unwrap();
        let mut terminal = super::pty::terminal(self.size.0, self.size.1);
        terminal.process(&backend.escapes);
        let rows = terminal.screen().rows(0, self.size.0);
        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// Returns the screen's text without the borders and the scroll bar at its sides.
    pub fn inside(&mut self) -> String {
        let strip =
            |row: &str| row.strip_prefix('│').unwrap_or(row).trim_end_matches(['│', '┃', ' ']).to_owned();
        self.text().lines().map(|row| strip(row) + "\n").collect()
    }

    /// Clicks a tab of the detail pane. A column of the list may have the same name.
    pub fn open_view(&mut self, name: &str) -> &mut Self {
        let screen = self.text();
        let tabs = screen.lines().find(|line| line.contains("Timeline")).expect(&screen);
        let row = screen.lines().position(|line| line == tabs).unwrap() as u16;
        let column = width(&tabs[..tabs.rfind(name).expect(tabs)]) as u16;
        let kind = MouseEventKind::Down(MouseButton::Left);
        self.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self
    }

    /// Refreshes until the text is on screen. Use this when another process causes the change.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        super::until_shown(text, || self.refresh().text());
        self
    }

    pub fn selected(&self) -> &str {
        &self.app.selected().unwrap().name
    }

    pub fn names(&self) -> Vec<&str> {
        self.snapshot.sessions.iter().map(|session| session.name.as_str()).collect()
    }

    pub fn state(&self) -> &'static str {
        self.snapshot.sessions[0].status.state.name()
    }
}

pub fn request(command: Command) -> Input {
    protocol::Request { id: RequestId(1), command }.into()
}

fn round_trip<T: serde::Serialize + serde::de::DeserializeOwned>(message: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(message).unwrap()).unwrap()
}
