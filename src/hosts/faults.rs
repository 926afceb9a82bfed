//! Says why a connection failed, what the user can do, and whether to try again.

use std::fmt::Display;

use super::process::{CANNOT_START, Ending};
use super::wire::{HOST_SILENCE, Version};
use crate::config::hosts::{HostConfig, Transport};
use crate::domain::host_status::Fault;
use crate::text::escape::sanitize;
use crate::text::width::clip;

/// ssh's own exit status, as opposed to that of the remote command.
const SSH_FAILED: i32 = 255;
const NOT_FOUND: i32 = 127;
const QUOTE_WIDTH: usize = 160;
const QUIET_SHELL: &str = "make the shell's start-up files there print and read only in an interactive shell";

const FAILED_LOGINS: [&str; 3] = ["permission denied", "authentication failures", "authentication failed"];
/// Any other failure of ssh may be a failed login, and a server bans a client that repeats those.
const NETWORK_FAILURES: [&str; 10] = [
    "connection refused",
    "connection reset",
    "connection closed",
    "closed by remote host",
    "timed out",
    "not responding",
    "could not resolve",
    "unreachable",
    "no route to host",
    "host is down",
];

/// One short, plain line of a host's text.
pub fn quote(text: &str) -> String {
    clip(sanitize(&text[..text.floor_char_boundary(4 * QUOTE_WIDTH)]).trim(), QUOTE_WIDTH)
}

fn transient(what: impl Into<String>, remedy: impl Into<String>) -> Fault {
    Fault { what: what.into(), remedy: remedy.into(), is_final: false }
}

fn permanent(what: impl Into<String>, remedy: impl Into<String>) -> Fault {
    Fault { is_final: true, ..transient(what, remedy) }
}

fn check_by_hand(host: &HostConfig) -> String {
    match &host.transport {
        Transport::Ssh(destination) => format!("check that `ssh {destination}` works"),
        Transport::Command { .. } => format!("check `command` under [hosts.{}] in the config", host.machine),
    }
}

fn install() -> String {
    format!("install ostler {} there", Version::own().version)
}

/// The program ended before the greeting.
pub fn not_started(host: &HostConfig, Ending { status, errors }: &Ending) -> Fault {
    let said = errors.lines().rfind(|line| !line.trim().is_empty()).map(quote);
    let said = said.unwrap_or_else(|| "the connection closed before ostler answered".to_owned());
    let lower = errors.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let ssh = match &host.transport {
        Transport::Ssh(destination) => format!("`ssh {destination}`"),
        Transport::Command { .. } => "its command".to_owned(),
    };
    match *status {
        _ if says(&["host key verification failed"]) => permanent(
            "the host's key is new or has changed",
            format!("run {ssh} yourself, and check the key"),
        ),
        Some(SSH_FAILED) if says(&FAILED_LOGINS) => permanent(
            format!("the login failed ({said})"),
            format!("make {ssh} work without a prompt, for example with `ssh-add`"),
        ),
        Some(SSH_FAILED) if !says(&NETWORK_FAILURES) => permanent(said, check_by_hand(host)),
        Some(status) if status == i32::from(CANNOT_START) && said.starts_with("cannot run") => {
            permanent(said, check_by_hand(host))
        }
        Some(NOT_FOUND) => permanent(
            "ostler was not found on the host",
            format!("{}, on the PATH or in ~/.local/bin", install()),
        ),
        _ if says(&["unrecognized subcommand 'serve'"]) => {
            permanent("the host's ostler is too old to have `serve`", install())
        }
        _ if let Some(error) = errors.lines().find_map(|line| line.strip_prefix("ostler: ")) => {
            transient(format!("ostler cannot start there ({})", quote(error)), "fix that on the host")
        }
        _ => transient(said, check_by_hand(host)),
    }
}

pub fn cannot_run(host: &HostConfig, error: &anyhow::Error) -> Fault {
    transient(format!("{error:#}"), check_by_hand(host))
}

pub fn no_greeting(host: &HostConfig, noise: Option<&str>) -> Fault {
    match noise {
        Some(noise) => {
            permanent(format!("the host printed \"{noise}\", and ostler did not start"), QUIET_SHELL)
        }
        None => transient("the host did not answer", check_by_hand(host)),
    }
}

pub fn other_version(theirs: &Version) -> Fault {
    let name = |of: &Version| format!("{} (protocol {})", quote(&of.version), of.protocol);
    let what =
        format!("the host has ostler {}, and this machine has {}", name(theirs), name(&Version::own()));
    permanent(what, "install the same version on both")
}

pub fn has_terminal() -> Fault {
    permanent("the command gives ostler a terminal, which changes its data", "remove the command's -t option")
}

pub fn unreadable(line: &[u8], why: impl Display) -> Fault {
    if line.starts_with(b"{") {
        let what = format!("the host sent something that ostler cannot read ({})", quote(&why.to_string()));
        return permanent(what, "install the same build of ostler on both machines");
    }
    let text = String::from_utf8_lossy(&line[..line.len().min(4 * QUOTE_WIDTH)]);
    permanent(format!("another program on the host printed \"{}\"", quote(&text)), QUIET_SHELL)
}

pub fn too_large(what: impl Display) -> Fault {
    permanent(format!("the host sent {what}"), "check that it runs the real ostler")
}

pub fn silent(host: &HostConfig) -> Fault {
    transient(format!("the host has been silent for {} seconds", HOST_SILENCE.as_secs()), check_by_hand(host))
}

pub fn closed(host: &HostConfig) -> Fault {
    transient("the connection closed", check_by_hand(host))
}

pub fn failed(host: &HostConfig, reason: &str) -> Fault {
    let remedy = format!("run `ostler --host {} doctor`", host.machine);
    transient(format!("ostler failed on the host ({})", quote(reason)), remedy)
}
