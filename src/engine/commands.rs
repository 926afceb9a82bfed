//! Checks the user's commands against the current state, and runs them.

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};

use super::inbox::answering::AnswerRecord;
use super::plan::comments::work_of;
use super::sessions::open_pane;
use super::unsaved_text::TypedText;
use super::{Done, Effect, Engine};
use crate::agents::Contact;
use crate::config::Environment;
use crate::domain::Time;
use crate::domain::command::{Command, Outcome};
use crate::domain::decision::{Decision, DecisionId, Route, Urgency};
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::snapshot::Snapshot;
use crate::setup;
use crate::store::Mark;
use crate::system::{process, wake};
use crate::text::units::elapsed;

impl Engine {
    pub(super) fn run_command(&mut self, command: Command, now: Time) -> Vec<Effect> {
        let snapshot = self.snapshot();
        self.try_run_command(command, &snapshot, now)
            .unwrap_or_else(|error| vec![Effect::Tell(Outcome::Refused(format!("{error:#}")))])
    }

    fn try_run_command(&mut self, command: Command, snapshot: &Snapshot, now: Time) -> Result<Vec<Effect>> {
        if !matches!(
            command,
            Command::Open(_)
                | Command::KeepDraft { .. }
                | Command::ReadPlan { .. }
                | Command::Comment { .. }
                | Command::Seen(_)
                | Command::Present
                | Command::OpenPane(_)
                | Command::SetUp
        ) {
            self.refuse_agents(snapshot)?;
        }
        let done = |text: String| Ok(vec![Effect::Tell(Outcome::Done(text))]);
        let live = |key| snapshot.session(key).context("the session has ended");
        match command {
            Command::Answer { shown, answer } => self.answer(snapshot, &shown, answer, now),
            Command::Send { session, message } => {
                self.send(snapshot, &session, message, AnswerRecord::default(), now)
            }
            Command::Dismiss(id) => {
                let decision = self.find(snapshot, &id)?;
                ensure!(
                    decision.can_be_dismissed(),
                    "the agent is blocked until this is answered; snooze it instead"
                );
                self.store.write(|store| store.set_mark(&id, Mark::Dismissed, now))?;
                done(format!("Dismissed: {}", decision.summary))
            }
            Command::Seen(id) => {
                self.store.write_if_healthy(|store| store.set_mark(&id, Mark::Dismissed, now));
                Ok(Vec::new())
            }
            Command::Snooze(id) => {
                let (decision, span) = (self.find(snapshot, &id)?, self.config.alerts.snooze);
                self.hand_back(&decision)?;
                self.store.write(|store| store.set_mark(&id, Mark::SnoozedUntil(now + span), now))?;
                done(format!("Snoozed for {}: {}", elapsed(span), decision.summary))
            }
            Command::HandBack(id) => {
                let decision = self.find(snapshot, &id)?;
                self.hand_back(&decision)?;
                done(format!("{} now asks in its own terminal", snapshot.project(&decision.session)))
            }
            Command::Open(session) => {
                for decision in snapshot.decisions.iter().filter(|decision| decision.session == session) {
                    // If this fails, the hook still times out within a minute.
                    let _ = self.hand_back(decision);
                    if decision.urgency() == Urgency::Informational {
                        self.store
                            .write_if_healthy(|store| store.set_mark(&decision.id, Mark::Dismissed, now));
                    }
                }
                ensure!(self.config.mailboxes.is_none(), "the demo's sessions have no panes");
                let (to, here) = (self.contact(&session)?, self.config.terminal_info.clone());
                Ok(vec![Effect::Run(Box::new(move || {
                    Done::Outcome(open_pane::go(session.home.agent, &to, &here))
                }))])
            }
            Command::KeepDraft { key, text } => {
                Ok(self.save_typed_text(TypedText::Draft { session: key.stored(), text }))
            }
            Command::Comment { session, comment } => {
                let (session, work) =
                    snapshot.session(&session).map_or_else(|| (session.stored(), 0), work_of);
                Ok(self.save_typed_text(TypedText::Comment { session, work, comment }))
            }
            Command::ReadPlan { session, text } => {
                if let Some((name, work)) = snapshot.session(&session).map(work_of) {
                    self.store.write_if_healthy(|store| store.note_read((&name, work), &text, now));
                }
                Ok(Vec::new())
            }
            Command::SendComments(session) => self.send_comments(snapshot, &session, now),
            Command::Lock { ref session, shown } => done(self.lock(live(session)?, shown.as_deref(), now)?),
            Command::Lift { ref session, gate, is_lifted } => {
                ensure!(
                    live(session)?.gates.iter().any(|own| own.gate == gate),
                    "its project has no {} gate",
                    gate.name()
                );
                self.store.write(|store| store.set_lifted(&session.stored(), gate, is_lifted, now))?;
                done(format!(
                    "{} {} for this session",
                    if is_lifted { "Lifted" } else { "Restored" },
                    gate.name()
                ))
            }
            Command::AskForHandoff(ref session) => {
                self.ask_for_handoff(snapshot, live(session)?, AnswerRecord::default(), now)
            }
            Command::Continue(ref session) => self.propose_continuing(live(session)?),
            Command::Resume(sessions) => self.propose_resuming(sessions),
            Command::Launch(launch) => self.launch(launch, now),
            Command::Stop { ref session, is_sure } => self.stop(live(session)?, is_sure),
            Command::Forget(session) => {
                self.store.write(|store| store.set_ended(&session.stored(), now, false))?;
                self.lost_sessions.lost.retain(|past| past.key != session);
                Ok(Vec::new())
            }
            Command::OpenPane(address) => {
                let here = self.config.terminal_info.clone();
                Ok(vec![Effect::Run(Box::new(move || Done::Outcome(open_pane::go_to_pane(&address, &here))))])
            }
            Command::Present => {
                self.store.write_if_healthy(|store| store.note_presence(now));
                Ok(Vec::new())
            }
            Command::SetUp => {
                ensure!(self.config.mailboxes.is_none(), "the demo needs no setup");
                setup::apply(&setup::installation(&self.config)?, &self.config.user_home)?;
                done("Set up. Sessions that start from now on can be answered here".to_owned())
            }
        }
    }

