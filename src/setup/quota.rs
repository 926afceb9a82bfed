//! Wraps Claude Code's status line command so that ostler can read the quota, and restores the original.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::SetupChange;
use crate::agents::claude::status_line::{self, NEW_FILE};
use crate::config::EngineConfig;
use crate::domain::session::identity::Agent;
use crate::hook;
use crate::system::files;

fn settings(engine_config: &EngineConfig) -> impl Iterator<Item = (&Path, PathBuf)> {
    engine_config
        .homes
        .iter()
        .filter(|home| home.agent == Agent::Claude)
        .map(|home| (&*home.path, home.path.join("settings.json")))
}

pub fn installation(engine_config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let mut changes = Vec::new();
    for (home, path) in settings(engine_config) {
        let [program, state, home] =
            [&*engine_config.hook_program, &engine_config.state, home].map(Path::to_string_lossy);
        let tap = shlex::try_join([&program, hook::ARGUMENT, "--state", &state, "--quota", &home])?;
        if path.symlink_metadata().is_err() {
            changes.push(SetupChange::Write { text: status_line::wrapped(NEW_FILE, &tap)?, path });
            continue;
        }
        let edit = || {
            let before = files::read_text(&path)?;
            let after = status_line::wrapped(&before, &tap)?;
            ensure!(before == after || !path.metadata()?.permissions().readonly(), "it is read-only");
            anyhow::Ok((before != after).then(|| SetupChange::Edit {
                path: path.clone(),
                before,
                after,
                purpose: "pass the status line's input through ostler",
            }))
        };
        changes.extend(edit().with_context(|| format!("{} is left alone", path.display()))?);
    }
    Ok(changes)
}

pub(super) fn removal(engine_config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let wrapped = settings(engine_config).filter_map(|(_, path)| {
        Some((files::read_text(&path).ok().filter(|text| status_line::is_wrapped(text))?, path))
    });
    let restore = |(before, path): (String, PathBuf)| {
        Ok(
            match status_line::unwrapped(&before)
                .with_context(|| format!("cannot restore the status line in {}", path.display()))?
            {
                after if after == NEW_FILE && !path.is_symlink() => SetupChange::Delete(path),
                after => SetupChange::Edit { path, before, after, purpose: "restore the status line" },
            },
        )
    };
    wrapped.map(restore).collect()
}
