//! Reads and types into kitty's windows, through the socket that its `listen_on` option opens.

mod socket;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use data_encoding::BASE64;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Console, Pane, PaneScreen, Server, Terminal, device};
use crate::domain::launch::PaneAddress;
use crate::domain::machine::Machine;
use crate::system::process::{self, StartInfo};

/// kitty drops a request of over 64 KB, so a long paste is sent in parts of this many bytes.
const PART: usize = 32 * 1024;

#[derive(Debug)]
pub struct Kitty;

struct KittyWindow {
    socket: PathBuf,
    id: u64,
}

/// The parts of the `ls` command's reply that ostler uses.
#[derive(Deserialize)]
struct ListedFrame {
    is_focused: bool,
    tabs: Vec<ListedTab>,
}

#[derive(Deserialize)]
struct ListedTab {
    is_focused: bool,
    windows: Vec<ListedWindow>,
}

#[derive(Deserialize)]
struct ListedWindow {
    id: u64,
    is_focused: bool,
    /// The program that kitty started, which leads the window's session.
    pid: Option<u32>,
    title: String,
    columns: u16,
    lines: u16,
}

impl Terminal for Kitty {
    fn name(&self) -> &'static str {
        "kitty"
    }

    fn variables(&self) -> &'static [&'static str] {
        &["KITTY_LISTEN_ON", "KITTY_WINDOW_ID"]
    }

    /// A `tcp:` address is not used, because ostler opens no network connection.
    fn locate(&self, process: &StartInfo) -> Option<(PathBuf, Option<String>)> {
        let socket = process.variable("KITTY_LISTEN_ON")?.strip_prefix("unix:")?;
        Some((socket.into(), process.variable("KITTY_WINDOW_ID").map(str::to_owned)))
    }

    fn pane(&self, socket: &Path, id: &str) -> Option<Box<dyn Pane>> {
        Some(Box::new(KittyWindow { socket: socket.to_owned(), id: id.parse().ok()? }))
    }

    fn why_no_pane(&self) -> String {
        "kitty's remote control is off; add `allow_remote_control socket-only` and `listen_on unix:PATH` to \
         kitty.conf, and restart kitty"
            .to_owned()
    }
}

impl KittyWindow {
    fn matching(&self, mut payload: Value) -> Value {
        payload["match"] = json!(format!("id:{}", self.id));
        payload
    }

    /// The window's entry. It has the focus only if its tab and the tab's frame do, as a hidden tab keeps its own.
    fn listed(&self) -> Result<ListedWindow> {
        let listing = socket::call(&self.socket, "ls", &json!({}))?;
        let frames: Vec<ListedFrame> =
            serde_json::from_str(&listing).context("kitty's list is not readable")?;
        for frame in frames {
            for tab in frame.tabs {
                if let Some(window) = tab.windows.into_iter().find(|window| window.id == self.id) {
                    let is_focused = window.is_focused && tab.is_focused && frame.is_focused;
                    return Ok(ListedWindow { is_focused, ..window });
                }
            }
        }
        anyhow::bail!("kitty has no window {}", self.id)
    }
}

impl Console for KittyWindow {
    fn device(&self) -> Result<PathBuf> {
        self.listed()?.pid.and_then(device::of_process).context("the kitty window has no terminal device")
    }

    fn is_in_front(&self) -> bool {
        self.listed().is_ok_and(|window| window.is_focused)
    }

    fn ensure_takes_keys(&self) -> Result<()> {
        self.listed().map(drop)
    }

    fn press(&self, key: &str) -> Result<()> {
        // kitty reports no error for a missing window, so the window is looked up first.
        let device = self.device()?;
        for part in key.as_bytes().chunks(PART) {
            let data = format!("base64:{}", BASE64.encode(part));
            socket::tell(&self.socket, "send-text", &self.matching(json!({"data": data})))?;
            // kitty runs requests in order, so the part has been taken once this one is answered.
            self.listed()?;
        }
        device::wait_until_read(&device)
    }

    fn paste(&self, text: &str, key: &str) -> Result<()> {
        self.press(&device::paste_bytes(text, key))
    }

    fn capture(&self) -> Result<PaneScreen> {
        let ListedWindow { columns, lines, .. } = self.listed()?;
        let options = json!({"extent": "screen", "ansi": true, "cursor": true, "wrap_markers": true});
        let text = socket::call(&self.socket, "get-text", &self.matching(options))?;
        parse_screen(&text, columns, lines).context("kitty did not describe the window's screen")
    }
}

/// Each row ends with a carriage return. The escapes that show and place the cursor follow the last.
pub fn parse_screen(text: &str, columns: u16, lines: u16) -> Option<PaneScreen> {
    let (body, cursor) = text.rsplit_once("\x1b[?25")?;
    let (row, column) = cursor.get(1..)?.strip_prefix("\x1b[")?.split_once('H')?.0.split_once(';')?;
    let from_zero = |number: &str| number.parse::<u16>().ok()?.checked_sub(1);
    let body = body.replace('\n', "");
    let rows: Vec<&str> = body.split('\r').chain(std::iter::repeat("")).take(lines.into()).collect();
    PaneScreen::of_rows(&rows, columns, (from_zero(row)?, from_zero(column)?), cursor.starts_with('h'))
}

impl Pane for KittyWindow {
    fn address(&self) -> PaneAddress {
        PaneAddress {
            terminal: Kitty.name().to_owned(),
            socket: self.socket.clone(),
            id: self.id.to_string(),
            machine: Machine::LOCAL,
        }
    }

    fn runs(&self, pid: u32) -> Result<bool> {
        Ok(self.listed()?.pid.is_some_and(|leader| process::session_leader(pid) == Some(leader)))
    }

    fn title(&self) -> Result<String> {
        Ok(self.listed()?.title)
    }

    /// kitty does not say when it last had a key, but the device records when its program last read one.
    fn is_in_use(&self, now: SystemTime) -> bool {
        let last_key = || self.device().ok()?.metadata().ok()?.accessed().ok();
        let is_recent = |at| now.duration_since(at).unwrap_or_default() < device::ACTIVITY_WINDOW;
        self.is_in_front() && last_key().is_some_and(is_recent)
    }

    fn show(&self, _: Option<&Server>) -> Result<Option<Vec<OsString>>> {
        socket::call(&self.socket, "focus-window", &self.matching(json!({}))).map(|_| None)
    }
}

#[test]
fn a_wrapped_line_keeps_its_rows_and_the_cursor_its_place() {
    let text = "\x1b[mabcd\r\x1b[m\x1b[38:2:1:2:3mef\r\n\r\n\x1b[m\x1b[2mg\r\x1b[?25h\x1b[4;2H\x1b[?12h";
    let screen = parse_screen(text, 4, 5).unwrap();
    assert_eq!(Vec::from_iter(screen.rows.iter().map(|row| &*row.text)), ["abcd", "ef", "", "g", ""]);
    assert_eq!((screen.cursor_row, screen.cursor_column, screen.is_cursor_shown), (3, 1, true));
    assert!(screen.rows[1].cells[0].is_coloured && screen.rows[3].cells[0].is_dim);
}
