//! A client for Codex's daemon, which speaks JSON-RPC over a WebSocket on a Unix socket.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

use crate::agents::json::Object;

/// How long to wait for the daemon's reply.
const TIMEOUT: Duration = Duration::from_secs(2);

pub fn socket(home: &Path) -> PathBuf {
    home.join("app-server-control/app-server-control.sock")
}

pub struct Connection {
    socket: WebSocket<UnixStream>,
    last_id: u64,
    /// Notifications and requests that arrived while a reply was awaited.
    backlog: std::collections::VecDeque<String>,
}

impl Connection {
    pub fn to_daemon(home: &Path) -> Result<Self> {
        Self::open(home).context("Codex's daemon does not answer")
    }

    pub fn open(home: &Path) -> Result<Self> {
        // Resolve the symlink first: its own path may be too long for a socket address, but its target is short.
        let stream = UnixStream::connect(socket(home).canonicalize()?)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let config = WebSocketConfig::default().read_buffer_size(16 * 1024);
        let (socket, _) = tungstenite::client::client_with_config("ws://localhost/", stream, Some(config))
            .map_err(|error| anyhow!("no handshake: {error}"))?;
        let mut connection = Self { socket, last_id: 0, backlog: Default::default() };
        let client = json!({"name": "ostler", "version": env!("CARGO_PKG_VERSION")});
        connection
            .call("initialize", json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}))??;
        connection.send(&json!({"method": "initialized"}))?;
        Ok(connection)
    }

    /// Calls a method. The outer error is a connection failure, and the inner error is the daemon's refusal.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Result<String>> {
        self.last_id += 1;
        self.send(&json!({"id": self.last_id, "method": method, "params": params}))?;
        self.socket.get_ref().set_read_timeout(Some(TIMEOUT))?;
        loop {
            let text = self.receive()?.with_context(|| format!("no reply to {method}"))?;
            let message = Object::of(&text);
            if message.get("method").exists() {
                self.backlog.push_back(text);
            } else if message.get("id").count() == Some(self.last_id) {
                let refusal = message.object("error").string("message");
                return Ok(refusal.map_or_else(
                    || Ok(message.get("result").raw().to_owned()),
                    |reason| Err(anyhow!(reason)),
                ));
            }
        }
    }

    pub fn running_turn(&mut self, thread: &str) -> Result<Option<String>> {
        let page = self
            .call(
                "thread/turns/list",
                json!({"threadId": thread, "limit": 1, "sortDirection": "desc", "itemsView": "notLoaded"}),
            )?
            .unwrap_or_default();
        let last = Object::of(&page).get("data").items().next().map(|turn| turn.object());
        Ok(last.filter(|turn| turn.str("status") == "inProgress").and_then(|turn| turn.string("id")))
    }

    /// The next notification or request, or `None` on timeout.
    ///
    /// Never reply to a request that the user has not answered: even an error reply would reject it.
    pub fn next(&mut self, timeout: Option<Duration>) -> Result<Option<String>> {
        self.socket.get_ref().set_read_timeout(timeout.map(|span| span.max(Duration::from_millis(1))))?;
        self.backlog.pop_front().map_or_else(|| self.receive(), |text| Ok(Some(text)))
    }

    /// Waits for a message that satisfies `is_wanted`, and discards the others. Returns `None` on timeout.
    pub fn wait_for(
        &mut self,
        timeout: Duration,
        is_wanted: impl Fn(&Object<'_>) -> bool,
    ) -> Result<Option<String>> {
        let deadline = Instant::now() + timeout;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if let Some(text) = self.next(Some(left))?.filter(|text| is_wanted(&Object::of(text))) {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.socket.send(Message::text(message.to_string()))?)
    }

    fn receive(&mut self) -> Result<Option<String>> {
        loop {
            match self.socket.read() {
                Ok(Message::Text(text)) => return Ok(Some(text.as_str().to_owned())),
                Ok(_) => {}
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {
                    return Ok(None);
                }
                // Ctrl+Z interrupts a read that has a timeout, so the read is retried.
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}
