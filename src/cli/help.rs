//! `--help`: the parser's commands, grouped by task and with examples.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clap::{Command, CommandFactory, Parser};
use itertools::Itertools;
use serde::Deserialize;

use super::arguments::Arguments;

/// The title for commands that are in no group, so that help can never leave one out.
const UNGROUPED: &str = "Other commands";

static CONTENTS: LazyLock<Contents> =
    LazyLock::new(|| toml::from_str(include_str!("help.toml")).expect("a test reads the table"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    group: Vec<Group>,
    /// By the words that name a command, such as `ostler instructions add`.
    examples: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    title: String,
    commands: Vec<String>,
}

/// Parses this process's arguments, or prints help or a usage error and exits.
pub(super) fn parse() -> Arguments {
    // Only a run that prints help or an error pays for composing the help.
    Arguments::try_parse().unwrap_or_else(|error| {
        super::absent_agents::hide(command()).try_get_matches().err().unwrap_or(error).exit()
    })
}

/// The whole command line, with its help.
pub fn command() -> Command {
    let command = with_examples(Arguments::command(), "ostler");
    let (list, header) = (list(&command), *command.get_styles().get_header());
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}{{after-help}}"
    ))
}

/// Each subcommand of `root`, under the title of its task.
pub fn groups(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let members =
        |group: &Group| group.commands.iter().filter_map(|name| root.find_subcommand(name)).collect();
    let is_grouped =
        |name: &str| CONTENTS.group.iter().flat_map(|group| &group.commands).any(|own| own == name);
    let others = root.get_subcommands().filter(|command| !is_grouped(command.get_name())).collect_vec();
    let named = CONTENTS.group.iter().map(|group| (group.title.as_str(), members(group)));
    named.chain((!others.is_empty()).then_some((UNGROUPED, others))).collect()
}

fn list(root: &Command) -> String {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let row = |command: &Command| {
        let about = command.get_about().cloned().unwrap_or_default();
        format!("  {literal}{:width$}{literal:#}  {about}\n", command.get_name())
    };
    let section = |(title, commands): (&str, Vec<&Command>)| {
        format!("{header}{title}:{header:#}\n{}\n", commands.into_iter().map(row).join(""))
    };
    groups(root).into_iter().map(section).collect()
}

fn with_examples(command: Command, words: &str) -> Command {
    let command = command.mut_subcommands(|inner| {
        let words = format!("{words} {}", inner.get_name());
        with_examples(inner, &words)
    });
    let Some(examples) = CONTENTS.examples.get(words) else { return command };
    let header = *command.get_styles().get_header();
    let notes = command.get_after_help().map(|notes| format!("{notes}\n\n")).unwrap_or_default();
    let lines = examples.lines().map(|line| format!("  {line}")).join("\n");
    command.after_help(format!("{notes}{header}Examples:{header:#}\n{lines}"))
}
