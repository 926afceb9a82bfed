//! The loop that steps the engine and carries out its effects: timers, file watches, feeds and jobs.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::{self, JoinHandle};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::jobs::{Jobs, RunJob};
use crate::config::EngineConfig;
use crate::domain::snapshot::Snapshot;
use crate::engine::{Done, Effect, Engine, Input, RunMode, VerifyDone};
use crate::protocol::Update;
use crate::system::watch::{Coverage, Watcher};
use crate::system::{clock, log, memory};

/// The poll interval. A process can die, or an agent be installed, without any event in a watched folder.
const TICK: Duration = Duration::from_secs(1);
/// The poll interval after `IDLE_AFTER` without activity, unless an idle check asks for a poll.
const IDLE_TICK: Duration = Duration::from_secs(30);
const IDLE_CHECK: Duration = Duration::from_secs(3);
const IDLE_AFTER: Duration = Duration::from_secs(10);
/// The least time between two returns of freed memory to the system.
const RELEASE_INTERVAL: Duration = Duration::from_secs(5);
const TICK_WITHOUT_WATCHER: Duration = Duration::from_millis(250);
/// A pause that lets the first frame be drawn before reading whole transcripts competes for the CPU.
const FIRST_FRAME_DELAY: Duration = Duration::from_millis(8);
/// Long enough to type a message into a pane and see it arrive, but not to wait for a slow alert.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
const CONFIRMATION_INTERVAL: Duration = Duration::from_millis(20);

/// What makes the engine look at the files, apart from the inputs that it is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wakeups {
    EventsAndTimer,
    /// The same as when the system cannot provide a file watcher.
    Timer,
    Nothing,
}

pub struct Stopped {
    /// Text that the user typed and that could not be stored.
    pub unstored: Vec<String>,
    /// Why the engine failed, if it did.
    pub failure: Option<String>,
}

type RunStep = Arc<dyn Fn(&mut Engine, Input) -> Vec<Effect> + Send + Sync>;
type Stepped = (Box<Worker>, Result<(Vec<Effect>, Coverage), String>);

/// What a step takes to its blocking thread, because both parts use the disk.
struct Worker {
    engine: Engine,
    watcher: Option<Watcher>,
}

pub struct Driver {
    /// Whether the engine has more of a transcript to read.
    pub is_behind: bool,
    config: EngineConfig,
    wakeups: Wakeups,
    /// `None` during a step, and after a failure.
    worker: Option<Box<Worker>>,
    step: Option<JoinHandle<Stepped>>,
    run_step: RunStep,
    failure: Option<String>,
    jobs: Jobs,
    queue: VecDeque<Input>,
    /// Carries file events and the updates of feeds from their threads. No paths means that anything may have changed.
    changes: (UnboundedSender<Vec<PathBuf>>, UnboundedReceiver<Vec<PathBuf>>),
    snapshot: Option<Arc<Snapshot>>,
    next_tick: Instant,
    next_check: Instant,
    paused_until: Instant,
    /// The time of the last activity: a new snapshot, or any input but a tick.
    last_active: Instant,
    last_release: Instant,
}

impl Driver {
    pub fn new(config: EngineConfig, mode: RunMode, wakeups: Wakeups) -> Self {
        let now = Instant::now();
        Self {
            is_behind: false,
            worker: Some(Box::new(Worker { engine: Engine::new(config.clone(), mode), watcher: None })),
            config,
            wakeups,
            step: None,
            run_step: Arc::new(|engine, input| engine.step(input, clock::now())),
            failure: None,
            jobs: Jobs::new(),
            queue: VecDeque::new(),
            changes: mpsc::unbounded_channel(),
            snapshot: None,
            next_tick: now,
            next_check: now,
            paused_until: now,
            last_active: now,
            last_release: now,
        }
    }

    /// Replaces how a step is run, so that a test can move the clock or cause a fault.
    pub fn set_step_runner(&mut self, run: RunStep) {
        self.run_step = run;
    }

    pub fn set_job_runner(&mut self, run: RunJob) {
        self.jobs.run = run;
    }

    pub fn send(&mut self, input: Input) {
        if let Input::Request(request) = &input {
            self.queue.pop_back_if(
                |last| matches!(last, Input::Request(last) if request.command.supersedes(&last.command)),
            );
        }
        self.queue.push_back(input);
    }

    pub fn is_working(&self) -> bool {
        self.failure.is_none()
    }

    /// Whether an input, a step or a job is outstanding.
    pub fn is_busy(&self) -> bool {
        self.is_working() && (self.step.is_some() || !self.queue.is_empty() || !self.jobs.is_empty())
    }

    /// Waits for the next event and handles it. Dropping the future loses nothing.
    pub async fn turn(&mut self) -> Vec<Update> {
        let (is_paused, is_automatic) =
            (Instant::now() < self.paused_until, self.wakeups != Wakeups::Nothing);
        if self.worker.is_some() && !is_paused {
            if is_automatic && self.queue.is_empty() {
                self.queue_own_inputs(None);
            }
            self.start_step();
        }
        let is_free = is_automatic && self.step.is_none();
        let wake_at = if is_paused { self.paused_until } else { self.next_tick.min(self.next_check) };
        tokio::select! {
            Some(stepped) = OptionFuture::from(self.step.as_mut()) => {
                self.step = None;
                match stepped.map_err(|error| error.to_string()) {
                    Ok((worker, Ok((effects, coverage)))) => return self.apply(worker, effects, coverage),
                    Ok((_, Err(reason))) | Err(reason) => self.failure = Some(reason),
                }
            }
            Some(input) = self.jobs.next() => self.queue.push_back(input),
            Some(paths) = self.changes.1.recv(), if is_free => self.queue_own_inputs(Some(paths)),
            () = sleep_until(wake_at), if is_free || is_paused => {}
            else => {}
        }
        Vec::new()
    }

