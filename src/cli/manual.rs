//! The man page and the completions, from the same definition as `--help`.

use std::io::{self, Write};

use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::help;

const FILES: &str = ".SH FILES
.TP\n~/.config/ostler/config.toml\nSettings, keys and gates. It is optional.
.TP\n~/.local/state/ostler/\nAnswers, drafts and approved plans.
.TP\n~/.cache/ostler/\nWhat ostler has read from transcripts. It can be deleted at any time.
.SH EXIT STATUS\n0 on success, 1 for a refusal or a failed check, and 2 for bad usage.\n";

pub fn completions(shell: Shell) -> io::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut help::command(), "ostler", &mut script);
    io::stdout().write_all(&script)
}

/// Prints a single man page, with a section for each command.
pub fn page() -> io::Result<()> {
    let (mut page, mut command) = (Vec::new(), help::command().disable_help_subcommand(true));
    command.build();
    let whole = Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    describe(&whole, &mut page)?;
    examples(&command, &mut page)?;
    for (title, commands) in help::groups(&command) {
        writeln!(page, ".SH {}", title.to_uppercase())?;
        commands.into_iter().try_for_each(|command| section(command, &mut page))?;
    }
    io::stdout().write_all(&[&page, FILES.as_bytes()].concat())
}

fn describe(command: &Man, page: &mut Vec<u8>) -> io::Result<()> {
    command.render_synopsis_section(page)?;
    command.render_description_section(page)?;
    command.render_options_section(page)
}

/// Writes the text that follows the options in `--help`, with its lines as they are.
fn examples(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let Some(text) = command.get_after_help() else { return Ok(()) };
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []).text([roman(text.to_string())]).control("fi", []);
    roff.to_writer(page)
}

fn section(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    let own = command.clone().mut_args(|argument| {
        let is_hidden =
            argument.is_hide_set() || ["config", "host", "help"].contains(&argument.get_id().as_str());
        argument.hide(is_hidden)
    });
    let mut text = Vec::new();
    describe(&Man::new(own), &mut text)?;
    writeln!(page, ".SS {}", command.get_bin_name().unwrap_or_default())?;
    String::from_utf8_lossy(&text)
        .lines()
        .try_for_each(|line| writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line }))?;
    examples(command, page)?;
    command.get_subcommands().try_for_each(|inner| section(inner, page))
}
