//! Claude Code's command-line options, and how a later session inherits the mode, model and restrictions.

use std::path::Path;

use serde_json::{Map, Value};

use super::Claude;
use crate::agents::flags::{CommandLine, Flag, Flags, Group, Inherited, OptionRole, Origin, Values};
use crate::agents::json::{Json, Object};
use crate::agents::storable_arguments::{is_plain_command, is_plain_setting, may_be_secret};
use crate::agents::{Contact, Launcher, Messaging};
use crate::domain::identity::Agent;
use crate::domain::session::state::Reported;
use crate::system::files;

const OPTIONS: &[Group] = &[
    Group(
        Values::None,
        OptionRole::NoSession,
        "--bg|--background --print|-p --desktop --tmux --help|-h --version|-v",
    ),
    Group(
        Values::None,
        OptionRole::Once,
        "--continue|-c --fork-session --allow-account-switch \
         --forward-subagent-text --include-hook-events --include-partial-messages --no-session-persistence \
         --replay-user-messages --debug-to-stderr --enable-auth-status --init",
    ),
    Group(
        Values::One,
        OptionRole::Once,
        "--session-id --name|-n --input-format --output-format --json-schema --max-budget-usd --max-turns \
         --permission-prompts --permission-prompt-tool --environment --debug-file --resume-session-at",
    ),
    Group(
        Values::Optional,
        OptionRole::Once,
        "--resume|-r --worktree|-w --from-pr --teleport --cloud --debug|-d --prompt-suggestions",
    ),
    Group(Values::Many, OptionRole::Once, "--file"),
    Group(
        Values::None,
        OptionRole::Loosens,
        "--dangerously-skip-permissions --allow-dangerously-skip-permissions --bare --safe-mode --chrome",
    ),
    Group(Values::One, OptionRole::Loosens, "--permission-mode --setting-sources"),
    Group(Values::Optional, OptionRole::Loosens, "--remote-control|--rc"),
    Group(Values::Many, OptionRole::Loosens, "--add-dir --allowedTools|--allowed-tools --channels"),
    Group(Values::None, OptionRole::Mixed, "--brief --exclude-dynamic-system-prompt-sections"),
    Group(
        Values::One,
        OptionRole::Mixed,
        "--model --fallback-model --effort --autocompact --agent --agents --settings --plugin-dir --plugin-url \
         --system-prompt --system-prompt-file --append-system-prompt --append-system-prompt-file \
         --system-prompt-snapshot --remote-control-session-name-prefix --teammate-mode --thinking \
         --max-thinking-tokens",
    ),
    Group(Values::Many, OptionRole::Mixed, "--tools --mcp-config --betas"),
    Group(
        Values::None,
        OptionRole::Safe,
        "--restricted --strict-mcp-config --disable-slash-commands --no-chrome --verbose --ide --ax-screen-reader",
    ),
    Group(Values::Many, OptionRole::Safe, "--disallowedTools|--disallowed-tools"),
];

const OTHER_SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode doctor gateway import install kill logs mcp \
    plugin plugins purge respawn rm setup-token stop ultrareview update upgrade";

/// Claude Code records these in the transcript, and uses them again when it resumes.
const SYSTEM_PROMPTS: [&str; 2] = ["--system-prompt", "--append-system-prompt"];
/// These options only add permissions, tools or ways to send a prompt. Others, such as `--bare`, also remove some.
const GRANTS: [&str; 6] =
    ["--allowedTools", "--add-dir", "--mcp-config", "--chrome", "--channels", "--remote-control"];
/// The text that the footer shows for each permission mode.
const FOOTERS: [(&str, &str); 6] = [
    ("⏸ manual mode on", "manual"),
    ("⏸ plan mode on", "plan"),
    ("⏵⏵ accept edits on", "acceptEdits"),
    ("⏵⏵ auto mode on", "auto"),
    ("⏵⏵ don't ask on", "dontAsk"),
    ("⏵⏵ bypass permissions on", "bypassPermissions"),
];

