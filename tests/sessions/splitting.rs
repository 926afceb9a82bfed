//! Tests that a transcript gives the same session however its bytes are split into writes.

use std::fs;
use std::path::PathBuf;

use ostler::agents::fold::Fold;
use ostler::agents::{claude, codex};
use ostler::domain::identity::Agent;
use ostler::system::tail::{Reached, Tail};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::seeded;
use crate::support::test_env::{TestEnv, append};

pub fn claude_does(session: &mut claude::fake::FakeSession, action: u8, text: &str) {
    session.tokens += 900;
    match action {
        0 => session.prompt(text),
        1 => session.prompt_in("plan", text),
        2 => session.finish(text),
        3 => session.edit("PLAN.md"),
        4 => session.edit("é.rs"),
        5 => session.review("Review it", "No findings."),
        6 => session.run("ExitPlanMode", json!({"plan": text}), "Approved."),
        7 => session.call("Bash", json!({"command": text})).map(drop),
        8 => session.compact(None),
        9 => session.fail(text),
        _ => session.append(json!({"type": "api-request", "body": "x".repeat(40_000)})),
    }
    .unwrap();
}

pub fn codex_does(session: &mut codex::fake::FakeSession, action: u8, text: &str) {
    match action {
        0 => session.prompt(text),
        1 => session.prompt_in("plan", text),
        2 => session.finish(text),
        3 => session.item(json!({"type": "Plan", "text": text})),
        4 => session.edit("é.rs"),
        5 => session.spawn("Review it", "r"),
        6 => session.finish_subagent("r", "I found 2 issues."),
        7 => session.call("exec_command", &json!({"cmd": text})).map(drop),
        8 => session.append("compacted", json!({})),
        9 => session.count(text.len() as u64 * 1000, &[]),
        _ => session.append("world_state", json!({"body": "x".repeat(40_000)})),
    }
    .unwrap();
}

/// Returns the snapshot and the text of the Conversation, Timeline and Plan views.
fn seen(dashboard: &mut TestDashboard) -> impl PartialEq + std::fmt::Debug + use<> {
    let views = ["Conversation", "Timeline", "Plan"].map(|view| {
        let screen = dashboard.click(view).text();
        let key_bar = screen.trim_end().rfind('\n').unwrap();
        screen[screen.find("Conversation").unwrap()..key_bar].to_owned()
    });
    (dashboard.snapshot.clone(), views)
}

fn cut_is_whole(env: &TestEnv, path: &PathBuf, keep: usize, cuts: &[Index], damage: bool) {
    let mut bytes = fs::read(path).unwrap();
    if damage {
        bytes.splice(keep..keep, *b"{\"cut\": \n");
    }
    let mut ends: Vec<usize> = cuts.iter().map(|cut| keep + cut.index(bytes.len() - keep + 1)).collect();
    ends.sort_unstable();
    fs::write(path, &bytes[..ends[0]]).unwrap();
    let mut dashboard = TestDashboard::open(env, 100, 60);
    ends.push(bytes.len());
    for pair in ends.windows(2) {
        append(path, &bytes[pair[0]..pair[1]]);
        dashboard.refresh();
    }
    assert_eq!(seen(&mut dashboard), seen(&mut TestDashboard::open(env, 100, 60)));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_transcript_cut_at_any_byte_gives_the_same_session(
        actions in prop::collection::vec((0..11_u8, "[a-z{}\"\\\\ ?\n日🦀]{1,20}"), 1..14),
        cuts in prop::collection::vec(any::<Index>(), 1..6),
        damage in any::<bool>(),
    ) {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        actions.iter().for_each(|(action, text)| claude_does(&mut session, *action, text));
        cut_is_whole(&env, &session.transcript, 0, &cuts, damage);

        let env = TestEnv::new();
        let mut session = env.codex("a");
        let opening = fs::read(&session.rollout).unwrap().len();
        actions.iter().for_each(|(action, text)| codex_does(&mut session, *action, text));
        cut_is_whole(&env, &session.rollout, opening, &cuts, damage);
    }
}

#[test]
fn a_transcript_that_arrives_byte_by_byte_gives_the_same_session() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    [1, 6, 4, 5, 2].into_iter().for_each(|action| claude_does(&mut session, action, "日本 {🦀}?"));
    let bytes = fs::read(&session.transcript).unwrap();
    fs::write(&session.transcript, "").unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 60);
    for byte in bytes {
        append(&session.transcript, [byte]);
        assert_eq!(dashboard.refresh().snapshot.problems, []);
    }
    assert_eq!(seen(&mut dashboard), seen(&mut TestDashboard::open(&env, 100, 60)));
}

/// Repeats the file until it is long enough to be read on several threads, and reads it both ways.
fn threaded_is_sliced(agent: Agent, path: &PathBuf, damage: &str) {
    let block = [fs::read(path).unwrap(), damage.into()].concat();
    fs::write(path, block.repeat(3_000_000 / block.len() + 1)).unwrap();
    let [threaded, sliced] = [u64::MAX, 100_000].map(|budget| {
        let mut fold = Fold::new(agent, Tail::new(path));
        while fold.read(budget).unwrap() == Reached::Budget {}
        (Vec::from_iter(fold.problems()), fold.transcript)
    });
    assert!(threaded == sliced, "{:?} and {:?}", threaded.0, sliced.0);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_long_transcript_gives_the_same_session_on_several_threads(
        actions in prop::collection::vec((0..11_u8, "[a-z ?\n日]{1,20}"), 4..14),
        damage in prop::sample::select(&["", "{\"cut\": \n", "{}{}", "\n\n"]),
    ) {
        let env = TestEnv::new();
        let (mut claude, mut codex) = (env.claude("a"), env.codex("b"));
        for (action, text) in actions.iter().chain([&(10, String::new())]) {
            claude_does(&mut claude, *action, text);
            codex_does(&mut codex, *action, text);
        }
        threaded_is_sliced(Agent::Claude, &claude.transcript, damage);
        threaded_is_sliced(Agent::Codex, &codex.rollout, damage);
    }
}
