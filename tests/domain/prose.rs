//! Tests of finding questions and verdicts in an agent's prose, and of the text that ostler composes.

use std::path::Path;

use ostler::domain::HOOK_TEXT_LIMIT;
use ostler::domain::comment::{Comment, with_comments};
use ostler::domain::handoff::{Occasion, recall, usual_file};
use ostler::domain::history::terms;
use ostler::domain::prose::{headline, question};
use ostler::domain::review::verdict::Verdict;

use super::transcript_of;
use crate::support::assert_has;

#[test]
fn a_long_line_is_cut_or_gives_only_its_question() {
    assert_eq!(headline(&"x".repeat(241)), "x".repeat(240) + "…");
    let length_shown =
        |length: usize| question(&format!("{}. Go on?", "x".repeat(length - 8))).unwrap().len();
    assert_eq!([100, 101, 150].map(length_shown), [100, 6, 6]);
}

#[test]
fn a_verdict_is_findings_only_where_it_counts_some_or_asks_for_fixes() {
    let stated = [
        "approve with fixes",
        "approve with no changes",
        "approve with pleasure",
        "some fixes",
        "0 issues",
        "yes",
    ];
    let has_findings =
        stated.map(|text| Verdict::stated_in(&format!("Verdict: {text}")) == Verdict::Findings);
    assert_eq!(has_findings, [true, false, false, false, false, false]);
    assert_eq!(Verdict::stated_in("Verdict: yes"), Verdict::Unknown);
}

#[test]
fn a_comment_on_a_plan_goes_under_the_plans_heading() {
    let comment = Comment {
        version: "a".into(),
        block: None,
        passage: "Step".into(),
        text: "Why?".into(),
        is_sent: false,
    };
    assert!(with_comments(None, &[comment]).unwrap().starts_with("Comments on the plan"));
}

#[test]
fn a_long_note_leaves_room_for_the_plan_and_says_where_the_rest_is() {
    let (handoff, plan) = (transcript_of("go note").handoff.unwrap(), "p".repeat(100));
    let text =
        recall(Occasion::Compaction, Some((&handoff, &"x".repeat(20_000))), Some(Path::new(&plan)), &[])
            .unwrap();
    assert_has(&text, &plan);
    assert_eq!(text.replace("\n\n(Cut here. Read the rest in its file.)", "").len(), HOOK_TEXT_LIMIT);
    assert_eq!(
        usual_file(Path::new("/app"), "0123-4567-89ab"),
        Path::new("/app/.ostler/handoff-456789ab.md")
    );
}

#[test]
fn only_scripts_with_no_spaces_are_searched_by_character() {
    assert_eq!(terms("Cache、keys"), ["cache", "keys"]);
}
