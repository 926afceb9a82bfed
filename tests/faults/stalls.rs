//! Tests that a slow, stuck or panicking part holds up nothing else, and loses no typed text.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use ostler::domain::identity::DraftKey;
use ostler::domain::inbox::answer::Message;
use ostler::engine::{Done, Input, Job, RunMode, Task};
use ostler::protocol::{Command, FailureKind, Update};
use ostler::runtime::driver::{Driver, Wakeups};
use ostler::store::{Folder, Store};
use ostler::system::{process, run};

use crate::support::dashboard::{TestDashboard, request};
use crate::support::engine::RunningEngine;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks, eventually, until};

fn store(env: &TestEnv) -> Store {
    Store::open(&Folder(env.config().engine.state)).unwrap()
}

fn drafts(env: &TestEnv) -> Vec<String> {
    store(env).drafts().unwrap().into_values().collect()
}

fn typing(env: &TestEnv, text: &str) -> Command {
    Command::KeepDraft { key: DraftKey::Task(env.config().engine.homes[0].clone()), text: text.to_owned() }
}

/// Returns a function that blocks until the sender is dropped.
fn barrier() -> (mpsc::Sender<()>, impl Fn() + Send + Sync) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    (release, move || _ = released.lock().unwrap().recv())
}

#[test]
fn a_terminal_that_does_not_answer_delays_no_update_and_no_draft() {
    let env = TestEnv::new();
    let mut held = env.claude("held");
    held.wait_for("dialog open").unwrap();
    let (_release, wait) = barrier();
    let mut engine = RunningEngine::start(&env, Wakeups::EventsAndTimer, |driver| {
        driver.set_job_runner(Arc::new(move |job| {
            if matches!(job.task, Task::LocateUser(..)) {
                wait();
            }
            job.run()
        }));
    });
    engine.reaches(|now| now.sessions.len() == 1);
    let _newcomer = env.claude("newcomer");
    engine.client.send(typing(&env, "Typed meanwhile"));
    engine.reaches(|now| now.sessions.len() == 2 && !now.drafts.is_empty());
    assert_eq!(drafts(&env), ["Typed meanwhile"]);
    // The blocked session gets its card once the question to its terminal has missed its deadline.
    engine.runtime.block_on(async {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(11)).await;
        tokio::time::resume();
    });
    engine.reaches(|now| now.needing_user() == 1);
}

#[test]
fn a_job_that_misses_its_deadline_is_a_problem_and_its_program_is_ended() {
    let env = TestEnv::new();
    let (shell, pid_file) = (env.program("sh").get_program().to_owned(), env.home.join("pid"));
    let mut engine = RunningEngine::start(&env, Wakeups::Timer, |driver| {
        driver.set_job_runner(Arc::new(move |job| {
            if matches!(job.task, Task::Purge) {
                let mut stuck = run::command(&[&shell]);
                stuck.args(["-c", "echo $$ > \"$0\"; kill -STOP $$"]).arg(&pid_file);
                let _ = run::output(&mut stuck, &[], Duration::from_secs(3600));
            }
            job.run()
        }));
    });
    let pid: u32 = eventually("the program", || {
        engine.runtime.block_on(tokio::task::yield_now());
        std::fs::read_to_string(env.home.join("pid")).unwrap_or_default().trim().parse()
    });
    engine.runtime.block_on(async {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(601)).await;
        tokio::time::resume();
    });
    let snapshot = engine.reaches(|now| now.problems.iter().any(|one| one.path.ends_with("job purge")));
    assert_has(&format!("{:?}", snapshot.problems), "did not end within 600 seconds");
    until("the program's end", || process::running(pid).is_some(), |is_running| !is_running);
}

#[test]
fn a_panic_in_any_job_is_a_problem_and_the_dashboard_goes_on() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "# App\n");
    let mut session = env.claude("a");
    session.edit("a.rs").and_then(|()| session.finish("Shall I go on?")).unwrap();
    let mut dashboard = TestDashboard::unread(&env.config(), 160, 40);
    dashboard.driver.set_job_runner(Arc::new(|_: &Job| panic!("a job")));
    dashboard.refresh().later(2).press("l l l l l l l shift-h esc i esc r").type_in("Still here");
    assert_eq!(drafts(&env), ["Still here"]);
    let failed = Vec::from_iter(dashboard.snapshot.problems.iter().map(|one| one.path.display().to_string()));
    for job in ["gather_evidence", "index_history", "load_instructions", "locate_user", "notify", "purge"] {
        assert!(failed.contains(&format!("job {job}")), "{job} is not in {failed:?}");
    }
    assert_has(&dashboard.snapshot.problems[0].message, "ostler has a bug");
}

#[test]
fn a_command_whose_job_panics_is_reported_as_unconfirmed() {
    let env = TestEnv::new();
    let mut engine = RunningEngine::start(&env, Wakeups::Timer, |driver| {
        driver.set_job_runner(Arc::new(|job| {
            if matches!(job.task, Task::SetUp) { panic!("a job") } else { job.run() }
        }));
    });
    engine.client.send(Command::SetUp);
    let reply = engine.until(|update| if let Update::Reply(_, reply) = update { Some(reply) } else { None });
    assert_eq!(reply.unwrap().unwrap_err().kind, FailureKind::Unconfirmed);
}

