//! The man page and the completions, from the same definition as `--help`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::arguments::Arguments;

const FILES: &str = ".SH FILES
.TP\n~/.config/ostler/config.toml\nSettings, keys and gates. It is optional.
.TP\n~/.local/state/ostler/\nAnswers, drafts and approved plans.
.TP\n~/.cache/ostler/\nThe index of past sessions, which can be deleted at any time.
.SH EXIT STATUS\n0 on success, 1 for a refusal or a failed check, and 2 for bad usage.\n";

pub fn completions(shell: Shell) -> io::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ostler", &mut script);
    io::stdout().write_all(&script)
}

/// Prints a single man page, with a section for each command.
pub fn page() -> io::Result<()> {
    let (mut page, mut command) = (Vec::new(), Arguments::command().disable_help_subcommand(true));
    command.build();
    let whole = Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    describe(&whole, &mut page)?;
    page.extend(b".SH COMMANDS\n");
    sections(&command, &mut page)?;
    io::stdout().write_all(&[&page, FILES.as_bytes()].concat())
}

fn describe(command: &Man, page: &mut Vec<u8>) -> io::Result<()> {
    command.render_synopsis_section(page)?;
    command.render_description_section(page)?;
    command.render_options_section(page)
}

fn sections(command: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for inner in command.get_subcommands() {
        if inner.has_subcommands() {
            sections(inner, page)?;
            continue;
        }
        let own = inner.clone().mut_args(|argument| {
            let is_general = argument.is_global_set() || argument.get_id() == "help";
            argument.hide(is_general)
        });
        let mut text = Vec::new();
        describe(&Man::new(own), &mut text)?;
        writeln!(page, ".SS {}", inner.get_bin_name().unwrap_or_default())?;
        String::from_utf8_lossy(&text)
            .lines()
            .try_for_each(|line| writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line }))?;
    }
    Ok(())
}
