//! Runs the steps of a simulation and checks the rules after each.

use std::fs;

use chrono::{TimeDelta, Utc};
use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ostler::config::keys::Key;
use ostler::domain::identity::Agent;
use ostler::domain::session::queue::DEMO_INTERRUPT;
use ostler::protocol::Command;
use ostler::protocol::steering::SteeringCommand;
use ostler::system::clock;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::actor::{ACTORS, Actor, FIRST_ON_HOST};
use super::coverage::{Coverage, Occurrence};
use super::dashboard::Dashboard;
use super::files::Files;
use super::home::Home;
use super::host::Host;
use super::pull_request::{self, Github};
use super::queues::Queues;
use super::rules::{self, Observed};
use super::steps::Step;

/// The clock moves only between steps, so a walk does not depend on the speed of the machine.
const STEP_TIME: TimeDelta = TimeDelta::milliseconds(5);
const INSTRUCTIONS: &str = "# Rules\n\n## One\n\n- First.\n- Second.\n\n## Two\n\nSee @gone.md.\n";

pub struct Walk<'a> {
    actors: [Option<Actor>; ACTORS],
    actors_started: usize,
    dashboard: Dashboard,
    buffer: Buffer,
    /// The text of the last frame. It is empty if a frame is due whether or not the app has changed.
    screen: String,
    /// Whether the step has changed more than the screen. If not, the engines and the other rules have nothing new.
    has_changed: bool,
    observed: Observed,
    files: Files,
    queues: Queues,
    github: Github,
    coverage: &'a mut Coverage,
    home: Home,
}

/// The home of this actor. `None` if it works on a host and the walk has none.
fn home_of<'a>(actor: usize, own: &'a Home, dashboard: &'a Dashboard) -> Option<&'a Home> {
    if actor < FIRST_ON_HOST { Some(own) } else { dashboard.host.as_ref().map(|host| &host.home) }
}

impl<'a> Walk<'a> {
    pub fn new(coverage: &'a mut Coverage) -> Self {
        // A walk starts at the real time, as that is what its files are dated by.
        clock::fix_on_this_thread(Utc::now());
        let home = Home::new("[projects.\"~/src/app1\"]\noff_limits = ['code.rs']");
        let env = &home.env;
        env.write(".codex/AGENTS.md", "# Rules\n\n- Only for Codex.\n");
        env.write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships.\n---\n\nTag it.\n");
        Self {
            actors: Default::default(),
            actors_started: 0,
            buffer: Buffer::empty(Rect::new(0, 0, 80, 24)),
            screen: String::new(),
            has_changed: true,
            observed: Observed::default(),
            files: Files::new(env.home.clone(), env.write(".claude/CLAUDE.md", INSTRUCTIONS)),
            queues: Queues::default(),
            github: Github::new(env, &env.repository("app2")),
            dashboard: Dashboard::start(&home.config, Default::default(), None),
            coverage,
            home,
        }
    }

    pub fn take(mut self, steps: &[Step]) {
        for step in steps {
            self.step(step);
            if std::mem::take(&mut self.has_changed) {
                clock::fix_on_this_thread(clock::now() + STEP_TIME);
                self.settle();
            } else {
                self.draw();
                rules::check_counts(&self.dashboard.snapshot, &self.screen);
            }
            self.coverage.steps += 1;
        }
        self.actors.iter().flatten().for_each(|actor| self.coverage.read(actor));
        self.github.check_remote();
    }

