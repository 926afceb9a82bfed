//! The OpenCode adapter. All sessions are in one SQLite database. An optional plugin reports and answers requests.

mod answering;
mod database;
mod decode;
pub mod fake;
mod instructions;
mod launch;
mod live_sessions;
mod log;
mod plugin;
mod reviewer;
mod settings;
mod tools;

use std::path::{Path, PathBuf};

use super::conversation::ConversationDecoder;
use super::items::ItemDecoder;
use super::json::Object;
use super::plugin::Setup;
use super::{Decoder, Profile, Reviewer, Source, Vendor, is_plain_id};
use crate::domain::identity::Home;
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::transcript::RunningSubagent;
use crate::system::table::Table;

/// The window that is assumed for a model that neither the plugin, the settings nor the catalog describes.
const USUAL_WINDOW: u64 = 200_000;

pub struct OpenCode;

pub const PROFILE: Profile = Profile {
    name: "opencode",
    product: "OpenCode",
    tested_version: "1.19.5",
    is_always_listed: false,
    folder: ".opencode",
    usual_home: ".local/share/opencode",
    home_variable: "XDG_DATA_HOME",
    home_name: Some("opencode"),
    config_folder: Some("opencode"),
    session_variables: &["OPENCODE_PID"],
    project_variable: None,
    // A headless run reports a call only when it has ended, which is too late to tell its edits from the user's.
    headless: &[],
    instruction_file: "AGENTS.md",
    folder_file_timing: "when it reads a file in that folder",
    private_file: None,
    rules_folder: None,
    has_imports: false,
    skill_folders: &["skills", "skill"],
    skill_tokens: None,
    needs_skill_description: true,
    skill_variables: None,
    skill_markers: &[r#""tool":"skill""#],
    hook: None,
    status_line: None,
    quota_timing: None,
    why_unreachable: || {
        "this session runs without ostler's plugin; run `ostler setup --agent opencode`, and restart it"
            .to_owned()
    },
};

impl Vendor for OpenCode {
    fn source(&self, home: &Home) -> Box<dyn Source> {
        Box::new(live_sessions::Sessions::new(&home.path))
    }

    fn table(&self) -> Option<&'static dyn Table> {
        Some(&database::Events)
    }

    fn setup(&self) -> Setup {
        Setup::OnRequest(&plugin::PLUGIN)
    }

    fn decoder(&self, transcript: &Path) -> Box<dyn Decoder> {
        Box::new(ItemDecoder(decode::Reader::new(transcript)))
    }

    fn conversation_decoder(&self, transcript: &Path) -> Box<dyn ConversationDecoder> {
        Box::new(ItemDecoder(decode::Reader::new(transcript)))
    }

    fn reviewer(&self) -> Option<&'static dyn Reviewer> {
        Some(&Self)
    }

    fn wrote(&self, record: &Object<'_>) -> bool {
        record.object("data").str("sessionID").starts_with("ses_")
    }

    fn context(&self, usage: &Usage, limits: &Limits) -> Context {
        let window = limits.model_window.or(usage.stated_window);
        Context {
            used: usage.used,
            window: window.unwrap_or(USUAL_WINDOW.max(usage.peak)),
            window_known: window.is_some(),
            compacts_at: limits.compact_at_tokens,
            baseline: 0,
        }
    }

    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
        let id = subagent.id.as_deref().filter(|id| is_plain_id(id))?;
        Some(transcript.with_file_name(id)).filter(|path| database::Events.stamp(path).is_ok())
    }

    fn in_same_home(&self, one: &Path, other: &Path) -> bool {
        one.parent() == other.parent()
    }

    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)> {
        let database = database::Database::in_home(home);
        let ids = database.session_ids().unwrap_or_default().into_iter().filter(|id| is_plain_id(id));
        ids.map(|id| (id.clone(), database.transcript(&id))).collect()
    }
}
