//! Checks the user's commands against the current state, and runs them.

use std::sync::Arc;

use anyhow::{Context as _, Error, Result, bail, ensure};

use super::comments::work_of;
use super::inbox::answering::AnswerRecord;
use super::lifecycle::continuation::propose_continuing;
use super::lifecycle::launches::refuse_if_running;
use super::lifecycle::naming::Rename;
use super::lifecycle::{adoption, new_session};
use super::plan::lock;
use super::sessions::detail::Selection;
use super::unsaved_text::TypedText;
use super::{Context, Effect, Features, Task};
use crate::agents::Contact;
use crate::config::EngineConfig;
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::inbox::decision::{Decision, DecisionId, Kind, Route, Standing, Urgency};
use crate::domain::snapshot::Snapshot;
use crate::protocol::worktrees::WorktreeCommand;
use crate::protocol::{Command, Failure, Outcome, Request};
use crate::store::InboxMark;
use crate::system::{process, wake};
use crate::text::units::elapsed;

impl Features {
    pub(super) fn serve(&mut self, cx: &mut Context, request: Request, effects: &mut Vec<Effect>) {
        let Request { id, command } = request;
        if acts_on_sessions(&command) {
            tracing::info!(request = id.0, command = <&str>::from(&command));
            // Store pending text first, because an answer includes the stored comments.
            cx.unstored.store_now(&mut cx.store);
            // Check the command against the files as they are now, not as they were at the last event.
            self.poll(cx, effects);
            self.publish(cx, effects);
        }
        cx.request = Some(id);
        if let Err(error) = self.run_command(cx, command, effects) {
            effects.push(Effect::reply(Some(id), Err(error.into())));
        }
        cx.request = None;
    }

