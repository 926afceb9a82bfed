//! Fuzzes the files that the agents keep beside their transcripts. Each case damages one file of a whole home.

use std::path::PathBuf;

use ostler::agents::Agent;
use ostler::engine::oneshot;
use ostler::engine::oneshot::instructions::InstructionsRunner;
use ostler::instructions::rule_patterns;
use serde_json::json;

use super::{fuzz, opencode_session};
use crate::agents::pretend;
use crate::support::test_env::TestEnv;

/// Writes the files, and calls `read` with one of them damaged at a time.
fn fuzz_files(env: &TestEnv, files: &[(PathBuf, String)], read: impl Fn()) {
    files.iter().for_each(|(path, text)| _ = env.write(path, text));
    fuzz(&Vec::from_iter(files.iter().map(|(_, text)| text)), |sample, text| {
        let (path, _) = files.iter().find(|(_, own)| own == sample).unwrap();
        env.write(path, text);
        read();
        env.write(path, sample);
    });
}

#[test]
fn opencode_reports_logs_and_models() {
    let env = TestEnv::new();
    let process = pretend(&env, "opencode", &env.folder("app"), &[]);
    let mut session = opencode_session(&env);
    session.finish("Done.").unwrap();
    session.log_start("r1").and_then(|()| session.log("r1", "asking id=per_1 permission=bash")).unwrap();
    let (limit, diff) =
        (json!({"context": 400_000, "input": 272_000, "output": 9}), "@@ -1 +1 @@\n-a b\n+c\n");
    let permission = |name, metadata| json!({"id": name, "sessionID": "ses_one", "since": 3, "permission": name, "metadata": metadata, "always": ["rm *"]});
    let questions = json!([{"question": "Which one?", "multiple": true, "options": [{"label": "This one"}]}]);
    let report = json!({
        "worktree": env.home, "limits": {"acme/large": limit},
        "sessions": {"ses_one": {"busy": true, "first": 1, "since": 2}},
        "requests": {
            "a": permission("bash", json!({"command": "rm -r build"})),
            "b": permission("edit", json!({"files": [{"filePath": "src/a.py", "patch": diff, "movePath": "src/b.py"}]})),
            "c": {"id": "c", "kind": "question", "sessionID": "ses_one", "questions": questions},
        },
    });
    let (log, models) =
        (session.home.join("log/opencode.log"), json!({"models": {"large": {"limit": limit}}}));
    let settings = json!({"provider": {"acme": models}, "compaction": {"reserved": 9, "auto": true}});
    let files = [
        (session.home.join(format!("ostler/{}-a.json", process.0.id())), report.to_string()),
        (log.clone(), env.read(log)),
        (".cache/opencode/models.json".into(), json!({"acme": models}).to_string()),
        (".config/opencode/opencode.jsonc".into(), format!("// Mine\n{settings}")),
    ];
    fuzz_files(&env, &files, || assert!(!env.snapshot().sessions.is_empty()));
    assert!(env.snapshot().decisions.iter().any(|card| card.summary.contains("rm -r build")));
}

#[test]
fn claude_workflows_and_teams() {
    let env = TestEnv::new();
    let mut session = env.claude("a");
    session.prompt("Go on.").unwrap();
    for (tool, result) in [
        ("Workflow", json!({"taskId": "w1", "runId": "wf_1", "workflowName": "mend it"})),
        ("Agent", json!({"status": "teammate_spawned", "teammate_id": "mate@team", "name": "mate"})),
    ] {
        let call = session.call(tool, json!({"name": "mate", "description": "Review it"})).unwrap();
        session.result(&call, "Launched.", result).unwrap();
    }
    let notice = json!({"type": "idle_notification", "result": "No findings."});
    let message = format!("<teammate-message teammate_id=\"mate\">\n{notice}\n</teammate-message>");
    session.append(json!({"type": "user", "message": {"content": message}})).unwrap();
    let step = |kind, id| json!({"type": kind, "key": id, "agentId": id, "label": "review it", "result": "No findings."});
    let journal = [step("started", "a1"), step("started", "a2"), step("result", "a1")];
    let folder = session.transcript.with_extension("").join("subagents/workflows/wf_1");
    let files = [
        (session.transcript.clone(), env.read(&session.transcript)),
        (folder.join("journal.jsonl"), String::from_iter(journal.map(|record| format!("{record}\n")))),
        (folder.join("agent-a1.meta.json"), json!({"agentType": "a reviewer"}).to_string()),
    ];
    fuzz_files(&env, &files, || assert_eq!(env.snapshot().sessions.len(), 1));
    assert!(!oneshot::report(env.config().engine, &session.transcript).unwrap().session.subagents.is_empty());
}

#[test]
fn settings_that_name_instruction_files() {
    let env = TestEnv::new();
    let folder = env.repository("app");
    opencode_session(&env);
    env.write(".codex/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ships it.\n---\n");
    env.write("src/app/docs/a.md", "- A rule.\n");
    let names = json!(["GEMINI.md", "docs/a.md"]);
    let files = [
        (
            ".gemini/settings.json",
            json!({"context": {"fileName": names}, "skills": {"disabled": ["a b"]}}).to_string(),
        ),
        (".gemini/trustedFolders.json", json!({folder.to_str().unwrap(): "TRUST_PARENT"}).to_string()),
        (".gemini/projects.json", json!({"projects": {folder.to_str().unwrap(): "app"}}).to_string()),
        (".gemini/extensions/a/gemini-extension.json", json!({"contextFileName": names}).to_string()),
        ("src/app/GEMINI.md", "# Rules\n\nSee @./docs/a.md and `@b.md`.\n\n```\n@c.md\n```\n".to_owned()),
        (
            "src/app/opencode.json",
            json!({"instructions": ["docs/*.{md,txt}", "docs/**/[a-c].md"]}).to_string(),
        ),
        (".codex/skills/ship/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n".to_owned()),
        (
            ".codex/config.toml",
            "project_doc_max_bytes = 90\n[[skills.config]]\npath = \"a\"\nenabled = false\n".to_owned(),
        ),
        (
            ".claude/settings.json",
            json!({"claudeMdExcludes": ["**/docs/*.md"], "autoMemoryDirectory": "~/a"}).to_string(),
        ),
        (".claude/rules/a.md", "---\npaths: ['docs/**/*.{md,txt}']\n---\n\n- A rule.\n".to_owned()),
    ];
    let stacks = || {
        let runner = InstructionsRunner::open(env.config().engine);
        Agent::ALL.map(|agent| runner.stack(agent, &folder).unwrap())
    };
    fuzz_files(&env, &files.map(|(path, text)| (path.into(), text)), || _ = stacks());
    let lists_it =
        stacks().map(|stack| stack.files.iter().any(|file| file.source.path.ends_with("docs/a.md")));
    assert_eq!(lists_it.into_iter().filter(|is_listed| *is_listed).count(), 2);
}

#[test]
fn a_pattern_that_is_too_large_to_compile_matches_nothing() {
    let env = TestEnv::new();
    let (folder, pattern) = (env.repository("app"), "?".repeat(400_000));
    opencode_session(&env);
    env.write("src/app/a.md", "- A rule.\n");
    env.write("src/app/opencode.json", json!({"instructions": [pattern]}).to_string());
    let stack = InstructionsRunner::open(env.config().engine).stack(Agent::OpenCode, &folder).unwrap();
    assert_eq!((stack.files.len(), rule_patterns::count_matches(&[pattern], &["a.md".into()])), (0, 0));
}
