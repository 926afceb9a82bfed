//! The commands that concern another machine itself. They never leave the client's process.

use super::instructions::InstructionsCommand;
use crate::domain::machine::Machine;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCommand {
    /// Tries to connect now, even after a failed login.
    Connect(Machine),
    /// Reads or saves a file on this machine, whichever one the Instructions screen shows.
    File(Machine, Box<InstructionsCommand>),
}
