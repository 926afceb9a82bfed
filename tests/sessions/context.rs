//! Tests of the context meter: window sizes and compaction.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::hook_output;
use crate::support::test_env::{TestEnv, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

fn meter(env: &TestEnv, model: &str, tokens: u64) -> Value {
    let mut session = env.claude("a");
    (session.model, session.tokens) = (model.to_owned(), tokens);
    session.finish("Done.").unwrap();
    env.only()["context"].clone()
}

#[test]
fn a_window_that_usage_disproves_is_dropped() {
    let env = TestEnv::new();
    let stated = "## Context Usage\n**Tokens:** 50k / 200k (25%)";
    env.claude("a").append(json!({"type": "user", "isMeta": true, "message": {"content": stated}})).unwrap();
    assert_json_includes(
        &meter(&env, "claude-opus-4-6", 50_000),
        json!({"window": 200_000, "window_known": true}),
    );
    assert_json_includes(
        &meter(&env, "claude-opus-4-6", 260_000),
        json!({"used": 260_000, "window": 1_000_000, "window_known": false}),
    );
    assert_has(&TestDashboard::open(&env, 80, 24).text(), "~26%");
}

#[test]
fn a_models_name_alone_never_makes_its_window_known() {
    let env = TestEnv::new();
    assert_json_includes(
        &meter(&env, "claude-opus-4-6", 130_000),
        json!({"percent": 65, "window_known": false}),
    );
    assert_json_includes(
        &meter(&env, "claude-opus-5-6", 130_000),
        json!({"percent": 13, "window_known": false}),
    );
    env.write(".claude/settings.json", r#"{"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}}"#);
    assert_json_includes(
        &meter(&env, "claude-opus-5-6", 130_000),
        json!({"percent": 65, "window_known": true}),
    );
}

#[test]
fn the_user_can_state_a_window() {
    let env = TestEnv::new();
    env.configure("[context.windows]\nclaude-opus-4-6 = 1000000");
    assert_json_includes(
        &meter(&env, "claude-opus-4-6", 130_000),
        json!({"percent": 13, "window_known": true}),
    );
}

#[test]
fn a_shrunk_compaction_window_is_the_one_measured() {
    let wanted = json!({"percent": 35, "window": 200_000, "compacts_at": 167_000});
    for place in [".claude/settings.json", "src/a/.claude/settings.local.json"] {
        let env = TestEnv::new();
        env.write(place, "\u{feff}{\"autoCompactWindow\": 200000}\r\n");
        assert_json_includes(&meter(&env, "claude-opus-5-6", 70_600), wanted.clone());
    }
    let mut env = TestEnv::new();
    env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000");
    let (mut session, process) = (env.claude("a"), env.process());
    (session.model, session.tokens) = ("claude-opus-5-6".to_owned(), 70_600);
    session.run_as(process.0.id()).unwrap();
    session.finish("Done.").unwrap();
    crate::support::until("its environment", || env.only(), |found| found["context"]["percent"] == 35);
}

#[test]
fn no_reserve_is_added_when_compaction_is_off() {
    let env = TestEnv::new();
    env.write(".claude/settings.json", r#"{"autoCompactEnabled": false}"#);
    assert_json_includes(
        &meter(&env, "claude-opus-4-6", 130_000),
        json!({"percent": 65, "compacts_at": null}),
    );
}

#[test]
fn a_compaction_gives_its_own_figure_or_none() {
    for after in [Some(9_000), None] {
        let env = TestEnv::new();
        let mut session = env.claude("a");
        session.tokens = 160_000;
        session.finish("Done.").unwrap();
        session.compact(after).unwrap();
        assert_json_includes(&env.only(), json!({"context": {"used": after}, "compactions": 1}));
    }
}

#[test]
fn iterations_are_not_summed() {
    let env = TestEnv::new();
    let part = |kind: &str, tokens: u64| json!({"type": kind, "input_tokens": tokens});
    let iterations = [part("message", 90_000), part("advisor_message", 5), part("message", 91_000)];
    let usage = json!({"input_tokens": 181_000, "iterations": iterations});
    env.claude("a")
        .append(json!({"type": "assistant", "message": {"model": "claude-opus-4-6", "usage": usage}}))
        .unwrap();
    assert_json_includes(&env.only(), json!({"context": {"used": 91_000}}));
    assert_lacks(&TestDashboard::open(&env, 80, 24).text(), "% !");
}

#[test]
fn codex_counts_its_last_request_once() {
    let env = TestEnv::new();
    let info = json!({
        "last_token_usage": {"input_tokens": 33_234, "cached_input_tokens": 32_640, "total_tokens": 33_300},
        "total_token_usage": {"total_tokens": 295_345},
        "model_context_window": 258_400,
    });
    let mut session = env.codex("a");
    session.append("event_msg", json!({"type": "token_count", "info": info})).unwrap();
    assert_json_includes(
        &env.only()["context"],
        json!({"used": 33_300, "window": 258_400, "window_known": true}),
    );
}

#[test]
fn codex_has_its_own_percentage_and_compaction_point() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.window = 95_000;
    session.count(50_000, &[]).unwrap();
    assert_json_includes(&env.only()["context"], json!({"percent": 100 - 54, "compacts_at": 90_000}));
}

#[test]
fn quota_windows_show_until_they_reset() {
    let env = TestEnv::new();
    let mut session = env.codex("a");
    session.count(1, &[(300, 41.0, TimeDelta::hours(1)), (10_080, 88.0, TimeDelta::days(3))]).unwrap();
    let mut dashboard = TestDashboard::open(&env, 140, 24);
    assert_has(&TestDashboard::open(&env, 80, 24).text(), "88%! to ");
    assert_has(&dashboard.text(), "5h ━━──── 41% resets ");
    assert_has(&dashboard.later(3700).text(), "5h has reset");
    assert_has(&dashboard.text(), "88%! resets ");
}

#[test]
fn the_warning_begins_where_config_says() {
    let env = TestEnv::new();
    meter(&env, "claude-opus-4-6", 100_000);
    assert_lacks(&TestDashboard::open(&env, 120, 24).text(), "compacts soon");
    env.configure("context.warn_at = 55");
    assert_has(&TestDashboard::open(&env, 120, 24).text(), "compacts soon ~50%");
}

#[test]
fn choosing_another_model_moves_the_meter_at_once() {
    let env = TestEnv::new();
    assert_json_includes(&meter(&env, "claude-opus-5-6", 150_000), json!({"percent": 15}));
    for (name, model, percent) in [
        ("`Opus 4.6`", "claude-opus-4-6", 75),
        ("\x1b[1mSonnet 4.5 (1M context)\x1b[22m", "claude-sonnet-4-5[1m]", 15),
    ] {
        let content = format!("<local-command-stdout>Set model to {name}</local-command-stdout>");
        env.claude("a").append(json!({"type": "user", "message": {"content": content}})).unwrap();
        assert_json_includes(&env.only(), json!({"model": model, "context": {"percent": percent}}));
    }
}

#[test]
fn a_resumed_session_runs_as_its_flags_say() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    (session.ago, session.model, session.tokens) = (TimeDelta::days(2), "claude-opus-5-6".to_owned(), 60_000);
    session.prompt("Go").unwrap();
    session.finish("Done.").unwrap();
    let flags = [
        "--model",
        "claude-opus-4-6",
        "--dangerously-skip-permissions",
        "--settings",
        r#"{"autoCompactWindow": 100000}"#,
    ];
    let mut shell = env.program("sh");
    let process = crate::support::test_env::KillOnDrop(
        shell
            .args(["-c", "read line", "sh"])
            .args(flags)
            .stdin(std::process::Stdio::piped())
            .spawn()
            .unwrap(),
    );
    session.run_as(process.0.id()).unwrap();
    let found =
        crate::support::until("its flags", || env.only(), |found| found["model"] == "claude-opus-4-6");
    assert_json_includes(&found, json!({"permission_mode": "bypassPermissions", "context": {"percent": 60}}));
}

#[test]
fn the_guess_reads_the_version_in_every_providers_id() {
    let long = "claude-opus-4-7 claude-opus-4-8 us.anthropic.claude-opus-5-v1:0 claude-sonnet-5@20260601 \
                anthropic/claude-opus-4.7 other-3 opus";
    let short = "claude-opus-4-20250514 claude-opus-4@20250514 claude-3-7-sonnet-20250219 \
                 eu.anthropic.claude-sonnet-4-5-20250929-v1:0 claude-opus-4-6";
    for (models, window) in [(long, 1_000_000), (short, 200_000)] {
        for model in models.split_whitespace() {
            assert_eq!(meter(&TestEnv::new(), model, 150_000)["window"], window, "{model}");
        }
    }
}

#[test]
fn the_maximum_from_the_environment_is_for_other_models_unless_compaction_is_off() {
    for (model, no_compaction, window) in
        [("other-3", "", 500_000), ("claude-opus-4-6", "", 200_000), ("claude-opus-4-6", "1", 500_000)]
    {
        let env = TestEnv::new();
        let variables = json!({"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "500000", "DISABLE_COMPACT": no_compaction});
        env.write(".claude/settings.json", json!({"env": variables}).to_string());
        assert_eq!(meter(&env, model, 150_000)["window"], window, "{model}");
    }
}

#[test]
fn the_window_that_the_hook_is_told_holds_until_the_model_changes() {
    let mut env = TestEnv::new();
    env.set("CLAUDE_PID", &std::process::id().to_string());
    let mut session = env.claude("a");
    session.ago = TimeDelta::seconds(5);
    session.finish("Done.").unwrap();
    let told =
        |tokens: u64| json!({"model": "at-a-gateway", "context_window": {"context_window_size": tokens}});
    hook_output(&env, &session.hook_payload("Stop", told(400_000)));
    assert_eq!(env.only()["context"]["window"], 400_000);
    hook_output(&env, &session.hook_payload("PostToolBatch", told(300_000)));
    let mut of_subagent = session.hook_payload("PostToolBatch", told(100_000));
    of_subagent["agent_id"] = json!("s1");
    hook_output(&env, &of_subagent);
    assert_json_includes(&env.only()["context"], json!({"window": 300_000, "window_known": true}));

    (session.model, session.ago) = ("claude-haiku-4-5".to_owned(), TimeDelta::zero());
    session.finish("Done.").unwrap();
    assert_json_includes(&env.only()["context"], json!({"window": 200_000, "window_known": false}));
}

#[test]
fn the_repositorys_local_settings_apply_in_subfolders_and_worktrees() {
    for folder in ["app/sub", "tree", "tree/sub"] {
        let env = TestEnv::new();
        let root = env.repository("app");
        env.git(&root, &["worktree", "add", "-q", "../tree"]);
        let (cwd, excluded) = (env.folder(folder), env.write("src/CLAUDE.md", "Be brief."));
        env.write(cwd.join(".claude/settings.local.json"), r#"{"autoCompactWindow": 150000}"#);
        let settings = json!({"autoCompactWindow": 120_000, "claudeMdExcludes": [excluded]});
        env.write(root.join(".claude/settings.local.json"), settings.to_string());
        env.claude_in(&cwd, "a").finish("Done.").unwrap();
        assert_eq!(env.only()["context"]["window"], 120_000, "{folder}");
        assert_has(&env.ok(&["instructions", "list", cwd.to_str().unwrap()]), "excluded by claudeMdExcludes");
    }
}
