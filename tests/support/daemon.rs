//! A fake Codex daemon. Its pid is that of the test process, which also holds the fake threads' locks.

use std::io::ErrorKind;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Error, Message, WebSocket};

use super::test_env::TestEnv;

#[derive(Default)]
struct Shared {
    threads: Vec<Value>,
    /// Notifications for all clients. Each connection tracks how many of them it has sent.
    broadcast: Vec<Value>,
    received: Vec<Value>,
    stopped: bool,
}

pub struct Daemon {
    shared: Arc<Mutex<Shared>>,
    socket: PathBuf,
}

impl Daemon {
    pub fn start(env: &TestEnv) -> Self {
        env.write(".codex/app-server-daemon/daemon.pid", json!({"pid": std::process::id()}).to_string());
        let socket = env.home.join(".codex/app-server-control/app-server-control.sock");
        std::fs::create_dir_all(socket.parent().unwrap()).unwrap();
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).unwrap();
        let daemon = Self { shared: Arc::default(), socket };
        let shared = Arc::clone(&daemon.shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().stopped) {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || serve(tungstenite::accept(stream).ok()?, &shared));
            }
        });
        daemon
    }

    /// Adds or replaces a thread, and notifies every client of its status.
    pub fn set(&self, thread: Value) {
        let mut shared = self.shared.lock().unwrap();
        let params = json!({"threadId": thread["id"], "status": thread["status"]});
        shared.broadcast.push(json!({"method": "thread/status/changed", "params": params}));
        shared.threads.retain(|known| known["id"] != thread["id"]);
        shared.threads.push(thread);
    }

    /// The methods that clients have called.
    pub fn called(&self) -> Vec<String> {
        let received = &self.shared.lock().unwrap().received;
        received.iter().filter_map(|message| Some(message["method"].as_str()?.to_owned())).collect()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.shared.lock().unwrap().stopped = true;
        let _ = UnixStream::connect(&self.socket);
    }
}

fn serve(mut client: WebSocket<UnixStream>, shared: &Mutex<Shared>) -> Option<()> {
    client.get_ref().set_read_timeout(Some(Duration::from_millis(5))).ok()?;
    let mut sent = shared.lock().unwrap().broadcast.len();
    loop {
        let message = match client.read() {
            Ok(Message::Text(text)) => serde_json::from_str::<Value>(&text).ok(),
            Err(Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                None
            }
            _ => return None,
        };
        let mut shared = shared.lock().unwrap();
        if shared.stopped {
            return None;
        }
        let mut outgoing = message.map(|message| shared.take(message)).unwrap_or_default();
        outgoing.extend(shared.broadcast[std::mem::replace(&mut sent, shared.broadcast.len())..].to_vec());
        for message in outgoing {
            client.send(Message::text(message.to_string())).ok()?;
        }
    }
}

impl Shared {
    fn take(&mut self, message: Value) -> Vec<Value> {
        self.received.push(message.clone());
        let thread = self.threads.iter().find(|thread| thread["id"] == message["params"]["threadId"]);
        let result = match message["method"].as_str() {
            Some("initialized") | None => return Vec::new(),
            Some("thread/loaded/list") => {
                json!({"data": self.threads.iter().map(|one| &one["id"]).collect::<Vec<_>>()})
            }
            Some(_) => json!({"thread": thread}),
        };
        vec![json!({"id": message["id"], "result": result})]
    }
}
