//! Tests of whether a turn's last message asks the user something, and of which question its row shows.

use ostler::domain::inbox::question_form::Form;
use ostler::domain::prose::question;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::seeded;

#[track_caller]
fn assert_shown(cases: &[(&str, &str)]) {
    let wrong = cases.iter().map(|(message, shown)| (message, shown, question(message)));
    let wrong: Vec<_> = wrong.filter(|(_, shown, found)| found.as_deref() != Some(shown)).collect();
    assert!(wrong.is_empty(), "message, wanted, found: {wrong:#?}");
}

#[track_caller]
fn assert_shown_whole(messages: &[&str]) {
    assert_shown(&messages.iter().map(|message| (*message, *message)).collect::<Vec<_>>());
}

#[test]
fn a_closing_question_is_found() {
    assert_shown_whole(&[
        "Two links are dead. Remove or archive them?",
        "Open it with `gh pr create`?",
        "Keep or drop it? Either is quick.",
        "Why is that?",
        "Ship it?! 🚀",
        "Shall I name it \"draft?\"",
    ]);
    assert_shown(&[
        ("Done.\n\n**Ready to implement?**", "Ready to implement?"),
        ("```\ncode\n```\nShall I?", "Shall I?"),
        ("Which store?\n\n1. SQLite\n2. Postgres", "Which store?"),
        ("Which store?\n- SQLite\n- Postgres\n\nI lean to the first.", "Which store?"),
        ("- one\n- two\nGo on?", "Go on?"),
        ("> an old note\nGo on?", "Go on?"),
        ("| a | b |\n|---|---|\n| 1 | 2 |\nGo on?", "Go on?"),
        ("Go on?\n---\nThe tests pass.", "Go on?"),
        ("## Shall I split the module?\n\nIt has grown.", "Shall I split the module?"),
    ]);
}

#[test]
fn a_request_needs_no_question_mark() {
    assert_shown_whole(&[
        "The plan is in PLAN.md. Please review it.",
        "Tell me which region to deploy to.",
        "Restart the daemon and send me its log.",
        "I need your approval before the migration.",
        "The vault is locked. Once you've opened it, I'll publish the crate.",
        "The cache is rebuilt. Try the import again.",
        "Please run it on the device and tell me if the light blinks.",
        "Do you want the short form.",
    ]);
}

#[test]
fn a_lead_in_asks_together_with_its_options() {
    assert_shown(&[
        ("Shall I:\n\n1. ship it, or\n2. wait?", "Shall I: 1. ship it, or 2. wait?"),
        ("It builds. Would you like me to:\n- tag it\n- wait", "Would you like me to: - tag it - wait"),
        (
            "For the key, do you prefer:\nA) a number\nB) a name",
            "For the key, do you prefer: A. a number B. a name",
        ),
        (
            "Which one do you want:\n\n| Option | Cost |\n|---|---|\n| Queue | low |\n| Lock | high |",
            "Which one do you want: - Queue - low - Lock - high",
        ),
        ("Which port is free?\n\n| Port | Use |\n|---|---|\n| 80 | web |", "Which port is free?"),
        (
            "Want me to split it? The steps are:\n1. Move the parser\n2. Move its tests",
            "Want me to split it?",
        ),
    ]);
}

#[test]
fn the_question_marks_of_other_scripts_count() {
    assert_shown_whole(&[
        "続けますか？",
        "続けますか。",
        "要继续吗？测试已通过。",
        "هل أتابع؟",
        "¿Sigo con las pruebas",
        "Να συνεχίσω\u{37e}",
        "Να συνεχίσω;",
        "Շարունակե՞մ։",
        "ልቀጥል፧",
        "Je continue ?",
        "계속할까요?",
    ]);
}

#[test]
fn the_main_question_is_shown_and_not_a_side_issue() {
    let filler = "The two builds differ in how they link the runtime, and only one of them is cached. ";
    assert_shown(&[
        ("Which licence fits?\n\nAlso, shall I fix the typo?", "Which licence fits?"),
        ("Which licence fits?\n\nI lean to MIT. What do you think?", "Which licence fits?"),
        ("Two questions:\n1. Is the key optional?\n2. Should I commit?", "Is the key optional?"),
        (&format!("{filler}Shall I link it statically? Any worries?"), "Shall I link it statically?"),
        (&format!("{filler}Shall I keep both? Or drop one?"), "Shall I keep both? Or drop one?"),
        (&format!("{filler}Thoughts? Shall I drop one?"), "Shall I drop one?"),
    ]);
}

#[test]
fn offers_advice_and_rhetorical_questions_ask_nothing() {
    let asking: Vec<_> = [
        "",
        "Done. Let me know if you need anything else.",
        "If you want, I can add a cache.",
        "If it fails again, please send me the log.",
        "Retry logic now backs off.",
        "Please note that the flag is gone.",
        "Should you need it, the backup is in /srv.",
        "I replaced `unwrap()` with `parse()?` throughout.",
        "The ? operator handles it.",
        "Is a ? b fine. It is.",
        "Why did it fail? The lock was stale. I removed it.",
        "Can I reproduce it? Yes, on every run.",
        "See https://example.com/a?b=c for more.",
        "The prompt now reads \"Do you want to quit?\"",
        "One case is untested (does it run on NFS?).",
        "Like so:\n```\nready?\n```",
        "## What changed?\n- the parser\n- its tests",
        "What I changed:\n- the parser\n- its tests",
        "| Test | Passes? |\n|---|---|\n| parser | who knows? |",
        "Why did it fail?\n\nThe lock was stale.\n\nIt is fixed.",
        "The parser is done; the lexer is next;",
        "The rate is now α;",
    ]
    .into_iter()
    .filter(|message| question(message).is_some())
    .collect();
    assert!(asking.is_empty(), "{asking:#?}");
}

