//! Reads what `plugin.js` reports from inside OpenCode, and sends it commands.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::{Value, json};

use super::settings::ModelLimit;
use crate::agents::items::{hunks, plan_request, questions};
use crate::agents::json::{Json, Object};
use crate::agents::plugin::Plugin;
use crate::agents::{Asked, MaybeDelivered};
use crate::domain::Time;
use crate::domain::inbox::request::{Act, FileChange, Permission, Request};
use crate::system::files;

pub const PLUGIN: Plugin = Plugin {
    file: "plugins/ostler.js",
    text: include_str!("plugin.js"),
    state_folder: "ostler",
    drawback: "With any plugin, OpenCode installs the npm package @opencode-ai/plugin before it next starts. \
               Without a network, each start waits about 90 seconds for that.",
};
const TIMEOUT: Duration = Duration::from_secs(10);

/// The state that one instance of the plugin last wrote.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub socket: Option<PathBuf>,
    pub sessions: Vec<Activity>,
    pub asked: Vec<Asked>,
    pub limits: Vec<(String, ModelLimit)>,
}

#[derive(Clone, Debug)]
pub struct Activity {
    pub session: String,
    pub is_busy: bool,
    /// When the process first worked on the session, and when `is_busy` last changed.
    pub first: Time,
    pub since: Time,
}

/// The process that wrote a report, by the file's name.
pub fn writer(file: &Path) -> Option<u32> {
    file.file_name()?.to_str()?.strip_suffix(".json")?.split_once('-')?.0.parse().ok()
}

impl Report {
    pub fn read(file: &Path) -> Result<Self, String> {
        let text = files::read_text(file).map_err(|error| error.to_string())?;
        let state = Object::parse(&text).map_err(|error| error.to_string())?;
        let worktree = PathBuf::from(&*state.str("worktree"));
        let activity = |(session, own): (std::borrow::Cow<'_, str>, Json<'_>)| {
            let own = own.object();
            let (first, since) = (own.get("first").epoch_millis()?, own.get("since").epoch_millis()?);
            Some(Activity { session: session.into_owned(), is_busy: own.get("busy").is_true(), first, since })
        };
        let asked = |request: Object<'_>| Asked {
            thread: request.str("sessionID").into_owned(),
            reference: request.str("id").into_owned(),
            since: request.get("since").epoch_millis(),
            request: Arc::new(match &*request.str("kind") {
                "question" => question(&request, &worktree),
                _ => permission(&request),
            }),
        };
        Ok(Self {
            socket: state.get("listens").is_true().then(|| file.with_extension("sock")),
            sessions: state.object("sessions").entries().filter_map(activity).collect(),
            asked: state.object("requests").entries().map(|(_, request)| asked(request.object())).collect(),
            limits: (state.object("limits").entries())
                .filter_map(|(model, limit)| {
                    Some((model.into_owned(), ModelLimit::of(|name| limit.object().get(name).count())?))
                })
                .collect(),
        })
    }
}

/// The experimental plan mode asks for approval with a question.
fn question(request: &Object<'_>, worktree: &Path) -> Request {
    let questions = questions(request.get("questions"), "multiple");
    let plan = match &questions[..] {
        [only] => only.text.strip_prefix("Plan at ").and_then(|rest| {
            rest.strip_suffix(
                " is complete. Would you like to switch to the build agent and start implementing?",
            )
        }),
        _ => None,
    };
    match plan.map(|path| worktree.join(path)) {
        Some(file) => plan_request(file),
        None => Request::Questions { questions, blocks: true },
    }
}

fn permission(request: &Object<'_>) -> Request {
    let (name, metadata) = (request.str("permission"), request.object("metadata"));
    let listed = |field| request.get(field).items().filter_map(Json::string).collect_vec();
    let change = |path: String, diff: &str| {
        let diff = hunks(diff);
        let verb = if diff.starts_with("@@ -0,0 ") { "create" } else { "edit" };
        FileChange { path: path.into(), verb: verb.to_owned(), diff }
    };
    let of_patch = |file: Object<'_>| {
        let own = change(
            file.str("filePath").into(),
            &file.string("patch").or(file.string("diff")).unwrap_or_default(),
        );
        match file.string("movePath") {
            Some(to) => FileChange { verb: format!("move to {to}:"), ..own },
            None if file.str("type") == "delete" => FileChange { verb: "delete".to_owned(), ..own },
            None => own,
        }
    };
    let (act, details) = match (&*name, metadata.string("command"), metadata.string("diff")) {
        ("bash", Some(script), _) => (Act::Run(script), metadata.others(&["command"])),
        ("edit", ..) if metadata.get("files").items().next().is_some() => {
            (Act::Edit(metadata.get("files").items().map(Json::object).map(of_patch).collect()), Vec::new())
        }
        ("edit", _, Some(diff)) => {
            (Act::Edit(vec![change(metadata.str("filepath").into(), &diff)]), Vec::new())
        }
        _ => {
            let patterns = ("for".to_owned(), listed("patterns").join(", "));
            (Act::Use(name.replace('_', " ")), [patterns].into_iter().chain(metadata.others(&[])).collect())
        }
    };
    let always =
        listed("always").into_iter().map(|pattern| format!("allow {name} {pattern}, until OpenCode exits"));
    Request::Permission(Permission { act, details, always: always.collect() })
}

/// Runs one of the plugin's actions on the session or the request `id`.
pub fn command(socket: &Path, action: &str, id: &str, body: Value) -> Result<()> {
    let mut stream = UnixStream::connect(socket).context("ostler's plugin in OpenCode does not answer")?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let line = format!("{}\n", json!({"action": action, "id": id, "body": body}));
    stream.write_all(line.as_bytes()).context("ostler's plugin in OpenCode takes no input")?;
    let mut status = String::new();
    BufReader::new(stream.take(16)).read_line(&mut status).context(MaybeDelivered)?;
    match status.trim().parse::<u16>().context(MaybeDelivered)? {
        200..300 => Ok(()),
        404 if action == "reply" => bail!("the request was answered in the agent's terminal"),
        status => bail!("OpenCode refused it, with status {status}; do it in its terminal"),
    }
}
