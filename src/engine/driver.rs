//! Runs the engine on a thread of its own, with watchers and a timer.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::instructions::{InstructionsCommand, InstructionsUpdate};
use super::{Alert, Effect, Engine, Input, RunMode};
use crate::config::EngineConfig;
use crate::domain::command::Outcome;
use crate::domain::history::Findings;
use crate::domain::session::detail::Detail;
use crate::domain::session::identity::SessionKey;
use crate::domain::snapshot::Snapshot;
use crate::system::clock;
use crate::system::watch::{Coverage, Watcher};

/// The poll interval. A process can die, or an agent be installed, without any event in a watched folder.
const TICK: Duration = Duration::from_secs(1);
/// The poll interval after `IDLE_AFTER` without activity.
const IDLE_TICK: Duration = Duration::from_secs(3);
const IDLE_AFTER: Duration = Duration::from_secs(10);
const TICK_WITHOUT_WATCHER: Duration = Duration::from_millis(250);

/// A pause that lets the first frame be drawn before reading whole transcripts competes for the CPU.
const FIRST_FRAME_DELAY: Duration = Duration::from_millis(8);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

pub enum Update {
    Snapshot(Arc<Snapshot>),
    Detail(Arc<Detail>),
    Outcome(Outcome),
    Alert(Alert),
    Instructions(InstructionsUpdate),
    Found(Arc<Findings>),
}

/// A handle to the engine's thread. Dropping it stops the engine, after the queued commands have run.
pub struct Driver {
    /// Sending `None` stops the engine.
    inputs: Sender<Option<Input>>,
    thread: Option<JoinHandle<Vec<String>>>,
}

impl Driver {
    pub fn start(config: EngineConfig, mode: RunMode, publish: impl Fn(Update) + Send + 'static) -> Self {
        Self::start_with(Engine::new(config, mode), publish, |inputs| {
            Watcher::new(move |paths| drop(inputs.send(Some(Input::Changed(paths)))))
        })
    }

    /// Starts without a file watcher, as happens when the system cannot provide one.
    pub fn start_polling(
        config: EngineConfig,
        mode: RunMode,
        publish: impl Fn(Update) + Send + 'static,
    ) -> Self {
        Self::start_with(Engine::new(config, mode), publish, |_| Watcher::default())
    }

    fn start_with(
        engine: Engine,
        publish: impl Fn(Update) + Send + 'static,
        watcher: fn(Sender<Option<Input>>) -> Watcher,
    ) -> Self {
        let (inputs, queue) = mpsc::channel();
        let own_inputs = inputs.clone();
        let thread = thread::spawn(move || {
            let watcher = watcher(own_inputs.clone());
            Loop {
                engine,
                jobs: Vec::new(),
                watcher,
                inputs: own_inputs,
                next_tick: Instant::now(),
                last_active: None,
                behind: false,
            }
            .run(&queue, &publish)
        });
        Self { inputs, thread: Some(thread) }
    }

    pub fn select(&self, session: Option<SessionKey>) {
        // Sending fails only after the engine has panicked, which ends the program.
        let _ = self.inputs.send(Some(Input::Select(session)));
    }

    pub fn send(&self, input: Input) {
        let _ = self.inputs.send(Some(input));
    }

