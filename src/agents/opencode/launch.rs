//! OpenCode's command line, and what its ended sessions leave in the database.

use std::path::Path;

use anyhow::Result;

use super::database::Database;
use super::{OpenCode, answering, plugin};
use crate::agents::flags::{CommandLine, Flags, Group, Inherited, OptionRole, Origin, Values};
use crate::agents::headless_output::{CallEvent, HeadlessReport};
use crate::agents::json::{Json, Object};
use crate::agents::processes::{self, UNFINISHED_AGE};
use crate::agents::start_options::StartOptions;
use crate::agents::{Contact, Launcher, OwnedProcess, Stopping};
use crate::domain::Time;
use crate::domain::identity::Agent;
use crate::domain::launch::Start;
use crate::domain::new_session::Mode;
use crate::system::clock;

const OPTIONS: &[Group] = &[
    Group(Values::None, OptionRole::NoSession, "--help|-h --version|-v"),
    Group(Values::None, OptionRole::Once, "--continue|-c --fork --print-logs"),
    // A second process cannot listen on the same port.
    Group(Values::One, OptionRole::Once, "--session|-s --prompt --port"),
    Group(Values::None, OptionRole::Loosens, "--auto --mdns"),
    Group(Values::One, OptionRole::Loosens, "--hostname --mdns-domain"),
    Group(Values::Many, OptionRole::Loosens, "--cors"),
    Group(Values::None, OptionRole::Mixed, "--pure"),
    Group(Values::One, OptionRole::Mixed, "--model|-m --agent"),
    Group(Values::None, OptionRole::Safe, "--mini --no-replay"),
    Group(Values::One, OptionRole::Safe, "--log-level --replay-limit"),
];

/// `attach` and `pr` are missing, because they open a session.
const OTHER_SUBCOMMANDS: &str = "acp agent auth completion db debug export github import mcp models plug plugin \
    providers run serve session stats uninstall upgrade web";
const START_OPTIONS: StartOptions = StartOptions {
    modes: &[
        Mode {
            name: "plan",
            meaning: "plans without editing, and runs the commands that your settings allow",
            arguments: &["--agent", "plan"],
            is_unguarded: false,
        },
        Mode {
            name: "build",
            meaning: "asks only where your settings say so",
            arguments: &["--agent", "build"],
            is_unguarded: true,
        },
        Mode {
            name: "auto",
            meaning: "allows all that your settings do not deny",
            arguments: &["--agent", "build", "--auto"],
            is_unguarded: true,
        },
    ],
    mode_options: &["--agent", "--auto"],
    model_option: Some("--model"),
    name_option: None,
};

impl CommandLine for OpenCode {
    fn options(&self) -> &'static [Group] {
        OPTIONS
    }

    fn other_subcommands(&self) -> &'static str {
        OTHER_SUBCOMMANDS
    }

    fn storable(&self, _: &str, value: &str) -> Option<String> {
        Some(value.to_owned())
    }

    fn may_restrict(&self, _: &str, _: &str) -> bool {
        false
    }

    fn inherit(&self, origin: &Origin<'_>, mut flags: Flags) -> Inherited {
        let note = flags.remove_grants(origin, |flag| (flag.name != "--auto").then(|| flag.clone()));
        for (option, value) in
            [("--agent", &origin.session.permission_mode), ("--model", &origin.session.model)]
        {
            if let Some(value) = value {
                flags.remove(option);
                flags.push(option, value);
            }
        }
        Inherited { flags, notes: Vec::from_iter(note) }
    }
}

impl Launcher for OpenCode {
    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>> {
        let last = match start {
            Start::Resume(id) => Some(format!("--session={id}")),
            // OpenCode types the task into its prompt, where these characters would start a command.
            Start::Fresh { task, .. } => task.as_ref().map(|task| {
                format!(
                    "--prompt={}{}",
                    if task.text().starts_with(['/', '!']) { "Message: " } else { "" },
                    task.text()
                )
            }),
        };
        has_terminal.then(|| flags.iter().cloned().chain(last).collect())
    }

    fn start_options(&self) -> &'static StartOptions {
        &START_OPTIONS
    }

    fn rename(&self, to: &Contact, name: &str, _: &[String]) -> Result<()> {
        plugin::command(answering::socket(to)?, "rename", &to.live.id, serde_json::json!({"title": name}))
    }

    fn calls(&self, _: &Object<'_>) -> Vec<CallEvent> {
        Vec::new()
    }

    fn update_report(&self, record: &Object<'_>, report: &mut HeadlessReport) {
        report.session = report.session.take().or(record.string("sessionID"));
        if record.str("type") == "error" {
            let error = record.object("error");
            report.error = error.object("data").string("message").or(error.string("name"));
        }
    }

    fn own_process(&self, to: &Contact) -> Result<u32> {
        processes::own_process(to)
    }

    fn stop(&self, to: &Contact, _: &[String]) -> Result<Stopping> {
        OwnedProcess::verify(Agent::OpenCode, to)?.terminate().map(|()| Stopping::Ending)
    }

    /// OpenCode records no exit, so only a session that was cut off in a turn is known to have been lost.
    fn unfinished_sessions(&self, home: &Path) -> Vec<(String, Time)> {
        let database = Database::in_home(home);
        let cut_off = |id: String| {
            database.last_reply(&id).filter(|reply| !reply.is_complete).map(|reply| (id, reply.began))
        };
        database.changed_since(clock::now() - UNFINISHED_AGE, None).into_iter().filter_map(cut_off).collect()
    }

    fn parent_of(&self, transcript: &Path) -> Option<String> {
        let (database, id) = Database::of_transcript(transcript)?;
        database.root(id).map(|root| root.id).filter(|root| root != id)
    }

    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)> {
        record.str("type").starts_with("message.updated").then_some(())?;
        let message = record.object("data").object("info");
        message.string("id").zip(Some(fresh_tokens(&message.object("tokens"))).filter(|sum| *sum > 0))
    }
}

/// The tokens of one request to the model, not counting cache reads.
pub fn fresh_tokens(tokens: &Object<'_>) -> u64 {
    let written = tokens.object("cache").get("write");
    let parts = [tokens.get("input"), tokens.get("output"), tokens.get("reasoning"), written];
    parts.into_iter().filter_map(Json::count).sum()
}
