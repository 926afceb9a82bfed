//! Snapshot tests of the output and help of the commands.

use super::{Fixture, assert_snapshot};

/// Each snapshot's name and command lines. The commands run in order in one home, and start no agent.
const COMMANDS: [(&str, &[&str]); 13] = [
    ("sessions", &["sessions", "status", "sessions --json"]),
    ("show", &["show msgpack", "show stallion --json", "show nothing"]),
    ("inbox", &["inbox", "inbox --json"]),
    (
        "answering",
        &[
            "approve 0000",
            "reject zz",
            "answer 0000 Yes",
            "dismiss 0000",
            "snooze 0000",
            "send nothing Hello",
            "open nothing",
        ],
    ),
    (
        "lifecycle",
        &[
            "new src/lori Go",
            "handoff nothing",
            "stop lori",
            "resume nothing",
            "resume --lost",
            "worktrees",
            "clean nothing",
        ],
    ),
    ("gates", &["lock msgpack", "lift lori require_plan"]),
    ("evidence", &["evidence stallion", "evidence stallion --json"]),
    ("history", &["history", "history handshake --json"]),
    ("usage", &["usage", "usage --json"]),
    (
        "cycle",
        &[
            "cycle src/cart/cycle.toml --report",
            "cycle src/cart/cycle.toml --report --json",
            "cycle none.toml",
        ],
    ),
    (
        "instructions",
        &[
            "instructions list src/msgpack",
            "instructions list src/corral --agent codex --json",
            "instructions check src/msgpack",
            "instructions undo",
        ],
    ),
    (
        "checkpoint",
        &[
            "checkpoint review code --findings 2",
            "checkpoint dispute --finding Slow --because Measured",
            "checkpoint skip-review --because Typo",
            "checkpoint plan none.md",
        ],
    ),
    ("setup", &["setup --dry-run", "setup --yes", "setup --remove --yes"]),
];

fn transcript(fixture: &Fixture, line: &str) -> String {
    let ran = fixture.env.run(&line.split(' ').collect::<Vec<_>>());
    let errors: String = ran.err.lines().map(|line| format!("[stderr] {line}\n")).collect();
    format!("$ ostler {line}\n{}{errors}[exit {}]\n\n", ran.out, ran.code)
}

#[test]
fn output_of_commands() {
    for (name, lines) in COMMANDS {
        let fixture = Fixture::new();
        (name == "cycle").then(|| fixture.add_cycle());
        assert_snapshot(
            &format!("command_{name}"),
            &lines.iter().map(|line| transcript(&fixture, line)).collect::<String>(),
        );
    }
}

#[test]
fn output_of_doctor() {
    let fixture = Fixture::new();
    // What is installed differs between machines.
    fixture.env.uninstall("tmux");
    assert_snapshot("command_doctor", &transcript(&fixture, "doctor"));
}

/// Returns the help of a command and of each command below it.
fn help(fixture: &Fixture, command: &clap::Command, words: &str) -> String {
    let below =
        command.get_subcommands().map(|inner| help(fixture, inner, &format!("{words}{} ", inner.get_name())));
    [transcript(fixture, &format!("{words}--help"))].into_iter().chain(below).collect()
}

#[test]
fn help_of_every_command() {
    assert_snapshot("command_help", &help(&Fixture::new(), &ostler::cli::help::command(), ""));
}
