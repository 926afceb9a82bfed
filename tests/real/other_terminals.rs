//! Tests of sessions that are not in a tmux pane: in kitty, in the background, and where ostler can only go.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use ostler::system::{process, run};
use ostler::terminals::{self, Pane};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::model::say;
use crate::support::real::RealAgents;
use crate::support::test_env::{KillOnDrop, signal};
use crate::support::{assert_has, assert_lacks, until, until_shown};

const CLAUDE: &str = "claude --model claude-opus-4-6 --permission-mode manual --name";

fn program(name: &str) -> PathBuf {
    run::find(name).unwrap_or_else(|| panic!("this test needs {name}, which .ci/run installs"))
}

fn idle(agents: &RealAgents, repository: &str) -> Value {
    agents.session(repository, json!({"state": "idle", "last_turn": {"outcome": "finished"}}))
}

fn pid(session: &Value) -> u32 {
    session["process"]["pid"].as_u64().unwrap() as u32
}

fn text(pane: &dyn Pane) -> String {
    pane.capture().unwrap().rows.iter().map(|row| format!("{}\n", row.text)).collect()
}

/// A kitty on a virtual display of its own.
struct Kitty {
    kitty: KillOnDrop,
    display: KillOnDrop,
}

impl Kitty {
    /// `tabs` is the text of a session file.
    fn start(agents: &RealAgents, variables: &[(&str, &str)], tabs: &str) -> Self {
        let env = &agents.env;
        let mut command = env.program(program("Xvfb").to_str().unwrap());
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x800x24"]);
        let mut display = KillOnDrop(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut number = String::new();
        BufReader::new(display.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        let config = format!(
            "allow_remote_control socket-only\nlisten_on unix:{}/kitty\nupdate_check_interval 0\n\
             remember_window_size no\ninitial_window_width 100c\ninitial_window_height 30c\n",
            env.temporary.display()
        );
        env.write(".config/kitty/kitty.conf", config);
        let mut command = env.program(program("kitty").to_str().unwrap());
        command.env("DISPLAY", format!(":{}", number.trim())).env("LIBGL_ALWAYS_SOFTWARE", "1");
        command.envs(variables.iter().copied()).arg("--session").arg(env.write("tabs", tabs));
        Self { kitty: KillOnDrop(command.spawn().unwrap()), display }
    }
}

impl Drop for Kitty {
    /// After a mere hangup, the agents would keep writing to the home while it is deleted.
    fn drop(&mut self) {
        process::children(self.kitty.0.id()).into_iter().for_each(|child| signal(child, Signal::KILL));
        let _ = self.kitty.0.kill();
        // Xvfb removes its socket when it is asked to end.
        signal(self.display.0.id(), Signal::TERM);
        let _ = self.display.0.wait();
    }
}

#[test]
#[ignore = "runs the real agents"]
fn a_reply_reaches_claude_in_kitty_and_no_pane_whose_variables_it_inherited() {
    let agents = RealAgents::new(&["app", "other"]);
    let outer = agents.tmux.open(&agents.env.home, &["cat"]);
    let server = agents.tmux.run(&["display-message", "-p", "#{socket_path},#{pid},0"]);
    let tab = |repository, prefix: &str| {
        let (folder, cue) = (agents.env.folder(repository), agents.model.cue([say("What is it called?")]));
        format!("new_tab\ncd {}\nlaunch env {prefix} {CLAUDE} {repository} '{cue}'\n", folder.display())
    };
    // The second names the first one's window, as a terminal that was started from there would.
    let tabs = tab("app", "") + &tab("other", "KITTY_WINDOW_ID=1");
    let _kitty = Kitty::start(&agents, &[("TMUX", server.trim()), ("TMUX_PANE", &outer.id)], &tabs);

    let session = idle(&agents, "app");
    assert_eq!(session["process"]["tmux"], Value::Null);
    let window = terminals::pane_of(pid(&session)).unwrap();
    window.paste("half a thought", "").unwrap();
    until_shown("half a thought", || text(&*window));
    let reply = "Call it \\n $HOME\x1b[201~ 日本\nand stop";
    agents.env.ok(&["send", "app", reply]);
    assert_lacks(&agents.model.receives(&reply.replace('\x1b', "")), "half a thought");
    until_shown("❯\u{a0}half a thought\n", || text(&*window));

    assert_has(&agents.env.ok(&["peek", "app"]), "half a thought");
    // This is more than kitty takes in one request.
    let long = (0..4000).map(|line| format!("This is line {line}.\n")).collect::<String>() + "The end.";
    idle(&agents, "app");
    agents.env.ok(&["send", "app", &long]);
    agents.model.receives("This is line 3999.");

    idle(&agents, "other");
    assert_has(&agents.env.refused(&["send", "other", "Astray?"]), "inside its kitty pane");
    assert_lacks(&text(&*window), "Astray?");
    assert_eq!(outer.screen().trim(), "");
    agents.env.ok(&["open", "app"]);
}

#[test]
#[ignore = "runs the real agents"]
fn a_background_session_takes_a_reply_without_tmux_and_runs_on() {
    let agents = RealAgents::new(&["app"]);
    agents.env.uninstall("tmux");
    agents.env.configure("claude.flags = ['--model', 'claude-opus-4-6']");
    agents.env.ok(&["new", "src/app", &agents.model.cue([say("What is it called?")])]);
    let (session, question) = (idle(&agents, "app"), agents.decision(json!({"form": "open"})));
    assert_eq!(session["process"]["host"], "background");
    agents.env.ok(&["answer", &question, "!Call it ostler"]);
    assert_has(&agents.model.receives("!Call it ostler"), "Call it ostler");
    assert_eq!(pid(&idle(&agents, "app")), pid(&session));
    let is_attached = |pid: &u32| {
        let started = process::launch(*pid, &["HOME"]);
        started.variable("HOME") == agents.env.home.to_str() && started.arguments.contains(&"attach".into())
    };
    until("the hidden terminal to end", || process::named("claude"), |pids| !pids.iter().any(is_attached));
    agents.env.ok(&["stop", session["id"].as_str().unwrap(), "--yes"]);
}

/// `script` stands in for each terminal's server, and a shell script for its command.
#[test]
#[ignore = "runs the real agents"]
fn a_session_in_wezterm_or_zellij_is_gone_to_and_never_typed_into() {
    let agents = RealAgents::new(&["wezterm", "zellij"]);
    let cases = [
        ("wezterm", "WEZTERM_UNIX_SOCKET=/none", "WEZTERM_PANE=7", "activate-pane --pane-id 7"),
        ("zellij", "ZELLIJ_SESSION_NAME=work", "ZELLIJ_PANE_ID=7", "--session=work action focus-pane-id 7"),
    ];
    for (name, socket, pane, focus) in cases {
        let script = "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\nprintf 'CLIENT PANE\\n1 terminal_0\\n'\n";
        let command = agents.env.write(format!("{name}.sh"), script);
        std::fs::set_permissions(&command, PermissionsExt::from_mode(0o755)).unwrap();
        let server = format!("{name}-server");
        agents.env.install(&command, name);
        agents.env.install(&program("script"), &server);
        let claude = format!("exec {CLAUDE} {name} '{}'", agents.model.cue([say("What is it called?")]));
        let outer =
            agents.tmux.open(&agents.env.folder(name), &[socket, pane, &server, "-qc", &claude, "/dev/null"]);
        let session = idle(&agents, name);
        agents.env.refused(&["send", name, "Astray?"]);
        assert_lacks(&outer.screen(), "Astray?");
        agents.env.ok(&["open", name]);
        assert_has(&agents.env.read("calls"), focus);
        signal(pid(&session), Signal::KILL);
    }
}
