//! The Codex adapter. A loaded thread has a lock file and, once prompted, a rollout. Most threads run in a daemon.

mod answering;
mod asking;
mod daemon;
mod decode;
pub mod fake;
mod flags;
mod instructions;
mod launch;
mod plan_dialog;
mod rollouts;
mod rpc;
mod source;
mod stream;
mod terminal;
mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::json::Object;
use super::records::InheritedPart;
use super::{
    Contact, Decoder, InstructionLoader, LiveSession, LoadContext, Messaging, Profile, Receipt, Source,
    Vendor,
};
use crate::domain::diagnosis::{DoctorCheck, broken, limited, passed};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Unanswerable};
use crate::domain::inbox::request::{Act, Permission, Request};
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::identity::{Home, Host};
use crate::domain::session::transcript::RunningSubagent;
use crate::domain::snapshot::Snapshot;
use crate::instructions::stack::{LayerScope, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::terminals::Pane;
pub use rpc::socket;

/// The default context window: the usable part of the smaller window among Codex's bundled models.
const USUAL_WINDOW: u64 = 258_400;
/// Codex counts this many tokens as always in use, and leaves them out of its percentage.
const BASELINE: u64 = 12_000;

pub struct Codex;

pub const PROFILE: Profile = Profile {
    name: "codex",
    product: "Codex",
    tested_version: "0.177.4",
    folder: ".codex",
    home_variable: "CODEX_HOME",
    session_variables: &["CODEX_THREAD_ID"],
    project_variable: None,
    instruction_file: "AGENTS.md",
    private_file: None,
    rules_folder: None,
    skill_tokens: None,
    needs_skill_description: true,
    skill_variables: None,
    hook: None,
    status_line: None,
    quota_timing: "with a session's first reply",
    why_unreachable: || "this session does not run on Codex's daemon".to_owned(),
};

impl Vendor for Codex {
    fn source(&self, home: &Home) -> Box<dyn Source> {
        Box::new(source::Threads::new(&home.path))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::Rollout::default())
    }

    fn wrote(&self, record: &Object<'_>) -> bool {
        record.get("payload").exists()
            && matches!(&*record.str("type"), "session_meta" | "turn_context" | "event_msg" | "response_item")
    }

    fn context(&self, usage: &Usage, limits: &Limits) -> Context {
        let window = usage.stated_window.unwrap_or(USUAL_WINDOW.max(usage.peak));
        // The stated window is 95% of the configured window, and Codex compacts at 90% of the configured window.
        let usual = window * 90 / 95;
        Context {
            used: usage.used,
            window,
            window_known: usage.stated_window.is_some(),
            compacts_at: Some(limits.compact_at_tokens.map_or(usual, |limit| limit.min(usual))),
            baseline: BASELINE,
        }
    }

    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
        let sessions = transcript.ancestors().nth(4).filter(|folder| folder.ends_with("sessions"))?;
        rollouts::find(sessions, subagent.id.as_deref()?)
    }

    fn in_same_home(&self, one: &Path, other: &Path) -> bool {
        one.ancestors().nth(4) == other.ancestors().nth(4)
    }

    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)> {
        ["sessions", "archived_sessions"]
            .iter()
            .flat_map(|folder| rollouts::all(&home.join(folder)))
            .collect()
    }

    fn superseded(&self, transcript: &Path) -> Vec<PathBuf> {
        rollouts::superseded(transcript).unwrap_or_default()
    }

    fn inherited(&self, transcript: &Path) -> Option<Vec<InheritedPart>> {
        rollouts::inherited(transcript)
    }

    /// Makes no connection of its own: building `snapshot` has already contacted each daemon that runs a thread.
    fn diagnose(&self, home: &Home, snapshot: &Snapshot) -> Option<DoctorCheck> {
        let fault = snapshot.problems.iter().find(|problem| problem.path == socket(&home.path));
        let mut hosts = snapshot
            .sessions
            .iter()
            .filter(|session| session.key.home == *home)
            .filter_map(|session| Some(session.process.as_ref()?.host));
        Some(match fault {
            Some(problem) => broken("daemon", &problem.message, "Run `codex app-server daemon restart`."),
            None if hosts.clone().any(|host| host == Host::Terminal) => limited(
                "daemon",
                "a Codex session runs without it, and cannot be answered",
                "Start Codex without --no-daemon, -p or -c.",
            ),
            None if hosts.any(|host| host == Host::Daemon) => passed("daemon", "Codex's daemon answers"),
            None => passed("daemon", "no Codex session needs it now"),
        })
    }
}

impl Messaging for Codex {
    fn request(&self, record: &Object<'_>, _: &str) -> Option<Request> {
        let call = record.object("payload");
        match &*call.str("name") {
            "request_user_input" => Some(asking::questions(&Object::of(&call.str("arguments")))),
            _ => Some(Request::Permission(Permission {
                act: Act::Run(tools::command(&call)?),
                details: Vec::new(),
                always: Vec::new(),
            })),
        }
    }

    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable> {
        match live.process.host {
            Host::Daemon => None,
            Host::Headless => Some(Unanswerable::Headless),
            _ => Some(Unanswerable::Embedded),
        }
    }

    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt> {
        answering::send(to, message)
    }

    fn answer(&self, to: &Contact, decision: &Decision, answer: &Answer) -> Result<Receipt> {
        answering::answer(to, decision, answer)
    }

    fn may_show_plan_dialog(&self, to: &Contact) -> bool {
        plan_dialog::may_be_open(to)
    }

    fn pane(&self, to: &Contact) -> Option<Box<dyn Pane>> {
        terminal::pane(to)
    }

    fn attach(&self, to: &Contact) -> Option<Vec<OsString>> {
        let folder = to.live.cwd.as_ref()?.to_str()?;
        (to.live.process.host == Host::Daemon).then(|| {
            to.at_home(PROFILE.home_variable, &["codex", "resume", "--cd", folder, "--", &to.live.id])
        })
    }
}

impl InstructionLoader for Codex {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        instructions::stack(place, probe)
    }

    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(owner.unwrap_or(place.user_home).join(instructions::SKILLS))
    }

    fn reload_timing(&self, scope: LayerScope, _: bool) -> &'static str {
        if scope == LayerScope::User { "with the next turn" } else { "after /new or a restart" }
    }

    fn skill_markers(&self) -> &'static [&'static str] {
        &instructions::SKILL_MARKERS
    }

    fn skill_uses(&self, record: &Object<'_>) -> Vec<(String, String)> {
        instructions::uses(record)
    }
}
