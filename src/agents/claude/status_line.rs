//! Wraps the user's status line command to read the quota, which Claude Code reports only to the status line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstRootNode, CstStringLit};
use serde_json::json;

use super::Claude;
use crate::agents::hook::StatusLine;
use crate::agents::json::Object;
use crate::domain::session::quota::QuotaWindow;

const KEY: &str = "statusLine";
/// Joins ostler's command to the user's. If ostler is missing, `cat` replaces it, and the user's command still runs.
const PIPE_TO_USER_COMMAND: &str = " --pass 2>/dev/null || cat; } | (\n";
const END: &str = "\n)";
const STANDALONE_SUFFIX: &str = " --print 2>/dev/null";
/// The initial text of a settings file that ostler creates. `$schema` distinguishes it from a user's empty file.
const NEW_FILE: &str = "{\n  \"$schema\": \"https://json.schemastore.org/claude-code-settings.json\"\n}\n";

/// Escapes `text` for use inside a JSON string.
fn json_escaped(text: &str) -> String {
    let literal = json!(text).to_string();
    literal[1..literal.len() - 1].to_owned()
}

/// Returns any BOM and the syntax tree. Parsing is strict, so ostler never edits a file that Claude Code rejects.
fn parse(settings: &str) -> Result<(&str, CstRootNode)> {
    let body = settings.trim_start_matches('\u{feff}');
    Object::parse(body).context("the file is not valid JSON")?;
    Ok((&settings[..settings.len() - body.len()], CstRootNode::parse(body, &ParseOptions::default())?))
}

fn command(root: &CstRootNode) -> Option<CstStringLit> {
    root.object_value()?.object_value(KEY)?.get("command")?.value()?.as_string_lit()
}

impl StatusLine for Claude {
    fn settings_file(&self, home: &Path) -> (PathBuf, &'static str) {
        (home.join("settings.json"), NEW_FILE)
    }

    fn quota(&self, payload: &str) -> (String, Vec<QuotaWindow>) {
        let payload = Object::of(payload);
        let limits = payload.object("rate_limits");
        let window = |(key, minutes)| {
            let figures = limits.object(key);
            Some(QuotaWindow {
                minutes,
                used_percent: figures.get("used_percentage").float()?.clamp(0.0, 100.0),
                resets_at: figures.get("resets_at").epoch_seconds(),
            })
        };
        let windows = [("five_hour", 300), ("seven_day", 10_080)].into_iter().filter_map(window).collect();
        (payload.str("session_id").into_owned(), windows)
    }

    fn wrapped(&self, settings: &str, hook_command: &str) -> Result<String> {
        let settings = self.unwrapped(settings)?;
        let (bom, root) = parse(&settings)?;
        match (command(&root), root.object_value_or_set()) {
            (Some(own), _) => {
                let raw = own.raw_value();
                own.set_raw_value(format!(
                    "\"{}{}{}\"",
                    json_escaped(&format!("{{ {hook_command}{PIPE_TO_USER_COMMAND}")),
                    &raw[1..raw.len() - 1],
                    json_escaped(END)
                ));
            }
            (None, object) if object.get(KEY).is_some() => bail!("the file's {KEY} has no command"),
            (None, object) => {
                // The key is inserted as text, because jsonc_parser would spread a one-line file over several lines.
                let (head, tail) = settings.split_at(settings.trim_end().len() - 1);
                let inside = head.split_once('{').map_or("", |(_, inside)| inside);
                let (space, comma) = match object.properties().is_empty() {
                    true => ("", ""),
                    false => (&inside[..inside.len() - inside.trim_start().len()], ","),
                };
                let (last, line) = (
                    head.trim_end(),
                    json!({"type": "command", "command": format!("{hook_command}{STANDALONE_SUFFIX}")}),
                );
                return Ok(format!("{last}{comma}{space}\"{KEY}\": {line}{}{tail}", &head[last.len()..]));
            }
        }
        Ok(format!("{bom}{root}"))
    }

    fn unwrapped(&self, settings: &str) -> Result<String> {
        let (bom, root) = parse(settings)?;
        if let Some(command) = command(&root) {
            let raw = command.raw_value();
            let own = raw
                .split_once(&json_escaped(PIPE_TO_USER_COMMAND))
                .and_then(|(_, rest)| rest.strip_suffix(&format!("{}\"", json_escaped(END))));
            match (own, root.object_value().and_then(|object| object.get(KEY))) {
                (Some(own), _) => command.set_raw_value(format!("\"{own}\"")),
                (None, Some(line))
                    if raw.ends_with(&format!("{STANDALONE_SUFFIX}\"")) && raw.contains(" --quota ") =>
                {
                    let (text, line) = (root.to_string(), line.to_string());
                    let (before, after) = text.split_once(&line).unwrap_or((&text, ""));
                    return Ok(
                        match (before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
                            (Some(before), _) => format!("{bom}{before}{after}"),
                            (None, rest) => format!("{bom}{before}{}", rest.map_or(after, str::trim_start)),
                        },
                    );
                }
                _ => {}
            }
        }
        Ok(format!("{bom}{root}"))
    }

    fn is_wrapped(&self, settings: &str) -> bool {
        settings.contains(" --quota ")
            && (settings.contains(&json_escaped(PIPE_TO_USER_COMMAND))
                || settings.contains(STANDALONE_SUFFIX))
    }
}
