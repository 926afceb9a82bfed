//! Tests that the real agents follow a change to a skill.

use super::instructions::sent;
use crate::support::awkward::skill;
use crate::support::real::RealAgents;
use crate::support::{assert_has, assert_lacks};

#[test]
#[ignore = "needs the real agents"]
fn neither_agent_lists_a_disabled_skill_and_both_list_a_renamed_or_enabled_one() {
    let agents = RealAgents::new(&["app"]);
    let (env, folder) = (&agents.env, agents.env.folder("app"));
    for name in ["zebra-off", "zebra-again", "zebra-old"] {
        env.write(format!("src/app/.claude/skills/{name}/SKILL.md"), skill(name));
        env.link(&format!("src/app/.agents/skills/{name}"), &format!("src/app/.claude/skills/{name}"));
    }
    env.write("src/app/.claude/commands/zebra-command.md", "Say hello.\n");
    for change in [
        &["disable", "src/app/.claude/skills/zebra-off"][..],
        &["disable", "src/app/.claude/commands/zebra-command.md"],
        &["disable", "src/app/.agents/skills/zebra-again"],
        &["enable", "src/app/.claude/skills/zebra-again"],
        &["rename", "src/app/.claude/skills/zebra-old", "zebra-new"],
    ] {
        env.ok(&[&["instructions", "skill"], change].concat());
    }
    for agent in ["claude", "codex"] {
        let sent = sent(&agents, agent, &folder, Vec::new());
        ["\n- zebra-again:", "\n- zebra-new:"].iter().for_each(|listed| assert_has(&sent, listed));
        ["zebra-off", "zebra-command", "- zebra-old"].iter().for_each(|gone| assert_lacks(&sent, gone));
    }
}
