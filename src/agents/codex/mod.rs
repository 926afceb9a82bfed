//! The Codex adapter. A loaded thread has a lock file and, once prompted, a rollout. Most threads run in a daemon.

mod answering;
mod conversation;
mod copied_parent;
mod daemon;
mod decode;
pub mod fake;
mod find_pane;
mod flags;
mod instructions;
mod launch;
mod live_sessions;
mod mcp;
mod naming;
mod plan_dialog;
mod progress;
mod requests;
mod reviewer;
mod rollouts;
mod rpc;
mod skills;
mod test_runs;
mod tools;

use std::path::{Path, PathBuf};

use super::conversation::ConversationDecoder;
use super::json::Object;
use super::records::InheritedPart;
use super::{Decoder, Profile, Source, Vendor};
use crate::domain::doctor_check::{DoctorCheck, broken, limited, passed};
use crate::domain::identity::{Home, Host};
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::transcript::RunningSubagent;
use crate::domain::snapshot::Snapshot;
pub use rpc::socket;

/// The default context window: the usable part of the smaller window among Codex's bundled models.
const USUAL_WINDOW: u64 = 258_400;
/// Codex counts this many tokens as always in use, and leaves them out of its percentage.
const BASELINE: u64 = 12_000;

/// The folder in the home that has a lock file for each loaded thread.
const LOCK_FOLDER: &str = "thread-writer-locks";
/// The file in the home to which Codex appends the names of threads.
const NAME_INDEX: &str = "session_index.jsonl";

pub struct Codex;

pub const PROFILE: Profile = Profile {
    name: "codex",
    product: "Codex",
    tested_version: "0.177.4",
    folder: ".codex",
    is_always_listed: true,
    usual_home: ".codex",
    home_variable: "CODEX_HOME",
    home_name: None,
    config_folder: None,
    session_variables: &["CODEX_THREAD_ID"],
    project_variable: None,
    headless: &["exec", "--json"],
    instruction_file: "AGENTS.md",
    folder_file_timing: "only in sessions that start there; elsewhere it has to follow the pointer",
    private_file: None,
    rules_folder: None,
    has_imports: false,
    skill_folders: &["skills"],
    skill_tokens: None,
    needs_skill_description: true,
    skill_variables: None,
    skill_markers: &["SKILL.md"],
    hook: None,
    status_line: None,
    quota_timing: Some("with a session's first reply"),
    why_unreachable: || "this session does not run on Codex's daemon".to_owned(),
};

impl Vendor for Codex {
    fn source(&self, home: &Home) -> Box<dyn Source> {
        Box::new(live_sessions::Threads::new(&home.path))
    }

    fn decoder(&self, _: &Path) -> Box<dyn Decoder> {
        Box::new(decode::Rollout::default())
    }

    fn conversation_decoder(&self, transcript: &Path) -> Box<dyn ConversationDecoder> {
        Box::new(conversation::Conversation::of(transcript))
    }

    fn reviewer(&self) -> Option<&'static dyn super::Reviewer> {
        Some(&Self)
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
        ["sessions", rollouts::ARCHIVE].iter().flat_map(|folder| rollouts::all(&home.join(folder))).collect()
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
