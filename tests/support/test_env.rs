//! A temporary home with fake sessions, and helpers that run ostler in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ostler::agents::{claude, codex};
use ostler::config::{Config, Environment};
use ostler::domain::snapshot::Snapshot;
use ostler::engine::oneshot;
use serde_json::Value;
use tempfile::TempDir;

pub const OSTLER: &str = env!("CARGO_BIN_EXE_ostler");

const PROGRAMS: &str =
    "bash cat echo env find git grep ls mkdir mkfifo ps rmdir sed sh sleep tail test tmux touch which";

pub struct TestEnv {
    pub home: PathBuf,
    pub temporary: PathBuf,
    /// The environment variables of every program that the test starts.
    pub variables: Vec<(String, String)>,
    _root: TempDir,
}

#[derive(Debug)]
pub struct RunOutput {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl TestEnv {
    pub fn new() -> Self {
        ostler::system::supervisor::set_executable(Path::new(OSTLER));
        // A socket path is limited to about 100 bytes, and macOS's temporary folder would take half of them.
        let parent = Some(std::env::temp_dir()).filter(|folder| folder.as_os_str().len() < 20);
        let root = TempDir::with_prefix_in("ot", parent.unwrap_or("/tmp".into())).unwrap();
        let [home, temporary] = ["home", "tmp"].map(|name| root.path().canonicalize().unwrap().join(name));
        let mut env = Self { home, temporary, variables: Vec::new(), _root: root };
        for (name, folder) in [("HOME", env.home.clone()), ("TMPDIR", env.temporary.clone())] {
            fs::create_dir(&folder).unwrap();
            env.set(name, folder.to_str().unwrap());
        }
        env.set("TMUX_TMPDIR", env.temporary.clone().to_str().unwrap());
        let tools = env.temporary.with_file_name("tools");
        // `PATH` has only `PROGRAMS` and what a test installs, so the machine's own agents are never run.
        env.set("PATH", tools.to_str().unwrap());
        for program in PROGRAMS.split(' ') {
            let folders = std::env::var_os("PATH").unwrap();
            let found = std::env::split_paths(&folders).map(|at| at.join(program)).find(|at| at.exists());
            found.iter().for_each(|path| env.install(path, program));
        }
        for (name, value) in
            [("LANG", "C.UTF-8"), ("TZ", "UTC"), ("TERM", "xterm-256color"), ("SHELL", "/bin/bash")]
        {
            env.set(name, value);
        }
        env
    }

    /// Puts a program on the test's `PATH`.
    pub fn install(&self, program: &Path, name: &str) {
        let tools = self.temporary.with_file_name("tools");
        fs::create_dir_all(&tools).unwrap();
        std::os::unix::fs::symlink(program, tools.join(name)).unwrap();
    }

    pub fn uninstall(&self, name: &str) {
        let _ = fs::remove_file(self.temporary.with_file_name("tools").join(name));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.retain(|(known, _)| known != name);
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    /// Creates a symlink. Both paths are relative to the home.
    pub fn link(&self, link: &str, target: &str) {
        let link = self.home.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.home.join(target), link).unwrap();
    }

    pub fn configure(&self, toml: &str) {
        self.write(".config/ostler/config.toml", toml);
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        let path = self.home.join("src").join(name);
        fs::create_dir_all(&path).unwrap();
        path
    }

    pub fn repository(&self, name: &str) -> PathBuf {
        let path = self.folder(name);
        self.git(&path, &["init", "-qb", "main"]);
        self.git(&path, &["commit", "-qm", "Start", "--allow-empty"]);
        path
    }

    /// Commits all changes in the folder.
    pub fn commit(&self, folder: &Path, subject: &str) {
        self.git(folder, &["add", "-A"]);
        self.git(folder, &["commit", "-qm", subject, "--allow-empty"]);
    }

    pub fn git(&self, folder: &Path, arguments: &[&str]) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        assert!(
            self.program("git")
                .current_dir(folder)
                .args(identity)
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }

    /// Starts a fake Claude Code session whose folder, id and name are all `name`.
    pub fn claude(&self, name: &str) -> claude::fake::FakeSession {
        self.claude_in(&self.folder(name), name)
    }

    pub fn claude_in(&self, folder: &Path, name: &str) -> claude::fake::FakeSession {
        claude::fake::FakeSession::start(&self.home.join(".claude"), folder, name, name).unwrap()
    }

    pub fn codex(&self, name: &str) -> codex::fake::FakeSession {
        let number = name.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        let mut session =
            codex::fake::FakeSession::start(&self.home.join(".codex"), &self.folder(name), number).unwrap();
        session.name(name).unwrap();
        session
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.variables.clone()).current_dir(&self.home).stdin(Stdio::null());
        command
    }

    /// Starts a fake agent process. It ends when its handle is dropped or the test process dies.
    pub fn process(&self) -> KillOnDrop {
        KillOnDrop(self.program("cat").stdin(Stdio::piped()).spawn().unwrap())
    }

    pub fn run(&self, arguments: &[&str]) -> RunOutput {
        let output = self.program(OSTLER).args(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        RunOutput { code: output.status.code().unwrap(), out, err }
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{arguments:?}: {ran:?}");
        ran.out
    }

    /// Runs a command that must exit with 1, and returns its stderr.
    #[track_caller]
    pub fn refused(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 1, "{arguments:?}: {ran:?}");
        ran.err
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Returns the pids of the hooks that run for this home.
    pub fn hooks(&self) -> Vec<u32> {
        let is_hook = |pid: &u32| {
            let words = ostler::system::process::launch(*pid, &[]).arguments;
            words.get(1).is_some_and(|word| word == "hook")
                && words.get(3).is_some_and(|state| Path::new(state).starts_with(&self.home))
        };
        ostler::system::process::named("ostler").into_iter().filter(is_hook).collect()
    }

    pub fn config(&self) -> Config {
        Config::load(&Environment::at(&self.home), None).unwrap()
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::clone(&oneshot::survey(self.config().engine))
    }

    /// Returns the only live session, as `sessions --json` prints it.
    #[track_caller]
    pub fn only(&self) -> Value {
        let snapshot = self.snapshot();
        assert_eq!(snapshot.sessions.len(), 1, "{snapshot:#?}");
        serde_json::to_value(ostler::report::Report::report(&snapshot.sessions[0])).unwrap()
    }
}

/// A child process that is killed on drop.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    use std::io::Write;
    fs::OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

/// Asserts that a JSON value has these fields, at any depth, whatever else it has.
#[track_caller]
pub fn assert_json_includes(found: &Value, wanted: Value) {
    assert!(json_includes(found, &wanted), "wanted {wanted:#}\nfound {found:#}");
}

pub fn json_includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| found.get(key).is_some_and(|found| json_includes(found, wanted))),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| json_includes(found, wanted))
        }
        _ => found == wanted,
    }
}
