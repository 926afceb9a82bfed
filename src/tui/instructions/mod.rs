//! The Instructions screen: the files and skills that an agent loads.

mod editor;
mod editor_keys;
mod keys;
mod menus;
mod pruning;
pub mod state;
pub mod view;
pub mod wording;
