//! The form that starts a session.

mod form;
mod issues;
mod keys;
mod view;

use crate::domain::new_session::ProjectChoices;

#[derive(Default)]
pub struct NewSession {
    remembered: Vec<ProjectChoices>,
    /// The form stays when it is closed, so that it comes back whole for as long as its task is a draft.
    form: Option<form::Form>,
}
