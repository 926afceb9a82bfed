//! The demo's main sessions, one in each project: what each has done so far, and what the busy ones do next.

use std::io::Result;
use std::path::PathBuf;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::DemoHome;
use super::replies::{self, OpenDialog, UserAnswer};
use super::scripted::Scripted;
use super::tool_calls::{Edit, ToolCalls, list_tasks};
use super::workflow_session::WorkflowSession;
use crate::agents::claude::fake::FakeSession;
use crate::agents::codex;
use crate::domain::handoff;
use crate::domain::identity::Agent;
use crate::domain::session::queue::DEMO_INTERRUPT;

const NOTE: &str = "# LLVM 22\n\nCode generation builds. Typed pointers are gone from all but `genopt.cc`.\n\n## Next\n\n1. Port the remaining passes.\n2. Run `make test-ci-core`.\n";

const UPGRADE_STEPS: [(&str, &str, &str); 4] = [
    ("Bash", "command", "make test-ci-core"),
    ("Read", "file_path", "src/codegen/gencall.c"),
    ("Grep", "pattern", "LLVMBuildLoad"),
    ("Edit", "file_path", "src/codegen/genopt.cc"),
];

const BACKPRESSURE: [Edit; 3] = [
    Edit(
        "lori/queue.py",
        "append(data)\n",
        "append(data)\n        self.size += len(data)\n\n    def is_full(self) -> bool:\n        return self.size >= self.limit\n",
    ),
    Edit(
        "lori/connection.py",
        "push(data)\n",
        "push(data)\n        if self.queue.is_full():\n            self.pause_reading(until=self.queue.limit // 2)\n",
    ),
    Edit(
        "tests/test_backpressure.py",
        "",
        "def test_a_full_queue_pauses_reading(pair):\n    pair.client.send(b\"x\" * pair.client.queue.limit)\n    assert not pair.client.is_reading\n",
    ),
];

const OPAQUE_POINTERS: [Edit; 2] = [
    Edit("src/codegen/gentype.c", "LLVMPointerType(to, 0)", "LLVMPointerTypeInContext(c->context, 0)"),
    Edit(
        "src/codegen/genexpr.c",
        "ptr)\n{\n  return LLVMBuildLoad(c->builder, ",
        "ptr, LLVMTypeRef type)\n{\n  return LLVMBuildLoad2(c->builder, type, ",
    ),
];

const CHECKSUMS: [Edit; 2] = [
    Edit(
        "src/lock.ts",
        "  version: string;\n",
        "  version: string;\n  /** Missing in version 1 files. */\n  sha256?: string;\n",
    ),
    Edit(
        "src/fetch.ts",
        "  return archive;",
        "  if (entry.sha256 && entry.sha256 !== digest(archive)) {\n    throw new Error(`${entry.name} does not match its checksum`);\n  }\n  return archive;",
    ),
];

pub struct DemoSessions {
    decoder: WorkflowSession,
    push: (FakeSession, OpenDialog),
    pub scripted: Vec<Box<dyn Scripted>>,
    upgrade: FakeSession,
    /// The id of the tool call that `upgrade` is running.
    upgrade_call: String,
    is_upgrade_stopped: bool,
    lock_file: codex::fake::FakeSession,
    has_asked_of_draft: bool,
    step_count: usize,
    state: PathBuf,
    mailboxes: PathBuf,
}

pub fn minutes(count: i64) -> TimeDelta {
    TimeDelta::minutes(count)
}

impl DemoSessions {
    pub fn start(home: &DemoHome) -> Result<Self> {
        let (upgrade, upgrade_call) = nearly_full(home)?;
        std::fs::create_dir(home.mailboxes())?;
        Ok(Self {
            decoder: WorkflowSession::start(home)?,
            push: push_awaits_permission(home)?,
            scripted: vec![Box::new(super::false_claim::start(home)?)],
            upgrade,
            upgrade_call,
            is_upgrade_stopped: false,
            lock_file: second_review(home)?,
            has_asked_of_draft: false,
            step_count: 0,
            state: home.0.state_folder(),
            mailboxes: home.mailboxes(),
        })
    }

