//! Tests of how much the engine reads and publishes, and when.

use chrono::TimeDelta;
use ostler::engine::{Effect, Engine, Input, RunMode};
use ostler::runtime::driver::Wakeups;
use rustix::process::Signal;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::engine::{RunningEngine, step_on_this_thread};
use crate::support::test_env::{TestEnv, append, signal};
use crate::support::{assert_has, until};

/// Returns the number of bytes that this thread has read, as the kernel counts them.
#[cfg(target_os = "linux")]
fn bytes_read() -> u64 {
    let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
    counts.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
}

fn filler(bytes: usize) -> String {
    format!("{}\n", json!({"type": "api-request", "body": "x".repeat(8_000)})).repeat(bytes / 8_000)
}

#[test]
#[cfg(target_os = "linux")]
fn only_appended_bytes_are_read_and_old_transcripts_never() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go").unwrap();
    append(&session.transcript, filler(1_000_000));
    session.say("Still here.").unwrap();
    for index in 0..10 {
        std::fs::write(session.transcript.with_file_name(format!("old{index}.jsonl")), filler(1_000_000))
            .unwrap();
    }
    let start = bytes_read();
    let mut engine = Engine::new(env.config().engine, RunMode::Dashboard);
    (0..3).for_each(|_| drop(step_on_this_thread(&mut engine, Input::Tick)));
    let opened = bytes_read();
    assert!((1_000_000..1_500_000).contains(&(opened - start)), "{}", opened - start);
    session.finish("One more line.").unwrap();
    let snapshot = step_on_this_thread(&mut engine, Input::Tick).unwrap();
    assert!(bytes_read() - opened < 20_000, "{}", bytes_read() - opened);
    assert_has(&snapshot.decisions[0].summary, "One more line.");
}

#[test]
fn a_long_transcript_gives_its_meter_first_and_holds_up_no_other() {
    let env = TestEnv::new();
    let mut long = env.claude("long");
    long.prompt("Go").unwrap();
    long.edit("a.rs").unwrap();
    append(&long.transcript, filler(20_000_000));
    long.tokens = 100_000;
    long.say("Halfway.").unwrap();
    env.claude("short").finish("Done.").unwrap();
    let mut dashboard = TestDashboard::unread(&env.config(), 80, 24);
    assert!(dashboard.step(Input::Tick));
    for text in ["~50%", "reading", "short"] {
        assert_has(&dashboard.text(), text);
    }
    assert_has(&dashboard.refresh().text(), "implement");
}

#[test]
fn nothing_is_published_or_drawn_while_nothing_changes() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.ago = TimeDelta::minutes(90);
    session.finish("Done.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    dashboard.text();
    assert!(!dashboard.later(5).app.needs_drawing());
    assert!(dashboard.later(3600).app.needs_drawing());
    let mut engine = Engine::new(env.config().engine, RunMode::Once);
    let mut effects = || engine.step(Input::Tick, chrono::Utc::now()).len();
    assert!(effects() > effects());
}

fn tick(engine: &mut Engine) {
    (0..2).for_each(|_| drop(step_on_this_thread(engine, Input::Tick)));
}

fn asks_for_tick(engine: &mut Engine, seconds_later: i64) -> bool {
    match engine.step(Input::IdleCheck, chrono::Utc::now() + TimeDelta::seconds(seconds_later))[..] {
        [] => false,
        [Effect::WakeAt(_)] => true,
        _ => panic!("an idle check did more than ask for a tick"),
    }
}

#[test]
fn an_idle_check_asks_for_a_tick_only_for_what_no_watcher_reports() {
    let env = TestEnv::new();
    let mut engine = Engine::new(env.config().engine, RunMode::Dashboard);
    let is_noticed = |engine: &mut Engine, what: &str| {
        until(what, || asks_for_tick(engine, 0), |asks| *asks);
        tick(engine);
        assert!(!asks_for_tick(engine, 0), "after {what}");
    };
    tick(&mut engine);
    let (mut session, process) = (env.claude("a"), env.process());
    session.run_as(process.0.id()).unwrap();
    is_noticed(&mut engine, "a new folder");
    for sent in [Signal::STOP, Signal::CONT, Signal::KILL] {
        signal(process.0.id(), sent);
        is_noticed(&mut engine, &format!("{sent:?}"));
    }
    env.claude("b").prompt("Go").unwrap();
    assert!(!asks_for_tick(&mut engine, 0));
    tick(&mut engine);
    assert!(asks_for_tick(&mut engine, 0), "a session is in its turn");
}

#[test]
fn an_idle_check_notices_a_switch_of_branch() {
    let env = TestEnv::new();
    let (repository, _session) = (env.repository("app"), env.claude("app"));
    env.codex("other");
    let mut engine = Engine::new(env.config().engine, RunMode::Dashboard);
    tick(&mut engine);
    assert!(!asks_for_tick(&mut engine, 0));
    env.git(&repository, &["switch", "--quiet", "--create", "other"]);
    assert!(asks_for_tick(&mut engine, 0));
}

#[test]
#[cfg(target_os = "linux")]
fn only_a_local_file_system_is_trusted_to_report_changes() {
    use ostler::system::watch::raises_events;
    assert!(raises_events("/dev/shm".as_ref()));
    // Like a network drive, this changes with no event.
    assert!(!raises_events("/proc".as_ref()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_watched_working_tree_is_left_alone_until_a_file_changes() {
    let env = TestEnv::new();
    let file = env.write(env.repository("app").join("a.c"), "1");
    let mut session = env.claude("app");
    session.ago = TimeDelta::seconds(-1);
    session.prompt("Go").unwrap();
    session.shell("cargo test", include_str!("../evidence/recorded/cargo.passed")).unwrap();
    session.finish("Done.").unwrap();
    let mut engine = Engine::new(env.config().engine, RunMode::Dashboard);
    // A tree is read once more after its watches are set.
    let is_quiet = || {
        tick(&mut engine);
        !asks_for_tick(&mut engine, 300)
    };
    until("the second read", is_quiet, |is_quiet| *is_quiet);
    append(&file, "2");
    until("the file's event", || asks_for_tick(&mut engine, 3), |asks| *asks);
}

#[test]
fn an_agent_installed_later_appears_with_or_without_a_watcher() {
    for wakeups in [Wakeups::EventsAndTimer, Wakeups::Timer] {
        let env = TestEnv::new();
        let mut engine = RunningEngine::start(&env, wakeups, |_| {});
        let mut reaches = |states: &[&str]| {
            engine.reaches(|now| {
                now.sessions.iter().map(|one| one.status.state.name()).eq(states.iter().copied())
            });
        };
        reaches(&[]);
        let (mut claude, mut codex) = (env.claude("a"), env.codex("b"));
        reaches(&["idle", "idle"]);
        claude.prompt("Go").unwrap();
        codex.prompt("Go").unwrap();
        reaches(&["working", "working"]);
    }
}
