//! What a client knows of one host: its last snapshot, and the fate of each command that was sent to it.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::follower::Follower;
use super::link::{Introduction, Outbox};
use super::merge::Part;
use super::route::Delivery;
use super::unsent::Unsent;
use super::wire::{REQUEST_LIFETIME, ToHost};
use super::{faults, vetting};
use crate::config::hosts::HostConfig;
use crate::domain::Time;
use crate::domain::history::SearchResults;
use crate::domain::host_status::{Connection, Fault, HostStatus};
use crate::domain::inbox::decision::DecisionId;
use crate::domain::snapshot::Snapshot;
use crate::protocol::hosts::TEXT_IS_KEPT;
use crate::protocol::{Command, Failure, Outcome, Reply, Request, RequestId, Update};

/// The time that the host gets to store an answer that it took at the last moment.
const STORING_TIME: Duration = Duration::from_secs(2);
/// The most commands that wait for a reply. Beyond that, the oldest is forgotten.
const WAITING_LIMIT: usize = 256;

/// A command that waits for its reply.
struct Waiting {
    /// The id on this connection. `request` has the client's own.
    id: RequestId,
    request: Request,
    sent: Instant,
}

/// An answer whose connection ended before the reply.
struct Doubt {
    decision: DecisionId,
    /// After this, the old connection can no longer deliver the answer.
    settles_at: Instant,
    /// When the host was asked about it, while it has not replied.
    asked_at: Option<Instant>,
}

pub struct Host {
    pub config: HostConfig,
    pub status: HostStatus,
    pub snapshot: Arc<Snapshot>,
    pub findings: Option<Arc<SearchResults>>,
    pub follower: Option<Follower>,
    pub unsent: Unsent,
    outbox: Option<Outbox>,
    last_id: u64,
    waiting: VecDeque<Waiting>,
    doubts: Vec<Doubt>,
}

impl Host {
    pub fn new(config: HostConfig, state: &Path) -> Self {
        Self {
            status: HostStatus { machine: config.machine.clone(), ..HostStatus::default() },
            unsent: Unsent::new(state, &config.machine),
            config,
            snapshot: Arc::default(),
            findings: None,
            follower: None,
            outbox: None,
            last_id: 0,
            waiting: VecDeque::new(),
            doubts: Vec::new(),
        }
    }

