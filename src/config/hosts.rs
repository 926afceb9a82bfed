//! The `[hosts]` tables: the other machines whose sessions are shown here.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::Environment;
use super::toml_file::TomlSource;
use crate::domain::machine::Machine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostConfig {
    pub machine: Machine,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    /// A destination for the user's `ssh`.
    Ssh(String),
    Command {
        /// Runs `ostler serve --stdio` on the host.
        serve: Vec<String>,
        /// Runs `ostler` on the host with a terminal. ostler adds the arguments.
        attach: Option<Vec<String>>,
    },
}

pub(super) type Tables = BTreeMap<Spanned<String>, Table>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    ssh: Option<Spanned<String>>,
    command: Vec<String>,
    attach: Vec<String>,
}

pub(super) fn resolve(
    tables: &Tables,
    source: &TomlSource,
    environment: &Environment,
) -> Result<Vec<HostConfig>> {
    let program =
        |words: &Vec<String>| (!words.is_empty()).then(|| environment.expand_program(words.clone()));
    let host = |(name, table): (&Spanned<String>, &Table)| {
        let machine = Machine::host(name.get_ref()).map_err(|why| source.error(name.span(), why))?;
        let transport = match (&table.ssh, program(&table.command), program(&table.attach)) {
            (Some(ssh), None, None) if is_destination(ssh.get_ref()) => Transport::Ssh(ssh.get_ref().clone()),
            (Some(ssh), None, None) => {
                let why = "expected a destination such as user@host; options belong in ~/.ssh/config";
                return Err(source.error(ssh.span(), why));
            }
            (None, Some(serve), attach) => Transport::Command { serve, attach },
            _ => {
                let why = "a host needs either `ssh`, or `command` with an optional `attach`";
                return Err(source.error(name.span(), why));
            }
        };
        Ok(HostConfig { machine, transport })
    };
    tables.iter().map(host).collect()
}

fn is_destination(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && !text.contains(|c: char| c.is_whitespace() || c.is_control())
}
