//! Tests of which kind of answer a question in prose takes, and of the text of one-key answers.

use ostler::domain::inbox::answer::Answer;
use ostler::domain::inbox::question_form::Form;
use ostler::domain::inbox::request::Request;
use ostler::domain::prose;
use proptest::prelude::*;

use crate::support::{assert_has, seeded};

fn asking(message: &str) -> Request {
    Request::Turn { message: message.to_owned(), asks: true }
}

fn sent(answer: Answer, message: &str) -> Result<String, String> {
    answer.adapt_to(&asking(message)).map(|reply| reply.words().unwrap().to_owned())
}

#[test]
fn a_plain_offer_takes_a_yes() {
    for message in [
        "Shall I drop the old table?",
        "The fix is in.\n\n**Ready to implement?**",
        "It builds now. Want me to commit and open a pull request?",
        "The plan is ready — shall I start?",
        "If that looks right, should I push it?",
        "Open it with `gh pr create --draft or --fill`?",
        "Should I go on or not?",
        "Shall I delete these?\n- a.txt\n- b.txt",
        "I would:\n1. Add a cache\n2. Test it\n\nShall I proceed?",
        "Two options:\n1. Rebase\n2. Merge\n\nI recommend the first. Shall I proceed?",
        "Do you want me to proceed? It takes a minute.",
        "The plan is in PLAN.md. Please review it.",
        "Why did it fail? The lock was stale.\n\nShall I remove it?",
        "The build is green\nShall I tag it?",
        "Want me to split it? The steps are:\n1. Move the parser\n2. Move its tests",
        "Does the outline look right? Any worries?",
        "Does this look right? Shall I start?",
        "Shall I go on? Yes, here, means that I drop the table.",
        "Want me to fix the tests, docs, etc. too?",
        "Shall I label the button \"Save or quit\"?",
        "Two ways:\n1. Rebase\n2. Merge\n\nThe first is cleaner. Shall I do that?",
        "Maybe one lock is enough? It would be faster.\n\nShall I try one lock?",
    ] {
        assert_eq!(Form::of(message), Some(Form::YesNo), "{message}");
    }
}

#[test]
fn listed_options_and_the_sides_of_an_or_are_choices() {
    for (message, choices) in [
        ("Two links are dead. Remove or archive them?", &["Remove", "archive them"][..]),
        ("TOML or JSON?", &["TOML", "JSON"]),
        ("Should the config be TOML or JSON?", &["TOML", "JSON"]),
        ("Should I use `serde` or `nanoserde` for this?", &["`serde`", "`nanoserde`"]),
        ("Should I use Python 3.11 or 3.12?", &["use Python 3.11", "3.12"]),
        ("Do you prefer tabs or spaces?", &["tabs", "spaces"]),
        ("Should I keep the old table or drop it?", &["keep the old table", "drop it"]),
        ("Want me to fix it now, or would you rather I open an issue?", &["fix it now", "open an issue"]),
        ("Shall I commit? Or wait for the review?", &["commit", "wait for the review"]),
        ("Which store: SQLite, Postgres or Redis?", &["SQLite", "Postgres", "Redis"]),
        ("Which store?\n\n1. SQLite\n2. Postgres\n3. Redis", &["SQLite", "Postgres", "Redis"]),
        ("Which store?\n- SQLite\n- Postgres\n\nI lean to the first.", &["SQLite", "Postgres"]),
        ("Shall I commit? Or I can wait.", &["commit", "I can wait"]),
        ("Shall I delete it? (Or keep it?)", &["delete it", "keep it"]),
        ("Do you prefer:\nA) a number\nB) a name", &["a number", "a name"]),
        ("**1. Rebase** - it is quick\n\n**2. Merge** - it is safe\n\nWhich one?", &["Rebase", "Merge"]),
        ("Should I:\n1. Rebase\n2. Merge\n\nWhich do you prefer?", &["Rebase", "Merge"]),
        ("| Option | Cost |\n|---|---|\n| Queue | low |\n| Lock | high |\n\nWhich one?", &["Queue", "Lock"]),
        ("Fix it now, or wait? A fix has to either:\n1. Lock\n2. Retry", &["Fix it now", "wait"]),
        ("Shall I:\n\n1. ship it, or\n2. wait?", &["ship it", "wait"]),
        ("Would you like me to:\n1. **Revise** the plan?\n2. Start?", &["Revise the plan", "Start"]),
        (
            "Two ways:\n1. **Rebase** - it is quick\n   - loses dates\n2. **Merge**: it is safe\n\nWhich do you prefer?",
            &["Rebase", "Merge"],
        ),
        (
            "### Option A: A queue\nSlow.\n### Option B: A lock\nRisky.\n\nHow would you like to proceed?",
            &["Option A: A queue", "Option B: A lock"],
        ),
    ] {
        let choices = choices.iter().map(ToString::to_string).collect();
        assert_eq!(Form::of(message), Some(Form::Choice(choices)), "{message}");
    }
}

