//! Controls tmux panes on any server. Text to paste or copy is passed on standard input, never as an argument.

mod screen;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use rustix::fs::{Mode, OFlags};

use super::process::{self, StartInfo};
use super::run;
pub use screen::{Cell, PaneScreen, ScreenRow};

/// For this long after a key press, the user is assumed to be at the terminal.
const ACTIVITY_WINDOW: Duration = Duration::from_secs(120);
const TIMEOUT: Duration = Duration::from_secs(3);
const KEY_DELAY: Duration = Duration::from_millis(20);
/// The environment variables that tmux sets for a program in a pane.
pub const VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server(pub PathBuf);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pane {
    pub server: Server,
    /// The tmux pane id, such as `%3`.
    id: String,
}

impl Server {
    /// Parses the value of `TMUX`, which holds the socket, the server's pid and a session's number.
    pub fn named_by(variable: &str) -> Option<Self> {
        variable.rsplitn(3, ',').nth(2).map(|socket| Self(socket.into()))
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        run::output(
            run::command(&["tmux", "-u", "-S"]).arg(&self.0).args(arguments),
            input.as_bytes(),
            TIMEOUT,
        )
    }

    /// The device and the `TERM` name of each attached terminal.
    pub fn terminals(&self) -> Result<Vec<(PathBuf, String)>> {
        let listing =
            self.run(&["list-clients", "-F", "#{client_control_mode} #{client_tty} #{client_termname}"], "")?;
        let terminal = |line: &str| {
            line.strip_prefix("0 ")?.split_once(' ').map(|(device, name)| (device.into(), name.to_owned()))
        };
        Ok(listing.lines().filter_map(terminal).collect())
    }

    /// Copies text to a tmux buffer, and to the terminal's clipboard if the terminal allows that.
    pub fn copy(&self, text: &str) -> Result<()> {
        self.run(&["load-buffer", "-w", "-"], text).map(drop)
    }

    /// Runs a program in a new window.
    pub fn open_window(&self, words: &[OsString]) -> Result<()> {
        let mut command = run::command(&["tmux", "-S"]);
        // tmux uses no shell for a command of two or more arguments, which `env` ensures.
        command.arg(&self.0).args(["new-window", "--", "env"]).args(words.iter().map(escaped));
        run::output(&mut command, &[], TIMEOUT).map(drop)
    }
}

/// Escapes a trailing semicolon, which tmux would read as the end of a command.
fn escaped(word: &OsString) -> OsString {
    word.to_str()
        .and_then(|word| word.strip_suffix(';'))
        .map_or_else(|| word.clone(), |start| format!("{start}\\;").into())
}

impl Pane {
    /// Runs a program in a new background window, and returns its pane and pid.
    ///
    /// With no `server`, the window opens in the `ostler` session of the default server, started if needed.
    pub fn start(server: Option<&Server>, name: &str, words: &[OsString]) -> Result<(Self, u32)> {
        let name = name.replace(|c: char| !c.is_alphanumeric(), "-");
        let attempt = |opening: &[&str]| {
            let mut command = run::command(&["tmux", "-u"]);
            server.map(|server| command.arg("-S").arg(&server.0));
            command
                .args(opening)
                .args(["-d", "-n", &name, "-P", "-F", "#{pane_id} #{pane_pid} #{socket_path}", "--"])
                .args(words.iter().map(escaped));
            // A new server inherits this environment and keeps its working folder open, so it is started in `/`.
            run::output(command.current_dir("/"), &[], TIMEOUT * 3)
        };
        let printed = match server {
            Some(_) => attempt(&["new-window"])?,
            None => attempt(&["new-window", "-t", "=ostler:"])
                .or_else(|_| attempt(&["new-session", "-s", "ostler", "-x", "160", "-y", "50"]))
                .or_else(|_| attempt(&["new-window", "-t", "=ostler:"]))?,
        };
        let parse = || {
            let [id, pid, socket] = printed.trim_end().splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((Self::at(Server(socket.into()), id)?, pid.parse().ok()?))
        };
        parse().with_context(|| format!("tmux did not name the new pane, and said: {printed}"))
    }

