//! Names a thread through Codex's own server, which keeps its index and its database in step.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::rpc::Connection;
use crate::agents::Contact;
use crate::agents::json::Object;
use crate::domain::identity::Host;
use crate::system::run;

const METHOD: &str = "thread/name/set";
const TIMEOUT: Duration = Duration::from_secs(20);

pub fn rename(to: &Contact, name: &str, command: &[String]) -> Result<()> {
    let params = json!({"threadId": to.live.id, "name": name});
    if to.live.process.host == Host::Daemon {
        return Connection::to_daemon(&to.home)?.call(METHOD, params)?.map(drop);
    }
    // An embedded thread has no server, so one is run for this call. It does not load the thread.
    let words: Vec<&str> = command.iter().map(String::as_str).chain(["app-server"]).collect();
    let mut server = run::command(&["env"])
        .args(to.at_home(super::PROFILE.home_variable, &words))
        .current_dir(&to.home)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot run Codex's server")?;
    let result = call(&mut server, params);
    // The server may have ended by itself, as its input is closed.
    let _ = server.kill();
    server.wait()?;
    result
}

fn call(server: &mut Child, params: Value) -> Result<()> {
    const SILENT: &str = "Codex's server does not answer";
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context(SILENT)?;
    let client = json!({"name": "ostler", "version": env!("CARGO_PKG_VERSION")});
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": METHOD, "params": params}),
    ] {
        writeln!(input, "{message}").ok().context(SILENT)?;
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let is_reply = |line: &String| Object::of(line).get("id").count() == Some(2);
        sender.send(BufReader::new(output).lines().map_while(Result::ok).find(is_reply))
    });
    let reply = receiver.recv_timeout(TIMEOUT).ok().flatten().context(SILENT)?;
    match Object::of(&reply).object("error").string("message") {
        Some(reason) => bail!(reason),
        None => Ok(()),
    }
}
