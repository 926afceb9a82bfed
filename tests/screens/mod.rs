//! Tests of what the dashboard draws and how it handles input.

mod arranging;
mod conversation;
mod demo;
mod flow;
mod layout;
mod list;
mod syntax;
mod terminal;
mod text;
