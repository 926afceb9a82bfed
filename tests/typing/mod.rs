//! Typing into an agent's terminal, and what follows when that is refused or not possible.

pub mod model;
mod plan_dialog;
mod refusals;
mod screens;
