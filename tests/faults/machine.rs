//! Tests of killed processes, a full disk, many hooks at once and other system faults.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use ostler::store::{Folder, Store};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::hook::{Hook, ask_to_run};
use crate::support::pty::Pty;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv, append};
use crate::support::{WAIT_TIMEOUT, assert_has, eventually, until};

const TEXT: &str = "# App\n\n## Testing\n\nRun all of them.\n\n## Style\n\nBe brief.\n";
const FILE: &str = "src/app/CLAUDE.md";
const SKILL: &str = "src/app/.claude/skills/moved/SKILL.md";
const EXTRACT: [&str; 9] = [
    "instructions",
    "extract",
    FILE,
    "--section",
    "Testing",
    "--skill",
    "moved",
    "--description",
    "Use when testing",
];
const MOMENTS: u32 = 16;

/// Returns a command that runs `script` in a shell, and then ostler in that shell's place.
fn after(env: &TestEnv, script: &str, arguments: &[&str]) -> Command {
    let mut command = env.program("sh");
    command.args(["-c", &format!("{script}; exec \"$0\" \"$@\""), OSTLER]).args(arguments);
    command
}

fn project() -> TestEnv {
    let env = TestEnv::new();
    env.write(FILE, TEXT);
    env
}

/// Polls without sleeping, because the condition holds only briefly.
fn spin_until(has_come: impl Fn() -> bool) {
    let began = Instant::now();
    while !has_come() {
        assert!(began.elapsed() < WAIT_TIMEOUT, "the moment never came");
    }
}

#[test]
fn a_move_that_is_killed_at_any_step_loses_no_text_and_ends_up_whole_or_not_at_all() {
    let state = |env: &TestEnv| (env.read(FILE), fs::read_to_string(env.home.join(SKILL)).ok());
    let whole = Some(project()).inspect(|env| drop(env.ok(&EXTRACT))).as_ref().map(state).unwrap();
    for sign in ["src/app/.claude", "src/app/.claude/skills/moved", SKILL].repeat(4) {
        let env = project();
        let child = KillOnDrop(env.program(OSTLER).args(EXTRACT).stdout(Stdio::null()).spawn().unwrap());
        spin_until(|| env.home.join(sign).exists());
        drop(child);
        assert_has(&format!("{:?}", state(&env)), "Run all of them.");
        TestDashboard::open(&env, 80, 24).refresh();
        if state(&env) == whole {
            env.ok(&["instructions", "undo"]);
        }
        assert_eq!((env.read(FILE), fs::read_dir(env.folder("app")).unwrap().count()), (TEXT.to_owned(), 1));
    }
}

#[test]
fn a_save_that_is_killed_leaves_the_file_whole_and_the_typing_in_the_editor() {
    for _ in 0..4 {
        let env = TestEnv::new();
        let (file, count) = (env.write(".claude/CLAUDE.md", TEXT), || {
            fs::read_dir(env.home.join(".claude")).unwrap().count()
        });
        let (mut pty, before) = (Pty::start(&env, &[OSTLER]), count());
        for (keys, shown) in [("", "No sessions"), ("i", "e edit"), ("e", "ctrl-s"), ("Mine\x13", "")] {
            pty.send(keys);
            pty.shows(shown);
        }
        spin_until(|| count() > before || fs::read_to_string(&file).unwrap() != TEXT);
        kill_process(Pid::from_raw(pty.pid().cast_signed()).unwrap(), Signal::KILL).unwrap();
        pty.exit_code();
        assert_eq!(env.read(".claude/CLAUDE.md").trim_start_matches("Mine"), TEXT);
        assert_has(&TestDashboard::open(&env, 80, 24).refresh().press("i e").text(), "Mine# App");
        assert_eq!(count(), before);
    }
}

#[test]
fn an_answer_that_is_killed_at_any_moment_is_given_once_or_can_be_given_again() {
    let env = TestEnv::new();
    let (mut session, began) = (env.claude("a"), Instant::now());
    env.ok(&["inbox"]);
    let span = began.elapsed() * 2;
    for moment in 0..MOMENTS {
        let (hook, call) = ask_to_run(&env, &mut session, "make");
        let id = env.json(&["inbox"])["decisions"][0]["id"].as_str().unwrap().to_owned();
        let child =
            KillOnDrop(env.program(OSTLER).args(["approve", &id]).stdout(Stdio::null()).spawn().unwrap());
        std::thread::sleep(span * moment / MOMENTS);
        drop(child);
        let store = Store::open(&Folder(env.config().engine.state)).unwrap();
        let given =
            || store.answers("claude/a").unwrap().iter().filter(|given| given.reference == call).count();
        let was_given = given() == 1;
        TestDashboard::open(&env, 80, 24).press("n enter");
        assert_eq!((session.apply_hook_output(&call, &hook.finish()).unwrap(), given()), (was_given, 1));
    }
}

