//! Tests that the real agents get the name, model and mode that the user chose.

use serde_json::json;

use crate::support::assert_has;
use crate::support::model::say;
use crate::support::real::RealAgents;

fn inside_tmux() -> RealAgents {
    let mut agents = RealAgents::new(&["app"]);
    agents.env.set("TMUX", &format!("{},1,0", agents.tmux.socket.display()));
    agents
}

#[test]
#[ignore = "runs the real agents"]
fn claude_code_starts_as_chosen_and_is_renamed_without_losing_its_question_or_draft() {
    let agents = inside_tmux();
    agents.env.configure(
        "claude.flags = ['--dangerously-skip-permissions']\n[projects.'~/src/app']\nworktree_copy = ['.env']",
    );
    let cue = agents.model.cue([say("What should it be called?")]);
    let choices =
        ["--name", "the lexer", "--model", "claude-opus-4-6", "--mode", "plan", "--worktree", "lexer"];
    let report = agents.env.ok(&[&["new", "src/app", &cue], &choices[..]].concat());
    assert_has(&report, "Not copied, as the project has no such file: .env");
    let wanted = json!({"name": "the lexer", "model": "claude-opus-4-6", "permission_mode": "plan", "needs_you": true});
    agents.session("app", wanted);

    let pane = agents.tmux.newest();
    pane.type_in("half a thought");
    assert_eq!(agents.env.ok(&["rename", "the lexer", "!the @parser"]), "Renamed to !the @parser\n");
    pane.shows("!the @parser");
    pane.shows("half a thought");
    agents.session("app", json!({"name": "!the @parser", "needs_you": true}));
}

#[test]
#[ignore = "runs the real agents"]
fn codex_starts_as_chosen_and_is_renamed_on_its_daemon_and_off_it() {
    let agents = inside_tmux();
    agents.env.configure("codex.flags = ['--yolo']");
    for (name, flag) in [("shared", "--no-alt-screen"), ("embedded", "--no-daemon")] {
        let cue = agents.model.cue([say("Done.")]);
        let choices = ["--agent", "codex", "--name", name, "--model", "gpt-6.2-sol", "--mode", "read-only"];
        agents.env.ok(&[&["new", "src/app", &cue], &choices[..], &["--", flag]].concat());
        let session = agents.session("app", json!({"name": name, "state": "idle", "activity": "Done."}));
        assert_has(&agents.env.read(session["transcript"].as_str().unwrap()), r#""type":"read-only""#);
        let new = format!("{name} again");
        assert_eq!(agents.env.ok(&["rename", name, &new]), format!("Renamed to {new}\n"));
        assert_has(&agents.env.read(".codex/session_index.jsonl"), &new);
    }
}
