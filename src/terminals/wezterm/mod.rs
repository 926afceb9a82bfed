//! Brings a WezTerm pane to the front. ostler does not type into WezTerm, because no test runs it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Terminal;
use crate::system::process::StartInfo;
use crate::system::run;

const TIMEOUT: Duration = Duration::from_secs(3);
const SOCKET: &str = "WEZTERM_UNIX_SOCKET";

#[derive(Debug)]
pub struct WezTerm;

impl Terminal for WezTerm {
    fn name(&self) -> &'static str {
        "wezterm"
    }

    fn variables(&self) -> &'static [&'static str] {
        &[SOCKET, "WEZTERM_PANE"]
    }

    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)> {
        let id = process.variable("WEZTERM_PANE").filter(|id| id.parse::<u64>().is_ok());
        Some((process.variable(SOCKET)?.into(), id.map(str::to_owned)))
    }

    fn show(&self, socket: &Path, id: &str) -> Result<Option<Vec<OsString>>> {
        let mut command =
            run::command(&["wezterm", "cli", "--no-auto-start", "activate-pane", "--pane-id", id]);
        run::output(command.env(SOCKET, socket), &[], TIMEOUT).map(|_| None)
    }
}
