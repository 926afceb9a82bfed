//! Reads the terminal's events, and the signals that end or resume the dashboard.

use std::sync::Arc;
use std::task::{Context, Wake};
use std::thread::{self, Thread};
use std::time::Duration;
use std::{io, iter};

use crossterm::event::{self, Event, EventStream, KeyCode};
use futures_util::StreamExt;
use futures_util::future::select_all;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{self, JoinHandle};
use tokio::time::{sleep, timeout};

use super::{CLOCK_INTERVAL, terminal};

/// Events that follow each other within this time are handled with no frame between them.
const BURST_GAP: Duration = Duration::from_micros(200);
/// The most events that are handled between two frames.
const BATCH: usize = 4096;

pub struct Keyboard {
    batches: mpsc::UnboundedReceiver<Vec<io::Result<Event>>>,
    /// Dropping the sender ends the reader.
    reader: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Keyboard {
    /// The stream is polled on a blocking thread, because it blocks on half an escape sequence or a closed terminal.
    pub fn start() -> Self {
        let ((sender, batches), (stop, stopping)) = (mpsc::unbounded_channel(), oneshot::channel());
        let reader = task::spawn_blocking(move || {
            let stream = EventStream::new().take_until(stopping);
            run_until_released(stream.for_each(async |first| drop(sender.send(burst(first)))));
        });
        Self { batches, reader: Some((stop, reader)) }
    }

    pub async fn next(&mut self) -> Option<Vec<io::Result<Event>>> {
        self.batches.recv().await
    }

    /// Returns once the terminal is no longer read, so that another program can have it.
    pub async fn stop(&mut self) {
        if let Some((stop, reader)) = self.reader.take() {
            drop(stop);
            let _ = timeout(CLOCK_INTERVAL, reader).await;
        }
    }

    /// Waits until the user presses Enter, the terminal closes, or a signal ends the program.
    pub async fn await_enter(&mut self, signals: &mut Signals) {
        let is_enter = |event: &Event| event.as_key_event().is_some_and(|key| key.code == KeyCode::Enter);
        let goes_on = |event: &io::Result<Event>| event.as_ref().is_ok_and(|event| !is_enter(event));
        while !terminal::is_gone() {
            tokio::select! {
                batch = self.next() => if !batch.is_some_and(|events| events.iter().all(goes_on)) { return },
                number = signals.next() => if number != SIGCONT { return },
                () = sleep(CLOCK_INTERVAL) => {}
            }
        }
    }
}

fn burst(first: io::Result<Event>) -> Vec<io::Result<Event>> {
    let rest = iter::from_fn(|| event::poll(BURST_GAP).ok()?.then(event::read));
    iter::once(first).chain(rest).take(BATCH).collect()
}

/// Runs the future on this thread, and then waits until nothing holds its waker.
///
/// Dropping an event stream only signals crossterm's thread, which keeps the waker for as long as it reads the terminal.
fn run_until_released(future: impl Future) {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (unpark, mut future) = (Arc::new(Unpark(thread::current())), Box::pin(future));
    while future.as_mut().poll(&mut Context::from_waker(&Arc::clone(&unpark).into())).is_pending() {
        thread::park();
    }
    drop(future);
    while Arc::strong_count(&unpark) > 1 {
        thread::park_timeout(Duration::from_millis(1));
    }
}

const SIGNALS: [i32; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCONT];

pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let streams = SIGNALS.into_iter().map(|number| signal(SignalKind::from_raw(number)));
        streams.collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> i32 {
        SIGNALS[select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await.1]
    }
}
