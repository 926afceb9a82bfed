//! The demo's past sessions and quota usage.

use std::io::{Error, Result};

use chrono::TimeDelta;

use super::DemoHome;
use super::sessions::claude_in;
use crate::domain::identity::Agent;
use crate::domain::session::quota::QuotaWindow;
use crate::store::{Folder, Store};
use crate::system::clock;

/// Each session's repository, title, task, last message and age in hours.
const SESSIONS: [(&str, &str, &str, &str, i64); 4] = [
    (
        "lori",
        "tls handshake",
        "The handshake hangs when the peer closes early.",
        "A close now wakes the reader.",
        5,
    ),
    ("msgpack", "timestamp type", "Add the timestamp extension.", "All three widths round-trip.", 27),
    ("website", "release notes", "Draft the notes for this release.", "The draft is in news/latest.md.", 50),
    (
        "ponyc",
        "arm64 crash",
        "Find why the runtime crashes on arm64.",
        "A fence was missing in the queue.",
        98,
    ),
];

pub fn populate(home: &DemoHome) -> Result<()> {
    for (repository, title, task, last_message, hours) in SESSIONS {
        let mut session = claude_in(home, repository, "main", &format!("{hours:08x}-demo"), title)?;
        session.ago = TimeDelta::hours(hours);
        session.prompt(task)?;
        session.append(serde_json::json!({"type": "custom-title", "customTitle": title}))?;
        session.edit("README.md")?;
        session.finish(last_message)?;
        std::fs::remove_file(session.registry_path)?;
    }
    let window = |minutes, used_percent, hours| QuotaWindow {
        minutes,
        used_percent,
        resets_at: Some(clock::now() + TimeDelta::hours(hours)),
    };
    let windows = [window(300, 22.0, 3), window(10_080, 46.0, 80)];
    let mut store = Store::open(&Folder(home.0.state_folder())).map_err(Error::other)?;
    store.note_quota(&home.home(Agent::Claude), &windows, clock::now()).map_err(Error::other)
}
