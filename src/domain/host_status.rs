//! The state of the connection to another machine.

use std::path::PathBuf;

use crate::domain::Time;
use crate::domain::identity::Home;
use crate::domain::machine::Machine;
use crate::domain::problem::Problem;
use crate::domain::pull_request::followed::GithubStatus;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostStatus {
    pub machine: Machine,
    pub connection: Connection,
    /// When the host was last heard, if it has been connected and no longer is.
    pub stale_since: Option<Time>,
    /// The user's home folder on the host. It is empty until the host has answered.
    pub user_home: PathBuf,
    pub homes: Vec<Home>,
    pub github: GithubStatus,
    /// What setup would write on the host.
    pub setup_offer: Vec<String>,
    /// The first line that the host's shell printed before ostler started.
    pub noise: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Connection {
    #[default]
    Connecting,
    Connected,
    Down(Fault),
}

/// Why there is no connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what}; {remedy}")]
pub struct Fault {
    pub what: String,
    pub remedy: String,
    /// Whether only the user can mend it, so that ostler does not try again by itself.
    pub is_final: bool,
}

impl HostStatus {
    pub fn is_connected(&self) -> bool {
        self.connection == Connection::Connected
    }

    pub fn fault(&self) -> Option<&Fault> {
        if let Connection::Down(fault) = &self.connection { Some(fault) } else { None }
    }

    pub fn problem(&self) -> Option<Problem> {
        Some(Problem::new(format!("host {}", self.machine), self.fault()?))
    }

    pub fn noise_advice(&self) -> Option<String> {
        let advice = "make its start-up files print only in an interactive shell";
        self.noise.as_ref().map(|noise| format!("its shell printed \"{noise}\"; {advice}"))
    }
}
