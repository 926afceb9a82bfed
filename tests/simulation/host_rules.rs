//! The rules for a host whose connection can freeze or drop at any moment.

use std::time::Duration;

use ostler::domain::inbox::decision::{DecisionId, Route, Unanswerable};
use ostler::domain::machine::Machine;
use ostler::domain::snapshot::Snapshot;
use ostler::hosts::wire::HOST_SILENCE;
use ostler::protocol::{Command, FailureKind, Request, RequestId, Update};
use tokio::time::Instant;

/// After this long with a working connection, ostler must know whether an answer arrived.
const LONGEST_DOUBT: Duration = Duration::from_secs(16);

/// What the user knows of a command that the host has not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Told {
    Nothing,
    MayHaveRun,
    DidNotRun,
}

#[derive(Debug)]
struct Sent {
    /// `None` once its dashboard has quit.
    id: Option<RequestId>,
    json: String,
    decision: Option<DecisionId>,
    /// When the connection began that it was sent on.
    connection: Option<Instant>,
    at: Instant,
    told: Told,
}

/// The user's commands for the host's agents, until the host runs them.
#[derive(Default)]
pub struct SentCommands(Vec<Sent>);

/// The machine of the agent that the command writes to.
fn recipient(command: &Command) -> Option<&Machine> {
    match command {
        Command::Answer { shown, .. } => Some(shown.session.machine()),
        Command::Send { session, .. } | Command::SendComments(session) | Command::AskForHandoff(session) => {
            Some(session.machine())
        }
        Command::Steer(steering) => Some(steering.session()?.machine()),
        _ => None,
    }
}

impl SentCommands {
    pub fn on_sent(&mut self, Request { id, command }: &Request, connection: Option<Instant>, at: Instant) {
        let Some(machine) = recipient(command).filter(|machine| !machine.is_local()) else { return };
        let json = machine.as_peer(|| serde_json::to_string(command)).unwrap();
        let decision =
            if let Command::Answer { shown, .. } = command { Some(shown.id.clone()) } else { None };
        self.0.push(Sent { id: Some(*id), json, decision, connection, at, told: Told::Nothing });
    }

    pub fn on_update(&mut self, update: &Update) {
        let Update::Reply(id @ Some(_), reply) = update else { return };
        for sent in self.0.iter_mut().filter(|sent| sent.id == *id) {
            sent.told = match reply {
                Err(failure) if failure.kind != FailureKind::Unconfirmed => Told::DidNotRun,
                _ => Told::MayHaveRun,
            };
        }
    }

    pub fn on_quit(&mut self) {
        self.0.iter_mut().for_each(|sent| sent.id = None);
    }

    pub fn on_run(&mut self, command: &Command, connection: Instant, now: Instant) {
        if recipient(command).is_none() {
            return;
        }
        let json = serde_json::to_string(command).unwrap();
        let same = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, sent)| sent.json == json && sent.connection == Some(connection));
        let best = same.min_by_key(|(_, sent)| (sent.told == Told::DidNotRun, now - sent.at >= HOST_SILENCE));
        let Some((index, _)) = best else {
            panic!("a host runs a command once, on its own connection: {json}")
        };
        let sent = self.0.remove(index);
        assert!(sent.told != Told::DidNotRun, "a command that is reported as lost never runs: {json}");
        assert!(
            now - sent.at < HOST_SILENCE,
            "a stalled command never runs: {json} after {:?}",
            now - sent.at
        );
    }

    /// `is_frozen` says that the client still trusts a connection that does not work.
    pub fn check(&mut self, snapshot: &Snapshot, is_frozen: bool) {
        for sent in self.0.iter_mut().filter(|sent| sent.id.is_some()) {
            assert!(is_frozen || sent.told != Told::Nothing, "no command is lost in silence: {sent:?}");
            let card = sent.decision.as_ref().and_then(|id| snapshot.decision(id));
            // A card that takes an answer again tells the user that the first one did not arrive.
            if sent.told == Told::MayHaveRun && card.is_some_and(|card| card.why_unanswerable().is_none()) {
                sent.told = Told::DidNotRun;
            }
        }
    }
}

pub fn check_rows(snapshot: &Snapshot, is_connected: bool) {
    for session in snapshot.sessions.iter().filter(|session| !session.key.machine().is_local()) {
        let is_stale = session.stale_since.is_some();
        assert!(
            is_stale != is_connected,
            "a row is stale while its host is not connected: {}",
            session.key.id
        );
    }
    for card in snapshot.decisions.iter().filter(|card| !card.session.machine().is_local()) {
        assert!(is_connected || card.why_unanswerable().is_some(), "a stale row takes no answer: {card:?}");
    }
}

pub fn check_doubts(snapshot: &Snapshot, in_touch_for: Duration) {
    let doubted =
        snapshot.decisions.iter().find(|card| card.route == Route::Closed(Unanswerable::AnswerInDoubt));
    assert!(doubted.is_none() || in_touch_for < LONGEST_DOUBT, "every doubt is settled: {doubted:?}");
}
