//! Generates the docs' tables of keys and commands, and fails if a page differs.
//!
//! A comment says what the table below it holds: `<!-- generated: key stop + ostler stop, key recap -->`.
//! After `<!-- generated: all keys -->` or `<!-- generated: all commands -->`, the rest of the page is generated.

use std::fs;

use clap::{Arg, ArgAction, Command};
use itertools::Itertools;
use ostler::cli::help;
use ostler::config::keys::{Action, KeyScope, Keymap};

use super::{command_line, family, full_name, pages};
use crate::support::test_env::TestEnv;

struct Tables {
    root: Command,
    keymap: Keymap,
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let row = |cells: Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    format!(
        "| {} |\n|{}\n{}",
        header.join(" | "),
        " --- |".repeat(header.len()),
        rows.into_iter().map(row).join("")
    )
}

fn usage_of(argument: &Arg) -> String {
    let value =
        argument.get_value_names().filter(|_| argument.get_action().takes_values()).map(|names| &names[0]);
    let flag =
        argument.get_long().map(|long| format!("--{long}")).or(argument.is_last_set().then(|| "--".into()));
    let more = if matches!(argument.get_action(), ArgAction::Append) { "…" } else { "" };
    let words = flag.into_iter().chain(value.map(|value| format!("{value}{more}"))).join(" ");
    if argument.is_required_set() { words } else { format!("[{words}]") }
}

fn synopsis(command: &Command) -> String {
    let is_general = |argument: &Arg| ["config", "host", "help"].contains(&argument.get_id().as_str());
    let own = command.get_arguments().filter(|argument| !argument.is_hide_set() && !is_general(argument));
    let ordered = own.sorted_by_key(|argument| (argument.is_last_set(), !argument.is_positional()));
    format!("`{}`", [full_name(command).to_owned()].into_iter().chain(ordered.map(usage_of)).join(" "))
}

fn about(command: &Command) -> String {
    command.get_about().unwrap().to_string()
}

impl Tables {
    fn keys(&self, action: Action) -> String {
        self.keymap.keys(action).map(|key| format!("`{}`", key.label())).join(" ")
    }

    fn all_keys(&self) -> String {
        let row = |action: &Action| {
            let screen = match action.screen() {
                KeyScope::Sessions => "Sessions",
                KeyScope::Instructions => "Instructions",
                KeyScope::Both => "Both",
            };
            vec![self.keys(*action), action.help(), screen.to_owned(), format!("`{}`", action.name())]
        };
        let section = |(topic, actions): &(&str, &[Action])| {
            let rows = table(&["Key", "Does", "Screen", "Name in the config"], actions.iter().map(row));
            format!("\n## {}{}\n\n{rows}", topic[..1].to_uppercase(), &topic[1..])
        };
        Action::TOPICS.iter().map(section).collect()
    }

    fn all_commands(&self) -> String {
        let section = |(title, commands): (&str, Vec<&Command>)| {
            let runnable =
                commands.into_iter().flat_map(family).filter(|one| !one.is_subcommand_required_set());
            let rows = runnable.map(|command| vec![synopsis(command), about(command)]);
            format!("\n## {title}\n\n{}", table(&["Command", "Does"], rows))
        };
        help::groups(&self.root).into_iter().map(section).collect()
    }

    /// Returns the key, the command and the description of one row. The first two may be empty.
    fn row(&self, request: &str) -> [String; 3] {
        let [mut keys, mut usage, mut does] = <[String; 3]>::default();
        for part in request.rsplit(" + ") {
            if let Some(name) = part.strip_prefix("key ") {
                let action = *Action::ALL.iter().find(|action| action.name() == name).expect(part);
                (keys, does) = (self.keys(action), action.help());
            } else {
                let command = family(&self.root).into_iter().find(|one| full_name(one) == part).expect(part);
                (usage, does) = (synopsis(command), about(command));
            }
        }
        [keys, usage, does]
    }

    fn chosen(&self, requests: &str) -> String {
        let rows = requests.split(", ").map(|request| self.row(request)).collect_vec();
        let used = (0..3).filter(|column| rows.iter().any(|row| !row[*column].is_empty())).collect_vec();
        let header = used.iter().map(|column| ["Key", "Command", "Does"][*column]).collect_vec();
        table(&header, rows.iter().map(|row| used.iter().map(|column| row[*column].clone()).collect()))
    }

    fn regenerate(&self, page: &str) -> String {
        let (mut lines, mut result) = (page.lines().peekable(), String::new());
        while let Some(line) = lines.next() {
            result.extend([line, "\n"]);
            match line.strip_prefix("<!-- generated: ").and_then(|rest| rest.strip_suffix(" -->")) {
                Some("all keys") => return result + &self.all_keys(),
                Some("all commands") => return result + &self.all_commands(),
                Some(requests) => {
                    while lines.next_if(|line| line.starts_with('|')).is_some() {}
                    result += &self.chosen(requests);
                }
                None => {}
            }
        }
        result
    }
}

#[test]
fn the_tables_of_keys_and_commands_are_those_of_the_code() {
    let tables = Tables { root: command_line(), keymap: TestEnv::new().config().keymap };
    let (mut outdated, mut all) = (Vec::new(), String::new());
    for (page, text) in pages().into_iter().filter(|(_, text)| text.contains("\n<!-- generated: ")) {
        let current = tables.regenerate(&text);
        all += &current;
        match std::env::var("INSTA_UPDATE").as_deref() {
            _ if current == text => {}
            Ok("always") => fs::write(page, current).unwrap(),
            _ => outdated.push(page),
        }
    }
    assert!(all.contains(&tables.all_keys()) && all.contains(&tables.all_commands()));
    assert!(outdated.is_empty(), "run `INSTA_UPDATE=always cargo test manual::` to rewrite {outdated:?}");
}
