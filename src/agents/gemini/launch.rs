//! Gemini CLI's command line, and what its ended sessions leave on disk.

use std::path::Path;

use anyhow::Result;

use super::Gemini;
use super::chats::{self, Chat, Step};
use crate::agents::flags::{CommandLine, Flags, Group, Inherited, OptionRole, Origin, Values};
use crate::agents::headless_output::{CallEvent, HeadlessReport};
use crate::agents::json::Object;
use crate::agents::processes::{self, UNFINISHED_AGE};
use crate::agents::start_options::StartOptions;
use crate::agents::storable_arguments::may_be_secret;
use crate::agents::{Contact, Launcher, OwnedProcess, Stopping};
use crate::domain::Time;
use crate::domain::file_kinds::name_of;
use crate::domain::identity::Agent;
use crate::domain::launch::Start;
use crate::domain::new_session::Mode;
use crate::domain::plan::PlanStatus;
use crate::system::{clock, files};

const OPTIONS: &[Group] = &[
    Group(
        Values::None,
        OptionRole::NoSession,
        "--help|-h --version|-v --list-extensions|-l --list-models --list-sessions --acp --experimental-acp",
    ),
    Group(Values::One, OptionRole::NoSession, "--prompt|-p --delete-session"),
    Group(
        Values::One,
        OptionRole::Once,
        "--prompt-interactive|-i --session-id --session-file --output-format|-o",
    ),
    Group(Values::Optional, OptionRole::Once, "--resume|-r --worktree|-w"),
    Group(Values::None, OptionRole::Loosens, "--yolo|-y --skip-trust --raw-output --accept-raw-output-risk"),
    Group(Values::One, OptionRole::Loosens, "--approval-mode --allowed-tools --include-directories"),
    Group(
        Values::One,
        OptionRole::Mixed,
        "--model|-m --policy --admin-policy --allowed-mcp-server-names --extensions|-e",
    ),
    Group(Values::None, OptionRole::Safe, "--debug|-d --sandbox|-s --screen-reader"),
];
const OTHER_SUBCOMMANDS: &str = "extension extensions gemma hook hooks mcp models skill skills";
const MODE_OPTION: &str = "--approval-mode";

const START_OPTIONS: StartOptions = StartOptions {
    modes: &[
        Mode {
            name: "plan",
            meaning: "plans, and changes nothing until you approve",
            arguments: &[MODE_OPTION, "plan"],
            is_unguarded: false,
        },
        Mode {
            name: "default",
            meaning: "asks before edits and commands",
            arguments: &[MODE_OPTION, "default"],
            is_unguarded: false,
        },
        Mode {
            name: "auto_edit",
            meaning: "edits without asking",
            arguments: &[MODE_OPTION, "auto_edit"],
            is_unguarded: false,
        },
        Mode { name: "yolo", meaning: "never asks", arguments: &[MODE_OPTION, "yolo"], is_unguarded: true },
    ],
    mode_options: &[MODE_OPTION, "--yolo"],
    model_option: Some("--model"),
    name_option: None,
};

impl CommandLine for Gemini {
    fn options(&self) -> &'static [Group] {
        OPTIONS
    }

    fn other_subcommands(&self) -> &'static str {
        OTHER_SUBCOMMANDS
    }

    fn path_options(&self) -> &'static [&'static str] {
        &["--include-directories", "--policy", "--admin-policy"]
    }

    fn storable(&self, name: &str, value: &str) -> Option<String> {
        (name != "--allowed-tools" || !may_be_secret(value)).then(|| value.to_owned())
    }

    fn may_restrict(&self, _: &str, _: &str) -> bool {
        false
    }

    /// A key changes the mode and leaves no record, so a mode that asks less is never passed on.
    fn inherit(&self, origin: &Origin<'_>, mut flags: Flags) -> Inherited {
        let grants = ["--allowed-tools", "--include-directories", "--skip-trust"];
        let mut notes = Vec::from_iter(
            flags.remove_grants(origin, |flag| (!grants.contains(&&*flag.name)).then(|| flag.clone())),
        );
        let given = flags.remove(MODE_OPTION).or(flags.has("--yolo").then(|| "yolo".to_owned()));
        flags.remove("--yolo");
        let mut plans = origin.session.progress.iter().flat_map(|progress| &progress.plans);
        let is_planning = origin.session.permission_mode.as_deref() == Some("plan")
            || (given.as_deref() == Some("plan") && !plans.any(|plan| plan.status == PlanStatus::Approved));
        match given {
            _ if is_planning => flags.push(MODE_OPTION, "plan"),
            Some(given) => {
                flags.push(MODE_OPTION, "default");
                let note = format!(
                    "Gemini CLI does not record whether it is still in {given} mode, so it will ask."
                );
                notes.extend((given != "default" && given != "plan").then_some(note));
            }
            None => {}
        }
        Inherited { flags, notes }
    }
}

impl Launcher for Gemini {
    fn arguments(&self, start: &Start, flags: &[String], has_terminal: bool) -> Option<Vec<String>> {
        let last = match start {
            Start::Resume(id) => Some(format!("--resume={id}")),
            // These characters would start a command, even after a space.
            Start::Fresh { task, .. } => task.as_ref().map(|task| {
                let lead = if task.text().starts_with(['/', '!', '?']) { "Message: " } else { "" };
                format!("--prompt-interactive={lead}{}", task.text())
            }),
        };
        has_terminal.then(|| flags.iter().cloned().chain(last).collect())
    }

    fn start_options(&self) -> &'static StartOptions {
        &START_OPTIONS
    }

    fn calls(&self, _: &Object<'_>) -> Vec<CallEvent> {
        Vec::new()
    }

    fn update_report(&self, _: &Object<'_>, _: &mut HeadlessReport) {}

    fn own_process(&self, to: &Contact) -> Result<u32> {
        processes::own_process(to)
    }

    fn stop(&self, to: &Contact, _: &[String]) -> Result<Stopping> {
        OwnedProcess::verify(Agent::Gemini, to)?.terminate().map(|()| Stopping::Ending)
    }

    /// Gemini CLI records no exit, so only a session that was cut off in a call is known to have been lost.
    fn unfinished_sessions(&self, home: &Path) -> Vec<(String, Time)> {
        let since = Some(clock::now() - UNFINISHED_AGE);
        let all = chats::in_home(home).into_iter();
        let recent = all.filter(|path| files::modified(path) >= since).filter_map(|path| Chat::read(&path));
        recent
            .filter(|chat| matches!(chat.step, Some(Step::Call { .. })))
            .map(|chat| (chat.header.id, chat.active))
            .collect()
    }

    fn parent_of(&self, transcript: &Path) -> Option<String> {
        transcript
            .parent()
            .filter(|folder| folder.parent().is_some_and(|chats| chats.ends_with("chats")))
            .map(name_of)
    }

    fn spend(&self, record: &Object<'_>) -> Option<(String, u64)> {
        let tokens = record.object("tokens");
        let count = |name| tokens.get(name).count().unwrap_or(0);
        let fresh = tokens.get("input").count()?.saturating_sub(count("cached"));
        Some((record.string("id")?, fresh + count("output") + count("thoughts")))
    }
}
