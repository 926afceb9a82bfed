//! Runs an agent as a headless reviewer that can only read.

use anyhow::Result;

use super::json::Object;
use super::{Agent, vendor};
use crate::system::supervisor::Supervised;

pub trait Reviewer: Sync {
    /// Completes a run that has the user's command for the agent, its folder and its home. The prompt is its input.
    ///
    /// Whatever the user's and the project's settings allow, the run must change no file and ask nobody. It loads no
    /// memory of other sessions, and no instruction file, because the prompt has the author's.
    fn read_only(&self, run: Supervised) -> Result<Supervised>;

    /// Takes in one record of the run's output.
    fn update_reply(&self, record: &Object<'_>, reply: &mut ReviewerReply);
}

#[derive(Debug, Default)]
pub struct ReviewerReply {
    /// The reviewer's last message.
    pub text: String,
    /// The tokens that it used, not counting cache reads. This stays 0 if the run leaves a transcript that has them.
    pub tokens: u64,
}

impl Agent {
    pub fn can_review(self) -> bool {
        vendor(self).reviewer().is_some()
    }
}
