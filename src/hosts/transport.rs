//! The command lines that reach a host. Nothing that a host has sent is ever a word of them, except in hexadecimal.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};

use super::wire::AttachTarget;
use crate::config::hosts::{HostConfig, Transport};
use crate::domain::launch::Program;
use crate::protocol::Failure;

/// These override whatever in the user's ssh config would prompt, hang, take a port or add to the output.
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=2",
    "ControlMaster=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    // A quieter level would hide a failed login, which must not be repeated.
    "LogLevel=ERROR",
];

/// OpenSSH knows this option from version 8.7.
const NEWER_OPTION: &str = "StdinNull=no";

/// Whether this machine's ssh has shown that it knows `NEWER_OPTION`. Attaching has no second attempt, so it relies on this.
static KNOWS_NEWER_OPTION: AtomicBool = AtomicBool::new(false);

/// Call this once a command from [`serve_command`] has reached its host.
pub fn note_success(transport: &Transport, is_old_ssh: bool) {
    KNOWS_NEWER_OPTION.fetch_or(matches!(transport, Transport::Ssh(_)) && !is_old_ssh, Ordering::Relaxed);
}

/// sshd's `PATH` lacks the usual folders of a user's programs. A login shell is the last resort, as it may be noisy.
fn remote_command(arguments: &str) -> String {
    let run = format!("exec ostler serve {arguments}");
    format!(
        r#"sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin"; command -v ostler >/dev/null && {run}; exec "${{SHELL:-sh}}" -lc "{run}"'"#
    )
}

fn ssh(terminal: &str, more: Option<&str>, destination: &str, arguments: &str) -> Vec<String> {
    let options = OPTIONS.into_iter().chain(more).flat_map(|option| ["-o", option]);
    let words = ["ssh", terminal, "-a", "-x"].into_iter().chain(options).chain(["--", destination]);
    words.map(str::to_owned).chain([remote_command(arguments)]).collect()
}

pub fn serve_command(transport: &Transport, is_old_ssh: bool) -> Vec<String> {
    match transport {
        Transport::Ssh(destination) => {
            ssh("-T", (!is_old_ssh).then_some(NEWER_OPTION), destination, "--stdio")
        }
        Transport::Command { serve, .. } => serve.clone(),
    }
}

/// The program that shows a pane of the host in this terminal.
pub fn attach_program(host: &HostConfig, target: &AttachTarget) -> Result<Program, Failure> {
    let target = target.encode().map_err(|error| Failure::refused(error.to_string()))?;
    let words = match &host.transport {
        Transport::Ssh(destination) => {
            let more = KNOWS_NEWER_OPTION.load(Ordering::Relaxed).then_some(NEWER_OPTION);
            ssh("-t", more, destination, &format!("--attach {target}"))
        }
        Transport::Command { attach: Some(program), .. } => {
            [program.clone(), vec!["serve".to_owned(), "--attach".to_owned(), target]].concat()
        }
        Transport::Command { attach: None, .. } => {
            let refusal =
                Failure::refused(format!("ostler has no way to open a terminal on {}", host.machine));
            return Err(refusal.hint(format!("set `attach` under [hosts.{}] in the config", host.machine)));
        }
    };
    Ok(Program { words: words.into_iter().map(OsString::from).collect() })
}
