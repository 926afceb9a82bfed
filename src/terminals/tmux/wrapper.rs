//! Runs a program in the current terminal, under a tmux server of its own that draws nothing and takes one key.
//!
//! This process becomes the tmux client, and no ostler process stays. The program's folder, arguments and environment
//! travel encoded in environment variables, so they reach no file, and neither tmux nor a shell reads them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Error, Result, ensure};
use data_encoding::BASE64;
use rustix::process::{getpgrp, getpid, getuid};
use rustix::termios::{tcgetpgrp, ttyname};

use super::version;
use crate::system::{files, process, run};

/// The subcommand that execs the program in the pane.
pub const ARGUMENT: &str = "become-wrapped";

const WORDS: &str = "OSTLER_RUN_WORDS";
const ENVIRONMENT: &str = "OSTLER_RUN_ENVIRONMENT";
/// Linux limits one variable to 128 KB.
const PART_LENGTH: usize = 100_000;
/// The variables that describe the pane. All others are the caller's, even those that tmux overwrites.
const OF_PANE: [&str; 3] = ["TMUX", "TMUX_PANE", "TERM"];
/// A socket's name is this, followed by the pid of its client.
const SOCKET_PREFIX: &str = "ostler-run-";

/// The pane's script. tmux itself always exits with 0, so the client is replaced by a shell that has the status.
/// The pane stays for a moment, so that this shell can read it.
const PANE_SCRIPT: &str = r#"trap : INT QUIT
"$OSTLER_RUN_SELF" "$1"
code=$?
"$OSTLER_RUN_TMUX" detach-client -t "$OSTLER_RUN_TTY" -E "code=$code; $2" \; set -t %0 destroy-unattached off \; \
    set-hook -gu client-detached 2>/dev/null &&
command -p sleep 10"#;
/// tmux draws on the alternate screen, so what the program left there, such as an error, is printed again.
const EXIT_SCRIPT: &str = r#"server() { "$OSTLER_RUN_TMUX" -u -S "$OSTLER_RUN_SOCKET" "$@" 2>/dev/null; }
text=$(server capture-pane -e -p -J -S - -t %0)
[ -z "$text" ] || printf '%s\033[m\n' "$text"
server kill-session -t %0
exit $code"#;

/// tmux counts a suspended client as gone, and would end the program when any command next connects.
const OUTLIVE_CLIENT: &str = "set -t run destroy-unattached off";
/// Undoes that once the caller's client is really gone. A visitor that leaves changes nothing.
const END_WITH_CALLER: &str = r#"run-shell -b 'server() { "$OSTLER_RUN_TMUX" -S "$OSTLER_RUN_SOCKET" "$@" 2>/dev/null; }; server refresh-client -S -t "$OSTLER_RUN_TTY" || server set -t run destroy-unattached on; exit 0'"#;

/// `-q` marks what the oldest supported version lacks.
const SETTINGS: &[&[&str]] = &[
    &["set", "-g", "status", "off"],
    &["set", "-g", "prefix", "None"],
    &["set", "-g", "prefix2", "None"],
    &["set", "-g", "default-terminal", "tmux-256color"],
    &["set", "-g", "history-limit", "50000"],
    &["set", "-g", "set-titles", "on"],
    &["set", "-g", "set-titles-string", "#T"],
    &["set", "-gq", "allow-passthrough", "on"],
    &["set", "-s", "escape-time", "10"],
    &["set", "-s", "focus-events", "on"],
    &["set", "-s", "extended-keys", "on"],
    &["set", "-s", "set-clipboard", "on"],
    &["set", "-as", "terminal-features", ",*:extkeys:clipboard:title:focus:sync"],
    // This terminal reports Shift+Enter only in its own keyboard protocol, in which tmux does not know Esc.
    &["set", "-as", "terminal-overrides", r",xterm-kitty:Eneks=\E[=1u:Dseks=\E[=0u"],
    &["set", "-s", "user-keys[0]", "\x1b[27u"],
    &["bind", "-n", "User0", "send-keys", "Escape"],
    &["set", "-g", "mouse", "on"],
    &["bind", "-n", "MouseDown3Pane", "send-keys", "-M"],
    &["unbind", "-n", "M-MouseDown3Pane"],
    &["set-hook", "-g", "client-detached", END_WITH_CALLER],
    // tmux never removes its socket. The agent may have started sessions of its own on this server.
    // `if` starts its shell at once, whereas the server may exit before `run-shell` does.
    &[
        "set-hook",
        "-g",
        "session-closed",
        r##"if -F '#{S:any}' '' { if 'command -p rm -f "$OSTLER_RUN_SOCKET"' '' }"##,
    ],
];