    /// Stops the engine, and returns any text that the user typed and that could not be stored.
    pub fn stop(&mut self) -> Vec<String> {
        let _ = self.inputs.send(None);
        self.thread.take().and_then(|thread| thread.join().ok()).unwrap_or_default()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Loop {
    engine: Engine,
    watcher: Watcher,
    inputs: Sender<Option<Input>>,
    next_tick: Instant,
    /// The time of the last activity: a new snapshot, or any input but a tick.
    last_active: Option<Instant>,
    behind: bool,
    jobs: Vec<JoinHandle<()>>,
}

impl Loop {
    fn run(mut self, queue: &Receiver<Option<Input>>, publish: &dyn Fn(Update)) -> Vec<String> {
        loop {
            let wait = if self.behind {
                Duration::ZERO
            } else {
                self.next_tick.saturating_duration_since(Instant::now())
            };
            let arrived = queue.recv_timeout(wait).into_iter().chain(queue.try_iter());
            let arrived: Vec<Option<Input>> = arrived.collect();
            let is_last = arrived.contains(&None);
            let mut inputs: Vec<Input> = arrived.into_iter().flatten().collect();
            if is_last {
                inputs.retain(|input| matches!(input, Input::Command(_) | Input::Instructions(_)));
                return self.finish(inputs, publish);
            }
            if Instant::now() >= self.next_tick {
                inputs.push(Input::Tick);
            }
            inputs.extend(self.behind.then_some(Input::Continue));
            for input in merged(inputs) {
                self.step(input, publish);
            }
        }
    }

    /// Runs the last commands. It waits long enough to finish typing a message into a pane, but not for a slow alert.
    fn finish(mut self, commands: Vec<Input>, publish: &dyn Fn(Update)) -> Vec<String> {
        commands.into_iter().for_each(|command| self.step(command, publish));
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        while self.jobs.iter().any(|job| !job.is_finished()) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        self.engine.close()
    }

    fn step(&mut self, input: Input, publish: &dyn Fn(Update)) {
        let (now, is_first) = (Instant::now(), self.last_active.is_none());
        match (&input, self.last_active) {
            (Input::Tick, Some(last_active)) if now - last_active > IDLE_AFTER => {
                self.next_tick = now + IDLE_TICK
            }
            (Input::Tick, _) => self.next_tick = now + TICK,
            // A routine disk check does not count as activity. If it finds a change, a snapshot follows.
            (Input::Done(super::Done::SourcesChecked(_)), _) => {}
            _ => self.mark_active(),
        }
        self.behind = false;
        let mut effects = self.engine.step(input, clock::now());
        effects.sort_by_key(|effect| matches!(effect, Effect::Watch(_)));
        for effect in effects {
            if is_first && matches!(effect, Effect::Watch(_)) {
                thread::sleep(FIRST_FRAME_DELAY);
            }
            match effect {
                Effect::Publish(snapshot) => {
                    self.mark_active();
                    publish(Update::Snapshot(snapshot))
                }
                Effect::Describe(detail) => publish(Update::Detail(detail)),
                Effect::Instructions(news) => publish(Update::Instructions(news)),
                Effect::Found(findings) => publish(Update::Found(findings)),
                Effect::Tell(outcome) => publish(Update::Outcome(outcome)),
                Effect::Alert(alert) => publish(Update::Alert(alert)),
                Effect::Run(job) => {
                    let inputs = self.inputs.clone();
                    self.jobs.retain(|job| !job.is_finished());
                    self.jobs.push(thread::spawn(move || drop(inputs.send(Some(Input::Done(job()))))));
                }
                Effect::Continue => self.behind = true,
                Effect::WakeAt(time) => self.tick_within((time - clock::now()).to_std().unwrap_or_default()),
                Effect::Watch(folders) => match self.watcher.watch(&folders) {
                    Coverage::Whole => {}
                    Coverage::Widened => self.tick_within(Duration::ZERO),
                    Coverage::Partial => self.tick_within(TICK_WITHOUT_WATCHER),
                },
                Effect::Listen(feed) => {
                    let inputs = self.inputs.clone();
                    thread::spawn(move || feed.run(&mut || inputs.send(Some(Input::Tick)).is_ok()));
                }
            }
        }
    }

    fn mark_active(&mut self) {
        self.last_active = Some(Instant::now());
        self.tick_within(TICK);
    }

    fn tick_within(&mut self, span: Duration) {
        self.next_tick = self.next_tick.min(Instant::now() + span);
    }
}

/// Merges a burst of inputs into the fewest inputs that have the same effect.
fn merged(inputs: Vec<Input>) -> Vec<Input> {
    let (mut select, mut tick, mut read_on, mut paths) = (None, false, false, Vec::new());
    let mut in_order = Vec::new();
    for input in inputs {
        match input {
            Input::Instructions(InstructionsCommand::KeepUnsaved { ref path, .. }) => {
                in_order.pop_if(|last| matches!(last, Input::Instructions(InstructionsCommand::KeepUnsaved { path: earlier, .. }) if earlier == path));
                in_order.push(input);
            }
            Input::Browse(_) => {
                in_order.pop_if(|last| matches!(last, Input::Browse(Some(_))));
                in_order.push(input);
            }
            Input::Command(_)
            | Input::Instructions(_)
            | Input::ReadEvidence(_)
            | Input::Away(_)
            | Input::Done(_) => in_order.push(input),
            Input::Select(_) => select = Some(input),
            Input::Continue => read_on = true,
            Input::Changed(changed) if !changed.is_empty() => paths.extend(changed),
            Input::Tick | Input::Changed(_) => tick = true,
        }
    }
    paths.sort();
    paths.dedup();
    let poll = if tick { Some(Input::Tick) } else { (!paths.is_empty()).then_some(Input::Changed(paths)) };
    select.into_iter().chain(in_order).chain(poll).chain(read_on.then_some(Input::Continue)).collect()
}
