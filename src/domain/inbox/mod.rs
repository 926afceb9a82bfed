//! What agents ask, the decisions that wait for the user, and their answers and alerts.

pub mod alert;
pub mod answer;
pub mod decision;
pub mod hook_pairing;
pub mod question_form;
pub mod request;
