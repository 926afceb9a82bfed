//! Codex's command-line options, and how a later session inherits the sandbox, approval policy and model.

use std::path::Path;

use serde_json::Value;

use super::Codex;
use crate::agents::flags::{CommandLine, Flag, Flags, Group, Inherited, OptionRole, Origin, Values};
use crate::agents::json::{Json, Object};
use crate::agents::storable_arguments::{is_plain_setting, may_be_secret};
use crate::system::files;
use crate::system::tail::Tail;

const OPTIONS: &[Group] = &[
    Group(Values::None, OptionRole::NoSession, "--help|-h --version|-V"),
    // The first three options need not be inherited, because the rollout records their effect.
    Group(
        Values::None,
        OptionRole::Once,
        "--dangerously-bypass-approvals-and-sandbox|--yolo --approve-for-me --full-auto --last --all \
         --include-non-interactive --worktree --cloud --json --skip-git-repo-check",
    ),
    Group(
        Values::One,
        OptionRole::Once,
        "--cd|-C --add-dir --env --color --output-schema --output-last-message|-o",
    ),
    Group(Values::Many, OptionRole::Once, "--image|-i"),
    Group(Values::None, OptionRole::Loosens, "--search --dangerously-bypass-hook-trust"),
    Group(Values::One, OptionRole::Loosens, "--sandbox|-s --ask-for-approval|-a --enable"),
    Group(Values::None, OptionRole::Mixed, "--oss --no-daemon"),
    Group(
        Values::One,
        OptionRole::Mixed,
        "--model|-m --profile|-p --config|-c --local-provider --remote --remote-auth-token-env",
    ),
    Group(Values::None, OptionRole::Safe, "--no-alt-screen --strict-config"),
    Group(Values::One, OptionRole::Safe, "--disable"),
];

/// `resume` and `fork` are missing, because they open a session.
const OTHER_SUBCOMMANDS: &str = "agents app-server archive completion debug delete doctor e exec exec-server features help \
    login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control review sandbox unarchive update";

