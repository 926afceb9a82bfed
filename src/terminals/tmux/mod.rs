//! Controls tmux panes on any server. Text to paste or copy is passed on standard input, never as an argument.

mod version;
pub mod wrapper;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::{Console, ManagedPane, Multiplexer, Pane, PaneScreen, Server, Terminal, device};
use crate::domain::launch::PaneAddress;
use crate::domain::machine::Machine;
use crate::system::process::{self, StartInfo};
use crate::system::run;

const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Tmux;

struct TmuxPane {
    socket: PathBuf,
    /// Such as `%3`.
    id: String,
}

fn tmux(socket: &Path, arguments: &[&str], input: &str) -> Result<String> {
    let call = |arguments: &[&str], input: &str| {
        run::output(
            run::command(&["tmux", "-u", "-S"]).arg(socket).args(arguments),
            input.as_bytes(),
            TIMEOUT,
        )
    };
    call(arguments, input).or_else(|error| {
        // The server is asked, because it may be older than the installed program. One that hangs is not asked again.
        if error.is::<run::Failed>() {
            version::ensure_supported(
                &call(&["display-message", "-p", "#{version}"], "").unwrap_or_default(),
            )?;
        }
        Err(error)
    })
}

/// Escapes a trailing semicolon, which tmux would read as the end of a command.
fn escaped(word: &OsString) -> OsString {
    word.to_str()
        .and_then(|word| word.strip_suffix(';'))
        .map_or_else(|| word.clone(), |start| format!("{start}\\;").into())
}

impl Terminal for Tmux {
    fn name(&self) -> &'static str {
        "tmux"
    }

    fn variables(&self) -> &'static [&'static str] {
        &["TMUX", "TMUX_PANE"]
    }

    /// `TMUX` holds the socket, the server's pid and a session's number.
    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)> {
        let socket = process.variable("TMUX")?.rsplitn(3, ',').nth(2)?;
        Some((socket.into(), process.variable("TMUX_PANE").map(str::to_owned)))
    }

    fn pane(&self, socket: &Path, id: &str) -> Option<Box<dyn Pane>> {
        Some(self.managed_pane(socket, id)?)
    }

    fn why_no_pane(&self) -> String {
        "the session was started without tmux's variables, so its pane is not known".to_owned()
    }

    /// A pane is recorded as `session:@window.%pane`.
    fn describe(&self, recorded: &str) -> Option<String> {
        Some(format!("tmux {}", recorded.split(":@").next()?))
    }
}

impl Multiplexer for Tmux {
    fn version(&self) -> Result<String> {
        run::output(&mut run::command(&["tmux", "-V"]), &[], TIMEOUT * 3)
    }

    fn ensure_supported(&self, version: &str) -> Result<()> {
        version::ensure_supported(version)
    }

    fn managed_pane(&self, socket: &Path, id: &str) -> Option<Box<dyn ManagedPane>> {
        id.strip_prefix('%')?.parse::<u32>().ok()?;
        Some(Box::new(TmuxPane { socket: socket.to_owned(), id: id.to_owned() }))
    }

    /// Each terminal has a session of its own, and the leader of a pane's session is a child of the server.
    fn is_nested(&self, pid: u32) -> bool {
        let check = || {
            let server =
                process::launch(pid, &["TMUX"]).variable("TMUX")?.rsplit(',').nth(1)?.parse().ok()?;
            // A server in another pid namespace cannot be compared.
            process::launch(server, &[]).program().starts_with(self.name()).then_some(())?;
            Some(process::running(process::session_leader(pid)?)?.parent != server)
        };
        check() == Some(true)
    }

