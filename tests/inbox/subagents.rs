//! Tests of workflows and teammates, whose work their session's own transcript does not record.

use std::fs::File;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use ostler::agents::claude::fake::FakeSession;
use ostler::domain::review::verdict::Verdict;
use ostler::system::clock;
use serde_json::{Value, json};

use crate::support::dashboard::TestDashboard;
use crate::support::hook::Hook;
use crate::support::test_env::{TestEnv, append, assert_json_includes};
use crate::support::{assert_has, assert_lacks};

const FINDINGS: &str = "Verdict: changes requested\n\n1. The limit is off by one.";

fn ago(seconds: i64) -> TimeDelta {
    TimeDelta::seconds(seconds)
}

/// Writes a file of the session's subagents, dated as the session's next record would be.
fn write_dated(env: &TestEnv, session: &FakeSession, path: &Path, text: String) {
    File::open(env.write(path, text)).unwrap().set_modified((clock::now() - session.ago).into()).unwrap();
}

fn is_clean_review_outdated(env: &TestEnv) -> bool {
    let review = env.snapshot().sessions.remove(0).progress.unwrap().reviews.remove(0);
    assert_eq!(review.verdict, Verdict::Clean);
    review.is_outdated
}

fn start_workflow(env: &TestEnv) -> (FakeSession, PathBuf) {
    let mut session = env.claude("a");
    session.ago = ago(100);
    session.prompt("Go").unwrap();
    let call = session.call("Workflow", json!({"script": "…"})).unwrap();
    session
        .result(&call, "Launched.", json!({"taskId": "w1", "runId": "wf_1", "workflowName": "mend"}))
        .unwrap();
    let journal =
        env.write(session.transcript.with_extension("").join("subagents/workflows/wf_1/journal.jsonl"), "");
    (session, journal)
}

fn start_agent(env: &TestEnv, session: &FakeSession, journal: &Path, id: &str, label: &str) -> FakeSession {
    append(journal, format!("{}\n", json!({"type": "started", "key": id, "agentId": id, "label": label})));
    write_dated(env, session, &journal.with_file_name(format!("agent-{id}.meta.json")), "{}".to_owned());
    session.writing_to(journal.with_file_name(format!("agent-{id}.jsonl")))
}

fn end_agent(env: &TestEnv, agent: &mut FakeSession, journal: &Path, id: &str, result: &str) {
    agent.say(result).unwrap();
    write_dated(env, agent, &agent.transcript, env.read(&agent.transcript));
    append(journal, format!("{}\n", json!({"type": "result", "key": id, "agentId": id, "result": result})));
}

#[test]
fn a_workflows_request_is_answered_with_no_dashboard() {
    let env = TestEnv::new();
    let (mut session, journal) = start_workflow(&env);
    let mut agent = start_agent(&env, &session, &journal, "a1", "build it");
    agent.edit("a.rs").unwrap();
    agent.call("Bash", json!({"command": "make"})).unwrap();
    session.wait_for("permission prompt").unwrap();
    let mut payload = session.payload("Bash", json!({"command": "make"}));
    payload["agent_id"] = json!("a1");
    let _hook = Hook::waiting(&env, &payload);
    let wanted = json!([{"summary": "make", "subagent": "build it", "answerable": true}]);
    assert_json_includes(&env.json(&["inbox"])["decisions"], wanted);
    assert_json_includes(&env.only(), json!({"subagents": ["build it"], "phase": "implementing"}));

    session.notify("w1", "Stopped early.").unwrap();
    assert_json_includes(&env.only(), json!({"subagents": [], "phase": "implementing"}));
    assert_eq!(env.json(&["history"])["sessions"], json!([]));
}

#[test]
fn a_workflows_review_is_placed_in_time_among_the_sessions_own_edits() {
    for (edited, is_outdated) in [(90, false), (60, true)] {
        let env = TestEnv::new();
        let (mut session, journal) = start_workflow(&env);
        session.ago = ago(80);
        let mut reviewer = start_agent(&env, &session, &journal, "a1", "review:bugs");
        reviewer.ago = ago(70);
        end_agent(&env, &mut reviewer, &journal, "a1", "No findings.");
        session.ago = ago(95);
        session.edit("a.rs").unwrap();
        session.ago = ago(edited);
        session.edit("b.rs").unwrap();
        session.ago = ago(50);
        session.notify("w1", "Done.").unwrap();
        assert_eq!(is_clean_review_outdated(&env), is_outdated);
    }
}

