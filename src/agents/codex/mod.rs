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
    Contact, Decoder, InstructionLoader, LiveSession, LoadContext, Messaging, Receipt, Source, Vendor,
};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Unanswerable};
use crate::domain::inbox::request::{Act, Permission, Request};
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::identity::{Home, Host};
use crate::domain::session::transcript::RunningSubagent;
use crate::instructions::stack::{LayerScope, Stack};
use crate::instructions::tracked_reads::Probe;
use crate::system::tmux::Pane;
pub use rpc::socket;

/// The default context window: the usable part of the smaller window among Codex's bundled models.
const USUAL_WINDOW: u64 = 258_400;
/// Codex counts this many tokens as always in use, and leaves them out of its percentage.
const BASELINE: u64 = 12_000;

pub struct Codex;

impl Vendor for Codex {
    fn tested_version(&self) -> &'static str {
        "0.177.4"
    }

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

    fn pane(&self, to: &Contact) -> Option<Pane> {
        terminal::pane(to)
    }

    fn attach(&self, to: &Contact) -> Option<Vec<OsString>> {
        let folder = to.live.cwd.as_ref()?.to_str()?;
        (to.live.process.host == Host::Daemon)
            .then(|| to.at_home("CODEX_HOME", &["codex", "resume", "--cd", folder, "--", &to.live.id]))
    }
}

impl InstructionLoader for Codex {
    fn stack(&self, place: &LoadContext<'_>, probe: &mut Probe) -> Stack {
        instructions::stack(place, probe)
    }

    fn skill_home(&self, place: &LoadContext<'_>, owner: Option<&Path>) -> Option<PathBuf> {
        Some(owner.unwrap_or(place.user_home).join(instructions::SKILLS))
    }

    fn rule_home(&self, _: &LoadContext<'_>, _: Option<&Path>) -> Option<PathBuf> {
        None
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
