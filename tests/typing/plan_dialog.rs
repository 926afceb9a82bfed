//! Tests of a plan dialog that stays open after the plan was sent back.

use std::sync::Arc;

use ostler::agents::Receipt;
use ostler::agents::codex::fake::FakeSession;
use ostler::domain::inbox::answer::{Answer, Message};
use ostler::domain::inbox::decision::{DecisionId, Kind};
use ostler::domain::snapshot::Snapshot;
use ostler::engine::{Done, Effect, Engine, Input, RunMode};
use ostler::protocol::Command;
use serde_json::json;

use crate::support::dashboard::request;
use crate::support::test_env::{TestEnv, assert_json_includes};

fn proposing(env: &TestEnv) -> FakeSession {
    let mut session = env.codex("a");
    // Answers are stored to the millisecond, so the plan must be dated before its answer's millisecond.
    session.ago = chrono::TimeDelta::seconds(1);
    session.prompt_in("plan", "Plan it.").unwrap();
    session.item(json!({"type": "Plan", "text": "# Cache it"})).unwrap();
    session.finish("").unwrap();
    session.ago = chrono::TimeDelta::zero();
    session
}

#[test]
fn a_plan_that_was_sent_back_and_then_implemented_counts_as_approved() {
    let env = TestEnv::new();
    let mut session = proposing(&env);
    session.prompt_in("plan", "Not yet.").unwrap();
    session.finish("As you wish.").unwrap();
    assert_json_includes(&env.only(), json!({"plans": [{"status": "rejected"}]}));
    session.prompt("Implement the plan.").unwrap();
    assert_json_includes(&env.only(), json!({"plans": [{"status": "approved"}], "phase": "implementing"}));
}

/// An engine whose jobs never run, so that the test decides their results.
struct Stepped {
    engine: Engine,
    snapshot: Arc<Snapshot>,
}

impl Stepped {
    /// Sends the plan back, and tells the engine that the plan's dialog could not be closed.
    fn with_open_dialog(env: &TestEnv, session: &mut FakeSession) -> Self {
        let mut engine_config = env.config().engine;
        engine_config.mailboxes = Some(env.home.clone());
        let mut stepped =
            Self { engine: Engine::new(engine_config, RunMode::Dashboard), snapshot: Arc::default() };
        stepped.step(Input::Tick);
        stepped.step(Input::Continue);
        let shown = Arc::clone(&stepped.snapshot.decisions[0]);
        stepped.step(request(Command::Answer { shown, answer: Answer::No { reason: None } }));
        let receipt = Receipt::DialogLeftOpen;
        stepped.step(Input::Done(Done::Delivered(1, Ok(receipt))));
        session.prompt_in("plan", "Not yet.").unwrap();
        stepped
    }

    fn step(&mut self, input: Input) {
        for effect in self.engine.step(input, chrono::Utc::now()) {
            if let Effect::Update(ostler::protocol::Update::Snapshot(snapshot)) = effect {
                self.snapshot = snapshot;
            }
        }
    }

    fn card(&mut self) -> Option<DecisionId> {
        self.step(Input::Tick);
        let mut cards = self.snapshot.decisions.iter().filter(|card| card.kind() == Kind::PlanDialog);
        cards.find(|card| card.needs_user()).map(|card| card.id.clone())
    }
}

#[test]
fn the_card_of_an_open_dialog_stays_until_it_is_seen_closed_or_dismissed() {
    for is_dismissed in [false, true] {
        let env = TestEnv::new();
        let mut session = proposing(&env);
        let mut stepped = Stepped::with_open_dialog(&env, &mut session);
        let card = stepped.card().unwrap();
        stepped.step(Input::Done(Done::CheckedDialog { card: card.clone(), may_be_open: true }));
        assert!(stepped.card().is_some());
        stepped.step(match is_dismissed {
            true => request(Command::Dismiss(card)),
            false => Input::Done(Done::CheckedDialog { card, may_be_open: false }),
        });
        assert_eq!(stepped.card(), None);
    }
}

#[test]
fn the_card_outlasts_a_message_from_ostler_but_not_a_prompt_from_the_terminal() {
    let env = TestEnv::new();
    let mut session = proposing(&env);
    let mut stepped = Stepped::with_open_dialog(&env, &mut session);
    session.finish("As you wish.").unwrap();
    let message = Message::words("Think again.").unwrap();
    let key = stepped.snapshot.sessions[0].key.clone();
    stepped.step(request(Command::Send { session: key, message }));
    session.prompt_in("plan", "Think again.").unwrap();
    session.finish("I have.").unwrap();
    assert!(stepped.card().is_some());
    session.prompt_in("plan", "Typed there.").unwrap();
    assert_eq!(stepped.card(), None);
}
