//! Finds Claude Code processes that wait at the trust or login dialog, and so have not registered a session yet.
//!
//! Such a process has created `sessions/<pid>.<hash>.key`. That is a credential, so only its name and time are read.

use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use crate::agents::LiveSession;
use crate::agents::flags::program_length;
use crate::domain::Time;
use crate::domain::identity::{Agent, Host};
use crate::domain::session::Process;
use crate::domain::session::state::{Reported, Wait};
use crate::system::{files, process};

/// A process that takes longer than this to start is assumed to be waiting at a dialog.
pub const START_TIMEOUT: TimeDelta = TimeDelta::seconds(3);
/// The key file survives `kill -9`, so it counts only if the process started within this time of the file's creation.
const START_TOLERANCE: TimeDelta = TimeDelta::seconds(30);
/// These subcommands can run for a long time and also create a key file, but they never start a session.
const SUBCOMMANDS: [&str; 10] =
    ["mcp", "attach", "logs", "gateway", "auth", "setup-token", "ultrareview", "install", "update", "plugin"];

/// The processes that wait at a startup dialog. `paths` are all the files in the registry folder.
pub fn waiting(paths: &[PathBuf], now: Time) -> impl Iterator<Item = LiveSession> {
    paths.iter().filter_map(move |path| {
        let (pid, _) = path.file_name()?.to_str()?.strip_suffix(".key")?.split_once('.')?;
        let is_registered = paths.contains(&path.with_file_name(format!("{pid}.json")));
        (!is_registered).then(|| live(pid.parse().ok()?, path, now))?
    })
}

fn live(pid: u32, key: &Path, now: Time) -> Option<LiveSession> {
    let made = files::modified(key).filter(|made| now - *made >= START_TIMEOUT)?;
    let running =
        process::running(pid).filter(|running| (made - running.started).abs() <= START_TOLERANCE)?;
    let launch = process::launch(pid, &[]);
    let subcommand = launch.arguments.get(program_length(Agent::Claude, &launch.arguments)?);
    let is_session = !subcommand.is_some_and(|word| SUBCOMMANDS.contains(&word.as_str()));
    // A teammate in a pane never registers.
    let is_teammate = super::settings::flag(&launch, "--team-name").is_some();
    let process = Process {
        pid: Some(pid),
        started: Some(running.started),
        host: Host::Terminal,
        pane: None,
        is_guess: false,
    };
    (is_session && !is_teammate && process::has_terminal(pid) && !running.stopped).then(|| LiveSession {
        reported: Reported::Waiting(Wait::Dialog),
        reported_since: Some(made),
        name: Some("starting".to_owned()),
        cwd: launch.cwd,
        ..LiveSession::new(format!("starting-{pid}"), process)
    })
}
