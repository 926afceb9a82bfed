//! Tests of adding a principle, and of moving a repeated passage to the global files.

use std::fs;

use super::{FILE, instructions, project};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

const GLOBAL: &str = ".claude/CLAUDE.md";
const RULE: &str = "Write the failing test before you change any code.";

fn add(env: &TestEnv, section: &str, text: &str) -> String {
    env.ok(&["instructions", "add", FILE, "--section", section, text])
}

#[test]
fn a_principle_joins_its_sections_list_or_starts_one() {
    for (before, section, after) in [
        ("## A\n\n* one\n\nText.\n\n## B\n", "a", "## A\n\n* one\n* New\n\nText.\n\n## B\n"),
        ("## A\nText.\n### Sub\n- one\n", "A", "## A\nText.\n\n- New\n\n### Sub\n- one\n"),
        ("\u{feff}## A\r\n\r\n1. one", "A", "\u{feff}## A\r\n\r\n1. one\r\n\r\n- New\r\n"),
        ("# T\n\n## A\n\n## B\n", "A > Sub", "# T\n\n## A\n\n### Sub\n\n- New\n\n## B\n"),
        ("```\n## A\n```\n", "A", "```\n## A\n```\n\n## A\n\n- New\n"),
        (
            "## A\n\n<!-- BEGIN x -->\n- one\n## B\n<!-- END x -->\n",
            "A",
            "## A\n\n- New\n\n<!-- BEGIN x -->\n- one\n## B\n<!-- END x -->\n",
        ),
        ("", "## A", "## A\n\n- New\n"),
    ] {
        let env = project(before);
        add(&env, section, "- New\x1b");
        assert_eq!(env.read(FILE), after);
        env.ok(&["instructions", "undo"]);
        assert_eq!(env.read(FILE), before);
    }
}

#[test]
fn the_command_reports_the_budget_and_a_principle_like_it() {
    let env = project("## Tests\n");
    env.write(GLOBAL, "Be brief.\n\n- Keep it short. Never mock databases in a test.\n");
    let report = add(&env, "Tests", "Don't mock the database in tests.\n# Use the real one.");
    assert_has(&report, "like ~/.claude/CLAUDE.md:3: Never mock databases in a test.");
    assert_has(&report, "CLAUDE.md comes to 68 of 40,000 characters.");
    assert_lacks(&add(&env, "Tests", "Name each test for its rule."), "It is like");
}

#[test]
fn a_principle_with_no_clear_place_is_refused() {
    for (text, section, principle, reason) in [
        ("## A\n### S\n## B\n### S\n", "S", "New", "ambiguous"),
        ("## A\n\n- Be\n  brief.\n", "A", "Be brief.", "already has this principle, at line 3"),
        ("## A\n\n```\nopen\n", "A", "New", "would become part of the code"),
        ("## A\n", "A", " ", "empty"),
    ] {
        let env = project(text);
        assert_has(&env.refused(&["instructions", "add", FILE, "--section", section, principle]), reason);
        assert_eq!(env.read(FILE), text);
    }
    assert_has(
        &project("").refused(&["instructions", "add", "src/app/x.md", "--section", "A", "New"]),
        "no file",
    );
}

#[test]
fn a_projects_first_file_keeps_the_shared_one_loading() {
    let env = TestEnv::new();
    env.write(env.repository("app").join("AGENTS.md"), "Shared.\n");
    add(&env, "A", "New");
    assert_eq!(env.read(FILE), "@AGENTS.md\n\n## A\n\n- New\n");
}

#[test]
fn one_key_drafts_a_principle_from_a_message_and_the_draft_outlasts_the_dashboard() {
    let env = project("## Style\n\n- Be brief.\n\n## Tests\n\n- Never mock a database.\n");
    let mut session = env.claude("app");
    session.prompt("That hid the bug. Please don't mock the database").unwrap();
    let draft = |env| {
        let mut dashboard = TestDashboard::open(env, 100, 30);
        dashboard.click("Conversation").press("enter P");
        dashboard
    };
    let text = draft(&env).type_in(" again.").text();
    [
        "Don't mock the database again.",
        "Never mock a database.  ~/src/app/CLAUDE.md:7",
        "of 40,000 characters",
    ]
    .iter()
    .for_each(|part| assert_has(&text, part));
    let mut dashboard = draft(&env);
    assert_has(&dashboard.press("tab 2 2").text(), "Section  Style");
    assert_has(&dashboard.press("enter").text(), "Done: Add a principle");
    assert_has(&env.read(FILE), "- Be brief.\n- Don't mock the database again.\n\n## Tests");
    assert!(dashboard.refresh().snapshot.drafts.is_empty());
}