fn spawn(env: &TestEnv, lead: &mut FakeSession, task: &str, is_in_pane: bool) -> FakeSession {
    let call = lead.call("Agent", json!({"name": "mate", "description": task})).unwrap();
    let receipt =
        json!({"status": "teammate_spawned", "teammate_id": "mate@session-a", "agentId": "amate-1"});
    lead.result(&call, "Spawned successfully.", receipt).unwrap();
    let mut path = lead.transcript.with_file_name("mate.jsonl");
    if !is_in_pane {
        path = lead.transcript.with_extension("").join("subagents/agent-amate-1.jsonl");
        env.write(
            path.with_extension("meta.json"),
            json!({"name": "mate", "teamName": "session-a"}).to_string(),
        );
    }
    let mut mate = lead.writing_to(path);
    tell(&mut mate, "team-lead", task, json!({"teamName": "session-a", "agentName": "mate"}));
    mate.append(json!({"type": "ai-title", "aiTitle": "A teammate's task"})).unwrap();
    mate
}

fn tell(session: &mut FakeSession, from: &str, words: &str, mut record: Value) {
    let text =
        format!("<teammate-message teammate_id=\"{from}\" color=\"blue\">\n{words}\n</teammate-message>");
    (record["type"], record["message"]) = (json!("user"), json!({"content": text}));
    session.append(record).unwrap();
}

fn go_idle(lead: &mut FakeSession, mate: &mut FakeSession, words: &str) {
    mate.finish(words).unwrap();
    lead.ago = mate.ago - ago(1);
    tell(lead, "mate", &json!({"type": "idle_notification", "result": words}).to_string(), json!({}));
}

#[test]
fn a_teammates_report_is_all_that_it_said_and_none_of_it_is_the_users() {
    for is_in_pane in [false, true] {
        let env = TestEnv::new();
        let mut lead = env.claude("a");
        lead.ago = ago(100);
        lead.prompt("Go").unwrap();
        lead.edit("a.rs").unwrap();
        let mut mate = spawn(&env, &mut lead, "Review the change", is_in_pane);
        let running = json!({"subagents": ["Review the change"], "reviews": [{"verdict": "running"}]});
        assert_json_includes(&env.only(), running);

        tell(&mut lead, "mate", FINDINGS, json!({}));
        go_idle(&mut lead, &mut mate, "I have sent my notes.");
        lead.finish("Shall I mend it?").unwrap();
        lead.status("busy").unwrap();
        let asking = json!({"state": "idle", "needs_you": true, "reviews": [{"verdict": "findings"}]});
        assert_json_includes(&env.only(), asking);
        assert_lacks(&env.ok(&["show", "a"]), "teammate-message");
        assert_eq!(env.json(&["history"])["sessions"], json!([]));
    }
}

#[test]
fn a_teammates_later_edit_outdates_a_review_whether_it_is_followed_or_read_afterwards() {
    for is_in_pane in [false, true] {
        let env = TestEnv::new();
        let mut lead = env.claude("a");
        lead.ago = ago(100);
        lead.prompt("Go").unwrap();
        let mut dashboard = TestDashboard::open(&env, 120, 30);
        let mut mate = spawn(&env, &mut lead, "Build it", is_in_pane);
        mate.edit("a.rs").unwrap();
        go_idle(&mut lead, &mut mate, "Built.");
        lead.review("Review the change", "No findings.").unwrap();
        lead.finish("Reviewed.").unwrap();
        assert!(!is_clean_review_outdated(&env));
        assert_lacks(&dashboard.refresh().text(), "subagent: Build it");

        mate.ago = ago(50);
        tell(&mut mate, "other", "One more thing", json!({}));
        mate.edit("b.rs").unwrap();
        lead.status("busy").unwrap();
        assert_json_includes(&env.only(), json!({"subagents": ["Build it"]}));
        assert!(is_clean_review_outdated(&env));
        assert_has(&dashboard.refresh().text(), "subagent: Build it");

        go_idle(&mut lead, &mut mate, "Changed.");
        lead.finish("Done.").unwrap();
        assert_json_includes(&env.only(), json!({"subagents": []}));
        assert!(is_clean_review_outdated(&env));
    }
}

#[test]
fn a_teammate_that_is_stopped_by_name_no_longer_runs() {
    let env = TestEnv::new();
    let mut lead = env.claude("a");
    lead.prompt("Go").unwrap();
    spawn(&env, &mut lead, "Build it", true).edit("a.rs").unwrap();
    lead.run("TaskStop", json!({"task_id": "mate"}), "Stopped.").unwrap();
    assert_json_includes(&env.only(), json!({"subagents": [], "phase": "implementing"}));
}
