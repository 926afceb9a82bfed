//! A private tmux server for a test.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::test_env::TestEnv;
use super::{eventually, until_shown};

#[derive(Clone)]
pub struct Tmux {
    pub socket: PathBuf,
    variables: Vec<(String, String)>,
}

pub struct Pane {
    pub id: String,
    pub pid: u32,
    tmux: Tmux,
}

pub struct DefaultServer(Tmux);

impl Drop for DefaultServer {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Tmux {
    pub fn start(env: &TestEnv, name: &str) -> Self {
        let tmux = Self { socket: env.temporary.join(name), variables: env.variables.clone() };
        tmux.run(&["new-session", "-d", "-s", "work", "-x", "120", "-y", "40", "cat"]);
        tmux
    }

    /// Returns the server that a plain `tmux` would start in this test environment. It is stopped on drop.
    pub fn usual(env: &TestEnv) -> DefaultServer {
        let socket = env.temporary.join(format!("tmux-{}/default", rustix::process::getuid().as_raw()));
        DefaultServer(Self { socket, variables: env.variables.clone() })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(ostler::system::run::find("tmux").expect("these tests need tmux"));
        command
            .env_clear()
            .envs(self.variables.clone())
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(&self.socket);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.attempt(arguments).unwrap()
    }

    pub fn attempt(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command().args(arguments).output().expect("these tests need tmux");
        match output.status.success() {
            true => Ok(String::from_utf8(output.stdout).unwrap()),
            false => Err(format!("tmux {arguments:?}: {}", String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// Runs a program in a new window, as the pane's own process.
    pub fn open(&self, folder: &Path, words: &[&str]) -> Pane {
        let options =
            ["new-window", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-c", folder.to_str().unwrap(), "env"];
        let printed = self.run(&[&options, words].concat());
        let (id, pid) = printed.trim().split_once(' ').unwrap();
        Pane { id: id.to_owned(), pid: pid.parse().unwrap(), tmux: self.clone() }
    }

    pub fn newest(&self) -> Pane {
        let panes = self.run(&["list-panes", "-a", "-F", "#{pane_id} #{pane_pid}"]);
        let (id, pid) = panes
            .lines()
            .filter_map(|line| line.split_once(' '))
            .max_by_key(|(id, _)| (id.len(), *id))
            .unwrap();
        Pane { id: id.to_owned(), pid: pid.parse().unwrap(), tmux: self.clone() }
    }

    pub fn stop(&self) {
        let _ = self.command().arg("kill-server").output();
    }
}

impl Pane {
    pub fn screen(&self) -> String {
        self.tmux.run(&["capture-pane", "-p", "-t", &self.id])
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        until_shown(text, || self.screen())
    }

    /// Presses a key, given by its tmux name.
    pub fn press(&self, key: &str) {
        self.tmux.run(&["send-keys", "-t", &self.id, key]);
    }

    /// Repeats a key until it has an effect. Agents and the dashboard ignore keys just after a request appears.
    #[track_caller]
    pub fn press_until(&self, key: &str, mut has_effect: impl FnMut() -> bool) {
        let mut pressed: Option<Instant> = None;
        eventually(key, || {
            if has_effect() {
                return Ok(());
            }
            if pressed.is_none_or(|last| last.elapsed() > Duration::from_secs(2)) {
                self.press(key);
                pressed = Some(Instant::now());
            }
            Err(self.screen())
        });
    }

    #[track_caller]
    pub fn type_in(&self, text: &str) {
        self.tmux.run(&["set-buffer", "--", text, ";", "paste-buffer", "-p", "-d", "-t", &self.id]);
        self.shows(text);
    }

    #[track_caller]
    pub fn enter(&self, text: &str) {
        self.type_in(text);
        self.press("Enter");
    }
}