    pub fn listen(&mut self) -> Result<()> {
        self.decoder.listen(&self.mailboxes)?;
        let (session, dialog) = &mut self.push;
        match (dialog.listen(session)?, std::mem::take(&mut self.has_asked_of_draft)) {
            (Some(UserAnswer::Yes), false) => {
                let options =
                    [("Draft", "Nobody is asked to review yet"), ("Ready", "The code owners are asked")];
                let options =
                    options.map(|(label, description)| json!({"label": label, "description": description}));
                let questions = json!({"questions": [{"question": "Pushed. How should the pull request open?", "options": options}]});
                *dialog = OpenDialog::begin(session, &self.state, "AskUserQuestion", questions, Value::Null)?;
                self.has_asked_of_draft = true;
            }
            (Some(UserAnswer::Yes), true) => {
                let url = "https://example.com/lori/pull/88";
                session.run("Bash", json!({"command": "gh pr create --fill"}), url)?;
                session.finish("The pull request is open.")?;
            }
            (Some(UserAnswer::No), _) => {
                session.finish("I have not pushed. The commits are on the local branch.")?
            }
            (None, has_asked) => self.has_asked_of_draft = has_asked,
        }
        self.read_messages()
    }

    fn read_messages(&mut self) -> Result<()> {
        self.scripted.iter_mut().try_for_each(|session| session.listen(&self.mailboxes))?;
        self.push.0.listen(&self.mailboxes)?;
        for text in replies::collect(&self.mailboxes, self.upgrade.id())? {
            self.is_upgrade_stopped = text == DEMO_INTERRUPT;
            if self.is_upgrade_stopped {
                super::scripted::interrupt(&mut self.upgrade)?;
                continue;
            }
            self.upgrade.prompt(&text)?;
            if text.starts_with(handoff::NOTICE) {
                self.upgrade.write(".ostler/handoff.md", NOTE)?;
                self.upgrade.shell("ostler checkpoint handoff .ostler/handoff.md", "")?;
            }
        }
        self.lock_file.listen(&self.mailboxes)
    }

    pub fn advance(&mut self) -> Result<()> {
        self.scripted.iter_mut().try_for_each(|session| session.advance())?;
        if !self.is_upgrade_stopped {
            let (tool, key, subject) = UPGRADE_STEPS[self.step_count % UPGRADE_STEPS.len()];
            self.upgrade.result(&self.upgrade_call, "Done.", Value::Null)?;
            self.upgrade.tokens += 700;
            if self.upgrade.tokens > 167_000 {
                self.upgrade.compact(Some(31_000))?;
            }
            self.upgrade_call = self.upgrade.call(tool, json!({key: subject}))?;
        }
        self.step_count += 1;
        match self.step_count {
            6 => {
                self.lock_file.finish_subagent("second", "No findings.")?;
                self.lock_file.say("The second review is clean. Opening the pull request.")?;
                self.lock_file.call("exec_command", &json!({"cmd": "gh pr create --fill"})).map(drop)
            }
            8 => {
                let printed = "https://example.com/corral/pull/212";
                let command = ["bash", "-lc", "gh pr create --fill"];
                self.lock_file.item(json!({"type": "CommandExecution", "command": command, "exit_code": 0, "aggregated_output": printed}))?;
                self.lock_file.finish("The pull request is open, after two rounds of review.")
            }
            _ => Ok(()),
        }
    }
}

pub fn claude_in(
    home: &DemoHome,
    repository: &str,
    branch: &str,
    id: &str,
    name: &str,
) -> Result<FakeSession> {
    FakeSession::start(&home.home(Agent::Claude), &home.repository(repository, branch)?, id, name)
}

/// Makes the session write a plan, have it reviewed and get it approved.
pub fn approved(session: &mut FakeSession, task: &str, plan: &str) -> Result<()> {
    session.prompt_in("plan", task)?;
    session.ago -= minutes(9);
    session.review("Review the plan", "Verdict: approve")?;
    let call = session.call("ExitPlanMode", json!({"plan": plan}))?;
    session.ago -= minutes(4);
    session.result(&call, "Approved.", json!({"plan": plan}))?;
    session.append(json!({"type": "permission-mode", "permissionMode": "acceptEdits"}))
}

