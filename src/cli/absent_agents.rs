//! Leaves the agents that are not installed out of `--help`. The man page and the completions have every agent.

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, Command};
use itertools::Itertools;

use crate::config::{Config, Environment};
use crate::domain::identity::Agent;

/// The result is only for printing help and usage errors, because it parses an agent's name as a plain string.
pub fn hide(command: Command) -> Command {
    let config = Environment::of_this_process().and_then(|environment| Config::load(&environment, None));
    // Help must work while the config has a mistake.
    let Ok(config) = config else { return command };
    let absent = Agent::ALL.into_iter().filter(|agent| !config.engine.agents().contains(agent));
    without(command, &absent.map(Agent::name).collect_vec())
}

fn without(command: Command, absent: &[&str]) -> Command {
    let hide_values = |argument: Arg| {
        let (values, is_absent) =
            (argument.get_possible_values(), |value: &PossibleValue| absent.contains(&value.get_name()));
        match values.iter().any(is_absent) {
            true => argument.value_parser(PossibleValuesParser::new(
                values.iter().map(|value| value.clone().hide(value.is_hide_set() || is_absent(value))),
            )),
            false => argument,
        }
    };
    let command = command.mut_args(hide_values).mut_subcommands(|inner| without(inner, absent));
    let Some(notes) = command.get_after_help().map(|notes| notes.ansi().to_string()) else { return command };
    command.after_help(notes.lines().filter(|line| !absent.iter().any(|name| line.contains(name))).join("\n"))
}
