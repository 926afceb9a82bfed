//! Tests of comparing two agents' files, copying between them, and importing one into the other.

use std::collections::BTreeSet;

use ostler::instructions::comparison::{copied, with_import};
use ostler::instructions::statements::{Statement, Statements};
use proptest::prelude::*;
use proptest::sample::select;

use super::{FILE, instructions, list, project};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, seeded};

const OTHER: &str = "src/app/AGENTS.md";
const LEFT: &str = "# Claude\n\n## Style\n\n- Be brief.\n- Use tabs.\n\n## Tests\n\nRun:\n\n```\nmake\n```\n";
const RIGHT: &str =
    "# Agents\n\n## Tests\n\nRun:\n\n```\nmake\n```\n\n## Style\n\n* Be\n  brief.\n* No emoji.\n";

fn pair() -> TestEnv {
    let env = project(LEFT);
    env.write(OTHER, RIGHT);
    env
}

#[test]
fn only_what_the_other_agent_lacks_is_marked_and_copied_under_its_heading() {
    let env = pair();
    let mut dashboard = instructions(&env);
    let text = dashboard.click("CLAUDE.md").press("g =").text();
    assert_eq!(text.matches("+ 1 only here").count(), 2, "{text}");
    assert_has(&dashboard.click("- Be brief.").press("enter").text(), "Both agents already load this");
    dashboard.click("+ - Use tabs.").press("enter y").click("+ * No emoji.").press("left y");
    assert_eq!(env.read(OTHER), format!("{RIGHT}* Use tabs.\n"));
    assert_eq!(env.read(FILE), LEFT.replace("tabs.\n", "tabs.\n- No emoji.\n"));
    assert_eq!(dashboard.text().matches("nothing only here").count(), 2);
    dashboard.press("u u");
    assert_eq!([env.read(FILE), env.read(OTHER)], [LEFT, RIGHT]);
}

#[test]
fn the_agent_with_imports_imports_from_either_side_and_loads_nothing_twice() {
    for keys in ["g = I y", "a g = I y"] {
        let env = pair();
        let mut dashboard = instructions(&env);
        dashboard.press(keys);
        assert_eq!(
            [env.read(FILE), env.read(OTHER)],
            ["@AGENTS.md\n\n# Claude\n\n## Style\n\n- Use tabs.\n", RIGHT]
        );
        assert_eq!(list(&env, "src/app", "claude")["files"][1]["load"], "always");
        assert_has(&dashboard.press("I").text(), "already loads");
        assert_has(&dashboard.click("Use tabs.").press("enter").text(), "the text is moved");
        dashboard.press("y");
        assert_eq!([FILE, OTHER].map(|path| env.read(path).matches("Use tabs.").count()), [0, 1]);
    }
}

#[test]
fn a_missing_file_is_created_from_a_section_and_one_file_is_not_compared_with_itself() {
    let env = project(LEFT);
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("g = I").text(), "copy passages to it first");
    dashboard.press("right y");
    assert_eq!(env.read(OTHER), LEFT.replace("# Claude\n\n", ""));

    let env = TestEnv::new();
    env.write(OTHER, RIGHT);
    assert_has(&instructions(&env).press("g =").text(), "both agents read ~/src/app/AGENTS.md");
}

#[test]
fn a_copy_that_the_other_agent_would_cut_short_says_so() {
    for (existing, note) in
        [(None, "Codex will not read all of it"), (Some("Old.\n"), "that Codex reads of it")]
    {
        let env = project(format!("# App\n\n{}\n", "word ".repeat(7_000)));
        env.write(".codex/config.toml", "");
        existing.iter().for_each(|text| drop(env.write(OTHER, text)));
        assert_has(&instructions(&env).press("g = right").text(), note);
    }
}

#[test]
fn a_global_import_names_the_file_from_the_home() {
    let env = TestEnv::new();
    env.write(".claude/CLAUDE.md", "Mine.\n\nShared.\n");
    env.write(".codex/AGENTS.md", "Shared.\n");
    instructions(&env).press("g = I y");
    assert_eq!(env.read(".claude/CLAUDE.md"), "@~/.codex/AGENTS.md\n\nMine.\n");
}

