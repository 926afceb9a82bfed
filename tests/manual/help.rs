//! Tests of `--help` and the man page.

use clap::error::ErrorKind;
use itertools::Itertools;
use ostler::cli::help;

use super::{command_line, family, full_name};
use crate::support::test_env::TestEnv;
use crate::support::{assert_has, assert_lacks};

const CONTENTS: &str = include_str!("../../src/cli/help.toml");

#[test]
fn help_lists_each_command_once_under_a_task_and_fits_80_columns() {
    let text = TestEnv::new().ok(&["--help"]);
    assert_lacks(&text, "Other commands");
    let list = text.split_once("Options:").unwrap().0;
    let listed = list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let root = command_line();
    assert_eq!(
        listed.sorted().collect_vec(),
        root.get_subcommands().map(clap::Command::get_name).sorted().collect_vec()
    );
    assert_eq!(list.lines().find(|line| line.chars().count() > 80), None);
}

#[test]
fn a_command_that_is_in_no_group_is_still_listed() {
    let root = help::command().subcommand(clap::Command::new("brand-new"));
    let (title, commands) = help::groups(&root).pop().unwrap();
    assert_eq!((title, commands.len(), commands[0].get_name()), ("Other commands", 1, "brand-new"));
}

#[test]
fn the_groups_and_examples_name_only_commands_that_exist() {
    let (contents, root) = (CONTENTS.parse::<toml::Table>().unwrap(), command_line());
    let names = family(&root).into_iter().map(full_name).collect_vec();
    let groups = contents["group"].as_array().unwrap();
    let grouped = groups.iter().flat_map(|group| group["commands"].as_array().unwrap());
    let grouped = grouped.map(|name| format!("ostler {}", name.as_str().unwrap()));
    for name in grouped.chain(contents["examples"].as_table().unwrap().keys().cloned()) {
        assert!(names.contains(&&*name), "help.toml names `{name}`, which is no command");
    }
}

#[test]
fn every_example_parses_and_fits_80_columns() {
    let mut count = 0;
    for command in family(&command_line()) {
        let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let Some((_, examples)) = text.split_once("Examples:\n") else { continue };
        assert_eq!(examples.lines().find(|line| line.chars().count() > 80), None);
        assert_has(examples, full_name(command));
        for example in examples.replace("\\\n", "").lines() {
            let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
            if let Err(error) = help::command().try_get_matches_from(words) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{example}\n{error}");
            }
            count += 1;
        }
    }
    assert!(count > 50, "only {count} examples were found");
}

#[test]
fn the_man_page_has_every_command_with_its_options_and_examples() {
    let page = TestEnv::new().ok(&["manual"]).replace("\\-", "-");
    for command in &family(&command_line())[1..] {
        assert_has(&page, &format!(".SS {}\n", full_name(command)));
    }
    assert_has(&page, ".SH CHECK THE WORK\n.SS ostler evidence");
    assert_has(&page, "--worktree");
    assert_has(&page, "ostler clean --merged   # all that are merged");
    // An option of `serve` that only another ostler uses.
    assert_lacks(&page, "--attach");
}
