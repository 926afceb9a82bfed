//! Starts, cancels and ends a session's verification, and sends its fault to the agent.

use anyhow::{Context as _, Error, Result, bail, ensure};

use super::job::{Ending, SessionRun, VerifyDone, VerifyTask};
use super::project::Project;
use super::{Verifications, attempt_of};
use crate::domain::identity::SessionKey;
use crate::domain::inbox::answer::Message;
use crate::domain::inbox::decision::{DecisionId, Kind};
use crate::domain::session::Session;
use crate::domain::verification::{Attempt, Stage, TestCommand, Verification};
use crate::engine::evidence::test_status::placed_runs;
use crate::engine::inbox::Outbox;
use crate::engine::inbox::answering::AnswerRecord;
use crate::engine::inbox::pending::turn_reference;
use crate::engine::{Context, Effect, Task};
use crate::evidence::changed_files::Since;
use crate::protocol::verify::VerifyCommand;
use crate::protocol::{Failure, Outcome};
use crate::store::verifications::VerificationRow;
use crate::system::process;
use crate::verify::{Spec, session_command};

/// The most verifications that one process runs. Each takes one of the threads of the background jobs.
const MOST_RUNNING: usize = 4;

/// What a verification of a session would test.
pub struct Target {
    session: SessionKey,
    pub project: Project,
    since: Since,
    /// The command that the session itself ran.
    offer: Option<TestCommand>,
}

impl Target {
    pub fn of(cx: &Context, session: &Session) -> Result<Self> {
        ensure!(session.cycle.is_none(), "a cycle runs its own tests");
        let reader = cx.reader(&session.key).filter(|_| !session.is_being_read());
        let reader = reader.context("the session's transcript has not been read yet")?;
        let started = session.place.cwd.as_deref().context("the session's folder is not known")?;
        let activity = reader.fold().activity();
        let own = Session { verify: Default::default(), ..session.clone() };
        let placed = placed_runs(&own, reader, &activity, &cx.config);
        Ok(Self {
            session: session.key.clone(),
            since: Since::Branching(activity.began),
            offer: session_command::widest(&placed),
            project: Project::find(cx, placed.root, started),
        })
    }
}

pub enum Started {
    Run(SessionRun),
    Offer(TestCommand),
}

pub fn job(cx: &Context, run: SessionRun) -> Effect {
    cx.job(Task::Verify(VerifyTask::Run(Box::new(run))))
}

impl Verifications {
    pub fn serve(
        &mut self,
        cx: &mut Context,
        outbox: &mut Outbox,
        session: &Session,
        command: VerifyCommand,
    ) -> Result<Vec<Effect>> {
        let key = &session.key;
        match command {
            VerifyCommand::Cancel => {
                ensure!(session.verify.stage().is_some(), "no verification is running");
                if self.automatic.skip(key) {
                    return cx.done("The verification was cancelled");
                }
                cx.store.write(|store| store.cancel_verification(&key.stored()))?;
                cx.done("Cancelling the verification")
            }
            VerifyCommand::SendFault => {
                let current =
                    session.verify.current().context("the files have changed since the verification")?;
                let text = current.message_for_agent().context("the verification found nothing to fix")?;
                outbox.send(cx, key, Message::words(&text).map_err(Error::msg)?, AnswerRecord::composed())
            }
            command => match self.start(cx, session, command)? {
                Started::Run(run) => {
                    let mut effects = cx.done(format!("Started to verify {}", session.name))?;
                    effects.push(job(cx, run));
                    Ok(effects)
                }
                Started::Offer(command) => {
                    Ok(vec![Effect::reply(cx.request, Ok(Outcome::TestCommandOffered(key.clone(), command)))])
                }
            },
        }
    }

