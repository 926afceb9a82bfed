//! Tests against the real OpenCode. It starts slowly, so each test walks through many states.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::instructions::listing;
use crate::support::awkward::{listed_marks, listed_skills, marks};
use crate::support::model::{Reply, call, fail, say, strings};
use crate::support::real::RealAgents;
use crate::support::tmux::Pane;
use crate::support::{assert_has, assert_lacks, until};

const KEY: &str = "made-up-key-of-opencode";

fn with_opencode() -> RealAgents {
    let mut agents = RealAgents::new(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    let env = &agents.env;
    agents.install("opencode");
    let provider = json!({
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": format!("{}/v1", agents.model.address()), "apiKey": KEY},
        "models": {"large": {"limit": {"context": 100_000, "output": 8_000}}},
    });
    let settings = json!({
        "autoupdate": false,
        "share": "disabled",
        "enabled_providers": ["scripted"],
        "model": "scripted/large",
        "provider": {"scripted": provider},
        "permission": {"bash": "ask", "edit": "ask"},
    });
    env.write(".config/opencode/opencode.json", settings.to_string());
    pretend_installed(&agents, ".config/opencode");
    agents
}

/// OpenCode would otherwise download its package for plugins into this folder.
fn pretend_installed(agents: &RealAgents, folder: &str) {
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    agents.env.write(format!("{folder}/package-lock.json"), lock.to_string());
    agents.env.write(format!("{folder}/node_modules/.keep"), "");
}

fn start(agents: &RealAgents, replies: impl IntoIterator<Item = Reply>) -> Pane {
    agents.tmux.open(&agents.env.folder("app"), &["opencode", "--prompt", &agents.model.cue(replies)])
}

fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command, "description": "A command"}))
}

fn question() -> Reply {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    call(
        "question",
        json!({"questions": [{"question": "Which colour?", "header": "Colour", "options": options}]}),
    )
}

#[test]
#[ignore = "needs the real agents"]
fn with_the_plugin_opencode_is_answered_through_a_permission_a_question_a_reply_and_a_compaction() {
    let agents = with_opencode();
    let (env, model) = (&agents.env, &agents.model);
    env.ok(&["setup", "--agent", "opencode", "--yes"]);
    let write = call("write", json!({"filePath": "refused.txt", "content": "No\n"}));
    let pane = start(
        &agents,
        [bash("touch one"), bash("touch two"), write, question(), say("Which next?").using(35_590)],
    );

    let first = agents.decision(json!({"request": {"act": {"run": "touch one"}}}));
    let row = agents.session("app", json!({"waiting_for": "permission", "process": {"pid": pane.pid}}));
    assert_eq!(row["process"].get("guessed"), None);
    let id = row["id"].as_str().unwrap();
    env.ok(&["approve", &first]);
    // OpenCode's own dialog still answers, and then ostler's answer is refused.
    let second = agents.decision(json!({"request": {"act": {"run": "touch two"}}}));
    pane.shows("touch two");
    pane.press("Enter");
    let edit = agents.decision(json!({"summary": "create refused.txt"}));
    env.refused(&["reject", &second]);
    env.ok(&["reject", &edit, "-m", "Use another name"]);
    model.receives("Use another name");
    assert_eq!(
        ["one", "two", "refused.txt"].map(|name| agents.has(&format!("app/{name}"))),
        [true, true, false]
    );
    env.ok(&["answer", &agents.decision(json!({"summary": "Which colour?"})), "blue"]);
    model.receives(r#""Which colour?"="Blue""#);

    let context = json!({"used": 35_600, "window": 100_000, "percent": 36, "compacts_at": 92_000});
    agents.session("app", json!({"state": "idle", "needs_you": true, "context": context}));
    pane.shows("36%");
    let folder = env.home.join(".local/share/opencode/ostler");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let files = std::fs::read_dir(folder)
        .unwrap()
        .filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let reported: String = files.collect();
    assert_has(&reported, "100000");
    assert_lacks(&reported, KEY);

    // A subagent's request is the session's, and a reply spares the draft in the prompt.
    pane.type_in("my draft");
    let task = json!({"description": "Look around", "prompt": model.cue([bash("touch three")]), "subagent_type": "general"});
    let reply = model.cue([call("task", task), say("Full.").using(91_990)]);
    env.ok(&["answer", &agents.decision(json!({"kind": "turn"})), &reply]);
    env.ok(&["approve", &agents.decision(json!({"subagent": "Look around"}))]);
    agents.session("app", json!({"state": "idle", "compactions": 1, "context": {"used": 1_010}}));
    pane.shows("my draft");

    env.ok(&["stop", id, "--yes"]);
    env.ok(&["resume", id]);
    agents.session("app", json!({"id": id, "state": "idle", "compactions": 1}));
}

#[test]
#[ignore = "needs the real agents"]
fn with_the_plugin_a_message_keeps_plan_mode_and_an_approval_leaves_it() {
    let agents = with_opencode();
    let (env, model) = (&agents.env, &agents.model);
    env.ok(&["setup", "--agent", "opencode", "--yes"]);
    let task = format!("/init --auto {}", model.cue([say("Which store?")]));
    env.ok(&["new", "--agent", "opencode", "--mode", "plan", env.folder("app").to_str().unwrap(), &task]);
    let row = agents.session("app", json!({"needs_you": true, "permission_mode": "plan"}));
    let id = row["id"].as_str().unwrap();
    model.receives(&task);
    let replies = [say("# Plan for the cache\n\n1. Add it.\n2. Test it."), bash("sleep 600; touch built")];
    env.ok(&["send", id, &model.cue(replies)]);
    let plan = agents.decision(json!({"kind": "plan"}));
    agents.session("app", json!({"permission_mode": "plan"}));
    env.ok(&["approve", &plan]);
    agents.session(
        "app",
        json!({"permission_mode": "build", "plans": [{"status": "approved"}], "waiting_for": "permission"}),
    );
    env.ok(&["approve", &agents.decision(json!({"kind": "permission"}))]);
    agents.session("app", json!({"state": "working"}));
    env.ok(&["rename", id, "The cache"]);
    agents.tmux.newest().shows("sleep 600");
    until(
        "the pane's title",
        || agents.tmux.run(&["list-panes", "-a", "-F", "#{pane_title}"]),
        |titles| titles.contains("The cache"),
    );
    env.ok(&["interrupt", id]);
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "interrupted"}}));
    assert!(!agents.has("app/built"));
}

