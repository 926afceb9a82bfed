//! Text utilities that do no I/O.

pub mod blank_runs;
pub mod checkboxes;
pub mod diff;
pub mod edit_buffer;
pub mod escape;
pub mod markdown;
pub mod markdown_source;
pub mod merge;
pub mod passage_matching;
pub mod powershell;
pub mod redact;
pub mod reflow;
pub mod shell;
pub mod units;
pub mod width;
pub mod writing_systems;
