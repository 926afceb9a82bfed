//! Tests that ostler lists the instructions that the real agents load.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::awkward::{self, listed_marks, listed_skills, marks};
use crate::support::model::{Reply, call, strings};
use crate::support::real::RealAgents;
use crate::support::{assert_has, assert_lacks};

/// Runs the agent headless, and returns all the text of its last request to the model.
pub fn sent(agents: &RealAgents, agent: &str, folder: &Path, replies: Vec<Reply>) -> String {
    let flags = if agent == "claude" {
        ["-p", "--permission-mode=bypassPermissions"]
    } else {
        ["exec", "--skip-git-repo-check"]
    };
    let ran = agents
        .env
        .program(agent)
        .current_dir(folder)
        .args(flags)
        .arg(agents.model.cue(replies))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    strings(agents.model.requests().last().unwrap()).join("\n")
}

pub(super) fn listing(agents: &RealAgents, agent: &str, folder: &Path) -> Value {
    agents.env.json(&["instructions", "list", folder.to_str().unwrap(), "--agent", agent])
}

#[test]
#[ignore = "needs the real agents"]
fn the_listing_equals_what_each_agent_sends_on_an_awkward_tree() {
    let agents = RealAgents::new(&["app"]);
    let folder = awkward::write_tree(&agents.env);
    for agent in ["claude", "codex"] {
        let (sent, listing) = (sent(&agents, agent, &folder, Vec::new()), listing(&agents, agent, &folder));
        // Claude Code's truncation notice quotes the first line that it left out.
        let notice = r#"starting at line 201 ("MARK-forgotten")"#;
        assert_eq!(sent.contains(notice), listing["files"].to_string().contains("cut from line 201"));
        assert_eq!(marks(&sent.replace(notice, "")), listed_marks(&listing), "{agent}");
        let mut skills = vec!["bare", "colon", "flat", "manual", "nested", "own", "shared", "ship"];
        skills.retain(|name| sent.contains(&format!("\n- {name}:")));
        assert_eq!(skills, listed_skills(&listing), "{agent}");
        if agent == "codex" {
            let whole_lines =
                sent.split_once("MARK-override\n").unwrap().1.matches("Some rule or other.\n").count();
            assert_eq!(listing["warnings"][0]["line"], whole_lines + 2);
        }
    }
}

#[test]
#[ignore = "needs the real agents"]
fn an_extracted_skill_is_listed_by_both_and_its_text_stays_text() {
    let agents = RealAgents::new(&["app"]);
    let (env, folder) = (&agents.env, agents.env.folder("app"));
    let section = "## Shell\n\nPrint $1 and $ARGUMENTS in ${CLAUDE_SESSION_ID}, then !`touch ran`.\n\n```!\ntouch ran\n```\n\n@more.md\n";
    let file = env.write("src/app/AGENTS.md", format!("MARK-stays\n\n{section}"));
    env.write("src/app/more.md", "MARK-imported");
    env.ok(&[
        "instructions",
        "extract",
        file.to_str().unwrap(),
        "--section",
        "Shell",
        "--skill",
        "shell",
        "--description",
        "Use when: a \"shell\" --- is #1",
    ]);
    for agent in ["claude", "codex"] {
        let sent = sent(&agents, agent, &folder, Vec::new());
        assert_has(
            &sent,
            if agent == "claude" { "\n- shell: Use when: a \"shell\" --- is #1" } else { "\n- shell:" },
        );
        assert_eq!(marks(&sent), ["stays"]);
        assert_lacks(&sent, "## Shell");
    }
    let loaded =
        sent(&agents, "claude", &folder, vec![call("Skill", json!({"skill": "shell", "args": "one two"}))]);
    assert_has(&loaded, "Print $1 and $ARGUMENTS in $CLAUDE_SESSION_ID,");
    assert_has(&loaded, "MARK-imported");
    assert!(!agents.has("app/ran"));
    assert_eq!(listing(&agents, "claude", &folder)["skills"][0]["uses"], 1);
}
