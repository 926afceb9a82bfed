//! Fuzzes the protocol between machines. What a host sends goes all the way to the screen.

use std::cell::RefCell;
use std::sync::Arc;

use chrono::TimeDelta;
use crossterm::event::Event;
use ostler::config::Config;
use ostler::config::hosts::{HostConfig, Transport};
use ostler::config::keys::Key;
use ostler::demo::Demo;
use ostler::domain::host_status::{Connection, HostStatus};
use ostler::domain::machine::Machine;
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Engine, Input, RunMode, oneshot};
use ostler::hosts::changes::{Decoder, Encoder, Received};
use ostler::hosts::link::{Introduction, Link};
use ostler::hosts::merge::{self, Part};
use ostler::hosts::oneshot::listing::{Listing, Rows, Topic};
use ostler::hosts::serve;
use ostler::hosts::wire::{self, AttachTarget, Envelope, FromHost, Note, ToHost};
use ostler::hosts::wire::{GREETING_MARK, Greeting, HOST_BEAT, Version};
use ostler::protocol::{Command, Request, RequestId, Update};
use ostler::runtime::Runtime;
use ostler::store::Folder;
use ostler::system::clock;
use ostler::tui::app::{App, Data};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::fuzz;
use crate::simulation::connection::client;
use crate::simulation::dashboard::run;
use crate::simulation::home::Home;
use crate::support::dashboard::request;
use crate::support::test_env::{RunOutput, TestEnv};

/// The keys that open each screen whose contents come from a host.
const SCENES: [&str; 15] = [
    "tab",
    "tab l",
    "tab l l",
    "tab l l l",
    "tab l l l l",
    "/ s t a l l enter l",
    "/ s t a l l enter h",
    "/ s t a l l enter h h",
    "/ s t a l l enter h h h",
    "/ p o n y c enter #",
    "s",
    "u",
    "W",
    "i",
    "i P",
];
/// The keys that move through a screen once the damaged update is on it.
const LOOK_AROUND: &str = "j enter G l esc u";

