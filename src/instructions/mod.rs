//! Instruction files and skills: their sizes, their problems, and moving text between them.
//!
//! The code that decides which files an agent loads is in `agents/`.

pub mod changeset;
pub mod comparison;
pub mod earlier_sizes;
pub mod frontmatter;
pub mod imports;
pub mod limits;
pub mod line_endings;
mod links;
pub mod moved_paths;
pub mod outline;
mod paired_markers;
pub mod passages;
pub mod principles;
pub mod projects;
pub mod pruning;
pub mod relocate;
pub mod repeats;
pub mod rule_patterns;
mod skill_escapes;
pub mod skills;
pub mod stack;
pub mod statements;
pub mod subfolders;
pub mod target_file;
pub mod tracked_reads;
pub mod warnings;

pub use links::relative;
