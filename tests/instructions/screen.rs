//! Tests of the Instructions screen.

use serde_json::json;

use super::{FILE, instructions, list, project};
use crate::support::awkward::{self, skill};
use crate::support::dashboard::TestDashboard;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const RULES: &str = "## Rules\n\n- One costs $1.\n- Two.\n- Three.\n";

#[test]
fn single_rules_of_one_huge_section_bring_a_file_under_budget() {
    let rule = |number: usize| format!("- Rule {number}. {}\n", "word ".repeat(300 * number));
    let env = project(format!("# App\n\n## Rules\n\n{}", [1, 8, 2, 9, 3, 7].map(rule).concat()));
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("enter").text(), "Mark 5,083 characters");
    assert_has(&dashboard.press("o j space space").text(), "which brings the file under budget");
    let preview = dashboard.press("s enter").type_in("Rare.").press("enter t").text();
    assert_has(&preview, "from 45,083 to 19,592 characters");
    assert_has(&env.read(FILE), "Rule 9");
    assert_has(&dashboard.press("y").text(), "Under budget.");
    assert_eq!(
        env.read(FILE),
        format!(
            "# App\n\n## Rules\n\n{}- See the `rules` skill: Rare.\n{}",
            rule(1),
            [2, 3, 7].map(rule).concat()
        )
    );
    assert_has(
        &env.read("src/app/.claude/skills/rules/SKILL.md"),
        &format!("## Rules\n\n{}{}", rule(8), rule(9)),
    );
}

#[test]
fn a_passage_goes_to_a_rule_a_layer_a_skill_or_nowhere() {
    let env = project(RULES);
    env.write(".claude/skills/old/SKILL.md", skill("old"));
    env.write("src/app/src/main.rs", "");
    let mut dashboard = instructions(&env);
    dashboard.press("enter enter j s j enter y");
    assert_has(&env.read(".claude/skills/old/SKILL.md"), "Body of old.\n\n## Rules\n\n- One costs \\$1.\n");
    dashboard.press("m enter enter").type_in("src/**").press("enter y");
    assert_json_includes(
        &list(&env, "src/app", "claude")["files"][1],
        json!({"reason": "when src/** is read"}),
    );
    dashboard.press("m").click("CLAUDE.local.md").press("y");
    assert_eq!(env.read("src/app/CLAUDE.local.md"), "## Rules\n\n- Three.\n");
    dashboard.press("d y");
    assert_eq!(env.read(FILE), "");
    dashboard.press("u u u u");
    assert_eq!(env.read(FILE), RULES);
}

#[test]
fn a_skill_comes_back_inline_without_its_escapes_and_links() {
    let env = project(RULES);
    env.link("src/app/AGENTS.md", FILE);
    env.ok(&[
        "instructions",
        "extract",
        FILE,
        "--section",
        "Rules",
        "--skill",
        "rules",
        "--description",
        "Rules.",
    ]);
    let path = "src/app/.claude/skills/rules/SKILL.md";
    env.write(path, env.read(path) + "- Run ${CLAUDE_SKILL_DIR}/x.sh\n");
    let mut dashboard = instructions(&env);
    assert_has(&dashboard.press("G m").click("app/CLAUDE.md (").text(), "CLAUDE.md goes from 0 to");
    dashboard.press("y");
    assert_eq!(env.read(FILE), RULES.replace("\n\n", "\n\nRules.\n\n") + "- Run .claude/skills/rules/x.sh\n");
    for home in [".claude", ".agents"] {
        assert_eq!(env.folder("app").join(home).join("skills").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_preview_is_refused_once_its_file_has_changed() {
    let env = project(RULES);
    let mut dashboard = instructions(&env);
    dashboard.press("enter d");
    env.write(FILE, format!("{RULES}- Four.\n"));
    assert_has(&dashboard.refresh().press("y").text(), "has changed since it was read");
    assert_has(&env.read(FILE), "Two.\n- Three.\n- Four.");
}

#[test]
fn growth_is_shown_as_a_diff_until_it_has_been_seen() {
    let env = project(RULES);
    let mut dashboard = instructions(&env);
    env.write(FILE, format!("{RULES}- Four.\n"));
    assert_has(&dashboard.refresh().text(), "grew 8 this week · changed since you last looked");
    assert_has(&dashboard.press("c").text(), "+- Four.");
    assert_lacks(&instructions(&env).text(), "since you last looked");
}

#[test]
fn crossing_the_budget_alerts_once_and_marks_the_project() {
    let env = project(RULES);
    env.claude("app");
    let mut boards = [TestDashboard::open(&env, 80, 24), TestDashboard::open(&env, 80, 24)];
    assert_lacks(&boards[0].later(6).text(), "over budget");
    for size in [40_001, 41_000] {
        env.write(FILE, "a".repeat(size));
        boards
            .iter_mut()
            .for_each(|dashboard| assert_has(&dashboard.later(6).text(), "Instructions over budget"));
    }
    let mut restarted = TestDashboard::open(&env, 80, 24);
    let heard = [&*boards[0].escapes, &boards[1].escapes, &restarted.later(6).escapes].concat().concat();
    assert_eq!(heard.matches("of 40,000 characters").count(), 1, "{heard}");
}

#[test]
fn codexs_cut_is_shown_at_its_line_and_every_view_fits_any_size() {
    let env = TestEnv::new();
    env.repository("app");
    env.claude_in(&awkward::write_tree(&env), "app");
    let mut dashboard = TestDashboard::open(&env, 100, 30);
    assert_has(&dashboard.press("i g").text(), "└ @git.md");
    assert_has(&dashboard.press("a").text(), "cut at line 103");
    for keys in ["w", "esc enter", "d", "esc e", "esc esc p", "esc G"] {
        dashboard.press(keys);
        for size in [(1, 1), (20, 5), (40, 12), (110, 8), (300, 80), (80, 24)] {
            dashboard.size = size;
            assert_eq!(dashboard.text().lines().count(), usize::from(size.1));
        }
    }
}

#[test]
fn an_agent_that_is_asked_to_prune_gets_the_sections_and_the_budget() {
    let env = project(RULES);
    let mut dashboard = instructions(&env);
    dashboard.press("A enter");
    let copied = format!("{:?}", dashboard.requests);
    assert_has(&copied, "| Rules | 42 |");
    assert_has(&copied, "its budget is 40,000");
}

#[test]
fn a_first_file_of_claudes_own_keeps_agents_md_loading() {
    let env = TestEnv::new();
    env.write("src/app/AGENTS.md", format!("{RULES}\n## Mine\n"));
    instructions(&env).press("enter G m").click("CLAUDE.local.md").press("y");
    assert_eq!(env.read("src/app/CLAUDE.local.md"), "@AGENTS.md\n\n## Mine\n");
}

#[test]
fn the_preview_says_where_the_text_would_not_be_read() {
    let env = project("App.");
    env.write(".claude/CLAUDE.md", RULES);
    env.write(
        "src/app/.claude/skills/rare/SKILL.md",
        skill("rare").replace("---\n\n", "disable-model-invocation: true\n---\n"),
    );
    let mut dashboard = instructions(&env);
    let preview = dashboard.press("enter s j enter").text();
    assert_has(&preview, "only when you type /rare");
    assert_has(&preview, "only in this one");
    env.write(".codex/AGENTS.md", RULES);
    env.write("src/app/AGENTS.md", "a".repeat(32_760));
    assert_has(&dashboard.press("esc esc a enter m enter").text(), "falls past the cut");
}
