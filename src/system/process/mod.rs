//! Information about other processes. The system reuses pids, so always check a process's start time too.

mod handle;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod platform;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use chrono::{DateTime, Utc};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Running {
    /// Accurate to a second or two, because it is derived from the boot time.
    pub started: DateTime<Utc>,
    /// Linux's exact start time, in ticks since boot.
    pub start_ticks: Option<u64>,
    /// Whether the process is stopped by job control, as after Ctrl+Z.
    pub stopped: bool,
    pub parent: u32,
}

impl Running {
    /// A start time that tells this process from others with the same pid. Every caller gets the same value.
    pub fn birth(&self) -> i64 {
        self.start_ticks.map_or_else(|| self.started.timestamp(), u64::cast_signed)
    }
}

/// How a process was started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StartInfo {
    pub arguments: Vec<String>,
    /// Only the environment variables that were asked for. The rest may hold secrets, and are never kept.
    pub variables: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

impl StartInfo {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The file name in the first argument, without its folder.
    pub fn program(&self) -> &str {
        self.arguments.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }
}

pub use handle::Handle;
#[cfg(target_os = "linux")]
pub use platform::newest_named;
pub use platform::{
    boot, children, has_keyboard, has_terminal, is_in_namespace, is_on_terminal, launch, named_any,
    namespace, paths_in_use, session_leader, shares_namespaces, started_at,
};

/// `None` if there is no such process, or it is a zombie. Pid 0 gives `None` even if the system lists it.
pub fn running(pid: u32) -> Option<Running> {
    (pid != 0).then(|| platform::running(pid))?
}

pub fn named(program: &str) -> Vec<u32> {
    named_any(&[program])
}

/// Whether the process with this pid and [`Running::birth`] still exists.
pub fn is_running(pid: u32, birth: i64) -> bool {
    running(pid).is_some_and(|process| process.birth() == birth)
}

/// The pids of the process's ancestors, parent first.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let parent = |pid: &u32| running(*pid).map(|running| running.parent).filter(|parent| *parent > 0);
    std::iter::successors(Some(pid), parent).skip(1).take(64)
}

/// The process group. A shell gives each of its jobs one, which a wrapper script shares with its program.
pub fn group(pid: u32) -> Option<i32> {
    let pid = rustix::process::Pid::from_raw(pid.try_into().ok()?)?;
    // rustix cannot represent the group of a process whose leader is outside this pid namespace.
    session_leader(pid.as_raw_pid().cast_unsigned())?;
    rustix::process::getpgid(Some(pid)).ok().map(rustix::process::Pid::as_raw_pid)
}

/// The whole environment that the process started with. It may hold secrets, so never store or print it.
pub fn environment(pid: u32) -> Vec<(OsString, OsString)> {
    let split = |entry: &Vec<u8>| {
        let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
        Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
    };
    platform::environment(pid).iter().filter_map(split).collect()
}

/// Names a process's terminal, as in "foot, on /dev/pts/3". `None` for this process and those that started it.
pub fn describe_terminal(pid: u32) -> Option<String> {
    const NAME: &str = "TERM_PROGRAM";
    let own = std::process::id();
    let device = platform::device(pid).filter(|_| pid != own && ancestors(own).all(|above| above != pid))?;
    let program = || {
        // A terminal program starts the leader of the terminal's session.
        let parent = running(session_leader(pid)?)?.parent;
        let (inner, terminal) = (launch(pid, &[NAME]), launch(parent, &[NAME]));
        // The variable has the better name, unless it is inherited from an outer terminal.
        let stated = inner.variable(NAME).filter(|name| terminal.variable(NAME) != Some(name));
        let name = stated.or(terminal.program().split([' ', ':']).next())?;
        (parent > 1 && !name.is_empty()).then(|| name.to_owned())
    };
    Some(
        program()
            .map_or_else(|| device.display().to_string(), |name| format!("{name}, on {}", device.display())),
    )
}

fn pick_variables<'a>(entries: impl Iterator<Item = &'a [u8]>, names: &[&str]) -> Vec<(String, String)> {
    let pick = |entry: &[u8]| {
        names.iter().find_map(|name| {
            let value = entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?;
            Some(((*name).to_owned(), String::from_utf8_lossy(value).into_owned()))
        })
    };
    entries.filter_map(pick).collect()
}

/// Compiled in Linux tests too, so that a change that breaks it is noticed on Linux.
#[cfg(all(test, target_os = "linux"))]
#[allow(dead_code)]
mod other;

#[cfg(all(test, target_os = "linux"))]
#[test]
fn the_code_for_other_systems_sees_a_process_as_this_does() {
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};

    let mut command = Command::new("cat");
    command.arg("-").env("COLOUR", "grey").current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // Wait for the echo, because until then the process may still be starting.
    child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let pid = child.id();
    let (own, others) = (running(pid).unwrap(), other::running(pid).unwrap());
    assert!(own.parent == others.parent && (own.started - others.started).num_seconds().abs() <= 2);
    assert_eq!(other::launch(pid, &["COLOUR"]), launch(pid, &["COLOUR"]));
    assert_eq!(other::environment(pid), platform::environment(pid));
    assert!(other::children(std::process::id()).contains(&pid) && other::named_any(&["cat"]).contains(&pid));
    child.wait().unwrap();
    assert_eq!(other::running(pid), None);
}

#[cfg(all(test, target_os = "linux"))]
#[test]
fn the_code_for_other_systems_sees_who_has_the_keyboard() {
    use std::io::{BufRead, BufReader};

    let folder = tempfile::tempdir().unwrap();
    for (name, is_editor) in [("nano", true), ("helper", false)] {
        let program = folder.path().join(name);
        std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
        let terminal = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
        let mut command = portable_pty::CommandBuilder::new("/bin/sh");
        command.args(["-c", "\"$0\" -c 'echo ready; read line'; exit", program.to_str().unwrap()]);
        let mut child = terminal.slave.spawn_command(command).unwrap();
        BufReader::new(terminal.master.try_clone_reader().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(other::has_keyboard(child.process_id().unwrap()), !is_editor, "{name}");
        child.kill().unwrap();
    }
}
