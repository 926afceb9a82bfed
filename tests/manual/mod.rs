//! Tests that `--help`, the man page and the docs agree with the code and with each other.

mod help;
mod pages;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the path and text of each Markdown file in the project's root and in `docs/`.
fn pages() -> Vec<(PathBuf, String)> {
    let entries = [root(), &root().join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension() == Some("md".as_ref()))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Returns the command line as `--help` describes it, with each command's full name filled in.
fn command_line() -> clap::Command {
    let mut command = ostler::cli::help::command().disable_help_subcommand(true);
    command.build();
    command
}

/// Returns `command` and all commands below it.
fn family(command: &clap::Command) -> Vec<&clap::Command> {
    [command].into_iter().chain(command.get_subcommands().flat_map(family)).collect()
}

fn full_name(command: &clap::Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}
