//! Dialogs at the bottom of the screen: menus and text inputs. The feature that opens one says what its answer does.

mod keys;
pub mod state;
pub mod view;
