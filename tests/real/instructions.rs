//! Tests that ostler lists the instructions that the real agents load.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::awkward::{self, listed_marks, listed_skills, marks};
use crate::support::model::{Reply, call, strings};
use crate::support::real::RealAgents;
use crate::support::{assert_has, assert_lacks};

/// Runs the agent headless, and returns all the text of its last request to the model.
pub fn sent(agents: &RealAgents, agent: &str, folder: &Path, replies: Vec<Reply>) -> String {
    sent_after(agents, agent, folder, "", replies)
}

/// Like [`sent`], with a prompt that starts with `words`.
fn sent_after(agents: &RealAgents, agent: &str, folder: &Path, words: &str, replies: Vec<Reply>) -> String {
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
        .arg(format!("{words}{}", agents.model.cue(replies)))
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

#[test]
#[ignore = "needs the real agents"]
fn each_agent_loads_every_passage_of_a_plan_where_it_belongs() {
    let agents = RealAgents::new(&["shared", "plain", "own"]);
    let env = &agents.env;
    env.configure("[instructions]\nfile_budget = 3000\n");
    let section =
        |heading: &str, mark: &str| format!("## {heading}\n\nMARK-{mark} {}\n\n", "Some text. ".repeat(230));
    let sections =
        [("The `api/` folder", "folder"), ("Releasing", "skill"), ("Files like `*.sql`", "pattern")];
    let text = format!("MARK-stays\n\n{}", sections.map(|(heading, mark)| section(heading, mark)).concat());
    // Both agents read the first two projects: through an import, and directly. Only Claude Code reads the third.
    env.write("src/shared/CLAUDE.md", "@AGENTS.md\n");
    for (project, file) in [("shared", "AGENTS.md"), ("plain", "AGENTS.md"), ("own", "CLAUDE.md")] {
        let folder = env.folder(project);
        let [code, query, file] = [("api/main.rs", "code"), ("db/all.sql", "query"), (file, &text)]
            .map(|(path, text)| env.write(folder.join(path), text));
        let plan = env.json(&["instructions", "plan", file.to_str().unwrap(), "--apply"]);
        let moves = plan["moves"].as_array().unwrap();
        let kinds: Vec<&Value> = moves.iter().map(|one| &one["to"]).collect();
        assert_eq!(kinds, ["folder", "skill", if project == "own" { "rule" } else { "skill" }]);
        let claude =
            |call: Option<Reply>| marks(&sent(&agents, "claude", &folder, Vec::from_iter(call))).join(" ");
        let read = |path: &Path| Some(call("Read", json!({"file_path": path})));
        assert_eq!(claude(read(&code)), "stays folder", "{project}");
        assert_eq!(
            claude(Some(call("Skill", json!({"skill": moves[1]["name"]})))),
            "stays skill",
            "{project}"
        );
        if project == "own" {
            assert_eq!(claude(read(&query)), "stays pattern");
            continue;
        }
        assert_eq!(marks(&sent(&agents, "codex", &folder.join("api"), Vec::new())), ["stays", "folder"]);
        let [first, second] = [1, 2].map(|at| moves[at]["name"].as_str().unwrap());
        let named = sent_after(&agents, "codex", &folder, &format!("${first} ${second} "), Vec::new());
        assert_has(&named, "[api/AGENTS.md](api/AGENTS.md)");
        let mut loaded = marks(&named);
        loaded.sort();
        assert_eq!(loaded, ["pattern", "skill", "stays"]);
    }
}
