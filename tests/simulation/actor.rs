//! A fake agent for the simulation. Its requests go through the real hook code.

use std::io::Result;
use std::path::PathBuf;

use chrono::{TimeDelta, Utc};
use ostler::agents::hook::Caller;
use ostler::agents::{claude, codex};
use ostler::domain::Time;
use ostler::hook::{Paths, PermissionWait, WaitStep, respond};
use ostler::store::Folder;
use ostler::system::clock;
use serde_json::{Value, json};

use super::agent_actions::{AGENT_ACTIONS, WHILE_WAITING};
use crate::support::test_env::TestEnv;
use crate::typing::model::type_into_prompt;

pub const ACTORS: usize = 5;
/// The actors from this one on work on the host.
pub const FIRST_ON_HOST: usize = 3;

pub struct Question {
    pub call: String,
    /// A word that occurs in this request and no other. The same holds for every word that starts with it.
    pub token: String,
    fields: Value,
    permission_wait: Option<PermissionWait>,
}

/// The true state of the session's tests, as far as the simulation can be sure of it.
#[derive(Debug, Default)]
pub struct TestFacts {
    /// A test run has passed on the current files.
    pub has_passed: bool,
    /// The whole suite failed on the conversation's current branch, and has not passed since.
    pub has_failed: bool,
    /// The agent's last action was to claim that the tests pass.
    pub is_claimed: bool,
}

pub struct Actor {
    pub session: claude::fake::FakeSession,
    pub question: Option<Question>,
    /// The time since which the agent's files have been intact and have shown that it waits.
    pub blocked_since: Option<Time>,
    pub is_dead: bool,
    /// What the hooks printed after the agent's tool calls.
    pub hook_outputs: Vec<String>,
    pub codex: Option<codex::fake::FakeSession>,
    /// The tokens of each turn on the current branch. `left` has those of branches that the files show as abandoned.
    pub branch: Vec<Vec<String>>,
    pub left: Vec<String>,
    /// The tokens of the turns that were rewound, until the next prompt.
    rewound: Option<Vec<String>>,
    pub is_at_dialog: bool,
    pub tests: TestFacts,
    /// Selects the contents and key bindings of the agent's input box.
    pub prompt_seed: Option<u64>,
    pub folder: PathBuf,
    paths: Paths,
    pub serial: usize,
}

impl Actor {
    pub fn start(env: &TestEnv, number: usize, life: usize, ahead: TimeDelta) -> Self {
        let folder = env.folder(&format!("app{number}"));
        let mut session = env.claude_in(&folder, &format!("s{number}x{life}"));
        session.ago = -ahead;
        session.prompt("Begin.").unwrap();
        let paths = Paths { state: Folder(env.home.join(".local/state/ostler")), config: None };
        Self {
            session,
            question: None,
            blocked_since: None,
            is_dead: false,
            hook_outputs: Vec::new(),
            codex: None,
            branch: vec![Vec::new()],
            left: Vec::new(),
            rewound: None,
            is_at_dialog: false,
            tests: TestFacts::default(),
            prompt_seed: None,
            folder,
            paths,
            serial: life * 1000,
        }
    }

    pub fn now(&self) -> Time {
        clock::now() - self.session.ago
    }

    pub fn perform(&mut self, name: &str) {
        let at = AGENT_ACTIONS.iter().position(|(own, _)| *own == name).unwrap();
        self.serial += 1;
        self.tests.is_claimed = false;
        if self.question.is_none() && at >= WHILE_WAITING {
            self.close_dialog().unwrap();
            // After a rewind, the agent does nothing until it is prompted.
            self.rewound.is_some().then(|| self.prompt("default", "Do it differently.").unwrap());
        }
        if self.question.is_none() || at < WHILE_WAITING {
            AGENT_ACTIONS[at].1(self).unwrap();
        }
    }

    /// Returns whether the message can be typed in, given what the user has left in the input box.
    pub fn accepts_message(&mut self, text: &str) -> bool {
        self.prompt_seed.take().is_none_or(|seed| type_into_prompt(seed, text))
    }

    pub fn is_unblocked(&self) -> bool {
        !self.is_dead && !self.is_at_dialog && self.question.is_none()
    }

