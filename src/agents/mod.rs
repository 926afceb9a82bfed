//! The registry of agents. Each has a folder with a `PROFILE` and a [`Vendor`], and is named nowhere else.

pub mod claude;
pub mod codex;
pub mod gemini;
pub mod opencode;

/// Passes each agent's type and folder to the macro `$then`. The first agent is the default.
macro_rules! registry {
    ($then:ident) => {
        $then! { Claude in claude, Codex in codex, OpenCode in opencode, Gemini in gemini }
    };
}
pub(crate) use registry;

mod capabilities;
pub mod checkpoint_command;
pub mod command_effects;
pub mod conversation;
pub mod fake_registry;
pub mod flags;
pub mod fold;
pub mod fold_cache;
pub mod headless_output;
pub mod hook;
mod instruction_loader;
pub mod items;
pub mod json;
pub mod jsonc;
mod launch;
mod mcp_form;
mod messaging;
mod pipeline;
pub mod plan_takeover;
pub mod plugin;
mod process_owner;
pub mod processes;
mod progress;
mod publish_outcome;
pub mod records;
mod reviewer;
mod saved;
mod scanned_line;
pub mod skill_listing;
pub mod start_options;
mod storable_arguments;
pub mod storage;
pub mod subagents;
mod vendor;

pub use capabilities::Profile;
pub use headless_output::HeadlessReport;
pub use instruction_loader::{InstructionLoader, LoadContext};
pub use launch::{Launcher, Stopping};
pub use messaging::{Asked, Contact, Interruption, MaybeDelivered, Messaging, Receipt};
pub use process_owner::OwnedProcess;
pub use reviewer::{Reviewer, ReviewerReply};
use vendor::is_plain_id;
pub use vendor::{Decoder, Feed, Journal, LiveSession, Scan, Source, Vendor, meter};

macro_rules! agents {
    ($($agent:ident in $folder:ident),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Agent { $($agent),* }

        impl Agent {
            pub const ALL: [Self; [$(Self::$agent),*].len()] = [$(Self::$agent),*];

            pub fn profile(self) -> &'static Profile {
                match self { $(Self::$agent => &$folder::PROFILE),* }
            }
        }

        pub fn vendor(agent: Agent) -> &'static dyn Vendor {
            match agent { $(Agent::$agent => &$folder::$agent),* }
        }
    };
}
registry!(agents);
