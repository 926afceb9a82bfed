//! Process information on systems without `/proc`, such as macOS.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::system::run;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{DateTime, Running, StartInfo, pick_variables};

fn inspect<T>(pid: u32, kind: ProcessRefreshKind, read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, kind.without_tasks());
    read(system.process(pid)?)
}

/// `None` if there is no such process, or it is a zombie.
pub fn running(pid: u32) -> Option<Running> {
    inspect(pid, ProcessRefreshKind::nothing(), |process| {
        let started = DateTime::from_timestamp(i64::try_from(process.start_time()).ok()?, 0)?;
        let stopped = process.status() == ProcessStatus::Stop;
        (process.status() != ProcessStatus::Zombie).then_some(Running {
            started,
            start_ticks: None,
            stopped,
            parent: process.parent().map_or(0, Pid::as_u32),
        })
    })
}

fn pids_where(wanted: impl Fn(&Process) -> bool) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system
        .processes()
        .values()
        .filter(|process| wanted(process))
        .map(|process| process.pid().as_u32())
        .collect()
}

pub fn children(pid: u32) -> Vec<u32> {
    pids_where(|process| process.parent() == Some(Pid::from_u32(pid)))
}

pub fn session_leader(pid: u32) -> Option<u32> {
    let leader = rustix::process::getsid(Some(rustix::process::Pid::from_raw(pid.try_into().ok()?)?)).ok()?;
    Some(leader.as_raw_pid().cast_unsigned())
}

pub fn named_any(programs: &[&str]) -> Vec<u32> {
    pids_where(|process| programs.iter().any(|program| process.name() == *program))
}

fn ps(arguments: &[&str]) -> String {
    run::output(run::command(&["ps"]).args(arguments), &[], Duration::from_secs(3)).unwrap_or_default()
}

/// The name of the process's controlling terminal, such as `ttys001`.
fn terminal(pid: u32) -> Option<String> {
    Some(ps(&["-o", "tty=", "-p", &pid.to_string()]).trim().to_owned())
        .filter(|name| name.contains(char::is_alphanumeric))
}

pub fn is_on_terminal(pid: u32, device: &Path) -> bool {
    terminal(pid).is_some_and(|name| device.ends_with(name))
}

/// Whether the process is in its terminal's foreground, and none of its children is a known editor.
///
/// A reply asks this before each key, so only the processes on that terminal are listed.
pub fn has_keyboard(pid: u32) -> bool {
    const EDITORS: [&str; 8] = ["vi", "vim", "nvim", "nano", "pico", "emacs", "hx", "micro"];
    let Some(terminal) = terminal(pid) else { return false };
    let listing = ps(&["-t", &terminal, "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "comm="]);
    let (pid, mut is_in_front) = (pid.to_string(), false);
    for line in listing.lines() {
        let [own, parent, state, .., path] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            continue;
        };
        if parent == pid && path.rsplit('/').next().is_some_and(|name| EDITORS.contains(&name)) {
            return false;
        }
        is_in_front |= own == pid && state.contains('+') && !state.contains('T');
    }
    is_in_front
}

pub fn launch(pid: u32, variables: &[&str]) -> StartInfo {
    let always = UpdateKind::Always;
    let kind = ProcessRefreshKind::nothing().with_cmd(always).with_environ(always).with_cwd(always);
    let read = |process: &Process| {
        Some(StartInfo {
            arguments: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            variables: pick_variables(
                process.environ().iter().map(|entry| entry.as_encoded_bytes()),
                variables,
            ),
            cwd: process.cwd().map(ToOwned::to_owned),
        })
    };
    inspect(pid, kind, read).unwrap_or_default()
}

/// Each visible process, with its working folder and its program. Open files are not known here.
pub fn paths_in_use() -> Vec<(u32, Vec<PathBuf>)> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let kind = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always).with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind.without_tasks());
    let paths = |process: &Process| {
        (process.pid().as_u32(), process.cwd().into_iter().chain(process.exe()).map(Path::to_owned).collect())
    };
    system.processes().values().map(paths).collect()
}

/// An id that differs after each boot. The boot time is rounded, as it shifts a little when the clock is set.
pub fn boot() -> String {
    (System::boot_time().unwrap_or_default() / 100).to_string()
}

pub fn has_terminal(pid: u32) -> bool {
    terminal(pid).is_some()
}

pub fn device(pid: u32) -> Option<PathBuf> {
    terminal(pid).map(|name| Path::new("/dev").join(name))
}

pub fn environment(pid: u32) -> Vec<Vec<u8>> {
    let read = |process: &Process| {
        Some(process.environ().iter().map(|entry| entry.as_encoded_bytes().to_vec()).collect())
    };
    inspect(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), read).unwrap_or_default()
}

/// Only Linux has namespaces.
pub fn shares_namespaces(_: u32) -> bool {
    true
}

/// Only Linux has pid namespaces.
pub fn namespace() -> Option<&'static (String, String)> {
    None
}

pub fn is_in_namespace(_: u32, _: &str) -> bool {
    false
}

/// Only Linux gives start times in ticks.
pub fn started_at(_: u64) -> Vec<u32> {
    Vec::new()
}
