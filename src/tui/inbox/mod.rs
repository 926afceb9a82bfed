//! The decisions that wait for the user, and the card on which one is answered.

pub mod card;
mod flow;
pub mod key_repeat;
mod keys;
mod replies;
pub mod state;
pub mod view;
