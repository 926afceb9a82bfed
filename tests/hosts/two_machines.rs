//! Two temporary homes, a connection between them that a test can freeze or cut, and a dashboard over both.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use crossterm::event::Event;
use ostler::config::keys::Key;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::RunMode;
use ostler::protocol::Update;
use ostler::runtime::driver::{Driver, Stopped, Wakeups};
use ostler::runtime::{Client, Runtime};
use ostler::system::clock;
use ostler::tui::app::{App, Data, Request};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::process::Signal;
use serde_json::json;
use tokio::sync::mpsc::Receiver;

use crate::support::test_env::{OSTLER, TestEnv, signal};
use crate::support::{eventually, until, until_shown};

/// A `cat` carries each direction, so that stopping it freezes that direction.
const RELAY: &str = r#"
echo >> "$HOME/attempts"
test -e "$HOME/offline" && { echo "connection refused" >&2; exit 255; }
exec 3<&0
exec "$0" serve --stdio \
    < <(echo $BASHPID > "$HOME/to-host"; exec cat <&3) > >(echo $BASHPID > "$HOME/from-host"; exec cat)
"#;

pub struct TwoMachines {
    pub near: TestEnv,
    /// The host `far`.
    pub far: TestEnv,
}

/// A table for `[hosts]` whose command runs a bash script in the environment of `on`. `$0` is ostler.
pub fn host_table(name: &str, on: &TestEnv, script: &str) -> String {
    let variables = on.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let words = ["/usr/bin/env", "-i"].map(str::to_owned).into_iter().chain(variables);
    let words = Vec::from_iter(words.chain(["bash", "-c", script, OSTLER].map(str::to_owned)));
    format!("[hosts.{name}]\ncommand = {}\n", json!(words))
}

impl TwoMachines {
    pub fn new() -> Self {
        let machines = Self { near: TestEnv::new(), far: TestEnv::new() };
        machines.configure("");
        machines
    }

    /// The host runs this script in place of the usual connection.
    pub fn with_script(script: &str) -> Self {
        let machines = Self::new();
        machines.near.configure(&host_table("far", &machines.far, script));
        machines
    }

    pub fn configure(&self, more: &str) {
        self.near.configure(&format!("{more}\n{}", host_table("far", &self.far, RELAY)));
    }

    pub fn attempts(&self) -> usize {
        fs::read_to_string(self.far.home.join("attempts")).unwrap_or_default().len()
    }

    pub fn relay(&self, direction: &str) -> u32 {
        eventually("the relay", || self.far.read(direction).trim().parse::<u32>())
    }

    /// `direction` is `to-host` or `from-host`.
    pub fn freeze(&self, direction: &str) {
        let pid = self.relay(direction);
        signal(pid, Signal::STOP);
        let state =
            || self.far.program("ps").args(["-o", "state=", "-p", &pid.to_string()]).output().unwrap().stdout;
        until("a stopped relay", state, |state| state.starts_with(b"T"));
    }

    /// Ends the connection, and refuses new ones until [`Self::restore`].
    pub fn cut(&self) {
        self.far.write("offline", "");
        signal(self.relay("from-host"), Signal::KILL);
    }

    pub fn restore(&self) {
        fs::remove_file(self.far.home.join("offline")).unwrap();
    }

    pub fn dashboard(&self) -> LinkedDashboard {
        let (config, runtime) = (self.near.config(), Runtime::new().unwrap());
        let driver = Driver::new(config.engine.clone(), RunMode::Dashboard, Wakeups::EventsAndTimer);
        let engine = Client::start(&runtime, driver);
        let (client, updates) =
            ostler::hosts::join(&runtime, config.engine.clone(), RunMode::Dashboard, engine);
        let app = App::new(&config, Data::Real, clock::local_now());
        let (snapshot, requests, ahead) = Default::default();
        LinkedDashboard { app, snapshot, requests, client, ahead, updates, runtime }
    }
}

/// A dashboard with running engines and no terminal.
pub struct LinkedDashboard {
    pub app: App,
    pub snapshot: Arc<Snapshot>,
    /// What the app has asked of the terminal.
    pub requests: Vec<Request>,
    pub client: Client,
    /// The app's clock moves only at a key, and then by a second. So no key is a repeat, and no notice expires unseen.
    ahead: TimeDelta,
    updates: Receiver<Update>,
    runtime: Runtime,
}

impl LinkedDashboard {
    fn serve(&mut self, request: Option<Request>) {
        self.requests.extend(self.app.keep_host_paths_out(request));
        self.app.take_commands().into_iter().for_each(|command| self.client.send(command));
    }

    /// Takes the updates that have arrived, and returns the screen's text.
    pub fn text(&mut self) -> String {
        self.serve(None);
        while let Ok(Some(update)) = self
            .runtime
            .block_on(async { tokio::time::timeout(Duration::from_millis(5), self.updates.recv()).await })
        {
            if let Update::Snapshot(snapshot) = &update {
                self.snapshot = Arc::clone(snapshot);
            }
            let request = self.app.update(update);
            self.serve(request);
        }
        let mut buffer = Buffer::empty(Rect::new(0, 0, 160, 40));
        self.app.draw(&mut buffer);
        let row =
            |row: &[ratatui::buffer::Cell]| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n";
        buffer.content.chunks(160).map(row).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        until_shown(text, || self.text());
        self
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        eventually(what, || match self.text() {
            _ if holds(self) => Ok(()),
            screen => Err(screen),
        });
        self
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.text();
        self.ahead += TimeDelta::seconds(1);
        self.app.set_time(clock::local_now() + self.ahead);
        let request = self.app.handle(event);
        self.serve(request);
        self
    }

    /// Presses keys, given as names separated by spaces.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        keys.split(' ').for_each(|key| _ = self.event(Event::Key(Key::parse(key).unwrap().event())));
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.event(Event::Paste(text.to_owned()))
    }

    /// Waits until the host's decisions can be answered.
    #[track_caller]
    pub fn can_answer(&mut self, count: usize) -> &mut Self {
        self.until("decisions to answer", |own| {
            own.snapshot.decisions.iter().filter(|decision| decision.why_unanswerable().is_none()).count()
                == count
        })
    }

    pub fn quit(self) -> Stopped {
        self.runtime.block_on(self.client.stop())
    }
}
