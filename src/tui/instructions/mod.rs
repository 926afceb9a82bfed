//! The Instructions screen: the files and skills that an agent loads.

mod editor;
mod editor_keys;
mod keys;
mod menus;
mod projects;
mod pruning;
pub mod state;
mod upkeep;
pub mod view;
mod warning_list;
pub mod wording;
