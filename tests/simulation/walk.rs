//! Takes the steps, and holds the rules after each.

use std::fs;

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ostler::config::Config;
use ostler::config::keys::Key;
use ostler::engine::Input;
use ostler::store::{Folder, Store};

use super::actor::{ACTORS, Actor};
use super::coverage::Coverage;
use super::files::Files;
use super::rules::{self, Witness};
use super::steps::Step;
use crate::support::board::Board;
use crate::support::world::World;

const INSTRUCTIONS: &str = "# Rules\n\n## One\n\n- First.\n- Second.\n\n## Two\n\nSee @gone.md.\n";

pub struct Walk<'a> {
    actors: [Option<Actor>; ACTORS],
    lives: usize,
    board: Board,
    screen: String,
    config: Config,
    store: Store,
    witness: Witness,
    files: Files,
    coverage: &'a mut Coverage,
    world: World,
}

impl<'a> Walk<'a> {
    pub fn new(coverage: &'a mut Coverage) -> Self {
        let world = World::new();
        world.configure("[projects.\"~/src/app1\"]\noff_limits = ['code.rs']");
        let files = Files::new(world.write(".claude/CLAUDE.md", INSTRUCTIONS));
        world.repository("app2");
        let mut config = world.config();
        // With mailboxes, the engine starts and stops no process.
        (config.watching.mailboxes, config.watching.system_root) =
            (Some(world.folder("mail")), world.home.clone());
        let (store, board) =
            (Store::open(&Folder(config.watching.state.clone())).unwrap(), Board::unread(&config, 80, 24));
        Self {
            actors: Default::default(),
            lives: 0,
            board,
            screen: String::new(),
            config,
            store,
            witness: Witness::default(),
            files,
            coverage,
            world,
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
            Step::Agent(number, deed) => {
                let place = &mut self.actors[number];
                place.take_if(|actor| actor.is_dead).iter().for_each(|actor| self.coverage.read(actor));
                self.lives += usize::from(place.is_none());
                place
                    .get_or_insert_with(|| Actor::start(&self.world, number, self.lives, self.board.ahead))
                    .does(deed);
                // A dashboard reads the files again within a minute even if it gets no event.
                if deed == "has its code edited by the user" {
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
                    column: self.board.size.0 * across / 100,
                    row: self.board.size.1 * down / 100,
                    modifiers: KeyModifiers::NONE,
                }));
            }
            Step::Resize(columns, rows) => self.board.size = (columns, rows),
            Step::Clock(seconds) => {
                self.board.ahead += chrono::TimeDelta::seconds(seconds);
                self.actors.iter_mut().flatten().for_each(|actor| actor.session.ago = -self.board.ahead);
                self.board.app.set_time(self.board.now());
            }
            Step::Stop(number, seed) => {
                if let Some(actor) = self.actors[number].as_mut().filter(|actor| actor.is_at_rest()) {
                    rules::check_stop(actor, &self.world, seed);
                }
            }
            Step::AddRule => self.files.add_rule(),
            Step::Race => self.witness.last_answer.take().into_iter().for_each(|answer| self.race(answer)),
            Step::Restart => {
                let (ahead, (columns, rows)) = (self.board.ahead, self.board.size);
                self.board = Board::unread(&self.config, columns, rows);
                self.board.ahead = ahead;
            }
        }
    }

    /// Whether the first was refused or is out of date, the second is the user's too.
    fn race(&mut self, answer: ostler::domain::command::Command) {
        let ostler::domain::command::Command::Answer { shown, .. } = &answer else { return };
        let was_taken = self
            .store
            .answers(&shown.session.stored())
            .unwrap()
            .iter()
            .any(|given| given.reference == shown.reference);
        let is_open = self.board.snapshot.decision(&shown.id).is_some_and(|open| open.obstacle().is_none());
        if !was_taken || is_open {
            self.witness.note(&Input::Command(answer.clone()), true);
        }
        self.board.step(Input::Command(answer));
    }

    fn press(&mut self, key: KeyEvent) {
        let (before, is_at_desk) = (
            self.screen.clone(),
            self.screen.contains("LAYERS")
                || self.screen.lines().next().is_some_and(|top| top.contains("i sessions")),
        );
        let is_text = self.board.app.takes_text();
        let has_asked = self.by_user(Event::Key(key));
        if !is_text && (has_asked || self.screen != before) {
            self.coverage.pressed(&self.config.keymap, key, is_at_desk);
        }
    }

    /// Says whether the app asked anything of the terminal or the engine.
    fn by_user(&mut self, event: Event) -> bool {
        let request = self.board.app.handle(event);
        self.board.follow_cursor();
        let has_asked = request.is_some() || !self.board.orders.is_empty();
        self.note_orders(true);
        self.draw();
        has_asked
    }

    fn note_orders(&mut self, is_by_user: bool) {
        let orders = std::mem::take(&mut self.board.orders);
        orders.iter().for_each(|order| self.witness.note(order, is_by_user));
        self.files.check(&orders, &self.store, self.coverage);
    }

    fn draw(&mut self) {
        let buffer = self.board.buffer();
        let row = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).chain(["\n"]).collect::<String>()
        };
        self.screen = buffer.content.chunks(usize::from(self.board.size.0).max(1)).map(row).collect();
        self.witness.saw(&self.screen);
        self.coverage.saw(&self.screen, self.board.app.selected());
    }

    fn settle(&mut self) {
        for actor in self.actors.iter_mut().flatten() {
            if let Some((call, token, reply)) = actor.listen() {
                self.witness.hook_replied(actor.session.id(), &call, &token, &reply);
                self.coverage.answers += 1;
            }
            actor.heard.drain(..).for_each(|printed| self.witness.hook_printed(actor.session.id(), &printed));
            for id in
                [Some(actor.session.id().to_owned()), actor.codex.as_ref().map(|codex| codex.id.clone())]
                    .into_iter()
                    .flatten()
            {
                let mailbox = self.world.home.join("src/mail").join(&id);
                for line in fs::read_to_string(&mailbox)
                    .inspect(|_| fs::remove_file(&mailbox).unwrap())
                    .unwrap_or_default()
                    .lines()
                {
                    let text: String = serde_json::from_str(line).unwrap();
                    self.witness.mailed(&id, &text);
                    if let Some(codex) = actor.codex.as_mut().filter(|codex| codex.id == id) {
                        codex.prompt(&text).unwrap();
                    } else if actor.question.is_none() && actor.takes(&text) {
                        actor.prompt("default", &text).unwrap();
                    }
                }
            }
        }
        self.board.refresh();
        self.note_orders(false);
        self.draw();
        for actor in self.actors.iter_mut().flatten() {
            rules::check_inbox(actor, &self.board.snapshot);
            rules::check_branch(actor, &self.board.snapshot);
            self.coverage.greens += u64::from(rules::check_tests(actor, &self.board.snapshot));
            actor.tests.is_claimed = false;
        }
        rules::check_counts(&self.board.snapshot, &self.screen);
        self.witness.check_texts(&self.store);
        self.coverage.listed(&self.board.snapshot);
    }
}
