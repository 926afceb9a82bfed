//! What agents ask, the decisions that wait for the user, and their answers and alerts.

pub mod alert;
pub mod answer;
pub mod decision;
pub mod form;
pub mod pairing;
pub mod prose;
pub mod request;
