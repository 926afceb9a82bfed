//! Runs the steps of a simulation and checks the rules after each.

use std::fs;

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ostler::config::Config;
use ostler::config::keys::Key;
use ostler::store::{Folder, Store};

use super::actor::{ACTORS, Actor};
use super::coverage::Coverage;
use super::files::Files;
use super::rules::{self, Observed};
use super::steps::Step;
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;

const INSTRUCTIONS: &str = "# Rules\n\n## One\n\n- First.\n- Second.\n\n## Two\n\nSee @gone.md.\n";

pub struct Walk<'a> {
    actors: [Option<Actor>; ACTORS],
    actors_started: usize,
    dashboard: TestDashboard,
    screen: String,
    config: Config,
    store: Store,
    observed: Observed,
    files: Files,
    coverage: &'a mut Coverage,
    env: TestEnv,
}

impl<'a> Walk<'a> {
    pub fn new(coverage: &'a mut Coverage) -> Self {
        let env = TestEnv::new();
        env.configure("[projects.\"~/src/app1\"]\noff_limits = ['code.rs']");
        let files = Files::new(env.write(".claude/CLAUDE.md", INSTRUCTIONS));
        env.repository("app2");
        env.write(".codex/AGENTS.md", "# Rules\n\n- Only for Codex.\n");
        env.write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships.\n---\n\nTag it.\n");
        let mut config = env.config();
        // With mailboxes configured, the engine neither starts nor stops processes.
        (config.engine.mailboxes, config.engine.system_root) = (Some(env.folder("mail")), env.home.clone());
        let (store, dashboard) = (
            Store::open(&Folder(config.engine.state.clone())).unwrap(),
            TestDashboard::unread(&config, 80, 24),
        );
        Self {
            actors: Default::default(),
            actors_started: 0,
            dashboard,
            screen: String::new(),
            config,
            store,
            observed: Observed::default(),
            files,
            coverage,
            env,
        }
    }

