//! The invariants that the simulation checks. Each failure message starts with the rule's name and a colon.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::TimeDelta;
use ostler::domain::identity::DraftKey;
use ostler::domain::inbox::answer::{Answer, GO_AHEAD};
use ostler::domain::inbox::decision::Decision;
use ostler::domain::snapshot::Snapshot;
use ostler::protocol::Command;
use ostler::protocol::steering::{QueueChange, SteeringCommand};
use ostler::report::Report;
use serde_json::{Value, json};

use super::actor::Actor;
use super::agent_actions::YES_NO;
use super::home::Home;
use super::host;
use crate::support::registry;
use crate::support::rng::Rng;
use crate::support::test_env::TestEnv;

/// The position of a comment: a version of the plan and a block in it.
type Place = (String, Option<usize>);

/// The simulation's record of what the user has seen and done.
#[derive(Default)]
pub struct Observed {
    /// The tokens that have been on screen.
    seen: HashSet<String>,
    /// The user's answers: the session, the decision, and whether the answer has been delivered.
    answers: Vec<(String, Decision, bool)>,
    /// How many more messages each session is allowed to receive.
    messages: HashMap<String, usize>,
    pub last_answer: Option<Command>,
    /// Drafts and comments, by session and comment position. Each is removed once the agent has received it.
    texts: HashMap<(String, Option<Place>), String>,
}

/// Returns the tokens in the text: the unique words with which an actor marks each part of a request.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.starts_with("tks"))
}

/// The host's own name for a draft or a session, if it is the host's.
fn on_host(name: &str) -> Option<&str> {
    name.strip_suffix(host::NAME)?.strip_suffix('@')
}

impl Observed {
    pub fn saw(&mut self, screen: &str) {
        let words = screen.lines().filter(|line| line.contains("tks")).flat_map(tokens);
        self.seen.extend(words.map(str::to_owned));
    }

    pub fn has_seen(&self, token: &str) -> bool {
        self.seen.contains(token)
    }

    pub fn allow_messages(&mut self, session: &str, count: usize) {
        *self.messages.entry(session.to_owned()).or_default() += count;
    }

    pub fn note(&mut self, command: &Command, is_by_user: bool) {
        match command {
            Command::KeepDraft { key, text } => drop(self.texts.insert((key.stored(), None), text.clone())),
            Command::Comment { session, comment } => drop(self.texts.insert(
                (session.stored(), Some((comment.version.clone(), comment.block))),
                comment.text.clone(),
            )),
            Command::Answer { shown, answer } => {
                assert!(is_by_user, "no answer without the user: {answer:?}");
                if matches!(answer, Answer::Yes { .. } | Answer::Choices(_)) {
                    let request = serde_json::to_value(shown.request.report()).unwrap();
                    let request = crate::support::model::strings(&request).join(" ");
                    let unseen: Vec<_> =
                        tokens(&request).filter(|token| !self.seen.contains(*token)).collect();
                    assert!(unseen.is_empty(), "what is approved was drawn: {unseen:?} never were");
                }
                self.answers.push((shown.session.id.clone(), Decision::clone(shown), false));
                self.allow_messages(&shown.session.id, 1);
                self.last_answer = Some(command.clone());
            }
            Command::Send { session, .. }
            | Command::SendComments(session)
            | Command::AskForHandoff(session) => {
                assert!(is_by_user, "no answer without the user: {command:?}");
                self.allow_messages(&session.id, 1);
            }
            Command::Steer(steering) => {
                assert!(is_by_user, "no answer without the user: {command:?}");
                self.note_steering(steering);
            }
            _ => {}
        }
    }

    /// A draft that is queued becomes the queue's to keep, which `queues` checks.
    fn note_steering(&mut self, command: &SteeringCommand) {
        let (sessions, draft) = match command {
            SteeringCommand::Queue { session, .. } => (vec![session], Some(DraftKey::Reply(session.clone()))),
            SteeringCommand::Broadcast { sessions, .. } => {
                (sessions.iter().collect(), Some(DraftKey::Broadcast))
            }
            SteeringCommand::RetryAtReset(sessions) => (sessions.iter().collect(), None),
            SteeringCommand::Interrupt { session, .. }
            | SteeringCommand::Change { session, change: QueueChange::SendNow, .. } => (vec![session], None),
            SteeringCommand::Change { .. } => return,
        };
        sessions.into_iter().for_each(|session| self.allow_messages(&session.id, 1));
        draft.and_then(|draft| self.texts.remove(&(draft.stored(), None)));
    }

    pub fn hook_replied(&mut self, session: &str, call: &str, token: &str, reply: &str) {
        let mut own = self.answers.iter_mut().filter(|(id, ..)| id == session).peekable();
        assert!(own.peek().is_some(), "no answer without the user: {session} was told {reply}");
        let given = own.find(|(_, shown, is_delivered)| shown.reference == call && !*is_delivered);
        let Some((_, _, is_delivered)) = given else {
            panic!("none twice or to another request: {token} was told {reply}")
        };
        *is_delivered = true;
        self.hook_printed(session, reply);
    }

    pub fn hook_printed(&mut self, session: &str, printed: &str) {
        let printed = serde_json::from_str::<Value>(printed).unwrap();
        self.delivered(session, &crate::support::model::strings(&printed).concat());
    }