    fn step(&mut self, step: &Step) {
        use Step::{Act, Keys, Paste, Point, Resize, ToList};
        self.has_changed |= !matches!(step, Act(_) | Keys(_) | Paste(_) | Point(..) | Resize(..) | ToList);
        match *step {
            Step::Agent(number, action) => {
                let Some(home) = home_of(number, &self.home, &self.dashboard) else { return };
                let place = &mut self.actors[number];
                place.take_if(|actor| actor.is_dead).iter().for_each(|actor| self.coverage.read(actor));
                self.actors_started += usize::from(place.is_none());
                place
                    .get_or_insert_with(|| {
                        Actor::start(&home.env, number, self.actors_started, self.dashboard.ahead)
                    })
                    .perform(action);
                // A file event comes from another thread at any time, so this waits for the read that needs none.
                if action == "has its code edited by the user" {
                    self.step(&Step::Clock(610));
                }
            }
            Step::Act(action) => {
                let key = self.home.config.keymap.keys(action).next().unwrap().event();
                self.press(key)
            }
            Step::Keys(names) => names.split(' ').for_each(|name| match name {
                "pause" => self.step(&Step::Clock(1)),
                _ => self.press(Key::parse(name).unwrap().event()),
            }),
            Step::ToList => {
                for (count, name) in ["ctrl-]", "esc", "esc", "esc"].into_iter().enumerate() {
                    let before = self.screen.clone();
                    self.step(&Step::Keys(name));
                    if count > 0 && self.screen == before {
                        break;
                    }
                }
            }
            Step::Paste(text) => drop(self.by_user(Event::Paste(text.to_owned()))),
            Step::Point(across, down, wheel) => {
                let kind = [
                    MouseEventKind::ScrollUp,
                    MouseEventKind::Down(MouseButton::Left),
                    MouseEventKind::ScrollDown,
                ][(wheel + 1) as usize];
                self.by_user(Event::Mouse(MouseEvent {
                    kind,
                    column: self.buffer.area.width * across / 100,
                    row: self.buffer.area.height * down / 100,
                    modifiers: KeyModifiers::NONE,
                }));
            }
            Step::Resize(columns, rows) => {
                (self.buffer, self.screen) = (Buffer::empty(Rect::new(0, 0, columns, rows)), String::new())
            }
            Step::Clock(seconds) => {
                self.dashboard.move_clock(seconds);
                self.actors.iter_mut().flatten().for_each(|actor| actor.session.ago = -self.dashboard.ahead);
            }
            Step::Stop(number, seed) => {
                if let Some(actor) = self.actors[number].as_mut().filter(|actor| actor.is_unblocked()) {
                    rules::check_stop(
                        actor,
                        &home_of(number, &self.home, &self.dashboard).unwrap().env,
                        seed,
                    );
                }
            }
            Step::AddRule => self.files.add_rule(),
            Step::Race => self.observed.last_answer.take().into_iter().for_each(|answer| self.race(answer)),
            Step::Restart => {
                self.dashboard =
                    Dashboard::start(&self.home.config, self.dashboard.ahead, self.dashboard.host.take());
                self.screen.clear();
            }
            Step::Queue(number) => self.queue(number),
            Step::Pull(change) => {
                self.github.change(change, &mut self.home.store, clock::now() + self.dashboard.ahead)
            }
            Step::AddHost => {
                self.home.config.engine.hosts.push(self.dashboard.host.insert(Host::new()).config.clone());
                self.step(&Step::Restart);
            }
            Step::Link(change) => self.dashboard.host.iter_mut().for_each(|host| host.change(change)),
        }
    }

    fn queue(&mut self, actor: usize) {
        let Some(id) = self.actors[actor].as_ref().map(|actor| actor.session.id()) else { return };
        let mut keys = self.dashboard.snapshot.sessions.iter().map(|session| &session.key);
        if let Some(key) = keys.find(|key| key.id == id && key.home.agent == Agent::Claude) {
            let command = self.queues.add(key.clone());
            self.observed.allow_messages(id, 1);
            self.dashboard.command(command);
        }
    }

