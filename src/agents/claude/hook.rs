//! Parses the payloads that Claude Code sends to hooks, and tracks what happens to a hook's request afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::registry::RegistryEntry;
use super::settings::{self, Settings};
use super::similarity::{CallSubject, Similarity};
use super::tools::Decider;
use crate::agents::fold::Fold;
use crate::agents::json::{Json, Object};
use crate::agents::{is_plain_id, meter};
use crate::domain::session::context::{Context, Usage};
use crate::domain::session::identity::{Agent, Host, stored_name};
use crate::domain::session::state::Reported;
use crate::system::files::{self, Cached, MB, Stamp};
use crate::system::process;
use crate::system::tail::{Piece, Tail};
use crate::text::powershell;

/// How many bytes at the end of the transcript are searched for an open call, in addition to the call's own size.
const LOOKBACK_BYTES: u64 = 4 * MB;

/// Separates two messages in one hook's output. User text never contains this control character.
pub const SEPARATOR: &str = "\n\u{1e}\n";

/// A record that contains none of these strings cannot submit, decide or end a plan.
pub const PLAN_MARKERS: [&str; 9] = [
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

pub struct Payload<'a> {
    fields: Object<'a>,
    length: u64,
}

pub enum HookEvent {
    SessionStart {
        follows_compaction: bool,
    },
    Request,
    CallBegins(HookCall),
    CallEnded {
        call: String,
    },
    /// A batch of calls ended. Unlike `CallEnded`, this comes after the results are sent to the transcript.
    BatchEnded(Vec<HookCall>),
    SubagentStarts,
}

pub struct HookCall {
    pub id: String,
    pub tool: Tool,
}

pub enum Tool {
    Shell(String),
    /// A script from a tool other than Bash, in POSIX syntax. It is used to deny a call, never to allow one.
    OtherShell(String),
    Edit(PathBuf),
    PullRequest,
    PlanDialog,
    Other,
}

impl HookCall {
    fn of(fields: &Object<'_>) -> Option<Self> {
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
        Some(Self { id: fields.string("tool_use_id")?, tool })
    }
}

/// A hook's decision on a call before it runs. It applies in every permission mode.
pub enum HookVerdict {
    Allow,
    Ask(String),
    Deny(String),
}

/// How a call ended, according to the transcript.
pub struct Ended {
    pub has_failed: bool,
    pub was_by_user: bool,
    /// The text and file of the plan with which the call left plan mode.
    pub plan: Option<(String, Option<PathBuf>)>,
}

/// What a hook learns about the calling agent from environment variables.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub pid: Option<u32>,
    /// The folder in which the session started.
    pub project: Option<PathBuf>,
    pub is_headless: bool,
    pub runs_subagents_in_foreground: bool,
}

impl Caller {
    pub fn of(variable: impl Fn(&str) -> Option<String>) -> Self {
        Self {
            pid: variable("CLAUDE_PID").and_then(|pid| pid.parse().ok()),
            project: variable("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            is_headless: variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry != "cli"),
            runs_subagents_in_foreground: variable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS")
                .is_some_and(|set| set == "1" || set == "true"),
        }
    }
}

impl<'a> Payload<'a> {
    pub fn parse(text: &'a str) -> Option<(Self, HookEvent)> {
        let fields = Object::parse(text).ok()?;
        let occasion = match &*fields.str("hook_event_name") {
            "SessionStart" => {
                HookEvent::SessionStart { follows_compaction: fields.str("source") == "compact" }
            }
            "PermissionRequest" => HookEvent::Request,
            "PostToolUse" | "PostToolUseFailure" => {
                HookEvent::CallEnded { call: fields.string("tool_use_id")? }
            }
            "PreToolUse" => HookEvent::CallBegins(HookCall::of(&fields)?),
            "PostToolBatch" => HookEvent::BatchEnded(
                fields.get("tool_calls").items().filter_map(|call| HookCall::of(&call.object())).collect(),
            ),
            "SubagentStart" => HookEvent::SubagentStarts,
            _ => return None,
        };
        Some((Self { fields, length: text.len() as u64 }, occasion))
    }

