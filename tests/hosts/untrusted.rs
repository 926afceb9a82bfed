//! A host that sends what the real ostler never would.

use std::sync::Arc;

use ostler::domain::inbox::answer::Message;
use ostler::domain::launch::Program;
use ostler::domain::machine::Machine;
use ostler::hosts::changes::{Decoder, Received};
use ostler::protocol::instructions::InstructionsUpdate;
use ostler::protocol::{Alert, Command, Failure, FailureKind, Outcome, RequestId, Update};
use ostler::tui::app::Request;
use serde_json::{Value, json};

use super::two_machines::TwoMachines;
use crate::support::pty::Pty;
use crate::support::test_env::OSTLER;
use crate::support::{assert_has, assert_lacks};

/// Sends the file `first`, and then the file `reply` for each `Open` or `Send`, with the request's id for 4242.
const FAKE_HOST: &str = r#"
"$0" serve --stdio < /dev/null
while sleep 1; do echo || exit; done &
cat "$HOME/first"
while read -r line; do
    if [[ $line =~ \"id\":([0-9]+),\"command\":\{\"(Open|Send)\" ]]; then sed "s/4242/${BASH_REMATCH[1]}/" "$HOME/reply"; fi
done
"#;

fn whole(update: impl serde::Serialize) -> String {
    format!("{}\n", json!({"Whole": update}))
}

/// A host with one session that asks a question. `change` alters its serialised snapshot.
fn fake_host(change: impl FnOnce(&mut Value), more: &[Update]) -> TwoMachines {
    let machines = TwoMachines::with_script(FAKE_HOST);
    machines.far.claude("api").finish("Shall I go on?").unwrap();
    let mut snapshot = json!(Update::Snapshot(Arc::new(machines.far.snapshot())));
    change(&mut snapshot["Snapshot"]);
    machines.far.write("first", whole(snapshot) + &more.iter().map(whole).collect::<String>());
    machines
}

#[test]
fn a_host_cannot_claim_that_its_sessions_are_on_another_machine() {
    let claim = |snapshot: &mut Value| {
        snapshot["sessions"][0]["key"]["home"]["machine"] = Value::Null;
        snapshot["decisions"][0]["session"]["home"]["machine"] = json!("other");
        snapshot["decisions"][0]["id"] = json!("0123456789ab@other");
        snapshot["drafts"] = json!({"claude/api": "planted"});
    };
    let machines = fake_host(claim, &[]);
    let mut dashboard = machines.dashboard();
    let (snapshot, far) = (&dashboard.shows("api@far").snapshot, Machine::host("far").unwrap());
    let decision = &snapshot.decisions[0];
    assert_eq!(
        [snapshot.sessions[0].key.machine(), decision.session.machine(), &decision.id.machine()],
        [&far; 3]
    );
    assert_eq!(Vec::from_iter(snapshot.drafts.keys()), ["claude/api@far"]);
}

#[test]
fn no_escape_program_or_clipboard_text_of_a_host_is_used_here() {
    let program = || Ok(Outcome::Attach(Program { words: vec!["touch".into(), "planted".into()] }));
    let copy = || Err(Failure::new(FailureKind::NoRoute { text: "planted".to_owned() }, "no route"));
    let unasked = [
        Update::Alert(Alert::Escape("planted".to_owned())),
        Update::Reply(None, program()),
        Update::Reply(Some(RequestId(1)), program()),
        Update::Reply(None, copy()),
        Update::Reply(None, Ok(Outcome::Switched)),
        InstructionsUpdate::Created("/planted".into()).into(),
        Update::Reply(None, Err(Failure::refused("the last one"))),
    ];
    let machines = fake_host(|_| {}, &unasked);
    machines
        .near
        .configure(&(machines.near.read(".config/ostler/config.toml") + "attach = ['enter', 'ostler']\n"));
    let mut dashboard = machines.dashboard();
    dashboard.shows("far: the last one");
    let session = dashboard.snapshot.sessions[0].key.clone();
    let mut ask = |command, reply| {
        machines.far.write("reply", whole(Update::Reply(Some(RequestId(4242)), reply)));
        dashboard.client.send(command);
        let is_answer = |request: &Request| !matches!(request, Request::Emit(_));
        dashboard.until("the reply", |own| own.requests.iter().any(is_answer));
        assert_lacks(&format!("{:?}", dashboard.requests), "planted");
        dashboard.requests.drain(..).find(is_answer).unwrap()
    };
    let Request::Attach(attach) = ask(Command::Open(session.clone()), program()) else { panic!("no attach") };
    assert_eq!(attach.words[..4], ["enter", "ostler", "serve", "--attach"]);
    let copied = ask(Command::Send { session, message: Message::words("My words").unwrap() }, copy());
    assert!(matches!(copied, Request::CopyUndelivered { text, .. } if text == "My words"));
}

#[test]
fn a_hosts_update_does_not_reach_the_screen_of_another_machines_files() {
    let machines = TwoMachines::new();
    let _session = machines.near.claude("api");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api").press("i").shows("as Claude Code loads it");
    let created = Box::new(InstructionsUpdate::Created("/planted".into()));
    dashboard.app.update(InstructionsUpdate::OnHost(Machine::host("far").unwrap(), created).into());
    assert_eq!(dashboard.app.take_commands(), []);
}

#[test]
fn escapes_in_a_hosts_text_do_not_reach_the_terminal() {
    const ESCAPE: &str = "\x1b]52;c;cGxhbnRlZA==\x07";
    let plant = |snapshot: &mut Value| {
        for pointer in [
            "/sessions/0/name",
            "/sessions/0/place/branch",
            "/sessions/0/model",
            "/decisions/0/summary",
            "/decisions/0/id",
        ] {
            *snapshot.pointer_mut(pointer).unwrap() = json!(format!("x{ESCAPE}"));
        }
        snapshot["problems"] = json!([{"path": ESCAPE, "message": ESCAPE}]);
    };
    let machines = fake_host(plant, &[Update::Reply(None, Err(Failure::refused(format!("last{ESCAPE}"))))]);
    let pty = Pty::start(&machines.near, &[OSTLER]);
    pty.shows("far: last");
    assert_lacks(&pty.raw(), "\x1b]52");
    for command in ["sessions", "inbox"] {
        let ran = machines.near.run(&[command]);
        assert_has(&ran.out, "api@far");
        assert_lacks(&(ran.out + &ran.err), "\x1b");
    }
    let printed = json!({"Note": {"Printed": {"is_error": false, "line": format!("shown{ESCAPE}")}}});
    machines.far.write("first", format!("{printed}\n{}\n", json!({"Note": {"Exited": 0}})));
    assert_eq!(machines.near.ok(&["peek", "api@far"]), "shown]52;c;cGxhbnRlZA==\n");
}

#[test]
fn an_endless_line_or_other_output_ends_the_connection_with_a_reason() {
    for (more, reason) in [
        ("cat /dev/zero", "the host sent a line of over"),
        ("echo 'You have mail.'; read never", "another program on the host printed \"You have mail.\""),
        (r#"echo '{"Whole": {"Snapshot": 1}}'; read never"#, "install the same build"),
    ] {
        let machines = TwoMachines::with_script(&format!("\"$0\" serve --stdio < /dev/null; {more}"));
        assert_has(&machines.near.run(&["sessions"]).err, reason);
    }
}

#[test]
fn patches_cannot_take_unbounded_memory_or_depth() {
    let start = || {
        let mut decoder = Decoder::new(Machine::host("far").unwrap());
        let snapshot = whole(Update::Snapshot(Arc::default()));
        assert!(matches!(decoder.decode(snapshot.as_bytes()), Ok(Received::Update(_))));
        decoder
    };
    let patch = |step: Value| json!({"Patch": {"kind": "Snapshot", "patch": [step]}}).to_string();
    let refusal = |line: String| start().decode(line.as_bytes()).unwrap_err().to_string();
    assert_has(
        &refusal(patch(json!({"op": "copy", "from": "/Snapshot", "path": "/Snapshot/x"}))),
        "never sends",
    );
    assert_has(&refusal(patch(json!({"op": "add", "path": "/x".repeat(65), "value": 1}))), "never sends");
    assert_has(&refusal(format!("[{}]", "{},".repeat(1_000_000))), "MB of memory");
    let (mut decoder, filler) = (start(), vec![json!({}); 100_000]);
    let add =
        |number: u32| patch(json!({"op": "add", "path": format!("/Snapshot/x{number}"), "value": filler}));
    let accepted = (0..10).take_while(|number| decoder.decode(add(*number).as_bytes()).is_ok()).count();
    assert!((1..10).contains(&accepted), "{accepted}");
}
