//! Kills ostler at each of its calls of tmux in `adopt` and `run`, and checks what is left.
//!
//! Nothing else that they do can be seen from outside, except the end of the agent, which `real/reach.rs` covers.

use std::process::Stdio;

use ostler::system::{process, run};

use super::stand_in;
use crate::support::dashboard::TestDashboard;
use crate::support::pty::Pty;
use crate::support::test_env::{KillOnDrop, OSTLER, TestEnv};
use crate::support::tmux::Tmux;
use crate::support::until;

const REPLY: &str = "Call it lexer.";
const AGENT: &str = r#"case "$*" in *--resume*) echo "$$ $*" >> ~/resumed; esac; echo ready; read"#;

struct Server(Tmux);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Puts a tmux on the `PATH` that kills `ostler SUBCOMMAND` before or after a call. `point` counts both.
fn kill_at(env: &TestEnv, subcommand: &str, point: usize) {
    let tmux = run::find("tmux").expect("this test needs tmux");
    let script = format!(
        r#"mapfile -d '' caller < /proc/$PPID/cmdline
        [ "${{caller[0]}} ${{caller[1]}}" = '{OSTLER} {subcommand}' ] || exec {tmux:?} "$@"
        pass() {{
            echo >> ~/points; mapfile points < ~/points
            [ ${{#points[@]}} != {point} ] || {{ touch ~/killed; kill -9 $PPID; exit 1; }}
        }}
        pass; {tmux:?} "$@"; code=$?; pass; exit $code"#
    );
    stand_in(env, "tmux", &script);
}

/// Returns whether ostler was killed, and whether the session was moved.
fn adopt_until(subcommand: &str, point: usize) -> (bool, bool) {
    let mut env = TestEnv::new();
    let server = Server(Tmux::start(&env, "server"));
    stand_in(&env, "claude", AGENT);
    kill_at(&env, subcommand, point);
    let (tab, mut session) = (Pty::start(&env, &["claude", "--disallowedTools", "Bash"]), env.claude("app"));
    tab.shows("ready");
    session.run_as(tab.pid()).unwrap();
    session.prompt("Name it.").unwrap();
    session.finish("What should it be called?").unwrap();
    env.set("TMUX", &format!("{},1,0", server.0.socket.display()));

    let mut command = env.program(OSTLER);
    command.args(["adopt", "app", "--yes", "-m", REPLY]).stdout(Stdio::null()).stderr(Stdio::null());
    let (mut adopting, mut successor) = (KillOnDrop(command.spawn().unwrap()), None);
    let is_over = || {
        let resumed = std::fs::read_to_string(env.home.join("resumed")).unwrap_or_default();
        if successor.is_none() && resumed.ends_with(&format!("{REPLY}\n")) {
            assert!(process::running(tab.pid()).is_none(), "two processes hold the session");
            assert!(resumed.contains("--disallowedTools Bash"), "{resumed}");
            let pid = resumed.split(' ').next().unwrap().parse().unwrap();
            session.run_as(pid).unwrap();
            session.prompt(REPLY).unwrap();
            successor = Some(pid);
        }
        adopting.0.try_wait().unwrap().is_some() && {
            let pane = server.0.newest();
            pane.id == "%0" || Some(pane.pid) == successor || process::running(pane.pid).is_none()
        }
    };
    until("the end of the adoption", is_over, |is_over| *is_over);

    let snapshot = TestDashboard::open(&env, 80, 24).snapshot;
    let holders = Vec::from_iter(snapshot.sessions.iter().filter_map(|one| one.process.as_ref()?.pid));
    assert_eq!(holders, [successor.unwrap_or(tab.pid())], "{subcommand} {point}");
    let drafts = Vec::from_iter(snapshot.drafts.values());
    assert_eq!(drafts, [REPLY][..usize::from(successor.is_none())], "{subcommand} {point}");
    (env.home.join("killed").exists(), successor.is_some())
}

#[test]
#[ignore = "needs tmux"]
fn a_killed_adoption_leaves_one_agent_and_a_reply_that_is_either_sent_or_a_draft() {
    let outcomes = |subcommand| {
        let killed =
            (1..).map(|point| adopt_until(subcommand, point)).take_while(|(was_killed, _)| *was_killed);
        Vec::from_iter(killed.map(|(_, was_moved)| was_moved))
    };
    let of_command = outcomes("adopt");
    assert!(of_command.contains(&false) && of_command.contains(&true), "{of_command:?}");
    assert!(outcomes(ostler::engine::takeover::ARGUMENT).contains(&false));
}

#[test]
#[ignore = "needs tmux"]
fn a_killed_run_has_started_nothing_and_a_started_agent_has_no_ostler_above_it() {
    for point in 1.. {
        let env = TestEnv::new();
        stand_in(&env, "claude", "echo $$ > ~/pid; echo ready; read");
        kill_at(&env, "run", point);
        let mut terminal = Pty::start(&env, &[OSTLER, "run", "claude"]);
        let was_killed = || env.home.join("killed").exists();
        until("the agent, or the kill", || was_killed() || terminal.raw().contains("ready"), |is_so| *is_so);
        if was_killed() {
            assert_ne!(terminal.exit_code(), 0);
            assert!(!env.home.join("pid").exists());
            continue;
        }
        let agent: u32 = env.read("pid").trim().parse().unwrap();
        let family = [terminal.pid()].into_iter().chain(process::ancestors(agent).take(2));
        assert!(
            point > 1 && family.map(|pid| process::launch(pid, &[])).all(|one| one.program() != "ostler")
        );
        terminal.send("\r");
        assert_eq!(terminal.exit_code(), 0);
        break;
    }
}
