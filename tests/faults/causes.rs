//! Tests that an unusual set-up is named as the cause of what it breaks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, append, assert_json_includes};
use crate::support::tmux::Tmux;
use crate::support::{assert_has, assert_lacks};

/// A repository `app` with a cycle file.
fn project() -> TestEnv {
    let env = TestEnv::new();
    env.repository("app");
    env.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    env.write(
        "src/app/cycle.toml",
        "test = ['echo', '{scenario}']\n[[feature]]\nname = 'a'\nscenarios = ['b']\n",
    );
    env.install("/bin/true".as_ref(), "claude");
    env
}

#[test]
fn a_repository_of_another_user_is_named_with_the_command_that_trusts_it() {
    let mut env = project();
    let mut session = env.claude("app");
    session.finish("Done.").unwrap();
    env.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let folder = env.folder("app").display().to_string();
    let commands: [&[&str]; 4] = [
        &["evidence", "app"],
        &["evidence", "app", "--base", "main"],
        &["cycle", "src/app/cycle.toml"],
        &["new", &folder, "--worktree", "side"],
    ];
    for command in commands {
        let ran = env.run(command);
        let said = ran.out + &ran.err;
        assert_has(
            &said,
            "another user owns it; if you trust it, run `git config --global --add safe.directory /",
        );
        assert_lacks(&said, "first commit");
    }
}

#[test]
fn a_temporary_folder_that_takes_no_files_is_not_needed_or_is_named() {
    let mut env = project();
    let mut session = env.claude("app");
    session.finish("Done.").unwrap();
    env.set("TMPDIR", "/dev/full");
    assert_has(&env.refused(&["cycle", "src/app/cycle.toml"]), "cannot write in /dev/full; set TMPDIR");
    let evidence = env.ok(&["evidence", "app"]);
    assert_has(&evidence, if cfg!(target_os = "linux") { "cycle.toml" } else { "set TMPDIR" });
}

#[test]
fn a_compressed_rollout_is_named_wherever_it_is_missed() {
    let env = TestEnv::new();
    let mut parent = env.codex("a");
    parent.prompt("Port the lexer.").unwrap();
    let (id, plain, _fork) = (parent.id.clone(), parent.rollout.clone(), parent.fork(2).unwrap());
    drop(parent);
    let compressed = env.write(plain.with_extension("jsonl.zst"), b"\x28\xb5\x2f\xfd");
    assert_json_includes(
        &env.json(&["history"]),
        json!({"sessions": [{"transcript": plain}], "problems": []}),
    );
    fs::remove_file(plain).unwrap();
    let commands: [&[&str]; 6] = [
        &["show", compressed.to_str().unwrap()],
        &["show", &id],
        &["resume", &id],
        &["history"],
        &["usage"],
        &["sessions"],
    ];
    for command in commands {
        let ran = env.run(command);
        assert_has(&(ran.out + &ran.err), "it is compressed, and `zstd -d` unpacks it");
    }
}

#[test]
fn text_after_a_record_is_named_and_the_record_counts() {
    let prompt = json!({"type": "user", "message": {"content": "Port the lexer."}}).to_string();
    for (junk, arrives_later) in [(" junk", false), ("123", false), ("\0\0", true), (r#"{"type":"us"#, true)]
    {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        session.finish("Ready.").unwrap();
        let mut dashboard = TestDashboard::open(&env, 80, 24);
        append(&session.transcript, &prompt);
        arrives_later.then(|| dashboard.refresh());
        append(&session.transcript, format!("{junk}\n"));
        let problems = &dashboard.refresh().snapshot.problems;
        assert_has(&problems[0].message, "the text after the record on line ");
        assert_eq!(problems.len(), 1);
        fs::remove_file(session.registry_path).unwrap();
        assert_json_includes(&env.json(&["history", "lexer"])["sessions"], json!([{"id": "a"}]));
    }
}

#[test]
fn a_tmux_that_is_too_old_is_named() {
    let env = TestEnv::new();
    let _server = Tmux::usual(&env);
    let pane =
        env.program("tmux").args(["new-session", "-dPF", "#{pane_pid}", "env", "cat"]).output().unwrap();
    let pid = String::from_utf8_lossy(&pane.stdout).trim().parse().unwrap();
    let mut session = env.claude("a");
    session.registry["tmux"] = json!("0:@0.%0");
    session.run_as(pid).and_then(|()| session.finish("Done.")).unwrap();
    let real = ostler::system::run::find("tmux").unwrap();
    let script = format!(
        "#!/bin/sh\ncase $* in -V) echo tmux 3.1c ;; *'#{{version}}') echo 3.1c ;; *select-window*) exit 1 ;; *) exec {} \"$@\" ;; esac",
        real.display()
    );
    let old = env.write("old-tmux", script);
    fs::set_permissions(&old, fs::Permissions::from_mode(0o755)).unwrap();
    env.uninstall("tmux");
    env.install(&old, "tmux");
    for command in [&["doctor"][..], &["send", "a", "Hello."], &["open", "a"]] {
        let ran = env.run(command);
        assert_has(&(ran.out + &ran.err), "tmux 3.1c is too old; install 3.2 or later");
    }
}