#[test]
fn text_typed_behind_a_step_that_is_stuck_or_panics_is_stored_on_the_way_out() {
    for panics in [false, true] {
        let (env, (_release, wait)) = (TestEnv::new(), barrier());
        let mut engine = RunningEngine::start(&env, Wakeups::Timer, |driver| {
            driver.set_step_runner(Arc::new(move |engine, input| {
                if matches!(&input, Input::Request(request) if request.command == Command::Refresh) {
                    assert!(!panics);
                    wait();
                }
                engine.step(input, chrono::Utc::now())
            }));
        });
        engine.reaches(|_| true);
        engine.client.send(Command::Refresh);
        engine.client.send(typing(&env, "Last"));
        if panics {
            assert_eq!(engine.until(|_| None::<()>), None);
        }
        engine.client.send(typing(&env, "Last words"));
        let stopped = engine.stop();
        assert_eq!((stopped.failure.is_some(), stopped.unstored), (panics, Vec::new()));
        assert_eq!(drafts(&env), ["Last words"]);
    }
}

#[test]
fn a_held_edit_lock_refuses_a_save_and_blocks_neither_updates_nor_quitting() {
    let env = TestEnv::new();
    let (file, _session) = (env.write(".claude/CLAUDE.md", "# App\n\n## A\n\nOne.\n"), env.claude("a"));
    let _lock = Folder(env.config().engine.state).lock_edits().unwrap();
    let mut pty = Pty::start(&env, &[OSTLER]);
    for (keys, shown) in [("", "idle"), ("i", "e edit"), ("e", "ctrl-s"), ("Saved \x13", "another ostler")] {
        pty.send(keys);
        pty.shows(shown);
    }
    pty.send("\x13Later \x03");
    assert_eq!(pty.exit_code(), 0);
    assert_has(&store(&env).unsaved(&file.canonicalize().unwrap()).unwrap().unwrap().1, "Saved Later # App");
    let extract = [
        "instructions",
        "extract",
        file.to_str().unwrap(),
        "--section",
        "A",
        "--skill",
        "a",
        "--description",
        "x",
    ];
    assert_has(&env.refused(&extract), "another ostler is changing files; try again");
    assert_lacks(&env.read(&file), "Saved");
}

fn replying(env: &TestEnv) -> Pty {
    let mut pty = Pty::start(env, &[OSTLER]);
    pty.shows("idle");
    pty.send("r");
    pty.shows("ctrl-g");
    pty
}

#[test]
fn a_flood_of_keys_is_read_to_its_end_with_no_further_key() {
    let env = TestEnv::new();
    let (_session, text) = (env.claude("a"), "word ".repeat(700) + "end");
    let mut pty = replying(&env);
    pty.send(&format!("{text}\x03"));
    assert_eq!((pty.exit_code(), drafts(&env)), (0, vec![text]));
}

#[test]
fn a_terminal_that_takes_no_output_holds_up_neither_quitting_nor_typed_text() {
    let env = TestEnv::new();
    let _session = env.claude("a");
    let mut pty = replying(&env);
    pty.stop_output();
    // The first text leaves a frame unwritten, if no other frame is already waiting.
    for (typed, stored) in [("Before", "Before"), (" and", "Before and")] {
        pty.send(typed);
        until("the draft", || drafts(&env).concat(), |draft| draft == stored);
    }
    pty.send(" after\x03");
    assert_eq!((pty.exit_code(), drafts(&env).concat()), (0, "Before and after".to_owned()));
}

#[test]
fn a_client_that_reads_no_updates_gets_only_the_newest_of_them_later() {
    let env = TestEnv::new();
    let mut engine = RunningEngine::start(&env, Wakeups::Timer, |_| {});
    for count in 1..=60 {
        let text = count.to_string();
        engine.client.send(typing(&env, &text));
        until(
            "the draft",
            || (engine.runtime.block_on(tokio::task::yield_now()), drafts(&env).concat()).1,
            |draft| *draft == text,
        );
    }
    let snapshots = std::cell::Cell::new(0);
    engine.reaches(|now| snapshots.replace(snapshots.get() + 1) > 0 && now.drafts.values().eq(["60"]));
    assert!(snapshots.get() < 30, "{}", snapshots.get());
}

#[test]
fn quitting_just_after_sending_leaves_no_draft_of_a_message_that_arrived() {
    let env = TestEnv::new();
    let session = Arc::new(Mutex::new(env.claude("a")));
    session.lock().unwrap().finish("Done.").unwrap();
    let mut config = env.config().engine;
    config.mailboxes = Some(env.home.clone());
    let mut driver = Driver::new(config, RunMode::Dashboard, Wakeups::Nothing);
    // The agent records the message only after the step that learns that it was sent.
    driver.set_step_runner(Arc::new(move |engine, input| {
        let was_sent = matches!(input, Input::Done(Done::Delivered(..)));
        let effects = engine.step(input, chrono::Utc::now());
        if was_sent {
            session.lock().unwrap().prompt("Go on").unwrap();
        }
        effects
    }));
    let key = env.snapshot().sessions[0].key.clone();
    driver.send(request(Command::KeepDraft { key: DraftKey::Reply(key.clone()), text: "Go on".to_owned() }));
    driver.send(request(Command::Send { session: key, message: Message::words("Go on").unwrap() }));
    ostler::runtime::Runtime::new().unwrap().block_on(driver.stop());
    assert_eq!(drafts(&env), [""; 0]);
}
