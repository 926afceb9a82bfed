//! A dashboard whose engine the test steps, with no terminal, thread or timer.

use std::sync::Arc;

use chrono::{DateTime, FixedOffset, TimeDelta};
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ostler::config::Config;
use ostler::config::keys::Key;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Alert, Effect, Engine, Input, RunMode};
use ostler::system::clock;
use ostler::text::width::width;
use ostler::tui::app::{App, Data, Request};
use ostler::tui::backend::AnsiBackend;
use ratatui::backend::Backend;
use ratatui::buffer::Buffer;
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
    /// The inputs that the app has sent to the engine.
    pub sent_inputs: Vec<Input>,
    engine: Engine,
    selected: Option<ostler::domain::session::identity::SessionKey>,
}

impl TestDashboard {
    pub fn open(env: &TestEnv, columns: u16, rows: u16) -> Self {
        let mut dashboard = Self::unread(&env.config(), columns, rows);
        dashboard.refresh();
        dashboard
    }

    /// Creates a dashboard whose engine has not read anything yet.
    pub fn unread(config: &Config, columns: u16, rows: u16) -> Self {
        Self {
            app: App::new(config, Data::Real, clock::now().fixed_offset()),
            snapshot: Arc::default(),
            ahead: TimeDelta::zero(),
            size: (columns, rows),
            engine: Engine::new(config.engine.clone(), RunMode::Dashboard),
            escapes: Vec::new(),
            requests: Vec::new(),
            sent_inputs: Vec::new(),
            selected: None,
        }
    }

    pub fn now(&self) -> DateTime<FixedOffset> {
        (clock::now() + self.ahead).fixed_offset()
    }

    /// Steps the engine and applies its effects. Returns whether the engine has more to read.
    pub fn step(&mut self, input: Input) -> bool {
        let now = self.now().to_utc();
        self.app.set_time(self.now());
        let (mut behind, mut jobs) = (false, Vec::new());
        for effect in self.engine.step(input, now) {
            match effect {
                Effect::Publish(snapshot) => {
                    self.snapshot = Arc::clone(&snapshot);
                    self.app.show(snapshot);
                }
                Effect::Describe(detail) => self.app.describe(detail),
                Effect::Continue => behind = true,
                Effect::Instructions(news) => drop(self.app.on_instructions(news)),
                Effect::Found(findings) => self.app.take_findings(findings),
                Effect::Run(job) => jobs.push(job),
                Effect::Tell(outcome) => self.requests.extend(self.app.on_outcome(outcome)),
                Effect::Alert(Alert::Escape(escape)) => self.escapes.push(escape),
                Effect::Alert(_) | Effect::Watch(_) | Effect::Listen(_) | Effect::WakeAt(_) => {}
            }
        }
        jobs.into_iter().for_each(|job| behind = self.step(Input::Done(job())));
        self.forward_inputs();
        behind
    }

    pub fn forward_inputs(&mut self) {
        for input in self.app.take_inputs() {
            self.sent_inputs.push(input.clone());
            self.step(input);
        }
        let selected = self.app.selected().map(|session| session.key.clone());
        if selected != self.selected {
            self.selected.clone_from(&selected);
            self.step(Input::Select(selected));
        }
    }

    /// Steps the engine until it has read everything on disk.
    pub fn refresh(&mut self) -> &mut Self {
        let mut input = Input::Tick;
        while self.step(input) {
            input = Input::Continue;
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
        self.forward_inputs();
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

    pub fn point_at(&mut self, text: &str, kind: MouseEventKind) -> &mut Self {
        let screen = self.text();
        let place = |(row, line): (usize, &str)| Some((width(&line[..line.find(text)?]) as u16, row as u16));
        let (column, row) = screen.lines().enumerate().find_map(place).expect(&screen);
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
