//! Checks the user's commands against the current state, and runs them.

use std::sync::Arc;

use anyhow::{Context as _, Error, Result, bail, ensure};

use super::comments::work_of;
use super::inbox::answering::AnswerRecord;
use super::lifecycle::continuation::propose_continuing;
use super::lifecycle::restarts::propose_resuming;
use super::plan::lock;
use super::sessions::open_pane;
use super::unsaved_text::TypedText;
use super::{Context, Done, Effect, Engine};
use crate::agents::Contact;
use crate::config::Environment;
use crate::domain::command::{Command, Outcome};
use crate::domain::inbox::decision::{Decision, DecisionId, Route, Standing, Urgency};
use crate::domain::session::identity::{Agent, SessionKey};
use crate::domain::snapshot::Snapshot;
use crate::setup;
use crate::store::InboxMark;
use crate::system::{process, wake};
use crate::text::units::elapsed;

impl Engine {
    pub(super) fn run_command(&mut self, command: Command) -> Vec<Effect> {
        self.try_run_command(command)
            .unwrap_or_else(|error| vec![Effect::Tell(Outcome::Refused(format!("{error:#}")))])
    }

    fn try_run_command(&mut self, command: Command) -> Result<Vec<Effect>> {
        let (snapshot, now, cx) = (&self.cx.snapshot(), self.cx.now, &mut self.cx);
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
            refuse_agents(cx, snapshot)?;
        }
        let done = |text: String| Ok(vec![Effect::Tell(Outcome::Done(text))]);
        let live = |key| snapshot.session(key).context("the session has ended");
        match command {
            Command::Answer { shown, answer } => self.outbox.answer(cx, &shown, answer),
            Command::Send { session, message } => {
                self.outbox.send(cx, &session, message, AnswerRecord::default())
            }
            Command::Dismiss(id) => {
                let decision = cx.find(&id)?;
                ensure!(
                    decision.can_be_dismissed(),
                    "the agent is blocked until this is answered; snooze it instead"
                );
                cx.store.write(|store| store.set_mark(&id, InboxMark::Dismissed, now))?;
                done(format!("Dismissed: {}", decision.summary))
            }
            Command::Seen(id) => {
                cx.store.write_if_healthy(|store| store.set_mark(&id, InboxMark::Dismissed, now));
                Ok(Vec::new())
            }
            Command::Snooze(id) => {
                let (decision, span) = (cx.find(&id)?, cx.config.alerts.snooze);
                cx.hand_back(&decision)?;
                cx.store.write(|store| store.set_mark(&id, InboxMark::SnoozedUntil(now + span), now))?;
                done(format!("Snoozed for {}: {}", elapsed(span), decision.summary))
            }
            Command::HandBack(id) => {
                let decision = cx.find(&id)?;
                cx.hand_back(&decision)?;
                done(format!("{} now asks in its own terminal", snapshot.project(&decision.session)))
            }
            Command::Open(session) => {
                for decision in snapshot.decisions.iter().filter(|decision| decision.session == session) {
                    // If this fails, the hook still times out within a minute.
                    let _ = cx.hand_back(decision);
                    if decision.urgency() == Urgency::Informational {
                        cx.store.write_if_healthy(|store| {
                            store.set_mark(&decision.id, InboxMark::Dismissed, now)
                        });
                    }
                }
                ensure!(cx.config.mailboxes.is_none(), "the demo's sessions have no panes");
                let (to, here) = (cx.contact(&session)?, cx.config.terminal_info.clone());
                Ok(vec![Effect::Run(Box::new(move || {
                    Done::Outcome(open_pane::go(session.home.agent, &to, &here))
                }))])
            }
            Command::KeepDraft { key, text } => {
                Ok(cx.save_typed_text(TypedText::Draft { session: key.stored(), text }))
            }
            Command::Comment { session, comment } => {
                let (session, work) =
                    snapshot.session(&session).map_or_else(|| (session.stored(), 0), work_of);
                Ok(cx.save_typed_text(TypedText::Comment { session, work, comment }))
            }
            Command::ReadPlan { session, text } => {
                if let Some((name, work)) = snapshot.session(&session).map(work_of) {
                    cx.store.write_if_healthy(|store| store.note_read((&name, work), &text, now));
                }
                Ok(Vec::new())
            }
            Command::SendComments(session) => self.outbox.send_comments(cx, &session),
            Command::Lock { ref session, shown } => done(lock(cx, live(session)?, shown.as_deref())?),
            Command::Lift { ref session, gate, is_lifted } => {
                ensure!(
                    live(session)?.gates.iter().any(|own| own.gate == gate),
                    "its project has no {} gate",
                    gate.name()
                );
                cx.store.write(|store| store.set_lifted(&session.stored(), gate, is_lifted, now))?;
                done(format!(
                    "{} {} for this session",
                    if is_lifted { "Lifted" } else { "Restored" },
                    gate.name()
                ))
            }
            Command::AskForHandoff(ref session) => {
                self.outbox.ask_for_handoff(cx, live(session)?, AnswerRecord::default())
            }
            Command::Continue(ref session) => propose_continuing(cx, live(session)?),
            Command::Resume(sessions) => propose_resuming(cx, sessions),
            Command::Launch(launch) => self.launches.launch(cx, launch),
            Command::Stop { ref session, is_sure } => self.launches.stop(cx, live(session)?, is_sure),
            Command::Forget(session) => {
                cx.store.write(|store| store.set_ended(&session.stored(), now, false))?;
                self.lost_sessions.lost.retain(|past| past.key != session);
                Ok(Vec::new())
            }
            Command::OpenPane(address) => {
                let here = cx.config.terminal_info.clone();
                Ok(vec![Effect::Run(Box::new(move || Done::Outcome(open_pane::go_to_pane(&address, &here))))])
            }
            Command::Present => {
                cx.store.write_if_healthy(|store| store.note_presence(now));
                Ok(Vec::new())
            }
            Command::SetUp => {
                ensure!(cx.config.mailboxes.is_none(), "the demo needs no setup");
                setup::apply(&setup::installation(&cx.config)?, &cx.config.user_home)?;
                done("Set up. Sessions that start from now on can be answered here".to_owned())
            }
        }
    }
}

