//! Keeps the displayed gates consistent with the config file and with what the hook enforces.

use std::path::PathBuf;

use crate::agents::claude::plugin::switches::Switches;
use crate::config::source::Mistake;
use crate::domain::Time;
use crate::domain::files::name_of;
use crate::domain::gate::{Gating, Guard};
use crate::domain::identity::Agent;
use crate::domain::session::Session;
use crate::domain::snapshot::Problem;
use crate::engine::sessions::tracked::Tracked;
use crate::engine::{Effect, Engine};
use crate::hook::{Paths, gate_config};
use crate::system::files::Stamp;

#[derive(Default)]
pub struct Gates {
    /// The problem's path ends with the line number, if that is known.
    pub config_problem: Option<Problem>,
    /// The config file's stamp, once the file needs no recheck. The inner `None` means that the file is missing.
    settled: Option<Option<Stamp>>,
    switches: Switches,
}

impl Gates {
    /// Returns the location of the config error, such as `config.toml:3`.
    pub fn config_error(&self) -> Option<String> {
        self.config_problem.as_ref().map(|problem| name_of(&problem.path))
    }
}

impl Engine {
    /// The demo has no config of its own, and must not use the user's gates.
    fn follows_config(&self) -> bool {
        self.config.mailboxes.is_none()
    }

    pub(crate) fn config_folders(&self) -> Vec<PathBuf> {
        let file = &self.config.config_file;
        let files =
            [file.clone()].into_iter().chain(file.is_symlink().then(|| file.canonicalize().ok()).flatten());
        files.filter(|_| self.follows_config()).filter_map(|file| Some(file.parent()?.to_owned())).collect()
    }

    pub(crate) fn follow_config(&mut self, now: Time, effects: &mut Vec<Effect>) {
        let stamp = Stamp::of(&self.config.config_file);
        if !self.follows_config() || self.gates.settled == Some(stamp) {
            return;
        }
        let config = &mut self.config;
        let in_force = gate_config::load(&config.config_file, &self.store.folder, &config.user_home, now);
        self.gates.config_problem = config.check_config().err().map(|error| {
            let (path, message) = match error.downcast_ref::<Mistake>() {
                Some(mistake) => (mistake.place().into(), mistake.message.clone()),
                None => (config.config_file.clone(), format!("cannot be read: {}", error.root_cause())),
            };
            let gates = if in_force.projects.is_empty() { "" } else { "; the last good gates still hold" };
            Problem::new(path, format!("{}{gates}", message.replace('\n', ", ")))
        });
        // A mistake may be in a theme's file, which can be corrected with no change to this stamp.
        self.gates.settled =
            (self.gates.config_problem.is_none() && in_force.recheck_at.is_none()).then_some(stamp);
        effects.extend(in_force.recheck_at.map(Effect::WakeAt));
        if config.projects != in_force.projects {
            config.projects = in_force.projects;
            self.sessions.values_mut().for_each(Tracked::invalidate);
        }
    }

    /// Sets how each of the session's gates is enforced.
    pub(crate) fn set_guards(&mut self, session: &mut Session) {
        if session.gates.is_empty() {
            return;
        }
        let (name, runs_hook) = (session.key.stored(), self.runs_hook(session));
        for Gating { gate, guard } in &mut session.gates {
            *guard = match self.store.read(|store| store.is_lifted(&name, *gate)) {
                true => Guard::Lifted,
                false if runs_hook => Guard::Refused,
                false => Guard::Found,
            };
        }
    }

    /// Settings are checked too, because the user can turn off a hook that has already run.
    fn runs_hook(&mut self, session: &Session) -> bool {
        let (home, config) = (&session.key.home, &self.config);
        let Some(pid) = session.process.as_ref().and_then(|process| process.pid) else { return false };
        let paths = Paths { state: self.store.folder.clone(), config: Some(config.config_file.clone()) };
        let cwd = session.place.cwd.as_deref();
        home.agent == Agent::Claude
            && self.installed.contains_key(home)
            && config.hook_program.exists()
            && paths.has_hook_run(&session.key.stored(), pid)
            && self.gates.switches.find(&home.path, &config.system_root, cwd, Some(pid)).is_none()
    }
}
