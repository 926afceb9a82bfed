//! Tests of a session's name.

use ostler::agents::claude::fake::FakeSession;
use ostler::domain::session::event::Event;
use ostler::domain::session::name::Name;
use proptest::prelude::*;

use crate::support::test_env::TestEnv;

const REPLY: &str = "I'll look at the failing build first. Then the rest.";

fn name_after(prompts: &[&str]) -> String {
    let mut name = Name::default();
    for prompt in prompts {
        name.apply(&Event::Prompt((*prompt).to_owned()));
        name.apply(&Event::Said(REPLY.to_owned()));
    }
    name.text.unwrap_or_default()
}

#[test]
fn a_name_states_the_task() {
    let restated = "Look at the failing build first.";
    for (prompts, wanted) in [
        (&["Add a cache.", "Now test it."][..], "Add a cache."),
        (&["Hi! Could you please rename the parser module? It clashes."], "Rename the parser module"),
        (&["https://example.com/o/r/pull/12 needs a rebase"], "PR 12 needs a rebase"),
        (&["Port /home/u/src/app/lock.rs to the new API"], "Port lock.rs to the new API"),
        (&["You are a careful engineer.\n\nSplit the config file."], "Split the config file."),
        (&["idea:\n- expire entries after an hour\n- log it"], "idea: expire entries after an hour"),
        (&["[Image #1] the button overlaps the title"], "the button overlaps the title"),
        (&["<context>a\nb</context>\nSort the imports in every file"], "Sort the imports in every file"),
        (&["<task>Sort the imports</task>"], "Sort the imports"),
        (&["Follow this plan:\n\n# Plan: Stream the input\n\n1. Read."], "Stream the input"),
        (
            &["Follow this plan:\n\n## Context\n\nThe reader loads whole files."],
            "The reader loads whole files.",
        ),
        (&["/flow:write-plan a cache for parsed files"], "a cache for parsed files"),
        (&["/review 12"], "Review 12"),
        (&["$ make\nld: cannot find -lz\n\nwhy does linking fail here?"], "why does linking fail here?"),
        (&["キャッシュを追加して"], "キャッシュを追加して"),
        (&["/debug"], restated),
        (&["/debug", "the second one"], restated),
        (&["hello", "Sort the imports"], "Sort the imports"),
        (&["Run cargo test --all\n======== 2 failed ========"], restated),
        (&["yes, go ahead"], restated),
        (&["error[E0308]: mismatched types\n --> a.rs:1:1"], restated),
        (&["/debug", "the export drops the last row"], "the export drops the last row"),
    ] {
        assert_eq!(name_after(prompts), wanted, "{prompts:?}");
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(500))]

    #[test]
    fn any_prompt_gives_one_short_line(prompt in r"([ \n/$<>:#.é語]|https://|\[Image|\]|can you|plan|pull|word){0,200}") {
        let name = name_after(&[&prompt]);
        prop_assert!(!name.is_empty() && !name.contains('\n') && name.chars().count() <= 101, "{name:?}");
    }
}

/// Checks the name while the session runs, and after it has ended. The index reads the transcript in two parts.
#[track_caller]
fn is_named_everywhere(
    wanted: &str,
    begin: impl Fn(&TestEnv, &mut FakeSession),
    go_on: impl Fn(&mut FakeSession),
) {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.registry["nameSource"] = "derived".into();
    session.status("idle").unwrap();
    begin(&env, &mut session);
    env.json(&["history"]);
    go_on(&mut session);
    assert_eq!(env.only()["name"], wanted);
    let id = session.id().to_owned();
    std::fs::remove_file(&session.registry_path).unwrap();
    assert_eq!(env.json(&["show", &id])["name"], wanted);
    let history = env.json(&["history"])["sessions"].take();
    assert_eq!(history.as_array().unwrap().iter().find(|past| past["id"] == id).unwrap()["name"], wanted);
}

#[test]
fn the_list_show_and_history_give_the_same_name() {
    let prompt = |text: &'static str| move |session: &mut FakeSession| session.prompt(text).unwrap();
    is_named_everywhere(
        "Stream the input",
        |_, session| prompt("Implement the following plan:\n\n# Plan: Stream the input\n\n1. Read.")(session),
        prompt("Now run the tests."),
    );
    is_named_everywhere("Sort the imports", |_, session| prompt("hi")(session), prompt("Sort the imports"));
    is_named_everywhere(
        "Sort the exports",
        |_, session| {
            prompt("Sort the imports")(session);
            session.finish("Done.").unwrap();
        },
        |session| {
            session.rewind(1);
            prompt("Sort the exports")(session);
        },
    );
    is_named_everywhere(
        "Add a cache.",
        |env, session| {
            let mut earlier = env.claude_in(&env.folder("app"), "earlier");
            prompt("Add a cache.")(&mut earlier);
            std::fs::remove_file(&earlier.registry_path).unwrap();
            let notice =
                format!("[ostler] This session takes over from the one in {}", earlier.transcript.display());
            session.prompt(&notice).unwrap();
        },
        prompt("Now run the tests."),
    );
}

#[test]
fn an_older_index_is_replaced_and_its_counts_are_kept() {
    let env = TestEnv::new();
    let old = env.write(".cache/ostler/index-1.db", "");
    let uses =
        "CREATE TABLE uses (agent, id, skill, at); INSERT INTO uses VALUES ('claude', 'a', 'lint', 1);";
    rusqlite::Connection::open(&old).unwrap().execute_batch(uses).unwrap();
    env.json(&["history"]);
    let new = rusqlite::Connection::open(old.with_file_name("index-2.db")).unwrap();
    assert_eq!(new.query_row("SELECT skill FROM uses", [], |row| row.get::<_, String>(0)).unwrap(), "lint");
    assert!(!old.exists());
}

#[test]
fn a_name_holds_no_secret_and_no_pasted_report() {
    for (prompt, name) in [
        (
            "Connect to https://admin:hunter2pass@db.example.com/app and fix it",
            "Connect to db.example.com/app and fix it",
        ),
        (
            "Connect to postgres://admin:hunter2pass@db/app and fix it",
            "Connect to postgres://db/app and fix it",
        ),
        (
            "npm ERR! code ERESOLVE\nnpm ERR! unable to resolve\n\nwhy does install fail",
            "why does install fail",
        ),
        (
            "FAILED tests/test_a.py::test_x - assert one is two\n\nfix this test please",
            "fix this test please",
        ),
        ("TypeError: items is not a function\n\nwhat is wrong here", "what is wrong here"),
    ] {
        assert_eq!(name_after(&[prompt]), name);
    }
    let name = name_after(&["use the key ghp_AbCdEfGhIjKlMnOpQrStUvWxYz0123456789 for the release"]);
    assert!(name.starts_with("use the key") && !name.contains("AbCd"), "{name}");
}
