//! What the user has searched for, read and edited in a plan.

use std::sync::Arc;

use crate::domain::identity::SessionKey;

#[derive(Debug, Default)]
pub struct Reader {
    pub search: String,
    /// The plan text that was last reported to the engine as read.
    pub read: Option<Arc<str>>,
    /// The session and original text of the plan that is open in the user's editor.
    pub plan_in_editor: Option<(SessionKey, Arc<str>)>,
}