#[test]
fn a_disk_that_takes_no_more_is_named_and_changes_nothing() {
    let env = project();
    env.claude("a").finish("Done.").unwrap();
    env.ok(&EXTRACT);
    env.ok(&["instructions", "undo"]);
    let run = |arguments: &[&str]| after(&env, "trap '' XFSZ; ulimit -f 0", arguments).output().unwrap();
    let refused = run(&EXTRACT);
    assert_eq!(
        (refused.status.code(), env.read(FILE), env.home.join(SKILL).exists()),
        (Some(1), TEXT.to_owned(), false)
    );
    assert_has(&String::from_utf8_lossy(&refused.stderr), "store cannot be used");
    assert_has(&String::from_utf8_lossy(&run(&["sessions"]).stdout), "Done.");
    env.ok(&EXTRACT);
}

#[test]
fn fifty_hooks_at_once_each_get_their_own_answer() {
    let env = TestEnv::new();
    let ask = |number: usize| {
        env.claude(&format!("s{number:02}"))
            .ask("Bash", json!({"command": format!("make {number}")}))
            .unwrap()
            .1
    };
    let hooks: Vec<Hook> = (0..50)
        .map(ask)
        .collect::<Vec<_>>()
        .iter()
        .map(|payload| Hook::start(&env, payload.to_string().as_bytes()))
        .collect();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    until(
        "every request",
        || {
            dashboard
                .refresh()
                .snapshot
                .decisions
                .iter()
                .filter(|one| one.why_unanswerable().is_none())
                .count()
        },
        |count| *count == 50,
    );
    for shown in dashboard.snapshot.decisions.clone() {
        let answer = ostler::domain::inbox::answer::Answer::No { reason: Some(shown.summary.clone()) };
        dashboard.command(ostler::protocol::Command::Answer { shown, answer });
    }
    for (number, hook) in hooks.into_iter().enumerate() {
        assert!(hook.decision()["message"].as_str().unwrap().ends_with(&format!("make {number}")));
    }
}

#[test]
fn a_deleted_working_directory_stops_nothing() {
    let env = TestEnv::new();
    env.claude("gone").finish("Done.").unwrap();
    fs::remove_dir(env.folder("gone")).unwrap();
    for command in [
        &["sessions"][..],
        &["inbox"],
        &["history"],
        &["show", "gone"],
        &["evidence", "gone"],
        &["setup", "--dry-run"],
    ] {
        let folder = env.folder("here");
        let output =
            after(&env, &format!("cd {0} && rmdir {0}", folder.display()), command).output().unwrap();
        assert!(output.status.success() && !folder.exists(), "{command:?}: {output:?}");
    }
    assert_has(&TestDashboard::open(&env, 80, 24).open_view("Changes").text(), "cannot read the folder");
}

#[test]
fn a_terminal_that_closes_with_no_signal_ends_the_dashboard() {
    let (env, pair) = (TestEnv::new(), native_pty_system().openpty(PtySize::default()).unwrap());
    let mut command = CommandBuilder::new(OSTLER);
    command.env_clear();
    env.variables.iter().for_each(|(name, value)| command.env(name, value));
    command.set_controlling_tty(false);
    let (mut child, mut reader, mut drawn) =
        (pair.slave.spawn_command(command).unwrap(), pair.master.try_clone_reader().unwrap(), Vec::new());
    while !String::from_utf8_lossy(&drawn).contains("running") {
        let mut chunk = [0; 4096];
        let count = reader.read(&mut chunk).unwrap();
        drawn.extend(&chunk[..count]);
    }
    drop((reader, pair));
    eventually("its exit", || child.try_wait().unwrap().ok_or("running"));
}

#[test]
fn input_past_each_limit_is_refused_by_name_within_a_cap_on_memory_and_processor_time() {
    let env = project();
    let mut session = env.claude_in(&env.repository("app"), "app");
    session.prompt("Go.").unwrap();
    let swell = |path: &str| {
        fs::File::options()
            .create(true)
            .append(true)
            .open(env.home.join(path))
            .unwrap()
            .set_len(1 << 29)
            .unwrap()
    };
    [session.transcript.to_str().unwrap(), FILE, "src/app/PLAN.md", "big.toml"].into_iter().for_each(swell);
    append(&session.transcript, "\n");
    session.finish("Done.").unwrap();
    for (command, limit) in [
        (&["show", "app"][..], "over the 64 MB line limit"),
        (&["instructions", "list", "src/app"], "8 MB limit"),
        (&EXTRACT, "8 MB limit"),
        (&["checkpoint", "plan", "src/app/PLAN.md"], "8 MB"),
        (&["evidence", "--repo", "src/app", "--base", "main"], "over the size limit"),
        (&["--config", "big.toml", "status"], "1 MB limit"),
        (&["cycle", "big.toml"], "1 MB limit"),
        (&["send", "app", &"x".repeat(101 * 1024)], "100 KB"),
    ] {
        let output = after(&env, "ulimit -d 400000; ulimit -t 30", command).output().unwrap();
        assert_has(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), limit);
    }
    let hook = after(&env, "ulimit -d 400000; ulimit -t 30; exec <big.toml", &["hook", "--state", "state"])
        .output()
        .unwrap();
    assert_eq!((hook.status.code(), &hook.stdout[..]), (Some(0), &b""[..]));
}

/// Kernel threads have no session leader, and neither has a process that entered a container from outside.
#[cfg(target_os = "linux")]
#[test]
fn a_process_with_no_session_leader_is_no_panic() {
    let pids = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.for_each(|pid| assert_ne!(ostler::system::process::session_leader(pid), Some(0)));
}
