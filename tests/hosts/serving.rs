//! `ostler serve --stdio` by itself, and the changes that it sends.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use ostler::domain::identity::DraftKey;
use ostler::domain::inbox::answer::Answer;
use ostler::domain::machine::Machine;
use ostler::domain::snapshot::Snapshot;
use ostler::hosts::changes::{Decoder, Encoder, Received};
use ostler::hosts::wire::{self, Caller, Envelope, GREETING_MARK, Note, ToHost};
use ostler::protocol::{Command, Request, RequestId, Update};
use proptest::prelude::*;

use crate::support::hook::ask_to_run;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv};
use crate::support::{eventually, seeded};

struct Served {
    process: KillOnDrop,
    lines: std::io::Lines<BufReader<ChildStdout>>,
    decoder: Decoder,
    heard: u32,
}

impl Served {
    fn follow(env: &TestEnv) -> Self {
        let mut command = env.program(OSTLER);
        let mut child =
            command.args(["serve", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.nth(1).unwrap().unwrap().starts_with(GREETING_MARK));
        let mut served =
            Self { process: KillOnDrop(child), lines, decoder: Decoder::new(Machine::LOCAL), heard: 0 };
        served.send(0, ToHost::Follow { is_dashboard: true, caller: Caller::default() });
        served
    }

    fn send(&mut self, heard: u32, message: ToHost) {
        self.send_at(heard, Utc::now(), message);
    }

    /// Returns whether the host takes the text.
    fn types(&mut self, sent: DateTime<Utc>, text: &str) -> bool {
        let command = Command::KeepDraft { key: DraftKey::Broadcast, text: text.to_owned() };
        self.send_at(9, sent, ToHost::Request(Box::new(Request { id: RequestId(1), command })));
        loop {
            if let Some((Received::Note(note @ (Note::Taken(_) | Note::Late(_))), _)) = self.next() {
                return matches!(note, Note::Taken(_));
            }
        }
    }

    fn send_at(&mut self, heard: u32, sent: DateTime<Utc>, message: ToHost) {
        let line = wire::line(&Envelope { heard, sent, message }).unwrap();
        self.process.0.stdin.as_mut().unwrap().write_all(&line).unwrap();
    }

    /// The next message with its length in bytes, or `None` for a heartbeat.
    fn next(&mut self) -> Option<(Received, usize)> {
        let line = self.lines.next().unwrap().unwrap();
        self.heard += u32::from(line.is_empty());
        assert!(self.heard < 9, "nothing came but heartbeats");
        (!line.is_empty()).then(|| (self.decoder.decode(line.as_bytes()).unwrap(), line.len()))
    }

    fn reaches(&mut self, is_wanted: impl Fn(&Snapshot) -> bool) -> (Arc<Snapshot>, usize) {
        loop {
            if let Some((Received::Update(Update::Snapshot(snapshot)), bytes)) = self.next()
                && is_wanted(&snapshot)
            {
                return (snapshot, bytes);
            }
        }
    }
}

#[test]
fn serve_sends_only_what_changed_and_ends_with_its_client() {
    let env = TestEnv::new();
    let mut sessions = Vec::from_iter((0..25).map(|number| env.claude(&format!("s{number}"))));
    let mut served = Served::follow(&env);
    let (_, whole) = served.reaches(|_| true);
    sessions[7].prompt("Go.").and_then(|()| sessions[7].shell("make changed", "").map(drop)).unwrap();
    sessions[7].call("Bash", serde_json::json!({"command": "make again"})).unwrap();
    let is_changed = |session: &ostler::domain::session::Session| {
        session.status.activity.as_ref().is_some_and(|text| text.contains("again"))
    };
    let (_, change) = served.reaches(|now| now.sessions.iter().any(is_changed));
    assert!(change * 4 < whole, "{change} of {whole} bytes");
    drop(served.process.0.stdin.take());
    assert!(eventually("the exit", || served.process.0.try_wait().unwrap().ok_or("running")).success());
}

#[test]
fn an_answer_that_was_stuck_on_its_way_is_not_run() {
    let env = TestEnv::new();
    let mut session = env.claude("api");
    let (mut hook, _) = ask_to_run(&env, &mut session, "make");
    let mut served = Served::follow(&env);
    let (snapshot, _) =
        served.reaches(|now| now.decisions.iter().any(|own| own.why_unanswerable().is_none()));
    let command = Command::Answer { shown: Arc::clone(&snapshot.decisions[0]), answer: Answer::YES };
    let request = || ToHost::Request(Box::new(Request { id: RequestId(7), command: command.clone() }));
    while served.heard < 4 {
        served.next();
    }
    served.send(0, request());
    while !matches!(served.next(), Some((Received::Note(Note::Late(RequestId(7))), _))) {}
    assert!(hook.is_waiting());
    served.send(served.heard, request());
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn text_that_an_old_connection_delivers_does_not_replace_newer_text() {
    let env = TestEnv::new();
    let (mut old, mut new, now) = (Served::follow(&env), Served::follow(&env), Utc::now());
    new.reaches(|_| true);
    assert!(new.types(now, "Use the cache"));
    assert!(!old.types(now - TimeDelta::seconds(3), "Use"));
    assert!(old.types(now + TimeDelta::seconds(1), "Sent again"));
    assert!(old.types(now - TimeDelta::hours(1), "From a machine whose clock is behind"));
}

#[test]
fn any_series_of_snapshots_is_rebuilt_from_its_changes() {
    let env = TestEnv::new();
    (0..6).for_each(|number| env.claude(&format!("s{number}")).finish("Shall I go on?").unwrap());
    let all = env.snapshot();
    let step = (any::<[bool; 6]>(), prop::collection::btree_map("[a~/]{0,3}", ".{0,5}", 0..3));
    proptest!(seeded(40), |(steps in prop::collection::vec(step, 1..8))| {
        let (mut encoder, mut decoder) = (Encoder::default(), Decoder::new(Machine::LOCAL));
        for (kept, drafts) in steps {
            let sessions = all.sessions.iter().zip(kept).filter(|(_, is_kept)| *is_kept);
            let sessions = sessions.map(|(session, _)| session.clone()).collect();
            let update = Update::Snapshot(Arc::new(Snapshot { sessions, drafts, ..all.clone() }));
            let received = decoder.decode(&encoder.encode(&update).unwrap()).unwrap();
            prop_assert!(matches!(received, Received::Update(rebuilt) if rebuilt == update));
        }
    });
}