fn push_awaits_permission(home: &DemoHome) -> Result<(FakeSession, OpenDialog)> {
    let mut session = claude_in(home, "lori", "backpressure", "9b1c77d0-demo", "fix backpressure")?;
    (session.ago, session.model) = (minutes(75), "claude-opus-5-6[1m]".to_owned());
    let plan =
        "# Pause reads under load\n\n1. Stop reading when the send queue is full.\n2. Resume at half.\n";
    approved(&mut session, "A slow peer makes the send queue grow without end. Fix it.", plan)?;
    session.ago = minutes(38);
    BACKPRESSURE.into_iter().try_for_each(|edit| session.edit_file(&home.project("lori"), edit))?;
    session.pass_tests("pytest", "=== 212 passed in 0.01s ===")?;
    session.ago = minutes(11);
    session.review("Review the diff", "No findings.")?;
    (session.ago, session.tokens) = (minutes(3), 231_000);
    session.say("The review is clean. I rebased onto `main`, so the branch needs a forced push.")?;
    let push = json!({"command": "git push --force-with-lease origin backpressure"});
    let rules = json!([{"toolName": "Bash", "ruleContent": "git push *"}]);
    let always =
        json!([{"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"}]);
    let dialog = OpenDialog::begin(&mut session, &home.0.state_folder(), "Bash", push, always)?;
    Ok((session, dialog))
}

fn nearly_full(home: &DemoHome) -> Result<(FakeSession, String)> {
    let mut session = claude_in(home, "ponyc", "llvm-22", "71f8c2ab-demo", "llvm upgrade")?;
    session.ago = minutes(150);
    let plan = "# Move to LLVM 22\n\n1. Update the submodule.\n2. Replace the typed pointer calls.\n3. Port the optimiser passes.\n";
    approved(&mut session, "Upgrade the compiler to LLVM 22.", plan)?;
    OPAQUE_POINTERS.into_iter().try_for_each(|edit| session.edit_file(&home.project("ponyc"), edit))?;
    let tasks = [
        "Update the submodule",
        "Replace the typed pointer calls",
        "Port the optimiser passes",
        "Run the full suite",
    ];
    list_tasks(&mut session, &tasks, 2)?;
    let read_on = |session: &mut FakeSession, steps: usize| {
        (0..steps).try_for_each(|step| {
            (session.ago, session.tokens) = (session.ago - minutes(3), session.tokens + 6_000);
            let (tool, key, subject) = UPGRADE_STEPS[step % 3];
            session.run(tool, json!({key: subject}), &"text\n".repeat(300 + step * step * 7 % 2_900))
        })
    };
    read_on(&mut session, 24)?;
    (session.ago, session.tokens) = (minutes(64), 168_000);
    session.compact(Some(29_000))?;
    read_on(&mut session, 20)?;
    (session.ago, session.tokens) = (minutes(2), 150_000);
    session.say("Code generation builds again. The optimiser passes are next.")?;
    session.ago = TimeDelta::zero();
    let call = session.call("Edit", json!({"file_path": "src/codegen/genopt.cc"}))?;
    Ok((session, call))
}

fn second_review(home: &DemoHome) -> Result<codex::fake::FakeSession> {
    let root = home.repository("corral", "lock-v2")?;
    let mut session = codex::fake::FakeSession::start(&home.home(Agent::Codex), &root, 1)?;
    session.name("lock file v2")?;
    session.ago = minutes(52);
    session.prompt_in("plan", "Record a checksum for each dependency in the lock file.")?;
    session.item(json!({"type": "Plan", "text": "# Checksums in the lock file\n\n1. Add a `sha256` field.\n2. Read version 1 files as before.\n"}))?;
    session.finish("Here is the plan.")?;
    session.ago = minutes(44);
    session.prompt("Implement the plan.")?;
    CHECKSUMS.into_iter().try_for_each(|edit| session.edit_file(&root, edit))?;
    session.ago = minutes(19);
    session.spawn("Review the lock file change", "first")?;
    session.finish_subagent("first", "I found 2 issues.")?;
    session.edit_file(&root, Edit("src/lock.ts", "FORMAT = 1", "FORMAT = 2"))?;
    session.ago = TimeDelta::zero();
    session.pass_tests("npx vitest run", " Test Files  9 passed (9)\n      Tests  64 passed (64)")?;
    session.say("Both findings are fixed. Asking a fresh reviewer.")?;
    session.spawn("Review the change again", "second")?;
    session.call("wait_agent", &json!({}))?;
    session.count(113_000, &[(300, 41.0, minutes(130)), (10_080, 88.0, TimeDelta::hours(52))])?;
    Ok(session)
}
