//! A connection that freezes or dies, perhaps in the middle of an answer.

use ostler::domain::evidence::test_status::TestStatus;
use ostler::system::files;
use ostler::tui::app::Request;

use super::two_machines::{LinkedDashboard, TwoMachines};
use crate::support::hook::ask_to_run;
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_silent_host_keeps_its_rows_as_stale_and_takes_no_answer() {
    let machines = TwoMachines::new();
    let mut session = machines.far.claude("api");
    let (mut hook, _) = ask_to_run(&machines.far, &mut session, "make");
    let mut dashboard = machines.dashboard();
    dashboard.can_answer(1);
    machines.far.write("offline", "");
    machines.freeze("from-host");
    dashboard.shows("far is not connected, last heard").shows("? stale").shows("stale · ");
    assert_lacks(&dashboard.press("y").text(), "y allow");
    machines.restore();
    dashboard.press("@ enter").can_answer(1);
    assert!(hook.is_waiting());
    assert_lacks(&dashboard.text(), "stale");
}

#[test]
fn tests_are_green_only_while_their_host_is_connected() {
    let machines = TwoMachines::new();
    let mut session = machines.far.claude_in(&machines.far.repository("api"), "api");
    session.prompt("Test it.").unwrap();
    session.shell("cargo test", "test result: ok. 3 passed; 0 failed; 0 ignored").unwrap();
    let is_green = |own: &LinkedDashboard| {
        own.snapshot.sessions.iter().any(|row| matches!(row.tests, TestStatus::Passed(_)))
    };
    let mut dashboard = machines.dashboard();
    dashboard.until("green tests", is_green);
    machines.cut();
    assert!(!is_green(dashboard.shows("? stale")));
    machines.restore();
    dashboard.until("green tests again", is_green);
}

#[test]
fn an_edit_that_ends_during_an_outage_is_reported_as_not_saved_and_is_kept() {
    let machines = TwoMachines::new();
    let _session = machines.far.claude("api");
    machines.far.write("src/api/CLAUDE.md", "Old.\n");
    let mut dashboard = machines.dashboard();
    dashboard.shows("api@far").press("i").shows("╭ ~/src/api/CLAUDE.md");
    dashboard.press("shift-e").until("the editor", |own| own.requests.len() == 1);
    machines.cut();
    dashboard.until("the outage", |own| own.snapshot.hosts[0].fault().is_some());
    dashboard.app.copy_edited("New.\n");
    dashboard.shows("far is not connected, so the file was not saved");
    machines.restore();
    dashboard.shows("far is back. It was not connected, so the file was not saved");
    assert_eq!(machines.far.read("src/api/CLAUDE.md"), "Old.\n");
    dashboard.press("shift-e").until("the editor", |own| own.requests.len() == 2);
    assert!(matches!(&dashboard.requests[1], Request::EditCopy { text, .. } if text == "New.\n"));
}

#[test]
fn a_message_whose_connection_drops_is_unknown_and_stays_a_draft() {
    let machines = TwoMachines::new();
    machines.far.claude("api").prompt("Go.").unwrap();
    let mut dashboard = machines.dashboard();
    dashboard.shows("working").press("r").shows("To api@far");
    machines.freeze("to-host");
    dashboard.paste("Use the new name.").press("enter").text();
    machines.cut();
    dashboard.shows("unknown whether your message arrived");
    machines.restore();
    dashboard.until("the draft", |own| own.snapshot.drafts.values().eq(["Use the new name."]));
}

#[test]
fn an_answer_that_never_arrived_is_unknown_then_checked_and_never_sent_again() {
    let machines = TwoMachines::new();
    let mut session = machines.far.claude("api");
    let (mut hook, _) = ask_to_run(&machines.far, &mut session, "make");
    let mut dashboard = machines.dashboard();
    dashboard.can_answer(1);
    machines.freeze("to-host");
    dashboard.press("y").text();
    machines.cut();
    dashboard.shows("unknown whether your answer arrived");
    machines.restore();
    dashboard.shows("far is back, and your answer did not arrive").can_answer(1);
    assert!(hook.is_waiting());
    dashboard.press("g y").can_answer(0);
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn an_answer_whose_reply_was_lost_is_found_on_return() {
    let machines = TwoMachines::new();
    let mut session = machines.far.claude("api");
    let (hook, _) = ask_to_run(&machines.far, &mut session, "make");
    let mut dashboard = machines.dashboard();
    dashboard.can_answer(1);
    machines.freeze("from-host");
    dashboard.press("y").text();
    assert_eq!(hook.decision()["behavior"], "allow");
    machines.cut();
    dashboard.shows("unknown whether your answer arrived");
    machines.restore();
    dashboard.shows("far is back, and has the answer");
}

#[test]
fn text_that_was_typed_during_an_outage_reaches_the_host_even_after_quitting() {
    let machines = TwoMachines::new();
    machines.far.claude("api").finish("Shall I go on?").unwrap();
    let mut dashboard = machines.dashboard();
    dashboard.shows("r reply").shows("your turn").press("r");
    machines.freeze("to-host");
    dashboard.paste("Yes, but").text();
    machines.cut();
    dashboard
        .shows("stale")
        .paste(" keep the old name.")
        .press("enter")
        .shows("far is not connected, so nothing was sent");
    assert_has(&dashboard.press("r").text(), "Yes, but keep the old name.");
    assert!(dashboard.quit().unstored.is_empty());
    let folder = machines.near.config().engine.state.join("unsent/far");
    assert_eq!(files::entries(&folder).len(), 1);

    machines.restore();
    let mut dashboard = machines.dashboard();
    dashboard.until("the draft", |own| !own.snapshot.drafts.is_empty());
    assert_eq!(dashboard.snapshot.drafts["claude/api@far"], "Yes, but keep the old name.");
    dashboard.until("no copy here", |_| files::entries(&folder).is_empty());
}
