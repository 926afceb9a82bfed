//! Tests of typing into an agent's terminal, and of what happens when that is refused or not possible.

pub mod model;
mod plan_dialog;
mod refusals;
mod screens;
