//! Parses the payloads that Claude Code sends to hooks, and tracks what happens to a hook's request afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde_json::json;

use super::call_matching::{CallSubject, Similarity};
use super::registry::{self, RegistryEntry};
use super::settings::{self, Settings};
use super::tools::Decider;
use super::{Claude, blocks, mcp_forms, plugin, requests, rewinds, subagent_files, teams};
use crate::agents::fold::Fold;
use crate::agents::hook::{
    CallWatcher, Caller, DialogState, Ended, Hook, HookCall, HookEvent, HookVerdict, Origin, Payload, Switch,
    SwitchCache, Tool,
};
use crate::agents::json::Object;
use crate::agents::{is_plain_id, meter};
use crate::domain::identity::{Agent, Host};
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::decision::Decision;
use crate::domain::inbox::request::Request;
use crate::domain::session::context::Context;
use crate::domain::session::state::Reported;
use crate::system::clock;
use crate::system::files::{Cached, MB};
use crate::system::process::{self, StartInfo};
use crate::system::tail::Tail;
use crate::text::powershell;

/// How many bytes at the end of the transcript are searched for an open call, in addition to the call's own size.
const LOOKBACK_BYTES: u64 = 4 * MB;

/// A record that contains none of these strings cannot submit, decide or end a plan.
const PLAN_MARKERS: [&str; 9] = [
    "PlanMode",
    "plan_mode",
    "\"plan\"",
    "checkpoint",
    "[ostler",
    "following plan",
    "/pull/",
    "merge_requests",
    "/clear",
];

struct Input<'a> {
    origin: Origin,
    fields: Object<'a>,
    text: &'a str,
}

impl Input<'_> {
    fn length(&self) -> u64 {
        self.text.len() as u64
    }

    fn is_form(&self) -> bool {
        self.fields.str("hook_event_name") == "Elicitation"
    }
}

impl Hook for Claude {
    fn caller(&self, variable: &dyn Fn(&str) -> Option<String>) -> Caller {
        let pid = variable("CLAUDE_PID").and_then(|pid| pid.parse().ok());
        let is_scripted = || pid.is_some_and(|pid| registry::is_scripted(&process::launch(pid, &[])));
        Caller {
            agent: Agent::Claude,
            pid,
            project: variable("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            is_headless: variable("CLAUDE_CODE_ENTRYPOINT")
                .is_some_and(|entry| entry != "cli" && (!registry::is_editor(&entry) || is_scripted())),
            runs_subagents_in_foreground: variable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS")
                .is_some_and(|set| set == "1" || set == "true"),
        }
    }

    fn parse<'a>(&self, text: &'a str) -> Option<(Box<dyn Payload + 'a>, HookEvent)> {
        let fields = Object::parse(text).ok()?;
        let event = match &*fields.str("hook_event_name") {
            "SessionStart" => {
                HookEvent::SessionStart { follows_compaction: fields.str("source") == "compact" }
            }
            "PermissionRequest" => HookEvent::Request,
            "PostToolUse" | "PostToolUseFailure" => {
                HookEvent::CallEnded { call: fields.string("tool_use_id")? }
            }
            "PreToolUse" => HookEvent::CallBegins(hook_call(&fields)?),
            "PostToolBatch" => HookEvent::BatchEnded(
                fields.get("tool_calls").items().filter_map(|call| hook_call(&call.object())).collect(),
            ),
            "Elicitation" => HookEvent::Form(mcp_forms::in_payload(&fields)),
            "ElicitationResult" => {
                HookEvent::FormClosed { server: fields.str("mcp_server_name").into_owned() }
            }
            "Stop" => HookEvent::TurnEnded,
            "SubagentStart" => HookEvent::SubagentStarts,
            _ => return None,
        };
        let origin = Origin {
            agent: Agent::Claude,
            id: fields.str("session_id").into_owned(),
            cwd: PathBuf::from(&*fields.str("cwd")),
            transcript: PathBuf::from(&*fields.str("transcript_path")),
            is_subagent: fields.get("agent_id").exists(),
        };
        Some((Box::new(Input { origin, fields, text }), event))
    }

    fn may_change_plan(&self, line: &[u8]) -> bool {
        rewinds::may_be_input(line)
            || PLAN_MARKERS.iter().any(|sign| memmem::find(line, sign.as_bytes()).is_some())
    }

    /// Claude Code passes the script to `eval` in single quotes.
    fn is_run_by(&self, script: &str, shell: &StartInfo) -> bool {
        let quoted = format!("eval '{}'", script.replace('\'', "'\"'\"'"));
        shell.arguments.iter().any(|argument| argument.contains(&quoted))
    }

