//! Keeps the displayed gates consistent with the config file and with what the hook enforces.

use std::path::PathBuf;

use crate::agents::hook::SwitchCache;
use crate::config::toml_file::Mistake;
use crate::domain::evidence::gate::{Gating, Guard};
use crate::domain::file_kinds::name_of;
use crate::domain::problem::Problem;
use crate::domain::session::Session;
use crate::engine::sessions::tracked::Tracked;
use crate::engine::{Context, Effect, RunMode};
use crate::hook::{Paths, gate_config};
use crate::system::files::Stamp;

#[derive(Default)]
pub struct Gates {
    /// The problem's path ends with the line number, if that is known.
    pub config_problem: Option<Problem>,
    /// The config file's stamp, once the file needs no recheck. The inner `None` means that the file is missing.
    settled: Option<Option<Stamp>>,
    switches: SwitchCache,
}

impl Gates {
    /// Returns the location of the config error, such as `config.toml:3`.
    pub fn config_error(&self) -> Option<String> {
        self.config_problem.as_ref().map(|problem| name_of(&problem.path))
    }

    pub fn follow_config(&mut self, cx: &mut Context, effects: &mut Vec<Effect>) {
        let stamp = Stamp::of(&cx.config.config_file);
        if !follows_config(cx) || self.settled == Some(stamp) {
            return;
        }
        // A command has loaded the file only a moment ago.
        let is_fresh = cx.mode == RunMode::Once && cx.published.is_none();
        let config = &mut cx.config;
        let reloaded = if is_fresh { Ok(()) } else { config.reload_project_settings() };
        let in_force = gate_config::load(&config.config_file, &cx.store.folder, &config.user_home, cx.now);
        self.config_problem = reloaded.err().map(|error| {
            let (path, message) = match error.downcast_ref::<Mistake>() {
                Some(mistake) => (mistake.place().into(), mistake.message.clone()),
                None => (config.config_file.clone(), format!("cannot be read: {}", error.root_cause())),
            };
            let gates = if in_force.projects.is_empty() { "" } else { "; the last good gates still hold" };
            Problem::new(path, format!("{}{gates}", message.replace('\n', ", ")))
        });
        // A mistake may be in a theme's file, which can be corrected with no change to this stamp.
        self.settled = (self.config_problem.is_none() && in_force.recheck_at.is_none()).then_some(stamp);
        effects.extend(in_force.recheck_at.map(Effect::WakeAt));
        if config.projects != in_force.projects {
            config.projects = in_force.projects;
            cx.sessions.values_mut().for_each(Tracked::invalidate);
        }
    }

    /// Sets how each of the session's gates is enforced.
    pub fn set_guards(&mut self, cx: &Context, session: &mut Session) {
        if session.gates.is_empty() {
            return;
        }
        let (name, runs_hook) = (session.key.stored(), self.runs_hook(cx, session));
        for Gating { gate, guard } in &mut session.gates {
            *guard = match cx.store.read(|store| store.is_lifted(&name, *gate)) {
                true => Guard::Lifted,
                false if runs_hook => Guard::Refused,
                false => Guard::Found,
            };
        }
    }

    /// Settings are checked too, because the user can turn off a hook that has already run.
    fn runs_hook(&mut self, cx: &Context, session: &Session) -> bool {
        let (home, config) = (&session.key.home, &cx.config);
        let Some(pid) = session.process.as_ref().and_then(|process| process.pid) else { return false };
        let paths = Paths { state: cx.store.folder.clone(), config: Some(config.config_file.clone()) };
        let cwd = session.place.cwd.as_deref();
        let Some(hook) = home.agent.profile().hook else { return false };
        cx.installed.contains_key(home)
            && config.hook_program.exists()
            && paths.has_hook_run(&session.key.stored(), pid)
            && hook.find_switch(&mut self.switches, &home.path, &config.system_root, cwd, Some(pid)).is_none()
    }
}

/// The demo has no config of its own, and must not use the user's gates.
fn follows_config(cx: &Context) -> bool {
    cx.config.mailboxes.is_none()
}

pub fn config_folders(cx: &Context) -> Vec<PathBuf> {
    let file = &cx.config.config_file;
    let files =
        [file.clone()].into_iter().chain(file.is_symlink().then(|| file.canonicalize().ok()).flatten());
    files.filter(|_| follows_config(cx)).filter_map(|file| Some(file.parent()?.to_owned())).collect()
}
