//! Brings a zellij pane to the front.
//!
//! ostler does not type into zellij: up to version 0.43, text goes to whichever pane has the focus.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::Terminal;
use crate::system::process::StartInfo;
use crate::system::run;

const TIMEOUT: Duration = Duration::from_secs(3);
const SESSION: &str = "ZELLIJ_SESSION_NAME";

#[derive(Debug)]
pub struct Zellij;

impl Terminal for Zellij {
    fn name(&self) -> &'static str {
        "zellij"
    }

    fn variables(&self) -> &'static [&'static str] {
        &[SESSION, "ZELLIJ_PANE_ID"]
    }

    /// The session's name stands for its socket.
    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)> {
        let id = process.variable("ZELLIJ_PANE_ID").filter(|id| id.parse::<u32>().is_ok());
        Some((process.variable(SESSION)?.into(), id.map(str::to_owned)))
    }

    fn show(&self, session: &Path, id: &str) -> Result<Option<Vec<OsString>>> {
        let session = session.to_string_lossy();
        let action = |words: &[&str]| {
            let mut command = run::command(&["zellij", &format!("--session={session}"), "action"]);
            run::output(command.args(words), &[], TIMEOUT)
        };
        if focused_panes(&action)?.is_empty() {
            // A session without a client has no focus to move.
            let words = ["-u", "ZELLIJ", "-u", SESSION, "zellij", "attach", "--", &session];
            return Ok(Some(words.map(OsString::from).into()));
        }
        // That action exists from version 0.44.1.
        if action(&["focus-pane-id", id]).is_ok() || step_to(&format!("terminal_{id}"), &action)? {
            return Ok(None);
        }
        bail!("zellij cannot focus pane {id} of its session {session}; go there yourself")
    }
}

type Action<'a> = dyn Fn(&[&str]) -> Result<String> + 'a;

/// The pane that each client has in focus, such as `terminal_3`.
fn focused_panes(action: &Action<'_>) -> Result<Vec<String>> {
    let pane = |client: &str| client.split_whitespace().nth(1).map(str::to_owned);
    Ok(action(&["list-clients"])?.lines().skip(1).filter_map(pane).collect())
}

/// Moves the focus through each tab's panes until it is on `pane`. Otherwise it ends where it began.
fn step_to(pane: &str, action: &Action<'_>) -> Result<bool> {
    for _ in action(&["query-tab-names"])?.lines() {
        let mut seen = Vec::new();
        loop {
            let focused = focused_panes(action)?;
            if focused.iter().any(|own| own == pane) {
                return Ok(true);
            } else if seen.contains(&focused) {
                break;
            }
            seen.push(focused);
            action(&["focus-next-pane"])?;
        }
        action(&["go-to-next-tab"])?;
    }
    Ok(false)
}
