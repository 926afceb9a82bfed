//! A host's file in the user's own editor, while something goes wrong.

use super::two_machines::TwoMachines;
use crate::support::pty::Pty;
use crate::support::test_env::OSTLER;
use crate::support::until;

const FILE: &str = "src/api/CLAUDE.md";

/// Opens the host's file in an editor that is this script the first time, and changes nothing after that.
fn edit_with(machines: &mut TwoMachines, script: &str) -> Pty {
    machines.far.write(FILE, "Old.\n");
    let editor =
        machines.near.write("editor", format!("cd; test -e opened && exit; echo > opened; {script}"));
    machines.near.set("EDITOR", &format!("sh {}", editor.display()));
    let mut pty = Pty::start(&machines.near, &[OSTLER]);
    pty.resize(160, 40);
    pty.shows("api@far");
    pty.send("i");
    pty.shows("╭ ~/src/api/CLAUDE.md");
    pty.send("E");
    until("the editor", || machines.near.home.join("opened").exists(), |is_open| *is_open);
    pty
}

fn next_edit_saves(machines: &TwoMachines, pty: &mut Pty, text: &str) {
    assert_eq!(machines.far.read(FILE), "Old.\n");
    pty.press_until("E", |_| machines.far.read(FILE) == text);
}

#[test]
fn text_that_a_failing_editor_wrote_is_kept_and_not_saved() {
    let mut machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    let mut pty = edit_with(&mut machines, r#"echo New. > "$1"; exit 1"#);
    pty.shows("your text is kept");
    next_edit_saves(&machines, &mut pty, "New.\n");
}

#[test]
fn text_that_is_not_utf8_is_kept_and_not_saved() {
    let mut machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    let mut pty = edit_with(&mut machines, r#"printf 'Caf\351.\n' > "$1""#);
    pty.shows("your text is kept");
    next_edit_saves(&machines, &mut pty, "Caf\u{fffd}.\n");
}

#[test]
fn a_connection_that_drops_while_the_editor_is_open_loses_no_text() {
    let mut machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    let mut pty = edit_with(&mut machines, r#"read -r line; echo "$line" > "$1""#);
    machines.cut();
    until("a second attempt", || machines.attempts(), |count| *count > 1);
    pty.send("New.\r");
    pty.shows("your text is kept");
    machines.restore();
    pty.shows("far is back");
    next_edit_saves(&machines, &mut pty, "New.\n");
}
