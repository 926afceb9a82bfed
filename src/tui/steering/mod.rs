//! Interrupts, queues, marked sessions, broadcasts and usage limits.

mod keys;
mod marks;
mod queue_menu;
pub mod view;