    pub fn reports_busy(&self) -> bool {
        std::fs::read_to_string(&self.session.registry_path).is_ok_and(|entry| entry.contains("\"busy\""))
    }

    fn close_dialog(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_at_dialog) {
            self.blocked_since = None;
            self.session.status("idle")?;
        }
        Ok(())
    }

    pub fn prompt(&mut self, mode: &str, text: &str) -> Result<()> {
        self.close_dialog()?;
        self.left.extend(self.rewound.take().into_iter().flatten());
        self.branch.push(Vec::new());
        self.session.prompt_in(mode, text)
    }

    pub fn rewind(&mut self, prompts: usize) -> Result<()> {
        let prompts = prompts.min(self.branch.len());
        self.session.rewind(prompts);
        self.tests.has_failed = false;
        self.rewound = Some(self.branch.split_off(self.branch.len() - prompts).concat());
        self.session.status("idle")
    }

    /// Records a test run by the real clock, as files are. It is backdated, as file times can lag by a kernel tick.
    pub fn test(&mut self, command: &str, output: &str) -> Result<()> {
        let backdated = Utc::now() - TimeDelta::milliseconds(11);
        let ago = std::mem::replace(&mut self.session.ago, clock::now() - backdated);
        self.session.shell(command, output)?;
        self.session.ago = ago;
        Ok(())
    }

    fn new_token(&mut self) -> String {
        let token = format!("tk{}n{}t", self.session.id().trim_end_matches('f'), self.serial);
        self.branch.last_mut().into_iter().for_each(|turn| turn.push(token.clone()));
        token
    }

    pub fn ask_in_prose(&mut self, message: fn(&str) -> String) -> Result<()> {
        let token = self.new_token();
        self.session.finish(&message(&token))
    }

    fn tell_hook(&mut self, event: &str, fields: Value) -> Option<String> {
        respond(&self.paths, &self.session.hook_payload(event, fields).to_string(), &Caller::default())
    }

    pub fn ask(&mut self, tool: &str, input: fn(&str) -> Value) -> Result<()> {
        let token = self.new_token();
        let (call, payload) = self.session.ask(tool, input(&token))?;
        let fields = json!({"tool_name": tool, "tool_input": input(&token), "tool_use_id": call});
        self.tell_hook("PreToolUse", fields.clone());
        let permission_wait =
            PermissionWait::begin(&self.paths.state, &payload.to_string(), &Caller::default(), self.now());
        (self.question, self.blocked_since) =
            (Some(Question { call, token, fields, permission_wait }), Some(self.now()));
        Ok(())
    }

    fn finish_call(&mut self, question: &Question) -> Result<()> {
        self.blocked_since = None;
        self.session.status("busy")?;
        let after_call = self.tell_hook("PostToolUse", question.fields.clone());
        let after_batch = self.tell_hook("PostToolBatch", json!({"tool_calls": [question.fields]}));
        self.hook_outputs.extend(after_call.into_iter().chain(after_batch.clone()));
        after_batch.map_or(Ok(()), |printed| self.session.record_hook_context(&printed))
    }

    pub fn answered_in_terminal(&mut self, decision: &str) -> Result<()> {
        let Some(mut question) = self.question.take() else { return Ok(()) };
        let block = json!({"type": "tool_result", "tool_use_id": question.call, "content": "", "is_error": decision == "reject"});
        let data = json!({"plan": question.fields["tool_input"]["plan"]});
        self.session.append(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": data, "permissionDecision": {"decision": decision, "source": "user_temporary"}}))?;
        self.finish_call(&question)?;
        question
            .permission_wait
            .iter_mut()
            .for_each(|permission_wait| drop(permission_wait.poll(self.now() + TimeDelta::days(99))));
        Ok(())
    }

    pub fn die(&mut self) -> Result<()> {
        (self.is_dead, self.blocked_since, self.codex) = (true, None, None);
        self.session.run_as(u32::MAX >> 2)?;
        self.question
            .take()
            .and_then(|question| question.permission_wait)
            .iter_mut()
            .for_each(|permission_wait| drop(permission_wait.poll(self.now() + TimeDelta::days(99))));
        Ok(())
    }

    /// Polls the hook and applies its reply, if there is one. Returns the call, its token and the reply.
    pub fn poll_hook(&mut self) -> Option<(String, String, String)> {
        let now = self.now();
        let WaitStep::Exit(reply) = self.question.as_mut()?.permission_wait.as_mut()?.poll(now) else {
            return None;
        };
        self.question.as_mut()?.permission_wait = None;
        let (reply, question) = (reply?, self.question.take()?);
        match question.fields["tool_input"].get("plan").filter(|_| reply.contains("\"allow\"")) {
            Some(plan) => self.session.result(&question.call, "Approved.", json!({"plan": plan})).unwrap(),
            None => drop(self.session.apply_hook_output(&question.call, &reply).unwrap()),
        }
        self.finish_call(&question).unwrap();
        Some((question.call, question.token, reply))
    }

    pub fn write_misc_records(&mut self) -> Result<()> {
        let typed = |text: &str| json!({"type": "user", "message": {"content": text}});
        let footer = format!(
            "If you need specific details from before exiting plan mode, read the transcript at: {}.none",
            self.session.transcript.display()
        );
        let records = [
            json!({"type": "custom-title", "customTitle": "A title", "gitBranch": format!("b{}", self.serial)}),
            json!({"type": "queue-operation", "operation": "enqueue", "content": "Later"}),
            typed("<command-name>/reload-plugins</command-name>"),
            typed("<command-name>/clear</command-name>"),
            typed("/review"),
            typed(&format!("Implement the following plan:\n\n# Carried\n\n{footer}")),
            json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "own", "name": "ExitPlanMode", "input": {"plan": "# Own", "planFilePath": self.folder.join("own.md")}}]}}),
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "own"}]}, "permissionDecision": {"source": "hook"}}),
            json!({"type": "user", "isMeta": true, "message": {"content": "A skill's text."}}),
        ];
        records.into_iter().try_for_each(|record| self.session.append(record))?;
        let todos = json!({"newTodos": [{"content": "A task", "status": "in_progress"}]});
        let patch = json!({"filePath": "/tmp/scratch.rs", "structuredPatch": [{"lines": ["+a"]}]});
        for (tool, result) in [("TodoWrite", todos), ("Edit", patch)] {
            let call = self.session.call(tool, json!({"file_path": "/dev/null"}))?;
            self.session.result(&call, "Done.", result)?;
        }
        self.session.shell("git commit -m One", "[main 1a2b3c4] One")
    }

    pub fn with_codex(&mut self) -> Result<()> {
        let number =
            (self.session.id().bytes().map(usize::from).sum::<usize>() * 100_000 + self.serial) as u32;
        let mut codex = self.codex.take().map_or_else(
            || codex::fake::FakeSession::start(&self.folder.join("../../.codex"), &self.folder, number),
            Ok,
        )?;
        codex.ago = self.session.ago;
        match self.serial % 4 {
            0 => codex.rewind(1)?,
            1 => codex = codex.fork(number + 50_000)?,
            _ => {}
        }
        codex.prompt(&format!(
            "Read the approved plan at {}/PLAN.md and implement it.",
            self.folder.display()
        ))?;
        codex.append("turn_context", json!({"sandbox_policy": {"type": "workspace-write"}}))?;
        codex.item(json!({"type": "CommandExecution", "command": ["ls"], "exit_code": 0}))?;
        codex.count(50_000, &[(300, 70.0, TimeDelta::hours(4))])?;
        match self.serial % 3 {
            0 => {
                drop(codex.call(
                    "exec_command",
                    &json!({"cmd": "make", "sandbox_permissions": "require_escalated"}),
                )?)
            }
            1 => codex
                .item(json!({"type": "Plan", "text": "# Codex's plan"}))
                .and_then(|()| codex.finish("Here."))?,
            _ => {
                codex.item(json!({"type": "AgentMessage", "id": "q", "content": [], "questions": [{"question": "Which?"}]}))?;
                let reply = json!([{"questionItemId": json!(["", "q", 0]).to_string(), "answer": "That"}]);
                codex.prompt(&format!(
                    "<send_user_message_question_reply>{reply}</send_user_message_question_reply>"
                ))?;
            }
        }
        self.codex = Some(codex);
        Ok(())
    }
}
