//! A connection that freezes or dies, perhaps in the middle of an answer.

use ostler::system::files;

use super::two_machines::TwoMachines;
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
