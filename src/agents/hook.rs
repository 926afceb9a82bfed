//! What ostler's hook needs from an agent that runs it, in types that are the same for every agent.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::fold::Fold;
use crate::domain::identity::{Agent, stored_name};
use crate::domain::inbox::answer::Answer;
use crate::domain::inbox::decision::Decision;
use crate::domain::inbox::request::{McpForm, Request};
use crate::domain::session::context::Context;
use crate::domain::session::quota::QuotaWindow;
use crate::system::files::Cached;
use crate::system::process::StartInfo;
use crate::system::tail::Tail;

/// Separates two messages in one hook's output. User text never contains this control character.
pub const SEPARATOR: &str = "\n\u{1e}\n";

pub trait Hook: Sync {
    fn caller(&self, variable: &dyn Fn(&str) -> Option<String>) -> Caller;

    /// Returns `None` for an event that ostler does not handle.
    fn parse<'a>(&self, text: &'a str) -> Option<(Box<dyn Payload + 'a>, HookEvent)>;

    /// Checks, without parsing, whether a line of a transcript could submit, decide, end or rewind a plan.
    fn may_change_plan(&self, line: &[u8]) -> bool;

    /// Whether `shell`, a child of the agent's process, runs `script`.
    fn is_run_by(&self, script: &str, shell: &StartInfo) -> bool;

    /// The plugin's files, as (path within its folder, text). `words` is the hook's command line.
    fn plugin_files(&self, words: &[&str]) -> Vec<(&'static str, String)>;

    /// A link at this path in the plugin's folder puts `ostler` on the PATH of the agent's commands.
    fn program_link(&self) -> &'static str;

    /// The path and new text of a file that an earlier version wrote in the plugin's folder. Edits are kept.
    fn upgraded_file(&self, folder: &Path) -> Option<(PathBuf, String)>;

    fn reload_command(&self) -> &'static str;

    /// Finds what turns the hook off for the session with `project` and `pid`, or without them, for all of `home`.
    fn find_switch(
        &self,
        cache: &mut SwitchCache,
        home: &Path,
        system_root: &Path,
        project: Option<&Path>,
        pid: Option<u32>,
    ) -> Option<Switch>;
}

/// The input of one run of the hook.
pub trait Payload {
    fn origin(&self) -> &Origin;

    /// Measures context use from the end of the transcript.
    fn context(&self, caller: &Caller, windows: &BTreeMap<String, u64>) -> Option<Context>;

    /// The model's id and the size of its context window, if the payload has them.
    fn window(&self) -> Option<(String, u64)>;

    /// For a teammate with a process and session of its own: this payload as if its lead's subagent had sent it.
    fn in_lead(&self, caller: &Caller) -> Option<Box<dyn Payload + '_>>;

    /// How `call` ended. `None` until its result is in the transcript.
    fn ending_of(&self, call: &str) -> Option<Ended>;

    /// The request of a [`HookEvent::Request`] or [`HookEvent::Form`], and the id and type of the subagent that made it.
    fn request(&self) -> (Request, Option<(String, String)>);

    /// Returns `None` if the session is headless or not registered, so no user could be asked.
    fn watch_call(&self, caller: &Caller) -> Option<Box<dyn CallWatcher>>;

    /// The hook's output for an answer to the request.
    fn with_answer(&self, asked: &Decision, answer: &Answer) -> Option<String>;

    fn with_verdict(&self, verdict: HookVerdict) -> String;

    /// The hook's output that adds `text` to the model's context.
    fn with_context(&self, text: &str) -> String;
}

/// The session that a payload comes from.
pub struct Origin {
    pub agent: Agent,
    pub id: String,
    pub cwd: PathBuf,
    pub transcript: PathBuf,
    pub is_subagent: bool,
}

impl Origin {
    /// The session's key in the store.
    pub fn session(&self) -> String {
        stored_name(self.agent, &self.id)
    }

    /// A fold of the transcript that has read nothing yet.
    pub fn fold(&self) -> Fold {
        Fold::new(self.agent, Tail::new(&self.transcript))
    }
}

pub enum HookEvent {
    SessionStart {
        follows_compaction: bool,
    },
    Request,
    /// An MCP server asks the user. The agent shows no dialog while the hook waits.
    Form(McpForm),
    FormClosed {
        server: String,
    },
    TurnEnded,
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
    pub agent: Agent,
    pub pid: Option<u32>,
    /// The folder in which the session started.
    pub project: Option<PathBuf>,
    pub is_headless: bool,
    pub runs_subagents_in_foreground: bool,
}

/// Watches for the outcome of one request, because the agent does not notify the hook.
pub trait CallWatcher: Send {
    /// Whether the dialog stays hidden while the hook waits, as it does for a background subagent.
    fn hides_dialog(&self) -> bool;

    fn agent_pid(&self) -> u32;

    fn dialog(&mut self) -> DialogState;

    /// The open calls that match the request, closest first, and the closest open call that does not match.
    fn calls(&mut self) -> (Vec<String>, Option<String>);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DialogState {
    Up,
    Down,
    /// The agent has exited, or has switched to another session.
    Gone,
}

/// A setting, flag or environment variable that turns the hook off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub name: &'static str,
    /// Whether `name` is a list with an entry for ostler.
    pub is_list: bool,
    /// The settings file, or `None` for the command line and the environment.
    pub file: Option<PathBuf>,
}

/// The switches that each settings file mentions, each with whether it turns the hook off.
pub type SwitchCache = HashMap<PathBuf, Cached<Vec<(&'static str, bool)>>>;

/// For an agent that reports its quota only to the user's status line command.
pub trait StatusLine: Sync {
    /// The settings file in `home`, and the text that ostler starts from if that is missing.
    fn settings_file(&self, home: &Path) -> (PathBuf, &'static str);

    /// Adds the shell-quoted `hook_command` to the settings. The user's command is kept byte for byte.
    fn wrapped(&self, settings: &str, hook_command: &str) -> Result<String>;

    fn unwrapped(&self, settings: &str) -> Result<String>;

    fn is_wrapped(&self, settings: &str) -> bool;

    /// The session's id and the quota in the status line's input.
    fn quota(&self, payload: &str) -> (String, Vec<QuotaWindow>);
}
