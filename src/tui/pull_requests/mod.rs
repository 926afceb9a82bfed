//! Pull requests on screen: their words in a row, their page, their cards, and the dialog for merging.

pub mod card;
pub mod cell;
mod keys;
pub mod page;