/// Replaces this process with a tmux client that shows the program. Returns only on failure, with nothing started.
///
/// `true_colour` is the variable, if any, without which the program would limit itself to 256 colours.
pub fn exec(words: &[OsString], true_colour: Option<&str>) -> Error {
    client(words, true_colour).map_or_else(|error| error, |mut client| client.exec().into())
}

fn client(words: &[OsString], true_colour: Option<&str>) -> Result<Command> {
    let program = std::path::absolute(run::find("tmux").context("tmux is not on the PATH")?)?;
    let tty = OsString::from_vec(ttyname(std::io::stdin(), Vec::new())?.into_bytes());
    ensure!(tty != "/dev/tty" && tcgetpgrp(std::io::stdin())? == getpgrp(), "tmux cannot use this terminal");
    ensure!(env::var("TERM").is_ok_and(|name| !matches!(&*name, "" | "dumb")), "the terminal cannot draw");
    let socket = socket_folder(&program)?.join(format!("{SOCKET_PREFIX}{}", std::process::id()));
    ensure!(!socket.exists(), "{} is in use", socket.display());

    let has_true_colour = env::var("COLORTERM").is_ok_and(|value| matches!(&*value, "truecolor" | "24bit"));
    let added = true_colour.filter(|_| has_true_colour).map(|name| (name.into(), "1".into()));
    let variables = added.into_iter().chain(env::vars_os()).flat_map(|(name, value)| [name, value]);
    let mut client = Command::new(&program);
    client
        .env_remove("TMUX")
        .envs(encode(WORDS, [env::current_dir()?.into()].into_iter().chain(words.iter().cloned())))
        .envs(encode(ENVIRONMENT, variables))
        .env("OSTLER_RUN_SELF", env::current_exe()?)
        .env("OSTLER_RUN_TMUX", &program)
        .env("OSTLER_RUN_SOCKET", &socket)
        .env("OSTLER_RUN_TTY", tty)
        .args(["-u", "-f", "/dev/null", "-S"])
        .arg(socket);
    let (is_caller, suspend) = (format!("#{{==:#{{client_pid}},{}}}", std::process::id()), suspend_command());
    let visitor_hint = format!("if -F '{is_caller}' '' 'display-message -d 3000 \"Ctrl+Z goes back\"'");
    let own: [&[&str]; _] = [
        &["set", "-as", "terminal-features", if has_true_colour { ",*:RGB" } else { ",*:256" }],
        // A second client, as from `ostler open`, has no prefix key to leave with.
        &["bind", "-n", "C-z", "if", "-F", &is_caller, &suspend, "detach-client"],
        &["set-hook", "-g", "client-attached", &visitor_hint],
        &["new-session", "-s", "run", "--", "/bin/sh", "-c", PANE_SCRIPT, "sh", ARGUMENT, EXIT_SCRIPT],
        // Closing the terminal then ends the program, as it would without tmux.
        &["set", "-t", "run", "destroy-unattached", "on"],
        &["set", "-t", "run", "default-shell", "/bin/sh"],
    ];
    client.args([SETTINGS, &own].concat().join(&";"));
    Ok(client)
}