    pub fn at(server: Server, id: &str) -> Option<Self> {
        id.strip_prefix('%')?.parse::<u32>().ok().map(|_| Self { server, id: id.to_owned() })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Sets whether the pane stays open, showing its last output, after its program exits.
    pub fn set_remain_on_exit(&self, stays: bool) -> Result<()> {
        let words: &[&str] = if stays { &["remain-on-exit", "on"] } else { &["-u", "remain-on-exit"] };
        self.server.run(&[&["set-option", "-p", "-t", &self.id], words].concat(), "").map(drop)
    }

    /// The pane's text with up to 50 lines of scrollback. Wrapped lines are joined.
    pub fn all_text(&self) -> Result<String> {
        self.server.run(&["capture-pane", "-p", "-J", "-S", "-50", "-t", &self.id], "")
    }

    pub fn close(&self) -> Result<()> {
        self.server.run(&["kill-pane", "-t", &self.id], "").map(drop)
    }

    /// The pane named in a process's environment. The process may no longer run in that pane.
    pub fn named_in(launch: &StartInfo) -> Option<Self> {
        Self::at(Server::named_by(launch.variable("TMUX")?)?, launch.variable("TMUX_PANE")?)
    }

    /// The pane whose terminal is the process's controlling terminal.
    pub fn of(pid: u32) -> Result<Self> {
        let pane = Self::named_in(&process::launch(pid, &VARIABLES)).context("it is not in tmux")?;
        let device = pane.tell("#{pane_tty}").context("its tmux pane cannot be reached")?;
        ensure!(
            process::is_on_terminal(pid, Path::new(&device)),
            "it runs in a terminal inside its tmux pane, and not in the pane"
        );
        Ok(pane)
    }

    fn tell(&self, format: &str) -> Result<String> {
        Ok(self.server.run(&["display-message", "-p", "-t", &self.id, format], "")?.trim_end().to_owned())
    }

    pub fn title(&self) -> Result<String> {
        self.tell("#{pane_title}")
    }

    /// Whether this is the active pane of an attached client.
    pub fn is_in_front(&self) -> bool {
        self.tell("#{&&:#{pane_active},#{&&:#{window_active},#{session_attached}}}")
            .is_ok_and(|answer| answer == "1")
    }

    /// Whether a client shows this pane and has had a recent key press. An idle client is assumed to be unattended.
    pub fn is_in_use(&self, now: SystemTime) -> bool {
        let format = "#{pane_id} #{client_activity} #{client_flags}";
        let is_using = |client: &str| {
            let [pane, activity, flags] = client.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
            let last_key = UNIX_EPOCH.checked_add(Duration::from_secs(activity.parse().ok()?))?;
            let is_person = !flags.split(',').any(|flag| matches!(flag, "control-mode" | "suspended"));
            Some(
                pane == self.id
                    && is_person
                    && now.duration_since(last_key).unwrap_or_default() < ACTIVITY_WINDOW,
            )
        };
        let clients = self.server.run(&["list-clients", "-F", format], "").unwrap_or_default();
        clients.lines().any(|client| is_using(client) == Some(true))
    }

    /// Fails if keys would not reach this pane, or would reach others too.
    pub fn ensure_takes_keys(&self) -> Result<()> {
        ensure!(
            self.tell("#{pane_synchronized}")? != "1",
            "its window has synchronize-panes on, so every pane would get the keys"
        );
        ensure!(self.tell("#{pane_input_off}")? != "1", "its pane has input turned off");
        Ok(())
    }

    /// Sends the bytes of one key.
    pub fn press(&self, key: &str) -> Result<()> {
        self.send(&[], "", key)?;
        self.wait_until_read()
    }

    /// Leaves copy mode, which would intercept the key, then runs `commands` and sends the key.
    fn send(&self, commands: &[&[&str]], input: &str, key: &str) -> Result<()> {
        // Bytes sent in hexadecimal arrive unchanged, whatever the `extended-keys` option is.
        let bytes: Vec<String> = key.bytes().map(|byte| format!("{byte:02x}")).collect();
        let mut send = vec!["send-keys", "-t", &self.id, "-H"];
        send.extend(bytes.iter().map(String::as_str));
        let leave = ["copy-mode", "-q", "-t", &self.id];
        self.server.run(&[&[&leave[..]], commands, &[&send]].concat().join(&";"), input).map(drop)
    }

    /// Waits until the program has read its input, because it would treat keys that it reads together as a paste.
    pub fn wait_until_read(&self) -> Result<()> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let terminal = rustix::fs::open(self.tell("#{pane_tty}")?, flags, Mode::empty())?;
        let deadline = Instant::now() + TIMEOUT;
        loop {
            std::thread::sleep(KEY_DELAY);
            if rustix::io::ioctl_fionread(&terminal)? == 0 {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "it is not reading its keyboard");
        }
    }

    /// Sends a bracketed paste and the bytes of one key. No dialog can open between the two.
    pub fn paste(&self, text: &str, key: &str) -> Result<()> {
        let (buffer, pane) = (&*format!("ostler-{}", std::process::id()), &*self.id);
        let load = ["load-buffer", "-b", buffer, "-"];
        let paste = ["paste-buffer", "-p", "-r", "-d", "-b", buffer, "-t", pane];
        self.send(&[&load, &paste], text, key)
    }

    pub fn screen(&self) -> Result<String> {
        self.server.run(&["capture-pane", "-p", "-t", &self.id], "")
    }

    /// The screen with its styles and its cursor, all from one moment.
    pub fn capture(&self) -> Result<PaneScreen> {
        let (pane, format) = (&*self.id, "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_width}");
        let words =
            ["display-message", "-p", "-t", pane, format, ";", "capture-pane", "-e", "-p", "-t", pane];
        PaneScreen::parse(&self.server.run(&words, "")?).context("tmux did not describe the pane's screen")
    }

    /// Makes this the active pane of its tmux session.
    pub fn select(&self) -> Result<()> {
        self.server.run(&["select-window", "-t", &self.id, ";", "select-pane", "-t", &self.id], "").map(drop)
    }

    /// Switches the current client of this pane's server to this pane.
    pub fn switch_to(&self) -> Result<()> {
        self.server.run(&["switch-client", "-t", &self.id], "").map(drop)
    }

    /// Arguments for `env` that attach a terminal to this pane, even from inside another tmux.
    pub fn attach(&self) -> Vec<OsString> {
        let before = ["-u", "TMUX", "tmux", "-S"].map(OsString::from);
        let after = ["attach-session", "-t", &self.id].map(OsString::from);
        before.into_iter().chain([self.server.0.clone().into()]).chain(after).collect()
    }
}
