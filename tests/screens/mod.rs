//! Tests of what the dashboard draws and how it handles input.

mod demo;
mod layout;
mod list;
mod terminal;
mod text;