    fn plugin_files(&self, words: &[&str]) -> Vec<(&'static str, String)> {
        plugin::files(words)
    }

    fn program_link(&self) -> &'static str {
        "bin/ostler"
    }

    fn upgraded_file(&self, folder: &Path) -> Option<(PathBuf, String)> {
        plugin::upgraded(folder)
    }

    fn reload_command(&self) -> &'static str {
        plugin::RELOAD
    }

    fn find_switch(
        &self,
        cache: &mut SwitchCache,
        home: &Path,
        system_root: &Path,
        project: Option<&Path>,
        pid: Option<u32>,
    ) -> Option<Switch> {
        plugin::switches::find(cache, home, system_root, project, pid)
    }
}

fn hook_call(fields: &Object<'_>) -> Option<HookCall> {
    let script = || fields.object("tool_input").str("command").into_owned();
    let tool = match &*fields.str("tool_name") {
        "Bash" => Tool::Shell(script()),
        "Monitor" => Tool::OtherShell(script()),
        "PowerShell" => Tool::OtherShell(powershell::as_posix(&script())),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            let input = fields.object("tool_input");
            Tool::Edit(input.string("file_path").or(input.string("notebook_path"))?.into())
        }
        name if name.ends_with("__create_pull_request") => Tool::PullRequest,
        "ExitPlanMode" => Tool::PlanDialog,
        _ => Tool::Other,
    };
    Some(HookCall { id: fields.string("tool_use_id")?, tool })
}

impl Payload for Input<'_> {
    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn context(&self, caller: &Caller, windows: &BTreeMap<String, u64>) -> Option<Context> {
        let path = &self.origin.transcript;
        let mut fold = Fold::new(Agent::Claude, Tail::of_end(path, MB + 2 * self.length()));
        fold.read(u64::MAX).ok()?;
        let launch = caller.pid.map(|pid| process::launch(pid, &settings::VARIABLES)).unwrap_or_default();
        let mut limits = Settings::default().limits(
            path.ancestors().nth(3)?,
            Some(caller.project.as_ref().unwrap_or(&self.origin.cwd)),
            &launch,
            &mut Vec::new(),
        );
        limits.model_window = self.window().map(|(_, tokens)| tokens).or(limits.model_window);
        Some(meter(Agent::Claude, &fold.transcript.usage, &limits, windows))
    }

    fn window(&self) -> Option<(String, u64)> {
        let tokens = self.fields.object("context_window").get("context_window_size").count();
        Some((self.fields.str("model").into_owned(), tokens.filter(|tokens| *tokens > 0)?))
    }

    fn in_lead(&self, caller: &Caller) -> Option<Box<dyn Payload + '_>> {
        let id = settings::flag(&process::launch(caller.pid?, &[]), "--parent-session-id")?.to_owned();
        let transcript = teams::lead_transcript(&self.origin.transcript, &id)?;
        let origin =
            Origin { id, transcript, cwd: self.origin.cwd.clone(), is_subagent: true, ..self.origin };
        Some(Box::new(Input { origin, fields: Object::of(self.text), text: self.text }))
    }

    fn request(&self) -> (Request, Option<(String, String)>) {
        match self.is_form() {
            true => (Request::McpForm(mcp_forms::in_payload(&self.fields)), asker(&self.fields)),
            false => (requests::in_payload(&self.fields), asker(&self.fields)),
        }
    }

    fn watch_call(&self, caller: &Caller) -> Option<Box<dyn CallWatcher>> {
        Some(Box::new(Watcher::start(self, caller)?))
    }

    fn with_answer(&self, asked: &Decision, answer: &Answer) -> Option<String> {
        if self.is_form() { mcp_forms::reply(answer) } else { requests::reply(&self.fields, asked, answer) }
    }

    fn with_verdict(&self, verdict: HookVerdict) -> String {
        let (decision, reason) = match verdict {
            HookVerdict::Allow => ("allow", "The command only prints.".to_owned()),
            HookVerdict::Ask(reason) => ("ask", reason),
            HookVerdict::Deny(reason) => ("deny", reason),
        };
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}}).to_string()
    }

    fn ending_of(&self, call: &str) -> Option<Ended> {
        let mut found = None;
        let visit = |line: &str| {
            let record = Object::of(if line.contains(call) { line } else { "" });
            if let Some(block) =
                blocks(&record).find(|block| record.str("type") == "user" && block.str("tool_use_id") == call)
            {
                let result = record.object("toolUseResult");
                let file = result.string("filePath").map(PathBuf::from);
                found = Some(Ended {
                    has_failed: block.get("is_error").is_true(),
                    was_by_user: Decider::of(&record) == Decider::User,
                    plan: result.string("plan").map(|plan| (plan, file)),
                });
            }
        };
        Tail::of_end(&self.origin.transcript, LOOKBACK_BYTES + 4 * self.length()).read_lines(visit).ok()?;
        found
    }

    fn with_context(&self, text: &str) -> String {
        json!({"hookSpecificOutput": {"hookEventName": self.fields.str("hook_event_name"), "additionalContext": text}}).to_string()
    }
}

