//! Tests against the real Gemini CLI. It starts slowly, so each test walks through many states.

use serde_json::json;

use super::instructions::listing;
use crate::support::assert_lacks;
use crate::support::awkward::{listed_marks, listed_skills, marks};
use crate::support::model::{call, fail, say, strings};
use crate::support::real::RealAgents;

fn with_gemini() -> RealAgents {
    let mut agents = RealAgents::new(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    let env = &agents.env;
    agents.install("gemini");
    let node = std::process::Command::new("node")
        .args(["-p", "process.execPath"])
        .output()
        .expect("this test needs node");
    env.install(String::from_utf8(node.stdout).unwrap().trim().as_ref(), "node");
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "tools": {"useRipgrep": false},
        "ui": {"footer": {"hideContextPercentage": false}},
    });
    env.write(".gemini/settings.json", settings.to_string());
    env.write(
        ".gemini/trustedFolders.json",
        json!({env.folder("app").to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
    );
    env.write(
        ".gemini/.env",
        format!("GEMINI_API_KEY=made-up\nGOOGLE_GEMINI_BASE_URL={}\n", agents.model.address()),
    );
    agents
}

#[test]
#[ignore = "needs the real agents"]
fn gemini_is_watched_through_each_state() {
    let agents = with_gemini();
    let (env, model) = (&agents.env, &agents.model);
    let script = "touch began; while test ! -e go; do sleep 0.1; done";
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question =
        json!({"question": "Which colour?", "header": "Colour", "type": "choice", "options": options});
    let task = model.cue([
        call("run_shell_command", json!({"command": script})),
        call("ask_user", json!({"questions": [question]})).using(300_000),
        say("Painted.").using(300_000).held(),
    ]);
    let pane = agents.tmux.open(&env.folder("app"), &["gemini", "-i", &task]);
    let card = |summary: &str| {
        agents.listed("inbox", "decisions", &json!({"summary": summary, "answerable": false}))
    };
    let row = agents.session("app", json!({"state": "waiting", "waiting_for": "permission"}));
    assert_eq!(row["process"]["tmux"], pane.id);
    let id = row["id"].as_str().unwrap();
    assert_eq!(card(script)["request"]["act"]["run"], script);
    pane.press_until("Enter", || agents.has("app/began"));
    agents.session("app", json!({"state": "working", "activity": script}));
    env.write("src/app/go", "");
    card("Which colour?");
    pane.shows("Blue");
    pane.press_until("Enter", || model.has_received(r#""0":"Red""#));
    model.wait_until_holding();
    agents.session("app", json!({"state": "working", "activity": "thinking"}));
    model.release();
    agents.session(
        "app",
        json!({"state": "idle", "activity": "Painted.", "context": {"used": 300_000, "percent": 29}}),
    );
    pane.shows("29%");

    // Gemini CLI ignores an Enter that comes right after a paste.
    let prompt = |text: &str| {
        pane.type_in(text);
        pane.press_until("Enter", || model.has_received(text));
    };
    let plan = env.home.join(format!(".gemini/tmp/app/{id}/plans/paint.md"));
    prompt(&model.cue([
        call("enter_plan_mode", json!({"reason": "It is large"})),
        call("write_file", json!({"file_path": plan, "content": "# Paint it\n\n1. Buy paint.\n"})),
        call("exit_plan_mode", json!({"plan_filename": "paint.md"})),
    ]));
    card("Enter plan mode");
    pane.press_until("Enter", || plan.exists());
    assert_eq!(card("Paint it")["kind"], "plan");
    pane.shows("Buy paint");
    pane.press_until("Enter", || model.has_received("Plan approved"));
    agents.session("app", json!({"state": "idle", "plans": [{"title": "Paint it", "status": "approved"}]}));

    // Gemini CLI compresses at the very count that the meter names.
    let limit = env.only()["context"]["compacts_at"].as_u64().unwrap();
    for (used, compactions) in [(limit - 1, 0), (limit, 0), (2_000, 1)] {
        prompt(&model.cue([say("Counted.").using(used)]));
        agents
            .session("app", json!({"state": "idle", "compactions": compactions, "context": {"used": used}}));
    }
    pane.shows("Context compressed");
    assert_lacks(&env.ok(&["show", id]), "A summary.");

    // The dialog about a loop leaves no record.
    prompt(&model.cue((0..12).map(|_| call("list_directory", json!({"dir_path": "."})))));
    pane.shows("A potential loop was detected");
    agents.session("app", json!({"state": "waiting", "waiting_for": "dialog"}));
    pane.press_until("Enter", || env.only()["state"] == "failed");

    prompt(&model.cue([say("Never sent.").held()]));
    agents.session("app", json!({"state": "working"}));
    model.wait_until_holding();
    pane.press("Escape");
    agents.session("app", json!({"state": "idle", "last_turn": {"outcome": "interrupted"}}));
    model.release();
    env.ok(&["stop", id]);
    env.ok(&["resume", id]);
    agents.session("app", json!({"id": id, "state": "idle"}));
}

#[test]
#[ignore = "needs the real agents"]
fn gemini_is_started_with_a_task_and_fails() {
    let agents = with_gemini();
    let task = format!("/quit --yolo {}", agents.model.cue([fail(400)]));
    agents.env.ok(&["new", "--agent", "gemini", agents.env.folder("app").to_str().unwrap(), &task]);
    agents.session("app", json!({"state": "failed", "activity": "Out of order"}));
    agents.model.receives(&task);
}

#[test]
#[ignore = "needs the real agents"]
fn the_listing_equals_what_gemini_sends() {
    let agents = with_gemini();
    let env = &agents.env;
    for (path, text) in [
        (".gemini/GEMINI.md", "global\n\n@~/notes.md"),
        ("notes.md", "tilde"),
        (".gemini/extensions/tool/GEMINI.md", "extension"),
        ("src/GEMINI.md", "outside"),
        ("src/app/AGENTS.md", "foreign"),
        ("src/app/GEMINI.md", "root\n\n`@./AGENTS.md` and @../GEMINI.md\n\n@docs/more.md"),
        ("src/app/docs/more.md", "imported"),
        ("src/app/lib/GEMINI.md", "near"),
        ("src/app/lib/deep/GEMINI.md", "deep"),
    ] {
        env.write(path, format!("MARK-{text}\n"));
    }
    env.write(".gemini/extensions/tool/gemini-extension.json", r#"{"name": "tool", "version": "1.0.0"}"#);
    let roots = [
        ".gemini",
        ".agents",
        ".gemini/extensions/tool",
        "src/app/lib/.agents",
        "src/app/.gemini",
        ".claude",
    ];
    for (index, root) in roots.iter().enumerate() {
        env.write(
            format!("{root}/skills/s{index}/SKILL.md"),
            format!("---\nname: s{index}\ndescription: A skill\n---\n"),
        );
    }
    env.write(".gemini/skills/s6/SKILL.md", "---\nname: s6\n---\n");
    let folder = env.folder("app/lib");
    let ran =
        env.program("gemini").current_dir(&folder).args(["-p", &agents.model.cue([])]).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let (body, listing) = (agents.model.last_body(), listing(&agents, "gemini", &folder));
    let sent = [strings(&body["systemInstruction"]), strings(&body["contents"])].concat().join("\n");
    assert_eq!(marks(&sent), ["global", "extension", "root", "imported", "near"]);
    assert_eq!(marks(&sent), listed_marks(&listing));
    let skills =
        (0..7).map(|index| format!("s{index}")).filter(|name| sent.contains(&format!("<name>{name}</name>")));
    assert_eq!(Vec::from_iter(skills), listed_skills(&listing));
}
