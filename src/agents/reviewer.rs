//! Runs an agent as a headless reviewer that can only read.

use anyhow::Result;

use super::json::Object;
use super::{Agent, HeadlessReport, vendor};
use crate::system::supervisor::Supervised;

pub trait Reviewer: Sync {
    /// Completes a run that has the user's command for the agent, its folder and its home. The prompt is its input.
    ///
    /// Whatever the user's and the project's settings allow, the run must change no file and ask nobody. It loads no
    /// memory of other sessions. Instruction files are off where the agent allows that, as the prompt has the author's.
    fn read_only(&self, run: Supervised) -> Result<Supervised>;

    /// Takes in one record of the run's output.
    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply);

    /// Removes what the agent has stored of a run that has ended. `run` has only the user's command, and no input.
    fn clean_up(&self, _run: Supervised, _report: &HeadlessReport) {}
}

#[derive(Debug, Default)]
pub struct ReviewerReply {
    /// The reviewer's last message.
    pub text: String,
    /// The tokens that it used, not counting cache reads.
    pub tokens: u64,
}

impl Agent {
    pub fn can_review(self) -> bool {
        vendor(self).reviewer().is_some()
    }
}