    /// Stops an agent from approving its own requests by accident. A determined agent can bypass this check.
    fn refuse_agents(&self, snapshot: &Snapshot) -> Result<()> {
        const RULE: &str = "only the user answers, and this runs inside an agent's session";
        if let Some(variable) = self.config.terminal_info.agent_variable {
            bail!("{RULE} ({variable} is set); run it from a terminal of your own");
        }
        let hosts_a_session = |pid: &u32| {
            snapshot
                .sessions
                .iter()
                .any(|session| session.process.as_ref().is_some_and(|host| host.pid == Some(*pid)))
        };
        let is_agent = |pid: &u32| {
            process::launch(*pid, &[])
                .arguments
                .first()
                .is_some_and(|program| Agent::ALL.iter().any(|agent| program.contains(agent.name())))
        };
        match process::ancestors(std::process::id()).filter(hosts_a_session).find(is_agent) {
            Some(pid) => bail!("{RULE} (pid {pid}); run it from a terminal of your own"),
            None => Ok(()),
        }
    }

    pub(super) fn find(&mut self, snapshot: &Snapshot, id: &DecisionId) -> Result<Arc<Decision>> {
        snapshot.decision(id).cloned().ok_or_else(|| self.missing_decision_error(snapshot, &id.0))
    }

    /// Explains why an id, or an id prefix, matches no open decision.
    pub(super) fn missing_decision_error(&mut self, snapshot: &Snapshot, id: &str) -> Error {
        let successor = snapshot
            .decisions
            .iter()
            .find(|decision| decision.replaces.as_ref().is_some_and(|earlier| earlier.0.starts_with(id)));
        Error::msg(match (successor, self.store.read(|store| store.description_of(id))) {
            (Some(decision), _) => {
                format!("the plan has changed since it was shown; read it again, as {}", decision.id)
            }
            (_, Some(answer)) => format!("it has already been answered ({answer})"),
            (None, None) if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                format!("\"{id}\" is not the id of a decision; `ostler inbox` lists them")
            }
            (None, None) => {
                "it is not open: it was answered in the agent's terminal, has changed, or has ended"
                    .to_owned()
            }
        })
    }

    pub(super) fn contact(&self, session: &SessionKey) -> Result<Contact> {
        let usual = Environment::at(&self.config.user_home).agent_home(session.home.agent);
        ensure!(
            self.snapshot().session(session).is_none_or(|row| row.cycle.is_none()),
            "a cycle has no pane, and takes no message"
        );
        let live = self.sessions.get(session).context("the session has ended")?.live().clone();
        let others = self.sessions.iter().filter(|(key, other)| {
            *key != session && key.home == session.home && other.live().cwd == live.cwd
        });
        let neighbours = others.map(|(_, other)| other.live().name.clone()).collect();
        Ok(Contact {
            neighbours,
            is_default_home: session.home.path == usual,
            home: session.home.path.clone(),
            live,
        })
    }

    pub(super) fn hand_back(&mut self, decision: &Decision) -> Result<()> {
        if let Route::Hook { requests, hides_dialog: true } = &decision.route {
            self.store.write(|store| requests.iter().try_for_each(|request| store.hand_back(*request)))?;
            self.wake_hooks(requests);
        }
        Ok(())
    }

    pub(super) fn wake_hooks(&mut self, requests: &[i64]) {
        self.live_hooks()
            .iter()
            .filter(|row| requests.contains(&row.id))
            .for_each(|row| wake::wake(row.waiting.pid, row.waiting.started));
    }
}