#[test]
fn a_passage_with_another_heading_or_other_code_is_marked_and_outlasts_an_import() {
    let code = |indent: &str| format!("```python\nif a:\n    b()\n{indent}c()\n```\n");
    for (own, other, kept) in [
        ("## Front\n\nLint.\n\n## Back\n\nLint.\n", "## Front\n\nLint.\n", Some("## Back\n\nLint.\n")),
        ("## Never\n\n- Force-push\n", "## Allowed\n\n- Force-push\n", None),
        ("# Never\n\n- Force-push\n", "# Allowed\n\n- Force-push\n", None),
        ("**Never**\n\n- Force-push\n", "**Allowed**\n\n- Force-push\n", None),
        ("## A\n\n### Tests\n\nSkip.\n", "## B\n\n### Tests\n\nSkip.\n", None),
        ("Restart.\n\nRestart.\n", "Restart.\n", Some("Restart.\n")),
        ("- a\n  - b\n    - c\n", "- a\n  - b\n  - c\n", None),
        ("Split at `a  b`.\n", "Split at `a b`.\n", None),
        (&code("    "), &code(""), None),
    ] {
        let env = project(own);
        env.write(OTHER, other);
        let mut dashboard = instructions(&env);
        assert_has(&dashboard.press("g =").text(), "+ 1 only here");
        dashboard.press("I y");
        assert_eq!(env.read(FILE), format!("@AGENTS.md\n\n{}", kept.unwrap_or(own)));
    }
}

#[test]
fn a_copy_keeps_its_headings_so_that_both_agents_then_have_it() {
    for (own, other) in [
        ("## Tests\n\nSkip.\n", "## Back\n\n### Tests\n\nRun.\n"),
        ("## Tests\n\nSkip.\n", "# One\n\nRun.\n\n# Two\n\nRun.\n"),
        ("# Never\n\nSkip.\n", "# Allowed\n\nRun.\n"),
        ("Skip.\n", "# Never\n\nRun.\n"),
        ("# CLAUDE.md\n\nSkip.\n", "# Repository Guidelines\n\nRun.\n"),
    ] {
        let env = project(own);
        env.write(OTHER, other);
        let mut dashboard = instructions(&env);
        dashboard.press("g =").click("+ Skip.").press("right y");
        assert_has(&dashboard.text(), "nothing only here");
        assert!(
            !env.read(OTHER).contains("Run.\n\nSkip.") || own.contains("CLAUDE.md"),
            "{}",
            env.read(OTHER)
        );
    }
}

#[test]
fn a_shared_paragraph_stays_if_the_list_below_would_come_under_another_lead_in() {
    let own = "Never:\n\n- Push.\n\nThese are fine.\n\n- Pull.\n";
    assert_eq!(with_import(&Statements::of(own), None, &Statements::of("These are fine.\n")), own);
}

const BLOCKS: [&str; 12] = [
    "# Title",
    "## One",
    "## Two",
    "### Three",
    "- a",
    "- b\n  - c",
    "* d",
    "Text e.",
    "Text\nf.",
    "Steps:\n\n1. g\n2. h",
    "Never:\n\n- i\n- j\n\nEnd.",
    "```\nk\n\n# l\n```",
];

fn file() -> impl Strategy<Value = String> {
    proptest::sample::subsequence(&BLOCKS[..], 0..10).prop_shuffle().prop_flat_map(|blocks| {
        select(&["", "\n", "\n\n"][..]).prop_map(move |end| blocks.join("\n\n") + end)
    })
}

/// The words that are not markup or part of a heading.
fn words(text: &str) -> BTreeSet<String> {
    let keys = Statements::of(text).all.into_iter().map(|one| one.key).collect::<Vec<_>>().join(" ");
    keys.split(' ').filter(|word| word.contains(char::is_alphabetic)).map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn an_import_loses_no_text_and_removes_the_passages_that_both_have(own in file(), other in file()) {
        let imported = Statements::of(&other);
        let rest = with_import(&Statements::of(&own), None, &imported);
        prop_assert_eq!(&words(&rest) | &words(&other), &words(&own) | &words(&other));
        let (own, rest) = (Statements::of(&own), Statements::of(&rest));
        let is_imported = |one: &&Statement| {
            imported.all.iter().any(|copy| copy.key == one.key && imported.trail(copy.section) == own.trail(one.section))
        };
        let mut kept = rest.all.iter().peekable();
        for (at, one) in own.all.iter().enumerate() {
            let stays = kept.next_if(|next| next.key == one.key).is_some();
            // A paragraph may stay to keep a later list from joining one that has a lead-in.
            let may_separate = own.all[..at].iter().any(|above| above.lead_in.is_some())
                && kept.peek().is_some_and(|next| rest.text_of(next).starts_with(['-', '*']));
            prop_assert!(stays != is_imported(&one) || (stays && may_separate), "{}", one.key);
        }
        prop_assert!(kept.next().is_none());
    }

    #[test]
    fn a_copy_adds_every_word_and_keeps_the_targets_lines_in_order(own in file(), other in file()) {
        let from = Statements::of(&own);
        let chosen = Vec::from_iter(0..from.all.len());
        let text = copied(&from, &chosen, &other, &["/a".into(), "/b".into()], "/".as_ref()).unwrap();
        prop_assert_eq!(words(&text), &words(&own) | &words(&other));
        let mut lines = text.lines();
        prop_assert!(other.trim().lines().all(|line| lines.any(|kept| kept == line)), "{}", text);
    }
}
