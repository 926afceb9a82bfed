//! Tests that an agent that is not installed is never mentioned.

use ostler::agents::Agent;

use crate::support::dashboard::TestDashboard;
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

fn all_output(env: &TestEnv) -> String {
    let app = env.folder("app");
    let commands: [&[&str]; 11] = [
        &["new", "--help"],
        &["new", "--agent", "unknown", "."],
        &["setup", "--help"],
        &["review", "--help"],
        &["sessions", "--json"],
        &["doctor"],
        &["setup", "--yes"],
        &["usage"],
        &["init", "bash"],
        &["instructions", "projects", "--json"],
        &["instructions", "check", "--project", app.to_str().unwrap()],
    ];
    let printed = commands.map(|command| env.run(command)).map(|ran| ran.out + &ran.err).concat();
    let mut dashboard = TestDashboard::open(env, 120, 40);
    let screens = ["?", "N", "u", "i"].map(|key| {
        let text = dashboard.press(key).text();
        dashboard.press("esc");
        text
    });
    format!("{printed}{}{}", dashboard.text(), screens.concat()).to_lowercase()
}

#[test]
fn an_agent_is_mentioned_only_once_it_is_installed() {
    for agent in Agent::ALL.into_iter().filter(|agent| !agent.profile().is_always_listed) {
        let env = TestEnv::new();
        env.repository("app");
        env.configure(include_str!("../../config.example.toml"));
        env.write("src/app/AGENTS.md", "Be brief.\n");
        env.write("src/app/.agents/skills/bare/SKILL.md", "No frontmatter.\n");
        assert_lacks(&all_output(&env), agent.name());
        assert!(!env.home.join(agent.profile().usual_home).exists());
        std::fs::create_dir_all(env.home.join(agent.profile().usual_home)).unwrap();
        let (output, name) = (all_output(&env), agent.name());
        assert_has(&output, &format!("start claude, codex or {name} in any terminal"));
        assert_has(&output, &format!("[possible values: claude, codex, {name}]"));
        assert_has(&output, &format!("  {name}: plan, "));
    }
}
