//! The Instructions screen: the files and skills that an agent loads.

mod choosing;
mod editor;
mod keys;
mod pruning;
pub mod state;
pub mod view;
pub mod wording;
