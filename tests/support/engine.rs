//! An engine that runs by itself, as it does under the dashboard.

use std::sync::Arc;

use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Effect, Engine, Input, RunMode};
use ostler::protocol::Update;
use ostler::runtime::driver::{Driver, Stopped, Wakeups};
use ostler::runtime::{Client, Runtime};
use tokio::sync::mpsc::Receiver;

use super::test_env::TestEnv;

pub struct RunningEngine {
    pub client: Client,
    pub updates: Receiver<Update>,
    pub runtime: Runtime,
}

impl RunningEngine {
    pub fn start(env: &TestEnv, wakeups: Wakeups, prepare: impl FnOnce(&mut Driver)) -> Self {
        let mut driver = Driver::new(env.config().engine, RunMode::Dashboard, wakeups);
        prepare(&mut driver);
        let runtime = Runtime::new().unwrap();
        let (client, updates) = Client::start(&runtime, driver);
        Self { client, updates, runtime }
    }

    /// Returns `None` if the engine fails first.
    #[track_caller]
    pub fn until<T>(&mut self, mut find: impl FnMut(Update) -> Option<T>) -> Option<T> {
        let search = async {
            loop {
                if let Some(found) = find(self.updates.recv().await?) {
                    return Some(found);
                }
            }
        };
        self.runtime
            .block_on(async { tokio::time::timeout(super::WAIT_TIMEOUT, search).await })
            .expect("no such update")
    }

    #[track_caller]
    pub fn reaches(&mut self, is_wanted: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        let find = |update| {
            if let Update::Snapshot(own) = update { Some(own).filter(|own| is_wanted(own)) } else { None }
        };
        self.until(find).unwrap()
    }

    pub fn stop(self) -> Stopped {
        self.runtime.block_on(self.client.stop())
    }
}

/// Runs a step and its jobs, with no driver. Returns the last snapshot that they publish.
pub fn step_on_this_thread(engine: &mut Engine, input: Input) -> Option<Arc<Snapshot>> {
    let effects = engine.step(input, chrono::Utc::now());
    let carry_out = |effect| match effect {
        Effect::Update(Update::Snapshot(snapshot)) => Some(snapshot),
        Effect::Continue => step_on_this_thread(engine, Input::Continue),
        Effect::Run(job) => step_on_this_thread(engine, Input::Done(job.run())),
        _ => None,
    };
    effects.into_iter().filter_map(carry_out).last()
}
