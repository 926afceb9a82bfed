//! The Claude Code adapter. Claude Code writes a registry file for each process and a transcript for each session.

mod auto_memory;
mod call_matching;
mod context;
mod conversation;
mod decode;
pub mod fake;
mod flags;
pub mod hook;
pub mod input_box;
mod instructions;
mod interrupt;
pub mod keybindings;
mod launch;
mod live_sessions;
mod mcp_forms;
mod plugin;
mod progress;
mod registry;
mod requests;
mod reviewer;
mod rewinds;
mod settings;
mod skills;
mod status_line;
mod subagent_files;
mod teams;
mod test_runs;
mod tools;
pub mod typing;
mod unregistered;
mod user_records;
mod workflows;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::conversation::ConversationDecoder;
use super::json::{Json, Object};
use super::{Contact, Decoder, Journal, LiveSession, Messaging, Profile, Receipt, Source, Vendor};
use crate::domain::identity::{Agent, Home, Host};
use crate::domain::inbox::answer::{Answer, Message};
use crate::domain::inbox::decision::{Decision, Unanswerable};
use crate::domain::inbox::request::Request;
use crate::domain::session::context::{Context, Limits, Usage};
use crate::domain::session::event::Subagent;
use crate::domain::session::state::Reported;
use crate::domain::session::transcript::RunningSubagent;
use crate::system::files;
use crate::terminals::{self, Pane, Placement};

pub struct Claude;

pub const PROFILE: Profile = Profile {
    name: "claude",
    product: "Claude Code",
    tested_version: "2.1.358",
    folder: ".claude",
    is_always_listed: true,
    usual_home: ".claude",
    home_variable: "CLAUDE_CONFIG_DIR",
    home_name: None,
    config_folder: None,
    session_variables: &["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"],
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    headless: &["--print", "--output-format", "stream-json", "--verbose"],
    instruction_file: "CLAUDE.md",
    folder_file_timing: "once it reads a file in that folder",
    private_file: Some("CLAUDE.local.md"),
    rules_folder: Some("rules"),
    has_imports: true,
    skill_folders: &["skills", "commands"],
    skill_tokens: Some(5_000),
    needs_skill_description: false,
    skill_variables: Some(("${CLAUDE_", "${CLAUDE_SKILL_DIR}")),
    skill_markers: &["\"Skill\"", "<command-name>"],
    hook: Some(&Claude),
    status_line: Some(&Claude),
    quota_timing: Some("after `ostler setup --quota`, to subscribers"),
    why_unreachable: || {
        format!("this session is not in {}, so nothing can be typed into it", terminals::names())
    },
};

impl Vendor for Claude {
    fn source(&self, home: &Home) -> Box<dyn Source> {
        Box::new(live_sessions::Sessions::new(&home.path))
    }

    fn decoder(&self, _: &Path) -> Box<dyn Decoder> {
        Box::new(decode::TranscriptDecoder::default())
    }

    fn conversation_decoder(&self, transcript: &Path) -> Box<dyn ConversationDecoder> {
        Box::new(conversation::Conversation::of(transcript))
    }

    fn reviewer(&self) -> Option<&'static dyn super::Reviewer> {
        Some(&Self)
    }

    fn wrote(&self, record: &Object<'_>) -> bool {
        let is_message =
            matches!(&*record.str("type"), "user" | "assistant") && record.get("message").exists();
        // Other agents have a `sessionId` too, in a header that has no type.
        let is_metadata = record.get("type").exists() && record.get("sessionId").exists();
        is_message || is_metadata || record.get("leafUuid").exists()
    }

    fn context(&self, usage: &Usage, limits: &Limits) -> Context {
        context::meter(usage, limits)
    }

    fn subagent_transcript(&self, transcript: &Path, subagent: &RunningSubagent) -> Option<PathBuf> {
        subagent_files::of_running(transcript, subagent)
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        subagent_files::all(transcript)
    }

    fn is_teammate(&self, id: &str) -> bool {
        teams::is_teammate(id)
    }

    fn journal(&self, transcript: &Path, task: &Subagent) -> Option<Box<dyn Journal>> {
        Some(Box::new(workflows::RunJournal::of(transcript, task)?))
    }

    fn in_same_home(&self, one: &Path, other: &Path) -> bool {
        one.ancestors().nth(2) == other.ancestors().nth(2)
    }

    fn transcripts(&self, home: &Path) -> Vec<(String, PathBuf)> {
        let projects = files::entries(&home.join("projects"));
        let with_id =
            |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned(), path));
        projects.iter().flat_map(|project| files::entries(project)).filter_map(with_id).collect()
    }
}