    pub fn start(&mut self, cx: &mut Context, session: &Session, command: VerifyCommand) -> Result<Started> {
        let mut target = Target::of(cx, session)?;
        let project = &mut target.project;
        ensure!(
            cx.config.mailboxes.is_none() || project.is_configured,
            "this session's tests are made up; in the demo, verify a session of the semver project"
        );
        ensure!(
            command == VerifyCommand::Start || !project.is_configured,
            "the config sets this project's test command"
        );
        match (command, target.offer.clone()) {
            (VerifyCommand::Start, _) if project.command.is_some() => {}
            (VerifyCommand::Accept(command), _) => {
                cx.store.write(|store| store.keep_test_command(&project.shared_folder, &command))?;
                project.command = Some(command);
            }
            (_, Some(offer)) => return Ok(Started::Offer(offer)),
            (_, None) => {
                bail!(Failure::refused("the session ran no test command to offer").hint(project.advice(cx)))
            }
        }
        ensure!(
            self.running.len() < MOST_RUNNING,
            "{MOST_RUNNING} verifications are running; wait for one to end"
        );
        let row = cx.store.read(|store| store.verification_row(&session.key.stored()));
        self.begin(cx, target, row.as_ref(), false).map(Started::Run)
    }

    /// Claims the session in the store, so that only one process verifies it.
    pub(super) fn begin(
        &mut self,
        cx: &mut Context,
        Target { session, project, since, .. }: Target,
        row: Option<&VerificationRow>,
        is_automatic: bool,
    ) -> Result<SessionRun> {
        let command = project.command.context("the project has no test command")?;
        let pid = std::process::id();
        let own = (pid, process::running(pid).context("cannot identify ostler's own process")?.birth());
        let attempt = Attempt::Running { stage: Stage::WithChange, is_automatic };
        // Other dashboards compare this time with the turn's, and a transcript's clock may be ahead of ours.
        let turn =
            cx.reader(&session).and_then(|reader| reader.fold().transcript.last_message.as_ref()?.mark.at);
        let began = cx.now.max(turn.unwrap_or_default());
        let is_claimed = !matches!(row.and_then(attempt_of), Some(Attempt::Running { .. }))
            && cx
                .store
                .write(|store| store.begin_verification(&session.stored(), row, &attempt, own, began))?;
        ensure!(is_claimed, "the session is already being verified");
        self.running.insert(session.clone());
        Ok(SessionRun {
            session,
            is_automatic,
            spec: Spec { root: project.root, command, since, timeout: project.timeout },
        })
    }

    /// Stores how a run ended, and returns its result. `None` if it was cancelled.
    pub fn end(
        &mut self,
        cx: &mut Context,
        session: &SessionKey,
        ending: Ending,
    ) -> Result<Option<Verification>> {
        self.running.remove(session);
        let name = session.stored();
        match ending {
            Ending::Finished(result) => {
                // The turn's card reports a fault, even if the user had seen the card without it.
                let turn = cx.reader(session).filter(|_| result.fault().is_some()).map(|reader| {
                    let reference = turn_reference(reader.fold().transcript.turn_changed);
                    DecisionId::derive(session, Kind::Turn, &reference)
                });
                cx.store.write(|store| {
                    store.finish_verification(&name, &result)?;
                    turn.iter().try_for_each(|card| store.reopen(card))
                })?;
                Ok(Some(*result))
            }
            Ending::Cancelled => {
                cx.store.write(|store| store.set_verification_attempt(&name, None)).map(|()| None)
            }
            Ending::Stopped(reason) => {
                let attempt = Attempt::Stopped { reason: reason.clone() };
                cx.store.write(|store| store.set_verification_attempt(&name, Some(&attempt)))?;
                bail!(reason)
            }
        }
    }

    pub fn on_done(&mut self, cx: &mut Context, done: VerifyDone) {
        match done {
            VerifyDone::Checked(results) => self.on_checked(results),
            // The session's row and view show the ending. An error of the store is shown as a problem.
            VerifyDone::Ended { session, ending } => drop(self.end(cx, &session, ending)),
        }
    }
}
