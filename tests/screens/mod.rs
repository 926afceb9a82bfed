//! Tests of what the dashboard draws and how it handles input.

mod conversation;
mod demo;
mod layout;
mod list;
mod syntax;
mod terminal;
mod text;
