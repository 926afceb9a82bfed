//! Listens to Codex's daemon for the status and the pending requests of its threads.
//!
//! The listener subscribes to a thread only while the thread waits for the user, because a subscription keeps a
//! thread loaded after its terminal quits.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::requests;
use super::rpc::Connection;
use crate::agents::json::{Json, Object};
use crate::agents::{Asked, Feed};
use crate::domain::Time;
use crate::domain::session::state::{Reported, Wait};

/// How long the first update is delayed for the daemon to resend the requests of waiting threads.
const REPLAY_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    pub status: Reported,
    /// When the status changed, if it changed while ostler was connected.
    pub since: Option<Time>,
    pub parent: Option<String>,
    /// Whether Codex created the thread for internal use, such as writing a title.
    pub is_ephemeral: bool,
    pub name: Option<String>,
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub rollout: Option<PathBuf>,
    /// The pending requests, each with the JSON-RPC id that the daemon uses to report it resolved.
    pub asked: Vec<(String, Asked)>,
    is_subscribed: bool,
}

impl Thread {
    fn waits(&self) -> bool {
        matches!(self.status, Reported::Waiting(_))
    }
}

pub type Loaded = HashMap<String, Thread>;

/// Sends all loaded threads after each change. Its last message is the reason why the connection ended.
pub struct Listener {
    pub home: PathBuf,
    pub updates: Sender<Result<Loaded, String>>,
}

impl Feed for Listener {
    fn run(self: Box<Self>, changed: &mut dyn FnMut() -> bool) {
        if let Err(error) = self.listen(changed)
            && self.updates.send(Err(format!("{error:#}"))).is_ok()
        {
            changed();
        }
    }
}

impl Listener {
    fn listen(&self, changed: &mut dyn FnMut() -> bool) -> Result<()> {
        let mut daemon = Daemon { connection: Connection::open(&self.home)?, loaded: Loaded::new() };
        daemon.read_all()?;
        while self.updates.send(Ok(daemon.loaded.clone())).is_ok() && changed() {
            while !daemon.follow(None)? {}
        }
        Ok(())
    }
}

struct Daemon {
    connection: Connection,
    loaded: Loaded,
}

impl Daemon {
    fn read_all(&mut self) -> Result<()> {
        let mut cursor = None;
        loop {
            let page = self.connection.call("thread/loaded/list", json!({"cursor": cursor}))??;
            let page = Object::of(&page);
            page.get("data").items().filter_map(Json::string).try_for_each(|id| self.read(id))?;
            cursor = page.string("nextCursor");
            if cursor.is_none() {
                break;
            }
        }
        self.subscribe()?;
        let deadline = std::time::Instant::now() + REPLAY_TIMEOUT;
        while let Some(left) = deadline.checked_duration_since(std::time::Instant::now())
            && self.loaded.values().any(|thread| thread.waits() && thread.asked.is_empty())
        {
            self.follow(Some(left))?;
        }
        Ok(())
    }

    /// Adds a thread to `loaded`, unless it has closed since the daemon mentioned it.
    fn read(&mut self, id: String) -> Result<()> {
        if let Ok(reply) = self.connection.call("thread/read", json!({"threadId": id}))? {
            self.loaded.insert(id, parse(&Object::of(&reply).object("thread")));
        }
        Ok(())
    }

    fn subscribe(&mut self) -> Result<()> {
        for (id, thread) in
            self.loaded.iter_mut().filter(|(_, thread)| thread.waits() != thread.is_subscribed)
        {
            thread.is_subscribed = thread.waits();
            // If the daemon refuses, the thread is shown as waiting, but without its request.
            let _ = match thread.is_subscribed {
                true => {
                    self.connection.call("thread/resume", json!({"threadId": id, "excludeTurns": true}))?
                }
                false => self.connection.call("thread/unsubscribe", json!({"threadId": id}))?,
            };
        }
        Ok(())
    }

    /// Handles one message from the daemon, and returns whether it changed anything.
    fn follow(&mut self, timeout: Option<Duration>) -> Result<bool> {
        let Some(text) = self.connection.next(timeout)? else { return Ok(false) };
        let message = Object::of(&text);
        let params = message.object("params");
        let id = params.str("threadId").into_owned();
        match (&*message.str("method"), self.loaded.get_mut(&id)) {
            ("thread/started", _) => {
                let thread = params.object("thread");
                self.loaded.entry(thread.str("id").into_owned()).or_insert_with(|| parse(&thread));
            }
            ("thread/status/changed", Some(thread)) => {
                thread.status = status(&params.object("status"));
                thread.since = message.get("emittedAtMs").epoch_millis();
                if !thread.waits() {
                    thread.asked.clear();
                }
            }
            ("thread/status/changed", None) => self.read(id)?,
            // The thread continues in a new rollout, which the next scan finds.
            ("thread/reverted", Some(_)) => {}
            ("thread/name/updated", Some(thread)) => thread.name = params.string("threadName"),
            ("thread/closed", _) => drop(self.loaded.remove(&id)),
            ("serverRequest/resolved", Some(thread)) => {
                thread.asked.retain(|(request, _)| request != params.get("requestId").raw())
            }
            (_, Some(_)) if message.get("id").exists() => self.note_request(id, &message)?,
            _ => return Ok(false),
        }
        self.subscribe()?;
        Ok(true)
    }

    fn note_request(&mut self, id: String, message: &Object<'_>) -> Result<()> {
        let is_new = |reference: &String| {
            self.loaded[&id].asked.iter().all(|(_, asked)| asked.reference != *reference)
        };
        let Some(reference) = requests::reference(message).filter(is_new) else { return Ok(()) };
        // If a patch began before ostler subscribed, its changes are only in the thread's full history.
        let item = requests::patch_item(message);
        let history = match item {
            Some(_) => self.connection.call("thread/resume", json!({"threadId": id}))?.unwrap_or_default(),
            None => String::new(),
        };
        let turns = Object::of(&history).object("thread").get("turns").items().rev();
        let changes = turns
            .flat_map(|turn| turn.object().get("items").items().map(Json::object))
            .find(|found| found.string("id") == item)
            .map(|found| found.get("changes"));
        if let Some((request, thread)) = requests::request(message, changes).zip(self.loaded.get_mut(&id)) {
            let since = message.object("params").get("startedAtMs").epoch_millis();
            thread.asked.push((
                message.get("id").raw().to_owned(),
                Asked { thread: id, reference, request: Arc::new(request), since },
            ));
        }
        Ok(())
    }
}

fn parse(thread: &Object<'_>) -> Thread {
    Thread {
        status: status(&thread.object("status")),
        since: None,
        parent: thread.string("parentThreadId"),
        is_ephemeral: thread.get("ephemeral").is_true(),
        name: thread.string("name"),
        cwd: thread.string("cwd").map(PathBuf::from),
        model: thread.string("model"),
        rollout: thread.string("path").map(PathBuf::from),
        asked: Vec::new(),
        is_subscribed: false,
    }
}

fn status(status: &Object<'_>) -> Reported {
    let flagged =
        |flag| status.get("activeFlags").items().any(|set| set.text().is_some_and(|set| set == flag));
    match &*status.str("type") {
        "active" if flagged("waitingOnApproval") => Reported::Waiting(Wait::Permission),
        "active" if flagged("waitingOnUserInput") => Reported::Waiting(Wait::Question),
        "active" => Reported::Busy,
        "idle" => Reported::Idle,
        "systemError" => Reported::Failed,
        "notLoaded" => Reported::Nothing,
        other => Reported::Unrecognised(other.to_owned()),
    }
}
