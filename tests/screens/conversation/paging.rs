//! Tests of loading a long conversation one page at a time.

use ostler::agents::conversation::{PAGE, PageReader, Source};
use ostler::domain::conversation::builder::LONGEST;
use ostler::domain::identity::Agent;
use proptest::prelude::*;

use super::{at_cursor, find, reading};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

#[test]
fn the_cursor_passes_every_message_on_its_way_to_the_start() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Count").unwrap();
    (0..300).for_each(|number| session.say(&format!("Number {number}.")).unwrap());
    let mut dashboard = reading(&env);
    dashboard.size = (60, 20);
    for number in (0..300).rev() {
        assert_has(&at_cursor(&mut dashboard), &format!("Number {number}."));
        dashboard.press("k");
    }
    for number in 0..300 {
        assert_has(&at_cursor(dashboard.press("j")), &format!("Number {number}."));
    }
    assert_has(&at_cursor(dashboard.press("g")), "❯ Count");
    assert_has(&at_cursor(dashboard.press("G")), "Number 299.");
}

#[test]
fn new_messages_move_the_text_only_while_the_cursor_is_at_the_end() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Count").unwrap();
    (0..130).for_each(|number| session.say(&format!("Old {number}.")).unwrap());
    let mut dashboard = reading(&env);
    session.say("Newest.").unwrap();
    assert_has(&at_cursor(dashboard.refresh()), "Newest.");
    dashboard.press("k k");
    (0..300).for_each(|number| session.say(&format!("Later {number}.")).unwrap());
    assert_has(&at_cursor(dashboard.refresh()), "Old 128.");
}

#[test]
fn a_branch_that_was_left_is_neither_shown_nor_found() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    for prompt in ["Keep the table", "Drop the table"] {
        session.prompt(prompt).unwrap();
        session.say("Working.").unwrap();
    }
    let mut dashboard = reading(&env);
    session.rewind(1);
    session.prompt("Rename it").unwrap();
    assert_lacks(&dashboard.refresh().text(), "Drop the table");
    assert_has(&find(&mut dashboard, "the table").text(), "Match 1 of 1");
}

#[test]
fn codexs_conversation_goes_on_from_the_file_before_a_rewind() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    for (prompt, reply) in [("First", "Kept reply."), ("Second", "Left reply.")] {
        session.prompt(prompt).unwrap();
        session.finish(reply).unwrap();
    }
    session.rewind(1).unwrap();
    session.prompt("Third").unwrap();
    let screen = reading(&env).text();
    assert_has(&screen, "Kept reply.");
    assert_has(&screen, "❯ Third");
    assert_lacks(&screen, "Left reply.");
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_page_is_bounded_and_has_the_entries_around_its_middle(calls in 1..500_usize, size in 0..6_000_usize, place: prop::sample::Index) {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        for number in 0..calls {
            session.shell(&number.to_string(), &"x".repeat(if number % 97 == 0 { 2 * LONGEST } else { size })).unwrap();
        }
        let source = Source::session(Agent::Claude, session.transcript.clone(), Vec::new());
        let latest = PageReader::open(&source, None, None).unwrap().entries();
        let index = place.index(latest.len());
        let page = PageReader::open(&source, Some(latest[index].id), None).unwrap();
        let middle = calls - latest.len() + index;
        let entries = page.entries();
        let shown: Vec<_> = entries.iter().map(|entry| entry.content.call().unwrap()).collect();
        let numbers: Vec<usize> = shown.iter().map(|call| call.subject.parse().unwrap()).collect();
        prop_assert_eq!(numbers, Vec::from_iter(middle.saturating_sub(PAGE)..calls));
        prop_assert_eq!(page.has_earlier(), middle > PAGE);
        prop_assert!(shown.iter().all(|call| call.output.text.len() <= LONGEST && !call.outcome.is_open()));
    }
}
