//! The rule of the queue: each message arrives once, in order and after a clean end of a turn, or stays in view.
//!
//! Several engines share a store. Any of them may be killed before it sends, after it sends, or between two steps.

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::identity::SessionKey;
use ostler::engine::{Done, Effect, Engine, Input, Job, RunMode, Task};
use ostler::system::clock;
use proptest::prelude::*;

use super::{config, mail, queueing};
use crate::support::dashboard::request;
use crate::support::seeded;
use crate::support::test_env::TestEnv;

const PROCESSES: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    Queue(usize),
    Tick(usize),
    /// The process's job sends its message.
    RunJob(usize),
    /// The process learns how its job ended.
    FinishJob(usize),
    Kill(usize),
    Wait(i64),
    /// The agent ends its turn, with a question or without one.
    EndTurn(bool),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        2 => (0..PROCESSES).prop_map(Step::Queue),
        8 => (0..PROCESSES).prop_map(Step::Tick),
        4 => (0..PROCESSES).prop_map(Step::RunJob),
        2 => (0..PROCESSES).prop_map(Step::FinishJob),
        2 => (0..PROCESSES).prop_map(Step::Kill),
        4 => prop_oneof![Just(2_i64), Just(20_i64)].prop_map(Step::Wait),
        3 => prop::bool::weighted(0.2).prop_map(Step::EndTurn),
    ]
}

struct Process {
    engine: Engine,
    jobs: Vec<Job>,
    results: Vec<Done>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Agent {
    Working,
    Asking,
    Finished,
}

struct World {
    env: TestEnv,
    key: SessionKey,
    session: FakeSession,
    agent: Agent,
    processes: [Process; PROCESSES],
    ahead: TimeDelta,
    queued: Vec<String>,
    received: Vec<String>,
}

fn start(env: &TestEnv) -> Process {
    let engine = Engine::new(config(env).engine, RunMode::Watch { has_terminal: false });
    Process { engine, jobs: Vec::new(), results: Vec::new() }
}

impl World {
    fn new() -> Self {
        let env = TestEnv::new();
        let mut session = env.claude("app");
        session.prompt("Fix it.").unwrap();
        let (key, processes) = (env.snapshot().sessions[0].key.clone(), std::array::from_fn(|_| start(&env)));
        let (ahead, queued, received) = Default::default();
        Self { env, key, session, agent: Agent::Working, processes, ahead, queued, received }
    }

    fn input(&mut self, process: usize, input: Input) {
        for effect in self.processes[process].engine.step(input, clock::now() + self.ahead) {
            match effect {
                Effect::Run(job) if matches!(job.task, Task::Steer(_)) => {
                    self.processes[process].jobs.push(*job)
                }
                Effect::Continue => self.input(process, Input::Continue),
                _ => {}
            }
        }
    }

    fn apply(&mut self, step: &Step) {
        self.session.ago = -self.ahead;
        match *step {
            Step::Queue(process) => {
                let text = format!("Message {}.", self.queued.len());
                self.input(process, request(queueing(&self.key, &text)));
                self.queued.push(text);
            }
            Step::Tick(process) => self.input(process, Input::Tick),
            Step::RunJob(process) => {
                let Process { jobs, results, .. } = &mut self.processes[process];
                results.extend(jobs.pop().map(|job| job.run()));
                for text in mail(&self.env, "app") {
                    assert_eq!(self.agent, Agent::Finished, "{text} came at the wrong time");
                    self.session.prompt(&text).unwrap();
                    self.received.push(text);
                    self.agent = Agent::Working;
                }
            }
            Step::FinishJob(process) => {
                if let Some(done) = self.processes[process].results.pop() {
                    self.input(process, Input::Done(done));
                }
            }
            Step::Kill(process) => self.processes[process] = start(&self.env),
            Step::Wait(seconds) => self.ahead += TimeDelta::seconds(seconds),
            Step::EndTurn(_) if self.agent == Agent::Finished => {}
            Step::EndTurn(asks) => {
                if self.agent == Agent::Asking {
                    self.session.prompt("Yes.").unwrap();
                }
                self.session.finish(if asks { "Shall I use TOML?" } else { "Done." }).unwrap();
                self.agent = if asks { Agent::Asking } else { Agent::Finished };
            }
        }
        assert!(self.queued.starts_with(&self.received), "queued {:?}, got {:?}", self.queued, self.received);
    }

    fn in_view(&self) -> Vec<String> {
        self.env.snapshot().sessions[0].queue.texts().into_iter().map(str::to_owned).collect()
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn each_message_arrives_exactly_once(steps in prop::collection::vec(step(), 60..120)) {
        let mut world = World::new();
        steps.iter().for_each(|step| world.apply(step));
        prop_assert!(world.in_view().ends_with(&world.queued[world.received.len()..]));

        (1..PROCESSES).for_each(|process| world.apply(&Step::Kill(process)));
        let round = [Step::EndTurn(false), Step::Tick(0), Step::Wait(20), Step::Tick(0), Step::RunJob(0), Step::FinishJob(0)];
        // A test that starts a process shares its open files with that for a moment, and so a killed sender's lock.
        crate::support::until(
            "an empty queue",
            || {
                round.iter().for_each(|step| world.apply(step));
                world.in_view()
            },
            Vec::is_empty,
        );
        prop_assert_eq!(&world.received, &world.queued);
    }
}
