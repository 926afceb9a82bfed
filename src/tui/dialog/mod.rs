//! Dialogs at the bottom of the screen: text boxes, menus and the repository picker.

mod keys;
pub mod state;
pub mod view;