    /// With no `socket`, the window opens in the `ostler` session of the default server.
    fn start(&self, socket: Option<&Path>, name: &str, words: &[OsString]) -> Result<(PaneAddress, u32)> {
        let name = name.replace(|c: char| !c.is_alphanumeric(), "-");
        let attempt = |opening: &[&str]| {
            let mut command = run::command(&["tmux", "-u"]);
            socket.map(|socket| command.arg("-S").arg(socket));
            command
                .args(opening)
                .args(["-d", "-n", &name, "-P", "-F", "#{pane_id} #{pane_pid} #{socket_path}", "--"])
                .args(words.iter().map(escaped));
            // A new server inherits this environment and keeps its working folder open, so it is started in `/`.
            run::output(command.current_dir("/"), &[], TIMEOUT * 3)
        };
        let printed = match socket {
            Some(_) => attempt(&["new-window"])?,
            None => attempt(&["new-window", "-t", "=ostler:"])
                .or_else(|_| attempt(&["new-session", "-s", "ostler", "-x", "160", "-y", "50"]))
                .or_else(|_| attempt(&["new-window", "-t", "=ostler:"]))?,
        };
        let parse = || {
            let [id, pid, socket] = printed.trim_end().splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((self.pane(socket.as_ref(), id)?.address(), pid.parse().ok()?))
        };
        parse().with_context(|| format!("tmux did not name the new pane, and said: {printed}"))
    }

    fn open_window(&self, socket: &Path, arguments: &[OsString]) -> Result<()> {
        let mut command = run::command(&["tmux", "-S"]);
        // tmux uses no shell for a command of two or more arguments, which `env` ensures.
        command.arg(socket).args(["new-window", "--", "env"]).args(arguments.iter().map(escaped));
        run::output(&mut command, &[], TIMEOUT).map(drop)
    }

    fn clients(&self, socket: &Path) -> Result<Vec<(PathBuf, String)>> {
        let listing = tmux(
            socket,
            &["list-clients", "-F", "#{client_control_mode} #{client_tty} #{client_termname}"],
            "",
        )?;
        let terminal = |line: &str| {
            line.strip_prefix("0 ")?.split_once(' ').map(|(device, name)| (device.into(), name.to_owned()))
        };
        Ok(listing.lines().filter_map(terminal).collect())
    }

    fn copy(&self, socket: &Path, text: &str) -> Result<()> {
        tmux(socket, &["load-buffer", "-w", "-"], text).map(drop)
    }
}

impl TmuxPane {
    fn run(&self, arguments: &[&str]) -> Result<String> {
        tmux(&self.socket, arguments, "")
    }

    /// Expands a tmux format for this pane.
    fn query(&self, format: &str) -> Result<String> {
        Ok(self.run(&["display-message", "-p", "-t", &self.id, format])?.trim_end().to_owned())
    }

    /// The time of the last key of each terminal that shows this pane, and has not reported that it lost the focus.
    fn viewers(&self) -> Vec<SystemTime> {
        // Version 3.2 does not say which clients have the focus.
        let format = "#{pane_id} #{client_activity} #{client_flags}#{?#{m:3.2*,#{version}},#,focused,}";
        let last_key = |client: &str| {
            let [pane, activity, flags] = client.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            let has = |wanted| flags.split(',').any(|flag| flag == wanted);
            (pane == self.id && has("focused") && !has("control-mode") && !has("suspended")).then_some(())?;
            UNIX_EPOCH.checked_add(Duration::from_secs(activity.parse().ok()?))
        };
        self.run(&["list-clients", "-F", format]).unwrap_or_default().lines().filter_map(last_key).collect()
    }

    /// Leaves copy mode, which would intercept the key, then runs `commands` and sends the key.
    fn send(&self, commands: &[&[&str]], input: &str, key: &str) -> Result<()> {
        // Bytes sent in hexadecimal arrive unchanged, whatever the `extended-keys` option is.
        let bytes: Vec<String> = key.bytes().map(|byte| format!("{byte:02x}")).collect();
        let mut send = vec!["send-keys", "-t", &self.id, "-H"];
        send.extend(bytes.iter().map(String::as_str));
        let leave = ["copy-mode", "-q", "-t", &self.id];
        let send: &[&[&str]] = if key.is_empty() { &[] } else { &[&send] };
        tmux(&self.socket, &[&[&leave[..]], commands, send].concat().join(&";"), input)?;
        device::wait_until_read(&self.device()?)
    }
}

