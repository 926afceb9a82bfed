//! The commands that verify a session.

use serde::{Deserialize, Serialize};

use crate::domain::verification::TestCommand;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VerifyCommand {
    /// Starts a verification. If the project has no test command, the reply offers one instead.
    Start,
    /// Replies with the command that the session ran, even if the user has accepted another before.
    Offer,
    /// Remembers the command that was offered, and starts a verification with it.
    Accept(TestCommand),
    Cancel,
    /// Sends the fault that the last verification found to the agent.
    SendFault,
}