impl CommandLine for Codex {
    fn options(&self) -> &'static [Group] {
        OPTIONS
    }

    fn other_subcommands(&self) -> &'static str {
        OTHER_SUBCOMMANDS
    }

    fn storable(&self, name: &str, value: &str) -> Option<String> {
        let is_private = match (name, value.split_once('=')) {
            ("--config", Some((_, set))) if set.parse::<bool>().is_ok() || set.parse::<i64>().is_ok() => {
                false
            }
            ("--config", _) => {
                let parts =
                    ["instructions", "prompt", "header", ".env", "env=", "env =", ".args", "policy.set"];
                let (path, set) = setting(value);
                may_be_secret(value)
                    || parts.iter().any(|part| value.contains(part))
                    || !is_plain_setting(path.last().unwrap_or(&""), &set)
            }
            ("--remote", _) => may_be_secret(value),
            _ => false,
        };
        (!is_private).then(|| value.to_owned())
    }

    fn may_restrict(&self, name: &str, value: &str) -> bool {
        name != "--config"
            || !matches!(
                setting(value).0[..],
                [
                    "model_providers"
                        | "notify"
                        | "otel"
                        | "instructions"
                        | "developer_instructions"
                        | "compact_prompt",
                    ..
                ]
            )
    }

    fn inherit(&self, origin: &Origin<'_>, mut flags: Flags) -> Inherited {
        let recorded = origin.session.transcript.as_deref().map(Recorded::read).unwrap_or_default();
        let config = files::read_text(&origin.session.key.home.path.join("config.toml")).unwrap_or_default();
        let config: toml::Table = toml::from_str(&config).unwrap_or_default();
        let mut notes = Vec::from_iter(remove_grants(&mut flags, origin));
        // `--config` can make a session run outside the daemon, so it is passed only if the value could differ.
        let has_layers = flags.has("--profile") || flags.has("--config");
        let set = |flags: &mut Flags, key: &str, value: toml::Value, default: toml::Value| {
            let (table, name) = key.split_once('.').map_or((Some(&config), key), |(table, name)| {
                (config.get(table).and_then(toml::Value::as_table), name)
            });
            if has_layers || *table.and_then(|table| table.get(name)).unwrap_or(&default) != value {
                flags.push("--config", format!("{key}={value}"));
            }
        };

        let mut read_only = |reason: &str| {
            notes.push(format!("{reason}, so Codex starts with a read-only sandbox."));
            Sandbox::ReadOnly
        };
        let approval = recorded.approval.filter(|policy| matches!(&**policy, "never" | "on-request"));
        let sandbox = match recorded.sandbox {
            None => read_only("The session's sandbox is not known"),
            _ if flags.may_lack_restriction => read_only("A restriction may be missing"),
            _ if approval.is_none() => {
                read_only("The session's approval policy cannot be given on the command line")
            }
            // This applies only to a live session, because a resumed thread returns to plan mode by itself.
            _ if recorded.is_planning && origin.live.is_some() => {
                read_only("Codex cannot start in plan mode")
            }
            Some(sandbox) => sandbox,
        };
        let reviewer = recorded.reviewer.filter(|_| !flags.may_lack_restriction);
        flags.remove("--sandbox");
        flags.remove("--ask-for-approval");
        match sandbox {
            Sandbox::ReadOnly => flags.push("--sandbox", "read-only"),
            Sandbox::Off => flags.push("--sandbox", "danger-full-access"),
            Sandbox::Named(id) => set(&mut flags, "default_permissions", id.into(), "".into()),
            Sandbox::WorkspaceWrite(values) => {
                flags.push("--sandbox", "workspace-write");
                for (key, value) in values {
                    set(&mut flags, &format!("sandbox_workspace_write.{key}"), value.into(), false.into());
                }
                recorded.added_folders.into_iter().for_each(|folder| flags.push("--add-dir", folder));
            }
        }
        flags.push("--ask-for-approval", approval.as_deref().unwrap_or("on-request"));
        set(&mut flags, "approvals_reviewer", reviewer.as_deref().unwrap_or("user").into(), "user".into());
        let given = flags.remove("--model");
        let is_embedded = flags.has("--profile") || flags.has("--config") || flags.has("--no-daemon");
        // The daemon resumes a thread with its model and reasoning effort, and `--model` would reset the effort.
        if (is_embedded || origin.live.is_some())
            && let Some(model) = recorded.model.or(given)
        {
            flags.push("--model", model);
            let configured = config.get("model_reasoning_effort").and_then(toml::Value::as_str);
            match recorded.effort {
            Some(effort) if is_embedded => {
                flags.push("--config", format!("model_reasoning_effort={effort:?}"))
            }
            Some(effort) if configured != Some(&effort) => notes.push(format!(
                "The session's reasoning effort, {effort}, cannot be given to Codex's daemon; choose it with /model."
            )),
            _ => {}
        }
        }
        Inherited { flags, notes }
    }
}

/// The parts of a `--config` key, and its value. Codex takes a value that is not TOML as a string.
fn setting(text: &str) -> (Vec<&str>, Value) {
    let (key, value) = text.split_once('=').unwrap_or((text, ""));
    let parsed = toml::from_str::<Value>(&format!("value = {value}")).ok();
    let value = parsed.map_or_else(|| value.into(), |mut table| table["value"].take());
    (key.trim().split('.').collect(), value)
}

fn remove_grants(flags: &mut Flags, origin: &Origin<'_>) -> Option<String> {
    // Codex rejects settings for an MCP server with no command or URL, so all of its settings are removed together.
    let added_server = |text: &String| match setting(text) {
        (path, value) if path.len() == 2 && path[0] == "mcp_servers" => {
            value.get("command").or(value.get("url")).map(|_| path[1].to_owned())
        }
        (path, _) => matches!(path[..], ["mcp_servers", _, "command" | "url"]).then(|| path[1].to_owned()),
    };
    let added: Vec<String> = flags.values("--config").filter_map(added_server).collect();
    let is_grant = |text: &String| {
        let (path, value) = setting(text);
        match path[..] {
            ["mcp_servers", server, ..] if added.iter().any(|name| name == server) => true,
            ["features" | "tools", ..] | [.., "enabled" | "network_access"] => value == true,
            ["web_search"] => value == "live",
            [.., "writable_roots"] => true,
            [.., "trust_level"] => value == "trusted",
            [.., last] => last.ends_with("approval_mode") && value == "approve",
            [] => false,
        }
    };
    flags.remove_grants(origin, |flag: &Flag| {
        let grants = match &*flag.name {
            "--config" => flag.values.iter().any(is_grant),
            name => ["--search", "--enable", "--dangerously-bypass-hook-trust"].contains(&name),
        };
        (!grants).then(|| flag.clone())
    })
}

