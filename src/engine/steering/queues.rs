//! Adds each session's queue to the snapshot.

use std::collections::BTreeMap;

use super::limits;
use crate::domain::evidence::claim::claims_tests_pass;
use crate::domain::identity::{Host, SessionKey};
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::domain::session::queue::{Queue, QueuedMessage, Situation, StrandedQueue, TestClaim, turn_id};
use crate::domain::session::state::State;
use crate::domain::snapshot::Snapshot;
use crate::engine::Context;
use crate::engine::evidence::test_status::TestTracker;
use crate::store::queue::Recipient;
use crate::text::units::count;

pub fn recipient(session: &Session) -> Recipient {
    let process = session.process.as_ref().map(|process| {
        let started = process.started.map_or(0, |started| started.timestamp_millis());
        format!("{} {started}", process.pid.unwrap_or_default())
    });
    Recipient {
        session: session.key.stored(),
        home: session.key.home.path.to_string_lossy().into_owned(),
        title: session.title(),
        process: process.unwrap_or_default(),
    }
}

/// The recipient's key, if its home is one that this process looks in.
fn key_of(cx: &Context, recipient: &Recipient) -> Option<SessionKey> {
    let (agent, id) = recipient.session.split_once('/')?;
    let mut homes = cx.config.homes.iter();
    let home =
        homes.find(|home| home.agent.name() == agent && home.path.to_string_lossy() == recipient.home)?;
    Some(SessionKey { id: id.to_owned(), home: home.clone() })
}

pub fn add_to(cx: &Context, snapshot: &mut Snapshot, tests: &TestTracker) {
    limits::add_to(cx, snapshot);
    let mut queues = BTreeMap::<usize, Vec<QueuedMessage>>::new();
    for (to, message) in cx.store.read(|store| store.queued()) {
        let Some(key) = key_of(cx, &to) else { continue };
        let is_same_process = |session: &Session| recipient(session).process == to.process;
        let is_successor = |session: &Session| {
            let has_own_process =
                session.process.as_ref().is_some_and(|own| own.host != Host::Daemon && own.pid.is_some());
            session.key.home == key.home && has_own_process && is_same_process(session)
        };
        let sessions = &snapshot.sessions;
        let own = sessions.iter().position(|session| session.key == key);
        if let Some(index) = own.or_else(|| sessions.iter().position(is_successor)) {
            let is_outdated = own.is_none() || !is_same_process(&sessions[index]);
            queues.entry(index).or_default().push(QueuedMessage { is_outdated, ..message });
        } else if let Some(queue) = snapshot.stranded.iter_mut().find(|queue| queue.session == key) {
            queue.messages.push(message);
        } else {
            snapshot.stranded.push(StrandedQueue { session: key, title: to.title, messages: vec![message] });
        }
    }
    for (index, messages) in queues {
        let session = &snapshot.sessions[index];
        let Some(tracked) = cx.sessions.get(&session.key) else { continue };
        let transcript = tracked.sources().transcript();
        let is_turn_used =
            cx.store.read(|store| store.is_turn_used(&session.key.stored(), &turn_id(transcript)));
        // The tracker checks only an idle session's claim, and not one beside a command in the background.
        let is_doubted = session.status.state == State::Working
            && session.tests.contradiction().is_some()
            && transcript.last_message.as_ref().is_some_and(|last| claims_tests_pass(&last.text));
        let claim = if is_doubted { TestClaim::Contradicted } else { tests.claim_of(&session.key) };
        let queue =
            Queue::new(messages, &Situation { session, transcript, claim, is_turn_used, now: cx.now });
        snapshot.sessions[index].queue = queue;
    }
}

/// A session that has ended has no row, so its unsent messages are reported here.
pub fn problems(stranded: &[StrandedQueue]) -> impl Iterator<Item = Problem> {
    stranded.iter().map(|StrandedQueue { session, title, messages }| {
        let unsent = count(messages.len(), "message");
        let advice = "open the queue in the dashboard, or run `ostler queue`";
        Problem::new(&session.home.path, format!("{title} ended with {unsent} in its queue; {advice}"))
    })
}
