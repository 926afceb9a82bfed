//! Tests of `run` and `init`, with a script in place of the agent.

use ostler::agents::Agent;
use ostler::agents::flags::opens_session;
use ostler::system::{files, process};
use rustix::process::Signal;

use super::stand_in;
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv, signal};
use crate::support::tmux::Tmux;
use crate::support::{assert_has, assert_lacks, until};

const SAYS_WHERE: &str = r#"echo "in [${TMUX##*/}] with [$*]"; exit 7"#;
const ECHOES: &str = r#"echo $$ > ~/pid; echo ready; while read -r line; do echo "got $line"; done; exit 3"#;

fn with_agent(script: &str) -> TestEnv {
    let env = TestEnv::new();
    stand_in(&env, "claude", script);
    env.install(OSTLER.as_ref(), "ostler");
    env
}

fn assert_no_socket_stays(env: &TestEnv) {
    let folder = env.temporary.join(format!("tmux-{}", rustix::process::getuid().as_raw()));
    until("no socket", || files::entries(&folder), Vec::is_empty);
}

fn agent_pid(env: &TestEnv) -> u32 {
    env.read("pid").trim().parse().unwrap()
}

#[test]
fn only_an_interactive_session_is_wrapped() {
    let opens = |agent, line: &str| opens_session(agent, &shlex::split(line).unwrap());
    for line in ["", "-c", "'mcp list'", "--model mcp", "--resume doctor", "-- -p", "--name=x fix", "--new"] {
        assert!(opens(Agent::Claude, line), "{line}");
    }
    for line in ["-p hi", "hi --print", "--model x mcp list", "-v", "--help", "--bg x", "--verbose update"] {
        assert!(!opens(Agent::Claude, line), "{line}");
    }
    for line in ["", "-p work", "resume --last", "fork", "-m exec"] {
        assert!(opens(Agent::Codex, line), "{line}");
    }
    for line in ["exec hi", "-c a=b e hi", "login", "-V", "resume --help"] {
        assert!(!opens(Agent::Codex, line), "{line}");
    }
}

#[test]
fn without_a_terminal_the_agent_runs_directly_whatever_the_config() {
    let env = with_agent(SAYS_WHERE);
    env.configure("not toml");
    let ran = env.run(&["run", "claude", "--config", "--", "--help"]);
    assert_eq!((ran.code, &*ran.out), (7, "in [] with [--config -- --help]\n"));
    assert_eq!(env.run(&["run", "codex"]).code, 127);
}