impl Messaging for Claude {
    fn request(&self, record: &Object<'_>, call: &str) -> Option<Request> {
        requests::in_record(record, call)
    }

    fn unanswerable(&self, live: &LiveSession) -> Option<Unanswerable> {
        match live.process.host {
            Host::Background => live.job.is_none().then_some(Unanswerable::Background),
            Host::Headless => Some(Unanswerable::Headless),
            Host::Editor => Some(Unanswerable::Editor),
            _ if live.reported == Reported::Suspended => Some(Unanswerable::Suspended),
            _ => match live.placement {
                Placement::InPane => None,
                Placement::Nested => Some(Unanswerable::Nested),
                Placement::Elsewhere => Some(Unanswerable::NoPane),
            },
        }
    }

    fn send(&self, to: &Contact, message: &Message) -> Result<Receipt> {
        typing::send(to, message).map(|()| Receipt::Sent)
    }

    fn answer(&self, _: &Contact, _: &Decision, _: &Answer) -> Result<Receipt> {
        bail!(Unanswerable::NoHook.explain(Agent::Claude))
    }

    fn interrupt(&self, to: &Contact) -> Result<super::Interruption> {
        interrupt::interrupt(to)
    }

    fn pane(&self, to: &Contact) -> Option<Box<dyn Pane>> {
        match to.live.process.host {
            Host::Background => live_sessions::viewers(&to.home, to.live.job.as_deref()?)
                .into_iter()
                .find_map(|pid| terminals::pane_of(pid).ok()),
            _ => terminals::pane_of(to.live.process.pid?).ok(),
        }
    }

    fn attach(&self, to: &Contact) -> Option<Vec<OsString>> {
        Some(to.at_home(PROFILE.home_variable, &["claude", "attach", to.live.job.as_deref()?]))
    }
}

/// The content blocks of a record's message.
fn blocks<'a>(record: &Object<'a>) -> impl Iterator<Item = Object<'a>> + use<'a> {
    record.object("message").get("content").items().map(Json::object)
}

/// The folder for the transcripts of sessions in `cwd`. Its name is a lossy encoding, so ostler never decodes it.
fn project_folder(home: &Path, cwd: &Path) -> PathBuf {
    const LONGEST_FOLDER_NAME: usize = 200;
    let letter =
        |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let path = cwd.to_string_lossy();
    let mut name: String = path.encode_utf16().map(letter).collect();
    // Claude Code shortens a long name, and adds a hash of the whole path in base 36.
    if name.len() > LONGEST_FOLDER_NAME {
        let hash =
            path.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        let quotients =
            std::iter::successors(Some(hash.unsigned_abs()), |rest| (*rest >= 36).then(|| rest / 36));
        let digits: Vec<char> = quotients.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        name.truncate(LONGEST_FOLDER_NAME);
        name.push('-');
        name.extend(digits.iter().rev());
    }
    home.join("projects").join(name)
}

/// The default transcript path of a session that starts in `cwd`.
fn usual_transcript(home: &Path, cwd: &Path, id: &str) -> PathBuf {
    project_folder(home, cwd).join(format!("{id}.jsonl"))
}
