//! The `[alerts]` table.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{NaiveTime, TimeDelta};
use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlSource;
use super::{Environment, Within};
use crate::domain::inbox::alert::{Channel, Rules, Topic};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alerts {
    pub rules: Rules,
    /// The alert program and its arguments. Empty if there is none.
    pub command: Vec<String>,
    pub snooze: TimeDelta,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct AlertsTable {
    command: Vec<String>,
    remind_after_minutes: Option<Within<0, 10_080>>,
    snooze_minutes: Option<Within<1, 10_080>>,
    quiet_hours: Option<Spanned<String>>,
    kinds: BTreeMap<Topic, Vec<Channel>>,
}

impl AlertsTable {
    pub(super) fn resolve(mut self, source: &TomlSource, environment: &Environment) -> Result<Alerts> {
        let minutes = |count: u64| TimeDelta::minutes(count.cast_signed());
        let mut rules = Rules::default();
        rules.channels.append(&mut self.kinds);
        rules.remind_after =
            self.remind_after_minutes.map(|after| minutes(after.0)).filter(|after| !after.is_zero());
        if let Some(hours) = self.quiet_hours.filter(|hours| !hours.get_ref().is_empty()) {
            let expected = || source.error(hours.span(), "expected two times such as \"22:00-07:30\"");
            rules.quiet_hours = Some(span(hours.get_ref()).ok_or_else(expected)?);
        }
        let snooze = minutes(self.snooze_minutes.map_or(30, |span| span.0));
        Ok(Alerts { rules, command: environment.expand_program(self.command), snooze })
    }
}

fn span(text: &str) -> Option<(NaiveTime, NaiveTime)> {
    let time = |text: &str| NaiveTime::parse_from_str(text.trim(), "%H:%M").ok();
    let (from, to) = text.split_once(['-', '–'])?;
    time(from).zip(time(to))
}