#[test]
fn the_shell_functions_work_after_ostler_is_deleted() {
    let env = with_agent(r#"echo "[$1] [$2]""#);
    let script = r#"mkdir "it's"; /usr/bin/install "$0" "it's/ostler"
        shopt -s expand_aliases; alias claude='claude first'
        eval "$("it's/ostler" init bash)"
        type -t codex
        claude 'a b'
        /bin/rm "it's/ostler"
        claude '$c'"#;
    let ran = env.program("bash").args(["-c", script, OSTLER]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "function\n[first] [a b]\n[first] [$c]\n", "{ran:?}");
}

#[test]
#[ignore = "needs zsh and fish"]
fn the_functions_of_zsh_and_fish_run_ostler_and_work_after_it_is_deleted() {
    for (shell, load) in [("zsh", r#"eval "$("$COPY" init zsh)""#), ("fish", r#""$COPY" init fish | source"#)]
    {
        let mut env = with_agent(r#"echo "[$1] [$2]"; exit 7"#);
        env.install(&ostler::system::run::find(shell).expect("this test needs zsh and fish"), shell);
        env.set("COPY", env.folder(r"it's a \ $dir").join("ostler").to_str().unwrap());
        stand_in(&env, "marker", r#"echo "ostler $*""#);
        let script = format!(
            r#"/usr/bin/install {OSTLER} "$COPY"
            {load}
            claude 'a b' ''; echo $status
            /usr/bin/install "$TMPDIR/marker" "$COPY"
            codex '*'
            /bin/rm "$COPY"
            claude '$c' d"#
        );
        let ran = env.program(shell).args(["-c", &script]).output().unwrap();
        let printed = String::from_utf8_lossy(&ran.stdout);
        assert_eq!(printed, "[a b] []\n7\nostler run codex *\n[$c] [d]\n", "{shell}: {ran:?}");
    }
}

#[test]
fn setup_mentions_init_and_edits_no_shell_file() {
    let env = TestEnv::new();
    env.write(".bashrc", "# mine\n");
    assert_has(&env.ok(&["setup", "--yes"]), "ostler init bash");
    assert_eq!(env.read(".bashrc"), "# mine\n");
}

#[test]
#[ignore = "needs tmux"]
fn the_agent_gets_the_callers_arguments_environment_and_folder() {
    let mut env = with_agent(
        r#"printf '%s\0' "$@" > ~/arguments; env -0 > ~/variables; pwd > ~/folder; echo 'Last words'; exit 42"#,
    );
    let older = Tmux::start(&env, "older");
    let long = "x".repeat(120_000);
    for (name, value) in [("odd.name", "a\nb;"), ("TERM_PROGRAM", "Tabs"), ("COLORTERM", "truecolor")] {
        env.set(name, value);
    }
    env.write("long", &long);
    let folder = env.folder("#{pane_id} $(x);");
    let script =
        r#"cd src/*; exec ostler run claude '' ';' 'a\;' '#{host} $(touch ran)' $'\xff\n' "$(cat ~/long)""#;
    let mut terminal = Pty::start(&env, &["bash", "-c", script]);
    assert_eq!(terminal.exit_code(), 42, "{}", terminal.raw());
    terminal.wait_until_restored();
    terminal.shows("Last words");
    older.stop();

    let wanted = [b"\0;\0a\\;\0#{host} $(touch ran)\0\xff\n\0", long.as_bytes(), b"\0"].concat();
    assert!(std::fs::read(env.home.join("arguments")).unwrap() == wanted);
    assert_eq!(env.read("folder").trim(), folder.to_str().unwrap());
    let variables = format!("\0{}", env.read("variables"));
    for set in [
        "odd.name=a\nb;",
        "TERM_PROGRAM=Tabs",
        "SHELL=/bin/bash",
        "CLAUDE_CODE_TMUX_TRUECOLOR=1",
        "TMUX_PANE=%0",
    ] {
        assert_has(&variables, &format!("\0{set}\0"));
    }
    assert_lacks(&variables, "OSTLER_RUN");
    assert_no_socket_stays(&env);
}

#[test]
#[ignore = "needs tmux"]
fn what_needs_no_wrapper_or_cannot_have_one_runs_directly() {
    let env = with_agent(SAYS_WHERE);
    let runs_in = |line: &str, server: &str| {
        let mut terminal = Pty::start(&env, &["bash", "-c", &format!("set -o pipefail; {line}")]);
        assert_eq!(terminal.exit_code(), 7, "{line}");
        terminal.shows(&format!("in [{server}"));
    };
    runs_in("ostler run claude", "ostler-run-");
    for line in [
        "ostler run claude -p hi",
        "ostler run claude mcp list",
        "ostler run claude | cat",
        "echo | ostler run claude",
        "ostler run claude --settings <(echo)",
        "TERM=unheard-of ostler run claude",
    ] {
        runs_in(line, "]");
    }
    let tmux = Tmux::start(&env, "own");
    tmux.open(&env.home, &["bash", "-c", "ostler run claude; cat"]).shows("in [own,");
    tmux.stop();
    stand_in(&env, "tmux", "echo 3.1c");
    runs_in("ostler run claude", "]");
    env.uninstall("tmux");
    runs_in("ostler run claude", "]");
    assert_no_socket_stays(&env);
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_z_returns_to_the_shell_also_from_a_script() {
    for line in ["ostler run claude", "bash -c 'ostler run claude; exit $?'"] {
        let mut env = with_agent(ECHOES);
        env.set("PS1", "prompt> ");
        let mut terminal = Pty::start(&env, &["bash", "--norc", "-i"]);
        terminal.send(&format!("{line}\r"));
        terminal.shows("ready");
        terminal.send("\x1a");
        terminal.shows("Stopped");
        terminal.send("fg; echo status $?\r");
        terminal.shows("ready");
        terminal.send("\x02more\r");
        terminal.shows("got more");
        terminal.send("\x04");
        terminal.shows("status 3");
        assert_no_socket_stays(&env);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_agent_can_use_tmux_sessions_of_its_own() {
    let env = with_agent(
        "tmux new -d -s kept cat; tmux new -d -s short cat; tmux kill-session -t short; echo ready; read
        tmux kill-session -t kept",
    );
    let mut terminal = Pty::start(&env, &["ostler", "run", "claude"]);
    terminal.shows("ready");
    terminal.send("\r");
    assert_eq!(terminal.exit_code(), 0, "{}", terminal.screen().contents());
    assert_no_socket_stays(&env);
}

#[test]
#[ignore = "needs tmux"]
fn colours_notifications_and_shift_enter_pass_through() {
    let mut env = with_agent(
        r#"printf '\e[>4;2m\e[38;2;1;2;3mready\n'; read -r line
        printf '\ePtmux;\e\e]9;Done\a\e\\got %q\n' "$line"; read -r"#,
    );
    env.set("COLORTERM", "truecolor");
    let mut terminal = Pty::start(&env, &["ostler", "run", "claude"]);
    terminal.shows("ready");
    assert_has(&terminal.raw(), "38;2;1;2;3m");
    terminal.send("\x1b[27;2;13~\r");
    let screen = terminal.shows("got ");
    assert!(screen.contains(r"got $'\E[13;2u'") || screen.contains(r"got $'\E[27;2;13~'"), "{screen}");
    until("the notification", || terminal.raw(), |raw| raw.contains("\x1b]9;Done\x07"));
}

#[test]
#[ignore = "needs tmux"]
fn open_shows_the_session_in_a_second_terminal_and_closing_the_first_ends_it() {
    let env = with_agent(ECHOES);
    let mut first = Pty::start(&env, &["ostler", "run", "claude"]);
    first.shows("ready");
    let pid = agent_pid(&env);
    env.claude("app").run_as(pid).unwrap();

    // A tab that has lost the focus is not in front, so its session's alerts are given.
    let pane = ostler::terminals::pane_of(pid).unwrap();
    assert!(pane.is_in_front());
    first.send("\x1b[O");
    until("the loss of focus", || pane.is_in_front(), |is_in_front| !is_in_front);

    let mut second = Pty::start(&env, &["ostler", "open", "app"]);
    until("the hint", || second.raw(), |raw| raw.contains("Ctrl+Z goes back"));
    second.send("\x1a");
    assert_eq!(second.exit_code(), 0);
    first.send("still\r");
    first.shows("got still");

    signal(first.pid(), Signal::HUP);
    until("the agent's end", || process::running(pid), Option::is_none);
    assert_no_socket_stays(&env);
}

#[test]
#[ignore = "needs tmux"]
fn after_ctrl_z_the_agent_takes_keys_and_visitors_until_its_terminal_closes() {
    let env = with_agent(ECHOES);
    let mut terminal = Pty::start(&env, &["bash", "--norc", "-i"]);
    terminal.send("ostler run claude\r");
    terminal.shows("ready");
    let pid = agent_pid(&env);
    env.claude("app").run_as(pid).unwrap();
    terminal.send("\x1a");
    terminal.shows("Stopped");

    let mut visitor = Pty::start(&env, &["ostler", "open", "app"]);
    visitor.shows("ready");
    visitor.send("\x1a");
    assert_eq!(visitor.exit_code(), 0);
    ostler::terminals::pane_of(pid).unwrap().press("still\r").unwrap();
    until("the answer", || env.ok(&["peek", "app"]), |screen| screen.contains("got still"));

    signal(terminal.pid(), Signal::HUP);
    until("the agent's end", || process::running(pid), Option::is_none);
    assert_no_socket_stays(&env);
}
