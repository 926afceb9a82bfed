//! Text utilities that do no I/O.

pub mod anchor;
pub mod diff;
pub mod escape;
pub mod markdown;
pub mod merge;
pub mod padding;
pub mod powershell;
pub mod redact;
pub mod shell;
pub mod tasks;
pub mod typing;
pub mod units;
pub mod width;