    fn delivered(&mut self, session: &str, words: &str) {
        self.texts.retain(|(own, _), text| {
            !(on_host(own).unwrap_or(own).ends_with(session)
                && text.split_whitespace().all(|word| words.contains(word)))
        });
    }

    pub fn message_received(&mut self, session: &str, text: &str) {
        let left = self.messages.entry(session.to_owned()).or_default();
        *left = left.checked_sub(1).unwrap_or_else(|| {
            panic!("no answer without the user, and none twice: {session} was sent {text}")
        });
        if text.starts_with(GO_AHEAD) {
            let is_for = |shown: &Decision| {
                let asked = tokens(&shown.summary).last();
                asked.is_some_and(|token| {
                    token.ends_with(YES_NO) && tokens(text).any(|quoted| quoted == token)
                })
            };
            assert!(
                self.answers.iter().any(|(id, shown, _)| id == session && is_for(shown)),
                "a yes quotes the yes-or-no question that it answers: {session} was sent {text}"
            );
        }
        self.delivered(session, text);
    }

    /// `host` is `None` while text has no way to reach it.
    pub fn check_texts(&self, own: &Home, host: Option<&Home>) {
        for ((session, place), text) in self.texts.iter().filter(|(_, text)| !text.trim().is_empty()) {
            let (home, name) = on_host(session).map_or((Some(own), &**session), |name| (host, name));
            let Some(Home { store, .. }) = home else { continue };
            let is_kept = match place {
                // A message that a session could not take is added to its draft.
                None => store.drafts().unwrap().get(name).is_some_and(|draft| {
                    draft.strip_prefix(text).is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"))
                }),
                Some(_) => store.unsent_comments(name).unwrap().iter().any(|comment| comment.text == *text),
            };
            assert!(is_kept, "no saved text is lost: {text:?} of {session}");
        }
    }
}

/// Asserts that a session that has been blocked for more than two seconds is in the inbox.
pub fn check_inbox(actor: &Actor, snapshot: &Snapshot) {
    if actor.blocked_since.is_some_and(|since| (actor.now() - since).abs() > TimeDelta::seconds(2)) {
        let is_listed = snapshot
            .decisions
            .iter()
            .any(|decision| decision.session.id == actor.session.id() && !decision.can_be_dismissed());
        assert!(
            is_listed,
            "every blocked session is in the inbox: {} is not in {:?}",
            actor.session.id(),
            snapshot.decisions
        );
    }
}

pub fn check_counts(snapshot: &Snapshot, screen: &str) {
    let needing: Vec<_> = snapshot.inbox().filter(|decision| decision.needs_user()).collect();
    for session in &snapshot.sessions {
        let is_listed = needing.iter().any(|decision| decision.session == session.key);
        assert_eq!(session.needs_you, is_listed, "rows, header and inbox agree: on {}", session.key.id);
    }
    let header = screen.lines().next().filter(|header| header.contains(" you")).unwrap_or_default();
    if let Some(said) = header.split_once(" need").and_then(|(before, _)| before.rsplit(' ').next()) {
        let count = if needing.is_empty() { "nobody".to_owned() } else { needing.len().to_string() };
        assert!(said == count, "rows, header and inbox agree: {count} in {header}");
    }
}

pub fn check_branch(actor: &Actor, snapshot: &Snapshot) {
    if actor.left.is_empty() {
        return;
    }
    let is_own = |id: &str| id == actor.session.id();
    let asked = snapshot
        .decisions
        .iter()
        .filter(|decision| is_own(&decision.session.id))
        .map(|decision| json!(**decision));
    let rows = snapshot
        .sessions
        .iter()
        .filter(|session| is_own(&session.key.id))
        .map(|session| json!(session.report()));
    let counted = Value::from_iter(asked.chain(rows)).to_string();
    for token in &actor.left {
        assert!(!counted.contains(token), "a branch that was left does not count: {token} is in {counted}");
    }
}

/// Checks the session's test status against the facts, and returns whether it is shown as passed.
pub fn check_tests(actor: &Actor, snapshot: &Snapshot) -> bool {
    let (id, facts) = (actor.session.id(), &actor.tests);
    let is_green =
        snapshot.sessions.iter().any(|session| session.key.id == id && session.tests.name() == "passed");
    assert!(
        !is_green || (facts.has_passed && !facts.has_failed),
        "green is a fact about the disk: {id} has {facts:?}"
    );
    if facts.is_claimed && facts.has_failed {
        let says_so =
            |decision: &&Arc<Decision>| decision.session.id == id && decision.summary.contains("1 failed");
        let card = snapshot.decisions.iter().find(says_so);
        assert!(
            card.is_some_and(|card| card.needs_user()),
            "a false claim needs the user: {id} has {card:?}"
        );
    }
    is_green
}

/// Asserts that a stop signals only the session's own process. The actor then resumes in the test's process.
pub fn check_stop(actor: &mut Actor, env: &TestEnv, seed: u64) {
    let (process, session) = (env.process(), &mut actor.session);
    let is_its_own = registry::register(session, process.0.id(), &mut Rng(seed));
    registry::stop(env, session.id()).into_iter().for_each(|job| drop(job.run()));
    assert_eq!(
        registry::was_signalled(process),
        is_its_own,
        "only a session's own process is signalled: {}",
        session.registry
    );
    session.registry["pidDomain"] = Value::Null;
    session.run_as(std::process::id()).unwrap();
}
