//! The commands that concern another machine itself. They never leave the client's process.

use super::Command;
use super::instructions::InstructionsCommand;
use crate::domain::machine::Machine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCommand {
    /// Tries to connect now, even after a failed login.
    Connect(Machine),
    /// Says where a command runs that names only a path.
    On(Machine, Box<Command>),
}

/// Told to the user whenever a host's file may not have been saved.
pub const TEXT_IS_KEPT: &str = "your text is kept for your next edit";

impl Command {
    pub fn is_save(&self) -> bool {
        matches!(self, Self::Instructions(InstructionsCommand::Save { .. }))
    }

    /// The command for the machine that its paths belong to.
    pub fn on(self, machine: &Machine) -> Self {
        if machine.is_local() { self } else { Self::Host(HostCommand::On(machine.clone(), Box::new(self))) }
    }
}