    /// Sends an answer again. It counts as a new answer by the user if the first was refused or is out of date.
    fn race(&mut self, answer: Command) {
        let Command::Answer { shown, .. } = &answer else { return };
        let machine = shown.session.machine();
        let home = self
            .dashboard
            .host
            .as_ref()
            .filter(|_| !machine.is_local())
            .map_or(&self.home, |host| &host.home);
        let answers = home.store.answers(machine.unqualify(&shown.session.stored())).unwrap();
        let was_taken = answers.iter().any(|given| given.reference == shown.reference);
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
            self.coverage.pressed(&self.home.config.keymap, key, scope);
        }
    }

    /// Handles a user event. Returns whether the app sent a request to the terminal or the engine.
    fn by_user(&mut self, event: Event) -> bool {
        let (shown, request) = (self.dashboard.snapshot.clone(), self.dashboard.app.handle(event));
        self.dashboard.settle();
        let has_asked = request.is_some() || !self.dashboard.sent_commands.is_empty();
        for command in &self.dashboard.sent_commands {
            let moved = self.queues.note(command, &shown);
            if let Command::Steer(SteeringCommand::Change { session, .. }) = command {
                self.observed.allow_messages(&session.id, moved);
            }
        }
        if has_asked {
            self.has_changed = true;
            self.record_inputs(true);
        }
        self.draw();
        has_asked
    }

    fn record_inputs(&mut self, is_by_user: bool) {
        let sent_commands = std::mem::take(&mut self.dashboard.sent_commands);
        sent_commands.iter().for_each(|order| self.observed.note(order, is_by_user));
        self.files.check(&sent_commands, &self.home.store, self.coverage);
        self.github.check(if is_by_user { &sent_commands } else { &[] }, &self.home.store, &self.observed);
    }

    /// As in a terminal, a frame is drawn only if the app asks for one.
    fn draw(&mut self) {
        if !self.dashboard.app.needs_drawing() && !self.screen.is_empty() {
            return;
        }
        self.buffer.reset();
        self.dashboard.app.draw(&mut self.buffer);
        let mut screen = String::with_capacity(self.screen.len());
        for row in self.buffer.content.chunks(usize::from(self.buffer.area.width).max(1)) {
            row.iter().for_each(|cell| screen.push_str(cell.symbol()));
            screen.push('\n');
        }
        if screen != self.screen {
            self.observed.saw(&screen);
            self.coverage.saw(&screen, self.dashboard.app.selected());
            self.screen = screen;
        }
    }

    /// Has the actor take what its hook and its mailboxes hold.
    fn deliver(&mut self, number: usize) {
        let Some(actor) = &mut self.actors[number] else { return };
        if let Some((call, token, reply)) = actor.poll_hook() {
            self.observed.hook_replied(actor.session.id(), &call, &token, &reply);
            self.coverage.note(if number < FIRST_ON_HOST {
                Occurrence::Answer
            } else {
                Occurrence::AnswerOnHost
            });
        }
        actor
            .hook_outputs
            .drain(..)
            .for_each(|printed| self.observed.hook_printed(actor.session.id(), &printed));
        let ids = [Some(actor.session.id().to_owned()), actor.codex.as_ref().map(|codex| codex.id.clone())];
        for id in ids.into_iter().flatten() {
            let mailbox = actor.folder.with_file_name("mail").join(&id);
            let mail = fs::read_to_string(&mailbox).inspect(|_| fs::remove_file(&mailbox).unwrap());
            for line in mail.unwrap_or_default().lines() {
                let text: String = serde_json::from_str(line).unwrap();
                self.queues.on_received(&id, &text).then(|| self.coverage.note(Occurrence::QueuedMessage));
                self.observed.message_received(&id, &text);
                pull_request::check_quotations(&text, &self.observed)
                    .then(|| self.coverage.note(Occurrence::Quotation));
                if text == DEMO_INTERRUPT {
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

    fn settle(&mut self) {
        (0..ACTORS).for_each(|number| self.deliver(number));
        self.dashboard.refresh();
        self.record_inputs(false);
        self.draw();
        let Dashboard { snapshot, host, .. } = &mut self.dashboard;
        host.iter_mut().for_each(|host| host.check(snapshot));
        self.queues.check(true, &self.home.store, &self.actors);
        host.iter().for_each(|host| self.queues.check(false, &host.home.store, &self.actors));
        let host = host.as_ref().filter(|host| host.is_in_touch());
        for (number, actor) in self.actors.iter_mut().enumerate() {
            let Some(actor) = actor else { continue };
            if number < FIRST_ON_HOST || host.is_some() {
                rules::check_inbox(actor, snapshot);
                rules::check_branch(actor, snapshot);
                rules::check_tests(actor, snapshot).then(|| self.coverage.note(Occurrence::PassedTests));
            }
            actor.tests.is_claimed = false;
        }
        rules::check_counts(snapshot, &self.screen);
        self.observed.check_texts(&self.home, host.map(|host| &host.home));
        self.coverage.listed(snapshot);
    }
}
