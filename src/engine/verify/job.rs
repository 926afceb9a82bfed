//! The jobs of a verification. Its progress and a request to cancel it pass through the store, so all dashboards share them.

use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::domain::identity::SessionKey;
use crate::domain::verification::{Attempt, Stage, Verification};
use crate::engine::Context;
use crate::engine::evidence::source_checks::{Checked, SourceCheck};
use crate::system::cancel;
use crate::verify::{self, Cancelled, Observer, Spec};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The time that a job gets beyond its two deadlines, to copy and remove files.
const SPARE_TIME: Duration = Duration::from_secs(600);

pub enum VerifyTask {
    Run(Box<SessionRun>),
    CheckSources(SourceCheck),
}

pub struct SessionRun {
    pub session: SessionKey,
    pub spec: Spec,
    pub is_automatic: bool,
}

pub enum VerifyDone {
    Ended { session: SessionKey, ending: Ending },
    Checked(Vec<Checked>),
}

pub enum Ending {
    Finished(Box<Verification>),
    Cancelled,
    Stopped(String),
}

impl VerifyTask {
    pub fn timeout(&self) -> Duration {
        match self {
            // The wait for another verification of the same tree has a deadline of its own.
            Self::Run(run) => 2 * run.spec.timeout + SPARE_TIME,
            Self::CheckSources(_) => Duration::from_secs(90),
        }
    }

    pub(crate) fn run(&self, cx: &mut Context) -> VerifyDone {
        match self {
            Self::Run(run) => {
                VerifyDone::Ended { session: run.session.clone(), ending: run.run(cx, &mut |_| {}) }
            }
            Self::CheckSources(check) => VerifyDone::Checked(check.run()),
        }
    }

    pub fn failed(&self, reason: String) -> VerifyDone {
        match self {
            Self::Run(run) => {
                VerifyDone::Ended { session: run.session.clone(), ending: Ending::Stopped(reason) }
            }
            Self::CheckSources(check) => VerifyDone::Checked(check.failed()),
        }
    }
}

impl SessionRun {
    pub(crate) fn run(&self, cx: &mut Context, on_stage: &mut dyn FnMut(Stage)) -> Ending {
        cx.store.refresh_connection(cx.now);
        let mut progress = Progress::new(cx, Some(self), on_stage);
        match progress.verify(&self.spec) {
            Ok(verification) => Ending::Finished(Box::new(verification)),
            // The engine has stopped, so it will not store this ending.
            Err(_) if cancel::is_requested() => {
                cx.store.write_if_healthy(|store| {
                    store.set_verification_attempt(&self.session.stored(), Some(&interrupted()))
                });
                Ending::Cancelled
            }
            Err(error) if error.is::<Cancelled>() => Ending::Cancelled,
            Err(error) => Ending::Stopped(format!("{error:#}")),
        }
    }
}

pub fn interrupted() -> Attempt {
    Attempt::Stopped { reason: "ostler was closed before the verification ended".to_owned() }
}

pub(crate) struct Progress<'a> {
    cx: &'a mut Context,
    /// `None` for a working tree without a session.
    run: Option<&'a SessionRun>,
    on_stage: &'a mut dyn FnMut(Stage),
    next_poll: Instant,
    is_cancelled: bool,
}

impl<'a> Progress<'a> {
    pub fn new(cx: &'a mut Context, run: Option<&'a SessionRun>, on_stage: &'a mut dyn FnMut(Stage)) -> Self {
        Self { cx, run, on_stage, next_poll: Instant::now(), is_cancelled: false }
    }

    pub fn verify(&mut self, spec: &Spec) -> Result<Verification> {
        let _claim = self.claim_tree(spec)?;
        verify::run(spec, self)
    }

    /// Two runs in one working tree would share its build folder and its ports, so one waits for the other.
    fn claim_tree(&mut self, spec: &Spec) -> Result<File> {
        let (name, began, mut has_waited) =
            (format!("verify {}", spec.root.display()), Instant::now(), false);
        loop {
            if let Some(claim) = self.cx.store.folder.try_to_claim(&name)? {
                return Ok(claim);
            }
            if !std::mem::replace(&mut has_waited, true) {
                self.on_stage(Stage::Waiting);
            }
            ensure!(!cancel::is_requested() && !self.is_cancelled(), Cancelled);
            ensure!(
                began.elapsed() < spec.timeout,
                "another verification of {} did not end in time",
                spec.root.display()
            );
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Observer for Progress<'_> {
    fn on_stage(&mut self, stage: Stage) {
        if let Some(SessionRun { session, is_automatic, .. }) = self.run {
            let attempt = Attempt::Running { stage, is_automatic: *is_automatic };
            // If this fails, the row shows the earlier stage.
            let _ = self
                .cx
                .store
                .write(|store| store.set_verification_attempt(&session.stored(), Some(&attempt)));
        }
        (self.on_stage)(stage);
    }

    fn is_cancelled(&mut self) -> bool {
        if let Some(run) = self.run.filter(|_| Instant::now() >= self.next_poll) {
            self.next_poll = Instant::now() + POLL_INTERVAL;
            let row = self.cx.store.read(|store| store.verification_row(&run.session.stored()));
            self.is_cancelled |= row.is_some_and(|row| row.is_cancelled);
        }
        self.is_cancelled
    }
}
