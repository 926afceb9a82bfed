//! Notifications and the clipboard, through desktop programs or, without a desktop, terminal escape sequences.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use data_encoding::BASE64;
use rustix::fs::OFlags;

use super::run;

const TIMEOUT: Duration = Duration::from_secs(5);

/// The texts are passed as arguments, so they never run as code. AppleScript reserves many words, but not `argv`.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/// A notification. The title and the body are each one line of plain text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    pub title: String,
    pub body: String,
    pub is_urgent: bool,
}

pub fn desktop_notifier() -> Option<&'static str> {
    Some(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" })
        .filter(|program| run::find(program).is_some())
}

impl Notification {
    pub fn show_on_desktop(&self, notifier: &str) -> Result<()> {
        let mut command = run::command(&[notifier]);
        if notifier.ends_with("osascript") {
            command.args(["-e", APPLESCRIPT, "--", &self.title, &self.body]);
        } else {
            // `notify-send` reads the body as markup with backslash escapes.
            let body = self
                .body
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('\\', "\\\\");
            command.args([
                "--app-name=ostler",
                if self.is_urgent { "--urgency=normal" } else { "--urgency=low" },
                "--",
                &self.title,
                &body,
            ]);
        }
        run::output(&mut command, &[], TIMEOUT).map(drop)
    }

    /// The escape sequence for a terminal with this `TERM`. Sending both forms could show the notification twice.
    pub fn escape(&self, term: &str) -> String {
        if term.starts_with("foot") || term.starts_with("rxvt") {
            format!("\x1b]777;notify;{};{}\x1b\\", self.title.replace(';', ","), self.body)
        } else {
            // The text starts with `ostler`, because a number after the 9 would be read as a command.
            format!("\x1b]9;ostler: {}: {}\x1b\\", self.title, self.body)
        }
    }

    /// Writes directly to each device: tmux forwards escapes only if configured to, and from visible panes.
    pub fn show_on_clients(&self, clients: Vec<(PathBuf, String)>) -> Result<()> {
        for (device, term) in clients {
            let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
            File::options()
                .write(true)
                .custom_flags(flags)
                .open(device)?
                .write_all(self.escape(&term).as_bytes())?;
        }
        Ok(())
    }
}

/// Copies text to the desktop's clipboard, and returns whether a clipboard program succeeded.
pub fn copy_on_desktop(text: &str) -> bool {
    let programs: [&[&str]; 4] =
        [&["pbcopy"], &["wl-copy"], &["xclip", "-selection", "clipboard"], &["xsel", "-ib"]];
    programs.iter().any(|words| run::output(&mut run::command(words), text.as_bytes(), TIMEOUT).is_ok())
}

/// The escape sequence that asks a terminal to put the text on its clipboard. It works over SSH too.
pub fn copy_escape(text: &str) -> String {
    format!("\x1b]52;c;{}\x1b\\", BASE64.encode(text.as_bytes()))
}
