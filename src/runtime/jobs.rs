//! Runs the engine's jobs on blocking threads. A panic or a missed deadline becomes a failure of that job.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::{self, JoinSet};
use tokio::time::timeout;

use crate::engine::{Done, Input, Job};
use crate::system::{cancel, log};

/// How many background jobs may run at once. The user's commands never wait for them.
///
/// Reviewers and verifications take minutes, so this is well above the most of those that run together.
const BACKGROUND_THREADS: usize = 16;

pub type RunJob = Arc<dyn Fn(&Job) -> Done + Send + Sync>;

pub struct Jobs {
    pub run: RunJob,
    foreground: JoinSet<Input>,
    background: JoinSet<Input>,
    threads: Arc<Semaphore>,
}

impl Jobs {
    pub fn new() -> Self {
        let threads = Arc::new(Semaphore::new(BACKGROUND_THREADS));
        Self { run: Arc::new(Job::run), foreground: JoinSet::new(), background: JoinSet::new(), threads }
    }

    pub fn start(&mut self, job: Job) {
        let (job, run) = (Arc::new(job), Arc::clone(&self.run));
        let threads = job.is_background().then(|| Arc::clone(&self.threads));
        let set = if job.is_background() { &mut self.background } else { &mut self.foreground };
        set.spawn(async move {
            // Dropping the guard, at the deadline or with this task, ends the programs that the job runs.
            let (guard, own) = (cancel::Guard::default(), Arc::clone(&job));
            let token = guard.token();
            let work = async {
                let permit =
                    if let Some(threads) = threads { threads.acquire_owned().await.ok() } else { None };
                task::spawn_blocking(move || {
                    let _permit = permit;
                    log::catch_panic(|| token.scope(|| run(&own)))
                })
                .await
                .unwrap_or_else(|error| Err(error.to_string()))
            };
            let late = |_| Err(format!("the job did not end within {} seconds", job.timeout().as_secs()));
            match timeout(job.timeout(), work).await.unwrap_or_else(late) {
                Ok(done) => Input::Done(done),
                Err(reason) => Input::Failed(job, reason),
            }
        });
    }

    pub async fn next(&mut self) -> Option<Input> {
        tokio::select! {
            Some(input) = self.foreground.join_next() => input.ok(),
            Some(input) = self.background.join_next() => input.ok(),
            else => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.foreground.is_empty() && self.background.is_empty()
    }

    pub fn cancel_background(&mut self) {
        self.background = JoinSet::new();
    }

    /// Leaves the remaining jobs running, so that an alert command or a starting agent outlives the dashboard.
    pub fn detach(&mut self) {
        self.foreground.detach_all();
    }
}