#[test]
fn more_text_may_follow_a_question_that_speaks_to_the_user() {
    let found = |asked: &str| {
        [300, 301, 900, 901].map(|bytes| question(&format!("{asked}\n\n{}", "x".repeat(bytes))).is_some())
    };
    assert_eq!(found("Is it cached?"), [true, false, false, false]);
    assert_eq!(found("Shall I cache it?"), [true, true, true, false]);
}

const STATEMENTS: &[&str] = &[
    "The parser is fixed.",
    "I moved the cache; it is smaller now.",
    "All 12 tests pass (with `--all`).",
    "Nothing else changed, so the docs stand.",
];
const ASKS: &[&str] = &[
    "Shall I open the pull request?",
    "Is this the staging database?",
    "Should I keep the table or drop it?",
    "What should the flag be called?",
    "Tell me which branch to use.",
    "Please confirm that the backup exists.",
    "Would you like me to:",
    "¿Sigo con las pruebas?",
    "هل أتابع؟",
];

/// Lines of words, each with the Markdown that starts it.
fn lines() -> impl Strategy<Value = Vec<(&'static str, String)>> {
    let text = prop::collection::vec(prop_oneof![2 => select(STATEMENTS), 1 => select(ASKS)], 1..4);
    prop::collection::vec((select(&["", "", "- ", "1. "][..]), text.prop_map(|text| text.join(" "))), 1..5)
}

fn message(lines: &[(&str, String)], mut restyle: impl FnMut(&str, &str) -> String) -> String {
    lines.iter().map(|(marker, text)| format!("{marker}{}\n\n", restyle(marker, text))).collect()
}

fn plain(lines: &[(&str, String)]) -> String {
    message(lines, |_, text| text.to_owned())
}

fn reading(message: &str) -> (Option<String>, Option<Form>) {
    (question(message), Form::of(message))
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn code_and_quotations_never_ask(
        statement in select(STATEMENTS),
        asked in select(ASKS),
        (open, close) in select(&[
            ("\n```\n", "\n```"), ("\n~~~text\n", "\n~~~"), ("\n````\n```\n", "\n```\n````"), ("\n```\n", ""),
            ("\n\n    ", ""), ("\n> ", ""), ("\n- A step\n  > ", ""), ("\n1. A step\n   ```\n   ", "\n   ```"),
            (" It prints `", "`"), (" It prints \"", "\""), (" It prints “", "”"), (" It prints '", "'"), (" «", "»"),
        ][..]),
    ) {
        prop_assert_eq!(question(&format!("{statement}{open}{asked}{close}")), None);
    }

    #[test]
    fn a_code_block_or_quotation_changes_nothing(lines in lines(), asked in select(ASKS)) {
        let message = plain(&lines);
        prop_assert_eq!(reading(&format!("> {asked}\n\n{message}```\n{asked}\n```")), reading(&message));
    }

    #[test]
    fn wrapping_and_line_endings_change_nothing(lines in lines(), every in 1..9usize, end in select(&["\n", "\r\n"][..])) {
        let wrapped = message(&lines, |marker, text| {
            let words: Vec<&str> = text.split(' ').collect();
            let rows: Vec<String> = words.chunks(every).map(|row| row.join(" ")).collect();
            rows.join(&format!("\n{}", " ".repeat(marker.len())))
        });
        prop_assert_eq!(reading(&wrapped.replace('\n', end)), reading(&plain(&lines)));
    }

    #[test]
    fn emphasis_changes_nothing(lines in lines(), mark in select(&["*", "**", "_", "***"][..]), words in 1..20usize) {
        let emphasized = message(&lines, |_, text| {
            let (start, rest) = text.split_at(text.match_indices(' ').nth(words - 1).map_or(text.len(), |(at, _)| at));
            format!("{mark}{start}{mark}{rest}")
        });
        prop_assert_eq!(reading(&emphasized), reading(&plain(&lines)));
    }

    #[test]
    fn a_closing_question_is_found_whatever_comes_before(lines in lines(), asked in select(ASKS)) {
        let message = plain(&lines) + asked;
        prop_assert!(question(&message).is_some());
    }

    #[test]
    fn statements_never_ask(statements in prop::collection::vec(select(STATEMENTS), 1..6), gap in select(&[" ", "; ", "\n", "\n\n", "\n- "][..])) {
        prop_assert_eq!(question(&statements.join(gap)), None);
    }

    #[test]
    fn any_text_can_be_read(message in "([ \n`\"'“”()?？;.:*|>#é¿ω。—-]|Shall I|Or|Option A|A\\)|1\\. ){0,40}") {
        prop_assert_eq!(question(&message).is_some(), Form::of(&message).is_some());
    }
}
