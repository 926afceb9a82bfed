//! Tests of the requests and replies between a client and the engine.

use std::collections::BTreeMap;

use ostler::domain::inbox::answer::Message;
use ostler::domain::inbox::decision::DecisionId;
use ostler::protocol::{Command, Failure, FailureKind, Outcome, Update};
use ostler::runtime::driver::Wakeups;

use crate::support::engine::RunningEngine;
use crate::support::test_env::TestEnv;

#[test]
fn each_reply_names_its_request_and_a_failure_has_a_kind_and_a_hint() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go.").and_then(|()| session.finish("Shall I go on?")).unwrap();
    let mut engine = RunningEngine::start(&env, Wakeups::Timer, |_| {});
    let decision = engine.reaches(|now| !now.decisions.is_empty()).decisions[0].clone();
    let session = decision.session.clone();
    // The first reply comes from a job, and so may follow the others.
    engine.client.send(Command::Open(session.clone()));
    engine.client.send(Command::Dismiss(DecisionId("nothing".to_owned())));
    engine.client.send(Command::Send { session, message: Message::words("Hello").unwrap() });
    engine.client.send(Command::Snooze(decision.id.clone()));
    let mut replies = BTreeMap::new();
    engine.until(|update| {
        if let Update::Reply(Some(id), reply) = update {
            replies.insert(id.0, reply);
        }
        (replies.len() == 4).then_some(())
    });
    assert!(replies[&1].clone().unwrap_err().hint.unwrap().starts_with("go to its own terminal"));
    let unknown =
        Failure::refused("\"nothing\" is not the id of a decision").hint("`ostler inbox` lists them");
    assert_eq!(replies[&2], Err(unknown));
    assert_eq!(replies[&3].clone().unwrap_err().kind, FailureKind::NoRoute { text: "Hello".to_owned() });
    assert!(matches!(&replies[&4], Ok(Outcome::Done(report)) if report.starts_with("Snoozed")));
}