/// Each key of a scene, with the updates that came before it.
type Script = Vec<(Vec<Update>, &'static str)>;

fn press(app: &mut App, key: &str) {
    app.draw(&mut Buffer::empty(Rect::new(0, 0, 100, 30)));
    app.handle(Event::Key(Key::parse(key).unwrap().event()));
}

fn new_app(config: &Config) -> App {
    App::new(config, Data::Real, clock::local_now())
}

/// Plays a scene against the engine. Returns its script, the updates that followed, and the app's commands.
fn record(config: &Config, keys: &'static str) -> (Script, Vec<Update>, Vec<Command>) {
    let (mut app, mut engine) = (new_app(config), Engine::new(config.engine.clone(), RunMode::Dashboard));
    let (mut script, mut commands) = (Script::new(), Vec::new());
    let mut settle = |app: &mut App| {
        let (mut updates, mut inputs) = (Vec::<Update>::new(), vec![Input::Tick]);
        while !inputs.is_empty() {
            for update in inputs.into_iter().flat_map(|input| run(&mut engine, input, TimeDelta::zero())) {
                app.update(update.clone());
                updates.retain(|earlier| !update.supersedes(earlier));
                updates.push(update);
            }
            let new = app.take_commands();
            commands.extend(new.clone());
            inputs = new.into_iter().map(request).collect();
        }
        updates
    };
    for key in keys.split(' ') {
        script.push((settle(&mut app), key));
        press(&mut app, key);
    }
    (script, settle(&mut app), commands)
}

fn line(message: &impl serde::Serialize) -> String {
    String::from_utf8(wire::line(message).unwrap()).unwrap()
}

fn whole(update: &Update) -> String {
    line(&FromHost::Whole(serde_json::to_value(update).unwrap()))
}

/// Reads a line as a connection does. The host is this machine, so that the update fits those that came before.
fn receive(line: &str) -> Option<Update> {
    let transport = Transport::Ssh(String::new());
    let introduction = Introduction { user_home: "/".into(), clock_lead: TimeDelta::seconds(5), noise: None };
    let line = line.trim_end().as_bytes().to_vec();
    let host = HostConfig { machine: Machine::LOCAL, transport };
    match Link::new(&host, introduction, Box::new(move |_| Ok(line.clone()))).0.receive() {
        Ok(Some(Received::Update(Update::Snapshot(snapshot)))) => {
            let status = HostStatus { connection: Connection::Connected, ..HostStatus::default() };
            let part = Part { status: &status, snapshot: &snapshot, in_doubt: Vec::new() };
            Some(Update::Snapshot(Arc::new(merge::snapshots(&Snapshot::default(), [part]))))
        }
        Ok(Some(Received::Update(update))) => Some(update),
        _ => None,
    }
}

#[test]
fn updates_on_each_screen() {
    let (demo, env) = (Demo::create().unwrap(), TestEnv::new());
    let config = demo.config(&env.config());
    let scenes = SCENES.map(|keys| record(&config, keys));
    let mut samples = Vec::new();
    for scene @ (script, last, _) in &scenes {
        let snapshot = script[0].0.iter().find(|update| matches!(update, Update::Snapshot(_)));
        samples.extend(last.iter().rev().take(3).chain(snapshot).map(|update| (whole(update), scene)));
    }
    assert!(samples.iter().all(|(line, _)| receive(line).is_some()));
    fuzz(&Vec::from_iter(samples.iter().map(|(line, _)| line)), |sample, text| {
        let Some(damaged) = receive(text) else { return };
        let scenes = Vec::from_iter(samples.iter().filter(|(line, _)| line == sample));
        let (_, (script, last, _)) = scenes[text.len() % scenes.len()];
        let mut app = new_app(&config);
        let show = |app: &mut App, updates: &[Update]| {
            for update in updates {
                app.update(update.clone());
                app.take_commands();
            }
        };
        for (updates, key) in script {
            show(&mut app, updates);
            press(&mut app, key);
            app.take_commands();
        }
        show(&mut app, last);
        show(&mut app, &[damaged]);
        app.set_time(clock::local_now() + TimeDelta::seconds(5));
        LOOK_AROUND.split(' ').for_each(|key| press(&mut app, key));
    });
}

#[test]
fn patches_and_notes() {
    let env = TestEnv::new();
    let (mut session, mut encoder, mut from_host) = (env.claude("api"), Encoder::default(), Vec::new());
    for text in ["Shall I go on?", "It is done.", "Which one?"] {
        session.prompt("Go on.").and_then(|()| session.finish(text)).unwrap();
        from_host.extend(encoder.encode(&Update::Snapshot(Arc::new(env.snapshot()))).unwrap());
    }
    let id = env.snapshot().decisions[0].id.clone();
    let notes = [Note::Late(RequestId(1)), Note::Checked(id, Some("It was allowed".to_owned()))];
    let from_host = String::from_utf8(from_host).unwrap()
        + &String::from_iter(notes.map(|note| line(&FromHost::Note(note))));
    fuzz(&[from_host], |_, text| {
        let mut decoder = Decoder::new(Machine::host("far").unwrap());
        for received in text.lines().map_while(|line| decoder.decode(line.as_bytes()).ok()) {
            if let Received::Update(Update::Snapshot(snapshot)) = received {
                assert!(snapshot.sessions.iter().all(|session| session.key.machine().name() == Some("far")));
                assert!(snapshot.decisions.iter().all(|card| card.id.machine().name() == Some("far")));
            }
        }
    });
}

/// No request here names a file, so the engine stays inside the test's home whatever the damage is.
#[test]
fn requests_to_a_host() {
    let (home, runtime) = (Home::new(""), Runtime::new().unwrap());
    let mut session = home.env.claude("api");
    session.prompt("Go on.").and_then(|()| session.finish("Which one?")).unwrap();
    let scenes = ["tab z", "Q G o enter Q 2 4", "G l", "# N o enter", "tab r N o enter"];
    let request = |command| ToHost::Request(Box::new(Request { id: RequestId(1), command }));
    let check = ToHost::Check(home.env.snapshot().decisions[0].id.clone());
    let messages =
        scenes.into_iter().flat_map(|keys| record(&home.config, keys).2).map(request).chain([check]);
    let mut samples = Vec::from_iter(
        messages.map(|message| line(&Envelope { heard: 1, sent: Default::default(), message })),
    );
    assert!(samples.iter().any(|line| line.contains("Queue")), "{samples:#?}");
    samples.push(AttachTarget::Session("api".to_owned()).encode().unwrap());
    let server =
        RefCell::new((Engine::new(home.config.engine.clone(), RunMode::Dashboard), client(&runtime)));
    let store = Folder(home.config.engine.state.clone());
    fuzz(&samples, |_, text| {
        _ = AttachTarget::decode(text);
        let Ok(envelope) = serde_json::from_str(text) else { return };
        let (engine, (client, inputs)) = &mut *server.borrow_mut();
        _ = runtime.block_on(serve::engine::take(envelope, HOST_BEAT, client, &store));
        for input in inputs.try_recv().into_iter().chain([Input::Tick]) {
            run(engine, input, TimeDelta::zero());
        }
    });
}

/// A script that prints a file stands for the host.
struct ScriptedHost {
    env: TestEnv,
    greeting: String,
}

impl ScriptedHost {
    fn new(env: TestEnv) -> Self {
        let (script, printed) = (r#"cat "$0"; exec cat >/dev/null"#, env.home.join("printed"));
        env.configure(&format!("[hosts.far]\ncommand = {}", json!(["/bin/sh", "-c", script, printed])));
        let greeting = Greeting { version: Version::own(), now: clock::now(), user_home: "/home/far".into() };
        Self { env, greeting: line(&greeting) }
    }

    /// Runs a command while the host prints `text`. The last line is not JSON, so that the command never waits for more.
    fn run(&self, words: &[&str], text: &str) -> RunOutput {
        self.env.write("printed", format!("Welcome.\n{GREETING_MARK}{text}\n{{\n"));
        let ran = self.env.run(words);
        let is_control = |c: char| c.is_control() && c != '\n';
        assert!(words.contains(&"--json") || !ran.out.contains(is_control), "{ran:?}");
        assert!(!ran.err.contains(is_control), "{ran:?}");
        ran
    }
}

#[test]
fn output_of_a_command_on_a_host() {
    let host = ScriptedHost::new(TestEnv::new());
    let printed = |is_error, text: &str| Note::Printed { is_error, line: text.to_owned() };
    let notes = [
        printed(false, "Run `ostler setup` in \x1b[1m/home/far\x1b[m.\r"),
        printed(true, "ostler: no hook; run `ostler setup`\x07"),
        Note::Question("Write \x1b]0;these\x07 files?".to_owned()),
        Note::Exited(1),
    ];
    let sample = host.greeting.clone() + &notes.map(|note| line(&FromHost::Note(note))).concat();
    let words = ["--host", "far", "doctor"];
    assert!(host.run(&words, &sample).err.starts_with("ostler: far: no hook"));
    fuzz(&[sample], |_, text| assert!(!host.run(&words, text).err.contains("has a bug")));
}

#[test]
fn greetings_and_listings() {
    let (mut demo, env) = (Demo::create().unwrap(), TestEnv::new());
    demo.add_more_sessions().unwrap();
    let config = demo.config(&env.config()).engine;
    let host = ScriptedHost::new(env);
    let sample = |rows, snapshot| {
        let listed = line(&FromHost::Note(Note::Listed(Box::new(rows))));
        format!("{}{listed}{}", host.greeting, whole(&Update::Snapshot(snapshot)))
    };
    let history = Topic::History { words: String::new(), has_reports: true };
    let listings = [("history", history), ("usage", Topic::Usage), ("worktrees", Topic::Worktrees)];
    let listings = listings.map(|(command, topic)| {
        let Listing { snapshot, mut rows } = Listing::everywhere(&config, &topic, |_| ()).unwrap();
        rows.past.truncate(2);
        rows.spending.truncate(2);
        rows.worktrees.truncate(2);
        (command, sample(rows, snapshot))
    });
    let mut snapshot = Arc::unwrap_or_clone(oneshot::survey(config));
    snapshot.sessions.truncate(3);
    snapshot.decisions.truncate(3);
    let live = sample(Rows::default(), Arc::new(snapshot));
    let samples = [&listings[..], &[("sessions", live.clone()), ("inbox", format!("{live}\n"))]].concat();
    let list = |command: &str, text: &str| {
        let flags = if text.len().is_multiple_of(3) { &["--json"][..] } else { &[] };
        let ran = host.run(&[&[command], flags].concat(), text);
        assert!(ran.code < 2, "{ran:?}");
        ran
    };
    for (command, text) in &samples {
        let ran = list(command, text);
        assert!(ran.code == 0 && ran.out.contains("far"), "{ran:?}");
    }
    fuzz(&Vec::from_iter(samples.iter().map(|(_, text)| text)), |sample, text| {
        list(samples.iter().find(|(_, own)| own == sample).unwrap().0, text);
    });
}
