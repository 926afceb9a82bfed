//! The `[hosts]` tables, the way that ssh is run, and what is said when a connection fails.

use std::os::unix::fs::PermissionsExt;

use super::two_machines::{TwoMachines, host_table};
use crate::support::pty::Pty;
use crate::support::test_env::{OSTLER, TestEnv};
use crate::support::{assert_has, assert_lacks, until};

/// Makes `far` an ssh host, and puts this script in ssh's place.
fn with_fake_ssh(script: &str) -> TestEnv {
    let env = TestEnv::new();
    env.configure("[hosts.far]\nssh = 'me@far'");
    let path = env.write(
        "fake-ssh",
        format!("#!/bin/sh\ntest $# = 0 && exit\nprintf '%s\\n' \"$@\" >> \"$HOME/calls\"\n{script}\n"),
    );
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    env.install(&path, "ssh");
    // A program cannot start while another test's child, forked during the write, still has it open.
    until("a usable script", || env.program("ssh").output().is_ok(), |is_usable| *is_usable);
    env.write("calls", "");
    env
}

fn calls(env: &TestEnv) -> usize {
    env.read("calls").matches("me@far").count()
}

#[test]
fn a_mistake_in_a_hosts_table_is_refused_with_its_line() {
    let env = TestEnv::new();
    for (table, complaint) in [
        ("[hosts.far]\nssh = '-oProxyCommand=true'", "config.toml:2: expected a destination"),
        ("[hosts.far]\nssh = 'far -p 22'", "options belong in ~/.ssh/config"),
        ("[hosts.far]\nssh = 'far'\ncommand = ['true']", "config.toml:1: a host needs either"),
        ("[hosts.far]", "a host needs either"),
        ("[hosts.local]\nssh = 'far'", "stands for this machine"),
        ("[hosts.'../far']\nssh = 'far'", "a host's name has"),
    ] {
        env.configure(table);
        assert_has(&env.refused(&["sessions"]), complaint);
    }
}

#[test]
fn ssh_gets_no_terminal_no_prompt_and_a_fixed_command() {
    let env = with_fake_ssh(
        r#"{ echo "$SSH_ASKPASS_REQUIRE"; (: < /dev/tty) && echo "has a terminal"; } > "$HOME/seen"
for last; do :; done; exec sh -c "$last""#,
    );
    env.link(".local/bin/ostler", OSTLER);
    let _session = env.claude("api");
    Pty::start(&env, &[OSTLER, "sessions"]).shows("api@far");
    assert_eq!(env.read("seen"), "never\n");
    let words = env.read("calls").replace('\n', " ");
    assert!(words.starts_with("-T -a -x -o BatchMode=yes "), "{words}");
    for part in ["RemoteCommand=none", "ClearAllForwardings=yes", "StdinNull=no -- me@far sh -c '"] {
        assert_has(&words, part);
    }
}

#[test]
fn opening_a_session_by_its_host_keeps_the_keyboard_whatever_the_ssh_config_says() {
    let env = with_fake_ssh(&format!("test $1 = -t && exit\nexec '{OSTLER}' serve --stdio"));
    env.ok(&["open", "api@far"]);
    let calls = env.read("calls");
    assert_has(calls.split_once("\n-t\n").unwrap().1, "StdinNull=no");
    assert_has(&with_fake_ssh("exit 127").refused(&["open", "api@far"]), "ostler was not found on the host");
}

#[test]
fn an_ssh_that_is_too_old_for_an_option_is_run_without_it() {
    let env = with_fake_ssh(&format!(
        r#"case "$*" in *StdinNull*) echo "command-line: line 0: Bad configuration option: stdinnull" >&2; exit 255;; esac
exec '{OSTLER}' serve --stdio"#
    ));
    assert_has(&env.run(&["doctor"]).out, "far: ostler ");
}

#[test]
fn each_failure_says_what_to_do() {
    let greeting = r#"echo 'ostler-serve {"version": "9.0.0", "protocol": 1}'; read never"#;
    for (script, advice) in [
        (
            "echo 'me@far: Permission denied (publickey).' >&2; exit 255",
            "make `ssh me@far` work without a prompt",
        ),
        (
            "echo 'Host key verification failed.' >&2; exit 255",
            "run `ssh me@far` yourself, and check the key",
        ),
        (
            "echo 'connect to host far: Connection refused' >&2; exit 255",
            "refused; check that `ssh me@far` works",
        ),
        ("echo 'sh: ostler: not found' >&2; exit 127", "not found on the host; install ostler"),
        ("echo \"error: unrecognized subcommand 'serve'\" >&2; exit 2", "too old to have `serve`; install"),
        (greeting, "has ostler 9.0.0 (protocol 1), and this machine has"),
        (
            "while echo 'Welcome!'; do :; done",
            "printed \"Welcome!\", and ostler did not start; make the shell's",
        ),
    ] {
        let env = with_fake_ssh(script);
        assert_has(&env.run(&["sessions"]).err, advice);
        let doctor = env.run(&["doctor"]);
        assert!(
            doctor.out.lines().any(|line| line.starts_with("FAIL") && line.contains("far: ")),
            "{doctor:?}"
        );
    }
    let env = TestEnv::new();
    env.configure("[hosts.far]\nssh = 'far'");
    assert_has(&env.run(&["inbox"]).err, "host far: cannot run ssh");
}

#[test]
fn noise_before_the_greeting_is_skipped_and_noted() {
    let machines =
        TwoMachines::with_script(r#"printf '\033[31mWelcome\033[0m\nno newline'; exec "$0" serve --stdio"#);
    let _session = machines.far.claude("api");
    assert_has(&machines.near.ok(&["sessions"]), "api@far");
    let doctor = machines.near.run(&["doctor"]).out;
    assert_has(&doctor, "far: its shell printed \"Welcome\"");
    assert_lacks(&doctor, "\x1b");
}

#[test]
fn a_failed_login_is_repeated_only_when_the_user_asks() {
    let env = with_fake_ssh("echo 'me@far: Permission denied (publickey).' >&2; exit 255");
    // The other host shows that there was time for several attempts.
    let flaky = host_table("other", &env, "echo >> $HOME/attempts; exit 1");
    env.configure(&format!("[hosts.far]\nssh = 'me@far'\n{flaky}"));
    env.write("attempts", "");
    let mut pty = Pty::start(&env, &[OSTLER]);
    pty.shows("far, other are not connected");
    env.write("attempts", "");
    until("two more attempts", || env.read("attempts").len(), |attempts| *attempts >= 2);
    assert_eq!(calls(&env), 1);
    pty.send("@");
    pty.shows("the login failed");
    pty.send("1");
    until("another login", || calls(&env), |calls| *calls == 2);
}