/// What Ctrl+Z does. The program goes on, because there is no shell in its pane to continue it.
fn suspend_command() -> String {
    match getpgrp() {
        // No shell controls this group, so nothing would continue the client.
        group
            if process::session_leader(std::process::id())
                .is_none_or(|leader| leader.cast_signed() == group.as_raw_pid()) =>
        {
            String::new()
        }
        group if group == getpid() => format!("{OUTLIVE_CLIENT} ; suspend-client"),
        // A script that waits for the client has to stop too, or the shell does not get its terminal back.
        group => {
            format!("{OUTLIVE_CLIENT} ; suspend-client ; run-shell -b 'kill -TSTP -{}'", group.as_raw_pid())
        }
    }
}

/// Tries a server, since nothing can fall back after the exec. It fails if tmux does not know the terminal's type.
/// Returns tmux's private folder for sockets, without those that killed servers left.
fn socket_folder(program: &Path) -> Result<PathBuf> {
    let trial = format!("{SOCKET_PREFIX}{}-trial", std::process::id());
    let output = Command::new(program)
        .args(["-f", "/dev/null", "-L", &trial, "start-server", ";", "display-message", "-p", "#{version}"])
        .stdin(Stdio::inherit())
        .output()?;
    let parent = env::var_os("TMUX_TMPDIR").and_then(|path| std::fs::canonicalize(path).ok());
    let folder = parent.unwrap_or("/tmp".into()).join(format!("tmux-{}", getuid().as_raw()));
    for stale in files::entries(&folder).into_iter().filter(|path| is_stale(path)) {
        // Another run may have removed it first.
        let _ = std::fs::remove_file(stale);
    }
    let _ = std::fs::remove_file(folder.join(trial));
    ensure!(output.status.success() && folder.is_dir(), "tmux does not start");
    version::ensure_supported(&String::from_utf8_lossy(&output.stdout))?;
    Ok(folder)
}

fn is_stale(socket: &Path) -> bool {
    let client =
        || socket.file_name()?.to_str()?.strip_prefix(SOCKET_PREFIX)?.split('-').next()?.parse().ok();
    client().is_some_and(|pid| pid == std::process::id() || process::running(pid).is_none())
        && std::os::unix::net::UnixStream::connect(socket).is_err()
}

/// Replaces this process with the program that [`exec`] was given. Returns only on failure.
pub fn r#become() -> Error {
    let prepare = || -> Result<Command> {
        let (words, variables) = (decode(WORDS)?, decode(ENVIRONMENT)?);
        let (folder, words) = words.split_first().context("only `ostler run` can use this command")?;
        let mut command = run::command(words);
        command.env_clear().envs(variables.as_chunks().0.iter().map(|[name, value]| (name, value)));
        command.envs(OF_PANE.iter().filter_map(|name| Some((name, env::var_os(name)?)))).current_dir(folder);
        Ok(command)
    };
    prepare()
        .map_or_else(|error| error, |mut command| Error::new(command.exec()).context("cannot run the agent"))
}

/// Returns the variables `NAME_0`, `NAME_1` and so on. The last is empty, which hides any that were inherited.
fn encode(name: &str, items: impl Iterator<Item = OsString>) -> Vec<(String, OsString)> {
    let bytes: Vec<u8> = items.flat_map(|item| item.into_vec().into_iter().chain([0])).collect();
    let text = BASE64.encode(&bytes);
    let parts = text.as_bytes().chunks(PART_LENGTH).chain([&[][..]]).enumerate();
    parts.map(|(index, part)| (format!("{name}_{index}"), OsStr::from_bytes(part).to_owned())).collect()
}

fn decode(name: &str) -> Result<Vec<OsString>> {
    let part = |index| env::var(format!("{name}_{index}")).ok().filter(|part| !part.is_empty());
    let bytes = BASE64.decode((0_usize..).map_while(part).collect::<String>().as_bytes())?;
    let items = bytes.split_inclusive(|byte| *byte == 0).filter_map(|item| item.strip_suffix(&[0]));
    Ok(items.map(|item| OsStr::from_bytes(item).to_owned()).collect())
}
