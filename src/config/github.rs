//! The `[github]` table: whether pull requests are followed, and how `gh` is run.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Environment;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Github {
    /// Whether to follow pull requests. If it is `None`, the user's stored answer decides.
    #[serde(deserialize_with = "yes_no_or_ask")]
    pub watch: Option<bool>,
    /// The program and its first arguments.
    pub command: Vec<String>,
}

impl Github {
    pub(super) fn resolve(self, environment: &Environment) -> Self {
        let words = if self.command.is_empty() { vec!["gh".to_owned()] } else { self.command };
        Self { command: environment.expand_program(words), ..self }
    }
}

fn yes_no_or_ask<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Boolean(watches) => Ok(Some(watches)),
        value if value.as_str() == Some("ask") => Ok(None),
        value => Err(D::Error::custom(format!("expected true, false or \"ask\", found {value}"))),
    }
}
