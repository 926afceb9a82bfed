//! Instruction files and skills: their sizes, their problems, and moving text between them.
//!
//! The code that decides which files an agent loads is in `agents/`.

pub mod change;
pub mod check;
pub mod document;
pub mod frontmatter;
pub mod imports;
mod inert;
mod links;
pub mod outline;
pub mod probe;
pub mod relocate;
pub mod stack;

pub use links::relative;