    fn run_command(&mut self, cx: &mut Context, command: Command, effects: &mut Vec<Effect>) -> Result<()> {
        let (snapshot, now, request) = (&cx.snapshot(), cx.now, cx.request);
        let done = |report| Effect::reply(request, Ok(Outcome::Done(report)));
        let is_harmless = matches!(
            command,
            Command::Open(_) | Command::OpenPane(_) | Command::Seen(_) | Command::SetUp | Command::Refresh
        );
        if acts_on_sessions(&command) && !is_harmless {
            refuse_agents(cx, snapshot)?;
        }
        let live = |key| snapshot.session(key).context("the session has ended");
        match command {
            Command::Answer { shown, answer } if shown.kind() == Kind::PullRequest => {
                effects.extend(self.answer_pull_card(cx, shown, answer)?)
            }
            Command::PullRequest(command) => effects.extend(self.pull_requests.serve(cx, command)?),
            Command::Answer { shown, answer } if shown.kind() == Kind::Review => {
                effects.extend(self.reviews.answer(cx, &mut self.outbox, &shown, answer)?)
            }
            Command::Answer { shown, answer } => effects.extend(self.outbox.answer(cx, &shown, answer)?),
            Command::Send { session, message } => {
                effects.extend(self.outbox.send(cx, &session, message, AnswerRecord::default())?)
            }
            Command::Steer(command) => effects.extend(self.steering.serve(cx, command)?),
            Command::Dismiss(id) => {
                let decision = cx.find(&id)?;
                let refusal = Failure::refused("the agent is blocked until this is answered");
                ensure!(decision.can_be_dismissed(), refusal.hint("snooze it instead"));
                cx.store.write(|store| store.set_mark(&id, InboxMark::Dismissed, now))?;
                effects.push(done(format!("Dismissed: {}", decision.summary)));
            }
            Command::Seen(id) => cx.mark_seen(&id),
            Command::Snooze(id) => {
                let (decision, span) = (cx.find(&id)?, cx.config.alerts.snooze);
                cx.hand_back(&decision)?;
                cx.store.write(|store| store.set_mark(&id, InboxMark::SnoozedUntil(now + span), now))?;
                effects.push(done(format!("Snoozed for {}: {}", elapsed(span), decision.summary)));
            }
            Command::HandBack(id) => {
                let decision = cx.find(&id)?;
                cx.hand_back(&decision)?;
                let project = snapshot.project(&decision.session);
                effects.push(done(format!("{project} now asks in its own terminal")));
            }
            Command::Open(session) => {
                for decision in snapshot.decisions.iter().filter(|decision| decision.session == session) {
                    // If this fails, the hook still times out within a minute.
                    let _ = cx.hand_back(decision);
                    if decision.urgency() == Urgency::Informational {
                        cx.mark_seen(&decision.id);
                    }
                }
                ensure!(cx.config.mailboxes.is_none(), "the demo's sessions have no panes");
                effects.push(cx.job(Task::OpenSession(session.home.agent, cx.contact(&session)?)));
            }
            Command::KeepDraft { key, text } => {
                effects.extend(cx.save_typed_text(TypedText::Draft { session: key.stored(), text }))
            }
            Command::Comment { session, comment } => {
                let (session, work) =
                    snapshot.session(&session).map_or_else(|| (session.stored(), 0), work_of);
                effects.extend(cx.save_typed_text(TypedText::Comment { session, work, comment }));
            }
            Command::ReadPlan { session, text } => {
                if let Some((name, work)) = snapshot.session(&session).map(work_of) {
                    cx.store.write_if_healthy(|store| store.note_read((&name, work), &text, now));
                }
            }
            Command::MarkFileRead { session, path, version } => {
                cx.store.write(|store| store.mark_read(&session.stored(), &path, version.as_deref(), now))?
            }
            Command::SawFile { session, path, look } => {
                cx.store.write_if_healthy(|store| store.note_look(&session.stored(), &path, &look, now));
            }
            Command::SendComments(session) => effects.extend(self.outbox.send_comments(cx, &session)?),
            Command::Review { ref session, command } => {
                effects.extend(self.reviews.serve(cx, &mut self.outbox, live(session)?, command)?)
            }
            Command::Lock { ref session, shown } => {
                effects.push(done(lock(cx, live(session)?, shown.as_deref())?))
            }
            Command::Lift { ref session, gate, is_lifted } => {
                let has_gate = live(session)?.gates.iter().any(|own| own.gate == gate);
                ensure!(has_gate, "the session's project has no {} gate", gate.name());
                cx.store.write(|store| store.set_lifted(&session.stored(), gate, is_lifted, now))?;
                let verb = if is_lifted { "Lifted" } else { "Restored" };
                effects.push(done(format!("{verb} {} for this session", gate.name())));
            }
            Command::Verify(ref session, command) => {
                effects.extend(self.verifications.serve(cx, &mut self.outbox, live(session)?, command)?)
            }
            Command::AskForHandoff(ref session) => {
                effects.extend(self.outbox.ask_for_handoff(cx, live(session)?, AnswerRecord::default())?)
            }
            Command::Continue(ref session) => effects.push(propose_continuing(cx, live(session)?)?),
            Command::Resume(sessions) => {
                sessions.iter().try_for_each(|past| refuse_if_running(cx, &past.key))?;
                effects.push(cx.job(Task::ProposeResuming(sessions)));
            }
            Command::Adopt { ref session, reply } => {
                effects.push(adoption::propose(cx, live(session)?, reply)?)
            }
            Command::CancelAdoption(session) => effects.push(self.launches.awaited.cancel(cx, &session)?),
            Command::NewSession(command) => effects.extend(new_session::serve(cx, command)),
            Command::Rename { session, name } => {
                let rename = Rename::begin(cx, &session, name)?;
                effects.push(cx.job(Task::Rename(rename)));
            }
            Command::Launch(launch) => effects.push(self.launches.restore_and_launch(cx, launch)?),
            Command::Stop { ref session, is_sure } => {
                effects.extend(self.launches.stop(cx, live(session)?, is_sure)?)
            }
            Command::Forget(session) => {
                cx.store.write(|store| store.set_ended(&session.stored(), now, false))?;
                self.lost_sessions.lost.retain(|past| past.key != session);
            }
            Command::OpenPane(address) => effects.push(cx.job(Task::OpenPane(address))),
            Command::Present => _ = cx.store.write_if_healthy(|store| store.note_presence(now)),
            Command::SetUp => {
                ensure!(cx.config.mailboxes.is_none(), "the demo needs no setup");
                effects.push(cx.job(Task::SetUp));
            }
            Command::Instructions(command) => effects.extend(self.instructions.serve(cx, command)?),
            Command::Select(session) => self.selection = session.map(Selection::new),
            Command::Browse(query) => self.history.browse(query),
            Command::Worktrees(command) => effects.extend(self.worktrees.serve(cx, command)),
            Command::ReadEvidence(query) => self.evidence_reader.show(query),
            Command::ReadConversation(query) => self.conversation.show(query),
            Command::WatchScreen(session) => self.live.watch(session),
            Command::PassKey(session, keystroke) => {
                refuse_agents(cx, snapshot)?;
                self.live.pass(session, keystroke);
            }
            Command::Away(is_away) => {
                self.live.is_away = is_away;
                self.presence.set_away(cx, is_away);
            }
            Command::Host(_) => bail!("the config has no hosts"),
            Command::Refresh => {}
        }
        Ok(())
    }
}