impl CommandLine for Claude {
    fn options(&self) -> &'static [Group] {
        OPTIONS
    }

    fn other_subcommands(&self) -> &'static str {
        OTHER_SUBCOMMANDS
    }

    fn true_colour_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_CODE_TMUX_TRUECOLOR")
    }

    fn path_options(&self) -> &'static [&'static str] {
        &[
            "--settings",
            "--add-dir",
            "--mcp-config",
            "--plugin-dir",
            "--system-prompt-file",
            "--append-system-prompt-file",
        ]
    }

    fn storable(&self, name: &str, value: &str) -> Option<String> {
        let is_inline = super::settings::is_inline(value);
        let is_private = match name {
            "--settings" if is_inline => return storable_settings(value),
            "--mcp-config" | "--agents" => is_inline,
            "--plugin-url" => may_be_secret(value),
            "--allowedTools" | "--disallowedTools" => {
                let all = split_rules(value);
                let is_kept = |rule: &&str| is_storable_rule(rule, name == "--allowedTools");
                let kept: Vec<&str> = all.iter().copied().filter(is_kept).collect();
                if kept != all {
                    return (!kept.is_empty()).then(|| kept.join(","));
                }
                false
            }
            _ => SYSTEM_PROMPTS.contains(&name),
        };
        (!is_private).then(|| value.to_owned())
    }

    fn may_restrict(&self, name: &str, _: &str) -> bool {
        !GRANTS.contains(&name) && !SYSTEM_PROMPTS.contains(&name)
    }

    fn inherit(&self, origin: &Origin<'_>, mut flags: Flags) -> Inherited {
        let mut notes = Vec::new();
        flags.incomplete.retain(|name| !SYSTEM_PROMPTS.contains(&&**name));
        // Claude Code does not start with an agent whose definition is missing.
        if flags.incomplete.iter().any(|name| name == "--agents") && flags.remove("--agent").is_some() {
            notes.push("--agent is left out, because its definition may have been in --agents.".to_owned());
        }
        let folder = origin.session.place.cwd.clone().unwrap_or_default();
        notes.extend(flags.remove_grants(origin, |flag| match (&*flag.name, &flag.values[..]) {
            ("--settings", [value]) => {
                let value = settings_without_grants(value, &folder).unwrap_or_else(|| value.clone());
                Some(Flag { name: flag.name.clone(), values: vec![value] })
            }
            (name, _) => (!GRANTS.contains(&name)).then(|| flag.clone()),
        }));
        let shown = origin.live.and_then(mode_in_footer);
        let mut mode = match shown.or(origin.session.permission_mode.as_deref()) {
            Some("default") => "manual",
            Some(mode) => mode,
            None => {
                notes.push(
                    "The session's permission mode is not known, so it starts in manual mode.".to_owned(),
                );
                "manual"
            }
        };
        if !matches!(mode, "manual" | "plan" | "dontAsk") {
            if flags.may_lack_restriction {
                notes.push(format!(
                    "The session starts in manual mode, not {mode}, because a restriction may be missing."
                ));
                mode = "manual";
            } else if origin.live.is_some() && shown.is_none() {
                notes.push(
                    "This is the mode of its last turn. A later Shift+Tab could not be seen.".to_owned(),
                );
            }
        }
        for name in self.start_options().mode_options {
            flags.remove(name);
        }
        flags.push("--permission-mode", mode);
        let given =
            flags.remove("--model").filter(|_| origin.are_flags_known || origin.session.model.is_none());
        if let Some(model) = model(given, origin.session.model.as_deref()) {
            flags.push("--model", model);
        }
        // A resumed session keeps its name.
        if let Some(name) = origin.live.and_then(|to| to.live.name.as_ref()) {
            flags.push("--name", name);
        }
        Inherited { flags, notes }
    }
}

/// The options of a background job, from its state file. Its process started in advance, without those options.
pub fn of_job(home: &Path, job: &str) -> Option<Flags> {
    let text = files::read_text(&home.join("jobs").join(job).join("state.json")).ok()?;
    let words = Some(Object::of(&text).get("respawnFlags")).filter(|words| words.exists())?;
    Some(Flags::parse(Agent::Claude, &words.items().filter_map(Json::string).collect::<Vec<_>>()))
}

/// Commas and spaces separate rules, except inside a rule's parentheses.
fn split_rules(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    list.split(is_separator).filter(|rule| !rule.is_empty()).collect()
}