#[test]
fn a_past_sessions_message_becomes_a_principle_and_history_stays_open() {
    let env = TestEnv::new();
    let mut session = env.claude("app");
    session.prompt("Fix the build").unwrap();
    session.finish("Fixed. Always pin the compiler.").unwrap();
    fs::remove_dir_all(env.home.join(".claude/sessions")).unwrap();
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    dashboard.press("s").refresh().press("enter").shows("Always pin the compiler").press("P enter");
    assert_eq!(env.read(GLOBAL), "- Always pin the compiler.\n");
    assert_has(&dashboard.text(), "Fix the build");
}

#[test]
fn a_file_that_changes_under_a_draft_keeps_its_change_and_the_draft_its_section() {
    let env = project("## A\n\n## B\n");
    let mut dashboard = instructions(&env);
    dashboard.press("+").type_in("New").press("tab 2 2");
    env.write(FILE, "## First\n\n## A\n\n## B\n");
    assert_has(&dashboard.press("enter").text(), "has changed since it was read");
    dashboard.refresh().press("enter");
    assert_eq!(env.read(FILE), "## First\n\n## A\n\n- New\n\n## B\n");
}

/// Three projects under a root. Two repeat a rule, one of them in a file that both agents read.
fn repeating() -> TestEnv {
    let env = project(format!("# App\n\n## Tests\n\n- {RULE}\n- Use make.\n"));
    env.configure("roots = [\"~/src\"]\n");
    env.write(
        env.repository("lib").join("AGENTS.md"),
        format!("Hello.\r\n\r\n## Tests\r\n\r\n* {}\r\n", RULE.replace(" you ", "\r\n  you ")),
    );
    env.write(env.repository("other").join("CLAUDE.md"), "- Use make.\n");
    env
}

#[test]
fn a_repeated_passage_moves_to_each_readers_global_file_in_one_change() {
    let env = repeating();
    env.write(GLOBAL, "## Tests\n\n- Be quick.\n");
    env.write(".codex/config.toml", "");
    let files = || [GLOBAL, FILE, "src/lib/AGENTS.md"].map(|path| env.read(path));
    let (before, mut dashboard) = (files(), instructions(&env));
    let text = dashboard.press("R").text();
    assert_has(&text, "1 of 1");
    assert_has(&text, "2 projects");
    assert_has(&dashboard.press("enter").text(), "Once you commit");
    assert_has(&dashboard.press("y").text(), "No passage is in more than one");
    let global = format!("## Tests\n\n- Be quick.\n- {RULE}\n");
    assert_eq!(files(), [&global, "# App\n\n## Tests\n\n- Use make.\n", "Hello.\r\n"]);
    assert_eq!(env.read(".codex/AGENTS.md"), format!("## Tests\n\n- {RULE}\n"));
    dashboard.press("u");
    assert_eq!(files(), before);
    assert!(!env.home.join(".codex/AGENTS.md").exists());
}

#[test]
fn a_global_file_that_both_agents_load_gets_the_passage_once() {
    let env = repeating();
    env.write(GLOBAL, "@~/.codex/AGENTS.md\n");
    env.write(".codex/AGENTS.md", "Be quick.\n");
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("R enter").text(), "Claude Code will load it from ~/.codex/AGENTS.md");
    dashboard.press("y");
    assert_eq!([GLOBAL, ".codex/AGENTS.md"].map(|path| env.read(path).matches(RULE).count()), [0, 1]);
}

#[test]
fn the_preview_names_an_agent_that_would_lose_the_passage() {
    let env = repeating();
    assert_has(&instructions(&env).press("R enter").text(), "Codex loses the passage");
}

#[test]
fn a_passage_is_repeated_only_under_the_same_headings_and_keeps_all_of_them() {
    let section = |heading: &str| format!("## {heading}\n\n### Care\n\n{RULE}\n");
    let env = repeating();
    env.write(".codex/config.toml", "");
    env.write(FILE, section("Staging"));
    env.write("src/lib/AGENTS.md", section("Production"));
    assert_has(&instructions(&env).press("R").text(), "No passage is in more than one");
    env.write(FILE, section("Staging") + "\n" + &section("Production"));
    instructions(&env).press("R enter y");
    assert_eq!([FILE, GLOBAL].map(|path| env.read(path)), ["Staging", "Production"].map(section));
}