    pub fn take(mut self, steps: &[Step]) {
        for step in steps {
            self.step(step);
            self.settle();
            self.coverage.steps += 1;
        }
        self.actors.iter().flatten().for_each(|actor| self.coverage.read(actor));
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Agent(number, action) => {
                let place = &mut self.actors[number];
                place.take_if(|actor| actor.is_dead).iter().for_each(|actor| self.coverage.read(actor));
                self.actors_started += usize::from(place.is_none());
                place
                    .get_or_insert_with(|| {
                        Actor::start(&self.env, number, self.actors_started, self.dashboard.ahead)
                    })
                    .perform(action);
                // A dashboard reads the files again within a minute even if it gets no event.
                if action == "has its code edited by the user" {
                    self.step(&Step::Clock(70));
                }
            }
            Step::Act(action) => {
                let key = self.config.keymap.keys(action).next().unwrap().event();
                self.press(key)
            }
            Step::Keys(names) => names.split(' ').for_each(|name| match name {
                "pause" => self.step(&Step::Clock(1)),
                _ => self.press(Key::parse(name).unwrap().event()),
            }),
            Step::Paste(text) => drop(self.by_user(Event::Paste(text.to_owned()))),
            Step::Point(across, down, wheel) => {
                let kind = [
                    MouseEventKind::ScrollUp,
                    MouseEventKind::Down(MouseButton::Left),
                    MouseEventKind::ScrollDown,
                ][(wheel + 1) as usize];
                self.by_user(Event::Mouse(MouseEvent {
                    kind,
                    column: self.dashboard.size.0 * across / 100,
                    row: self.dashboard.size.1 * down / 100,
                    modifiers: KeyModifiers::NONE,
                }));
            }
            Step::Resize(columns, rows) => self.dashboard.size = (columns, rows),
            Step::Clock(seconds) => {
                self.dashboard.ahead += chrono::TimeDelta::seconds(seconds);
                self.actors.iter_mut().flatten().for_each(|actor| actor.session.ago = -self.dashboard.ahead);
                self.dashboard.app.set_time(self.dashboard.now());
            }
            Step::Stop(number, seed) => {
                if let Some(actor) = self.actors[number].as_mut().filter(|actor| actor.is_unblocked()) {
                    rules::check_stop(actor, &self.env, seed);
                }
            }
            Step::AddRule => self.files.add_rule(),
            Step::Race => self.observed.last_answer.take().into_iter().for_each(|answer| self.race(answer)),
            Step::Restart => {
                let (ahead, (columns, rows)) = (self.dashboard.ahead, self.dashboard.size);
                self.dashboard = TestDashboard::unread(&self.config, columns, rows);
                self.dashboard.ahead = ahead;
            }
        }
    }

    /// Sends an answer again. It counts as a new answer by the user if the first was refused or is out of date.
    fn race(&mut self, answer: ostler::protocol::Command) {
        let ostler::protocol::Command::Answer { shown, .. } = &answer else { return };
        let was_taken = self
            .store
            .answers(&shown.session.stored())
            .unwrap()
            .iter()
            .any(|given| given.reference == shown.reference);
        let is_open =
            self.dashboard.snapshot.decision(&shown.id).is_some_and(|open| open.why_unanswerable().is_none());
        if !was_taken || is_open {
            self.observed.note(&answer, true);
        }
        self.dashboard.command(answer);
    }

    fn press(&mut self, key: KeyEvent) {
        let (before, scope) = (self.screen.clone(), self.dashboard.app.screen());
        let is_text = self.dashboard.app.takes_text();
        let has_asked = self.by_user(Event::Key(key));
        if !is_text && (has_asked || (self.screen != before && !self.dashboard.app.shows_hint())) {
            self.coverage.pressed(&self.config.keymap, key, scope);
        }
    }

    /// Handles a user event. Returns whether the app sent a request to the terminal or the engine.
    fn by_user(&mut self, event: Event) -> bool {
        let request = self.dashboard.app.handle(event);
        self.dashboard.settle();
        let has_asked = request.is_some() || !self.dashboard.sent_commands.is_empty();
        self.record_inputs(true);
        self.draw();
        has_asked
    }

    fn record_inputs(&mut self, is_by_user: bool) {
        let sent_commands = std::mem::take(&mut self.dashboard.sent_commands);
        sent_commands.iter().for_each(|order| self.observed.note(order, is_by_user));
        self.files.check(&sent_commands, &self.store, self.coverage);
    }

    fn draw(&mut self) {
        let buffer = self.dashboard.buffer();
        let row = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).chain(["\n"]).collect::<String>()
        };
        self.screen = buffer.content.chunks(usize::from(self.dashboard.size.0).max(1)).map(row).collect();
        self.observed.saw(&self.screen);
        self.coverage.saw(&self.screen, self.dashboard.app.selected());
    }

    fn settle(&mut self) {
        for actor in self.actors.iter_mut().flatten() {
            if let Some((call, token, reply)) = actor.poll_hook() {
                self.observed.hook_replied(actor.session.id(), &call, &token, &reply);
                self.coverage.answers += 1;
            }
            actor
                .hook_outputs
                .drain(..)
                .for_each(|printed| self.observed.hook_printed(actor.session.id(), &printed));
            for id in
                [Some(actor.session.id().to_owned()), actor.codex.as_ref().map(|codex| codex.id.clone())]
                    .into_iter()
                    .flatten()
            {
                let mailbox = self.env.home.join("src/mail").join(&id);
                for line in fs::read_to_string(&mailbox)
                    .inspect(|_| fs::remove_file(&mailbox).unwrap())
                    .unwrap_or_default()
                    .lines()
                {
                    let text: String = serde_json::from_str(line).unwrap();
                    self.observed.message_received(&id, &text);
                    if text == ostler::domain::session::queue::DEMO_INTERRUPT {
                        continue;
                    }
                    if let Some(codex) = actor.codex.as_mut().filter(|codex| codex.id == id) {
                        codex.prompt(&text).unwrap();
                    } else if actor.question.is_none() && actor.accepts_message(&text) {
                        actor.prompt("default", &text).unwrap();
                    }
                }
            }
        }
        self.dashboard.refresh();
        self.record_inputs(false);
        self.draw();
        for actor in self.actors.iter_mut().flatten() {
            rules::check_inbox(actor, &self.dashboard.snapshot);
            rules::check_branch(actor, &self.dashboard.snapshot);
            self.coverage.greens += u64::from(rules::check_tests(actor, &self.dashboard.snapshot));
            actor.tests.is_claimed = false;
        }
        rules::check_counts(&self.dashboard.snapshot, &self.screen);
        self.observed.check_texts(&self.store);
        self.coverage.listed(&self.dashboard.snapshot);
    }
}