fn is_storable_rule(rule: &str, allows: bool) -> bool {
    let is_plain = rule.split_once('(').is_none_or(|(tool, pattern)| {
        ["Read", "Edit", "Write"].contains(&tool) || pattern.strip_suffix(')').is_some_and(is_plain_command)
    });
    // A deny rule often names a file of secrets, which is harmless. An allow rule may contain a real token.
    is_plain && !(allows && may_be_secret(rule))
}

/// The lists directly under a key of the settings, each with its name.
fn lists<'a>(
    settings: &'a mut Map<String, Value>,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a mut Vec<Value>)> {
    let fields = settings.get_mut(key).and_then(Value::as_object_mut).into_iter().flatten();
    fields.filter_map(|(name, list)| Some((name, list.as_array_mut()?)))
}

fn storable_settings(text: &str) -> Option<String> {
    let mut settings: Map<String, Value> = serde_json::from_str(text).ok()?;
    let before = settings.clone();
    let is_storable =
        |key: &str, value: &Value| is_plain_setting(key, value) && !may_be_secret(&format!("{key} {value}"));
    for (kind, rules) in lists(&mut settings, "permissions") {
        rules.retain(|rule| rule.as_str().is_some_and(|rule| is_storable_rule(rule, kind == "allow")));
    }
    for (event, hooks) in lists(&mut settings, "hooks") {
        hooks.retain(|hook| is_storable(event, hook));
    }
    for (_, commands) in lists(&mut settings, "sandbox").filter(|(name, _)| *name == "excludedCommands") {
        commands.retain(|command| command.as_str().is_some_and(is_plain_command));
    }
    settings.retain(|key, value| match &**key {
        "permissions" | "sandbox" => true,
        _ => value.is_boolean() || value.is_number() || is_storable(key, value),
    });
    Some(if settings == before { text.to_owned() } else { Value::Object(settings).to_string() })
}

/// Converts a `--settings` value to inline settings without grants. `None` if it has no grants or is invalid.
fn settings_without_grants(value: &str, folder: &Path) -> Option<String> {
    let is_inline = super::settings::is_inline(value);
    let text = if is_inline { value.to_owned() } else { files::read_text(&folder.join(value)).ok()? };
    let mut settings: Map<String, Value> = serde_json::from_str(&text).ok()?;
    let before = settings.clone();
    settings.retain(|key, _| !["enableAllProjectMcpServers", "enabledMcpjsonServers"].contains(&&**key));
    for (key, name) in
        [("permissions", "allow"), ("permissions", "additionalDirectories"), ("hooks", "PermissionRequest")]
    {
        settings.get_mut(key).and_then(Value::as_object_mut).map(|fields| fields.remove(name));
    }
    if let Some(Value::Object(sandbox)) = settings.get_mut("sandbox") {
        // By default, a command in the sandbox runs with no dialog.
        sandbox.insert("autoAllowBashIfSandboxed".to_owned(), false.into());
    }
    // Other users can read a command line, so a file's secrets must not move there.
    (settings != before).then(|| storable_settings(&Value::Object(settings).to_string()))?
}

/// Keeps the `--model` value while it still names the current model, since replies omit provider-specific ids.
fn model(given: Option<String>, current: Option<&str>) -> Option<String> {
    let is_current = |given: &String| {
        current.is_none_or(|current| {
            let is_providers = given.contains(current) && given.contains(['.', '@', '/']);
            is_providers || given == "opusplan" || given.starts_with("arn:")
        })
    };
    given.filter(is_current).or(current.map(str::to_owned))
}

/// Reads the mode from the screen. Claude Code records a Shift+Tab only with the next prompt or when it exits.
fn mode_in_footer(to: &Contact) -> Option<&'static str> {
    // A dialog replaces the footer, and its text comes from the model, so it must not be read as a mode.
    let has_footer = matches!(to.live.reported, Reported::Idle | Reported::Busy | Reported::Background);
    let screen = Claude.pane(to).filter(|_| has_footer)?.capture().ok()?;
    screen.rows.iter().map(|row| &row.text).rev().take_while(|line| !line.starts_with('─')).find_map(|line| {
        FOOTERS.iter().find(|(words, _)| line.trim_start().starts_with(words)).map(|(_, mode)| *mode)
    })
}