#[test]
#[ignore = "needs the real agents"]
fn without_setup_opencode_is_watched_through_each_state() {
    let agents = with_opencode();
    let pane = start(&agents, [bash("touch one"), question(), say("Done.").held(), fail(400)]);
    let tie = json!({"pid": pane.pid, "tmux": pane.id, "guessed": true});
    agents.session("app", json!({"waiting_for": "permission", "activity": "touch one", "process": tie}));
    pane.shows("Allow once");
    pane.press("Enter");
    agents.listed("inbox", "decisions", &json!({"summary": "Which colour?", "answerable": false}));
    pane.shows("Blue");
    pane.press("Enter");
    agents.model.wait_until_holding();
    agents.session("app", json!({"state": "working"}));
    agents.model.release();
    let context = json!({"used": 1_010, "window": 100_000, "window_known": true});
    agents.session("app", json!({"state": "idle", "activity": "Done.", "context": context}));
    pane.enter("Go on");
    agents.session("app", json!({"state": "failed", "activity": "Out of order"}));

    // As a reviewer it writes nothing, whatever the settings allow.
    let env = &agents.env;
    env.write(
        ".config/opencode/opencode.json",
        env.read(".config/opencode/opencode.json").replace(r#""ask""#, r#""allow""#),
    );
    env.write(".config/opencode/AGENTS.md", "MARK-global\n");
    let write = call("write", json!({"filePath": "written", "content": "No\n"}));
    let verdict = say(r#"{"verdict": "clean", "findings": []}"#);
    env.write("src/app/one", agents.model.cue([bash("touch ran"), write, verdict]));
    assert_eq!(env.json(&["review", "app", "--of", "code"])["verdict"], "clean");
    assert!(!agents.has("app/ran") && !agents.has("app/written"));
    // The author's instructions are in the prompt, and are not loaded again.
    assert_eq!(agents.model.last_body().to_string().matches("MARK-global").count(), 1);
    // The reviewer leaves no session for `opencode --continue` to open, and its tokens still count.
    assert_lacks(&env.ok(&["history"]), "Review for ostler");
    assert_has(&env.ok(&["usage"]), "review of");
}

#[test]
#[ignore = "needs the real agents"]
fn the_listing_equals_what_opencode_sends() {
    let agents = with_opencode();
    let env = &agents.env;
    for (path, mark) in [
        (".claude/CLAUDE.md", "fallback"),
        ("src/AGENTS.md", "outside"),
        ("src/app/AGENTS.md", "root"),
        ("src/app/lib/CLAUDE.md", "hidden"),
        ("src/app/lib/core/AGENTS.md", "near @other.md"),
        ("src/app/lib/core/other.md", "imported"),
        ("src/app/lib/core/deep/AGENTS.md", "deep"),
        ("src/app/rules/style.md", "listed"),
    ] {
        env.write(path, format!("MARK-{mark}\n"));
    }
    env.write("src/app/opencode.json", r#"{"instructions": ["rules/*.md"]}"#);
    pretend_installed(&agents, "src/app/.opencode");
    let roots = [
        ".claude/skills",
        ".agents/skills/deep",
        ".config/opencode/skill",
        "src/app/.opencode/skills",
        "src/app/.codex/skills",
    ];
    for (index, root) in roots.iter().enumerate() {
        env.write(
            format!("{root}/s{index}/SKILL.md"),
            format!("---\nname: s{index}\ndescription: A skill\n---\n"),
        );
    }
    env.write(".claude/skills/s5/SKILL.md", "---\ndescription: It has no name\n---\n");
    env.write(".claude/skills/s6/SKILL.md", "---\nname: s6\n---\n");
    let folder = env.folder("app/lib/core");
    let ran =
        env.program("opencode").current_dir(&folder).args(["run", &agents.model.cue([])]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let (sent, listing) =
        (strings(&agents.model.last_body()).join("\n"), listing(&agents, "opencode", &folder));
    assert_eq!(marks(&sent), ["fallback", "near", "root", "listed"]);
    assert_eq!(marks(&sent), listed_marks(&listing));
    let skills =
        (0..7).map(|index| format!("s{index}")).filter(|name| sent.contains(&format!("<name>{name}</name>")));
    assert_eq!(Vec::from_iter(skills), listed_skills(&listing));
}