impl Context {
    fn mark_seen(&mut self, id: &DecisionId) {
        self.store.write_if_healthy(|store| store.set_mark(id, InboxMark::Dismissed, self.now));
    }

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
        let is_meant = |earlier: &DecisionId| earlier.0.starts_with(id);
        let successor = snapshot.decisions.iter().find(|own| own.replaces.as_ref().is_some_and(is_meant));
        Error::new(match (successor, self.store.read(|store| store.description_of(id))) {
            (Some(decision), _) => Failure::refused("the plan has changed since it was shown")
                .hint(format!("read it again, as {}", decision.id)),
            (_, Some(answer)) => {
                Failure::refused(format!("the request has already been answered ({answer})"))
            }
            (None, None) if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Failure::refused(format!("\"{id}\" is not the id of a decision"))
                    .hint("`ostler inbox` lists them")
            }
            (None, None) => Failure::refused(
                "the request is not open: it was answered in the agent's terminal, has changed, or has ended",
            ),
        })
    }

    pub fn contact(&self, session: &SessionKey) -> Result<Contact> {
        ensure!(
            self.snapshot().session(session).is_none_or(|row| row.cycle.is_none()),
            "a cycle has no pane, and takes no message"
        );
        let live = self.sessions.get(session).context("the session has ended")?.live().clone();
        let others = self.sessions.iter().filter(|(key, other)| {
            *key != session && key.home == session.home && other.live().cwd == live.cwd
        });
        let neighbours = others.map(|(_, other)| other.live().name.clone()).collect();
        let home = session.home.path.clone();
        Ok(Contact { neighbours, is_default_home: self.is_default_home(&session.home), home, live })
    }

    pub fn hand_back(&mut self, decision: &Decision) -> Result<()> {
        if let Route::Hook { requests, hides_dialog: true } = &decision.route {
            self.store.write(|store| requests.iter().try_for_each(|request| store.hand_back(*request)))?;
            self.wake_hooks(requests);
        }
        Ok(())
    }

    pub fn wake_hooks(&self, requests: &[i64]) {
        for row in self.live_hooks().iter().filter(|row| requests.contains(&row.id)) {
            wake::wake(row.waiting.pid, row.waiting.started);
        }
    }
}

/// The other commands only store text, choose what the engine follows, or pass a key, which has checks of its own.
fn acts_on_sessions(command: &Command) -> bool {
    use Command::*;
    !matches!(
        command,
        KeepDraft { .. }
            | Comment { .. }
            | ReadPlan { .. }
            | MarkFileRead { .. }
            | SawFile { .. }
            | Present
            | Instructions(_)
            | Select(_)
            | Browse(_)
            | Worktrees(WorktreeCommand::Watch(_))
            | NewSession(_)
            | ReadEvidence(_)
            | ReadConversation(_)
            | WatchScreen(_)
            | PassKey(..)
            | Away(_)
    )
}

/// Stops an agent from approving its own requests by accident. A determined agent can bypass this check.
pub(super) fn refuse_agents(cx: &Context, snapshot: &Snapshot) -> Result<()> {
    let Some(sign) = agent_sign(&cx.config, snapshot) else { return Ok(()) };
    let refusal = format!("only the user answers, and this runs inside an agent's session ({sign})");
    bail!(Failure::refused(refusal).hint("run it from a terminal of your own"))
}

/// What shows that this process runs inside an agent's session, if anything does.
pub fn agent_sign(config: &EngineConfig, snapshot: &Snapshot) -> Option<String> {
    if let Some(variable) = config.terminal_info.agent_variable {
        return Some(format!("{variable} is set"));
    }
    let agents: Vec<u32> =
        snapshot.sessions.iter().filter_map(|session| session.process.as_ref()?.pid).collect();
    let names_agent = |program: &String| Agent::ALL.iter().any(|agent| program.contains(agent.name()));
    let is_agent = |pid: &u32| process::launch(*pid, &[]).arguments.first().is_some_and(names_agent);
    let agent = process::ancestors(std::process::id()).filter(|pid| agents.contains(pid)).find(is_agent);
    agent.map(|pid| format!("pid {pid}"))
}
