//! The checks of `ostler doctor`, which cover each component between an agent's request and the user's answer.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use super::{SetupChange, homes, installation, installed_at};
use crate::agents::hook::{Switch, SwitchCache};
use crate::agents::plugin::Setup;
use crate::agents::vendor;
use crate::config::EngineConfig;
pub use crate::domain::doctor_check::{Diagnosis, DoctorCheck};
use crate::domain::doctor_check::{broken, limited, passed};
use crate::domain::evidence::gate::Guard;
use crate::domain::identity::{Agent, Home, Host};
use crate::domain::launch::Reach;
use crate::domain::session::Session;
use crate::domain::snapshot::Snapshot;
use crate::store::{Folder, Store};
use crate::system::{files, notify, run};
use crate::terminals::{self, Multiplexer};
use crate::text::units::tilde;

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn examine(config: &EngineConfig, snapshot: &Snapshot) -> Vec<DoctorCheck> {
    let mut checks: Vec<DoctorCheck> = config.agents().map(agent).collect();
    checks.extend(folders(config, snapshot));
    checks.extend(plugin(config, snapshot));
    checks.extend(super::plugins::checks(config));
    checks.push(store(config));
    checks.extend(terminals::MULTIPLEXERS.map(terminal));
    checks.extend(config.homes.iter().filter_map(|home| vendor(home.agent).diagnose(home, snapshot)));
    checks.extend(
        snapshot.sessions.iter().filter_map(|session| Some(reach(session, snapshot.reach(&session.key)?))),
    );
    checks.extend(alerts(config));
    checks.push(passed("log", tilde(&config.log(), &config.user_home)));
    checks
}

fn printed(words: &[&str]) -> anyhow::Result<String> {
    Ok(run::output(&mut run::command(words), &[], TIMEOUT)?.trim().to_owned())
}

fn agent(agent: Agent) -> DoctorCheck {
    let (name, tested) = (agent.name(), agent.profile().tested_version);
    match run::find(name).map(|_| printed(&[name, "--version"])) {
        None => limited(name, "not on the PATH", "Install it if you use it. Sessions are found without it."),
        Some(Err(error)) => broken(name, format!("{error:#}"), "Install it again."),
        Some(Ok(version)) if version.contains(tested) => passed(name, version),
        Some(Ok(version)) => {
            let remedy = format!("ostler is tested with {tested}. Try that if sessions read wrongly.");
            limited(name, version, &remedy)
        }
    }
}

fn folders(config: &EngineConfig, snapshot: &Snapshot) -> Vec<DoctorCheck> {
    let shown = |path: &Path| tilde(path, &config.user_home);
    let homes = config.homes.iter().map(|home| match home.path.is_dir() {
        true => passed("folder", shown(&home.path)),
        false => limited(
            "folder",
            format!("{} does not exist", shown(&home.path)),
            "Start the agent once, or list its folder under `homes` in config.",
        ),
    });
    let problems = snapshot.problems.iter().filter(|problem| !problem.path.starts_with(&config.state));
    let found = problems.map(|problem| format!("{}: {}", shown(&problem.path), problem.message));
    homes.chain(found.map(|found| limited("folder", found, "The rest is read regardless."))).collect()
}

fn plugin(config: &EngineConfig, snapshot: &Snapshot) -> Vec<DoctorCheck> {
    const AGAIN: &str = "Run `ostler setup`.";
    let changes = match installation(config) {
        Ok(changes) => changes,
        Err(error) => return vec![broken("plugin", format!("{error:#}"), "Then run `ostler setup`.")],
    };
    let of_home = |Home { agent, path: home, .. }: &Home| {
        let name = tilde(home, &config.user_home);
        let (product, hook) = (agent.product(), agent.profile().hook);
        let switch = hook.and_then(|hook| {
            hook.find_switch(&mut SwitchCache::new(), home, &config.system_root, None, None)
        });
        let is_in_home = |change: &SetupChange| match change {
            SetupChange::Write { path, .. } | SetupChange::Link { path, .. } => path.starts_with(home),
            _ => false,
        };
        let missing = format!("not in {name}");
        match installed_at(home) {
            None if hook.is_none() => {
                limited("skill", format!("{missing}, so {product} reports no checkpoints"), AGAIN)
            }
            None if home.is_dir() => {
                broken("plugin", format!("{missing}, so {product} cannot be answered"), AGAIN)
            }
            None => limited("plugin", missing, &format!("Run `ostler setup` if you use {product}.")),
            _ if changes.iter().any(is_in_home) => {
                let found = format!("the one in {name} is changed, or names another program or store");
                broken("plugin", found, AGAIN)
            }
            _ if let Some(switch) = switch => turned_off("plugin", &name, &switch, config),
            Some(_) => passed(if hook.is_none() { "skill" } else { "plugin" }, format!("in {name}")),
        }
    };
    let mut checks: Vec<DoctorCheck> = homes(config).map(of_home).collect();
    if homes(config).any(|home| installed_at(&home.path).is_some()) {
        let name = tilde(&config.hook_program, &config.user_home);
        checks.push(match printed(&[&config.hook_program.to_string_lossy(), "--version"]) {
            Err(error) => broken("program", format!("{error:#}"), AGAIN),
            Ok(_) if changes.iter().any(|change| matches!(change, SetupChange::Copy { .. })) => {
                limited("program", format!("{name} is another build than this"), AGAIN)
            }
            Ok(_) => passed("program", name),
        });
    }
    checks.extend(snapshot.sessions.iter().filter_map(|session| hook_in(session, config)));
    checks
}

