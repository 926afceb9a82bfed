//! The Gemini CLI adapter. Its dialogs take only keys, which name no request, so ostler watches it and sends it nothing.

mod chats;
mod decode;
pub mod fake;
mod imports;
mod instructions;
mod launch;
mod live_sessions;
mod titles;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::conversation::ConversationDecoder;
use super::items::ItemDecoder;
use super::json::Object;
use super::plugin::Setup;
use super::{Contact, Decoder, LiveSession, Messaging, Profile, Receipt, Source, Vendor};
use crate::domain::identity::{Home, Host};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Unanswerable};
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::transcript::RunningSubagent;

const WINDOW: u64 = 1_048_576;
const GEMMA_WINDOW: u64 = 256_000;
const COMPRESSES_AT_PERCENT: u64 = 50;

pub struct Gemini;

pub const PROFILE: Profile = Profile {
    name: "gemini",
    product: "Gemini CLI",
    tested_version: "0.72.0",
    is_always_listed: false,
    folder: ".gemini",
    usual_home: ".gemini",
    home_variable: "GEMINI_CLI_HOME",
    home_name: Some(".gemini"),
    config_folder: None,
    session_variables: &["GEMINI_CLI"],
    project_variable: None,
    // A headless run has no shell tool, so it could not run the tests.
    headless: &[],
    instruction_file: "GEMINI.md",
    folder_file_timing: "when it reads a file in that folder",
    private_file: None,
    rules_folder: None,
    has_imports: true,
    skill_folders: &["skills"],
    skill_tokens: None,
    needs_skill_description: true,
    skill_variables: None,
    skill_markers: &["activate_skill"],
    hook: None,
    status_line: None,
    quota_timing: None,
    why_unreachable: || "Gemini CLI takes answers and messages only in its own terminal".to_owned(),
};

impl Vendor for Gemini {
    fn source(&self, home: &Home) -> Box<dyn Source> {
        Box::new(live_sessions::Sessions::new(&home.path))
    }

    /// A hook that fails can block a tool call, and the skill would wait for answers that cannot be sent.
    fn setup(&self) -> Setup {
        Setup::Nothing
    }

    fn decoder(&self, transcript: &Path) -> Box<dyn Decoder> {
        Box::new(ItemDecoder(decode::Reader::new(transcript)))
    }

    fn conversation_decoder(&self, transcript: &Path) -> Box<dyn ConversationDecoder> {
        Box::new(ItemDecoder(decode::Reader::new(transcript)))
    }

    fn wrote(&self, record: &Object<'_>) -> bool {
        record.get("projectHash").exists() && record.get("sessionId").exists()
    }

    fn context(&self, usage: &Usage, limits: &Limits) -> Context {
        let is_gemma = usage.model.as_ref().is_some_and(|model| model.starts_with("gemma-4"));
        let window = if is_gemma { GEMMA_WINDOW } else { WINDOW };
        let compacts_at = (window * limits.compact_at_percent.unwrap_or(COMPRESSES_AT_PERCENT)).div_ceil(100);
        Context { used: usage.used, window, window_known: true, compacts_at: Some(compacts_at), baseline: 0 }
    }

    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
        chats::of_subagent(transcript, subagent)
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        chats::of_subagents(transcript)
    }

    fn in_same_home(&self, one: &Path, other: &Path) -> bool {
        one.ancestors().nth(3) == other.ancestors().nth(3)
    }

    /// A file's name has only the start of its session's id, so each first line is read.
    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)> {
        let with_header = |path: PathBuf| Some((chats::Header::of(&path)?, path));
        let all = chats::in_home(home).into_iter().filter_map(with_header);
        // While a resumed session starts, it has a second, empty file with the same id.
        let oldest_first = all.sorted_by_key(|(header, _)| header.began);
        oldest_first.map(|(header, path)| (header.id, path)).unique_by(|(id, _)| id.clone()).collect()
    }
}

impl Messaging for Gemini {
    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable> {
        Some(match live.process.host {
            Host::Headless => Unanswerable::Headless,
            Host::Editor => Unanswerable::Editor,
            _ => Unanswerable::OwnTerminal,
        })
    }

    fn send(&self, _: &Contact, _: &Message) -> Result<Receipt> {
        bail!((PROFILE.why_unreachable)())
    }

    fn answer(&self, _: &Contact, _: &Decision, _: &Answer) -> Result<Receipt> {
        bail!((PROFILE.why_unreachable)())
    }
}
