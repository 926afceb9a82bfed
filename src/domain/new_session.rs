//! What the user chooses for a new session.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::identity::Home;
use crate::text::escape::sanitize;

/// The most characters in a session's name.
const NAME_LIMIT: usize = 80;
/// The most characters in a branch name that ostler makes up.
const BRANCH_LIMIT: usize = 40;

/// A session's name: one line that is not blank and has no control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionName(String);

impl SessionName {
    pub fn new(text: &str) -> Result<Self, String> {
        match sanitize(text).split_whitespace().join(" ") {
            name if name.is_empty() => Err("the name is empty".to_owned()),
            name if name.chars().count() > NAME_LIMIT => {
                Err(format!("a name has at most {NAME_LIMIT} characters"))
            }
            name => Ok(Self(name)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::new(&text)
    }
}

/// A model's id or alias. It is one word, which no program would take for an option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName(String);

impl ModelName {
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let is_word = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control());
        match is_word && !text.starts_with('-') {
            true => Ok(Self(text.to_owned())),
            false => Err("a model's name is one word that does not start with a dash".to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ModelName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::new(&text)
    }
}

/// A permission mode that an agent can start in.
#[derive(Debug, PartialEq, Eq)]
pub struct Mode {
    pub name: &'static str,
    /// What the agent does in this mode, in a few words.
    pub meaning: &'static str,
    pub arguments: &'static [&'static str],
    /// Whether the agent may run commands that neither the user nor a sandbox has limited.
    pub is_unguarded: bool,
}

/// A choice that is `None` is left to the config and to the agent's own settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    pub name: Option<SessionName>,
    pub model: Option<ModelName>,
    /// The name of a [`Mode`] of the agent.
    pub mode: Option<String>,
    /// More arguments for the agent.
    pub flags: Vec<String>,
}

/// What the form last started a session with in one project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectChoices {
    pub folder: PathBuf,
    pub home: Home,
    pub model: Option<ModelName>,
    pub mode: Option<String>,
    pub uses_worktree: bool,
}

/// A valid branch name from the first words of `text`. `None` if the text has no letter or digit.
pub fn branch_name(text: &str) -> Option<String> {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut name: String = words.next()?.chars().take(BRANCH_LIMIT).collect();
    for word in words {
        if name.chars().count() + word.chars().count() >= BRANCH_LIMIT {
            break;
        }
        name = format!("{name}-{word}");
    }
    Some(name)
}
