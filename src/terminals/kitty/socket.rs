//! Speaks kitty's remote control protocol. `kitty @` does the same, but takes up to a second for each call.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::system::socket;

const START: &str = "\x1bP@kitty-cmd";
/// The oldest version that was tried. kitty refuses a version that is newer than its own.
const VERSION: [u8; 3] = [0, 26, 0];
const TIMEOUT: Duration = Duration::from_secs(3);
const LARGEST_REPLY: u64 = 16 * 1024 * 1024;

/// Runs a command, and returns the data of its reply.
pub fn call(address: &Path, command: &str, payload: &Value) -> Result<String> {
    let reply = exchange(address, command, payload, false).context("kitty does not answer")?;
    let document = reply.strip_prefix(START).and_then(|rest| rest.strip_suffix('\x1b'));
    let reply: Value = serde_json::from_str(document.context("kitty closed the connection")?)?;
    match reply["ok"].as_bool() {
        Some(true) => Ok(reply["data"].as_str().unwrap_or_default().to_owned()),
        _ => bail!("kitty refused {command}: {}", reply["error"].as_str().unwrap_or("it gave no reason")),
    }
}

/// Runs a command to which kitty does not reply.
pub fn tell(address: &Path, command: &str, payload: &Value) -> Result<()> {
    exchange(address, command, payload, true).map(drop).context("kitty does not answer")
}

fn exchange(address: &Path, command: &str, payload: &Value, has_no_reply: bool) -> Result<String> {
    let mut stream = socket::connect(address)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    let request =
        json!({"cmd": command, "version": VERSION, "no_response": has_no_reply, "payload": payload});
    stream.write_all(format!("{START}{request}\x1b\\").as_bytes())?;
    stream.shutdown(Shutdown::Write)?;
    let mut reply = Vec::new();
    if !has_no_reply {
        // JSON has no raw escape, so the second one starts the terminator.
        let mut reader = BufReader::new(stream.take(LARGEST_REPLY));
        (0..2).try_for_each(|_| reader.read_until(0x1b, &mut reply).map(drop))?;
    }
    Ok(String::from_utf8_lossy(&reply).into_owned())
}