    pub fn session(&self) -> String {
        stored_name(Agent::Claude, &self.fields.str("session_id"))
    }

    pub fn cwd(&self) -> PathBuf {
        PathBuf::from(&*self.fields.str("cwd"))
    }

    pub fn transcript(&self) -> PathBuf {
        PathBuf::from(&*self.fields.str("transcript_path"))
    }

    pub fn id(&self) -> String {
        self.fields.str("session_id").into_owned()
    }

    /// Measures context use from the end of the transcript and the window size in the payload.
    pub fn context(&self, caller: &Caller, windows: &BTreeMap<String, u64>) -> Option<Context> {
        let path = self.transcript();
        let mut fold = Fold::new(
            Agent::Claude,
            Tail::from_line_after(&path, Stamp::of(&path)?.len.saturating_sub(MB + 2 * self.length)),
        );
        fold.read(u64::MAX).ok()?;
        let usage = Usage {
            stated_window: self.fields.object("context_window").get("context_window_size").count(),
            ..fold.transcript.usage
        };
        let launch = caller.pid.map(|pid| process::launch(pid, &settings::VARIABLES)).unwrap_or_default();
        let limits = Settings::default().limits(
            path.ancestors().nth(3)?,
            Some(caller.project.as_ref().unwrap_or(&self.cwd())),
            &launch,
            &mut Vec::new(),
        );
        Some(meter(Agent::Claude, &usage, &limits, windows))
    }

    pub fn is_from_subagent(&self) -> bool {
        self.fields.get("agent_id").exists()
    }

    pub fn with_verdict(&self, verdict: HookVerdict) -> String {
        let (decision, reason) = match verdict {
            HookVerdict::Allow => ("allow", "It only prints.".to_owned()),
            HookVerdict::Ask(reason) => ("ask", reason),
            HookVerdict::Deny(reason) => ("deny", reason),
        };
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}}).to_string()
    }

    /// How `call` ended. `None` until its result is in the transcript.
    pub fn ending_of(&self, call: &str) -> Option<Ended> {
        let path = self.transcript();
        let (start, mut found) =
            (Stamp::of(&path)?.len.saturating_sub(LOOKBACK_BYTES + 4 * self.length), None);
        let visit = |piece: Piece<'_>| {
            let Piece::Line { bytes, .. } = piece else { return };
            let record =
                Object::of(str::from_utf8(bytes).ok().filter(|line| line.contains(call)).unwrap_or_default());
            let mut blocks = record.object("message").get("content").items().map(Json::object);
            if let Some(block) =
                blocks.find(|block| record.str("type") == "user" && block.str("tool_use_id") == call)
            {
                let result = record.object("toolUseResult");
                found = Some(Ended {
                    has_failed: block.get("is_error").is_true(),
                    was_by_user: Decider::of(&record) == Decider::User,
                    plan: result
                        .string("plan")
                        .map(|plan| (plan, result.string("filePath").map(PathBuf::from))),
                });
            }
        };
        Tail::from_line_after(&path, start).read(u64::MAX, visit).ok()?;
        found
    }

    /// The hook output that adds `text` to the model's context.
    pub fn with_context(&self, text: &str) -> String {
        json!({"hookSpecificOutput": {"hookEventName": self.fields.str("hook_event_name"), "additionalContext": text}}).to_string()
    }
}

/// The id and type of the subagent that made a request.
pub fn asker(payload: &Object<'_>) -> Option<(String, String)> {
    Some((payload.string("agent_id").filter(|id| is_plain_id(id))?, payload.str("agent_type").into_owned()))
}

