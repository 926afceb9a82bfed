//! A session's own screen, and the keys that are passed to it.

use serde::{Deserialize, Serialize};

use crate::domain::identity::SessionKey;
use crate::domain::session::screen::Screen;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveScreen {
    pub session: SessionKey,
    /// The error says why there is no screen to show.
    pub screen: Result<Screen, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keystroke {
    /// The bytes that a terminal sends for one key.
    Key(String),
    Paste(String),
}
