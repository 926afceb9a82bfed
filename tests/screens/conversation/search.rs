//! Tests of searching a conversation, and of opening one from a history search.

use ratatui::style::Modifier;
use serde_json::json;

use super::{at_cursor, find, reading};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

#[test]
fn a_search_covers_folded_output_and_messages_that_are_not_loaded() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    session.say("The `Blue` whale is first.").unwrap();
    let filler = "a line of the log\n".repeat(9_000);
    session.shell("cat log", &format!("{filler}a blue whale in the log\n{filler}")).unwrap();
    (0..400).for_each(|number| session.say(&format!("Number {number}.")).unwrap());
    session.say("The blue whale is last.").unwrap();
    let mut dashboard = reading(&env);
    assert_has(&find(&mut dashboard, "blue whale").text(), "Match 3 of 3");
    for (key, count, row) in [
        ("ctrl-p", "Match 2 of 3", "a blue whale in the log"),
        ("ctrl-p", "Match 1 of 3", "whale is first"),
        ("ctrl-p", "Match 3 of 3", "whale is last"),
        ("ctrl-n", "Match 1 of 3", "whale is first"),
    ] {
        assert_has(&dashboard.press(key).text(), count);
        assert_has(&at_cursor(&mut dashboard), row);
    }
    assert_lacks(&dashboard.text(), "a line of the log");
    assert_has(&find(&mut dashboard, "red (whale").text(), "no match");
}

#[test]
fn a_plan_is_searched_with_the_same_keys() {
    let env = TestEnv::new();
    let plan = "# Plan\n\nOne fish.\n\nA bird.\n\nTwo fish.\n";
    env.claude("a").run("ExitPlanMode", json!({"plan": plan}), "Approved.").unwrap();
    let mut dashboard = TestDashboard::open(&env, 80, 24);
    assert_has(&find(dashboard.click("Plan").press("enter"), "fish").text(), "Match 1 of 2");
    assert_has(&at_cursor(dashboard.press("ctrl-p")), "Two fish.");
}

#[test]
fn a_history_search_opens_at_the_message_with_its_words_and_marks_them() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Start").unwrap();
    session.say("A handshake alone.").unwrap();
    (0..200).for_each(|number| session.say(&format!("Early {number}.")).unwrap());
    session.say("The timeout ends the handshake.").unwrap();
    (0..400).for_each(|number| session.say(&format!("Late {number}. {}", "words ".repeat(400))).unwrap());
    std::fs::remove_file(&session.registry_path).unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 40);
    let screen =
        dashboard.press("s").refresh().type_in("handsh").press("space").type_in("timeout").refresh().text();
    assert_has(&screen, "Match 1 of 1");
    assert_has(&screen, "The timeout ends the handshake.");
    let buffer = dashboard.buffer();
    let marked = buffer.content.iter().filter(|cell| cell.modifier.contains(Modifier::REVERSED));
    assert_has(&marked.map(|cell| cell.symbol()).collect::<String>(), "timeouthandsh");
    assert_has(&at_cursor(dashboard.press("enter enter")), "The timeout ends the handshake.");
}
