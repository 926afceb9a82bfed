//! Context window usage: how full a session's context is.

use serde::{Deserialize, Serialize};

use super::event::Compaction;
use super::transcript::Transcript;
use crate::domain::Time;

/// What the transcript says about the context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub model: Option<String>,
    /// `None` before the first reply, and after a compaction that gave no figure.
    pub used: Option<u64>,
    /// The highest usage seen with this model. The real window is at least this large.
    pub peak: u64,
    pub stated_window: Option<u64>,
    /// The token count at the last automatic compaction.
    pub compacted_at: Option<u64>,
    pub compactions: u32,
}

impl Usage {
    pub fn set_model(&mut self, model: String) {
        if self.model.as_ref().is_some_and(|known| *known != model) {
            (self.peak, self.stated_window, self.compacted_at) = (0, None, None);
        }
        self.model = Some(model);
    }

    pub fn set_used(&mut self, tokens: u64) {
        self.used = Some(tokens);
        self.peak = self.peak.max(tokens);
    }

    pub fn compact(&mut self, compaction: Compaction) {
        self.compactions += 1;
        self.used = compaction.after;
        if compaction.automatic {
            self.compacted_at = compaction.before;
        }
    }
}

/// The context limits that the user set in the agent's settings, flags or environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// A window smaller than the model's own.
    pub window: Option<u64>,
    pub window_by_model: Vec<(String, u64)>,
    /// The model's own window, if the agent has reported it, or the user's setting applies to every model.
    pub model_window: Option<u64>,
    /// The window that the user set for models that the agent does not know.
    pub unknown_model_window: Option<u64>,
    pub short_context_only: bool,
    pub compact_at_percent: Option<u64>,
    pub compact_at_tokens: Option<u64>,
    pub never_compacts: bool,
}

/// The size of a model's window, as the agent with this pid told it to the hook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToldWindow {
    pub pid: u32,
    pub model: String,
    pub tokens: u64,
    pub at: Time,
}

impl ToldWindow {
    /// `None` if the model has changed since. A gateway may give the same model another name in the transcript.
    pub fn tokens_in(&self, transcript: &Transcript) -> Option<u64> {
        let is_same = transcript.usage.model.as_ref() == Some(&self.model);
        (is_same || transcript.model_named <= Some(self.at)).then_some(self.tokens)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    pub used: Option<u64>,
    pub window: u64,
    /// Whether the agent or the user gave the window's size. Otherwise it is a guess.
    pub window_known: bool,
    pub compacts_at: Option<u64>,
    /// Tokens that the agent subtracts from both the usage and the window when it computes its percentage.
    pub baseline: u64,
}

impl Context {
    /// The fraction of the window that `tokens` fill, computed as the agent computes it.
    pub fn share(&self, tokens: u64) -> f64 {
        let room = self.window.saturating_sub(self.baseline).max(1);
        (tokens.saturating_sub(self.baseline) as f64 / room as f64).min(1.0)
    }

    pub fn percent(&self) -> Option<u8> {
        self.used.map(|used| (self.share(used) * 100.0).round() as u8)
    }

    /// Whether usage has reached `percent` of the compaction threshold, or of the window if there is none.
    pub fn is_near_limit(&self, percent: u8) -> bool {
        let limit = self.compacts_at.unwrap_or(self.window);
        self.used.is_some_and(|used| u128::from(used) * 100 >= u128::from(limit) * u128::from(percent))
    }
}
