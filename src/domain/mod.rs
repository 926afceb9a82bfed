//! What ostler knows about sessions. Pure: no I/O, clock or environment.

pub mod command;
pub mod cycle;
pub mod evidence;
pub mod history;
pub mod inbox;
pub mod plan;
pub mod review;
pub mod serialize;
pub mod session;
pub mod snapshot;

pub type Time = chrono::DateTime<chrono::Utc>;