impl Context {
    /// Applies the user's snooze to a decision. Returns `None` if they dismissed it.
    pub fn marked(&self, decision: Decision) -> Option<Decision> {
        match self.store.read(|store| store.mark(&decision.id)) {
            Some(InboxMark::Dismissed) => None,
            Some(InboxMark::SnoozedUntil(until)) if until > self.now => {
                Some(Decision { standing: Standing::Snoozed { until }, ..decision })
            }
            _ => Some(decision),
        }
    }

    pub fn find(&self, id: &DecisionId) -> Result<Arc<Decision>> {
        let snapshot = self.snapshot();
        snapshot.decision(id).cloned().ok_or_else(|| self.missing_decision_error(&snapshot, &id.0))
    }

    /// Explains why an id, or an id prefix, matches no open decision.
    pub fn missing_decision_error(&self, snapshot: &Snapshot, id: &str) -> Error {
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

    pub fn contact(&self, session: &SessionKey) -> Result<Contact> {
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

    pub fn hand_back(&mut self, decision: &Decision) -> Result<()> {
        if let Route::Hook { requests, hides_dialog: true } = &decision.route {
            self.store.write(|store| requests.iter().try_for_each(|request| store.hand_back(*request)))?;
            self.wake_hooks(requests);
        }
        Ok(())
    }

    pub fn wake_hooks(&self, requests: &[i64]) {
        self.live_hooks()
            .iter()
            .filter(|row| requests.contains(&row.id))
            .for_each(|row| wake::wake(row.waiting.pid, row.waiting.started));
    }
}

/// Stops an agent from approving its own requests by accident. A determined agent can bypass this check.
fn refuse_agents(cx: &Context, snapshot: &Snapshot) -> Result<()> {
    const RULE: &str = "only the user answers, and this runs inside an agent's session";
    if let Some(variable) = cx.config.terminal_info.agent_variable {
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