/// A thread's settings, as its rollout last recorded them.
#[derive(Default)]
struct Recorded {
    model: Option<String>,
    effort: Option<String>,
    approval: Option<String>,
    reviewer: Option<String>,
    sandbox: Option<Sandbox>,
    added_folders: Vec<String>,
    is_planning: bool,
}

enum Sandbox {
    ReadOnly,
    /// Holds the values of the `[sandbox_workspace_write]` table.
    WorkspaceWrite([(&'static str, bool); 3]),
    Off,
    /// A user-defined permission profile, which `--sandbox` would override.
    Named(String),
}

impl Recorded {
    fn read(rollout: &Path) -> Self {
        let mut recorded = Self::default();
        // A setting that cannot be read stays unknown, and the strictest value is used instead.
        let _ = Tail::new(rollout).read_lines(|line| {
            let is_wanted = line.contains("\"turn_context\"") || line.contains("\"thread_settings\"");
            let record = Object::of(if is_wanted { line } else { "" });
            let payload = record.object("payload");
            match (&*record.str("type"), &*payload.str("type")) {
                ("turn_context", _) => recorded = Self::of(&payload),
                ("event_msg", "thread_settings_applied") => {
                    recorded = Self::of(&payload.object("thread_settings"))
                }
                _ => {}
            }
        });
        recorded
    }

    fn of(settings: &Object<'_>) -> Self {
        let roots = [
            settings.get("runtime_workspace_roots"),
            settings.object("sandbox_policy").get("writable_roots"),
        ];
        let roots = roots.into_iter().flat_map(Json::items).filter_map(Json::string);
        Self {
            model: settings.string("model"),
            effort: settings.string("effort").or(settings.string("reasoning_effort")),
            approval: settings.string("approval_policy"),
            reviewer: settings.string("approvals_reviewer"),
            sandbox: Sandbox::of(settings),
            added_folders: roots.filter(|root| *root != settings.str("cwd")).collect(),
            is_planning: settings.object("collaboration_mode").str("mode") == "plan",
        }
    }
}

impl Sandbox {
    fn of(settings: &Object<'_>) -> Option<Self> {
        const KEYS: [&str; 3] = ["network_access", "exclude_slash_tmp", "exclude_tmpdir_env_var"];
        // The ids of Codex's own profiles start with a colon.
        let named = settings.object("active_permission_profile").string("id");
        if let Some(id) = named.filter(|id| !id.starts_with(':')) {
            return Some(Self::Named(id));
        }
        let (policy, profile) = (settings.object("sandbox_policy"), settings.object("permission_profile"));
        let entries = profile.object("file_system").get("entries").items().map(Json::object);
        let writable: Vec<String> = entries
            .filter(|entry| entry.str("access") == "write")
            .map(|entry| entry.object("path").object("value").str("kind").into_owned())
            .collect();
        let excludes = |kind: &str| !writable.iter().any(|known| known == kind);
        Some(match (&*policy.str("type"), &*profile.str("type")) {
            ("read-only", _) => Self::ReadOnly,
            ("workspace-write", _) => Self::WorkspaceWrite(KEYS.map(|key| (key, policy.get(key).is_true()))),
            ("danger-full-access", _) | ("", "disabled") => Self::Off,
            ("", "managed") if writable.is_empty() => Self::ReadOnly,
            ("", "managed") => Self::WorkspaceWrite([
                (KEYS[0], profile.str("network") == "enabled"),
                (KEYS[1], excludes("slash_tmp")),
                (KEYS[2], excludes("tmpdir")),
            ]),
            _ => return None,
        })
    }
}
