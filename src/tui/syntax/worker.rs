//! Parses snippets on a thread that starts on first use.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

use super::{Colours, Grammars, Snippet};
use crate::system::log;

/// After this long without work, the thread frees the compiled grammars, which take several megabytes.
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

type Job = (Vec<Arc<Snippet>>, oneshot::Sender<Vec<Colours>>);

#[derive(Default)]
pub struct Worker {
    jobs: Option<mpsc::Sender<Job>>,
    running: Option<oneshot::Receiver<Vec<Colours>>>,
}

impl Worker {
    /// Does nothing while a job runs. The frame after that job asks again, for what is on screen by then.
    pub fn start(&mut self, snippets: Vec<Arc<Snippet>>) {
        if self.running.is_none() && !snippets.is_empty() {
            let jobs = self.jobs.get_or_insert_with(|| {
                let (sender, receiver) = mpsc::channel();
                // Without a thread, code stays plain.
                let _ = thread::Builder::new().name("syntax".to_owned()).spawn(move || work(&receiver));
                sender
            });
            let (reply, result) = oneshot::channel();
            self.running = jobs.send((snippets, reply)).ok().map(|()| result);
        }
    }

    /// Waits for the running job. Returns `None` at once if there is none.
    pub async fn finished(&mut self) -> Option<Vec<Colours>> {
        let colours = self.running.as_mut()?.await.ok();
        self.running = None;
        colours
    }
}

fn work(jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let grammars = Grammars::load();
        let colours = |snippet: &Arc<Snippet>| {
            let plain = Colours { key: snippet.key, tokens: Vec::new() };
            log::catch_panic(|| grammars.colours(snippet)).unwrap_or(plain)
        };
        let later = std::iter::from_fn(|| jobs.recv_timeout(IDLE_TIMEOUT).ok());
        for (snippets, reply) in [first].into_iter().chain(later) {
            // The dashboard may have closed.
            let _ = reply.send(snippets.iter().map(colours).collect());
        }
    }
}
