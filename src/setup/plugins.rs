//! Installs, removes and checks the plugins that an agent gets only when the user names it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::SetupChange;
use crate::agents::plugin::{Plugin, Setup};
use crate::agents::vendor;
use crate::config::EngineConfig;
use crate::domain::doctor_check::{DoctorCheck, broken, limited, passed};
use crate::domain::identity::{Agent, Home};
use crate::system::files;
use crate::text::units::tilde;

/// Each installed agent that takes a plugin, with the path of the plugin's file.
fn places(config: &EngineConfig) -> impl Iterator<Item = (&Home, &'static Plugin, PathBuf)> {
    config.homes.iter().filter_map(|home| {
        let Setup::OnRequest(plugin) = vendor(home.agent).setup() else { return None };
        let folder = home.agent.profile().settings_folder(&home.path, &config.config_home());
        Some((home, plugin, plugin.path(&folder)))
    })
}

/// The text of the file, if it is ostler's plugin.
fn installed(plugin: &Plugin, path: &Path) -> Option<String> {
    files::read_text(path).ok().filter(|text| plugin.is_version(text))
}

pub fn installation(config: &EngineConfig, agent: Agent) -> Result<Vec<SetupChange>> {
    let (_, plugin, path) = places(config)
        .find(|(home, ..)| home.agent == agent)
        .with_context(|| format!("{} is not installed", agent.product()))?;
    let found = installed(plugin, &path);
    ensure!(
        found.is_some() || path.symlink_metadata().is_err(),
        "{} is there already, and ostler did not make it; move it aside first",
        path.display()
    );
    let write = SetupChange::Write { path, text: plugin.text.to_owned() };
    Ok(Vec::from_iter((found.as_deref() != Some(plugin.text)).then_some(write)))
}

/// Rewrites the installed plugins that another version of ostler wrote.
pub fn upgrades(config: &EngineConfig) -> Vec<SetupChange> {
    let outdated = places(config)
        .filter(|(_, plugin, path)| installed(plugin, path).is_some_and(|text| text != plugin.text));
    let mut changes: Vec<_> =
        outdated.map(|(_, plugin, path)| SetupChange::Write { path, text: plugin.text.to_owned() }).collect();
    changes.dedup();
    changes
}

/// Removes the plugin of `agent`, or of every agent. Without its files, a running plugin cannot be reached any more.
pub fn removal(config: &EngineConfig, agent: Option<Agent>) -> Vec<SetupChange> {
    let mut changes = Vec::new();
    for (home, plugin, path) in
        places(config).filter(|(home, ..)| agent.is_none_or(|agent| agent == home.agent))
    {
        let state = home.path.join(plugin.state_folder);
        changes.extend(files::entries(&state).into_iter().map(SetupChange::Delete));
        changes.extend(state.is_dir().then_some(SetupChange::DeleteFolder(state)));
        if installed(plugin, &path).is_some() && !changes.contains(&SetupChange::Delete(path.clone())) {
            let folder = path.parent().map(|folder| SetupChange::DeleteFolder(folder.to_owned()));
            changes.extend([SetupChange::Delete(path)].into_iter().chain(folder));
        }
    }
    changes
}

/// Tells the user about each plugin that is not installed, and why.
pub fn offers(config: &EngineConfig) -> Vec<String> {
    let missing = places(config).filter(|(_, plugin, path)| installed(plugin, path).is_none());
    let offer = |(Home { agent, .. }, plugin, _): (&Home, &Plugin, _)| {
        let (product, name) = (agent.product(), agent.name());
        format!("To answer {product} from ostler, run `ostler setup --agent {name}`. {}", plugin.drawback)
    };
    let mut offers: Vec<String> = missing.map(offer).collect();
    offers.dedup();
    offers
}

pub fn checks(config: &EngineConfig) -> Vec<DoctorCheck> {
    let check = |(Home { agent, .. }, plugin, path): (&Home, &Plugin, PathBuf)| {
        let (name, remedy) =
            (tilde(&path, &config.user_home), format!("Run `ostler setup --agent {}`.", agent.name()));
        match installed(plugin, &path) {
            None => {
                limited("plugin", format!("no {name}, so {} cannot be answered", agent.product()), &remedy)
            }
            Some(text) if text != plugin.text => {
                broken("plugin", format!("{name} is changed, or from another version"), &remedy)
            }
            Some(_) => passed("plugin", name),
        }
    };
    places(config).map(check).collect()
}