    pub fn part(&self) -> Part<'_> {
        let in_doubt = self.doubts.iter().map(|doubt| &doubt.decision).collect();
        Part { status: &self.status, snapshot: &self.snapshot, in_doubt }
    }

    /// Returns `None` if there is no connection.
    pub fn post(&mut self, command: Command) -> Option<RequestId> {
        self.last_id += 1;
        let id = RequestId(self.last_id);
        self.outbox.as_ref()?.send(ToHost::Request(Box::new(Request { id, command })));
        Some(id)
    }

    pub fn send(&mut self, request: Request, delivery: Delivery) -> Result<(), Failure> {
        if let Some(decision) = answered(&request.command) {
            let mut on_the_way = self.waiting.iter().filter_map(|own| answered(&own.request.command));
            if on_the_way.any(|own| own == decision)
                || self.doubts.iter().any(|own| own.decision == *decision)
            {
                return Err(Failure::refused(format!(
                    "{} has not confirmed your last answer yet",
                    self.name()
                )));
            }
        }
        match (self.post(request.command.clone()), delivery) {
            (id, Delivery::Text) => self.unsent.keep(id, request.command),
            (Some(id), Delivery::Act) => {
                self.waiting.drain(..self.waiting.len().saturating_sub(WAITING_LIMIT));
                self.waiting.push_back(Waiting { id, request, sent: Instant::now() });
            }
            (Some(_), Delivery::Ask) | (_, Delivery::Mark) => {}
            (None, _) if request.command.is_save() => {
                let name = self.name();
                let refusal =
                    format!("{name} is not connected, so the file was not saved, and {TEXT_IS_KEPT}");
                return Err(Failure::refused(refusal));
            }
            (None, Delivery::Act | Delivery::Ask) => return Err(self.not_connected()),
        }
        Ok(())
    }

    pub fn not_connected(&self) -> Failure {
        let refusal = Failure::refused(format!("{} is not connected, so nothing was sent", self.name()));
        Failure { hint: self.status.fault().map(|fault| fault.remedy.clone()), ..refusal }
    }

    pub fn on_connected(&mut self, outbox: Outbox, introduction: Introduction, snapshot: Arc<Snapshot>) {
        let Introduction { user_home, noise, .. } = introduction;
        let (machine, connection) = (self.config.machine.clone(), Connection::Connected);
        self.status = HostStatus { machine, connection, user_home, noise, ..HostStatus::default() };
        (self.outbox, self.snapshot) = (Some(outbox), snapshot);
        self.unsent.recover();
        self.resend_text(|_| true);
        self.check_doubts(|_| true);
    }

    /// Returns a reply for each command that was still waiting for one.
    pub fn on_down(&mut self, fault: Fault, last_heard: Option<Time>) -> Vec<Update> {
        self.status.connection = Connection::Down(fault);
        self.status.stale_since = last_heard.or(self.status.stale_since);
        (self.outbox, self.findings) = (None, None);
        self.doubts.iter_mut().for_each(|doubt| doubt.asked_at = None);
        let mut replies = Vec::new();
        for Waiting { request, sent, .. } in std::mem::take(&mut self.waiting) {
            let settles_at = sent + REQUEST_LIFETIME + STORING_TIME;
            let doubt = |id: &DecisionId| Doubt { decision: id.clone(), settles_at, asked_at: None };
            self.doubts.extend(answered(&request.command).map(doubt));
            replies.push(Update::Reply(Some(request.id), Err(self.unknown_outcome(&request.command))));
        }
        replies
    }

    fn unknown_outcome(&self, command: &Command) -> Failure {
        let (what, hint) = match command {
            Command::Answer { .. } => ("answer", "ostler checks when it is back, and never sends it again"),
            Command::Send { .. } => ("message", "look at the conversation before you send it again"),
            _ if command.is_save() => ("save", TEXT_IS_KEPT),
            _ => ("command", "look at the result before you give it again"),
        };
        let name = self.name();
        Failure::unconfirmed(format!("{name} dropped out, so it is unknown whether your {what} arrived"))
            .hint(hint)
    }

    pub fn on_reply(&mut self, id: Option<RequestId>, reply: Reply) -> Update {
        let asked = self.take_waiting(id);
        let reply = vetting::reply(&self.config, asked.as_ref().map(|request| &request.command), reply);
        Update::Reply(asked.map(|request| request.id), reply)
    }

    /// Text is simply sent again. Anything else is left to the user, who may no longer want it.
    pub fn on_late(&mut self, id: RequestId) -> Option<Update> {
        if self.resend_text(|sent| sent == Some(id)) {
            return None;
        }
        let failure =
            Failure::refused(format!("the connection to {} stalled, so that was not done", self.name()));
        let asked = self.take_waiting(Some(id));
        let is_save = asked.as_ref().is_some_and(|request| request.command.is_save());
        let failure = failure.hint(if is_save { TEXT_IS_KEPT } else { "try again" });
        Some(Update::Reply(asked.map(|request| request.id), Err(failure)))
    }

    /// `answer` describes the answer that the host has stored for the decision.
    pub fn on_checked(&mut self, decision: &DecisionId, answer: Option<&str>) -> Option<Update> {
        let at = self.doubts.iter().position(|doubt| doubt.decision == *decision)?;
        let is_settled = self.doubts[at].asked_at.take()? >= self.doubts[at].settles_at;
        let lost = format!("{} is back, and your answer did not arrive", self.name());
        let reply = match answer.map(faults::quote) {
            Some(answer) => {
                Ok(Outcome::Done(format!("{} is back, and has the answer ({answer})", self.name())))
            }
            None if !is_settled => return None,
            None if self.snapshot.decision(decision).is_some() => {
                Err(Failure::refused(lost).hint("answer again"))
            }
            None => Err(Failure::refused(lost).hint("the request has closed since")),
        };
        self.doubts.remove(at);
        Some(Update::Reply(None, reply))
    }

    /// Whether [`Self::tick`] has anything to do.
    pub fn needs_ticks(&self) -> bool {
        let has_text = self.unsent.is_changed && !self.unsent.commands.is_empty();
        has_text || (self.outbox.is_some() && !self.doubts.is_empty())
    }

    pub fn tick(&mut self) {
        self.check_doubts(|doubt| doubt.asked_at.is_none() && Instant::now() >= doubt.settles_at);
        if self.unsent.is_changed && self.outbox.is_none() {
            // The text stays in memory, and a failure is reported on exit.
            let _ = self.unsent.store();
        }
    }

    /// Whether the host is connected, and has yet to confirm something.
    pub fn is_busy(&self) -> bool {
        self.outbox.is_some() && !(self.waiting.is_empty() && self.unsent.commands.is_empty())
    }

    /// Ends the connection. Returns what the user must be told, as the screen is gone.
    pub fn close(mut self) -> Vec<String> {
        let mut reports = self.unsent.store().map_or_else(|_| self.unsent.loss_reports(), |()| Vec::new());
        let is_for_agent =
            |own: &Waiting| matches!(own.request.command, Command::Answer { .. } | Command::Send { .. });
        if !self.doubts.is_empty() || self.waiting.iter().any(is_for_agent) {
            let name = self.name();
            reports.push(format!(
                "It is unknown whether your last answer reached {name}. `ostler inbox` shows what is open."
            ));
        }
        reports
    }

    fn name(&self) -> String {
        self.config.machine.to_string()
    }

    fn take_waiting(&mut self, id: Option<RequestId>) -> Option<Request> {
        let at = self.waiting.iter().position(|waiting| Some(waiting.id) == id)?;
        Some(self.waiting.remove(at)?.request)
    }

    /// Returns whether there was any.
    fn resend_text(&mut self, is_wanted: impl Fn(Option<RequestId>) -> bool) -> bool {
        let wanted = Vec::from_iter(self.unsent.commands.extract_if(.., |(id, _)| is_wanted(*id)));
        let has_any = !wanted.is_empty();
        for (_, command) in wanted {
            let id = self.post(command.clone());
            self.unsent.keep(id, command);
        }
        has_any
    }

    fn check_doubts(&mut self, is_due: impl Fn(&Doubt) -> bool) {
        let Some(outbox) = &self.outbox else { return };
        for doubt in self.doubts.iter_mut().filter(|doubt| is_due(doubt)) {
            doubt.asked_at = Some(Instant::now());
            outbox.send(ToHost::Check(doubt.decision.clone()));
        }
    }
}

fn answered(command: &Command) -> Option<&DecisionId> {
    if let Command::Answer { shown, .. } = command { Some(&shown.id) } else { None }
}
