//! Installs, removes and checks the skill, and the hook of each agent that has one.

pub mod doctor;
pub mod plugins;
pub mod quota;

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::DateTime;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::agents::checkpoint_command::SKILL;
use crate::agents::plugin::Setup;
use crate::agents::vendor;
use crate::config::EngineConfig;
use crate::domain::Time;
use crate::domain::identity::{Agent, Home};
use crate::hook;
use crate::store::{Folder, Store};
use crate::system::clock;
use crate::system::files;
use crate::system::save;
use crate::text::units::tilde;

/// The file that marks a plugin folder as created by ostler. Its modification time is the time of the setup.
const RECEIPT: &str = ".ostler-setup.json";
/// The folder holds machine-specific paths, and may be inside a dotfiles repository.
const IGNORE: (&str, &str) = (".gitignore", "*\n");

#[derive(Default, Deserialize, Serialize)]
struct Receipt {
    /// The folders that setup created, outermost first.
    created: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetupChange {
    Write {
        path: PathBuf,
        text: String,
    },
    /// Copies the running program, so that the hook survives `cargo clean` and upgrades.
    Copy {
        to: PathBuf,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    /// Edits one of the user's files. Fails if the file has changed since it was read.
    Edit {
        path: PathBuf,
        before: String,
        after: String,
        purpose: &'static str,
    },
    Delete(PathBuf),
    /// Deletes the folder only if it is empty.
    DeleteFolder(PathBuf),
}

impl SetupChange {
    pub fn describe(&self, user_home: &Path) -> String {
        match self {
            Self::Write { path, .. } => format!("write {}", tilde(path, user_home)),
            Self::Copy { to } => format!("copy this program to {}", tilde(to, user_home)),
            Self::Link { path, .. } => format!("link {} to that copy", tilde(path, user_home)),
            Self::Edit { path, purpose, .. } => format!("{purpose} in {}", tilde(path, user_home)),
            Self::Delete(path) => format!("delete {}", tilde(path, user_home)),
            Self::DeleteFolder(path) => format!("delete {}/ if it is empty", tilde(path, user_home)),
        }
    }

    fn apply(&self) -> Result<()> {
        let write = |path: &Path, content: &[u8], mode| {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            save::replace(path, content, mode)
        };
        match self {
            Self::Write { path, text } => write(path, text.as_bytes(), 0o644)?,
            Self::Copy { to } => write(to, &fs::read(std::env::current_exe()?)?, 0o755)?,
            Self::Link { path, target } => {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                // If an existing file cannot be removed, creating the link reports the error.
                let _ = fs::remove_file(path);
                std::os::unix::fs::symlink(target, path)?;
            }
            Self::Edit { path, before, after, .. } => {
                save::replace_if(path, after.as_bytes(), fs::metadata(path)?.mode() & 0o7777, || {
                    ensure!(files::read_text(path)? == *before, "the file has just changed; run this again");
                    Ok(())
                })?
            }
            Self::Delete(path) => fs::remove_file(path)?,
            Self::DeleteFolder(path) => fs::remove_dir(path).or_else(|error| match error.kind() {
                ErrorKind::DirectoryNotEmpty | ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(()),
                _ => Err(error),
            })?,
        }
        Ok(())
    }
}

pub fn apply(changes: &[SetupChange], user_home: &Path) -> Result<()> {
    changes.iter().try_for_each(|change| {
        change.apply().with_context(|| format!("cannot {}", change.describe(user_home)))
    })
}

/// An agent loads a skill or a plugin from here without any change to its settings.
fn plugin_folder(home: &Path) -> PathBuf {
    home.join("skills/ostler")
}

/// When the plugin was installed in a home, or `None` if it is not installed.
pub fn installed_at(home: &Path) -> Option<Time> {
    let receipt = fs::metadata(plugin_folder(home).join(RECEIPT)).ok()?;
    DateTime::from_timestamp(receipt.mtime(), receipt.mtime_nsec().try_into().ok()?)
}

/// The homes to set up. An agent without a hook gets only the skill, and only in homes that exist.
fn homes(config: &EngineConfig) -> impl Iterator<Item = &Home> {
    let with_skill = config.homes.iter().filter(|home| matches!(vendor(home.agent).setup(), Setup::Skill));
    with_skill.filter(|home| home.agent.profile().hook.is_some() || home.path.is_dir())
}

fn contents(config: &EngineConfig, agent: Agent) -> Result<Vec<(&'static str, String)>> {
    let [program, state, file] = [&config.hook_program, &config.state, &config.config_file]
        .map(|path| path.to_str().with_context(|| format!("{} is not UTF-8", path.display())));
    let (program, mut files) = (program?, vec![(IGNORE.0, IGNORE.1.to_owned())]);
    let skill = match agent.profile().hook {
        Some(hook) => {
            files.extend(hook.plugin_files(&[program, hook::ARGUMENT, "--state", state?, "--config", file?]));
            SKILL.to_owned()
        }
        None => {
            format!("{SKILL}\nIf `ostler` is not on the PATH, run it as `{}`.\n", shlex::try_quote(program)?)
        }
    };
    files.push(("SKILL.md", skill));
    Ok(files)
}

/// The changes that setup still has to make.
pub fn installation(config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let program = &config.hook_program;
    let copy = (!files::is_this_program(program)).then(|| SetupChange::Copy { to: program.clone() });
    let mut changes = Vec::from_iter(copy);
    for Home { agent, path: home, .. } in homes(config) {
        let folder = plugin_folder(home);
        let mut wanted = contents(config, *agent)?;
        if installed_at(home).is_none() {
            let is_free = folder.symlink_metadata().is_err()
                || fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
            let shown = folder.display();
            ensure!(is_free, "{shown} is there already, and ostler did not make it; move it aside first");
            let paths = [&*folder].into_iter().chain(program.parent());
            let absent =
                paths.flat_map(|path| path.ancestors().take_while(|at| at.symlink_metadata().is_err()));
            let created = absent.map(Path::to_owned).sorted().collect();
            // The receipt is written first, so that an interrupted setup can be finished or removed.
            wanted.insert(0, (RECEIPT, serde_json::to_string(&Receipt { created })?));
        }
        for (name, text) in wanted {
            let path = folder.join(name);
            if files::read_text(&path).ok().as_ref() != Some(&text) {
                changes.push(SetupChange::Write { path, text });
            }
        }
        if let Some(path) = agent.profile().hook.map(|hook| folder.join(hook.program_link()))
            && fs::read_link(&path).ok().as_ref() != Some(program)
        {
            changes.push(SetupChange::Link { path, target: program.clone() });
        }
    }
    Ok(changes)
}

pub fn removal(config: &EngineConfig) -> Result<Vec<SetupChange>> {
    let (mut to_delete, mut folders) = (Vec::new(), Vec::new());
    for home in homes(config).filter(|home| installed_at(&home.path).is_some()) {
        let folder = plugin_folder(&home.path);
        let link = home.agent.profile().hook.map(|hook| hook.program_link());
        let names = contents(config, home.agent)?.into_iter().map(|(name, _)| name).chain(link);
        let paths: Vec<PathBuf> = names.rev().map(|name| folder.join(name)).collect();
        let parents = paths.iter().filter_map(|path| path.parent());
        folders.extend(parents.filter(|parent| *parent != folder).map(Path::to_owned));
        let receipt = files::read_text(&folder.join(RECEIPT)).unwrap_or_default();
        folders.extend(serde_json::from_str::<Receipt>(&receipt).unwrap_or_default().created);
        to_delete.extend(paths.into_iter().chain([folder.join(RECEIPT)]));
    }
    to_delete.push(config.hook_program.clone());
    to_delete.retain(|path| path.symlink_metadata().is_ok());
    let mut changes = quota::removal(config)?;
    changes.extend(plugins::removal(config, None));
    changes.extend(to_delete.into_iter().map(SetupChange::Delete));
    changes.extend(folders.into_iter().sorted().rev().dedup().map(SetupChange::DeleteFolder));
    Ok(changes)
}

/// The file's change time. Its modification time can be that of the build, because archives and packages keep it.
fn this_program_installed_at() -> Option<Time> {
    files::ctime(&std::env::current_exe().and_then(fs::metadata).ok()?)
}

/// Upgrades the store and the hook together, for a command that opens the store without an engine.
pub fn upgrade_store(config: &EngineConfig) {
    let folder = Folder(config.state.clone());
    // The command reports a store that cannot be opened, and `doctor` a copy that could not be updated.
    if folder.database().exists() && Store::open(&folder).is_ok_and(|store| store.was_upgraded) {
        let _ = follow_upgrade(config);
    }
}

/// Updates the plugin and the hook's copy of the program after an upgrade, as an older copy refuses a newer store.
pub fn follow_upgrade(config: &EngineConfig) -> Result<()> {
    let outdated = |home: &Home| {
        let (path, text) = home.agent.profile().hook?.upgraded_file(&plugin_folder(&home.path))?;
        installed_at(&home.path).map(|_| SetupChange::Write { path, text })
    };
    let mut changes: Vec<SetupChange> = homes(config).filter_map(outdated).collect();
    let (program, own) = (&config.hook_program, this_program_installed_at());
    // The copy's modification time is that of the setup, so an outdated plugin is better evidence of an old copy.
    if files::modified(program).is_some_and(|copied| Some(copied) < own || !changes.is_empty()) {
        changes.insert(0, SetupChange::Copy { to: program.clone() });
    }
    apply(&changes, &config.user_home)
}

/// The changes that set up one agent, or with `removes`, that take its plugin out again.
pub fn for_agent(config: &EngineConfig, agent: Agent, removes: bool) -> Result<Vec<SetupChange>> {
    let product = agent.product();
    match vendor(agent).setup() {
        Setup::OnRequest(_) if removes => Ok(plugins::removal(config, Some(agent))),
        Setup::OnRequest(_) => plugins::installation(config, agent),
        Setup::Nothing => {
            bail!("{product} needs no setup: ostler only watches it, and installs nothing in it")
        }
        Setup::Skill => bail!("`ostler setup` covers {product}; leave out --agent"),
    }
}

/// Saves the gates as the last valid ones, in case the config becomes invalid before the hook first runs.
pub fn save_gates(config: &EngineConfig) {
    if homes(config).any(|home| installed_at(&home.path).is_some()) {
        let state = Folder(config.state.clone());
        hook::gate_config::load(&config.config_file, &state, &config.user_home, clock::now());
    }
}