/// The id and type of the subagent that made a request.
fn asker(payload: &Object<'_>) -> Option<(String, String)> {
    Some((payload.string("agent_id").filter(|id| is_plain_id(id))?, payload.str("agent_type").into_owned()))
}

/// Watches the registry and the transcript.
struct Watcher {
    hides_dialog: bool,
    /// An id that stands for the call, if the request is a form. One call can show several forms.
    form: Option<String>,
    registry: PathBuf,
    entry: Cached<Option<RegistryEntry>>,
    first: RegistryEntry,
    transcript: Tail,
    tool: String,
    subject: CallSubject,
    /// The open calls of the same tool, each with its similarity to the request.
    open: Vec<(String, Similarity)>,
    /// The closest match seen so far. When no call this similar is open, the request's own call has ended.
    nearest: Similarity,
}

impl Watcher {
    fn start(payload: &Input<'_>, caller: &Caller) -> Option<Self> {
        let fields = &payload.fields;
        let main = PathBuf::from(fields.string("transcript_path").filter(|_| !caller.is_headless)?);
        let (registry, first) = registry::entries(main.ancestors().nth(3)?).find(|(_, entry)| {
            entry.session == payload.origin.id
                && caller.pid.is_none_or(|pid| pid == entry.pid)
                && entry.is_running()
        })?;
        let subagent = asker(fields).map(|(id, _)| subagent_files::with_id(&main, &id));
        // A workflow runs its agents in its own foreground.
        let is_in_background = subagent.as_deref().is_some_and(|path| !subagent_files::is_in_workflow(path))
            && !caller.runs_subagents_in_foreground;
        let form = || format!("form-{}-{}", std::process::id(), clock::now().timestamp_millis());
        let path = subagent.as_ref().unwrap_or(&main);
        (first.host != Host::Headless).then(|| Self {
            hides_dialog: is_in_background || payload.is_form(),
            form: payload.is_form().then(form),
            registry,
            entry: Cached::default(),
            first,
            transcript: Tail::of_end(path, LOOKBACK_BYTES + 2 * payload.length()),
            tool: fields.str("tool_name").into_owned(),
            subject: CallSubject::of(&fields.str("tool_name"), fields.get("tool_input")),
            open: Vec::new(),
            nearest: Similarity::Different,
        })
    }
}

impl CallWatcher for Watcher {
    fn hides_dialog(&self) -> bool {
        self.hides_dialog
    }

    fn agent_pid(&self) -> u32 {
        self.first.pid
    }

    fn dialog(&mut self) -> DialogState {
        match self.entry.get(&self.registry, |path| registry::load(path).ok()) {
            _ if !self.first.is_running() => DialogState::Gone,
            Some(entry) if entry.session != self.first.session => DialogState::Gone,
            Some(RegistryEntry { reported: Reported::Waiting(_), .. }) => DialogState::Up,
            _ => DialogState::Down,
        }
    }

    fn calls(&mut self) -> (Vec<String>, Option<String>) {
        if let Some(form) = &self.form {
            return (vec![form.clone()], None);
        }
        let Self { transcript, tool, subject: own, open, nearest, .. } = self;
        // If the transcript does not exist yet, the next poll tries again.
        let _ = transcript.read_lines(|line| {
            for block in blocks(&Object::of(line)) {
                match &*block.str("type") {
                    "tool_use" if block.str("name") == *tool => open.push((
                        block.str("id").into_owned(),
                        CallSubject::of(tool, block.get("input")).similarity(own),
                    )),
                    "tool_result" => open.retain(|(call, _)| *call != block.str("tool_use_id")),
                    _ => {}
                }
            }
        });
        open.sort_by_key(|(_, similarity)| *similarity);
        let (mut alike, others) =
            open.split_at(open.partition_point(|(_, similarity)| *similarity < Similarity::Altered));
        match alike.first() {
            Some((_, similarity)) if similarity <= nearest => *nearest = *similarity,
            _ => alike = &[],
        }
        (alike.iter().map(|(call, _)| call.clone()).collect(), others.first().map(|(call, _)| call.clone()))
    }
}