impl Console for TmuxPane {
    fn device(&self) -> Result<PathBuf> {
        self.query("#{pane_tty}").map(PathBuf::from)
    }

    fn is_in_front(&self) -> bool {
        !self.viewers().is_empty()
    }

    fn ensure_takes_keys(&self) -> Result<()> {
        version::ensure_supported(&self.query("#{version}")?)?;
        ensure!(
            self.query("#{pane_synchronized}")? != "1",
            "the session's window has synchronize-panes on, so every pane would get the keys"
        );
        ensure!(self.query("#{pane_input_off}")? != "1", "the session's pane has input turned off");
        Ok(())
    }

    fn press(&self, key: &str) -> Result<()> {
        self.send(&[], "", key)
    }

    fn paste(&self, text: &str, key: &str) -> Result<()> {
        let (buffer, pane) = (&*format!("ostler-{}", std::process::id()), &*self.id);
        let load = ["load-buffer", "-b", buffer, "-"];
        let paste = ["paste-buffer", "-p", "-r", "-d", "-b", buffer, "-t", pane];
        self.send(&[&load, &paste], text, key)
    }

    fn capture(&self) -> Result<PaneScreen> {
        let (pane, format) = (&*self.id, "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_width}");
        let words =
            ["display-message", "-p", "-t", pane, format, ";", "capture-pane", "-e", "-p", "-t", pane];
        PaneScreen::parse(&self.run(&words)?).context("tmux did not describe the pane's screen")
    }
}

impl Pane for TmuxPane {
    fn address(&self) -> PaneAddress {
        PaneAddress {
            terminal: Tmux.name().to_owned(),
            socket: self.socket.clone(),
            id: self.id.clone(),
            machine: Machine::LOCAL,
        }
    }

    fn title(&self) -> Result<String> {
        self.query("#{pane_title}")
    }

    fn is_in_use(&self, now: SystemTime) -> bool {
        let is_recent =
            |key: &SystemTime| now.duration_since(*key).unwrap_or_default() < device::ACTIVITY_WINDOW;
        self.viewers().iter().any(is_recent)
    }

    fn show(&self, from: Option<&Server>) -> Result<Option<Vec<OsString>>> {
        self.run(&["select-window", "-t", &self.id, ";", "select-pane", "-t", &self.id])?;
        if from.is_some_and(|server| server.socket == self.socket) {
            return self.run(&["switch-client", "-t", &self.id]).map(|_| None);
        }
        // Without `TMUX`, a client attaches even from inside another tmux.
        let before = ["-u", "TMUX", "tmux", "-S"].map(OsString::from);
        let after = ["attach-session", "-t", &self.id].map(OsString::from);
        Ok(Some(before.into_iter().chain([self.socket.clone().into()]).chain(after).collect()))
    }
}

impl ManagedPane for TmuxPane {
    fn all_text(&self) -> Result<String> {
        let text = self.run(&["capture-pane", "-p", "-J", "-S", "-50", "-t", &self.id])?;
        Ok(text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("Pane is dead")).collect())
    }

    fn set_remain_on_exit(&self, stays: bool) -> Result<()> {
        let words: &[&str] = if stays { &["remain-on-exit", "on"] } else { &["-u", "remain-on-exit"] };
        self.run(&[&["set-option", "-p", "-t", &self.id], words].concat()).map(drop)
    }

    fn close(&self) -> Result<()> {
        self.run(&["kill-pane", "-t", &self.id]).map(drop)
    }

    fn command_to_show(&self, from: Option<&Server>) -> Vec<String> {
        let verb = if from.is_some_and(|server| server.terminal.name() == Tmux.name()) {
            "switch-client"
        } else {
            "attach"
        };
        ["tmux", "-S", &self.socket.to_string_lossy(), verb, "-t", &self.id].map(str::to_owned).into()
    }
}
