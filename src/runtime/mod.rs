//! Runs the engine on tokio, for the dashboard and `watch`. The hook and one-shot commands build no runtime.

pub mod driver;
mod jobs;

use std::collections::VecDeque;
use std::io;
use std::ops::Deref;

use tokio::runtime::Builder;
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver, UnboundedSender};
use tokio::task::{JoinError, JoinHandle};

use crate::config::EngineConfig;
use crate::engine::{Input, RunMode};
use crate::protocol::{Command, Request, RequestId, Update, VERSION};
use crate::system::{log, memory};
use driver::{Driver, Stopped, Wakeups};

/// Once a client is this far behind, it gets only the newest snapshot and detail.
const QUEUED_UPDATES: usize = 16;

/// A single-threaded runtime. Unlike tokio's own, it does not wait for a stuck job when it is dropped.
pub struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn new() -> io::Result<Self> {
        memory::share_one_heap();
        Ok(Self(Some(Builder::new_current_thread().enable_all().build()?)))
    }

    /// Starts an engine for this process.
    pub fn start(&self, config: EngineConfig, mode: RunMode) -> (Client, Receiver<Update>) {
        log::record_panics();
        let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
        tracing::info!(version, protocol = VERSION, os, ?mode, "starting");
        Client::start(self, Driver::new(config, mode, Wakeups::EventsAndTimer))
    }
}

impl Deref for Runtime {
    type Target = tokio::runtime::Runtime;

    fn deref(&self) -> &Self::Target {
        self.0.as_ref().expect("the runtime is taken only when it is dropped")
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

/// A connection to a driver that runs as a task of its own, and so goes on while the client waits for something.
pub struct Client {
    requests: UnboundedSender<Input>,
    last_id: u64,
    task: JoinHandle<Stopped>,
}

impl Client {
    /// Also returns the updates, which end only if the engine has failed.
    pub fn start(runtime: &Runtime, mut driver: Driver) -> (Self, Receiver<Update>) {
        Self::spawn(runtime, |mut queued, publish| async move {
            let mut unsent = VecDeque::<Update>::new();
            while driver.is_working() {
                tokio::select! {
                    biased;
                    request = queued.recv() => match request {
                        Some(request) => driver.send(request),
                        None => break,
                    },
                    Ok(permit) = publish.reserve(), if !unsent.is_empty() => if let Some(update) = unsent.pop_front() {
                        permit.send(update);
                    },
                    updates = driver.turn() => for update in updates {
                        if publish.capacity() == 0 {
                            unsent.retain(|earlier| !update.supersedes(earlier));
                        }
                        unsent.push_back(update);
                    },
                }
            }
            // After a failure, the user may type more before the client notices.
            drop(publish);
            while let Some(request) = queued.recv().await {
                driver.send(request);
            }
            driver.stop().await
        })
    }

    /// Connects to a task that takes inputs until the client stops, and publishes updates.
    pub fn spawn<Task: Future<Output = Stopped> + Send + 'static>(
        runtime: &Runtime,
        serve: impl FnOnce(UnboundedReceiver<Input>, Sender<Update>) -> Task,
    ) -> (Self, Receiver<Update>) {
        let (requests, queued) = mpsc::unbounded_channel();
        let (publish, updates) = mpsc::channel(QUEUED_UPDATES);
        let task = runtime.spawn(serve(queued, publish));
        (Self { requests, last_id: 0, task }, updates)
    }

    pub fn send(&mut self, command: Command) {
        self.last_id += 1;
        self.forward(Request { id: RequestId(self.last_id), command }.into());
    }

    /// Passes on an input as it is, such as a request that another client has numbered.
    pub fn forward(&mut self, input: Input) {
        // The task takes requests until this client is stopped.
        let _ = self.requests.send(input);
    }

    pub async fn stop(self) -> Stopped {
        drop(self.requests);
        let failed = |error: JoinError| Stopped { unstored: Vec::new(), failure: Some(error.to_string()) };
        self.task.await.unwrap_or_else(failed)
    }
}
