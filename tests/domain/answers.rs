//! Tests of parsing, validating and wording answers.

use ostler::domain::HOOK_TEXT_LIMIT;
use ostler::domain::inbox::answer::{Answer, Message, Scope};
use ostler::domain::inbox::hook_pairing::{Waiter, pair};
use ostler::domain::inbox::request::{Choice, Proposal, Question, Request};
use ostler::domain::plan::checkpoint::Settlement;
use ostler::domain::review::Subject;
use ostler::domain::review::waiver::{Ruling, Waiver, WaiverRequest, briefing};

use crate::support::assert_has;

pub fn plan(modes: &[&str]) -> Request {
    let modes = modes.iter().map(|mode| Choice::new(*mode, "")).collect();
    Request::Plan(Proposal { text: "# Cache".into(), file: None, modes, is_checkpoint: false })
}

#[test]
fn typed_words_choose_options_in_any_case_and_a_secret_is_not_described() {
    let question = |text: &str, takes_several, is_secret| Question {
        key: text.into(),
        text: text.into(),
        options: vec![Choice::new("One", ""), Choice::new("Two", "")],
        takes_several,
        is_secret,
    };
    let request = Request::Questions {
        questions: vec![question("A?", true, false), question("B?", false, true)],
        blocks: true,
    };
    let answer = Answer::typed(&request, &["two, ONE".into(), "one, two".into()]).unwrap();
    assert_eq!(answer.texts(), ["Two", "One", "one, two"]);
    assert_eq!(answer.describe(&request), "Answered: A? Two, One · B? (secret)");
    assert_has(&Answer::typed(&request, &["one".into()]).unwrap_err(), "the agent asks 2");
    for choices in [vec![vec!["One".to_owned()]], vec![vec!["One".to_owned()], vec![" ".to_owned()]]] {
        assert_has(&Answer::Choices(choices).adapt_to(&request).unwrap_err(), "every question");
    }
}

#[test]
fn a_mode_must_be_one_that_the_agent_offers() {
    let fitted =
        |modes| Answer::Yes { scope: Scope::InMode("fast".into()), note: None }.adapt_to(&plan(modes));
    assert_has(&fitted(&[]).unwrap_err(), "no choice of mode");
    assert_has(&fitted(&["auto"]).unwrap_err(), "the modes are auto");
}

#[test]
fn a_yes_is_put_in_the_words_of_what_was_asked() {
    let leaves = [
        Waiver::Overrule { finding: "Slow".into(), because: String::new() },
        Waiver::SkipReview { because: "A typo".into() },
    ];
    let [dispute, skip] = leaves.clone().map(Request::Waiver);
    let said = [plan(&[]), dispute, skip].map(|request| Answer::YES.describe(&request));
    assert_eq!(
        said,
        ["Approved: Cache", "Sided with the agent: Slow", "Allowed a review to be skipped: A typo"]
    );
    for (waiver, ruling, words) in [
        (Some(&leaves[1]), Ruling::Granted, "allowed you to skip"),
        (Some(&leaves[1]), Ruling::Refused, "have it reviewed"),
        (None, Ruling::Granted, "its text is locked"),
    ] {
        assert_has(&Settlement { reference: "a".into(), ruling, note: None }.message(waiver), words);
    }
}

#[test]
fn a_message_has_a_limit_and_is_known_again_however_it_is_wrapped() {
    assert_eq!(
        [100_000, 100_001, 200_000].map(|bytes| Message::words(&"x".repeat(bytes)).is_ok()),
        [true, false, false]
    );
    let message = Message::command("/compact now").unwrap();
    assert_eq!(
        [message.is_command(), message.is_in("> /compact\n  now"), message.is_in("/compact")],
        [true, true, false]
    );
}

#[test]
fn long_rulings_fit_what_a_hook_may_say() {
    let waiver = Waiver::Overrule { finding: "x".repeat(20_000), because: String::new() };
    let waiver_request = WaiverRequest {
        reference: "a".into(),
        waiver,
        of: Subject::Code,
        ruling: Some(Ruling::Granted),
        note: None,
        at: None,
    };
    assert_eq!(briefing(&[waiver_request]).unwrap().len(), HOOK_TEXT_LIMIT);
}

#[test]
fn spare_hooks_are_ambiguous_only_where_several_calls_are_open() {
    let is_ambiguous =
        |calls: &[String]| pair(&[1, 2, 3].map(|id| Waiter { id, calls }), |_| true)[0].is_ambiguous;
    assert_eq!([is_ambiguous(&["a".into()]), is_ambiguous(&["a".into(), "b".into()])], [false, true]);
}

#[test]
fn only_a_draft_that_repeats_an_earlier_prompt_outdates_a_ready_made_answer() {
    let long = "Look at the table again. ".repeat(20);
    let prompts = ["y", "Fix the adder\nand its test", &long].map(ostler::domain::prose::headline);
    let yes = Message::words("Yes.").unwrap().after_prompts(prompts.to_vec());
    for rows in [&["y"][..], &["Fix the", "  adder", "  and its test"], &[&long[..70], &long[70..]]] {
        assert!(yes.is_outdated_by_draft(rows), "{rows:?}");
    }
    for rows in [&[][..], &["you could"], &["Fix the"], &["Look at the table again."]] {
        assert!(!yes.is_outdated_by_draft(rows), "{rows:?}");
    }
}
