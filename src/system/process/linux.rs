//! Process information on Linux, read from `/proc`.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{DateTime, Running, StartInfo, pick_variables};

/// The boot time. It is read once, so that start times do not shift when the clock is set.
static BOOTED: LazyLock<i64> = LazyLock::new(|| {
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    stat.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok()).unwrap_or_default()
});

/// Fields of `/proc/PID/stat`, counted from the one after the name.
const STATE: usize = 0;
const PARENT: usize = 1;
const GROUP: usize = 2;
const SESSION: usize = 3;
const TERMINAL: usize = 4;
const FOREGROUND_GROUP: usize = 5;
const START: usize = 19;

/// Preallocates the buffer: `/proc` files report no size, so they would otherwise be read a few bytes at a time.
fn read(pid: u32, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(format!("/proc/{pid}/{name}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn stat(pid: u32) -> Option<Vec<String>> {
    let stat = read(pid, "stat")?;
    // The process name may itself contain spaces and parentheses.
    let after_name = str::from_utf8(stat.get(memchr::memrchr(b')', &stat)? + 1..)?).ok()?;
    let fields: Vec<String> =
        after_name.split_ascii_whitespace().take(START + 1).map(str::to_owned).collect();
    (fields.len() > START && !matches!(&*fields[STATE], "Z" | "X")).then_some(fields)
}

/// `None` if there is no such process, or it is a zombie.
pub fn running(pid: u32) -> Option<Running> {
    let fields = stat(pid)?;
    let ticks: u64 = fields[START].parse().ok()?;
    let millis = i64::try_from(ticks * 1000 / rustix::param::clock_ticks_per_second()).ok()?;
    let started = DateTime::from_timestamp_millis(*BOOTED * 1000 + millis)?;
    Some(Running {
        started,
        start_ticks: Some(ticks),
        stopped: fields[STATE] == "T",
        parent: fields[PARENT].parse().ok()?,
    })
}

fn pids() -> impl Iterator<Item = u32> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

pub fn children(pid: u32) -> Vec<u32> {
    pids().filter(|child| stat(*child).is_some_and(|fields| fields[PARENT] == pid.to_string())).collect()
}

/// `None` if the leader is outside this pid namespace. rustix's `getsid` does not allow for that.
pub fn session_leader(pid: u32) -> Option<u32> {
    stat(pid)?[SESSION].parse().ok().filter(|leader| *leader != 0)
}

pub fn named_any(programs: &[&str]) -> Vec<u32> {
    pids().filter(|pid| has_name_among(*pid, programs)).collect()
}

/// The processes with this name, highest pid first. Names are read only as needed, and old system processes last.
pub fn newest_named(program: &str) -> impl Iterator<Item = u32> {
    let all = std::iter::once_with(|| Vec::from_iter(pids())).flat_map(|pids| pids.into_iter().rev());
    all.filter(move |pid| has_name_among(*pid, &[program]))
}

fn has_name_among(pid: u32, programs: &[&str]) -> bool {
    read(pid, "comm")
        .is_some_and(|name| programs.iter().any(|program| program.as_bytes() == name.trim_ascii_end()))
}

pub fn is_on_terminal(pid: u32, device: &Path) -> bool {
    stat(pid)
        .zip(fs::metadata(device).ok())
        .is_some_and(|(fields, device)| fields[TERMINAL] == device.rdev().to_string())
}

/// Whether the process is in its terminal's foreground, and no child such as an editor reads that terminal.
pub fn has_keyboard(pid: u32) -> bool {
    let Some(own) = stat(pid) else { return false };
    let reads_terminal = |child: u32| {
        fs::metadata(format!("/proc/{child}/fd/0"))
            .is_ok_and(|input| input.rdev().to_string() == own[TERMINAL])
    };
    own[STATE] != "T" && own[GROUP] == own[FOREGROUND_GROUP] && !children(pid).into_iter().any(reads_terminal)
}

pub fn launch(pid: u32, variables: &[&str]) -> StartInfo {
    let read = |name: &str| read(pid, name).unwrap_or_default();
    let environment = if variables.is_empty() { Vec::new() } else { read("environ") };
    StartInfo {
        arguments: read("cmdline")
            .split_inclusive(|byte| *byte == 0)
            .map(|word| String::from_utf8_lossy(word).trim_end_matches('\0').to_owned())
            .collect(),
        variables: pick_variables(environment.split(|byte| *byte == 0), variables),
        cwd: fs::read_link(format!("/proc/{pid}/cwd")).ok(),
    }
}

/// Each visible process, with its working folder, its program and its open files.
pub fn paths_in_use() -> Vec<(u32, Vec<PathBuf>)> {
    let paths = |pid: u32| {
        let own = PathBuf::from(format!("/proc/{pid}"));
        let files = fs::read_dir(own.join("fd")).into_iter().flatten().flatten().map(|entry| entry.path());
        let links = [own.join("cwd"), own.join("exe")].into_iter().chain(files);
        (pid, links.filter_map(|link| fs::read_link(link).ok()).collect())
    };
    pids().map(paths).collect()
}

/// An id that differs after each boot.
pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id")
        .map_or_else(|_| BOOTED.to_string(), |id| id.trim().to_owned())
}

/// Whether the process's standard input is a terminal. It is not for a program that an editor controls.
pub fn has_terminal(pid: u32) -> bool {
    device(pid).is_some()
}

/// The terminal on the process's standard input.
pub fn device(pid: u32) -> Option<PathBuf> {
    let input = fs::read_link(format!("/proc/{pid}/fd/0")).ok()?;
    (input.starts_with("/dev/pts") || input.to_string_lossy().starts_with("/dev/tty")).then_some(input)
}

pub fn environment(pid: u32) -> Vec<Vec<u8>> {
    let bytes = read(pid, "environ").unwrap_or_default();
    bytes.split(|byte| *byte == 0).filter(|entry| !entry.is_empty()).map(<[u8]>::to_vec).collect()
}

/// Whether the process has the same user, files and network as this one. A sandbox changes one of them.
pub fn shares_namespaces(pid: u32) -> bool {
    let view = |process: &str| {
        let links = ["ns/mnt", "ns/net", "ns/user", "root"]
            .map(|name| fs::read_link(format!("/proc/{process}/{name}")).ok());
        (links, fs::metadata(format!("/proc/{process}")).ok().map(|folder| folder.uid()))
    };
    view(&pid.to_string()) == view("self")
}

/// The machine's id and this process's pid namespace. Pids are comparable only if both match.
pub fn namespace() -> Option<&'static (String, String)> {
    static OWN: LazyLock<(String, String)> = LazyLock::new(|| {
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        (machine.trim().to_owned(), namespace_of("self").unwrap_or_default())
    });
    Some(&OWN)
}

fn namespace_of(process: &str) -> Option<String> {
    Some(fs::read_link(format!("/proc/{process}/ns/pid")).ok()?.to_string_lossy().into_owned())
}

/// Whether the process is in the pid namespace that `name` ends with, such as `pid:[4026532238]`.
pub fn is_in_namespace(pid: u32, name: &str) -> bool {
    namespace_of(&pid.to_string()).is_some_and(|own| name.ends_with(&own))
}

/// The processes that started at this tick, including those of containers on this kernel.
pub fn started_at(ticks: u64) -> Vec<u32> {
    pids().filter(|pid| stat(*pid).is_some_and(|fields| fields[START] == ticks.to_string())).collect()
}