/// Reports why the hook does not run in a session, unless the check of the session's home already did.
fn hook_in(session: &Session, config: &EngineConfig) -> Option<DoctorCheck> {
    let (home, hook) = (&session.key.home, session.key.home.agent.profile().hook?);
    installed_at(&home.path)?;
    let find = |project, pid| {
        hook.find_switch(&mut SwitchCache::new(), &home.path, &config.system_root, project, pid)
    };
    let switch = find(session.place.cwd.as_deref(), session.process.as_ref().and_then(|process| process.pid));
    let (name, reload) = (&session.name, hook.reload_command());
    match switch {
        Some(_) if switch == find(None, None) => None,
        Some(switch) => Some(turned_off("session", name, &switch, config)),
        None if session.watch_only => {
            Some(limited("session", format!("{name} began before setup"), &format!("Type {reload} in it.")))
        }
        None => session.gates.iter().any(|gating| gating.guard == Guard::Found).then(|| {
            let found = format!("the hook has not run in {name}, so its gates may refuse nothing");
            limited("session", found, &format!("Type {reload} in it, and check /hooks there."))
        }),
    }
}

fn turned_off(link: &'static str, subject: &str, switch: &Switch, config: &EngineConfig) -> DoctorCheck {
    let Switch { name, is_list, file } = switch;
    let remedy = match file.as_ref().map(|file| tilde(file, &config.user_home)) {
        Some(file) if *is_list => format!("Take ostler out of {name} in {file}."),
        Some(file) => format!("Take {name} out of {file}."),
        None => format!("Start the session without {name}."),
    };
    broken(link, format!("{name} turns the hook off in {subject}, so no gate refuses anything"), &remedy)
}

fn store(config: &EngineConfig) -> DoctorCheck {
    let folder = Folder(config.state.clone());
    let name = tilde(&folder.database(), &config.user_home);
    if !folder.database().exists() {
        let nearest = folder.0.ancestors().find(|at| at.exists());
        let remedy = "Set XDG_STATE_HOME to a folder that you can write, and run `ostler setup`.";
        return match nearest.filter(|at| at.is_dir() && files::is_writable(at)) {
            Some(_) => passed("store", format!("{name} will be made when it is needed")),
            None => broken("store", format!("{name} cannot be made"), remedy),
        };
    }
    match Store::open(&folder).and_then(|mut store| store.check()) {
        Err(error) => {
            broken("store", format!("{name}: {error:#}"), "Until then, answer in the agents' own terminals.")
        }
        Ok(()) if folder.0.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o077 != 0) => broken(
            "store",
            format!("other users can read the folder of {name}"),
            "Run `chmod 700` on that folder.",
        ),
        Ok(()) => passed("store", name),
    }
}

fn terminal(terminal: &dyn Multiplexer) -> DoctorCheck {
    let products = Agent::products(|agent| agent.hook.is_some());
    let remedy = format!("Install it to send {products} replies and to go to panes.");
    terminal.version().map_or_else(
        |_| limited(terminal.name(), "not on the PATH", &remedy),
        |version| match terminal.ensure_supported(&version) {
            Ok(()) => passed(terminal.name(), version.trim()),
            Err(error) => limited(terminal.name(), error.to_string(), &remedy),
        },
    )
}

/// Says how a reply reaches a session. A pane is asked, since its server may be gone or take no keys.
fn reach(session: &Session, reach: &Reach) -> DoctorCheck {
    const LINK: &str = "reach";
    let (agent, name) = (session.key.home.agent, session.title());
    let (host, pid) = session.process.as_ref().map_or((Host::Headless, None), |own| (own.host, own.pid));
    let place =
        reach.terminal.as_ref().map(|terminal| format!(" It runs in {terminal}.")).unwrap_or_default();
    let pane = || {
        let pane = terminals::pane_of(pid.context("the session's process is not known")?)?;
        pane.ensure_takes_keys().map(|()| pane.address())
    };
    match (reach.obstacle, host) {
        (Some(obstacle), _) => {
            let remedy = match reach.can_adopt {
                true => format!("`ostler adopt {}` moves it, and `ostler run` avoids this.", session.key.id),
                false => "Write to it where it runs.".to_owned(),
            };
            limited(LINK, format!("{name}: {}.{place}", obstacle.explain(agent)), &remedy)
        }
        (None, Host::Daemon) => passed(LINK, format!("{name}: through {}'s daemon", agent.product())),
        (None, Host::Background) => passed(LINK, format!("{name}: by attaching to it in the background")),
        (None, _) if matches!(vendor(agent).setup(), Setup::OnRequest(_)) => {
            passed(LINK, format!("{name}: through the plugin"))
        }
        (None, _) => match pane() {
            Ok(pane) => passed(LINK, format!("{name}: in {} pane {}", pane.terminal, pane.id)),
            Err(error) => limited(LINK, format!("{name}: {error:#}"), "Write to it where it runs."),
        },
    }
}

fn alerts(config: &EngineConfig) -> Vec<DoctorCheck> {
    let notifier = match notify::desktop_notifier() {
        Some(program) if config.terminal_info.has_desktop => {
            passed("alerts", format!("on the desktop, through {program}"))
        }
        _ => passed("alerts", "in the terminal, as there is no desktop notifier here"),
    };
    let command = config.alerts.command.first().map(|program| match run::find(program) {
        Some(path) => passed("alerts", format!("by {}", tilde(&path, &config.user_home))),
        None => broken(
            "alerts",
            format!("{program} is not a program on the PATH"),
            "Correct alerts.command, which is a program and its arguments.",
        ),
    });
    [notifier].into_iter().chain(command).collect()
}
