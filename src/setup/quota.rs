//! Wraps an agent's status line command so that ostler can read the quota, and restores the original.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::SetupChange;
use crate::agents::hook::StatusLine;
use crate::config::EngineConfig;
use crate::hook;
use crate::system::files;

fn status_lines(config: &EngineConfig) -> impl Iterator<Item = (&Path, &'static dyn StatusLine)> {
    config.homes.iter().filter_map(|home| Some((&*home.path, home.agent.profile().status_line?)))
}

pub fn installation(config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let mut changes = Vec::new();
    for (home, line) in status_lines(config) {
        let (path, new_file) = line.settings_file(home);
        let [program, state, home] = [&*config.hook_program, &config.state, home].map(Path::to_string_lossy);
        let hook_command = shlex::try_join([&program, hook::ARGUMENT, "--state", &state, "--quota", &home])?;
        if path.symlink_metadata().is_err() {
            changes.push(SetupChange::Write { text: line.wrapped(new_file, &hook_command)?, path });
            continue;
        }
        let edit = || {
            let before = files::read_text(&path)?;
            let after = line.wrapped(&before, &hook_command)?;
            ensure!(before == after || !path.metadata()?.permissions().readonly(), "the file is read-only");
            let purpose = "pass the status line's input through ostler";
            let path = path.clone();
            anyhow::Ok((before != after).then_some(SetupChange::Edit { path, before, after, purpose }))
        };
        changes.extend(edit().with_context(|| format!("{} is left alone", path.display()))?);
    }
    Ok(changes)
}

pub(super) fn removal(config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let mut changes = Vec::new();
    for (home, line) in status_lines(config) {
        let (path, new_file) = line.settings_file(home);
        let Some(before) = files::read_text(&path).ok().filter(|text| line.is_wrapped(text)) else {
            continue;
        };
        let after = line
            .unwrapped(&before)
            .with_context(|| format!("cannot restore the status line in {}", path.display()))?;
        changes.push(match after == new_file && !path.is_symlink() {
            true => SetupChange::Delete(path),
            false => SetupChange::Edit { path, before, after, purpose: "restore the status line" },
        });
    }
    Ok(changes)
}
