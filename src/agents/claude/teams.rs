//! Reads agent teams. A teammate is a subagent that reports after each turn, and runs in its lead's process or in a pane.
//!
//! A teammate's id is `NAME@TEAM`. One in a pane is not in the registry, and its transcript is beside its lead's.

use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::subagent_files;
use crate::agents::is_plain_id;
use crate::agents::json::Object;
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::review::SubagentOutcome;
use crate::domain::session::event::Event;
use crate::system::files::{self, MB};
use crate::system::tail::{Piece, Reached, Tail};

const MESSAGE: &str = "<teammate-message ";
/// A team with no name of its own has this prefix, and then the start of its lead's session id.
const TEAM_PREFIX: &str = "session-";
/// File times are coarser than the times in records.
const TIME_TOLERANCE: TimeDelta = TimeDelta::seconds(1);

/// The teammates that a lead has spawned, each with its id and what it has said since its last report.
#[derive(Default, Serialize, Deserialize)]
pub struct Teammates(Vec<(String, Vec<String>)>);

impl Teammates {
    /// Notes the spawns among a record's events, and completes the ids of teammates that are stopped by name.
    pub fn follow(&mut self, events: &mut [Event]) {
        for event in events {
            match event {
                Event::SubagentDetached { id, .. } if is_teammate(id) => {
                    self.0.retain(|(known, _)| known != id);
                    self.0.push((id.clone(), Vec::new()));
                }
                Event::SubagentEnded { id, .. } => {
                    if let Some((known, _)) = self.named(id) {
                        id.clone_from(known);
                    }
                }
                _ => {}
            }
        }
    }

    /// A teammate in the lead's process also has an agent id, `aNAME-HEX`.
    fn named(&mut self, name: &str) -> Option<&mut (String, Vec<String>)> {
        let in_agent_id = name.strip_prefix('a').and_then(|rest| Some(rest.rsplit_once('-')?.0));
        let find = |name| self.0.iter().rposition(|(id, _)| id.split('@').next() == Some(name));
        let index = find(name).or_else(|| find(in_agent_id?))?;
        self.0.get_mut(index)
    }

    /// Decodes the messages that a lead receives. All that a teammate said in a turn is its report.
    pub fn decode(&mut self, text: &str, origin: &str, events: &mut Vec<Event>) {
        for (name, body) in messages(text).take_while(|_| is_message(text, origin)) {
            let Some((id, said)) = self.named(name) else { continue };
            let notice = Object::of(body);
            let outcome = match &*notice.str("type") {
                "idle_notification" => {
                    let has_finished = matches!(&*notice.str("idleReason"), "" | "available");
                    said.extend(notice.string("result").filter(|last| has_finished && !said.contains(last)));
                    SubagentOutcome::Reported(std::mem::take(said).join("\n\n"))
                }
                "shutdown_approved" => SubagentOutcome::Silent,
                "" => {
                    said.push(body.to_owned());
                    continue;
                }
                _ => continue,
            };
            events.push(Event::SubagentEnded { id: id.clone(), outcome });
        }
    }
}

/// The sender and the body of each message in a user record.
pub fn messages(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(MESSAGE).skip(1).filter_map(parse)
}

/// The sender and the body of a message, from the text after its opening tag's name.
fn parse(message: &str) -> Option<(&str, &str)> {
    let (attributes, rest) = message.split_once(">\n")?;
    let (name, _) = attributes.split_once("teammate_id=\"")?.1.split_once('"')?;
    Some((name, rest.rsplit_once("</teammate-message>")?.0.trim()))
}

/// Whether a user record holds another agent's words. Such a record has no origin.
pub fn is_message(text: &str, origin: &str) -> bool {
    origin != "human"
        && (text.starts_with(MESSAGE) || text.starts_with("Another Claude session sent a message"))
}

pub fn is_teammate(id: &str) -> bool {
    id.contains('@')
}

/// The transcript of the teammate that the session in `lead` spawned at `spawned`. A name can be used again later.
pub fn transcript(lead: &Path, id: &str, spawned: Option<Time>) -> Option<PathBuf> {
    let (name, team) = id.split_once('@')?;
    let since = spawned.map(|spawned| spawned - TIME_TOLERANCE);
    let first_since = |paths: Vec<PathBuf>, is_wanted: &dyn Fn(&Start) -> bool| {
        let recent = paths.into_iter().filter(|path| files::modified(path) >= since);
        let started = recent.filter_map(|path| Some((Start::of(&path).filter(is_wanted)?.at, path)));
        started.filter(|(at, _)| *at >= since).min().map(|(_, path)| path)
    };
    let in_process =
        subagent_files::described(lead, |meta| meta.str("name") == name && meta.str("teamName") == team);
    if !in_process.is_empty() {
        return first_since(in_process, &|_| true);
    }
    let in_panes = related_transcripts(lead, |folder, own| folder.starts_with(own));
    first_since(in_panes, &|start| start.name == name && start.team == team)
}

/// The session id of the lead, if `transcript` is that of a teammate in a pane.
pub fn lead_of(transcript: &Path) -> Option<String> {
    let team = Start::of(transcript).filter(|start| !start.name.is_empty() && is_plain_id(&start.team))?.team;
    // The team's folder is deleted when its lead exits.
    let config = transcript.ancestors().nth(3)?.join("teams").join(&team).join("config.json");
    let by_name = || lead_transcript(transcript, team.strip_prefix(TEAM_PREFIX)?);
    Object::of(&files::read_text(&config).unwrap_or_default())
        .string("leadSessionId")
        .or_else(|| Some(name_of(&by_name()?.with_extension(""))))
        .filter(|lead| *lead != name_of(&transcript.with_extension("")))
}

/// The transcript of the lead whose session id starts with `id`.
pub fn lead_transcript(teammate: &Path, id: &str) -> Option<PathBuf> {
    let candidates = related_transcripts(teammate, |folder, own| own.starts_with(folder));
    candidates.into_iter().find(|path| !id.is_empty() && name_of(path).starts_with(id))
}

/// A teammate starts in its lead's working folder or below it, so its project folder's name starts with the lead's.
fn related_transcripts(transcript: &Path, is_related: impl Fn(&str, &str) -> bool) -> Vec<PathBuf> {
    let Some((own, projects)) = transcript.parent().and_then(|own| Some((name_of(own), own.parent()?)))
    else {
        return Vec::new();
    };
    let folders = files::entries(projects).into_iter().filter(|folder| is_related(&name_of(folder), &own));
    let paths = folders.flat_map(|folder| files::entries(&folder));
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl")).collect()
}

/// What the first message of a transcript says about its writer.
struct Start {
    at: Option<Time>,
    team: String,
    name: String,
}

impl Start {
    fn of(path: &Path) -> Option<Self> {
        let (mut tail, mut found) = (Tail::new(path), None);
        while found.is_none() && tail.position() < MB {
            let reached = tail.read(8 * 1024, |piece| {
                let (None, Piece::Line { bytes, .. }) = (&found, piece) else { return };
                let record = Object::of(str::from_utf8(bytes).unwrap_or_default());
                found = record.get("uuid").exists().then(|| Self {
                    at: record.get("timestamp").time(),
                    team: record.str("teamName").into_owned(),
                    name: record.str("agentName").into_owned(),
                });
            });
            if !matches!(reached, Ok(Reached::Budget)) {
                break;
            }
        }
        found
    }
}
