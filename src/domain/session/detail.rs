//! The details of one session, which are loaded on demand.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Session;
use super::context_history::Trace;
use crate::domain::comment::PlanComments;
use crate::domain::evidence::Evidence;
use crate::domain::identity::SessionKey;
use crate::domain::plan::PlanStatus;
use crate::domain::timeline::Timeline;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    pub session: SessionKey,
    pub timeline: Timeline,
    pub plan: Option<PlanText>,
    pub plan_comments: PlanComments,
    pub trace: Trace,
    /// The handoff note, or why it cannot be shown.
    pub note: Option<Result<String, String>>,
    /// Set for a session that is not live, since no snapshot contains it.
    pub past: Option<Session>,
    /// Set only while the evidence is on screen.
    pub evidence: Option<Arc<Evidence>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanText {
    /// `None` for a draft that has not been submitted to the user.
    pub status: Option<PlanStatus>,
    pub file: Option<std::path::PathBuf>,
    /// The Markdown, or why it cannot be shown.
    pub text: Result<String, String>,
}
