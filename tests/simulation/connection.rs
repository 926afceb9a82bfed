//! One connection between the hub and `serve`. Both ends are the real code, and two queues stand for the pipes.

use std::collections::VecDeque;
use std::sync::mpsc;

use chrono::TimeDelta;
use ostler::config::EngineConfig;
use ostler::config::hosts::HostConfig;
use ostler::engine::{Engine, Input, RunMode};
use ostler::hosts::changes::Encoder;
use ostler::hosts::follower::{Event, Events, FollowerConfig};
use ostler::hosts::lines::NoLine;
use ostler::hosts::link::{Introduction, Link};
use ostler::hosts::serve;
use ostler::hosts::wire::{self, CLIENT_SILENCE, Envelope, FromHost, HOST_BEAT, HOST_SILENCE, ToHost};
use ostler::protocol::{Command, Update};
use ostler::runtime::driver::Stopped;
use ostler::runtime::{Client, Runtime};
use ostler::store::Folder;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::dashboard::run;

/// A client whose inputs the caller takes to an engine.
pub fn client(runtime: &Runtime) -> (Client, UnboundedReceiver<Input>) {
    let mut taken = None;
    let (client, _) = Client::spawn(runtime, |inputs, _| {
        taken = Some(inputs);
        async { Stopped { unstored: Vec::new(), failure: None } }
    });
    (client, taken.unwrap())
}

/// One direction of a connection.
pub struct Pipe {
    pub is_frozen: bool,
    lines: VecDeque<Vec<u8>>,
    last_read: Instant,
}

struct ClientEnd {
    events: Events,
    lines: mpsc::Sender<Result<Vec<u8>, NoLine>>,
    messages: mpsc::Receiver<Envelope>,
}

struct ServerEnd {
    engine: Option<Engine>,
    client: Client,
    inputs: UnboundedReceiver<Input>,
    encoder: Encoder,
    beats: u32,
}

pub struct Connection {
    pub began: Instant,
    pub to_host: Pipe,
    pub to_client: Pipe,
    /// The client sees the connection end, though what it has sent may still arrive.
    pub is_cut: bool,
    /// Whether the host's first snapshot has arrived, and the client has not given up since.
    pub is_connected: bool,
    host: HostConfig,
    client: Option<ClientEnd>,
    server: Option<ServerEnd>,
}

impl Connection {
    pub fn open(
        host: &HostConfig,
        config: &EngineConfig,
        plan: &FollowerConfig,
        runtime: &Runtime,
        now: Instant,
    ) -> Self {
        let (lines, arrived) = mpsc::channel();
        let introduction =
            Introduction { user_home: config.user_home.clone(), clock_lead: TimeDelta::zero(), noise: None };
        let (link, messages) = Link::new(host, introduction, Box::new(move |_| arrived.try_recv().unwrap()));
        let (client, inputs) = client(runtime);
        let pipe = || Pipe { is_frozen: false, lines: VecDeque::new(), last_read: now };
        Self {
            began: now,
            to_host: pipe(),
            to_client: pipe(),
            is_cut: false,
            is_connected: false,
            host: host.clone(),
            client: Some(ClientEnd { events: Events::begin(link, plan), lines, messages }),
            server: Some(ServerEnd { engine: None, client, inputs, encoder: Encoder::default(), beats: 0 }),
        }
    }

    pub fn has_client(&self) -> bool {
        self.client.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.client.is_none() && self.server.is_none()
    }

    pub fn close(&mut self) {
        self.write();
        (self.client, self.is_connected) = (None, false);
    }

    fn write(&mut self) {
        let messages = self.client.iter().flat_map(|client| client.messages.try_iter());
        self.to_host
            .lines
            .extend(messages.map(|message| self.host.machine.as_peer(|| wire::line(&message).unwrap())));
    }

    /// Steps the host's engine, and writes its updates.
    pub fn step(&mut self, input: Input, ahead: TimeDelta) {
        let Some(ServerEnd { engine: Some(engine), encoder, .. }) = &mut self.server else { return };
        let updates =
            run(engine, input, ahead).into_iter().filter(|update| !matches!(update, Update::Alert(_)));
        self.to_client.lines.extend(updates.map(|update| encoder.encode(&update).unwrap()));
    }

    /// Has the host read what has reached it. Returns the commands that its engine has run.
    pub fn serve(
        &mut self,
        config: &EngineConfig,
        runtime: &Runtime,
        now: Instant,
        ahead: TimeDelta,
    ) -> Vec<Command> {
        self.write();
        let (age, mut commands) = (now - self.began, Vec::new());
        while let Some(server) = &mut self.server
            && let Some(line) = self.to_host.lines.pop_front_if(|_| !self.to_host.is_frozen)
        {
            let envelope: Envelope = serde_json::from_slice(&line).unwrap();
            if let ToHost::Follow { caller, .. } = &envelope.message {
                let mut config = config.clone();
                serve::adapt(&mut config, caller);
                server.engine = Some(Engine::new(config, RunMode::Dashboard));
                continue;
            }
            let store = Folder(config.state.clone());
            let note =
                runtime.block_on(serve::engine::take(envelope, age, &mut server.client, &store)).unwrap();
            self.to_client.lines.extend(note.map(|note| wire::line(&FromHost::Note(note)).unwrap()));
            if let Ok(Input::Request(request)) = server.inputs.try_recv() {
                commands.push(request.command.clone());
                self.step(request.into(), ahead);
            }
        }
        if !self.to_host.is_frozen && self.client.is_some() {
            self.to_host.last_read = now;
        } else if !self.to_host.is_frozen || now - self.to_host.last_read >= CLIENT_SILENCE {
            self.server = None;
        }
        while let Some(server) = self.server.as_mut().filter(|server| HOST_BEAT * (server.beats + 1) <= age) {
            server.beats += 1;
            self.to_client.lines.push_back(b"\n".to_vec());
        }
        commands
    }

    /// Has the client read until there is an event, or nothing more has reached it.
    pub fn receive(&mut self, now: Instant) -> Option<Event> {
        loop {
            let (client, pipe) = (self.client.as_mut()?, &mut self.to_client);
            let line = match pipe.lines.pop_front_if(|_| !pipe.is_frozen) {
                _ if self.is_cut => Err(NoLine::Ended),
                Some(line) => Ok(line.trim_ascii_end().to_vec()),
                None if self.server.is_none() && !pipe.is_frozen => Err(NoLine::Ended),
                None if now - pipe.last_read >= HOST_SILENCE => Err(NoLine::Silent),
                None => return None,
            };
            pipe.last_read = now;
            client.lines.send(line).unwrap();
            let Some(event) = client.events.receive() else { continue };
            match &event {
                Event::Connected(..) => self.is_connected = true,
                Event::Down(fault, _) => {
                    assert!(!fault.is_final, "the client can read all that a host sends: {fault}");
                    self.close();
                }
                Event::Received(_) => {}
            }
            return Some(event);
        }
    }
}