    /// Queues one poll for all that has changed, and one slice of reading, so that neither can starve the other.
    fn queue_own_inputs(&mut self, first: Option<Vec<PathBuf>>) {
        let changes =
            Vec::from_iter(first.into_iter().chain(std::iter::from_fn(|| self.changes.1.try_recv().ok())));
        if Instant::now() >= self.next_tick || changes.iter().any(Vec::is_empty) {
            self.queue.push_back(Input::Tick);
        } else if !changes.is_empty() {
            self.queue.push_back(Input::Changed(Vec::from_iter(BTreeSet::from_iter(changes.concat()))));
        } else if Instant::now() >= self.next_check {
            self.queue.push_back(Input::IdleCheck);
        }
        self.queue.extend(self.is_behind.then_some(Input::Continue));
    }

    fn start_step(&mut self) {
        let Some(mut worker) = self.worker.take_if(|_| !self.queue.is_empty()) else { return };
        let Some(input) = self.queue.pop_front() else { return };
        if matches!(input, Input::Tick | Input::IdleCheck) {
            self.next_check = Instant::now() + IDLE_CHECK;
        }
        match &input {
            Input::Tick if self.last_active.elapsed() > IDLE_AFTER => {
                self.next_tick = Instant::now() + IDLE_TICK
            }
            Input::Tick => self.next_tick = Instant::now() + TICK,
            // A routine disk check does not count as activity. If it finds a change, a snapshot follows.
            Input::IdleCheck
            | Input::Done(Done::SourcesChecked(_) | Done::Verify(VerifyDone::Checked(_))) => {}
            _ => self.mark_active(),
        }
        let (run, changes) = (Arc::clone(&self.run_step), self.changes.0.clone());
        let watches = self.wakeups == Wakeups::EventsAndTimer && self.snapshot.is_some();
        // The screen frees its copy of a result a moment after the activity that ended its use.
        let may_have_freed = self.last_active + TICK > self.last_release;
        let releases =
            matches!(input, Input::Tick) && may_have_freed && self.last_release.elapsed() >= RELEASE_INTERVAL;
        if releases {
            self.last_release = Instant::now();
        }
        self.step = Some(task::spawn_blocking(move || {
            if releases {
                memory::release_unused();
            }
            let stepped = log::catch_panic(|| {
                let effects = run(&mut worker.engine, input);
                let coverage = match effects.iter().rfind(|effect| matches!(effect, Effect::Watch(_))) {
                    Some(Effect::Watch(folders)) if watches => {
                        let create = || Watcher::new(move |paths| drop(changes.send(paths)));
                        worker.watcher.get_or_insert_with(create).watch(folders)
                    }
                    Some(_) => Coverage::Partial,
                    None => Coverage::Whole,
                };
                (effects, coverage)
            });
            (worker, stepped)
        }));
    }

    fn apply(&mut self, worker: Box<Worker>, effects: Vec<Effect>, coverage: Coverage) -> Vec<Update> {
        (self.worker, self.is_behind) = (Some(worker), false);
        match coverage {
            _ if self.snapshot.is_none() && self.wakeups != Wakeups::Nothing => {
                self.paused_until = Instant::now() + FIRST_FRAME_DELAY;
                self.tick_within(Duration::ZERO);
            }
            Coverage::Whole => {}
            Coverage::Widened => self.tick_within(Duration::ZERO),
            Coverage::Partial => self.tick_within(TICK_WITHOUT_WATCHER),
        }
        let mut updates = Vec::new();
        for effect in effects {
            match effect {
                Effect::Update(update) => {
                    if let Update::Snapshot(snapshot) = &update {
                        self.snapshot = Some(Arc::clone(snapshot));
                        self.mark_active();
                    }
                    updates.push(update);
                }
                Effect::Run(job) => self.jobs.start(*job),
                Effect::Continue => self.is_behind = true,
                Effect::WakeAt(time) => self.tick_within((time - clock::now()).to_std().unwrap_or_default()),
                Effect::Listen(feed) if self.wakeups != Wakeups::Nothing => {
                    let changes = self.changes.0.clone();
                    task::spawn_blocking(move || feed.run(&mut || changes.send(Vec::new()).is_ok()));
                }
                Effect::Listen(_) | Effect::Watch(_) => {}
            }
        }
        updates
    }

    /// Runs the last commands, and stores the user's text even if the engine is stuck or has failed.
    pub async fn stop(mut self) -> Stopped {
        self.wakeups = Wakeups::Nothing;
        self.queue.retain(|input| {
            !matches!(input, Input::Tick | Input::IdleCheck | Input::Changed(_) | Input::Continue)
        });
        let finish = async {
            self.jobs.cancel_background();
            while self.is_busy() || self.worker.as_ref().is_some_and(|worker| worker.engine.is_sending_text())
            {
                if !self.is_busy() {
                    sleep(CONFIRMATION_INTERVAL).await;
                    self.send(Input::Tick);
                }
                self.turn().await;
                self.jobs.cancel_background();
            }
        };
        let is_late = timeout(SHUTDOWN_TIMEOUT, finish).await.is_err();
        tracing::info!(is_late, "stopping");
        self.jobs.detach();
        let engine = self
            .worker
            .map_or_else(|| Engine::with_snapshot(self.config, self.snapshot), |worker| worker.engine);
        Stopped { unstored: engine.close(self.queue), failure: self.failure }
    }

    fn mark_active(&mut self) {
        self.last_active = Instant::now();
        self.tick_within(TICK);
    }

    fn tick_within(&mut self, span: Duration) {
        self.next_tick = self.next_tick.min(Instant::now() + span);
    }
}
