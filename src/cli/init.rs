//! The `init` command, which prints shell functions that start each agent through `ostler run`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::domain::identity::Agent;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn print(shell: Shell) -> Result<()> {
    let program = std::env::current_exe()?;
    let program = program.to_str().with_context(|| format!("{} is not valid UTF-8", program.display()))?;
    Ok(Agent::ALL
        .iter()
        .filter(|agent| agent.profile().is_always_listed || crate::system::run::find(agent.name()).is_some())
        .try_for_each(|agent| writeln!(io::stdout(), "{}", shell.function(*agent, program)))?)
}

/// What `setup` says about `init`.
pub fn advice() -> [String; 2] {
    let shell =
        std::env::var("SHELL").ok().and_then(|path| Shell::from_str(path.rsplit('/').next()?, false).ok());
    let (file, line) = match shell.unwrap_or(Shell::Bash) {
        Shell::Bash => ("~/.bashrc", r#"command -v ostler >/dev/null && eval "$(ostler init bash)""#),
        Shell::Zsh => ("~/.zshrc", r#"command -v ostler >/dev/null && eval "$(ostler init zsh)""#),
        Shell::Fish => ("~/.config/fish/config.fish", "command -q ostler; and ostler init fish | source"),
    };
    [
        format!("To reply to sessions that you start in plain terminal tabs, add this line to {file}:"),
        format!("  {line}"),
    ]
}

impl Shell {
    /// The function tests for the file, because a shell remembers a deleted program on its `PATH`.
    fn function(self, agent: Agent, program: &str) -> String {
        let name = agent.name();
        match self {
            // With the `function` keyword, an alias of the same name is not expanded.
            Self::Bash | Self::Zsh => {
                let program = format!("'{}'", program.replace('\'', r"'\''"));
                format!(
                    "function {name} {{\n  if [ -x {program} ]; then\n    {program} run {name} \"$@\"\n  \
                     else\n    command {name} \"$@\"\n  fi\n}}"
                )
            }
            Self::Fish => {
                let program = format!("'{}'", program.replace('\\', r"\\").replace('\'', r"\'"));
                format!(
                    "function {name}\n  if test -x {program}\n    {program} run {name} $argv\n  \
                     else\n    command {name} $argv\n  end\nend"
                )
            }
        }
    }
}
