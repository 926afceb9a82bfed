//! The simulated dashboard. Its engine and jobs run on the caller's thread, so they always run in the same order.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;
use ostler::config::Config;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Effect, Engine, Input, RunMode};
use ostler::protocol::{Command, Request, RequestId, Update};
use ostler::system::clock;
use ostler::tui::app::{App, Data};

use super::host::Host;

/// Steps the engine through an input and all that it causes.
pub fn run(engine: &mut Engine, input: Input, ahead: TimeDelta) -> Vec<Update> {
    let (mut inputs, mut updates) = (VecDeque::from([input]), Vec::new());
    while let Some(input) = inputs.pop_front() {
        for effect in engine.step(input, clock::now() + ahead) {
            match effect {
                Effect::Update(update) => updates.push(update),
                Effect::Run(job) => inputs.push_back(Input::Done(job.run())),
                Effect::Continue if inputs.is_empty() => inputs.push_back(Input::Continue),
                Effect::Continue | Effect::Watch(_) | Effect::Listen(_) | Effect::WakeAt(_) => {}
            }
        }
    }
    updates
}

pub struct Dashboard {
    pub app: App,
    pub snapshot: Arc<Snapshot>,
    /// How far the clocks of all machines are ahead of the real one.
    pub ahead: TimeDelta,
    /// The commands that the app has sent.
    pub sent_commands: Vec<Command>,
    pub host: Option<Host>,
    engine: Engine,
    last_id: u64,
}

impl Dashboard {
    pub fn start(config: &Config, ahead: TimeDelta, mut host: Option<Host>) -> Self {
        host.iter_mut().for_each(|host| host.start_hub(&config.engine));
        Self {
            app: App::new(config, Data::Real, (clock::now() + ahead).fixed_offset()),
            snapshot: Arc::default(),
            ahead,
            sent_commands: Vec::new(),
            host,
            engine: Engine::new(config.engine.clone(), RunMode::Dashboard),
            last_id: 0,
        }
    }

    /// Has every engine read the files.
    pub fn refresh(&mut self) {
        self.host.iter_mut().for_each(|host| host.poll(self.ahead));
        self.send(Input::Tick);
        self.settle();
    }

    pub fn move_clock(&mut self, seconds: i64) {
        self.ahead += TimeDelta::seconds(seconds);
        let updates = self.host.as_mut().map(|host| host.wait(seconds, &mut self.engine, self.ahead));
        self.show(updates.unwrap_or_default());
    }

    pub fn command(&mut self, command: Command) {
        self.last_id += 1;
        self.send(Request { id: RequestId(self.last_id), command }.into());
    }

    /// Sends the app's commands until it has no more.
    pub fn settle(&mut self) {
        while let commands = self.app.take_commands()
            && !commands.is_empty()
        {
            self.sent_commands.extend(commands.iter().cloned());
            commands.into_iter().for_each(|command| self.command(command));
        }
    }

    fn send(&mut self, input: Input) {
        let updates = match &mut self.host {
            Some(host) => host.send(input, &mut self.engine, self.ahead),
            None => run(&mut self.engine, input, self.ahead),
        };
        self.show(updates);
    }

    fn show(&mut self, updates: Vec<Update>) {
        self.app.set_time((clock::now() + self.ahead).fixed_offset());
        for update in updates {
            if let Update::Snapshot(snapshot) = &update {
                self.snapshot = Arc::clone(snapshot);
            }
            self.app.update(update);
        }
    }
}