#[test]
fn any_other_question_is_open() {
    for message in [
        "Would it be a problem if I force-push to main?",
        "Should the timeout be 30s, 60s, 120s?",
        "Please review the two designs above and reply with the number you like.",
        "Please confirm that you have a backup, and send me its path.",
        "Which colour do you want?",
        "What would you like to work on?",
        "Could you paste the error?",
        "Do you have a preference?",
        "Is there anything else you need?",
        "Any questions or concerns?",
        "Shall I commit, or is there something you want changed?",
        "Shall I commit? And should I push too?",
        "Should the key be optional?\n\nAlso, shall I commit?",
        "Two questions:\n1. Is the key optional?\n2. Should I commit?",
        "Should I change the approach?\n1. Keep it\n2. Rewrite it",
        "I can either force-push or open a new pull request. Sound good?",
        "Two options:\n1. Rebase\n2. Merge\n\nShall I proceed?",
        "Do you want A: keep it, B: drop it?",
        "Would you prefer tabs/spaces?",
        "Shall I go on, and what should it be called?",
        "Shall I remove the tests that are flaky or slow?",
        "Should I delete a.txt, b.txt or c.txt if they are unused?",
        "I changed:\n1. parser.rs\n2. lexer.rs\n\nWhich branch should I push to?",
        "Which one?\n3. Third\n4. Fourth",
        "Let me know whether the key is optional.",
        "Please confirm which branch to use.",
        "続けますか？",
        "Was soll ich tun?",
        "Please confirm the port number.",
        "Shall I go on? Please send me the token too.",
        "Should I use Postgres/SQLite?",
        "Do you want tabs, spaces, both?",
        "May I have the token?",
        "Should I go on, and if so on what branch?",
        "Do you not want me to push?",
        "Do you object?",
        "Would you like me to:",
        "Please review the two options and pick.",
        "Shall I move it? We could:\n1. Copy it\n2. Link it",
        "Shall I move it?\n\nDeleting it may be wiser. What do you think?",
        "I recommend a queue because:\n- it is fair\n- it is small\n\nWhich approach?",
        "| Option | Cost |\n|---|---|\n| Queue | low |\n| Lock | high |\n\nShall I proceed?",
    ] {
        assert_eq!(Form::of(message), Some(Form::Open), "{message}");
    }
}

#[test]
fn a_yes_goes_only_to_a_yes_or_no_question_and_quotes_it() {
    let yes = sent(Answer::YES, "The table is unused.\n\nShall I proceed?").unwrap();
    assert!(yes.starts_with("Yes, go ahead.\n"), "{yes}");
    assert_has(&yes, "\"Shall I proceed?\"");
    assert_has(&yes, "\"The table is unused.\"");
    assert!(sent(Answer::YES, "Is this the production database?").unwrap().starts_with("Yes.\n"));
    assert!(sent(Answer::YES, "Is it OK to push?").unwrap().starts_with("Yes, go ahead.\n"));
    assert_has(&sent(Answer::YES, "TOML or JSON?").unwrap_err(), "TOML | JSON");
    assert_has(&sent(Answer::YES, "Which colour?").unwrap_err(), "your own words");
}

#[test]
fn a_choice_is_named_by_its_number_or_its_words() {
    let typed = |text: &str| {
        sent(Answer::typed(&asking("TOML or JSON?"), &[text.to_owned()]).unwrap(), "TOML or JSON?")
    };
    let json = "JSON\n\n(This answers only your question \"TOML or JSON?\".)";
    assert_eq!([typed("2"), typed("json"), typed("YAML")].map(Result::unwrap), [json, json, "YAML"]);
    assert!(sent(Answer::choice("YAML"), "TOML or JSON?").is_err());
}

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn a_question_with_sides_never_takes_a_yes(
        words in prop::collection::vec(prop::sample::select(&[
            "Shall I", "Which", "or", ", or", "keep it", "TOML", "`a`", "?", "?\n", "\n1.", "\n2.", "\n-", ":", "**", "é", "Option A:", "—", "(", ".",
        ][..]), 1..14),
    ) {
        let message = words.join(" ");
        let form = Form::of(&message);
        prop_assert_eq!(form.is_some(), prose::question(&message).is_some());
        if let Ok(yes) = sent(Answer::YES, &message) {
            prop_assert_eq!(&form, &Some(Form::YesNo));
            prop_assert!(yes.contains(&prose::question(&message).unwrap()));
        }
        let with_sides = format!("{message}\n\nShall I keep it or drop it?");
        prop_assert_ne!(Form::of(&with_sides), Some(Form::YesNo));
    }
}
