//! Instruction files and skills: their sizes, their problems, and moving text between them.
//!
//! The code that decides which files an agent loads is in `agents/`.

pub mod changeset;
pub mod earlier_sizes;
pub mod frontmatter;
pub mod imports;
pub mod limits;
pub mod line_endings;
mod links;
pub mod moved_paths;
pub mod outline;
mod paired_markers;
mod passages;
pub mod projects;
pub mod relocate;
pub mod rule_patterns;
mod skill_escapes;
pub mod stack;
pub mod subfolders;
pub mod tracked_reads;
pub mod warnings;

pub use links::relative;
