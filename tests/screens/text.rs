//! Tests of drawing text: wide characters, escape sequences, Markdown and wrapping.

use ostler::text::width::{width, wrap};
use proptest::prelude::*;
use serde_json::json;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks, seeded};

#[test]
fn wide_characters_keep_the_columns_in_line() {
    let env = TestEnv::new();
    for (id, name) in [("a", "plain"), ("b", &"日本語のタイトル".repeat(9)), ("c", &"🦀".repeat(200))]
    {
        let mut session = env.claude(id);
        session.registry["name"] = json!(name);
        session.prompt(&format!("{}{}", "a".repeat(499), "👨‍👩‍👧".repeat(9))).unwrap();
    }
    for size in [(80, 14), (81, 24), (160, 45)] {
        let screen = TestDashboard::open(&env, size.0, size.1).text();
        let columns: Vec<usize> =
            screen.lines().filter_map(|line| Some(width(&line[..line.find("● working")?]))).collect();
        assert_eq!(columns, [columns[0]; 3], "{screen}");
    }
}

#[test]
fn escapes_in_a_transcript_never_reach_the_terminal() {
    let env = TestEnv::new();
    let hostile = "x\x1b]0;title\x07\x1b[2J\u{9b}31m\u{202e}y";
    let mut session = env.claude_in(&env.folder(hostile), "a");
    session.registry["name"] = json!(hostile);
    session.prompt(hostile).unwrap();
    session.call("Bash", json!({"command": hostile})).unwrap();
    session.wait_for("permission prompt").unwrap();
    let mut dashboard = TestDashboard::open(&env, 200, 45);
    let cells: String = dashboard.buffer().content.iter().map(|cell| cell.symbol()).collect();
    assert_has(&cells, "x<U+001B>]0;title<U+0007>");
    let commands: [&[&str]; 4] = [&["sessions"], &["sessions", "--json"], &["show", "a"], &["status"]];
    for output in commands.map(|command| env.ok(command)).iter().chain([&cells]) {
        for character in ["\x1b", "\x07", "\u{9b}", "\u{202e}"] {
            assert_lacks(output, character);
        }
    }
}

#[test]
fn a_plan_is_rendered_as_markdown() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    let plan = "Title\r\n=====\r\n\r\n1. **One**\r\n   - [x] inner\r\n\r\n| a | b |\r\n|---|---|\r\n| long | 2 |\r\n";
    session.run("ExitPlanMode", json!({"plan": plan}), "Approved.").unwrap();
    let screen = TestDashboard::open(&env, 80, 24).click("Plan").inside();
    assert_has(&screen, "   Title\n\n   1. One\n      • [x] inner\n\n   a     b\n   long  2\n");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn wrapping_fits_the_width_and_loses_only_spaces(text in "[a-c 日é🦀]{0,80}", cells in 2..30_usize) {
        let rows: Vec<&str> = wrap(&text, cells).into_iter().map(|row| &text[row]).collect();
        prop_assert!(rows.iter().all(|row| width(row) <= cells));
        prop_assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
    }
}
