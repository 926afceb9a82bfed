//! The Instructions screen: the files and skills that an agent loads.

mod editor;
mod editor_keys;
pub mod host_files;
mod keys;
mod menus;
mod plan;
mod plan_keys;
pub mod plan_wording;
mod projects;
mod pruning;
mod refusals;
pub mod state;
mod upkeep;
pub mod view;
mod warning_list;
pub mod wording;