/// Watches the registry and the transcript for the outcome of one request. Claude Code does not notify the hook.
pub struct CallWatcher {
    /// Whether the dialog stays hidden while the hook waits, as it does for a background subagent.
    pub hides_dialog: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DialogState {
    Up,
    Down,
    /// The agent has exited, or has switched to another session.
    Gone,
}

impl CallWatcher {
    /// Starts watching. Returns `None` if the session is headless or not registered, so no user could be asked.
    pub fn start_watching(payload: &Payload<'_>, caller: &Caller) -> Option<Self> {
        let fields = &payload.fields;
        let main = PathBuf::from(fields.string("transcript_path").filter(|_| !caller.is_headless)?);
        let registered = |path: PathBuf| {
            let entry = (path.extension()? == "json").then(|| read_entry(&path))??;
            (entry.session == fields.str("session_id")
                && caller.pid.is_none_or(|pid| pid == entry.pid)
                && is_alive(&entry))
            .then_some((path, entry))
        };
        let (registry, first) =
            files::list(&main.ancestors().nth(3)?.join("sessions")).ok()?.into_iter().find_map(registered)?;
        let subagent =
            asker(fields).map(|(id, _)| main.with_extension("").join(format!("subagents/agent-{id}.jsonl")));
        let path = subagent.as_ref().unwrap_or(&main);
        let start =
            Stamp::of(path).map_or(0, |stamp| stamp.len).saturating_sub(LOOKBACK_BYTES + 2 * payload.length);
        (first.host != Host::Headless).then(|| Self {
            hides_dialog: subagent.is_some() && !caller.runs_subagents_in_foreground,
            registry,
            entry: Cached::default(),
            first,
            transcript: Tail::from_line_after(path, start),
            tool: fields.str("tool_name").into_owned(),
            subject: CallSubject::of(&fields.str("tool_name"), fields.get("tool_input")),
            open: Vec::new(),
            nearest: Similarity::Different,
        })
    }

    pub fn agent(&self) -> u32 {
        self.first.pid
    }

    pub fn dialog(&mut self) -> DialogState {
        match self.entry.get(&self.registry, read_entry) {
            _ if !is_alive(&self.first) => DialogState::Gone,
            Some(entry) if entry.session != self.first.session => DialogState::Gone,
            Some(RegistryEntry { reported: Reported::Waiting(_), .. }) => DialogState::Up,
            _ => DialogState::Down,
        }
    }

    /// The open calls that match the request, closest first, and the closest open call that does not match.
    pub fn calls(&mut self) -> (Vec<String>, Option<String>) {
        let Self { transcript, tool, subject: own, open, nearest, .. } = self;
        // If the transcript does not exist yet, the next poll tries again.
        let _ = transcript.read(u64::MAX, |piece| {
            let Piece::Line { bytes, .. } = piece else { return };
            let record = Object::of(str::from_utf8(bytes).unwrap_or_default());
            for block in record.object("message").get("content").items().map(Json::object) {
                match &*block.str("type") {
                    "tool_use" if block.str("name") == *tool => open.push((
                        block.str("id").into_owned(),
                        CallSubject::of(tool, block.get("input")).closeness(own),
                    )),
                    "tool_result" => open.retain(|(call, _)| *call != block.str("tool_use_id")),
                    _ => {}
                }
            }
        });
        open.sort_by_key(|(_, closeness)| *closeness);
        let (mut alike, others) =
            open.split_at(open.partition_point(|(_, closeness)| *closeness < Similarity::Altered));
        match alike.first() {
            Some((_, closeness)) if closeness <= nearest => *nearest = *closeness,
            _ => alike = &[],
        }
        (alike.iter().map(|(call, _)| call.clone()).collect(), others.first().map(|(call, _)| call.clone()))
    }
}

/// Tries three times, because the registry file is rewritten in place, which takes microseconds.
fn read_entry(path: &Path) -> Option<RegistryEntry> {
    (0..3).find_map(|_| RegistryEntry::parse(&files::read_text(path).ok()?).ok())
}

fn is_alive(entry: &RegistryEntry) -> bool {
    process::running(entry.pid).is_some_and(|running| entry.belongs_to(&running))
}
