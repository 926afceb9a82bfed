//! Tests that instruction files and moves know every installed reader.

use std::path::PathBuf;

use ostler::agents::Agent;
use serde_json::Value;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn with_all_agents() -> (TestEnv, PathBuf) {
    let env = TestEnv::new();
    for agent in Agent::profiles() {
        std::fs::create_dir_all(env.home.join(agent.usual_home)).unwrap();
    }
    let folder = env.repository("app");
    (env, folder)
}

fn listing(env: &TestEnv, agent: Agent) -> Value {
    env.json(&["instructions", "list", env.folder("app").to_str().unwrap(), "--agent", agent.name()])
}

#[test]
fn an_extracted_skill_is_found_once_by_each_agent_that_read_the_text_and_by_no_other() {
    for (file, link, readers) in [
        ("CLAUDE.md", None, &["claude", "opencode"][..]),
        ("GEMINI.md", None, &["gemini"]),
        ("AGENTS.md", Some("GEMINI.md"), &["claude", "codex", "opencode", "gemini"]),
    ] {
        let (env, folder) = with_all_agents();
        let path = env.write(folder.join(file), "Be brief.\n\n## Releasing\n\nTag the commit.\n");
        link.into_iter().for_each(|link| env.link(&format!("src/app/{link}"), &format!("src/app/{file}")));
        let extract = ["--section", "Releasing", "--skill", "release", "--description", "Use to release"];
        env.ok(&[&["instructions", "extract", path.to_str().unwrap()][..], &extract].concat());
        for agent in Agent::ALL {
            let skills = listing(&env, agent)["skills"].take();
            let found = skills.as_array().unwrap().iter().filter(|skill| skill["name"] == "release").count();
            assert_eq!(found, usize::from(readers.contains(&agent.name())), "{file} for {}", agent.name());
        }
        assert!(!folder.join(".opencode").exists(), "{file}");
    }
}

#[test]
fn a_narrow_table_keeps_the_names_and_leaves_out_the_agents_that_load_nothing() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("GEMINI.md"), "Be brief.\n");
    let _session = env.claude_in(&folder, "app");
    let screen = TestDashboard::open(&env, 60, 40).press("i").shows("more agent").shows(" global ").text();
    let titles = screen.lines().find(|line| line.contains("30 days")).unwrap();
    assert_has(titles, "Gemini CLI");
    assert_lacks(titles, "OpenCode");
}

#[test]
fn a_new_file_that_would_hide_another_from_an_agent_says_so() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("CLAUDE.md"), "## Style\n\nBe brief.\n\n## Tests\n\nRun make.\n");
    let note = "OpenCode will no longer load ~/src/app/CLAUDE.md";
    let add = |file: &str| {
        let path = folder.join(file);
        env.ok(&[
            "instructions",
            "add",
            path.to_str().unwrap(),
            "--section",
            "Style",
            "Use tabs.",
            "--dry-run",
        ])
    };
    assert_has(&add("AGENTS.md"), note);
    assert_lacks(&add("GEMINI.md"), "no longer");

    let _session = env.claude_in(&folder, "app");
    let mut dashboard = TestDashboard::open(&env, 160, 40);
    dashboard.press("i").shows("CLAUDE.md").press("g = right").shows(note);
}

#[test]
fn saving_a_new_file_says_which_file_it_hides() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("CLAUDE.md"), "Be brief.\n");
    let _session = env.codex("app");
    let mut dashboard = TestDashboard::open(&env, 160, 40);
    dashboard.press("i").shows("none yet").click("project AGENTS.md").press("e").shows("## Conventions");
    dashboard.type_in("x").press("ctrl-s").shows("OpenCode will no longer load ~/src/app/CLAUDE.md");
}

#[test]
fn a_move_to_a_skill_names_the_reader_that_will_not_find_it_from_a_subfolder() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("AGENTS.md"), "## Releasing\n\nTag the commit.\n\n## Style\n\nBe brief.\n");
    env.link("src/app/GEMINI.md", "src/app/AGENTS.md");
    env.write(folder.join("lib/main.c"), "");
    let _session = env.claude_in(&folder.join("lib"), "app");
    let mut dashboard = TestDashboard::open(&env, 160, 40);
    dashboard
        .press("i")
        .shows("AGENTS.md")
        .click("AGENTS.md")
        .press("enter")
        .shows("Releasing")
        .click("Releasing");
    let note = "Gemini CLI will not find the skill in sessions that start in ~/src/app/lib.";
    let preview = dashboard.press("s enter").type_in("Use to release.").press("enter").shows(note).text();
    assert_eq!(preview.matches("will not find").count(), 1, "{preview}");
}

#[test]
fn a_plan_names_every_reader_that_it_affects() {
    let (env, folder) = with_all_agents();
    let steps: String =
        (1..1_500).map(|step| format!("{step}. Run `make release{step}` and check it.\n")).collect();
    let file = env.write(folder.join("AGENTS.md"), format!("Be brief.\n\n## Releasing\n\n{steps}"));
    env.write(folder.join("GEMINI.md"), "@AGENTS.md\n");
    let plan = env.ok(&["instructions", "plan", file.to_str().unwrap()]);
    assert_has(&plan, "Claude Code, Codex, OpenCode and Gemini CLI will load a skill");
}

#[test]
fn each_agent_warns_of_what_it_alone_would_miss() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("AGENTS.md"), "");
    env.write(folder.join("CLAUDE.md"), "Be brief.\n");
    env.write(folder.join("GEMINI.md"), "@~/notes.md\n\n`@./code.md`\n");
    assert_has(
        &listing(&env, Agent::OpenCode)["warnings"].to_string(),
        "OpenCode skips it because of an empty AGENTS.md",
    );
    let checked = env.run(&["instructions", "check", "--project", folder.to_str().unwrap()]).out;
    assert_has(&checked, "@~/notes.md imports nothing, as Gemini CLI does not expand ~");
    assert_lacks(&checked, "code.md");
    assert_lacks(&checked, "OpenCode");
}

#[test]
fn the_screen_names_every_reader_of_a_file() {
    let (env, folder) = with_all_agents();
    env.write(folder.join("AGENTS.md"), "Be brief.\n");
    env.write(folder.join("GEMINI.md"), "@AGENTS.md\n");
    let _session = env.claude_in(&folder, "app");
    let mut dashboard = TestDashboard::open(&env, 160, 40);
    dashboard.press("i").shows("OpenCode").shows("Gemini CLI");
}
