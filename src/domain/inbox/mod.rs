//! What agents ask, the decisions that wait for the user, and their answers and alerts.

pub use crate::domain::prose; // old path
pub mod alert;
pub mod answer;
pub mod decision;
pub mod form;
pub mod hook_pairing;
pub mod request;
